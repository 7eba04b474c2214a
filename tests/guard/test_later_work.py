"""Work that starts under a guard stays under it, and is never charged to another's budget."""

import asyncio
import contextvars
import multiprocessing.pool
import queue
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

import anyio
import pytest
import uvloop
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI

from calculus import Budget, BudgetExceeded, BudgetWarning, guard
from tests.guard.clients import assert_exact, said, scripted

PATIENCE = 60


@pytest.fixture
def ann():
    return Budget(usd=1)


@pytest.fixture
def bob():
    return Budget(usd=1)


@pytest.fixture(params=[asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def run(request):
    return request.param


def calls(*budgets):
    return [budget.spent["calls"] for budget in budgets]


def in_thread(work):
    (thread := threading.Thread(target=work)).start()
    return thread.join


def on_timer(work):
    (timer := threading.Timer(0, work)).start()
    return timer.join


def in_executor(work):
    return ThreadPoolExecutor(1).submit(work).result


def in_thread_pool(work):
    pool = multiprocessing.pool.ThreadPool(1)
    result = pool.map_async(lambda _: work(), [1])
    return lambda: (result.get(), pool.terminate())


def in_grandchild(work):
    return in_thread(lambda: in_executor(work)())


@pytest.mark.parametrize("start", [in_thread, on_timer, in_executor, in_thread_pool, in_grandchild])
@pytest.mark.parametrize("meanwhile", ["nobody", "bob"])
def test_a_late_thread_charges_the_guard_that_started_it(provider, sdk, ann, bob, start, meanwhile):
    go = threading.Event()
    with guard(ann):
        wait = start(lambda: (go.wait(PATIENCE), sdk.ask()))
    with guard(bob) if meanwhile == "bob" else nullcontext():
        go.set()
        wait()
    assert_exact(ann, provider)
    sdk.ask()
    assert calls(ann, bob) == [1, 0]


def test_a_late_task_charges_the_guard_that_started_it(provider, sdk, ann, bob, run):
    async def main():
        with guard(ann):
            task = asyncio.create_task(sdk.aask())
        with guard(bob):
            await task

    run(main())
    assert_exact(ann, provider)
    assert calls(bob) == [0]


def test_a_late_tasks_request_in_flight_settles_by_its_reply(provider, sdk, ann):
    async def main():
        with guard(ann):
            task = asyncio.create_task(sdk.aask())
            while not provider.exchanges:
                await asyncio.sleep(0.001)
        await task

    scripted(provider, delay=0.3, output=5)
    asyncio.run(main())
    assert_exact(ann, provider)


def test_late_work_cannot_leave_its_guard_by_entering_another(sdk):
    async def capped():
        with guard(Budget(usd=1)):
            await sdk.aask()

    async def main():
        with guard(Budget(usd=0)):
            task = asyncio.create_task(capped())
        await task

    with pytest.raises(BudgetExceeded):
        asyncio.run(main())


@pytest.mark.parametrize("kind", [ThreadPoolExecutor, multiprocessing.pool.ThreadPool])
def test_a_pools_worker_keeps_no_guard_between_jobs(provider, sdk, ann, bob, kind):
    def ask():
        pool.apply(sdk.ask) if hasattr(pool, "apply") else pool.submit(sdk.ask).result()

    with guard(ann):
        pool = kind(1)
        ask()
    with pool:
        with guard(bob):
            ask()
            ask()
        ask()
    assert (calls(ann, bob), len(provider.exchanges)) == ([1, 2], 4)


def test_a_futures_callback_belongs_to_whoever_added_it(sdk, ann):
    go = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(go.wait, PATIENCE)
        with guard(ann):
            future.add_done_callback(lambda _: sdk.ask())
        go.set()
    assert calls(ann) == [1]


class Worker(threading.Thread):
    """Runs the jobs in a queue, and notes which were refused."""

    def __init__(self, jobs):
        super().__init__(daemon=True)
        self.jobs, self.finished = jobs, queue.SimpleQueue()
        self.start()

    def run(self):
        while job := self.jobs.get():
            try:
                job()
                self.finished.put("done")
            except BudgetExceeded:
                self.finished.put("refused")

    def do(self, job):
        self.jobs.put(job)
        return self.finished.get(timeout=PATIENCE)


@pytest.mark.parametrize("started_by", ["nobody", "ann"])
def test_a_job_in_a_queue_belongs_to_whoever_put_it(provider, sdk, ann, bob, started_by):
    with guard(ann) if started_by == "ann" else nullcontext():
        worker = Worker(queue.Queue())
    for budget in (bob, ann, bob):
        with guard(budget):
            worker.jobs.put(sdk.ask)
    outcomes = [worker.finished.get(timeout=PATIENCE) for _ in range(3)] + [worker.do(sdk.ask)]
    worker.jobs.put(None)
    if started_by == "nobody":
        assert (outcomes, calls(ann, bob)) == (["done"] * 4, [1, 2])
    else:  # it may be Ann's listener, and those may be messages
        assert (outcomes, calls(ann, bob)) == (["refused", "done", "refused", "refused"], [1, 0])


async def first_of(taking):
    done, _ = await asyncio.wait([asyncio.create_task(taking)])
    return done.pop().result()


@pytest.mark.parametrize(
    "take", [lambda taking: taking, lambda taking: asyncio.wait_for(taking, PATIENCE), first_of]
)
def test_a_job_in_an_async_queue_belongs_to_whoever_put_it(sdk, ann, bob, run, take):
    async def work(jobs):
        while await take(jobs.get()):
            await sdk.aask()

    async def main():
        worker = asyncio.create_task(work(jobs := asyncio.Queue()))
        await asyncio.sleep(0.01)
        for budget in (bob, ann, bob):
            with guard(budget):
                jobs.put_nowait("job")
        jobs.put_nowait(None)
        await worker

    run(main())
    assert calls(ann, bob) == [1, 2]


@pytest.mark.parametrize("batch", [["ann", "bob", "bob"], ["ann", "ann"], ["ann"]])
def test_a_worker_that_takes_a_batch(sdk, ann, bob, batch):
    budgets, jobs, refusals = {"ann": ann, "bob": bob}, queue.Queue(), []
    for name in batch:
        with guard(budgets[name]):
            jobs.put(name)

    def work():
        for name in [jobs.get() for _ in batch]:
            with guard(bob):  # which replaces whatever the queue suggests
                sdk.ask()
            try:
                sdk.ask()
            except BudgetExceeded as refusal:
                refusals.append((name, "more than one owner's items" in str(refusal)))

    in_thread(work)()
    is_mixed = "bob" in batch
    assert calls(ann, bob) == [0 if is_mixed else len(batch), len(batch)]
    assert refusals == [(name, True) for name in batch if is_mixed]


def test_a_worker_of_an_open_guard_may_not_take_a_strangers_job(sdk, ann, bob):
    def as_bob(job):
        with guard(bob):
            return worker.do(job)

    def with_its_own_guard():
        with guard(bob):
            sdk.ask()

    with guard(ann):
        worker = Worker(queue.Queue())
        assert contextvars.Context().run(as_bob, sdk.ask) == "refused"
        assert contextvars.Context().run(as_bob, with_its_own_guard) == "done"
        assert worker.do(sdk.ask) == "done"
    worker.jobs.put(None)
    assert calls(ann, bob) == [1, 1]


def test_a_queue_of_clients_or_of_results_passes_on_no_guard(provider, sdk, ann, bob):
    clients, results = queue.Queue(), queue.Queue()
    clients.put(sdk)

    def borrow():
        results.put((client := clients.get()).ask())
        clients.put(client)

    for budget in (ann, bob, ann):
        with guard(budget):
            in_thread(borrow)()
    results.get()
    sdk.ask()
    assert (calls(ann, bob), len(provider.exchanges)) == ([2, 1], 4)


def test_a_scripts_only_budget_owns_a_thread_that_started_before_it(sdk, ann, bob):
    worker = Worker(queue.SimpleQueue())  # which passes on no guard
    for _ in range(2):
        with guard(ann):
            assert worker.do(sdk.ask) == "done"
    with guard(bob):  # it may still be at work for Ann
        assert worker.do(sdk.ask) == "refused"
    worker.jobs.put(None)
    assert calls(ann, bob) == [2, 0]


@pytest.mark.parametrize("observe", [False, True])
def test_code_outside_one_customers_guard_is_not_charged_to_it(provider, sdk, observe):
    budget, inside, go = Budget(usd=1, observe=observe), threading.Event(), threading.Event()

    def customer():
        with guard(budget, allow="/messages"):
            inside.set()
            go.wait(PATIENCE)

    wait = in_thread(customer)
    inside.wait(PATIENCE)
    unowned = {"match": "belongs to none of the active guards"}
    with pytest.warns(BudgetWarning, **unowned) if observe else pytest.raises(Exception, **unowned):
        sdk.ask()
    sdk.ask("anthropic")
    with guard(Budget()):
        sdk.ask()
    go.set()
    wait()
    assert (calls(budget), len(provider.exchanges)) == ([0], 2 + observe)


def test_one_guard_entered_by_overlapping_tasks(provider, sdk, ann):
    guarding = guard(ann)

    async def work(rounds):
        async with guarding:
            for _ in range(rounds):
                await sdk.aask()

    async def main():
        await asyncio.gather(work(1), work(3))
        await sdk.aask()

    asyncio.run(main())
    assert calls(ann) == [4]


def asks(sdk, times=2):
    for _ in range(times):
        yield sdk.ask()


def kept_in_a_variable(sdk, budget):
    with guard(budget):
        parts = asks(sdk)
    return parts


def returned(sdk, budget):
    with guard(budget):
        return asks(sdk)


def returned_in_a_tuple(sdk, budget):
    def view():
        with suppress(KeyError), guard(budget):
            return asks(sdk), 200

    return view()[0]


def mapped(sdk, budget):
    with guard(budget):
        return enumerate(map(str, asks(sdk)))


def half_read(sdk, budget):
    with guard(budget):
        next(parts := asks(sdk))
    return parts


def guarded_inside(sdk, budget):
    with guard(budget):
        yield from asks(sdk)


def guarded_through_a_context_manager(sdk, budget):
    @contextmanager
    def as_customer():
        with guard(budget):
            yield

    with as_customer():
        yield from asks(sdk)


def through_langchains_threads(sdk, budget):
    with guard(budget):
        for _ in range(2):
            yield RunnableLambda(lambda asked: asked and sdk.ask()).batch([True, False])


@pytest.mark.parametrize(
    "make",
    [
        kept_in_a_variable,
        returned,
        returned_in_a_tuple,
        mapped,
        half_read,
        guarded_inside,
        guarded_through_a_context_manager,
        through_langchains_threads,
    ],
)
def test_two_customers_generators_read_in_turn(provider, sdk, ann, bob, make):
    generators = [make(sdk, ann), make(sdk, bob)]
    for parts in generators * 3:  # each step in a new context, as in Starlette
        contextvars.copy_context().run(next, parts, None)
    sdk.ask()
    assert (calls(ann, bob), len(provider.exchanges)) == ([2, 2], 5)


def test_generators_from_outside_the_block_stay_outside(provider, sdk, ann):
    def after():
        with guard(ann):
            pass
        return asks(sdk)

    def before():
        earlier = asks(sdk)
        with guard(ann):
            return earlier

    assert len([*after(), *before()]) == 4
    assert calls(ann) == [0]


def test_geminis_stream_sends_nothing_until_it_is_read(provider, sdk):
    with guard(Budget(usd=0)):
        stream = sdk.start("gemini", stream=True)
    with pytest.raises(BudgetExceeded):
        list(stream)
    assert not provider.exchanges


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("api", ["chat", "responses", "raw", "anthropic", "beta"])
def test_an_sdks_stream_manager_sends_nothing_until_it_is_entered(provider, sdk, api, is_async):
    openai, anthropic = (sdk.aopenai, sdk.aanthropic) if is_async else (sdk.openai, sdk.anthropic)
    request = {"model": "gpt-4o", "messages": said("Hi"), "max_tokens": 9}
    make = {
        "chat": partial(openai.chat.completions.stream, **request),
        "responses": partial(openai.responses.stream, model="gpt-4o", input="Hi"),
        "raw": partial(openai.chat.completions.with_streaming_response.create, **request),
        "anthropic": partial(anthropic.messages.stream, **request),
        "beta": partial(anthropic.beta.messages.stream, **request),
    }[api]
    with guard(Budget(calls=0)):
        manager = make()
    with pytest.raises(BudgetExceeded):
        asyncio.run(manager.__aenter__()) if is_async else manager.__enter__()
    assert not provider.exchanges


def test_async_generators_and_all_that_they_start(provider, sdk, ann, bob, run):
    async def parts():
        yield await sdk.aask()
        yield await asyncio.gather(sdk.aask(), asyncio.to_thread(sdk.ask))
        yield await anyio.to_thread.run_sync(sdk.ask)
        yield await RunnableLambda(lambda _: sdk.ask()).abatch([1, 2])

    async def made_under(budget):
        async with guard(budget):
            return parts()

    async def guarded(budget):
        with guard(budget):
            async for part in parts():
                yield part

    async def main():
        for parts in [await made_under(ann), guarded(bob)] * 5:
            await anext(parts, None)
        with guard(ann):
            later = sdk.aask()
        await later
        await sdk.aask()

    run(main())
    assert (calls(ann, bob), len(provider.exchanges)) == ([7, 6], 14)


def test_a_refusal_that_a_framework_swallows_is_warned_of(provider):
    model = ChatOpenAI(model="gpt-4o", base_url=f"{provider.url}/v1", api_key="none")
    agent = create_agent(model, middleware=[ModelRetryMiddleware(initial_delay=0, jitter=False)])
    with pytest.warns(BudgetWarning, match="`langchain.* caught the error"), guard(Budget(usd=0)):
        answer = agent.invoke({"messages": "Hello."})
    assert "BudgetExceeded" in answer["messages"][-1].text and not provider.exchanges


def test_a_refusal_that_is_raised_or_expected_is_not_warned_of(sdk):
    def expecting():
        with suppress(BudgetExceeded):
            sdk.ask()

    with warnings.catch_warnings():
        warnings.simplefilter("error", BudgetWarning)
        with guard(Budget(usd=0)):
            expecting()
        with pytest.raises(BudgetExceeded), guard(Budget(usd=0)):
            sdk.ask()

"""Guards in process pools: each job is charged once, to the budget that submitted it."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

import pytest

from calculus import Budget, BudgetExceeded, guard
from tests.guard.jobs import ask, ask_under

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


@contextmanager
def executor(context):
    with ProcessPoolExecutor(1, context) as pool:
        yield lambda job, *args: pool.submit(job, *args).result(120)


@contextmanager
def pool(context):
    with context.Pool(1) as pool:
        yield lambda job, *args: pool.starmap_async(job, [args]).get(120)


@pytest.fixture(params=["fork", "spawn", "forkserver"])
def context(request):
    return multiprocessing.get_context(request.param)


@pytest.fixture
def stored(tmp_path):
    return lambda name: Budget(usd=1, store=tmp_path / "spend.db", name=name)


@pytest.mark.parametrize("kind", [executor, pool])
def test_a_worker_keeps_no_guard_between_jobs(provider, context, stored, kind):
    ann, bob, opened = stored("ann"), stored("bob"), kind(context)
    with guard(ann, count_tokens=lambda body: None):
        run = opened.__enter__()
        run(ask, provider.url)
        run(ask_under, ann, provider.url)
    try:
        with guard(bob, label="late"):
            run(ask, provider.url)
        run(ask_under, bob, provider.url)
        run(ask_under, bob, provider.url)
        run(ask, provider.url)
        with guard(Budget(usd=1)):
            with pytest.raises(BudgetExceeded, match="give it a `store`"):
                run(ask, provider.url)
            run(ask_under, stored("cy"), provider.url)
    finally:
        opened.__exit__(None, None, None)
    assert [ann.spent["calls"], bob.spent["calls"], len(provider.exchanges)] == [2, 3, 7]
    assert bob.summary()["late"]["calls"] == 1


@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.filterwarnings("ignore:the guard can't see")
def test_a_process_stays_under_its_guard(provider, context, stored, is_stored):
    budget = stored("ann") if is_stored else Budget(usd=1)
    with guard(budget):
        (process := context.Process(target=ask, args=(provider.url,))).start()
    process.join(120)
    assert (process.exitcode, budget.spent["usd"]) == (int(not is_stored), provider.bill)
    assert len(provider.exchanges) == is_stored


def test_two_copies_of_a_stored_budget_are_charged_once(provider, stored):
    with guard(stored("ann")), guard(stored("ann").child(usd="0.5")):
        ask_under(stored("ann"), provider.url)
    assert stored("ann").spent["usd"] == provider.bill

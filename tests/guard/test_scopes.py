"""Where a guard begins and ends, and whom it charges."""

import asyncio
import contextvars
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from google.genai._api_client import BaseApiClient

from calculus import Budget, BudgetExceeded, guard
from tests.commands import ROOT
from tests.guard.clients import assert_exact

UNDONE = """
import asyncio, http.client, queue, subprocess, sys, threading
import aiohttp, httpx, httpx2, urllib3
from calculus import Budget, guard

owners = [aiohttp.ClientSession, http.client.HTTPConnection, urllib3.HTTPConnectionPool]
owners += [subprocess.Popen, threading.Thread, queue.Queue, asyncio.BaseEventLoop]
for library in (httpx, httpx2):
    owners += [library.HTTPTransport, library.AsyncHTTPTransport, library.Client]

def state():
    return [dict(vars(owner)) for owner in owners], sys.meta_path[:]

before, go = state(), threading.Event()
try:
    with guard(Budget(usd=0)), guard(Budget(usd=0)):
        assert state() != before
        raise KeyError
except KeyError:
    assert state() == before
with guard(Budget(usd=0)):
    (late := threading.Thread(target=go.wait, args=(60,))).start()
assert state() != before
go.set()
late.join()
assert state() == before
"""


def test_patches_are_undone_once_the_last_guarded_work_ends():
    subprocess.run([sys.executable, "-c", UNDONE], check=True, cwd=ROOT)  # away from other tests


def test_a_library_of_another_version_does_not_stop_the_guard(provider, sdk, monkeypatch):
    monkeypatch.delattr(BaseApiClient, "_use_aiohttp")
    with guard(Budget(usd=1)) as budget:
        sdk.ask()
    assert_exact(budget, provider)


def test_a_patch_that_another_library_wrapped_is_harmless(provider, sdk, monkeypatch):
    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", httpx2.HTTPTransport.handle_request)
    with guard(Budget(usd=0)):
        ours = httpx2.HTTPTransport.handle_request
        httpx2.HTTPTransport.handle_request = lambda self, request: ours(self, request)
    with guard(Budget(usd=1)) as budget:
        sdk.ask()
    assert_exact(budget, provider)
    sdk.ask()


@pytest.mark.parametrize("relation", ["none", "same", "child", "parent"])
def test_nested_guards_are_each_charged_once(provider, sdk, relation):
    outer = Budget(usd=1)
    inner = {"none": Budget(usd=1), "same": outer}.get(relation) or outer.child(usd="0.5")
    first, second = (inner, outer) if relation == "parent" else (outer, inner)
    with inner, guard(first), guard(second):
        sdk.ask()
    assert_exact(outer, provider)
    assert_exact(inner, provider)


def test_an_outer_refusal_costs_the_inner_budget_nothing(sdk):
    inner = Budget(usd=1)
    with guard(Budget(usd=0)), guard(inner, allow="/other"), pytest.raises(BudgetExceeded):
        sdk.ask()
    assert inner.remaining["usd"] == 1


def test_an_inner_guard_cannot_allow_for_an_outer_one(sdk):
    with guard(Budget(usd=0)), guard(Budget(), allow="127.0.0.1"), pytest.raises(BudgetExceeded):
        sdk.ask()


def test_tasks_with_guards_of_their_own(sdk):
    async def work(calls):
        with guard(Budget(usd=1)) as budget:
            await asyncio.gather(*(sdk.aask() for _ in range(calls)))
        return budget.spent["calls"]

    async def all_of_them():
        return await asyncio.gather(*map(work, [1, 2, 3]))

    assert asyncio.run(all_of_them()) == [1, 2, 3]


def test_a_thread_that_belongs_to_none_of_several_guards_is_refused(provider, sdk):
    with guard(Budget(usd=1)) as first, guard(Budget(usd=1)), ThreadPoolExecutor(1) as pool:
        with pytest.raises(BudgetExceeded, match="several guards"):
            pool.submit(contextvars.Context().run, sdk.ask, "anthropic").result()
        pool.submit(contextvars.copy_context().run, sdk.ask).result()
    assert_exact(first, provider)


def test_a_guard_can_be_entered_again(provider, sdk):
    guarding = guard(budget := Budget(usd=1))
    with guarding:
        stream = sdk.start("chat", stream=True)
        with guarding:
            sdk.ask()
        list(stream)
    with guarding:
        sdk.ask()
    assert_exact(budget, provider)


def test_a_guard_is_no_decorator():
    with pytest.raises(TypeError):  # it would end before the coroutine began

        @guard(Budget(usd=1))
        async def work():
            pass


def test_a_guard_is_an_async_context_manager_too(provider):
    async def ask():
        async with guard(Budget(calls=0)), httpx2.AsyncClient() as client:
            body = {"model": "gpt-4o", "messages": []}
            await client.post(f"{provider.url}/v1/chat/completions", json=body)

    with pytest.raises(BudgetExceeded):
        asyncio.run(ask())
    assert provider.exchanges == []

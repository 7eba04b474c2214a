"""A request whose cost is unknown keeps its hold. One that surely cost nothing returns it."""

import asyncio
import gc
import socket
import threading

import anthropic
import openai
import pytest

from calculus import Budget, BudgetExceeded, guard, guarded_transport
from tests.guard.clients import (
    APIS,
    Clients,
    assert_exact,
    assert_within,
    held_for,
    said,
    scripted,
    watch_holds,
)


def assert_kept(budget, holds):
    assert holds and budget.spent["usd"] == sum(hold["usd"] for hold in holds)
    assert not any(budget.held.values())


@pytest.mark.parametrize("api", ["chat", "anthropic"])
@pytest.mark.parametrize("is_async", [False, True])
def test_billed_timeouts_under_sdk_retries(provider, api, is_async, monkeypatch):
    for module in (openai, anthropic):
        monkeypatch.setattr(module._base_client, "INITIAL_RETRY_DELAY", 0.001)
    provider.rates = APIS[api]
    scripted(provider, delay=30)
    sdk = Clients(provider.url, timeout=openai.Timeout(30, read=0.1), max_retries=9)
    with guard(Budget(usd="0.04")) as budget, pytest.raises(BudgetExceeded):
        sdk.ask(api, cap=1000, is_async=is_async)
    assert budget.spent["calls"] == {"chat": 3, "anthropic": 2}[api]
    assert_within(budget, provider)


@pytest.mark.parametrize(
    ("api", "status", "attempts", "is_free"),
    [
        ("chat", 400, 1, True),
        ("chat", 402, 1, True),
        ("chat", 409, 3, True),
        ("chat", 429, 3, True),
        ("chat", 408, 3, False),
        ("chat", 500, 3, False),
        ("anthropic", 500, 3, True),
        ("anthropic", 529, 3, True),
        ("anthropic", 504, 3, False),
        ("gemini", 400, 1, True),
        ("gemini", 500, 1, True),
        ("gemini", 503, 1, True),
        ("gemini", 504, 1, False),
    ],
)
def test_error_statuses(provider, sdk, api, status, attempts, is_free):
    scripted(provider, status=status)
    holds = watch_holds(provider, budget := Budget(usd=1))
    with guard(budget):
        with pytest.raises(Exception, match="as scripted"):
            sdk.ask(api)
        assert budget.spent["calls"] == len(holds) == attempts
        assert budget.spent["usd"] == (0 if is_free else sum(hold["usd"] for hold in holds))


def test_a_connection_that_never_opened_is_free():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        sdk = Clients(f"http://127.0.0.1:{deaf.getsockname()[1]}", max_retries=0)
        with guard(Budget(usd=1)) as budget, pytest.raises(openai.APIConnectionError):
            sdk.ask()
    assert budget.remaining["usd"] == 1


@pytest.mark.parametrize("client", [openai.DefaultAsyncHttpxClient, openai.DefaultAioHttpClient])
def test_a_hang_up_is_not_free(provider, client):
    async def ask():
        options = {"api_key": "none", "max_retries": 0, "http_client": client()}
        async with openai.AsyncOpenAI(base_url=provider.url, **options) as sdk:
            await sdk.chat.completions.create(model="gpt-4o", messages=said("Hi"), max_tokens=9)

    scripted(provider, hang_up=True)
    with guard(Budget(usd=1)) as budget, pytest.raises(openai.APIConnectionError):
        asyncio.run(ask())
    assert_within(budget, provider)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("is_async", [False, True])
def test_a_stream_that_breaks_off(provider, sdk, api, is_async):
    scripted(provider, events_sent=1)
    holds = watch_holds(provider, budget := Budget(usd=1))
    with guard(budget):
        with pytest.raises(Exception, match=r"(?i)connection"):
            sdk.ask(api, stream=True, is_async=is_async)
        assert_kept(budget, holds)


@pytest.mark.parametrize("api", APIS)
def test_a_stream_that_the_caller_closes(provider, sdk, api):
    provider.rates = APIS[api]
    with guard(Budget(usd=1)) as budget:
        stream = sdk.start(api, stream=True)
        next(stream)
        stream.close()
        gc.collect(0)
    assert_within(budget, provider)


def test_a_stream_left_open_is_charged_when_the_guard_ends(provider, sdk):
    holds = watch_holds(provider, budget := Budget(usd=1))
    with guard(budget):
        stream = sdk.start("chat", stream=True)
        assert budget.held == holds[0]
    assert_kept(budget, holds)
    assert list(stream)
    assert_kept(budget, holds)


def test_a_stream_dropped_unread(provider):
    holds = watch_holds(provider, budget := Budget(usd=1))
    Clients(provider.url, {"transport": guarded_transport(budget)}).start("chat", stream=True)
    gc.collect()
    assert_kept(budget, holds)


def test_a_cancelled_task(provider, sdk):
    arrived = threading.Event()
    provider.script = lambda exchange: (setattr(exchange, "delay", 30), arrived.set())
    holds = watch_holds(provider, budget := Budget(usd=1))

    async def cancel():
        task = asyncio.create_task(sdk.aask())
        await asyncio.to_thread(arrived.wait, 30)
        task.cancel()
        await asyncio.wait([task])

    with guard(budget):
        asyncio.run(cancel())
        assert_kept(budget, holds)


@pytest.mark.parametrize(
    "usage",
    [
        None,
        {},
        "many",
        {"prompt_tokens": 5},
        {"prompt_tokens": 0, "completion_tokens": 0},
        {"prompt_tokens": 5, "completion_tokens": -5},
        {"prompt_tokens": "5", "completion_tokens": 5},
    ],
)
def test_missing_or_senseless_usage(provider, sdk, usage):
    scripted(provider, edit=lambda reply: reply.update(usage=usage))
    hold, budget = held_for(provider, sdk.ask)
    assert_kept(budget, [hold])


@pytest.mark.parametrize("api", ["chat", "anthropic"])
def test_a_redirect_is_charged_once(provider, api):
    def move(exchange):
        if not exchange.number:
            exchange.status, exchange.billed = 307, False
            exchange.headers["location"] = f"/moved{exchange.path}"

    provider.rates, provider.script = APIS[api], move
    with guard(Budget(usd=1)) as budget:
        Clients(provider.url, {"follow_redirects": True}).ask(api)
    assert_exact(budget, provider)

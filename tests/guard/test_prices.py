"""Whatever changes the rates is held for, and settled as the price table or the provider has it."""

import datetime
from decimal import Decimal

import httpx2
import pytest
from genai_prices import Usage, calc_price

from calculus import BrokenAssumption, Budget, BudgetWarning, Unbounded, guard
from calculus.providers import tariffs
from tests.guard.clients import CLAUDE, GEMINI, Clients, dollars, held_for, reports, said

TEXT = "word " * 400


def listed(model, context=None, output=100, **tokens):
    usage = Usage(output_tokens=output, **tokens)
    return calc_price(usage, model, price_context=context).total_price


def spent(provider, sdk, api, text=TEXT, **request):
    hold, budget = held_for(provider, lambda: sdk.ask(api, text, **request))
    assert budget.spent["usd"] <= hold["usd"] and not budget.broken_assumptions
    return budget.spent["usd"]


@pytest.mark.parametrize(("api", "key"), [("chat", "prompt"), ("responses", "input")])
def test_openai_cache(provider, sdk, api, key):
    details = {"cached_tokens": 300, "cache_write_tokens": 1500}
    reports(provider, {f"{key}_tokens_details": details}, 2000)
    tokens = {"input_tokens": 2000, "cache_read_tokens": 300, "cache_write_tokens": 1500}
    assert spent(provider, sdk, api, model="gpt-6-astra") == listed("gpt-6-astra", **tokens)


def test_openai_cache_for_twelve_hours(provider, sdk):
    reports(provider, {"prompt_tokens_details": {"cache_write_tokens": 2000}}, 2000)
    cost = spent(provider, sdk, "chat", model="gpt-6-astra", prompt_cache_options={"ttl": "12h"})
    assert cost == dollars((2000, 25), (100, 50))


@pytest.mark.parametrize(
    ("ttl", "split", "writes"),
    [
        ("5m", None, [(1500, "3.75")]),
        ("1h", None, [(1500, 6)]),
        ("1h", {"ephemeral_5m_input_tokens": 500}, [(500, "3.75"), (1000, 6)]),
    ],
)
def test_anthropic_cache_comes_on_top_of_input(provider, sdk, ttl, split, writes):
    cached = {"cache_read_input_tokens": 400, "cache_creation_input_tokens": 1500}
    reports(provider, {**cached, "cache_creation": split}, 100)
    cost = spent(provider, sdk, "anthropic", cache_control={"type": "ephemeral", "ttl": ttl})
    assert cost == dollars((100, 3), (400, "0.3"), *writes, (100, 15))
    if ttl == "5m":
        tokens = {"input_tokens": 2000, "cache_read_tokens": 400, "cache_write_tokens": 1500}
        assert cost == listed(CLAUDE, **tokens)


def test_anthropic_iterations_are_not_in_the_totals(provider, sdk):
    reports(provider, {"iterations": [{"input_tokens": 700, "output_tokens": 40}] * 2}, 700, 40)
    assert spent(provider, sdk, "anthropic") == dollars((1400, 3), (80, 15))


def test_gemini_thoughts_tools_and_cache(provider, sdk):
    more = {"thoughtsTokenCount": 60, "toolUsePromptTokenCount": 50, "cachedContentTokenCount": 200}
    reports(provider, {**more, "totalTokenCount": 1150}, 1000, 40)
    assert spent(provider, sdk, "gemini") == listed(
        GEMINI, input_tokens=1050, cache_read_tokens=200
    )


def test_reasoning_is_counted_once(provider, sdk):
    reports(provider, {"completion_tokens_details": {"reasoning_tokens": 80}}, 500)
    assert spent(provider, sdk, "chat") == listed("gpt-4o", input_tokens=500)


@pytest.mark.parametrize(
    ("asked", "served"),
    [("priority", "priority"), ("priority", "default"), ("flex", "flex"), ("flex", None)],
)
def test_the_tier_that_served_sets_the_price(provider, sdk, asked, served):
    reports(provider, {}, 2000, service_tier=served)
    cost = spent(provider, sdk, "chat", model="gpt-5.4", service_tier=asked)
    assert cost == listed("gpt-5.4", {"service_tier": served or "default"}, input_tokens=2000)


def test_a_projects_own_dearer_tier_is_a_broken_assumption(provider, sdk):
    reports(provider, {}, 2000, service_tier="priority")
    with guard(Budget(usd=1)) as budget, pytest.warns(BudgetWarning, match="broken"):
        sdk.ask("chat", TEXT)
    assert budget.spent["usd"] == listed("gpt-4o", {"service_tier": "priority"}, input_tokens=2000)


def test_a_tier_that_the_table_lacks(provider, sdk):
    reports(provider, {}, 10, service_tier="ultrafast")
    with guard(Budget(tokens=1000)) as budget, pytest.warns(BudgetWarning, match="unknown"):
        sdk.ask()
    assert not budget.broken_assumptions
    with guard(Budget(usd=1)):
        with pytest.raises(Unbounded, match="ultrafast"):
            sdk.ask(model="gpt-6-astra", service_tier="ultrafast")
        with pytest.warns(BudgetWarning, match="ultrafast"):
            sdk.ask()
        with pytest.raises(BrokenAssumption):
            sdk.ask()


def test_anthropic_speed_and_region(provider, sdk):
    reports(provider, {}, 2000)
    cost = spent(provider, sdk, "anthropic", model="claude-opus-5", extra_body={"speed": "fast"})
    assert cost == listed("claude-opus-5", {"speed": "fast"}, input_tokens=2000)
    regional = listed(CLAUDE, input_tokens=2000) * Decimal("1.1")
    assert spent(provider, sdk, "anthropic", inference_geo="us") == regional
    reports(provider, {"inference_geo": "us"}, 1000, 50)  # as a workspace's setting does
    assert spent(provider, sdk, "anthropic") == regional / 2


def test_openais_regional_host():
    usage = {"prompt_tokens": 10, "completion_tokens": 100}
    in_memory = httpx2.MockTransport(lambda _: httpx2.Response(200, json={"usage": usage}))
    with guard(Budget(usd=1)) as budget:
        Clients("https://eu.api.openai.com", {"transport": in_memory}).ask()
    assert budget.spent["usd"] == listed("gpt-4o", input_tokens=10) * Decimal("1.1")


@pytest.mark.parametrize("size", [272_000, 272_001])
def test_long_context_reprices_the_whole_request(provider, sdk, size):
    reports(provider, {}, size)
    cost = spent(provider, sdk, "chat", "x" * size, model="gpt-5.4")
    assert cost == listed("gpt-5.4", input_tokens=size)


def test_a_price_that_rises_while_the_request_is_in_flight(provider, sdk, monkeypatch):
    rise = int(datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC).timestamp()) // 60
    monkeypatch.setattr(tariffs, "minute", lambda: rise if provider.exchanges else rise - 5)
    reports(provider, {}, 2000)
    cost = spent(provider, sdk, "gemini", model="gemini-3.8-flash")
    assert cost == dollars((2000, "1.5"), (100, "7.5"))


@pytest.mark.parametrize("model", ["made-up", "gemini-2.5-pro-made-up", ""])
def test_an_unpriced_model_is_never_free(provider, sdk, model):
    with guard(Budget(usd=1)), pytest.raises(Unbounded, match="`prices`"):
        sdk.ask(model=model)
    with guard(Budget(tokens=1000)) as budget, pytest.warns(BudgetWarning, match="not counted"):
        sdk.ask(model=model)
    assert budget.spent["tokens"] == provider.tokens


def test_own_prices_come_before_the_table(provider, sdk):
    price = {"input": 1, "output": "2.5", "cache_read": 0.1, "request": "0.01", "window": 9000}
    reports(provider, {"prompt_tokens_details": {"cached_tokens": 400}}, 1000)
    file = said([{"type": "file", "file": {"file_id": "file-1"}}])
    hold, budget = held_for(provider, lambda: sdk.ask(messages=file), prices={"gpt-4o": price})
    assert hold["usd"] == dollars((9000, 1), (100, "2.5")) + Decimal("0.01")
    assert budget.spent["usd"] == dollars((600, 1), (400, "0.1"), (100, "2.5")) + Decimal("0.01")

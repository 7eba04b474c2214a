"""The options of a guard, and of the budget under it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from calculus import Budget, BudgetExceeded, BudgetWarning, guard, guarded_transport
from calculus.errors import UsageError
from tests.guard.clients import APIS, assert_exact, assert_within, ignore_cap_warning, scripted

pytestmark = ignore_cap_warning


def test_observing_refuses_nothing_and_caps_nothing(provider, sdk):
    with guard(Budget(usd="0.01", observe=True)) as budget:
        sdk.ask(cap=None, stream=True, stream_options={"include_usage": True})
        with pytest.warns(BudgetWarning, match="web_search"):
            sdk.ask("responses", tools=[{"type": "web_search"}])
    assert provider.exchanges[0].output == 16_384
    assert budget.remaining["usd"] < 0
    assert_exact(budget, provider)


@pytest.mark.parametrize("api", APIS)
def test_a_requests_own_cap_is_lowered_only_if_asked(provider, sdk, api):
    provider.rates, budget = APIS[api], Budget(usd="0.01")
    with guard(budget), pytest.raises(BudgetExceeded, match="10,000 out"):
        sdk.ask(api, cap=10_000)
    with guard(budget, shrink_output=True):
        sdk.ask(api, cap=10_000)
    assert_within(budget, provider)
    assert provider.bill > Decimal("0.009")


def test_a_cap_is_not_lowered_under_the_thinking_budget(sdk):
    thinking = {"type": "enabled", "budget_tokens": 2000}
    with guard(Budget(usd="0.02"), shrink_output=True), pytest.raises(BudgetExceeded):
        sdk.ask("anthropic", cap=4000, thinking=thinking)


def test_waiting_for_others_holds(provider, sdk):
    async def all_at_once():
        await asyncio.gather(*(sdk.aask(cap=1000) for _ in range(4)))

    scripted(provider, output=10, delay=0.02)
    with guard(Budget(usd="0.015")) as budget:
        asyncio.run(all_at_once())
    assert_exact(budget, provider)


@pytest.mark.parametrize("wait", [0, 0.01])
def test_waiting_ends(sdk, wait):
    with guard(Budget(usd="0.015"), wait=wait), sdk.start("chat", cap=1000, stream=True):
        refusal = ThreadPoolExecutor(1).submit(sdk.ask, cap=1000).exception()
    assert refusal.blocked_by_holds


def test_a_caller_does_not_wait_for_its_own_stream(sdk):
    with guard(Budget(usd="0.015"), wait=True), sdk.start("chat", cap=1000, stream=True):  # noqa: SIM117
        with pytest.raises(BudgetExceeded, match="is held"):
            sdk.ask(cap=1000)


@pytest.mark.parametrize("allow", ["127.0.0.1", ["/chat/completions"]])
def test_an_allowed_route_is_not_charged_or_changed(provider, sdk, allow):
    with guard(Budget(usd=0), allow=allow) as budget:
        sdk.ask(cap=None)
    assert (provider.exchanges[0].output, budget.spent["calls"]) == (16_384, 0)


def test_labels_and_models(provider, sdk):
    with guard(Budget(usd=1), label="research") as budget:
        sdk.ask()
    assert budget.summary()["research"]["usd"] == provider.bill
    assert list(budget.summary("model")) == ["gpt-4o"]


def test_a_deadline_refuses(sdk):
    with guard(Budget(deadline=0)), pytest.raises(BudgetExceeded, match="deadline"):
        sdk.ask(cap=None)


def test_a_budget_of_other_resources_is_warned_of():
    with pytest.warns(BudgetWarning, match="not searches"), guard(Budget(searches=5)):
        pass


@pytest.mark.parametrize("make", [guard, guarded_transport])
@pytest.mark.parametrize(
    "options",
    [
        {"usd": 5},
        {"max_output": 0},
        {"max_output": "9"},
        {"wait": -1},
        {"allow": 5},
        {"allow": [5]},
        {"label": 5},
        {"count_tokens": 5},
        {"prices": ["m"]},
        {"prices": {"m": (1, 2)}},
        {"prices": {"m": {"input": 1}}},
        {"prices": {"m": {"input": -1, "output": 1}}},
        {"prices": {"m": {"input": float("nan"), "output": 1}}},
    ],
    ids=str,
)
def test_bad_options(make, options):
    with pytest.raises(UsageError):
        make(Budget(usd=1), **options)

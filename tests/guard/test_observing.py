"""An observing guard changes no request, and counts whatever a reply reports."""

import httpx2
import pytest

from calculus import Budget, BudgetWarning, guard
from tests.guard.clients import APIS, Clients, dollars, scripted


def answering(reply, sent=None, **headers):
    def answer(request):
        if sent is not None:
            sent.append(request.content)
        return httpx2.Response(200, json=reply, headers=headers)

    return Clients("http://localhost", {"transport": httpx2.MockTransport(answer)})


@pytest.mark.filterwarnings("ignore::calculus.BudgetWarning")
@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("stream", [False, True])
def test_every_byte_is_sent_unchanged(api, stream):
    sdk, cap = answering({}, sent := []), 100 if api == "anthropic" else None
    sdk.ask(api, cap=cap, stream=stream)
    with guard(Budget(usd=1, observe=True)) as budget:
        sdk.ask(api, cap=cap, stream=stream)
    assert sent[0] == sent[1] and budget.spent["calls"] == 1


@pytest.mark.parametrize(
    ("model", "cap", "length", "most"),
    [("gpt-4o", None, 20, 400), ("gpt-4o", None, 20_000, 20_400), ("o3", 500, 20, 800)],
)
def test_a_stream_with_no_usage_is_estimated_from_above(provider, sdk, model, cap, length, most):
    scripted(provider, text="7" * length, output=cap or length)
    with guard(Budget(observe=True)) as budget, pytest.warns(BudgetWarning, match="estimate"):
        sdk.ask(model=model, cap=cap, stream=True)
    assert provider.tokens <= budget.spent["tokens"] <= most
    assert not budget.broken_assumptions


def test_a_route_that_has_no_bound_is_counted_by_its_reply():
    sdk = answering({"output": [], "usage": {"input_tokens": 100_000, "output_tokens": 2000}})
    with guard(Budget(observe=True)) as budget, pytest.warns(BudgetWarning, match="can't bound"):
        sdk.openai.responses.compact(model="gpt-4.1", input="word")
    assert budget.spent["usd"] == dollars((100_000, 2), (2000, 8))
    assert budget.spent["tokens"] == 102_000


@pytest.mark.parametrize(("header", "rate"), [("0.002", 20), ("1e-06", 10), ("None", 10)])
def test_litellms_header_can_raise_the_charge(header, rate):
    usage = {"prompt_tokens": 1, "completion_tokens": 100}
    sdk = answering({"usage": usage}, **{"x-litellm-response-cost": header})
    with guard(Budget(observe=True), prices={"gpt-4o": {"input": 0, "output": 10}}) as budget:
        sdk.ask(cap=1000)
    assert budget.spent["usd"] == dollars((100, rate))

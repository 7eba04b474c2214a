"""Each SDK, in each mode, is charged what the provider bills, and refused in our own words."""

import asyncio
import pickle
from decimal import Decimal

import anthropic
import openai
import pytest

from calculus import Budget, BudgetExceeded, BudgetWarning, Unbounded, guard
from calculus.guarding.admission import Ticket
from tests.guard.clients import APIS, CLAUDE, assert_exact, dollars, said, scripted

each_api = pytest.mark.parametrize("api", APIS)
each_mode = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
each_form = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@each_api
@each_mode
@each_form
@pytest.mark.parametrize("headers", [{}, {"content-encoding": "gzip"}], ids=["plain", "gzip"])
def test_settles_at_the_bill(provider, sdk, api, is_async, stream, headers):
    provider.rates = APIS[api]
    scripted(provider, output=37, headers=headers)
    with guard(Budget(usd=1)) as budget:
        reply = sdk.ask(api, is_async=is_async, stream=stream)
        assert_exact(budget, provider)
    assert "Noted." in repr(reply)


@each_api
@each_mode
@each_form
def test_a_refusal_is_not_retried(provider, sdk, api, is_async, stream, monkeypatch):
    attempts, admit = [], Ticket.admit
    monkeypatch.setattr(Ticket, "admit", lambda *a, **k: attempts.append(1) or admit(*a, **k))
    with guard(Budget(usd="0.00001")) as budget, pytest.raises(BudgetExceeded) as refusal:
        sdk.ask(api, is_async=is_async, stream=stream)
    assert (refusal.value.resource, len(attempts), provider.exchanges) == ("usd", 1, [])
    assert not any(budget.spent.values())
    assert type(pickle.loads(pickle.dumps(refusal.value))) is BudgetExceeded


@each_mode
def test_embeddings(provider, sdk, is_async):
    provider.rates = ("0.02", "0")
    with guard(Budget(usd=1)) as budget:
        client = sdk.aopenai if is_async else sdk.openai
        reply = client.embeddings.create(model="text-embedding-3-small", input=["one", "two"])
        if is_async:
            asyncio.run(reply)
    assert_exact(budget, provider)


def test_gemini_embeddings_report_no_usage_so_keep_their_hold(provider, sdk):
    provider.rates = ("0.15", "0")
    with guard(Budget(usd=1)) as budget:
        sdk.gemini.models.embed_content(model="gemini-embedding-001", contents="one")
    assert 0 < provider.bill < budget.spent["usd"] < Decimal("0.0001")


def test_clients_as_they_come_made_before_the_guard(provider):
    first = openai.OpenAI(base_url=f"{provider.url}/v1", api_key="none")
    second = anthropic.Anthropic(base_url=provider.url, api_key="none")
    with guard(Budget(usd=1)) as budget:
        first.chat.completions.create(model="gpt-4o", messages=said("Hi"), max_tokens=9)
        with second.messages.stream(model=CLAUDE, messages=said("Hi"), max_tokens=9) as stream:
            stream.get_final_message()
    assert (budget.spent["tokens"], budget.spent["calls"]) == (provider.tokens, 2)


def test_a_gemini_client_made_under_a_guard_works_after_it(provider, sdk):
    async def both():
        with guard(Budget(usd=1)) as budget:
            await sdk.aask("gemini")
        await sdk.aask("gemini")
        await sdk.gemini.aio.aclose()
        return budget

    assert (asyncio.run(both()).spent["calls"], len(provider.exchanges)) == (1, 2)


def test_each_of_geminis_automatic_calls_is_charged(provider, sdk):
    def look() -> str:
        return "nothing"

    provider.rates = APIS["gemini"]
    scripted(provider, tool="look")
    with guard(Budget(calls=4)) as budget, pytest.raises(BudgetExceeded):
        sdk.ask("gemini", tools=[look])
    assert len(provider.exchanges) == 4
    assert_exact(budget, provider)


def test_geminis_endless_continuation_is_stopped(provider, sdk):
    def edit(reply):
        reply["candidates"][0].update(finishReason="CONTINUATION", continuationToken="YQ==")

    provider.rates = APIS["gemini"]
    scripted(provider, edit=edit)
    with guard(Budget(usd="0.316")) as budget, pytest.raises(BudgetExceeded):
        sdk.ask("gemini")
    assert len(provider.exchanges) > 1
    assert_exact(budget, provider)


@each_mode
def test_the_usage_chunk_reaches_only_those_who_asked(provider, sdk, is_async):
    async def both():
        asked = {"stream_options": {"include_usage": True}}
        if is_async:
            return await sdk.aask(stream=True), await sdk.aask(stream=True, **asked)
        return sdk.ask(stream=True), sdk.ask(stream=True, **asked)

    with guard(Budget(usd=1)) as budget:
        plain, asked = asyncio.run(both())
    assert all(chunk.choices for chunk in plain)
    assert asked[-1].usage
    assert_exact(budget, provider)


@pytest.mark.parametrize(
    ("api", "model", "added"),
    [
        ("chat", "gpt-4o", {"max_completion_tokens": 4096}),
        ("chat", "llama", {"max_tokens": 4096}),
        ("responses", "gpt-5.4", {"max_output_tokens": 8192}),
        ("gemini", "gemini-2.5-flash", {"generationConfig": {"maxOutputTokens": 8192}}),
    ],
)
def test_a_missing_cap_is_the_only_change(provider, sdk, api, model, added):
    sdk.ask(api, "é \U0001f600", cap=None, model=model)
    prices = {"llama": {"input": 1, "output": 1}}
    with guard(Budget(usd=1), prices=prices), pytest.warns(BudgetWarning, match="output cap"):
        sdk.ask(api, "é \U0001f600", cap=None, model=model)
    before, after = (exchange.body for exchange in provider.exchanges)
    assert after == before | added


@pytest.mark.parametrize(("given", "sent"), [(None, 50), (0, 50), (-1, 50), (20.0, 20)])
def test_odd_caps(provider, sdk, given, sent):
    scripted(provider, output=1)
    with guard(Budget(usd=1), max_output=50):
        sdk.ask(cap=None, extra_body={"max_tokens": given})
    body = provider.exchanges[0].body
    assert (body.get("max_completion_tokens") or body["max_tokens"]) == sent


def test_an_azure_deployment_is_priced_by_its_name(provider):
    client = openai.AzureOpenAI(azure_endpoint=provider.url, api_key="none", api_version="1")
    with guard(Budget(usd=1), prices={"mine": {"input": 1, "output": 2}}) as budget:
        client.chat.completions.create(model="mine", messages=said("Hi"), max_tokens=10)
        with pytest.raises(Unbounded, match="`other`"):
            client.chat.completions.create(model="other", messages=said("Hi"), max_tokens=10)
    assert budget.spent["usd"] == dollars((provider.exchanges[0].input, 1), (10, 2))

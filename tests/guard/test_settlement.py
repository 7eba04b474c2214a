"""A request is settled by what its reply says: the model, the cost, the media and the searches."""

import json
from decimal import Decimal

import httpx2
import pytest

from calculus import BrokenAssumption, Budget, BudgetWarning, Unbounded, guard
from tests.guard.clients import Clients, dollars, held_for, reports, said, scripted, watch_holds
from tests.guard.sellers import Seller, spent

pytestmark = pytest.mark.filterwarnings("error::calculus.BudgetWarning")

GPT_4O, MINI = dollars((10, "2.5"), (100, 10)), dollars((10, "0.15"), (100, "0.6"))
OPENROUTER, HAIKU = "https://openrouter.ai/api/v1", "claude-haiku-4-5"
TEXT = "word " * 400
SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 2}
FETCH = {"type": "web_fetch_20250910", "name": "web_fetch", "max_uses": 12}
AUDIO = {"modalities": ["text", "audio"], "audio": {"voice": "alloy", "format": "wav"}}


def test_a_dearer_model_past_the_hold_stops_the_run():
    with guard(Budget(usd="0.02")) as budget:
        with pytest.warns(BudgetWarning, match=r"costs more|broken"):
            Seller("gpt-4o").ask(model="gpt-4o-mini")
        with pytest.raises(BrokenAssumption):
            Seller("gpt-4o").ask(model="gpt-4o-mini")
    assert budget.spent["usd"] == GPT_4O


@pytest.mark.parametrize("stream", [False, True])
def test_a_dearer_model_within_the_hold_raises_later_holds(provider, sdk, stream):
    def edit(event):
        event.get("message", event)["model"] = "claude-sonnet-4-6"

    scripted(provider, input=10, output=10, edit=edit)
    holds = watch_holds(provider, budget := Budget(usd=1))
    with guard(budget), pytest.warns(BudgetWarning, match="costs more"):
        for text in "ab":
            sdk.ask("anthropic", text, model=HAIKU, stream=stream)
    assert budget.spent["usd"] == dollars((20, 3), (20, 15))
    assert holds[1]["usd"] == 3 * holds[0]["usd"]


def test_only_a_known_sellers_word_lowers_the_charge():
    cheaper = Seller("gpt-4o-mini")
    assert spent(cheaper.ask) == GPT_4O
    assert spent(lambda: cheaper.ask("https://api.openai.com/v1")) == MINI
    tuned = "ft:gpt-4o-mini-2024-07-18:acme::abc"
    assert spent(lambda: cheaper.ask("https://api.openai.com/v1", tuned)) == 2 * MINI
    assert spent(Seller(cost=0.00001).ask) == GPT_4O


def test_a_dated_name_keeps_the_users_price():
    prices = {"gpt-4o": {"input": 0, "output": 1}}
    assert spent(Seller("gpt-4o-2024-08-06").ask, prices=prices) == dollars((100, 1))


def test_an_unpriced_model_in_the_reply_is_told_of():
    with pytest.warns(BudgetWarning, match="`mystery` answered"):
        assert spent(Seller("mystery").ask) == GPT_4O


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("url", "model", "usage"),
    [
        (OPENROUTER, "openai/gpt-4o", {"cost": 0.0011}),
        (
            OPENROUTER,
            "openai/gpt-4o",
            {"cost": 0.0001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.001}},
        ),
        ("https://api.x.ai/v1", "grok-3", {"cost_in_usd_ticks": 11_000_000}),
        ("https://api.perplexity.ai", "sonar", {"cost": {"total_cost": 0.0011}}),
        ("http://localhost/v1", "gpt-4o", {"cost": 0.0011}),
    ],
)
def test_the_cost_that_the_seller_states(url, model, usage, stream):
    cost = spent(lambda: list(Seller(**usage).ask(url, model, stream=stream)))
    assert cost == Decimal("0.0011")


@pytest.mark.parametrize("cost", [-1, "0", None, True, {}])
def test_a_cost_that_is_no_amount_is_ignored(cost):
    assert spent(lambda: Seller(cost=cost).ask(OPENROUTER, "openai/gpt-4o")) == GPT_4O


@pytest.mark.parametrize("field", ["prompt_cache_hit_tokens", "cached_tokens"])
def test_cache_reads_under_other_names(field):
    assert spent(Seller(**{field: 8}).ask) == GPT_4O - dollars((8, "1.25"))


@pytest.mark.parametrize("place", ["choice", "x_groq"])
def test_a_streams_usage_in_other_places(place):
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 100}}
    choice = {"index": 0, "delta": {}, "finish_reason": "stop"}
    chunk = (
        {"choices": [choice | usage]} if place == "choice" else {"choices": [choice], place: usage}
    )
    events, kind = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", "text/event-stream"
    answer = httpx2.Response(200, text=events, headers={"content-type": kind})
    sdk = Clients("http://localhost", {"transport": httpx2.MockTransport(lambda _: answer)})
    assert spent(lambda: sdk.ask(cap=1000, stream=True)) == GPT_4O


@pytest.mark.parametrize(
    ("sent", "made", "cost"),
    [
        (
            {"text_tokens": 10},
            {"text_tokens": 40, "audio_tokens": 60},
            [(10, "0.6"), (40, "2.4"), (60, 20)],
        ),
        (
            {"text_tokens": 4, "audio_tokens": 6},
            {"text_tokens": 100},
            [(4, "0.6"), (6, 10), (100, "2.4")],
        ),
        ({}, {}, [(10, 10), (100, 20)]),
        ({"text_tokens": 11}, {"text_tokens": 100, "audio_tokens": 60}, [(10, 10), (100, 20)]),
    ],
)
def test_each_medium_at_its_rate_and_the_rest_at_the_dearest(sent, made, cost):
    seller = Seller(prompt_tokens_details=sent, completion_tokens_details=made)
    assert spent(lambda: seller.ask(model="gpt-audio-mini", **AUDIO)) == dollars(*cost)


def test_geminis_split_by_medium_and_cache(provider, sdk):
    def split(**tokens):
        return [{"modality": medium, "tokenCount": n} for medium, n in tokens.items()]

    usage = {"promptTokensDetails": split(TEXT=300, AUDIO=200), "cachedContentTokenCount": 150}
    reports(provider, {**usage, "cacheTokensDetails": split(TEXT=100, AUDIO=50)}, 500)
    model = "gemini-2.5-flash-lite"
    cost = spent(lambda: sdk.ask("gemini", model=model, cached_content="cachedContents/a"))
    assert cost == dollars((200, "0.1"), (150, "0.3"), (100, "0.01"), (50, "0.03"), (100, "0.4"))


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("chat", {"model": "gpt-4o-audio-preview", **AUDIO}),
        ("chat", AUDIO),
        ("chat", {"messages": said([{"type": "input_audio", "input_audio": {"data": "AA=="}}])}),
        ("gemini", {"response_modalities": ["TEXT", "IMAGE"]}),
    ],
)
def test_a_medium_with_no_rate_is_refused(provider, sdk, api, fields):
    with pytest.raises(Unbounded, match=r"no rate for the .*(audio|image)"):
        spent(lambda: sdk.ask(api, **fields))
    assert not provider.exchanges


def test_a_reply_in_a_medium_with_no_rate_is_a_broken_assumption():
    with guard(Budget(usd=1)) as budget, pytest.warns(BudgetWarning, match="output audio"):
        Seller(completion_tokens_details={"audio_tokens": 100}).ask()
    assert budget.broken_assumptions


def test_anthropics_priority_tier_is_charged_at_the_standard_rates(provider, sdk):
    reports(provider, {"service_tier": "priority"}, 10)
    assert spent(lambda: sdk.ask("anthropic")) == dollars((10, 3), (100, 15))


@pytest.mark.parametrize(("tool", "rounds", "searches"), [(SEARCH, 11, 2), (FETCH, 13, 0)])
def test_anthropics_limited_tools(provider, sdk, tool, rounds, searches):
    reports(provider, {"server_tool_use": {"web_search_requests": searches}}, 9000, 200)
    hold, budget = held_for(provider, lambda: sdk.ask("anthropic", model=HAIKU, tools=[tool]))
    fees = searches * Decimal("0.01")
    assert hold["usd"] > dollars(((rounds - 1) * 200_000, 1), (rounds * 100, 5)) + fees
    assert budget.spent["usd"] == dollars((9000, 1), (200, 5)) + fees


@pytest.mark.parametrize(
    ("tool", "call", "fee"),
    [
        ("web_search", "web_search_call", "0.01"),
        ("web_search_preview", "web_search_call", "0.025"),
        ("file_search", "file_search_call", "0.0025"),
    ],
)
def test_openais_limited_searches(provider, sdk, tool, call, fee):
    reports(provider, {}, 9000, output=[{"type": call, "id": f"call_{n}"} for n in range(2)])
    fields = {"tools": [{"type": tool}], "max_tool_calls": 3}
    hold, budget = held_for(provider, lambda: sdk.ask("responses", **fields))
    assert hold["usd"] > dollars((3 * 128_000, "2.5"), (400, 10)) + 3 * Decimal(fee)
    assert budget.spent["usd"] == dollars((9000, "2.5"), (100, 10)) + 2 * Decimal(fee)


@pytest.mark.parametrize(
    ("api", "fields", "why"),
    [
        ("anthropic", {"tools": [SEARCH, {**FETCH, "max_uses": None}]}, "max_uses"),
        ("anthropic", {"tools": [{**SEARCH, "type": "web_search_20260209"}]}, "allowed_callers"),
        ("responses", {"tools": [{"type": "web_search"}]}, "max_tool_calls"),
        (
            "responses",
            {"tools": [{"type": "web_search"}, {"type": "mcp"}], "max_tool_calls": 1},
            "mcp",
        ),
    ],
)
def test_other_tools_of_the_provider_are_refused(sdk, api, fields, why):
    with pytest.raises(Unbounded, match=why):
        spent(lambda: sdk.ask(api, **fields))


def test_an_own_price_needs_a_rate_for_searches(provider, sdk):
    reports(provider, {"server_tool_use": {"web_search_requests": 2}}, 9000)
    price = {"input": 0, "output": 0, "window": 10_000}

    def ask():
        sdk.ask("anthropic", model=HAIKU, tools=[SEARCH])

    with pytest.raises(Unbounded, match="`search`"):
        spent(ask, prices={HAIKU: price})
    assert spent(ask, prices={HAIKU: {**price, "search": "0.5"}}) == 1


@pytest.mark.parametrize("limit", ["0.10", "0.25"])
@pytest.mark.parametrize("status", [500, 503])
def test_a_default_cap_leaves_enough_for_the_retries(provider, sdk, status, limit):
    provider.script = lambda e: vars(e).update(status=status if e.number < 2 else 200, output=20)
    with guard(Budget(usd=limit)) as budget:
        sdk.ask(model="gpt-5.5", cap=None)
    assert budget.spent["calls"] == 3 and budget.spent["usd"] < Decimal(limit)


def test_the_default_cap_comes_on_top_of_a_thinking_budget(provider, sdk):
    scripted(provider, output=20)
    spent(lambda: sdk.ask("gemini", cap=None, thinking_config={"thinking_budget": 20_000}))
    assert provider.exchanges[0].body["generationConfig"]["maxOutputTokens"] == 28_192


def test_the_default_cap_fits_the_window(provider, sdk):
    scripted(provider, output=20)
    spent(lambda: sdk.ask(text="word " * 4000, model="gpt-4", cap=None))
    spent(lambda: sdk.ask(cap=None), count_tokens=lambda body: 127_000)
    guessed, counted = (e.body["max_completion_tokens"] for e in provider.exchanges)
    assert 1000 < guessed <= 8192 - provider.exchanges[0].input
    assert counted == 1000


def _chunk(tokens=None, **choice):
    usage = {} if tokens is None else {"usage": {"prompt_tokens": 10, "completion_tokens": tokens}}
    return {"choices": [{"index": 0, **choice}], **usage}


def _streamed(*chunks):
    events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
    seller, headers = Seller(), {"content-type": "text/event-stream"}
    seller._answer = lambda _: httpx2.Response(200, text=events, headers=headers)
    return spent(lambda: list(seller.ask(max_tokens=1000, stream=True)))


@pytest.mark.parametrize("delta", [{}, {"role": "assistant", "content": ""}])
@pytest.mark.parametrize("earlier", [None, 99])
def test_usage_in_a_blank_chunk_after_the_end_settles_a_stream(delta, earlier):
    end = _chunk(earlier, delta={"content": "a"}, finish_reason="stop")
    assert _streamed(end, _chunk(100, delta=delta, finish_reason=None)) == GPT_4O


@pytest.mark.parametrize(
    "chunks",
    [
        [_chunk(0, delta={"role": "assistant", "content": ""})],
        [_chunk(1, delta={"content": "a"})],
        [_chunk(1, delta={"content": "a"}), _chunk(2, delta={"content": ""})],
    ],
)
def test_a_running_count_that_just_stops_is_charged_the_hold(chunks):
    assert _streamed(*chunks) > dollars((1000, 10))


@pytest.mark.parametrize(
    ("flag", "upstream", "charge"),
    [({}, 0.0008, "0.0009"), ({}, 0.0001, "0.0001"), ({"is_byok": False}, 0.0008, "0.0001")],
)
def test_a_cost_below_the_upstream_cost_is_only_a_fee(flag, upstream, charge):
    seller = Seller(cost=0.0001, cost_details={"upstream_inference_cost": upstream}, **flag)
    assert spent(lambda: seller.ask(OPENROUTER, "openai/gpt-4o")) == Decimal(charge)


def test_a_stated_cost_counts_in_anthropics_api():
    usage = {"input_tokens": 10, "output_tokens": 100, "cost": 0.0016}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json={"usage": usage}))
    body = {"model": "anthropic/claude-sonnet-4.5", "messages": said(TEXT), "max_tokens": 100}
    with httpx2.Client(transport=transport) as client:
        assert spent(lambda: client.post(f"{OPENROUTER}/messages", json=body)) == Decimal("0.0016")


def test_a_stated_cost_counts_without_tokens():
    seller = Seller(prompt_tokens=0, completion_tokens=0, cost=0.5)
    with guard(Budget(usd=1)) as budget, pytest.warns(BudgetWarning, match="broken"):
        seller.ask(OPENROUTER, "openai/gpt-4o")
    assert budget.spent["usd"] == Decimal("0.5")


@pytest.mark.parametrize(
    ("named", "factor"),
    [("claude-sonnet-4-5", 1), ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", Decimal("1.1"))],
)
def test_a_dearer_model_from_another_seller_is_charged(named, factor):
    told = pytest.warns(BudgetWarning, match=r"costs more|broken")
    with guard(Budget(usd=1), sellers={"localhost": "openai"}) as budget, told:
        Seller(named).ask(model="gpt-4o-mini")
    assert budget.spent["usd"] == dollars((10, 3), (100, 15)) * factor


def test_another_sellers_price_never_lowers_a_charge():
    assert spent(Seller(HAIKU).ask, sellers={"localhost": "openai"}) == GPT_4O


def test_an_observed_request_for_an_unpriced_tier_is_counted_on_the_tier_that_served_it():
    reply = {"service_tier": "default", "usage": {"prompt_tokens": 10, "completion_tokens": 100}}
    seller = Seller()
    seller._answer = lambda _: httpx2.Response(200, json=reply)
    with guard(Budget(observe=True)) as budget, pytest.warns(BudgetWarning, match="no rate"):
        seller.ask(service_tier="scale")
    assert budget.spent["usd"] == GPT_4O
    assert not budget.broken_assumptions

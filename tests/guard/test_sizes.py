"""How many tokens are held for a request."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from calculus import Budget, Unbounded, guard
from calculus.guarding.sizes import json_bound, text_bound
from tests.guard.clients import held_for, said, scripted

LONG = "Some more words. " * 600
PICTURE = "A" * 100_000
TOOL = {"name": "look", "input_schema": {"type": "object"}}
ANTHROPIC_IMAGE = {"type": "image", "source": {"type": "base64", "data": PICTURE}}
DOCUMENT = {"type": "document", "source": {"type": "file", "file_id": "file-1"}}


def image(**more):
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PICTURE}", **more}}


def tokens(provider, ask, **options):
    return held_for(provider, ask, **options)[0]["tokens"]


@pytest.mark.parametrize(
    ("api", "text", "fields", "least"),
    [
        ("chat", LONG, {}, len(LONG)),
        ("chat", "Hi", {"n": 5}, 400),
        ("gemini", "Hi", {"candidate_count": 5}, 400),
        ("chat", "Hi", {"prediction": {"type": "content", "content": LONG}}, 2 * len(LONG)),
        ("chat", "Hi", {"tools": [{"type": "function", "function": {"name": LONG}}]}, len(LONG)),
        ("responses", "Hi", {"instructions": LONG}, len(LONG)),
        ("anthropic", "Hi", {"system": LONG}, len(LONG)),
        ("gemini", "Hi", {"system_instruction": LONG}, len(LONG)),
        ("anthropic", "Hi", {"tools": [TOOL]}, 1000),
        ("anthropic", "Hi", {"tools": [{"type": "bash_20250124", "name": "bash"}]}, 3500),
        ("chat", [image()], {}, 48_169),
        ("anthropic", [ANTHROPIC_IMAGE], {}, 4784),
        ("anthropic", [{"type": "tool_result", "content": [ANTHROPIC_IMAGE]}], {}, 4784),
        ("anthropic", [{"type": "redacted_thinking", "data": LONG}], {}, len(LONG)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_adds_to_a_hold(provider, sdk, api, text, fields, least):
    scripted(provider, input=1)
    assert least + 100 < tokens(provider, lambda: sdk.ask(api, text, **fields)) < least + 450


@pytest.mark.parametrize(
    ("api", "text", "fields", "window"),
    [
        ("chat", [image(detail="original")], {}, 128_000),
        ("chat", [{"type": "file", "file": {"file_id": "file-1"}}], {}, 128_000),
        ("responses", "Hi", {"previous_response_id": "unseen"}, 128_000),
        ("responses", "Hi", {"conversation": "conv_1"}, 128_000),
        ("responses", [{"type": "item_reference", "id": "unseen"}], {}, 128_000),
        ("anthropic", [DOCUMENT], {}, 1_000_000),
        ("gemini", "Hi", {"cached_content": "cachedContents/1"}, 1_048_576),
        ("gemini", {"inline_data": {"mime_type": "image/png", "data": b"1"}}, {}, 1_048_576),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_only_the_window_bounds(provider, sdk, api, text, fields, window):
    assert tokens(provider, lambda: sdk.ask(api, text, **fields)) == window + 100


TEXT = st.text(st.characters(max_codepoint=127)) | st.text(st.characters(exclude_categories=()))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=10,
)


@given(JSON)
@example({"": ["\ufdfa", "e\u0301", "\ud800", '\n\u0303"\\\x00\x7f', [1, "\ufdfa"], {}, []]})
def test_json_is_bounded_as_if_it_were_written(value):
    text = json.dumps(value, ensure_ascii=False)
    assert (
        json_bound(value) == len(text) if text.isascii() else json_bound(value) >= text_bound(text)
    )


def test_a_widened_window(provider, sdk):
    def ask():
        sdk.ask("anthropic", [DOCUMENT], model="m", extra_headers={"anthropic-beta": "context-1m"})

    prices = {"m": {"input": 1, "output": 1, "window": 200_000}}
    assert tokens(provider, ask, prices=prices) == 1_000_100


def test_without_a_window_it_is_refused(sdk):
    prices = {"m": {"input": 1, "output": 1}}
    with guard(Budget(usd=99), prices=prices), pytest.raises(Unbounded, match="`document`"):
        sdk.ask("anthropic", [DOCUMENT], model="m")


@pytest.mark.parametrize(
    ("start", "fields", "is_tight"),
    [
        (LONG, {}, True),
        (f"{LONG}!", {}, False),
        (LONG, {"model": "gpt-4o-mini"}, False),
        (LONG, {"tools": [{"type": "function", "function": {"name": "look"}}]}, False),
    ],
    ids=["extended", "edited", "other model", "other tools"],
)
def test_only_an_extended_request_has_the_tight_bound(provider, sdk, start, fields, is_tight):
    def ask():
        sdk.ask("chat", LONG)
        sdk.ask(messages=said(start) + said("x" * 500), **fields)

    held, least = tokens(provider, ask), provider.exchanges[0].input + 500 + 100
    assert least < held < least + 150 if is_tight else held > len(LONG)


@pytest.mark.parametrize(("truncation", "is_tight"), [("disabled", True), ("auto", False)])
def test_a_chain_of_responses_that_the_guard_saw(provider, sdk, truncation, is_tight):
    def ask():
        first = sdk.ask("responses", LONG, truncation=truncation)
        sdk.ask("responses", previous_response_id=first.id)

    held, least = tokens(provider, ask), provider.exchanges[0].input + 200
    assert least < held < least + 200 if is_tight else held == 128_100


def test_a_reasoning_item_is_as_large_as_the_reply_it_came_in(provider, sdk):
    def ask():
        sdk.ask("responses", cap=3000)
        sdk.ask("responses", [{"type": "reasoning", "id": "item_0", "encrypted_content": LONG}])

    assert 3100 < tokens(provider, ask) < 3400


def test_count_tokens_replaces_the_bound(provider, sdk):
    def ask():
        sdk.ask("chat", LONG)

    assert tokens(provider, ask, count_tokens=lambda body: 3000) == 3100
    assert tokens(provider, ask, count_tokens=lambda body: None) > len(LONG)


@pytest.mark.parametrize("is_async", [False, True])
def test_count_tokens_may_ask_the_provider(provider, sdk, is_async):
    def count(body):
        sdk.openai.responses.input_tokens.count(model=body["model"], input=body["input"])
        return 40

    held = tokens(provider, lambda: sdk.ask("responses", is_async=is_async), count_tokens=count)
    assert (held, len(provider.exchanges)) == (140, 2)


@pytest.mark.parametrize("count", [lambda _: -1, lambda _: 1.5, lambda body: body["missing"]])
def test_a_counter_that_fails_refuses(provider, sdk, count):
    with guard(Budget(usd=1), count_tokens=count), pytest.raises(Unbounded, match="count_tokens"):
        sdk.ask("anthropic")
    assert not provider.exchanges

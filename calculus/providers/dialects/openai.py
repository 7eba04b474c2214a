"""OpenAI's Chat Completions, Responses, Completions and embeddings, and servers that copy them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from calculus.providers.apis import CHAT, COMPLETIONS, OPENAI_CALLER_TOOLS, RESPONSES, chat_caps
from calculus.providers.dialects.base import (
    Dialect,
    Json,
    Part,
    Request,
    Terms,
    Usage,
    cap,
    count,
    counts,
    first_present,
    listed,
    objects,
    without,
)

_IMAGE_TOKENS = 48_169  # the most that OpenAI lists for one tiled image, on gpt-4o-mini
_TEXT = frozenset({"text", "input_text", "output_text", "refusal", "summary_text"})
_NOT_INPUT = frozenset(
    {*CHAT.caps, *RESPONSES.caps, "stream", "stream_options", "messages", "input"}
)
# These run searches, other models or more than one request. Some belong to compatible servers.
_UNBOUNDED = frozenset(
    {"web_search_options", "search_parameters", "enable_search", "plugins", "models", "fallbacks"}
    | {"data_sources", "multi_agent", "background", "context_management", "prompt"}
)
_searches = lru_cache(maxsize=256)(re.compile(r"-search(-|$)|deep-research|:online$").search)


def _request(body: Json, raw: bytes, turns: Sequence[Any], output: int | None) -> Request:
    cache = "usual"
    if (body.get("prompt_cache_options") or {}).get("ttl") == "12h":
        cache = "12h"
    elif b'"cache_control"' in raw:  # routers pass it on to Claude
        cache = "1h" if b'"1h"' in raw else "5m"
    model = body.get("model") or ""
    terms = Terms(body.get("service_tier"), cache=cache)
    request = Request(model, turns, without(body, _NOT_INPUT), output, terms)
    request.unbounded = first_present(body, _UNBOUNDED) or _hosted_tool(body.get("tools"))
    if _searches(model):
        request.unbounded = f"the searches of `{model}`"
    return request


def _hosted_tool(tools: Any) -> str | None:
    for tool in tools or ():
        kind = tool.get("type", "function")
        hosted = _hosted_tool(tool.get("tools")) if kind == "namespace" else None
        if hosted or (kind != "namespace" and kind not in OPENAI_CALLER_TOOLS):
            return hosted or f"the provider's tool `{kind}`"
    return None


def _content(content: Any) -> Iterator[Part]:
    for part in objects(content):
        kind = part.get("type")
        if kind in ("image_url", "input_image"):
            image = part.get("image_url")
            detail = (image if isinstance(image, dict) else part).get("detail")
            tiled = detail in (None, "auto", "low", "high")
            yield Part("an image", part, _IMAGE_TOKENS if tiled else None, media=True)
        elif kind not in _TEXT:
            yield Part(f"`{kind}` content", part, media=True)


def _usage(reply: Json, sent: str, made: str) -> Usage:
    usage = reply["usage"]
    tokens_in = count(usage[sent])
    total = count(usage.get("total_tokens") or 0)  # some servers leave reasoning out of `made`
    read, written = counts(usage.get(f"{sent}_details"), "cached_tokens", "cache_write_tokens")
    tokens_out = max(count(usage[made]), total - tokens_in)
    return Usage(tokens_in, tokens_out, read, written, tier=reply.get("service_tier"))


class Chat(Dialect):
    def recognises(self, body: Json) -> bool:
        return "messages" in body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        output = cap(*map(body.get, CHAT.caps))
        request = _request(body, raw, listed(body["messages"]), output)
        request.replies = max(counts(body, *CHAT.replies)) or 1
        if body.get("prediction"):  # its rejected tokens are billed as output
            request.extra_output = len(json.dumps(body["prediction"]))
        if not request.model and (deployment := re.search("/deployments/([^/]+)/", path)):
            request.model = deployment[1]
        return request

    def parts(self, turn: Any) -> Iterable[Part]:
        parts = [] if isinstance(content := turn.get("content"), str) else [*_content(content)]
        return [*parts, Part("an earlier audio reply", media=True)] if turn.get("audio") else parts

    def output_cap(self, body: Json, tokens: int, host: str) -> Json:
        given = [key for key in CHAT.caps if body.get(key) is not None]
        return dict.fromkeys(given or chat_caps(body.get("model") or "", host)[:1], tokens)

    def usage_option(self, body: Json) -> Json | None:
        options = body.get("stream_options") or {}
        if not body.get("stream") or options.get("include_usage"):
            return None
        return {"stream_options": {**options, "include_usage": True}}

    def usage(self, reply: Json) -> Usage:
        return _usage(reply, "prompt_tokens", "completion_tokens")

    def stream_usage(self, events: Sequence[Json], ended: bool) -> Usage:
        # Some servers give a running count in every chunk, and just stop when they fail.
        last = [event for event in events if event.get("usage")][-1]
        choices = last.get("choices") or ()
        if choices and not (ended and all(choice.get("finish_reason") for choice in choices)):
            raise LookupError
        return self.usage(last)


class Completions(Chat):
    def recognises(self, body: Json) -> bool:
        return "model" in body and "prompt" in body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        prompts = listed(body.get("prompt"))
        output = cap(*map(body.get, COMPLETIONS.caps))
        request = _request(without(body, frozenset({"prompt"})), raw, [prompts], output)
        each = max(counts(body, *COMPLETIONS.replies)) or 1
        request.replies = each * max(1, sum(not isinstance(prompt, int) for prompt in prompts))
        request.extra_input *= request.replies
        return request

    def parts(self, turn: Any) -> Iterable[Part]:
        return ()

    def output_cap(self, body: Json, tokens: int, host: str) -> Json:
        return {COMPLETIONS.caps[0]: tokens}


class Responses(Dialect):
    def recognises(self, body: Json) -> bool:
        return "model" in body and not {
            "input",
            "prompt",
            "instructions",
            "previous_response_id",
            "conversation",
        }.isdisjoint(body)

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        request = _request(body, raw, listed(body.get("input")), cap(body.get(RESPONSES.caps[0])))
        if (body.get("reasoning") or {}).get("mode") == "pro":
            request.unbounded = "`reasoning.mode` of `pro`"
        if previous := body.get("previous_response_id"):
            request.held = [Part("`previous_response_id`", held_id=previous)]
        if body.get("conversation"):
            request.held = [Part("`conversation`")]
        request.repeatable = not body.get("conversation") and body.get("truncation") != "auto"
        for item in objects(body.get("input")):  # some items load more tools
            request.unbounded = request.unbounded or _hosted_tool(item.get("tools"))
        return request

    def parts(self, turn: Any) -> Iterator[Part]:
        if isinstance(turn, str):
            return
        kind = turn.get("type") or ("message" if "role" in turn else "item_reference")
        if kind == "message":
            yield from _content(turn.get("content"))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            yield from _content(turn.get("output"))
        elif kind not in ("function_call", "custom_tool_call"):
            yield Part(f"a `{kind}` item", turn.get("encrypted_content"), held_id=turn.get("id"))

    def output_cap(self, body: Json, tokens: int, host: str) -> Json:
        return {RESPONSES.caps[0]: tokens}

    def usage(self, reply: Json) -> Usage:
        if reply.get("status") in ("queued", "in_progress"):
            raise LookupError
        usage = _usage(reply, "input_tokens", "output_tokens")
        items = [
            (item["id"], usage.output) for item in objects(reply.get("output")) if item.get("id")
        ]
        usage.held = (*items, (reply.get("id") or "", usage.input + usage.output))
        if not all(type(name) is str for name, _ in usage.held):
            usage.held = ()
        return usage

    def stream_usage(self, events: Sequence[Json], ended: bool) -> Usage:
        endings = ("response.completed", "response.incomplete", "response.failed")
        return self.usage(
            [event for event in events if event.get("type") in endings][-1]["response"]
        )


class Embeddings(Dialect):
    def recognises(self, body: Json) -> bool:
        return "model" in body and "input" in body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        texts = listed(body["input"])
        request = Request(body["model"], [texts], {}, 0, Terms(), repeatable=False)
        request.extra_input += 4 * len(texts)  # some models mark each text's start and end
        if any(isinstance(text, dict) for text in texts):
            request.unbounded = "input that is not text"
        return request

    def usage(self, reply: Json) -> Usage:
        return Usage(max(counts(reply["usage"], "prompt_tokens", "total_tokens")), 0)

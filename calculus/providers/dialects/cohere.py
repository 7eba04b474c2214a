"""Cohere's v2 chat and embeddings. Their fields are from its SDK's `v2/raw_client.py`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from calculus.providers.dialects.base import (
    Dialect,
    Json,
    Part,
    Request,
    Terms,
    Usage,
    cap,
    count,
    listed,
    objects,
    without,
)

_TEXT = frozenset({"text", "thinking", "document"})
_NOT_INPUT = frozenset({"messages", "max_tokens", "stream"})


def _billed(report: Json, unit: str) -> int:
    """Cohere's counts are floats. Its `tokens` also count a template, which it does not bill."""
    return count(math.ceil(report["billed_units"][unit]))


class Chat(Dialect):
    def recognises(self, body: Json) -> bool:
        return "model" in body and "messages" in body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        turns, rest = listed(body["messages"]), without(body, _NOT_INPUT)
        output = cap(body.get("max_tokens"))
        request = Request(body["model"], turns, rest, output, Terms(), "cohere")
        request.thinking = count((body.get("thinking") or {}).get("token_budget") or 0)
        request.least_output += request.thinking
        return request

    def parts(self, turn: Any) -> Iterator[Part]:
        for part in objects(turn.get("content")):
            if part.get("type") not in _TEXT:
                yield Part(f"`{part.get('type')}` content", part, media=True)

    def output_cap(self, body: Json, tokens: int, host: str) -> Json:
        return {"max_tokens": tokens}

    def usage(self, reply: Json) -> Usage:
        usage = reply["usage"]
        return Usage(_billed(usage, "input_tokens"), _billed(usage, "output_tokens"))

    def stream_usage(self, events: Sequence[Json], ended: bool) -> Usage:
        return self.usage([e for e in events if e.get("type") == "message-end"][-1]["delta"])


class Embed(Dialect):
    def recognises(self, body: Json) -> bool:
        return "model" in body and not body.keys().isdisjoint(("texts", "inputs", "images"))

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        texts, inputs = listed(body.get("texts")), listed(body.get("inputs"))
        turns = [texts, inputs]
        request = Request(body["model"], turns, {}, 0, Terms(), "cohere", repeatable=False)
        kinds = {part["type"] for each in inputs for part in each["content"]}
        if body.get("images") or kinds - {"text"}:
            request.unbounded = "input that is not text"
        return request

    def usage(self, reply: Json) -> Usage:
        return Usage(_billed(reply["meta"], "input_tokens"), 0)

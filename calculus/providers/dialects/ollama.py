"""Ollama's chat, generate and embed. Their fields are from its SDK's `_types.py`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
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
    counts,
    first_present,
    listed,
    without,
)

_TEMPLATE = 2000  # assumed for a model's own template and system prompt, which no request shows
_NOT_INPUT = frozenset({"messages", "options", "stream", "keep_alive", "images"})
_CONTENT = frozenset({"messages", "prompt", "input", "images", "suffix", "context"})
_MAKES_AN_IMAGE = frozenset({"width", "height", "steps"})


def only_loads(body: Json) -> bool:
    """A request with no content loads or unloads its model."""
    return "model" in body and not any(map(body.get, _CONTENT))


def _request(body: Json, output: int | None) -> Request:
    turns, rest = listed(body.get("messages")), without(body, _NOT_INPUT)
    # Its count leaves out what was cached or cut off, so it says nothing of a longer request.
    return Request(body["model"], turns, rest, output, Terms(), "ollama", repeatable=False)


class Generate(Dialect):
    """Both `/api/chat` and `/api/generate`."""

    def recognises(self, body: Json) -> bool:
        return "model" in body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        request = _request(body, cap((body.get("options") or {}).get("num_predict")))
        request.extra_input += _TEMPLATE
        request.held = [*self.parts(body)]
        request.unbounded = first_present(body, _MAKES_AN_IMAGE)
        return request

    def parts(self, turn: Any) -> Iterable[Part]:
        return [Part("an image", turn["images"], media=True)] if turn.get("images") else ()

    def output_cap(self, body: Json, tokens: int, host: str) -> Json:
        return {"options": (body.get("options") or {}) | {"num_predict": tokens}}

    def usage(self, reply: Json) -> Usage:
        if not reply["done"]:
            raise LookupError
        return Usage(counts(reply, "prompt_eval_count")[0], count(reply["eval_count"]))

    def stream_usage(self, events: Sequence[Json], ended: bool) -> Usage:
        return self.usage(events[-1])


class Embed(Dialect):
    def recognises(self, body: Json) -> bool:
        return "model" in body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        return _request(body, 0)

    def usage(self, reply: Json) -> Usage:
        return Usage(count(reply["prompt_eval_count"]), 0)

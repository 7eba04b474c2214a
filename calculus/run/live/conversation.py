"""A thread's messages, each with an upper bound on its tokens."""

from __future__ import annotations

import json
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias

FRAME = 8
"""Tokens that a provider is assumed to put around one message."""

TextCounter: TypeAlias = Callable[[str], int]


class Message(NamedTuple):
    role: Literal["user", "assistant"]
    content: str
    tokens: int  # its frame included
    model: str | None = None  # if `tokens` is what this model reported, and holds only for it


def as_text(value: object) -> str:
    if isinstance(value, (dict, list, tuple)):
        with suppress(Exception):  # keys that JSON can't have, or a cycle
            return json.dumps(value, ensure_ascii=False, default=str)
    with suppress(Exception):
        return str(value)
    return f"<{type(value).__name__}>"


def result_message(value: object, most: int, count: TextCounter) -> list[Message]:
    """A tool's or a delegate's result, cut to the `most` tokens that its `result` allows."""
    if value is None or most <= FRAME:
        return []
    text = as_text(value)
    if count(text) > most - FRAME:
        fitting = bisect_right(range(1, len(text)), most - FRAME, key=lambda n: count(text[:n]))
        text = text[:fitting]
    return [Message("user", text, count(text) + FRAME)] if text else []

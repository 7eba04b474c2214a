"""What the guard needs to know of a request and of its reply, whoever the provider is."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

Json: TypeAlias = dict[str, Any]

UNREADABLE = (LookupError, TypeError, ValueError, AttributeError, RecursionError)
"""What reading JSON of the wrong shape raises."""

WEB_SEARCH, FILE_SEARCH = "web_searches_kcount", "storage_searches_kcount"
PREVIEW_SEARCH = "preview_searches_kcount"
"""The fees for a provider's own tools, as units of the price table. The last is our addition."""

_scan = json.JSONDecoder().raw_decode

FRAMING = 64
"""Tokens that a provider is assumed to add to a request, beyond the bytes of its JSON."""


class Terms(NamedTuple):
    """Whatever changes the rates, other than the model and the size of the input."""

    tier: str | None = None
    fast: bool = False
    regional: bool = False
    cache: str | None = None  # how long a cache write lasts: "usual", "5m", "1h" or "12h"
    media: bool = False
    needs: tuple[str, ...] = ()  # the table's units that no other rate can stand in for


Split: TypeAlias = tuple[tuple[str, int], ...]
"""Tokens for each medium, such as "text" or "audio", as far as a reply tells."""


@dataclass(slots=True)
class Usage:
    input: int  # cached tokens included
    output: int
    cache_read: int = 0
    cache_write: int = 0
    brief_cache_write: int = 0  # known to last five minutes, whatever else the request asked for
    tier: str | None = None
    regional: bool = False
    held: tuple[tuple[str, int], ...] = ()  # ids that can bring tokens back, and how many
    model: str | None = None  # the one that the reply names
    cost: int | None = None  # picodollars, where the reply states them
    input_split: Split = ()  # of the input that is surely not cached
    cache_split: Split = ()
    output_split: Split = ()
    uses: tuple[tuple[str, int], ...] = ()  # of the provider's tools, by the table's unit for each


class Part(NamedTuple):
    """Content that its bytes don't bound. Its `tokens` are None if only the window does."""

    what: str
    content: Any = None  # what of the JSON need not be counted as text
    tokens: int | None = None
    held_id: str | None = None  # an earlier reply may have said how large it is
    media: bool = False


@dataclass(slots=True)
class Request:
    model: str
    turns: Sequence[Any]  # the conversation, which a later request may extend
    rest: Json  # all else that can count as input
    output: int | None  # the cap on each reply, if it has one
    terms: Terms
    seller: str | None = None  # as the price table names it, where the API itself tells
    replies: int = 1
    extra_input: int = FRAMING
    extra_output: int = 0
    held: Sequence[Part] = ()  # context that the provider keeps
    repeatable: bool = True  # the same JSON would have the same input again
    unbounded: str | None = None  # what in it nothing bounds
    least_output: int = 16  # a cap below this is of no use, or is rejected
    thinking: int = 0  # tokens of the output that it sets aside for thinking
    rounds: int = 1  # the most times that the model runs, between uses of the provider's tools
    paid_uses: int = 0  # the most uses of those tools that have a fee


class Dialect:
    unbilled_errors: frozenset[int] = frozenset({529})  # beyond the client errors

    def recognises(self, body: Json) -> bool:
        return True

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        raise NotImplementedError

    def parts(self, turn: Any) -> Iterable[Part]:
        return ()

    def output_cap(self, body: Json, tokens: int, host: str) -> Json:
        """The fields to set in `body` to cap each reply."""
        raise NotImplementedError

    def usage_option(self, body: Json) -> Json | None:
        """The fields to set, if any, for a stream to report its usage."""
        return None

    def usage(self, reply: Json) -> Usage:
        """Raises `LookupError`, `TypeError` or `ValueError` if the reply does not say."""
        raise NotImplementedError

    def stream_usage(self, events: Sequence[Json], ended: bool) -> Usage:
        """As `usage`, from the events that mention usage. A partial count is no count."""
        raise LookupError


def parse(raw: bytes) -> Any:
    """As `json.loads` for UTF-8, without the checks that cost it more than a small body does."""
    value, end = _scan(text := raw.decode().strip())
    if end < len(text):
        raise ValueError("there is more after the JSON")
    return value


def count(value: Any) -> int:
    if type(value) is not int or value < 0:
        raise ValueError(f"{value!r:.40} is not a count")
    return value


def counts(fields: Mapping[str, Any] | None, *keys: str) -> list[int]:
    """Counts that a reply may leave out."""
    if not fields:
        return [0] * len(keys)
    return [count(n) if n else 0 for n in map(fields.get, keys)]


def cap(*values: Any) -> int | None:
    """The greatest output cap given. Some servers read 0 or -1 as no limit."""
    most = None
    for value in values:
        if value is not None:
            if type(value) not in (int, float) or value < 1 or value % 1:
                return None
            most = max(most or 0, int(value))
    return most


def output_units(media: Iterable[str]) -> tuple[str, ...]:
    """The rates that a request needs, to ask for replies in these media."""
    return tuple(f"output_{medium}_mtok" for medium in media if medium != "text")


def without(body: Json, keys: frozenset[str]) -> Json:
    return {key: value for key, value in body.items() if key not in keys}


def first_present(body: Json, keys: frozenset[str]) -> str | None:
    for key in () if keys.isdisjoint(body) else body:
        if key in keys and body[key] not in (None, False, []):
            return f"`{key}`"
    return None


def listed(content: Any) -> Sequence[Any]:
    return content if isinstance(content, list) else () if content is None else (content,)


def objects(content: Any) -> Iterator[Json]:
    return (part for part in listed(content) if isinstance(part, dict))

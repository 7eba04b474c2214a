"""The usage in a reply of OpenAI's shape, with what the servers that copy it add or move."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from fractions import Fraction
from typing import Any, TypeGuard

from calculus.providers.dialects.base import Json, Split, Usage, count, counts, objects
from calculus.units import PICODOLLARS

CHAT_FIELDS = (
    *("prompt_tokens", "completion_tokens"),
    *("prompt_tokens_details", "completion_tokens_details"),
)
RESPONSES_FIELDS = (
    *("input_tokens", "output_tokens"),
    *("input_tokens_details", "output_tokens_details"),
)
LITELLM_COST_HEADER = b"x-litellm-response-cost"  # dollars, from its proxy
_MEDIA = tuple((medium, f"{medium}_tokens") for medium in ("text", "audio", "image", "video"))
# Cache reads as DeepSeek, Moonshot and Together, and Mistral report them.
_CACHE_READS = ("prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens")
_ADDITIONS = frozenset({*_CACHE_READS, "cost", "cost_in_usd_ticks"})
_TICK = PICODOLLARS // 10**10  # xAI's unit
_WRITTEN = re.compile(
    rb'"(?:content|text|refusal|reasoning(?:_content)?|name|arguments)"\s*:\s*"((?:[^"\\]|\\.)*)"'
)


def written(events: bytes) -> int:
    """The bytes that a model wrote in some whole events of a stream."""
    return sum(map(len, _WRITTEN.findall(events)))


def placed(reply: Json) -> Any:
    """A reply's or a chunk's usage. Groq puts it in `x_groq`, and Moonshot in the choice."""
    if usage := reply.get("usage") or (reply.get("x_groq") or {}).get("usage"):
        return usage
    # With several choices, one's usage may leave out the others'.
    choices = [*objects(reply.get("choices"))]
    return choices[0].get("usage") if len(choices) == 1 and not choices[0].get("index") else None


def read_usage(reply: Json, fields: tuple[str, ...]) -> Usage:
    sent, made, sent_details, made_details = fields
    usage = reply.get("usage") or placed(reply)
    tokens_in = count(usage[sent])
    total = count(usage.get("total_tokens") or 0)  # some servers leave reasoning out of `made`
    tokens_out = max(count(usage[made]), total - tokens_in)
    found = Usage(tokens_in, tokens_out, tier=reply.get("service_tier"), model=reply.get("model"))
    if details := usage.get(sent_details):
        found.cache_read, found.cache_write = counts(details, "cached_tokens", "cache_write_tokens")
    if not _ADDITIONS.isdisjoint(usage):
        found.cache_read = found.cache_read or max(counts(usage, *_CACHE_READS))
        found.cost = stated_cost(usage)
    if details:
        found.input_split = _split(details, found.cache_read + found.cache_write)
    if details := usage.get(made_details):
        found.output_split = _split(details, 0)
    return found


def _split(details: Json, cached: int) -> Split:
    """Any of the `cached` tokens may be of any medium."""
    split: Split = ()
    for medium, key in _MEDIA:
        if tokens := details.get(key):
            split += ((medium, max(0, count(tokens) - cached)),)
    return split


def _picodollars(dollars: str) -> int:
    return math.ceil(Fraction(dollars) * PICODOLLARS)


def add_header_cost(usage: Usage, dollars: bytes) -> None:
    """The proxy writes 0 or `None` for a cost that it does not know."""
    with suppress(ValueError):
        if (cost := _picodollars(str(float(dollars)))) > (usage.cost or 0):
            usage.cost = cost


def stated_cost(usage: Json) -> int | None:
    """What xAI, Perplexity or OpenRouter says that it charged, in picodollars."""
    if type(ticks := usage.get("cost_in_usd_ticks")) is int and ticks >= 0:
        return ticks * _TICK
    cost = usage.get("cost")
    amounts: list[Any] = [cost.get("total_cost") if isinstance(cost, dict) else cost]
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost")
    # On the user's own key, `cost` is only OpenRouter's fee. Not every reply has the flag.
    is_fee = _is_amount(upstream) and _is_amount(cost) and upstream > cost
    if usage.get("is_byok", is_fee):
        amounts.append(upstream)
    if not all(map(_is_amount, amounts)):
        return None
    return sum(_picodollars(str(amount)) for amount in amounts)


def _is_amount(value: Any) -> TypeGuard[float]:
    return type(value) in (int, float) and 0 <= value < math.inf

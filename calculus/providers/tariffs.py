"""Prices one request for the guard: its worst case, and what its reply cost, in picodollars."""

from __future__ import annotations

import datetime
import math
import re
import time
from bisect import bisect_left
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from calculus.providers import prices
from calculus.providers.dialects.base import Terms, Usage
from calculus.providers.prices import UnpricedModel

Quotes: TypeAlias = Callable[[int, Terms, int], Mapping[str, int]]
"""Picodollars for each of the table's units, given the minute, the terms and the input's size."""

# A cache write as a multiple of the input rate, where no dearer rate is listed.
_WRITE_FACTOR = {"5m": Fraction(5, 4), "1h": Fraction(2), "12h": Fraction(5, 2)}
_REGIONAL = Fraction(11, 10)
_ORDINARY_TIERS = (None, "", "auto", "default", "standard", "unspecified", "on_demand")
_MINUTES_AHEAD = range(0, 121, 15)  # a rate may rise while a request is in flight


class Rates(NamedTuple):
    input: int
    output: int
    cache_read: int
    cache_write: int
    brief_cache_write: int
    request: int

    def of(self, usage: Usage) -> int:
        read, written, brief = usage.cache_read, usage.cache_write, usage.brief_cache_write
        cost = max(0, usage.input - read - written - brief) * self.input
        cost += read * self.cache_read + written * self.cache_write + brief * self.brief_cache_write
        return cost + usage.output * self.output + self.request


class Tariff:
    """One model's rates, which may vary with the time, the terms and the input's size."""

    def __init__(self, quotes: Quotes, window: int | None, steps: tuple[int, ...] = ()) -> None:
        """`steps` are the sizes of input above which the rates change."""
        self.window, self._quotes, self._steps = window, quotes, steps
        self._rates = lru_cache(maxsize=256)(self._rates_at)
        self._dearest = lru_cache(maxsize=64)(self._dearest_from)

    def _band(self, size: int) -> int:
        """The least size with the same rates, so that they can be cached."""
        passed = bisect_left(self._steps, size)
        return self._steps[passed - 1] + 1 if passed else 0

    def _rates_at(self, minute: int, terms: Terms, size: int) -> Rates:
        quotes = self._quotes(minute, terms, size)

        def dearest(*units: str) -> int:
            return max(quotes.get(f"{unit}_mtok", 0) for unit in units)

        media = prices.MEDIA if terms.media else ()
        plain = dearest("input", *(f"input_{medium}" for medium in media))
        made = dearest("output", "output_reasoning", *(f"output_{m}" for m in prices.MEDIA))
        read = (
            dearest("cache_read", *(f"cache_{m}_read" for m in media))
            if "cache_read_mtok" in quotes
            else plain
        )
        brief = max(dearest("cache_write"), math.ceil(plain * _WRITE_FACTOR["5m"]))
        listed = dearest("cache_write", "cache_write_1h" if terms.cache == "1h" else "cache_write")
        write = max(listed, math.ceil(plain * _WRITE_FACTOR.get(terms.cache or "5m", 1)))
        factor = _REGIONAL if terms.regional else 1
        rates = (plain, made, read, write, brief, quotes.get("requests_kcount", 0))
        return Rates(*(math.ceil(rate * factor) for rate in rates))

    def _dearest_from(self, minute: int, terms: Terms, size: int) -> tuple[int, int, int]:
        sizes = [0, *(step + 1 for step in self._steps if step < size)]
        # A cheaper tier may be unavailable, and a dearer one may lack a long-context rate.
        offers = [
            self._rates(minute + ahead, asked, band)
            for ahead in _MINUTES_AHEAD
            for asked in (terms, terms._replace(tier=None, fast=False))
            for band in sizes
        ]
        top = Rates(*map(max, zip(*offers, strict=True)))
        return (
            max(top.input, top.cache_read, top.cache_write if terms.cache else 0),
            top.output,
            top.request,
        )

    def most(self, terms: Terms, size: int, now: int) -> tuple[int, int, int]:
        """The dearest rates for a token in, a token out and the request, with `size` or less in."""
        return self._dearest(now, terms, self._band(size))

    def cost(self, terms: Terms, usage: Usage, sent_at: int) -> int:
        """Raises `UnpricedModel` if the reply was billed on a tier that is not listed."""
        if usage.tier != terms.tier and (usage.tier or terms.tier == "flex"):  # flex if confirmed
            terms = terms._replace(tier=usage.tier)
        if usage.regional:
            terms = terms._replace(regional=True)
        band = self._band(usage.input)
        cost = self._rates(sent_at, terms, band).of(usage)
        now = minute()
        return cost if now == sent_at else max(cost, self._rates(now, terms, band).of(usage))


def minute() -> int:
    return int(time.time() // 60)


def fixed(input: int, output: int, window: int | None, **others: int) -> Tariff:
    quotes = {"input_mtok": input, "output_mtok": output, **others}
    return Tariff(lambda *_: quotes, window)


@lru_cache(maxsize=256)
def table_tariff(name: str, host: str) -> Tariff:
    """At the rates of whoever `host` is, if the table knows it. Raises `UnpricedModel`."""
    from genai_prices.data_snapshot import get_snapshot

    url = f"https://{host}/"
    seller = next((p.id for p in get_snapshot().providers if re.match(p.api_pattern, url)), None)
    name = name.removeprefix("models/")
    if not seller and name.startswith("text-embedding-") and not prices.find_model(name):
        seller = "openai" if prices.find_model(f"openai:{name}") else None  # as `gpt-` names are
    name = f"{seller}:{name}" if seller else name
    prices.table_price(name)  # it knows which entries to refuse
    model = prices.find_model(name)
    assert model is not None
    variants = model.price_variants or []
    offers = [*prices.current_offers(model), *(variant.prices for variant in variants)]
    steps = {t.start for o in offers for q in vars(o).values() for t in getattr(q, "tiers", ())}
    makes_media = prices.dearest(offers, [f"output_{m}_mtok" for m in prices.MEDIA], 10**6) > 0

    def quotes(when: int, terms: Terms, size: int) -> dict[str, int]:
        context = {"speed": "fast"} if terms.fast else {}
        if (tier := terms.tier and terms.tier.lower()) not in _ORDINARY_TIERS:
            context["service_tier"] = str(tier)
        for key, value in context.items():
            if value != "flex" and not any(variant.when == {key: value} for variant in variants):
                raise UnpricedModel(
                    f"the price table has no rate for `{name}` with {key} `{value}`"
                )
        offer = model.get_prices(datetime.datetime.fromtimestamp(when * 60, datetime.UTC), context)
        found = {
            unit: _rate(unit, quote, size)
            for unit, quote in vars(offer).items()
            if quote is not None
        }
        if makes_media:  # its own earlier replies may come back as input, unmarked
            found["input_mtok"] = max(
                n for unit, n in found.items() if re.fullmatch(r"input_\w*mtok", unit)
            )
        return found

    return Tariff(quotes, model.context_window, tuple(sorted(steps)))


def _rate(unit: str, quote: Any, size: int) -> int:
    if tiers := getattr(quote, "tiers", None):
        quote = next((tier.price for tier in reversed(tiers) if size > tier.start), quote.base)
    return math.ceil(Fraction(quote) * (10**6 if unit.endswith("_mtok") else 10**9))

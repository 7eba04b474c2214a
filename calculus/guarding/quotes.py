"""Reads a request, prices it and works out its worst case."""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence

from calculus.errors import BudgetWarning, Unbounded
from calculus.guarding.charger import Charger
from calculus.guarding.sizes import Size
from calculus.providers import tariffs
from calculus.providers.dialects.base import UNREADABLE, Json, Request, Terms, count
from calculus.providers.prices import UnpricedModel
from calculus.providers.routes import Route

_LONG_CONTEXT = 1_000_000  # what Anthropic's `context-1m` beta widens a window to
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Quote:
    """The worst case of one request. Raises `Unbounded` if a `limited` resource has none.
    `chargers` are innermost first, and the options of the first apply."""

    tariff: tariffs.Tariff | None = None
    size = Size(0)
    usage_option: Json | None = None  # what to add for a stream to report its usage
    is_bound = True
    _rates = (0, 0, 0)

    def __init__(self, chargers: Sequence[Charger], route: Route, limited: frozenset[str]) -> None:
        self._chargers, self._route, self.dialect = chargers, route, route.dialect
        self.strict = "usd" in limited or "tokens" in limited
        self.minute = tariffs.minute()
        self.request = request = self._read(must=self.strict or "calls" in limited)
        if self.dialect:
            self._price(must="usd" in limited)
        if request.output is None:
            large = self.tariff and (self.tariff.window or 0) >= 200_000
            usual = chargers[0].max_output or (8192 if large else 4096)  # such models allow it
            self.wanted = max(usual, request.least_output)
            self.is_bound &= self.strict
        else:
            self.wanted = request.output

    def worst(self, output: int) -> dict[str, int]:
        """With each reply capped at `output`."""
        request, sent = self.request, self.size.tokens
        made = request.replies * (output + request.extra_output)
        rate_in, rate_out, fee = self._rates
        return {"usd": sent * rate_in + made * rate_out + fee, "tokens": sent + made, "calls": 1}

    def sets_cap(self, output: int) -> bool:
        return self.strict and output != self.request.output

    def body(self, output: int) -> bytes | None:
        """What to send so that `worst(output)` holds, if the request has to change."""
        route, changes = self._route, self.usage_option
        if self.dialect and self.sets_cap(output):
            changes = self.dialect.output_cap(route.body, output, route.host) | (changes or {})
        if not changes:
            return None
        if route.raw.endswith(b"}") and changes.keys().isdisjoint(route.body):
            start, rest = route.raw[:-1] + b",", _encode(changes)[1:]  # spares a long conversation
        else:
            start, rest = b"", _encode(route.body | changes)
        return start + rest.encode(errors="backslashreplace")

    def _unbounded(self, message: str, *, must: bool) -> None:
        if must:
            raise Unbounded(message)
        self.is_bound = False
        warn(f"{message}; it is let through, and may be counted at less than it costs")

    def _read(self, *, must: bool) -> Request:
        route = self._route
        if route.dialect:
            try:
                request = route.dialect.read(route.body, route.path, route.raw)
                if type(request.model) is not str or not isinstance(request.terms.tier or "", str):
                    raise TypeError("its model or its tier is not text")
                self.size = self._chargers[0].sizes.measure(route, request)
                self.usage_option = route.dialect.usage_option(route.body)
            except UNREADABLE as error:
                problem = f"the guard can't read this request to {route.path} ({error!r})"
                self.dialect = None
            else:
                if request.unbounded:
                    problem = f"nothing bounds the cost of {request.unbounded}"
                    self._unbounded(problem, must=self.strict)
                return request
        else:
            problem = f"the guard can't bound requests to {route.path}"
        self._unbounded(f"{problem}; `allow` lets a route through uncharged", must=must)
        return Request("", (), {}, 0, Terms())

    def _price(self, *, must: bool) -> None:
        request, regional = self.request, self._route.host.endswith(".api.openai.com")
        if self.size.media or regional:
            regional |= request.terms.regional
            request.terms = request.terms._replace(media=self.size.media, regional=regional)
        try:
            self.tariff = self._find_tariff()
        except UnpricedModel as error:
            self._unpriced(error, must=must)
        self._bound_input()
        try:
            if self.tariff:
                self._rates = self.tariff.most(request.terms, self.size.tokens, self.minute)
        except UnpricedModel as error:
            self._unpriced(error, must=must)

    def _unpriced(self, error: UnpricedModel, *, must: bool) -> None:
        if must:
            helps = [*error.helps, "give its rates with `prices`"]
            raise Unbounded("; ".join([str(error), *helps])) from None
        self.tariff = None
        warn(f"{error}, so its dollars are not counted")

    def _find_tariff(self) -> tariffs.Tariff:
        model = self.request.model
        for charger in self._chargers:
            if model in charger.own_tariffs:
                return charger.own_tariffs[model]
        try:
            return tariffs.table_tariff(model, self._route.host)
        except UnpricedModel:
            if fallback := self._chargers[0].fallback_tariff:
                return fallback
            raise

    def _counted(self) -> int | None:
        for charger in self._chargers:
            if charger.count_tokens:
                try:
                    counted = charger.count_tokens(self._route.body)
                    return None if counted is None else count(counted)
                except Exception as error:  # an SDK would retry it, as a connection error
                    raise Unbounded(f"`count_tokens` failed: {error!r}") from error
        return None

    def _bound_input(self) -> None:
        size = self.size
        if (counted := self._counted()) is not None:
            size.tokens = counted
        elif size.unmeasured:
            window = self.tariff and self.tariff.window
            if not window:
                self._unbounded(
                    f"only a window bounds {size.unmeasured}, and `{self.request.model}` has "
                    "none; give it in `prices`, or give `count_tokens`",
                    must=self.strict,
                )
            widened = "context-1m" in self._route.headers.get("anthropic-beta", "")
            size.tokens = max(size.tokens, window or 0, _LONG_CONTEXT if widened else 0)


def warn(message: str) -> None:
    warnings.warn(message, BudgetWarning, stacklevel=2)

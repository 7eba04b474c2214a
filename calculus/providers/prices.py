"""Each model's dearest rates, from the offline table in `genai-prices`."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from calculus.diagnostics import did_you_mean
from calculus.errors import CalcError
from calculus.units import PICODOLLARS

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

TABLE_ASSUMPTION = "table prices: standard tier, no extras such as audio input or Claude's cache"

MEDIA = ("audio", "image", "video")
_DATE = re.compile(r"[-@]20\d\d-?(0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])$")


_Amount = TypeVar("_Amount", covariant=True)  # in a `.wf` file it may depend on parameters


class Price(NamedTuple, Generic[_Amount]):
    """Picodollars for each token and for each request, and the most tokens that can be sent."""

    input: _Amount
    output: _Amount
    window: _Amount | None = None
    request: int = 0
    from_table: bool = False
    name: str = ""


class UnpricedModel(CalcError):
    """The table has no price that is surely this model's."""

    def __init__(self, message: str, helps: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.helps = helps


@cache
def table_price(name: str) -> Price[int]:
    """The dearest rates of a model, whose name may follow `provider:` or `provider/`."""
    if (model := find_model(name)) is None:
        raise UnpricedModel(f"the price table has no model `{name}`", _suggestions(name))
    offers = current_offers(model)
    # Claude writes to its cache only on request; others may do it, and bill it, unasked.
    inputs = ["input_mtok"] if "claude" in model.id else ["input_mtok", "cache_write_mtok"]
    outputs = ["output_mtok", "output_reasoning_mtok"]
    media = [f"output_{medium}_mtok" for medium in MEDIA]
    if dearest(offers, media, 10**6):  # it is made for more than text, so any token may be dear
        inputs += [f"input_{medium}_mtok" for medium in MEDIA]
    price_in = dearest(offers, inputs, 10**6)
    price_out = dearest(offers, outputs + media, 10**6)
    if not price_in or not (price_out or "embed" in model.id):
        raise UnpricedModel(f"the price table has no price per token for `{name}`")
    if dearest(offers, ["output_citation_mtok"], 10**6):
        raise UnpricedModel(f"`{name}` also bills tokens that no cap limits")
    fee = dearest(offers, ["requests_kcount"], 1000)
    return Price(price_in, price_out, model.context_window, fee, from_table=True, name=name)


@cache
def find_model(name: str) -> ModelInfo | None:
    """The table's entry for exactly this name. A match by prefix is a guess, and is left out."""
    from genai_prices.data_snapshot import get_snapshot

    snapshot = get_snapshot()
    reference, provider_id = name.strip().lower(), None
    prefix, *rest = re.split("[:/]", reference, maxsplit=1)
    if rest and any(provider.id == prefix for provider in snapshot.providers):
        reference, provider_id = rest[0], prefix
    try:
        _, model = snapshot.find_provider_model(reference[:200], None, provider_id, None)
    except LookupError:
        return None
    spellings = (reference, _DATE.sub("", reference))
    return (
        model if any(n == model.id.lower() or _names(model.match, n) for n in spellings) else None
    )


def _suggestions(name: str) -> tuple[str, ...]:
    """Only names that the table does price."""
    from genai_prices.data_snapshot import get_snapshot

    wanted = name.strip().lower()
    listed = [(p.id, m.id.lower()) for p in get_snapshot().providers for m in p.models]
    sold = [f"{seller}:{known}" for seller, known in listed if known == wanted]
    if sellers := [f'`"{full}"`' for full in sold if find_model(full)]:
        return (f"name its provider: {' or '.join(sellers[:4])}",)
    similar = (known for _, known in listed if known[:2] == wanted[:2])
    return did_you_mean(wanted, filter(find_model, similar))


def _names(clause: Any, name: str) -> bool:
    """Whether the table's pattern spells out all of `name`, and not just a part of it."""
    if hasattr(clause, "or_"):
        return any(_names(alternative, name) for alternative in clause.or_)
    if hasattr(clause, "regex"):
        return not re.search(r"\.[*+]", clause.regex) and bool(re.fullmatch(clause.regex, name))
    kinds = ("equals", "starts_with", "ends_with", "contains")
    return any(getattr(clause, kind, "").lower() == name for kind in kinds)


def current_offers(model: ModelInfo) -> list[ModelPrice]:
    """The prices that apply at any time from now on, announced ones included."""
    import datetime

    if not isinstance(model.prices, list):
        return [model.prices]
    today = datetime.datetime.now(datetime.UTC).date()
    offers: list[ModelPrice] = []
    for offer in model.prices:
        start = getattr(offer.constraint, "start_date", None)
        if start is not None and start <= today:
            offers.clear()  # the last offer that applies wins, and this one always will
        offers.append(offer.prices)
    return offers


def dearest(offers: list[ModelPrice], units: list[str], per: int) -> int:
    """The highest rate in any tier, in picodollars for one of the `per` that the table quotes."""
    quotes = [0]
    for offer in offers:
        for unit in units:
            quote = vars(offer).get(unit) or 0
            tiers = getattr(quote, "tiers", None)
            quotes += [quote] if tiers is None else [quote.base, *(tier.price for tier in tiers)]  # type: ignore[union-attr]
    return math.ceil(Fraction(max(quotes)) * PICODOLLARS / per)

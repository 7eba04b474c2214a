"""Amounts short enough for a page. Each is exact or rounded up, and none becomes a float."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import ROUND_CEILING, Context, Decimal
from xml.etree.ElementTree import Element

from calculus import units
from calculus.check.search import LARGEST_BOUND
from calculus.report.html.markup import tag

_SUFFIXES = ((12, "T"), (9, "B"), (6, "M"), (3, "k"))


def _rounded_up(resource: str, amount: int, digits: int) -> Decimal:
    context = Context(digits, ROUND_CEILING)
    return context.divide(amount, units.PICODOLLARS if resource == "usd" else 1).normalize(context)


def short(resource: str, amount: int, digits: int = 4) -> str:
    """The amount as text: in full up to a trillion, with fractions of a cent to `digits` digits."""
    sign, one = ("$", units.PICODOLLARS) if resource == "usd" else ("", 1)
    if amount >= 10**12 * one:
        return f"{sign}{_rounded_up(resource, amount, 4):e}".replace("+", "")
    if resource != "usd":
        return f"{amount:,}"
    grain = min(10 ** max(len(str(amount)) - digits, 0), one // 100)
    whole, _, cents = units.dollars(-(-amount // grain) * grain)[1:].partition(".")
    return f"${int(whole):,}.{cents}"


def count(number: int) -> str:
    return short("", number)


def quantity(resource: str, amount: int) -> str:
    """`$5.40` or `6,500 tokens`."""
    if amount == 1:
        return units.quantity(resource, amount)
    return short(resource, amount, 8) + ("" if resource == "usd" else f" {resource}")


def tick(resource: str, amount: int) -> str:
    """As short as can be, for an axis."""
    sign, value = "$" if resource == "usd" else "", _rounded_up(resource, amount, 4)
    if amount and not -4 <= value.adjusted() < 15:
        return f"{sign}{value:e}".replace("+", "")
    for power, suffix in _SUFFIXES:
        if value.adjusted() >= max(power, 4):
            return f"{sign}{value.scaleb(-power):f}{suffix}"
    return f"${value:.2f}" if sign and value.as_tuple().exponent == -1 else f"{sign}{value:,f}"


def data(resource: str, amount: int, digits: int = 4) -> Element:
    """The amount for people, carrying its exact value as the JSON has it."""
    text = short(resource, amount, digits)
    if digits == 4 and len(text) > 11:  # too wide for a table on a phone
        text = tick(resource, amount)
    if amount > LARGEST_BOUND:
        return tag("span", text)
    return tag("data", text, value=str(units.to_json({resource: amount})[resource]))


def share(part: int, whole: int) -> str:
    percent = (200 * part + whole) // (2 * whole) if whole else 0
    if part and not percent:
        return "<1%"
    return ">99%" if percent == 100 and part < whole else f"{percent}%"


def percent(part: int, whole: int) -> str:
    """A length in a drawing."""
    return f"{-(-10_000 * part // (whole or 1)) / 100:g}%"


def settings(values: Mapping[str, int]) -> str:
    return ", ".join(f"`{name}` = {count(value)}" for name, value in values.items())

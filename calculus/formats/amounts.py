"""Amounts as strings, since many JSON readers round a large number."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from calculus import limits, units
from calculus.formats import decoding
from calculus.formats.decoding import Malformed

_WHOLE = rf"(0|[1-9][0-9]{{0,{limits.BOUND_DIGITS}}})"
_COUNT = re.compile(_WHOLE)
_DOLLARS = re.compile(rf"{_WHOLE}(?:\.([0-9]{{0,11}}[1-9]))?")


def count(value: Any, where: str) -> int:
    if not isinstance(value, str) or not _COUNT.fullmatch(value):
        most = f"{limits.BOUND_DIGITS:,} digits"
        raise Malformed(f'{where} must be a whole number in quotes, such as "12", of up to {most}')
    return int(value)


def dollars(value: Any, where: str) -> int:
    """In picodollars. Each amount has one spelling."""
    if not isinstance(value, str) or not (match := _DOLLARS.fullmatch(value)):
        raise Malformed(f'{where} must be dollars in quotes with no spare zeros, such as "2.5"')
    return int(match[1] + (match[2] or "").ljust(12, "0"))


def write(vector: Mapping[str, int | None]) -> dict[str, str | None]:
    return {r: None if n is None else str(n) for r, n in units.to_json(vector).items()}


def read(value: Any, where: str, resources: Collection[str]) -> dict[str, int]:
    decoding.vector(value, where, resources, lambda amount, place: 0)
    return {
        r: (dollars if r == "usd" else count)(amount, f"{where}[{r[:60]!r}]")
        for r, amount in value.items()
    }

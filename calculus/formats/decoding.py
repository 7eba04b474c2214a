"""Reads back what `encoding` writes, from files that anyone may have edited.

Each reader takes a JSON value and the name of its place, and raises `Malformed` naming that place.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from typing import Any, NoReturn, TypeAlias, TypeVar

from calculus import limits
from calculus.core.terms import Site, Term
from calculus.errors import CalcError
from calculus.formats.encoding import FIELDS, KINDS

T = TypeVar("T")
Reader: TypeAlias = Callable[[Any, str], T]

# Lone surrogates stand for a name's undecodable bytes, but only those from U+DC80 do.
FILE_NAME = re.compile(r"[^\0\ud800-\udc7f\udd00-\udfff]+")


class Malformed(CalcError):
    """A file is not in the format that it should have."""


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:  # readers disagree on which one counts
            raise Malformed(f"the key {key[:60]!r} appears twice in one object")
        found[key] = value
    return found


def _integer(digits: str) -> int:
    if len(digits) > limits.BOUND_DIGITS + 1:
        raise Malformed(f"a number has more than {limits.BOUND_DIGITS:,} digits")
    return int(digits)


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON value")


def parse_json(content: bytes | str) -> Any:
    try:
        return json.loads(
            content, object_pairs_hook=_unique, parse_int=_integer, parse_constant=_not_json
        )
    except RecursionError as error:
        raise Malformed("the JSON is nested too deeply") from error
    except ValueError as error:
        raise Malformed(f"not JSON: {error}") from error


def table(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Malformed(f"{where} must be an object")
    return value


def record(
    value: Any, where: str, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Any]:
    for name in table(value, where):
        if name not in required and name not in optional:
            raise Malformed(f"{where} has the unknown field {name[:60]!r}")
    for name in required:
        if name not in value:
            raise Malformed(f"{where} lacks `{name}`")
    return table(value, where)


def items(value: Any, where: str, read: Reader[T]) -> list[T]:
    if not isinstance(value, list):
        raise Malformed(f"{where} must be a list")
    return [read(item, f"{where}[{index}]") for index, item in enumerate(value)]


def by_name(value: Any, where: str, read: Reader[T]) -> dict[str, T]:
    return {
        name: read(item, f"{where}[{name[:60]!r}]") for name, item in table(value, where).items()
    }


def text(value: Any, where: str) -> str:
    if not isinstance(value, str):
        raise Malformed(f"{where} must be a string")
    return value


def natural(value: Any, where: str) -> int:
    if type(value) is not int or value < 0:
        raise Malformed(f"{where} must be a whole number, 0 or more")
    return value


def vector(
    value: Any, where: str, resources: Collection[str], amount: Reader[int] = natural
) -> dict[str, int]:
    for resource in table(value, where):
        if resource not in resources:
            raise Malformed(f"{where} names {resource[:60]!r}, which is not among the resources")
    return by_name(value, where, amount)


def decode_term(
    nodes: Any, where: str, resources: Collection[str], amount: Reader[int] = natural
) -> Term:
    """The inverse of `encode_term`. Of the sites, only steps' names come back."""
    built: list[Term] = []
    unused: set[int] = set()

    def field(name: str, value: Any, place: str) -> Any:
        if name in ("first", "second", "body"):
            if natural(value, place) >= len(built):
                raise Malformed(f"{place} must be the position of an earlier node")
            unused.discard(value)
            return built[value]
        if value is None and name in ("window", "grant"):
            return None
        if name in ("cost", "rate", "grant"):
            return vector(value, place, resources, amount)
        return amount(value, place)

    def add(node: Any, place: str) -> None:
        kind = text(table(node, place).get("kind"), f"{place}.kind")
        if kind not in KINDS:
            raise Malformed(f"{place}.kind must be one of {', '.join(KINDS)}")
        record(node, place, ["kind", *FIELDS[kind]], ["name"] if kind in ("call", "tool") else [])
        site = Site(name=text(node["name"], f"{place}.name") if "name" in node else None)
        values = [field(name, node[name], f"{place}.{name}") for name in FIELDS[kind]]
        unused.add(len(built))
        built.append(KINDS[kind](*values, site))

    if not items(nodes, where, add):
        raise Malformed(f"{where} must not be empty")
    if len(unused) > 1:
        raise Malformed(f"{where}[{min(unused)}] is not part of the last node")
    return built[-1]

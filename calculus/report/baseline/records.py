"""The workflows and bounds in a command's JSON. Both sides of a comparison are read from it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from calculus import formula, limits, units
from calculus.errors import UsageError
from calculus.formats.decoding import FILE_NAME
from calculus.report.findings import Location
from calculus.syntax.scope import Range

_T = TypeVar("_T")
_MOST_BYTES = 4 * limits.FILE_BYTES
_DIGITS = f"[0-9]{{1,{2 * limits.BOUND_DIGITS}}}"


class Bound(NamedTuple):
    """A number, a formula, or with neither no bound at all."""

    number: int | None = None
    terms: formula.Terms | None = None
    text: str | None = None  # of the formula
    partial: bool = False  # it leaves out calls that do not say what they spend


class Domain(NamedTuple):
    """The values that a checked workflow's formulas may be taken at."""

    ranges: Mapping[str, Range]
    conditions: frozenset[str]

    def may_exceed(self, other: Domain) -> bool:
        for name in self.ranges.keys() & other.ranges.keys():
            (low, high), before = self.ranges[name], other.ranges[name]
            top_fits = before.high is None if high is None else before.admits(high)
            if not (before.admits(low) and top_fits):
                return True
        return not other.conditions <= self.conditions


class WorkflowBounds(NamedTuple):
    name: str
    location: Location
    bounds: Mapping[str, Bound] | None  # None if an error left it without any
    verdict: str = ""  # or a scan's category
    id: str = ""
    domain: Domain | None = None


class Baseline(NamedTuple):
    workflows: list[WorkflowBounds]
    total: Mapping[str, Bound] | None = None  # of a scan


def opaque(text: str | None) -> formula.Terms:
    """A formula known only by its text, as one factor that no other formula has."""
    return {(f"~{text}",): 1}


def read(path: str, command: str) -> Baseline:
    try:
        with open(path, "rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the baseline {path}: {error.strerror}") from error
    if len(data) > _MOST_BYTES:
        raise UsageError(f"the baseline {path} is larger than {_MOST_BYTES // 2**20} MiB")
    try:
        if not data.strip():
            raise ValueError("it is empty")
        return parse(json.loads(data, parse_int=_whole), command)
    except json.JSONDecodeError as error:
        why = f"it is not JSON at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError:
        why = "it is not Unicode text"
    except RecursionError:
        why = "it nests too deeply"
    except KeyError as error:
        why = f"the field {error} is missing"
    except ValueError as error:
        why = str(error)
    raise UsageError(f"the baseline {path} is not the output of `calc {command} --json`: {why}")


def parse(document: Any, command: str) -> Baseline:
    """Raises `KeyError` or `ValueError` if it is malformed."""
    schema, expected = _a(dict, document).get("schema"), f"calc.{command}.v1"
    if schema != expected:
        found = f"its `schema` is {schema!r:.60}" if schema else "it has no `schema`"
        raise ValueError(f"{found}, where {expected!r} was expected")
    if command == "check":
        return Baseline([_workflow(_a(dict, row)) for row in _a(list, document["workflows"])])
    rows = [_a(dict, row) for row in _a(list, document["units"])]
    return Baseline(list(map(_unit, rows)), _scanned_bounds(_a(dict, document["summary"])))


def _a(kind: type[_T], value: object) -> _T:
    if not isinstance(value, kind) or isinstance(value, bool):
        wanted = {dict: "an object", list: "a list", str: "a string", int: "a whole number"}[kind]
        raise ValueError(f"expected {wanted}, found {json.dumps(value):.40}")
    return value


def _spelled(pattern: str, what: str, value: object) -> str:
    if not re.fullmatch(pattern, text := _a(str, value)):
        raise ValueError(f"expected {what}, found {text!r:.40}")
    return text


def _whole(text: str) -> int:
    return int(_spelled(_DIGITS, "an amount", text))


def _file(row: Mapping[str, Any]) -> Location:
    return Location(_spelled(FILE_NAME.pattern, "a file's name", row["file"]))


def _workflow(row: Mapping[str, Any]) -> WorkflowBounds:
    texts = _a(dict, _a(dict, row.get("formula", {})).get("bound", {}))
    bounds = _bounds(row, texts)
    for resource in _a(list, row.get("unpriced", [])):
        bounds[resource] = bounds[_a(str, resource)]._replace(partial=True)
    domain = _domain(_a(dict, row["domain"])) if "domain" in row else None
    return WorkflowBounds(
        _a(str, row["name"]), _file(row), bounds, _a(str, row["verdict"]), domain=domain
    )


def _domain(row: Mapping[str, Any]) -> Domain:
    ranges = {}
    for name, ends in _a(dict, row["ranges"]).items():
        low, high = _a(list, ends)
        ranges[name] = Range(_a(int, low), None if high is None else _a(int, high))
    return Domain(ranges, frozenset(_a(str, text) for text in _a(list, row["conditions"])))


def _unit(row: Mapping[str, Any]) -> WorkflowBounds:
    name, category = _a(str, row["name"]), _a(str, row["category"])
    return WorkflowBounds(name, _file(row), _scanned_bounds(row), category, _a(str, row["id"]))


def _scanned_bounds(row: Mapping[str, Any]) -> dict[str, Bound]:
    # Without `formulas`, any null may stand for one; only that of `calls` was written down.
    texts = dict.fromkeys(_a(dict, row["bound"])) | {"calls": row["formula"]}
    return _bounds(row, _a(dict, row.get("formulas", texts if row["formula"] else {})))


def _bounds(row: Mapping[str, Any], texts: Mapping[str, Any]) -> dict[str, Bound]:
    amounts, exact = _a(dict, row["bound"]), _a(dict, row.get("terms", {}))
    if missing := {"usd", "tokens", "calls"} - amounts.keys():
        raise KeyError(min(missing))
    bounds = {}
    for resource, amount in amounts.items():
        if amount is not None:
            bounds[resource] = Bound(_number(resource, amount))
        elif resource in texts:
            text = texts[resource] and _a(str, texts[resource])
            terms = _terms(exact[resource]) if resource in exact else opaque(text)
            bounds[resource] = Bound(None, terms, text)
        else:
            bounds[resource] = Bound()
    return bounds


def _number(resource: str, amount: object) -> int:
    if resource != "usd":
        return _a(int, amount)
    dollars = _spelled(rf"{_DIGITS}(\.[0-9]{{1,12}})?", "dollars", amount)
    return int(Fraction(dollars) * units.PICODOLLARS)


def _terms(rows: object) -> formula.Terms:
    terms: dict[formula.Monomial, formula.Coefficient] = {}
    for row in _a(list, rows):
        coefficient, *factors = _a(list, row) or [None]
        fraction = _spelled(rf"-?{_DIGITS}(/(?!0){_DIGITS})?", "a coefficient", coefficient)
        terms[tuple(sorted(_a(str, factor) for factor in factors))] = Fraction(fraction)
    return terms

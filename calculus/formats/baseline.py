"""A baseline: the workflows and bounds in the output of `calc check --json` or `calc scan --json`.

That output gains fields over time, so those that a comparison does not need are ignored.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from fractions import Fraction
from types import MappingProxyType
from typing import Annotated, Any, NamedTuple

from msgspec import UNSET, Struct, UnsetType, field

from calculus import formula, limits
from calculus.errors import UsageError
from calculus.formats import decoding
from calculus.formats.decoding import NOT_EMPTY, FileName, Malformed, matching, validate

_MOST_BYTES = 4 * limits.FILE_BYTES
_DIGITS = f"[0-9]{{1,{2 * limits.BOUND_DIGITS}}}"
_Dollars = Annotated[str, matching(rf"{_DIGITS}(\.[0-9]{{1,12}})?", 'dollars, such as "2.5"')]
_Coefficient = Annotated[str, matching(rf"-?{_DIGITS}(/(?!0){_DIGITS})?", "a coefficient")]


class Bound(NamedTuple):
    """A number, a formula, or with neither no bound at all."""

    number: int | None = None
    terms: formula.Terms | None = None
    text: str | None = None  # of the formula
    partial: bool = False  # it leaves out calls that do not say what they spend


class Domain(Struct):
    """The values that a checked workflow's parameters may take."""

    ranges: dict[str, tuple[int, int | None]]
    conditions: frozenset[str]


class WorkflowBounds(NamedTuple):
    name: str
    file: str
    bounds: Mapping[str, Bound] | None  # None if an error left it without any
    verdict: str = ""  # or a scan's category
    id: str = ""
    domain: Domain | None = None
    line: int = 0  # known only on the new side of a comparison, as is a notebook's cell
    cell: int | None = None


class Baseline(NamedTuple):
    workflows: list[WorkflowBounds]
    total: Mapping[str, Bound] | None = None  # of a scan


class _BoundsJson(Struct, kw_only=True):
    bound: dict[str, Any]
    terms: dict[str, Any] = field(default_factory=dict)


class _FormulasJson(Struct):
    bound: dict[str, Any] = field(default_factory=dict)


class _WorkflowJson(_BoundsJson):
    name: str
    file: FileName
    verdict: str
    formula: _FormulasJson = field(default_factory=_FormulasJson)
    unpriced: tuple[str, ...] = ()
    domain: Domain | UnsetType = UNSET


class _SummaryJson(_BoundsJson, kw_only=True):
    formula: Any
    formulas: dict[str, Any] | UnsetType = UNSET


class _UnitJson(_SummaryJson):
    name: str
    file: FileName
    category: str
    id: str


class _CheckJson(Struct):
    workflows: list[_WorkflowJson]


class _ScanJson(Struct):
    units: list[_UnitJson]
    summary: _SummaryJson


def opaque_formula(text: str | None) -> formula.Terms:
    """A formula known only by its text, as one factor that no other formula has."""
    return {(f"~{text}",): 1}


def read(path: str, command: str) -> Baseline:
    data = decoding.read_bytes(path, _MOST_BYTES, "the baseline ")
    if len(data) > _MOST_BYTES:
        raise UsageError(f"the baseline {path} is larger than {_MOST_BYTES // 2**20} MiB")
    try:
        if not data.strip():
            raise Malformed("it is empty")
        # Given a dict, msgspec refuses a key with a lone surrogate even if it would ignore it.
        return parse(json.loads(data, parse_int=_natural, object_hook=MappingProxyType), command)
    except json.JSONDecodeError as error:
        why = f"it is not JSON at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError:
        why = "it is not Unicode text"
    except RecursionError:
        why = "it nests too deeply"
    except Malformed as error:
        why = str(error)
    raise UsageError(f"the baseline {path} is not the output of `calc {command} --json`: {why}")


def _natural(digits: str) -> int:
    if not re.fullmatch(_DIGITS, digits):
        raise Malformed(f"expected an amount, found {digits!r:.40}")
    return int(digits)


def parse(document: object, command: str) -> Baseline:
    if not isinstance(document, Mapping):
        raise Malformed("expected an object")
    if (schema := document.get("schema")) != (expected := f"calc.{command}.v1"):
        found = f"its `schema` is {schema!r:.60}" if schema else "it has no `schema`"
        raise Malformed(f"{found}, where {expected!r} was expected")
    if command == "check":
        rows = validate(document, _CheckJson).workflows
        return Baseline([_workflow(row, f"workflows[{n}]") for n, row in enumerate(rows)])
    scan = validate(document, _ScanJson)
    units = [
        WorkflowBounds(row.name, row.file, _scan_bounds(row, f"units[{n}]"), row.category, row.id)
        for n, row in enumerate(scan.units)
    ]
    return Baseline(units, _scan_bounds(scan.summary, "summary"))


def _workflow(row: _WorkflowJson, where: str) -> WorkflowBounds:
    bounds = _bounds(row, row.formula.bound, where, row.unpriced)
    return WorkflowBounds(row.name, row.file, bounds, row.verdict, domain=row.domain or None)


def _scan_bounds(row: _SummaryJson, where: str) -> dict[str, Bound]:
    # Without `formulas`, any null may stand for one; only that of `calls` was written down.
    texts = dict.fromkeys(row.bound) | {"calls": row.formula} if row.formula else {}
    return _bounds(row, texts if row.formulas is UNSET else row.formulas, where)


def _bounds(
    row: _BoundsJson, texts: Mapping[str, Any], where: str, unpriced: tuple[str, ...] = ()
) -> dict[str, Bound]:
    if missing := {"usd", "tokens", "calls", *unpriced} - row.bound.keys():
        raise Malformed(f"{where}.bound is incomplete: the field {min(missing)!r} is missing")
    bounds = {}
    for resource, amount in row.bound.items():
        number, terms, text, key = None, None, None, f"[{resource[:60]!r}]"
        if amount is not None and resource == "usd":
            number = decoding.picodollars(validate(amount, _Dollars, f"{where}.bound{key}"))
        elif amount is not None:
            number = validate(amount, int, f"{where}.bound{key}")
        elif resource in texts:
            if texts[resource]:
                text = validate(texts[resource], str, f"{where}'s formula{key}")
            terms = opaque_formula(texts[resource])
            if resource in row.terms:
                terms = _terms(row.terms[resource], f"{where}.terms{key}")
        bounds[resource] = Bound(number, terms, text, partial=resource in unpriced)
    return bounds


def _terms(value: object, where: str) -> formula.Terms:
    rows = validate(value, list[Annotated[list[str], NOT_EMPTY]], where)
    return {
        tuple(sorted(factors)): Fraction(validate(coefficient, _Coefficient, f"{where}[{n}][0]"))
        for n, (coefficient, *factors) in enumerate(rows)
    }

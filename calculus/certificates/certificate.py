"""What a certificate says, and its format. See `docs/certificates.md`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from calculus import __version__, units
from calculus.core.resources import Amount, whole
from calculus.core.terms import Term
from calculus.diagnostics import Diagnostic
from calculus.errors import CalcError
from calculus.formats import amounts
from calculus.formats.decoding import Malformed, by_name, decode_term, items, record, table, text
from calculus.formats.encoding import encode_term, merged
from calculus.formats.statement import Statement, Subject
from calculus.providers.prices import Price
from calculus.syntax.source import Source

PREDICATE_TYPE = "urn:budget-calculus:certificate:v1"
SCAN_FLAGS = ("--include-ignored", "--include-tests")
CAPS_ASSUMPTION = "each step keeps to its caps, and spends nothing that it has no cap for"

_MILLION = 10**6


class NotCertifiable(CalcError):
    """The source does not check, or has no finite bound."""

    def __init__(
        self, reason: str, diagnostics: Iterable[Diagnostic] = (), source: Source | None = None
    ) -> None:
        super().__init__(reason)
        self.diagnostics, self.source = list(diagnostics), source


class Claim(NamedTuple):
    """That no run of `term` passes `budget` or `bound`."""

    name: str
    resources: list[str]
    term: Term
    budget: dict[str, int]  # with 1 of each handle
    bound: dict[str, int | None]  # None where a call has no cap on the resource
    prices: list[Price[Amount]]
    assumptions: list[str]

    def to_json(self) -> dict[str, Any]:
        (term,) = merged(self.term, named=True)
        return {
            "name": self.name,
            "resources": self.resources,
            "nodes": encode_term(term, str, named=True),
            "budget": amounts.write(self.budget),
            "bound": amounts.write(self.bound),
            "prices": [price_to_json(price) for price in self.prices],
            "assumptions": self.assumptions,
        }


class Certificate(NamedTuple):
    language: Literal["wf", "python"]
    subjects: list[Subject]  # the source, and every other file that was read for it
    params: dict[str, str]  # as given to `--set`
    flags: list[str]  # of `SCAN_FLAGS`
    claims: list[Claim]
    versions: dict[str, str]

    def to_statement(self) -> Statement:
        predicate = {
            "language": self.language,
            "params": self.params,
            "flags": self.flags,
            "workflows": [claim.to_json() for claim in self.claims],
            "versions": self.versions,
        }
        return Statement(self.subjects, PREDICATE_TYPE, predicate)


def installed_versions() -> dict[str, str]:
    from importlib.metadata import version

    from calculus.certificates.toolchain import pinned_toolchain

    return {
        "calc": __version__,
        "genai-prices": version("genai-prices"),
        "lean": pinned_toolchain(),
    }


def in_order(prices: Iterable[Price[Amount]]) -> list[Price[Amount]]:
    return sorted(set(prices), key=lambda price: (price.name, price.from_table))


def price_to_json(price: Price[Amount]) -> dict[str, str | None]:
    return {
        "model": price.name,
        "origin": "table" if price.from_table else "declared",
        "input": units.decimal_dollars(whole(price.input) * _MILLION),
        "output": units.decimal_dollars(whole(price.output) * _MILLION),
        "request": units.decimal_dollars(price.request),
        "window": None if price.window is None else str(price.window),
    }


def _price(value: Any, where: str) -> Price[Amount]:
    record(value, where, ["model", "origin", "input", "output", "request", "window"])
    rates = [amounts.dollars(value[side], f"{where}.{side}") for side in ("input", "output")]
    if any(rate % _MILLION for rate in rates):
        raise Malformed(f"{where} must be whole picodollars for each token")
    return Price(
        rates[0] // _MILLION,
        rates[1] // _MILLION,
        None if value["window"] is None else amounts.count(value["window"], f"{where}.window"),
        amounts.dollars(value["request"], f"{where}.request"),
        _one_of(value["origin"], f"{where}.origin", ("table", "declared")) == "table",
        text(value["model"], f"{where}.model"),
    )


def _one_of(value: Any, where: str, choices: tuple[str, ...]) -> Any:
    if value not in choices:
        raise Malformed(f"{where} must be {' or '.join(choices)}")
    return value


def _distinct(names: list[str], where: str) -> set[str]:
    if not names or len(set(names)) < len(names):
        raise Malformed(f"{where} must have at least one name, and none twice")
    return set(names)


def _claim(value: Any, where: str) -> Claim:
    record(value, where, ["name", "resources", "nodes", "budget", "bound", "prices", "assumptions"])
    resources = items(value["resources"], f"{where}.resources", text)
    known = _distinct(resources, f"{where}.resources")
    stated = table(value["bound"], f"{where}.bound")
    finite = {resource: amount for resource, amount in stated.items() if amount is not None}
    return Claim(
        text(value["name"], f"{where}.name"),
        resources,
        decode_term(value["nodes"], f"{where}.nodes", known, amounts.count),
        amounts.read(value["budget"], f"{where}.budget", known),
        dict.fromkeys(stated) | amounts.read(finite, f"{where}.bound", known),
        items(value["prices"], f"{where}.prices", _price),
        items(value["assumptions"], f"{where}.assumptions", text),
    )


def require_type(statement: Statement, wanted: str) -> Mapping[str, Any]:
    if statement.predicate_type != wanted:
        found = statement.predicate_type[:100]
        raise Malformed(f"predicateType is {found!r}, and this version of calc wants {wanted}")
    return statement.predicate


def read_certificate(statement: Statement) -> Certificate:
    fields = ["language", "params", "flags", "workflows", "versions"]
    predicate = record(require_type(statement, PREDICATE_TYPE), "predicate", fields)
    language = _one_of(predicate["language"], "language", ("wf", "python"))
    params = by_name(predicate["params"], "params", text)
    flags = items(predicate["flags"], "flags", lambda flag, at: _one_of(flag, at, SCAN_FLAGS))
    claims = items(predicate["workflows"], "workflows", _claim)
    _distinct([claim.name for claim in claims], "workflows")
    _distinct([subject.name for subject in statement.subjects], "subject")
    if language == "wf":
        by_name(params, "params", amounts.count)
        if flags or len(statement.subjects) > 1:
            raise Malformed("the certificate of a .wf file has one subject, and no flags")
    versions = record(predicate["versions"], "versions", ["calc", "genai-prices", "lean"])
    return Certificate(
        language, statement.subjects, params, flags, claims, by_name(versions, "versions", text)
    )

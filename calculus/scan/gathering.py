"""Gathers what the starts cost into one unit for each workflow."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, assert_never

from calculus.core.terms import Branch, Call, Delegate, Loop, Seq, Skip, Term, Tool, postorder
from calculus.scan import costs
from calculus.scan.findings import Findings, Note, Unit
from calculus.scan.python.machine import Machine, Place


@dataclass
class Start:
    name: str
    term: Term
    notes: list[Note]
    function: Any = None  # its syntax
    called: set[Any] = field(default_factory=set)


def gather(m: Machine, tried: list[Start], failures: list[Unit]) -> Findings:
    starts = [
        start
        for index, start in enumerate(tried)
        if not start.function
        or not any(start.function in later.called for later in tried[index + 1 :])
    ]
    runs: dict[str, list[tuple[Start, Term, list[Term]]]] = {}
    for start in starts:
        order = postorder(start.term)
        for key in dict.fromkeys(node.site.name for node in order if node.site.form == "unit"):
            bodies = [
                node.first
                for node in order
                if isinstance(node, Seq) and node.site == ("unit", key, 0, 0)
            ]
            runs.setdefault(key or "", []).append((start, _only(order, key), bodies))
    units, names = list(failures), Counter[tuple[str, str]]()
    for key, found in sorted(
        runs.items(), key=lambda pair: (m.places[pair[0]].file.name, m.places[pair[0]].line)
    ):
        place = m.places[key]
        names[place.file.name, place.name] += 1
        units.append(_unit(m, place, names[place.file.name, place.name], found))
    total = costs.seq(start.term for start in starts) if not failures else None
    return Findings(units, total, {name: unknown for (_, name), unknown in m.unknowns.items()})


def _unit(
    m: Machine, place: Place, number: int, found: list[tuple[Start, Term, list[Term]]]
) -> Unit:
    own = [note for key in (place.key, place.file.name) for note in m.notes.get(key, ())]
    notes = [*own, *(note for start, _, _ in found for note in start.notes)]
    unknowns = {
        name: unknown
        for key in (None, place.key)
        for (unit, name), unknown in m.unknowns.items()
        if unit == key
    }
    return Unit(
        place.file.name,
        place.line,
        place.name if number == 1 else f"{place.name}#{number}",
        place.framework,
        costs.either(term for _, term, _ in found),
        costs.either(body for _, _, bodies in found for body in bodies),
        list(dict.fromkeys(start.name for start, _, _ in found)),
        list(dict.fromkeys(notes)),
        unknowns,
    )


def _only(order: list[Term], key: str | None) -> Term:
    """The last term of `order`, with nothing left in it but the runs of one workflow."""
    kept: dict[Term, Term] = {}
    for node in order:
        match node:
            case Seq() if node.site.form == "unit":
                kept[node] = node.first if node.site.name == key else costs.FREE
            case Seq():
                kept[node] = costs.seq([kept[node.first], kept[node.second]])
            case Branch():
                kept[node] = costs.either([kept[node.first], kept[node.second]])
            case Loop():
                kept[node] = costs.repeat(node.count, kept[node.body])
            case Call() | Tool() | Skip():
                kept[node] = costs.FREE
            case Delegate():
                raise AssertionError("a scan delegates nothing")
            case _:
                assert_never(node)
    return kept[order[-1]]

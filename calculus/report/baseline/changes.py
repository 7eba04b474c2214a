"""Compares today's bounds with the baseline's. What can't be shown not to rise counts as a rise."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from calculus import formula
from calculus.formats.baseline import Baseline, Bound, WorkflowBounds, opaque_formula
from calculus.report.baseline.matching import match, portable
from calculus.report.findings import Location
from calculus.syntax.scope import Range

Direction: TypeAlias = Literal["rose", "unsure", "fell", "unchanged"]
Status: TypeAlias = Direction | Literal["new", "removed", "broken"]

_NOTHING = Bound(0)
_MOST_FACTORS = 12  # rewriting a product can double its terms for every two factors


class Shift(NamedTuple):
    """How a workflow's bound on one resource changed."""

    resource: str
    old: Bound
    new: Bound
    direction: Direction


class Change(NamedTuple):
    """How one workflow changed."""

    status: Status
    old: WorkflowBounds | None
    new: WorkflowBounds | None
    moves: list[Shift]  # only the resources that moved, dollars first

    @property
    def workflow(self) -> WorkflowBounds:
        latest = self.new or self.old
        assert latest
        return latest

    @property
    def is_increase(self) -> bool:
        return self.status in ("rose", "unsure", "broken") or (
            self.status == "new" and bool(self.moves)
        )


def compare(old: Baseline, new: Baseline, unreadable: Sequence[Location]) -> list[Change]:
    """`unreadable` has the files that do not parse, which may still hold their old workflows."""
    suspects = [
        WorkflowBounds(record.name, at.file, None, line=at.line, cell=at.cell)
        for at in unreadable
        for record in old.workflows
        if _base_name(record.file) == _base_name(at.file)
    ]
    current = [*new.workflows, *suspects]
    pairs = match(old.workflows, current)
    changes = [
        _change(old.workflows[pairs[n]] if n in pairs else None, record)
        for n, record in enumerate(current)
        if n in pairs or n < len(new.workflows)
    ]
    kept = set(pairs.values())
    changes += [_change(record, None) for o, record in enumerate(old.workflows) if o not in kept]
    if old.total and new.total and not any(change.is_increase for change in changes):
        # A script can come to run two workflows where it ran either, with neither changed.
        first = new.workflows[0] if new.workflows else WorkflowBounds("", "", None)
        before, after = (
            WorkflowBounds("total", first.file, side.total, line=first.line, cell=first.cell)
            for side in (old, new)
        )
        if (total := _change(before, after)).is_increase:
            changes.append(total)
    return changes


def _base_name(file: str) -> str:
    return posixpath.basename(portable(file))


def _change(old: WorkflowBounds | None, new: WorkflowBounds | None) -> Change:
    before, after = old.bounds or {} if old else {}, new.bounds if new else {}
    if after is None:
        spent = [resource for resource, bound in before.items() if bound != _NOTHING]
        lost = [Shift(r, before[r], Bound(), "unsure") for r in _dollars_first(spent)]
        return Change("broken", old, new, lost)
    moves = list(_moves(before, after, widened(old, new)))
    if not (old and new):
        return Change("new" if new else "removed", old, new, moves)
    worst_first: tuple[Direction, ...] = ("rose", "unsure", "fell")
    found = (d for d in worst_first if any(move.direction == d for move in moves))
    return Change(next(found, "unchanged"), old, new, moves)


def widened(old: WorkflowBounds | None, new: WorkflowBounds | None) -> bool:
    """Whether parameters may take values that they could not, where the same formula is higher."""
    if not (old and new and old.domain and new.domain):
        return False
    for name in old.domain.ranges.keys() & new.domain.ranges.keys():
        before, (low, high) = Range(*old.domain.ranges[name]), new.domain.ranges[name]
        top_fits = before.high is None if high is None else before.admits(high)
        if not (before.admits(low) and top_fits):
            return True
    return not old.domain.conditions <= new.domain.conditions


def _dollars_first(resources: Sequence[str]) -> list[str]:
    return sorted(resources, key=lambda resource: resource != "usd")


def _moves(before: Mapping[str, Bound], after: Mapping[str, Bound], wider: bool) -> Iterator[Shift]:
    for resource in _dollars_first([*{**after, **before}]):
        old, new = before.get(resource, _NOTHING), after.get(resource, _NOTHING)
        moved = direction(old, new)
        # A figure also falls when a call stops saying what it spends.
        left_out = new.partial and (moved == "fell" or not old.partial)
        elsewhere = wider and old.terms is not None and new.terms is not None
        if (left_out or elsewhere) and moved != "rose":
            moved = "unsure"
        if moved != "unchanged":
            yield Shift(resource, old, new, moved)


def direction(old: Bound, new: Bound) -> Direction:
    """Any formula is above any number, since it has no greatest value; no bound is above both."""
    if old.terms is not None and new.terms is not None:
        if old.text and old.terms == opaque_formula(new.text):
            return "unchanged"
        return _sign(formula.add(new.terms, {m: -c for m, c in old.terms.items() if c}))
    before, after = ((b.number is None, b.terms is None, b.number or 0) for b in (old, new))
    return "unchanged" if after == before else "rose" if after > before else "fell"


def _sign(difference: formula.Terms) -> Direction:
    if all(len(monomial) <= _MOST_FACTORS for monomial in difference):
        difference = _in_falling_powers(difference)
    signs = {coefficient > 0 for coefficient in difference.values() if coefficient}
    if len(signs) == 1:
        return "rose" if True in signs else "fell"
    return "unsure" if signs else "unchanged"


def _in_falling_powers(terms: formula.Terms) -> formula.Terms:
    """With `(n, n)` now standing for n(n-1), and so on, which no whole n makes negative.

    A conversation's cost has such terms, and their signs are mixed when multiplied out.
    """
    total: dict[formula.Monomial, formula.Coefficient] = {}
    for monomial, coefficient in terms.items():
        product: formula.Terms = {(): coefficient}
        for factor in monomial:
            raised = {(*m, factor): c for m, c in product.items()}
            kept = {m: c * m.count(factor) for m, c in product.items() if factor in m}
            product = formula.add(raised, kept)
        for m, c in product.items():
            total[m] = total.get(m, 0) + c
    return total

"""Shows the changes since a baseline: as text, as JSON and as findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from calculus import units
from calculus.formats.baseline import Bound
from calculus.report.baseline.changes import Change, Shift, Status, widened
from calculus.report.findings import Finding, Level, Location
from calculus.report.terminal import printable

_WORDS: dict[Status, str] = {
    "rose": "rose",
    "unsure": "may have risen",
    "broken": "lost to an error",
    "new": "new",
    "fell": "fell",
    "removed": "removed",
    "unchanged": "unchanged",
}
_CODES: dict[Status, str] = {
    "rose": "bound-rose",
    "unsure": "bound-rose",
    "broken": "workflow-broken",
    "new": "workflow-new",
    "fell": "bound-fell",
    "removed": "workflow-removed",
}


class Comparison(NamedTuple):
    baseline: str
    changes: Sequence[Change]
    fail_on_increase: bool

    @property
    def increased(self) -> bool:
        return any(change.is_increase for change in self.changes)

    @property
    def fails(self) -> bool:
        return self.fail_on_increase and self.increased

    def as_text(self) -> Iterator[str]:
        counts = Counter(change.status for change in self.changes)
        kinds = [f"{counts[status]} {word}" for status, word in _WORDS.items() if counts[status]]
        yield printable(f"since {self.baseline}: {', '.join(kinds) or 'no workflows'}")
        for change in self.changes:
            if change.status != "unchanged":
                yield printable(f"  {_sentence(change, change.workflow.file)}")
        if self.fails:
            yield "failed: --fail-on-increase allows no increase"

    def as_json(self) -> dict[str, Any]:
        changes = list(map(_row, self.changes))
        return {"file": self.baseline, "increased": self.increased, "changes": changes}

    def findings(self) -> Iterator[Finding]:
        raised: Level = "error" if self.fail_on_increase else "warning"
        for change in self.changes:
            if change.status != "unchanged":
                workflow = change.workflow
                at = (
                    Location(workflow.file, workflow.line, workflow.cell) if workflow.file else None
                )
                level = raised if change.is_increase else "note"
                yield Finding(_CODES[change.status], level, [_sentence(change)], at, workflow.name)


def _amount(resource: str, bound: Bound) -> str:
    if bound.number is not None:
        text = units.show(resource, bound.number)
    else:
        text = "no bound" if bound.terms is None else bound.text or "a formula"
    return f"{text} and unpriced calls" if bound.partial else text


def _move(move: Shift, status: Status) -> str:
    old, new = _amount(move.resource, move.old), _amount(move.resource, move.new)
    text = new if status == "new" else old if status == "removed" else f"{old} → {new}"
    return text if move.resource == "usd" and "$" in text else f"{move.resource} {text}"


def _sentence(change: Change, file: str = "") -> str:
    """`research: $1.20 → $4.80, calls 3 → 12 (rose)`."""
    remarks = [_WORDS[change.status], file]
    if change.old and change.new and change.new.verdict not in ("", change.old.verdict):
        remarks.insert(1, f"now {change.new.verdict}")
    if change.is_increase and widened(change.old, change.new):
        remarks.insert(1, "its parameters allow other values")
    moves = ", ".join(_move(move, change.status) for move in change.moves)
    spend = moves or ("no bound" if change.status == "broken" else "spends nothing")
    name = change.workflow.name or change.workflow.file
    return f"{name}: {spend} ({', '.join(filter(None, remarks))})"


def _row(change: Change) -> dict[str, Any]:
    return {
        "name": change.workflow.name,
        "file": change.new and change.new.file,
        "old_file": change.old and change.old.file,
        "status": change.status,
        "increase": change.is_increase,
        "moves": {
            move.resource: {
                "old": units.to_json({move.resource: move.old.number})[move.resource],
                "new": units.to_json({move.resource: move.new.number})[move.resource],
                "old_formula": move.old.text,
                "new_formula": move.new.text,
                "direction": move.direction,
            }
            for move in change.moves
        },
        "message": None if change.status == "unchanged" else _sentence(change),
    }

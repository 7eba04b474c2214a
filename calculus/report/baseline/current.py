"""Today's side of a comparison: the JSON's records, with the places and errors that it lacks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from calculus.report.baseline.changes import Change, compare
from calculus.report.baseline.records import Baseline, WorkflowBounds, parse
from calculus.report.findings import Location

if TYPE_CHECKING:
    from calculus.check.verdicts import Report


def check_changes(
    old: Baseline, document: Mapping[str, Any], reports: Sequence[Report]
) -> list[Change]:
    checked = {(r.location.file, r.name): r for r in parse(document, "check").workflows}
    records, unreadable = [], []
    for program in (report.program for report in reports):
        source = program.source
        if not program.parsed:
            unreadable.append(Location(source.name, source.line(program.errors[0].span[0])))
            continue
        for name, declaration in program.scope.workflows.items():
            location = Location(source.name, source.line(declaration.keyword.start_pos or 0))
            record = checked.get((source.name, name), WorkflowBounds(name, location, None))
            records.append(record._replace(location=location))
    return compare(old, Baseline(records), unreadable)


def scan_changes(old: Baseline, document: Mapping[str, Any]) -> list[Change]:
    new = parse(document, "scan")
    records = [
        record._replace(location=Location(row["file"], row["line"], row["cell"]))
        for record, row in zip(new.workflows, document["units"], strict=True)
    ]
    unreadable = [record.location for record in records if record.verdict == "parse_error"]
    return compare(old, Baseline(records, new.total), unreadable)

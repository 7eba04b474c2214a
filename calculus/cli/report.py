"""`calc report`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from calculus.cli import common, scanning
from calculus.cli.output import file_or_stdout, require_no_input, write_output
from calculus.diagnostics import unknown_name
from calculus.errors import UsageError
from calculus.formats.trace import read_trace
from calculus.report.html import from_check, from_scan
from calculus.report.html.page import Entry, page
from calculus.report.html.recorded_run import ReplayedRun, recorded_run_cards, replay_trace
from calculus.report.html.section import Figure
from calculus.report.terminal import printable
from calculus.scan.project import Project
from calculus.syntax import tree
from calculus.syntax.program import Program
from calculus.syntax.source import read_source


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths", nargs="+", metavar="PATH", help="a .wf file, a Python file, a notebook or a folder"
    )
    add(
        "-o",
        "--output",
        type=file_or_stdout,
        default="report.html",
        metavar="FILE",
        help="where to write the page (default: %(default)s)",
    )
    add("--workflow", metavar="NAME", help="show only the workflows of this name, or scan id")
    add("--trace", metavar="FILE", help="also show what the run in this trace spent")
    common.add_timeout_argument(parser)
    scanning.add_scan_arguments(parser)
    scanning.add_budget_argument(parser, "the budget to hold scanned code against")


def run(options: argparse.Namespace) -> int:
    files, code = _sort_paths(options)
    budget = scanning.parse_budget(options.budget)
    if budget and not code:
        raise UsageError("--budget is for Python code; a .wf file states its own")
    if options.output is not None:
        require_no_input(options.output, [*options.paths, *files, options.trace], ".html")
    trace = read_trace(options.trace) if options.trace is not None else None
    programs = _load(files, options.set, shared=bool(code))

    entries: list[Entry] = []
    runs: dict[int, ReplayedRun] = {}
    for program in programs:
        for section, outcome in from_check.sections(program, options.workflow, options.timeout):
            if trace and outcome and outcome.runnable and section.name == trace.workflow:
                runs[len(entries)] = replay_trace(trace, program, outcome)
            entries.append(Entry(section))
    failed = any(entry.section.verdict != "proved" for entry in entries)
    if runs:  # several files can have a workflow of that name
        index = min(runs, key=lambda i: (runs[i].fault is not None, -len(runs[i].steps)))
        entries[index] = entries[index]._replace(extra=list(recorded_run_cards(runs[index])))
        failed |= bool(runs[index].fault or runs[index].overspent)
    elif trace:
        name = trace.workflow[:60]
        raise UsageError(f"the trace is of {name!r}, and no .wf workflow here of that name can run")

    names = [name for program in programs for name in program.scope.workflows]
    total: list[Figure] = []
    remarks: list[str] = []
    if code:
        project, scan = scanning.scan_project(code, options)
        names += [result.unit.name for result in scan.results]
        chosen = [r for r in scan.results if options.workflow in (None, r.unit.name, r.id)]
        scanned = [from_scan.section(result, project, budget) for result in chosen]
        failed |= any(m.severity == "error" for section in scanned for m in section.messages)
        entries += map(Entry, scanned)
        if options.workflow is None:
            total = from_scan.total(scan)
        remarks = [*project.warnings(), *(f"skipped {p}: {why}" for p, why in project.skipped)]
    if options.workflow is not None and not entries:
        raise unknown_name(f"there is no workflow `{options.workflow}`", options.workflow, names)

    document = page(entries, total, remarks)
    if options.output is None:
        write_output(None, document.encode("ascii", "xmlcharrefreplace"))
        return int(failed)
    write_output(options.output, document.encode())
    for section, _ in entries:
        print(printable(f"{section.verdict}: {section.name} ({section.place})"))
    if runs and runs[index].fault:
        print(printable(f"not a run of {runs[index].trace.workflow}: {runs[index].fault}"))
    print(printable(f"wrote {options.output}"))
    return int(failed)


def _sort_paths(options: argparse.Namespace) -> tuple[list[str], list[str]]:
    """The `.wf` files, and the paths that have Python code."""
    written: list[str] = []
    code: list[str] = []
    for path in options.paths:
        if not os.path.isdir(path):
            (code if path.lower().endswith(scanning.PYTHON) else written).append(path)
            continue
        has_wf = any(common.wf_files_under(path))
        has_code = Project(
            [path], tests=options.include_tests, ignored=options.include_ignored
        ).files
        if not (has_wf or has_code):
            raise UsageError(f"no .wf files and no Python code to scan in {path}")
        written += [path] if has_wf else []
        code += [path] if has_code else []
    return common.find_files(written), code


def _load(files: Sequence[str], pins: Sequence[tuple[str, str]], *, shared: bool) -> list[Program]:
    """Where the pins are `shared` with a scan, those that name no `param` are left to it."""
    ours = list(pins)
    if shared and pins:
        scopes = (Program(read_source(path)).scope for path in files)
        declared = {name for scope in scopes for name in scope.of_kind(tree.Param)}
        ours = [pin for pin in pins if pin[0] in declared]
    return common.load_programs(files, common.pinned_counts(ours))

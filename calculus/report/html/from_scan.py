"""Builds the page's sections from a scan of Python code."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from calculus import formula, units
from calculus.check.solver import Solver
from calculus.core.terms import Loop, Term, postorder, with_children
from calculus.report.html import amounts
from calculus.report.html.section import EXAMPLE, Analysis, Figure, Notice, Section, Tone, View
from calculus.scan.bounds import Cost, Result, Scan, over_budget, readable
from calculus.scan.costs import ModelCall
from calculus.scan.project import Project
from calculus.syntax.scope import Range

_CATEGORIES: dict[str, tuple[Tone, str]] = {
    "certifiable": ("good", "The code's own limits bound its model calls."),
    "default_dependent": ("doubt", "Only a framework's default limits its model calls."),
    "parametric": ("doubt", "Its bound depends on unknowns, which `--set` can pin."),
    "runaway": ("bad", "Nothing limits its model calls."),
    "non_certifiable": ("bad", "The scan could not bound it."),
    "parse_error": ("bad", "The file could not be read as Python."),
}
_SEVERITIES = {"reason": "note", "default": "note", "warning": "warning"}


def section(result: Result, project: Project, budget: Mapping[str, int]) -> Section:
    unit, term, cost = result.unit, result.unit.term, result.cost

    def where(file: str, line: int) -> str:
        return str(project.place(file, line)) if file else ""

    failures = [Notice("error", "over-budget", why) for why in over_budget(result, budget)]
    notes = [
        Notice(_SEVERITIES[note.kind], "", note.text, where(note.file, note.line))
        for note in result.notes
        if note.kind in _SEVERITIES
    ]
    if cost.amounts and cost.attempts != 1:
        times = f"up to {cost.attempts}" if cost.attempts else "an unknown number of"
        text = f"the SDK may send each call {times} times; the bound counts those that succeed"
        notes.append(Notice("note", "", text))
    tone, summary = _CATEGORIES[result.category]
    return Section(
        unit.name or unit.file,
        ", ".join(filter(None, [where(unit.file, unit.line), unit.framework])),
        f"{result.category}, fails the budget" if failures else result.category,
        "bad" if failures else tone,
        f"{summary} It is not shown to fit the budget." if failures else summary,
        list(_figures(cost, budget)),
        [*failures, *notes],
        [project.located(n.text, n.file, n.line) for n in result.notes if n.kind == "assumption"],
        [
            project.located(", ".join(filter(None, [f"`{u.name}`", u.meaning])), u.file, u.line)
            for u in cost.unknowns
        ],
        partial(_analysis, term, cost, project, budget) if term and cost.amounts else None,
    )


def total(scan: Scan) -> list[Figure]:
    """The bound on all the scanned code, unless that says nothing new."""
    alone = [result.cost.amounts for result in scan.results] == [scan.total.amounts]
    nothing = not scan.results and scan.total.amounts.get("calls") == 0
    return [] if alone or nothing else list(_figures(scan.total, {}))


def _figures(cost: Cost, budget: Mapping[str, int]) -> Iterator[Figure]:
    for resource in ("usd", "tokens", "calls", "steps"):
        amount, remark = cost.amounts.get(resource), ""
        if amount is None:
            remark = "some calls have no known price or size" if cost.amounts else ""
        elif not isinstance(amount, int):
            text = units.show_formula(resource, amount) if resource == "usd" else readable(amount)
            remark = f"at most `{text}`" if text else "its formula is too long to show"
        if amount != 0 or resource != "steps" or resource in budget:
            yield Figure(resource, cost.bound[resource], budget.get(resource), "unknown", remark)


def _analysis(term: Term, cost: Cost, project: Project, budget: Mapping[str, int]) -> Analysis:
    places: dict[str, int] = {}
    named: dict[Term, Term] = {}  # a scan's calls have no sites, which a witness goes by
    for node in postorder(term):
        named[node] = with_children(node, named)
        if isinstance(node, ModelCall):
            place = project.place(node.request.file, node.request.line)
            start = places.setdefault(str(place), len(places))
            site = node.site._replace(name=node.request.model, start=start)
            named[node] = replace(node, site=site)
    files = {call.request.file for call in cost.calls}
    bases = {file.rpartition("/")[2] for file in files}  # enough, unless two are the same
    listed = [place.rpartition("/")[2] if len(files) == len(bases) else place for place in places]
    counts = (node.count for node in named if isinstance(node, Loop))
    values = dict.fromkeys(sorted(formula.parameters(*counts, *cost.amounts.values())), EXAMPLE)
    shown = dict.fromkeys(sorted(formula.parameters(*cost.amounts.values())), EXAMPLE)
    caveat = f"Drawn at {amounts.settings(shown)}: an example, not a bound." if shown else ""
    spent = [r for r in ("usd", "calls", "tokens") if cost.amounts.get(r, 0) != 0]
    drawn = [r for r in spent if r in budget] or spent[:1]
    return Analysis(
        named[term],
        cost.amounts,
        budget,
        Solver(dict.fromkeys(values, Range(0, None))),
        [View(resource, values, caveat, worst=not shown) for resource in drawn],
        lambda site: listed[site.start] if site.form == "call" else "",
        calls_only=True,
    )

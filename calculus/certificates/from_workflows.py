"""Certifies the workflows of a `.wf` file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from calculus import formula
from calculus.certificates.arithmetic import stated_bound
from calculus.certificates.issuing import (
    CAPS_ASSUMPTION,
    NotCertifiable,
    amounts_in,
    installed_versions,
)
from calculus.check.verdicts import check, tidy
from calculus.core.resources import Amount, whole
from calculus.errors import UsageError
from calculus.formats.certificate import Certificate, Claim, record_prices
from calculus.formats.statement import Subject
from calculus.run.plan import choose_workflow
from calculus.syntax.elaborate import Workflow
from calculus.syntax.program import Program

_FILE_ASSUMPTION = "the file describes the agent that runs"


def certify_workflows(program: Program, wanted: Sequence[str] = ()) -> Certificate:
    """All of them, unless some are `wanted`."""
    names = dict.fromkeys(choose_workflow(program, name) for name in wanted)
    reports = [check(program, only=name) for name in names or [None]]
    outcomes = [outcome for report in reports for outcome in report.outcomes]
    if not all(report.ok for report in reports) or any(o.verdict != "proved" for o in outcomes):
        found = tidy([diagnostic for report in reports for diagnostic in report.diagnostics])
        raise NotCertifiable(f"{program.source.name} does not check", found, program.source)
    workflows = [outcome.workflow for outcome in outcomes]
    if free := sorted(formula.parameters(*(n for w in workflows for n in _amounts(w)))):
        flags = " ".join(f"--set {name}=N" for name in free)
        raise UsageError(f"a certificate is for one value of each parameter: give `{flags}`")
    return Certificate(
        "wf",
        [Subject.of_file(program.source.name)],
        {name: str(value) for name, value in program.scope.pinned.items()},
        [],
        [_claim(program, workflow) for workflow in workflows],
        installed_versions(),
    )


def _amounts(workflow: Workflow) -> Iterator[Amount]:
    yield from (*amounts_in(workflow.term), *workflow.budget.values())
    for price, _, _ in workflow.requests.values():
        yield from (price.input, price.output, price.window or 0)


def _claim(program: Program, workflow: Workflow) -> Claim:
    budget = {resource: whole(limit) for resource, limit in program.limits(workflow).items()}
    return Claim(
        workflow.name,
        list(program.scope.resources),
        workflow.term,
        budget,
        stated_bound(workflow.term, budget),
        record_prices(request.price for request in workflow.requests.values()),
        [_FILE_ASSUMPTION, CAPS_ASSUMPTION, *workflow.assumptions],
    )

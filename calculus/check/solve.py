"""Finds the greatest value of a parameter up to which a file passes, for `calc solve`."""

from __future__ import annotations

from typing import NamedTuple

from calculus import formula
from calculus.check.claims import Claims
from calculus.check.search import safe_up_to
from calculus.check.solver import DEFAULT_TIMEOUT, Undecided
from calculus.check.verdicts import check, solver_for
from calculus.diagnostics import Code, Diagnostic, unknown_name
from calculus.errors import LimitError, UsageError
from calculus.syntax import tree
from calculus.syntax.program import Program


class Solution(NamedTuple):
    param: str
    max: int | None
    unbounded: bool
    errors: list[Diagnostic]  # what kept the question from being answered


def solve(program: Program, param: str, *, timeout: float = DEFAULT_TIMEOUT) -> Solution:
    scope = program.scope
    if param in scope.pinned:
        raise UsageError(f"`{param}` can't be both set and solved for")
    if not program.errors and param not in scope.ranges:
        raise unknown_name(f"{program.source.name} has no parameter `{param}`", param, scope.ranges)
    workflows = [program.workflow(name) for name in scope.workflows]
    solver = solver_for(program, timeout)
    try:
        broken = program.errors or any(w.errors or w.endless or w.recursions for w in workflows)
        if broken or solver.example() is None:
            found = check(program, timeout=timeout).diagnostics
            return Solution(param, None, False, [d for d in found if d.is_error])
        claims = [claim for w in workflows for claim in Claims(program, w).conditions()]
        # Claims without the parameter go first: they are the cheap way to learn that nothing fits.
        claims.sort(key=lambda claim: param in formula.parameters(claim.left, claim.right))
        return Solution(param, *safe_up_to(solver, claims, param), [])
    except (Undecided, LimitError) as error:
        where = tree.span(scope.declared[param])
        code: Code = "limit" if isinstance(error, LimitError) else "undecided"
        return Solution(param, None, False, [Diagnostic(code, where, str(error))])

"""What the caller gave for one run, checked before anything is spent."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TextIO

from calculus.budget.budget import Budget
from calculus.core.terms import Site
from calculus.diagnostics import did_you_mean
from calculus.errors import UsageError
from calculus.guarding.charger import Charger
from calculus.guarding.options import Options, make_charger
from calculus.guarding.sizes import text_bound
from calculus.run.live.conversation import TextCounter
from calculus.run.live.handlers import Handler, find_handlers
from calculus.run.live.policies import FirstOf, Policy, plain_function
from calculus.run.live.strategies import Strategy, in_order
from calculus.run.plan import Plan


class RunOptions(Options, total=False):
    """`docs/workflows.md` describes each."""

    partial: bool
    budget: Budget
    state: dict[str, Any]
    stop: Policy | Sequence[Policy]
    pick: Strategy
    trace: str | os.PathLike[str] | TextIO
    trace_text: bool
    count_text: TextCounter
    max_parallel: int


class RunConfig(NamedTuple):
    plan: Plan
    handlers: Mapping[Site, Handler]
    budget: Budget
    charger: Charger  # the model for each step's own
    state: dict[str, Any]
    policy: Policy
    strategy: Strategy
    count: TextCounter
    max_parallel: int


def require_known(options: Mapping[str, object]) -> None:
    for name in options.keys() - RunOptions.__annotations__.keys():
        hints = did_you_mean(name, RunOptions.__annotations__)
        raise UsageError("; ".join([f"there is no option `{name}`", *hints]))


def make_config(plan: Plan, handlers: object, options: RunOptions) -> RunConfig:
    require_known(options)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    for_guard: Any = {name: given[name] for name in given if name in Options.__annotations__}
    budget = given.get("budget", Budget())
    charger = make_charger(budget, {"shrink_output": True} | for_guard)
    charger.counts_unbilled = False  # an SDK may retry a `call` that the provider turned away
    most = given.get("max_parallel", 64)
    if type(most) is not int or most < 1:
        raise UsageError(f"`max_parallel` must be a whole number above 0, not {most!r}")
    stop = given.get("stop", ())
    policies = stop if isinstance(stop, (list, tuple)) else [stop]
    return RunConfig(
        plan,
        find_handlers(plan.term, handlers),
        budget,
        charger,
        given.get("state", {}),
        FirstOf(*policies),
        plain_function("pick", given.get("pick", in_order)),
        plain_function("count_text", given.get("count_text", text_bound)),
        most,
    )

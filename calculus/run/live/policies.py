"""Stop policies: rules that end a run before its next step.

A policy is any callable that takes a `Progress`, and returns the reason to stop or None.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from calculus import units
from calculus.budget.amounts import Number, to_whole
from calculus.budget.budget import Figures
from calculus.budget.options import seconds
from calculus.errors import UsageError
from calculus.run.live.step import FinishedStep


class Progress(NamedTuple):
    step: str  # the one that is about to start
    kind: str
    cap: Figures  # the most that it can spend, of each resource that it is held to
    committed: Figures  # what is spent, plus the caps of the steps that are running
    started: int  # steps, finished or not
    seconds: float
    history: Sequence[FinishedStep]


class Policy(Protocol):
    def __call__(self, progress: Progress, /) -> str | None: ...


class _Limit:
    """Stops before a step whose cap could pass the limit."""

    resource: str

    def __init__(self, limit: Number) -> None:
        self._limit = to_whole(self.resource, limit, up=False)

    def __call__(self, progress: Progress, /) -> str | None:
        resource, policy = self.resource, type(self).__name__
        if progress.kind == "call" and resource not in progress.cap:
            return f"`{progress.step}` has no cap on `{resource}`, which {policy} limits"
        used, cap = (
            to_whole(resource, figures.get(resource, 0), up=True)
            for figures in (progress.committed, progress.cap)
        )
        if used + cap <= self._limit:
            return None
        left, limit = (units.show(resource, n) for n in (max(0, self._limit - used), self._limit))
        if used > self._limit:
            return f"{units.quantity(resource, used)} is past {policy}'s {limit}"
        needs = f"`{progress.step}` can spend {units.quantity(resource, cap)}"
        return f"{needs}, and {policy} has {left} left of {limit}"


class MaxCost(_Limit):
    resource = "usd"


class MaxTokens(_Limit):
    resource = "tokens"


class MaxCalls(_Limit):
    resource = "calls"


class MaxActions:
    """Stops once this many steps have started, counting calls and tools together."""

    def __init__(self, limit: int) -> None:
        self._limit = to_whole("actions", limit, up=False)

    def __call__(self, progress: Progress, /) -> str | None:
        if progress.started >= self._limit:
            return f"the limit of {self._limit:,} steps is reached"
        return None


class MaxWallClock:
    """Stops once this many seconds have passed. It does not interrupt a step."""

    def __init__(self, limit: float) -> None:
        self._limit = seconds(limit)

    def __call__(self, progress: Progress, /) -> str | None:
        if progress.seconds >= self._limit:
            return f"the limit of {self._limit:g} seconds is reached"
        return None


class Stuck:
    """Stops when a cycle of up to `period` steps gives the same results `repeats` times."""

    def __init__(self, repeats: int = 3, period: int = 4) -> None:
        if repeats < 2 or period < 1:
            raise UsageError("`Stuck` needs at least 2 repeats, and a period of at least 1")
        self._repeats, self._period = repeats, period

    def __call__(self, progress: Progress, /) -> str | None:
        latest = progress.history[-self._repeats * self._period :]
        seen = [(step.name, repr((step.result, step.error))) for step in latest]
        for length in range(1, self._period + 1):
            if seen and seen[-length * self._repeats :] == seen[-length:] * self._repeats:
                names = ", ".join(f"`{name}`" for name, _ in seen[-length:])
                return f"stuck: {names} gave the same result {self._repeats} times in a row"
        return None


class FirstOf:
    """Stops when any of the policies would, with the first one's reason."""

    def __init__(self, *policies: Policy) -> None:
        self._policies = [sync_function("stop", policy) for policy in policies]

    def __call__(self, progress: Progress, /) -> str | None:
        return next(filter(None, (policy(progress) for policy in self._policies)), None)


class AllOf:
    """Stops only when every policy would, at the same step."""

    def __init__(self, *policies: Policy) -> None:
        self._policies = [sync_function("stop", policy) for policy in policies]

    def __call__(self, progress: Progress, /) -> str | None:
        reasons = [policy(progress) for policy in self._policies]
        return "; ".join(map(str, reasons)) if reasons and all(reasons) else None


def sync_function(option: str, value: object) -> Any:
    if not callable(value) or isinstance(value, type) or inspect.iscoroutinefunction(value):
        raise UsageError(f"`{option}` takes a function that is not async, not {value!r}")
    return value

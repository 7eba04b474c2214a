"""Computes exactly what one run spends, context windows included, without unrolling its loops.

The run is a straight term: it has no parameter, branch or grant, and every step spends its cap. Its
summary that ignores windows is exact but for the tokens that windows cut off. The conversation only
grows, so nearly every part of a run lies wholly before or wholly after a window is reached, and has
a closed form.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias, assert_never

from calculus import limits
from calculus.check.search import last_true
from calculus.core.checker import FREE, Summary, bound, flat, summarise
from calculus.core.resources import NOTHING, triangle, whole
from calculus.core.terms import Branch, Call, Delegate, Loop, Seq, Skip, Term, Tool, postorder
from calculus.errors import LimitError

RunsToPass: TypeAlias = Callable[[Term, int, int, int], int]
"""How often a part runs before a wanted step, given a maximum, `ctx` and the spend so far."""


class _Demand(NamedTuple):
    """The tokens that a part's calls to one model would send, beyond the `ctx` it starts with."""

    calls: int
    total: int
    least: int
    most: int


class _Window:
    """Counts the tokens cut off from the calls that share a window and a rate."""

    def __init__(self, calls: list[Call], order: list[Term], known: Mapping[Term, Summary]) -> None:
        self.size, self.rate = whole(calls[0].window or 0), calls[0].rate
        self._known = known
        self._demand: dict[Term, _Demand] = {c: _Demand(1, *[whole(c.prompt)] * 3) for c in calls}
        self._in_delegates: Counter[Term] = Counter()
        self._straddling: dict[tuple[Term, int], int] = {}
        for node in order:
            self._measure(node)

    def _growth(self, node: Term) -> int:
        return whole(self._known[node].growth)

    def _measure(self, node: Term) -> None:
        demand, fixed = self._demand, self._in_delegates
        match node:
            case Seq():
                fixed[node] = fixed[node.first] + fixed[node.second]
                a, b = demand.get(node.first), demand.get(node.second)
                if b:
                    g = self._growth(node.first)
                    b = _Demand(b.calls, b.total + b.calls * g, b.least + g, b.most + g)
                if a and b:
                    least, most = min(a.least, b.least), max(a.most, b.most)
                    a = _Demand(a.calls + b.calls, a.total + b.total, least, most)
                if either := a or b:
                    demand[node] = either
            case Call() | Tool() | Skip():
                pass  # this window's calls were measured first
            case Loop():
                n = whole(node.count)
                fixed[node] = n * fixed[node.body]
                if n and (a := demand.get(node.body)):
                    g = self._growth(node.body)
                    total = n * a.total + a.calls * g * whole(triangle(n))
                    demand[node] = _Demand(n * a.calls, total, a.least, a.most + (n - 1) * g)
            case Delegate() if node.grant is None:
                fixed[node] = fixed[node.body]
                if node.body in demand:
                    demand[node] = demand[node.body]
            case Delegate():
                fixed[node] = self.cut_off(node.body, 1, 0)
            case Branch():
                raise AssertionError("a straight term has no branch")
            case _:
                assert_never(node)

    def cut_off(self, node: Term, times: int, ctx: int) -> int:
        return times * self._in_delegates[node] + self._repeated(node, times, ctx)

    def _repeated(self, node: Term, times: int, ctx: int) -> int:
        if (demand := self._demand.get(node)) is None:
            return 0
        stride, room = self._growth(node), self.size - ctx
        if demand.most + (times - 1) * stride <= room:
            return 0
        if stride == 0 and times > 1:
            return times * self._repeated(node, 1, ctx)
        # Rounds before `first` lose nothing; from `full` on, every call fills the window.
        first = 0 if demand.most > room else (room - demand.most) // stride + 1
        full = (
            0 if demand.least >= room else -((demand.least - room) // stride) if stride else times
        )
        full = min(max(full, first), times)
        later_rounds = whole(triangle(times)) - whole(triangle(full))
        cut = (times - full) * (demand.total - demand.calls * room)
        cut += demand.calls * stride * later_rounds
        for index in range(first, full):
            cut += self._straddle(node, ctx + index * stride)
        return cut

    def _straddle(self, node: Term, ctx: int) -> int:
        if (node, ctx) not in self._straddling:
            if len(self._straddling) > limits.WITNESS_WORK:
                raise LimitError("too many parts of the run straddle a window")
            match node:
                case Seq():
                    cut = self._repeated(node.first, 1, ctx)
                    cut += self._repeated(node.second, 1, ctx + self._growth(node.first))
                case Loop():
                    cut = self._repeated(node.body, whole(node.count), ctx)
                case Delegate():
                    cut = self._repeated(node.body, 1, ctx)
                case Call() | Tool() | Skip() | Branch():
                    raise AssertionError("only a straight run of several calls can straddle")
                case _:
                    assert_never(node)
            self._straddling[node, ctx] = cut
        return self._straddling[node, ctx]


def straight_delegate(delegate: Delegate, body: Term, known: dict[Term, Summary]) -> Term:
    """A fresh delegate over a straight body, with no grant, and summarised as `Meter` needs.

    The checker would allow for windows here already, and the meter would then do it twice.
    """
    inner = summarise(body, known)
    ignoring = filling = flat({r: base for r, (base, _) in inner.ignoring.items()})
    if not inner.windowless:
        filling = flat(bound(inner))
    straight = Delegate(NOTHING, delegate.result, body, delegate.site)
    known[straight] = Summary(delegate.result, ignoring, filling)
    return straight


class StepInRun(NamedTuple):
    step: Term
    before: int  # spent when the step starts
    cap: int
    rounds: list[tuple[Loop, int]]  # the loops around it, and which round each is in, from 1
    passed: list[tuple[Term, int]]  # the parts that ended before it, and how often each ran


class Meter:
    """Measures the spend of any part of a straight term, and finds steps in it."""

    def __init__(self, term: Term, known: dict[Term, Summary]) -> None:
        summarise(term, known)
        self._known = known
        order = postorder(term)
        models: dict[object, list[Call]] = {}
        for node in order:
            if isinstance(node, Call) and node.window is not None:
                models.setdefault((node.window, *node.rate.items()), []).append(node)
        if len(models) * len(order) > 10 * limits.WITNESS_WORK:
            raise LimitError("too many models with windows in so long a run")
        self._windows = [_Window(calls, order, known) for calls in models.values()]

    def spend(self, node: Term, resource: str, ctx: int = 0, times: int = 1) -> int:
        """What `node`, a part of the term, spends when it runs `times` in a row from `ctx`."""
        summary = self._known[node]
        base, slope = summary.ignoring.get(resource, FREE)
        total = times * (base + slope * ctx) + slope * summary.growth * triangle(times)
        for window in self._windows:
            if resource in window.rate:
                total -= window.rate[resource] * window.cut_off(node, times, ctx)
        return whole(total)

    def crossing(self, node: Term, resource: str, limit: int) -> StepInRun:
        """The first step that takes `node` over `limit`, which it must pass."""

        def runs_that_fit(part: Term, most: int, ctx: int, spent: int) -> int:
            return last_true(lambda n: spent + self.spend(part, resource, ctx, n) <= limit, 0, most)

        return self.find_step(node, resource, runs_that_fit)

    def find_step(self, node: Term, resource: str, runs_to_pass: RunsToPass) -> StepInRun:
        """Goes down to one step of `node`, adding up what is spent before it."""
        ctx = spent = 0
        rounds, passed = [], []

        def go_past(part: Term, most: int) -> int:
            nonlocal ctx, spent
            times = runs_to_pass(part, most, ctx, spent)
            spent += self.spend(part, resource, ctx, times)
            ctx += times * whole(self._known[part].growth)
            passed.append((part, times))
            return times

        while True:
            match node:
                case Seq():
                    node = node.second if go_past(node.first, 1) else node.first
                case Loop():
                    rounds.append((node, go_past(node.body, whole(node.count) - 1) + 1))
                    node = node.body
                case Delegate():
                    ctx, node = ctx if node.grant is None else 0, node.body
                case Call() | Tool() | Skip():
                    return StepInRun(node, spent, self.spend(node, resource, ctx), rounds, passed)
                case Branch():
                    raise AssertionError("a straight term has no branch")
                case _:
                    assert_never(node)

"""A term that covers every walk of limited length through a graph whose vertices have costs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from calculus.core.checker import Summary, bound, summarise
from calculus.core.resources import Amount
from calculus.core.terms import Term
from calculus.scan import costs
from calculus.scan.python.machine import Machine

_EXACT_LENGTH, _BLOCK, _MOST_WORK = 50, 24, 4000
_Vertices: TypeAlias = frozenset[int]
_Edges: TypeAlias = list[list[int]]


class Walks(NamedTuple):
    term: Term
    needs_limit: bool  # a walk that calls models can go on for longer


def walks(
    m: Machine,
    starts: Sequence[Hashable],
    after: Mapping[Hashable, Sequence[Hashable]],
    cost: Mapping[Hashable, Term],
    limit: Amount,
) -> Walks:
    """`limit` counts vertices. Each candidate is sound; the checker says which is the least."""
    # Numbers are much quicker to look up than a graph's configurations.
    number = {vertex: index for index, vertex in enumerate(cost)}
    edges = [[number[later] for later in after[vertex]] for vertex in cost]
    return _walks(m, [number[start] for start in starts], edges, list(cost.values()), limit)


def _walks(m: Machine, starts: list[int], after: _Edges, cost: list[Term], limit: Amount) -> Walks:
    known: dict[Term, Summary] = {}

    @cache
    def measure(term: Term) -> tuple[Amount, ...]:
        found = bound(summarise(term, known))
        return tuple(found.get(resource, 0) for resource in ("calls", "usd", "steps"))

    cycles = _cycles(after)

    @cache
    def advance(layer: _Vertices, among: _Vertices) -> tuple[Term, _Vertices]:
        """The dearest vertex of a layer, and the next layer."""
        following = among.intersection(later for vertex in layer for later in after[vertex])
        return costs.either(cost[vertex] for vertex in sorted(layer)), following

    @cache
    def beyond(part: _Vertices) -> Term:
        onward = (later for vertex in sorted(part) for later in after[vertex] if later not in part)
        return costs.either(map(by_cycles, onward))

    @cache
    def by_cycles(vertex: int) -> Term:
        """Each cycle is given the whole limit."""
        alone = frozenset([vertex])
        if (cycle := cycles.get(vertex)) is None:
            return costs.seq([cost[vertex], beyond(alone)])
        return costs.seq([_by_layers(alone, cycle, advance, limit), beyond(cycle)])

    @cache
    def exactly(vertex: int, left: int) -> Term:
        if left <= 0:
            return costs.FREE
        return costs.seq([cost[vertex], costs.either(exactly(v, left - 1) for v in after[vertex])])

    candidates = [costs.either(map(by_cycles, starts))]
    is_ground = all(isinstance(n, int) for term in cost for n in measure(term))
    if isinstance(limit, int) and is_ground and (cycles or limit < len(cost)):
        if limit <= _EXACT_LENGTH and limit * len(cost) <= _MOST_WORK:
            candidates.append(costs.either(exactly(start, limit) for start in starts))
        elif _BLOCK * len(cost) <= _MOST_WORK:
            blocks, first = divmod(limit, _BLOCK)
            if not first:
                blocks, first = blocks - 1, _BLOCK
            layer = list(starts)
            for _ in range(first):
                layer = list(dict.fromkeys(later for vertex in layer for later in after[vertex]))
            block = costs.either(exactly(v, _BLOCK) for v in sorted(_reachable(layer, after)))
            lead = costs.either(exactly(start, first) for start in starts)
            candidates.append(costs.seq([lead, costs.repeat(blocks, block)]))
        else:
            candidates.append(
                _by_layers(frozenset(starts), frozenset(range(len(cost))), advance, limit)
            )
            m.note(
                "reason", "it has too many routes to compare, so each step counts at its dearest"
            )
    best = min(candidates, key=measure) if len(candidates) > 1 else candidates[0]
    return Walks(best, any(measure(cost[vertex])[0] != 0 for vertex in cycles))


def _reachable(starts: list[int], after: _Edges) -> set[int]:
    found, pending = set(starts), list(starts)
    while pending:
        fresh = [vertex for vertex in after[pending.pop()] if vertex not in found]
        found.update(fresh)
        pending += fresh
    return found


def _cycles(after: _Edges) -> dict[int, _Vertices]:
    """The strongly connected component of each vertex that is on a cycle (Tarjan's method)."""
    found: dict[int, _Vertices] = {}
    low: dict[int, int] = {}  # the lowest place on the stack that a vertex leads to
    stack: list[int] = []

    def visit(vertex: int) -> None:
        low[vertex] = place = len(stack)
        stack.append(vertex)
        for later in after[vertex]:
            if later not in low:
                visit(later)
            low[vertex] = min(low[vertex], low[later])
        if low[vertex] == place:
            component = frozenset(stack[place:])
            del stack[place:]
            low.update(dict.fromkeys(component, len(after)))
            if len(component) > 1 or vertex in after[vertex]:
                found.update(dict.fromkeys(component, component))

    for vertex in range(len(after)):
        if vertex not in low:
            visit(vertex)
    return found


def _by_layers(
    layer: _Vertices,
    among: _Vertices,
    advance: Callable[[_Vertices, _Vertices], tuple[Term, _Vertices]],
    limit: Amount,
) -> Term:
    """At each step, the dearest vertex that a walk can be at. These layers soon repeat."""
    if not isinstance(limit, int):
        return costs.repeat(limit, advance(among, among)[0])
    seen: dict[_Vertices, int] = {}
    terms: list[Term] = []
    while len(terms) < limit and layer not in seen:
        seen[layer] = len(terms)
        term, layer = advance(layer, among)
        terms.append(term)
    if len(terms) >= limit:
        return costs.seq(terms)
    lead, period = terms[: seen[layer]], terms[seen[layer] :]
    rounds, extra = divmod(limit - len(lead), len(period))
    return costs.seq([*lead, costs.repeat(rounds, costs.seq(period)), *period[:extra]])

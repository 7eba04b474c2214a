"""A term that covers every walk of limited length through a graph whose vertices have costs."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from calculus.core.checker import Summary, bound, summarise
from calculus.core.resources import Amount
from calculus.core.terms import Term
from calculus.scan import costs

_EXACT_LENGTH, _BLOCK, _MOST_WORK = 50, 24, 4000


class Walks(NamedTuple):
    term: Term
    needs_limit: bool  # a walk that calls models can go on for longer


def walks(
    starts: Sequence[Hashable],
    after: Mapping[Hashable, Sequence[Hashable]],
    cost: Mapping[Hashable, Term],
    limit: Amount,
) -> Walks:
    """`limit` counts vertices. Each candidate is sound; the checker says which is the least."""
    known: dict[Term, Summary] = {}

    def measure(term: Term) -> tuple[Amount, ...]:
        found = bound(summarise(term, known))
        return tuple(found.get(resource, 0) for resource in ("calls", "usd", "steps"))

    reach = {vertex: _reachable(after[vertex], after) for vertex in cost}
    cyclic = [vertex for vertex in cost if vertex in reach[vertex]]

    @cache
    def by_cycles(vertex: Hashable) -> Term:
        """Each cycle is given the whole limit."""
        cycle = [other for other in cyclic if other in reach[vertex] and vertex in reach[other]]
        onward = (
            later for member in cycle or [vertex] for later in after[member] if later not in cycle
        )
        own = (
            _by_layers(vertex, {v: [w for w in after[v] if w in cycle] for v in cycle}, cost, limit)
            if cycle
            else cost[vertex]
        )
        return costs.seq([own, costs.either(map(by_cycles, onward))])

    @cache
    def exactly(vertex: Hashable, left: int) -> Term:
        if left <= 0:
            return costs.FREE
        return costs.seq([cost[vertex], costs.either(exactly(v, left - 1) for v in after[vertex])])

    candidates = [costs.either(map(by_cycles, starts))]
    is_ground = all(isinstance(n, int) for term in cost.values() for n in measure(term))
    if isinstance(limit, int) and is_ground and (cyclic or limit < len(cost)):
        if limit <= _EXACT_LENGTH and limit * len(cost) <= _MOST_WORK:
            candidates.append(costs.either(exactly(start, limit) for start in starts))
        elif _BLOCK * len(cost) <= _MOST_WORK:
            blocks, first = divmod(limit, _BLOCK)
            if not first:
                blocks, first = blocks - 1, _BLOCK
            layer = list(starts)
            for _ in range(first):
                layer = list(dict.fromkeys(later for vertex in layer for later in after[vertex]))
            live = _reachable(layer, after)
            block = costs.either(exactly(vertex, _BLOCK) for vertex in cost if vertex in live)
            lead = costs.either(exactly(start, first) for start in starts)
            candidates.append(costs.seq([lead, costs.repeat(blocks, block)]))
    best = min(candidates, key=measure) if len(candidates) > 1 else candidates[0]
    return Walks(best, any(measure(cost[vertex])[0] != 0 for vertex in cyclic))


def _reachable(
    starts: Sequence[Hashable], after: Mapping[Hashable, Sequence[Hashable]]
) -> set[Hashable]:
    found, pending = set(starts), list(starts)
    while pending:
        fresh = [vertex for vertex in after[pending.pop()] if vertex not in found]
        found.update(fresh)
        pending += fresh
    return found


def _by_layers(
    start: Hashable,
    after: Mapping[Hashable, Sequence[Hashable]],
    cost: Mapping[Hashable, Term],
    limit: Amount,
) -> Term:
    """At each step, the dearest vertex that a walk can be at. These sets soon repeat."""
    if not isinstance(limit, int):
        return costs.repeat(limit, costs.either(cost[vertex] for vertex in after))
    seen: dict[frozenset[Hashable], int] = {}
    terms: list[Term] = []
    layer = frozenset([start])
    while len(terms) < limit and layer not in seen:
        seen[layer] = len(terms)
        terms.append(costs.either(cost[vertex] for vertex in after if vertex in layer))
        layer = frozenset(later for vertex in layer for later in after[vertex])
    if len(terms) >= limit:
        return costs.seq(terms)
    lead, period = terms[: seen[layer]], terms[seen[layer] :]
    rounds, extra = divmod(limit - len(lead), len(period))
    return costs.seq([*lead, costs.repeat(rounds, costs.seq(period)), *period[:extra]])

"""Walks of any graph, with no recursion."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def children_first(roots: Sequence[T], children: Callable[[T], Sequence[T]]) -> list[T]:
    """Each node that the roots lead to, once, and after its children except in a circle."""
    order: list[T] = []
    seen, pending = set[T](), [(root, False) for root in reversed(roots)]
    while pending:
        node, is_done = pending.pop()
        if is_done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            pending += [(node, True), *((child, False) for child in reversed(children(node)))]
    return order


def reached_bits(edges: Mapping[T, Iterable[T]], own: Mapping[T, int]) -> dict[T, int]:
    """For each node, its `own` bits and those of all that it leads to. It takes one strongly
    connected component at a time, in Kosaraju's order."""
    parents, found = defaultdict[T, list[T]](list), dict[T, int]()
    for node, children in edges.items():
        for child in children:
            parents[child].append(node)
    for first in reversed(children_first([*edges, *parents], parents.__getitem__)):
        if first not in found:
            component, bits, found[first] = [first], 0, 0
            for node in component:
                bits |= own.get(node, 0)
                for child in edges.get(node, ()):
                    if child not in found:
                        component.append(child)
                    bits |= found.setdefault(child, 0)
            found.update(dict.fromkeys(component, bits))
    return found

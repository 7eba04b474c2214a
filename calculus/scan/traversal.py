"""A depth-first walk of any graph, with no recursion."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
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

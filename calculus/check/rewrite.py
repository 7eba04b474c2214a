"""Terms made from other terms."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from types import MappingProxyType

from calculus import formula
from calculus.core.resources import Amount, Vector
from calculus.core.terms import (
    Call,
    Delegate,
    Loop,
    Term,
    Tool,
    children,
    postorder,
    with_children,
)


def instantiate(term: Term, values: Mapping[str, int]) -> dict[Term, Term]:
    """Each node of `term`, with `values` for its parameters."""

    @cache
    def amount(symbolic: Amount) -> Amount:
        return formula.substitute(symbolic, values)

    def vector(symbolic: Vector) -> Vector:
        return MappingProxyType({resource: amount(n) for resource, n in symbolic.items()})

    new: dict[Term, Term] = {}
    for old in postorder(term):
        node = with_children(old, new)
        match node if values else None:
            case Call(cost, rate, prompt, output, window, site):
                window = None if window is None else amount(window)
                node = Call(
                    vector(cost), vector(rate), amount(prompt), amount(output), window, site
                )
            case Tool(cost, result, site):
                node = Tool(vector(cost), amount(result), site)
            case Loop(count, body, site):
                node = Loop(amount(count), body, site)
            case Delegate(grant, result, body, site):
                node = Delegate(grant and vector(grant), amount(result), body, site)
        new[old] = node
    return new


def without_grants(term: Term, dropped: Collection[tuple[Term, str]]) -> Term:
    """`term` without some delegates' grants of some resources, so it is charged their bounds.

    The grants around them go too: those were checked by taking the inner ones at their word.
    """
    new: dict[Term, Term] = {}
    lost: dict[Term, set[str]] = {}
    for old in postorder(term):
        node = with_children(old, new)
        lost[old] = {resource for child in children(old) for resource in lost[child]}
        if isinstance(node, Delegate) and node.grant:
            lost[old] |= {resource for resource in node.grant if (old, resource) in dropped}
            kept = {r: amount for r, amount in node.grant.items() if r not in lost[old]}
            node = replace(node, grant=MappingProxyType(kept))
        new[old] = node
    return new[term]

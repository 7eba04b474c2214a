"""Rewrites terms: substitutes values for parameters, and removes grants."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from types import MappingProxyType
from typing import assert_never

from calculus import formula
from calculus.core import terms
from calculus.core.resources import Amount, Vector
from calculus.core.terms import Branch, Call, Delegate, Loop, Seq, Skip, Term, Tool


def instantiate(term: Term, values: Mapping[str, int]) -> dict[Term, Term]:
    """Each node of `term`, with `values` for its parameters."""
    if not values:
        return {node: node for node in terms.postorder(term)}

    @cache
    def amount(symbolic: Amount) -> Amount:
        return formula.substitute(symbolic, values)

    def vector(symbolic: Vector) -> Vector:
        return MappingProxyType({resource: amount(n) for resource, n in symbolic.items()})

    new: dict[Term, Term] = {}
    for old in terms.postorder(term):
        node = terms.with_children(old, new)
        match node:
            case Call(cost, rate, prompt, output, window, site):
                window = None if window is None else amount(window)
                prompt, output = amount(prompt), amount(output)
                node = Call(vector(cost), vector(rate), prompt, output, window, site)
            case Tool(cost, result, site):
                node = Tool(vector(cost), amount(result), site)
            case Loop(count, body, site):
                node = Loop(amount(count), body, site)
            case Delegate(grant, result, body, site):
                node = Delegate(grant and vector(grant), amount(result), body, site)
            case Seq() | Branch() | Skip():
                pass
            case _:
                assert_never(node)
        new[old] = node
    return new


def without_grants(term: Term, dropped: Collection[tuple[Term, str]]) -> Term:
    """`term` without some delegates' grants of some resources, so it is charged their bounds.

    The grants around them go too: those were checked by taking the inner ones at their word.
    """
    new: dict[Term, Term] = {}
    lost: dict[Term, set[str]] = {}
    for old in terms.postorder(term):
        node = terms.with_children(old, new)
        lost[old] = {resource for child in terms.children(old) for resource in lost[child]}
        if isinstance(node, Delegate) and node.grant:
            lost[old] |= {resource for resource in node.grant if (old, resource) in dropped}
            kept = {r: amount for r, amount in node.grant.items() if r not in lost[old]}
            node = replace(node, grant=MappingProxyType(kept))
        new[old] = node
    return new[term]

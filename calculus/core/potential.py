"""What a term can add to the conversation and what it can spend, by plain recursion.

`potential` is the specification: it unrolls loops. `checker` bounds it in closed form.
"""

from __future__ import annotations

from typing import assert_never

from calculus.core.resources import Amount, greater, lesser, whole
from calculus.core.terms import Branch, Call, Delegate, Loop, Seq, Skip, Term, Tool, postorder


def growth(term: Term, known: dict[Term, Amount] | None = None) -> Amount:
    """The most that `term` adds to its thread's conversation. `known` keeps earlier answers."""
    known = {} if known is None else known
    for node in postorder(term, known):
        match node:
            case Seq():
                known[node] = known[node.first] + known[node.second]
            case Call():
                known[node] = node.prompt + node.output
            case Tool() | Delegate():
                known[node] = node.result
            case Branch():
                known[node] = greater(known[node.first], known[node.second])
            case Loop():
                known[node] = node.count * known[node.body]
            case Skip():
                known[node] = 0
            case _:
                assert_never(node)
    return known[term]


def sent(call: Call, ctx: Amount) -> Amount:
    """The most tokens that `call` sends from a conversation of `ctx`."""
    wanted = ctx + call.prompt
    return wanted if call.window is None else lesser(call.window, wanted)


def cap(step: Call | Tool, ctx: int) -> dict[str, int]:
    """The most that one step spends from a conversation of `ctx`."""
    most = {resource: whole(amount) for resource, amount in step.cost.items()}
    if isinstance(step, Call):
        for resource, rate in step.rate.items():
            most[resource] = most.get(resource, 0) + whole(rate * sent(step, ctx))
    return most


def potential(term: Term, ctx: int, resource: str) -> int:
    """An upper bound on what `term` and its delegates spend, if every grant holds."""
    match term:
        case Skip():
            return 0
        case Call() | Tool():
            return cap(term, ctx).get(resource, 0)
        case Seq(first, second):
            later = ctx + whole(growth(first))
            return potential(first, ctx, resource) + potential(second, later, resource)
        case Branch(first, second):
            return max(potential(first, ctx, resource), potential(second, ctx, resource))
        case Loop(count, body):
            stride = whole(growth(body))
            return sum(potential(body, ctx + i * stride, resource) for i in range(whole(count)))
        case Delegate(grant, _, body):
            if grant is None:
                return potential(body, ctx, resource)
            return whole(grant[resource]) if resource in grant else potential(body, 0, resource)
    assert_never(term)

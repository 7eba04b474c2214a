"""Computes the bound of a term that has no parameters, and checks claims against it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from calculus import units
from calculus.core.checker import Summary, bound, obligations, summarise
from calculus.core.resources import whole
from calculus.core.terms import Call, Term, postorder
from calculus.errors import LimitError
from calculus.formats.certificate import Claim

WORK = 10_000_000  # nodes times resources, over a whole certificate
_DIGITS = 4000  # on the way to a bound, which has fewer
_LARGEST = 10**_DIGITS


def _summaries(term: Term) -> dict[Term, Summary]:
    """Stops at the first vast number, since each loop around it would multiply it again."""
    known: dict[Term, Summary] = {}
    for node in postorder(term):
        growth, ignoring, filling = summarise(node, known)
        lines = (*ignoring.values(), *filling.values(), (growth,))
        if any(whole(amount) >= _LARGEST for line in lines for amount in line):
            raise LimitError(f"working out the bound needs numbers of over {_DIGITS:,} digits")
    return known


def stated_bound(
    term: Term, budget: Mapping[str, int], known: dict[Term, Summary] | None = None
) -> dict[str, int | None]:
    """For the resources that the term or budget names. A model call is never taken to be free."""
    known = known or _summaries(term)
    calls = [node for node in known if isinstance(node, Call)]
    uncapped = [r for r in ("usd", "tokens") if any(r not in call.cost for call in calls)]
    most = {resource: whole(amount) for resource, amount in bound(known[term]).items()}
    return {**dict.fromkeys(budget, 0), **most, **dict.fromkeys(uncapped)}


def describe(resource: str, amount: int | None) -> str:
    return f"no bound on `{resource}`" if amount is None else units.quantity(resource, amount)


def work(claims: Sequence[Claim]) -> int:
    return sum(len(postorder(claim.term)) * len(claim.resources) for claim in claims)


def faults(claims: Sequence[Claim]) -> Iterator[str]:
    """Each way in which a claim does not follow from its own term."""
    if work(claims) > WORK:
        raise LimitError(f"its nodes times its resources come to over {WORK:,}")
    for claim in claims:
        yield from (f"`{claim.name}`: {fault}" for fault in _faults(claim))


def _faults(claim: Claim) -> Iterator[str]:
    known = _summaries(claim.term)
    for resource, need, limit, delegate in obligations(claim.term, claim.budget, known):
        if whole(need) > whole(limit):
            needed, allowed = (units.quantity(resource, n) for n in (need, limit))
            yield f"can reach {needed}, over {'a grant' if delegate else 'the budget'} of {allowed}"
    found = stated_bound(claim.term, claim.budget, known)
    for resource in claim.budget:
        if found[resource] is None:
            yield f"the budget limits `{resource}`, but a call has no cap on it"
    for resource in sorted(found.keys() | claim.bound.keys()):
        stated, true = (
            describe(resource, side[resource]) if resource in side else f"nothing of `{resource}`"
            for side in (claim.bound, found)
        )
        if stated != true:
            yield f"the bound states {stated}, but the term gives {true}"

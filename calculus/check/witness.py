"""Finds a costly run: one side of each branch, every loop in full and every step at its cap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, assert_never

from calculus.check.meter import Meter, straight_delegate
from calculus.check.rewrite import instantiate
from calculus.check.search import LARGEST_BOUND
from calculus.check.weights import Weight, weigh, weighted_cost
from calculus.core import derived, terms
from calculus.core.checker import Summary, bound, summarise
from calculus.core.resources import Amount, whole
from calculus.core.terms import Branch, Call, Delegate, Loop, Seq, Skip, Term, Tool
from calculus.errors import LimitError
from calculus.syntax.source import Source

Trace: TypeAlias = list[dict[str, Any]]


class Witness:
    """A run of `term` at `params` that spends much of `resources[0]`; later ones break ties.

    With `through`, the run takes the branches that lead to that node.
    """

    def __init__(
        self,
        term: Term,
        params: Mapping[str, int],
        resources: Sequence[str],
        known: dict[Term, Summary],
        through: Term | None = None,
    ) -> None:
        self.resource, self.params, self.known = resources[0], params, known
        self._ground = instantiate(term, params)
        self.term = self._ground[term]
        summary = summarise(self.term, known)
        self._order = terms.postorder(self.term)
        self._target = self._ground[through] if through else None
        branching = any(isinstance(node, Branch) for node in self._order)
        self._weights = weigh(self.term, known, self.resource) if branching else {}
        self.takes_first, self._straight, self.meter = self._choose(resources, foresight=True)
        if branching and self._spend() < whole(bound(summary).get(self.resource, 0)):
            # Windows can make a longer conversation cost less than it seems to.
            kept, kept_spend = (self.takes_first, self._straight, self.meter), self._spend()
            self.takes_first, self._straight, self.meter = self._choose(resources, foresight=False)
            if self._spend() <= kept_spend:
                self.takes_first, self._straight, self.meter = kept
        self.spend = {r: self.meter.spend(self.straight(term), r) for r in resources}
        if max(self.spend.values()) > LARGEST_BOUND:
            raise LimitError("the run spends too much to print")

    def straight(self, node: Term) -> Term:
        """A node of the original term, with its branches resolved as this run takes them."""
        return self._straight[self._ground[node]]

    def goes_first(self, branch: Branch) -> bool:
        """Whether this run takes the first side of a branch of the original term."""
        return self.takes_first[self._ground[branch]]

    def _spend(self) -> int:
        return self.meter.spend(self._straight[self.term], self.resource)

    def _choose(
        self, resources: Sequence[str], foresight: bool
    ) -> tuple[dict[Term, bool], dict[Term, Term], Meter]:
        takes_first: dict[Term, bool] = {}
        straight: dict[Term, Term] = {}
        forked: dict[Term, Amount] = {}  # what a node's forks add, for the join that follows
        leading = {self._target}

        def rank(side: Term, weight: Weight) -> tuple[int, ...]:
            summary = summarise(straight[side], self.known)
            main, *others = (weighted_cost(summary, weight, r) for r in resources)
            later = weight.resent * whole(summary.growth) if foresight else 0
            return (side in leading, main + later, *others, whole(summary.growth))

        for node in self._order:
            if self._target and not leading.isdisjoint(terms.children(node)):
                leading.add(node)
            new = terms.with_children(node, straight)
            match node:
                case Seq():
                    if node.first in forked and node.second in forked:
                        forked[node] = forked[node.first] + forked[node.second]
                    elif node.first in forked:
                        # The join appends what these branches added, not the most that any could.
                        new = Seq(straight[node.first], derived.join(forked[node.first]), node.site)
                case Loop() if node.body in forked:
                    forked[node] = node.count * forked[node.body]
                case Call() | Tool() | Loop() | Skip():
                    pass
                case Branch():
                    weight = self._weights[node]
                    takes_first[node] = rank(node.first, weight) >= rank(node.second, weight)
                    new = straight[node.first if takes_first[node] else node.second]
                case Delegate() if node.grant is None:
                    forked[node] = summarise(straight[node.body], self.known).growth
                case Delegate():
                    new = straight_delegate(node, straight[node.body], self.known)
                case _:
                    assert_never(node)
            straight[node] = new
        return takes_first, straight, Meter(straight[self.term], self.known)

    def trace(self, source: Source) -> Trace:
        """The run as data. Loops stay folded, and each routine is written out once."""
        written: dict[Term, int] = {}
        counts: Counter[str] = Counter()

        def entries(term: Term) -> Trace:
            found: Trace = []
            pending = [term]
            while pending:
                node = pending.pop()
                site = node.site
                entry: dict[str, Any]
                match node:
                    case Seq() if site.form != "routine":
                        pending += [node.second, node.first]
                        continue
                    case Seq() if node in written:
                        entry = {"run": site.name, "instance": written[node]}
                    case Seq():
                        counts[site.label] += 1
                        written[node] = counts[site.label]
                        entry = {"run": site.name, "instance": written[node]}
                        entry["body"] = entries(node.first)
                    case Call() | Tool() if site != derived.JOIN:
                        entry = {"step": site.label}
                    case Call() | Tool() | Skip():
                        continue
                    case Branch():
                        entry = {"if": site.name, "taken": self.takes_first[node]}
                        pending.append(node.first if self.takes_first[node] else node.second)
                    case Loop():
                        entry = {"repeat": node.count, "body": entries(node.body)}
                    case Delegate():
                        entry = {"thread": site.label, "body": entries(node.body)}
                    case _:
                        assert_never(node)
                found.append({**entry, "line": source.line(site.start)})
            return found

        return entries(self.term)

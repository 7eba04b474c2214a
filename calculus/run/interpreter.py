"""Steps a term through the core semantics, for simulated and real runs alike.

It adds only the waiting that `par`, `fanout` and `pick` need, and makes no choice of its own. The
caller picks one of the `ready` threads, looks at what is `next` in it, and makes a `move`.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from calculus import units
from calculus.core import derived
from calculus.core.potential import cap
from calculus.core.resources import Vector, whole
from calculus.core.semantics import Config, Move, refusal, step
from calculus.core.terms import Call, Delegate, Loop, Site, Term, Tool, children

Observer: TypeAlias = Callable[[int, Move, Term], None]
"""Told of each move once it is made: the thread, the move and the term that it applied to."""


class Interpreter:
    """A run in progress: its threads, and which of them are ready to move."""

    def __init__(self, term: Term, limits: Vector, observer: Observer | None = None) -> None:
        self._observer = observer
        self.config = Config(term, limits)
        self.ready = [0]  # newest last
        self._sites: dict[int, Site] = {}  # of the delegate that started each thread
        self._forked_at: dict[int, int] = {}  # each running fork's conversation at its start
        self._running_forks: Counter[int] = Counter()
        self._added_by_forks: Counter[int] = Counter()
        self._unpicked: defaultdict[int, list[int]] = defaultdict(list)
        self._waiting: set[int] = set()

    def next(self, thread: int) -> Term:
        stack = self.config.threads[thread].stack
        assert stack is not None, "a ready thread has something to do"
        return stack[0]

    def cap(self, thread: int) -> dict[str, int]:
        term = self.next(thread)
        assert isinstance(term, (Call, Tool))
        return cap(term, self.config.threads[thread].ctx)

    def refusal(self, thread: int) -> str | None:
        """Why the thread's next step may not start, if its cap does not fit."""
        most = self.cap(thread)
        if (refused := refusal(self.config, thread, most)) is None:
            return None
        owner, resource = refused
        limit = whole(self.config.threads[owner].grant[resource])
        left = units.show(resource, limit - self.config.spent[owner].get(resource, 0))
        allowance = f"the grant of `{self._sites[owner].label}`" if owner else "the budget"
        label = self.next(thread).site.label
        needs = f"`{label}` can spend {units.quantity(resource, most[resource])}"
        return f"{needs}, and {allowance} has {left} left of {units.show(resource, limit)}"

    def move(self, thread: int, move: Move) -> None:
        term = self.next(thread)
        self._step(thread, move)
        if move.rule == "spawn":
            assert isinstance(term, Delegate)
            child = len(self.config.threads) - 1
            self._sites[child] = term.site
            if term.grant is None:
                self._forked_at[child] = self.config.threads[child].ctx
            if term.site.form != "pick":
                self._start(thread, child)
                return
            self._unpicked[thread].append(child)
        self._update_ready(thread)

    def unpicked(self, thread: int) -> list[int]:
        """The statements of a `pick` that the thread, now at its join, has yet to run."""
        return self._unpicked.get(thread, [])

    def pick(self, thread: int, child: int) -> None:
        self._unpicked[thread].remove(child)
        self._start(thread, child)

    def join(self, thread: int) -> None:
        """Appends what the forks added. Statements of a `pick` that were not picked are left."""
        for child in self._unpicked.pop(thread, []):
            self._step(child, Move("leave"))
        self.move(thread, Move("perform", added=self._added_by_forks.pop(thread, 0)))

    def _step(self, thread: int, move: Move) -> None:
        term = self.next(thread)
        step(self.config, thread, move)
        if self._observer:
            self._observer(thread, move, term)

    def _start(self, parent: int, child: int) -> None:
        if child in self._forked_at:
            self._running_forks[parent] += 1
        self._update_ready(parent)
        self.ready.append(child)

    def _update_ready(self, thread: int) -> None:
        """Takes the thread out of `ready` if it has ended, or has come to a join too soon."""
        stack, ctx, owners, _ = self.config.threads[thread]
        if stack is None:
            self.ready.remove(thread)
            if thread in self._forked_at:
                parent = owners[1]
                self._added_by_forks[parent] += ctx - self._forked_at.pop(thread)
                self._running_forks[parent] -= 1
                if not self._running_forks[parent] and parent in self._waiting:
                    self._waiting.remove(parent)
                    self.ready.append(parent)
        elif stack[0].site is derived.JOIN and self._running_forks[thread]:
            self.ready.remove(thread)
            self._waiting.add(thread)

    def remaining_steps(self, first: int) -> Iterator[Site]:
        """Every step that some thread could still take, once each, starting with thread `first`."""
        threads, terms = self.config.threads, []
        for index in dict.fromkeys([*threads[first].owners, *range(len(threads))]):
            stack = threads[index].stack
            while stack is not None:
                terms.append(stack[0])
                stack = stack[1]
        return (node.site for node in steps_in(terms))


def steps_in(terms: Sequence[Term]) -> Iterator[Term]:
    """The calls and tools that the terms can reach, in order, one for each place in the text."""
    seen: set[object] = set()
    pending = list(reversed(terms))
    while pending:
        node = pending.pop()
        if node in seen or (isinstance(node, Loop) and node.count == 0):
            continue
        seen.add(node)
        pending += reversed(children(node))
        if node.site.form in ("call", "tool") and node.site not in seen:
            seen.add(node.site)
            yield node

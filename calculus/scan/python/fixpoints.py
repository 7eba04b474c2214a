"""Runs code any number of times, by widening the state until another round adds nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from calculus.core.terms import Term
from calculus.scan.python.heap import Slot
from calculus.scan.python.state import EVERY_EXIT, Exit, Exits, Mark, Path, State
from calculus.scan.python.values import MISSING, NONE, Value, join
from calculus.scan.python.widening import widen

_LEAVING: tuple[Exit, ...] = ("return", "raise", "break")


class Fixpoints(State):
    def take_step(self) -> None:
        """Counts a unit of work, and raises `LimitError` if there has been too much."""

    def settle(self, round_: Callable[[], Value], again: list[Path] | None = None) -> Exits:
        """Widens the state until it covers any number of rounds. Returns how one can then end.

        A round may also start from the paths that the last one has put in `again`.
        """
        began = self.mark().time
        while True:
            self.take_step()
            exits, reads = self.reading(lambda: self.catch(EVERY_EXIT, round_))
            ends = [
                *exits.paths.get("normal", ()),
                *exits.paths.get("continue", ()),
                *(again or ()),
            ]
            changed = self._widen(exits.mark, ends, began) if ends else {}
            summaries = {s for s in self.new_summaries if not self.is_recent(s, exits.mark.time)}
            self.new_summaries.clear()
            leaving = [path for kind in _LEAVING for path in exits.paths.get(kind, ())]
            # Another round can differ only by what it reads of the state that it starts from.
            if not (
                (again and changed)
                or any(
                    (*slot, id(old)) in reads or any(slot in p.changes for p in leaving)
                    for slot, old in changed.items()
                )
                or (summaries and any(slots in summaries for slots, _, _ in reads))
            ):
                return exits

    def _widen(self, mark: Mark, paths: Sequence[Path], began: int) -> dict[Slot, Value | None]:
        """Makes the state cover the ends of `paths`. Returns the old values that it changed."""
        before = {slot: slot[0].peek(slot[1]) for path in paths for slot in path.changes}
        self.merge(mark, paths)
        del self.cost[mark.costs :]
        after = {
            (slots, key): slots.peek(key) or NONE
            for (slots, key), old in before.items()
            if not self.is_recent(slots, mark.time) and (old is not None or slots.shows_missing)
        }
        # From the old values, since widening one slot may add an object's contents to another.
        for slot in after:
            self.store(*slot, before[slot] or MISSING)

        def widen_all() -> None:
            for (slots, key), value in after.items():
                if (wider := widen(self, slots.peek(key) or NONE, value)) is not slots.peek(key):
                    self.store(slots, key, wider)

        outer, self.loop_began = self.loop_began, began
        try:
            _, changed = self.overwriting(widen_all)
        finally:
            self.loop_began = outer
        return {
            slot: before.get(slot, old)
            for slot, old in changed.items()
            if not self.is_recent(slot[0], mark.time)
        }

    def repeatedly(self, work: Callable[[], Value]) -> tuple[Value, Term]:
        """Runs `work` any number of times. Returns its value, and the most that a run costs."""
        results: list[tuple[Value, Term]] = []

        def once() -> Value:
            results[:] = [self.costed(work)]
            return NONE

        self.settle(once)
        return results[0]

    def recursively(self, work: Callable[[Callable[[], None]], Value]) -> tuple[Value, Term]:
        """As `repeatedly`. `work` is given a function to call wherever it would run itself."""
        results: list[tuple[Value, Term]] = []
        entries: list[Path] = []  # how the state may be when an inner run starts
        first = self.branch_here()

        def once() -> Value:
            entries.clear()
            start, so_far = self.branch_here(), self.path(first).changes
            round_ = self.catching[-1]

            def recur() -> None:
                entries.append(self.path(start))
                round_.latest[0] = self.branch_here().time
                for (slots, key), value in so_far.items():  # what an inner run may leave
                    self.store(slots, key, join(slots.peek(key) or value, value))

            results[:] = [self.costed(partial(work, recur))]
            return NONE

        self.settle(once, entries)
        return results[0]

"""The heap and the cost so far along one path, and how paths part and meet.

Writes are logged, so a branch can be run, recorded as a `Path`, undone, and merged with others. An
object that is younger than every open branch and every recorded path needs no log.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias, TypeVar

from calculus.core.terms import Term
from calculus.scan import costs
from calculus.scan.python.heap import Heap, Reads, Slot, Slots
from calculus.scan.python.values import MISSING, NEVER, NONE, OneOf, Value, join
from calculus.scan.python.widening import summarised

T = TypeVar("T")
Exit: TypeAlias = Literal["normal", "return", "raise", "break", "continue"]
EVERY_EXIT: tuple[Exit, ...] = ("return", "raise", "break", "continue")
BREAK: tuple[Exit, ...] = ("break",)
CONTINUE: tuple[Exit, ...] = ("continue",)
RAISE: tuple[Exit, ...] = ("raise",)
_MOST_OPTIONS = 16  # that a slot may hold before its instances are summarised


class Mark(NamedTuple):
    writes: int
    costs: int
    time: int


class Path(NamedTuple):
    """What one way through has changed and cost since a mark."""

    changes: dict[Slot, Value]
    cost: tuple[Term, ...]
    value: Value


class Ended(BaseException):
    """This path has been recorded by whatever it leaves to, and goes no further."""


class Exits(NamedTuple):
    mark: Mark
    kinds: Collection[Exit]
    paths: dict[Exit, list[Path]]
    latest: list[int]  # when the last of them was recorded
    undone: list[tuple[Slots, Any, Value | None]] | None = None  # if it keeps a history


class State(Heap):
    def __init__(self) -> None:
        super().__init__()
        self.cost: list[Term] = []
        self.catching: list[Exits] = []
        self.deferred: list[Any] = []  # lazy code, in the order of its making
        self.imagined_from = 0  # how much of that is older than the current `imagining`

    @property
    def is_hurried(self) -> bool:
        """Whether to give up some precision for speed."""
        return False

    def spend(self, term: Term) -> None:
        if term is not costs.FREE:
            self.cost.append(term)

    def mark(self) -> Mark:
        self.time += 1
        return Mark(len(self.trail), len(self.cost), self.time)

    def branch_here(self) -> Mark:
        mark = self.mark()
        self.barrier = mark.time
        return mark

    def _lower_barrier(self, outer: int, mark: Mark) -> None:
        recorded = self.barrier > mark.time
        self.barrier = (
            max(outer, *(exits.latest[0] for exits in self.catching), 0) if recorded else outer
        )

    def path(self, mark: Mark, value: Value = NONE) -> Path:
        changes = {
            (s, key): s.peek(key) or NONE
            for s, key, _ in self.trail[mark.writes :]
            if not s.is_gone
        }
        return Path(changes, tuple(self.cost[mark.costs :]), value)

    def undo(self, mark: Mark, *, is_real: bool = True) -> None:
        trail = self.trail
        for exits in self.catching if is_real and len(trail) > mark.writes else ():
            if exits.undone is not None:
                exits.undone.extend(trail[mark.writes :])
        for _ in range(len(trail) - mark.writes):
            slots, key, old = trail.pop()
            if old is None:
                del slots[key]
            else:
                slots[key] = old
        del self.cost[mark.costs :]

    def merge(self, mark: Mark, paths: Sequence[Path]) -> Value:
        """Goes on from any of the paths. The state must be as it was at `mark`."""
        if not paths:
            raise Ended
        if len(paths) == 1:
            for (slots, key), value in paths[0].changes.items():
                self.store(slots, key, value)
            self.cost += paths[0].cost
            return paths[0].value
        changed: dict[Slot, list[Value]] = {}
        for path in paths:
            for slot, value in path.changes.items():
                changed.setdefault(slot, []).append(value)
        crowded: list[Slot] = []
        for (slots, key), found in changed.items():
            if slots.is_gone:
                continue
            if len(found) < len(paths):
                if (base := slots.peek(key)) is not None:
                    found.append(base)
                elif slots.shows_missing and slots.born < mark.time:
                    found.append(MISSING)
            self.store(slots, key, joined := join(*found))
            if type(joined) is OneOf and len(joined.options) > _MOST_OPTIONS:
                crowded.append((slots, key))
        self.cost += either([path.cost for path in paths])
        for slots, key in crowded if self.is_hurried else ():
            self.store(slots, key, summarised(self, slots.peek(key, NEVER)))
        return join(*(path.value for path in paths))

    def choose(self, ways: Sequence[Callable[[], Value]]) -> Value:
        """Goes each way, and on from all of them."""
        if len(ways) == 1:
            return ways[0]()
        outer, mark, paths = self.barrier, self.branch_here(), []
        for way in ways:
            with suppress(Ended):
                paths.append(self.path(mark, way()))
            self.undo(mark)
        self._lower_barrier(outer, mark)
        return self.merge(mark, paths)

    def for_any(self, things: Iterable[T], use: Callable[[T], Value]) -> Value:
        """Uses any one of the things, and goes on from all of them."""
        return self.choose([partial(use, thing) for thing in things])

    def leave(self, kind: Exit, value: Value = NONE) -> NoReturn:
        for exits in reversed(self.catching):
            if kind in exits.kinds:
                exits.paths.setdefault(kind, []).append(self.path(exits.mark, value))
                exits.latest[0] = self.branch_here().time
                break
        raise Ended

    def catch(
        self, kinds: Collection[Exit], work: Callable[[], Value], *, history: bool = False
    ) -> Exits:
        """Every way that `work` ends, by kind. The state is put back as it was.

        With `history`, there is also a `raise` from any point on the way, at the whole cost.
        """
        outer = self.barrier
        exits = Exits(self.branch_here(), kinds, {}, [0], [] if history else None)
        if (value := self._attempt(exits, work)) is not None:
            exits.paths["normal"] = [self.path(exits.mark, value)]
        if history:
            passed = self._passed(exits)
            ends = [path for paths in exits.paths.values() for path in paths]
            partway = Path({slot: join(*values) for slot, values in passed.items()}, (), NONE)
            exits.paths["raise"] = [partway, *ends]
        self.undo(exits.mark)
        self._lower_barrier(outer, exits.mark)
        return exits

    def _passed(self, exits: Exits) -> dict[Slot, list[Value]]:
        passed: dict[Slot, list[Value]] = {}
        for slots, key, old in (*self.trail[exits.mark.writes :], *(exits.undone or ())):
            if old is not None and not slots.is_gone:
                passed.setdefault((slots, key), []).append(old)
        return passed

    def passing(self, work: Callable[[], T]) -> tuple[T, dict[Slot, list[Value]]]:
        """Also returns every value that `work` wrote over, on any path."""
        self.catching.append(exits := Exits(self.mark(), (), {}, [0], []))
        try:
            return work(), self._passed(exits)
        finally:
            self.catching.pop()

    def _attempt(self, exits: Exits, work: Callable[[], Value]) -> Value | None:
        self.catching.append(exits)
        try:
            return work()
        except Ended:
            return None
        finally:
            self.catching.pop()

    def through(
        self,
        kinds: Collection[Exit],
        work: Callable[[], Value],
        scope: Callable[[], object] | None = None,
    ) -> Value | None:
        """Goes on from every way that `work` ends. Returns None if all of them are a `raise`.

        `scope` is called before the paths are merged.
        """
        outer, exits = self.barrier, Exits(self.mark(), kinds, {}, [0])
        value = self._attempt(exits, work)
        if scope:
            scope()
        if not exits.paths:
            if value is None:
                raise Ended
            return value
        raised = exits.paths.pop("raise", [])
        paths = [path for found in exits.paths.values() for path in found]
        paths += [] if value is None else [self.path(exits.mark, value)]
        self.undo(exits.mark)
        self._lower_barrier(outer, exits.mark)
        value = self.merge(exits.mark, [*paths, *(path._replace(value=NEVER) for path in raised)])
        return value if paths else None

    def pass_on(self, exits: Exits, then: Callable[[Exit], object] = lambda kind: None) -> Value:
        """Takes each caught exit after all, having done `then` on the way."""

        def way(kind: Exit) -> Value:
            value = self.merge(exits.mark, exits.paths[kind])
            then(kind)
            return value if kind == "normal" else self.leave(kind, value)

        return self.for_any(exits.paths, way)

    def costed(self, work: Callable[[], Value]) -> tuple[Value, Term]:
        """Runs `work`, and returns its cost unspent. The value is `NEVER` if it always raises."""
        start = len(self.cost)
        value = self.through(RAISE, work)
        cost = costs.seq(self.cost[start:]) if len(self.cost) > start else costs.FREE
        del self.cost[start:]
        return NEVER if value is None else value, cost

    def reading(self, work: Callable[[], T]) -> tuple[T, Reads]:
        """Also returns what `work` read of the state that was there before it."""
        outer = self.reads, self.round_began
        self.reads, self.round_began = {}, self.mark().time
        try:
            return work(), self.reads
        finally:
            reads, (self.reads, self.round_began) = self.reads, outer
            began = self.round_began
            self.reads.update({read: None for read in reads if read[0].born < began})

    def overwriting(self, work: Callable[[], T]) -> tuple[T, dict[Slot, Value | None]]:
        """Also returns the values that `work` wrote over."""
        outer, mark = self.barrier, self.branch_here()
        try:
            result = work()
        finally:
            written = self.trail[mark.writes :]
            self._lower_barrier(outer, mark)
            self.trail[mark.writes :] = [w for w in written if w[0].born < self.barrier]
        return result, {(s, key): old for s, key, old in reversed(written) if s.born < mark.time}

    def imagining(self, work: Callable[[], T]) -> T:
        """Runs `work`, and keeps only the objects that it makes. No exit may leave it."""
        outer = self.barrier, self.touched, self.imagined_from
        self.touched, self.imagined_from = [], len(self.deferred)
        mark = self.branch_here()
        try:
            return work()
        finally:
            changes = self.path(mark).changes
            self.undo(mark, is_real=False)
            for (slots, key), value in changes.items():
                if slots.born >= mark.time:
                    slots[key] = value
            self.barrier, self.touched, self.imagined_from = outer

    def attend(self) -> None:
        """Tells pending lazy code of the writes to what it read."""
        while self.touched:
            changed: dict[Any, list[Slot]] = {}
            for slots, key in dict.fromkeys(self.touched):
                for watcher in (slots.watchers or {}).get(key, ()):
                    if watcher.number >= self.imagined_from and watcher.is_pending:
                        changed.setdefault(watcher, []).append((slots, key))
            self.touched.clear()
            for watcher, written in changed.items():
                self.check_fuel()
                watcher.notice(self, written)

    def check_fuel(self) -> None:
        """Raises `LimitError` if there has been too much work."""


def either(histories: Iterable[tuple[Term, ...]]) -> list[Term]:
    """One cost for several paths. What they share stays outside the branch."""
    longest: list[tuple[Term, ...]] = []
    for history in sorted(dict.fromkeys(histories), key=len, reverse=True):
        if not any(other[: len(history)] == history for other in longest):
            longest.append(history)
    if len(longest) <= 1:
        return list(longest[0]) if longest else []
    shared = 0
    while all(history[shared] is longest[0][shared] for history in longest):
        shared += 1
    return [*longest[0][:shared], costs.either(costs.seq(history[shared:]) for history in longest)]

"""The heap and the cost so far along one path, and how paths part and meet.

Writes are logged, so a branch can be run, recorded as a `Path`, undone, and merged with others. An
object that is younger than every open branch and every recorded path needs no log.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias, TypeVar, cast

from calculus.core.terms import Term
from calculus.scan import costs
from calculus.scan.python.values import FOREIGN, MISSING, NEVER, NONE, Items, Value, join
from calculus.scan.python.widening import widen

T = TypeVar("T")
Exit: TypeAlias = Literal["normal", "return", "raise", "break", "continue"]
EVERY_EXIT: tuple[Exit, ...] = ("return", "raise", "break", "continue")
BREAK: tuple[Exit, ...] = ("break",)
CONTINUE: tuple[Exit, ...] = ("continue",)
RAISE: tuple[Exit, ...] = ("raise",)
_LEAVING: tuple[Exit, ...] = ("return", "raise", "break")
_ROUNDS = 5


class Slots(dict[Any, Value]):
    """A scope's variables, or an object's attributes or contents."""

    __slots__ = ("_state", "born", "is_gone", "shows_missing", "watchers")
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__
    __ne__ = object.__ne__

    peek = dict.get  # reads without the interpreted code depending on it

    def __init__(self, state: State, born: int, shows_missing: bool = False) -> None:
        self._state, self.born, self.shows_missing, self.is_gone = state, born, shows_missing, False
        self.watchers: dict[Any, list[Any]] | None = None  # the lazy code that read each key

    def get(self, key: Any, default: Any = None) -> Any:
        value = self.peek(key)
        if self.born < self._state.round_began:
            self._state.reads.add((self, key, id(value)))
        return default if value is None else value

    def __getitem__(self, key: Any) -> Value:
        return self.get(key)  # type: ignore[no-any-return]


class Mark(NamedTuple):
    writes: int
    costs: int
    time: int


class Path(NamedTuple):
    """What one way through has changed and cost since a mark."""

    changes: dict[tuple[Slots, Any], Value]
    cost: tuple[Term, ...]
    value: Value


class Ended(BaseException):
    """This path has been recorded by whatever it leaves to, and goes no further."""


class Exits(NamedTuple):
    mark: Mark
    kinds: Collection[Exit]
    paths: dict[Exit, list[Path]]
    latest: list[int]  # when the last of them was recorded


class State:
    def __init__(self) -> None:
        self.trail: list[tuple[Slots, Any, Value | None]] = []
        self.cost: list[Term] = []
        self.catching: list[Exits] = []
        self.importing = 0
        self._time = self.round_began = 0
        self.reads: set[tuple[Slots, Any, int]] = set()  # by the current round of a loop
        self.barrier = 1  # writes to what was born before this are logged
        self.touched: list[tuple[Slots, Any]] = []  # watched, and written since `lazy.attend`
        self.deferred: list[Any] = []  # lazy code, in the order of its making
        self.imagined_from = 0  # how much of that is older than the current `imagining`

    def slots(self, shows_missing: bool = False) -> Slots:
        # An import happens once, so what it makes is older than any loop around it.
        return Slots(self, 0 if self.importing else self._time, shows_missing)

    def write(self, slots: Slots, key: Any, value: Value) -> None:
        if slots.born < self.barrier:
            self.trail.append((slots, key, slots.peek(key)))
        if slots.watchers and key in slots.watchers:
            self.touched.append((slots, key))
        slots[key] = value

    def spend(self, term: Term) -> None:
        if term is not costs.FREE:
            self.cost.append(term)

    def mark(self) -> Mark:
        self._time += 1
        return Mark(len(self.trail), len(self.cost), self._time)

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

    def undo(self, mark: Mark) -> None:
        trail = self.trail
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
                self.write(slots, key, value)
            self.cost += paths[0].cost
            return paths[0].value
        changed: dict[tuple[Slots, Any], list[Value]] = {}
        for path in paths:
            for slot, value in path.changes.items():
                changed.setdefault(slot, []).append(value)
        for (slots, key), found in changed.items():
            if slots.is_gone:
                continue
            if len(found) < len(paths):
                if (base := slots.peek(key)) is not None:
                    found.append(base)
                elif slots.shows_missing and slots.born < mark.time:
                    found.append(MISSING)
            self.write(slots, key, join(*found))
        self.cost += either([path.cost for path in paths])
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
        outer, exits = self.barrier, Exits(self.branch_here(), kinds, {}, [0])
        if (value := self._attempt(exits, work)) is not None:
            exits.paths["normal"] = [self.path(exits.mark, value)]
        if history:
            passed: dict[tuple[Slots, Any], list[Value]] = {}
            for slots, key, old in self.trail[exits.mark.writes :]:
                if old is not None and not slots.is_gone:
                    passed.setdefault((slots, key), []).append(old)
            ends = [path for paths in exits.paths.values() for path in paths]
            partway = Path({slot: join(*values) for slot, values in passed.items()}, (), NONE)
            exits.paths["raise"] = [partway, *ends]
        self.undo(exits.mark)
        self._lower_barrier(outer, exits.mark)
        return exits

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
        self.merge(exits.mark, [*paths, *raised])
        return join(*(path.value for path in paths)) if paths else None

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

    def reading(self, work: Callable[[], T]) -> tuple[T, set[tuple[Slots, Any, int]]]:
        """Also returns what `work` read of the state that was there before it."""
        outer = self.reads, self.round_began
        self.reads, self.round_began = set(), self.mark().time
        try:
            return work(), self.reads
        finally:
            reads, (self.reads, self.round_began) = self.reads, outer
            self.reads.update(read for read in reads if read[0].born < self.round_began)

    def overwriting(self, work: Callable[[], T]) -> tuple[T, dict[tuple[Slots, Any], Value | None]]:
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
            self.undo(mark)
            for (slots, key), value in changes.items():
                if slots.born >= mark.time:
                    slots[key] = value
            self.barrier, self.touched, self.imagined_from = outer

    def settle(self, round_: Callable[[], Value]) -> Exits:
        """Widens the state until it covers any number of rounds. Returns how one can then end."""
        for attempt in range(_ROUNDS + 1):
            exits, reads = self.reading(lambda: self.catch(EVERY_EXIT, round_))
            again = [*exits.paths.get("normal", ()), *exits.paths.get("continue", ())]
            changed = self._widen(exits.mark, again, attempt >= _ROUNDS - 1) if again else {}
            leaving = [path for kind in _LEAVING for path in exits.paths.get(kind, ())]
            # Another round can differ only by what it reads of the state that it starts from.
            if not any(
                (*slot, id(old)) in reads or any(slot in p.changes for p in leaving)
                for slot, old in changed.items()
            ):
                break
        return exits

    def _widen(
        self, mark: Mark, paths: Sequence[Path], last_chance: bool
    ) -> dict[tuple[Slots, Any], Value | None]:
        """Returns what it changed, with the old values."""
        before = {slot: slot[0].peek(slot[1]) for path in paths for slot in path.changes}
        self.merge(mark, paths)
        del self.cost[mark.costs :]
        changed: dict[tuple[Slots, Any], Value | None] = {}
        for (slots, key), old in before.items():
            if slots.born >= mark.time or (old is None and not slots.shows_missing):
                continue
            if old is None:
                changed[slots, key] = None
                continue
            widened = widen(cast(Any, self), old, slots.peek(key) or NONE)
            if widened is not old:
                changed[slots, key] = old
                if last_chance and isinstance(widened, Items):
                    widened = Items(None, join(widened.each, FOREIGN))
                elif last_chance and widened.widened(cast(Any, self), widened) is None:
                    widened = join(widened, FOREIGN)
            self.write(slots, key, widened)
        return changed

    def repeatedly(self, work: Callable[[], Value]) -> tuple[Value, Term]:
        """Runs `work` any number of times. Returns its value, and the most that a run costs."""
        results: list[tuple[Value, Term]] = []

        def once() -> Value:
            results[:] = [self.costed(work)]
            return NONE

        self.settle(once)
        return results[0]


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

"""Summaries of calls: a function is interpreted once for each state that it can tell apart.

A summary has what a call read, and its cost, result and writes. It holds for any later call, in any
start, that would read the same, even from other objects. So it changes no bound, only the time.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from calculus.core.terms import Term
from calculus.scan import costs
from calculus.scan.python.bookkeeping import Activity
from calculus.scan.python.heap import EVERY_KEY, NAMES, Slot, Slots
from calculus.scan.python.machine import EFFORT, Machine
from calculus.scan.python.relocation import Holdings, Immovable, Renaming
from calculus.scan.python.state import RAISE
from calculus.scan.python.values import Args, Const, Num, Opaque, Value, join

_SMALLEST = 6  # statements; a shorter call is as quickly interpreted again
_READS_A_STATEMENT = 60  # so many take as long to compare
_MOST_KEYS = 500
_KEPT = 4  # summaries for one function and its plain arguments
_PLAIN = (Const, Num, Opaque)


class _Write(NamedTuple):
    slots: Slots
    key: Any
    passed: Value  # what it held on the way, which a handler or a task may see
    last: Value


@dataclass(eq=False)
class _Summary:
    given: list[Any]  # the function and its arguments
    surroundings: dict[str, Any]  # the attributes of the machine that it consulted
    unit: Any
    activity: Activity
    reads: list[tuple[Slots, Any, Any]]  # in order, so that a holder comes before what it holds
    sharing: dict[Slots, Hashable]  # what else a write to each reached
    watchers: set[Any]  # the lazy code that saw its writes
    pending: list[Any]  # the lazy code that it left
    cost: Term
    size: int  # in statements
    parts: list[_Summary]  # those of its own calls
    made: list[Slots] = field(default_factory=list)  # a copy of each object that it left
    writes: list[_Write] = field(default_factory=list)
    result: Value | None = None  # None if it always raises
    charged_in: int = -1  # the last start that paid for it


class Summaries:
    """The summaries of one scan."""

    def __init__(self) -> None:
        self._known = dict[tuple[object, ...], list[_Summary]]()
        self._holdings = Holdings()
        self._used: list[_Summary] = []  # by the calls that are being summarised

    def call(self, m: Machine, function: Any, args: Args, work: Callable[[], Value]) -> Value:
        """Has the effect of `work`, which calls the function."""
        given, pace = [function, *args.values], m.pace(m.allowance.fuel)
        shape = len(args.positional), *args.named, args.more_named
        plain = (value if type(value) in _PLAIN else type(value) for value in given)
        key = function.node, pace, m.knowledge.version, *shape, *plain
        known = self._known[key] = self._known.pop(key, [])  # the latest used is last
        for summary in reversed(known):
            if m.pace(m.allowance.fuel - summary.size) == pace and (
                names := self._match(m, summary, given)
            ):
                try:
                    result = self._apply(m, summary, names)
                    break
                except Immovable:
                    continue
        else:
            result = self._record(m, given, work, known)
        return m.leave("raise") if result is None else result

    def forget_oldest(self) -> None:
        """Between starts, it keeps memory within bounds."""
        self._used.clear()
        self._holdings.clear()
        for key in list(self._known)[:-_MOST_KEYS]:
            del self._known[key]

    def _match(self, m: Machine, summary: _Summary, given: list[Any]) -> Renaming | None:
        names = Renaming(self._holdings)
        matches, moved, kept, unmoved = names.matches, names.moved, names.kept, set[Slots]()
        if not all(map(matches, summary.given, given)):
            return None
        if not all(matches(old, getattr(m, name)) for name, old in summary.surroundings.items()):
            return None
        for slots, key, old in summary.reads:
            if (target := moved.get(slots)) is None:
                unmoved.add(target := slots)
            if (now := target.peek(key)) is old:
                kept.append(old)
            elif not (list(dict.keys(target)) == old if type(old) is list else matches(old, now)):
                return None
        for slots, sharing in summary.sharing.items():
            if (target := moved.get(slots, slots)).sharing != sharing or (
                target is not slots and target.aliases
            ):
                return None
        written = ((moved.get(write.slots, write.slots), write.key) for write in summary.writes)
        if not summary.watchers.issuperset(_watchers(written)):
            return None
        unmoved.update(self._watched(summary))
        return names if names.is_one_to_one(unmoved) else None

    def _watched(self, summary: _Summary) -> Iterable[Slots]:
        """What its pending code would go on using, whatever copies were made."""
        for lazy in summary.pending:
            yield from lazy.watched
            yield from self._holdings.of(lazy.value)

    def _apply(self, m: Machine, summary: _Summary, names: Renaming) -> Value | None:
        names.duplicate(summary.made, m.slots)
        result: Value | None = names.applied(summary.result)
        writes = [_Write(*map(names.applied, write)) for write in summary.writes]
        for slots, key, _ in summary.reads:  # the loops and calls around it depend on them too
            names.moved.get(slots, slots).get(key)
        for slots, key, passed, last in writes:
            if passed is not last:
                m.store(slots, key, passed)
                m.attend()
            m.store(slots, key, last)
        m.attend()
        for lazy in summary.pending:
            lazy.resume(m)
        m.spend(summary.cost)
        m.repeat_activity(summary.activity, summary.unit)
        m.allowance.fuel -= summary.size
        work = len(summary.reads) // _READS_A_STATEMENT + len(summary.made) // 2
        m.allowance.refund += summary.size - 1 - work - _unpaid(summary, m.start)
        self._used.append(summary)
        return result

    def _record(
        self, m: Machine, given: list[Any], work: Callable[[], Value], known: list[_Summary]
    ) -> Value | None:
        m.allowance.fuel, m.effort = m.allowance.fuel - m.effort // EFFORT, 0
        began, fuel, knowledge = m.mark().time, m.allowance.fuel, m.knowledge.version
        spent, deferred, used = len(m.cost), len(m.deferred), len(self._used)
        tracked = partial(m.reading, partial(m.passing, partial(m.through, RAISE, work)))
        (((result, passed), reads), before), activity = m.observing(partial(m.overwriting, tracked))
        m.allowance.fuel, m.effort = m.allowance.fuel - m.effort // EFFORT, 0
        size = fuel - m.allowance.fuel
        is_steady = (
            m.pace(fuel) == m.pace(m.allowance.fuel)
            and knowledge == m.knowledge.version
            and not m.is_dry
        )
        if size < _SMALLEST or not is_steady or activity.untracked_since < began:
            return result
        statuses = {lazy.status for lazy in m.deferred[deferred:]}
        pending = list({lazy: None for lazy in m.deferred[deferred:] if lazy.is_pending})
        if pending:  # it will be interpreted again as it was made
            activity.consulted |= {"start", "unit", "context"}
        before = {slot: old for slot, old in before.items() if slot[0] not in statuses}
        read = [read[:2] for read in reads if read[0] not in statuses]
        summary = _Summary(
            given,
            {name: getattr(m, name) for name in sorted(activity.consulted)},
            m.unit,
            activity,
            _first_values([*read, *before], before),
            {slots: slots.sharing for slots, _ in before},
            set(_watchers(before)).union(pending),
            pending,
            costs.seq(m.cost[spent:]),
            size,
            self._used[used:],
            charged_in=m.start,
        )
        writes = [
            _Write(*slot, join(last, *(v for v in passed.get(slot, ()) if v is not old)), last)
            for slot, old in before.items()
            if (last := slot[0].peek(slot[1])) is not None
        ]
        with suppress(Immovable):
            self._keep_outputs(m, summary, result, writes, began)
            self._used[used:] = [summary]
            known[:] = [*known[1 - _KEPT :], summary]
        return result

    def _keep_outputs(
        self, m: Machine, summary: _Summary, result: Value | None, writes: list[_Write], began: int
    ) -> None:
        """It keeps copies, since the caller goes on to change the objects themselves."""
        made: dict[Slots, None] = {}
        pending: list[Any] = [result, *(value for write in writes for value in write[2:])]
        while pending:
            for slots in self._holdings.of(pending.pop()):
                if isinstance(slots, Slots) and slots not in made and m.is_recent(slots, began):
                    made[slots] = None
                    pending += dict.values(slots)
        is_watched = not made.keys().isdisjoint(self._watched(summary))
        if is_watched or any(type(slots) is not Slots or not slots.born for slots in made):
            raise Immovable
        names = Renaming(self._holdings)
        names.duplicate(made, m.slots)
        summary.made, summary.result = list(names.moved.values()), names.applied(result)
        summary.writes = [_Write(*map(names.applied, write)) for write in writes]


def _first_values(
    slots_used: Iterable[Slot], before: dict[Slot, Value | None]
) -> list[tuple[Slots, Any, Any]]:
    """What each slot held when the call began. `before` has that for those that it wrote."""
    found: dict[Slot, Any] = {}

    def first(slot: Slot) -> Value | None:
        return before[slot] if slot in before else slot[0].peek(slot[1])

    for slots, key in slots_used:
        if key is not EVERY_KEY and key is not NAMES:
            found[slots, key] = first((slots, key))
        else:
            found[slots, key] = keys = [k for k in dict.keys(slots) if first((slots, k))]
            found |= {(slots, each): first((slots, each)) for each in keys if key is EVERY_KEY}
    return [(slots, key, value) for (slots, key), value in found.items()]


def _watchers(written: Iterable[Slot]) -> Iterable[Any]:
    watching = (slots.watchers.get(key, ()) for slots, key in written if slots.watchers)
    return (lazy for each in watching for lazy in each if lazy.is_pending)


def _unpaid(summary: _Summary, start: int) -> int:
    """The statements that this start would have run for it, had no other start come first."""
    if summary.charged_in == start:
        return 0
    summary.charged_in = start
    return summary.size + sum(_unpaid(part, start) - part.size for part in summary.parts)

"""Code that runs later than it is made: generators, iterators, coroutines, tasks and threads.

It is interpreted where it is made, and what it read is watched until it is known to have finished.
If any of that changes, it is interpreted again, and a different cost is charged an unknown number
of times. Its own writes are weak updates for as long: each may have happened or not, and may yet
follow any other write to the same place.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from calculus.core.resources import greater
from calculus.core.terms import Term
from calculus.scan import costs
from calculus.scan.python.containers import ANY_ENTRIES, Dict, Entries, List
from calculus.scan.python.heap import Slots
from calculus.scan.python.machine import EFFORT, Machine
from calculus.scan.python.values import (
    DATA,
    FALSE,
    MISSING,
    NEVER,
    NONE,
    OBJECT,
    TRUE,
    Args,
    Const,
    Items,
    Num,
    Value,
    as_num,
    join,
    options,
)
from calculus.scan.python.widening import covers, widen

_Slot = tuple[Slots, Any]
# Lazy code is an unknown once it has been interpreted again so often, or for so many statements.
_REVISIONS, _REVISING_FUEL = 8, 1000
_PENDING, _DISTURBED = _STATUS = "<pending>", "<disturbed>"


class Lazy:
    is_unique = True

    def __init__(
        self, m: Machine, name: str, work: Callable[[], Value], inputs: Sequence[Value] = ()
    ) -> None:
        """`inputs` are the iterators that it uses up."""
        self._name, self._work, self.inputs = name or "function", work, inputs
        self._where = m.frame, m.line, m.unit, m.handed_down, list(m.stack)
        self.depth, self.is_awaitable = len(m.stack), False
        fuel = m.allowance.fuel
        ((value, self._cost), passed), reads, before = self._interpret(m)
        self._size = fuel - m.allowance.fuel
        m.spend(self._cost)
        self.value = OBJECT if value == NEVER else value
        self._revised: tuple[Value, Term] = self.value, self._cost
        # What it may find in each slot that it or anything else has written.
        self._finds = {slot: old for slot, old in before.items() if old is not None}
        self._wrote = {slot: join(*values) for slot, values in passed.items() if slot in before}
        self._read: set[_Slot] = set()
        self._revisions = self._fuel_used = 0
        self._allowed_for: dict[_Slot, Value | None] = {}  # the last value that changed nothing
        self._only_appends = True  # nothing has changed but that lists which it adds to have grown
        self._last: dict[_Slot, Value | None] = {}
        self.number = len(m.deferred)
        m.deferred.append(self)
        self.status = Slots(m, 0)  # always logged, so it is pending only on paths that made it
        self._final = self._weaken(m)
        self._watch(reads)
        if self._last:
            m.write(self.status, _PENDING, TRUE)

    def _interpret(self, m: Machine) -> tuple[Any, Any, dict[_Slot, Value | None]]:
        """Its value, cost and every value that it wrote; what it read; what it wrote over."""

        def work() -> tuple[tuple[Value, Term], dict[_Slot, list[Value]]]:
            start, result = len(m.trail), m.costed(self._work)
            passed: dict[_Slot, list[Value]] = {}
            for slots, key, old in m.trail[start:]:
                if (
                    not slots.is_gone
                    and slots is not m.knowledge.later_results
                    and key not in _STATUS
                ):
                    earlier = old or (MISSING if slots.shows_missing else NEVER)
                    passed.setdefault((slots, key), [slots.peek(key, NEVER)]).append(earlier)
            return result, passed

        began = m.mark().time
        (result, reads), before = m.overwriting(lambda: m.reading(work))
        older = {slot: old for slot, old in before.items() if not m.is_recent(slot[0], began)}
        return result, [read for read in reads if not m.is_recent(read[0], began)], older

    def _weaken(self, m: Machine) -> dict[_Slot, tuple[Value, Value]]:
        """Returns, for what no other pending code writes, the value now and when it is complete."""
        final = {}
        for (slots, key), weak in self._wrote.items():
            if not any(w.is_pending and (slots, key) in w._wrote for w in _watchers(slots, key)):
                final[slots, key] = weak, slots.peek(key, NEVER)
            m.write(slots, key, weak)
        return final

    def _watch(self, reads: Iterable[tuple[Slots, Any, int]]) -> None:
        read = [(slots, key) for slots, key, _ in reads]
        self._read.update(read)
        for slots, key in (*read, *self._wrote):
            if not slots.is_gone and (slots, key) not in self._last:
                self._last[slots, key] = slots.peek(key)
                slots.watchers = slots.watchers or {}
                slots.watchers.setdefault(key, []).append(self)

    @property
    def is_pending(self) -> bool:
        return self.status.peek(_PENDING, FALSE) is not FALSE

    @property
    def watched(self) -> set[Slots]:
        return {slots for slots, _ in self._last}

    def discard(self) -> None:
        """It belongs to a start that is over."""
        for slots, key in self._last:
            assert slots.watchers
            slots.watchers[key].remove(self)
        self._last.clear()

    def resume(self, m: Machine) -> None:
        """The call that made it has been made again, so it stands for one more run."""
        self.number, self.is_awaitable = len(m.deferred), False
        m.deferred.append(self)
        m.write(self.status, _PENDING, TRUE)

    def finish(self, m: Machine, *, is_complete: bool) -> None:
        """It will run no more. If it `is_complete`, it has run to its end."""
        m.attend()
        if self.status.get(_PENDING, FALSE) is not FALSE:
            is_undisturbed = is_complete and self.status.get(_DISTURBED) is None
            m.write(self.status, _PENDING, FALSE)
            for (slots, key), (weak, final) in self._final.items() if is_undisturbed else ():
                if slots.get(key) is weak:
                    m.write(slots, key, final)

    def _covers(self, m: Machine, slot: _Slot) -> bool:
        """Whether it has been interpreted with the slot's value. If not, it next will be."""
        now, last = slot[0].peek(slot[1]), self._last[slot]
        if now is None or now is last or slot not in self._read:
            return True
        found = self._finds.get(slot, last)
        if self._is_too_dear(m):
            return found is not None and covers(found, now)
        wider = now if found is None else widen(m, found, now)
        if slot in self._wrote:  # it may use up what is added, as a worker does a queue
            if isinstance(wider, Items):
                wider = Items(None, join(wider.each, DATA))
            elif all(as_num(o) and o not in (TRUE, FALSE) for o in options(wider)):
                wider = Num(None, None)
        # Listing the objects that it stands for spares comparing them again.
        objects = (o for o in options(now) if o.is_instance or isinstance(o, (List, Dict)))
        self._finds[slot] = join(wider, *objects)
        return wider == found

    def notice(self, m: Machine, slots: list[_Slot]) -> None:
        seen = {slot: slot[0].peek(slot[1]) for slot in slots}
        fresh = [slot for slot in slots if seen[slot] is not self._allowed_for.get(slot, NEVER)]
        m.effort += len(slots)
        effort, covered = m.effort, [self._covers(m, slot) for slot in fresh]
        self._fuel_used += (m.effort - effort) // EFFORT
        outer = m.frame, m.line, m.unit, m.handed_down, m.stack
        m.frame, m.line, m.unit, m.handed_down, m.stack = self._where
        try:
            self._write_again(m, slots, [] if all(covered) else self._interpret_again(m))
            self._allowed_for |= {s: seen[s] for s in fresh if s[0].peek(s[1]) is seen[s]}
            value, cost = self._revised
            if cost not in (self._cost, costs.FREE) and self.status.peek(_PENDING) != Const(cost):
                m.write(self.status, _PENDING, Const(cost))
                why = "how often it runs after what it reads has changed"
                cost = costs.repeat(m.unknown(f"runs({self._name})", why), cost)
                m.spend(costs.of_unit(m.unit.key, cost) if m.unit and not outer[2] else cost)
        finally:
            m.frame, m.line, m.unit, m.handed_down, m.stack = outer
        if isinstance(made := self.value, List) and value is not made:
            for later in options(value):
                if isinstance(later, List) and not covers(made.content, later.content):
                    wider = join(made.content, later.content)
                    if isinstance(wider, Items) and wider != made.content:
                        made.replace(m, wider)
        elif value is not made and value != NEVER:
            for option in options(made):
                known = result(m, option)
                if not covers(known, value) and join(known, value) != known:
                    m.untracked()
                    m.write(m.knowledge.later_results, option, join(known, value))

    def _write_again(self, m: Machine, touched: list[_Slot], revised: list[_Slot]) -> None:
        """What it writes may come after the writes that have just been made."""
        disturbed = [slot for slot in touched if slot[0].peek(slot[1]) is not self._last[slot]]
        if disturbed and self._wrote and self.status.peek(_DISTURBED) is None:
            m.write(self.status, _DISTURBED, TRUE)
        self._only_appends &= all(map(self._has_grown, disturbed))
        for slots, key in dict.fromkeys([*touched, *revised]):
            if (written := self._wrote.get((slots, key))) is None:
                continue
            now = slots.peek(key) or written
            if not revised and now is self._allowed_for.get((slots, key)):
                continue
            if self._only_appends and isinstance(now, Items):  # the lengths have been added up
                m.assume("tasks, threads and generators add as much to a list whenever they run")
                if isinstance(written, Items) and not covers(now.each, written.each):
                    m.write(slots, key, replace(now, exact=None, each=join(now.each, written.each)))
            elif not covers(now, written) and (wider := join(now, written)) != now:
                m.allowance.fuel -= 1
                m.write(slots, key, wider)

    def _has_grown(self, slot: _Slot) -> bool:
        last, now = self._last[slot], slot[0].peek(slot[1])
        if slot not in self._wrote or not isinstance(last, Items) or not isinstance(now, Items):
            return False
        return now.high is None or (
            last.high is not None and greater(now.high, last.high) == now.high
        )

    def _is_too_dear(self, m: Machine) -> bool:
        is_costly = self._cost is not costs.FREE and self._size > (m.allowance.left) // 4
        return m.is_dry or is_costly or self._fuel_used > _REVISING_FUEL

    def _give_up(self, m: Machine) -> list[_Slot]:
        why = "what it reads changes too often to follow"
        _, cost = m.costed(partial(m.unfollowed, self._name, Args(), why))
        anything = List(m, Items(None, OBJECT)) if isinstance(self.value, List) else OBJECT
        self._revised = anything, cost
        self._read.clear()
        for slot, written in self._wrote.items():
            other = ANY_ENTRIES if isinstance(written, Entries) else OBJECT
            self._wrote[slot] = Items(None, OBJECT) if isinstance(written, Items) else other
        return list(self._wrote)

    def _interpret_again(self, m: Machine) -> list[_Slot]:
        """Returns the slots that it then writes."""
        self._revisions += 1
        if self._revisions > _REVISIONS or self._is_too_dear(m):
            return self._give_up(m)

        def work() -> tuple[Any, Any, Any]:
            for (slots, key), value in self._finds.items():
                m.write(slots, key, value)
            return self._interpret(m)

        fuel, m.allowance.fuel = m.allowance.fuel, m.allowance.fuel - 1
        importing, m.importing = m.importing, 0  # so that what it makes anew is known to be new
        try:
            (self._revised, passed), reads, before = m.imagining(work)
        finally:
            m.importing = importing
        self._fuel_used += fuel - m.allowance.fuel
        self._allowed_for.clear()
        revised = [slot for slot in passed if slot in before]
        for slot in revised:
            self._wrote[slot] = join(self._wrote.get(slot, NEVER), *passed[slot])
        self._watch(reads)
        return revised


def _watchers(slots: Slots, key: Any) -> Sequence[Lazy]:
    return (slots.watchers or {}).get(key, ())


def suspend(m: Machine) -> None:
    """A generator may stop at a `yield`, where others see what it has written so far."""
    calls = (e.mark for e in reversed(m.catching) if "return" in e.kinds and "break" not in e.kinds)
    mark, began = next(calls, None), m.frame.variables.made
    if mark and any(slots.made < began for slots, _, _ in m.trail[mark.writes :]):
        m.choose([lambda: NONE, lambda: m.leave("return")])


def result(m: Machine, value: Value) -> Value:
    """Of a coroutine or a future. The value that stands for one is the result that it first had."""
    if not m.knowledge.later_results:
        return value
    m.untracked()
    return join(*(m.knowledge.later_results.get(option, option) for option in options(value)))


def iterator(
    m: Machine, name: str, work: Callable[[], Value], inputs: Sequence[Value] = ()
) -> Value:
    pending = Lazy(m, name, work, inputs)
    if isinstance(made := pending.value, List):
        made.maker = pending
        made.sources = tuple((slots, key, slots.peek(key)) for slots, key, _ in made.sources)
    return pending.value


def awaitable(m: Machine, name: str, work: Callable[[], Value]) -> Value:
    pending = Lazy(m, name, work)
    pending.is_awaitable = True
    return pending.value


def call(m: Machine, callee: Value, args: Args) -> Value:
    """A call whose result may be a generator or a coroutine that nothing runs yet."""
    if not (kind := callee.defers):
        return callee.call(m, args)
    make = iterator if kind == "generator" else awaitable
    return make(m, callee.name, partial(callee.call, m, args))


def used_up(m: Machine, value: Value, since: int, is_drained: bool = False) -> None:
    """An iterator has finished if it is drained, or so new that nothing else can hold it."""
    if isinstance(value, List) and isinstance(maker := value.maker, Lazy):
        is_new = maker.number >= since and maker.depth == len(m.stack)
        if is_drained or is_new:
            maker.finish(m, is_complete=is_drained)
            for source in maker.inputs:
                used_up(m, source, since)


def advanced(m: Machine, value: Value, since: int) -> None:
    """Some of an iterator's items have been taken, and are not there for whatever takes more."""
    for option in options(value):
        if (
            isinstance(option, List)
            and isinstance(option.maker, Lazy)
            and option.maker.number < since
            and option.content.low
        ):
            option.replace(m, option.content.some())


def awaited(m: Machine, since: int) -> None:
    """The coroutines that the current expression has made have finished."""
    for pending in m.deferred[since:]:
        if pending.is_awaitable and pending.depth == len(m.stack):
            pending.finish(m, is_complete=True)

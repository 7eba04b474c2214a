"""Keeps a large program's heap from growing where paths meet.

`if self.model is None: self.model = make()` would add an object each time. So an object that a
branch has just made is folded into the one like it that the slot already held, which then stands
for both. Nothing older than the branch can hold the new one, so it can be replaced everywhere.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from calculus.scan.python.heap import Heap, Slot, Slots
from calculus.scan.python.mappings import Entries
from calculus.scan.python.relocation import Holdings, Immovable, Renaming
from calculus.scan.python.values import (
    MISSING,
    NEVER,
    Const,
    Items,
    Num,
    Opaque,
    Value,
    join,
    options,
)

_PLAIN = (Const, Num, Opaque)


def folded(
    heap: Heap, holdings: Holdings, since: int, before: Mapping[Slot, Value | None], result: Value
) -> Value:
    """`before` has what each changed slot held at the time `since`. Returns the new `result`."""
    folding = _Folding(heap, holdings, since)
    for (slots, key), old in before.items():
        if old is not None and slots.born < since:
            folding.pair(old, slots.peek(key, NEVER))
    for slots, key in before if folding.twins else ():
        if not folding.twins.keys().isdisjoint(ways := options(slots.peek(key, NEVER))):
            heap.store(slots, key, join(*(folding.twins.get(way, way) for way in ways)))
    with suppress(Immovable):
        return folding.apply(before, result) if folding.names.moved else result
    return result


class _Folding:
    def __init__(self, heap: Heap, holdings: Holdings, since: int) -> None:
        self._heap, self._holdings, self._since = heap, holdings, since
        self.names, self.twins = Renaming(holdings), dict[Value, Value]()  # twins have no slots

    def _is_new(self, thing: Any) -> bool:
        if isinstance(thing, Slots):
            return thing.born >= self._since
        return any(isinstance(h, Slots) and self._is_new(h) for h in self._holdings.of(thing))

    def pair(self, old: Value, new: Value) -> None:
        """Finds, for each new object in `new`, one in `old` that can stand for it."""
        if old is new or type(old) in _PLAIN or type(new) in _PLAIN:
            return
        if isinstance(old, (Items, Entries)):
            for parts in _aligned(old, new):
                self.pair(*parts)
            return
        kept = [option for option in options(old) if type(option) not in _PLAIN]
        for option in options(new):
            if (
                type(option) not in _PLAIN
                and option not in kept
                and (self._is_new(option) or not self._holdings.of(option))
            ):
                any(self._fold(option, other) for other in kept if type(other) is type(option))

    def _fold(self, new: Value, old: Value) -> bool:
        self._heap.effort += 1
        trial, moved = Renaming(self._holdings), self.names.moved
        if not trial.matches(new, old) or not all(
            self._is_new(source)
            and not self._is_new(target)
            and moved.get(source, target) is target
            and (not isinstance(source, Slots) or _is_lone(source))
            for source, target in trial.moved.items()
        ):
            return False
        fresh = [(s, t) for s, t in trial.moved.items() if isinstance(s, Slots) and s not in moved]
        self.names.include(trial)
        if not trial.moved:
            self.twins[new] = old
        for source, target in fresh:
            for key, value in dict.items(source):
                self.pair(target.get(key, NEVER), value)
        return True

    def apply(self, changed: Mapping[Slot, Value | None], result: Value) -> Value:
        heap, names = self._heap, self.names
        referrers = [slot for slot in changed if not self._is_new(slot[0])]
        referrers += self._new_slots([result, *(slots.peek(key) for slots, key in referrers)])
        values = [names.applied(slots.peek(key)) for slots, key in referrers]
        moved_result: Value = names.applied(result)
        added: list[tuple[Slots, Any, Value]] = []
        for (slots, key), value in zip(referrers, values, strict=True):
            if slots in names.moved:
                added.append((names.moved[slots], key, value))
            elif value is not slots.peek(key):
                heap.store(slots, key, value)
        for source, target in names.moved.items():
            if isinstance(source, Slots):
                heap.summarise(target)
                lacking = (key for key in target.names() if source.peek(key) is None)
                added += ((target, key, MISSING) for key in lacking if source.shows_missing)
        for slots, key, value in added:
            old = slots.get(key, MISSING if slots.shows_missing else value)
            if (wider := join(old, value)) != slots.peek(key):
                heap.write(slots, key, wider)
        return moved_result

    def _new_slots(self, pending: list[Any]) -> Iterator[Slot]:
        seen = set[Slots]()
        while pending:
            for slots in self._holdings.of(pending.pop()):
                if isinstance(slots, Slots) and self._is_new(slots) and slots not in seen:
                    if slots not in self.names.moved and not _is_lone(slots):
                        raise Immovable  # lazy code or a loop may hold what it holds
                    seen.add(slots)
                    self._heap.effort += len(slots)
                    pending += dict.values(slots)
                    yield from ((slots, key) for key in dict.keys(slots))


def _is_lone(slots: Slots) -> bool:
    return not slots.watchers and not slots.aliases and type(slots) is Slots


def _aligned(old: Items | Entries, new: Any) -> list[tuple[Value, Value]]:
    if isinstance(old, Entries):
        rest = [(old.rest, new.rest)] if old.rest and new.rest else []
        return [*((old.get(key), value) for key, value in new.known.items()), *rest]
    if old.exact is not None and new.exact is not None and old.low == new.low:
        return list(zip(old.exact, new.exact, strict=True))
    return [(old.each, new.each)]

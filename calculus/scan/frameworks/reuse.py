"""Reuses the interpretation of a graph's node for as long as all that it read stays the same.

A graph is explored again in each round of every loop and graph around it. A node that changed
nothing on the heap would do the same again there, so its result is kept for the rest of the start.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from calculus.scan.frameworks.common import Edits
from calculus.scan.frameworks.graph_parts import Interrupts
from calculus.scan.python.heap import Slot, Slots
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import Value

T = TypeVar("T")


class _Record(NamedTuple, Generic[T]):
    result: T
    slots: dict[Slot, Value | None]  # all that it read or wrote, with their values
    objects: dict[Slots, dict[Any, Value]]  # a framework may go through all of an object's fields
    aliases: dict[Slots, tuple[Slots, ...]]  # the other objects that its writes reached
    called: set[Any]
    decided_on: frozenset[str]
    largest_compared: int
    interrupts: int

    def holds(self, m: Machine) -> bool:
        return (
            self.called.isdisjoint(call.function.node for call in m.stack)  # or it would recur
            and all(slots.peek(key) == value for (slots, key), value in self.slots.items())
            and all(fields == dict(slots.items()) for slots, fields in self.objects.items())
            and all(slots.aliases == aliases for slots, aliases in self.aliases.items())
        )

    def replay(self, m: Machine) -> T:
        """Tells the loops and graphs around it what they would have seen it do."""
        for slots, key in self.slots:
            slots.get(key)
        m.called.update(self.called)
        m.decided_on |= self.decided_on
        m.largest_compared = max(m.largest_compared, self.largest_compared)
        m.libraries.state(Interrupts).met += self.interrupts
        return self.result


class _Records(dict[Hashable, list[_Record[Any]]]):
    """By what was run, and in which surroundings."""


def _records(m: Machine, key: Hashable) -> list[_Record[Any]]:
    context = (item for item in m.context.items() if item[0] not in ("config", "raised"))
    learnt = len(m.method_names), len(m.special_names), m.sets_message_ids
    whole = key, m.unit, m.file, m.line, *context, *learnt, m.libraries.state(Edits).made
    return m.libraries.state(_Records).setdefault(whole, [])


def recall(m: Machine, key: Hashable, fits: Callable[[Any], bool]) -> Iterator[Any]:
    """The results that were recorded under `key` and still hold."""
    return (r.replay(m) for r in reversed(_records(m, key)) if fits(r.result) and r.holds(m))


def record(m: Machine, key: Hashable, work: Callable[[], T]) -> T:
    """Does `work`, which must spend nothing, and keeps its result if it changes nothing."""
    records, interrupts = _records(m, key), m.libraries.state(Interrupts)
    called, decided_on, largest, met = m.called, m.decided_on, m.largest_compared, interrupts.met
    m.called, m.decided_on, m.largest_compared = set(), frozenset(), 0
    try:
        (result, reads), written = m.overwriting(lambda: m.reading(work))
        if all(
            slots.peek(key) == old or (old is None and not slots.shows_missing)
            for (slots, key), old in written.items()
        ) and m.called.isdisjoint(call.function.node for call in m.stack):
            used = {(s, k): s.peek(k) for s, k in [*(read[:2] for read in reads), *written]}
            objects = {slots: dict(slots.items()) for slots, _ in used if slots.shows_missing}
            seen = m.called, m.decided_on, m.largest_compared, interrupts.met - met
            aliases = {slots: slots.aliases for slots, _ in written}
            records.append(_Record(result, used, objects, aliases, *seen))
        return result
    finally:
        called.update(m.called)
        m.called, m.decided_on = called, decided_on | m.decided_on
        m.largest_compared = max(largest, m.largest_compared)

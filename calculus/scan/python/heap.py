"""The mutable part of the interpreted program's state: slots, and a log of the writes to them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

from calculus.scan.python.values import Value, join

# What is read by going through the slots, and by going through only their names.
EVERY_KEY, NAMES = object(), object()
SHARED = "<shared>"  # set in an object that code which we don't follow may change at any time


class Slots(dict[Any, Value]):
    """A scope's variables, or an object's attributes or contents."""

    __slots__ = (
        "_heap",
        "aliases",
        "born",
        "importing",
        "is_gone",
        "is_summary",
        "made",
        "shows_missing",
        "watchers",
    )
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__
    __ne__ = object.__ne__

    peek = dict.get  # reads without the interpreted code depending on it

    def __init__(self, heap: Heap, born: int, shows_missing: bool = False) -> None:
        self._heap, self.shows_missing, self.is_gone = heap, shows_missing, False
        self.born, self.made = born, heap.time  # they differ for what an import makes
        self.importing = heap.importing
        self.is_summary = False  # it stands for several objects, so a write only adds to it
        self.aliases: tuple[Slots, ...] = ()  # those that may be the same object
        self.watchers: dict[Any, list[Any]] | None = None  # the lazy code that read each key

    @property
    def sharing(self) -> tuple[bool, tuple[Slots, ...]]:
        return self.is_summary, self.aliases

    def get(self, key: Any, default: Any = None) -> Any:
        value = self.peek(key)
        if self.born < self._heap.round_began:
            self._heap.reads[self, key, id(value)] = None
        return default if value is None else value

    def __getitem__(self, key: Any) -> Value:
        return self.get(key)  # type: ignore[no-any-return]

    def __contains__(self, key: object) -> bool:
        return self.get(key) is not None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.copy())

    def copy(self) -> dict[Any, Value]:
        self.get(EVERY_KEY)
        return dict(dict.items(self))

    def names(self) -> list[Any]:
        self.get(NAMES)
        return list(dict.keys(self))

    def items(self) -> Any:
        return self.copy().items()

    def values(self) -> Any:
        return self.copy().values()

    def keys(self) -> Any:
        return self.copy().keys()


Slot: TypeAlias = tuple[Slots, Any]
Reads: TypeAlias = dict[tuple[Slots, Any, int], None]  # in order, each with its value's `id`


class Heap:
    def __init__(self) -> None:
        self.trail: list[tuple[Slots, Any, Value | None]] = []
        self.importing = 0
        self.effort = 0  # the slots written or compared since the last statement
        self.time = self.round_began = self.loop_began = 0
        self.reads: Reads = {}  # by the current call, or round of a loop
        self.barrier = 1  # writes to what was born before this are logged
        self.touched: list[Slot] = []  # watched, and written since `attend`
        self.untracked_since = 0  # see `untracked`
        self.absorbing: set[tuple[Slots, Slots]] = set()
        self.new_summaries: set[Slots] = set()  # since a loop last looked

    def slots(self, shows_missing: bool = False) -> Slots:
        # An import happens once, so what it makes is older than any loop around it.
        return Slots(self, 0 if self.importing else self.time, shows_missing)

    def write(self, slots: Slots, key: Any, value: Value) -> None:
        """An assignment, which may also reach the objects that this one may be."""
        for alias in slots.aliases:
            self.store(alias, key, join(alias.peek(key) or value, value))
        if slots.is_summary:
            value = join(slots.peek(key) or value, value)
        self.store(slots, key, value)

    def store(self, slots: Slots, key: Any, value: Value) -> None:
        """Sets exactly this slot, in a way that can be undone."""
        self.effort += 1
        if slots.born < self.barrier:
            self.trail.append((slots, key, slots.peek(key)))
        if slots.watchers and key in slots.watchers:
            self.touched.append((slots, key))
        slots[key] = value

    def is_recent(self, slots: Slots, since: int = 0) -> bool:
        """Whether this code, and not an import, has made it `since` then or in the current loop."""
        return slots.made >= (since or self.loop_began) and slots.importing <= self.importing

    def untracked(self, since: int = 0) -> None:
        """The code has used something that dates from `since`, in a way that no summary records."""
        self.untracked_since = min(self.untracked_since, since)

    def summarise(self, summary: Slots, other: Slots | None = None) -> None:
        """It stands for several objects from now on. Writes must also reach the `other`."""
        if not summary.is_summary:
            self.untracked(summary.born)
            self.new_summaries.add(summary)
            summary.is_summary = True
        if other is not None and summary not in other.aliases:
            self.untracked(min(summary.born, other.born))
            summary.aliases += (other,)
            other.aliases += (summary,)

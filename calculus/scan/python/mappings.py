"""What the interpreter knows of the contents of a dictionary."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from calculus.scan.python.values import MISSING, OBJECT, Const, Value, join, named, options, present


@dataclass(eq=False)
class Entries(Value):
    """What a dictionary holds: these keys, and if `rest` is set, any others with such values."""

    known: Mapping[Any, Value]
    rest: Value | None = None
    # A large table is often joined with the same value again.
    _last_join: tuple[Value, Value] | None = field(default=None, init=False, repr=False)
    caches = ("_last_join", "edited")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entries) and (self.known, self.rest) == (other.known, other.rest)

    def __hash__(self) -> int:
        return len(self.known)

    def get(self, key: Any) -> Value:
        """It includes `MISSING` if the key may not be there."""
        if key in self.known:
            return self.known[key]
        if self.rest is None:
            return MISSING
        return join(named(self.rest, key if isinstance(key, str) else ""), MISSING)

    def combined(self, other: Value, combine: Any, combine_rests: Any) -> Entries:
        assert isinstance(other, Entries)
        keys = {**self.known, **other.known}
        own, others = self.known.get, other.known.get
        known = {
            key: same
            if (same := own(key)) is others(key) and same
            else combine(self.get(key), other.get(key))
            for key in keys
        }
        if self.rest and other.rest:
            return Entries(known, combine_rests(self.rest, other.rest))
        return Entries(known, self.rest or other.rest)

    def joined(self, other: Value) -> Value | None:
        if self._last_join is None or self._last_join[0] is not other:
            wider = self.combined(other, join, join)
            self._last_join = other, self if wider == self else wider
        return self._last_join[1]

    def updated(self, other: Entries) -> Entries:
        return self.combined(other, lambda old, new: present(new, old), join)

    @cached_property
    def edited(self) -> Entries:
        """What it may hold once unknown code has had the dictionary."""
        wider = self.updated(Entries({}, OBJECT))
        return self if wider == self else wider

    def with_item(self, key: Value, value: Value) -> Entries:
        if isinstance(key, Const):
            known = dict(self.known)
            if known.get(key.value) is MISSING:  # it comes back as the last
                del known[key.value]
            return Entries(known | {key.value: value}, self.rest)
        if (keys := constants(key)) is not None:
            return self.updated(Entries({each: join(value, MISSING) for each in keys}))
        return self.updated(Entries({}, value))


def constants(key: Value) -> list[Any] | None:
    """Every key that it may be, if all of them are known."""
    found = [option.value for option in options(key) if isinstance(option, Const)]
    return found if len(found) == len(options(key)) else None

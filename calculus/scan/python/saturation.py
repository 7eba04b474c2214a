"""Stops following data that a large program keeps changing, such as a log, a cache or a metric.

Each change would have the loops, tasks and summaries around it interpreted again. So a place that
one line changes for the second time is taken to hold any data. What may call a model is kept.
"""

from __future__ import annotations

from typing import Any

from calculus.scan.python.heap import SHARED, Heap, Slots
from calculus.scan.python.mappings import Entries
from calculus.scan.python.values import (
    MISSING,
    NEVER,
    OBJECT,
    TRUE,
    Const,
    Items,
    Num,
    Opacity,
    Opaque,
    Value,
    join,
    options,
)


def saturated(heap: Heap, old: Value, new: Value) -> Value:
    """Covers both, and stays the same when it is given more data."""
    if old is new:
        return old
    if isinstance(old, Items) and isinstance(new, Items):
        wider: Value = Items(None, _without_data(heap, join(old.each, new.each)))
    elif isinstance(old, Entries) and isinstance(new, Entries):
        added = (value for key, value in new.known.items() if key not in old.known)
        rest = _without_data(heap, join(old.rest or NEVER, new.rest or NEVER, *added))
        known = {key: saturated(heap, value, new.get(key)) for key, value in old.known.items()}
        wider = Entries(known, join(*(o for o in options(rest) if o is not MISSING)))
    else:
        wider = _without_data(heap, join(old, new))
    return old if wider == old else wider


def _without_data(heap: Heap, value: Value) -> Value:
    kept: list[Value] = [OBJECT]
    for option in options(value):
        containers: dict[Slots, Any] = {}
        if option is MISSING or not _is_data(option, containers):
            kept.append(option)
            continue
        for slots, content in containers.items():  # it may be changed through the unknown
            heap.write(
                slots, 0, Items(None, OBJECT) if isinstance(content, Items) else Entries({}, OBJECT)
            )
            heap.write(slots, SHARED, TRUE)
    return join(*kept)


def _is_data(value: Value, containers: dict[Slots, Any]) -> bool:
    """Collects the lists and dictionaries that it is made of."""
    if type(value) in (Const, Num):
        return "/" not in str(getattr(value, "value", ""))  # or it may be a model's address
    if type(value) is Opaque:
        return value.opacity in (Opacity.DATA, Opacity.OBJECT) and not value.is_model_url
    if (slots := getattr(value, "data_slots", None)) is None:
        return False
    if slots in containers:
        return True
    containers[slots] = content = slots[0]
    held = (
        [content.each]
        if isinstance(content, Items)
        else [*content.known.values(), content.rest or NEVER]
    )
    return all(_is_data(option, containers) for part in held for option in options(part))

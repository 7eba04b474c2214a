"""Queues and context variables, which give back the objects that were put in them."""

from __future__ import annotations

from calculus.scan.python import escapes
from calculus.scan.python.framework import Meanings
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import (
    DATA,
    FOREIGN,
    NEVER,
    OBJECT,
    Args,
    OneOf,
    Opacity,
    Opaque,
    Value,
    join,
)

means = Meanings()

_QUEUES = ("Queue", "LifoQueue", "PriorityQueue", "SimpleQueue")


def _leads_to_a_model(value: Value) -> bool:
    return any(
        part.is_live
        or part.is_instance
        or (isinstance(part, Opaque) and part.opacity > Opacity.DATA)
        for part in escapes.reachable([value])
    )


def _kept(m: Machine, value: Value) -> Value:
    """Data escapes, since any task may take it and change it."""
    if isinstance(value, OneOf):
        return join(*(_kept(m, option) for option in value.options))
    parts = list(escapes.reachable([value]))
    if any(part.is_live or part.is_instance for part in parts):
        return value
    escapes.havoc(m, [value])
    return Opaque(
        "", max(Opacity.DATA, *(getattr(part, "opacity", Opacity.DATA) for part in parts))
    )


@means(
    "contextvars.ContextVar",
    *(f"{package}.{kind}" for package in ("queue", "asyncio") for kind in _QUEUES),
)
class _Queue(Value):
    """It may give back anything that was put in it, and no known number: any task may set one."""

    is_live = True

    def __init__(self, m: Machine, args: Args) -> None:
        self.slots = m.slots()
        self.slots[0] = _kept(m, args.named.get("default", NEVER))

    def do_put(self, m: Machine, args: Args) -> Value:
        m.write(self.slots, 0, join(self.slots[0], _kept(m, args.get(0, "item"))))
        return DATA

    def do_get(self, m: Machine, args: Args) -> Value:
        held = self.slots[0]
        # If this start put no object there, another may have.
        found = held if _leads_to_a_model(held) else join(held, OBJECT)
        return join(found, *filter(_leads_to_a_model, args.values))

    do_set = do_put_nowait = do_put
    do_get_nowait = do_get

    def referents(self) -> list[Value]:
        return [self.slots[0]]

    def havoc(self, m: Machine) -> None:
        self.do_put(m, Args([FOREIGN]))

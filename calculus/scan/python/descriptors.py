"""What a class's member gives when it is read through the class or through an instance."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from calculus.scan.python import functions, special
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import NONE, OBJECT, Args, Native, OneOf, Opacity, Opaque, Value

_CLASS_METHODS = ("__init_subclass__", "__class_getitem__")


class Field(Value):
    """A dataclass's or pydantic's field."""

    def __init__(self, args: Args) -> None:
        self.given = args

    def default(self, m: Machine) -> Value:
        if self.given.named.keys() & {"alias", "validation_alias"}:  # set under another name
            return OBJECT
        factory = self.given.get(None, "default_factory")
        if factory == NONE:
            return self.given.get(0, "default", default=OBJECT)
        return factory.call(m, Args())

    @property
    def is_positional(self) -> bool:
        return self.given.named.keys().isdisjoint({"init", "kw_only"})


@dataclass(eq=False)
class Property(Value):
    """`function` is its getter. If it `is_cached`, an instance keeps what that first gives."""

    function: Value
    fset: Value = NONE
    fdel: Value = NONE
    is_cached: bool = False
    is_live = is_computed = True

    def other_attr(self, m: Machine, name: str) -> Value:
        parts = {"getter": "function", "setter": "fset", "deleter": "fdel"}
        if name in parts:
            return Native(partial(self._with, parts[name]))
        known = {"fget": self.function, "fset": self.fset, "fdel": self.fdel}
        return known.get(name, Opaque(name, Opacity.FOREIGN, "property"))

    def _with(self, part: str, m: Machine, args: Args) -> Value:
        change: dict[str, Any] = {part: args.get(0)}
        return replace(self, **change)


def bound(m: Machine, member: Value, instance: Value | None, owner: Value) -> Value:
    """Reads a member of the class `owner`, through `instance` if there is one."""
    if isinstance(member, OneOf):
        return m.for_any(member.options or [OBJECT], lambda o: bound(m, o, instance, owner))
    if isinstance(member, Field):
        return member.default(m)
    if isinstance(member, Property):
        return member.function.call(m, Args([instance])) if instance else member
    if member.is_instance:
        return special.apply(m, member, ["__get__"], instance or NONE, owner, otherwise=lambda v: v)
    if instance and (rebind := getattr(member, "bound_to", None)):  # a framework's wrapper
        rebound: Value = rebind(m, instance)
        return rebound
    inner: Any = member
    while hasattr(inner, "function") and not isinstance(inner, (functions.Partial, Native)):
        inner = inner.function
    if not isinstance(inner, functions.Function):
        return member
    if inner.kind == "staticmethod" or inner.name == "__new__":
        return member
    if inner.kind == "classmethod" or inner.name in _CLASS_METHODS:
        return functions.Partial(member, Args([owner]))
    return functions.Partial(member, Args([instance])) if instance else member


def writer(m: Machine, member: Value, deletes: bool) -> Value | None:
    """What is called in place of assigning, or deleting, the attribute that `member` stands for."""
    if isinstance(member, Property):
        found = member.fdel if deletes else member.fset
        return None if found == NONE else found
    name = "__delete__" if deletes else "__set__"
    return member.attr(m, name) if special.defines(member, [name]) else None

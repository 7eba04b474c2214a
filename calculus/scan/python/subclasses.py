"""The program's subclasses of a library's classes, whose methods the library calls."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from calculus.scan.python import libraries, special
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import (
    FOREIGN,
    NONE,
    Args,
    Const,
    Native,
    Opaque,
    Trust,
    Value,
)

if TYPE_CHECKING:
    from calculus.scan.python.classes import Class, Instance

# Well-known classes whose methods call none of a subclass's, but for its special ones.
_PASSIVE = re.compile(
    r"object|ABC|Generic|Protocol|Base(Model|Settings)|SQLModel|Thread|Process|NamedTuple|TypedDict"
    r"|\w*Enum|\w*(Error|Exception|Warning)|dict|list|set|tuple|str|int|\w*Dict|User\w+|\w*Mapping"
)
_MAY_BE_FALSE = re.compile(r"\w*([dD]ict|[lL]ist|[sS]et|Mapping)|tuple|str|int|deque|Counter")
# With one of these replaced, a model or a tool node is no longer the one that we know.
_CORE = ("_generate", "_agenerate", "_call", "_acall", "_stream", "_astream", "_func", "_afunc")
_ENTRANCES = ("invoke", "ainvoke", "stream", "astream", "generate", "agenerate")


def base_of(m: Machine, instance: Instance, base: libraries.External, args: Args) -> Value:
    """The library's object that the instance extends."""
    if any(map(instance.owner.find, _CORE)):
        return FOREIGN
    # A subclass may give the library's fields other defaults.
    fields = {name: instance.attr(m, name) for name in instance.owner.fields()}
    defaults = {k: v for k, v in fields.items() if isinstance(v, Const) and v != NONE}
    made = base.call(m, replace(args, named=defaults | args.named))
    if hasattr(made, "instance"):  # it runs the subclass's methods
        made.instance = instance
    adapt = base.framework and base.framework.subclassed
    return (adapt and isinstance(made, Opaque) and adapt(m, instance)) or made


def inherited(m: Machine, instance: Instance, base: Value, name: str) -> Value:
    """An attribute of the library's object. A model's methods lead to an overridden `invoke`."""
    found = base.attr(m, name)
    if (
        hasattr(base, "model")
        and isinstance(found, Native)
        and special.defines(instance, _ENTRANCES)
    ):
        return Opaque(name, Trust.FOREIGN, instance.name)
    return found


def may_be_false(owner: Class) -> bool:
    return any(_MAY_BE_FALSE.fullmatch(base.name) for base in owner.externals)


def calls_back(owner: Class) -> bool:
    """Whether it extends a well-known class that may call any of its methods."""
    return owner.trust == Trust.DATA and not all(
        _PASSIVE.fullmatch(b.name) for b in owner.externals
    )


@dataclass(unsafe_hash=True)
class _Inherited(Opaque):
    """An attribute from a library's class. If it is a method, the instance escapes to it."""

    instance: Value = NONE

    def call(self, m: Machine, args: Args) -> Value:
        special.may_use(m, [self.instance])
        return super().call(m, args)


def unknown_attr(instance: Instance, name: str, trust: Trust) -> Value:
    """An attribute that the program does not define."""
    return _Inherited(name, trust, instance.name, instance=instance)

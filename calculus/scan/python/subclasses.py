"""The program's subclasses of a library's classes, whose methods the library calls."""

from __future__ import annotations

from dataclasses import dataclass, replace

from calculus.scan.python import escapes, libraries, special
from calculus.scan.python.classes import Class
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import FOREIGN, NONE, Args, Const, Native, Opacity, Opaque, Value

# With one of these replaced, a model or a tool node is no longer the one that we know.
_CORE: tuple[str, ...] = (
    "_generate",
    "_agenerate",
    "_call",
    "_acall",
    "_stream",
    "_astream",
    "_func",
    "_afunc",
)
_CORE += ("_get_request_payload", "_default_params")
_ENTRANCES = ("invoke", "ainvoke", "stream", "astream", "generate", "agenerate")


def base_of(
    m: Machine, instance: Value, owner: Class, base: libraries.External, args: Args
) -> Value:
    """The library's object that the instance extends."""
    if any(map(owner.find, _CORE)):
        return FOREIGN
    # A subclass may give the library's fields other defaults.
    fields = {name: instance.attr(m, name) for name in owner.fields()}
    defaults = {k: v for k, v in fields.items() if isinstance(v, Const) and v != NONE}
    made = base.call(m, replace(args, named=defaults | args.named))
    if hasattr(made, "instance"):  # it runs the subclass's methods
        made.instance = instance
    adapt = base.framework and base.framework.subclassed
    return (adapt and isinstance(made, Opaque) and adapt(m, instance)) or made


def inherited(m: Machine, instance: Value, base: Value, name: str) -> Value:
    """An attribute of the library's object. A model's methods lead to an overridden `invoke`."""
    found = base.attr(m, name)
    if (
        hasattr(base, "model")
        and isinstance(found, Native)
        and special.defines(instance, _ENTRANCES)
    ):
        return Opaque(name, Opacity.FOREIGN, instance.name)
    return found


@dataclass(unsafe_hash=True)
class _Inherited(Opaque):
    """An attribute from a library's class. If it is a method, the instance escapes to it."""

    instance: Value = NONE

    def call(self, m: Machine, args: Args) -> Value:
        escapes.may_use(m, [self.instance])
        return super().call(m, args)


def unknown_attr(instance: Value, name: str, opacity: Opacity) -> Value:
    """An attribute that the program does not define."""
    return _Inherited(name, opacity, instance.name, instance=instance)

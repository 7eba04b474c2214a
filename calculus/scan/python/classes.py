"""The program's own classes and their instances."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Hashable
from functools import cache, partial
from typing import Any

from calculus.scan.python import (
    declared,
    expressions,
    functions,
    lazy,
    libraries,
    statements,
    subclasses,
)
from calculus.scan.python.machine import Frame, Machine
from calculus.scan.python.state import T
from calculus.scan.python.values import (
    DATA,
    LOOSE,
    MISSING,
    NEVER,
    NONE,
    Args,
    Const,
    Items,
    Native,
    Num,
    OneOf,
    Opaque,
    Trust,
    Value,
    join,
    options,
    present,
)

_BASE = "<base>"  # the slot for the library object that an instance extends


class Class(Value):
    def __init__(self, m: Machine, node: ast.ClassDef) -> None:
        self.node, self.name, self.module = node, node.name, m.frame.module
        self.bases = [
            expressions.evaluate(m, b.value if isinstance(b, ast.Subscript) else b)
            for b in node.bases
        ]
        self.attributes = m.slots()
        outer = m.frame
        name = ".".join(filter(None, (outer.name, node.name)))
        self.frame = Frame(outer.module, self.attributes, name, outer, is_class=True)
        outer.is_captured = True
        defined = len(m.defined)
        m.inside(self.frame, lambda: m.costed(lambda: statements.execute(m, node.body)))
        for function in m.defined[defined:]:
            if function.qualified == f"{name}.{function.name}":
                function.owner = self
                m.method_names.update([function.name] if self.module.file not in m.far else [])
        if self.module.file not in m.far:
            m.special_names.update(n for n in self.attributes if n[:2] == "__" and n != "__init__")
        inherited = [c for base in self.bases if isinstance(base, Class) for c in base.lineage]
        self.lineage: list[Class] = [self, *reversed(dict.fromkeys(reversed(inherited)))]
        self.is_relevant = any(owner.module.file not in m.far for owner in self.lineage)
        self.externals = [b for c in self.lineage for b in c.bases if not isinstance(b, Class)]
        if register := self.find("__init_subclass__", after=self):
            register.call(m, Args([self], more_named=bool(node.keywords)))

    def extends(self, *names: str) -> bool:
        return any(base.name in names for base in self.externals)

    def find(self, name: str, after: Class | None = None) -> Value | None:
        start = self.lineage.index(after) + 1 if after in self.lineage else 0
        return next(
            (c.attributes[name] for c in self.lineage[start:] if name in c.attributes), None
        )

    def fields(self) -> dict[str, tuple[Class, ast.expr]]:
        return {
            node.target.id: (owner, node.annotation)
            for owner in reversed(self.lineage)
            for node in owner.node.body
            if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
        }

    def at_home(self, m: Machine, work: Callable[[], T]) -> T:
        return m.inside(self.frame.parent or self.frame, work)

    def typed(self, m: Machine, name: str) -> Value:
        """Any value that the field's annotation allows."""
        if name not in (fields := self.fields()):
            return Opaque(name, Trust.LOOSE)
        owner, annotation = fields[name]
        return owner.at_home(m, lambda: declared.value_of(m, annotation, name))

    def attr(self, m: Machine, name: str) -> Value:
        if (found := self.find(name)) is not None:
            return _bound(m, found, None, self)
        if name.startswith(("model_validate", "parse_", "model_construct")):
            return Native(lambda m, args: Instance(m, self, is_typical=True))
        return Const(self.name) if name == "__name__" else Opaque(name, self.trust, self.name)

    @property
    def trust(self) -> Trust:
        """Of what it inherits from libraries."""
        plain = all(
            isinstance(base, libraries.External) and base.is_harmless for base in self.externals
        )
        return Trust.DATA if plain else Trust.FOREIGN

    def set_attr(self, m: Machine, name: str, value: Value) -> None:
        m.write(self.attributes, name, value)

    def item(self, m: Machine, key: Value) -> Value:
        return DATA if self.extends("Enum", "StrEnum", "IntEnum") else self

    def items(self, m: Machine) -> Items:
        return Items(None, DATA, 0, len(self.attributes))

    def signature(self, m: Machine) -> Hashable:
        return self.node

    def call(self, m: Machine, args: Args) -> Value:
        if self.extends("TypedDict", "RunnableConfig"):
            return m.libraries.external("builtins.dict").call(m, args)
        if self.extends("Enum", "StrEnum", "IntEnum"):
            return LOOSE
        instance = Instance(m, self)
        if start := self.find("__init__"):
            if self.extends("BaseSettings"):
                instance.is_typical = True
            _bound(m, start, instance, self).call(m, args)
        else:
            instance.initialise(m, args)
        return instance


class Field(Value):
    """A dataclass's or pydantic's field."""

    def __init__(self, args: Args) -> None:
        self._args = args

    def default(self, m: Machine) -> Value:
        if self._args.named.keys() & {"alias", "validation_alias"}:  # set under another name
            return LOOSE
        factory = self._args.get(None, "default_factory")
        if factory == NONE:
            return self._args.get(0, "default", default=LOOSE)
        return factory.call(m, Args())


def _bound(m: Machine, found: Value, instance: Instance | None, owner: Class) -> Value:
    if isinstance(found, OneOf):
        return m.for_any(found.options or [LOOSE], lambda o: _bound(m, o, instance, owner))
    if isinstance(found, Field):
        return found.default(m)
    if instance and (rebind := getattr(found, "bound_to", None)):  # a framework's wrapper
        rebound: Value = rebind(m, instance)
        return rebound
    inner: Any = found
    while hasattr(inner, "function") and not isinstance(inner, (functions.Partial, Native)):
        inner = inner.function
    if not isinstance(inner, functions.Function) or inner.kind == "staticmethod":
        return found
    if inner.kind == "classmethod":
        return functions.Partial(found, Args([owner]))
    if instance is None:
        return found
    if inner.kind == "property":
        return found.call(m, Args([instance]))
    return functions.Partial(found, Args([instance]))


class Instance(Value):
    """If it `is_typical`, it is any instance: its fields are whatever their annotations allow."""

    is_live = is_instance = True

    def __init__(self, m: Machine, owner: Class, is_typical: bool = False) -> None:
        self.owner, self.name, self.is_typical = owner, owner.name, is_typical
        self.node = owner.node
        self.attributes = m.slots(shows_missing=True)

    def initialise(self, m: Machine, args: Args) -> Value:
        """As a dataclass, a pydantic model or another library's class would."""
        owner = self.owner
        fields = owner.fields()
        # Settings come from the environment too.
        self.is_typical |= args.more_named or args.more is not None or owner.extends("BaseSettings")
        for name, value in [*zip(fields, args.positional, strict=False), *args.named.items()]:
            default = owner.find(name)
            self.set_attr(
                m, name, present(value, LOOSE if isinstance(default, Field) else default or NEVER)
            )
        for name in fields.keys() - self.attributes.keys() if not self.is_typical else ():
            if isinstance(default := owner.find(name), Field):
                self.set_attr(m, name, default.default(m))
        for base in owner.externals:
            if isinstance(base, libraries.External) and base.meaning and not base.is_harmless:
                self.set_attr(m, _BASE, subclasses.base_of(m, self, base, args))
        return self.validate(m)

    def validate(self, m: Machine) -> Value:
        """Runs its validators, which may change any field that they mention."""
        for owner in self.owner.lineage:
            for name, mentioned in _validators(owner.node):
                self.forget(m, mentioned)
                if isinstance(check := owner.find(name), functions.Function):
                    takes_self = check.positional[:1] == ["self"]
                    given = Args([self if takes_self else owner], more=LOOSE)
                    m.spend(m.costed(partial(check.call, m, given))[1])
        if finish := self.method(m, "__post_init__", "model_post_init"):
            finish.call(m, Args())
        return NONE

    def forget(self, m: Machine, names: Collection[str] | None = None) -> None:
        """Code that we don't follow may have set these attributes, or any."""
        shared = {
            name: found for c in self.owner.lineage[::-1] for name, found in c.attributes.items()
        }
        for name, value in {**shared, **self.attributes}.items():
            if not value.is_live and (names is None or name in names):
                known = value.default(m) if isinstance(value, Field) else present(value)
                m.write(self.attributes, name, join(known, Opaque(name, Trust.LOOSE)))

    @property
    def base(self) -> Value | None:
        base: Value | None = self.attributes.get(_BASE)
        return base

    def method(self, m: Machine, *names: str) -> Value | None:
        found = next(filter(None, map(self.owner.find, names)), None)
        return found and _bound(m, found, self, self.owner)

    def attr(self, m: Machine, name: str) -> Value:
        own: Value = self.attributes.get(name, MISSING)
        if MISSING not in options(own):
            return own
        if self.is_typical and name in self.owner.fields():
            inherited = self.owner.typed(m, name)
            default = self.owner.find(name)
            if default is not None and default.is_live:
                inherited = join(inherited, default)
        elif (found := self.method(m, name)) is not None:
            inherited = found
        elif own is not MISSING:
            inherited = NEVER
        elif name == "model_copy" and self.owner.extends("BaseModel", "BaseSettings"):
            inherited = functions.Partial(m.libraries.external("calc.model_copy"), Args([self]))
        elif name == "__class__":
            inherited = self.owner
        elif name == "__dict__":
            self.forget(m)
            inherited = LOOSE
        elif name == "start" and self.owner.extends("Thread", "Process"):
            run = partial(self.attr(m, "run").call, m, Args())
            inherited = Native(lambda m, args: lazy.Lazy(m, self.name, run).value)
        elif fallback := self.method(m, "__getattr__"):
            inherited = fallback.call(m, Args([Const(name)]))
        elif self.base:
            inherited = subclasses.inherited(m, self, self.base, name)
        elif name in self.owner.fields():
            inherited = self.owner.typed(m, name)
        else:
            inherited = subclasses.unknown_attr(self, name)
        return present(own, inherited)

    def set_attr(self, m: Machine, name: str, value: Value) -> None:
        found = self.owner.find(name)
        if isinstance(found, functions.Function) and (setter := found.attributes.get("<setter>")):
            setter.call(m, Args([self, value]))
        else:
            m.write(self.attributes, name, value)

    def call(self, m: Machine, args: Args) -> Value:
        return (self.method(m, "__call__") or Opaque(self.name, Trust.FOREIGN)).call(m, args)

    def item(self, m: Machine, key: Value) -> Value:
        method = self.method(m, "__getitem__")
        return method.call(m, Args([key])) if method else super().item(m, key)

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        if method := self.method(m, "__setitem__"):
            method.call(m, Args([key, value]))

    def items(self, m: Machine) -> Items:
        method = self.method(m, "__iter__", "__aiter__")
        made = method.call(m, Args()) if method else self
        if made is not self:
            return made.items(m)
        advance = self.method(m, "__next__", "__anext__", "__getitem__")
        if not advance:
            return Items(None, LOOSE)
        # The call that ends the loop is one more than there are items.
        each = functions.Repeated(
            advance, lambda m: 1 + m.unknown(f"len({self.name})", "how many items there are")
        )
        return Items(None, each.call(m, Args(more=Num(0, None))))

    def truth(self, m: Machine) -> bool | None:
        return None if self.owner.find("__len__") or self.owner.find("__bool__") else True

    def signature(self, m: Machine) -> Hashable:
        return Instance, self.node

    def unsettle(self, m: Machine) -> None:
        """Its methods may have run, so what they assign may be anything."""
        for name in [name for owner in self.owner.lineage for name in _assigned_later(owner.node)]:
            if name in self.attributes:
                self.set_attr(m, name, join(self.attributes[name], Opaque(name, Trust.LOOSE)))


@cache
def _validators(node: ast.ClassDef) -> list[tuple[str, set[str]]]:
    return [
        (method.name, set(re.findall(r"\w+", ast.dump(method))))
        for method in node.body
        if isinstance(method, ast.FunctionDef)
        and any(expressions.hint(d).endswith("validator") for d in method.decorator_list)
    ]


@cache
def _assigned_later(node: ast.ClassDef) -> list[str]:
    methods = (
        m for m in node.body if getattr(m, "name", "__init__") not in ("__init__", "__post_init__")
    )
    stores = (
        n
        for method in methods
        for n in ast.walk(method)
        if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)
    )
    return list(dict.fromkeys(store.attr for store in stores))


class Super(Value):
    def __init__(self, m: Machine) -> None:
        self._receiver = m.frame.receiver
        self._after = m.frame.function.owner if m.frame.function else None

    def attr(self, m: Machine, name: str) -> Value:
        receiver = self._receiver
        owner = receiver.owner if isinstance(receiver, Instance) else receiver
        if not isinstance(owner, Class):
            return Opaque(name, Trust.FOREIGN, "super")
        instance = receiver if isinstance(receiver, Instance) else None
        if (found := owner.find(name, self._after)) is not None:
            return _bound(m, found, instance, owner)
        if instance and name == "__init__":
            return Native(instance.initialise)
        if instance and instance.base:
            return instance.base.attr(m, name)
        if instance and subclasses.dispatches(owner):
            return subclasses.unknown_attr(instance, name)
        return Opaque(name, owner.trust, owner.name)

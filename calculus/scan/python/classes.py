"""The program's own classes and their instances."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, partial

from calculus.scan.python import (
    declared,
    descriptors,
    escapes,
    expressions,
    functions,
    lazy,
    libraries,
    special,
    statements,
    subclasses,
    variables,
)
from calculus.scan.python.containers import Dict, Entries, List
from calculus.scan.python.descriptors import Field, Property
from calculus.scan.python.machine import Frame, Machine
from calculus.scan.python.state import T
from calculus.scan.python.values import (
    FALSE,
    LOOSE,
    MISSING,
    NEVER,
    NONE,
    TRUE,
    Args,
    Const,
    Items,
    Native,
    Num,
    Opaque,
    Trust,
    Value,
    join,
    options,
    present,
)

_BASE = "<base>"  # the slot for the library object that an instance extends
_EXPOSED = "<exposed>"  # set once its `__dict__` has been taken, which may be written at any time
_ENUMS = ("Enum", "StrEnum", "IntEnum", "Flag", "IntFlag")


def define(m: Machine, node: ast.ClassDef) -> Value:
    """Runs a `class` statement. Its metaclass decides what that gives."""
    named = {k.arg: expressions.evaluate(m, k.value) for k in node.keywords if k.arg}
    given = named.pop("metaclass", NONE)
    made = Class(m, node, given)
    result: Value = made
    keywords = Args([], named, None, not all(keyword.arg for keyword in node.keywords))
    if meta := made.metaclass:
        parts = [Const(node.name), Bases(m, made), Dict(m, Entries(made.attributes.copy()))]
        if prepare := meta.find("__prepare__"):
            descriptors.bound(m, prepare, None, meta).call(m, replace(keywords, positional=parts))
        if new := meta.find("__new__"):
            result = new.call(m, replace(keywords, positional=[meta, *parts]))
    for name, member in list(made.attributes.items()):
        special.apply(m, member, ["__set_name__"], made, Const(name))
    if register := made.find("__init_subclass__", after=made):
        register.call(m, replace(keywords, positional=[made]))
    for name in ("__new__", "__init__") if made.extends(*_ENUMS) else ():
        if hook := made.find(name):  # it makes each member
            escapes.call_back(m, hook)
    if meta:
        if start := meta.find("__init__"):
            start.call(m, replace(keywords, positional=[made, *parts]))
        for name, member in meta.members().items():
            if special.is_implicit(name) and name != "__call__":
                escapes.call_back(m, functions.Partial(member, Args([made])))
    elif given.is_live:
        result = join(made, given.call(m, Args(more=LOOSE)))
    return result


class Class(Value):
    def __init__(self, m: Machine, node: ast.ClassDef, metaclass: Value = NONE) -> None:
        self.node, self.name, self.module = node, node.name, m.frame.module
        self.bases = [
            expressions.evaluate(m, b.value if isinstance(b, ast.Subscript) else b)
            for b in node.bases
        ]
        self.attributes = m.slots(shows_missing=True)
        outer = m.frame
        name = ".".join(filter(None, (outer.name, node.name)))
        self.frame = Frame(outer.module, self.attributes, name, outer, is_class=True)
        outer.is_captured = True
        defined = len(m.defined)
        body = partial(m.costed, partial(statements.execute, m, node.body))
        m.spend(m.inside(self.frame, body)[1])
        self.attributes.shows_missing = False
        for function, _ in m.defined[defined:]:
            if function.qualified == f"{name}.{function.name}":
                function.owner = self
                if self.module.file not in m.far:
                    method = variables.mangled(self.name, function.name)
                    if m.method_names.peek(method) is not TRUE:
                        m.method_names[method] = TRUE if m.may_reach_model(function) else FALSE
        for private in [name for name in self.attributes if name[:2] == "__" != name[-2:]]:
            m.write(
                self.attributes, variables.mangled(self.name, private), self.attributes[private]
            )
        self._parents = [base for base in self.bases if isinstance(base, Class)]
        self.lineage: list[Class] = [self, *_linearised(self._parents)]
        self.is_relevant = any(owner.module.file not in m.far for owner in self.lineage)
        self.externals = [b for c in self.lineage for b in c.bases if not isinstance(b, Class)]
        for name, member in list(self.attributes.items()):
            if MISSING in options(member):  # its body does not always define it
                m.write(self.attributes, name, present(member, self.find(name, self) or NEVER))
            elif isinstance(member, Const) and [b.name for b in self.externals] == ["Enum"]:
                m.write(self.attributes, name, Const((self.name, member.value)))  # equals no value
        kinds = [metaclass, *(parent.metaclass for parent in self._parents)]
        self.metaclass: Class | None = max(
            (kind for kind in kinds if isinstance(kind, Class)),
            key=lambda kind: len(kind.lineage),
            default=None,
        )
        if self.module.file not in m.far:
            m.special_names.update(n for n in self.attributes if n[:2] == "__" and n != "__init__")
        special.state_limits(m, self)

    def extends(self, *names: str) -> bool:
        return any(base.name in names for base in self.externals)

    def find(self, name: str, after: Class | None = None) -> Value | None:
        start = self.lineage.index(after) + 1 if after in self.lineage else 0
        return next(filter(None, (c.attributes.get(name) for c in self.lineage[start:])), None)

    @property
    def generates_init(self) -> bool:
        """Whether `dataclass` gives it an `__init__` in place of any that it inherits."""
        for owner in self.lineage:
            if "__init__" in owner.attributes:
                break
            if any(expressions.hint(d) == "dataclass" for d in owner.node.decorator_list):
                return True
        return False

    def members(self) -> dict[str, Value]:
        """What it defines or inherits."""
        return {name: found for c in self.lineage[::-1] for name, found in c.attributes.items()}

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
            return descriptors.bound(m, found, None, self)
        if self.metaclass and (found := self.metaclass.find(name)):
            return descriptors.bound(m, found, self, self.metaclass)
        if name == "__new__":
            return m.libraries.external("builtins.object.__new__")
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
        if hook := self.metaclass and self.metaclass.find("__setattr__"):
            hook.call(m, Args([self, Const(name), present(value, LOOSE)]))
        else:
            self.store(m, name, value)

    def store(self, m: Machine, name: str, value: Value) -> None:
        # A path that does not assign it goes on finding what it inherits.
        inherited = self.find(name, after=self) or NEVER
        value = present(value, LOOSE if inherited == NEVER else inherited)
        m.assign(
            self.attributes, name, value if name in self.attributes else join(inherited, value)
        )

    def referents(self) -> list[Value]:
        return list(self.members().values())

    def havoc(self, m: Machine, names: Collection[str] | None = None) -> None:
        members = self.members() if names is None else _named(self.lineage, names)
        plain = {name: found for name, found in members.items() if not isinstance(found, Field)}
        escapes.havoc_slots(m, self.attributes, plain)

    def item(self, m: Machine, key: Value) -> Value:
        if self.find("__class_getitem__"):
            return self.attr(m, "__class_getitem__").call(m, Args([key]))
        return LOOSE if self.extends(*_ENUMS) or self.metaclass else self

    def items(self, m: Machine) -> Items:
        return Items(None, LOOSE, 0, None if self.metaclass else len(self.attributes))

    def call(self, m: Machine, args: Args) -> Value:
        if self.metaclass and (hook := self.metaclass.find("__call__")):
            return descriptors.bound(m, hook, self, self.metaclass).call(m, args)
        return self.construct(m, args)

    def construct(self, m: Machine, args: Args) -> Value:
        if self.extends("TypedDict", "RunnableConfig"):
            return m.libraries.external("builtins.dict").call(m, args)
        if self.extends(*_ENUMS):
            return LOOSE
        if not (new := self.find("__new__")):
            return self._initialised(m, args, Instance(m, self))
        made = functions.Partial(new, Args([self])).call(m, args)
        return m.for_any(options(made) or [LOOSE], partial(self._initialised, m, args))

    def _initialised(self, m: Machine, args: Args, made: Value) -> Value:
        if isinstance(made, Opaque):  # it may be one of this class
            return join(made, self._initialised(m, args, Instance(m, self, is_typical=True)))
        if not isinstance(made, Instance) or self not in made.owner.lineage:
            return made
        if not made.owner.generates_init and (start := made.method(m, "__init__")):
            made.is_typical |= self.extends("BaseSettings")
            start.call(m, args)
        else:
            made.initialise(m, args)
        if finaliser := made.method(m, "__del__"):
            lazy.Lazy(m, "__del__", partial(finaliser.call, m, Args()))
        special.state_limits(m, self)
        return made


class Bases(List):
    """The bases that a metaclass is given, by which `type.__new__` knows the class to be made."""

    def __init__(self, m: Machine, made: Class) -> None:
        super().__init__(m, Items.of(made.bases))
        self.made = made


def _linearised(parents: list[Class]) -> list[Class]:
    """Python's method resolution order, C3."""
    pending, order = [*(parent.lineage for parent in parents), parents], []
    while pending := [line for line in pending if line]:
        free = (line[0] for line in pending if not any(line[0] in rest[1:] for rest in pending))
        order.append(head := next(free, pending[0][0]))
        pending = [[kind for kind in line if kind is not head] for line in pending]
    return order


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
        positional = (name for name in fields if self._is_positional(name, fields[name][1]))
        assign = self.store if owner.extends("BaseModel", "BaseSettings") else self.set_attr
        for name, value in [*zip(positional, args.positional, strict=False), *args.named.items()]:
            default = owner.find(name)
            assign(
                m, name, present(value, LOOSE if isinstance(default, Field) else default or NEVER)
            )
        for name in fields.keys() - self.attributes.keys() if not self.is_typical else ():
            default = fields[name][0].find(name)
            if isinstance(default, Field):
                assign(m, name, default.default(m))
            elif default and default is not owner.find(name):  # hidden by what is no field
                assign(m, name, join(default, owner.find(name) or NEVER))
        for base in owner.externals:
            if isinstance(base, libraries.External) and base.meaning and not base.is_harmless:
                m.write(self.attributes, _BASE, subclasses.base_of(m, self, base, args))
        if subclasses.calls_back(owner):  # its constructor may keep the arguments, or use them
            escapes.lend(m, args)
        elif subclasses.may_be_false(owner):  # a container, whose items are not followed
            escapes.escape(m, args)
            escapes.havoc(m, args.values)
        return self.validate(m)

    def _is_positional(self, name: str, annotation: ast.expr) -> bool:
        default = self.owner.find(name)
        if re.search(r"\b(ClassVar|KW_ONLY)\b", ast.unparse(annotation)):
            return False
        return not isinstance(default, Field) or default.is_positional

    def validate(self, m: Machine) -> Value:
        """Runs its validators, which may change any field that they mention."""
        for owner in self.owner.lineage:
            for name, mentioned in _validators(owner.node):
                self.havoc(m, mentioned)
                if isinstance(check := owner.find(name), functions.Function):
                    takes_self = check.positional[:1] == ["self"]
                    given = Args([self if takes_self else owner], more=LOOSE)
                    m.spend(m.costed(partial(check.call, m, given))[1])
        if finish := self.method(m, "__post_init__", "model_post_init"):
            finish.call(m, Args())
        return NONE

    def referents(self) -> list[Value]:
        known = self.owner.members() | self.attributes.copy()
        return [value for name, value in known.items() if name != _BASE]

    def havoc(self, m: Machine, names: Collection[str] | None = None) -> None:
        """Code that we don't follow may have set these attributes, or any."""
        if names is None:
            members = self.owner.members() | self.attributes.copy()
        else:
            members = _named([self, *self.owner.lineage], names)
        known = {
            name: value.default(m) if isinstance(value, Field) else value
            for name, value in members.items()
            if name[0] != "<"
        }
        escapes.havoc_slots(m, self.attributes, known)

    @property
    def base(self) -> Value | None:
        base: Value | None = self.attributes.get(_BASE)
        return base

    def method(self, m: Machine, *names: str) -> Value | None:
        found = next(filter(None, map(self.owner.find, names)), None)
        return found and descriptors.bound(m, found, self, self.owner)

    def attr(self, m: Machine, name: str) -> Value:
        hook, member = self.method(m, "__getattribute__"), self.owner.find(name)
        read = (
            partial(hook.call, m, Args([Const(name)])) if hook else partial(self.look_up, m, name)
        )
        may_raise = hook or (member and descriptors.is_computed(member))
        if not (fallback := may_raise and self.method(m, "__getattr__")):
            return read()
        found, cost = m.costed(read)
        m.spend(cost)
        return m.choose([lambda: found, partial(fallback.call, m, Args([Const(name)]))])

    def look_up(self, m: Machine, name: str) -> Value:
        """As `object.__getattribute__`, and then `__getattr__`."""
        own: Value = self.attributes.get(name, MISSING)
        member = self.owner.find(name)
        if own is MISSING:
            found = self._inherited(m, name, member)
        elif MISSING not in options(own):
            found = own
        elif member is None and not self.is_typical and not self.owner.find("__getattr__"):
            found = present(own)
        else:
            found = m.choose([lambda: present(own), partial(self._inherited, m, name, member)])
        if self.attributes.get(_EXPOSED) and escapes.is_data(found):
            return join(found, Opaque(name, Trust.LOOSE))
        return found

    def _inherited(self, m: Machine, name: str, member: Value | None) -> Value:
        if self.is_typical and name in self.owner.fields():
            return join(self.owner.typed(m, name), member if member and member.is_live else NEVER)
        if member is not None:
            found = descriptors.bound(m, member, self, self.owner)
            if isinstance(member, Property) and member.is_cached:
                m.write(self.attributes, name, found)
            return found
        if name == "model_copy" and self.owner.extends("BaseModel", "BaseSettings"):
            return functions.Partial(m.libraries.external("calc.model_copy"), Args([self]))
        if name == "__class__":
            return self.owner
        if name == "__dict__":
            escapes.havoc(m, [self])
            m.write(self.attributes, _EXPOSED, TRUE)
            return LOOSE
        if name == "start" and self.owner.extends("Thread", "Process"):
            run = partial(self.attr(m, "run").call, m, Args())
            return Native(lambda m, args: lazy.Lazy(m, self.name, run).value)
        if fallback := self.method(m, "__getattr__"):
            return fallback.call(m, Args([Const(name)]))
        if self.base:
            return subclasses.inherited(m, self, self.base, name)
        if name in self.owner.fields():
            return self.owner.typed(m, name)
        return subclasses.unknown_attr(self, name, max(Trust.LOOSE, self.owner.trust))

    def set_attr(self, m: Machine, name: str, value: Value) -> None:
        """To assign `MISSING` is to delete."""
        given = [] if value is MISSING else [value]
        if name == "__class__" and isinstance(value, Class):
            special.called_back(m, Instance(m, value))
        if hook := self.method(m, "__setattr__" if given else "__delattr__"):
            hook.call(m, Args([Const(name), *given]))
        else:
            self.store(m, name, value)

    def store(self, m: Machine, name: str, value: Value) -> None:
        """As `object.__setattr__`."""

        def through(member: Value) -> Value:
            if writer := descriptors.writer(m, member, deletes=value is MISSING):
                return writer.call(m, Args([self] if value is MISSING else [self, value]))
            m.assign(self.attributes, name, value)
            return NONE

        m.for_any(options(self.owner.find(name) or NONE) or [NONE], through)

    def call(self, m: Machine, args: Args) -> Value:
        return (self.method(m, "__call__") or Opaque(self.name, Trust.FOREIGN)).call(m, args)

    def item(self, m: Machine, key: Value) -> Value:
        if method := self.method(m, "__getitem__"):
            return method.call(m, Args([key]))
        stored = super().item(m, key)
        missing = self.method(m, "__missing__")
        return (
            m.choose([lambda: stored, partial(missing.call, m, Args([key]))]) if missing else stored
        )

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        if method := self.method(m, "__setitem__"):
            method.call(m, Args([key, value]))
        else:
            escapes.escape(m, Args([key, value]))

    def items(self, m: Machine) -> Items:
        methods = [found for name in ("__iter__", "__aiter__") if (found := self.method(m, name))]
        made = m.for_any(methods, lambda method: method.call(m, Args())) if methods else self
        if made is not self:
            return made.items(m)
        advance = self.method(m, "__next__", "__anext__", "__getitem__")
        if not advance and self.owner.extends("NamedTuple"):
            return Items.of(self.attr(m, name) for name in self.owner.fields())
        if not advance:
            return Items(None, LOOSE)
        # The call that ends the loop is one more than there are items.
        each = functions.Repeated(
            advance, lambda m: 1 + m.unknown(f"len({self.name})", "how many items there are")
        )
        return Items(None, each.call(m, Args(more=Num(0, None))))

    def truth(self, m: Machine) -> bool | None:
        is_own = special.defines(self, special.TRUTH)
        return None if is_own or subclasses.may_be_false(self.owner) else True

    def havoc_reassigned(self, m: Machine) -> None:
        """Its methods may have run, so what they assign may be anything."""
        for name in [name for owner in self.owner.lineage for name in _assigned_later(owner.node)]:
            if name in self.attributes:
                m.write(
                    self.attributes, name, join(self.attributes[name], Opaque(name, Trust.LOOSE))
                )


def _named(holders: Sequence[Class | Instance], names: Collection[str]) -> dict[str, Value]:
    """The first holder's attribute of each of the names. A private one has its class's in front."""
    return {
        name: holder.attributes[name]
        for holder in reversed(holders)
        for name in holder.attributes.names()
        if name in names or name[name.find("__") :] in names
    }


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
    return list(dict.fromkeys(variables.mangled(node.name, store.attr) for store in stores))

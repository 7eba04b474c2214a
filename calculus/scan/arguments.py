"""Calls an entry function as a caller that we can't see might: with any arguments, at any time."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache, partial

from calculus.scan.index import Definition, Symbol, last_name
from calculus.scan.python import classes, declared, escapes, expressions, modules
from calculus.scan.python.containers import Dict, List
from calculus.scan.python.frames import Frame, Namespace
from calculus.scan.python.functions import Function, Partial, Repeated
from calculus.scan.python.instances import Instance
from calculus.scan.python.machine import Machine
from calculus.scan.python.state import RAISE
from calculus.scan.python.values import OBJECT, Args, Opacity, Opaque, Value, join
from calculus.scan.slicing import Slice


class Caller:
    def __init__(self, m: Machine, code: Slice) -> None:
        self._m, self._code = m, code
        self._changers, self._shared = cache(self._find_changers), cache(self._find_shared)
        self._providing: set[Function] = set()

    def call(self, function: Function) -> Value:
        m, module = self._m, function.module
        m.frame = Frame(module, module.variables)
        self._forget_globals(module)
        if definition := self._code.definitions.get(function.node):
            shared = {each for d in self._code.reach(definition) for each in self._shared(d)}
            for symbol in sorted(shared, key=lambda each: (each[0].name, each[1])):
                self._forget(symbol, module)
        owner = function.owner
        if owner is None or function.kind == "staticmethod":
            return self._through_decorators(function, [])
        return m.for_any([owner, *self._subclasses(owner)], partial(self._call_method, function))

    def _subclasses(self, owner: classes.Class) -> Iterator[classes.Class]:
        """Those in the slice, whose overrides a method of the class may call."""
        base = self._code.definitions.get(owner.node)
        found = self._code.subclasses.get(base, {}) if base else {}
        for each in sorted(found, key=lambda each: (each.file.name, each.first)):
            value = modules.load(self._m, each.file).variables.peek(each.name)
            if isinstance(value, classes.Class) and owner in value.lineage:
                yield value

    def _call_method(self, function: Function, owner: classes.Class) -> Value:
        m = self._m
        if owner is not function.owner and owner.find(function.name) is not function.owner.find(
            function.name
        ):
            return OBJECT  # it has a method of its own by that name
        receiver: Value = owner
        if function.kind != "classmethod":
            receiver = instance = Instance(m, owner, is_typical=True)
            start = owner.find("__init__")
            if isinstance(start, Function) and start is not function:
                m.costed(lambda: Partial(start, Args([instance])).call(m, self.arguments(start, 1)))
            instance.havoc_reassigned(m)
        return self._through_decorators(function, [receiver])

    def _through_decorators(self, function: Function, receiver: list[Value]) -> Value:
        """Its callers get what its decorators made of it, which may run it more than once."""
        m, args = self._m, self.arguments(function, len(receiver))
        if function.node.decorator_list:
            home = function.closure or function.module
            scope = function.owner.attributes if function.owner else home.variables
            made = scope.peek(function.name)
            if isinstance(made, Repeated) or (isinstance(made, Function) and made.closure):
                value = m.through(RAISE, partial(Partial(made, Args(receiver)).call, m, args))
                if function.node in m.activity.called:
                    return value or OBJECT
        return Partial(function, Args(receiver)).call(m, args)

    def arguments(self, function: Function, skip: int = 0) -> Args:
        m, spec, args = self._m, function.node.args, Args()
        positional = [*spec.posonlyargs, *spec.args]
        defaults = dict(zip(positional[::-1], spec.defaults[::-1], strict=False))
        defaults |= zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
        for argument in [*positional, *spec.kwonlyargs][skip:]:
            name = argument.arg
            if provided := self._dependency(function, argument.annotation, defaults.get(argument)):
                args.named[name] = provided
            elif name in function.defaults:
                m.assume(f"`{function.qualified}` is called with its default arguments")
            else:
                typical = partial(declared.value_of, m, argument.annotation, name)
                args.named[name] = function.at_home(m, typical)
        return args

    def _dependency(self, route: Function, *parts: ast.expr | None) -> Value | None:
        """What FastAPI gets from a parameter's `Depends`, if that may reach a model."""
        m = self._m
        for node in (node for part in parts if part for node in ast.walk(part)):
            if isinstance(node, ast.Call) and last_name(node.func) == "Depends" and node.args:
                if last_name(node.args[0]) not in self._code.names[route.module.file]:
                    continue
                provider = route.at_home(m, partial(expressions.evaluate, m, node.args[0]))
                if isinstance(provider, Function) and provider not in self._providing:
                    m.assume("no dependency of a route is overridden")
                    self._providing.add(provider)
                    try:
                        value = provider.call(m, self.arguments(provider))
                    finally:
                        self._providing.remove(provider)
                    return value.items(m).each if provider.defers == "generator" else value
        return None

    def _forget_globals(self, module: Namespace) -> None:
        outline = self._code.outline(module.file)
        for name in outline.globals:
            changed = join(module.variables.get(name, OBJECT), Opaque(name, Opacity.OBJECT))
            self._m.write(module.variables, name, changed)

    def _forget(self, symbol: Symbol, own: Namespace) -> None:
        """Another start may have filled a module's container, or assigned its variable."""
        m, (file, name) = self._m, symbol
        module = own if file is own.file else modules.load(m, file)  # its own may be `__main__`
        value = module.variables.peek(name)
        if name in self._code.outline(file).globals:
            self._forget_globals(module)
        elif isinstance(value, (List, Dict)):
            self._forget_contents(name, value, self._changers(symbol))
        elif isinstance(value, Instance):
            for field, held in value.attributes.items():
                if isinstance(held, (List, Dict)):
                    fillers = [
                        d for kind in value.owner.lineage for d in self._filling(kind, field)
                    ]
                    self._forget_contents(f"{name}.{field}", held, fillers)

    def _forget_contents(self, name: str, container: Value, changers: list[Definition]) -> None:
        if not all(map(self._ran_on_import, changers)):
            escapes.havoc(self._m, [container])
        elif changers:
            self._m.assume(f"`{name}` holds only what imports have put there")

    def _filling(self, kind: classes.Class, field: str) -> Iterator[Definition]:
        """The methods that may change what an attribute holds, once the object is made."""
        own = self._code.outline(kind.module.file).at(kind.node.lineno)
        for method in own.children if own else ():
            is_named = method.name != "__init__" and field in method.words
            if is_named and "self" in method.uses.changes:
                yield method

    def _ran_on_import(self, definition: Definition) -> bool:
        loaded = self._m.modules
        if not definition.is_function:
            return definition.file in loaded and "__main__" not in definition.text
        return any(definition.node in module.called for module in loaded.values())

    def _find_shared(self, definition: Definition) -> list[Symbol]:
        """The modules' variables that it reads."""
        names = (name for name in definition.uses.reads if name[0] != ".")
        homes = (self._code.graph.home(definition.file, name) for name in names)
        return [home for home in homes if definition.is_function and self._code.is_variable(home)]

    def _find_changers(self, symbol: Symbol) -> list[Definition]:
        return list(self._changing(symbol)) if self._code.is_variable(symbol) else []

    def _changing(self, symbol: Symbol) -> Iterator[Definition]:
        home, name = symbol
        importers = self._code.graph.importers.get(home, ())
        users = [
            symbol,
            *((file, each.alias) for file, each in importers if each.name in (name, "")),
        ]
        for file, alias in users:
            is_there = any(f"{name}{sign}" in file.text for sign in (".", "[")) or file is home
            for definition in self._code.outline(file).definitions if is_there else ():
                is_later = (
                    definition.is_function or file is not home or "__main__" in definition.text
                )
                if is_later and name in definition.words:
                    uses = definition.uses
                    if alias in uses.changes - uses.writes or alias in uses.globals:
                        yield definition

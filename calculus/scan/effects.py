"""Finds the modules' variables that a call may change, for when the scan does not follow it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import IntEnum
from functools import cache

from calculus.scan.index import Definition, Index, Symbol, last_name
from calculus.scan.python import escapes, modules
from calculus.scan.python.classes import Class, Instance
from calculus.scan.python.functions import Function
from calculus.scan.python.heap import Slots
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import NEVER, Value, options

_READING_METHODS = ("get", "items", "keys", "values", "copy", "format", "index", "count")


class Effect(IntEnum):
    """The most that code may do to a variable. Each includes those before it."""

    EDITS_PARTS = 0  # it takes parts out, and so may edit them
    EDITS = 1
    ASSIGNS = 2


class Effects:
    """What each definition may change, itself or through whatever it names."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._own, self._all = cache(self._own_effects), cache(self._all_effects)
        self._named = cache(self._definitions_named)

    def apply(self, m: Machine, function: Function, given: list[Value]) -> None:
        """Forgets what is known of all that a call of `function` may change."""
        effects: dict[Symbol, Effect] = {}
        handed = list(escapes.reachable([function, *given]))
        for value in handed:
            code = value.owner if isinstance(value, Instance) else value
            if isinstance(code, (Function, Class)) and (definition := self._definition(code)):
                _merge(effects, self._all(definition))
        for (file, name), effect in effects.items():
            handed.append(_forget(m, modules.load(m, file).variables, name, effect))
        for value in list(escapes.reachable(handed)):
            if isinstance(value, Function):
                self._forget_closure(m, value)

    def _forget_closure(self, m: Machine, function: Function) -> None:
        """It may call any other function that shares its closure."""
        frame = function.closure
        while frame:
            outer = frame.function and self._definition(frame.function)
            inner = [definition.uses for definition in _inside(outer)] if outer else []
            for name in list(frame.variables):
                if any(name in uses.borrowed for uses in inner):
                    _forget(m, frame.variables, name, Effect.ASSIGNS)
                elif not inner or any(name in uses.reads for uses in inner):
                    _forget(m, frame.variables, name, Effect.EDITS)
            frame = frame.parent

    def _definition(self, code: Function | Class) -> Definition | None:
        return self._index.outline(code.module.file).at(code.node.lineno)

    def _all_effects(self, definition: Definition) -> dict[Symbol, Effect]:
        effects: dict[Symbol, Effect] = {}
        pending, seen = [definition], {definition}
        for each in pending:
            _merge(effects, self._own(each))
            fresh = [other for other in self._named(each) if other not in seen]
            seen.update(fresh)
            pending += fresh
        return effects

    def _symbols(self, definition: Definition, name: str) -> Iterator[Symbol]:
        """Where a name is defined. For a module's name, the attributes that are used of it."""
        index, uses = self._index, definition.uses
        yield index.graph.home(definition.file, name)
        attributes = sorted(each[1:] for each in uses.reads | uses.writes if each[0] == ".")
        found = index.modules(definition.file, name)
        for module in found:
            for attribute in attributes:
                yield index.graph.home(module, attribute)
                found += (inner for inner in index.modules(module, attribute) if inner not in found)

    def _definitions_named(self, definition: Definition) -> list[Definition]:
        found = dict.fromkeys(definition.children)
        if (parent := definition.parent) and (parent.is_class or definition.is_local):
            found[parent] = None
        for used in sorted(name for name in definition.uses.reads if name[0] != "."):
            for file, name in self._symbols(definition, used):
                outline = self._index.outline(file)
                found |= dict.fromkeys(outline.named(name))
                if self._index.is_variable((file, name)):  # it may hold a function or an instance
                    makers = (d for d in outline.mentioning({name}) if not d.name)
                    found |= {d: None for d in makers if name in d.uses.writes | d.uses.changes}
        return list(found)

    def _own_effects(self, definition: Definition) -> dict[Symbol, Effect]:
        uses, effects = definition.uses, dict[Symbol, Effect]()
        if not definition.is_function and "lambda" not in definition.words:
            return effects  # it ran when its module did
        only_parts = _only_taken_apart(definition.node)
        for used in sorted(name for name in uses.reads | uses.globals if name[0] != "."):
            for file, name in self._symbols(definition, used):
                is_class = any(d.is_class for d in self._index.outline(file).named(name))
                if name in uses.globals & uses.writes or f".{name}" in uses.writes:
                    _merge(effects, {(file, name): Effect.ASSIGNS})
                elif is_class and used in uses.changes:
                    _merge(effects, {(file, name): Effect.EDITS})
                elif self._index.is_variable((file, name)):
                    effect = Effect.EDITS_PARTS if name in only_parts else Effect.EDITS
                    _merge(effects, {(file, name): effect})
        return effects


def _merge(effects: dict[Symbol, Effect], more: dict[Symbol, Effect]) -> None:
    for symbol, effect in more.items():
        effects[symbol] = max(effect, effects.get(symbol, effect))


def _inside(definition: Definition) -> Iterator[Definition]:
    for child in definition.children:
        yield child
        yield from _inside(child)


def _only_taken_apart(code: ast.AST) -> set[str]:
    """The names and attributes that the code uses only to read an item or an attribute of."""
    nodes = list(ast.walk(code))
    calls = (node.func for node in nodes if isinstance(node, ast.Call))
    methods = {id(f) for f in calls if getattr(f, "attr", "get") not in _READING_METHODS}
    taken = {
        id(node.value)
        for node in nodes
        if isinstance(node, (ast.Attribute, ast.Subscript))
        and isinstance(node.ctx, ast.Load)
        and id(node) not in methods
    }
    named = [node for node in nodes if isinstance(node, (ast.Name, ast.Attribute))]
    return {*map(last_name, named)} - {last_name(n) for n in named if id(n) not in taken}


def _forget(m: Machine, variables: Slots, name: str, effect: Effect) -> Value:
    """Returns what the variable held."""
    value = modules.resolved(m, variables.get(name, NEVER))
    if effect == Effect.EDITS_PARTS:
        escapes.havoc(m, [part for each in options(value) for part in escapes.parts(each)])
    else:
        escapes.havoc(m, [value])
    if effect == Effect.ASSIGNS and value != NEVER:
        escapes.havoc_slots(m, variables, {name: value})
    return value

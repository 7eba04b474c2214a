"""Finds the modules' variables and classes in which a definition may leave what it names."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache
from typing import TypeAlias

from calculus.scan.index import Definition, Index, Symbol, given_to, last_name, root
from calculus.scan.project import File
from calculus.scan.traversal import children_first

_Step: TypeAlias = tuple[list[Symbol], list[Definition]]  # what is filled, and the next helpers


class Registries:
    def __init__(self, index: Index) -> None:
        self._index, self._helper = index, cache(self._find_helper)
        self._onward = cache(lambda helper: self._step(helper, _passed_to(helper)))

    def filled_by(self, definition: Definition) -> Iterator[Symbol]:
        """It may fill them itself, or hand a value or its own body to helpers, which pass it on."""
        callees = [getattr(each, "func", each) for each in definition.decorators]
        callees += (call.func for call in definition.uses.calls if _hands_over(call))
        filled, first = self._step(definition, callees)
        yield from filled
        for helper in children_first(first, lambda helper: self._onward(helper)[1]):
            yield from self._onward(helper)[0]
        for base in self._index.bases(definition):
            for hook in (child for child in base.children if child.name == "__init_subclass__"):
                yield from _changed_by(self._index, hook)
                yield base.file, base.name

    def _step(self, code: Definition, callees: list[ast.expr]) -> _Step:
        filled, helpers = [*_changed_by(self._index, code)], list[Definition]()
        for callee in callees:
            owners, more = self._helper(
                code.file, last_name(root(callee)), getattr(callee, "attr", "")
            )
            filled += owners
            helpers += more
        return filled, helpers

    def _find_helper(self, file: File, subject: str, method: str) -> _Step:
        index = self._index
        home, name = owner = index.graph.home(file, subject)
        modules = index.modules(file, subject) if method else [home]
        named = (d for module in modules for d in index.outline(module).named(method or name))
        helpers = [part for d in named if d.is_function for part in (d, *d.children)]
        parts = (
            p for d in (_methods(index, owner, method) if method else ()) for p in (d, *d.children)
        )
        return [owner] if any({"self", "cls"} & p.uses.changes for p in parts) else [], helpers


def _hands_over(call: ast.Call) -> bool:
    """Any variable or expression may hold what the definition names."""
    return any(type(each) not in (ast.Constant, ast.JoinedStr) for each in given_to(call))


def _passed_to(helper: Definition) -> list[ast.expr]:
    """What it calls with one of its own parameters."""
    spec = getattr(helper.node, "args", None)
    own = {a.arg for a in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)} if spec else ()
    return [
        c.func for c in helper.uses.calls if any(getattr(a, "id", "") in own for a in given_to(c))
    ]


def _methods(index: Index, owner: Symbol, name: str) -> Iterator[Definition]:
    """Those of that name that a class has, or the class that a variable is made from."""
    file, subject = owner
    makers = index.outline(file).made_from[subject] if index.is_variable(owner) else ()
    for home, kind in (index.graph.home(file, kind) for kind in (subject, *makers)):
        for found in index.outline(home).named(kind):
            for each in (found, *index.bases(found)) if found.is_class else ():
                yield from (child for child in each.children if child.name == name)


def _changed_by(index: Index, definition: Definition) -> Iterator[Symbol]:
    file, uses = definition.file, definition.uses
    for name in uses.changes | uses.globals:
        if name in uses.globals or index.is_variable(index.graph.home(file, name)):
            yield index.graph.home(file, name)
        for module in index.modules(file, name):
            attributes = (each[1:] for each in uses.reads | uses.writes if each[0] == ".")
            yield from ((module, each) for each in attributes if index.is_variable((module, each)))

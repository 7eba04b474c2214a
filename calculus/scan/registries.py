"""Finds the modules' variables and classes in which a definition may leave what it names."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from calculus.scan.index import Definition, Index, Symbol, last_name, root


def filled_by(index: Index, definition: Definition) -> Iterator[Symbol]:
    """It may fill them itself, or hand a helper a value or its own body."""
    file = definition.file
    yield from _changed_by(index, definition)
    helpers = [getattr(decorator, "func", decorator) for decorator in definition.decorators]
    helpers += (call.func for call in definition.uses.calls if _hands_over(call))
    for subject, method in {(last_name(root(h)), getattr(h, "attr", "")): 0 for h in helpers}:
        home, name = owner = index.graph.home(file, subject)
        if not method:
            yield from _changed_by_any(index, index.outline(home).named(name))
        for module in index.modules(file, subject) if method else ():
            yield from _changed_by_any(index, index.outline(module).named(method))
        for function in _methods(index, owner, method) if method else ():
            if any({"self", "cls"} & part.uses.changes for part in (function, *function.children)):
                yield owner
    for base in index.bases(definition):
        for hook in (child for child in base.children if child.name == "__init_subclass__"):
            yield from _changed_by(index, hook)
            yield base.file, base.name


def _hands_over(call: ast.Call) -> bool:
    """Any variable or expression may hold what the definition names."""
    given = (*call.args, *(keyword.value for keyword in call.keywords))
    return any(type(each) not in (ast.Constant, ast.JoinedStr) for each in given)


def _methods(index: Index, owner: Symbol, name: str) -> Iterator[Definition]:
    """Those of that name that a class has, or the class that a variable is made from."""
    file, subject = owner
    makers = index.outline(file).made_from[subject] if index.is_variable(owner) else ()
    for home, kind in (index.graph.home(file, kind) for kind in (subject, *makers)):
        for found in index.outline(home).named(kind):
            for each in (found, *index.bases(found)) if found.is_class else ():
                yield from (child for child in each.children if child.name == name)


def _changed_by_any(index: Index, helpers: Iterable[Definition]) -> Iterator[Symbol]:
    for helper in helpers:
        for part in (helper, *helper.children) if helper.is_function else ():
            yield from _changed_by(index, part)


def _changed_by(index: Index, definition: Definition) -> Iterator[Symbol]:
    file, uses = definition.file, definition.uses
    for name in uses.changes | uses.globals:
        if name in uses.globals or index.is_variable(index.graph.home(file, name)):
            yield index.graph.home(file, name)
        for module in index.modules(file, name):
            attributes = (each[1:] for each in uses.reads | uses.writes if each[0] == ".")
            yield from ((module, each) for each in attributes if index.is_variable((module, each)))

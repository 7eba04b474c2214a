"""Imports whose module is named at run time, as a registry of plug-ins makes them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from calculus.scan.project import File
from calculus.scan.python import expressions, modules
from calculus.scan.python.framework import Meanings
from calculus.scan.python.machine import Machine
from calculus.scan.python.names import hint
from calculus.scan.python.values import FOREIGN, NONE, Args, Value, join, options, text_of

_MOST_MODULES = 24  # past that, what is taken from the module is an unknown

means = Meanings()


@means("importlib.import_module")
def _import_module(m: Machine, args: Args) -> Value:
    return _import(m, args.get(0, "name"), text_of(args.get(1, "package")))


@means("builtins.__import__", "importlib.__import__")
def _import_built_in(m: Machine, args: Args) -> Value:
    if args.get(4, "level") != NONE:
        return _any_module(m, "")
    name = args.get(0, "name")
    found = _import(m, name, None)
    if args.get(3, "fromlist").truth(m):
        return found
    top = (text_of(name) or "").partition(".")[0]
    return join(found, _named(m, top) if top else FOREIGN)


@means("importlib.module_from_spec", "importlib.reload", "runpy.run_path", "runpy.run_module")
def _run_module(m: Machine, args: Args) -> Value:
    _any_module(m, "")
    return m.unseen("exec", why="the model calls of code that is chosen at run time")


@means("pkgutil.resolve_name", "pydoc.locate", "importlib.entry_points")
def _find_anything(m: Machine, args: Args) -> Value:
    return join(_any_module(m, ""), FOREIGN)


def _import(m: Machine, name: Value, package: str | None) -> Value:
    found = []
    for text in map(text_of, options(name)):
        dotted = _absolute(_known_start(m) if text is None else text, package)
        found.append(_named(m, dotted) if text and dotted else _any_module(m, dotted))
    return join(*found)


def _absolute(name: str, package: str | None) -> str:
    """Empty if it is relative to a package that is not known."""
    if not (level := len(name) - len(name.lstrip("."))):
        return name
    return f"{package.rsplit('.', level - 1)[0]}.{name[level:]}" if package else ""


def _named(m: Machine, dotted: str) -> Value:
    file = modules.locate(m.project, m.file, dotted := dotted.rstrip("."))
    return modules.load(m, file) if file else m.libraries.external(dotted)


def _any_module(m: Machine, start: str) -> Value:
    """Runs each of the project's modules whose dotted name may start so."""
    package, _, stem = start.rpartition(".")
    if not package:
        m.assume("a module that is named at run time is one of those scanned, or beside this one")
        files = [*m.project.files, *_modules_under(m, m.file, "*.py")]
    elif home := modules.locate(m.project, m.file, package):
        files = [*_modules_under(m, home, f"{stem}*.py"), *_modules_under(m, home, "*/**/*.py")]
    else:
        return FOREIGN
    near = (file for file in dict.fromkeys(files) if package or file not in m.far)
    loaded = [modules.load(m, file) for file in near if file is not m.file and not file.is_notebook]
    is_all = package and len(loaded) == len(files) <= _MOST_MODULES
    return join(*loaded) if is_all and loaded else FOREIGN


def _modules_under(m: Machine, home: File, pattern: str) -> Iterator[File]:
    return map(m.project.file, sorted(home.folder.glob(pattern)))


def _known_start(m: Machine) -> str:
    """The text that the module's name is sure to start with, in the import on this line."""
    calls = [
        node
        for statement in m.file.tree.body
        if statement.lineno <= m.line <= (statement.end_lineno or 0)
        for node in ast.walk(statement)
        if isinstance(node, ast.Call)
        and node.lineno <= m.line <= (node.end_lineno or 0)
        and hint(node.func) in ("import_module", "__import__")
    ]
    start = ""
    for part in _parts(calls[0].args[0]) if len(calls) == 1 and calls[0].args else ():
        is_plain = isinstance(part, (ast.Constant, ast.Name))
        if not is_plain or (text := text_of(expressions.evaluate(m, part))) is None:
            break
        start += text
    return start if all(word.isidentifier() for word in start.split(".") if word) else ""


def _parts(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.JoinedStr(values):
            return [part for value in values for part in _parts(value)]
        case ast.FormattedValue(value, -1, None):
            return [value]
        case ast.BinOp(left, ast.Add(), right):
            return [*_parts(left), *_parts(right)]
    return [node]

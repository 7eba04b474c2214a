"""Reads and assigns names."""

from __future__ import annotations

import ast
import builtins

from calculus.scan.python import escapes, expressions, modules
from calculus.scan.python.containers import List
from calculus.scan.python.heap import Slots
from calculus.scan.python.machine import Frame, Machine
from calculus.scan.python.values import Const, Opaque, Trust, Value, named


def scope_of(innermost: Frame, name: str) -> Slots | None:
    frame: Frame | None = innermost
    while frame is not None:
        scope = frame.shared.get(name, frame.variables)
        if (frame is innermost or not frame.is_class) and scope.get(name) is not None:
            return scope
        frame = frame.parent
    scope = innermost.module.variables
    return None if scope.get(name) is None else scope


def look_up(m: Machine, name: str) -> Value:
    module = m.frame.module
    if (scope := scope_of(m.frame, name)) is not None:
        return modules.resolved(m, scope[name])
    if hasattr(builtins, name):
        return m.libraries.external(f"builtins.{name}")
    return modules.resolved(m, module.from_stars(m, name) or Opaque(name, Trust.FOREIGN))


def mangled(class_name: str, name: str) -> str:
    return f"_{class_name.lstrip('_')}{name}" if name[:2] == "__" != name[-2:] else name


def attribute(m: Machine, name: str) -> str:
    """An attribute's name as Python reads it here, since a private one belongs to its class."""
    frame: Frame | None = m.frame
    while frame and name[:2] == "__":
        if frame.function and frame.function.owner:
            return mangled(frame.function.owner.name, name)
        frame = frame.parent
    return name


def bind(m: Machine, name: str, value: Value) -> None:
    m.assign(m.frame.shared.get(name, m.frame.variables), name, named(value, name))


def assign(m: Machine, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name(name):
            bind(m, name, value)
        case ast.Attribute(subject, name):
            owner = expressions.evaluate(m, subject)
            escapes.set_attr(m, owner, attribute(m, name), named(value, name))
        case ast.Subscript(subject, key):
            escapes.set_item(m, expressions.evaluate(m, subject), expressions.index(m, key), value)
        case ast.Tuple(parts) | ast.List(parts):
            items = value.items(m)
            in_order = items.exact is not None and not any(
                isinstance(p, ast.Starred) for p in parts
            )
            for index, part in enumerate(parts):
                if isinstance(part, ast.Starred):
                    assign(m, part.value, List(m, items.some()))
                else:
                    assign(m, part, List(m, items).item(m, Const(index if in_order else None)))

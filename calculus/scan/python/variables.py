"""Reads and assigns names."""

from __future__ import annotations

import ast
import builtins

from calculus.scan.python import escapes, modules, special
from calculus.scan.python.containers import List
from calculus.scan.python.frames import Frame
from calculus.scan.python.heap import Slots
from calculus.scan.python.lists import Span
from calculus.scan.python.machine import Machine
from calculus.scan.python.names import mangled
from calculus.scan.python.values import Const, Opacity, Opaque, Value, named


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
    return modules.resolved(m, modules.from_stars(m, module, name) or Opaque(name, Opacity.FOREIGN))


def attribute(m: Machine, name: str) -> str:
    """An attribute's name as Python reads it here, since a private one belongs to its class."""
    frame: Frame | None = m.frame
    while frame and name[:2] == "__":
        if frame.function and frame.function.owner:
            return mangled(frame.function.owner.name, name)
        frame = frame.parent
    return name


def assign(m: Machine, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name(name):
            m.bind(name, value)
        case ast.Attribute(subject, name):
            owner = m.evaluate(subject)
            escapes.set_attr(m, owner, attribute(m, name), named(value, name))
        case ast.Subscript(subject, key):
            escapes.set_item(m, m.evaluate(subject), index(m, key), value)
        case ast.Tuple(parts) | ast.List(parts):
            items = value.items(m)
            in_order = items.exact is not None and not any(
                isinstance(p, ast.Starred) for p in parts
            )
            for position, part in enumerate(parts):
                if isinstance(part, ast.Starred):
                    assign(m, part.value, List(m, items.some()))
                else:
                    assign(m, part, List(m, items).item(m, Const(position if in_order else None)))


def index(m: Machine, node: ast.expr) -> Value:
    key = m.evaluate(node)
    if "__index__" in m.knowledge.special_names:
        parts = [key.start, key.stop, key.step] if isinstance(key, Span) else [key]
        special.may_call(m, parts, special.NUMBER)
    return key

"""Comprehensions and generator expressions."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Any

from calculus.scan.python import conditions, escapes, lazy, loops, special, variables
from calculus.scan.python.containers import Dict, Entries, List
from calculus.scan.python.frames import Frame
from calculus.scan.python.machine import Machine
from calculus.scan.python.names import hint
from calculus.scan.python.values import NONE, Args, Value


def at_once(m: Machine, node: Any) -> Value:
    since, first = len(m.deferred), m.evaluate(node.generators[0].iter)
    made = _build(m, node, first)
    lazy.used_up(m, first, since)
    lazy.advanced(m, first, since)
    return made


def deferred(m: Machine, node: ast.GeneratorExp) -> Value:
    """Python evaluates only the first iterable where a generator expression is made."""
    first = m.evaluate(node.generators[0].iter)
    m.frame.is_captured = True
    made = lazy.iterator(m, m.target or "generator", lambda: _build(m, node, first), [first])
    if isinstance(made, List):
        made.expect_no_change()
    return made


def _build(m: Machine, node: Any, first: Value) -> Value:
    is_dict = isinstance(node, ast.DictComp)
    made: Dict | List = Dict(m, Entries({})) if is_dict else List(m)
    source = first.items(m)
    first = source if first.is_instance else first
    outer = m.frame

    def generate(depth: int) -> Value:
        if depth == len(node.generators):
            if isinstance(made, Dict):
                key = m.evaluate(node.key)
                escapes.set_item(m, made, key, m.evaluate(node.value))
            else:
                made.do_append(m, Args([m.evaluate(node.elt)]))
            return NONE
        clause = node.generators[depth]

        def filtered(index: int) -> Value:
            if index == len(clause.ifs):
                return generate(depth + 1)
            return conditions.branch(
                m, clause.ifs[index], lambda: filtered(index + 1), lambda: NONE
            )

        def body(value: Value) -> Value:
            variables.assign(m, clause.target, value)
            return filtered(0)

        since = len(m.deferred)
        source = m.evaluate(clause.iter) if depth else first
        loops.for_each(m, source, body, hint(clause.iter))
        lazy.used_up(m, source, since)
        return NONE

    inner = m.frame = Frame(
        outer.module, m.slots(), outer.name, outer, outer.function, outer.receiver
    )
    try:
        generate(0)
    finally:
        m.frame = outer
        inner.close()
        outer.is_captured |= inner.is_captured
    if isinstance(made, Dict):
        return made
    if len(node.generators) == 1 and made.content.high is None:
        name = source.name or hint(node.generators[0].iter)
        made.replace(m, replace(made.content, high=source.high, name=name, keys=source.keys))
    if isinstance(node, ast.SetComp):
        made.replace(m, made.content.some())
        special.may_call(m, [made], special.KEY)
    return made

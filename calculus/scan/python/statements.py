"""Executes statements."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from calculus.core.resources import Amount
from calculus.errors import LimitError
from calculus.scan.python import (
    classes,
    expressions,
    functions,
    lazy,
    loops,
    modules,
    operators,
    special,
    variables,
)
from calculus.scan.python.containers import Dict, List
from calculus.scan.python.machine import OVERDRAFT, Frame, Machine
from calculus.scan.python.state import EVERY_EXIT
from calculus.scan.python.values import (
    DATA,
    LOOSE,
    MISSING,
    NONE,
    Args,
    Const,
    Items,
    Value,
    options,
)


def execute(m: Machine, block: Sequence[ast.stmt]) -> Value:
    try:
        for node in block:
            m.fuel -= 1
            if m.fuel < OVERDRAFT:
                m.check_fuel()
            m.line = node.lineno
            if rule := _RULES.get(type(node)):
                rule(m, node)
            if m.touched:
                lazy.attend(m)
    except LimitError:
        # Half of an import would mislead the next start that needs it.
        module = m.frame.module
        if m.frame.variables is module.variables and m.modules.get(module.file) is module:
            del m.modules[module.file]
        raise
    return NONE


def _assign(m: Machine, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is not None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        outer, m.target = m.target, expressions.hint(targets[0])
        try:
            value = expressions.evaluate(m, node.value)
        finally:
            m.target = outer
        for target in targets:
            variables.assign(m, target, value)


def _augment(m: Machine, node: ast.AugAssign) -> None:
    old, change = expressions.evaluate(m, node.target), expressions.evaluate(m, node.value)
    if all(isinstance(option, (List, Dict)) for option in options(old)) and isinstance(
        node.op, (ast.Add, ast.BitOr)
    ):
        old.attr(m, "extend" if isinstance(node.op, ast.Add) else "update").call(m, Args([change]))
    else:
        variables.assign(m, node.target, operators.binary(m, node.op, old, change, True))


def _for(m: Machine, node: ast.For) -> None:
    def body(value: Value) -> Value:
        variables.assign(m, node.target, value)
        execute(m, node.body)
        m.line = node.lineno
        return NONE

    if counter := _counter(m, node.iter):
        return _for_count(m, node, body, *counter)
    since, source = len(m.deferred), expressions.evaluate(m, node.iter)
    loops.for_each(m, source, body, expressions.hint(node.iter), lambda: execute(m, node.orelse))
    lazy.used_up(m, source, since)


def _counter(m: Machine, node: ast.expr) -> tuple[Value, Value] | None:
    """The start and step, if this is a call of `itertools.count`."""
    match node:
        case ast.Call(
            ast.Name("count") | ast.Attribute(ast.Name(), "count") as callee, given, named
        ):
            if getattr(expressions.evaluate(m, callee), "dotted", "") == "itertools.count" and all(
                [*(not isinstance(part, ast.Starred) for part in given), *(k.arg for k in named)]
            ):
                args = expressions.arguments(m, node)
                return args.get(0, "start", default=Const(0)), args.get(1, "step", default=Const(1))
    return None


def _for_count(
    m: Machine, node: ast.For, body: Callable[[Value], Value], start: Value, step: Value
) -> None:
    """As `while True` with a counter that the body can't reach."""
    own, key = m.frame.variables, f"<count at {node.lineno}>"
    m.write(own, key, start)

    def round_() -> Value:
        value = own[key]
        m.write(own, key, operators.binary(m, ast.Add(), value, step, False))
        return body(value)

    def count() -> Amount:
        m.line = node.lineno
        return m.length(Items(None, DATA), "count")

    loops.while_loop(m, round_, count)


def _while(m: Machine, node: ast.While) -> None:
    def finish() -> Value:
        execute(m, node.orelse)
        return m.leave("break")

    def count() -> Amount:
        m.line = node.lineno
        tests = (
            op for part in ast.walk(node.test) if isinstance(part, ast.Compare) for op in part.ops
        )
        ordered = any(isinstance(op, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)) for op in tests)
        name = f"rounds({m.frame.name.rpartition('.')[2] or 'while'})"
        return m.unknown(
            name, "how often a `while` loop goes round", "count" if ordered else "endless"
        )

    loops.while_loop(
        m, lambda: expressions.branch(m, node.test, lambda: execute(m, node.body), finish), count
    )


def _guarded(
    m: Machine,
    body: Callable[[], Value],
    handlers: Sequence[Callable[[], Value]],
    otherwise: Sequence[ast.stmt],
    catches_all: bool,
) -> Value:
    exits = m.catch(EVERY_EXIT, body, history=True)
    thrown = exits.paths.pop("raise")

    def handled() -> Value:
        m.merge(exits.mark, thrown)
        return m.choose([*handlers, *([] if catches_all else [lambda: m.leave("raise")])])

    def unhandled() -> Value:
        return m.pass_on(exits, lambda kind: kind == "normal" and execute(m, otherwise))

    return m.choose([unhandled, handled] if exits.paths else [handled])


def _try(m: Machine, node: ast.Try) -> None:
    def handle(handler: ast.ExceptHandler) -> Value:
        if handler.name:
            variables.bind(m, handler.name, LOOSE)
        return execute(m, handler.body)

    def attempt() -> Value:
        if not node.handlers:
            return execute(m, node.body)
        handlers = [partial(handle, handler) for handler in node.handlers]
        broad = any(
            h.type is None or expressions.hint(h.type) in ("Exception", "BaseException")
            for h in node.handlers
        )
        return _guarded(m, lambda: execute(m, node.body), handlers, node.orelse, broad)

    if node.finalbody:
        m.pass_on(m.catch(EVERY_EXIT, attempt, history=True), lambda _: execute(m, node.finalbody))
    else:
        attempt()


def _with(m: Machine, node: ast.With) -> None:
    managers = []
    for item in node.items:
        managers.append(manager := expressions.evaluate(m, item.context_expr))
        ways = options(manager)
        entered = m.for_any(ways, partial(_enter, m, verb="enter")) if ways else LOOSE
        if item.optional_vars:
            variables.assign(m, item.optional_vars, entered)
    own = [o for v in managers for o in options(v) if isinstance(o, (classes.Instance, List))]
    names = {expressions.hint(item.context_expr) for item in node.items}
    swallows = any(o.swallows for v in managers for o in options(v))
    if not own and not swallows and names.isdisjoint({"suppress", "raises", "attempt"}):
        execute(m, node.body)
        return

    def attempt() -> Value:  # such a manager may swallow an exception
        return _guarded(m, lambda: execute(m, node.body), [lambda: NONE], (), False)

    m.pass_on(m.catch(EVERY_EXIT, attempt), lambda _: [_enter(m, o, "exit") for o in own])


def _enter(m: Machine, manager: Value, verb: str) -> Value:
    if isinstance(manager, classes.Instance):
        method = manager.method(m, f"__{verb}__", f"__a{verb}__")
        return method.call(m, Args(more=DATA if verb == "exit" else None)) if method else manager
    return manager.item(m, DATA) if isinstance(manager, List) else manager  # a generator's value


def _match(m: Machine, node: ast.Match) -> None:
    subject = expressions.evaluate(m, node.subject)

    def case(clause: ast.match_case) -> Value:
        for part in ast.walk(clause.pattern):
            if name := getattr(part, "name", None) or getattr(part, "rest", None):
                variables.bind(m, name, subject if part is clause.pattern else LOOSE)
        return execute(m, clause.body)

    special.handed(m, [subject], special.KEY)
    for clause in node.cases:
        special.apply(m, expressions.evaluate(m, clause.guard), special.TRUTH)
    last = node.cases[-1]
    exhaustive = (
        isinstance(last.pattern, ast.MatchAs) and not last.pattern.pattern and not last.guard
    )
    m.choose([*(partial(case, c) for c in node.cases), *([] if exhaustive else [lambda: NONE])])


def _raise(m: Machine, node: ast.Raise) -> None:
    expressions.evaluate(m, node.exc)
    m.leave("raise")


def _share(m: Machine, node: ast.Global | ast.Nonlocal) -> None:
    for name in node.names:
        frame: Frame | None = m.frame.parent if isinstance(node, ast.Nonlocal) else None
        while frame and frame.parent and name not in frame.variables:
            frame = frame.parent
        m.frame.shared[name] = frame.variables if frame else m.frame.module.variables


def _delete(m: Machine, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            key = expressions.evaluate(m, target.slice)
            for subject in options(expressions.evaluate(m, target.value)):
                if isinstance(subject, List):
                    subject.replace(m, subject.content.some())
                elif isinstance(subject, Dict):
                    m.choose([lambda: NONE, partial(_remove, m, subject, key)])
                else:
                    special.apply(m, subject, ["__delitem__"], key)


def _remove(m: Machine, subject: Dict, key: Value) -> Value:
    subject.set_item(m, key, MISSING)
    return NONE


def _define(m: Machine, node: ast.FunctionDef | ast.ClassDef) -> None:
    made = classes.Class(m, node) if isinstance(node, ast.ClassDef) else functions.Function(m, node)
    variables.bind(m, node.name, functions.decorated(m, made, node.decorator_list))


_RULES: dict[type, Callable[[Machine, Any], object]] = {
    ast.Expr: lambda m, node: expressions.evaluate(m, node.value),
    ast.Assert: lambda m, node: expressions.tested(m, expressions.evaluate(m, node.test)),
    ast.Assign: _assign,
    ast.AnnAssign: _assign,
    ast.AugAssign: _augment,
    ast.If: lambda m, node: expressions.branch(
        m, node.test, lambda: execute(m, node.body), lambda: execute(m, node.orelse)
    ),
    ast.For: _for,
    ast.AsyncFor: _for,
    ast.While: _while,
    ast.Try: _try,
    ast.TryStar: _try,
    ast.With: _with,
    ast.AsyncWith: _with,
    ast.Match: _match,
    ast.Return: lambda m, node: m.leave("return", expressions.evaluate(m, node.value)),
    ast.Raise: _raise,
    ast.Break: lambda m, node: m.leave("break"),
    ast.Continue: lambda m, node: m.leave("continue"),
    ast.Global: _share,
    ast.Nonlocal: _share,
    ast.Delete: _delete,
    ast.FunctionDef: _define,
    ast.AsyncFunctionDef: _define,
    ast.ClassDef: _define,
    ast.Import: lambda m, node: modules.import_names(m, node),
    ast.ImportFrom: lambda m, node: modules.import_from(m, node),
}

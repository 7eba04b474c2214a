"""The special methods that Python calls by itself on instances of the program's classes."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, partial
from typing import Any

from calculus.scan import costs
from calculus.scan.python.containers import Dict, List
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import (
    DATA,
    NONE,
    OBJECT,
    Args,
    Const,
    Opaque,
    Value,
    join,
    options,
)


def _names(words: str) -> frozenset[str]:
    return frozenset(f"__{word}__" for word in words.split())


_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.MatMult: "matmul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.BitAnd: "and",
}
_COMPARISONS: dict[type, tuple[tuple[str, ...], tuple[str, ...]]] = {
    ast.Eq: (("__eq__",), ("__eq__",)),
    ast.NotEq: (("__ne__", "__eq__"), ("__ne__", "__eq__")),
    ast.Lt: (("__lt__",), ("__gt__",)),
    ast.LtE: (("__le__",), ("__ge__",)),
    ast.Gt: (("__gt__",), ("__lt__",)),
    ast.GtE: (("__ge__",), ("__le__",)),
}
UNARY: dict[type, str] = {ast.USub: "__neg__", ast.UAdd: "__pos__", ast.Invert: "__invert__"}
TRUTH, REPR = ("__bool__", "__len__"), ("__repr__",)
STR = ("__str__", *REPR)
FORMAT = ("__format__", *STR)
TEXT, KEY, SIZE = frozenset(FORMAT), _names("hash eq"), _names("len length_hint reversed")
ORDER, NUMBER = _names("lt le gt ge eq"), _names("int index float")
AWAIT = _names("await")
ITERATION = _names("iter next getitem len")
COPYING = _names("copy deepcopy reduce reduce_ex getstate setstate getnewargs getnewargs_ex")
# These run where the code that makes an object, or its class, is followed.
_MAKING = _names("new init post_init del prepare init_subclass class_getitem set_name")
_BUILT_IN = {name for kind in (builtins, str, list, dict, set) for name in dir(kind)}


def is_implicit(name: str) -> bool:
    """Whether Python may call a method of this name where the code does not name it."""
    return name[:2] == "__" == name[-2:] and name not in _MAKING


@cache
def _calls_out(node: ast.ClassDef) -> bool:
    """Whether one of its special methods calls anything but a built-in."""
    return any(
        getattr(part.func, "id", getattr(part.func, "attr", "")) not in _BUILT_IN
        for method in node.body
        if is_implicit(getattr(method, "name", ""))
        for part in ast.walk(method)
        if isinstance(part, ast.Call)
    )


def state_limits(m: Machine, kind: Any) -> None:
    if kind.is_relevant and any(_calls_out(owner.node) for owner in kind.lineage):
        m.assume(
            "a special method, such as `__str__`, calls no model where a framework calls it, "
            "or where the object's class is not known"
        )


def defines(value: Value, names: Iterable[str]) -> bool:
    return value.is_instance and any(map(vars(value)["owner"].find, names))


def _call(m: Machine, instance: Any, names: Iterable[str], *given: Value) -> Value:
    method: Value = instance.method(m, *names)
    line = m.line
    result = OBJECT if method == NONE else method.call(m, Args(list(given)))
    m.line = line
    return result


def apply(
    m: Machine,
    value: Value,
    names: Collection[str],
    *given: Value,
    otherwise: Callable[[Value], Value] = lambda value: DATA,
) -> Value:
    """Calls the first of the methods that the value has."""
    if not any(defines(option, names) for option in options(value)):
        return otherwise(value)
    return m.for_any(
        options(value), lambda o: _call(m, o, names, *given) if defines(o, names) else otherwise(o)
    )


def instances_in(values: Iterable[Value], fields: bool) -> Iterator[Value]:
    """Those among the values and in their containers; with `fields`, in dataclasses too."""
    pending, seen = list(values), set()
    while pending:
        for value in options(pending.pop()):
            if id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, List):
                pending.append(value.content.each)
            elif isinstance(value, Dict):
                pending += [*value.content.known.values(), value.content.rest or NONE]
            elif value.is_instance:
                yield value
                if fields:
                    pending += _fields(value)


def _fields(instance: Any) -> list[Value]:
    """What the methods that a dataclass or a pydantic model is given go through."""
    return [instance.attributes.get(name, NONE) for name in instance.owner.fields()]


def may_call(m: Machine, values: Iterable[Value], names: frozenset[str]) -> None:
    """Python may call these special methods of the values any number of times."""
    if wanted := sorted(m.knowledge.special_names & names):
        for instance in list(instances_in(values, names is not ITERATION and names is not SIZE)):
            for name in wanted:
                if defines(instance, [name]):
                    call_any_times(m, instance, name)


def call_any_times(m: Machine, instance: Any, name: str) -> None:
    def work() -> Value:
        method: Value = instance.method(m, name)
        if method == NONE or instance.owner.find(name).is_computed:
            return NONE
        return method.call(m, Args(more=join(instance, OBJECT)))

    any_times(m, instance, name, work)


def any_times(m: Machine, subject: Value, name: str, work: Callable[[], Value]) -> None:
    """Code that we don't follow may do `work`, which uses `subject`, any number of times."""
    if (subject, name) in m.probing:  # it hands itself on
        return m.untracked(m.probing[subject, name])
    m.probing[subject, name] = m.mark().time
    try:
        # Most cost nothing and change nothing, and repeating them would only take time.
        began, tried = m.mark().time, partial(m.overwriting, partial(m.costed, work))
        (_, cost), written = m.imagining(tried) if not m.is_dry else ((NONE, None), {})
        if cost is not costs.FREE or any(not m.is_recent(slots, began) for slots, _ in written):
            why = "how often Python or a library calls it"
            m.repeat(work, lambda: m.unknown(f"runs({name})", why))
    finally:
        del m.probing[subject, name]


def shown(m: Machine, value: Value, names: Collection[str]) -> Value:
    """Makes text of the value, as `str`, `repr` or `format` does. Returns the value."""

    def inside(value: Value) -> Value:
        may_call(m, _fields(value) if value.is_instance else [value], TEXT)
        return DATA

    if not TEXT.isdisjoint(m.knowledge.special_names):
        apply(m, value, names, *([DATA] if names is FORMAT else []), otherwise=inside)
    return value


def _either_side(
    m: Machine, a: Value, b: Value, own: Collection[str], reflected: Collection[str]
) -> Value | None:
    if not defines(a, own):
        return _call(m, b, reflected, a) if defines(b, reflected) else None
    result = _call(m, a, own, b)
    declines = any(option.name == "NotImplemented" for option in options(result))
    # A subclass on the right is asked first.
    if defines(b, reflected) and (declines or vars(a)["owner"] in vars(b)["owner"].lineage[1:]):
        return join(result, m.choose([lambda: result, partial(_call, m, b, reflected, a)]))
    return result


def operate(m: Machine, op: type, a: Value, b: Value, in_place: bool) -> Value | None:
    word = _OPERATORS[op]
    if op is ast.Mod and isinstance(a, (Const, Opaque)):
        may_call(m, [b], TEXT | NUMBER)
    if in_place and defines(a, [f"__i{word}__"]):
        result = _call(m, a, [f"__i{word}__"], b)
        if all(option.name != "NotImplemented" for option in options(result)):
            return result
    return _either_side(m, a, b, [f"__{word}__"], [f"__r{word}__"])


def compare(m: Machine, op: type, left: Value, right: Value) -> Value | None:
    """Makes the calls of a comparison. Returns its answer, if a method decides that."""
    if op in (ast.Is, ast.IsNot):
        return None
    if not any(o.is_instance for side in (left, right) for o in options(side)):
        if op in (ast.In, ast.NotIn) or isinstance(left, (List, Dict)):
            may_call(m, [left, right], KEY if op not in _COMPARISONS else ORDER)
        return None

    def pair(a: Value, b: Value) -> Value:
        if op in _COMPARISONS:
            if (result := _either_side(m, a, b, *_COMPARISONS[op])) is not None:
                return result
            may_call(m, [a, b], KEY if op in (ast.Eq, ast.NotEq) else ORDER)
        elif defines(b, ["__contains__"]):
            return _call(m, b, ["__contains__"], a)
        else:
            may_call(m, [a, b.items(m).each if b.is_instance else b], KEY)
        return DATA

    answer = m.choose([partial(pair, a, b) for a in options(left) for b in options(right)])
    if not any(defines(o, ORDER | {"__ne__"}) for side in (left, right) for o in options(side)):
        return None
    return join(OBJECT, *(option for option in options(answer) if option.is_instance))

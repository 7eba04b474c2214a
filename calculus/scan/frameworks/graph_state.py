"""The keys of a graph's state that its choices depend on, followed as numbers, flags or sizes."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import partial
from typing import TypeAlias

from calculus.scan import costs
from calculus.scan.frameworks.common import REPLY, maybe
from calculus.scan.frameworks.graph_views import HANDED_BACK, StateView
from calculus.scan.python import operators
from calculus.scan.python.classes import Class
from calculus.scan.python.containers import Dict, Entries, List, entries_of
from calculus.scan.python.descriptors import Field
from calculus.scan.python.expressions import evaluate
from calculus.scan.python.functions import Function, Partial
from calculus.scan.python.instances import Instance
from calculus.scan.python.libraries import External
from calculus.scan.python.machine import Machine
from calculus.scan.python.names import hint
from calculus.scan.python.values import (
    MISSING,
    NEVER,
    NONE,
    OBJECT,
    Const,
    Items,
    Num,
    Opacity,
    Opaque,
    Value,
    as_num,
    is_inert,
    join,
    options,
    present,
)

Known: TypeAlias = tuple[tuple[str, Value], ...]
"""The keys that we follow and know something of. A list is its `Items`."""

STEPS_LEFT = "steps left"
OTHER_VALIDATORS = (
    "only the validators of a graph's own state class change a counter or call a model"
)
_WITH_MESSAGES = ("MessagesState", "AgentState")
OVERWRITE = Opaque("__overwrite__", Opacity.OBJECT)
REPLY_ID = REPLY.name, "id"  # once it is assigned, a reply may replace a message, and not add one


def _meaning(reducer: Value) -> str:
    """A reducer is known by what it is, since a program may call anything `add`."""
    if isinstance(reducer, External):
        if reducer.dotted == "operator.add":
            return "add"
        is_langgraphs = reducer.package == "langgraph" and reducer.name == "add_messages"
        return "messages" if is_langgraphs else "other"
    if isinstance(reducer, Function):
        body = reducer.node.body
        if isinstance(body, list):
            body = body[1:] if ast.get_docstring(reducer.node) else body
        match body:
            case ast.BinOp(ast.Name(a), ast.Add(), ast.Name(b)) | [
                ast.Return(ast.BinOp(ast.Name(a), ast.Add(), ast.Name(b)))
            ] if [a, b] == [argument.arg for argument in reducer.node.args.args]:
                return "add"
    return "other"


def _overwrites(written: Value) -> bool:
    return written == OVERWRITE or (
        isinstance(written, Dict) and OVERWRITE.name in written.content.known
    )


def _reducer(m: Machine, owner: Class, annotation: ast.expr) -> str:
    """How a write changes the key: `replace`, `add`, `messages` or `other`."""
    while isinstance(annotation, ast.Subscript) and hint(annotation.value) in (
        "NotRequired",
        "Required",
    ):
        annotation = annotation.slice
    if hint(annotation) == "RemainingSteps":
        return STEPS_LEFT
    if (
        isinstance(annotation, ast.Subscript)
        and hint(annotation.value) == "Annotated"
        and isinstance(annotation.slice, ast.Tuple)
    ):
        last = annotation.slice.elts[-1]
        if isinstance(last, (ast.Name, ast.Attribute, ast.Lambda)):
            return _meaning(owner.at_home(m, partial(evaluate, m, last)))
        return "replace" if isinstance(last, ast.Constant) else "other"
    plain = hint(annotation) in ("int", "str", "bool", "list", "List", "float")
    return "replace" if plain or isinstance(annotation, (ast.Subscript, ast.BinOp)) else "other"


def _input_annotation(m: Machine, function: Value) -> Value:
    skipped = 0
    if isinstance(function, Instance):
        function = function.method(m, "__call__") or NONE
    while not isinstance(function, Function) or "__wrapped__" in function.attributes:
        if isinstance(function, Partial):
            skipped += len(function.given.positional)
        is_wrapper = isinstance(function, Function)
        inner = (
            function.attr(m, "__wrapped__") if is_wrapper else getattr(function, "function", None)
        )
        if not isinstance(inner, Value) or inner is function:
            return NONE
        function = inner
    given = function.node.args.args[skipped:]
    node = given[0].annotation if given else None
    if isinstance(node, ast.Constant) and str(node.value).isidentifier():
        node = ast.copy_location(ast.Name(str(node.value), ast.Load()), node)
    if not isinstance(node, (ast.Name, ast.Attribute)):
        return NONE
    return function.at_home(m, partial(evaluate, m, node))


class Schema:
    def __init__(self, m: Machine, declared: Value) -> None:
        self._m, self._class = m, declared if isinstance(declared, Class) else None
        fields = self._class.fields() if self._class else {}
        self._annotations = {name: annotation for name, (_, annotation) in fields.items()}
        self.reducers = {name: _reducer(m, *field) for name, field in fields.items()}
        bases = [declared, *(self._class.externals if self._class else ())]
        if any(base.name in _WITH_MESSAGES and not isinstance(base, Class) for base in bases):
            self.reducers.setdefault("messages", "messages")
        # Otherwise it has keys that we don't know of.
        self.is_whole = bool(self.reducers) and all(
            isinstance(base, Class) or base.name in ("TypedDict", "BaseModel", "MessagesState")
            for base in bases
        )
        self.validating = costs.FREE  # each time that a node or a router is shown the state
        if self._class and any(
            isinstance(member, Function)
            for owner in self._class.lineage
            for member in owner.attributes.values()
        ):
            self.validating = maybe(m, partial(self._validate, self._class))[1]
        if self._class and self._class.extends("BaseModel"):  # its fields may be models too
            m.assume(OTHER_VALIDATORS)
        self.followed: frozenset[str] = frozenset()
        self.largest = 1  # beyond this, numbers and lengths are not told apart

    def _validate(self, owner: Class) -> Value:
        """A key that a validator may change is not followed."""
        state, before = Instance(self._m, owner), Opaque("field", Opacity.OBJECT, "state")
        state.attributes.update(dict.fromkeys(self.reducers, before))
        self._m.spend(self._m.costed(partial(state.validate, self._m))[1])
        self.reducers.update(
            {key: "other" for key in self.reducers if state.attributes[key] != before}
        )
        return NONE

    def own_reducers(self) -> list[Value]:
        """The program's own functions that combine writes. They can call a model too."""
        found = []
        for key, (owner, annotation) in self._class.fields().items() if self._class else ():
            if self.reducers[key] == "other" and isinstance(annotation, ast.Subscript):
                last = getattr(annotation.slice, "elts", [annotation])[-1]
                found.append(owner.at_home(self._m, partial(evaluate, self._m, last)))
        return [value for value in found if value.is_live]

    def view(self, known: Known) -> StateView:
        m, values = self._m, dict(known)
        content: dict[str, Value] = {}
        for key in self.reducers:
            if key in values:
                content[key] = join(
                    *(List(m, o) if isinstance(o, Items) else o for o in options(values[key]))
                )
            else:
                content[key] = join(Opaque(key, Opacity.OBJECT, None, frozenset([key])), MISSING)
        return StateView(m, Entries(content, OBJECT))

    def shown_to(self, function: Value, view: StateView, *declared: Value) -> StateView:
        """A node or a router that names a schema of its own sees only that schema's keys."""

        def classes() -> Value:
            own = join(_input_annotation(self._m, function), *declared)
            named = [option for option in options(own) if option != NONE]
            return join(*named) if named else NONE if view.is_copy else self._class or NONE

        view.classes = classes
        hidden: set[str] = set()
        for schema in options(join(_input_annotation(self._m, function), *declared)):
            if isinstance(schema, Class) or schema.name in _WITH_MESSAGES:
                own = schema.fields() if isinstance(schema, Class) else ()
                if (
                    isinstance(schema, Class)
                    and schema is not self._class
                    and schema.extends("BaseModel")
                ):
                    self._m.assume(OTHER_VALIDATORS)
                hidden |= self.followed.difference(own, ["messages"])
        if not hidden:
            return view
        known = {k: join(v, MISSING) if k in hidden else v for k, v in view.first.known.items()}
        narrow = StateView(self._m, Entries(known, OBJECT))
        narrow.keys_read, narrow.classes = view.keys_read, classes
        return narrow

    def _type_names(self, key: str) -> set[str]:
        parts = ast.walk(self._annotations.get(key, ast.Pass()))
        return {part.id for part in parts if isinstance(part, ast.Name)}

    def is_list(self, key: str) -> bool:
        return not self._type_names(key).isdisjoint(("list", "List"))

    def has_default(self, key: str) -> bool:
        return bool(self._class and self._class.find(key))

    def default(self, key: str) -> Value:
        found = self._class and self._class.find(key)
        return found.default(self._m) if isinstance(found, Field) else found or MISSING

    def first(self, given: Value, is_saved: bool) -> Known:
        """The state once the input is written."""
        m, known = self._m, {}
        written = self.entries(given)
        for key in sorted(self.followed):
            reducer, before = self.reducers[key], self.default(key)
            default = before is not MISSING
            names = self._type_names(key)
            is_count = "int" in names and names.isdisjoint(("list", "List", "dict", "Dict"))
            if reducer in ("add", "messages"):
                before = Const(0) if is_count else List(m)
            if is_saved:
                before = OBJECT
            value = self._reduced(key, before, written.get(key))
            if is_count and any(isinstance(option, Opaque) for option in options(value)):
                m.assume(f"the state's `{key}` does not start below 0")
                value = join(
                    *(Num(0, None) if isinstance(o, Opaque) else o for o in options(value)),
                    MISSING if reducer == "replace" and not default else NEVER,
                )
            known[key] = value
        return self.frozen(known)

    def entries(self, update: Value) -> Entries:
        if isinstance(update, Instance):
            keys = update.owner.fields().keys() & self.reducers.keys()
            return Entries({key: join(update.attr(self._m, key), MISSING) for key in sorted(keys)})
        return entries_of(self._m, update)

    def after(self, seen: Entries, update: Entries) -> dict[str, Value]:
        """`seen` is the state as the node was given it. Its lists may have changed in place."""
        return {
            key: self._reduced(key, seen.get(key), update.get(key)) for key in sorted(self.followed)
        }

    def _reduced(self, key: str, old: Value, written: Value) -> Value:
        m, reducer, new = self._m, self.reducers[key], present(written)
        if new == NEVER or reducer == STEPS_LEFT:
            return old
        if new == HANDED_BACK and reducer == "replace":  # a list may have been changed in place
            return new if any(isinstance(option, List) for option in options(old)) else old
        if any(map(_overwrites, options(new))):
            return OBJECT
        if reducer == "replace":
            return present(written, old)
        if reducer == "add":
            if any(getattr(option, "opacity", 0) >= Opacity.OBJECT for option in options(new)):
                m.assume("a state update from code that can't be seen holds no `Overwrite`")
            result = operators.binary(m, ast.Add(), present(old), new)
        elif reducer == "messages":
            added = [self._fresh_messages(option) for option in options(new)]
            counts = [count for count in added if count is not None]
            low = 0 if None in added else old.items(m).low + min(counts)
            result = List(m, Items(None, OBJECT, low))
        else:
            result = OBJECT
        return join(result, old) if MISSING in options(written) else result

    def _fresh_messages(self, value: Value) -> int | None:
        """How many it surely adds, or None if it may remove some. An old one replaces itself."""
        listed = value.content if isinstance(value, List) else Items.of([value])
        if any(getattr(option, "opacity", 0) >= Opacity.OBJECT for option in options(listed.each)):
            return None
        if REPLY_ID in self._m.knowledge.assigned:
            return 0
        return sum(
            all(o == REPLY or isinstance(o, (Const, List)) or is_inert(o) for o in options(part))
            for part in listed.exact or ()
        )

    def frozen(self, values: Mapping[str, Value]) -> Known:
        known = []
        for key, value in sorted(values.items()):
            parts = [self._frozen(key, option) for option in options(value)]
            kinds = {isinstance(part, Items) for part in parts}
            if parts and None not in parts and len(kinds) == 1:
                known.append((key, join(*sorted(filter(None, parts), key=repr))))
        return tuple(known)

    def _frozen(self, key: str, value: Value) -> Value | None:
        most = self.largest
        if self.reducers[key] == STEPS_LEFT:
            return value if isinstance(value, Const) else None
        if isinstance(value, List):
            items = value.content
            if (
                items.exact is not None
                and items.low <= most
                and all(isinstance(v, Const) for v in items.exact)
            ):
                return items
            high = items.high if isinstance(items.high, int) and items.high <= most else None
            return Items(None, OBJECT, min(items.low, most + 1), high, key)
        if (number := as_num(value)) is None or (
            isinstance(value, Const) and -1 <= value.value <= most
        ):
            return (
                value if isinstance(value, Const) and not isinstance(value.value, float) else None
            )
        low = None if number.low is None or number.low < -1 else min(number.low, most + 1)
        high = (
            max(number.high, -2) if isinstance(number.high, int) and number.high <= most else None
        )
        return Num(low, high, key)

    def notice(self, value: Value) -> None:
        """A number or a length that a counter may be compared with."""
        for option in options(value):
            number = (
                option.content.high
                if isinstance(option, List)
                else (as_num(option) or Num(0, 0)).high
            )
            if isinstance(number, int):
                self.largest = max(self.largest, number)

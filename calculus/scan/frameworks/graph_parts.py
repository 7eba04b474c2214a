"""The parts of a LangGraph graph, and what a router's or a node's result sends a run to."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from calculus.core.resources import Amount, greater
from calculus.scan.frameworks.common import KeywordObject, may_be_set
from calculus.scan.python import declared
from calculus.scan.python.containers import Dict, Entries, List
from calculus.scan.python.functions import Function
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import (
    MISSING,
    NEVER,
    NONE,
    Args,
    Const,
    Opaque,
    Value,
    join,
    options,
    present,
    text_of,
)

START, END = "__start__", "__end__"
MOST_WAYS = 64


class TooManyWays(Exception):
    """The graph has more configurations than are worth telling apart."""


class Interrupts:
    """How often the scan has met `interrupt`, which tells whether a graph may pause."""

    met = 0


class Send(KeywordObject):
    positional = ("node", "arg")


class Command(KeywordObject):
    pass


class Node(Value):
    def __init__(self, action: Value, args: Args) -> None:
        self.action, self.args = action, args

    def attempts(self, m: Machine) -> Amount:
        most: Amount = 1
        for given in options(self.args.get(None, "retry_policy", "retry")):
            for policy in options(given.content.each if isinstance(given, List) else given):
                if policy != NONE:
                    count = (
                        policy.get("max_attempts", Const(3))
                        if isinstance(policy, KeywordObject)
                        else Opaque("max_attempts")
                    )
                    most = greater(most, m.most(count, "max_attempts"))
        return most

    def signature(self, m: Machine) -> Hashable:
        return Node, frozenset(option.signature(m) for option in options(self.action))


class Router(Value):
    def __init__(self, m: Machine, function: Value, paths: Value) -> None:
        self.function = function
        self.paths: Entries | None = None  # from what it may return, to the node
        if isinstance(paths, Dict):
            self.paths = paths.content
        else:
            inner: Any = function
            while isinstance(getattr(inner, "function", None), Value):
                inner = inner.function
            listed = paths.content.each if isinstance(paths, List) else None
            if paths == NONE and isinstance(inner, Function) and hasattr(inner.node, "returns"):
                listed = inner.at_home(m, lambda: declared.literals(m, inner.node.returns) or NEVER)
            if listed and listed != NEVER and all(map(text_of, options(listed))):
                self.paths = Entries({text_of(name): name for name in options(listed)})
            elif paths != NONE and not isinstance(paths, List):
                self.paths = Entries({}, Opaque())

    def signature(self, m: Machine) -> Hashable:
        return Router, self.function.signature(m)


class Onward(NamedTuple):
    """What runs next: nodes that were named, and how many copies of each that `Send` asked for."""

    named: frozenset[str] = frozenset()
    sent: tuple[tuple[str, Amount], ...] = ()

    def plus(self, other: Onward) -> Onward:
        return self._combined(other, operator.add)

    def either(self, other: Onward) -> Onward:
        return self._combined(other, greater)

    def _combined(self, other: Onward, combine: Callable[[Amount, Amount], Amount]) -> Onward:
        sent = dict(self.sent)
        for name, copies in other.sent:
            sent[name] = combine(sent.get(name, 0), copies)
        return Onward(self.named | other.named, tuple((name, sent[name]) for name in sorted(sent)))


NOWHERE = Onward()


class Shape:
    """A compiled graph. A part that was added under an `if` has `MISSING` among its options."""

    def __init__(self, parts: Entries, schema: Value, compiled_with: Args) -> None:
        self.schema, self.compiled_with = schema, compiled_with
        self._parts = parts.known
        self.nodes = {name: present(part) for (name,), part in self.of("node")}
        self.unknown = [present(part) for key, part in self._parts.items() if key[0] == "unknown"]
        # Such a graph would not compile, so we must have misread a name.
        certain = [edge for edge, part in self.of("edge") if MISSING not in options(part)]
        if not {name for edge in certain for name in edge} <= {START, END, *self.nodes}:
            self.unknown.append(NONE)
        self.defaults = [node for _, part in self.of("defaults") for node in options(present(part))]

    def of(self, kind: str) -> Iterator[tuple[tuple[str, ...], Value]]:
        return ((key[1], part) for key, part in self._parts.items() if key[0] == kind)

    def deferred(self, m: Machine) -> dict[str, bool | None]:
        def is_deferred(node: Value) -> bool | None:
            parts = [part for part in options(node) if isinstance(part, Node)]
            return join(*(part.args.get(None, "defer") for part in parts)).truth(m)

        flags = {name: is_deferred(node) for name, node in self.nodes.items()}
        return {name: flag for name, flag in flags.items() if flag is not False}

    def is_saved(self, m: Machine) -> bool:
        return may_be_set(m, self.compiled_with.get(0, "checkpointer"))


class Ways:
    """Reads results as lists of alternatives. If `merging`, one `Onward` stands for them all."""

    def __init__(self, m: Machine, shape: Shape, merging: bool) -> None:
        self._m, self._shape, self.merging = m, shape, merging

    def any_of(self, ways: list[Onward]) -> list[Onward]:
        unique = list(dict.fromkeys(ways)) or [NOWHERE]
        if self.merging:
            return [reduce(Onward.either, unique)]
        if len(unique) > MOST_WAYS:
            raise TooManyWays
        return unique

    def all_of(self, parts: list[list[Onward]]) -> list[Onward]:
        ways = [NOWHERE]
        for part in parts:
            ways = self.any_of([way.plus(more) for way in ways for more in part])
        return ways

    def some_of(self, ways: list[Onward], copies: Amount) -> list[Onward]:
        """Where up to `copies` choices among `ways` can lead."""
        scaled = [
            Onward(way.named, tuple((name, n * copies) for name, n in way.sent)) for way in ways
        ]
        found = [NOWHERE]
        for way in scaled:
            found = self.any_of([*found, *(way.either(other) for other in found)])
        return found

    def read(self, result: Value, paths: Entries | None = None) -> list[Onward]:
        return self.any_of([way for option in options(result) for way in self._read(option, paths)])

    def _read(self, result: Value, paths: Entries | None) -> list[Onward]:
        m, nodes = self._m, self._shape.nodes
        if isinstance(result, List):
            items = result.content
            if items.exact is not None:
                return self.all_of([self.read(part, paths) for part in items.exact])
            ways = self.read(items.each, paths)
            if any(
                isinstance(option, Opaque) and option.name != "reply"
                for option in options(items.each)
            ):
                m.assume("a route that the code does not fix is a node's name, not a `Send`")
            return self.some_of(
                ways, m.length(items, "sends") if any(way.sent for way in ways) else 1
            )
        if isinstance(result, Send):
            names = [text_of(option) for option in options(result.get("node"))]
            return [
                Onward(sent=((name, 1),)) for name in nodes if name in names or None in names
            ] or [NOWHERE]
        if result is MISSING or (result == NONE and not paths):
            return [NOWHERE]
        if not isinstance(result, Const):
            m.assume("a route that the code does not fix is one node's name")
        if paths is not None:
            result = present(
                paths.get(result.value)
                if isinstance(result, Const)
                else join(*paths.known.values(), paths.rest or NEVER)
            )
        names = [text_of(option) for option in options(result)]
        found = [Onward(frozenset([name])) for name in nodes if name in names or None in names]
        return found + [NOWHERE] * (len(found) != len(names))

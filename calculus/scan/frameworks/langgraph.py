"""LangGraph: building a graph, its limit, and the objects that route a run."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from calculus.core.resources import Amount
from calculus.scan import costs
from calculus.scan.frameworks import callbacks, supersteps
from calculus.scan.frameworks.common import KeywordObject, built
from calculus.scan.frameworks.graph_parts import (
    END,
    START,
    Command,
    Interrupts,
    Node,
    Router,
    Send,
    Shape,
    path_map,
)
from calculus.scan.frameworks.graph_state import OTHER_VALIDATORS, OVERWRITE
from calculus.scan.frameworks.langchain import NO_CONFIG, Runnable, call_with_config, filled_in
from calculus.scan.python import escapes
from calculus.scan.python.bookkeeping import Place
from calculus.scan.python.classes import Class
from calculus.scan.python.concurrency import Done
from calculus.scan.python.containers import Dict, Entries, List, entries_from, entries_of
from calculus.scan.python.framework import Limit, Meanings
from calculus.scan.python.functions import Partial, Repeated
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import (
    DATA,
    MISSING,
    NONE,
    OBJECT,
    TRUE,
    Args,
    Const,
    Items,
    Native,
    OneOf,
    Opacity,
    Opaque,
    Value,
    join,
    options,
    present,
    text_of,
)

means = Meanings()

# The default limit before each release that changed it.
_DEFAULT_LIMITS = (((1, 0, 6), 25), ((1, 1, 4), 10_000))
_LATEST_DEFAULT = 10_007
_LIMIT = "recursion_limit"
_TABLES = ("nodes", "edges", "waiting_edges", "branches", "channels")
_NOT_EDITED = "nothing changes a graph through what its `nodes` or `edges` hold"
RECURSION_LIMIT = Limit(_LIMIT, _LATEST_DEFAULT, "its cycle")

CONSTANTS = {
    "langgraph.START": Const(START),
    "langgraph.END": Const(END),
    "langgraph.Command.PARENT": Const("__parent__"),
}

means("langgraph.Send")(Send)
means("langgraph.Command")(Command)
means("langgraph.RetryPolicy")(KeywordObject)
means("langgraph.Overwrite")(lambda m, args: OVERWRITE)


@means("langgraph.interrupt")
def _interrupt(m: Machine, args: Args) -> Value:
    m.report(Interrupts.meet)
    return m.leave("raise") if m.context.get("is_first_run") else Opaque("answer")


def _settings(m: Machine, config: Entries) -> dict[str, Value]:
    """The constants under `configurable`, which each node and router is shown."""
    given = config.known.get("configurable")
    known = given.content.known if isinstance(given, Dict) else {}
    kept = {k: v for k, v in known.items() if isinstance(v, Const) and k != "thread_id"}
    return {"configurable": Dict(m, Entries(kept, OBJECT))} if kept else {}


class Workflow(Runnable):
    """Anything that runs under a recursion limit."""

    is_editable = True
    place: Place
    bound: Value = MISSING  # by `with_config`
    handlers: tuple[Value, ...] = ()  # likewise

    def kind_of_object(self) -> Hashable:
        return self.place.key

    def top(self, m: Machine, work: Callable[[], Value]) -> Value:
        return m.run(self.place, work)

    def run_alone(self, m: Machine) -> Value:
        def work() -> Value:
            m.assume(f"whatever runs it passes no `{_LIMIT}`")
            return self.run(m, OBJECT, NO_CONFIG)

        return self.top(m, work)

    def do_invoke(self, m: Machine, args: Args) -> Value:
        def work() -> Value:
            inside = [args.get(0, "input"), args.get(1, "config").item(m, Const("configurable"))]
            if _LIMIT in args.named or any(
                isinstance(d, Dict) and _LIMIT in d.content.known for d in inside
            ):
                m.note(
                    "warning",
                    f"this `{_LIMIT}` is ignored: it counts only as a top-level key of the config",
                )
            return Runnable.do_invoke(self, m, args)

        return self.top(m, work)

    do_ainvoke = do_invoke

    def do_astream_events(self, m: Machine, args: Args) -> Value:
        """As in a batch, LangChain's own limit can replace that of `with_config`."""
        if self.bound is not getattr(self, "own_default", MISSING):
            config = Dict(m, filled_in(entries_of(m, args.get(1, "config"))))
            args = replace(args, positional=[args.get(0, "input"), config])
        return self.do_stream(m, args)

    do_stream_events = do_astream_log = do_astream_events

    def do_with_config(self, m: Machine, args: Args) -> Value:
        changed = copy.copy(self)
        config = entries_from(m, args)
        changed.bound = present(config.get(_LIMIT), self.bound)
        if (handlers := callbacks.given(config.known)) != NONE:
            changed.handlers += (handlers,)
        if self.place.key not in m.ledger.was_run:
            m.build(changed)
        return changed

    def set_attr(self, m: Machine, name: str, value: Value) -> None:
        if name == "config":
            m.knowledge.edits += 1
            self.bound = join(self.bound, Opaque(_LIMIT))
            self.handlers += (callbacks.given(entries_of(m, value).known),)
        else:
            super().set_attr(m, name, value)

    def other_attr(self, m: Machine, name: str) -> Value:
        if name == "config":
            return _OwnConfig(self)
        if name in ("nodes", "channels", "builder"):
            m.assume(_NOT_EDITED)
        return Opaque(
            name, Opacity.INERT if name in ("get_graph", "aget_graph") else Opacity.DATA, self.name
        )

    def run(self, m: Machine, given: Value, config: Entries) -> Value:
        m.mark_as_run(self.place)
        if self in (running := m.context.get("graphs", ())) or len(running) > 8:
            why = "the calls of a graph that runs itself, or that lies over 8 graphs deep"
            return m.unseen(self.place.name, why=why)
        outer = m.context.get("config", NO_CONFIG)
        inherited = (
            join(outer.get(_LIMIT), MISSING) if m.context.get("in_thread") else outer.get(_LIMIT)
        )
        asked = config.get(_LIMIT)
        explicit = present(asked, present(self.bound, inherited))
        filled = config.known.get("<filled in>") or (
            self.bound is MISSING
            and not m.context.get("in_thread")
            and outer.known.get("<filled in>")
        )
        is_default = MISSING in options(explicit)
        if filled and MISSING in options(asked):
            if self.bound is not MISSING:
                m.note(
                    "warning",
                    f"a batch, a pipe or a stream of events can replace the `{_LIMIT}` "
                    "of `with_config` by 25",
                )
            explicit = join(present(explicit), present(inherited, filled))
        limit = m.most(present(explicit, Const(self._default(m))), _LIMIT)
        handed_down = Entries({_LIMIT: explicit, **_settings(m, config)})

        def work() -> Value:
            self.notify(m, join(*self.handlers))
            result, needs_limit = self.execute(m, given, limit, handed_down)
            # A `Command` for the parent is raised, so it arrives even if the result is dropped.
            if raised := [option for option in options(result) if isinstance(option, Command)]:
                m.context.get("raised", []).extend(raised)
                m.untracked()
            if needs_limit and (is_default or explicit is getattr(self, "own_default", None)):
                m.note("default", f"only LangGraph's default `{_LIMIT}` ends its cycle")
                m.assume("the environment does not raise the default limit")
                if isinstance(limit, int) and limit >= 1000:
                    m.note(
                        "warning",
                        f"the default limit of {limit:,} steps limits nothing in practice; "
                        f"pass `{_LIMIT}`",
                    )
            return result

        return m.within(work, config=handed_down, in_thread=False, graphs=(*running, self))

    def _default(self, m: Machine) -> int:
        version = m.project.newest_version(self.place.file, "langgraph")
        return next(
            (limit for before, limit in _DEFAULT_LIMITS if version and version < before),
            _LATEST_DEFAULT,
        )

    def execute(
        self, m: Machine, given: Value, limit: Amount, config: Entries
    ) -> tuple[Value, bool]:
        """Spends its cost. Returns its result, and whether the limit is what ends it."""
        raise NotImplementedError


class _OwnConfig(Value):
    """A compiled graph's `config`, through which its limit can be changed."""

    def __init__(self, owner: Workflow) -> None:
        self._owner = owner

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        m.knowledge.edits += 1
        if text_of(key) in (_LIMIT, None):
            self._owner.bound = join(self._owner.bound, value)
        elif text_of(key) == "callbacks":
            self._owner.handlers += (value,)

    def do_update(self, m: Machine, args: Args) -> Value:
        given = entries_from(m, args)
        for key in (_LIMIT, "callbacks"):
            self.set_item(m, Const(key), present(given.get(key)))
        return NONE

    def do_setdefault(self, m: Machine, args: Args) -> Value:
        self.set_item(m, args.get(0), args.get(1))
        return OBJECT

    def truth(self, m: Machine) -> bool | None:
        return None


class Graph(Workflow):
    name, is_state_graph = "graph", True

    def __init__(self, builder: Builder, args: Args) -> None:
        self.place, self._shape = builder.place, Shape(builder.parts.content, builder.schema, args)
        self._accepts = builder.input_schema

    def execute(
        self, m: Machine, given: Value, limit: Amount, config: Entries
    ) -> tuple[Value, bool]:
        if any(isinstance(o, Command) and o.get("goto") != NONE for o in options(given)):
            m.unseen("goto", why="the model calls that follow from the `goto` of its input")
        if isinstance(self._accepts, Class) and self._accepts.extends("BaseModel"):
            m.assume(OTHER_VALIDATORS)
        if self._accepts != NONE and isinstance(given, Dict):  # other keys are dropped
            keys = self._accepts.fields() if isinstance(self._accepts, Class) else {}
            kept = {k: v if k in keys else join(v, MISSING) for k, v in given.content.known.items()}
            given = Dict(m, Entries(kept, given.content.rest))
        return supersteps.run(m, self._shape, given, limit, config)


@means("langgraph.StateGraph", "langgraph.MessageGraph", "langgraph.Graph")
class Builder(Value):
    """Its parts are a dictionary's entries, so that a part added under an `if` is optional."""

    is_live, name = True, "builder"

    def __init__(self, m: Machine, args: Args) -> None:
        self.schema, self.parts = args.get(0, "state_schema"), Dict(m, Entries({}))
        self.input_schema = args.get(None, "input_schema", "input")
        self.place = built(m, self, "langgraph", "graph")

    def run_alone(self, m: Machine) -> Value:
        return Graph(self, Args()).run_alone(m)

    def havoc(self, m: Machine) -> None:
        """Code that we can't see may have added anything."""
        self._add(m, "node", [DATA], Node(Opaque("node", Opacity.FOREIGN), Args()))

    def other_attr(self, m: Machine, name: str) -> Value:
        return _Table(self, name) if name in _TABLES else super().other_attr(m, name)

    def set_attr(self, m: Machine, name: str, value: Value) -> None:
        if name in _TABLES:
            self.havoc(m)
        escapes.lend(m, Args([value]))

    def _add(self, m: Machine, kind: str, names: list[Value], part: Value, *more: Any) -> Value:
        ways = list(itertools.product(*(map(text_of, options(name)) for name in names)))
        known = dict(self.parts.content.known)
        for way in ways:
            key = (kind, way, *more) if None not in way else ("unknown", kind, m.line)
            certain = len(ways) == 1 and None not in way
            known[key] = part if certain else join(known.get(key, MISSING), part)
        m.write(self.parts.slots, 0, Entries(known))
        return self

    def do_add_node(self, m: Machine, args: Args) -> Value:
        name, action = args.get(0, "node"), args.get(1, "action")
        if action == NONE:
            name, action = _name_of(m, name), name
        return self._add(m, "node", [name], Node(action, args))

    def do_set_node_defaults(self, m: Machine, args: Args) -> Value:
        return self._add(m, "defaults", [], Node(NONE, args), m.line)

    def do_add_edge(self, m: Machine, args: Args) -> Value:
        source, target = args.get(0, "start_key"), args.get(1, "end_key")
        if not isinstance(source, List):
            return self._add(m, "edge", [source, target], TRUE)
        return self._add(m, "join", [target, *(source.content.exact or [DATA])], TRUE)

    def do_add_conditional_edges(self, m: Machine, args: Args) -> Value:
        function = args.get(1, "path", "condition")
        paths = path_map(m, function, args.get(2, "path_map", "conditional_edge_mapping"))
        router = Router(function, paths)
        if "then" in args.named:
            self._add(m, "edge", [DATA], TRUE)
        return self._add(
            m, "router", [args.get(0, "source", "start_key")], router, m.line, router.function.name
        )

    def do_add_sequence(self, m: Machine, args: Args) -> Value:
        listed, previous = args.get(0, "nodes").items(m), None
        for part in listed.exact or [listed.each]:
            name, action = (
                (part.item(m, Const(0)), part.item(m, Const(1)))
                if isinstance(part, List)
                else (_name_of(m, part), part)
            )
            self._add(m, "node", [name if listed.exact else DATA], Node(action, Args()))
            if previous:
                self._add(m, "edge", [previous, name], TRUE)
            previous = name
        return self

    def do_set_entry_point(self, m: Machine, args: Args) -> Value:
        return self.do_add_edge(m, Args([Const(START), args.get(0, "key")]))

    def do_set_conditional_entry_point(self, m: Machine, args: Args) -> Value:
        return self.do_add_conditional_edges(m, Args([Const(START), *args.positional], args.named))

    def do_set_finish_point(self, m: Machine, args: Args) -> Value:
        return self

    do_validate = do_set_finish_point

    def do_compile(self, m: Machine, args: Args) -> Value:
        parts = [(key, _identity(part)) for key, part in self.parts.content.known.items()]
        key = self.place, m.line, self.schema, self.input_schema, _identity(args), *parts
        compiled = m.libraries.state(_Compiled)
        if key not in compiled or compiled[key].bound is not MISSING or compiled[key].handlers:
            compiled[key] = Graph(self, args)
        m.build(compiled[key])
        return compiled[key]


class _Compiled(dict[Hashable, Graph]):
    """The graphs by their parts, so that code which compiles one on demand makes only one."""


def _identity(part: object) -> Hashable:
    """Equal for parts that behave alike, as a method does each time that it is looked up."""
    match part:
        case OneOf():
            return frozenset(map(_identity, part.options))
        case Args():
            named = ((name, _identity(value)) for name, value in part.named.items())
            return *map(_identity, part.positional), *named, part.more, part.more_named
        case Node():
            return Node, _identity(part.action), _identity(part.args)
        case Router():
            return Router, _identity(part.function), part.paths
        case Partial():
            return Partial, _identity(part.function), _identity(part.given)
    return part


class _Table(Value):
    """A builder's `nodes`, `edges` or the like. After an edit, its shape is not known."""

    def __init__(self, builder: Builder, name: str) -> None:
        self._builder, self.name = builder, name

    def havoc(self, m: Machine) -> None:
        self._builder.havoc(m)

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        self.havoc(m)

    def other_attr(self, m: Machine, name: str) -> Value:
        if name in ("add", "update", "setdefault", "symmetric_difference_update"):
            self.havoc(m)
        m.assume(_NOT_EDITED)
        return super().other_attr(m, name)

    def item(self, m: Machine, key: Value) -> Value:
        m.assume(_NOT_EDITED)
        return DATA

    def items(self, m: Machine) -> Items:
        return Items(None, DATA, name=self.name)

    def truth(self, m: Machine) -> bool | None:
        return None


def _name_of(m: Machine, action: Value) -> Value:
    if action.name == "tools" and isinstance(action, Runnable):
        return Const("tools")
    return action.attr(m, "__name__")


class _Entrypoint(Workflow):
    def __init__(self, m: Machine, function: Value) -> None:
        self._function, self.place = function, built(m, self, "langgraph", function.name)

    def execute(
        self, m: Machine, given: Value, limit: Amount, config: Entries
    ) -> tuple[Value, bool]:
        m.spend(costs.step(self._function.name))
        return call_with_config(m, self._function, OBJECT, config), False


def _retried(function: Value, args: Args) -> Value:
    return Repeated(function, lambda m: Node(NONE, args).attempts(m))


means("langgraph.entrypoint")(
    lambda m, given: Native(lambda m, args: _Entrypoint(m, _retried(args.get(0), given)))
)
means("langgraph.entrypoint.final")(lambda m, args: OBJECT)


@means("langgraph.task")
def _task(m: Machine, given: Args) -> Value:
    def decorate(m: Machine, args: Args) -> Value:
        function = _retried(args.get(0), given)
        return Native(lambda m, args: Done(function.call(m, args)))

    return decorate(m, given) if given.positional else Native(decorate)

"""The interpreter's surroundings: where it is, what it can't know, and which workflow it is in."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Container, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from calculus import formula
from calculus.core.resources import Amount, greater
from calculus.core.terms import Term
from calculus.errors import LimitError, UsageError
from calculus.scan import costs
from calculus.scan.findings import Note, Unknown
from calculus.scan.project import File, Project
from calculus.scan.python.heap import Slots
from calculus.scan.python.state import State, T
from calculus.scan.python.values import (
    DATA,
    MISSING,
    NEVER,
    NONE,
    Args,
    Items,
    Opaque,
    Value,
    as_num,
    keys_of,
    options,
)

if TYPE_CHECKING:
    from calculus.scan.python.classes import Class
    from calculus.scan.python.containers import List
    from calculus.scan.python.functions import Function
    from calculus.scan.python.libraries import Libraries
    from calculus.scan.python.modules import Module

FUEL = 20_000  # statements for each script or entry function
OVERDRAFT = -FUEL  # with no fuel, calls are not followed; this far below, the start is refused
EFFORT = 12  # this many slots count as a statement, so that fuel bounds the time on a large heap
_LEISURELY_FUEL = 1_500


class Place(NamedTuple):
    """Where a workflow is made. `name` tells it from others in its file."""

    file: File
    line: int
    name: str
    framework: str

    @property
    def key(self) -> str:
        return f"{self.file.name}:{self.line}:{self.framework}"


@dataclass(eq=False)
class Frame:
    module: Module
    variables: Slots
    name: str = ""
    parent: Frame | None = None  # the enclosing function's
    function: Function | None = None
    receiver: Value | None = None
    shared: dict[str, Slots] = field(default_factory=dict)  # its `global` and `nonlocal` names
    yields: List | None = None
    is_captured: bool = False
    is_class: bool = False

    def close(self) -> None:
        self.variables.is_gone = not self.is_captured


class Machine(State):
    frame: Frame

    def __init__(self, project: Project, libraries: Libraries) -> None:
        super().__init__()
        self.project, self.libraries = project, libraries
        self.far: set[File] = set()  # the modules that lead to no model's library
        self.aside_until: int | None = None
        self.eager: Container[File] = ()  # the modules whose import may matter by itself
        self.line, self.fuel, self.unrolled = 0, FUEL, 1
        self.ran_dry = False  # in this start, or in one of its imports
        self.modules: dict[File, Module] = {}
        self.stack: list[Any] = []
        self.defined: list[Function] = []
        self.called: set[Any] = set()  # the syntax of each function that has run
        self.method_names: set[str] = set()
        self.special_names: set[str] = set()  # such as `__str__`, where a class defines them
        self.later_results = Slots(self, 0)  # what lazy code may give, by what it first gave
        self.probing: set[tuple[Value, str]] = set()  # the special methods being tried
        self.unknowns: dict[tuple[str | None, str], Unknown] = {}
        self.notes: dict[str | None, dict[Note, None]] = {}
        self.places: dict[str, Place] = {}
        self.unit: Place | None = None
        self.built: list[Any] = []  # workflows that may never be run here
        self.was_run: set[str] = set()
        self.run_by: dict[str, Any] = {}  # each unit of this start, and the function that ran it
        self.decided_on: frozenset[str] = frozenset()  # the state's keys that choices depend on
        self.comparisons = 0  # of numbers that were known, which hints at a counter
        self.fruitless = Counter[Hashable]()  # how often a search for its counter has failed
        self.largest_compared = 0  # of the numbers that such a key was compared with
        self.target = ""  # the variable that is being assigned, which may name a workflow
        self.sets_message_ids = False  # so a reply may replace a message, and not add one
        self.context: dict[str, Any] = {}  # what an enclosing run hands down

    @property
    def file(self) -> File:
        return self.frame.module.file

    @property
    def is_hurried(self) -> bool:
        """A large program is unrolled less, so that the fuel lasts to its end."""
        return self.fuel < FUEL - _LEISURELY_FUEL

    def may_reach_model(self, code: Function | Class) -> bool:
        """False if a model can come to it only through its arguments or `self`."""
        return True

    def skip(self, function: Function, args: Args) -> None:
        """Forgets the variables that a call may change. The subclass has the index for that."""

    def is_promising(self, cycle: Hashable) -> bool:
        """Whether to look for a counter that ends it. Not looking only loosens the bound."""
        return self.fruitless[cycle] < 2

    def note(self, kind: Literal["assumption", "default", "warning", "reason"], text: str) -> None:
        """Outside a run, it goes to the units of this start and of this file."""
        note = (
            Note(kind, text, self.file.name, self.line) if kind == "warning" else Note(kind, text)
        )
        for key in (
            [self.unit.key] if self.unit else [None, *([self.file.name] if self.importing else [])]
        ):
            self.notes.setdefault(key, {})[note] = None

    def take_step(self) -> None:
        self.fuel -= 1
        self.check_fuel()

    def check_fuel(self) -> None:
        if self.fuel < OVERDRAFT:
            raise LimitError("the code takes too many steps to follow")

    def assume(self, text: str) -> None:
        self.note("assumption", text)

    def pin(self, name: str, kind: Any, meaning: str) -> str | None:
        """What the user says that an unknown is. If they don't, it is recorded."""
        if (value := self.project.pin(name, self.file, self.line)) is not None:
            if kind != "model" and not value.replace("_", "").isdecimal():
                raise UsageError(f"`{name}` is a count, so it can't be pinned to `{value}`")
            self.assume(f"{name} is pinned to {value}")
            return value
        key = (self.unit and self.unit.key, name)
        self.unknowns.setdefault(key, Unknown(name, kind, meaning, self.file.name, self.line))
        return None

    def unknown(self, name: str, meaning: str, kind: str = "count") -> Amount:
        """One name stands for the greatest value that it takes anywhere in the unit."""
        name = re.sub(r"[^\w().]", "_", name)[:60]
        pinned = self.pin(name, kind, meaning)
        return formula.parameter(name) if pinned is None else int(pinned.replace("_", ""))

    def most(self, value: Value, hint: str) -> Amount:
        """An upper bound on a number, as a count."""
        self.decided_on |= keys_of(value)
        most: Amount = 0
        for option in options(value):
            number = as_num(option)
            if number and number.high is not None:
                most = greater(most, number.high)
            elif option != NONE and option is not MISSING:
                name = option.name if isinstance(option, Opaque) or number else ""
                most = greater(
                    most, self.unknown(name or hint, "a number that the code does not fix")
                )
        return most

    def length(self, items: Items, hint: str) -> Amount:
        self.decided_on |= items.keys
        if items.high is not None:
            return items.high
        return self.unknown(f"len({items.name or hint or 'items'})", "how many items there are")

    def times(self, cost: Term, count: Callable[[], Amount]) -> None:
        """Spends `cost` so many times. A count that nothing depends on is not asked for."""
        if cost is not costs.FREE:
            self.spend(costs.repeat(count(), cost))

    def repeat(self, work: Callable[[], Value], count: Callable[[], Amount]) -> Value:
        """Runs `work` up to `count` times, as a retry or a library's callback does."""
        value, cost = self.repeatedly(work)
        self.times(cost, count)
        return DATA if value == NEVER else value

    def unseen(self, name: str, args: Args | None = None, why: str = "") -> Value:
        """A call to code that we can't see, and that might reach a model."""
        from calculus.scan.python import escapes

        meaning = why or "the model calls that it makes, in code that can't be seen"
        call = costs.call(costs.Request(self.file.name, self.line, attempts=None))
        self.spend(costs.repeat(self.unknown(f"calls({name})", meaning, "unseen"), call))
        return escapes.escape(self, args or Args(), foreign=True)

    def place(self, framework: str, name: str) -> Place:
        return Place(
            self.file, self.line, ".".join(filter(None, (self.frame.name, name))), framework
        )

    def run(self, place: Place, work: Callable[[], Value]) -> Value:
        """One run of a workflow. Inside another's run, it is part of that one."""
        self.was_run.add(place.key)
        if self.unit is not None:
            return work()
        self.unit = self.places.setdefault(place.key, place)
        self.run_by[place.key] = self.frame.function and self.frame.function.node
        try:
            value, cost = self.costed(work)
        finally:
            self.unit = None
        self.spend(costs.of_unit(place.key, cost))
        return Opaque() if value == NEVER else value

    def inside(self, frame: Frame, work: Callable[[], T]) -> T:
        outer, self.frame = self.frame, frame
        try:
            return work()
        finally:
            self.frame = outer

    def within(self, work: Callable[[], Value], **context: Any) -> Value:
        outer, self.context = self.context, self.context | context
        try:
            return work()
        finally:
            self.context = outer

    # `values` needs these, and their modules need `values`.

    def call_opaque(self, callee: Opaque, args: Args) -> Value:
        from calculus.scan.python import opaque

        return opaque.call(self, callee, args)

    def call_text_method(self, text: str, name: str, args: Args) -> Value:
        from calculus.scan.python import operators

        return operators.text_method(self, text, name, args)

    def hand(self, values: list[Value], use: Literal["key", "order"]) -> None:
        from calculus.scan.python import special

        special.may_call(self, values, special.KEY if use == "key" else special.ORDER)

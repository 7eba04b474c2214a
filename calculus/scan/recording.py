"""What the interpreter leaves for the audit: each start's cost, and where it stopped following."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from calculus.core.terms import Term
from calculus.scan.effects import Effects
from calculus.scan.findings import Note
from calculus.scan.project import File, Project
from calculus.scan.python import escapes
from calculus.scan.python.classes import Class
from calculus.scan.python.functions import Function
from calculus.scan.python.libraries import Libraries
from calculus.scan.python.machine import Machine, Place
from calculus.scan.python.values import Args, Value
from calculus.scan.slicing import EagerModules, Slice

Line: TypeAlias = tuple[str, int]  # a file's name, and a line of it


@dataclass(eq=False)
class Start:
    """One script, entry function or unused workflow, interpreted."""

    name: str
    file: File
    term: Term
    notes: list[Note]
    function: Any = None  # its syntax
    called: set[Any] = field(default_factory=set)
    is_cut_short: bool = False  # by a limit of the scan's own


class UnseenCall(NamedTuple):
    name: str
    is_own: bool  # it is of the project's function, which is abstract or was not followed
    has_code: bool  # it is handed a function or an object that may call a model
    workflows: tuple[str, ...]  # the keys of those that it is handed


class Recorder(Machine):
    """An interpreter that keeps the places of its runs and of the calls that it can't see."""

    def __init__(self, project: Project, libraries: Libraries, code: Slice) -> None:
        super().__init__(project, libraries)
        self._code, self.eager = code, EagerModules(code)
        self._effects = Effects(code)
        self.far = code.graph.imports.keys() - code.near
        self.unseen_calls = defaultdict[Line, dict[UnseenCall, None]](dict)
        self.run_at = defaultdict[str, set[Line]](set)

    def may_reach_model(self, code: Function | Class) -> bool:
        has_closure = bool(getattr(code, "closure", None))
        return has_closure or self._code.may_reach_model(code.module.file, code.node)

    def skip(self, function: Function, args: Args) -> None:
        self._effects.apply(self, function, args.values)

    def unseen(self, name: str, args: Args | None = None, why: str = "") -> Value:
        given = list(escapes.reachable(args.values)) if args else []
        places = (getattr(value, "place", None) for value in given)
        workflows = tuple(place.key for place in places if isinstance(place, Place))
        is_own = bool(why) and args is not None
        call = UnseenCall(name, is_own, any(value.is_live for value in given), workflows)
        self.unseen_calls[self.file.name, self.line][call] = None
        return super().unseen(name, args, why)

    def run(self, place: Place, work: Callable[[], Value]) -> Value:
        self.run_at[place.key].add((self.file.name, self.line))
        return super().run(place, work)

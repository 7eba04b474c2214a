"""Where the interpreter is: a frame, and the module and the function that it belongs to.

These are the parts of modules, functions and classes that `Machine` keeps track of. Their
subclasses in `modules`, `functions` and `classes` say what Python does with them.
"""

from __future__ import annotations

import ast
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

from calculus.core.terms import Term
from calculus.scan import costs
from calculus.scan.project import File
from calculus.scan.python.heap import Slots
from calculus.scan.python.values import Value


class Namespace(Value):
    """One of the project's modules."""

    is_unique = True

    def __init__(self, file: File, name: str, variables: Slots) -> None:
        self.file, self.name, self.variables = file, name, variables
        self.stars: list[Value] = []  # what it takes every name from
        self.imports: list[Namespace] = []
        self.called: set[ast.AST] = set()  # the functions that its import ran
        self.cost: Term = costs.FREE  # of its own top level


class Code(Value):
    """One of the program's functions or classes."""

    node: Any
    module: Namespace


class Routine(Code):
    """One of the program's functions."""

    qualified: str
    positional: list[str]  # the names of its parameters
    owner: Any  # its class

    @property
    @abstractmethod
    def is_generator(self) -> bool: ...


@dataclass(eq=False)
class Frame:
    module: Namespace
    variables: Slots
    name: str = ""
    parent: Frame | None = None  # the enclosing function's
    function: Routine | None = None
    receiver: Value | None = None
    shared: dict[str, Slots] = field(default_factory=dict)  # its `global` and `nonlocal` names
    yields: Value | None = None  # a generator's list
    is_captured: bool = False
    is_class: bool = False

    def close(self) -> None:
        self.variables.is_gone = not self.is_captured

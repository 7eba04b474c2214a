"""Finds where a project's workflows start, and interprets each start.

A start is a script, or a function that builds or runs a workflow and that nothing else calls. A
workflow that is built and never run is run once with its defaults.
"""

from __future__ import annotations

import ast
import re
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeAlias

from calculus.core.terms import Term, postorder
from calculus.errors import LimitError
from calculus.scan import costs
from calculus.scan.callers import Callers
from calculus.scan.findings import Findings, Note, Unit
from calculus.scan.frameworks.catalog import FRAMEWORKS
from calculus.scan.gathering import Start, gather
from calculus.scan.project import File, Project, Unreadable
from calculus.scan.python import classes, declared, functions, modules
from calculus.scan.python.containers import Dict, List
from calculus.scan.python.libraries import Libraries
from calculus.scan.python.machine import FUEL, Frame, Machine
from calculus.scan.python.state import Path
from calculus.scan.python.values import LOOSE, NONE, Args, Opaque, Trust, Value, join, options
from calculus.scan.selection import BUILDS, MAY_RUN, RUNS, choose_scripts, is_direct

_Defined: TypeAlias = tuple[functions.Function, Path | None]  # with the state to call it in
_STACK_BYTES, _RECURSION = 256 * 2**20, 20_000


def scan(project: Project, progress: Callable[[int, int], None] | None = None) -> Findings:
    """Interprets in a thread of its own, for the sake of a deep stack."""
    stack, depth = threading.stack_size(_STACK_BYTES), sys.getrecursionlimit()
    sys.setrecursionlimit(_RECURSION)
    scanner = _Scanner(project, progress or (lambda done, total: None))
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(scanner.run).result()
    finally:
        scanner.is_cancelled = True
        pool.shutdown(wait=False)
        threading.stack_size(stack)
        sys.setrecursionlimit(depth)
        costs.forget()


class _Scanner:
    def __init__(self, project: Project, progress: Callable[[int, int], None]) -> None:
        self.project, self._progress, self.is_cancelled = project, progress, False
        self.m = Machine(project, Libraries(FRAMEWORKS))
        self.starts: list[Start] = []
        self.failures: list[Unit] = []
        self._functions: dict[Any, _Defined] = {}
        self._defined = dict(self._functions)  # as that is, but nothing is taken out
        self._workflows: list[tuple[Any, Path | None]] = []
        self._called: set[Any] = set()
        self._accounted: set[str] = set()  # the units that earlier starts ran
        self._wanted, self._is_direct = set(project.files), cache(is_direct)
        self._borrowers: set[File] = set()
        self._lines: dict[File, list[str]] = {}
        self._sources: dict[ast.AST, str] = {}

    def run(self) -> Findings:
        scripts, self._borrowers = choose_scripts(self.m)
        for done, file in enumerate(scripts):
            self._progress(done, len(scripts) + 1)
            self._script(file)
        self._exposed()
        while not self.is_cancelled and (
            self._next_function(BUILDS) or self._next_workflow() or self._next_function(RUNS)
        ):
            self._progress(len(scripts), len(scripts) + 1)
        callers, seen = Callers(self.project.files), set(scripts)
        while not self.is_cancelled and (files := callers.add(list(self.m.runners.values()))):
            for file in files:
                if file not in seen and file in self._wanted:
                    seen.add(file)
                    self._script(file)
            self._start_callers(callers, set(files))
            self._progress(len(scripts), len(scripts) + 1)
        return gather(self.m, self.starts, self.failures)

    def _start(
        self, name: str, file: File, work: Callable[[], Value], setting: Path | None = None
    ) -> Start:
        """Interprets one start, and puts the state back."""
        m = self.m
        m.fuel, m.called, m.unit, m.context, m.unrolled = FUEL, set(), None, {}, 1
        m.aside_until, m.ran_dry = None, False
        m.notes.pop(None, None)
        m.fruitless.clear()
        m.run_by.clear()
        mark, term = m.branch_here(), costs.FREE
        try:
            if setting:
                m.merge(mark, [setting])
            _, term = m.costed(work)
            self._collect(m.path(mark))
        except (RecursionError, LimitError) as error:
            m.catching.clear()
            m.stack.clear()
            reason = Note(
                "reason", f"the code is too large or too deep to follow ({type(error).__name__})"
            )
            self.failures.append(Unit(file.name, 1, name, "unknown", None, notes=[reason]))
        m.undo(mark)
        if m.ran_dry:
            self._recover_dropped(term)
            m.assume(f"`{name}` is too large to follow whole; the rest counts only in the total")
        self._accounted.update(m.run_by)
        self._called |= m.called
        start = Start(name, term, list(m.notes.get(None, ())), called=m.called)
        self.starts.append(start)
        return start

    def _recover_dropped(self, term: Term) -> None:
        """A run that a loop's last round had no fuel for is left to be a start of its own."""
        kept = {node.site.name for node in postorder(term) if node.site.form == "unit"}
        for key in self.m.run_by.keys() - kept:
            self.m.called.discard(self.m.run_by[key])
            if key not in self._accounted:
                self.m.was_run.discard(key)

    def _collect(self, setting: Path) -> None:
        """Keeps what was defined and built, with the state that it would be used in."""
        m = self.m
        for function in m.defined:
            if function.module.file in self._wanted and not isinstance(function.node, ast.Lambda):
                imported = (
                    m.modules.get(function.module.file) is function.module and not function.closure
                )
                if function.node not in self._functions and function.node not in self._called:
                    self._functions[function.node] = (function, None if imported else setting)
                    self._defined.setdefault(function.node, self._functions[function.node])
        self._workflows += [
            (workflow, setting) for workflow in m.built if workflow.place.file in self._wanted
        ]
        m.defined.clear()
        m.built.clear()

    def _script(self, file: File) -> None:
        m = self.m
        try:
            file.tree  # noqa: B018
        except Unreadable as error:
            reason, line = error.args[:2]
            self._unreadable(file, line, str(reason))
            return
        broken = file.notebook.broken if file.notebook else []
        if broken:
            cells = ", ".join(str(file.place(line).cell) for line in broken)
            self._unreadable(
                file, broken[0], f"these cells do not parse, and are left out: {cells}"
            )

        def work() -> Value:
            if broken:
                m.assume("the cells that do not parse do not run")
            if "__main__" in file.text:
                module = modules.Module(m, file, "__main__")
                try:
                    module.execute(m)
                finally:
                    self._pay_for_imports(module)
            else:
                self._pay_for_imports(modules.load(m, file))
            return NONE

        self._start(file.name, file, work)

    def _unreadable(self, file: File, line: int, reason: str) -> None:
        notes = [Note("reason", reason)]
        self.failures.append(
            Unit(file.name, line, "", "unknown", None, notes=notes, unreadable=True)
        )

    def _pay_for_imports(self, top: modules.Module) -> None:
        seen, pending = {top}, [top]
        while pending:
            module = pending.pop()
            self.m.spend(module.cost)
            pending += [other for other in module.imports if other not in seen]
            seen.update(module.imports)

    def _exposed(self) -> None:
        for file, name in self.project.exposed_graphs():

            def work(file: File = file, name: str = name) -> Value:
                module = modules.load(self.m, file)
                self.m.frame = Frame(module, module.variables)
                served = module.attr(self.m, name)
                if isinstance(served, functions.Function):
                    served = served.call(self.m, self._arguments(served))
                for option in options(served):
                    graph = (
                        option.items(self.m).each if isinstance(option, (List, Dict)) else option
                    )
                    if hasattr(graph, "run_alone"):
                        graph.run_alone(self.m)
                return NONE

            self._start(f"{name} in langgraph.json", file, work)

    def _next_workflow(self) -> bool:
        """The last built first, since it may hold the others."""
        while self._workflows:
            workflow, setting = self._workflows.pop()
            if workflow.place.key not in self.m.was_run:
                name = "its defaults, as nothing here runs it"
                self._start(name, workflow.place.file, partial(workflow.run_alone, self.m), setting)
                return True
        return False

    def _next_function(self, markers: str) -> bool:
        for node, (function, setting) in list(self._functions.items()):
            if node in self._called:
                del self._functions[node]
                continue
            file = function.module.file
            wanted = f"{RUNS}|{MAY_RUN}" if markers is RUNS and self._is_direct(file) else markers
            borrows = markers is RUNS and file in self._borrowers
            if not borrows and not re.search(wanted, self._source(file, node)):
                if markers is RUNS:
                    del self._functions[node]
                continue
            for caller, caller_setting in [*self._callers(function), (function, setting)]:
                if node not in self._called and caller.node not in self._called:
                    self._called.add(caller.node)
                    work = partial(self._call, caller)
                    self._start(caller.qualified, file, work, caller_setting).function = caller.node
            return True
        return False

    def _start_callers(self, callers: Callers, files: set[File]) -> None:
        """Functions that reach a workflow only through others, and that may loop around it."""
        for function, setting in list(self._defined.values()):
            node, file = function.node, function.module.file
            if file not in files or node in self._called or self.is_cancelled:
                continue
            if callers.may_call(file, self._source(file, node)):
                self._called.add(node)
                work = partial(self._call, function)
                self._start(function.qualified, file, work, setting).function = node

    def _source(self, file: File, node: Any) -> str:
        if node not in self._sources:
            if file not in self._lines:
                self._lines[file] = file.text.split("\n")
            first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            self._sources[node] = "\n".join(self._lines[file][first - 1 : node.end_lineno])
        return self._sources[node]

    def _callers(self, function: functions.Function) -> list[_Defined]:
        """The functions of its file that lead to it, outermost first. They know its arguments."""
        file = function.module.file
        others = [
            pair
            for pair in self._functions.values()
            if pair[0].module.file is file and pair[0] is not function
        ]
        found: list[_Defined] = []
        names = {function.name}
        while names:
            pattern = re.compile(rf"(?<!def )\b({'|'.join(names)})\(")
            fresh = [pair for pair in others if pattern.search(self._source(file, pair[0].node))]
            others = [pair for pair in others if pair not in fresh]
            found, names = fresh + found, {caller.name for caller, _ in fresh}
        return found

    def _arguments(self, function: functions.Function, skip: int = 0) -> Args:
        m, spec, args = self.m, function.node.args, Args()
        for argument in [*spec.posonlyargs, *spec.args, *spec.kwonlyargs][skip:]:
            name = argument.arg
            if name in function.defaults:
                m.assume(f"`{function.qualified}` is called with its default arguments")
            else:
                typical = partial(declared.value_of, m, argument.annotation, name)
                args.named[name] = function.at_home(m, typical)
        return args

    def _call(self, function: functions.Function) -> Value:
        """As its callers might: at any time, so after others have changed what they can."""
        m, module = self.m, function.module
        m.frame = Frame(module, module.variables)
        declarations = re.findall(r"^\s*global (.*)", module.file.text, re.MULTILINE)
        for name in re.findall(r"\w+", " ".join(declarations)):
            changed = join(module.variables.get(name, LOOSE), Opaque(name, Trust.LOOSE))
            m.write(module.variables, name, changed)
        owner = function.owner
        if owner is None or function.kind == "staticmethod":
            return function.call(m, self._arguments(function))

        def call_on(receiver: Value, method: functions.Function) -> Value:
            return functions.Partial(method, Args([receiver])).call(m, self._arguments(method, 1))

        receiver: Value = owner
        if function.kind != "classmethod":
            receiver = instance = classes.Instance(m, owner, is_typical=True)
            start = owner.find("__init__")
            if isinstance(start, functions.Function) and start is not function:
                m.costed(partial(call_on, instance, start))
            instance.havoc_reassigned(m)
        return call_on(receiver, function)

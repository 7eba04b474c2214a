"""Finds the definitions that may reach a model, which are the only ones worth starting from.

The seeds are the names imported from models' packages, and the calls that look like a model's.
Code can come by such a value only if it names it or is handed it, and whoever hands it over has
named it. So the slice is the seeds, and whatever names something that is in the slice.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import TypeAlias

from calculus.scan import packages
from calculus.scan.imports import Import, ImportGraph
from calculus.scan.index import Definition, Outline, last_name, root
from calculus.scan.notebooks import MAGIC_CALL
from calculus.scan.project import File, Project, Unreadable
from calculus.scan.python.libraries import is_harmless
from calculus.scan.python.operators import MODEL_URL

Symbol: TypeAlias = tuple[File, str]
"""A name, or an attribute with its leading dot, as one file uses it."""
Node: TypeAlias = Definition | Symbol

# These reach code that no import statement shows.
_LOADERS = ("import_module", "__import__", "module_from_spec", "run_path", "run_module", MAGIC_CALL)
_SEED_NAMES = ("Runner", "StateGraph", "Crew", "AgentExecutor", *_LOADERS)
_SEED_METHODS = (*packages.RUN_METHODS, "stream", "stream_events", "batch", "add_node", *_LOADERS)
_SEEDS = {*_SEED_NAMES, *(f".{name}" for name in _SEED_METHODS)}
_SEEDS_BESIDE_MODELS = {"llm", ".llm", *(f".{name}" for name in packages.COMMON_METHODS)}
_ENDPOINT_METHODS = ("create", "acreate", "parse", "stream")
# A file with none of these, and no model's package, has no seed.
_SIGNS = (
    *("invoke", "kickoff", ".astream", ".stream", ".batch", ".abatch", "run_s", "generate_content"),
    *("tool_runner", ".converse", "add_node", ".completions", ".messages.", ".responses."),
    *_SEED_NAMES,
)
_URL_SIGNS = ("/completions", "/v1/", "enerateContent", "/api/chat", "/api/generate")
_DECLARATIONS = ("def ", "async ", "class ", "from ", "import ", *"#\"')]} \t")


def is_endpoint(call: ast.Call) -> bool:
    """Whether it has the form of a request through a provider's SDK."""
    method = call.func
    is_method = isinstance(method, ast.Attribute) and method.attr in _ENDPOINT_METHODS
    return is_method and last_name(getattr(method, "value", method)) in packages.ENDPOINTS


def has_model_keyword(call: ast.Call) -> bool:
    return any(keyword.arg in packages.MODEL_KEYWORDS for keyword in call.keywords)


def is_installed(each: Import) -> bool:
    """A project's own `agents` folder may stand beside the Agents SDK."""
    return not each.module.startswith(".") if each.source is None else each.module == "agents"


class Slice:
    """The part of a project that may reach a model, and which of it names which."""

    def __init__(self, project: Project) -> None:
        self.graph = graph = ImportGraph(project)
        self.outline = cache(Outline)
        self.reach, self.acts_on_import = cache(self._reach), cache(self._acts_on_import)
        self.definitions: dict[ast.AST, Definition] = {}
        self.names: defaultdict[File, set[str]] = defaultdict(set)
        self._edges: defaultdict[Node, dict[Node, None]] = defaultdict(dict)
        self._fresh: dict[File, set[str]] = {}
        self.with_models = {
            file
            for file, imports in graph.imports.items()
            if any(is_installed(each) and packages.is_for_models(each.dotted) for each in imports)
        }
        self.unreadable = {file for file in graph.imports if not self._seed(file)}
        for file in self.unreadable:  # any of its names may reach a model
            self._mark(file, "__getattr__")
        while self._fresh:
            self._spread(*self._fresh.popitem())
        for definition in self.definitions.values():
            for name in sorted(definition.uses.reads & self.names[definition.file]):
                self._edges[definition][definition.file, name] = None
        self.files = {definition.file for definition in self.definitions.values()}
        self.near = graph.leading_to(self.files | self.with_models | self.unreadable)
        """The files that lead, through their imports, to a model's package or to the slice."""

    def _seed(self, file: File) -> bool:
        """False if it may have a seed and does not parse."""
        installed = [each for each in self.graph.imports[file] if is_installed(each)]
        models = [each for each in installed if packages.may_call_model(each.dotted)]
        strangers = {e.alias for e in installed if not is_harmless(e.module.partition(".")[0])}
        try:
            text = file.text
            has_url = any(sign in text for sign in _URL_SIGNS) and bool(MODEL_URL.search(text))
            may_ask = strangers and any(f"{word}=" in text for word in packages.MODEL_KEYWORDS)
            is_direct = has_url or file in self.with_models
            if not (is_direct or may_ask or any(sign in text for sign in _SIGNS)):
                return True
            file.tree  # noqa: B018
        except Unreadable:
            return False
        for each in models:
            self._mark(file, each.alias)
        seeds = _SEEDS | _SEEDS_BESIDE_MODELS if is_direct else _SEEDS
        words = {*packages.ENDPOINTS, *(seed.lstrip(".") for seed in seeds)}
        words |= strangers if may_ask else set()
        has_star = any(each.name == "*" for each in models)
        for definition in self.outline(file).definitions:
            if has_star or (has_url and MODEL_URL.search(definition.text)):
                self._add(definition)
            elif not words.isdisjoint(definition.words):
                uses = definition.uses
                asks = not strangers.isdisjoint(uses.reads)
                calls = (is_endpoint(c) or (asks and has_model_keyword(c)) for c in uses.calls)
                if not seeds.isdisjoint(uses.reads) or any(calls):
                    self._add(definition)
        return True

    def _mark(self, file: File, name: str, source: Node | None = None) -> None:
        if source:
            self._edges[file, name][source] = None
        if name not in self.names[file]:
            self.names[file].add(name)
            self._fresh.setdefault(file, set()).add(name)

    def _spread(self, file: File, names: set[str]) -> None:
        words = {name.lstrip(".") for name in names}
        for definition in self.outline(file).definitions:
            if definition.node in self.definitions and not definition.is_class:
                continue
            if not words.isdisjoint(definition.words) and names & definition.uses.reads:
                self._add(definition)
                self._inherit(definition, names)
        exported = sorted(name for name in names if name[0] != ".")
        for importer, each in self.graph.importers.get(file, ()) if exported else ():
            if each.name in names or "__getattr__" in names:
                self._mark(
                    importer, each.alias, (file, each.name if each.name in names else "__getattr__")
                )
            for name in exported if each.name in ("", "*") else ():
                self._mark(importer, name if each.name else each.alias, (file, name))

    def _inherit(self, definition: Definition, names: set[str]) -> None:
        """A subclass's methods may use whatever its base has."""
        for base in getattr(definition.node, "bases", ()):
            if (name := last_name(root(base))) in names:
                for method in definition.children:
                    if method.is_function and not {"self", "cls", "super"}.isdisjoint(
                        method.uses.reads
                    ):
                        self._edges[method][definition.file, name] = None
                        self._add(method)

    def _add(self, definition: Definition) -> None:
        if definition.node in self.definitions:
            return
        self.definitions[definition.node] = definition
        file, parent, uses = definition.file, definition.parent, definition.uses
        if definition.name:
            dot = "." if parent and parent.is_class else ""
            self._mark(file, dot + definition.name, definition)
        for name in sorted(uses.writes):
            if name[0] == "." or name in uses.globals or not definition.name:
                self._mark(file, name, definition)
            elif definition.is_class:
                self._mark(file, f".{name}", definition)
        for home, name in self._filled_by(definition):
            self._mark(home, name, definition)
        if parent:
            self._edges[parent][definition] = None
            self._add(parent)
        for child in definition.children if definition.is_function else ():
            if not uses.writes.isdisjoint(child.words) and any(
                name[0] != "." and name not in child.uses.writes
                for name in uses.writes & child.uses.reads
            ):
                self._add(child)

    def _filled_by(self, definition: Definition) -> Iterator[Symbol]:
        """The registries that it may put a model's code in, itself or through a helper."""
        file = definition.file
        yield from self.shared_variables(definition, definition.uses.changes)
        helpers = definition.decorators if definition.name else definition.uses.calls
        for name in sorted({last_name(root(helper)) for helper in helpers}):
            home, name = self.graph.home(file, name)
            for helper in self.outline(home).named(name):
                for part in (helper, *helper.children) if helper.is_function else ():
                    yield from self.shared_variables(part, part.uses.changes)

    def shared_variables(self, definition: Definition, names: Iterable[str]) -> Iterator[Symbol]:
        """Those of the names that are variables of a module, each where it is defined."""
        local = definition.uses.writes - definition.uses.globals if definition.name else set()
        for name in sorted({*names} - local - {"self", "cls"}):
            home, name = self.graph.home(definition.file, name)
            if self.is_variable((home, name)):
                yield home, name

    def is_variable(self, symbol: Symbol) -> bool:
        file, name = symbol
        with suppress(Unreadable):
            if any(f"{name}{sign}" in file.text for sign in (" =", "=", ":", ",")):
                return name in self.outline(file).variables
        return False

    def _reach(self, node: Node) -> frozenset[Definition]:
        """The definitions that it may lead to, itself included."""
        found, pending = {node}, [node]
        while pending:
            fresh = self._edges.get(pending.pop(), {}).keys() - found
            found |= fresh
            pending += fresh
        return frozenset(each for each in found if isinstance(each, Definition))

    def callers_first(self) -> list[Definition]:
        """The functions, each before those that it names, except in a circle."""
        order: list[Node] = []
        seen: set[Node] = set()
        for top in sorted(self.definitions.values(), key=_position, reverse=True):
            pending: list[tuple[Node, bool]] = [(top, False)]
            while pending:
                node, is_done = pending.pop()
                if is_done:
                    order.append(node)
                elif node not in seen:
                    seen.add(node)
                    named = sorted(self._edges.get(node, ()), key=_position)
                    pending += [(node, True), *((each, False) for each in named)]
        return [node for node in order[::-1] if isinstance(node, Definition) and node.is_function]

    def named_by_others(self) -> set[Definition]:
        """The definitions that other code of the slice names."""
        used = (name for d in self.definitions.values() for name in self._edges.get(d, ()))
        found, pending = set[Definition](), [name for name in used if isinstance(name, tuple)]
        seen = set(pending)
        while pending:
            for each in self._edges.get(pending.pop(), ()):
                if isinstance(each, Definition):
                    found.add(each)
                elif each not in seen:
                    seen.add(each)
                    pending.append(each)
        return found

    def may_reach_model(self, file: File, function: ast.AST) -> bool:
        """False if a model can come to it only through its arguments, `self` or its closure."""
        is_indexed = file in self.graph.imports and not isinstance(function, ast.Lambda)
        return function in self.definitions or not is_indexed

    def _acts_on_import(self, file: File) -> bool:
        """Whether its top level may call something, or change another module."""
        try:
            lines = file.text.split("\n")
        except Unreadable:
            return False
        if all(not line or line.startswith(_DECLARATIONS) or _assigns(line) for line in lines):
            return False
        return any(_acts(d) for d in self.outline(file).definitions if not d.is_local)


class EagerModules:
    """The modules that are run as soon as they are imported, since that may matter by itself."""

    def __init__(self, code: Slice) -> None:
        self._code = code

    def __contains__(self, file: object) -> bool:
        code = self._code
        return isinstance(file, File) and (file in code.near or code.acts_on_import(file))


def _position(node: Node) -> tuple[str, int, str]:
    if isinstance(node, Definition):
        return node.file.name, node.first, ""
    return node[0].name, 0, node[1]


def _assigns(line: str) -> bool:
    return line.partition("=")[0].partition(":")[0].strip().isidentifier() and "=" in line


def _acts(definition: Definition) -> bool:
    if definition.name:
        return any("register" in ast.unparse(getattr(d, "func", d)) for d in definition.decorators)
    uses = definition.uses
    is_assignment = isinstance(definition.node, (ast.Assign, ast.AnnAssign))
    return bool(uses.changes or (uses.calls and not is_assignment))

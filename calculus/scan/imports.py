"""The import graph of a project, read without parsing its files.

It decides only which files need to be parsed, so it may hold too much: a line of prose that looks
like an import is taken for one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from calculus.scan.project import File, Project, Unreadable
from calculus.scan.python.modules import locate
from calculus.scan.traversal import children_first


class Import(NamedTuple):
    """One name that an import statement binds."""

    module: str  # with its leading dots
    name: str  # empty where it binds the module itself
    alias: str
    source: File | None = None  # None for an installed package

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module


def possible_imports(text: str) -> Iterator[Import]:
    """Every import in the text, at any depth."""
    text, end = text.replace("\\\n", " ") + "\n", 0
    while (start := text.find("import", end)) >= 0:
        end = start + len("import")
        head = text[text.rfind("\n", 0, start) + 1 : start].rpartition(";")[2].rpartition(":")[2]
        head = head.strip()
        if text[end] not in " \t(*" or (head and not head.startswith(("from ", "from.", "from\t"))):
            continue
        module = "".join(head[4:].split())
        for words in map(str.split, _listed(text, end).split(",")):
            if len(words) == 1 or (len(words) == 3 and words[1] == "as"):
                dotted = module or words[0]
                if all(map(str.isidentifier, filter(None, dotted.split(".")))):
                    yield Import(dotted, module and words[0], words[-1].partition(".")[0])


def _listed(text: str, start: int) -> str:
    """What follows `import`, without brackets and comments."""
    listed = ""
    while (end := text.find("\n", start)) >= 0:
        listed += " " + text[start:end].partition("#")[0].partition(";")[0]
        if ")" in listed or not listed.lstrip().startswith("("):
            break
        start = end + 1
    return listed.partition(")")[0].replace("(", " ")


class ImportGraph:
    """The scanned files, and the project's other modules that they lead to."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._located: dict[tuple[object, str], File | None] = {}
        self._bindings: dict[tuple[File, str], list[Import]] = {}
        self.imports: dict[File, list[Import]] = {}
        self.importers: defaultdict[File, list[tuple[File, Import]]] = defaultdict(list)
        pending = list(project.files)
        for file in pending:
            if file in self.imports:
                continue
            found = self.imports[file] = []
            with suppress(Unreadable):
                found += dict.fromkeys(self._resolved(file))
            for each in found:
                self._bindings.setdefault((file, each.alias), []).append(each)
                if each.source:
                    self.importers[each.source].append((file, each))
                    pending.append(each.source)
            pending += project.packages(file)[-2:]

    def _resolved(self, file: File) -> Iterator[Import]:
        is_special = file.is_package or "sys.path" in file.text
        stem, folder = file.path.stem, str(file.folder)  # a text is hashed much faster
        for each in possible_imports(file.text):
            top = each.module.partition(".")[0]
            place = file if is_special or top == stem else folder
            source = self._locate(file, place, each.module)
            yield Import(each.module, each.name, each.alias, source) if source else each
            if not source:
                continue
            if each.name and source.is_package:
                if inner := self._project.module_in(source.folder, each.name):
                    yield Import(each.dotted, "", each.alias, inner)
            elif each.alias == top != each.module and (outer := self._locate(file, place, top)):
                yield Import(top, "", top, outer)

    def _locate(self, file: File, place: object, module: str) -> File | None:
        if (place, module) not in self._located:
            dotted = module.lstrip(".")
            if level := len(module) - len(dotted):
                folder = [file.folder, *file.folder.parents][:level][-1]
                self._located[place, module] = self._project.module_in(folder, dotted)
            else:
                self._located[place, module] = locate(self._project, file, dotted)
        return self._located[place, module]

    def leading_to(self, files: Iterable[File]) -> set[File]:
        """These files, and those that import one of them, directly or not."""
        found = set(pending := list(files))
        while pending:
            fresh = {importer for importer, _ in self.importers.get(pending.pop(), ())} - found
            found |= fresh
            pending += fresh
        return found

    def led_to(self, files: Iterable[File]) -> set[File]:
        """These files, and those that importing them runs."""
        return set(children_first(list(files), self._imported))

    def _imported(self, file: File) -> list[File]:
        sources = (each.source for each in self.imports.get(file, ()))
        return [*filter(None, sources), *self._project.packages(file)]

    def binding(self, file: File, name: str) -> Iterable[Import]:
        return self._bindings.get((file, name), ())

    def home(self, file: File, name: str) -> tuple[File, str]:
        """Where a name of the file is defined, past any modules that pass it on."""
        seen = set()
        while (file, name) not in seen:
            seen.add((file, name))
            for each in self.binding(file, name):
                if each.name and each.source:
                    file, name = each.source, each.name
                    break
        return file, name

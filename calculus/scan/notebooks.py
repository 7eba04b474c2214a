"""Turns a Jupyter notebook's code cells, magics included, into one Python module to scan."""

from __future__ import annotations

import ast
import json
import re
import textwrap
import warnings
from bisect import bisect_right
from itertools import pairwise

_MAGIC = re.compile(
    r"(?P<indent>\s*)(?:(?P<target>[\w.]+(?:\s*,\s*[\w.]+)*\s*=\s*)?[%!]"
    r"|\?|[\w.]+\?\??\s*$|(?:pip|conda|uv|cd|ls)\s)"
)
# These run the Python that follows them, so leaving them out would hide its calls.
_WRAPPER = re.compile(r"%(timeit|time|prun)\b(?:\s+-[nrpls]\s*\w+|\s+-[\w-]+)*\s*(.*)")
_CELL_WRAPPERS = ("time", "timeit", "prun", "capture", "debug", "python", "python3")
_REPEATED = "for _ in timeit_runs:"
_OTHER_LANGUAGES = re.compile(
    r"bash|sh|shell|sx|system|script|cmd|html|HTML|markdown|latex|svg|js|javascript|sql|perl|ruby|R"
)
_MODEL_IMPORT = re.compile(
    r"^\s*(from|import) (lang(chain|graph)|crewai|(agents|openai|anthropic|litellm)\b)",
    re.MULTILINE,
)
_LINE_MAGIC = re.compile(r"%(\w+)\s*(.*)")
_TAKES_NO_PYTHON = ("pip", "conda", "uv", "cd", "env", "config", "sql", "sx", "system")
MAGIC_CALL = "__magic__"


def parse(text: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # such as of invalid escapes
        return ast.parse(text)


def _magic_call(name: str, rest: str = "") -> str:
    """One line that hands a magic to the interpreter."""
    return f"from builtins import {MAGIC_CALL}; {MAGIC_CALL}({name!r}, {rest!r})"


def _for_line_magic(line: str) -> str:
    """The Python that stands for a magic or a shell line."""
    magic = _LINE_MAGIC.match(line)
    if not magic or magic[1] in _TAKES_NO_PYTHON:
        return "pass"
    name, rest = magic.groups()
    if name == "store" and rest.startswith("-r"):
        return " = ".join([*filter(str.isidentifier, rest.split()), "input()"])
    if name == "run":
        return _magic_call(name, rest)
    return _magic_call(name) if re.search(r"\w\(", rest) else "pass"


def _may_call_a_model(name: str, lines: list[str]) -> bool:
    """Whether a cell under this magic might, or the file that it writes."""
    if name in ("writefile", "file"):
        return bool(_MODEL_IMPORT.search("\n".join(lines)))
    return not _OTHER_LANGUAGES.fullmatch(name)


class Notebook:
    """A notebook as Python source, with the cell that each line came from.

    Raises `ValueError`, `LookupError`, `TypeError` or `AttributeError` if it is malformed.
    """

    def __init__(self, data: bytes) -> None:
        document = json.loads(data)
        kernel = document.get("metadata", {}).get("kernelspec") or {}
        self.is_python = "python" in (kernel.get("language") or "python").lower()
        self.left_out: list[str] = []  # shell lines and magics
        self.broken: list[int] = []  # a line of each cell that does not parse
        self._starts: list[int] = []
        lines: list[str] = []
        for cell in document["cells"]:
            self._starts.append(len(lines) + 1)
            if cell["cell_type"] == "code":
                source = re.sub(r"\r\n?", "\n", "".join(cell["source"]))
                lines += self._python(textwrap.dedent(source).split("\n"))
        self.text = "\n".join(lines) + "\n"

    def without_broken_cells(self) -> str:
        """Jupyter runs none of such a cell, and goes on to the next when asked."""
        lines = self.text.split("\n")
        self.broken = []
        for start, end in pairwise([*self._starts, len(lines) + 1]):
            try:
                parse("\n".join(lines[start - 1 : end - 1]))
            except (SyntaxError, ValueError) as error:
                self.broken.append(min(start + (getattr(error, "lineno", 1) or 1), end) - 1)
                lines[start - 1 : end - 1] = [""] * (end - start)
        return "\n".join(lines)

    def place(self, line: int) -> tuple[int, int]:
        """The cell, counting all kinds from 1, and the line in it."""
        cell = bisect_right(self._starts, line)
        return (cell, line - self._starts[cell - 1] + 1) if cell else (1, 1)

    def _python(self, lines: list[str]) -> list[str]:
        first = next((n for n, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), 0)
        if magic := re.match(r"%%(\w+)", lines[first]):
            if magic[1] not in _CELL_WRAPPERS:
                self.left_out += lines
                stand_in = _magic_call(magic[1]) if _may_call_a_model(magic[1], lines) else ""
                return [stand_in, *[""] * (len(lines) - 1)]
            body = self._python(lines[first + 1 :] or [""])
            if magic[1] == "timeit":
                # What follows the flags is run before each batch of runs.
                setup = _WRAPPER.match(lines[first][1:])
                body = [setup[2], *body] if setup and setup[2] else body
                return [*lines[:first], _REPEATED, *(f"    {line}" for line in body), "    pass"]
            return [*lines[:first], "", *body]
        # Only the parser can tell a magic from a line of a string or of a long expression.
        while any(map(_MAGIC.match, lines)):
            try:
                parse("\n".join(lines))
            except SyntaxError as error:
                at = min(error.lineno or 1, len(lines)) - 1
                if self._replace(lines, at):
                    continue
            except (ValueError, RecursionError, MemoryError):
                pass
            break
        return lines

    def _replace(self, lines: list[str], at: int) -> bool:
        if not (magic := _MAGIC.match(lines[at])):
            return False
        lead = magic["indent"] + (magic["target"] or "")
        if wrapper := _WRAPPER.match(lines[at], len(lead)):
            repeat = f"{_REPEATED} " if wrapper[1] == "timeit" else ""
            lines[at] = f"{magic['indent']}{repeat}{magic['target'] or ''}{wrapper[2] or 'pass'}"
            return True
        end = at + 1
        while lines[end - 1].endswith("\\") and end < len(lines):
            end += 1
        self.left_out.append(" ".join(lines[at:end]))
        # What a command prints is not known, and neither is what `input` returns.
        python = _for_line_magic(lines[at][len(lead) :])
        if magic["target"]:
            python = "input()" if python == "pass" else f"input(); {python}"
        lines[at:end] = [lead + python, *[""] * (end - at - 1)]
        return True

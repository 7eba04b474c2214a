"""Changes to source code, by syntax node. Each gives byte ranges, so the rest stays as it was."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from calculus.scan.project import File

Node = ast.expr | ast.keyword | ast.stmt


class Splice(NamedTuple):
    start: int
    end: int
    text: bytes


class RawFile:
    """Finds syntax nodes in a file's bytes. Raises `SyntaxError` if it can't be decoded."""

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self._lines = raw.splitlines(keepends=True)
        self._starts = [0, *accumulate(map(len, self._lines))]
        self._encoding = tokenize.detect_encoding(io.BytesIO(raw).readline)[0]

    def _offset(self, line: int, column: int) -> int:
        """`ast` counts a column in bytes of UTF-8, whatever the file's encoding."""
        encoding = self._encoding if line == 1 else self._encoding.removesuffix("-sig")
        before = self._lines[line - 1].decode(encoding).encode()[:column]
        return self._starts[line - 1] + len(before.decode().encode(encoding))

    def span(self, node: Node) -> tuple[int, int]:
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self._offset(node.lineno, node.col_offset), end

    def line_break(self, node: Node) -> tuple[bytes, bytes] | None:
        """The indentation and the line ending around `node`, if it starts its line."""
        indent = self.raw[self._offset(node.lineno, 0) : self.span(node)[0]]
        ending = re.search(rb"\r\n?|\n", self._lines[node.lineno - 1])
        return (indent, ending[0]) if ending and not indent.strip() else None


class Edit(NamedTuple):
    file: File
    splices: Callable[[RawFile], list[Splice]]


def replace(file: File, node: Node, text: str) -> Edit:
    return Edit(file, lambda source: [Splice(*source.span(node), text.encode())])


def surround(file: File, node: Node, before: str, after: str) -> Edit:
    def splices(source: RawFile) -> list[Splice]:
        start, end = source.span(node)
        return [Splice(start, start, before.encode()), Splice(end, end, after.encode())]

    return Edit(file, splices)


def rename(file: File, key: ast.keyword | ast.expr, name: str) -> Edit:
    if not isinstance(key, ast.keyword):
        return replace(file, key, f'"{name}"')

    def splices(source: RawFile) -> list[Splice]:
        start = source.span(key)[0]
        return [Splice(start, start + len(key.arg or ""), name.encode())]

    return Edit(file, splices)


def precede(file: File, statement: ast.stmt, text: str) -> Edit:
    def splices(source: RawFile) -> list[Splice]:
        start, layout = source.span(statement)[0], source.line_break(statement)
        return [Splice(start, start, text.encode() + (layout[1] + layout[0] if layout else b"; "))]

    return Edit(file, splices)


def append(file: File, holder: ast.Call | ast.Dict, name: str, value: str) -> Edit:
    """Adds a last keyword or item, on a line of its own if the one before it has one."""
    parts: list[Node]
    if isinstance(holder, ast.Call):
        item, parts = f"{name}={value}".encode(), [*holder.args, *holder.keywords]
        parts.sort(key=lambda part: (part.lineno, part.col_offset))
        heads = parts
    else:
        item, parts = f'"{name}": {value}'.encode(), [*holder.values]
        heads = [key or part for key, part in zip(holder.keys, parts, strict=True)]

    def splices(source: RawFile) -> list[Splice]:
        close = source.span(holder)[1] - 1
        if source.raw[close : close + 1] not in (b")", b"}"):
            raise ValueError("before Python 3.12, positions inside an f-string can be wrong")
        if not parts:
            return [Splice(close, close, item)]
        # Only parentheses, a comma and comments can follow the last part.
        start = source.span(parts[-1])[1]
        gap = re.sub(rb"#[^\r\n]*", lambda found: b" " * len(found[0]), source.raw[start:close])
        comma, layout = re.search(rb",[ \t]*(\r\n?|\n)", gap), source.line_break(heads[-1])
        if comma and layout:
            at = start + comma.end()
            return [Splice(at, at, layout[0] + item + b"," + comma[1])]
        at = start + gap.rfind(b")") + 1
        return [Splice(at, at, b", " + item)]

    return Edit(file, splices)

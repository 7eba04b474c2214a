"""Turns fixes into a diff for `git apply`. It is all bytes, so encodings and line ends survive."""

from __future__ import annotations

import difflib
import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from calculus.scan.caps.edits import RawFile, Splice
from calculus.scan.caps.findings import Finding
from calculus.scan.notebooks import parse
from calculus.scan.project import File


class Patch(NamedTuple):
    text: bytes
    folder: Path  # where to apply it
    fixed: set[int]  # positions in the findings


def make_patch(findings: Sequence[Finding], files: Sequence[File]) -> Patch:
    """Changes only `files`, and of those no notebook."""
    allowed = {file for file in files if file.path.suffix.lower() != ".ipynb"}
    wanted: dict[Path, dict[int, Finding]] = {}
    for index, finding in enumerate(findings):
        if finding.fix and (file := finding.fix[0].file) in allowed:  # a fix stays in one file
            wanted.setdefault(file.path.resolve(), {})[index] = finding

    folder = Path.cwd().resolve()
    if not all(path.is_relative_to(folder) for path in wanted):  # git refuses `..`
        folder = Path(os.path.commonpath([path.parent for path in wanted]))
        folder = next((up for up in (folder, *folder.parents) if (up / ".git").exists()), folder)

    text, fixed = b"", set[int]()
    for path, own in sorted(wanted.items()):
        old = path.read_bytes()
        if (new := _edited(old, list(own.values()))) is None:  # keep the fixes that do work
            own = {index: finding for index, finding in own.items() if _edited(old, [finding])}
            new = _edited(old, list(own.values()))
        if new:
            fixed.update(own)
            text += b"".join(_diff(path.relative_to(folder), old, new))
    return Patch(text, folder, fixed)


def _edited(raw: bytes, findings: Sequence[Finding]) -> bytes | None:
    """None unless the result parses."""
    try:
        source = RawFile(raw)
        # A set, since calls may share settings or need the same import.
        splices: set[Splice] = {s for f in findings for edit in f.fix for s in edit.splices(source)}
        for start, end, text in sorted(splices, reverse=True):
            raw = raw[:start] + text + raw[end:]
        parse(raw)
    except (SyntaxError, ValueError, IndexError, RecursionError):
        return None
    return raw


def _diff(path: Path, old: bytes, new: bytes) -> Iterator[bytes]:
    # With a `diff --git` line, git would take names from the repository's top, not from here.
    names = _quoted(f"a/{path.as_posix()}"), _quoted(f"b/{path.as_posix()}")
    before, after = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()  # only LF, as in git
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, *names):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(name: str) -> bytes:
    raw = os.fsencode(name)
    escaped = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%03o" % found[0][0], raw)
    return b'"%s"' % escaped if escaped != raw or b" " in raw else raw

"""Writes a command's document to a file, or to standard output."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from calculus.errors import UsageError, file_errors

_SOURCES = (".wf", ".py", ".ipynb", ".jsonl", ".pem", ".pub", ".key")
_SETTINGS = re.compile(r"(\.(toml|ya?ml|lock|json)|requirements.*\.txt)$")  # a scan may read them


def require_no_input(output: str, inputs: Iterable[str | None], suffix: str) -> None:
    """Refuses an output path that may overwrite an input. The advice names `suffix`."""
    if not output:
        raise UsageError("`-o` needs a file's name")
    advice = f"write to a new `{suffix}` file"
    for path in filter(None, inputs):
        with suppress(OSError):
            if os.path.isfile(path) and os.path.samefile(path, output):
                raise UsageError(f"{output} is an input; {advice}")
    name = os.path.basename(os.path.realpath(output)).lower()
    if name.endswith(_SOURCES):
        raise UsageError(f"{output} is named like source code, a trace or a key; {advice}")
    settings = _SETTINGS.search(name) and not name.endswith(suffix)
    if name == "langgraph.json" or (settings and os.path.isfile(output)):
        raise UsageError(f"{output} may be an input; {advice}")


def file_or_stdout(path: str) -> str | None:
    """Parses the value of `-o`. `-`, for standard output, gives None."""
    return None if path == "-" else path


def write_output(path: str | None, content: bytes, *, keep_mode: bool = False) -> None:
    """Writes to `path`, or to standard output. A failed write leaves an earlier file as it was."""
    if path is None:
        sys.stdout.write(content.decode("ascii"))
        return
    with file_errors(f"write {path}"):
        if os.path.exists(path) and not os.path.isfile(path):  # a device can't be replaced
            Path(path).write_bytes(content)
            return
        target = Path(os.path.realpath(path))
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".calc-") as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(content)
            if keep_mode:
                shutil.copymode(target, draft)
            draft.replace(target)

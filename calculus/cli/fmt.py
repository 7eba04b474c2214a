"""`calc fmt`: formats `.wf` files."""

from __future__ import annotations

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from calculus.cli import common
from calculus.errors import UsageError
from calculus.syntax.printer import format_file
from calculus.syntax.source import read_source
from calculus.syntax.syntax_errors import parse_source


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a .wf file, or a folder of them")
    parser.add_argument(
        "--check", action="store_true", help="change nothing; exit 1 if a file would change"
    )


def run(options: argparse.Namespace) -> int:
    status = 0
    for source in [read_source(path) for path in common.find_files(options.paths)]:
        declarations, errors = parse_source(source)
        if errors:
            common.print_diagnostics(errors, source)
            status = 1
        elif (formatted := format_file(declarations, source.text)) != source.text:
            if options.check:
                status = 1
            else:
                _replace(source.name, formatted, source.newline)
            print(f"{'would format' if options.check else 'formatted'} {source.name}")
    return status


def _replace(path: str, text: str, newline: str) -> None:
    """Rewrites the file atomically, so that a full disk or an interrupt can't leave half of it."""
    target = Path(path).resolve()
    if not target.is_file() or not os.access(target, os.W_OK):
        raise UsageError(f"cannot write {path}: it is not a writable file")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".calc-") as folder:
            draft = Path(folder, target.name)
            draft.write_text(text, encoding="utf-8", newline=newline)
            shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error

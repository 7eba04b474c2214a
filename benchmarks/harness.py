"""What the experiments share: timing, progress, and saving results with their machine."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from benchmarks.tables import QUICK_RESULTS, RESULTS, update_pages

Row = dict[str, Any]
T = TypeVar("T")


class Command(NamedTuple):
    argv: Sequence[str | Path]
    status: int = 0  # a run that ends otherwise has measured something else


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


def run_once(command: Command) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command.argv, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != command.status:
        raise RuntimeError(f"{command.argv} ended with status {process.returncode}")
    megabytes = usage.ru_maxrss / (2**20 if platform.system() == "Darwin" else 2**10)
    return Cost(seconds, megabytes, usage.ru_utime + usage.ru_stime)


def medians(commands: Sequence[Command], rounds: int) -> list[Cost]:
    """The commands take turns, so that a change in the machine's load reaches all of them."""
    samples = [[run_once(command) for command in commands] for _ in range(rounds)]
    return [
        Cost(
            statistics.median(c.seconds for c in costs),
            max(c.megabytes for c in costs),
            statistics.median(c.cpu_seconds for c in costs),
        )
        for costs in zip(*samples, strict=True)
    ]


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--quick", action="store_true", help="run fewer trials, and leave the saved results alone"
    )
    return parser


def progress(items: Sequence[T], noun: str) -> Iterator[T]:
    """A line every few seconds, which suits a log as well as a terminal."""
    due = time.monotonic() + 5
    for done, item in enumerate(items):
        if time.monotonic() > due:
            due = time.monotonic() + 5
            print(f"{done:,} of {len(items):,} {noun}", file=sys.stderr, flush=True)
        yield item


def _machine(packages: Sequence[str]) -> Row:
    processors = Path("/proc/cpuinfo")
    described = processors.read_text(encoding="utf-8") if processors.exists() else ""
    named = re.search(r"^model name\s*: (.*)", described, re.MULTILINE)
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": named[1] if named else platform.processor(),
        "cores": os.cpu_count(),
        "memory": f"{os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES') / 2**30:.0f} GiB",
        "python": platform.python_version(),
        **{package: version(package) for package in ("budget-calculus", *packages)},
    }


def _show(name: str, rows: Sequence[Row]) -> None:
    lines = [[key.replace("_", " ") for key in rows[0]], *([*map(str, r.values())] for r in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(name, *("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines), "", sep="\n")


def _write(name: str, results: Mapping[str, Any], quick: bool) -> None:
    folder = QUICK_RESULTS if quick else RESULTS
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")
    if not quick:
        update_pages()


def save(
    name: str,
    results: Mapping[str, Any],
    packages: Sequence[str],
    *,
    quick: bool = False,
    unshown: Sequence[str] = (),
) -> None:
    """Prints the tables among the results too."""
    for key, rows in results.items():
        if key not in unshown and isinstance(rows, list) and rows and isinstance(rows[0], dict):
            _show(f"{name}: {key}", rows)
    mode = "quick" if quick else "full"
    _write(name, {"mode": mode, "machine": _machine(packages), **results}, quick)


def save_absence(name: str, reason: str, *, quick: bool) -> None:
    """Takes the place of earlier results, so that they don't pass for this run's."""
    print(f"{name} was not measured: {reason}")
    _write(name, {"absent": reason}, quick)

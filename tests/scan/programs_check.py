"""Really runs a generated program, with a stand-in that counts its calls, and scans it."""

import gc
import random
import runpy
import sys
import tempfile
import threading
import warnings
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

from calculus.scan import entries
from calculus.scan.bounds import assess
from calculus.scan.project import Project
from tests.scan.programs import Generator

VERDICTS = ("exact", "loose", "unknown", "too_low")
RUNS = 6  # with other tosses of the coin, for a program that has one
LINES = 30_000  # a run is cut off there, and what it has done so far is a run too

# Generated programs are short. These lower the limits, so that they are read as large ones are.
_HURRY = {"calculus.scan.python.machine.HURRIED": 10**6}
LIMITS = {
    "as shipped": {},
    "every call summarised": {"calculus.scan.summaries._SMALLEST": 0},
    "no call summarised": {"calculus.scan.summaries._SMALLEST": 10**6},
    "in a hurry": _HURRY | {"calculus.scan.footprints._LONGEST_IN_A_HURRY": 0},
    "out of fuel": {
        "calculus.scan.entries.FUEL": 60,
        "calculus.scan.entries._FUEL_IN_A_LARGE_PROGRAM": 60,
    },
}


class Outcome(NamedTuple):
    seed: int
    calls: int  # the most in any run
    bound: int | None  # None if the scan names an unknown
    kinds: set
    source: str

    @property
    def is_too_low(self):
        return self.bound is not None and self.bound < self.calls

    @property
    def verdict(self):
        if self.bound is None:
            return "unknown"
        return "too_low" if self.is_too_low else "exact" if self.bound == self.calls else "loose"

    @property
    def described(self):
        return f"seed {self.seed}: {self.calls} calls, with a bound of {self.bound}\n{self.source}"


class CutOff(BaseException):
    pass


def calls_in_a_run(folder, seed, may_fail):
    calls, lines = 0, 0

    def create(**_):
        nonlocal calls
        calls += lines < LINES

    def trace(frame, event, argument):
        nonlocal lines
        if not frame.f_code.co_filename.startswith(folder):
            return None
        if (lines := lines + 1) >= LINES:
            raise CutOff
        return trace

    client = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    stand_in = {"openai": SimpleNamespace(OpenAI=lambda: client)}
    with (
        mock.patch.dict(sys.modules, stand_in),
        mock.patch.multiple(sys, path=[folder, *sys.path], dont_write_bytecode=True),
        mock.patch.object(sys, "unraisablehook", lambda _: None),
        mock.patch.object(threading, "excepthook", lambda _: None),
        mock.patch.object(random, "random", random.Random(seed).random),
        warnings.catch_warnings(action="ignore"),
    ):
        sys.settrace(trace)
        threading.settrace(trace)
        try:
            runpy.run_path(f"{folder}/main.py", run_name="__main__")
        except (CutOff, Exception):  # such as one event loop inside another
            if not may_fail:
                raise
        finally:
            sys.settrace(None)
            threading.settrace(None)
        gc.collect(1)  # what it leaves unfinished warns here, where that is ignored
    return calls


def scanned_bound(folder):
    """What the units that `main.py` starts claim, or the total if that is less."""
    project = Project([f"{folder}/main.py"])
    scan = assess(entries.scan(project), project)
    units = [result.cost.bound["calls"] for result in scan.results]
    claims = [scan.total.bound["calls"], sum(units) if units and None not in units else None]
    return min((claim for claim in claims if claim is not None), default=None)


def check(seed, form=None, limits="as shipped"):
    """With a `form`, the program has that one and no other, and must run to its end."""
    generator = Generator(seed)
    files = generator.files(form)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app").mkdir()
        for name, text in files.items():
            Path(folder, name).write_text(text)
        source = files["app/library.py"] + files["main.py"]
        runs = range(RUNS if "coin()" in source else 1)
        calls = max(calls_in_a_run(folder, n, may_fail=form is None) for n in runs)
        with ExitStack() as patches:
            for name, value in LIMITS[limits].items():
                patches.enter_context(mock.patch(name, value))
            return Outcome(seed, calls, scanned_bound(folder), generator.kinds, source)

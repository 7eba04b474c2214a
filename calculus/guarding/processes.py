"""Other processes."""

from __future__ import annotations

import os
import re
from typing import Any

from calculus.guarding import active
from calculus.guarding.patches import Patch
from calculus.guarding.quotes import warn

_OTHER_PROCESS = "the guard can't see the requests of another process, unless it has its own"


def _note_other_process() -> None:
    for charger in list(active.everywhere):
        charger.started_a_process = True
    warn(_OTHER_PROCESS)


def process(original: Any, self: Any) -> None:
    if active.everywhere:
        _note_other_process()
    original(self)


def subprocess(original: Any, self: Any, args: Any, *more: Any, **options: Any) -> None:
    program = str(args[0]) if isinstance(args, (list, tuple)) and args else str(args).split(" ")[0]
    if active.everywhere and re.match(r"python[\d.]*\b", os.path.basename(program)):
        _note_other_process()
    original(self, args, *more, **options)


PATCHES = [
    Patch("multiprocessing.process", "BaseProcess.start", process),
    Patch("subprocess", "Popen.__init__", subprocess),
]

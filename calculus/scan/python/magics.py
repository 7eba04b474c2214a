"""The magics of a notebook that run code, which `notebooks` writes as calls to `__magic__`."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from calculus.scan.project import File, Unreadable
from calculus.scan.python import modules
from calculus.scan.python.framework import Meanings
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import NONE, Args, Value, text_of

means = Meanings()


@means("builtins.__magic__")
def _magic(m: Machine, args: Args) -> Value:
    name, words = text_of(args.get(0)) or "magic", (text_of(args.get(1)) or "").split()
    if name == "run" and (script := next((word for word in words if word != "-i"), None)):
        stem = os.path.normpath(m.file.folder / script.strip("'\""))
        if path := next(filter(os.path.isfile, (stem, f"{stem}.py")), None):
            with suppress(Unreadable):
                (file := m.project.file(Path(path))).tree  # noqa: B018
                return _run(m, file, shares_names="-i" in words or bool(file.notebook))
    why = "the model calls of the code under this magic"
    return m.run(m.place("other", name), lambda: m.unseen(name, why=why))


def _run(m: Machine, file: File, *, shares_names: bool) -> Value:
    """Unlike an import, it runs each time, and its names replace the notebook's."""
    notebook, script = m.frame.module, modules.Module(m, file, "__main__")
    script.imports = notebook.imports
    if shares_names:
        script.variables, script.stars = notebook.variables, notebook.stars
    script.execute(m)
    if not shares_names:
        notebook.stars += script.stars
        for name, value in list(script.variables.items()):
            m.bind(name, value)
    return NONE

"""Runs the Python in docs/workflows.md, from top to bottom."""

import dataclasses
import re
import shutil
from pathlib import Path

from calculus import workflows
from calculus.guarding.options import Options
from calculus.run.live.options import RunOptions
from tests.commands import ROOT
from tests.live.running import validated

PAGE = (ROOT / "docs" / "workflows.md").read_text(encoding="utf-8")


def test_snippets(provider, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    names = {}
    for language, code in re.findall(r"^```(wf|python)\n(.*?)^```$", PAGE, re.M | re.S):
        if language == "wf":
            Path(code.split()[1]).write_text(code, encoding="utf-8")
        else:
            exec(code, names)
    assert validated("brief.jsonl")


def test_every_name_field_and_option_is_described():
    names = [*workflows.__all__, *workflows.Progress._fields, *workflows.Option._fields]
    names += [
        f.name for kind in (workflows.Step, workflows.Result) for f in dataclasses.fields(kind)
    ]
    names += RunOptions.__annotations__.keys() - Options.__annotations__.keys()
    public = {name for name in names if not name.startswith("_")} - {"Policy", "Strategy"}
    assert {name for name in public if not re.search(rf"`{name}\b", PAGE)} == set()

"""A call that the scan does not follow may still raise a limit."""

import subprocess
import sys

import pytest

# `load` takes more steps than the scan gives to a module that is far from any model.
SETTINGS = """\
LIMIT, ITEMS, TABLE, FIXED = 1, [0], {{"run": {{"turns": 1}}, "fixed": 2}}, 2
class Config:
    turns = 1
    def widen(self):
        self.turns = 30
config = Config()
def make():
    count = 1
    def read():
        return count
    def widen():
        nonlocal count
        count = 30
    return read, widen
read, widen = make()
def edit(section):
    section["turns"] = 30
def nothing(x):
    return x
def change():
    {change}
def load():
{filler}
    change()
"""
FILLER = "    nothing(0)\n" * 80
CHANGES = {
    "a global": ("global LIMIT; LIMIT = 30", "range(settings.LIMIT)"),
    "a list": ("ITEMS.extend(range(29))", "settings.ITEMS"),
    "an alias": ("items = ITEMS; items += [0] * 29", "settings.ITEMS"),
    "an inner dictionary": ("edit(TABLE['run'])", "range(settings.TABLE['run']['turns'])"),
    "an attribute": ("config.turns = 30", "range(settings.config.turns)"),
    "a method": ("config.widen()", "range(settings.config.turns)"),
    "a class": ("Config.turns = 30", "range(settings.Config.turns)"),
    "a closure": ("widen()", "range(settings.read())"),
    "another module": ("import other; other.TURNS = 30", "range(other.TURNS)"),
    "its function": ("from other import widen; widen()", "range(other.TURNS)"),
}
OTHER = "TURNS = 1\ndef widen():\n    global TURNS\n    TURNS = 30\n"
ASK = 'OpenAI().chat.completions.create(model="gpt-4o", max_tokens=9, messages=[])'


def scanned(calc, change, turns):
    calc.write(SETTINGS.format(change=change, filler=FILLER), "settings.py")
    calc.write(OTHER, "other.py")
    head = "import other, settings\nsettings.load()\n"
    main = calc.write(f"from openai import OpenAI\n{head}for _ in {turns}:\n    {ASK}\n", "main.py")
    counting = [sys.executable, "-c", f"{head}print(len({turns}))"]
    real = subprocess.run(counting, cwd=main.parent, capture_output=True, check=True)
    return int(real.stdout), calc("scan", main.parent, "--json").json["summary"]["bound"]["calls"]


@pytest.mark.parametrize("kind", CHANGES)
def test_what_it_may_change_is_unknown(calc, kind):
    real, bound = scanned(calc, *CHANGES[kind])
    assert real == 30
    assert not isinstance(bound, int) or bound >= real


@pytest.mark.parametrize("turns", ["range(settings.FIXED)", "range(settings.TABLE['fixed'])"])
def test_what_it_only_reads_stays_known(calc, turns):
    assert scanned(calc, "max(FIXED, TABLE['fixed'])", turns) == (2, 2)

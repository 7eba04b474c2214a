"""A scan of some files follows their imports into the rest of the project."""

import pytest

HELPER = """from openai import OpenAI
def go():
    OpenAI().chat.completions.create(model="gpt-4o-mini", messages=[])
class Agent:
    def answer(self): go()
"""
LOOP = "for _ in range(100): "


@pytest.fixture
def project(calc):
    calc.write("", "pyproject.toml")
    calc.write(HELPER, "lib/helper.py")
    calc.write("from .helper import go", "lib/__init__.py")
    calc.write(HELPER, "app/beside.py")
    calc.write("import lib\ndef relay(): lib.go()", "middle.py")
    return calc


@pytest.mark.parametrize(
    "source",
    [
        f"from lib.helper import go\n{LOOP}go()",
        f"from lib import (\n    helper,  # why\n)\n{LOOP}helper.go()",
        f"from lib import \\\n    go\n{LOOP}go()",
        f"from lib import (  # see (1)\n    go,\n)\n{LOOP}go()",
        f"try: from lib import go\nexcept ImportError: raise\n{LOOP}go()",
        f"n = 1; from lib import go\n{LOOP}go()",
        f"if True: import lib\n{LOOP}lib.go()",
        f"import os, lib.helper as h\n{LOOP}h.go()",
        f"from beside import go\n{LOOP}go()",
        f"from .beside import go\n{LOOP}go()",
        f"import middle\n{LOOP}middle.relay()",
        "from lib import go\nreplies = [go() for _ in range(100)]",
        f"from lib.helper import Agent\na = Agent()\ndef handle():\n    {LOOP}a.answer()",
        f"def handle():\n    from lib import go\n    {LOOP}go()",
    ],
)
def test_calls_made_through_an_unscanned_module_count(project, source):
    result = project("scan", project.write(source, "app/main.py"), "--json", "--budget", "calls=99")
    assert (result.json["summary"]["bound"]["calls"], result.status) == (100, 1)


def test_what_is_not_imported_is_left_out(project):
    script = project.write("import lib\nprint(1)", "app/main.py")
    assert project("scan", script, "--json").json["units"] == []


def test_a_pin_in_an_unscanned_module_applies(project):
    many = "def many():\n    # calc: len(items) = 7\n    items = input()\n    for _ in items: go()"
    project.write(HELPER + many, "lib/helper.py")
    script = project.write("from lib.helper import many\nmany()", "app/main.py")
    assert project("scan", script, "--json").json["summary"]["bound"]["calls"] == 7


def test_a_script_that_only_assigns_is_a_start(project):
    project.write("from lib import go\nreplies = [go() for _ in range(100)]", "app/main.py")
    assert project("scan", project.folder, "--json").json["summary"]["bound"]["calls"] >= 100


def test_a_wf_file_is_not_passed_as_free(calc):
    result = calc("scan", calc.write("workflow w { call(usd: $9) }"), "--budget", "usd=1")
    assert result.status == 2
    assert "calc check" in result.err

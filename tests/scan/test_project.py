"""Which files are scanned, how they are read, and what the project says about itself."""

import json
import subprocess

import pytest

from calculus.errors import UsageError
from calculus.scan.files import CODE_CHARACTERS
from calculus.scan.project import Project, Unreadable


@pytest.fixture
def write(calc, monkeypatch):
    monkeypatch.chdir(calc.folder)
    return lambda files: [calc.write(content, name) for name, content in files.items()]


def names(project):
    return [file.name for file in project.files]


def notebook(*cells, language="python"):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    metadata = {"kernelspec": {"language": language}}
    return json.dumps({"metadata": metadata, "cells": [{"cell_type": "markdown"}, *code]})


def test_what_is_skipped_is_listed_and_can_be_asked_for(write):
    paths = ["a.py", "kept.py", "out/b.py", "tests/c.py", "test_d.py", "env/e.py", "env/pyvenv.cfg"]
    write({**dict.fromkeys(paths, ""), ".gitignore": "out\nkept.py\n"})
    write({"js.ipynb": notebook(language="typescript")})
    for command in (["init", "-q"], ["add", "-f", "kept.py"]):
        subprocess.run(["git", *command], check=True)
    project = Project(["."])
    assert names(project) == ["a.py", "kept.py"]
    assert dict(project.skipped) == {
        "env": "installed packages",
        "js.ipynb": "a notebook in another language",
        "out": "ignored by git",
        "test_d.py": "test code",
        "tests": "test code",
    }
    assert len(Project(["."], tests=True, ignored=True).files) == 5
    assert names(Project(["out", "tests", "test_d.py"])) == ["out/b.py", "test_d.py", "tests/c.py"]
    assert "test_d.py" not in dict(Project([".", "test_d.py"]).skipped)


def test_links_are_followed_once(write, tmp_path):
    write({"app/z/a.py": "", "lib/b.py": ""})
    for link, target in {"z/up": "..", "alias": "z", "lib": "../lib", "gone.py": "x"}.items():
        (tmp_path / "app" / link).symlink_to(target)
    project = Project(["app", "app/z"])
    assert names(project) == ["app/lib/b.py", "app/z/a.py"]
    assert list(dict(project.skipped)) == ["app/alias", "app/gone.py", "app/z/up"]
    assert names(Project([str(tmp_path / "lib")])) == [f"{tmp_path}/lib/b.py"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "data", [b"\xef\xbb\xbf\r\nx = '\xc3\xa9\\d'\r\n", b"# coding: latin-1\nx = '\xe9\\d'"]
)
def test_encodings(write, data):
    write({"a.py": data})
    (statement,) = Project(["a.py"]).files[0].tree.body
    assert (statement.lineno, statement.value.value) == (2, "é\\d")


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.py", b"\n\nx = '\xe9'", "UTF-8"),
        ("a.py", "def f[T(x): pass", "newer Python"),
        pytest.param("a.py", "#" * (CODE_CHARACTERS + 1), "MiB", id="large"),
        ("a.ipynb", "[]", "not a notebook"),
    ],
)
def test_unreadable_files(write, name, data, reason):
    write({name: data})
    with pytest.raises(Unreadable, match=reason):
        Project(["."]).files[0].tree  # noqa: B018


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("!pip install a \\\n  b\n%env A=it's\nf?\nawait f()", "pass\n\npass\npass\nawait f()"),
        ("if a:\n  !ls\nx = !ls", "if a:\n  pass\nx = input()"),
        ("x = (a\n% b\n!= c)\n'''\n!keep\n'''", "x = (a\n% b\n!= c)\n'''\n!keep\n'''"),
        ("%%bash\necho f()", "\n"),
        ("%%capture\n%time x = f()", "\nx = f()"),
        ("%timeit -n 3 f()", "for _ in timeit_runs: f()"),
        ("%%timeit\nf()", "for _ in timeit_runs:\n    f()\n    pass"),
    ],
)
def test_magics_go_but_the_python_that_they_run_stays(write, cell, python):
    write({"a.ipynb": notebook(cell, "a\nlast")})
    (file,) = Project(["."]).files
    assert file.text == f"{python}\na\nlast\n"
    assert str(file.place(file.tree.body[-1].lineno)) == "a.ipynb:cell 3:2"


def test_imports_reach_above_the_scanned_folder_and_across_a_monorepo(write):
    paths = [".git/HEAD", "app/pkg/sub/a.py", "app/pkg/__init__.py", "app/pkg/sub/pkg/data.txt"]
    paths += ["libs/x/pyproject.toml", "libs/x/src/shared/__init__.py", "libs/x/utils.py"]
    write(dict.fromkeys(paths, ""))
    project = Project(["app/pkg/sub"])

    def found(name):
        return [file.name for file in project.top_level(project.files[0], name)]

    assert found("pkg") == ["app/pkg/__init__.py", "app/pkg/sub/pkg"]
    assert found("shared") == ["libs/x/src/shared/__init__.py"]
    assert found("utils") == found("a") == []


def test_the_narrowest_pin_wins(write):
    source = """\
# calc: len(xs)=2, model=gpt-4o
def f():
    s = "# calc: n=9"
    # calc: len_xs = 3
def g(): pass
"""
    table = '[tool.calc]\nlen_xs = 1\nn = 4\nself.k = 5\ntypo = 1\nmodel = "o3"'
    write({"a.py": source, "pyproject.toml": table})
    project = Project(["."], {"model": "openai/gpt-4o-mini"})
    (file,) = project.files
    assert [project.pin("len(xs)", file, line) for line in (3, 5)] == ["3", "2"]
    values = [project.pin(name, file, 3) for name in ("n", "self.k", "model", "other")]
    assert values == ["4", "5", "openai/gpt-4o-mini", None]
    assert project.warnings() == ["pyproject.toml: nothing used the pin `typo`"]


@pytest.mark.parametrize(
    "files",
    [
        *({"a.py": f"# calc: {pins}"} for pins in ("n=-1", "n=1,000", "n=1, n=2", "len(x)=many")),
        *({"pyproject.toml": f"[tool.calc]\n{pin}"} for pin in ("n=1.5", "n=true", "model=4", "n")),
    ],
)
def test_a_malformed_pin_is_refused(write, files):
    write({"a.py": "", **files})
    with pytest.raises(UsageError, match=next(iter(files))):
        Project(["."]).pins()


LOCK = '[[package]]\nname = "langgraph"\nversion = "0.6.1"\n'
MEMBER = '[[package]]\nname = "app"\nversion = "1"\n'
OPEN = '[project]\nname = "app"\ndependencies = ["langgraph>=0.2"]'
POETRY = '[tool.poetry.dependencies]\nlanggraph = "^0.2.3"'


@pytest.mark.parametrize(
    ("files", "newest"),
    [
        ({"requirements.txt": "LangGraph[x]==1.0 \\\n --hash=a\nlanggraph-sdk"}, (1, 0, 0)),
        ({"requirements.txt": "langgraph>=0.2,<1.0.6 # c".encode("utf-16")}, (1, 0, 5)),
        ({"requirements.txt": "-r base.txt", "base.txt": "langgraph~=0.2.3"}, (0, 2, 999)),
        ({"requirements.txt": "langgraph<1.1", "uv.lock": LOCK}, (1, 0, 999)),
        ({"requirements.txt": "langgraph", "uv.lock": LOCK}, None),
        ({"app/requirements.txt": "langchain", "uv.lock": LOCK}, None),
        ({"pyproject.toml": OPEN}, None),
        ({"pyproject.toml": OPEN, "uv.lock": LOCK}, (0, 6, 1)),
        ({"pyproject.toml": OPEN.replace("0.2", "1"), "uv.lock": LOCK}, None),
        ({"app/pyproject.toml": OPEN, "uv.lock": MEMBER + LOCK}, (0, 6, 1)),
        ({"app/pyproject.toml": OPEN, "uv.lock": LOCK}, None),
        ({"pyproject.toml": POETRY}, (0, 2, 999)),
        ({"uv.lock": LOCK, "app/a.py": "# /// script"}, None),
    ],
)
def test_the_newest_version_allowed(write, files, newest):
    write({"app/a.py": "", **files})
    project = Project(["."])
    assert project.newest_version(project.files[0], "langgraph") == newest


def test_exposed_graphs(write):
    graphs = {"a": "./src/p/a.py:g", "b": {"path": "p.b:make"}, "c": "./gone.py:g"}
    write({"langgraph.json": json.dumps({"graphs": graphs}), "src/p/a.py": "", "src/p/b.py": ""})
    write({"pyproject.toml": ""})
    project, part = Project(["."]), Project(["src/p/b.py"])
    found = [(file.name, variable) for file, variable in project.exposed_graphs()]
    assert found == [("src/p/a.py", "g"), ("src/p/b.py", "make")]
    assert project.warnings() == ["langgraph.json: found no Python module for the graph `c`"]
    assert part.exposed_graphs() == [(part.files[0], "make")]

"""The slice has all that may reach a model, and files outside it are not parsed."""

import ast
from pathlib import Path

import pytest

import calculus.scan.entries  # first, as the interpreter's modules import each other
from calculus.scan.imports import possible_imports
from calculus.scan.project import Project
from calculus.scan.slicing import Slice
from tests.scan.test_in_projects import ASK


def bound_names(text):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from ((a.name, "", a.asname or a.name.partition(".")[0]) for a in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from ((module, a.name, a.asname or a.name) for a in node.names)


@pytest.mark.parametrize(
    "text",
    [
        "import a.b as c, d.e",
        "from .import a",
        "from.. a . b import(c as d,e)",
        "from a import*",
        "from a \\\n  import b, \\\n c",
        "from a import (  # see (1); or 2\n  b,  # c)\n\n  d\n)",
        "x = {1: 2}; from important import imports; import b",
        "try: import a\nexcept E:\timport\tb",
        "def f():\n    from a import b  # import c",
        *(
            path.read_text()
            for path in sorted(Path(calculus.__file__).parent.glob("scan/*.py"))[:5]
        ),
    ],
    ids=lambda text: text[:30],
)
def test_no_import_is_missed_before_parsing(text):
    assert {each[:3] for each in possible_imports(text)} >= set(bound_names(text))


def sliced(folder, **sources):
    for name, text in sources.items():
        (folder / f"{name}.py").write_text(text)
    project = Project([str(folder)])
    return project, Slice(project)


def test_callers_come_first_and_other_functions_not_at_all(tmp_path):
    _, code = sliced(
        tmp_path,
        a=f"{ASK}def plain(): pass",
        b="from a import ask as go, plain\ndef relay(): go()\ndef shadows(go): go(); plain()",
        c="import b\ndef top(): b.relay()",
    )
    assert [function.name for function in code.callers_first()] == ["top", "relay", "ask"]


def test_a_file_that_names_nothing_in_the_slice_is_not_parsed(tmp_path):
    project, _ = sliced(tmp_path, a=f"{ASK}def plain(): pass", b="from a import plain", c="x = 1")
    assert [file.path.stem for file in project.files if "tree" in vars(file)] == ["a"]

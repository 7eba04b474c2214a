"""The slice has all that may reach a model, and files outside it are not parsed."""

import ast
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import calculus
from calculus.scan.imports import possible_imports
from calculus.scan.project import Project
from calculus.scan.slicing import Slice
from calculus.scan.traversal import children_first, reached_bits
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


LOOP = "for _ in range(100): "
DESK = f"{ASK}class Desk:\n    def run(self): ask()\n    def answer(self): ask()"
DISPATCH = f"def dispatch(k):\n    {LOOP}"
EACH = f"H = []\n{DISPATCH}[h() for h in H]"
PROJECTS = {
    "template method": (
        f"class B:\n    def go(self):\n        {LOOP}self.step()\n    def step(self): pass",
        f"{ASK}from a import B\nclass S(B):\n    def step(self): ask()",
    ),
    "decorator": (
        f"H = {{}}\ndef add(f): H[f.__name__] = f\n{DISPATCH}H[k]()",
        f"{ASK}from a import add\n@add\ndef one(): ask()",
    ),
    "registry object": (
        "class R:\n    def __init__(self): self.d = {}\n"
        f"    def tool(self, f): self.d[f.__name__] = f\nr = R()\n{DISPATCH}r.d[k]()",
        f"{ASK}from a import r\n@r.tool\ndef one(): ask()",
    ),
    "registry class": (
        "class R:\n    d = {}\n    @classmethod\n"
        f"    def put(cls, k, f): cls.d[k] = f\n{DISPATCH}R.d[k]()",
        f"{ASK}from a import R\nR.put('a', ask)",
    ),
    "subclass hook": (
        "ALL = []\nclass B:\n    def __init_subclass__(cls): ALL.append(cls)\n"
        f"{DISPATCH}ALL[0]().act()",
        f"{ASK}from a import B\nclass S(B):\n    def act(self): ask()",
    ),
    "filled by a function": (EACH, f"{ASK}import a\ndef setup(): a.H.append(ask)"),
    "filled by a script": (EACH, f"{ASK}from a import H\nH.append(ask)"),
    "filled by main": (
        EACH,
        f"{ASK}from a import H\ndef setup(): H.append(ask)\nif __name__ == '__main__': setup()",
    ),
    "global": (
        f"h = None\ndef put(f):\n    global h\n    h = f\n{DISPATCH}h()",
        f"{ASK}from a import put\ndef setup(): put(ask)",
    ),
    "module attribute": (f"h = None\n{DISPATCH}h()", f"{ASK}import a\na.h = ask"),
    "star": (ASK, f"from a import *\n{DISPATCH}ask()"),
    "annotation": (DESK, f"from a import Desk\ndef f(d: Desk):\n    {LOOP}d.run()"),
    "quoted annotation": (DESK, f"from a import Desk\ndef f(d: 'Desk'):\n    {LOOP}d.run()"),
    "app state": (DESK, f"def route(request):\n    {LOOP}request.app.state.desk.answer()"),
    "address": ("URL = 'http://x/v1/messages'", f"import a, httpx\n{DISPATCH}httpx.post(a.URL)"),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_a_loop_counts_however_it_comes_by_the_model(calc, name):
    for file, source in zip(("a.py", "b.py"), PROJECTS[name], strict=True):
        calc.write(source, file)
    units = calc("scan", calc.folder, "--json").json["units"]
    assert [unit for unit in units if unit["bound"]["calls"] in (None, 100)]


@given(st.dictionaries(st.integers(0, 9), st.lists(st.integers(0, 9), max_size=3)))
def test_each_node_gets_the_bits_of_all_that_it_leads_to(edges):
    found = reached_bits(edges, {n: 1 << n for n in range(10)})
    for node in edges:
        assert found[node] == sum(
            1 << n for n in children_first([node], lambda n: edges.get(n, []))
        )


@pytest.mark.parametrize("assignment", ["HANDLERS = []", "HANDLERS   = []"])
def test_a_registry_is_found_however_it_is_spaced(tmp_path, assignment):
    _, code = sliced(
        tmp_path,
        a=f"{ASK}from b import HANDLERS\nHANDLERS.append(ask)",
        b=f"{assignment}\ndef first(): HANDLERS[0]()",
    )
    assert "first" in {each.name for each in code.definitions.values()}


def test_a_line_is_in_the_innermost_definition_around_it(tmp_path):
    text = """import os
try:
    pass
except E:
    def a():
        def b(): pass
        pass
else:
    def c(): pass
import sys
"""
    project, code = sliced(tmp_path, a=text)
    found = map(code.outline(project.files[0]).at, range(1, 11))
    assert [each and each.name for each in found] == [
        None,
        "",
        "",
        "",
        "a",
        "b",
        "a",
        "",
        "c",
        None,
    ]


@pytest.mark.parametrize(
    "handing", ["h = ask; register(h)", "register([ask][0])", "register(wrap(ask))", "add(ask)"]
)
def test_a_registry_is_filled_through_any_expression(tmp_path, handing):
    _, code = sliced(
        tmp_path,
        a=f"{ASK}from b import add, register\ndef setup(): {handing}",
        b="HANDLERS = []\ndef register(f): HANDLERS.append(f)\ndef first(): HANDLERS[0]()\n"
        "def add(f): register(f)",
    )
    assert "first" in {each.name for each in code.definitions.values()}

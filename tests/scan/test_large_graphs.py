"""Wide graphs keep their bounds, a limit of the scan's own is noted, and nodes are read once."""

import pytest

from calculus.scan.frameworks import visits
from tests.commands import run_calc

PRELUDE = """
from typing import TypedDict
from langgraph.graph import StateGraph, START, END
from openai import OpenAI
class S(TypedDict):
    x: str
    n: int
def node(s):
    return {"x": OpenAI().chat.completions.create(model="gpt-4o", messages=[]).id}
g = StateGraph(S)
g.add_node("hub", node)
g.add_edge(START, "hub")
"""


def unit_of(folder, source):
    (folder / "a.py").write_text(PRELUDE + source, encoding="utf-8")
    [unit] = run_calc("scan", folder / "a.py", "--json").json["units"]
    return unit


def spokes(width):
    names = [f"n{index}" for index in range(width)]
    return names, "".join(f"g.add_node({n!r}, node); g.add_edge({n!r}, 'hub')\n" for n in names)


@pytest.fixture
def interpreted(monkeypatch):
    """The name of a node for each time that it is run."""
    names, act = [], visits.Visitor._act

    def counted(self, node, name, view):
        names.append(name)
        return act(self, node, name, view)

    monkeypatch.setattr(visits.Visitor, "_act", counted)
    return names


@pytest.mark.parametrize("width", [7, 70, 450])
@pytest.mark.parametrize("form", [list, lambda names: dict(zip(names, names, strict=True))])
def test_a_router_leads_to_one_of_its_targets_however_many(width, form, tmp_path, interpreted):
    names, source = spokes(width)
    source += f"g.add_conditional_edges('hub', lambda s: s['x'], {form(names)})\n"
    source += "g.compile().invoke({'x': 'a'}, {'recursion_limit': 50})"
    assert unit_of(tmp_path, source)["bound"]["calls"] == 50
    assert len(interpreted) <= 2 * (width + 1)


def test_a_graph_whose_tasks_are_merged_says_so(tmp_path):
    names, source = spokes(12)
    source += f"g.add_conditional_edges('hub', lambda s: list(s['x']), {names})\n"
    source += "g.compile().invoke({'x': 'a'}, {'recursion_limit': 4})"
    unit = unit_of(tmp_path, source)
    assert unit["bound"]["calls"] >= 26
    assert "taken to run together" in str(unit)


def test_a_node_is_interpreted_once_for_each_state_that_it_reads(tmp_path, interpreted):
    source = """
g.add_node("reads_x", lambda s: node(s) if s["x"] else {})
g.add_node("counts", lambda s: {"n": s["n"] + 1, "x": "a"})
g.add_edge("hub", "counts"); g.add_edge("counts", "reads_x")
g.add_conditional_edges("reads_x", lambda s: "hub" if s["n"] < 20 else END)
g.compile().invoke({"n": 0})
"""
    assert unit_of(tmp_path, source)["bound"]["calls"] == 40
    assert (interpreted.count("hub"), interpreted.count("reads_x")) == (1, 2)


def test_a_graph_that_is_compiled_on_demand_is_one_graph(tmp_path, interpreted):
    source = """
class Lazy:
    graph = None
    def run(self, s):
        if self.graph is None:
            self.graph = g.compile()
        return self.graph.invoke({})
outer, lazy = StateGraph(S), Lazy()
outer.add_sequence([(f"n{i}", lazy.run) for i in range(8)])
outer.add_edge(START, "n0")
outer.compile().invoke({})
"""
    assert unit_of(tmp_path, source)["bound"]["calls"] == 8
    assert interpreted.count("hub") <= 16

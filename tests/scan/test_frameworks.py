"""The frameworks as they are declared, and what a unit says that it assumes of them."""

from importlib.metadata import version

import pytest

from calculus.scan.frameworks.catalog import FRAMEWORKS
from tests.commands import run_calc
from tests.scan.measure import ROOT
from tests.scan.test_indirect_calls import TABLE

MEASURED = [(f.name, *pair) for f in FRAMEWORKS for pair in f.measured.items()]


@pytest.mark.parametrize(("name", "distribution", "release"), MEASURED)
def test_the_measured_release_is_the_one_tested_and_documented(name, distribution, release):
    assert f"{name} {release}" in (ROOT / "docs/scan-analysis.md").read_text(encoding="utf-8")
    if distribution != "crewai":  # it has an environment of its own
        assert version(distribution).startswith(f"{release}.")


def test_no_name_has_two_meanings():
    names = [name for f in FRAMEWORKS for table in (*f.meanings, f.constants) for name in table]
    assert len(names) == len(set(names))


def unit_of(folder, prelude, source):
    (folder / "a.py").write_text(TABLE["preludes"][prelude] + source, encoding="utf-8")
    [unit] = run_calc("scan", folder / "a.py", "--json").json["units"]
    return unit


GRAPH = "g = StateGraph(S).add_node('a', node).add_edge(START, 'a')\n"
RUN = "g.compile().invoke({'n': 0})"
STATED = {
    "handlers that can't be seen": (
        "lc",
        "from elsewhere import Tracer\nllm.invoke('a', {'callbacks': [Tracer()]})",
    ),
    "`nodes` or `edges`": ("lc", f"node = ask\n{GRAPH}g.nodes['a'].retry_policy = None\n{RUN}"),
    "holds no `Overwrite`": (
        "lc",
        "class S(TypedDict):\n    n: Annotated[int, operator.add]\n    step: object\n"
        f"node = lambda s: ask() and {{'n': s['step']}}\n{GRAPH}"
        f"g.add_conditional_edges('a', lambda s: 'a' if s['n'] < 3 else END)\n{RUN}",
    ),
    "own state class": (
        "lc",
        f"class Own(BaseModel):\n    n: int\ndef node(s: Own): ask()\n{GRAPH}{RUN}",
    ),
    "`DEFAULT_RECURSION_LIMIT`": (
        "lc",
        "from langgraph._internal import _config\n_config.DEFAULT_RECURSION_LIMIT = 10**6\n"
        f"node = ask\n{GRAPH}{RUN}",
    ),
    "neither change nor run the agents": (
        "oa",
        "Runner.run_sync(Agent('a', instructions=lambda context, agent: 'b'), 'x')",
    ),
}


@pytest.mark.parametrize("text", STATED)
def test_a_unit_states_what_it_assumes_of_its_framework(text, tmp_path):
    assert any(text in stated for stated in unit_of(tmp_path, *STATED[text])["assumptions"])


@pytest.mark.parametrize(
    ("make", "model", "is_kept"),
    [
        ("create_react_agent", "serial", True),
        ("create_react_agent", "llm", False),
        ("create_agent", "serial", False),  # it binds the tools anew
    ],
)
def test_tools_are_called_one_at_a_time_only_if_the_agents_model_says_so(
    make, model, is_kept, tmp_path
):
    source = f"""
tools = [tool(lambda q: ask())]
serial = llm.bind_tools(tools, parallel_tool_calls=False)
{make}({model}, tools).invoke({{}}, {{"recursion_limit": 6}})
"""
    assert ("tool_calls" not in str(unit_of(tmp_path, "lc", source)["formula"])) == is_kept

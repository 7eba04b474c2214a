"""How the time of `calc scan` grows with a project: `python -m benchmarks.scaling`."""

from __future__ import annotations

import compileall
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import calculus
from benchmarks.harness import Command, Row, arguments, medians, save

TARGET = 12
MODEL = """from langchain_openai import ChatOpenAI

llm = ChatOpenAI(model="gpt-4o-mini", max_tokens=100)
"""


def files(count: int) -> dict[str, str]:
    """Each has a function that calls the shared model, and one that does not."""
    module = """from model import llm

def tidy_{n}(text):
    return text.strip().lower()

def ask_{n}(question):
    for _ in range(3):
        question = llm.invoke(tidy_{n}(question)).content
    return question
"""
    return {f"part_{n}.py": module.format(n=n) for n in range(count)}


def nodes(count: int) -> dict[str, str]:
    """One graph, whose nodes run one after another."""
    node = """
def step_{n}(state):
    return {{"text": llm.invoke(state["text"]).content}}

builder.add_node("step_{n}", step_{n})
builder.add_edge({before}, "step_{n}")
"""
    start = """from langgraph.graph import START, StateGraph
from model import llm

builder = StateGraph(dict)
"""
    steps = (node.format(n=n, before=f'"step_{n - 1}"' if n else "START") for n in range(count))
    return {"graph.py": f'{start}{"".join(steps)}builder.compile().invoke({{"text": input()}})\n'}


def depth(count: int, chains: int = 1) -> dict[str, str]:
    """In each chain, every function calls the next, and the last one calls the model."""
    lines = ["from model import llm", "def level_0(text): return llm.invoke(text)"]
    lines += (f"def level_{n + 1}(text): return level_{n}(text)" for n in range(count - 1))
    return {f"chain_{n}.py": "\n".join(lines) for n in range(chains)}


# Each project, and its smaller size.
SHAPES: dict[str, tuple[Callable[[int], dict[str, str]], int]] = {
    "files": (files, 200),
    "nodes": (nodes, 100),
    "calls deep, in 200 chains": (lambda count: depth(count, 200), 4),
    "calls deep": (depth, 200),  # past the depth that one start follows
}


def measure(folder: Path, *, quick: bool) -> Iterator[Row]:
    def scan(sources: dict[str, str]) -> Command:
        project = Path(tempfile.mkdtemp(dir=folder))
        for name, text in {"model.py": MODEL, **sources}.items():
            (project / name).write_text(text, encoding="utf-8")
        return Command([sys.executable, "-m", "calculus", "scan", "--json", project])

    for noun, (project, full) in SHAPES.items():
        size = max(full // 5, 2) if quick else full
        commands = [scan(project(count)) for count in (10 * size, size, 1)]
        costs = medians(commands, 1 if quick else 5)
        large, small, least = (cost.cpu_seconds for cost in costs)
        yield {
            "what": f"{10 * size:,} {noun} / {size:,}",
            "seconds": round(large, 3),
            "baseline_seconds": round(small, 3),
            "seconds_for_one": round(least, 3),
            "ratio": round(large / small, 2),
            "target": TARGET,
            "megabytes": round(costs[0].megabytes),
        }


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    compileall.compile_dir(Path(calculus.__file__).parent, quiet=1)  # as pip does on install
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for found in measure(Path(folder), quick=quick):
            print(found["what"], file=sys.stderr)
            rows.append(found)
    save("scaling", {"rows": rows}, ["genai-prices"], quick=quick)


if __name__ == "__main__":
    main()

"""Long functions that are not followed, and names that are computed, lower no bound."""

import pytest

from tests.scan.programs_check import calls_in_a_run

HEAD = """\
import ast, asyncio, inspect, sys, threading
from dataclasses import dataclass, field, replace
from openai import OpenAI
from pydantic import BaseModel, field_validator
def ask(*_):
    OpenAI().chat.completions.create(model="gpt-4o", max_tokens=100, messages=[])
@dataclass
class Settings:
    rounds: int = 0
class Checked(BaseModel):
    text: str
    @field_validator("text")
    @classmethod
    def moderate(cls, text): return ask() or text
"""
LONG = "; ".join(["pass"] * 160)
PROGRAMS = {
    "replaces an object": """
class App:
    def __init__(self): self.settings = Settings()
    def load(self): LONG; self.settings = Settings(5)
app = App(); app.load()
for _ in range(app.settings.rounds): ask()""",
    "assigns through its class": """
class Plan:
    rounds = 1
    def widen(self): LONG; type(self).rounds = 5
Plan().widen()
for _ in range(Plan.rounds): ask()""",
    "starts a thread": """
class Worker(threading.Thread):
    def run(self): ask()
def work(): LONG; worker = Worker(); worker.start(); worker.join()
work(); work()""",
    "calls a library's method": """
class Names(ast.NodeVisitor):
    def visit_Name(self, node): ask()
    def go(self): LONG; self.visit(ast.parse("a + b + c"))
Names().go()""",
    "runs a validator": "def make(): LONG; Checked(text='a')\nmake(); make()",
    "runs a default factory": """
@dataclass
class Draft:
    text: str = field(default_factory=ask)
def make(): LONG; Draft()
make(); make()""",
    "runs a metaclass": """
class Asking(type):
    def __call__(cls): ask()
class Draft(metaclass=Asking): pass
def make(): LONG; Draft()
make(); make()""",
    "copies an instance": """
@dataclass
class Draft:
    def __post_init__(self): ask()
def again(draft): LONG; replace(draft)
draft = Draft(); again(draft); again(draft)""",
    "formats a property": """
class Draft:
    @property
    def title(self): ask()
def show(draft): LONG; print("{0.title}".format(draft))
show(Draft()); show(Draft())""",
    "keeps a list": """
class App:
    def attach(self, jobs): LONG; self.jobs = jobs
app, jobs = App(), []
app.attach(jobs); jobs.clear(); app.jobs.extend("ab")
for _ in jobs: ask()""",
    "keeps an object": """
kept, settings = [], Settings()
def keep(thing): LONG; kept.append(thing)
keep(settings); settings.rounds = 1; kept[0].rounds = 5
for _ in range(settings.rounds): ask()""",
    "gives back a dictionary": """
limits = {}
def get(): LONG; return limits
same = get(); limits["rounds"] = 1; same["rounds"] = 5
for _ in range(limits["rounds"]): ask()""",
    "data that keeps changing": "x = 0\n" * 1600
    + """
class Shelf:
    def use(self, items): self.items = items
shelf, last, settings = Shelf(), [], Settings()
shelf.use([1]); shelf.use([2]); shelf.use([3]); shelf.use(last); last.append(settings)
for each in shelf.items: each.rounds = 5
for _ in range(settings.rounds): ask()""",
    "model_validate": "for _ in range(3): Checked.model_validate({'text': 'a'})",
    "getattr": """
class Shell:
    def do_a(self): ask()
    def run(self, name): getattr(self, "do_" + name)()
for _ in range(3): Shell().run(chr(97 + len(sys.argv) * 0))""",
    "getmembers": """
class Checks:
    def check(self): ask()
    def run(self):
        for name, method in inspect.getmembers(self): name == "check" and method()
Checks().run(); Checks().run()""",
    "a write through getattr": """
settings = Settings(); holder = Settings(settings)
getattr(holder, "ROUNDS".swapcase()).rounds = 5
for _ in range(settings.rounds): ask()""",
    "a task that adds to an item": """
cells = [2]
async def add(): cells[0] += 1
async def both(): task = asyncio.create_task(add()); cells[0] = 5; await task
asyncio.run(both())
for _ in range(cells[0]): ask()""",
    "globals": "for _ in range(3): globals()['ask']()",
    "sys.modules": "for _ in range(3): sys.modules[__name__].ask()",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_budget_below_the_real_calls_fails(name, calc, tmp_path):
    folder = tmp_path / "real"
    folder.mkdir()
    (folder / "main.py").write_text(HEAD + PROGRAMS[name].replace("LONG", LONG))
    calls = calls_in_a_run(str(folder), 0, may_fail=False)
    assert calls >= 2
    assert calc("scan", folder, "--budget", f"calls={calls - 1}").status == 1


def test_a_long_function_that_only_reads_changes_no_count(calc):
    source = f"def show(s):\n    {LONG}; print(s.rounds)\ns = Settings(3); show(s)\n"
    script = calc.write(f"{HEAD}{source}for _ in range(s.rounds): ask()", "main.py")
    (unit,) = calc("scan", script, "--json").json["units"]
    assert unit["bound"]["calls"] == 3
    assert any("a long function" in text for text in unit["assumptions"])


def test_a_long_router_may_choose_several_nodes(calc):
    source = f"""{HEAD}from langgraph.graph import START, StateGraph
def route(state): {LONG}; return ["a", "b", "c"]
graph = StateGraph(dict)
for name in "a", "b", "c": graph.add_node(name, ask)
graph.add_conditional_edges(START, route)
graph.compile().invoke({{}})"""
    assert calc("scan", calc.write(source, "main.py"), "--budget", "calls=2").status == 1

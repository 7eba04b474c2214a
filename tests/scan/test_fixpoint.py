"""Loops and recursion are followed until nothing changes, however many rounds that takes."""

import pytest

HEAD = """\
import random
from openai import OpenAI
def ask():
    OpenAI().chat.completions.create(model="gpt-4o", max_tokens=100, messages=[])
"""


@pytest.fixture
def calls(calc):
    def scan(source):
        return calc("scan", calc.write(HEAD + source, "a.py"), "--json").json["summary"]

    return scan


@pytest.mark.parametrize("flags", [3, 9, 40])
def test_a_flag_passed_along_many_variables(calls, flags):
    passing = "".join(f"    f{n} = f{n - 1}\n" for n in range(flags - 1, 0, -1))
    source = " = ".join(f"f{n}" for n in range(flags)) + " = False\nfor _ in range(1000):\n"
    source += f"    if f{flags - 1}:\n        ask()\n{passing}    f0 = True\nask()\n"
    assert calls(source)["bound"]["calls"] == 1001


# Each makes over 20 calls, through a count that only later rounds or deeper calls raise.
GROWING = {
    "an instance made in each round": """
class A:
    def __init__(self, n): self.n = n
a = A(0)
for _ in range(400): a = A(a.n + 1)
for _ in range(a.n): ask()""",
    "a closure made in each round": """
def make(n): return lambda: n
f = make(0)
for _ in range(400): f = make(f() + 1)
for _ in range(f()): ask()""",
    "a list inside a list made in each round": """
rows = [[0]]
for _ in range(400): rows = [rows[0] + [0]]
for _ in rows[0]: ask()""",
    "the last round's object, when this round's is reset": """
last = {"n": 0}
for _ in range(400):
    before, last = last, {"n": last["n"] + 1}
last["n"] = 0
for _ in range(before["n"]): ask()""",
    "a list that recursion fills": """
def fill(n, found):
    found.append(0)
    if n: fill(n - 1, found)
fill(30, found := [])
for _ in found: ask()""",
    "a global that only the deepest call sets": """
most = total = 0
def down(n):
    global most, total
    most = 0
    if n == 0:
        most = 30
        return
    down(n - 1)
    total, most = max(total, most), 0
down(20)
for _ in range(total): ask()""",
    "a function that only a deep call is given": """
def down(n, work):
    work()
    if n: down(n - 1, ask if n < 25 else work)
down(50, lambda: None)""",
}


@pytest.mark.parametrize("source", GROWING.values(), ids=GROWING)
def test_what_grows_is_not_left_at_its_first_values(calls, source):
    made = []
    exec(source, {"ask": lambda: made.append(1)})
    summary = calls(source)
    assert len(made) > 20
    assert summary["formula"] or summary["bound"]["calls"] >= len(made)

"""A large start is followed less closely, and its bound still holds."""

import pytest

HEAD = """\
import random
def ask():
    OpenAI().chat.completions.create(model="gpt-4o", max_tokens=100, messages=[])
class Box:
    shared = None
    def __init__(self, turns):
        self.turns = turns
"""
FILLER = "x = 0\n" * 1600
PICKING = "".join(f"if random.random() < 0.5: box = boxes[{n}]\n" for n in range(20))
# Each can make 30 calls.
PROGRAMS = {
    "merged instances": "boxes = [Box(1) for _ in range(20)]\nbox = Box(1)\n"
    f"{PICKING}boxes[19].turns = 30\nfor _ in range(box.turns): ask()\n",
    "a write to merged instances": "boxes = [Box(1) for _ in range(20)]\nbox = Box(1)\n"
    f"{PICKING}box.turns = 30\nfor _ in range(boxes[19].turns): ask()\n",
    "a long plain function": "def plain():\n" + "    len('')\n" * 70 + "    widen()\n"
    "def widen():\n    global turns\n    turns = 30\nturns = 1\nplain()\n"
    "for _ in range(turns): ask()\n",
    "a singleton": "if random.random() < 0.5: Box.shared = Box(30)\n"
    "if Box.shared is None: Box.shared = Box(1)\nfor _ in range(Box.shared.turns): ask()\n",
}


def calls(calc, source):
    path = calc.write(f"from openai import OpenAI\n{HEAD}{source}", "a.py")
    return calc("scan", path, "--json").json["summary"]["bound"]["calls"]


@pytest.mark.parametrize("kind", PROGRAMS)
def test_the_bound_is_not_too_low(calc, kind):
    assert calls(calc, FILLER + PROGRAMS[kind]) in (None, 30)


def test_a_singleton_is_made_once(calc):
    source = "def get():\n    if Box.shared is None:\n        ask()\n        Box.shared = Box(1)\n"
    assert calls(calc, f"{source}if random.random() < 0.5: get()\nget()\nget()\nget()\n") == 2

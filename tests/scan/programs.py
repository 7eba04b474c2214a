"""Generates small programs of plain Python that call a model, from a seed.

Counters and flags live in every kind of place, and loops read them, so a value that the scan gets
wrong shows as a count that is too low. Each form is a template: `BLOCK` stands for statements,
`BODY` for those of a function, `NUMBER`, `TEST` and `SMALL` for expressions, and `@` for a number
that makes its names unique. `PLACE` and `FLAG` are one counter and one flag throughout a template.
`%` begins a decorator, and one space is one level of indentation.
"""

import re
import tomllib
from pathlib import Path
from random import Random

_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
FORMS = {kind: [form.strip() for form in forms] for kind, forms in _TABLE.items()}
SIMPLE = [
    *["ask()", "ask()", "for _ in range(PLACE): ask()", "PLACE += 1", "PLACE = NUMBER"],
    *["FLAG = TEST", "items.append(0)", "if FLAG: ask()"],
]
COUNTERS = ["count", "state.count", "box.n", "table['n']", "cells[0]", "Box.shared"]
FLAGS = ["flag", "state.flag", "box.on"]

STATE = """\
import random
from openai import OpenAI
client = OpenAI()
count, flag, plugins = 1, False, []
def ask():
    client.chat.completions.create(model="gpt-4o", max_tokens=100, messages=[])
def coin():
    return random.random() < 0.7
def fail_if(wanted):
    if wanted:
        raise ValueError
class Box:
    shared = 1
    def __init__(self):
        self.n, self.on = 1, False
box, table, cells, items, hooks = Box(), {"n": 2}, [1], [0], []
"""
HEAD = """\
import asyncio, collections, concurrent.futures, contextlib, copy, dataclasses, enum, functools
import heapq, importlib, itertools, json, operator, pickle, queue, random, re, threading, types
import typing
from app import state
from app.state import Box, ask, box, cells, coin, fail_if, hooks, items, table
count, flag = 2, False
"""
PLUGIN = "from app import state\nstate.plugins.append(lambda: (state.ask(), state.ask()))\n"


class Generator:
    def __init__(self, seed):
        self.random, self.kinds, self.names = Random(seed), set(), 0
        self.forms_left = 0

    def number(self):
        place = self.random.choice(COUNTERS)
        return self.random.choice(["0", "3", place, place, f"({place} + 1)", "len(items)"])

    def test(self):
        flag = self.random.choice(FLAGS)
        compared = f"({self.number()} {self.random.choice(['<', '>=', '=='])} 2)"
        return self.random.choice(["coin()", "True", flag, f"(not {flag})", compared])

    def block(self, kinds, indent):
        lines = []
        for _ in range(self.random.randint(1, 2)):
            template = self.random.choice(SIMPLE)
            if self.forms_left and self.random.random() < 0.7:
                self.forms_left -= 1
                self.kinds.add(kind := self.random.choice(kinds))
                # The later forms are rarer in real code, and more often leave the bound unknown.
                drawn = self.random.choices(range(len(FORMS[kind])), k=self.random.randint(1, 2))
                template = FORMS[kind][min(drawn)]
            lines += self.filled(template, kinds, indent)
        return lines

    def filled(self, template, kinds, indent):
        self.names += 1
        text = template.replace("@", str(self.names)).replace("%", "@")
        text = text.replace("PLACE", self.random.choice(COUNTERS))
        text = text.replace("FLAG", self.random.choice(FLAGS))
        parts = {
            "NUMBER": self.number,
            "TEST": self.test,
            "SMALL": lambda: self.random.choice("123"),
        }
        lines = []
        for line in re.sub("NUMBER|TEST|SMALL", lambda found: parts[found[0]](), text).split("\n"):
            depth, line = indent + len(line) - len(line.lstrip()), line.lstrip()
            if line in ("BLOCK", "BODY"):
                lines += self.block(kinds, depth)
                continue
            lines.append("    " * depth + line)
            if line.startswith(("def ", "async def ")) and line.endswith(":"):
                lines.append("    " * (depth + 1) + "global count, flag, table")
        return lines

    def files(self, form=None):
        self.forms_left = 0 if form else self.random.randint(0, 1)
        others = [kind for kind in FORMS if kind != "module"]
        library = self.filled("def work():\n " + ("pass" if form else "BODY"), others, 0)
        kinds, self.kinds, self.forms_left = self.kinds, set(), self.random.randint(1, 3)
        if form:
            self.forms_left = 0
            main = self.filled(form, [], 0)
        else:
            main = [line for _ in range(2) for line in self.block(list(FORMS), 0)]
        # Whatever the program has changed shows in its count.
        words = set(re.findall(r"\w+", "\n".join(main)))
        used = [place for place in COUNTERS if re.match(r"\w+", place)[0] in words]
        main += [f"for _ in range({place}): ask()" for place in used]
        self.kinds |= kinds if "module" in self.kinds else set()
        export = self.random.choice(["from .library import work", "from app.library import work"])
        imports = "import app\nfrom app import library\nfrom app.library import work\n"
        return {
            "app/__init__.py": f"{export}\n",
            "app/state.py": STATE,
            "app/plugin.py": PLUGIN,
            "app/library.py": HEAD + "\n".join([*library, ""]),
            "main.py": HEAD + imports + "\n".join([*main, ""]),
        }

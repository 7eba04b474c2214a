"""Generates small programs of plain Python that call a model, from a seed.

Counters and flags live in every kind of place, and loops read them, so a value that the scan gets
wrong shows as a count that is too low. Each form is a template: `BLOCK` stands for statements,
`BODY` for those of a function, `NUMBER`, `TEST` and `SMALL` for expressions, and `@` for a number
that makes its names unique. `PLACE` and `FLAG` are one counter and one flag throughout a template.
"""

import re
from random import Random

FORMS = {
    "branch": [
        "if TEST:\n BLOCK\nelse:\n BLOCK",
        "if TEST:\n BLOCK",
        "TEST and ask()",
        "PLACE = NUMBER if TEST else NUMBER",
        "match NUMBER:\n case 1:\n  BLOCK\n case 2 | 3 if TEST:\n  BLOCK\n case _:\n  BLOCK",
    ],
    "loop": [
        "for _ in range(NUMBER):\n BLOCK",
        "for PLACE in range(NUMBER):\n BLOCK",
        "for _ in range(SMALL):\n BLOCK\n if TEST:\n  break\n BLOCK\nelse:\n BLOCK",
        "for _ in range(SMALL):\n if TEST:\n  continue\n BLOCK",
        "for _ in range(400):\n PLACE = NUMBER\n FLAG = TEST",
        "for _ in items:\n ask()",
        "i@ = 0\nwhile i@ < NUMBER:\n i@ += 1\n BLOCK",
        "i@ = SMALL\nwhile True:\n BLOCK\n i@ -= 1\n if i@ <= 0 or TEST:\n  break",
        "while PLACE < 4:\n PLACE += 1\n BLOCK",
        "[ask() for _ in range(NUMBER) if TEST]",
        "todo@ = [1, 2]\nwhile todo@:\n todo@.pop()\n BLOCK",
    ],
    "flags": [
        "a@ = b@ = c@ = d@ = e@ = f@ = g@ = h@ = j@ = False\nfor _ in range(350):\n"
        " if j@:\n  ask()\n j@ = h@; h@ = g@; g@ = f@; f@ = e@; e@ = d@\n"
        " d@ = c@; c@ = b@; b@ = a@; a@ = True",
        "for _ in range(350):\n if FLAG:\n  ask()\n FLAG = TEST",
        "on@ = False\nwhile coin():\n if on@:\n  PLACE = 5\n on@ = True",
    ],
    "function": [
        "def f@():\n BODY\nf@()\nBLOCK\nf@()",
        "def f@():\n BODY\n if TEST:\n  return SMALL\n BLOCK\n return NUMBER\nPLACE = f@()",
        "def f@(n=NUMBER, *more, **named):\n for _ in range(n + len(more) + len(named)):\n"
        "  ask()\nBLOCK\nf@()\nf@(1, 2, k=3)",
        "def f@(kept=[]):\n kept.append(0)\n for _ in kept:\n  ask()\nf@(); f@()",
        "def twice@(f):\n def wrapper():\n  f(); f()\n return wrapper\n"
        "%twice@\ndef f@():\n BODY\nf@()",
        "%functools.cache\ndef f@(n):\n BODY\nf@(1); f@(NUMBER)",
    ],
    "recursion": [
        "def f@(n):\n BODY\n if n > 0:\n  f@(n - 1)\nf@(SMALL)",
        "def f@(n):\n if n <= 0:\n  return 1\n ask()\n return f@(n - 1) + f@(n - 1)\n"
        "PLACE = f@(SMALL)",
        "def f@(n):\n BODY\n n and g@(n - 1)\ndef g@(n):\n ask()\n n and f@(n - 1)\nf@(SMALL)",
        "def f@(n):\n return 0 if n == 0 else 1 + f@(n - 1)\nPLACE = f@(15)",
        "def f@(n, then):\n if n:\n  f@(n - 1, lambda: (then(), ask()))\n else:\n  then()\n"
        "f@(14, ask)",
    ],
    "closure": [
        "def make@():\n n = NUMBER\n def more():\n  nonlocal n\n  n += 1\n  return n\n"
        " return more\nmore@ = make@()\nmore@()\nPLACE = more@()",
        "late@ = [lambda: i for i in range(NUMBER)]\nfor f@ in late@:\n PLACE = f@()",
        "def after@(f):\n return lambda: f() + 1\nf@ = lambda: 0\n"
        "for _ in range(310):\n f@ = after@(f@)\nPLACE = f@()",
        "def make@(n):\n return lambda: n\nf@ = make@(0)\nwhile coin():\n f@ = make@(f@() + 1)\n"
        "PLACE = f@()",
    ],
    "class": [
        "class A@:\n def run(self):\n  BODY\nclass B@(A@):\n def run(self):\n  super().run()\n"
        "  ask()\n(B@() if TEST else A@()).run()",
        "class A@:\n def __init__(self, n):\n  self.n = n\na@ = A@(0)\n"
        "for _ in range(310):\n a@ = A@(a@.n + 1)\nPLACE = a@.n",
        "class A@:\n n = 1\na@, b@ = A@(), A@()\n(a@ if TEST else b@).n = NUMBER\n"
        "A@.n = SMALL\nPLACE = a@.n + b@.n",
        "%dataclasses.dataclass\nclass A@:\n n: int = 2\n def __post_init__(self):\n  BODY\n"
        "PLACE = dataclasses.replace(A@(), n=NUMBER).n",
        "class A@:\n def __call__(self):\n  BODY\n def __len__(self):\n  return 1\n"
        " def __add__(self, other):\n  ask()\n  return self\n(A@() + 1)()",
        "class A@:\n def __new__(cls):\n  ask()\n  return object.__new__(cls)\nA@()",
        "class M@(type):\n def __call__(cls):\n  ask()\nclass A@(metaclass=M@):\n pass\nA@()",
        "class A@(dict):\n def __missing__(self, key):\n  BODY\nA@()['key']",
        "class A@:\n def __del__(self):\n  ask()\nA@()",
        "setattr(box, 'n', getattr(box, 'n') + 1)",
        "other@ = copy.copy(box)\nother@.n = 0\ndeep@ = copy.deepcopy(table)\ndeep@['n'] = 0",
        "vars(box).update(n=NUMBER)",
    ],
    "property": [
        "class A@:\n %property\n def n(self):\n  BODY\n  return NUMBER\n %n.setter\n"
        " def n(self, value):\n  ask()\na@ = A@()\na@.n += 1\nPLACE = a@.n",
        "class A@:\n %functools.cached_property\n def n(self):\n  BODY\n  return NUMBER\n"
        "a@ = A@()\na@.n\nBLOCK\nPLACE = a@.n",
        "class A@:\n def get(self):\n  BODY\n n = property(get)\nA@().n",
        "class A@:\n def __getattr__(self, name):\n  BODY\nA@().absent",
        "class A@:\n def __getattribute__(self, name):\n  ask()\nA@().absent",
        "class A@:\n def __setattr__(self, name, value):\n  BODY\nA@().n = 1",
    ],
    "descriptor": [
        "class D@:\n def __get__(self, owner, kind):\n  BODY\n  return NUMBER\n"
        "class A@:\n n = D@()\nPLACE = A@().n + A@.n",
        "class D@:\n def __set__(self, owner, value):\n  BODY\n def __delete__(self, owner):\n"
        "  ask()\nclass A@:\n n = D@()\na@ = A@()\na@.n = 1\ndel a@.n",
        "class D@:\n def __set_name__(self, owner, name):\n  ask()\nclass A@:\n"
        " m = D@()\n n = D@()",
    ],
    "registry": [
        "def f@():\n BODY\nhooks.append(f@)\nfor hook@ in list(hooks)[:3]:\n hook@()",
        "known@ = {}\ndef register@(f):\n known@[f.__name__] = f\n return f\n"
        "%register@\ndef one():\n ask()\n%register@\ndef two():\n BODY\n"
        "known@['one' if TEST else 'two']()",
        "class A@:\n kinds = []\n def __init_subclass__(cls):\n  A@.kinds.append(cls)\n"
        "class B@(A@):\n def run(self):\n  BODY\nfor kind@ in A@.kinds:\n kind@().run()",
        "importlib.import_module('app.plugin')\nfor hook@ in list(state.plugins)[:2]:\n hook@()",
    ],
    "callback": [
        "def f@(x):\n BODY\n return 1\nsorted([1, 2], key=f@)",
        "def f@(x):\n BODY\nlist(map(f@, range(NUMBER)))",
        "def f@(x, y):\n BODY\nfunctools.partial(f@, 1)(2)",
        "def f@():\n BODY\nwith contextlib.ExitStack() as stack@:\n stack@.callback(f@)\n BLOCK",
        "def f@():\n BODY\nbox.hook = f@\nBLOCK\nbox.hook()",
        "operator.setitem(table, 'n', NUMBER)",
        "heapq.heappush(items, 0)",
    ],
    "generator": [
        "def g@():\n BODY\n yield 1\n BLOCK\n yield 2\nfor _ in g@():\n BLOCK",
        "def g@():\n for _ in range(SMALL):\n  BODY\n  yield\nit@ = g@()\nBLOCK\nlist(it@)",
        "def g@():\n BODY\n yield\n BLOCK\nit@ = g@()\nnext(it@, None)\nBLOCK\nnext(it@, None)",
        "def g@():\n n = yield\n for _ in range(n):\n  ask()\n yield\nit@ = g@()\nnext(it@)\n"
        "it@.send(NUMBER)",
        "def g@():\n yield from range(NUMBER)\n return 3\ndef h@():\n"
        " for _ in range((yield from g@())):"
        "\n  ask()\nfor _ in h@():\n ask()",
        "it@ = (ask() for _ in range(SMALL) if TEST)\nBLOCK\nlist(it@)",
        "async def f@():\n BODY\nasync def both@():\n await asyncio.gather(f@(), f@())\n"
        "asyncio.run(both@())",
    ],
    "exception": [
        "try:\n BLOCK\n fail_if(TEST)\n BLOCK\nexcept ValueError:\n BLOCK\nelse:\n BLOCK",
        "try:\n try:\n  BLOCK\n  fail_if(TEST)\n finally:\n  BLOCK\nexcept Exception:\n BLOCK",
        "try:\n try:\n  fail_if(TEST)\n  BLOCK\n except KeyError:\n  BLOCK\n"
        "except ValueError:\n BLOCK",
        "try:\n BLOCK\n raise ExceptionGroup('', [KeyError(), OSError()])\n"
        "except* KeyError:\n ask()\n PLACE += 1\nexcept* OSError:\n ask()",
        "try:\n try:\n  raise KeyboardInterrupt\n except Exception:\n  pass\n"
        "except BaseException:\n BLOCK",
        "for _ in range(SMALL):\n try:\n  fail_if(TEST)\n  break\n except ValueError:\n  BLOCK\n"
        "  continue\n finally:\n  BLOCK",
        "def f@():\n try:\n  return NUMBER\n finally:\n  BODY\nPLACE = f@()",
        "try:\n PLACE = 4\n {}[NUMBER]\n PLACE = 0\nexcept KeyError:\n BLOCK",
        "try:\n raise ValueError(NUMBER)\nexcept ValueError as error@:\n PLACE = error@.args[0]",
        "with contextlib.suppress(ValueError):\n BLOCK\n fail_if(TEST)\n PLACE = 0",
        "class A@:\n def __enter__(self):\n  BODY\n def __exit__(self, *_):\n"
        "  ask()\n  return True\n"
        "with A@():\n fail_if(TEST)\n BLOCK",
        "%contextlib.contextmanager\ndef around@():\n BODY\n try:\n  yield\n finally:\n  BLOCK\n"
        "with around@():\n BLOCK",
    ],
    "module": ["library.work()", "work()", "app.work()"],
}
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
import asyncio, contextlib, copy, dataclasses, functools, heapq, importlib, operator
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
                template = self.random.choice(FORMS[kind])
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
            if line.startswith(("def ", "async def ")):
                lines.append("    " * (depth + 1) + "global count, flag")
        return lines

    def files(self):
        self.forms_left = self.random.randint(0, 1)
        others = [kind for kind in FORMS if kind != "module"]
        library = self.filled("def work():\n BODY", others, 0)
        kinds, self.kinds, self.forms_left = self.kinds, set(), self.random.randint(1, 3)
        main = [line for _ in range(2) for line in self.block(list(FORMS), 0)]
        # Whatever the program has changed shows in its count.
        used = [place for place in COUNTERS if re.search(re.escape(place), "".join(main))]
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

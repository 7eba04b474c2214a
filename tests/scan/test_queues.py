"""What comes out of a queue or a context variable calls a model as what went in does."""

import pytest

from tests.scan.test_not_too_low import scan

PRELUDE = """
import asyncio, contextvars, queue
from openai import OpenAI
class Bot:
    def go(self): OpenAI().chat.completions.create(model="gpt-4o", messages=[])
"""
FIVE = "\nfor _ in range(5): "
PROGRAMS = {
    "queue": f"q = queue.Queue()\nq.put(Bot())\nbot = q.get(){FIVE}bot.go()",
    "pair": f"q = asyncio.Queue()\nq.put_nowait((1, Bot()))\n_, b = q.get_nowait(){FIVE}b.go()",
    "function": f"q = queue.SimpleQueue()\nq.put(Bot().go)\njob = q.get(){FIVE}job()",
    "default": f"v = contextvars.ContextVar('v', default=Bot()){FIVE}v.get().go()",
    "fallback": f"v = contextvars.ContextVar('v')\nv.set(Bot()){FIVE}v.get(None).go()",
    "client": "v = contextvars.ContextVar[OpenAI]('v')\nv.set(OpenAI())"
    f"{FIVE}v.get().responses.create(model='gpt-4o', input='')\nBot()",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_call_counts(name, tmp_path):
    units = scan(tmp_path, PRELUDE + PROGRAMS[name])["units"]
    assert 5 in [unit["bound"]["calls"] for unit in units]


def test_an_object_from_another_start_is_an_unknown(tmp_path):
    source = f"{PRELUDE}v = contextvars.ContextVar('v')\nBot().go(){FIVE}v.get().go()"
    assert "5*calls(" in scan(tmp_path, source)["summary"]["formula"]

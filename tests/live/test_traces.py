"""Trace files, and any real run against the bound and the oracle."""

import asyncio
import io
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calculus import Budget
from calculus.budget.amounts import all_to_whole, to_decimal
from calculus.errors import UsageError
from calculus.workflows import Chat
from tests.live.running import MODEL, boom, idle, validated
from tests.live.test_chat import CLIENTS
from tests.properties.answers import bound, check, excess, vector
from tests.properties.generate import well_typed
from tests.properties.render import render
from tests.properties.strategies import programs

SAVED = Path(__file__).with_name("calc.trace.v1.jsonl")


def test_the_oracle_still_accepts_a_saved_trace():
    (threads,) = validated(SAVED)["runs"]
    end = json.loads(SAVED.read_text("utf-8").splitlines()[-1])
    assert threads[0]["spent"] == vector(end["spend"])


def test_the_oracle_rejects_a_step_over_its_cap(run):
    run("tool a(usd: $1)", idle("a"))
    lines = run.lines
    lines[1]["spend"]["usd"] += 1
    run.trace.write_text("\n".join(map(json.dumps, lines)))
    assert validated(run.trace) is None


def test_the_trace_so_far_is_a_run(run):
    result = run("tool a(usd: $1); tool b", idle("a") | {"b": lambda: validated(run.trace)})
    assert result.results["b"]["runs"][0][0]["spent"]["usd"] == 10**12


@pytest.mark.parametrize("with_text", [False, True])
def test_text_is_left_out_unless_asked_for(run, provider, with_text):
    def leak(step):
        raise ValueError("secret error")

    provider.script = lambda exchange: setattr(exchange, "text", "secret reply")
    chat = Chat(CLIENTS["openai"](provider.url), {"a": "secret prompt"})
    text = "workflow w { call a(model: m, prompt: 99, output: 9); tool b; tool c }"
    run(MODEL + text, {"a": chat, "b": lambda: "secret result", "c": leak}, trace_text=with_text)
    written = run.trace.read_text("utf-8")
    assert written.count("secret") == (3 if with_text else 0)
    assert "secret prompt" not in written


def test_a_trace_that_cannot_be_written(run, tmp_path):
    file = io.StringIO()
    workflow = run.load("tool a(usd: $1); tool b")
    result = workflow.run({"a": lambda: file.close(), "b": boom}, trace=file)
    assert (result.status, result.spend["usd"], result.skipped) == ("failed", 1, ["b"])
    assert result.reason.startswith("the trace could not be written")
    for target in (file, tmp_path, True):
        with pytest.raises(UsageError, match="cannot write"):
            workflow.run({"a": boom, "b": boom}, trace=target)


class Erratic:
    """Handlers for any name, which answer, spend, fail and interleave by the seed alone."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._failures = self._random.choice([0, 0.05, 0.3])

    def __getattr__(self, name):
        return self._handle

    async def _handle(self, step):
        rng = self._random
        for _ in range(rng.randrange(4)):
            await asyncio.sleep(0)
        cap = all_to_whole(step.cap, up=True)
        part = {r: rng.randint(0, n) for r, n in cap.items() if rng.random() < 0.5}
        step.budget.reserve(**to_decimal(part)).settle()
        if rng.random() < self._failures:
            boom()
        return rng.randrange(5) if step.kind == "fanout" else "text" * rng.randrange(3)

    def choose(self, options, state):
        return self._random.choice([*options, *options, None])


@given(programs(well_typed), st.integers(0, 2**32))
def test_any_real_run_keeps_to_its_bound_and_budget(calc, run, program, seed):
    checked, handlers, parent = check(calc, program), Erratic(seed), Budget()
    proved = checked.workflow["verdict"] == "proved"
    result = run(render(program), handlers, partial=not proved, pick=handlers.choose, budget=parent)
    assert not (result.reason or "").startswith("broken")
    assert result.status != "stopped" or not proved
    assert not excess(run.spend, bound(checked))
    assert not excess(run.spend, run.lines[0]["budget"])
    assert {r: parent.spent.get(r, 0) for r in result.spend} == result.spend
    assert not any(parent.held.values())

"""Audit records, made from real runs."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calculus import load as load_workflow
from calculus.formats.decoding import Malformed
from calculus.formats.trace import read_trace
from calculus.run.replay import replay
from tests.certificates.helpers import (
    SOURCE,
    alterations,
    checks,
    failed,
    load,
    only_workflow,
    payload,
    resealed,
    save,
    write_keys,
)
from tests.commands import ROOT
from tests.live.test_traces import Erratic
from tests.properties.generate import well_typed
from tests.properties.render import render
from tests.properties.strategies import programs

HANDLERS = """\
def plan(step): return "a private plan"
def search(step): pass
def paywalled(step): return True
def read(step): pass
def draft(step): pass
def buy(step): pass
"""
STOPPING = "from calculus.workflows import MaxActions\noptions = {'stop': MaxActions(2)}"


@pytest.fixture
def traced(calc):
    def trace(text=SOURCE, extra="", rounds=3):
        calc.write(HANDLERS + extra, "handlers.py")
        flags = ["--handlers", "handlers.py", "--trace", "run.jsonl", "--set", f"rounds={rounds}"]
        result = calc("run", calc.write(text, "ran.wf"), *flags)
        assert result.status < 2, result
        return [json.loads(line) for line in Path("run.jsonl").read_text().splitlines()]

    return trace


@pytest.fixture
def audit(calc):
    calc.write('{"risk": 0.25}', "risk.json")
    flags = ["--run-id", "run-1", "--attach", "risk.json", "-o", "record.json", "--json"]
    return lambda *more: calc("audit", "cert.json", "run.jsonl", *flags, *more)


@pytest.fixture
def record(certify, traced, audit):
    certify()
    traced(extra="options = {'trace_text': True}")
    assert not failed(audit())
    return load("record.json")


def test_a_record_verifies_alone_and_with_its_files(calc, record, verify):
    alone = verify("record.json")
    assert (failed(alone), alone.json["run_id"]) == (set(), "run-1")
    assert {"trace", "attachment", "scope"} <= checks(alone, "not_checked")
    files = ["--trace", "run.jsonl", "--attach", "risk.json", "--source", "a.wf"]
    full = verify("record.json", *files, "--run-id", "run-1", "--lean")
    assert not failed(full)
    assert {"run", "trace", "attachment", "source", "lean"} <= checks(full, "checked")
    assert "no joint claim" in calc("verify", "record.json").out
    assert "private" in Path("run.jsonl").read_text()
    assert "private" not in json.dumps(record)
    flags = ["--trace", "run.jsonl", "--run-id", "run-1", "--attach", "risk.json"]
    assert calc("audit", "cert.json", *flags).out == Path("record.json").read_text()


@pytest.mark.parametrize(
    ("extra", "status"), [(STOPPING, "stopped"), ("def buy(step): 1 / 0", "failed")]
)
def test_a_run_that_ended_early(certify, traced, audit, verify, extra, status):
    certify()
    traced(extra=extra)
    assert not failed(audit())
    assert load("record.json")["predicate"]["run"]["status"] == status
    assert not failed(verify("record.json", "--trace", "run.jsonl"))


def test_a_crash_leaves_a_run(calc, certify, traced, audit, verify):
    certify()
    traced()
    whole = Path("run.jsonl").read_bytes()
    for end in range(whole.index(b"\n"), len(whole) - 1, 11):
        calc.write(whole[:end], "run.jsonl")
        assert not failed(audit()), whole[:end]
    assert load("record.json")["predicate"]["run"]["status"] == "unfinished"
    assert not failed(verify("record.json"))


@settings(max_examples=60)
@given(programs(well_typed), st.integers(0, 2**32))
def test_any_real_run_is_accepted(calc, audit, verify, program, seed):
    path, handlers = calc.write(render(program)), Erratic(seed)
    if calc("check", path).status == 0:
        result = load_workflow(path).run(handlers, pick=handlers.choose, trace="run.jsonl")
        pins = [f"--set={name}={value}" for name, value in result.params.items()]
        assert calc("certify", path, *pins, "-o", "cert.json").status == 0
        assert not failed(audit("--source", path))
        assert not failed(verify("record.json", "--trace", "run.jsonl"))


@pytest.mark.parametrize(
    ("other", "complaint"),
    [
        ({"rounds": 2}, "`rounds` = 2"),
        ({"text": SOURCE.replace("research", "other")}, "does not cover"),
        ({"text": SOURCE.replace("$0.50", "$0.40")}, "other caps"),
        ({"text": SOURCE.replace("$2,", "$3,")}, "another budget"),
        ({"text": SOURCE.replace("tool buy", "tool search")}, "where the workflow has `buy`"),
    ],
)
def test_a_trace_of_another_workflow(certify, traced, audit, other, complaint):
    certify()
    traced(**other)
    result = audit()
    assert (failed(result), complaint in result.out) == ({"run"}, True)
    assert not Path("record.json").exists()


def first_step(lines):
    return next(line for line in lines if "step" in line)


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda lines: first_step(lines)["spend"].update(usd=10**12), "over its cap"),
        (lambda lines: first_step(lines)["spend"].update(usd=0), "add up"),
        (lambda lines: first_step(lines)["spend"].update(usd=-1), "whole number"),
        (lambda lines: first_step(lines).update(thread=7), "not allowed"),
        (lambda lines: first_step(lines).pop("step"), "where the workflow has"),
        (lambda lines: lines.pop(-2), "work undone"),
        (lambda lines: lines.insert(-1, lines[-2]), "not allowed"),
        (lambda lines: lines[-1]["steps"].append("buy"), "do not take"),
        (lambda lines: lines.extend(lines), "follows the closing line"),
        (lambda lines: lines.pop(0), "`schema`"),
        (lambda lines: lines.clear(), "empty"),
    ],
)
def test_an_edited_trace(calc, certify, traced, audit, edit, complaint):
    certify()
    edit(lines := traced())
    calc.write("\n".join(map(json.dumps, lines)), "run.jsonl")
    result = audit()
    assert (result.status, complaint in result.out) == (1, True)


def test_a_false_certificate_is_not_recorded(certify, traced, audit):
    statement, _ = certify(), traced()
    only_workflow(statement)["budget"]["usd"] = "0.1"
    save(resealed(statement), "cert.json")
    assert failed(audit()) == {"bound"}
    assert not Path("record.json").exists()


def test_swapped_files(calc, record, traced, verify):
    traced(extra="def paywalled(step): return False")
    assert failed(verify("record.json", "--trace", "run.jsonl")) == {"trace"}
    calc.write('{"risk": 0.01}', "risk.json")
    for attachment in ("risk.json", "a.wf"):
        assert failed(verify("record.json", "--attach", attachment)) == {"attachment"}
    assert failed(verify("record.json", "--source", "risk.json")) == {"source"}
    assert failed(verify("record.json", "--run-id", "run-2")) == {"run-id"}


def test_any_plain_edit_is_caught(record, verify):
    assert [
        where for where, forged in alterations(record) if not failed(verify(save(forged)))
    ] == []


def test_the_run_is_replayed_whatever_the_digests(record, verify):
    first_step(record["predicate"]["run"]["moves"])["spend"]["calls"] = "2"
    record["predicate"]["run"]["spend"]["calls"] = "3"
    result = verify(save(resealed(record)))
    assert (failed(result), "over its cap" in result.out) == ({"run"}, True)


def test_signed_records(certify, traced, audit, verify):
    for name in ("author", "auditor"):
        write_keys(name)
    certify("--key", "author.pem")
    traced()
    assert failed(audit("--cert-key", "auditor.pub")) == {"signature"}
    assert not failed(audit("--cert-key", "author.pub", "--key", "auditor.pem"))
    assert not failed(verify("record.json", "--key", "auditor.pub", "--cert-key", "author.pub"))
    assert failed(verify("record.json", "--key", "author.pub")) == {"record-signature"}
    assert failed(verify("record.json", "--cert-key", "auditor.pub")) == {"signature"}
    stripped = save(payload(load("record.json")))
    assert failed(verify(stripped, "--key", "auditor.pub")) == {"record-signature"}


@pytest.mark.parametrize(
    "flags",
    [
        *(["-o", name] for name in ("cert.json", "run.jsonl", "risk.json")),
        ["--attach", "absent.json"],
        ["--trace", "risk.json"],
        ["--run-id", " "],
    ],
)
def test_wrong_usage(record, audit, flags):
    before = {path: path.read_bytes() for path in Path().glob("*.json*")}
    assert audit(*flags).status == 2
    assert {path: path.read_bytes() for path in before} == before


def test_a_saved_trace_replays_however_it_was_saved(calc):
    saved = (ROOT / "tests" / "live" / "calc.trace.v1.jsonl").read_text("utf-8")
    trace = read_trace(calc.write("\ufeff" + saved.replace("\n", "\r\n\r\n"), "a.jsonl"))
    steps = [(s.label, s.cap.get("usd")) for s in replay(trace.term, trace.budget, trace)]
    assert steps[:2] == [("plan", 750_000_000), ("search", 250_000_000_000)]
    with pytest.raises(Malformed, match="UTF-8"):
        read_trace(calc.write(saved.encode("utf-16"), "a.jsonl"))

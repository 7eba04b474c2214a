"""Reads a run's trace file, and steps the semantics through it. See `docs/workflows.md`."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from calculus import units
from calculus.core.potential import cap
from calculus.core.semantics import Config, IllegalMove, Move, step
from calculus.core.terms import Call, Term, Tool
from calculus.errors import CalcError, UsageError
from calculus.formats import decoding
from calculus.formats.decoding import Malformed, by_name, items, natural, record, text
from calculus.formats.encoding import same_term

SCHEMA = "calc.trace.v1"
TRACE_BYTES = 256 * 1024 * 1024

_RULES = {
    **dict.fromkeys(("advance", "first", "second", "leave"), ()),
    "spawn": ("added",),
    "perform": ("spend", "added"),
}


class NotARun(CalcError):
    """The trace is well formed, but is not a run of the workflow."""


class TracedMove(NamedTuple):
    thread: int
    move: Move
    label: str | None  # the step's name, for `perform`; a join has none


class Closing(NamedTuple):
    status: str
    reason: str | None
    spend: dict[str, Any]  # as written: dollars are a decimal string
    steps: list[str]
    skipped: list[str]


@dataclass(frozen=True)
class Trace:
    workflow: str
    params: dict[str, int]
    resources: list[str]
    budget: dict[str, int]
    term: Term  # without sites
    moves: list[TracedMove]
    closing: Closing | None  # None if the process died, or is still running
    sha256: str  # of the very bytes that were read

    @property
    def spend(self) -> dict[str, int]:
        """What the moves add up to, for every resource."""
        total = Counter(dict.fromkeys(self.resources, 0))
        for traced in self.moves:
            total.update(traced.move.spend)
        return dict(total)


class PerformedStep(NamedTuple):
    thread: int
    node: Call | Tool  # of the term given to `replay`, so it has its site; it may be a join
    label: str | None
    cap: dict[str, int]
    spend: Mapping[str, int]


def read_trace(path: str | os.PathLike[str]) -> Trace:
    """Raises `UsageError` if the path can't be read, and `Malformed` if it holds no trace."""
    try:
        with open(path, "rb") as file:
            content = file.read(TRACE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    try:
        return _parse(content)
    except Malformed as error:
        raise Malformed(f"{path} is not a {SCHEMA} trace: {error}") from error


def _is_torn(line: str) -> bool:
    """A crash can cut the last line short, which leaves its object open."""
    bare = re.sub(r'"(?:[^"\\]|\\.?)*+"?', "", line)
    return line.startswith("{") and bare.count("{") > bare.count("}")


def _lines(content: bytes) -> Iterator[tuple[str, Any]]:
    if len(content) > TRACE_BYTES:
        raise Malformed(f"it is larger than {TRACE_BYTES >> 20} MiB")
    try:
        lines = content.decode("utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise Malformed("it is not UTF-8 text") from error
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield f"line {number}", decoding.parse_json(line)
        except Malformed as error:
            if not (1 < number == len(lines) and _is_torn(line)):
                raise Malformed(f"line {number}, which must be one object: {error}") from error


def _parse(content: bytes) -> Trace:
    lines = _lines(content)
    if (first := next(lines, None)) is None:
        raise Malformed("it is empty")
    where, header = first
    if decoding.table(header, where).get("schema") != SCHEMA:
        raise Malformed(f"{where} must have the `schema` {SCHEMA}")
    record(header, where, ("schema", "workflow", "params", "resources", "budget", "nodes"))
    resources = items(header["resources"], "resources", text)
    known = set(resources)
    moves, closing = [], None
    for where, line in lines:
        if closing:
            raise Malformed(f"{where} follows the closing line")
        if "status" in decoding.table(line, where):
            closing = _closing(line, where)
        else:
            moves.append(decode_move(line, where, known))
    return Trace(
        text(header["workflow"], "workflow"),
        by_name(header["params"], "params", natural),
        resources,
        decoding.vector(header["budget"], "budget", known),
        decoding.decode_term(header["nodes"], "nodes", known),
        moves,
        closing,
        hashlib.sha256(content).hexdigest(),
    )


def decode_move(
    line: Any, where: str, resources: set[str], amount: decoding.Reader[int] = natural
) -> TracedMove:
    rule: Any = text(decoding.table(line, where).get("rule"), f"{where}: `rule`")
    if rule not in _RULES:
        raise Malformed(f"{where}: `rule` must be one of {', '.join(_RULES)}")
    optional = ("step", "result") if rule == "perform" else ()
    record(line, where, ("thread", "rule", *_RULES[rule]), optional)
    spend = decoding.vector(line.get("spend", {}), f"{where}: spend", resources, amount)
    return TracedMove(
        natural(line["thread"], f"{where}: `thread`"),
        Move(rule, spend, amount(line["added"], f"{where}: `added`") if "added" in line else 0),
        text(line["step"], f"{where}: `step`") if "step" in line else None,
    )


def _closing(line: dict[str, Any], where: str) -> Closing:
    record(line, where, Closing._fields)
    if line["status"] not in ("completed", "stopped", "failed"):
        raise Malformed(f"{where}: `status` must be completed, stopped or failed")
    return Closing(
        line["status"],
        None if line["reason"] is None else text(line["reason"], f"{where}: `reason`"),
        decoding.table(line["spend"], f"{where}: `spend`"),
        items(line["steps"], f"{where}: steps", text),
        items(line["skipped"], f"{where}: skipped", text),
    )


def replay(term: Term, budget: Mapping[str, int], trace: Trace) -> Iterator[PerformedStep]:
    """Each step that the trace performs. Raises `NotARun`, so read it to its end."""
    if not same_term(term, trace.term):
        raise NotARun(f"the trace of {trace.workflow[:60]!r} is of other steps or other caps")
    if dict(budget) != trace.budget:
        raise NotARun("the trace is of a run under another budget")
    config = Config(term, budget)
    for number, (thread, move, label) in enumerate(trace.moves, 1):
        performed = None
        if move.rule == "perform" and thread < len(config.threads):
            stack, ctx, _, _ = config.threads[thread]
            if stack and isinstance(node := stack[0], (Call, Tool)):
                performed = PerformedStep(thread, node, label, cap(node, ctx), move.spend)
                _require_within_cap(performed, number)
        try:
            step(config, thread, move)
        except IllegalMove as error:
            raise NotARun(f"move {number} of the trace is not allowed: {error}") from error
        if performed:
            yield performed
    completed = trace.closing and trace.closing.status == "completed"
    if completed and any(thread.stack for thread in config.threads):
        raise NotARun("the trace says that the run completed, but its moves leave work undone")


def _require_within_cap(performed: PerformedStep, number: int) -> None:
    """`step` would refuse it too, but in picodollars."""
    for resource, amount in performed.spend.items():
        if amount > (most := performed.cap.get(resource, 0)):
            spent, limit = (units.quantity(resource, n) for n in (amount, most))
            raise NotARun(f"move {number} of the trace spends {spent}, over its cap of {limit}")

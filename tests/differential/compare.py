"""Puts one generated program to Python and to Lean, and fails where they differ."""

import copy
from collections import Counter

from calculus import formula
from calculus.check.verdicts import check
from calculus.core import checker
from calculus.core.potential import cap, potential
from calculus.core.semantics import Config, IllegalMove, refusal, step
from calculus.core.terms import Call, Tool, postorder
from calculus.formats.encoding import encode_move, encode_term
from calculus.run.simulate import simulate
from calculus.syntax.program import Program
from calculus.syntax.source import Source
from tests.differential import corrupt, oracle, surface
from tests.properties.amounts import valuations
from tests.properties.answers import excess
from tests.properties.choices import seeded
from tests.properties.generate import exact, parametric, well_typed
from tests.properties.model import Repeat
from tests.properties.render import render
from tests.properties.traces import AnyRun

GENERATORS = (well_typed, well_typed, exact, parametric)


class Disagreement(AssertionError):
    """Its arguments are the subject, the two answers and the program."""


def compare_seed(seed, runs):
    choices = seeded(seed)
    return compare(choices.pick(GENERATORS)(choices), choices, runs)


def compare(program, choices, runs):
    """Returns counts of what was compared. `runs` real traces are made, and two damaged ones."""
    values, text = choices.pick(valuations(program)), render(program)
    resources = program.all_resources

    def agree(subject, python, lean):
        if python != lean:
            raise Disagreement(subject, f"Python: {python}", f"Lean: {lean}", f"{values}\n{text}")

    def bounds(term):
        found = checker.bound(checker.summarise(term))
        return {r: formula.substitute(found.get(r, 0), values) for r in resources}

    parsed = Program(Source(text), values)
    (outcome,) = check(parsed).outcomes
    term, limits = outcome.workflow.term, parsed.limits(outcome.workflow)
    request = surface.request(program, values)
    lean = oracle.ask(**request, potential=True)
    agree("verdict", outcome.verdict, "proved" if lean["accepted"] else "rejected")
    agree("bound", outcome.bound if lean["grants_hold"] else bounds(term), lean["bound"])
    if not lean["grants_hold"]:  # what is reported must then cover the term with no grants at all
        nodes = [node | {"grant": {}} if "grant" in node else node for node in request["nodes"]]
        needs = oracle.ask(**request | {"nodes": nodes})["bound"]
        agree("bound, where a grant fails", {}, excess(needs, outcome.bound))
    vast = _with_vast_counts(program, choices)
    vast_term = Program(Source(render(vast)), values).workflow("main").term
    agree(
        "bound of vast loops",
        bounds(vast_term),
        oracle.ask(**surface.request(vast, values))["bound"],
    )
    agree("potential", {r: potential(term, 0, r) for r in resources}, lean["potential"])
    if values:
        agree("formula", bounds(Program(Source(text)).workflow("main").term), lean["bound"])

    makers = (_interpreted, _interleaved)
    made = [makers[n % 2](term, choices) for n in range(runs)]
    real = [trace for trace, _ in made]
    prefix = real[-1][: choices.below(len(real[-1]))]
    illegal = corrupt.illegal(choices.pick(real), term, resources, choices)
    traces = [*real, prefix, corrupt.shuffled(choices.pick(real), choices), illegal]
    encoded = [[encode_move(*move) for move in trace] for trace in traces]
    core = oracle.ask(resources=resources, nodes=encode_term(term), budget=limits, traces=encoded)
    agree("the core term", (core["accepted"], core["bound"]), (lean["accepted"], lean["bound"]))
    for (_, spend), threads in zip(made, core["runs"], strict=False):
        agree(
            "a real trace", {r: spend.get(r, 0) for r in resources}, threads and threads[0]["spent"]
        )
    for trace, threads in zip(traces, core["runs"], strict=True):
        agree("the end of a trace", _replay(term, limits, resources, trace), threads)
    agree("an illegal trace", None, core["runs"][-1])

    used = {type(node).__name__.lower() for node in postorder(term)}
    used |= {getattr(s, "form", None) for s in program.all_statements} - {None}
    return Counter(
        dict.fromkeys(["programs", outcome.verdict, *(f"with {form}" for form in used)], 1),
        real_traces=runs,
        moves=sum(map(len, real)),
        damaged_traces=2,
        rejected_traces=core["runs"].count(None),
    )


def _with_vast_counts(program, choices):
    vast = copy.deepcopy(program)
    for statement in vast.all_statements:
        if isinstance(statement, Repeat):
            statement.count = 10**18 + choices.below(1000)
    return vast


def _interpreted(term, choices):
    trace = []
    run = simulate(term, None, AnyRun(choices), lambda index, move, _: trace.append((index, move)))
    return trace, run.spend


def _interleaved(term, choices):
    config, trace = Config(term), []
    for made in AnyRun(choices).moves(config):
        step(config, *made)
        trace.append(made)
    return trace, config.spent[0]


def _replay(term, limits, resources, trace):
    """What the oracle says of each thread at the end of a trace; None if it is no run."""
    config = Config(term, limits)
    try:
        for made in trace:
            step(config, *made)
    except IllegalMove:
        return None
    return [
        {
            "spent": {r: config.spent[index].get(r, 0) for r in resources},
            "ctx": ctx,
            "finished": stack is None,
            "refused": stack is not None
            and isinstance(stack[0], Call | Tool)
            and refusal(config, index, cap(stack[0], ctx)) is not None,
        }
        for index, (stack, ctx, _, _) in enumerate(config.threads)
    ]

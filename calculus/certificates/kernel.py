"""Has Lean's kernel prove a certificate's claims. Only numbers pass from them into the text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from calculus.certificates.arithmetic import work
from calculus.certificates.certificate import Claim
from calculus.certificates.toolchain import ROOT_MODULE, Lean, LeanUnavailable
from calculus.core.resources import Amount, whole
from calculus.core.terms import Branch, Call, Delegate, Loop, Seq, Term, Tool, children, postorder
from calculus.formats.encoding import merged

AXIOMS = ("propext", "Quot.sound")
WORK = 500_000  # nodes times resources
_NODES_IN_A_DEFINITION = 32  # a deep expression is slow to elaborate, and so are many small ones

_PREAMBLE = f"""import {ROOT_MODULE}
open Calculus
set_option autoImplicit false
set_option maxHeartbeats 0
set_option maxRecDepth 1000000
"""


class Answer(NamedTuple):
    version: str
    refusal: str | None  # None if every claim is proved


def _number(amount: Amount) -> str:
    return f"(nat_lit {whole(amount):d})"


def _definitions(claim: Claim, prefix: str) -> Iterator[str]:
    """One for each shared part, so the text is no larger than the certificate."""
    numbers = {resource: number for number, resource in enumerate(claim.resources)}

    def vector(amounts: Mapping[str, Amount]) -> str:
        entries = (f"(Vector.entry {_number(numbers[r])} {_number(n)} " for r, n in amounts.items())
        return "".join(entries) + "Vector.empty" + ")" * len(amounts)

    def construct(node: Term) -> str:
        match node:
            case Call(cost, rate, prompt, output, window):
                most = "(@none Nat)" if window is None else f"(@some Nat {_number(window)})"
                sizes = f"{_number(prompt)} {_number(output)} {most}"
                return f"call {vector(cost)} {vector(rate)} {sizes}"
            case Tool(cost, result):
                return f"tool {vector(cost)} {_number(result)}"
            case Seq() | Branch():
                return "seq" if isinstance(node, Seq) else "branch"
            case Loop(count):
                return f"loop {_number(count)}"
            case Delegate(grant, result):
                given = "none" if grant is None else f"(some {vector(grant)})"
                return f"delegate {given} {_number(result)}"
        return "skip"

    (term,) = merged(claim.term)
    order = postorder(term)
    uses = Counter(child for node in order for child in children(node))
    written: dict[Term, tuple[str, int]] = {}
    for position, node in enumerate(order):
        parts = [written[child] for child in children(node)]
        text = " ".join([f"Term.{construct(node)}", *(part for part, _ in parts)])
        size = 1 + sum(size for _, size in parts)
        if uses[node] != 1 or size >= _NODES_IN_A_DEFINITION:
            name = f"{prefix}_term" if node is term else f"{prefix}_{position}"
            yield f"noncomputable def {name} : Term := {text}"
            written[node] = name, 0
        else:
            written[node] = f"({text})", size
    finite = {resource: most for resource, most in claim.bound.items() if most is not None}
    yield (
        f"theorem {prefix} : Certified {prefix}_term {vector(claim.budget)} {vector(finite)} :=\n"
        "  certified_of_confirms (by decide +kernel)"
    )


def lean_text(claims: Sequence[Claim]) -> str:
    names = [f"claim{number}" for number in range(len(claims))]
    lines = [line for pair in zip(claims, names, strict=True) for line in _definitions(*pair)]
    return _PREAMBLE + "\n".join([*lines, *(f"#print axioms {name}" for name in names), ""])


def prove(claims: Sequence[Claim]) -> Answer:
    """Raises `LeanUnavailable` if there is no answer either way."""
    if work(claims) > WORK:
        raise LeanUnavailable(f"`--lean` takes at most {WORK:,} nodes times resources")
    lean = Lean()
    done = lean.check(lean_text(claims))
    if done.returncode:
        if not (error := re.search(r"error\S*: (.*)", done.stdout)):
            raise LeanUnavailable(f"Lean ended with status {done.returncode}, and no answer")
        return Answer(lean.version, error[1][:200])
    return Answer(lean.version, axiom_fault(done.stdout, len(claims)))


def axiom_fault(output: str, theorems: int) -> str | None:
    """A theorem counts only if Lean names it, along with no axiom but the two that we allow."""
    listed = dict(re.findall(r"^'claim(\d+)' depends on axioms: \[([^]]*)\]", output, re.MULTILINE))
    if listed.keys() != set(map(str, range(theorems))):
        return "it did not list each theorem's axioms"
    used = {axiom.strip() for axioms in listed.values() for axiom in axioms.split(",")}
    return f"the proof uses {', '.join(extra)}" if (extra := sorted(used - {*AXIOMS})) else None

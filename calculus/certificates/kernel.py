"""Translates a certificate's claims into Lean theorems, and has Lean's kernel prove them.

Only numbers pass from a certificate into the Lean text, so a certificate can't inject code.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import assert_never

from calculus.certificates.arithmetic import work
from calculus.certificates.toolchain import ROOT_MODULE, Lean, LeanUnavailable
from calculus.core import terms
from calculus.core.resources import Amount, whole
from calculus.core.terms import Term, children, postorder
from calculus.formats.certificate import Claim
from calculus.formats.encoding import share_subterms

AXIOMS = ("propext", "Quot.sound")
WORK = 500_000  # nodes times resources
_NODES_IN_A_DEFINITION = 32  # a deep expression is slow to elaborate, and so are many small ones

_PREAMBLE = f"""import {ROOT_MODULE}
open Calculus
set_option autoImplicit false
set_option maxHeartbeats 0
set_option maxRecDepth 1000000
"""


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
            case terms.Call(cost, rate, prompt, output, window):
                most = "(@none Nat)" if window is None else f"(@some Nat {_number(window)})"
                sizes = f"{_number(prompt)} {_number(output)} {most}"
                return f"call {vector(cost)} {vector(rate)} {sizes}"
            case terms.Tool(cost, result):
                return f"tool {vector(cost)} {_number(result)}"
            case terms.Skip():
                return "skip"
            case terms.Seq():
                return "seq"
            case terms.Branch():
                return "branch"
            case terms.Loop(count):
                return f"loop {_number(count)}"
            case terms.Delegate(grant, result):
                given = "none" if grant is None else f"(some {vector(grant)})"
                return f"delegate {given} {_number(result)}"
            case _:
                assert_never(node)

    (term,) = share_subterms(claim.term)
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


def prove(claims: Sequence[Claim]) -> tuple[str, str | None]:
    """Lean's version, and why it rejects the claims if it does. Raises `LeanUnavailable`."""
    if work(claims) > WORK:
        raise LeanUnavailable(f"`--lean` takes at most {WORK:,} nodes times resources")
    lean = Lean()
    done = lean.check(lean_text(claims))
    if done.returncode:
        if not (error := re.search(r"error\S*: (.*)", done.stdout)):
            raise LeanUnavailable(f"Lean ended with status {done.returncode}, and no answer")
        return lean.version, error[1][:200]
    return lean.version, axiom_fault(done.stdout, len(claims))


def axiom_fault(output: str, theorems: int) -> str | None:
    """A theorem counts only if Lean names it, along with no axiom but the two that we allow."""
    listed = dict(re.findall(r"^'claim(\d+)' depends on axioms: \[([^]]*)\]", output, re.MULTILINE))
    if listed.keys() != set(map(str, range(theorems))):
        return "it did not list each theorem's axioms"
    used = {axiom.strip() for axioms in listed.values() for axiom in axioms.split(",")}
    return f"the proof uses {', '.join(extra)}" if (extra := sorted(used - {*AXIOMS})) else None

"""What certifying a `.wf` file and certifying Python code have in common."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import assert_never

from calculus import __version__
from calculus.certificates.toolchain import pinned_toolchain
from calculus.core.resources import Amount
from calculus.core.terms import Branch, Call, Delegate, Loop, Seq, Skip, Term, Tool, postorder
from calculus.diagnostics import Diagnostic
from calculus.errors import CalcError
from calculus.formats.certificate import Versions
from calculus.syntax.source import Source

CAPS_ASSUMPTION = "each step keeps to its caps, and spends nothing that it has no cap for"


class NotCertifiable(CalcError):
    """The source does not check, or has no finite bound."""

    def __init__(
        self, reason: str, diagnostics: Iterable[Diagnostic] = (), source: Source | None = None
    ) -> None:
        super().__init__(reason)
        self.diagnostics, self.source = list(diagnostics), source


def installed_versions() -> Versions:
    from importlib.metadata import version

    return Versions(__version__, version("genai-prices"), pinned_toolchain())


def amounts_in(term: Term) -> Iterator[Amount]:
    for node in postorder(term):
        match node:
            case Call(cost, rate, prompt, output, window):
                yield from (*cost.values(), *rate.values(), prompt, output, window or 0)
            case Tool(vector, result) | Delegate(vector, result):
                yield from (*(vector or {}).values(), result)
            case Loop(count):
                yield count
            case Skip() | Seq() | Branch():
                pass
            case _:
                assert_never(node)

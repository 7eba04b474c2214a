"""Gets a refusal through an SDK to its caller, at once and with its type."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cache

from calculus.errors import BudgetExceeded
from calculus.guarding.charger import Charger

# These SDKs retry any other exception from their transport, and then report a connection error.
_SDK_ERRORS = {"openai": "OpenAIError", "anthropic": "AnthropicError"}


def refused(refusal: BudgetExceeded, concerned: Sequence[Charger]) -> BudgetExceeded:
    """Notes the refusal, and gives it a type that the loaded SDKs let through."""
    for charger in concerned:
        charger.refusal = charger.refusal or refusal
    found = (getattr(sys.modules.get(sdk), name, None) for sdk, name in _SDK_ERRORS.items())
    bases = tuple(base for base in found if base and not isinstance(refusal, base))
    if not bases:
        return refusal
    kind: type = type(refusal)
    converted = _with_bases(kind, bases)(*refusal.args)
    vars(converted).update(vars(refusal))
    return converted


@cache
def _with_bases(kind: type[BudgetExceeded], bases: tuple[type, ...]) -> type[BudgetExceeded]:
    def pickled(self: BudgetExceeded) -> object:
        return kind, self.args, vars(self)

    return type(
        kind.__name__, (kind, *bases), {"__module__": kind.__module__, "__reduce__": pickled}
    )

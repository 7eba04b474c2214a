"""Tracks the active guards, and decides which of them pay for a request."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextvars import ContextVar
from functools import cache

from calculus.errors import BudgetExceeded
from calculus.guarding.charger import Charger, paying
from calculus.providers.routes import Route

everywhere: list[Charger] = []
in_context: ContextVar[tuple[Charger, ...]] = ContextVar("guards", default=())
"""Innermost first. A task or thread can outlive some of them."""

# These SDKs retry any other exception from their transport, and then report a connection error.
_SDK_ERRORS = {"openai": "OpenAIError", "anthropic": "AnthropicError"}


def chargers(*, required: bool = True) -> Sequence[Charger]:
    """The guards of the calling code. `required` is false if something else pays already."""
    if len(others := everywhere[::-1]) < 2:
        return others
    if own := [charger for charger in in_context.get() if charger in others]:
        return own
    if len(paying(others)) <= 1:
        return others
    if not required:
        return ()
    raise refused(
        BudgetExceeded(
            "several guards are active, and this request comes from a thread that belongs to none; "
            "start the thread's work with `contextvars.copy_context().run`"
        ),
        others,
    )


def charging(found: Sequence[Charger], route: Route) -> list[Charger]:
    """The guards that charge for `route`, as their `allow` does not exempt it."""
    return [c for c in found if not (route.host in c.allow or route.path.endswith(c.allow))]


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

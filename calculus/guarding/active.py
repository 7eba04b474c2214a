"""Tracks the active guards, and decides which of them pay for a request."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar

from calculus.errors import BudgetExceeded
from calculus.guarding.charger import Charger, paying
from calculus.guarding.refusals import refused
from calculus.providers.routes import Route

everywhere: list[Charger] = []
in_context: ContextVar[tuple[Charger, ...]] = ContextVar("guards", default=())
"""Innermost first. A task or thread can outlive some of them."""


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


def is_guarded() -> bool:
    """Whether a guard may charge or refuse a request from the calling code."""
    return bool(everywhere)


def charging(found: Sequence[Charger], route: Route) -> list[Charger]:
    """The guards that charge for `route`, as their `allow` does not exempt it."""
    return [c for c in found if not (route.host in c.allow or route.path.endswith(c.allow))]

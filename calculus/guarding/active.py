"""Decides which guards pay for a request, and refuses one whose owner can't be known."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, fields

from calculus.errors import BudgetExceeded
from calculus.guarding import blocks, queues
from calculus.guarding.blocks import Block, Blocks
from calculus.guarding.charger import Charger, paying, warn
from calculus.guarding.refusals import refused
from calculus.providers.routes import Route

process_wide: list[Block] = []  # these pay for every request
open_blocks: dict[Block, bool] = {}  # the others, and whether each is at a script's top level
_earlier_payers: weakref.WeakKeyDictionary[threading.Thread, set[object]]
_earlier_payers = weakref.WeakKeyDictionary()  # of top-level guards, in each thread's lifetime

_NO_OWNER = (
    "this request belongs to none of the active guards; make it inside `with guard(budget):`, "
    "with the budget that should pay"
)


@dataclass(eq=False)
class _MayOwn(Charger):
    """A guard that may own a request, and so can neither charge it nor let it go."""

    reason: str = ""


def owners() -> Blocks:
    """The blocks that the calling code's requests belong to, innermost first."""
    found = blocks.current() or (_presumed() if open_blocks else ())
    return (*found, *process_wide) if process_wide else found


def chargers(*, required: bool = True) -> Sequence[Charger]:
    """The guards of the calling code. `required` is false if something else pays already."""
    queues.note_request()
    return [
        _may_own(block.charger, block.refusal) if block.refusal else block.charger
        for block in owners()
        if required or not block.refusal
    ]


def is_guarded() -> bool:
    """Whether a guard may charge or refuse a request from the calling code."""
    return bool(owners())


def charging(found: Sequence[Charger], route: Route) -> list[Charger]:
    """The guards that charge for `route`, as their `allow` does not exempt it."""
    kept = []
    for charger in found:
        if route.host in charger.allow or route.path.endswith(charger.allow):
            continue
        if not isinstance(charger, _MayOwn):
            kept.append(charger)
        elif charger.account.limited or charger.account.deadline:
            raise refused(BudgetExceeded(charger.reason), [block.charger for block in process_wide])
        else:
            warn(f"a request is not counted: {charger.reason}")
    return kept


def _may_own(charger: Charger, reason: str) -> Charger:
    return _MayOwn(**{f.name: getattr(charger, f.name) for f in fields(Charger)}, reason=reason)


def _presumed() -> Blocks:
    """The owners of code that is under no guard while others are open.

    A script with one budget owns its threads, even those that it started before its guard.
    Anywhere else, the code may be working for any of the open guards, or for none.
    """
    candidates = open_blocks.copy()
    found = tuple(reversed(candidates))
    if process_wide and all(block.refusal for block in found):
        return ()
    if all(candidates.values()):
        if len(paying([block.charger for block in found])) > 1:
            reason = f"several guards are active, and {_NO_OWNER}"
            return tuple(block.refusing(reason) for block in found)
        if _earlier_payers.get(threading.current_thread(), set()) <= {b.root for b in found}:
            return found
    return tuple(block.refusing(_NO_OWNER) for block in found)


def close(block: Block) -> None:
    """Ends a block. Work that started in it stays under it."""
    block.ended = blocks.clock()
    if block in process_wide:
        process_wide.remove(block)
    elif open_blocks.pop(block, False):
        for thread in threading.enumerate():
            if thread is not threading.main_thread():
                payers = _earlier_payers.setdefault(thread, set())
                if len(payers) < 2:  # two are enough to rule out any one
                    payers.add(block.root)


if hasattr(os, "register_at_fork"):  # a child has only the guards of the code that forked it
    os.register_at_fork(after_in_child=open_blocks.clear)

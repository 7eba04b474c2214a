"""Carries guards through `queue.Queue` and `asyncio.Queue`, to the worker that takes each job.

Otherwise a worker would charge every job to the guard that it happened to start under, or to none.
"""

from __future__ import annotations

import sys
from collections import deque
from contextvars import ContextVar
from typing import Any, NamedTuple

from calculus.guarding import blocks, callers
from calculus.guarding.blocks import Blocks
from calculus.guarding.patches import Patch

_SHARED = (
    "this request comes from a worker that started under one guard, and took a job from outside "
    "it; put the job inside `with guard(budget):`"
)


class _Owners:
    """Who put each item that is in a queue. It is kept on the queue, and used under its lock."""

    def __init__(self) -> None:
        self.by_item: dict[int, deque[tuple[object, Blocks]]] = {}
        self.last_unguarded = 0  # when code under no guard last put one


class _Job(NamedTuple):
    """The last item that a worker took."""

    worker: int
    queue: int
    item: object
    owners: Blocks
    own: Blocks  # what the worker was under before it took any


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def _put(original: Any, self: Any, item: Any) -> None:
    original(self, item)
    known = vars(self).get("_calc_owners") or vars(self).setdefault("_calc_owners", _Owners())
    job = _job.get()
    # Putting an item back, as into a pool of clients, does not make it ours.
    is_return = job and job.queue == id(self) and job.item is item
    if owners := job.owners if job and is_return else blocks.current():
        known.by_item.setdefault(id(item), deque()).append((item, owners))
    elif not is_return:
        known.last_unguarded = blocks.clock()


def _get(original: Any, self: Any) -> Any:
    item, known = original(self), vars(self).get("_calc_owners") or _Owners()
    owners: Blocks = ()
    if waiting := known.by_item.get(id(item)):
        _, owners = waiting.popleft()
        if not waiting:
            del known.by_item[id(item)]
    worker, own, job = id(blocks.runner()), blocks.in_context.get(), _job.get()
    if job and job.worker == worker:
        if job.queue != id(self) and (not owners or owners == own):
            return item  # the job goes on, and has used a queue of its own
        if not any(block.entered_by == worker and not block.ended for block in own):
            own = job.own
    if owners or own or job:
        _job.set(_Job(worker, id(self), item, owners, own))
        if _is_worker(worker):
            blocks.in_context.set(_working_for(own, owners, known.last_unguarded))
    return item


def _is_worker(running: int) -> bool:
    """False for code whose owner is settled, and for a main line, which collects results."""
    in_own_block = any(b.entered_by == running and not b.ended for b in blocks.in_context.get())
    return not (in_own_block or blocks.on_stack() or callers.is_top_level(sys._getframe()))


def _working_for(own: Blocks, owners: Blocks, last_unguarded: int) -> Blocks:
    if not own:
        return owners
    inner = own[0]
    if not owners:
        is_foreign = inner.ended is not None and inner.ended < last_unguarded
    elif any(block.charger.account.identity == inner.charger.account.identity for block in owners):
        return own if inner in owners else owners  # a result from its own work changes nothing
    elif inner.ended is not None:
        return owners
    else:
        is_foreign = not set(owners) <= set(own)
    return (inner.refusing(_SHARED),) if is_foreign else own


PATCHES = [
    Patch(module, f"{kind}.{method}", replacement)
    for module in ("queue", "asyncio.queues")
    for kind in ("Queue", "PriorityQueue")
    for method, replacement in (("_put", _put), ("_get", _get))
]

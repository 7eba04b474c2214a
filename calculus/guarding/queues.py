"""Carries guards through `queue.Queue` and `asyncio.Queue`, to the worker that takes each job.

Otherwise a worker would charge every job to the guard that it happened to start under, or to none.
A queue can also carry messages, or be drained in batches. Where that leaves the owner in doubt,
the worker's requests are refused.
"""

from __future__ import annotations

import sys
from collections import deque
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from calculus.guarding import blocks, callers
from calculus.guarding.blocks import Blocks
from calculus.guarding.patches import Patch

_IN_DOUBT = (
    "this request comes from code that has taken more than one owner's items from a queue; make it "
    "inside `with guard(budget):`, with the budget that should pay"
)


class _Owners:
    """Who put each item that is in a queue. It is kept on the queue, and used under its lock."""

    def __init__(self) -> None:
        self.by_item: dict[int, deque[tuple[object, Blocks]]] = {}
        self.last_unguarded = 0  # when code under no guard last put one


@dataclass
class _Job:
    """The last item that a worker took."""

    worker: int
    queue: int
    item: object
    owners: Blocks
    own: Blocks  # what the worker was under before it took any
    inferred: Blocks = ()  # what it is under now, if that differs
    has_asked: bool = False  # it has made a model request since, so it is not gathering a batch


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def inferred() -> Blocks:
    """The blocks that the calling code is under only because of an item that it took."""
    return job.inferred if (job := _job.get()) else ()


def note_request() -> None:
    if job := _job.get():
        job.has_asked = True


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
    running: Any = blocks.runner()
    if hasattr(running, "get_coro") and getattr(running.get_coro(), "__name__", "") == "get":
        for task, context in callers.awaiting(running):  # as `wait_for(jobs.get(), …)` has it
            context.run(_take, task, _Job(id(task), id(self), item, owners, ()), known)
    else:
        _take(running, _Job(id(running), id(self), item, owners, ()), known)
    return item


def _take(worker: object, job: _Job, known: _Owners) -> None:
    now, last = blocks.in_context.get(), _job.get()
    is_in_own_block = any(block.entered_by == job.worker and not block.ended for block in now)
    last = last if last and last.worker == job.worker else None
    if last and last.queue != job.queue and (not job.owners or job.owners == now):
        return  # the last job goes on, and has used a queue of its own
    if not (job.owners or now or last):
        return
    job.own = last.own if last and not is_in_own_block else now
    _job.set(job)
    # A program's main line takes results from a queue, and not jobs.
    if is_in_own_block or blocks.on_stack() or callers.is_top_level(worker, sys._getframe()):
        return
    wanted = _working_for(job.own, job.owners, known.last_unguarded)
    is_batch = now and last and last.inferred and not last.has_asked
    if is_batch and (now[0].refusal or not wanted or wanted[0].payer != now[0].payer):
        wanted = (now[0].refusing(_IN_DOUBT),)
    job.inferred = tuple(block for block in wanted if block not in job.own)
    blocks.in_context.set(wanted)


def _working_for(own: Blocks, owners: Blocks, last_unguarded: int) -> Blocks:
    """The blocks of a worker that started under `own`, and has taken an item of `owners`."""
    if not own:
        return owners
    inner = own[0]
    if not owners:
        is_foreign = inner.ended is not None and inner.ended < last_unguarded
    elif inner in owners:  # a result from its own work
        return own
    elif inner.payer == owners[0].payer or (inner.ended and inner.root == owners[0].root):
        return owners
    else:
        is_foreign = not set(owners) <= set(own)
    return (inner.refusing(_IN_DOUBT),) if is_foreign else own


PATCHES = [
    Patch(module, f"{kind}.{method}", replacement)
    for module in ("queue", "asyncio.queues")
    for kind in ("Queue", "PriorityQueue")
    for method, replacement in (("_put", _put), ("_get", _get))
]

"""Helpers for waiting on a budget without blocking an event loop."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

_T = TypeVar("_T")


def pauses(seconds: float) -> Iterator[float]:
    """Growing pauses that end after `seconds`. Polling also sees what other processes release."""
    end, pause = time.monotonic() + seconds, 0.001
    while (left := end - time.monotonic()) > 0:
        yield min(pause, left)
        pause = min(pause * 1.5, 0.05)


async def off_loop(
    blocking: bool, work: Callable[[], _T], undo: Callable[[_T], object] | None = None
) -> _T:
    """Runs `work` in a thread if it blocks. It runs to its end even if the caller is cancelled,
    and its result then goes to `undo`."""
    if not blocking:
        return work()
    import asyncio
    import contextvars

    loop = asyncio.get_running_loop()
    future = loop.run_in_executor(None, contextvars.copy_context().run, work)

    def abandon(done: asyncio.Future[_T]) -> None:
        if not done.cancelled() and done.exception() is None and undo:
            # Not in the loop's executor, which takes no work once the loop is shutting down.
            threading.Thread(target=undo, args=(done.result(),)).start()

    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        future.add_done_callback(abandon)
        raise

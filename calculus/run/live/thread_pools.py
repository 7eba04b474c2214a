"""Keeps the guard on work that an interrupted async handler leaves running in a thread pool."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from calculus.guarding.charger import Charger
from calculus.guarding.guard import activated

_unfinished: ContextVar[set[Future[Any]] | None] = ContextVar("unfinished", default=None)


@cache
def _watch_pools() -> None:
    """Patches thread pools to report what a task submits, which asyncio does not tell."""
    submit: Any = ThreadPoolExecutor.submit

    @wraps(submit)
    def watched(*args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = submit(*args, **kwargs)
        if (unfinished := _unfinished.get()) is not None:
            unfinished.add(future)
            future.add_done_callback(unfinished.discard)
        return future

    ThreadPoolExecutor.submit = watched  # type: ignore[method-assign]


@contextmanager
def guarding_abandoned(charger: Charger) -> Iterator[None]:
    """If the block is interrupted, `charger` stays active until its work in thread pools ends."""
    _watch_pools()
    unfinished: set[Future[Any]] = set()
    token = _unfinished.set(unfinished)
    try:
        yield
    except (asyncio.CancelledError, TimeoutError):
        for future in unfinished.copy():
            _guard_until_done(future, charger)
        raise
    finally:
        _unfinished.reset(token)


def _guard_until_done(future: Future[Any], charger: Charger) -> None:
    guarding = ExitStack()
    guarding.enter_context(activated(charger))
    future.add_done_callback(lambda _: guarding.close())

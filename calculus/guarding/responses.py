"""Keeps a web response's streamed body and background tasks under the guards that made them.

A framework runs those after the handler has returned, and so after its `with guard(…)` has ended.
"""

from __future__ import annotations

import weakref
from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from typing import Any, Self

from calculus.guarding import blocks, threads
from calculus.guarding.blocks import Blocks, Under
from calculus.guarding.patches import Patch


def _later() -> Blocks:
    """The current blocks, which are about to be given work that outlasts them."""
    for block in (owners := blocks.current()):
        block.has_later_work = True
    return owners


def _settle_abandoned(owners: Blocks) -> None:
    """A client that disconnects leaves the body, and any stream that it was reading, half read."""
    for block in owners:
        if block.ended:
            block.settle_abandoned()


def _under(owners: Blocks) -> Under:
    return Under(both := blocks.merged(owners, blocks.current()), pinned=both)


class GuardedBody:
    """An iterable whose every step, and `close`, runs under the guards that it was made under."""

    def __init__(self, body: Iterable[Any]) -> None:
        self._body, self._owners = body, _later()
        self._parts: Iterator[Any] | None = None
        weakref.finalize(self, _settle_abandoned, self._owners)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        with _under(self._owners):
            if self._parts is None:
                self._parts = iter(self._body)
            return next(self._parts)

    def close(self) -> None:
        with _under(self._owners):
            if close := getattr(self._body, "close", None):
                close()


class _GuardedAsyncBody:
    def __init__(self, body: AsyncIterable[Any]) -> None:
        self._parts, self._owners = aiter(body), _later()
        weakref.finalize(self, _settle_abandoned, self._owners)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        with _under(self._owners):
            return await anext(self._parts)

    async def aclose(self) -> None:
        with _under(self._owners):
            if aclose := getattr(self._parts, "aclose", None):
                await aclose()


def _guarded_call(function: Callable[..., Any], is_async: bool = False) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        with _under(owners):
            return function(*args, **kwargs)

    async def acall(*args: Any, **kwargs: Any) -> Any:
        with _under(owners):
            return await function(*args, **kwargs)

    return function if not (owners := _later()) else acall if is_async else call


def _guarding(attribute: str) -> Callable[..., None]:
    """A replacement for the method that gives a response its body, as this attribute."""

    def replacement(original: Any, self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        body = getattr(self, attribute, None)
        if not blocks.current() or getattr(self, "direct_passthrough", False):  # a file
            return
        if isinstance(body, AsyncIterable):
            setattr(self, attribute, _GuardedAsyncBody(body))
        elif isinstance(body, Iterable) and not isinstance(body, (list, tuple)):
            setattr(self, attribute, GuardedBody(body))

    return replacement


def _background_task(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> None:
    original(self, *args, **kwargs)
    self.func = _guarded_call(self.func, self.is_async)


def _call_on_close(original: Any, self: Any, func: Any) -> Any:
    original(self, _guarded_call(func))
    return func


PATCHES = [
    Patch("starlette.responses", "StreamingResponse.__init__", _guarding("body_iterator")),
    Patch("starlette.background", "BackgroundTask.__init__", _background_task),
    Patch("sse_starlette.sse", "EventSourceResponse.__init__", _guarding("body_iterator")),
    Patch("werkzeug.wrappers.response", "Response.__init__", _guarding("response")),
    Patch("werkzeug.wrappers.response", "Response.call_on_close", _call_on_close),
    Patch(
        "django.http.response",
        "StreamingHttpResponse._set_streaming_content",
        _guarding("_iterator"),
    ),
    # Through these, a connection's next request would inherit this one's context.
    *(
        Patch(f"uvicorn.protocols.http.{module}", method, threads.unguarded)
        for module, method in (
            ("flow_control", "FlowControl.resume_reading"),
            ("h11_impl", "H11Protocol.on_response_complete"),
            ("httptools_impl", "HttpToolsProtocol.on_response_complete"),
        )
    ),
]

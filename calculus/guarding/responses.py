"""Keeps streamed responses and background tasks under the guards that made them.

A framework runs those after the handler has returned, and so after its `with guard(…)` has ended.
"""

from __future__ import annotations

import weakref
from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from typing import Any, Self

from calculus.guarding import blocks, threads
from calculus.guarding.blocks import Blocks, Under
from calculus.guarding.patches import Patch


class _Body:
    """A response's body, which belongs to the guards that it was made under."""

    def __init__(self) -> None:
        self._owners = blocks.current()
        for block in self._owners:
            block.readers += 1
        self.finish = weakref.finalize(self, _settle_abandoned, self._owners)


def _settle_abandoned(owners: Blocks) -> None:
    """A client that disconnects leaves the body, and any stream that it was reading, half read."""
    for block in owners:
        block.readers -= 1
        if block.ended and block.readers <= 0:
            block.settle_abandoned()


def _under(owners: Blocks) -> Under:
    return Under(both := blocks.merged(owners, blocks.current()), pinned=both)


class GuardedBody(_Body):
    """An iterable whose every step, and `close`, runs under the guards that it was made under."""

    def __init__(self, body: Iterable[Any]) -> None:
        super().__init__()
        self._body = body
        self._parts: Iterator[Any] | None = None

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
        self.finish()


class _GuardedAsyncBody(_Body):
    def __init__(self, body: AsyncIterable[Any]) -> None:
        super().__init__()
        self._parts = aiter(body)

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

    return function if not (owners := blocks.current()) else acall if is_async else call


def _guarding(attribute: str) -> Callable[..., None]:
    """A replacement for the method that gives a response its body, as this attribute."""

    def replacement(original: Any, self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        body = getattr(self, attribute, None)
        if not blocks.current() or getattr(self, "direct_passthrough", False):  # a file
            return
        if isinstance(body, AsyncIterable):
            self._calc_body = _GuardedAsyncBody(body)
        elif isinstance(body, Iterable) and not isinstance(body, (list, tuple)):
            self._calc_body = GuardedBody(body)
        else:
            return
        setattr(self, attribute, self._calc_body)
        getattr(self, "_resource_closers", []).append(self._calc_body.finish)  # Django's

    return replacement


async def _send_response(original: Any, self: Any, *args: Any, **kwargs: Any) -> None:
    try:
        await original(self, *args, **kwargs)
    finally:
        if body := getattr(self, "_calc_body", None):
            body.finish()


def _background_task(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> None:
    original(self, *args, **kwargs)
    self.func = _guarded_call(self.func, self.is_async)


def _call_on_close(original: Any, self: Any, func: Any) -> Any:
    original(self, _guarded_call(func))
    return func


def _stream_manager(original: Any, self: Any, request: Any, /, *args: Any, **options: Any) -> None:
    """An SDK's `with …stream(…)` sends nothing until it is entered."""
    if callable(request):
        request = _guarded_call(request)
    elif owners := blocks.current():
        blocks.attach(request, owners)
    original(self, request, *args, **options)


_STREAM_MANAGERS = {  # openai 3.76.1 and anthropic 2.25.0
    "openai._response": "{}ResponseContextManager",
    "openai.lib.streaming.chat._completions": "{}ChatCompletionStreamManager",
    "openai.lib.streaming.responses._responses": "{}ResponseStreamManager",
    "anthropic._response": "{}ResponseContextManager",
    "anthropic.lib.streaming._messages": "{}MessageStreamManager",
    "anthropic.lib.streaming._beta_messages": "Beta{}MessageStreamManager",
}
PATCHES = [
    *(
        Patch(module, f"{name.format(prefix)}.__init__", _stream_manager)
        for module, name in _STREAM_MANAGERS.items()
        for prefix in ("", "Async")
    ),
    Patch("starlette.responses", "StreamingResponse.__init__", _guarding("body_iterator")),
    Patch("starlette.responses", "StreamingResponse.__call__", _send_response),
    Patch("starlette.background", "BackgroundTask.__init__", _background_task),
    Patch("sse_starlette.sse", "EventSourceResponse.__init__", _guarding("body_iterator")),
    Patch("sse_starlette.sse", "EventSourceResponse.__call__", _send_response),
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

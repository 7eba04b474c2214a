"""The `httpx` and `httpx2` transport that admits a request, sends it and watches its reply."""

from __future__ import annotations

import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, closing, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

from calculus.budget.waiting import off_loop
from calculus.errors import BudgetExceeded
from calculus.guarding import active
from calculus.guarding.admission import Ticket
from calculus.guarding.charger import Charger
from calculus.guarding.refusals import as_reply, refused
from calculus.guarding.replies import Reply, is_unbilled, reader
from calculus.guarding.waiting import aadmitted, admitted
from calculus.providers.routes import Route, route

_NEVER_SENT = ("ConnectError", "ConnectTimeout", "PoolTimeout", "UnsupportedProtocol")
_INVALID = (400, 422)
# An error about something else may quote the whole request, where each name has its value.
_USAGE_OPTION = re.compile(rb"""(?i)(stream_?options|include_?usage)(?!\\?["']: ?(\{|true))""")

paid: ContextVar[Ticket | None] = ContextVar("paid", default=None)
"""The ticket of the request that this context is sending through some other transport."""


def _library(request: object) -> Any:
    for kind in type(request).__mro__:
        if (name := kind.__module__.partition(".")[0]) in ("httpx", "httpx2"):
            return sys.modules[name]
    raise TypeError(f"expected a request of httpx or httpx2, not {request!r}")


def _route(request: Any) -> Route | None:
    def read() -> Any:
        if (content := getattr(request, "_content", None)) is not None:
            return content
        # A redirected or copied request has its bytes only here. A stream is not ours to consume.
        in_memory = isinstance(request.stream, _library(request).ByteStream)
        return request.read() if in_memory else None

    url = request.url
    found = route(request.method, url.host, url.path, request.headers, read)
    return found._replace(query=query.decode()) if found and (query := url.query) else found


def _chargers(found: Route, own: Sequence[Charger]) -> Sequence[Charger]:
    outer = paid.get()
    chargers = [*own, *active.chargers(required=not own and not outer)]
    if outer:
        # A transport around this one may retry or rewrite, so each attempt is charged from here.
        if found.dialect is outer.quote.dialect:  # if not, it may be a request on the side
            outer.withdraw()
        chargers = [*outer.chargers, *chargers]
    return active.charging(chargers, found)


def _rebuilt(request: Any, ticket: Ticket) -> Any:
    if (body := ticket.quote.body(ticket.output)) is None:
        return request
    library = _library(request)
    stream, extensions = library.ByteStream(body), request.extensions
    rebuilt = library.Request(
        request.method, request.url, headers=request.headers, stream=stream, extensions=extensions
    )
    if "content-length" in request.headers:  # if not, it is sent in chunks
        rebuilt.headers["content-length"] = str(len(body))
    rebuilt._content = body
    return rebuilt


def _failed(ticket: Ticket, error: BaseException) -> None:
    # Only httpcore's word counts: the aiohttp transport calls a hang-up a `ConnectTimeout`.
    cause = type(error.__cause__)
    if cause.__name__ in _NEVER_SENT and cause.__module__.startswith("httpcore"):
        ticket.unbilled()
    else:
        ticket.settle(None)


def _refuse(refusal: BudgetExceeded, request: Any) -> Any:
    if (reply := as_reply(refusal, request, _library(request))) is None:
        raise refusal
    return reply


def send(inner: Callable[[Any], Any], request: Any, own: Sequence[Charger] = ()) -> Any:
    if (found := _route(request)) is None:
        return inner(request)
    chargers: Sequence[Charger] = ()
    try:
        ticket = admitted(chargers, found) if (chargers := _chargers(found, own)) else None
    except BudgetExceeded as refusal:
        return _refuse(refused(refusal, chargers), request)
    if ticket is None:
        return inner(request)
    outer, token = paid.get(), paid.set(ticket)
    try:
        response = inner(_rebuilt(request, ticket))
        if response.status_code in _INVALID and (asker := _asker(ticket, outer)):
            if not response.is_stream_consumed:
                with closing(response.stream):
                    response.stream = _library(request).ByteStream(b"".join(response.stream))
            if _names_usage_option(request, response):
                if asker is outer:  # which sends it again, and that is the call that counts
                    ticket.cancel()
                    return response
                ticket.drop_usage_option()
                response = inner(_rebuilt(request, ticket))
    except BaseException as error:
        _failed(ticket, error)
        raise
    finally:
        paid.reset(token)
    if settle := _watch(request, response, ticket):
        settle()
    return response


async def asend(
    inner: Callable[[Any], Awaitable[Any]], request: Any, own: Sequence[Charger] = ()
) -> Any:
    if (found := _route(request)) is None:
        return await inner(request)
    chargers: Sequence[Charger] = ()
    try:
        if (outer := paid.get()) and outer.blocking:
            chargers = await off_loop(True, lambda: _chargers(found, own))
        else:
            chargers = _chargers(found, own)
        ticket = await aadmitted(chargers, found) if chargers else None
    except BudgetExceeded as refusal:
        return _refuse(refused(refusal, chargers), request)
    if ticket is None:
        return await inner(request)
    token = paid.set(ticket)
    try:
        response = await inner(_rebuilt(request, ticket))
        if response.status_code in _INVALID and (asker := _asker(ticket, outer)):
            if not response.is_stream_consumed:
                async with aclosing(response.stream):
                    raw = b"".join([chunk async for chunk in response.stream])
                response.stream = _library(request).ByteStream(raw)
            if _names_usage_option(request, response):
                if asker is outer:
                    await off_loop(ticket.blocking, ticket.cancel)
                    return response
                ticket.drop_usage_option()
                response = await inner(_rebuilt(request, ticket))
    except BaseException as error:
        failure = error
        await off_loop(ticket.blocking, lambda: _failed(ticket, failure))
        raise
    finally:
        paid.reset(token)
    if settle := _watch(request, response, ticket):
        await off_loop(ticket.blocking, settle)
    return response


def _asker(*tickets: Ticket | None) -> Ticket | None:
    """The ticket that added `stream_options` to the request, if one did."""
    return next((ticket for ticket in tickets if ticket and ticket.quote.usage_option), None)


def _names_usage_option(request: Any, response: Any) -> bool:
    """Whether an error, which is in memory, is about that option. It can still be read after."""
    if not response.is_stream_consumed:
        copy = _library(request).Response
        response = copy(response.status_code, headers=response.headers, stream=response.stream)
    return _USAGE_OPTION.search(response.read()) is not None


def _watch(request: Any, response: Any, ticket: Ticket) -> Callable[[], None] | None:
    """Has the ticket settled when the body closes. If that can't wait, returns what settles it."""
    if is_unbilled(response.status_code, ticket.quote.dialect):
        return ticket.unbilled
    headers = response.headers
    plain = {name.lower(): value for name, value in headers.raw}  # each look-up is slower than this
    reply = reader(ticket, plain)
    if response.is_stream_consumed:  # an in-memory transport's
        response._content = reply.feed(response.content) + reply.end()
        return reply.finish
    library, source = _library(request), response.stream
    decoder = None
    if b"content-encoding" in plain:
        decoder = library.Response(response.status_code, headers=headers.copy(), stream=source)
        del headers["content-encoding"]
    if b"content-length" in plain and (decoder or ticket.quote.usage_option):
        del headers["content-length"]
    response.stream = _stream_type(library)(source, decoder, reply)
    return None


@cache
def _stream_type(library: Any) -> Any:
    return type("WatchedStream", (_Watched, library.SyncByteStream, library.AsyncByteStream), {})


class _Watched:
    def __init__(self, source: Any, decoder: Any, reply: Reply) -> None:
        self._source, self._decoder, self._reply = source, decoder, reply

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._decoder.iter_bytes() if self._decoder else self._source:
                yield self._reply.feed(chunk)
            if last := self._reply.end():
                yield last
        finally:
            self._reply.finish()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._decoder.aiter_bytes() if self._decoder else self._source:
                yield self._reply.feed(chunk)
            if last := self._reply.end():
                yield last
        finally:
            await self._afinish()

    async def _afinish(self) -> None:
        if not self._reply.finished:
            await off_loop(self._reply.ticket.blocking, self._reply.finish)

    def __del__(self) -> None:  # a stream that was dropped unread
        self._reply.finish()

    def close(self) -> None:
        try:
            self._source.close()
        finally:
            self._reply.finish()

    async def aclose(self) -> None:
        try:
            await self._source.aclose()
        finally:
            await self._afinish()


class GuardedTransport:
    """Wraps a sync or async transport of either library, or makes one of each as needed."""

    def __init__(self, inner: Any, own: Sequence[Charger] = ()) -> None:
        self._given, self._own = inner, own
        self._made: dict[Any, Any] = {}

    def _inner(self, request: Any, kind: str) -> Any:
        if self._given is not None:
            return self._given
        make = getattr(_library(request), kind)
        return self._made.get(make) or self._made.setdefault(make, make())

    def handle_request(self, request: Any) -> Any:
        return send(self._inner(request, "HTTPTransport").handle_request, request, self._own)

    async def handle_async_request(self, request: Any) -> Any:
        inner = self._inner(request, "AsyncHTTPTransport").handle_async_request
        return await asend(inner, request, self._own)

    def close(self) -> None:
        for inner in (self._given, *self._made.values()):
            with suppress(AttributeError):  # it is of the other kind
                inner.close()

    async def aclose(self) -> None:
        for inner in (self._given, *self._made.values()):
            with suppress(AttributeError):
                await inner.aclose()

    def __enter__(self) -> GuardedTransport:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> GuardedTransport:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

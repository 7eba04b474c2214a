"""Reads a reply's usage as its bytes go by."""

from __future__ import annotations

import re

from calculus.guarding.admission import Ticket
from calculus.providers.dialects.base import UNREADABLE, Dialect, Json, Usage, parse

_EVENT_END = re.compile(rb"(\r\n\r\n|\n\n|\r\r)")
_DATA = re.compile(rb"(?:^|[\r\n])data:([^\r\n]*)")
_HAS_USAGE = re.compile(rb'"usage(Metadata)?"\s*:\s*\{')


def is_unbilled(status: int, dialect: Dialect | None) -> bool:
    """Whether this status costs nothing. A request that timed out may have been served."""
    if 300 <= status < 500:
        return status not in (303, 408, 499)
    return dialect is not None and status in dialect.unbilled_errors


class Reply:
    """Collects one reply's usage. `feed` gets each chunk, and `finish` settles the ticket."""

    def __init__(self, ticket: Ticket, is_events: bool) -> None:
        self.ticket, self._is_events = ticket, is_events
        self._filters = ticket.quote.usage_option is not None
        self._chunks: list[bytes] = []
        self._events: list[Json] = []
        self._ended = self.finished = False

    def feed(self, chunk: bytes) -> bytes:
        self._chunks.append(chunk)
        if not self._is_events:
            return chunk
        whole = b""  # the events that this chunk completes
        if b"\n" in chunk or b"\r" in chunk:
            pending, end = b"".join(self._chunks), 0
            if pending.endswith(b"\n\n"):
                end = len(pending)
            else:
                for found in _EVENT_END.finditer(pending):
                    end = found.end()
            whole, self._chunks = pending[:end], [pending[end:]]
            if b"[DONE]" in whole or _HAS_USAGE.search(whole):
                pieces = _EVENT_END.split(whole)
                events = map(b"".join, zip(pieces[::2], pieces[1::2], strict=False))
                whole = b"".join([event for event in events if self._is_callers(event)])
        return whole if self._filters else chunk

    def _is_callers(self, event: bytes) -> bool:
        """False for the chunk that we asked for: code that didn't would trip on it."""
        self._ended |= event.strip() in (b"data: [DONE]", b"data:[DONE]")
        if not _HAS_USAGE.search(event):
            return True
        try:
            self._events.append(parse(b"\n".join(_DATA.findall(event))))
            return bool(self._events[-1].get("choices") or "error" in self._events[-1])
        except UNREADABLE:
            return True

    def end(self) -> bytes:
        """The body has arrived whole. Returns what was held back."""
        self._ended = True
        if not self._is_events:
            return b""
        last = b"".join(self._chunks)
        return last if self._is_callers(last) and self._filters else b""

    def finish(self) -> None:
        if not self.finished:
            self.finished = True
            self.ticket.settle(self._usage())

    def _usage(self) -> Usage | None:
        if (dialect := self.ticket.quote.dialect) is None:
            return None
        try:
            if self._is_events:
                usage = dialect.stream_usage(self._events, self._ended)
            else:
                whole = parse(b"".join(self._chunks))
                # Gemini streams one JSON list unless it is asked for events.
                usage = (
                    dialect.stream_usage(whole, True)
                    if isinstance(whole, list)
                    else dialect.usage(whole)
                )
        except UNREADABLE:
            return None
        return usage if isinstance(usage.tier or "", str) else None

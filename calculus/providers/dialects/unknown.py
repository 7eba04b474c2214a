"""Reads the usage in a reply to a request that no dialect reads, by trying each known shape."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from calculus.providers.dialects import anthropic, gemini, openai
from calculus.providers.dialects.base import UNREADABLE, Dialect, Json, Usage

_MESSAGES = anthropic.Messages()
_SHAPES = (openai.Chat(), openai.Responses(), gemini.Generate(), openai.Embeddings())


class Unknown(Dialect):
    def usage(self, reply: Json) -> Usage:
        # Anthropic's counts have the names of OpenAI's, but leave the cache out.
        if any(key.endswith("_input_tokens") for key in reply.get("usage") or ()):
            return _MESSAGES.usage(reply)
        for dialect in _SHAPES:
            with suppress(*UNREADABLE):
                return dialect.usage(reply)
        raise LookupError

    def stream_usage(self, events: Sequence[Json], ended: bool) -> Usage:
        for dialect in (_MESSAGES, *_SHAPES):
            with suppress(*UNREADABLE):
                return dialect.stream_usage(events, ended)
        if not ended:
            raise LookupError
        return self.usage(events[-1])

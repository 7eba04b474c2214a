"""Bedrock's InvokeModel, whose body is in the format of the model's own family.

The formats and the counts are as LiteLLM's `llms/bedrock` and Anthropic's SDK use them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from calculus.providers.dialects import anthropic, openai
from calculus.providers.dialects.base import (
    Dialect,
    Json,
    Part,
    Request,
    Terms,
    Usage,
    cap,
    count,
    without,
)
from calculus.providers.dialects.bedrock import Converse, model_in

METRICS = "amazon-bedrock-invocationMetrics"
"""Where a stream's last chunk has its counts. A whole reply has them in its headers."""

INPUT_HEADER = b"x-amzn-bedrock-input-token-count"
_COUNT_HEADERS = {
    INPUT_HEADER: "inputTokenCount",
    b"x-amzn-bedrock-output-token-count": "outputTokenCount",
}


def metrics(headers: Mapping[bytes, bytes]) -> Json:
    """The counts in a reply's headers, in the form that a stream gives them."""
    found = {key: headers.get(header, b"") for header, key in _COUNT_HEADERS.items()}
    return {METRICS: {key: int(value) for key, value in found.items() if value.isdigit()}}


class Claude(anthropic.Messages):
    unbilled_errors = Dialect.unbilled_errors  # Bedrock makes no promise about a 500

    def recognises(self, body: Json) -> bool:
        return "anthropic_version" in body and "messages" in body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        request = super().read(body | {"model": model_in(path)}, path, raw)
        request.seller = "aws"
        return request

    def stream_usage(self, events: Sequence[Json], ended: bool) -> Usage:
        return super().stream_usage([e for e in events if e["type"] != "message_stop"], ended)


class Nova(Converse):
    def recognises(self, body: Json) -> bool:
        return "messages" in body

    def _caps(self, body: Json) -> Sequence[str]:
        config = body.get("inferenceConfig") or {}
        return [key for key in ("maxTokens", "max_new_tokens") if key in config] or ["maxTokens"]


class _Counted(Dialect):
    """A family that is settled by Bedrock's own counts."""

    def usage(self, reply: Json) -> Usage:
        counted = reply[METRICS]
        return Usage(count(counted["inputTokenCount"]), count(counted["outputTokenCount"]))

    def stream_usage(self, events: Sequence[Json], ended: bool) -> Usage:
        return self.usage(events[-1])


class Prompted(_Counted):
    """Llama, Mistral and Titan: a prompt, and a cap that may be within a `section`."""

    def __init__(self, cap_name: str, usual_cap: int, section: str | None = None) -> None:
        """`usual_cap` is the most to give a request with no cap: some models take no more."""
        self._cap, self._usual_cap, self._section = cap_name, usual_cap, section

    def recognises(self, body: Json) -> bool:
        return not body.keys().isdisjoint(("prompt", "inputText", "messages"))

    def _settings(self, body: Json) -> Json:
        return (body.get(self._section) or {}) if self._section else body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        output = cap(self._settings(body).get(self._cap))
        turns, rest = body.get("messages") or [], without(body, frozenset({"messages"}))
        request = Request(model_in(path), turns, rest, output, Terms(), "aws", repeatable=False)
        request.replies = count(body.get("n") or 1)
        if body.get("images"):
            request.held = [Part("an image", media=True)]
        return request

    def parts(self, turn: Any) -> Iterable[Part]:
        return openai.Chat().parts(turn)

    def output_cap(self, body: Json, tokens: int, host: str) -> Json:
        settings = self._settings(body)
        capped = {self._cap: tokens if self._cap in settings else min(tokens, self._usual_cap)}
        return {self._section: settings | capped} if self._section else capped


class TitanEmbed(Dialect):
    def recognises(self, body: Json) -> bool:
        return "inputText" in body and "inputImage" not in body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        return Request(model_in(path), [body["inputText"]], {}, 0, Terms(), "aws", repeatable=False)

    def usage(self, reply: Json) -> Usage:
        return Usage(
            count(reply.get("inputTextTokenCount") or reply[METRICS]["inputTokenCount"]), 0
        )

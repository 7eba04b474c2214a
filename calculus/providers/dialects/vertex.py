"""What Vertex has beside `generateContent`: Claude, and Gemini's embeddings."""

from __future__ import annotations

from calculus.providers.dialects import anthropic
from calculus.providers.dialects.base import Dialect, Json, Request, Terms, Usage, count


def _model(path: str) -> str:
    return path.rpartition("/models/")[2].rpartition(":")[0]


class Claude(anthropic.Messages):
    unbilled_errors = Dialect.unbilled_errors  # Anthropic's promise about a 500 is not Google's

    def recognises(self, body: Json) -> bool:
        return "messages" in body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        request = super().read(body | {"model": _model(path)}, path, raw)
        request.seller = "google"
        return request


class Embed(Dialect):
    def recognises(self, body: Json) -> bool:
        return "instances" in body

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        texts = body["instances"]
        request = Request(_model(path), [texts], {}, 0, Terms(), "google", repeatable=False)
        if not all(isinstance(text.get("content"), str) for text in texts):
            request.unbounded = "input that is not text"
        return request

    def usage(self, reply: Json) -> Usage:
        each = (made["embeddings"]["statistics"]["token_count"] for made in reply["predictions"])
        return Usage(sum(map(count, each)), 0)

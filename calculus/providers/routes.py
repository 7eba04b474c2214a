"""Tells model requests from other HTTP traffic."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from calculus.providers.dialects import anthropic, gemini, openai
from calculus.providers.dialects.base import Dialect, Json, parse

_DIALECTS = {
    r"/chat/completions$": openai.Chat(),
    r"/completions$": openai.Completions(),
    r"/responses$": openai.Responses(),
    r"/embeddings$": openai.Embeddings(),
    r"/messages$": anthropic.Messages(),
    r":(generate|streamGenerate)Content$": gemini.Generate(),
    r":(embedContent|batchEmbedContents)$": gemini.Embed(),
}
# What a provider's SDK can post without running a model.
_FREE = re.compile(
    r"(/count_tokens|/input_tokens|:countTokens|:computeTokens|/moderations|[/:]cancel|/token)$"
    r"|/(files|uploads|conversations|assistants|threads)(/(?!runs$)[^/]+)?$"
    r"|/(threads/[^/]+/messages|conversations/[^/]+/items|uploads/[^/]+/\w+|traces/ingest)$"
    r"|^/v1/(organizations?|oauth)/(?!.*/v1/)"
)
# Routes that run a model, whichever client sends them, and that we can't bound.
_BILLED = re.compile(
    r"/v1/(images/(generations|edits|variations)|audio/(speech|transcriptions|translations))$"
    r"|/responses/compact$|/model/.+/(invoke|converse)[\w-]*$|/models/.+:\w*[pP]redict\w*$"
)
_BILLED_IF_IT_NAMES_A_MODEL = re.compile(r"/api/(chat|generate|embed)$|/v[12]/(chat|embed|rerank)$")
_BILLED_IF_UNREADABLE = re.compile(r"/chat/completions$|/v1/\w+$|:\w+$")
_SOCKET = re.compile(r"/(v1|openai)/(realtime|responses|live)$|BidiGenerate")
_SDK = re.compile(r"^(Async)?(Azure)?(OpenAI|Anthropic)\w*/|^Agents/|google-genai-sdk/")
_PROVIDER = re.compile(
    r"(^|\.)(api\.(openai|anthropic)|openai\.azure|generativelanguage\.googleapis)\.com$"
)


class Route(NamedTuple):
    """A model request. Without a `dialect`, it is one that we can't read."""

    host: str
    path: str
    headers: Mapping[str, str]
    dialect: Dialect | None = None
    body: Json = {}  # noqa: RUF012
    raw: bytes = b""
    query: str = ""
    is_signed: bool = False  # by a signature that we can't renew, so the body must not change


@lru_cache(maxsize=256)
def _dialect(path: str) -> Dialect | None:
    return next((dialect for end, dialect in _DIALECTS.items() if re.search(end, path)), None)


def _parsed(raw: bytes | None) -> Json:
    try:
        body = parse(raw) if raw else None
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def route(
    method: str, host: str, path: str, headers: Mapping[str, str], read: Callable[[], bytes | None]
) -> Route | None:
    """None for any other traffic, whose body is read only if its path looks like a model's.
    `read` gives None for a body that is streamed."""
    path = path.rstrip("/")
    if method != "POST":
        is_socket = _SOCKET.search(path) or (_PROVIDER.search(host) and "realtime" in path)
        return Route(host, path, headers) if is_socket and "upgrade" in headers else None
    if dialect := _dialect(path):
        body = _parsed(raw := read())
        if raw and body and dialect.recognises(body):
            return Route(host, path, headers, dialect, body, raw)
        # A body that we can't read may be a model's. A form at such a path is another service's.
        is_form = raw == b"" or "form" in headers.get("content-type", "")
        if not body and not is_form and _BILLED_IF_UNREADABLE.search(path):
            return Route(host, path, headers)
    if _FREE.search(path):
        return None
    from_sdk = "anthropic-version" in headers or _SDK.search(headers.get("user-agent", ""))
    billed = from_sdk or _PROVIDER.search(host) or _BILLED.search(path)
    if billed or (_BILLED_IF_IT_NAMES_A_MODEL.search(path) and "model" in _parsed(read())):
        return Route(host, path, headers)
    return None

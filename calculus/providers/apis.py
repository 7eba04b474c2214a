"""What each model API calls its output cap and its number of replies, and which tools it runs."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

TOKENS, COMPLETION, OUTPUT = "max_tokens", "max_completion_tokens", "max_output_tokens"


class Api(NamedTuple):
    """The fields of one API's requests that decide how much output is billed."""

    caps: tuple[str, ...]  # each limits the tokens in a reply
    replies: tuple[str, ...] = ()  # each asks for several replies


# openai 3.76.1, types/**/{completion,response}_create_params.py
CHAT = Api((COMPLETION, TOKENS), ("n",))
COMPLETIONS = Api((TOKENS,), ("n", "best_of"))
RESPONSES = Api((OUTPUT,))
MESSAGES = Api((TOKENS,))  # anthropic 2.25.0, types/message_create_params.py
GEMINI = Api(("maxOutputTokens",), ("candidateCount",))  # google-genai 3.12.0, types.py

# The types of tool that the caller runs (the same SDKs' tool types). The provider runs any other.
OPENAI_CALLER_TOOLS = frozenset({"function", "custom", "apply_patch", "local_shell"})
ANTHROPIC_CALLER_TOOLS = re.compile(r"(bash|text_editor|computer|memory)_\d+")

AUDIO_PART = re.compile(rb'"type"\s*:\s*"(input_audio|audio_url)"|"audio"\s*:\s*\{\s*"id"')
VERTEX_TIER_HEADER = "x-vertex-ai-llm-shared-request-type"  # "priority" or "flex"
SHOWS_ALL_OUTPUT = re.compile(r"gpt-[34]|llama|mi[sx]tral")  # models that never reason unseen

# Azure's changelog adds `max_completion_tokens` and `stream_options` in this version.
_AZURE_NEW_FIELDS = "2024-09-01"
_OPENAI_MODEL = re.compile(r"(^|[:/])(gpt-(?!oss)|chatgpt|o\d)")
_REJECTS_MAX_TOKENS = re.compile(r"(openai/)?o\d")


@lru_cache(maxsize=256)
def chat_caps(model: str, host: str = "") -> tuple[str, ...]:
    """The caps that Chat Completions takes for a model, with the best one to send first."""
    if _REJECTS_MAX_TOKENS.match(model):
        return (COMPLETION,)
    # Servers that imitate the API may know only the older name.
    is_openai = _OPENAI_MODEL.search(model) or re.search("openai|azure", host)
    return CHAT.caps if is_openai else CHAT.caps[::-1]


def _is_old_azure(query: str) -> bool:
    version = re.search(r"api-version=(\d{4}-\d\d-\d\d)", query)
    return version is not None and version[1] < _AZURE_NEW_FIELDS


def azure_chat_cap(query: str) -> str:
    """The cap that Chat Completions takes in the API version that a URL's `query` names."""
    return TOKENS if _is_old_azure(query) else COMPLETION


def takes_stream_options(seller: str | None, query: str) -> bool:
    """False where the field is known to be rejected. Mistral reports usage without it."""
    return seller != "mistral" and not (seller == "azure" and _is_old_azure(query))

"""Gemini's Interactions. Its fields are from google-genai's `_gaos/types/interactions`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from calculus.providers.dialects import gemini
from calculus.providers.dialects.base import (
    Dialect,
    Json,
    Part,
    Request,
    Terms,
    Usage,
    cap,
    count,
    counts,
    first_present,
    listed,
    objects,
    without,
)

_CONFIG, _CAP = "generation_config", "max_output_tokens"
_NOT_INPUT = frozenset({"input", "stream", _CONFIG})
_TEXT = frozenset({"text", "thought", "function_call"})
_WITH_CONTENT = frozenset({None, "user_input", "system_input", "model_output", "function_result"})
_UNBOUNDED = frozenset({"agent", "background", "environment", "cache_control", "input_mode"})
_MEDIA_SETTINGS = frozenset({"audio_config", "image_config", "speech_config", "video_config"})
_ENDED = frozenset({"completed", "requires_action", "incomplete", "requires_continuation"})


def _asks_for_media(body: Json) -> str | None:
    kinds = [
        *listed(body.get("response_modalities")),
        *(form.get("type") for form in objects(body.get("response_format"))),
    ]
    media = [kind for kind in kinds if str(kind).lower() in ("audio", "image", "video")]
    return (
        f"{media[0]} output" if media else first_present(body.get(_CONFIG) or {}, _MEDIA_SETTINGS)
    )


class Interactions(Dialect):
    unbilled_errors = gemini.Generate.unbilled_errors

    def recognises(self, body: Json) -> bool:
        starts = ("input", "previous_interaction_id", "continuation_token")
        return "model" in body and not body.keys().isdisjoint(starts)

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        config = body.get(_CONFIG) or {}
        rest = without(body, _NOT_INPUT) | {_CONFIG: without(config, frozenset({_CAP}))}
        terms, turns = Terms(body.get("service_tier")), listed(body.get("input"))
        model = body["model"].rpartition("/")[2]
        request = Request(model, turns, rest, cap(config.get(_CAP)), terms, "google")
        kept = ("cached_content", "continuation_token", "previous_interaction_id")
        request.held = [
            Part(f"`{key}`", held_id=body[key] if key == kept[-1] else None, media=True)
            for key in kept
            if body.get(key)
        ]
        request.repeatable = not body.get("continuation_token")
        request.unbounded = first_present(body, _UNBOUNDED) or _asks_for_media(body)
        for tool in body.get("tools") or ():
            if tool["type"] != "function":
                request.unbounded = f"the provider's tool `{tool['type']}`"
        return request

    def parts(self, turn: Any) -> Iterator[Part]:
        for item in objects(turn):
            if (kind := item.get("type")) in _WITH_CONTENT:
                result = item.get("result")  # an object here is the caller's own JSON
                yield from self.parts(result if isinstance(result, list) else item.get("content"))
            elif kind not in _TEXT:
                yield Part(f"`{kind}` content", item, media=True)

    def output_cap(self, body: Json, tokens: int, host: str) -> Json:
        return {_CONFIG: (body.get(_CONFIG) or {}) | {_CAP: tokens}}

    def usage(self, reply: Json) -> Usage:
        if reply["status"] not in _ENDED:
            raise LookupError
        usage = reply["usage"]
        tools, thoughts, cached, total = counts(
            usage,
            "total_tool_use_tokens",
            "total_thought_tokens",
            "total_cached_tokens",
            "total_tokens",
        )
        sent = count(usage["total_input_tokens"]) + tools
        made = max(count(usage["total_output_tokens"]) + thoughts, total - sent)
        held = ((name, sent + made),) if isinstance(name := reply.get("id"), str) else ()
        return Usage(sent, made, cached, tier=reply.get("service_tier"), held=held)

    def stream_usage(self, events: Sequence[Json], ended: bool) -> Usage:
        endings = [event for event in events if event.get("event_type") == "interaction.completed"]
        return self.usage(endings[-1]["interaction"])

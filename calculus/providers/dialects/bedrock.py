"""Bedrock's Converse. Its fields are from botocore's model of `bedrock-runtime`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from calculus.providers.dialects import anthropic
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

_CLAUDE = anthropic.Messages()
_HIDDEN_PROMPT = 1000  # assumed of every family, as it is of Claude
_AUDIO = "a block of `audio`"
_TEXT = frozenset(
    {"text", "json", "toolUse", "reasoningContent", "citationsContent", "searchResult"}
    | {"cachePoint", "guardContent"}
)
_NOT_INPUT = frozenset({"messages", "inferenceConfig", "requestMetadata"})
_UNBOUNDED = frozenset({"guardrailConfig", "promptVariables"})  # a fee, and a stored prompt
# Each family has its own names for the cap and the number of replies, and they may override ours.
_SETS_OUTPUT = re.compile(r"(?i)max_?(\w*token|gen_len)\w*|n|num_?(generations|results)")


def model_in(path: str) -> str:
    """An id, or an ARN, which has slashes of its own."""
    return path.partition("/model/")[2].rpartition("/")[0]


def _setting_output(fields: Json) -> str | None:
    nested = (key for value in objects(list(fields.values())) for key in value)
    return next((f"`{key}`" for key in (*fields, *nested) if _SETS_OUTPUT.fullmatch(key)), None)


class Converse(Dialect):
    def __init__(self, *, is_claude: bool = False, usual_cap: int | None = None) -> None:
        """`usual_cap` is the most to give a request with no cap, for a family that takes little."""
        self._is_claude, self._usual_cap = is_claude, usual_cap

    def read(self, body: Json, path: str, raw: bytes) -> Request:
        config, own = body.get("inferenceConfig") or {}, body.get("additionalModelRequestFields")
        terms = Terms(
            (body.get("serviceTier") or {}).get("type"),
            (body.get("performanceConfig") or {}).get("latency") == "optimized",
            cache=None if b'"cachePoint"' not in raw else "1h" if b'"1h"' in raw else "5m",
        )
        turns, rest = listed(body.get("messages")), without(body, _NOT_INPUT)
        output = cap(*map(config.get, self._caps(body)))
        request = Request(model_in(path), turns, rest, output, terms, "aws")
        request.held = [*self._blocks(body.get("system"))]
        if b'"audio"' in raw and any(p.what == _AUDIO for turn in turns for p in self.parts(turn)):
            request.terms = terms = terms._replace(needs=("input_audio_mtok",))
        if own:  # these go to the model as they are, and Claude's can start more work
            claude = _CLAUDE.read({**own, "model": "", "messages": []}, path, raw)
            request.extra_input, request.least_output = claude.extra_input, claude.least_output
            request.repeatable, request.thinking = claude.repeatable, claude.thinking
            hosted = "the provider's tools" if claude.rounds > 1 else None
            request.unbounded = claude.unbounded or hosted or _setting_output(own)
            request.terms = terms._replace(
                fast=terms.fast or claude.terms.fast, cache=terms.cache or claude.terms.cache
            )
        if body.get("toolConfig") or body.get("outputConfig"):
            request.extra_input += _HIDDEN_PROMPT
        for tool in (body.get("toolConfig") or {}).get("tools") or ():
            if hosted := tool.get("systemTool"):
                request.unbounded = f"the provider's tool `{hosted['name']}`"
        stored = "a stored prompt" if ":prompt/" in request.model else None
        request.unbounded = stored or first_present(body, _UNBOUNDED) or request.unbounded
        return request

    def _caps(self, body: Json) -> Sequence[str]:
        """The names in `inferenceConfig` that cap this request."""
        return ("maxTokens",)

    def parts(self, turn: Any) -> Iterator[Part]:
        return self._blocks(turn.get("content"))

    def _blocks(self, content: Any) -> Iterator[Part]:
        for block in objects(content):
            for kind, value in block.items():
                if kind == "toolResult":
                    yield from self._blocks(value.get("content"))
                elif kind == "image" and self._is_claude:
                    yield from _CLAUDE.parts({"content": [{"type": "image", "source": value}]})
                elif kind == "image" or (kind == "guardContent" and "image" in value):
                    yield Part("an image", value, media=True)
                elif kind not in _TEXT:
                    yield Part(f"a block of `{kind}`", value, media=kind in ("audio", "video"))

    def output_cap(self, body: Json, tokens: int, host: str) -> Json:
        config, caps = body.get("inferenceConfig") or {}, self._caps(body)
        if self._usual_cap and config.keys().isdisjoint(caps):
            tokens = min(tokens, self._usual_cap)
        return {"inferenceConfig": config | dict.fromkeys(caps, tokens)}

    def usage(self, reply: Json) -> Usage:
        usage = reply["usage"]
        # Nova's own format has the longer names.
        read = max(counts(usage, "cacheReadInputTokens", "cacheReadInputTokenCount"))
        written = max(counts(usage, "cacheWriteInputTokens", "cacheWriteInputTokenCount"))
        details = objects(usage.get("cacheDetails"))
        brief = min(written, sum(count(d["inputTokens"]) for d in details if d["ttl"] == "5m"))
        sent, made = count(usage["inputTokens"]) + read + written, count(usage["outputTokens"])
        tier = (reply.get("serviceTier") or {}).get("type")
        return Usage(sent, made, read, written - brief, brief, tier)

    def stream_usage(self, events: Sequence[Json], ended: bool) -> Usage:
        return self.usage(events[-1].get("metadata", events[-1]))

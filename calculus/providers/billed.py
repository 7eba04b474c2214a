"""Billed routes that no dialect reads, by the names that their providers give them.

The paths are from each provider's SDK: botocore's service models, `mistralai`, `cohere`, `ollama`,
`together` and `google-genai`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from calculus.providers.dialects.base import Json

_VERTEX = r"/projects/[^/]+/locations/[^/]+"
# These paths are no other service's, whatever the host.
_ANYWHERE = {
    r"/agents/[^/]+/agentAliases/[^/]+/sessions/[^/]+/text": "Bedrock's InvokeAgent",
    r"/retrieveAndGenerate(Stream)?": "Bedrock's RetrieveAndGenerate",
    r"/runtimes/arn:.+/(invocations|commands)": "a Bedrock AgentCore runtime",
    r"/async-invoke": "Bedrock's StartAsyncInvoke",
    r"/model-invocation-job": "Bedrock's batch inference",
    r"/model/.+/invoke-with-bidirectional-stream": "Bedrock's two-way streams",
    r"/model/.+/invoke(-with-response-stream)?": "Bedrock's InvokeModel in this family's format",
    r"/v1/agents/completions": "Mistral's agents",
    r"/api/web_(search|fetch)": "Ollama's web tools",
    rf"{_VERTEX}/reasoningEngines/[^/]+:\w*[qQ]uery": "Vertex's Agent Engine",
    rf"{_VERTEX}/(batchPredictionJobs|tuningJobs)": "Vertex's batch and tuning jobs",
    rf"{_VERTEX}/cachedContents": "Vertex's caches",
    rf"{_VERTEX}:(retrieveContexts|askContexts|augmentPrompt)": "Vertex's RAG Engine",
    rf"{_VERTEX}:evaluate(Instances|Dataset)": "Vertex's evaluations",
    rf"{_VERTEX}/endpoints/[^/]+:\w*[pP]redict\w*": "a Vertex endpoint",
}
# These are billed if the request is Bedrock's.
_BEDROCK = {
    r"/agents/[^/]+": "InvokeInlineAgent",
    r"/flows/[^/]+/aliases/[^/]+(/executions)?": "flows",
    r"/knowledgebases/[^/]+/retrieve|/agenticRetrieveStream|/generateQuery": "knowledge bases",
    r"/datasources/[^/]+/(ingestionjobs|documents)": "ingestion into a knowledge base",
    r"/rerank": "Rerank",
    r"/optimize-prompt|/advanced-prompt-optimization-jobs": "prompt optimization",
    r"/guardrail/.+/apply|/guardrail-checks/invoke": "guardrails",
    r"/(evaluation|model-customization)-jobs": "evaluation and tuning jobs",
    r"/runtimes/.+/(invocations|commands)|/harnesses/invoke": "AgentCore runtimes",
    r"/(browsers|code-interpreters|web-search)/.+/(invoke|start)": "AgentCore tools",
    r"/evaluations/(evaluate/.+|batch-evaluate)": "AgentCore evaluations",
    r"/acts/[^/]+/invoke-step": "Nova Act",
}
_BEDROCK_SCOPE = re.compile(r"/(bedrock[\w-]*|nova-act)/aws4_request")
_BEDROCK_HOST = re.compile(r"(^|\.)bedrock[\w-]*\..*\.(amazonaws\.com(\.cn)?|api\.aws)$")
_CONVERSATION = re.compile(r"/v1/conversations(/[^/]+(/restart)?)?$")
_INTERACTION = re.compile(r"/v1\w*(/projects/.+)?/interactions$")


@lru_cache(maxsize=256)
def _names(path: str) -> list[str | None]:
    return [
        next((name for end, name in table.items() if re.search(f"(?:{end})$", path)), None)
        for table in (_ANYWHERE, _BEDROCK)
    ]


def _is_bedrocks(host: str, headers: Mapping[str, str]) -> bool:
    credential = headers.get("authorization", "")
    has_key = credential.startswith("Bearer ") and "Botocore/" in headers.get("user-agent", "")
    return bool(has_key or _BEDROCK_SCOPE.search(credential) or _BEDROCK_HOST.search(host))


def name(host: str, path: str, headers: Mapping[str, str], body: Callable[[], Json]) -> str | None:
    """What a request is for, if that is billed and nothing in the request bounds it."""
    anywhere, on_bedrock = _names(path)
    if anywhere:
        return anywhere
    if on_bedrock and _is_bedrocks(host, headers):
        return f"Bedrock's {on_bedrock}"
    if not path and ".InvokeDataAutomation" in headers.get("x-amz-target", ""):
        return "Bedrock's Data Automation"
    if _CONVERSATION.search(path):  # OpenAI's have the same paths, and only store `items`
        is_mistrals = "mistral" in host or "mistral" in headers.get("user-agent", "")
        if is_mistrals or not body().keys().isdisjoint(("inputs", "tool_confirmations")):
            return "Mistral's conversations"
    if _INTERACTION.search(path) and body().keys() >= {"agent", "input"}:
        return "Gemini's agents"
    return None

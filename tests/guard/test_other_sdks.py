"""Vertex, Gemini's Interactions, Cohere, Ollama, Groq, Together and Mistral, by their own SDKs."""

import asyncio
import inspect
import json
import os
import subprocess
import sys
import tracemalloc

import aiohttp
import anthropic
import cohere
import groq
import httpx
import httpx2
import ollama
import openai
import pytest
import requests
import together
from google import genai
from google.oauth2.credentials import Credentials
from mistralai.client import Mistral

from calculus import Budget, BudgetExceeded, guard, guarded_transport
from calculus.guarding.guard import activated
from calculus.guarding.options import make_charger
from tests.guard.clients import CLAUDE, GEMINI, TLS, assert_exact, said

HI = said("Hello. " * 20)
LITELLM_DOWNLOADS = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS")
CHAT = {"model": "gpt-4o", "messages": HI}


def run(reply):
    """Whatever an SDK returned, awaited and read to its end."""

    async def later():
        found = await reply if inspect.isawaitable(reply) else reply
        return [event async for event in found] if hasattr(found, "__aiter__") else found

    if inspect.isawaitable(reply) or hasattr(reply, "__aiter__"):
        return asyncio.run(later())
    return list(reply) if hasattr(reply, "__next__") else reply


class Sdks:
    """Each SDK's client, sync or async."""

    def __init__(self, url, is_async=False):
        self.url, self.is_async = url, is_async

    def _make(self, module, name, library, argument="http_client", **options):
        http = (library.AsyncClient if self.is_async else library.Client)(verify=TLS)
        make = getattr(module, "Async" * self.is_async + name)
        return make(base_url=self.url, **{argument: http}, **options)

    def google(self, **options):
        http = {"base_url": self.url, "client_args": {"verify": TLS}}
        http["async_client_args"] = {"verify": TLS, "ssl": TLS}
        self.kept = genai.Client(http_options=http, **options)  # it closes when it is dropped
        return self.kept.aio if self.is_async else self.kept

    def vertex(self):
        place = {"project": "p", "location": "us-central1"}
        return self.google(vertexai=True, credentials=Credentials("none"), **place)

    def interact(self, **fields):
        return self.google(api_key="none").interactions.create(input="Hello.", **fields)

    def claude(self):
        place = {"project_id": "p", "region": "global", "access_token": "none"}
        return self._make(anthropic, "AnthropicVertex", httpx2, **place)

    def cohere(self):
        return self._make(cohere, "ClientV2", httpx, "httpx_client", api_key="none")

    def ollama(self):
        return (ollama.AsyncClient if self.is_async else ollama.Client)(self.url, verify=TLS)

    def groq(self):
        return self._make(groq, "Groq", httpx, api_key="none")

    def together(self):
        return self._make(together, "Together", httpx, api_key="none")

    def mistral(self):
        http = {"client": httpx2.Client(verify=TLS), "async_client": httpx2.AsyncClient(verify=TLS)}
        return Mistral(api_key="none", server_url=self.url, **http)


def _mistral(sdks, stream):
    name = ("stream" if stream else "complete") + "_async" * sdks.is_async
    return getattr(sdks.mistral().chat, name)(**CHAT)


CALLS = {
    "vertex": lambda sdks, stream: getattr(
        sdks.vertex().models, "generate_content" + "_stream" * stream
    )(model=GEMINI, contents="Hello."),
    "claude": lambda sdks, stream: sdks.claude().messages.create(
        model=CLAUDE, messages=HI, max_tokens=100, stream=stream
    ),
    "interactions": lambda sdks, stream: sdks.interact(model=GEMINI, stream=stream),
    "cohere": lambda sdks, stream: getattr(sdks.cohere(), "chat" + "_stream" * stream)(
        model="command-a-03-2025", messages=HI
    ),
    "ollama chat": lambda sdks, stream: sdks.ollama().chat("llama3.2", HI, stream=stream),
    "ollama generate": lambda sdks, stream: sdks.ollama().generate("llama3.2", "Hi", stream=stream),
    "groq": lambda sdks, stream: sdks.groq().chat.completions.create(**CHAT, stream=stream),
    "together": lambda sdks, stream: sdks.together().chat.completions.create(**CHAT, stream=stream),
    "mistral": _mistral,
}
EMBEDDINGS = {
    "vertex": lambda sdks: sdks.vertex().models.embed_content(
        model="gemini-embedding-001", contents="Hi"
    ),
    "vertex predict": lambda sdks: httpx2.post(
        f"{sdks.url}/v1/publishers/google/models/gemini-embedding-001:predict",
        json={"instances": [{"content": "Hi"}]},
        verify=TLS,
    ),
    "cohere": lambda sdks: sdks.cohere().v2.embed(
        model="embed-v4.0", texts=["Hi"], input_type="search_query"
    ),
    "ollama": lambda sdks: sdks.ollama().embed("llama3.2", ["Hi"]),
}


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def sdks(cloud, request):
    return Sdks(cloud.url, request.param)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_a_call_is_capped_and_charged(sdks, cloud, charged, name, stream):
    charged(lambda: run(CALLS[name](sdks, stream)))
    assert b"max" in cloud.exchanges[0].raw or b"num_predict" in cloud.exchanges[0].raw


@pytest.mark.parametrize("name", EMBEDDINGS)
def test_embeddings(sdks, charged, name):
    charged(lambda: run(EMBEDDINGS[name](sdks)))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_a_refusal_reaches_the_caller_at_once(sdks, cloud, name, stream):
    charger = make_charger(Budget(calls=0), {})
    with activated(charger), pytest.raises(BudgetExceeded) as raised:
        run(CALLS[name](sdks, stream))
    assert raised.value is charger.refusal  # the first, so there was no second attempt
    assert not cloud.exchanges


def test_a_refusal_passes_groqs_retries_with_no_patches(cloud):
    http = httpx.Client(transport=guarded_transport(Budget(calls=0)))
    with pytest.raises(BudgetExceeded):
        groq.Groq(api_key="none", base_url=cloud.url, http_client=http).chat.completions.create(
            **CHAT
        )


def test_an_interaction_that_continues_another_is_held_for_what_that_reported(cloud):
    sdks = Sdks(cloud.url)
    with guard(Budget(usd="0.01"), max_output=400) as budget:  # far less than a window costs
        first = sdks.interact(model=GEMINI)
        sdks.interact(model=GEMINI, previous_interaction_id=first.id)
    assert_exact(budget, cloud)


def _tool(kind):
    return {"model": GEMINI, "tools": [{"type": kind}]}


@pytest.mark.parametrize(
    ("name", "ask"),
    [
        ("Gemini's agents", lambda s: s.interact(agent="deep-research-pro-preview-12-2025")),
        ("background", lambda s: s.interact(model=GEMINI, background=True)),
        ("google_search", lambda s: s.interact(**_tool("google_search"))),
        ("code_execution", lambda s: s.interact(**_tool("code_execution"))),
        ("image output", lambda s: s.interact(model=GEMINI, response_modalities=["image"])),
        ("conversations", lambda s: s.mistral().beta.conversations.start(inputs="Hi", model="m")),
        (
            "conversations",
            lambda s: s.mistral().beta.conversations.append(conversation_id="c", inputs="Hi"),
        ),
        ("Mistral's agents", lambda s: s.mistral().agents.complete(messages=HI, agent_id="a")),
        ("ocr", lambda s: s.mistral().ocr.process(model="m", document={"file_id": "f"})),
        ("batches", lambda s: s.groq().post("/openai/v1/batches", cast_to=object, body={})),
        ("videos", lambda s: s.together().post("/v2/videos", cast_to=object, body={})),
        ("rerank", lambda s: s.cohere().v2.rerank(model="rerank-v3.5", query="q", documents=["d"])),
        (
            "embed-jobs",
            lambda s: s.cohere().embed_jobs.create(
                model="m", dataset_id="d", input_type="clustering"
            ),
        ),
        ("cloud", lambda s: s.ollama().chat("gpt-oss:120b-cloud", HI)),
        ("web tools", lambda s: httpx2.post(f"{s.url}/api/web_search", json={}, verify=TLS)),
        ("/api/chat", lambda s: httpx2.post(f"{s.url}/api/chat", json=CHAT, verify=TLS)),
        (
            "Agent Engine",
            lambda s: requests.post(
                f"{s.url}/v1/projects/p/locations/l/reasoningEngines/1:streamQuery"
            ),
        ),
        (
            "batch",
            lambda s: requests.post(f"{s.url}/v1/projects/p/locations/l/batchPredictionJobs"),
        ),
    ],
)
def test_what_nothing_bounds_is_refused(cloud, unbounded, name, ask):
    unbounded(name, lambda: ask(Sdks(cloud.url)))


def test_ollama_through_aiohttp_is_not_taken_for_a_load(cloud, unbounded):
    async def ask():
        async with aiohttp.ClientSession(headers={"user-agent": "ollama-python"}) as session:
            await session.post(f"{cloud.url}/api/chat", json=CHAT)

    unbounded("aiohttp", lambda: asyncio.run(ask()))


def test_what_runs_no_model_is_free(cloud):
    sdks = Sdks(cloud.url)
    cloud.fail = lambda _: (
        200,
        {"response": "", "model_info": {}, "tokens": [], "token_strings": []},
    )
    with guard(Budget(usd=0, calls=0)):
        sdks.ollama().generate("llama3.2", keep_alive=0)
        sdks.ollama().pull("llama3.2")
        sdks.ollama().show("llama3.2")
        sdks.cohere().tokenize(text="Hi", model="command-a", offline=False)
        sdks.claude().messages.count_tokens(model=CLAUDE, messages=HI)
        sdks.vertex().models.count_tokens(model=GEMINI, contents="Hi")
        requests.post(f"{cloud.url}/token", {"grant_type": "refresh_token"})
        requests.post(f"{cloud.url}/upload/storage/v1/b/bucket/o", b"data")
        requests.post(f"{cloud.url}/agents/7", json={"name": "Ann"})
        requests.post(f"{cloud.url}/v1/conversations", json={"items": []})
        requests.post(f"{cloud.url}/v1/interactions", json={"agent": "Ann"})
    assert len(cloud.exchanges) == 11


class _Relay(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """A user's own transport, around the stock ones."""

    def handle_request(self, request):
        return httpx2.HTTPTransport(verify=TLS).handle_request(request)

    async def handle_async_request(self, request):
        return await httpx2.AsyncHTTPTransport(verify=TLS).handle_async_request(request)


@pytest.fixture(params=[None, _Relay()], ids=["stock", "relayed"])
def stream(sdks, request, monkeypatch):
    monkeypatch.setattr("calculus.guarding.quotes._rejects_usage_option", set())  # ports recur
    make = httpx2.AsyncClient if sdks.is_async else httpx2.Client
    kind = openai.AsyncOpenAI if sdks.is_async else openai.OpenAI

    def ask(**more):
        http = make(verify=TLS, transport=request.param)
        client = kind(api_key="none", base_url=sdks.url, http_client=http)
        return run(client.chat.completions.create(**CHAT, stream=True, **more))

    return ask


@pytest.mark.parametrize("status", [400, 422])
def test_a_rejected_usage_option_is_left_out(cloud, stream, status):
    error = {"detail": [{"loc": ["body", "stream_options"], "input": {"include_usage": True}}]}
    cloud.fail = lambda body: "stream_options" in body and (status, error)
    with guard(Budget(usd=1, calls=1)) as budget:
        assert stream()
    assert (budget.spent["usd"], budget.spent["calls"]) == (cloud.bill, 1)
    assert [b"max_" in exchange.raw for exchange in cloud.exchanges] == [True, True]


def test_other_errors_are_not_sent_again(cloud, stream):
    cloud.fail = lambda body: (400, {"message": "no such model", "input": body})
    with guard(Budget(usd=1)), pytest.raises(openai.BadRequestError, match="no such model"):
        stream()
    cloud.fail = lambda body: (400, {"message": "unknown field stream_options"})
    with guard(Budget(usd=1)), pytest.raises(openai.BadRequestError):
        stream(stream_options={"include_usage": True})  # it is the caller's own
    assert len(cloud.exchanges) == 2


def test_a_stream_with_usage_in_every_chunk_is_not_kept():
    chunks, text = 4000, "x" * 1000

    def events():
        for made in range(1, chunks + 1):
            choice = {"delta": {"content": text}, "finish_reason": made == chunks and "stop"}
            usage = {"prompt_tokens": 9, "completion_tokens": made}
            yield f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\n".encode()

    headers = {"content-type": "text/event-stream"}
    server = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, content=events()))
    client = httpx2.Client(transport=guarded_transport(budget := Budget(usd=1), server))
    body = CHAT | {"stream": True, "max_tokens": chunks}
    with client.stream("POST", "http://127.0.0.1/v1/chat/completions", json=body) as response:
        tracemalloc.start()
        try:
            assert sum(1 for chunk in response.iter_raw() if chunk) == chunks
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert peak < chunks * len(text) / 4
    assert budget.spent["tokens"] == 9 + chunks


def test_litellm():
    """In a process of its own, as importing it changes other libraries."""
    offline = {f"LITELLM_LOCAL_{table}": "True" for table in LITELLM_DOWNLOADS}
    offline["AWS_EC2_METADATA_DISABLED"] = "true"
    command = [sys.executable, "-m", "tests.guard.litellm_cases"]
    done = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

"""What nothing bounds is refused by name, before it is sent."""

import asyncio
import gzip
import json
import subprocess
import sys
import urllib.request
from types import ModuleType

import aiohttp
import httpx2
import pytest
import requests
import urllib3
from websockets.sync.client import connect

from calculus import Budget, BudgetWarning, Unbounded, guard
from tests.guard.clients import TLS, said

CHAT = {"model": "gpt-4o", "messages": said("Hi"), "max_tokens": 10}
RAW = json.dumps(CHAT).encode()


@pytest.fixture
def refused(provider):
    def check(name, ask):
        with guard(Budget(usd=1000)) as budget:
            with pytest.raises(Unbounded, match=name):
                ask()
            assert not any(budget.held.values())
        assert not provider.exchanges and not any(budget.spent.values())

    return check


def tool(kind, **more):
    return {"tools": [{"type": kind, **more}]}


@pytest.mark.parametrize(
    ("api", "fields", "name"),
    [
        ("chat", {"web_search_options": {}}, "web_search_options"),
        ("chat", {"model": "gpt-4o-search-preview"}, "searches"),
        ("responses", tool("web_search"), "web_search"),
        ("responses", tool("file_search"), "file_search"),
        ("responses", tool("code_interpreter"), "code_interpreter"),
        ("responses", tool("namespace", **tool("mcp")), "mcp"),
        ("responses", {"reasoning": {"mode": "pro"}}, "pro"),
        ("responses", {"multi_agent": {"enabled": True}}, "multi_agent"),
        ("responses", {"background": True}, "background"),
        ("responses", {"prompt": {"id": "stored"}}, "prompt"),
        ("anthropic", tool("web_search_20250305"), "web_search"),
        ("anthropic", tool("code_execution_20250825"), "code_execution"),
        ("anthropic", tool("advisor_20260301"), "advisor"),
        ("anthropic", {"fallbacks": [{"model": "claude-opus-5"}]}, "fallbacks"),
        ("anthropic", {"thread": {"type": "create"}}, "thread"),
        ("anthropic", {"context_management": {"edits": [{"type": "compact_1"}]}}, "compact"),
        ("chat", {"model": 5}, "can't read"),
        ("chat", {"n": -1}, "can't read"),
        ("chat", {"messages": [5]}, "can't read"),
        ("chat", {"service_tier": 5}, "can't read"),
        ("chat", {"stream": True, "stream_options": "all"}, "can't read"),
    ],
)
def test_fields(sdk, refused, api, fields, name):
    refused(name, lambda: sdk.ask(api, extra_body=fields))


def test_geminis_search(sdk, refused):
    refused("googleSearch", lambda: sdk.ask("gemini", tools=[{"google_search": {}}]))


@pytest.mark.parametrize(
    "path",
    [
        "/images/generations",
        "/audio/speech",
        "/batches",
        "/responses/compact",
        "/threads/runs",
        "/threads/1/runs",
        "/organizations/acme/v1/videos",
        "/something/new",
    ],
)
def test_an_sdks_other_routes(sdk, refused, path):
    refused(path, lambda: sdk.openai.post(path, cast_to=object, body={"model": "m"}))


def test_geminis_cache_is_billed_by_the_hour(sdk, refused):
    refused("cachedContents", lambda: sdk.gemini.caches.create(model="m", config={"ttl": "9s"}))


@pytest.mark.parametrize("path", ["/chat/completions", "/v1/messages", "/v1/responses"])
def test_a_body_that_cannot_be_read(provider, refused, path):
    client, url = httpx2.Client(verify=TLS), provider.url + path
    refused(path, lambda: client.post(url, content=iter([RAW])))
    zipped = {"content": gzip.compress(RAW), "headers": {"content-encoding": "gzip"}}
    refused(path, lambda: client.post(url, **zipped))


async def _aiohttp(url):
    async with aiohttp.ClientSession() as session:
        await session.post(url, json=CHAT)


OTHER_CLIENTS = {
    "requests": lambda url: requests.post(url, json=CHAT),
    "urllib3": lambda url: urllib3.request("POST", url, json=CHAT),
    "http.client": lambda url: urllib.request.urlopen(url, RAW).read(),
    "aiohttp": lambda url: asyncio.run(_aiohttp(url)),
}


@pytest.mark.parametrize("client", OTHER_CLIENTS)
def test_other_clients(provider, refused, client):
    def ask():
        OTHER_CLIENTS[client](f"{provider.url}/v1/chat/completions?x=http://y")

    refused(client, ask)
    with guard(Budget(usd=1), allow="127.0.0.1"):
        ask()
    with guard(Budget(observe=True)), pytest.warns(BudgetWarning, match="not counted"):
        ask()
    assert len(provider.exchanges) == 2


@pytest.mark.parametrize("path", ["/v1/realtime", "/v1/responses", "/ws/BidiGenerateContent"])
def test_websockets(provider, refused, path):
    async def through_aiohttp():
        async with aiohttp.ClientSession() as session:
            await session.ws_connect(provider.url + path)

    upgrade = {"upgrade": "websocket"}
    refused("WebSocket", lambda: connect(provider.url.replace("http", "ws") + path, proxy=None))
    refused(path, lambda: asyncio.run(through_aiohttp()))
    refused(path, lambda: httpx2.get(provider.url + path, headers=upgrade, verify=TLS))


def test_geminis_own_aiohttp_session_is_refused_not_bypassed(sdk, refused):
    async def ask():
        async with aiohttp.ClientSession() as session:
            sdk.gemini._api_client._http_options.aiohttp_client = session
            await sdk.aask("gemini")

    refused("aiohttp", lambda: asyncio.run(ask()))


def test_what_cannot_be_seen_is_warned_of(monkeypatch):
    monkeypatch.setitem(sys.modules, "xai_sdk", ModuleType("xai_sdk"))
    with pytest.warns(BudgetWarning) as warned, guard(Budget(usd=1)):
        subprocess.run([sys.executable, "-S", "-c", ""], check=True)
    assert ["gRPC" in str(warned[0].message), "process" in str(warned[1].message)] == [True, True]

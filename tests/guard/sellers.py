"""A seller that answers OpenAI's SDK in memory, so that any host's name can be used."""

import json

import httpx2
import openai

from calculus import Budget, guard
from tests.guard.clients import said

AZURE = "https://example.openai.azure.com"


class Seller:
    """Reports 10 tokens in and 100 out. `usage` adds to that, and `model` is the one it names."""

    def __init__(self, model=None, **usage):
        self.model, self.usage, self.bodies = model, usage, []

    def _answer(self, request):
        self.bodies.append(body := json.loads(request.content))
        usage = {"prompt_tokens": 10, "completion_tokens": 100}
        if "/responses" in request.url.path:
            usage = {"input_tokens": 10, "output_tokens": 100}
        reply = {"model": self.model or body["model"], "choices": [], "usage": usage | self.usage}
        if not body.get("stream"):
            return httpx2.Response(200, json={**reply, "data": [{"embedding": [0.0]}]})
        events = f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n"
        return httpx2.Response(200, text=events, headers={"content-type": "text/event-stream"})

    def _options(self):
        transport = httpx2.MockTransport(self._answer)
        return {"api_key": "none", "http_client": httpx2.Client(transport=transport)}

    def client(self, url):
        return openai.OpenAI(base_url=url, **self._options())

    def azure(self, deployment, version="2024-10-21"):
        place = {"azure_endpoint": AZURE, "azure_deployment": deployment, "api_version": version}
        return openai.AzureOpenAI(**place, **self._options())

    def ask(self, url="http://localhost/v1", model="gpt-4o", **more):
        fields = {"messages": said("word " * 20), "max_tokens": 100, **more}
        return self.client(url).chat.completions.create(model=model, **fields)


def spent(ask, **options):
    with guard(Budget(usd=100), **options) as budget:
        ask()
    assert not budget.broken_assumptions
    return budget.spent["usd"]

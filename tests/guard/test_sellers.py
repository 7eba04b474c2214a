"""Who sells a request decides its price. Every remote host here is answered in memory."""

import json
import subprocess
import sys
from decimal import Decimal
from functools import partial

import httpx2
import pytest
from genai_prices import Usage, calc_price
from google import genai
from google.oauth2.credentials import Credentials

from calculus import Budget, BudgetExceeded, BudgetWarning, Unbounded, guard
from calculus.errors import UsageError
from calculus.guarding.admission import Ticket
from calculus.guarding.options import make_charger
from calculus.providers.dialects.openai import Chat
from calculus.providers.routes import Route
from tests.guard.clients import dollars, said
from tests.guard.sellers import AZURE, Seller, spent

pytestmark = pytest.mark.filterwarnings("error::calculus.BudgetWarning")

OSS = "openai/gpt-oss-120b"
GPT_4O = dollars((10, "2.5"), (100, 10))
ROUTER = "https://router.huggingface.co"


def listed(model, seller, **context):
    usage = Usage(input_tokens=10, output_tokens=100)
    return calc_price(usage, model, provider_id=seller, price_context=context).total_price


@pytest.mark.parametrize(
    ("url", "model", "seller"),
    [
        ("https://api.together.ai/v1", OSS, "together"),
        ("https://api.together.xyz/v1", OSS, "together"),
        ("https://api.groq.com/openai/v1", OSS, "groq"),
        ("https://openrouter.ai/api/v1", OSS, "openrouter"),
        (f"{ROUTER}/sambanova/v1", OSS, "huggingface_sambanova"),
        (f"{ROUTER}/v1", f"{OSS}:together", "huggingface_together"),
        ("https://api.cloudflare.com/client/v4/accounts/a/ai/v1", f"@cf/{OSS}", "cloudflare"),
        ("https://gateway.ai.cloudflare.com/v1/a/g/groq", OSS, "groq"),
        (
            "https://a.cloud.databricks.com/serving-endpoints",
            "databricks-gpt-oss-120b",
            "databricks",
        ),
    ],
)
def test_a_reseller_has_its_own_price(url, model, seller):
    assert spent(lambda: Seller().ask(url, model)) == listed(model.partition(":")[0], seller)


@pytest.mark.parametrize(
    "host",
    [
        "api.hyperbolic.ai",
        "api.sambanova.ai",
        "api.deepinfra.com",
        "router.huggingface.co",
        "ollama.com",
    ],
)
def test_a_reseller_without_a_price_never_gets_anothers(host):
    with pytest.raises(Unbounded, match="`prices`"):
        spent(lambda: Seller().ask(f"https://{host}/v1", "deepseek-chat"))


def test_an_unknown_host_is_told_of_once():
    def twice():
        for _ in range(2):
            Seller().ask("https://llm.example/v1")

    with pytest.warns(BudgetWarning, match=r"llm.example .* prices of `openai`") as seen:
        assert spent(twice) == 2 * GPT_4O
    assert len(seen) == 1
    assert spent(twice, sellers={"LLM.example": "openai"}) == 2 * GPT_4O
    assert spent(twice, prices={"gpt-4o": {"input": 0, "output": 1}}) == dollars((200, 1))
    assert spent(lambda: Seller().ask("http://localhost:4000")) == GPT_4O


def test_a_stated_seller_sets_the_price():
    def ask(model):
        return lambda: Seller().ask("https://llm.example/v1", model)

    assert spent(ask(OSS), sellers={"llm.example": "groq"}) == listed(OSS, "groq")
    assert spent(ask("llama3"), sellers={"llm.example": "ollama"}) == 0
    with pytest.raises(Unbounded):
        spent(ask("gpt-oss:120b-cloud"), sellers={"llm.example": "ollama"})


@pytest.mark.parametrize(
    "options",
    [
        {"sellers": {"a.example": "nobody"}},
        {"sellers": {"https://a.example": "openai"}},
        {"sellers": {"a.example:8000": "openai"}},
        {"sellers": ["openai"]},
        {"deployments": {"prod": None}},
    ],
)
def test_wrong_options(options):
    with pytest.raises(UsageError):
        guard(Budget(usd=1), **options)


AZURE_CALLS = {
    "chat": lambda c: c.chat.completions.create(model="gpt-4o-mini", messages=[], max_tokens=100),
    "completions": lambda c: c.completions.create(model="gpt-4o-mini", prompt="a", max_tokens=100),
    "responses": lambda c: c.responses.create(model="prod", input="a", max_output_tokens=100),
}


@pytest.mark.parametrize("api", AZURE_CALLS)
def test_azure_runs_the_deployment(api):
    client = Seller(model="gpt-4o").azure("prod")
    with pytest.raises(Unbounded, match=r'deployments=\{"prod": "MODEL"\}'):
        spent(lambda: AZURE_CALLS[api](client))
    assert spent(lambda: AZURE_CALLS[api](client), deployments={"prod": "gpt-4o"}) == GPT_4O


def test_azure_embeddings_and_the_v1_api():
    client = Seller(model="text-embedding-3-large").azure("vectors")
    cost = spent(
        lambda: client.embeddings.create(model="text-embedding-3-small", input="a"),
        deployments={"vectors": "text-embedding-3-large"},
    )
    assert cost == dollars((10, "0.13"))
    with pytest.raises(Unbounded, match="deployment `prod`"):
        spent(lambda: Seller().ask(f"{AZURE}/openai/v1", "prod"))


def test_a_deployment_named_for_a_model_is_assumed_to_run_it():
    client = Seller(model="gpt-4o-mini").azure("gpt-4o")
    ask = partial(client.chat.completions.create, messages=said("Hi"), max_tokens=1000)
    with pytest.warns(BudgetWarning, match="assumed to run"):
        assert spent(lambda: ask(model="gpt-4o")) == listed("gpt-4o-mini", "azure")
    with pytest.raises(Unbounded, match="deployments="):
        spent(lambda: ask(model="o3"))


def test_an_observed_deployment_is_priced_by_its_reply():
    client = Seller(model="gpt-4o-2024-11-20").azure("prod")
    with guard(Budget(observe=True)) as budget, pytest.warns(BudgetWarning, match="can't tell"):
        AZURE_CALLS["chat"](client)
    assert budget.spent["usd"] == GPT_4O


@pytest.mark.parametrize(
    ("version", "added"),
    [
        ("2024-06-01", {"max_tokens"}),
        ("2024-08-01-preview", {"max_tokens"}),
        ("2024-09-01-preview", {"max_completion_tokens", "stream_options"}),
    ],
)
def test_azure_gets_only_the_fields_that_its_version_takes(version, added):
    seller = Seller(model="gpt-4o")
    create = seller.azure("prod", version).chat.completions.create
    spent(lambda: list(create(model="x", messages=[], stream=True)), deployments={"prod": "gpt-4o"})
    assert seller.bodies[0].keys() - {"model", "messages", "stream"} == added


def test_mistral_is_not_asked_for_a_streams_usage():
    seller, model = Seller(), "mistral-large-latest"
    cost = spent(lambda: list(seller.ask("https://api.mistral.ai/v1", model, stream=True)))
    assert "stream_options" not in seller.bodies[0] and cost == listed(model, "mistral")


def test_the_flags_of_calc_guard(provider, tmp_path):
    script = tmp_path / "agent.py"
    script.write_text(
        f"import openai\nopenai.AzureOpenAI(azure_endpoint={provider.url!r}, api_key='none', "
        "api_version='2024-10-21').chat.completions.create(model='prod', messages=[], max_tokens=9)"
    )
    report = tmp_path / "spend.json"
    flags = ["--deployment", f"prod={OSS}", "--seller", "127.0.0.1=groq", "--report", str(report)]
    command = [sys.executable, "-m", "calculus", "guard", "--usd", "1", *flags, str(script)]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
    assert list(json.loads(report.read_text())["by_model"]) == [OSS]


@pytest.mark.parametrize(
    ("location", "asked", "served", "factor"),
    [
        ("global", None, None, 1),
        ("europe-west4", None, None, "1.1"),
        ("global", "priority", "priority", 1),
        ("global", "priority", None, 1),
    ],
)
def test_vertex_region_and_priority(location, asked, served, factor):
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 100}
    usage["trafficType"] = "ON_DEMAND_PRIORITY" if served else "ON_DEMAND"
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json={"usageMetadata": usage}))
    headers = {"X-Vertex-AI-LLM-Shared-Request-Type": asked} if asked else {}
    client = genai.Client(
        vertexai=True,
        project="p",
        location=location,
        credentials=Credentials("none"),
        http_options={"httpx_client": httpx2.Client(transport=transport), "headers": headers},
    )
    model, config = "gemini-4-argon", {"max_output_tokens": 100}
    cost = spent(lambda: client.models.generate_content(model=model, contents="a", config=config))
    assert cost == listed(model, "google", service_tier=served or "default") * Decimal(factor)


@pytest.mark.parametrize(
    ("region", "factor"), [("us-east-1", 1), ("eu-west-3", "1.7"), ("us-gov-west-1", None)]
)
def test_bedrocks_regions(region, factor):
    url, model = (
        f"https://bedrock-runtime.{region}.amazonaws.com/openai/v1",
        "openai.gpt-oss-120b-1:0",
    )
    if factor is None:
        with pytest.raises(Unbounded, match="GovCloud"):
            spent(lambda: Seller().ask(url, model))
    else:
        assert spent(lambda: Seller().ask(url, model)) == listed(model, "aws") * Decimal(factor)


def test_a_signed_request_with_no_cap_is_held_at_the_window():
    def ticket(budget, model="gpt-4o"):
        body = {"model": model, "messages": [], "stream": True}
        raw, path = json.dumps(body).encode(), "/v1/chat/completions"
        route = Route("localhost", path, {"authorization": "AWS4-HMAC-SHA256"}, Chat(), body, raw)
        found = Ticket([make_charger(budget, {"shrink_output": True})], route)
        found.admit(0, None, may_wait=False)
        return found

    held = ticket(Budget(usd=2))
    assert held.output == 128_000 and held.quote.body(held.output) is None
    with pytest.raises(BudgetExceeded, match="signed"):
        ticket(Budget(usd=1))
    with pytest.raises(Unbounded, match="give the request a cap"), pytest.warns(BudgetWarning):
        ticket(Budget(tokens=10**6), "made-up")


def test_ollama_costs_no_dollars_in_openais_api():
    url = "http://localhost:11434/v1"
    assert spent(lambda: Seller().ask(url, "llama3.2")) == 0
    assert spent(lambda: Seller().ask(url, "gpt-4o")) == GPT_4O
    for address, model in ((url, "gpt-oss:120b-cloud"), ("http://localhost/v1", "llama3.2")):
        with pytest.raises(Unbounded), guard(Budget(usd=1)):
            Seller().ask(address, model)


@pytest.mark.parametrize(
    ("model", "most"),
    [
        ("us.anthropic.claude-3-5-sonnet-20240620-v1:0", 4096),
        ("anthropic.claude-3-opus-20240229-v1:0", 4096),
        ("nvidia.nemotron-nano-3-30b", 8000),
        ("us.anthropic.claude-sonnet-4-6", 8192),
    ],
)
def test_a_default_cap_on_bedrock_is_one_that_the_model_takes(model, most):
    sent = []

    def answer(request):
        sent.append(json.loads(request.content)["inferenceConfig"]["maxTokens"])
        return httpx2.Response(200, json={"usage": {"inputTokens": 1, "outputTokens": 1}})

    with httpx2.Client(transport=httpx2.MockTransport(answer)) as client:
        spent(
            lambda: client.post(f"http://localhost/model/{model}/converse", json={"messages": []})
        )
    assert sent == [most]

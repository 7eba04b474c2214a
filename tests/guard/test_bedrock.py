"""Bedrock, through boto3 and Anthropic's clients, against a mock that checks signatures."""

import asyncio
import io
import json
import socket

import aiohttp
import anthropic
import boto3
import httpx2
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError, EndpointConnectionError

from calculus import Budget, BudgetExceeded, guard
from calculus.guarding import aws_events
from tests.guard.clients import (
    TLS,
    assert_exact,
    assert_within,
    ignore_cap_warning,
    said,
    until_refused,
)
from tests.guard.clouds import KEY, SECRET, TOKEN, aws_event, running

CLAUDE, NOVA = "us.anthropic.claude-sonnet-4-6", "amazon.nova-pro-v1:0"
LLAMA, TITAN = "meta.llama3-1-8b-instruct-v1:0", "amazon.titan-text-express-v1"
TURNS = [{"role": "user", "content": [{"text": "Hello. " * 50}]}]
SOUND = {"format": "wav", "source": {"bytes": b"RIFF"}}
CAPPED = {"inferenceConfig": {"maxTokens": 100}}
FAMILIES = {
    CLAUDE: ({"anthropic_version": "x", "messages": said("Hi")}, {"max_tokens": 100}),
    NOVA: ({"messages": TURNS}, {"inferenceConfig": {"max_new_tokens": 100}}),
    LLAMA: ({"prompt": "Hi"}, {"max_gen_len": 100}),
    "mistral.mistral-7b-instruct-v0:2": ({"prompt": "Hi"}, {"max_tokens": 100}),
    TITAN: ({"inputText": "Hi"}, {"textGenerationConfig": {"maxTokenCount": 100}}),
}
"""For each, a body and its cap."""

_SESSION = boto3.Session(KEY, SECRET, region_name="us-east-1")


def connect(url, service="bedrock-runtime", attempts=3):
    config = Config(retries={"mode": "standard", "total_max_attempts": attempts}, proxies={})
    return _SESSION.client(service, endpoint_url=url, config=config)


@pytest.fixture
def bedrock(cloud):
    return connect(cloud.url)


def converse(client, model=CLAUDE, *, stream=False, **fields):
    if stream:
        return list(client.converse_stream(modelId=model, messages=TURNS, **fields)["stream"])
    return client.converse(modelId=model, **{"messages": TURNS} | fields)


def invoke(client, model, body, *, stream=False, **fields):
    fields |= {"modelId": model, "body": json.dumps(body)}
    if stream:
        return list(client.invoke_model_with_response_stream(**fields)["body"])
    return json.load(client.invoke_model(**fields)["body"])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("cap", [CAPPED, {}])
@pytest.mark.parametrize(
    "model", [CLAUDE, LLAMA, f"arn:aws:bedrock:us-east-1::foundation-model/{NOVA}"]
)
def test_converse(bedrock, cloud, charged, model, cap, stream):
    charged(lambda: converse(bedrock, model, stream=stream, **cap))
    assert b"maxTokens" in cloud.exchanges[0].raw


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("model", FAMILIES)
def test_invoke_model(bedrock, cloud, charged, model, stream):
    body, cap = FAMILIES[model]
    charged(lambda: [invoke(bedrock, model, each, stream=stream) for each in (body | cap, body)])
    assert json.loads(cloud.exchanges[0].raw) == body | cap
    assert b"max" in cloud.exchanges[1].raw


def test_titans_embeddings(bedrock, charged):
    charged(lambda: invoke(bedrock, "amazon.titan-embed-text-v2:0", {"inputText": "Hi"}))


def test_cache_reads_are_beside_the_input(bedrock, cloud, charged):
    cloud.cached = 60
    charged(lambda: converse(bedrock, **CAPPED))


@pytest.mark.parametrize(
    "read", [lambda body: list(body.iter_chunks(7)), lambda body: body.readlines(), list]
)
def test_ways_to_read_a_body(bedrock, charged, read):
    body, kept = json.dumps(FAMILIES[CLAUDE][0]).encode(), []

    def ask():
        kept.append(bedrock.invoke_model(modelId=CLAUDE, body=io.BytesIO(body))["body"])
        assert json.loads(b"".join(read(kept[0])))["type"] == "message"

    charged(ask)


def test_a_body_that_is_never_read_is_charged_by_its_headers(bedrock, charged):
    charged(lambda: bedrock.invoke_model(modelId=LLAMA, body='{"prompt": "Hi"}')["body"].close())


@ignore_cap_warning
@pytest.mark.parametrize("stream", [False, True])
def test_a_loop_of_uncapped_calls_stays_within_its_budget(bedrock, cloud, stream):
    with guard(Budget(usd="0.03")) as budget:
        until_refused(lambda _: converse(bedrock, stream=stream))
    assert_within(budget, cloud)


def test_a_stream_that_is_cut_off_is_charged_its_hold(bedrock, cloud):
    cloud.cut = True
    with guard(Budget(usd=1)) as budget:
        converse(bedrock, stream=True, **CAPPED)
        invoke(bedrock, CLAUDE, FAMILIES[CLAUDE][0], stream=True)
        invoke(bedrock, LLAMA, FAMILIES[LLAMA][0], stream=True)
        assert_within(budget, cloud)


def test_each_attempt_is_charged(bedrock, cloud, charged, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _: None)
    throttled = [(429, {"__type": "ThrottlingException"})] * 2
    cloud.fail = lambda _: throttled and throttled.pop()
    assert charged(lambda: converse(bedrock)).spent["calls"] == 3


def test_no_connection_costs_a_call(cloud):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        client = connect(f"http://127.0.0.1:{deaf.getsockname()[1]}", attempts=1)
        with guard(Budget(usd=1)) as budget, pytest.raises(EndpointConnectionError):
            converse(client)
    assert (budget.spent["usd"], budget.spent["calls"]) == (0, 1)


def test_a_refusal_is_not_retried(bedrock):
    attempts = []
    bedrock.meta.events.register("request-created", lambda **_: attempts.append(1))
    with guard(Budget(usd=0)), pytest.raises(BudgetExceeded):
        converse(bedrock)
    assert len(attempts) == 1


def test_a_bearer_token(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", TOKEN)
    with running(certificate := tmp_path / "mock.pem") as cloud:  # botocore insists on HTTPS
        options = {"endpoint_url": cloud.url, "verify": str(certificate)}
        session = boto3.Session(region_name="us-east-1")
        client, sent = session.client("bedrock-runtime", config=Config(proxies={}), **options), []
        client.meta.events.register("before-send", lambda request, **_: sent.append(request))
        with guard(Budget(usd=1)) as budget:
            converse(client)
    assert_exact(budget, cloud)
    assert sent[0].headers["Authorization"] == f"Bearer {TOKEN}".encode()


def test_observing_changes_no_byte(bedrock, cloud):
    converse(bedrock, stream=True)
    with guard(Budget(observe=True)) as budget:
        converse(bedrock, stream=True)
    assert cloud.exchanges[0].raw == cloud.exchanges[1].raw
    assert budget.spent["usd"] == cloud.exchanges[1].cost


def test_the_mock_rejects_a_changed_body(bedrock):
    def change(request, **_):
        request.body = request.body.replace(b"Hello", b"Hallo")

    bedrock.meta.events.register("before-send", change)
    with pytest.raises(ClientError, match="signature"):
        converse(bedrock)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("guardrail", {"guardrailConfig": {"guardrailIdentifier": "g", "guardrailVersion": "1"}}),
        ("nova_grounding", {"toolConfig": {"tools": [{"systemTool": {"name": "nova_grounding"}}]}}),
        ("max_tokens", {"additionalModelRequestFields": {"max_tokens": 9000}}),
        ("mcp_servers", {"additionalModelRequestFields": {"mcp_servers": [{}]}}),
        ("stored prompt", {"model": "arn:aws:bedrock:us-east-1:123456789012:prompt/ABCDEFGHIJ"}),
        ("audio", {"model": NOVA, "messages": [{"role": "user", "content": [{"audio": SOUND}]}]}),
        ("fast", {"performanceConfig": {"latency": "optimized"}}),
    ],
)
def test_converse_fields_that_nothing_bounds(bedrock, unbounded, name, fields):
    unbounded(name, lambda: converse(bedrock, **fields))


@pytest.mark.parametrize(
    ("name", "model", "fields"),
    [
        ("this family", "cohere.command-r-v1:0", {}),
        ("this family", "amazon.nova-canvas-v1:0", {}),
        ("a guardrail", LLAMA, {"guardrailIdentifier": "g", "guardrailVersion": "1"}),
        ("a service tier", LLAMA, {"serviceTier": "priority"}),
    ],
)
def test_invocations_that_nothing_bounds(bedrock, unbounded, name, model, fields):
    unbounded(name, lambda: invoke(bedrock, model, {"prompt": "Hi"}, **fields))


def _least(shape):
    """The least value of a botocore shape that passes its checks."""
    if shape.type_name != "structure":
        size = max(1, shape.metadata.get("min", 1))
        return [_least(shape.member)] * size if shape.type_name == "list" else "a" * size
    needed = [*shape.members][:1] if shape.is_tagged_union else shape.required_members
    return {name: _least(shape.members[name]) for name in needed}


@pytest.mark.parametrize(
    ("service", "method", "name"),
    [
        ("bedrock-agent-runtime", "invoke_agent", "InvokeAgent"),
        ("bedrock-agent-runtime", "invoke_inline_agent", "InvokeInlineAgent"),
        ("bedrock-agent-runtime", "invoke_flow", "flows"),
        ("bedrock-agent-runtime", "start_flow_execution", "flows"),
        ("bedrock-agent-runtime", "retrieve_and_generate", "RetrieveAndGenerate"),
        ("bedrock-agent-runtime", "retrieve_and_generate_stream", "RetrieveAndGenerate"),
        ("bedrock-agent-runtime", "retrieve", "knowledge bases"),
        ("bedrock-agent", "start_ingestion_job", "ingestion"),
        ("bedrock-agentcore", "invoke_agent_runtime", "AgentCore"),
        ("bedrock-runtime", "start_async_invoke", "StartAsyncInvoke"),
        ("bedrock", "create_model_invocation_job", "batch"),
        ("bedrock-data-automation-runtime", "invoke_data_automation_async", "Data Automation"),
    ],
)
def test_agents_and_jobs_are_refused(cloud, unbounded, service, method, name):
    client = connect(cloud.url, service)
    operation = client.meta.service_model.operation_model(client.meta.method_to_api_mapping[method])
    unbounded(name, lambda: getattr(client, method)(**_least(operation.input_shape)), calls=10)


def test_other_aws_requests_are_untouched(bedrock, cloud):
    with guard(Budget(usd=0, calls=0)):
        bedrock.count_tokens(modelId=CLAUDE, input={"converse": {"messages": TURNS}})
        connect(cloud.url, "sqs").list_queues()
        cloud.fail = lambda _: (404, {})
        with pytest.raises(ClientError, match="404"):
            connect(cloud.url, "s3").create_multipart_upload(Bucket="b", Key="model/m/invoke")
    assert len(cloud.exchanges) == 3


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("kind", ["AnthropicBedrock", "AnthropicBedrockMantle", "AnthropicAWS"])
def test_anthropics_signed_clients(cloud, charged, kind, is_async, stream):
    http = (httpx2.AsyncClient if is_async else httpx2.Client)(verify=TLS)
    keys = {"aws_access_key": KEY, "aws_secret_key": SECRET, "aws_region": "us-east-1"}
    keys |= {"workspace_id": "w"} if kind == "AnthropicAWS" else {}
    make = getattr(anthropic, "Async" * is_async + kind)
    create = make(base_url=cloud.url, http_client=http, **keys).messages.create
    model = CLAUDE if kind == "AnthropicBedrock" else "claude-sonnet-4-6"
    fields = {"model": model, "messages": said("Hi"), "max_tokens": 100, "stream": stream}

    async def later():
        reply = await create(**fields)
        return [event async for event in reply] if stream else reply

    charged(lambda: asyncio.run(later()) if is_async else list(create(**fields)))
    with guard(Budget(usd="0.001"), shrink_output=True), pytest.raises(BudgetExceeded):
        asyncio.run(later()) if is_async else create(**fields)  # a lower cap would break it
    assert len(cloud.exchanges) == 1


def test_bedrock_through_aiohttp_is_refused(cloud, unbounded):
    async def ask():  # as aiobotocore sends it
        async with aiohttp.ClientSession() as session:
            await session.post(f"{cloud.url}/model/{CLAUDE}/converse", data=io.BytesIO(b"{}"))

    unbounded("aiohttp", lambda: asyncio.run(ask()))


def test_an_event_stream_may_be_split_anywhere():
    stream = aws_event({"a": {"n": 1}}) + aws_event({"chunk": {"bytes": "e30="}})
    for at in range(len(stream)):
        first, rest = aws_events.split(stream[:at])
        second, rest = aws_events.split(rest + stream[at:])
        assert (first + second, rest) == ([b'{"n": 1}', b"{}"], b"")

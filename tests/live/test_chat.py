"""`Chat` with the real clients, against a provider that keeps its own bill."""

import anthropic
import openai
import pytest
from google import genai

from calculus.budget.amounts import to_whole
from calculus.errors import BudgetWarning, UsageError
from calculus.workflows import Chat
from tests.live.running import MODEL


def gemini(url):
    return genai.Client(api_key="none", http_options={"base_url": url})


CLIENTS = {
    "openai": lambda url: openai.OpenAI(base_url=url, api_key="none"),
    "openai async": lambda url: openai.AsyncOpenAI(base_url=url, api_key="none"),
    "anthropic": lambda url: anthropic.Anthropic(base_url=url, api_key="none"),
    "anthropic async": lambda url: anthropic.AsyncAnthropic(base_url=url, api_key="none"),
    "gemini": gemini,
    "gemini async": lambda url: gemini(url).aio,
}
ONE_CALL = "workflow w { call a(model: m, prompt: 100, output: 50) }"


@pytest.fixture
def client(provider):
    return CLIENTS["openai"](provider.url)


def said(exchange):
    turns = exchange.body.get("messages") or exchange.body["contents"]
    return [t.get("content") or t["parts"][0]["text"] for t in turns if t["role"] != "system"]


@pytest.mark.parametrize("kind", CLIENTS)
def test_the_conversation_is_kept_and_the_bill_is_the_spend(run, provider, kind):
    text = """workflow w {
      call ask(model: m, prompt: 100, output: 50)
      tool look(result: 30)
      call think(model: m, output: 50)
      call aside(model: m, input: 100, output: 20)
      fanout 2 { call think(model: m, prompt: 20, output: 50) }
    }"""
    provider.script = lambda exchange: setattr(exchange, "text", f"reply {exchange.number}")
    prompts = {"ask": "Why tides?", "aside": lambda step: f"Rate {step.previous}"}
    chat = Chat(CLIENTS[kind](provider.url), prompts, system="Be brief.")
    result = run(MODEL + text, {"call": chat, "look": lambda: "the moon"})
    assert (result.status, result.uncounted) == ("completed", {})
    so_far = ["Why tides?", "reply 0", "the moon"]
    assert list(map(said, provider.exchanges)) == [
        so_far[:1],
        so_far,
        ["Rate reply 1"],
        *[[*so_far, "reply 1", "Continue."]] * 2,
    ]
    assert all("Be brief." in str(exchange.body) for exchange in provider.exchanges)
    assert [exchange.output for exchange in provider.exchanges] == [50, 50, 20, 50, 50]
    assert (result.spend["usd"], result.spend["tokens"]) == (provider.bill, provider.tokens)
    assert to_whole("usd", provider.bill, up=True) <= run.bound["usd"]


@pytest.mark.filterwarnings("ignore:a reply reached the output cap")
def test_full_replies_and_results_stay_within_the_bound(run, provider, client):
    text = """workflow w {
      call ask(model: m, prompt: 100, output: 200)
      loop 5 { tool look(result: 150); call think(model: m, output: 200) }
    }"""
    provider.script = lambda exchange: setattr(exchange, "text", "word" * exchange.output)
    handlers = {"call": Chat(client, {"ask": "Why?"}), "look": lambda: "潮" * 999}
    result = run(MODEL + text, handlers)
    assert result.status == "completed"
    assert result.spend["tokens"] == provider.tokens <= run.bound["tokens"]


def test_a_prompt_over_its_cap_is_not_sent(run, provider, client):
    result = run(MODEL + ONE_CALL, {"a": Chat(client, {"a": "long " * 99})})
    assert (result.status, result.spend["usd"], provider.exchanges) == ("stopped", 0, [])


@pytest.mark.parametrize(("cap", "status"), [(30, "stopped"), (74, "completed")])
def test_room_is_left_for_a_templates_own_system_prompt(run, provider, client, cap, status):
    provider.script = lambda exchange: setattr(exchange, "input", 31)  # as SmolLM2 bills "Hi"
    text = f"workflow w {{ call a(model: m, prompt: {cap}, output: 8) }}"
    assert run(MODEL + text, {"a": Chat(client, {"a": "Hi"})}).status == status
    assert provider.tokens <= run.bound["tokens"]


def test_an_option_that_adds_input_is_measured(run, provider, client):
    schema = {"type": "json_schema", "json_schema": {"name": "n", "description": "long " * 99}}
    assert run(MODEL + ONE_CALL, {"a": Chat(client, {"a": "Hi"}, temperature=0)}).steps == ["a"]
    result = run(MODEL + ONE_CALL, {"a": Chat(client, {"a": "Hi"}, response_format=schema)})
    assert (result.status, len(provider.exchanges)) == ("stopped", 1)


def test_one_models_count_does_not_bound_anothers(run, provider, client):
    def script(exchange):
        exchange.text = "x" * 400
        if exchange.number:
            exchange.input = 400

    provider.script = script
    text = """model other = price(input: $2.50, output: $10)
    workflow w { call a(model: m, prompt: 80, output: 100); call b(model: other, output: 10) }"""
    result = run(MODEL + text, {"call": Chat(client, {"a": "Hi"})})
    assert result.reason.startswith("`b` was refused")
    assert len(provider.exchanges) == 1


def test_model_names(run, provider, client):
    text = 'workflow w { call a(model: "openai:gpt-4o", input: 99, output: 9) }'
    assert run(text, {"a": Chat(client, {"a": "Hi"})}).spend["usd"] == provider.bill
    run(MODEL + ONE_CALL, {"a": Chat(client, {"a": "Hi"}, models={"m": "gpt-4o-mini"})})
    assert [exchange.body["model"] for exchange in provider.exchanges] == ["gpt-4o", "gpt-4o-mini"]


def test_a_failed_request_adds_nothing_to_the_conversation(run, provider, client):
    provider.script = lambda e: e.number or vars(e).update(status=400, billed=False)
    text = "workflow w { retry 1 { call a(model: m, prompt: 100, output: 50) } }"
    result = run(MODEL + text, {"a": Chat(client, {"a": "Hi"})})
    assert list(map(said, provider.exchanges)) == [["Hi"], ["Hi"]]
    assert (result.spend["usd"], result.spend["calls"]) == (provider.bill, 2)


def test_misuse(run, client):
    with pytest.raises(UsageError, match="client"):
        Chat("gpt-4o")
    with pytest.raises(UsageError, match="stream"):
        Chat(client, stream=True)
    assert "needs a `model`" in run("call a", {"a": Chat(client, {"a": "Hi"})}).reason
    assert "give it a prompt" in run(MODEL + ONE_CALL, {"a": Chat(client)}).reason


def test_only_the_models_own_name_is_sent(run, provider):
    text = 'workflow w { call a(model: "openai:gpt-5+priority", prompt: 100, output: 50) }'
    client = openai.AzureOpenAI(azure_endpoint=provider.url, api_key="-", api_version="2024-06-01")
    with pytest.warns(BudgetWarning, match="deployment"):
        assert run(text, {"a": Chat(client, {"a": "Hi"})}).status == "completed"
    assert provider.exchanges[0].body["model"] == "gpt-5"
    assert provider.exchanges[0].body["max_tokens"] == 50

"""The scan prices a request at its seller's rates and on its terms, or gives it no price."""

import json
from decimal import Decimal
from pathlib import Path

import pytest
from genai_prices import Usage, calc_price

HEADER = """
from agents import Agent, ModelSettings, OpenAIChatCompletionsModel, Runner
from anthropic import Anthropic, AnthropicBedrock, AnthropicVertex
from crewai import LLM
from groq import Groq
from langchain.chat_models import init_chat_model
from langchain_aws import ChatBedrockConverse
from langchain_fireworks import ChatFireworks
from langchain_groq import ChatGroq
from langchain_ollama import ChatOllama
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from langchain_together import ChatTogether
from litellm import completion
from openai import AsyncOpenAI, AzureOpenAI, OpenAI
from together import Together
import os
"""
OSS, CLAUDE = "openai/gpt-oss-120b", "claude-sonnet-4-6"
FIREWORKS, NOVA = "accounts/fireworks/models/gpt-oss-120b", "amazon.nova-pro-v1:0"
GROQ_URL = 'base_url="https://api.groq.com/openai/v1"'


def listed(model, seller, factor=1, **context):
    usage = Usage(input_tokens=1000, output_tokens=1000)
    price = calc_price(usage, model, provider_id=seller, price_context=context)
    return price.total_price * Decimal(factor)


def chat(client, model, more=""):
    return f'{client}.chat.completions.create(model="{model}", max_tokens=1000, {more})'


def message(client, model, more=""):
    return f'{client}.messages.create(model="{model}", max_tokens=1000, {more})'


def invoke(maker, model, more=""):
    return f'{maker}(model="{model}", max_tokens=1000, {more}).invoke("hi")'


@pytest.fixture
def scan(calc, tmp_path):
    def scanned(code, *flags):
        Path(tmp_path, "app.py").write_text(f"{HEADER}\n{code}\n")
        result = calc("scan", str(tmp_path), "--json", "--set", "input_tokens=1000", *flags)
        (unit,) = json.loads(result.out)["units"]
        return unit

    return scanned


@pytest.mark.parametrize(
    ("code", "price"),
    [
        (chat("Groq()", OSS), listed(OSS, "groq")),
        (chat("Together()", OSS), listed(OSS, "together")),
        (chat(f"OpenAI({GROQ_URL})", OSS), listed(OSS, "groq")),
        (chat(f"OpenAI().with_options({GROQ_URL})", OSS), listed(OSS, "groq")),
        (
            chat('OpenAI(base_url="https://router.huggingface.co/v1")', f"{OSS}:sambanova"),
            listed(OSS, "huggingface_sambanova"),
        ),
        (invoke("ChatGroq", OSS), listed(OSS, "groq")),
        (invoke("ChatTogether", OSS), listed(OSS, "together")),
        (invoke("ChatFireworks", FIREWORKS), listed(FIREWORKS, "fireworks")),
        (invoke("ChatOpenAI", OSS, GROQ_URL), listed(OSS, "groq")),
        (invoke("init_chat_model", f"groq:{OSS}"), listed(OSS, "groq")),
        (invoke("init_chat_model", OSS, 'model_provider="groq"'), listed(OSS, "groq")),
        (
            invoke("AzureChatOpenAI", "gpt-4o-mini", 'azure_deployment="gpt-4o"'),
            listed("gpt-4o", "azure"),
        ),
        (invoke("ChatBedrockConverse", f"us.{NOVA}"), listed(NOVA, "aws", "1.7")),
        (
            invoke("ChatBedrockConverse", f"us.{NOVA}", 'region_name="us-east-1"'),
            listed(NOVA, "aws"),
        ),
        (
            message("AnthropicBedrock()", f"us.anthropic.{CLAUDE}"),
            listed(CLAUDE, "anthropic", "1.1"),
        ),
        (message('AnthropicVertex(region="us-east5")', CLAUDE), listed(CLAUDE, "google", "1.1")),
        (message('AnthropicVertex(region="global")', CLAUDE), listed(CLAUDE, "google")),
        (
            'completion("gemini/gemini-2.5-flash", max_tokens=1000)',
            listed("gemini-2.5-flash", "google"),
        ),
        (f'completion("together_ai/{OSS}", max_tokens=1000)', listed(OSS, "together")),
        (f'completion("openai/{OSS}", max_tokens=1000, {GROQ_URL})', listed(OSS, "groq")),
        (f'LLM("groq/{OSS}", max_tokens=1000).call("hi")', listed(OSS, "groq")),
        (
            f'model = OpenAIChatCompletionsModel("{OSS}", AsyncOpenAI({GROQ_URL}))\n'
            "agent = Agent(name='a', model=model, model_settings=ModelSettings(max_tokens=1000))\n"
            "Runner.run_sync(agent, 'hi', max_turns=1)",
            listed(OSS, "groq"),
        ),
        (chat("OpenAI()", "gpt-5", 'service_tier="priority"'), Decimal("0.0225")),
        (chat("OpenAI()", "gpt-5", 'extra_body={"service_tier": "priority"}'), Decimal("0.0225")),
        (
            chat('OpenAI(base_url="https://eu.api.openai.com/v1")', "gpt-5"),
            listed("gpt-5", "openai", "1.1"),
        ),
        (chat("OpenAI()", "gpt-5", 'service_tier="flex"'), listed("gpt-5", "openai")),
        (
            chat("OpenAI()", "gpt-5", 'service_tier=None, modalities=["text"]'),
            listed("gpt-5", "openai"),
        ),
        (invoke("ChatOpenAI", "gpt-5", 'service_tier="priority"'), Decimal("0.0225")),
        (
            invoke("ChatOpenAI", "gpt-5", 'model_kwargs={"service_tier": "priority"}'),
            Decimal("0.0225"),
        ),
        (
            'ChatOpenAI(model="gpt-5", max_tokens=1000).invoke("hi", service_tier="priority")',
            Decimal("0.0225"),
        ),
        (
            message("Anthropic()", "claude-opus-5", 'speed="fast"'),
            listed("claude-opus-5", "anthropic", speed="fast"),
        ),
        (message("Anthropic()", CLAUDE, 'inference_geo="us"'), listed(CLAUDE, "anthropic", "1.1")),
        (chat("OpenAI()", "gpt-audio", 'modalities=["text", "audio"]'), Decimal("0.096")),
        (chat("OpenAI()", "ft:gpt-4o-mini-2024-07-18:acme::abc"), Decimal("0.0015")),
    ],
)
def test_the_bound_is_at_the_sellers_rates(scan, code, price):
    assert Decimal(scan(code)["bound"]["usd"]) == price


@pytest.mark.parametrize(
    "code",
    [
        invoke("ChatGroq", "gpt-4o"),
        'ChatOllama(model="deepseek-r1", num_predict=1000).invoke("hi")',
        chat('OpenAI(base_url="https://api.sambanova.ai/v1")', "deepseek-chat"),
        chat('AzureOpenAI(azure_deployment="prod")', "gpt-4o-mini"),
        chat("OpenAI()", "gpt-5", 'service_tier="scale"'),
        chat("OpenAI()", "gpt-5", 'service_tier=os.environ["TIER"]'),
        chat("OpenAI()", "gpt-4o", 'modalities=["text", "audio"]'),
        chat("OpenAI()", "gpt-4o-audio-preview"),
    ],
)
def test_what_has_no_rate_gets_no_dollars(scan, code):
    assert scan(code)["bound"]["usd"] is None


def test_an_azure_deployments_model_can_be_pinned(scan):
    unit = scan(chat('AzureOpenAI(azure_deployment="prod")', "x"), "--set", "model=gpt-4o")
    assert Decimal(unit["bound"]["usd"]) == listed("gpt-4o", "azure")


@pytest.mark.parametrize(("host", "is_said"), [("llm.example", True), ("localhost:4000", False)])
def test_an_unknown_remote_host_is_an_assumption(scan, host, is_said):
    unit = scan(chat(f'OpenAI(base_url="http://{host}/v1")', "gpt-4o"))
    assert ("at another address" in json.dumps(unit)) == is_said

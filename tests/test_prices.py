"""Named models, against what `genai-prices` itself would bill."""

import datetime
from fractions import Fraction

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot

from calculus.providers.prices import UnpricedModel, table_price


def one_call(name, sent=1000):
    return f'workflow w {{ call(model: "{name}", input: {sent}, output: 100) }}'


@pytest.mark.parametrize(
    "name", ["gpt-4o-mini", "gpt-4o-mini-2024-07-18", "openai:gpt-4o-mini", "GPT-4o-mini"]
)
def test_a_flat_price_is_the_tables_own(calc, name):
    assert calc.check(one_call(name)).workflow["bound"]["usd"] == "0.00021"


def test_the_window_comes_from_the_table(calc):
    assert calc.check(one_call("gpt-4o-mini", 10**9)).workflow["bound"]["tokens"] == 128_100


@pytest.mark.parametrize("name", ["no-such-model", "gemini-2.5-pro-made-up", "gpt-4o-mni", ""])
def test_a_model_that_the_table_lacks_is_never_free(calc, name):
    result = calc.check(one_call(name))
    assert (result.codes, result.json["workflows"]) == (["unknown-name"], [])


def test_no_model_is_billed_above_our_rates_at_any_size_or_hour():
    now = datetime.datetime.now(datetime.UTC)
    times = [now + datetime.timedelta(hours=hours) for hours in (0, 6, 12, 18, 24 * 400)]
    compared = 0
    for provider in get_snapshot().providers:
        for model in provider.models:
            try:
                price = table_price(f"{provider.id}:{model.id}")
            except UnpricedModel:
                continue
            compared += 1
            for sent in (1000, 2_000_000):
                ours = Fraction(price.input * sent + price.output * 500 + price.request, 10**12)
                usage = Usage(input_tokens=sent, output_tokens=500)
                for time in times if isinstance(model.prices, list) else [now]:
                    bill = calc_price(
                        usage, model.id, provider_id=provider.id, genai_request_timestamp=time
                    )
                    assert ours >= bill.total_price, (provider.id, model.id, sent, time)
    assert compared > 1000


@pytest.mark.parametrize(
    ("name", "medium"), [("gemini-3-pro-image-preview", "image"), ("gpt-audio", "audio")]
)
def test_a_model_that_makes_media_is_charged_for_media(calc, name, medium):
    kinds = {f"input_{medium}_tokens": 1000, f"output_{medium}_tokens": 100}
    bill = calc_price(Usage(input_tokens=1000, output_tokens=100, **kinds), name).total_price
    workflow = calc.check(one_call(name)).workflow
    assert Fraction(workflow["bound"]["usd"]) >= bill
    assert "standard tier" in workflow["assumptions"][0]


@pytest.mark.parametrize("name", ["gpt-4o-mni", "claude-sonet-4-6", "gemini-2.5-pro-made-up"])
def test_a_suggested_name_has_a_price(calc, name):
    suggested = calc.check(one_call(name)).errors[0]["help"][0].split("`")[1]
    assert calc.check(one_call(suggested)).status == 0


def test_a_fee_for_each_request_is_in_the_bound(calc):
    usage = Usage(input_tokens=1000, output_tokens=100)
    bill = calc_price(usage, "sonar", provider_id="perplexity")
    assert bill.total_price > bill.input_price + bill.output_price
    assert (
        Fraction(calc.check(one_call("perplexity:sonar")).workflow["bound"]["usd"])
        == bill.total_price
    )


@pytest.mark.parametrize(
    ("name", "window"),
    [
        ("gpt-4.1", 1_047_576),
        ("gpt-5.5", 1_050_000),
        ("gemini-2.5-pro", 1_048_576),
        ("gemini-2.5-flash-lite", 1_048_576),
        ("deepseek-chat", 131_072),
        ("aws:qwen.qwen3-32b-v1:0", 32_768),
        ("claude-haiku-4-5", 200_000),
    ],
)
def test_a_window_is_not_rounded_down(name, window):
    assert table_price(name).window == window


@pytest.mark.parametrize(
    ("name", "dollars_in"),
    [
        ("ft:gpt-4o-mini-2024-07-18:acme::abc", "0.3"),
        ("ft:gpt-4o-2024-08-06:acme:support:abc", "3.75"),
        ("ft:gpt-3.5-turbo-0125:acme::abc", "3"),
        ("azure:gpt-4o-mini-2024-07-18.ft-abc", "0.3"),
        ("gpt-5+priority", "2.5"),
        ("aws:global.anthropic.claude-opus-4-5-20251101-v1:0", "5"),
        ("aws:eu.anthropic.claude-haiku-4-5-20251001-v1:0", "1.1"),
        ("aws:arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-pro-v1:0", "0.8"),
        ("aws:eu.amazon.nova-pro-v1:0", "1.36"),
        ("google:claude-haiku-4-5@20251001", "1"),
        ("vertex_ai/claude-haiku-4-5@20251001", "1.1"),
        ("vertex_ai/claude-sonnet-4@20250514", "3"),
    ],
)
def test_other_spellings_of_a_listed_model(name, dollars_in):
    assert Fraction(table_price(name).input, 10**6) == Fraction(dollars_in)


@pytest.mark.parametrize(
    "name",
    [
        *("gpt-4o-audio-preview", "gpt-5-image", "gpt-4o+audio", "gpt-5+scale"),
        *("ft:gpt-4.1-2025-04-14:acme::abc", "sambanova:deepseek-chat"),
        *("aws:amazon.nova-pro-v2:0", "aws:us-gov.amazon.nova-pro-v1:0"),
    ],
)
def test_no_other_rate_stands_in_for_a_missing_one(calc, name):
    assert calc.check(one_call(name)).codes == ["unknown-name"]

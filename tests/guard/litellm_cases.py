"""LiteLLM is charged exactly, and passes a refusal on at once. `test_other_sdks` runs this."""

import asyncio
import inspect
import itertools

import litellm
import pytest

from calculus import Budget, BudgetExceeded, guard
from calculus.guarding.guard import activated
from calculus.guarding.options import make_charger
from tests.guard import clouds
from tests.guard.clients import assert_exact, said

AWS = {"aws_access_key_id": clouds.KEY, "aws_secret_access_key": clouds.SECRET}
MODELS = {
    "openai/gpt-4o": {"api_key": "none"},
    "anthropic/claude-sonnet-4-6": {"api_key": "none"},
    "bedrock/us.anthropic.claude-sonnet-4-6": AWS | {"aws_region_name": "us-east-1"},
}


async def ask(call, stream):
    reply = call(messages=said("Hello."), max_tokens=100, stream=stream)
    if inspect.isawaitable(reply):
        reply = await reply
        return [chunk async for chunk in reply] if stream else reply
    return list(reply) if stream else reply


def calls(deployment):
    single = deployment | {"max_parallel_requests": 1}  # a refusal must give its place back
    listed = [{"model_name": name, "litellm_params": single} for name in ("main", "spare")]
    router = litellm.Router(model_list=listed, num_retries=2, fallbacks=[{"main": ["spare"]}])
    for function in (litellm.completion, litellm.acompletion):
        yield lambda call=function, **fields: call(**deployment, num_retries=2, **fields)
    for method in (router.completion, router.acompletion):
        yield lambda call=method, **fields: call(model="main", **fields)


async def check(cloud, call, stream):
    cloud.exchanges.clear()
    attempts = []
    charger = make_charger(Budget(usd=0), {"count_tokens": attempts.append})
    with activated(charger), pytest.raises(BudgetExceeded) as raised:
        await ask(call, stream)
    assert raised.value is charger.refusal
    assert len(attempts) == 1, attempts
    with guard(Budget(usd=1)) as budget:  # the refusal has not cooled the deployment down
        await ask(call, stream)
    assert_exact(budget, cloud)


async def check_that_an_old_refusal_is_not_raised(cloud):
    cloud.fail = lambda _: (404, {"error": {"message": "no such model"}})
    fields = {"model": "openai/gpt-4o", "api_key": "none", "api_base": cloud.url}
    try:
        with guard(Budget(usd=0)):
            litellm.completion(messages=said("Hi"), **fields)
    except BudgetExceeded:
        with guard(Budget(usd=1)), pytest.raises(litellm.NotFoundError):
            litellm.completion(messages=said("Hi"), **fields)


async def main():
    litellm.telemetry = False
    with clouds.running() as cloud:
        for model, credentials in MODELS.items():
            deployment = {"model": model, "api_base": cloud.url, **credentials}
            for (way, call), stream in itertools.product(enumerate(calls(deployment)), (0, 1)):
                try:
                    await check(cloud, call, bool(stream))
                except BaseException as error:
                    error.add_note(f"{model}, way {way}, stream {stream}")
                    raise
        await check_that_an_old_refusal_is_not_raised(cloud)


if __name__ == "__main__":
    asyncio.run(main())

"""Processes that spend a stored budget through the real OpenAI SDK."""

import itertools
import multiprocessing
import time
import warnings

import openai

from calculus import Budget, BudgetExceeded, BudgetWarning, StoreUnavailable, guard

PRICES = {"gpt-4o": {"input": "2.50", "output": "10"}}  # the mock's

processes = multiprocessing.get_context("forkserver")  # so that the SDK is imported once
processes.set_forkserver_preload(
    ["openai.resources.chat", "psycopg", "calculus.guarding.guard", __name__]
)


def client_of(provider_url, kind=openai.OpenAI):
    return kind(base_url=f"{provider_url}/v1", api_key="none", max_retries=0)


def ask(client, text):
    messages = [{"role": "user", "content": text}]
    return client.chat.completions.create(model="gpt-4o", messages=messages, max_tokens=500)


def spend(store_url, provider_url, limit, receipts, gate):
    """Until it is refused. Each request that it knows to be settled goes into `receipts`."""
    client, budget = client_of(provider_url), None
    gate.send("ready")
    gate.recv()
    with open(receipts, "w", buffering=1) as file:
        for number in itertools.count():
            label = f"{receipts.name}-{number}"
            try:
                budget = budget or Budget(usd=limit, store=store_url, name="team")
                with warnings.catch_warnings(record=True, category=BudgetWarning) as unsettled:
                    warnings.simplefilter("always", BudgetWarning)
                    with guard(budget, prices=PRICES, label=label):
                        ask(client, label)
                if not unsettled:
                    print(label, file=file)
            except StoreUnavailable:
                time.sleep(0.05)
            except BudgetExceeded as refusal:
                assert refusal.resource == "usd"
                return


def start(*arguments):
    """A process that runs `spend` once something is sent to the gate."""
    gate, far_end = processes.Pipe()
    process = processes.Process(target=spend, args=(*arguments, far_end), daemon=True)
    process.start()
    return process, gate

"""`guard` around the OpenAI SDK."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Unpack

from openai import OpenAI

from benchmarks.guards.caller import client_options, complete, drive
from benchmarks.guards.scenarios import Trial
from calculus import Budget, BudgetExceeded, BudgetWarning, guard
from calculus.guarding.options import Options
from examples.mock_provider import count_tokens


def run(trial: Trial, base_url: str, **options: Unpack[Options]) -> None:
    with (
        warnings.catch_warnings(),
        OpenAI(**client_options(trial, base_url)) as client,
        guard(Budget(usd=trial.cap), **options),
    ):
        warnings.filterwarnings("ignore", category=BudgetWarning)
        drive(trial, partial(complete, client, trial), BudgetExceeded)


def run_exact(trial: Trial, base_url: str) -> None:
    run(trial, base_url, count_tokens=lambda body: count_tokens(body["messages"]))

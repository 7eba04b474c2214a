"""The rows of a store's tables, as Python values."""

from __future__ import annotations

import json
import time
from typing import Any, NamedTuple

from calculus.budget.amounts import Amounts
from calculus.budget.ledgers.base import Balance

PERIODS = {"day": "%Y-%m-%d", "month": "%Y-%m"}
STATE = "limits, renew, period, generation, spent, held"
ENTRY = "key, at, amounts, label, model"
HOLD = f"{ENTRY}, holder"


class State(NamedTuple):
    """A stored budget's limits and running totals."""

    limits: Amounts
    renew: str | None
    period: str
    generation: int  # each reset and each new period starts another
    spent: Amounts
    held: Amounts

    @classmethod
    def read(cls, row: tuple[Any, ...], now: float) -> State:
        limits, renew, period, generation, spent, held = row
        # A period never goes back, whatever a clock does. Holds carry over.
        if renew and (current := period_at(renew, now)) > period:
            period, generation, spent = current, generation + 1, "{}"
        return cls(
            json.loads(limits), renew, period, generation, json.loads(spent), json.loads(held)
        )

    def row(self) -> tuple[Any, ...]:
        limits, renew, period, generation, spent, held = self
        return json.dumps(limits), renew, period, generation, json.dumps(spent), json.dumps(held)

    @property
    def balance(self) -> Balance:
        return Balance(self.limits, self.spent, self.held)


class LedgerRow(NamedTuple):
    """A hold, or an entry of spend."""

    key: str
    at: float
    amounts: Amounts
    label: str | None
    model: str | None
    holder: str | None = None

    @classmethod
    def read(cls, row: tuple[Any, ...]) -> LedgerRow:
        key, at, *encoded = row
        return cls(key, at, *map(json.loads, encoded))


def period_at(renew: str | None, now: float) -> str:
    return time.strftime(PERIODS[renew], time.gmtime(now)) if renew else ""

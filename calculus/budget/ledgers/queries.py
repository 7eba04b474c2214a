"""Read-only queries on a store, for summaries and `calc ledger`."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from typing import NamedTuple

from calculus.budget.ledgers.base import Total
from calculus.budget.ledgers.database import Database, Rows
from calculus.budget.ledgers.rows import ENTRY, HOLD, STATE, LedgerRow, State
from calculus.errors import StoreUnavailable

BUDGET = f"SELECT {STATE} FROM calc_budgets WHERE name = ?"
_HOLDS = f"SELECT {HOLD} FROM calc_holds WHERE budget = ? ORDER BY at, key"
_ENTRIES = f"SELECT {ENTRY} FROM calc_entries WHERE budget = ? ORDER BY at, key"
_TOTALS = """SELECT e.generation, label, model, amounts, count(*) FROM calc_entries e
    JOIN calc_budgets b ON name = budget AND e.generation = b.generation
    WHERE name = ? GROUP BY 1, 2, 3, 4"""
_NO_ROWS = "SELECT 1 WHERE '' = ?"


class Snapshot(NamedTuple):
    now: float  # by the store's clock
    state: State
    holds: list[LedgerRow]  # from the oldest
    totals: list[Total]  # of this period
    entries: list[LedgerRow]  # of every period, from the oldest


def state_of(database: Database, name: str, rows: Rows, now: float) -> State:
    if not rows:
        raise StoreUnavailable(f"the budget `{name}` is gone from {database.shown}")
    return State.read(rows[0], now)


def budgets_in(database: Database) -> dict[str, State]:
    def read() -> dict[str, State]:
        listing = (f"SELECT name, {STATE} FROM calc_budgets", ())
        now, (rows,) = database.begin(listing, writing=False)
        return {row[0]: State.read(row[1:], now) for row in sorted(rows)}

    return database.transact(read)


def snapshot(
    database: Database, name: str, *, totals: bool = False, entries: bool = False
) -> Snapshot:
    """`totals` and `entries` read through the whole history, so they are empty unless asked for."""
    queries = (BUDGET, _HOLDS, _TOTALS if totals else _NO_ROWS, _ENTRIES if entries else _NO_ROWS)

    def read() -> Snapshot:
        now, (budget, holds, sums, history) = database.scan(*((q, (name,)) for q in queries))
        state = state_of(database, name, budget, now)
        held, spent = (list(map(LedgerRow.read, rows)) for rows in (holds, history))
        return Snapshot(now, state, held, _totals(sums, state.generation), spent)

    return database.transact(read)


def _totals(rows: Rows, current: int) -> list[Total]:
    sums: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for generation, label, model, amounts, times in rows:
        if generation == current:  # a new period may have begun since the last change
            sums[label, model].update({r: n * times for r, n in json.loads(amounts).items()})
    return [Total(json.loads(label), json.loads(model), n) for (label, model), n in sums.items()]

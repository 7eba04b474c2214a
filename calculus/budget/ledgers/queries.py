"""Short read-only queries on a store: its budgets and their holds."""

from __future__ import annotations

from typing import NamedTuple

from calculus.budget.ledgers.database import Database, Rows
from calculus.budget.ledgers.rows import HOLD, STATE, LedgerRow, State
from calculus.errors import StoreUnavailable

BUDGET = f"SELECT {STATE} FROM calc_budgets WHERE name = ?"
_HOLDS = f"SELECT {HOLD} FROM calc_holds WHERE budget = ? ORDER BY at, key"


class Snapshot(NamedTuple):
    now: float  # by the store's clock
    state: State
    holds: list[LedgerRow]  # from the oldest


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


def begin_snapshot(database: Database, name: str) -> Snapshot:
    now, (budget, holds) = database.begin((BUDGET, (name,)), (_HOLDS, (name,)), writing=False)
    return Snapshot(now, state_of(database, name, budget, now), list(map(LedgerRow.read, holds)))


def snapshot(database: Database, name: str) -> Snapshot:
    return database.transact(lambda: begin_snapshot(database, name))

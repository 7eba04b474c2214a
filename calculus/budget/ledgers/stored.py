"""A ledger in a database. Its running totals are one row, so admission never reads the entries."""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from functools import cached_property
from typing import Any

from calculus import units
from calculus.budget import lines
from calculus.budget.amounts import Amounts
from calculus.budget.ledgers import connections, history, holders
from calculus.budget.ledgers.addresses import Address
from calculus.budget.ledgers.base import Balance, Posting, Total, require_room
from calculus.budget.ledgers.database import Database, Rows, Statement
from calculus.budget.ledgers.queries import BUDGET, budgets_in, state_of
from calculus.budget.ledgers.rows import HOLD, PERIODS, STATE, LedgerRow, State, period_at
from calculus.core.resources import NOTHING
from calculus.diagnostics import did_you_mean
from calculus.errors import BudgetExceeded, UsageError

_TAKE_HOLD = f"DELETE FROM calc_holds WHERE key = ? RETURNING {HOLD}"
_FIND_ENTRY = "SELECT 1 FROM calc_entries WHERE key = ?"
_OTHERS_REQUESTS = """SELECT DISTINCT holder FROM calc_holds
    WHERE budget = ? AND holder <> ? AND model <> 'null' AND at > ?"""
_ADD_HOLD = "INSERT INTO calc_holds VALUES (?, ?, ?, ?, ?, ?, ?)"
_ADD_ENTRY = "INSERT INTO calc_entries VALUES (?, ?, ?, ?, ?, ?, ?)"
_UPDATE = f"UPDATE calc_budgets SET ({STATE}) = (?, ?, ?, ?, ?, ?) WHERE name = ?"


def _sum(totals: Amounts, more: Amounts, less: Amounts = NOTHING) -> dict[str, int]:
    result = dict(totals)
    for amounts, sign in ((more, 1), (less, -1)):
        for resource, amount in amounts.items():
            result[resource] = result.get(resource, 0) + sign * amount
    return result


def _shown(limits: Amounts, renew: str | None) -> str:
    text = ", ".join(units.quantity(r, n) for r, n in sorted(limits.items())) or "no limits"
    return f"{text} a {renew}" if renew else text


class StoredLedger:
    blocking = True

    def __init__(
        self,
        address: Address,
        name: str,
        limits: Amounts | None = None,
        renew: str | None = None,
        *,
        enforcing: bool = True,
    ) -> None:
        """With `limits`, the budget is created if it is new. Without, it must exist."""
        if not isinstance(name, str) or not 0 < len(name) <= 200 or not name.isprintable():
            raise UsageError("a stored budget needs a `name` of up to 200 printable characters")
        if renew not in (None, *PERIODS):
            raise UsageError(f"`renew` must be 'day' or 'month', not {renew!r}")
        self._address, self.name, self._enforcing = address, name, enforcing
        self.database, found = connections.opened(address, self._find, create=bool(limits))
        self.database.users.add(self)
        if found:
            self.limits, self.generation = found.limits, found.generation
        elif limits:
            self.database.transact(lambda: self._create(limits, renew))
            found = self.state()
        else:
            hint = did_you_mean(name, budgets_in(self.database)) or (
                "give it a limit to create it",
            )
            raise UsageError(f"{self.database.shown} has no budget `{name}`; {hint[0]}")
        if (limits and limits != found.limits) or ((limits or renew) and renew != found.renew):
            raise UsageError(
                f"the budget `{name}` has {_shown(found.limits, found.renew)}, not "
                f"{_shown(limits or found.limits, renew)}; open it with no limits, or change "
                "them with `set_limits` or `calc ledger set`"
            )

    def _find(self, database: Database) -> tuple[Database, State | None]:
        """One read, since a service may open a budget for each request."""

        def read() -> State | None:
            queries = (database.version_query, ()), (BUDGET, (self.name,))
            now, (versions, rows) = database.begin(*queries, writing=False)
            database.require_version(versions[0][0] if versions else None)
            return State.read(rows[0], now) if rows else None

        return database, database.transact(read)

    def __getstate__(self) -> dict[str, Any]:
        kept = ("_address", "name", "_enforcing", "limits", "generation")
        return {field: getattr(self, field) for field in kept}

    @cached_property
    def database(self) -> Database:
        """An unpickled ledger finds its store when it is first used."""
        database = connections.shared(self._address)
        database.users.add(self)
        return database

    @cached_property
    def identity(self) -> tuple[str, str]:
        return self._address.identity(), self.name

    def _create(self, limits: Amounts, renew: str | None) -> None:
        now, _ = self.database.begin()
        row = State(limits, renew, period_at(renew, now), 0, {}, {}).row()
        insert = f"INSERT INTO calc_budgets (name, {STATE}) VALUES (?, ?, ?, ?, ?, ?, ?)"
        self.database.commit((f"{insert} ON CONFLICT DO NOTHING", (self.name, *row)))

    def _begin(self, *more: Statement, writing: bool = True) -> tuple[State, float, list[Rows]]:
        select = BUDGET + self.database.for_update if writing else BUDGET
        now, (rows, *others) = self.database.begin((select, (self.name,)), *more, writing=writing)
        state = state_of(self.database, self.name, rows, now)
        self.limits, self.generation = state.limits, state.generation
        return state, now, others

    def _commit(self, state: State, *more: Statement) -> None:
        self.database.commit(*more, (_UPDATE, (*state.row(), self.name)))

    def _entry(self, state: State, entry: LedgerRow) -> Statement:
        encoded = map(json.dumps, (entry.amounts, entry.label, entry.model))
        return _ADD_ENTRY, (entry.key, self.name, state.generation, *encoded, entry.at)

    def post(self, posting: Posting) -> None:
        known = self.limits  # before waiting, as another thread may learn of more
        transact = self.database.admit if posting.checked else self.database.transact
        transact(lambda: self._post(posting, known))

    def _post(self, posting: Posting, known: Amounts) -> None:
        key, holding, label, model, spend, entry, checked = posting
        queries = [(_TAKE_HOLD, (key,)), (_FIND_ENTRY, (entry or key,))]
        state, now, (taken, *repeated) = self._begin(*queries[: 2 if spend else 1])
        old = LedgerRow.read(taken[0]) if taken else LedgerRow(key, now, NOTHING, label, model)
        if not checked:  # a child's hold that someone has released comes back only by admission
            holding = {r: min(n, old.amounts[r]) for r, n in holding.items() if r in old.amounts}
        elif self._enforcing:
            for resource in holding.keys() & state.limits.keys() - known.keys():
                # A guard bounds only what is limited, so this hold may be no bound.
                raise BudgetExceeded(
                    f"`{self.name}` has just been given a limit on `{resource}`; try again"
                )
            try:
                require_room(state.balance, old.amounts, posting)
            except BudgetExceeded:
                if lines.attempt.running:  # under the lock, these are the holds that refused it
                    lines.attempt.held_elsewhere = self._others_are_sending(now)
                raise
        writes: list[Statement] = []
        if any(holding.values()):  # a child's hold keeps its own label, whatever is done under it
            encoded = map(json.dumps, (holding, old.label, old.model, holders.this_process()))
            writes.append((_ADD_HOLD, (key, self.name, *encoded, now)))
        spent = state.spent
        if spend and any(spend.values()) and not repeated[0]:
            spent = _sum(spent, spend)
            writes.append(self._entry(state, LedgerRow(entry or key, now, spend, label, model)))
        held = _sum(state.held, holding, old.amounts)
        self._commit(state._replace(spent=spent, held=held), *writes)

    def _others_are_sending(self, now: float) -> bool:
        """Whether another process has a request in flight. Only a guard's holds name a model."""
        values = self.name, json.dumps(holders.this_process()), now - holders.LONGEST_REQUEST
        rows = self.database.query((_OTHERS_REQUESTS, values))
        return any(holders.may_be_alive(json.loads(holder)) for (holder,) in rows)

    def release(self, hold: LedgerRow, *, charge: bool) -> bool:
        """Ends another's hold. False if it has ended or changed since `hold` was read."""
        released = False

        def end() -> None:
            nonlocal released
            key = hold.key
            state, now, (taken, charged) = self._begin((_TAKE_HOLD, (key,)), (_FIND_ENTRY, (key,)))
            if not taken or LedgerRow.read(taken[0]) != hold:
                return
            released, state = True, state._replace(held=_sum(state.held, NOTHING, hold.amounts))
            if not charge:
                return self._commit(state)
            # Under the hold's key, a late settlement counts as a repeat. A child's can come back.
            entry = hold._replace(key=f"{key}-{os.urandom(4).hex()}" if charged else key, at=now)
            spent = _sum(state.spent, hold.amounts)
            self._commit(state._replace(spent=spent), self._entry(state, entry))

        self.database.transact(end)
        return released

    def state(self) -> State:
        return self.database.transact(lambda: self._begin(writing=False))[0]

    def balance(self) -> Balance:
        return self.state().balance

    def totals(self) -> list[Total]:
        return history.totals(self.database, self.name)[1]

    def reset(self) -> None:
        """The entries stay, for export."""
        generation = self.state().generation

        def forget() -> None:
            state = self._begin()[0]
            if state.generation == generation:  # a repeat would forget what was spent since
                self._commit(state._replace(spent={}, generation=generation + 1))

        self.database.transact(forget)

    def set_limits(
        self, changes: Amounts, removed: Collection[str] = (), renew: str | None = None
    ) -> None:
        """`renew` may also be "never". What is spent so far counts toward the first period."""

        def change() -> Amounts:
            state, now, _ = self._begin()
            limits = {r: n for r, n in {**state.limits, **changes}.items() if r not in removed}
            if renew and renew != state.renew:
                wanted = None if renew == "never" else renew
                state = state._replace(renew=wanted, period=period_at(wanted, now))
            self._commit(state._replace(limits=limits))
            return limits

        self.limits = self.database.transact(change)

    def close(self) -> None:
        self.database.users.discard(self)
        if not self.database.users:
            self.database.close()

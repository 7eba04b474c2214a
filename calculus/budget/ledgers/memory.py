"""Ledgers that live in one process: a budget's own, and a child's."""

from __future__ import annotations

import os
import threading
from collections import Counter

from calculus.budget.amounts import Amounts
from calculus.budget.ledgers.base import Balance, Ledger, Posting, Total, require_room
from calculus.core.resources import NOTHING
from calculus.errors import BudgetExceeded, UsageError

_process = object()  # stands for this process, and is cheaper to compare than its id


def _forked() -> None:
    global _process
    _process = object()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked)


class MemoryLedger:
    blocking = False

    def __init__(self, limits: Amounts, *, enforcing: bool = True) -> None:
        self.limits, self.generation, self._enforcing = limits, 0, enforcing
        self.identity = object()
        self._spent: dict[str, int] = {}
        self._held: dict[str, int] = {}
        self._balance = Balance(limits, self._spent, self._held)
        self._holds: dict[str, Amounts] = {}
        self._totals: dict[tuple[str | None, str | None], dict[str, int]] = {}
        self._lock = threading.Lock()
        self._process = _process

    def post(self, posting: Posting) -> None:
        key, holding, label, model, spend, _, checked = posting
        checked = checked and self._enforcing
        if checked and self._process is not _process:
            raise BudgetExceeded(
                "this budget is in another process's memory, so a copy would spend it twice"
            )
        with self._lock:  # every request comes through here, so the sums are written out
            holds, held, spent = self._holds, self._held, self._spent
            before = holds.get(key, NOTHING)
            if checked:
                require_room(self._balance, before, posting)
            self._tell_parent(before, posting)
            if before:
                del holds[key]
                for resource, amount in before.items():
                    held[resource] -= amount
            if holding:
                holds[key] = holding
                for resource, amount in holding.items():
                    held[resource] = held.get(resource, 0) + amount
            if spend:
                total = self._totals.setdefault((label, model), {})
                for resource, amount in spend.items():
                    spent[resource] = spent.get(resource, 0) + amount
                    total[resource] = total.get(resource, 0) + amount

    def _tell_parent(self, before: Amounts, posting: Posting) -> None:
        """Only a child has a parent to tell."""

    def balance(self) -> Balance:
        with self._lock:
            return Balance(self._balance.limits, dict(self._spent), dict(self._held))

    def totals(self) -> list[Total]:
        with self._lock:
            return [Total(*names, dict(spend)) for names, spend in self._totals.items()]

    def reset(self) -> None:
        with self._lock:
            self._spent.clear()
            self._totals.clear()
            self.generation += 1

    def set_limits(self, changes: Amounts) -> None:
        with self._lock:
            self.limits = {**self.limits, **changes}
            self._balance = self._balance._replace(limits=self.limits)

    def close(self) -> None:
        """It has nothing to give back."""


class ChildLedger(MemoryLedger):
    """A child budget's ledger. Its parent sees one hold, of the most that it can still spend.

    That is what is left of its limits while it is open, and its own holds for anything else.
    """

    def __init__(self, parent: Ledger, opening: Posting, *, enforcing: bool) -> None:
        super().__init__(opening.holding, enforcing=enforcing)
        self.blocking = parent.blocking
        self._parent, self._key, self._label = parent, opening.key, opening.label
        self._open = True
        parent.post(opening)

    def _tell_parent(self, before: Amounts, posting: Posting) -> None:
        if posting.checked and self._enforcing and not self._open:
            raise BudgetExceeded("this child budget is closed")
        label = posting.label or self._label
        if self._process is not _process:  # the hold is the original's, which may still need it
            if posting.spend:
                self._parent.post(posting._replace(label=label))
            return
        held = Counter(self._held)
        held.update(posting.holding)
        held.subtract(before)
        spend = posting.spend or NOTHING
        for resource, limit in self._balance.limits.items() if self._open else ():
            left = limit - self._spent.get(resource, 0) - spend.get(resource, 0)
            held[resource] = max(held[resource], left)
        self._parent.post(posting._replace(key=self._key, holding=+held, label=label))

    def close(self) -> None:
        """Returns what is neither spent nor held."""
        with self._lock:
            self._open = False
            self._tell_parent(NOTHING, Posting(self._key, NOTHING))

    def reset(self) -> None:
        raise UsageError("a child budget can't be reset; close it and open another")

    def set_limits(self, changes: Amounts) -> None:
        raise UsageError("a child budget's limits can't change; close it and open another")

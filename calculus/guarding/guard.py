"""`guard` and `guarded_transport`: charge model requests to a budget."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any, Unpack

from calculus.budget.budget import Budget
from calculus.errors import BudgetWarning
from calculus.guarding import active, http_clients, patches, processes, unmetered
from calculus.guarding.charger import Charger
from calculus.guarding.options import Options, make_charger
from calculus.guarding.transport import GuardedTransport

_changing = threading.RLock()
_installed = ExitStack()


@contextmanager
def activated(payer: Charger) -> Iterator[None]:
    with _changing:
        if not active.everywhere:
            _installed.callback(patches.Patched([*http_clients.PATCHES, *processes.PATCHES]).close)
        active.everywhere.append(payer)
    active.in_context.set((payer, *active.in_context.get()))
    try:
        yield
    finally:
        mine = list(active.in_context.get())
        with suppress(ValueError):  # it may end in another context
            mine.remove(payer)
        active.in_context.set(tuple(mine))
        with _changing:
            active.everywhere.remove(payer)
            if not active.everywhere:
                _installed.close()
            is_over = payer not in active.everywhere  # it may be entered more than once
        if is_over:
            payer.settle_in_full()


class Guarding:
    """What `guard` returns. A `contextmanager` would also be a decorator, and a wrong one."""

    def __init__(self, budget: Budget, payer: Charger) -> None:
        self._budget, self._payer = budget, payer
        self._entered: list[AbstractContextManager[None]] = []

    def __enter__(self) -> Budget:
        limited = self._budget.account.limited
        if limited and limited.isdisjoint({"usd", "tokens", "calls"}):
            others = ", ".join(sorted(limited))
            message = f"a guard charges `usd`, `tokens` and `calls`, not {others}"
            warnings.warn(message, BudgetWarning, stacklevel=2)
        unmetered.warn_of_unseen_routes()
        (activation := activated(self._payer)).__enter__()
        self._entered.append(activation)
        return self._budget

    def __exit__(self, *_: object) -> None:
        self._entered.pop().__exit__(None, None, None)

    async def __aenter__(self) -> Budget:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()


def guard(budget: Budget, /, **options: Unpack[Options]) -> Guarding:
    """Within the block, each model request holds its worst case before it is sent, or is refused
    with `BudgetExceeded`. It serves async code too. Guards nest, and each is charged."""
    return Guarding(budget, make_charger(budget, options))


def guarded_transport(budget: Budget, inner: Any = None, /, **options: Unpack[Options]) -> Any:
    """A transport for a sync or async `httpx` or `httpx2` client. It patches nothing."""
    return GuardedTransport(inner, [make_charger(budget, options)])

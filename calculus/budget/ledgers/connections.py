"""Gives all the budgets that a process opens in one store the same connection."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from calculus.budget.ledgers.addresses import Address
from calculus.budget.ledgers.database import Database, NotOurStore
from calculus.errors import StoreUnavailable

_T = TypeVar("_T")

# There is no lock: threads that race here only have a connection each for a while.
_shared: weakref.WeakValueDictionary[str, Database] = weakref.WeakValueDictionary()
_recent: deque[Database] = deque(maxlen=4)  # these outlive a budget opened for one request


def _share(identity: str, database: Database) -> Database:
    _shared[identity] = database
    _recent.append(database)
    return database


def shared(address: Address) -> Database:
    """The process's way into a store that exists. This does not connect."""
    identity = address.identity()
    return _shared.get(identity) or _share(identity, address.open(create=False))


def opened(address: Address, read: Callable[[Database], _T], *, create: bool) -> _T:
    """Runs `read`, the first use of a store, on the shared connection or else on a new one."""
    identity = address.identity()
    if known := _shared.get(identity):
        with suppress(StoreUnavailable, NotOurStore):  # it may have been deleted, or made anew
            return read(known)
    database = address.open(create=create)
    found = read(database)
    _share(identity, database)
    return found

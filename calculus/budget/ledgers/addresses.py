"""Opens the SQLite or PostgreSQL database that a `store=` address names."""

from __future__ import annotations

import os
import re
from urllib.parse import unquote

from calculus.budget.ledgers.database import Database
from calculus.budget.ledgers.sqlite import Sqlite
from calculus.errors import UsageError
from calculus.passwords import without_passwords


def open_store(store: str | os.PathLike[str], *, create: bool) -> Database:
    if isinstance(store, os.PathLike):
        return Sqlite(os.fspath(store), create=create)
    if not isinstance(store, str):
        raise UsageError(f"`store` must be a URL or a path, not {type(store).__name__}")
    store = store.strip()
    if scheme := re.match(r"postgres(ql)?(\+\w+)?://", store, re.IGNORECASE):
        try:
            from calculus.budget.ledgers.postgres import Postgres
        except ImportError as error:
            raise UsageError("PostgreSQL needs `pip install 'psycopg[binary]'`") from error
        return Postgres(f"postgresql://{store[scheme.end() :]}", create=create)
    is_url = store.lower().startswith("sqlite:///")
    path = unquote(store[len("sqlite:///") :]) if is_url else store
    # Each of these would become a private file or database, and so a budget that nobody shares.
    mistaken = r":memory:|file:" if is_url else r":memory:|\w[\w+.-]+\s*[:=]|.*://"
    if not path or "?" in path or "\0" in path or re.match(mistaken, path):
        raise UsageError(
            f"`{without_passwords(store)}` is not a store; give `sqlite:///FILE`, "
            "a file's path or `postgresql://HOST/DATABASE`"
        )
    return Sqlite(path, create=create)

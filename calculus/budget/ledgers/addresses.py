"""Reads a `store=` address, which names an SQLite or PostgreSQL database."""

from __future__ import annotations

import hashlib
import os
import re
from typing import NamedTuple
from urllib.parse import unquote

from calculus.budget.ledgers.database import Database
from calculus.budget.ledgers.sqlite import Sqlite
from calculus.errors import UsageError
from calculus.passwords import without_passwords


class Address(NamedTuple):
    """Where a store is, whatever the working directory."""

    location: str  # a file's real path, or a server's URL
    file: str | None = None  # as it was written, for messages

    def __repr__(self) -> str:
        return f"<Address: {without_passwords(self.location)}>"

    def identity(self) -> str:
        """Never equal for two stores. It has no password in it."""
        if self.file is not None:
            return self.location
        defaults = sorted((name, os.environ[name]) for name in os.environ if name.startswith("PG"))
        return hashlib.sha256(ascii((self.location, defaults)).encode()).hexdigest()

    def open(self, *, create: bool) -> Database:
        """It connects when it is first used."""
        if self.file is not None:
            return Sqlite(self.location, self.file, create=create)
        try:
            from calculus.budget.ledgers.postgres import Postgres
        except ImportError as error:
            raise UsageError("PostgreSQL needs `pip install 'psycopg[binary]'`") from error
        return Postgres(self.location, create=create)


def _file(path: str) -> Address:
    return Address(os.path.realpath(os.path.expanduser(path)), path)


def address_of(store: str | os.PathLike[str]) -> Address:
    if isinstance(store, os.PathLike):
        return _file(os.fspath(store))
    if not isinstance(store, str):
        raise UsageError(f"`store` must be a URL or a path, not {type(store).__name__}")
    store = store.strip()
    if scheme := re.match(r"postgres(ql)?(\+\w+)?://", store, re.IGNORECASE):
        return Address(f"postgresql://{store[scheme.end() :]}")
    is_url = store.lower().startswith("sqlite:///")
    path = unquote(store[len("sqlite:///") :]) if is_url else store
    # Each of these would become a private file or database, and so a budget that nobody shares.
    mistaken = r":memory:|file:" if is_url else r":memory:|\w[\w+.-]+\s*[:=]|.*://"
    if not path or "?" in path or "\0" in path or re.match(mistaken, path):
        raise UsageError(
            f"`{without_passwords(store)}` is not a store; give `sqlite:///FILE`, "
            "a file's path or `postgresql://HOST/DATABASE`"
        )
    return _file(path)

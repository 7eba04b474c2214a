"""Summaries and exports of a long history."""

import io
import json
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from decimal import Decimal

import pytest

from calculus.budget.ledgers.database import Database
from calculus.cli import main


def with_entries(store, count):
    budget = store.budget(usd=10**6)
    store.sql(f"""
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
        INSERT INTO calc_entries SELECT 'k' || i, 'team', 0, '{{"usd": ' || i || '}}',
            '"l' || (i % 2) || '"', 'null', i FROM n""")
    return budget


def export_to(file, store, form):
    with redirect_stdout(file):
        assert main(["ledger", "export", "--store", store.url, "--format", form]) == 0


def test_a_summary_is_exact_at_any_size(store):
    budget = with_entries(store, 5000)
    for _ in range(2):
        budget.record(pages=10**40 + 1, label="l1")
    assert budget.summary() == {
        "l0": {"usd": Decimal(2500 * 2501) / 10**12},
        "l1": {"usd": Decimal(2500**2) / 10**12, "pages": 2 * 10**40 + 2},
    }


@pytest.mark.parametrize("read", ["summary", "show", "export"])
def test_reading_does_not_block_admission(store, read, monkeypatch):
    budget, admitted = with_entries(store, 10), []
    kind = type(budget.account.ledger.database)
    batches = kind.batches

    def interrupted(*arguments):
        for rows in batches(*arguments):
            with ThreadPoolExecutor(1) as pool:
                admitted.append(pool.submit(lambda: budget.reserve(usd=1).settle()).result())
            yield rows

    monkeypatch.setattr(kind, "batches", interrupted)
    if read == "summary":
        assert budget.summary().keys() == {"l0", "l1"}  # as it was when the read began
    else:
        assert store.ledger(read).status == 0
    assert admitted


@pytest.mark.parametrize("count", [0, 4500])
def test_an_export_is_one_plain_document(store, count):
    budget = with_entries(store, count) if count else store.budget(usd=5)
    budget.reserve(usd=1, label="日本")
    text = store.ledger("export").out
    found = json.loads(text)
    assert text == json.dumps(found) + "\n"
    assert [entry["key"] for entry in found["entries"]] == [f"k{n + 1}" for n in range(count)]
    assert list(found)[-3:] == ["remaining", "entries", "holds"]


@pytest.mark.parametrize("form", ["json", "csv"])
def test_an_export_takes_no_more_memory_for_more_entries(store, form):
    with_entries(store, 16_000)

    def peak():
        tracemalloc.start()
        try:
            with open(os.devnull, "w", encoding="utf-8") as nowhere:
                export_to(nowhere, store, form)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    store.ledger("list")  # so that imports are not counted
    many = peak()
    store.sql("DELETE FROM calc_entries WHERE at > 4000")
    assert many < 1.5 * peak()


@pytest.mark.parametrize("form", ["json", "csv"])
def test_a_slow_consumer_keeps_no_transaction_open(store, form, monkeypatch):
    budget, written = with_entries(store, 4500), []
    budget.close()
    transact, open_transactions = Database.transact, []

    def counted(database, work):
        open_transactions.append(work)
        try:
            return transact(database, work)
        finally:
            open_transactions.pop()

    class Consumer(io.StringIO):
        def write(self, text):
            written.append(len(open_transactions))

    monkeypatch.setattr(Database, "transact", counted)
    export_to(Consumer(), store, form)
    assert set(written) == {0}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("form", ["json", "csv"])
def test_an_export_is_utf_8_whatever_stdout_is(sqlite, form, encoding):
    sqlite.budget(usd=5).record(usd=1, label="日本")
    command = ["ledger", "export", "--store", sqlite.url, "--format", form]
    environment = {**os.environ, "PYTHONIOENCODING": encoding}
    out = subprocess.check_output([sys.executable, "-m", "calculus", *command], env=environment)
    assert out == sqlite.ledger("export", "--format", form).out.encode()


def test_a_damaged_entry_exports_nothing(store):
    with_entries(store, 4500)
    store.sql("UPDATE calc_entries SET amounts = '{' WHERE at = 4400")
    status, out, err = store.ledger("export")
    assert (status, out, "damaged" in err) == (2, "", True)

"""Stores that are unreachable, locked, frozen, full or gone, and connections that are lost."""

import asyncio
import socket
import threading
from contextlib import closing, contextmanager
from decimal import Decimal

import openai
import pytest

from calculus import Budget, StoreUnavailable, guard
from tests.stores.relay import Relay
from tests.stores.workers import PRICES, ask, client_of


def database_of(budget):
    return budget.account.ledger.database


@contextmanager
def impatient(budget):
    database_of(budget).timeout = 0.2
    yield
    del database_of(budget).timeout


@contextmanager
def locked(store):
    lock = "BEGIN IMMEDIATE" if store.kind == "sqlite" else "BEGIN; LOCK calc_holds"
    with closing(store.connect()) as connection:
        connection.execute(lock)
        yield
        connection.rollback()


@pytest.fixture
def relay(postgres):
    with Relay(postgres) as running:
        yield running


@pytest.fixture
def distant(relay):
    return Budget(usd=10, store=relay.url, name="team")


def assert_refuses(budget, provider, reason):
    with pytest.raises(StoreUnavailable, match=f"the store .* can't be used: .*({reason})"):
        budget.reserve(usd=1, label="x" * 100_000)
    with guard(budget, prices=PRICES, label="x" * 100_000), pytest.raises(StoreUnavailable):
        ask(client_of(provider.url), "hello")
    assert provider.exchanges == []


def test_a_locked_store_refuses_and_then_recovers(store, provider):
    budget = store.budget(usd=10)
    hold = budget.reserve(usd=2)
    with locked(store), impatient(budget):
        assert_refuses(budget, provider, "lock|no answer")
        with pytest.raises(StoreUnavailable):
            hold.settle(usd=1)
    assert budget.held["usd"] == 2
    hold.settle(usd=1)
    assert (budget.spent["usd"], budget.held["usd"]) == (1, 0)


def test_a_full_file_refuses(sqlite, provider):
    budget = sqlite.budget(usd=10)
    database_of(budget)._connection.execute("PRAGMA max_page_count = 1")  # as few as it has
    assert_refuses(budget, provider, "full")
    assert sqlite.budget().remaining == {"usd": 10}


def test_a_full_server_refuses(postgres, provider):
    budget = postgres.budget(usd=10)
    postgres.sql("""
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN RAISE disk_full USING MESSAGE = ''No space left on device''; END';
        CREATE TRIGGER no_room BEFORE UPDATE ON calc_budgets EXECUTE FUNCTION no_room()""")
    assert_refuses(budget, provider, "No space")
    assert postgres.sql("SELECT * FROM calc_holds") == []


@pytest.mark.parametrize(
    ("fault", "reason"), [("down", "connection"), ("frozen", "no answer|time")]
)
def test_a_silent_server_refuses_and_then_recovers(relay, distant, provider, fault, reason):
    database_of(distant)._options["connect_timeout"] = 2
    setattr(relay, fault, True)
    with impatient(distant):
        assert_refuses(distant, provider, reason)
    setattr(relay, fault, False)
    distant.reserve(usd=10)


def test_a_store_that_cannot_be_reached_does_not_open(server, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (server.url(port=deaf.getsockname()[1]), tmp_path / "no" / "a.db", tmp_path):
            with pytest.raises(StoreUnavailable, match="can't be used"):
                Budget(usd=1, store=address, name="team")


def test_a_client_frozen_with_the_lock_is_outlasted(postgres):
    frozen = postgres.budget(usd=10)
    other = Budget(
        store=f"{postgres.url}&application_name=other", name="team"
    )  # its own connection
    database_of(frozen).timeout = 2
    frozen.close()
    assert frozen.remaining == {"usd": 10}
    frozen.account.ledger._begin()
    other.reserve(usd=10)


@pytest.mark.parametrize("reconnect", [False, True])
def test_a_deleted_file_does_not_become_a_private_budget(sqlite, provider, reconnect):
    budget = sqlite.budget(usd=10)
    if reconnect:
        budget.close()
    for file in sqlite.path.parent.glob("spend.db*"):
        file.rename(file.with_name(f"old-{file.name}"))
    assert_refuses(budget, provider, "No such file")
    assert not sqlite.path.exists()
    sqlite.budget(usd=10)
    assert_refuses(budget, provider, "replaced")


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ("DELETE FROM calc_budgets", "is gone"),
        ("UPDATE calc_budgets SET spent = '{'", "damaged"),
        ("DROP TABLE calc_holds", "calc_holds"),
    ],
)
def test_a_damaged_store_refuses(store, damage, reason):
    budget = store.budget(usd=10)
    store.sql(damage)
    with pytest.raises(StoreUnavailable, match=reason):
        budget.reserve(usd=1)


@pytest.mark.parametrize("cut", ["before", "after"])
def test_a_connection_lost_around_a_commit_counts_once(postgres, relay, distant, cut):
    def despite_a_cut(action, **amounts):
        relay.cut = cut
        result = action(**amounts)
        assert relay.cut is None
        return result

    hold = despite_a_cut(distant.reserve, usd=10)
    despite_a_cut(hold.settle, usd=1)
    despite_a_cut(distant.record, usd=2)
    child = despite_a_cut(distant.child, usd=7)
    despite_a_cut(despite_a_cut(child.reserve, usd=7).settle, usd=4)
    assert (distant.spent["usd"], distant.held["usd"]) == (7, 3)
    despite_a_cut(child.close)
    assert (distant.held["usd"], len(postgres.ledger("export").json["entries"])) == (0, 3)


@pytest.mark.parametrize("cut", ["before", "after"])
@pytest.mark.parametrize("in_child", [False, True])
def test_settling_again_after_an_outage_counts_once(relay, distant, cut, in_child):
    budget = distant.child(usd=5) if in_child else distant
    hold = budget.reserve(usd=5)
    relay.cut, relay.after_cut = cut, lambda: setattr(relay, "down", True)
    with pytest.raises(StoreUnavailable):
        hold.settle(usd=1)
    relay.down = False
    hold.settle(usd=1)
    budget.close()
    assert (distant.spent["usd"], distant.held["usd"]) == (1, 0)


def test_a_repeated_reset_keeps_what_was_spent_since(postgres, relay, distant):
    distant.record(usd=5)
    relay.cut, relay.after_cut = "after", lambda: postgres.budget().record(usd=1)
    distant.reset()
    assert distant.spent["usd"] == 1


def test_a_recorded_cost_does_not_fail_for_the_sake_of_a_warning(store, monkeypatch):
    def unavailable():
        raise StoreUnavailable

    budget = store.budget(usd=10, warn_at=0.5)
    monkeypatch.setattr(budget.account.ledger, "balance", unavailable)
    budget.record(usd=6)
    assert store.budget().spent["usd"] == 6


def test_each_commit_is_flushed(store):
    connection = database_of(store.budget(usd=1))._connection
    query, wanted = {
        "sqlite": ("SELECT * FROM pragma_synchronous, pragma_journal_mode", (2, "wal")),
        "postgres": ("SHOW synchronous_commit", ("on",)),
    }[store.kind]
    assert connection.execute(query).fetchone() == wanted


def test_async_callers_use_the_store_only_from_other_threads(store, provider, monkeypatch):
    budget, threads = store.budget(usd=10, warn_at=0.9), []
    transact = database_of(budget).transact

    def watched(work):
        threads.append(threading.current_thread())
        return transact(work)

    async def main():
        async with await budget.areserve(usd=1) as hold:
            await hold.asettle(usd=1)
        async with await budget.areserve(usd=1, wait=1):
            pass
        with guard(budget, prices=PRICES):
            async with client_of(provider.url, openai.AsyncOpenAI) as client:
                await ask(client, "hello")

    monkeypatch.setattr(database_of(budget), "transact", watched)
    asyncio.run(main())
    assert len(threads) >= 6
    assert threading.current_thread() not in threads
    assert budget.spent["usd"] == 2 + provider.bill


def test_a_reservation_cancelled_as_its_loop_ends_is_released(store):
    budget = store.budget(usd=10)

    async def main():
        with locked(store):  # only this loop can unlock it, so it must not be blocked
            task = asyncio.create_task(budget.areserve(usd=Decimal(10)))
            await asyncio.sleep(0.05)
            assert task.cancel()

    asyncio.run(main())
    assert budget.remaining == {"usd": 10}

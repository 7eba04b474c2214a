"""Opening a budget again, changing its limits, renewing it, and forking with it."""

import datetime
import os
import signal
import traceback

import pytest

from calculus import BudgetExceeded, BudgetWarning, guard
from calculus.errors import UsageError
from tests.stores.workers import PRICES, ask, client_of


def test_budgets_of_one_name_are_one_budget(store):
    first, other = store.budget(usd=5), store.budget("other", usd=5)
    first.reserve(usd=2)
    first.record(usd=1, label="a")
    for again in (store.budget(usd="5.00"), store.budget()):
        assert (again.remaining, again.summary()) == ({"usd": 2}, {"a": {"usd": 1}})
    assert other.remaining == {"usd": 5}


@pytest.mark.parametrize(
    "options",
    [
        {"usd": 6},
        {"usd": 5, "calls": 1},
        {"calls": 5},
        {"usd": 5, "renew": "day"},
        {"renew": "day"},
    ],
    ids=str,
)
def test_opening_with_other_limits_is_an_error(store, options):
    store.budget(usd=5)
    with pytest.raises(UsageError, match=r"has \$5\.00, not .*set_limits"):
        store.budget(**options)
    assert store.budget(usd=5).limits == {"usd": 5}


def test_a_budget_is_not_created_without_a_limit(store):
    with pytest.raises(UsageError, match="no ledger"):
        store.budget()
    store.budget(usd=5)
    with pytest.raises(UsageError, match=r"no budget `teem`.*team"):
        store.budget("teem")


def test_a_changed_limit_binds_everyone_at_once(store):
    first, second = store.budget(usd=5), store.budget()
    first.set_limits(usd=1, calls=2)
    with pytest.raises(BudgetExceeded, match="just been given a limit on `calls`"):
        second.reserve(calls=1)
    with pytest.raises(BudgetExceeded, match=r"left of \$1"):
        second.reserve(usd=2)
    second.reserve(usd=1, calls=2)


def test_warnings_and_broken_assumptions_are_not_shared(store):
    seen = []
    first, second = (store.budget(usd=10, warn_at=0.5, on_warn=seen.append) for _ in range(2))
    with pytest.warns(BudgetWarning, match="broken assumption"):
        first.reserve(usd=1).settle(usd=6)
    second.reserve(usd=1).settle()
    assert (len(seen), second.broken_assumptions, second.spent["usd"]) == (2, [], 7)


@pytest.fixture
def travel(store, monkeypatch):
    """Sets the store's clock."""

    def to(moment):
        now = datetime.datetime.fromisoformat(f"{moment}Z").timestamp()
        if store.kind == "sqlite":
            monkeypatch.setattr("calculus.budget.ledgers.sqlite.time", lambda: now)
        else:
            monkeypatch.setattr("calculus.budget.ledgers.postgres._CLOCK", f"SELECT {now}::float8")

    return to


@pytest.mark.parametrize(
    ("renew", "first", "last", "following"),
    [
        ("day", "2028-02-28T00:00", "2028-02-28T23:59:59", "2028-02-29T00:00"),
        ("month", "2027-12-01T00:00", "2027-12-31T23:59:59", "2028-01-01T00:00"),
    ],
)
def test_a_new_period_forgets_spend_and_keeps_holds(store, travel, renew, first, last, following):
    travel(first)
    seen = []
    budget = store.budget(usd=10, renew=renew, warn_at=0.5, on_warn=seen.append)
    budget.record(usd=6, label="old")
    travel(last)
    hold = budget.reserve(usd=4, label="late")
    assert budget.remaining == {"usd": 0}
    travel(following)
    assert (budget.remaining, budget.summary()) == ({"usd": 6}, {})
    with pytest.raises(BudgetExceeded):
        budget.reserve(usd=7)
    hold.settle(usd=3)
    assert budget.summary() == {"late": {"usd": 3}}
    travel(last)  # a clock that goes back renews nothing
    budget.record(usd=2)
    travel(following)
    assert (budget.remaining, len(seen)) == ({"usd": 5}, 2)
    assert len(store.ledger("export").json["entries"]) == 3


def test_a_budget_that_does_not_renew_never_does(store, travel):
    budget = store.budget(usd=10)
    budget.record(usd=6)
    travel("2099-01-01T00:00")
    assert budget.remaining == {"usd": 4}


def in_a_fork(work):
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)  # so that a deadlock fails the test
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return lambda: os.waitpid(child, 0)[1]


def test_forked_copies_share_the_budget(store):
    budget = store.budget(calls=100)

    def work():
        for _ in range(20):
            budget.reserve(calls=1).settle()

    children = [in_a_fork(work) for _ in range(4)]
    work()
    assert [status() for status in children] == [0] * 4
    assert (budget.spent["calls"], budget.remaining) == (100, {"calls": 0})


def test_a_forked_copy_of_a_child_leaves_its_hold_alone(store):
    budget = store.budget(usd=10)
    child = budget.child(usd=4)

    def work():
        with child, pytest.raises(BudgetExceeded, match="another process"):
            child.record(usd=1)
            child.reserve(usd=1)

    assert in_a_fork(work)() == 0
    assert (budget.spent["usd"], budget.held["usd"]) == (1, 4)


def test_a_fork_while_another_thread_admits_can_still_send(store, provider):
    budget, client = store.budget(usd=10), client_of(provider.url)
    with guard(budget, prices=PRICES), budget.account.in_flight.admitting:
        assert in_a_fork(lambda: ask(client, "hello"))() == 0
    assert budget.spent["usd"] == provider.bill > 0

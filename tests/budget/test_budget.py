"""Reserving, settling and reading a budget."""

import datetime
import pickle
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calculus import BrokenAssumption, Budget, BudgetExceeded, BudgetWarning, CalcError
from calculus.budget.amounts import all_to_whole, to_decimal


def test_a_hold_counts_until_it_is_settled(new_budget):
    budget = new_budget(usd="5.00", calls=200)
    with budget.reserve(usd="0.05", calls=1, label="web_search") as hold:
        assert (budget.held["usd"], budget.remaining["usd"]) == (Decimal("0.05"), Decimal("4.95"))
        hold.settle(usd="0.01")
    assert budget.remaining == {"usd": Decimal("4.99"), "calls": 199}
    assert (budget.spent["usd"], budget.held["usd"]) == (Decimal("0.01"), 0)
    assert isinstance(budget.spent["usd"], Decimal)


def test_a_hold_left_unsettled_is_charged_in_full(new_budget):
    budget = new_budget(usd=1)
    with pytest.raises(KeyError), budget.reserve(usd="0.25"):
        raise KeyError
    assert budget.spent["usd"] == Decimal("0.25")


def test_settling_twice_counts_once(new_budget):
    budget = new_budget(usd=1)
    with budget.reserve(usd="0.5") as hold:
        hold.settle(usd="0.1")
        hold.settle(usd="0.2")
    assert (budget.spent["usd"], budget.held["usd"]) == (Decimal("0.1"), 0)


def test_a_refusal_holds_nothing_and_says_why(new_budget):
    budget = new_budget(usd=1, searches=2)
    with pytest.raises(BudgetExceeded, match=r"`s` can spend 3 searches.* 2 left of 2") as refusal:
        budget.reserve(usd=1, searches=3, label="s")
    assert pickle.loads(pickle.dumps(refusal.value)).resource == "searches"
    assert budget.remaining == {"usd": 1, "searches": 2}


def test_money_is_exact_at_any_size(new_budget):
    budget = new_budget(usd=0.3, tokens=10**40 + 1)
    for _ in range(3):
        budget.reserve(usd=0.1).settle()
    budget.reserve(tokens=10**40).settle()
    assert budget.remaining == {"usd": 0, "tokens": 1}
    with pytest.raises(BudgetExceeded):
        budget.reserve(usd="1e-999999")


@pytest.mark.parametrize("written", ["1500", " $1_500.00 ", 1500, 1500.0, Decimal("1.5e3")])
def test_ways_to_write_an_amount(written):
    assert Budget(usd=written).limits == {"usd": 1500}


@given(st.floats(0, 2000) | st.integers(0, 2 * 10**15).map(lambda n: n / 10**12), st.integers(0))
def test_short_cuts_convert_exactly(usd, tokens):
    amounts = {"usd": usd, "tokens": tokens}
    assert Budget().reserve(**amounts).amounts == to_decimal(all_to_whole(amounts, up=True))


BAD = [
    float("nan"),
    float("inf"),
    Decimal("sNaN"),
    "nan",
    -1,
    "-0.01",
    "1,50",
    "",
    None,
    True,
    "1e999999",
]


@pytest.mark.parametrize("amount", BAD, ids=repr)
def test_a_bad_amount_is_an_error_and_loses_nothing(amount):
    budget = Budget(usd=1)
    hold = budget.reserve(usd="0.5")
    for attempt in (Budget, budget.reserve, budget.record, budget.child, budget.check, hold.settle):
        with pytest.raises(ValueError, match="`usd`"):
            attempt(usd=amount)
    hold.settle(usd="0.25")
    assert budget.remaining["usd"] == Decimal("0.75")


@pytest.mark.parametrize(
    "options", [{"warn_at": (50,)}, {"deadline": float("nan")}, {"on_warn": "x"}]
)
def test_a_bad_option_is_an_error(options):
    with pytest.raises(CalcError):
        Budget(usd=1, **options)


def test_the_summary_is_by_label(new_budget):
    budget = new_budget(usd=1)
    for label, usd in [("a", "0.1"), ("'; --\n予算", "0.2"), ("a", "0.3"), (None, "0.05")]:
        budget.reserve(usd=usd, label=label).settle()
    budget.reserve(usd="0.1", label="unused").release()
    spent = {label: str(spend["usd"]) for label, spend in budget.summary().items()}
    assert spent == {"a": "0.4", "'; --\n予算": "0.2", None: "0.05"}


def test_each_threshold_warns_once_until_a_reset(new_budget):
    seen = []
    budget = new_budget(usd=1, warn_at=(0.8, 0.5, 0.9), on_warn=seen.append)
    budget.reserve(usd=1).release()
    for usd in ("0.49", "0.01", "0.01", "0.4", "0.01"):
        budget.record(usd=usd)
    assert [(w.fraction, str(w.spent)) for w in seen] == [
        (0.5, "0.5"),
        (0.8, "0.91"),
        (0.9, "0.91"),
    ]
    assert str(seen[0]) == "50% of the budget is spent: $0.50 of $1.00"
    budget.reset()
    budget.record(usd="0.6")
    assert len(seen) == 4


def test_a_warning_may_use_the_budget_and_may_raise(new_budget):
    def stop(_):
        raise InterruptedError(budget.remaining["usd"])

    budget = new_budget(usd=1, warn_at=0.5, on_warn=stop)
    with pytest.raises(InterruptedError, match=r"0\.4"), budget.reserve(usd="0.6") as hold:
        hold.settle()
    assert budget.spent["usd"] == Decimal("0.6")


def test_a_reset_keeps_holds(new_budget):
    budget = new_budget(usd=1)
    budget.record(usd="0.5", label="old")
    hold = budget.reserve(usd="0.25")
    budget.reset()
    assert (budget.remaining["usd"], budget.summary()) == (Decimal("0.75"), {})
    hold.settle(usd="0.1")
    assert budget.remaining["usd"] == Decimal("0.9")


def test_a_cost_after_the_fact_can_pass_the_limit(new_budget):
    budget = new_budget(usd=1)
    budget.check(usd=1)
    budget.record(usd=1)
    budget.check()
    with pytest.raises(BudgetExceeded):
        budget.check(usd="0.01")
    budget.record(usd="0.5")
    assert budget.remaining["usd"] == Decimal("-0.5")
    with pytest.raises(BudgetExceeded, match="overspent"):
        budget.check()


def test_an_observer_refuses_nothing(new_budget):
    budget = new_budget(usd=1, observe=True, deadline=0)
    budget.reserve(usd=3).settle()
    budget.check(usd=1)
    assert budget.remaining["usd"] == -2


@pytest.mark.parametrize("spent", [{"usd": "0.2"}, {"tokens": 1}])
def test_spending_over_a_hold_is_recorded_in_full_and_stops_the_budget(new_budget, spent):
    budget = new_budget(usd=1, tokens=10)
    with pytest.warns(BudgetWarning, match="broken assumption"):
        budget.reserve(usd="0.1").settle(**spent)
    assert {r: str(budget.spent[r]) for r in spent} == {r: str(n) for r, n in spent.items()}
    with pytest.raises(BrokenAssumption):
        budget.reserve(usd="0.01")
    assert len(budget.broken_assumptions) == 1


@pytest.mark.parametrize("passed", [0, datetime.timedelta(0), datetime.datetime(2020, 1, 1)])
def test_a_deadline_refuses_in_children_too(passed):
    with pytest.raises(BudgetExceeded, match="deadline"):
        Budget(deadline=passed).reserve(calls=1)
    parent = Budget(deadline=3600)
    with pytest.raises(BudgetExceeded, match="deadline"):
        parent.child(deadline=passed).child(usd=1)
    parent.reserve(calls=1)


def test_a_child_is_a_hold_and_returns_what_it_does_not_spend(new_budget):
    parent = new_budget(usd=5, calls=2)
    with parent.child(usd=2, label="writer") as child:
        assert parent.remaining["usd"] == 3
        child.reserve(usd="0.5", calls=2).settle()
        assert parent.remaining == {"usd": 3, "calls": 0}
        for too_much in ({"usd": "1.51"}, {"calls": 1}):
            with pytest.raises(BudgetExceeded):
                child.reserve(**too_much)
        late = child.reserve(usd=1)
    assert parent.remaining["usd"] == Decimal("3.5")
    with pytest.raises(BudgetExceeded, match="closed"):
        child.reserve(usd="0.01")
    late.settle(usd="0.25")
    assert parent.summary()["writer"]["usd"] == parent.spent["usd"] == Decimal("0.75")
    assert parent.held["usd"] == 0

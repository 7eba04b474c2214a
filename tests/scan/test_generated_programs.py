"""No run of a generated program of plain Python makes more model calls than the scan allows."""

from collections import Counter

import pytest

from benchmarks.programs import FAULTS, hunt
from tests.scan.programs import FORMS, Generator
from tests.scan.programs_check import check


def test_no_run_passes_its_bound_and_most_bounds_are_exact():
    outcomes = [check(seed) for seed in range(200)]
    too_low = [outcome.described for outcome in outcomes if outcome.is_too_low]
    assert not too_low, "\n".join(too_low)
    verdicts = Counter(outcome.verdict for outcome in outcomes)
    assert verdicts["exact"] + verdicts["loose"] > 100, verdicts
    assert verdicts["exact"] > verdicts["loose"], verdicts
    assert {kind for outcome in outcomes for kind in outcome.kinds} == FORMS.keys()


@pytest.mark.parametrize("seed", [3247, 10259, 19023])
def test_a_rare_program_that_was_once_too_low_is_not(seed):
    assert not check(seed).is_too_low


@pytest.mark.parametrize("limits", ["in a hurry", "out of fuel"])
def test_no_limit_of_the_scans_own_lowers_a_bound(limits):
    outcomes = [check(seed, limits=limits) for seed in range(200, 260)]
    too_low = [outcome.described for outcome in outcomes if outcome.is_too_low]
    assert not too_low, "\n".join(too_low)
    assert sum(outcome.bound is not None for outcome in outcomes) >= 10


def test_a_summary_changes_no_bound():
    for seed in range(260, 300):
        summarised = check(seed, limits="every call summarised")
        assert summarised.bound == check(seed, limits="no call summarised").bound, seed


@pytest.mark.parametrize("kind", FORMS)
def test_no_form_passes_its_bound_by_itself(kind):
    for form in FORMS[kind]:
        outcome = check(0, form)
        assert not outcome.is_too_low, outcome.described


@pytest.fixture(scope="module")
def sources():
    return [Generator(seed).files()["main.py"] for seed in range(3000)]


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_planted_fault_is_caught(fault, sources):
    assert hunt(fault, [seed for seed, source in enumerate(sources) if FAULTS[fault] in source])

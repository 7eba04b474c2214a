"""The laws of the scan's values, and that its operations cover what Python's own give."""

import ast
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calculus.scan.python import operators
from calculus.scan.python.heap import Heap
from calculus.scan.python.machine import Machine
from calculus.scan.python.mappings import Entries
from calculus.scan.python.values import (
    DATA,
    FOREIGN,
    MISSING,
    NEVER,
    NONE,
    Const,
    Items,
    Num,
    Opaque,
    join,
    options,
)
from calculus.scan.python.widening import covers, widen

small = st.integers(-30, 30)
ranges = st.tuples(small, st.integers(0, 9), st.booleans(), st.booleans()).map(
    lambda t: Num(None if t[2] else t[0], None if t[3] else t[0] + t[1])
)
numbers = st.lists(small.map(Const) | ranges, min_size=1, max_size=3).map(lambda v: join(*v))
atoms = numbers | st.sampled_from([NONE, DATA, FOREIGN, Opaque("a"), Opaque("b"), Const(0.5)])
atoms |= st.text("abc", max_size=3).map(Const)
scalars = st.lists(atoms, min_size=1, max_size=30).map(lambda v: join(*v))
lists = st.lists(atoms, max_size=3).map(Items.of) | st.builds(
    lambda each, low, more: Items(None, each, low, None if more is None else low + more),
    atoms,
    st.integers(0, 3),
    st.none() | st.integers(0, 3),
)
dicts = st.builds(
    Entries,
    st.dictionaries(st.sampled_from("xyz"), atoms | atoms.map(lambda v: join(v, MISSING))),
    st.none() | st.sampled_from([DATA, FOREIGN, Num(0, None), NONE]),
)


def several(count):
    return st.one_of(st.tuples(*[kind] * count) for kind in (scalars, lists, dicts))


@given(several(2))
def test_a_join_covers_both_sides_in_either_order(pair):
    for a, b in (pair, pair[::-1]):
        assert covers(join(a, b), a) and covers(join(a, b), b)


@given(several(3))
def test_the_order_is_transitive(triple):
    a, b, c = triple
    assert covers(join(join(a, b), c), a)
    assert covers(a, c) or not (covers(a, b) and covers(b, c))


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        (Num(0, 5), Num(0, 4)),
        (Num(None, 5), Const(5)),
        (FOREIGN, DATA),
        (NONE, NEVER),
        (Items(None, Const(1), 0, 2), Items.of([Const(1)])),
        (Entries({"x": join(NONE, MISSING)}), Entries({})),
    ],
)
def test_the_order_tells_values_apart(wide, narrow):
    assert covers(wide, narrow) and not covers(narrow, wide)


@given(several(2))
def test_a_widening_covers_both_sides_and_changes_only_if_it_must(pair):
    earlier, later = pair
    wider = widen(Heap(), earlier, later)
    assert covers(wider, earlier) and covers(wider, later)
    assert (wider is earlier) == covers(earlier, later)


GROWING = {
    "up": lambda n: Const(n),
    "down": lambda n: Const(-n),
    "both ways": lambda n: Num(-n, n),
    "fractions": lambda n: Const(n + 0.5),
    "text": lambda n: Const("x" * n),
    "names": lambda n: Opaque(f"name{n}"),
}


@given(scalars, st.lists(st.sampled_from(sorted(GROWING)), min_size=1), st.sampled_from("sld"))
def test_widening_ends_however_long_the_values_grow(start, kinds, shape):
    wrap = {
        "s": lambda value, n: value,
        "l": lambda value, n: Items.of([value] * (n % 5 + n // 20)),
        "d": lambda value, n: Entries({"x": value}),
    }[shape]
    value, changes = wrap(start, 1), 0
    for n in range(60):
        wider = widen(Heap(), value, wrap(GROWING[kinds[n % len(kinds)]](n * 7), n))
        value, changes = wider, changes + (wider is not value)
    assert changes <= 16


def members(value):
    """Some of the whole numbers that it stands for, its ends among them."""
    for option in options(value):
        if isinstance(option, Const):
            yield option.value
        else:
            low = option.low if option.low is not None else min(option.high or 0, 0) - 1000
            high = option.high if option.high is not None else max(low, 0) + 1000
            yield from {low, high, *(n for n in (-1, 0, 1) if low <= n <= high)}


def may_be(value, result):
    return covers(value, Const(result)) or any(type(o) is Opaque for o in options(value))


ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
ORDER = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Eq: operator.eq, ast.Gt: operator.gt}


def apply(op, a, b):
    return (operators.binary if op in ARITHMETIC else operators.compare)(
        Machine(None, None), op(), a, b
    )


@pytest.mark.parametrize("op", ARITHMETIC | ORDER, ids=lambda op: op.__name__)
@given(a=numbers, b=numbers, more_a=numbers, more_b=numbers)
def test_operations_are_sound_and_monotone(op, a, b, more_a, more_b):
    narrow, wide = apply(op, a, b), apply(op, join(a, more_a), join(b, more_b))
    for x in members(a):
        for y in members(b):
            if y or op not in (ast.FloorDiv, ast.Mod):
                result = (ARITHMETIC | ORDER)[op](x, y)
                assert may_be(narrow, result) and may_be(wide, result)
    # Every number that the narrower operands allow is still allowed.
    if not any(type(option) is Opaque for option in (*options(narrow), *options(wide))):
        assert all(may_be(wide, result) for result in members(narrow))

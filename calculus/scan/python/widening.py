"""Makes values coarser from one round of a loop to the next, so that they soon stop changing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from calculus.scan.python.values import (
    DATA,
    FALSE,
    TRUE,
    Items,
    Num,
    Value,
    as_num,
    hull,
    join,
    options,
    text_of,
)

if TYPE_CHECKING:
    from calculus.scan.python.machine import Machine


def widen(m: Machine, earlier: Value, later: Value) -> Value:
    """`earlier` itself if it covers `later`."""
    if earlier is later or earlier == later:
        return earlier
    widened = _items(m, earlier, later) if isinstance(earlier, Items) else earlier.widened(m, later)
    if widened is not None:
        return earlier if widened == earlier else widened
    kept = list(options(earlier))
    known = {option.signature(m) for option in kept}
    for option in options(later):
        if option.signature(m) in known:
            continue
        numbers = [number for value in kept if (number := as_num(value))]
        if numbers and (number := as_num(option)) and option not in (TRUE, FALSE):
            before, both = hull(numbers), hull([*numbers, number])
            if both == before and any(isinstance(value, Num) for value in kept):
                continue
            kept = [value for value in kept if not as_num(value)]
            low = both.low if both.low == before.low else None
            high = both.high if both.high == before.high else None
            option = Num(low, high, "", both.keys)
        elif text_of(option) is not None and sum(text_of(value) is not None for value in kept) > 1:
            option = DATA
        else:
            option = m.summarise(option, kept)
        kept.append(option)
    result = join(*kept)
    return earlier if set(options(result)) == set(options(earlier)) else result


def _items(m: Machine, earlier: Items, later: Value) -> Items:
    assert isinstance(later, Items)
    each = widen(m, earlier.each, later.each)
    same_length = earlier.low <= later.low and earlier.high in (None, later.high)
    if same_length and earlier.exact is not None and later.exact is not None:
        return Items.of(widen(m, a, b) for a, b in zip(earlier.exact, later.exact, strict=True))
    shrunk = (
        isinstance(earlier.high, int) and isinstance(later.high, int) and later.high <= earlier.high
    )
    low = earlier.low if earlier.low <= later.low else 0
    return Items(
        None,
        each,
        low,
        earlier.high if same_length or shrunk else None,
        "",
        earlier.keys | later.keys,
    )

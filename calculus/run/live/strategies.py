"""Ways to choose what a `pick` runs next.

A strategy is any callable that takes the `Option`s not yet run and the run's state, and returns
one of them, or None to end the `pick`.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

from calculus.errors import CalcError

State: TypeAlias = Mapping[str, Any]
Condition: TypeAlias = State | Callable[[State], bool]
"""Values that the state must have, or a test of it."""

_STATES_SEARCHED = 200_000


class Option(NamedTuple):
    name: str  # of its delegate or routine, or else of its first step
    cost: Decimal  # the most dollars that it can spend
    fits: bool  # all that it can spend is within what is left
    room: Decimal = Decimal("Infinity")  # the dollars that are left


Strategy: TypeAlias = Callable[[Sequence[Option], State], Option | None]


class NoPlan(CalcError):
    """Stops the run: no choice of options reaches the goal."""


def in_order(options: Sequence[Option], state: State) -> Option | None:
    return options[0] if options else None


def _holds(condition: Condition, state: State) -> bool:
    if callable(condition):
        return bool(condition(state))
    # A fact that was never set is false.
    return all(state.get(key, False) == value for key, value in condition.items())


class BestUtility:
    """Takes the option with the greatest utility minus cost, while one fits and is worth it."""

    def __init__(
        self,
        utilities: Mapping[str, float | Decimal | Callable[[State], float | Decimal]],
        *,
        preconditions: Mapping[str, Condition] | None = None,
    ) -> None:
        self._utilities, self._preconditions = utilities, preconditions or {}

    def __call__(self, options: Sequence[Option], state: State) -> Option | None:
        def worth(option: Option) -> Decimal:
            utility = self._utilities.get(option.name, 0)
            return Decimal(str(utility(state) if callable(utility) else utility)) - option.cost

        usable = (
            o for o in options if o.fits and _holds(self._preconditions.get(o.name, {}), state)
        )
        value, best = max(
            ((worth(o), o) for o in usable), key=lambda pair: pair[0], default=(0, None)
        )
        return best if value > 0 else None


class CheapestPlan:
    """Takes the first step of the cheapest plan that reaches `goal`, planning again after each.

    `effects` say what each option is expected to set in the state; its handler must set it.
    """

    def __init__(
        self,
        goal: Condition,
        effects: Mapping[str, State],
        *,
        preconditions: Mapping[str, Condition] | None = None,
    ) -> None:
        self._goal, self._effects, self._preconditions = goal, effects, preconditions or {}

    def __call__(self, options: Sequence[Option], state: State) -> Option | None:
        plan = self.plan(options, state)
        return plan[0] if plan else None

    def plan(self, options: Sequence[Option], state: State) -> list[Option]:
        """The cheapest options that reach the goal, in order, found by uniform-cost search."""
        order = itertools.count()
        frontier: list[tuple[Decimal, int, int, tuple[int, ...], State]] = [
            (Decimal(0), 0, 0, (), {})
        ]
        seen: set[tuple[frozenset[int], str]] = set()
        while frontier:
            cost, _, _, taken, changes = heapq.heappop(frontier)
            now = {**state, **changes}
            if _holds(self._goal, now):
                return [options[index] for index in taken]
            if len(seen) > _STATES_SEARCHED:
                raise NoPlan(f"no plan was found among {_STATES_SEARCHED:,} partial ones")
            for index, option in enumerate(options):
                effects = self._effects.get(option.name, {})
                useful = any(key not in now or now[key] != value for key, value in effects.items())
                affordable = option.fits and cost + option.cost <= option.room
                if index in taken or not useful or not affordable:
                    continue
                after, path = {**changes, **effects}, (*taken, index)
                key = (frozenset(path), repr(sorted(after.items())))
                if key not in seen and _holds(self._preconditions.get(option.name, {}), now):
                    seen.add(key)
                    heapq.heappush(
                        frontier, (cost + option.cost, len(path), next(order), path, after)
                    )
        raise NoPlan("stuck: no plan within the budget reaches the goal")

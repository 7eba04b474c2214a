"""CrewAI's flows: methods that start, or listen for other methods and for a router's labels."""

from __future__ import annotations

from functools import cache, partial
from graphlib import CycleError

from calculus.core.terms import Term
from calculus.scan import costs
from calculus.scan.frameworks.common import (
    KeywordObject,
    built,
    marked_members,
    may_be_set,
    maybe,
    members,
    unseen_cost,
)
from calculus.scan.frameworks.crewai import request_to
from calculus.scan.python.containers import List
from calculus.scan.python.framework import Limit, Meanings
from calculus.scan.python.functions import Partial
from calculus.scan.python.instances import Instance
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import (
    DATA,
    MISSING,
    NONE,
    OBJECT,
    Args,
    Native,
    Opacity,
    Opaque,
    Value,
    options,
    text_of,
)

means = Meanings()

MAX_METHOD_CALLS = Limit("max_method_calls", 100, "the flow's cycle")
_ANY = "<any>"

means("crewai.or_")(lambda m, args: List.of(m, args.values))
means("crewai.and_")(lambda m, args: args.get(0, default=OBJECT))  # no oftener than its first


class _Method(Value):
    is_live = True

    def __init__(
        self, kind: str, triggers: list[str], function: Value, feedback: Args | None = None
    ) -> None:
        self.kind, self.triggers, self.function, self.name = kind, triggers, function, function.name
        self.feedback = feedback  # the arguments of its `@human_feedback`
        if isinstance(function, _Method):  # decorated twice
            self.triggers, self.function = triggers + function.triggers, function.function
            self.kind = f"{kind} {function.kind}"
            self.feedback = feedback or function.feedback

    def call(self, m: Machine, args: Args) -> Value:
        return self.function.call(m, args)

    def bound_to(self, m: Machine, instance: Value) -> Value:
        return Partial(self.function, Args([instance]))


def _triggers(condition: Value) -> list[str]:
    if isinstance(condition, List):
        return [name for part in condition.content.exact or [OBJECT] for name in _triggers(part)]
    return (
        []
        if condition == NONE
        else [text_of(condition) or (condition.name if condition.is_live else _ANY)]
    )


def _decorator(kind: str, m: Machine, given: Args) -> Value:
    return Native(lambda m, args: _Method(kind, _triggers(given.get(0, "condition")), args.get(0)))


for _kind in ("start", "listen", "router"):
    means(f"crewai.{_kind}")(partial(_decorator, _kind))


means("crewai.human_feedback")(
    lambda m, given: Native(lambda m, args: _Method("feedback", [], args.get(0), given))
)


def _feedback(m: Machine, given: Args) -> tuple[set[str], Term]:
    """The labels that a person's answer may become, and the cost of choosing among them."""
    labels = {text_of(label) or _ANY for label in members(m, given.get(1, "emit"))}
    # A structured reply is asked for first, then a plain one.
    cost = costs.repeat(2, request_to(m, given.get(2, "llm"))) if labels else costs.FREE
    if may_be_set(m, given.get(6, "learn")):
        cost = costs.seq(
            [cost, unseen_cost(m, "learn", "the model calls of learning from feedback")]
        )
    return labels, cost


@means("crewai.Flow")
class Flow(KeywordObject):
    is_live = True

    def __init__(self, m: Machine, args: Args) -> None:
        super().__init__(m, args)
        self.instance: Instance | None = None
        self.place = built(m, self, "crewai", "flow")

    def other_attr(self, m: Machine, name: str) -> Value:
        return Opaque(name, Opacity.OBJECT if name == "state" else Opacity.DATA, "flow")

    def run_alone(self, m: Machine) -> Value:
        return self.do_kickoff(m, Args())

    def do_kickoff(self, m: Machine, args: Args) -> Value:
        return m.run(self.place, lambda: self._work(m))

    do_kickoff_async = do_akickoff = do_kickoff

    def _work(self, m: Machine) -> Value:
        if (instance := self.instance) is None:
            return m.unseen("flow")
        found = marked_members(instance, _Method)
        methods = {name: mark for name, (mark, _) in found.items()}
        cost, labels = {}, {}

        def each_once() -> Value:
            for name, method in methods.items():
                result, spent = maybe(
                    m, partial(found[name][1].call, m, Args([instance], more=OBJECT))
                )
                labels[name] = (
                    {text_of(o) or _ANY for o in options(result) if o != NONE}
                    if "router" in method.kind
                    else set()
                )
                if method.feedback:
                    emitted, choosing = _feedback(m, method.feedback)
                    labels[name] |= emitted
                    spent = costs.seq([spent, choosing])
                cost[name] = costs.seq([costs.step(name), spent])
            return NONE

        m.repeatedly(each_once)

        def listeners(signal: str) -> list[str]:
            return [
                name
                for name, method in methods.items()
                for trigger in method.triggers
                if signal == trigger or _ANY in (signal, trigger)
            ]

        visiting: list[str] = []

        @cache
        def from_(name: str) -> Term:
            """Its cost, and that of all that follows from it. A router gives one label."""
            if name in visiting:
                raise CycleError
            visiting.append(name)
            following = [
                costs.seq(map(from_, listeners(signal))) for signal in (name, *sorted(labels[name]))
            ]
            visiting.pop()
            return costs.seq([cost[name], following[0], costs.either(following[1:])])

        try:
            m.spend(
                costs.seq(from_(name) for name, method in methods.items() if "start" in method.kind)
            )
        except CycleError:
            name = MAX_METHOD_CALLS.name
            is_set = instance.owner.find(name) or name in instance.attributes
            given = instance.attr(m, name) if is_set else MISSING
            MAX_METHOD_CALLS.note_default(m, given)
            m.spend(costs.repeat(MAX_METHOD_CALLS.most(m, given) + 1, costs.seq(cost.values())))
        return DATA

"""What a thread of the semantics has in a real run, and what its handlers see of that."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from calculus.budget.amounts import Amounts, to_decimal
from calculus.budget.budget import Budget
from calculus.core.potential import sent
from calculus.core.resources import whole
from calculus.core.semantics import most_added
from calculus.core.terms import Call, Term, Tool
from calculus.run.live.config import RunConfig
from calculus.run.live.conversation import FRAME, Message, result_message
from calculus.run.live.step import Step


@dataclass
class ThreadState:
    thread: int
    messages: list[Message] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)
    previous: Any = None
    round: int = 0
    copy: int = 0

    def describe(
        self, config: RunConfig, node: Term, ctx: int, cap: Amounts, budget: Budget
    ) -> Step:
        plan = config.plan
        step = Step(
            node.site.label,
            node.site.form,
            to_decimal(cap),
            budget,
            dict(plan.params),
            config.state,
            dict(self.results),
            self.previous,
            self.round,
            self.copy,
            _conversation=list(self.messages),
            _count=config.count,
        )
        if isinstance(node, Call) and (request := plan.requests.get(node)):
            step.model, step.max_output = request.price.name, plan.value(request.output)
            if request.input is None:
                step.max_input = whole(sent(node, ctx))
            else:
                step.max_input, step._conversation = plan.value(request.input), []
                if request.price.window is not None:
                    step.max_input = min(step.max_input, plan.value(request.price.window))
        return step

    def keep(self, step: Step, node: Call | Tool, result: Any) -> None:
        self.previous = self.results[node.site.label] = result
        if isinstance(node, Tool):
            self.messages += result_message(result, most_added(node), step._count)
        elif most_added(node) and step._added is not None:
            self.messages += step._added
        elif most_added(node) and isinstance(result, str) and result:
            self.messages.append(Message("assistant", result, step._count(result) + FRAME))

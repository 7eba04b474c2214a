"""Takes one step, or asks one condition, and accounts for it."""

from __future__ import annotations

import dataclasses
from concurrent.futures import Executor
from typing import Any

from calculus import units
from calculus.budget.amounts import Amounts, to_decimal
from calculus.budget.budget import Budget
from calculus.core.semantics import Move, most_added
from calculus.core.terms import Call, Site, Term, Tool
from calculus.errors import BudgetExceeded
from calculus.guarding.charger import Charger
from calculus.providers import tariffs
from calculus.run.interpreter import Interpreter
from calculus.run.live.config import RunConfig
from calculus.run.live.halt import Ending, Halt
from calculus.run.live.invocation import Performed, perform
from calculus.run.live.scheduler import Scheduler
from calculus.run.live.step import Done, Step
from calculus.run.live.thread_state import ThreadState
from calculus.run.live.tracing import TraceWriter


class StepRunner:
    def __init__(
        self, config: RunConfig, ending: Ending, trace: TraceWriter, threads: Executor
    ) -> None:
        self._config, self._ending, self._trace, self._threads = config, ending, trace, threads
        self.interpreter = Interpreter(config.plan.term, config.plan.limits, self._observe)
        self.scheduler = Scheduler(config, self.interpreter, ending)

    def _observe(self, thread: int, move: Move, term: Term) -> None:
        if move.rule != "perform" or term.site.form == "join":  # `take` writes the true spend
            self._trace.move(thread, move, term)

    async def ask(self, state: ThreadState, node: Term) -> Any:
        """A condition has no cap, so it may spend nothing."""
        limits = dict.fromkeys(self._config.plan.resources, 0)
        async with self.scheduler.admitting(state.thread, node.site, limits) as budget:
            _, done, spend = await self._perform(state, node, {}, limits, budget)
        self._judge(node.site, done, spend, limits, budget)
        return done.result

    async def take(self, state: ThreadState, node: Call | Tool) -> None:
        """Raises `Halt`. The step has then been taken, or else dropped."""
        thread, site = state.thread, node.site
        cap = self.interpreter.cap(thread)
        limits = self._limits(thread, node, cap)
        try:
            async with self.scheduler.admitting(thread, site, limits) as budget:
                step, done, spend = await self._perform(state, node, cap, limits, budget)
        except Halt as halt:
            self.interpreter.move(thread, Move("leave"))
            halt.dropped.append(node)
            raise
        self.scheduler.history.append(
            Done(site.label, site.form, done.result, to_decimal(spend), done.error)
        )
        # The conversation is taken to grow in full, which leaves later steps their whole caps.
        move = Move("perform", spend, most_added(node))
        self._trace.move(thread, move, node, done.result)
        self.interpreter.move(
            thread, move._replace(spend={r: min(n, limits[r]) for r, n in spend.items()})
        )
        self._judge(site, done, spend, limits, budget)
        with self._ending.blaming("`count_text`"):
            state.keep(step, node, done.result)

    def _limits(self, thread: int, node: Call | Tool, cap: Amounts) -> dict[str, int]:
        """The step's cap, less what the workflow does not count for it."""
        threads = self.interpreter.config.threads
        limited = {r for owner in threads[thread].owners for r in threads[owner].grant}
        free = (
            {"usd", "tokens"} - limited
            if isinstance(node, Call)
            else {"tokens"} - limited | {"calls"}
        )
        return {r: cap.get(r, 0) for r in self._config.plan.resources if r in cap or r not in free}

    async def _perform(
        self, state: ThreadState, node: Term, cap: Amounts, limits: Amounts, budget: Budget
    ) -> tuple[Step, Performed, dict[str, int]]:
        ctx = self.interpreter.config.threads[state.thread].ctx
        step = state.describe(self._config, node, ctx, cap, budget)
        handler = self._config.handlers[node.site]
        done = await perform(handler, step, cap, self._charger(step, node), self._threads)
        spend = {r: n for r, n in done.spend.items() if n and r in limits}
        self.scheduler.spend.update(spend)
        self.scheduler.uncounted.update({r: n for r, n in done.spend.items() if r not in limits})
        return step, done, spend

    def _charger(self, step: Step, node: Term) -> Charger:
        plan, given = self._config.plan, self._config.charger
        request, declared = plan.requests.get(node), None
        if request and not request.price.from_table:
            price = request.price
            window = None if price.window is None else plan.value(price.window)
            declared = tariffs.fixed(plan.value(price.input), plan.value(price.output), window)

        def count_tokens(body: dict[str, Any]) -> int | None:
            exact = given.count_tokens(body) if given.count_tokens else None
            return step._input_bound if exact is None else exact

        return dataclasses.replace(
            given,
            account=step.budget.account,
            count_tokens=count_tokens if request else given.count_tokens,
            max_output=step.max_output or given.max_output,
            fallback_tariff=declared,
            unsettled=set(),
        )

    def _judge(
        self, site: Site, done: Performed, spend: Amounts, limits: Amounts, budget: Budget
    ) -> None:
        error, name = done.error, f"`{site.label}`"
        if done.cancellation:
            raise done.cancellation
        if error is not None and not isinstance(error, Exception):  # such as `SystemExit`
            raise self._ending.fail(f"{name} raised {type(error).__name__}", error)
        if budget.broken_assumptions:
            raise self._ending.stop(budget.broken_assumptions[0], error)
        for resource, amount in spend.items():
            if amount > limits[resource]:
                spent, cap = (units.quantity(resource, n) for n in (amount, limits[resource]))
                reason = f"broken assumption: {name} spent {spent}, over its cap of {cap}"
                raise self._ending.stop(reason, error)
        if (fault := done.budget_error) is not None:
            raise self._ending.fail(f"the budget raised {type(fault).__name__}", fault)
        if error is None:
            return
        if refusal := error if isinstance(error, BudgetExceeded) else done.refusal:
            raise Halt("stopped", f"{name} was refused: {refusal}", error, can_retry=True)
        raise Halt("failed", f"{name} raised {type(error).__name__}", error, can_retry=True)

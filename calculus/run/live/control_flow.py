"""Walks a workflow with the interpreter, taking each choice from a handler or a strategy."""

from __future__ import annotations

import asyncio
import dataclasses
from decimal import Decimal
from typing import NamedTuple, assert_never

from calculus import units
from calculus.check.weights import Weight, weighted_cost
from calculus.core import derived
from calculus.core.checker import Summary, summarise
from calculus.core.resources import whole
from calculus.core.semantics import Move, most_added
from calculus.core.terms import Branch, Call, Delegate, Loop, Seq, Skip, Term, Tool
from calculus.run.interpreter import steps_in
from calculus.run.live.config import RunConfig
from calculus.run.live.conversation import result_message
from calculus.run.live.halt import Ending, Halt
from calculus.run.live.step_runner import StepRunner
from calculus.run.live.strategies import NoPlan, Option
from calculus.run.live.thread_state import ThreadState

_ADVANCE, _LEAVE = Move("advance"), Move("leave")


class _Fork(NamedTuple):
    state: ThreadState
    body: Term
    task: asyncio.Task[Halt | None] | None  # None until a `pick` chooses it


class ControlFlow:
    """Each method deals with the term on top of its thread's stack, and takes it off even when it
    raises `Halt`. So the trace of a halted run is a whole run, with early exits."""

    def __init__(self, config: RunConfig, ending: Ending, steps: StepRunner) -> None:
        self._config, self._ending, self._steps = config, ending, steps
        self._interpreter = steps.interpreter
        self._forks: dict[int, list[_Fork]] = {}
        self._summaries: dict[Term, Summary] = {}

    async def run(self, state: ThreadState) -> Halt | None:
        try:
            await self._execute(state)
        except Halt as halt:
            return halt
        finally:
            # Only a cancellation leaves forks behind.
            tasks = [fork.task for fork in self._forks.pop(state.thread, ()) if fork.task]
            for task in tasks:
                task.cancel()
            if tasks:
                await asyncio.gather(*tasks, return_exceptions=True)
        return None

    async def _execute(self, state: ThreadState) -> None:
        thread, interpreter = state.thread, self._interpreter
        left = 1  # parts of the term on the thread's stack; counted, as recursion would be too deep
        try:
            while left:
                left -= 1
                match node := interpreter.next(thread):
                    case Seq():
                        interpreter.move(thread, _ADVANCE)
                        left += 2
                    case Branch():
                        left += 1  # it stays on the stack until a side takes its place
                        taken = await self._holds(state, node)
                        interpreter.move(thread, Move("first" if taken else "second"))
                    case Tool() if node.site is derived.JOIN:
                        await self._join(state)
                    case Call() | Tool():
                        await self._steps.take(state, node)
                    case Loop():
                        await self._repeat(state, node)
                    case Delegate():
                        await self._delegate(state, node)
                    case Skip():
                        interpreter.move(thread, _ADVANCE)
                    case _:
                        assert_never(node)
        except Halt as halt:
            for _ in range(left):
                await self._drop(state, halt)
            raise

    async def _holds(self, state: ThreadState, node: Term) -> bool:
        answer = await self._steps.ask(state, node)
        with self._ending.blaming(f"the truth of `{node.site.label}`"):
            return bool(answer)

    async def _drop(self, state: ThreadState, halt: Halt) -> None:
        node = self._interpreter.next(state.thread)
        if node.site is derived.JOIN:
            await self._join(state, halt)
        else:
            halt.dropped.append(node)
            self._interpreter.move(state.thread, _LEAVE)

    async def _repeat(self, state: ThreadState, loop: Loop) -> None:
        form, count, outer = loop.site.form, whole(loop.count), (state.round, state.copy)
        try:
            if form == "fanout" and loop.site in self._config.handlers:
                count = min(count, await self._width(state, loop))
            for index in range(count):
                await asyncio.sleep(0)  # a round with no step would never let a cancellation in
                if form != "retry":
                    self._ending.require_running()
                if form == "fanout":
                    state.copy = index
                elif form != "retry":
                    state.round = index
                self._interpreter.move(state.thread, _ADVANCE)
                try:
                    await self._execute(state)
                except Halt as halt:
                    if form != "retry" or not halt.can_retry or index + 1 == count:
                        raise
                else:
                    if form == "retry" or (form == "until" and await self._holds(state, loop)):
                        break
        except Halt as halt:
            if form == "retry":  # attempts that were not made are not steps skipped
                self._interpreter.move(state.thread, _LEAVE)
            else:
                await self._drop(state, halt)
            raise
        finally:
            state.round, state.copy = outer
        rest = self._interpreter.next(state.thread)
        self._interpreter.move(
            state.thread, _LEAVE if isinstance(rest, Loop) and rest.count else _ADVANCE
        )

    async def _width(self, state: ThreadState, loop: Loop) -> int:
        answer = await self._steps.ask(state, loop)
        if type(answer) is not int or answer < 0:
            raise self._ending.fail("`fanout` must return a whole number of copies")
        return answer

    async def _delegate(self, state: ThreadState, node: Delegate) -> None:
        self._interpreter.move(state.thread, Move("spawn", added=most_added(node)))
        child = dataclasses.replace(
            state,
            thread=len(self._interpreter.config.threads) - 1,
            messages=list(state.messages) if node.grant is None else [],
            results=dict(state.results),
        )
        if node.grant is None:
            task = None if node.site.form == "pick" else asyncio.create_task(self.run(child))
            self._forks.setdefault(state.thread, []).append(_Fork(child, node.body, task))
            return
        halt = await self.run(child)  # its parent is given its result, so it has to wait
        state.results |= child.results
        if halt:
            raise halt
        state.previous = child.previous
        if node.site.name:
            state.results[node.site.name] = child.previous
        with self._ending.blaming("`count_text`"):
            state.messages += result_message(child.previous, most_added(node), self._config.count)

    async def _join(self, state: ThreadState, unwinding: Halt | None = None) -> None:
        forks = self._forks.setdefault(state.thread, [])
        before, shared = dict(state.results), len(state.messages)
        ran = [fork.state for fork in forks if fork.task]
        tasks = [fork.task for fork in forks if fork.task]
        await asyncio.gather(*tasks, return_exceptions=True)  # a cancellation reaches all at once
        halts = [unwinding, *(task.result() for task in tasks)]
        if unpicked := [fork for fork in forks if not fork.task]:
            halts.append(await self._pick(state, unpicked, ran))
        del self._forks[state.thread]
        self._interpreter.join(state.thread)
        for child in ran:
            state.messages += child.messages[shared:]
            state.results |= {
                k: v for k, v in child.results.items() if k not in before or v is not before[k]
            }
        state.previous = [child.previous for child in ran]
        if found := [halt for halt in halts if halt]:
            first = unwinding or next((halt for halt in found if not halt.can_retry), found[0])
            first.dropped = [term for halt in found for term in halt.dropped]
            if not unwinding:
                raise first

    async def _pick(
        self, state: ThreadState, unpicked: list[_Fork], ran: list[ThreadState]
    ) -> Halt | None:
        try:
            while (index := self._choose(unpicked)) is not None:
                fork = unpicked.pop(index)
                self._interpreter.pick(state.thread, fork.state.thread)
                ran.append(fork.state)
                if halt := await self.run(fork.state):
                    raise halt
        except Halt as halt:
            halt.dropped += [fork.body for fork in unpicked]
            return halt
        return None

    def _choose(self, unpicked: list[_Fork]) -> int | None:
        self._ending.require_running()
        with self._ending.blaming("the budget"):
            outer = self._config.budget.account.room()
        options = [self._option(fork, outer) for fork in unpicked]
        with self._ending.blaming("the strategy"):
            try:
                chosen = self._config.strategy(list(options), self._config.state)
            except NoPlan as error:
                raise self._ending.stop(str(error), error) from None
            except (IndexError, ValueError):
                if options:
                    raise
                return None  # with none left, it is asked only in case it has a goal to miss
        if chosen is None:
            return None
        for index, option in enumerate(options):
            if option is chosen:  # two may be equal, and yet do different things
                return index
        raise self._ending.fail("the strategy must return one of its options, or None")

    def _option(self, fork: _Fork, outer: dict[str, int]) -> Option:
        body, thread = fork.body, fork.state.thread
        summary = summarise(body, self._summaries)
        ctx = self._interpreter.config.threads[thread].ctx
        most = {r: weighted_cost(summary, Weight(1, ctx, 0), r) for r in summary.ignoring}
        room = self._steps.scheduler.room(thread)
        room |= {r: max(0, min(left, room.get(r, left))) for r, left in outer.items()}
        named = body.site.name and body.site.form in ("delegate", "routine")
        return Option(
            (body if named else next(steps_in([body]), body)).site.label,
            Decimal(units.decimal_dollars(most.get("usd", 0))),
            all(most.get(resource, 0) <= left for resource, left in room.items()),
            Decimal(units.decimal_dollars(room["usd"]) if "usd" in room else "Infinity"),
        )

"""The loop that every agent runs, for each framework to fill in.

In a turn, the agent asks its model and then serves each tool call of the reply. A call runs a tool,
or a delegate: another agent, with a loop and a limit of its own. A handoff instead gives the later
turns of this run, under the same limit, to another agent.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from calculus.core.resources import Amount
from calculus.core.terms import Term
from calculus.scan import costs
from calculus.scan.frameworks.common import call_back, cost_of
from calculus.scan.frameworks.walks import walks
from calculus.scan.python.framework import Limit
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import DATA, Opaque, Value, is_inert

A = TypeVar("A", bound=Hashable)
_DEEPEST = 6


@dataclass(frozen=True, kw_only=True)
class AgentLoop:
    """The most that each part of one agent's loop costs."""

    request: Term
    """Getting one reply, with the framework's retries and fallbacks."""
    tool: Term = costs.FREE
    delegate: Term = costs.FREE
    with_each_turn: Term = costs.FREE
    with_each_tool_call: Term = costs.FREE
    one_at_a_time: bool = False
    """A reply calls at most one tool."""
    final: Term = costs.FREE
    """What follows the last turn, such as a request for an answer without tools."""
    step: str = "turn"

    def turn(self, m: Machine) -> Term:
        call = costs.seq([costs.either([self.tool, self.delegate]), self.with_each_tool_call])
        calls = for_each_tool_call(m, call, self.one_at_a_time)
        return costs.seq([costs.step(self.step), self.with_each_turn, self.request, calls])

    def cost(self, m: Machine, turns: Amount) -> Term:
        return costs.seq([costs.repeat(turns, self.turn(m)), self.final])

    def run(self, m: Machine, limit: Limit, given: Value) -> None:
        """Spends its cost under the limit that is `given`, which is `MISSING` for the default."""
        limit.note_default(m, given)
        m.spend(self.cost(m, limit.most(m, given)))


def run_with_handoffs(
    m: Machine,
    starts: Sequence[A],
    loop_of: Callable[[A], tuple[AgentLoop, Sequence[A]]],
    limit: Limit,
    given: Value,
) -> list[A]:
    """As `AgentLoop.run`, for agents that share a limit. Returns those that the run can reach.

    `loop_of` also says who may take the next turn, which includes the agent itself if it may go on.
    """
    loops: dict[A, AgentLoop] = {}
    after: dict[Hashable, Sequence[A]] = {}
    pending = list(starts)
    while pending:
        if (agent := pending.pop()) not in loops:
            loops[agent], after[agent] = loop_of(agent)
            pending += after[agent]
    turns: dict[Hashable, Term] = {agent: loop.turn(m) for agent, loop in loops.items()}
    term, needs_limit = walks(m, starts, after, turns, limit.most(m, given))
    if needs_limit:
        limit.note_default(m, given)
    m.spend(costs.seq([term, costs.either(loop.final for loop in loops.values())]))
    return list(loops)


def entering(m: Machine, agent: Value, work: Callable[[], Value]) -> Value:
    """Does the `work` of an agent's run, unless its delegates have led back to it."""
    running = m.context.get("agents", ())
    if agent not in running and len(running) <= _DEEPEST:
        return m.within(work, agents=(*running, agent))
    why = f"the calls of an agent that can run itself, or that lies over {_DEEPEST} agents deep"
    count = m.unknown("nested_calls", why, "endless")
    m.spend(costs.repeat(count, costs.call(costs.Request(m.file.name, m.line))))
    return DATA


def call_tool(m: Machine, tool: Value) -> Value:
    """One call of a tool that is a function."""
    if is_inert(tool):
        return DATA
    if isinstance(tool, Opaque):
        return m.unseen("tools", why="the model calls of one tool that can't be seen")
    return call_back(m, tool)


def dearest_tool(
    m: Machine, tools: Iterable[Value], call: Callable[[Machine, Value], Value] = call_tool
) -> Term:
    return cost_of(m, (partial(call, m, tool) for tool in tools))


def for_each_tool_call(m: Machine, cost: Term, one_at_a_time: bool = False) -> Term:
    if cost is costs.FREE:
        return cost
    if one_at_a_time:
        m.assume("the provider honours `parallel_tool_calls=False`")
        return cost
    return costs.repeat(m.unknown("tool_calls", "how many tools one reply calls"), cost)

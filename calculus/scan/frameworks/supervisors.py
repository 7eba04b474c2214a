"""What drives other agents: supervisors, swarms and LangChain's legacy executor."""

from __future__ import annotations

from collections.abc import Callable

from calculus.scan import costs
from calculus.scan.frameworks import callbacks
from calculus.scan.frameworks.agent_loop import AgentLoop, dearest_tool
from calculus.scan.frameworks.common import built, cost_of, may_be_set, members
from calculus.scan.frameworks.graph_parts import START
from calculus.scan.frameworks.langchain import Runnable, invoke, sequence
from calculus.scan.frameworks.langchain_tools import use_tool
from calculus.scan.frameworks.langgraph import Builder
from calculus.scan.frameworks.prebuilt import Agent
from calculus.scan.python.containers import Entries, List
from calculus.scan.python.framework import Limit, Meanings
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import (
    DATA,
    INERT,
    MISSING,
    OBJECT,
    Args,
    Const,
    Opacity,
    Opaque,
    Value,
)

means = Meanings()


MAX_ITERATIONS = Limit("max_iterations", 15, "its loop")


def _team(m: Machine, agents: Value, lead: Value | None) -> Value:
    """Each member hands on to any other, or back to the lead."""
    builder = Builder(m, Args())
    listed = agents.items(m)
    builder.do_add_node(m, Args([Const("member"), listed.each]))
    if lead:
        builder.do_add_node(m, Args([Const("supervisor"), lead]))
    first = Const("supervisor" if lead else "member")
    for source, target in (
        (Const(START), first),
        (first, Const("member")),
        (Const("member"), first),
    ):
        builder.do_add_edge(m, Args([source, target]))
    return builder


@means("langgraph.create_supervisor")
def _supervisor(m: Machine, args: Args) -> Value:
    if may_be_set(m, args.get(None, "parallel_tool_calls")):
        return Opaque("supervisor", Opacity.FOREIGN)
    tools = List.of(m, [INERT, *members(m, args.get(None, "tools"))])
    m.assume("a supervisor hands off to one agent at a time")
    lead = Agent(m, Args([], {**args.named, "tools": tools}, None, args.more_named))
    return _team(m, args.get(0, "agents"), lead)


means("langgraph.create_swarm")(lambda m, args: _team(m, args.get(0, "agents"), None))
means(
    "langchain.create_react_agent",
    "langchain.create_tool_calling_agent",
    "langchain.create_openai_tools_agent",
    "langchain.create_openai_functions_agent",
)(lambda m, args: sequence([args.get(0, "llm")]))


@means("langchain.AgentExecutor")
class _Executor(Runnable):
    def __init__(self, m: Machine, args: Args) -> None:
        self._args, self.place = args, built(m, self, "langchain", "executor")

    def top(self, m: Machine, work: Callable[[], Value]) -> Value:
        return m.run(self.place, work)

    def run_alone(self, m: Machine) -> Value:
        return self.do_predict(m, Args())

    def run(self, m: Machine, given: Value, config: Entries) -> Value:
        args = self._args
        m.mark_as_run(self.place)
        self.notify(m, callbacks.given(args.named))
        asking = cost_of(m, [lambda: invoke(m, args.get(0, "agent"), OBJECT, config)])
        loop = AgentLoop(
            request=asking,
            tool=dearest_tool(m, members(m, args.get(1, "tools")), use_tool),
            final=asking if "early_stopping_method" in args.named else costs.FREE,
        )
        loop.run(m, MAX_ITERATIONS, args.get(None, "max_iterations", default=MISSING))
        return DATA

"""OpenAI's Agents SDK: the agents that a run can reach, and the turns that they take."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

from calculus.core.terms import Term
from calculus.providers.clients import AGENTS
from calculus.scan import costs
from calculus.scan.frameworks import agents_parts
from calculus.scan.frameworks.agents_parts import HOSTED_TOOL, Handoff, Tool, checks_of, stops_at
from calculus.scan.frameworks.common import (
    KeywordObject,
    Model,
    call_back,
    callback_cost,
    class_members,
    cost_of,
    for_each_tool_call,
    may_be_set,
    maybe,
    members,
    own_methods,
    unseen_cost,
    unwrapped,
)
from calculus.scan.frameworks.walks import walks
from calculus.scan.python import opaque, special
from calculus.scan.python.classes import Instance
from calculus.scan.python.containers import List
from calculus.scan.python.framework import Framework, Limit, Meanings
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import (
    DATA,
    FALSE,
    FOREIGN,
    MISSING,
    NONE,
    Args,
    Const,
    Native,
    Opaque,
    Trust,
    Value,
    is_inert,
    join,
    options,
    or_else,
    text_of,
)

means = Meanings()

MAX_TURNS = Limit("max_turns", 10, "the run")
_LISTS = ("tools", "handoffs", "input_guardrails", "output_guardrails", "mcp_servers")
_AT_HANDOFF = ("handoff_input_filter", "handoff_history_mapper")


@means("agents.Agent", "agents.SandboxAgent")
class Agent(KeywordObject):
    positional, name, is_live = ("name",), "agent", True

    def __init__(self, m: Machine, args: Args) -> None:
        super().__init__(m, args)
        for name in _LISTS if not self.is_open else ():
            self.fields.setdefault(name, List(m))

    instance: Value | None = None  # of the program's subclass

    def do_clone(self, m: Machine, args: Args) -> Value:
        named = {} if args.more_named else {**self.fields, **args.named}
        return Agent(m, Args([], named, None, self.is_open or args.more_named))

    def do_as_tool(self, m: Machine, args: Args) -> Value:
        named = {**args.named, "max_turns": or_else(args.get(None, "max_turns"), MISSING)}

        def use(m: Machine, _: Args) -> Value:
            # Newer releases hand down the `RunConfig` of the run that calls the tool.
            own = args.get(None, "run_config")
            config = join(own, m.context.get("run_config", NONE)) if NONE in options(own) else own
            run = Args([self], {**named, "run_config": config}, None, args.more_named)
            m.run(m.place("agents", "tool"), lambda: run_agent(m, run))
            return call_back(m, args.get(2, "custom_output_extractor"))

        return Tool(Native(use), checks_of(m, args))


def _field(holder: Value, name: str, trust: Trust = Trust.DATA) -> Value:
    def read(option: Value) -> Value:
        if isinstance(option, KeywordObject):
            return option.get(name)
        return NONE if option == NONE else Opaque(name, trust)

    return join(*map(read, options(holder)))


def _is_plain(agent: Value) -> bool:
    """A subclass can replace the methods that give an agent's tools and instructions."""
    hooks = ("get_all_tools", "get_mcp_tools", "get_system_prompt", "get_prompt")
    return isinstance(agent, Agent) and not special.defines(agent.instance or NONE, hooks)


@dataclass(unsafe_hash=True)
class _Result(Opaque):
    """A conversation often goes on with the agent that had the last turn."""

    last: Value = FOREIGN

    def attr(self, m: Machine, name: str) -> Value:
        return self.last if name in ("last_agent", "current_agent") else super().attr(m, name)

    def signature(self, m: Machine) -> Hashable:
        return _Result, frozenset(agent.signature(m) for agent in options(self.last))


class _Run:
    """The agents that one run can reach, and the cost of a turn of each."""

    def __init__(self, m: Machine, args: Args) -> None:
        self._m, self._config = m, args.get(None, "run_config")
        self._hooks = args.get(None, "hooks")
        self.after: dict[Hashable, list[Value]] = {}
        self.cost: dict[Hashable, Term] = {}
        self.reached: list[Value] = []
        self.starts = self._agents(args.get(0, "starting_agent"))
        pending = list(self.starts)
        while pending:
            if (agent := pending.pop()) not in self.cost:
                self.cost[agent], self.after[agent] = self._turn(agent)
                self.reached.append(agent)
                pending += self.after[agent]

    def _agents(self, value: Value) -> list[Value]:
        found = [
            o
            for part in unwrapped(value)
            for o in (unwrapped(part.target) if isinstance(part, Handoff) else [part])
        ]
        return list(
            dict.fromkeys(part if _is_plain(part) else FOREIGN for part in found if part != NONE)
        ) or [FOREIGN]

    def setting(self, name: str) -> Value:
        return _field(self._config, name, Trust.LOOSE)

    def _model_setting(self, agent: Agent, name: str) -> Value:
        own = _field(agent.get(AGENTS.holder), name)
        return or_else(_field(self.setting("model_settings"), name), own)

    def _turn(self, agent: Value) -> tuple[Term, list[Value]]:
        m = self._m
        if not isinstance(agent, Agent):
            why = (
                "the model calls of one turn's tools and guardrails, in an agent that can't be seen"
            )
            unseen = unseen_cost(m, "tools", why)
            request = Model(AGENTS, Opaque("model")).request(m)
            return costs.seq([costs.step("turn"), request, unseen]), [agent]
        tools, handoffs = members(m, agent.get("tools")), members(m, agent.get("handoffs"))
        name = or_else(self.setting("model"), agent.get("model"))
        output = (
            Opaque("output_tokens")
            if self._model_setting(agent, "extra_args") != NONE
            else self._model_setting(agent, AGENTS.caps[0])
        )
        request = (
            Model(AGENTS, name, output, has_hosted_tools=HOSTED_TOOL in tools)
            .with_body(m, self._model_setting(agent, "extra_body"))
            .request(m)
        )
        providers = own_methods(m, self.setting("model_provider"), "get_model")
        model = join(name, *(maybe(m, partial(call_back, m, get))[0] for get in providers))
        own = own_methods(m, model, "get_response", "stream_response")
        request = costs.either([request, *(callback_cost(m, method) for method in own)])
        hooks = [*self._hook_methods(self._hooks), *self._hook_methods(agent.get("hooks"))]
        hooked = costs.seq(callback_cost(m, hook) for hook in hooks)
        using = cost_of(m, (partial(self._use, tool) for tool in tools))
        using = costs.seq([using, hooked if tools else costs.FREE])
        one_at_a_time = self._model_setting(agent, "parallel_tool_calls") == FALSE
        callbacks = [
            agent.get("instructions"),
            agent.get("tool_use_behavior"),
            agent.get("prompt"),
            self.setting("call_model_input_filter"),
            *(map(self.setting, _AT_HANDOFF) if handoffs else ()),
        ]
        callbacks += [
            h.get(key)
            for h in handoffs
            if isinstance(h, Handoff)
            for key in ("on_handoff", "input_filter", "is_enabled")
        ]
        called = [callback_cost(m, c) for value in callbacks for c in options(value) if c.is_live]
        has_servers = may_be_set(m, agent.get("mcp_servers"))
        if has_servers:
            m.assume("the tools of MCP servers call no model")
        behaviour = agent.get("tool_use_behavior")
        stops = all(stops_at(behaviour, tool) for tool in tools) and (
            not has_servers or text_of(behaviour) == "stop_on_first_tool"
        )
        extras = (
            agent.fields.keys() & {"output_type", "prompt", "capabilities", "default_manifest"}
            or agent.is_open
        )
        again = (bool(tools or has_servers) and not stops) or bool(extras)
        using = for_each_tool_call(m, using, one_at_a_time)
        turn = costs.seq([costs.step("turn"), request, *called, hooked, using])
        others = self._agents(join(*handoffs)) if handoffs else []
        return turn, [agent, *others] if again else others

    def _hook_methods(self, hooks: Value) -> list[Value]:
        found: list[Value] = []
        for option in options(hooks):
            if isinstance(option, Instance):
                names = [name for name in class_members(option) if name.startswith("on_")]
                found += [option.attr(self._m, name) for name in sorted(names)]
            elif option != NONE and getattr(option, "trust", None) != Trust.INERT:
                found.append(Opaque("hooks", Trust.FOREIGN))
        return found

    def _use(self, tool: Value) -> Value:
        if is_inert(tool):
            return DATA
        if isinstance(tool, Opaque):
            return self._m.unseen("tools", why="the model calls of one tool that can't be seen")
        return call_back(self._m, tool)

    def guardrails(self, kind: str, agents: list[Value]) -> Term:
        m = self._m

        def all_of(listed: Value) -> Term:
            return costs.seq(cost_of(m, [partial(self._use, g)]) for g in members(m, listed))

        own = costs.either(all_of(agent.get(kind)) for agent in agents if isinstance(agent, Agent))
        return costs.seq([own, all_of(self.setting(kind))])


def run_agent(m: Machine, args: Args) -> Value:
    first = args.get(0, "starting_agent")
    if first in (running := m.context.get("agents", ())) or len(running) > 6:
        why = "the calls of an agent that can run itself, or that lies over 6 agents deep"
        count = m.unknown("nested_calls", why, "endless")
        m.spend(costs.repeat(count, costs.call(costs.Request(m.file.name, m.line))))
        return DATA
    opaque.havoc(m, [args.named.get("context", NONE)])
    given = args.get(None, "max_turns", default=MISSING)
    if given is not MISSING and not isinstance(args.get(1, "input"), (Const, List)):
        m.assume("its input is not a saved `RunState`, which would keep its own limit")

    def work() -> Value:
        run = _Run(m, args)
        term, needs_limit = walks(m, run.starts, run.after, run.cost, MAX_TURNS.most(m, given))
        if needs_limit:
            MAX_TURNS.note_default(m, given)
        before = run.guardrails("input_guardrails", run.starts)
        after = run.guardrails("output_guardrails", run.reached)
        m.spend(costs.seq([before, term, after]))
        callbacks = map(run.setting, ("session_input_callback", "tool_error_formatter"))
        opaque.escape(m, Args([args.get(None, "error_handlers"), *callbacks]))
        for session in options(args.get(None, "session")):
            if session.is_instance:
                special.called_back(m, session)
            elif getattr(session, "trust", None) == Trust.FOREIGN:
                m.unseen("session", why="the model calls of a session that can't be seen")
        return _Result(trust=Trust.INERT, last=join(*run.reached))

    return m.within(work, agents=(*running, first), run_config=args.get(None, "run_config"))


@means("agents.Runner.run", "agents.Runner.run_sync", "agents.Runner.run_streamed")
def _runner(m: Machine, args: Args) -> Value:
    first = args.get(0, "starting_agent")
    label = text_of(first.get("name")) if isinstance(first, Agent) else None
    return m.run(
        m.place("agents", re.sub(r"\W+", "_", label or "run")[:40]), lambda: run_agent(m, args)
    )


means("agents.Runner", "agents.AgentRunner")(lambda m, args: m.libraries.external("agents.Runner"))

FRAMEWORK = Framework(
    name="Agents SDK",
    packages=("agents",),
    measured={"openai-agents": "0.28"},
    limits=(MAX_TURNS,),
    meanings=(agents_parts.means, means),
    other=agents_parts.other,
)

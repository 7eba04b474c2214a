"""The program's callback handlers, listeners and hooks, which may call models of their own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import partial

from calculus.core.resources import Amount
from calculus.scan.frameworks.common import callback_cost, class_members, members
from calculus.scan.python import escapes
from calculus.scan.python.containers import List
from calculus.scan.python.instances import Instance
from calculus.scan.python.libraries import External
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import MISSING, NONE, Args, Items, Value, is_inert, join, options

CHANGE_NO_AGENT = "hooks and tools neither change nor run the agents that the framework hands them"
_HOOK = re.compile(r"_?on_|_persist_run")
_ONCE_A_REQUEST = ("on_chat_model_start", "on_llm_start", "on_llm_end", "on_llm_error")
_NOT_A_MODELS = ("on_chain_", "on_tool_", "on_retriever_", "on_agent_")


def given(named: Mapping[str, Value]) -> Value:
    """LangChain's handlers among these keyword arguments, or in this config."""
    return join(*(named.get(key, NONE) for key in ("callbacks", "callback_manager")))


def hooks_of(m: Machine, handler: Instance) -> dict[str, Value]:
    names = sorted({*class_members(handler), *handler.attributes})
    hooks = {name: handler.attr(m, name) for name in names if _HOOK.match(name)}
    return {name: hook for name, hook in hooks.items() if hook.is_live or hook.name}


def around_request(m: Machine, handlers: Value) -> None:
    """Spends what LangChain's handlers add to one request of a chat model."""
    for listed, handler in _handlers(m, handlers):
        for name, hook in hooks_of(m, handler).items():
            if name in _ONCE_A_REQUEST:
                m.times(callback_cost(m, hook), partial(_copies, m, listed, handler))
            elif not name.startswith(_NOT_A_MODELS):
                _any_times(m, name, hook)


def around_run(m: Machine, handlers: Value) -> None:
    """As `around_request`, for any other runnable.

    All that runs inside it inherits the handlers, and so do a handler's own calls.
    """
    for _, handler in _handlers(m, handlers):
        for name, hook in hooks_of(m, handler).items():
            _any_times(m, name, hook)


def registered(m: Machine, args: Args) -> None:
    """A framework keeps these functions, and subclasses of its own classes, to call at any time."""
    for value in escapes.reachable(args.values):
        if isinstance(value, Instance) and any(
            isinstance(base, External) and base.framework for base in value.owner.externals
        ):
            escapes.called_back(m, value)
    escapes.escape(m, args)


def _handlers(m: Machine, handlers: Value) -> Iterator[tuple[Value, Instance]]:
    for listed in options(handlers):
        for handler in members(m, listed) if isinstance(listed, List) else [listed]:
            if isinstance(handler, Instance):
                yield listed, handler
            elif handler != NONE and handler is not MISSING and not is_inert(handler):
                m.assume("callback handlers that can't be seen call no model")


def _copies(m: Machine, listed: Value, handler: Instance) -> Amount:
    """In a list that a loop has filled, one handler stands for several."""
    items = listed.items(m) if isinstance(listed, List) else Items.of([listed])
    if items.exact is None:
        return m.length(items, "callbacks")
    return sum(handler in options(part) for part in items.exact)


def _any_times(m: Machine, name: str, hook: Value) -> None:
    why = "how often LangChain calls this method of a callback handler, in one run"
    m.times(callback_cost(m, hook), partial(m.unknown, f"runs({name})", why))

"""CrewAI's hooks and event listeners, which are registered for every crew in the process."""

from __future__ import annotations

from calculus.scan.frameworks import callbacks, langchain_tools
from calculus.scan.python.framework import Meanings
from calculus.scan.python.instances import Instance
from calculus.scan.python.machine import Machine
from calculus.scan.python.values import FOREIGN, OBJECT, Args, Native, Value

means = Meanings()

_POINTS = [f"{when}_{what}_call" for when in ("before", "after") for what in ("llm", "tool")]


@means(
    "crewai.hooks.on",
    "crewai.register_hook",
    "crewai.crewai_event_bus.on",
    "crewai.crewai_event_bus.register_handler",
    *(f"crewai.{point}" for point in _POINTS),
    *(f"crewai.register_{point}_hook" for point in _POINTS),
)
def _register(m: Machine, args: Args) -> Value:
    """It is given the hook, or gives a decorator."""
    hook = next((value for value in args.values if value.is_live), None)
    if hook is None:
        return Native(_register)
    m.assume(callbacks.CHANGE_NO_AGENT)
    # The instance of a class that is still being defined is not known.
    given = Args([FOREIGN] if m.frame.is_class else [], more=OBJECT)
    why = "how often CrewAI calls this hook or listener"
    m.repeat(lambda: hook.call(m, given), lambda: m.unknown(f"runs({hook.name})", why))
    return hook


def subclassed(m: Machine, instance: Value) -> Value | None:
    """An event listener registers its handlers when it is made."""
    if isinstance(instance, Instance) and (setup := instance.method(m, "setup_listeners")):
        setup.call(m, Args([m.libraries.external("crewai.events.crewai_event_bus")]))
    return langchain_tools.subclassed(m, instance)

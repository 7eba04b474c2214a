"""Calls on values that we know little of, and what they might do with their arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import cast

from calculus.scan import costs
from calculus.scan.python import special
from calculus.scan.python.containers import ANY_ENTRIES, Dict, List
from calculus.scan.python.machine import Machine
from calculus.scan.python.operators import may_be_model_url
from calculus.scan.python.values import (
    DATA,
    FOREIGN,
    INERT,
    LOOSE,
    Args,
    Const,
    Items,
    Opaque,
    Trust,
    Value,
    join,
    keys_of,
    options,
    text_of,
)

_RUNS_A_MODEL = re.compile(
    r"a?(invoke|stream|batch)(_\w+)?|a?kickoff\w*|run_sync|run_streamed|generate_content\w*"
    r"|a?completion|converse(_stream)?|send_message|chat|a?predict\w*|execute_(a?sync|task)"
)
_ENDPOINTS = {"completions", "messages", "responses"}
_BUILT_IN_METHODS = {
    name for kind in (str, bytes, list, dict, set, int, float) for name in dir(kind)
} | set(
    """
    debug info warning error exception critical model_dump model_dump_json model_copy dict json
    isoformat strftime close flush commit rollback group groups exists pretty_print
    """.split()  # noqa: SIM905
)
_REPEATING = re.compile(r"retry|backoff|repeat|attempt", re.IGNORECASE)
_SENDS_HTTP = {"post", "request", "urlopen", "Request", "stream"}
_KEEPS_NO_CALLBACK = set(
    """
    print isinstance issubclass callable hasattr id repr signature iscoroutinefunction
    get_type_hints debug info warning error Depends getdoc type
    """.split()  # noqa: SIM905
)


def call(m: Machine, callee: Opaque, args: Args) -> Value:
    name, owner, trust = callee.name, callee.owner, callee.trust
    if trust == Trust.INERT:
        if combine := m.libraries.chain_methods.get(name):
            return combine(m, callee, args)
        escape(m, args)
        return INERT
    if owner is None:
        return m.unseen(name or "function", args)
    if meaning := m.libraries.model_methods.get(name):
        return meaning(m, callee, args)
    runs = bool(_RUNS_A_MODEL.fullmatch(name)) or (
        owner in _ENDPOINTS and name in ("create", "parse")
    )
    if name == "stream" and any(text_of(value) in ("GET", "POST") for value in args.positional[:1]):
        runs = False
    if name not in _BUILT_IN_METHODS:
        runs |= trust == Trust.FOREIGN or (
            trust == Trust.LOOSE and (name in m.method_names or name in ("run", "arun"))
        )
    if runs:
        whole = f"{owner}.{name}" if owner else name
        return unseen_run(m, name, whole, args, is_sure=owner in _ENDPOINTS)
    result = library_call(m, name, args)
    if name == "get" and args.positional:  # as a dictionary's
        return join(
            Opaque(text_of(args.positional[0]) or "", trust, None, callee.keys),
            *args.positional[1:2],
        )
    # Its own items or copies are as much in doubt as it is, but what it computes is data.
    kept = (
        trust
        if name in ("pop", "values", "items", "copy", "setdefault", "result", "model_copy")
        else Trust.DATA
    )
    return Opaque("", max(kept, result.trust), None, result.keys)


def unseen_run(m: Machine, method: str, name: str, args: Args, *, is_sure: bool = False) -> Value:
    """A call that we can't follow. It is a unit if its method's name says that it runs a model."""
    unseen = partial(m.unseen, name, args)
    if is_sure or re.fullmatch(r"a?(invoke|kickoff\w*)", method):
        return m.run(m.place("other", method), unseen)
    return unseen()


def library_call(m: Machine, name: str, args: Args) -> Opaque:
    if name in _SENDS_HTTP:
        if may_be_model_url(*args.values):
            return cast(Opaque, m.run(m.place("http", "request"), lambda: _request(m)))
        m.assume("HTTP requests whose address does not name a model's route reach no model")
    if name in _KEEPS_NO_CALLBACK:
        if name in ("print", "repr"):
            for value in args.positional:
                special.shown(m, value, special.STR if name == "print" else special.REPR)
            special.handed(m, [args.more or DATA], special.TEXT)
        elif name in ("debug", "info", "warning", "error"):
            special.handed(m, args.values, special.TEXT)
        return Opaque(keys=keys_of(*args.values))
    return escape(m, args)


def _request(m: Machine) -> Value:
    m.spend(costs.call(costs.Request(m.file.name, m.line)))
    return DATA


def reachable(values: list[Value]) -> Iterator[Value]:
    seen: set[int] = set()
    while values:
        for value in options(values.pop()):
            if id(value) not in seen:
                seen.add(id(value))
                yield value
                if isinstance(value, List):
                    values.append(value.content.each)
                elif isinstance(value, Dict):
                    values += value.content.known.values()


def escape(m: Machine, args: Args, *, foreign: bool = False) -> Opaque:
    """Code that we don't follow gets the arguments. It may call them; if `foreign`, change them."""
    live, given = False, args.values
    plain = all(type(value) in (Const, Opaque) for value in given)
    for value in given if plain else list(reachable(list(given))):
        live |= value.is_live or getattr(value, "trust", 0) >= Trust.LOOSE
        is_function = hasattr(value, "function") or hasattr(value, "defaults")
        if value.is_routine or (value.is_live and is_function):
            _call_back(m, value)
    if live and not plain:
        special.handed(m, given)
    if foreign and not plain:
        spoil(m, given, FOREIGN)
    trust = Trust.FOREIGN if foreign else Trust.LOOSE if live else Trust.DATA
    return Opaque("", trust, None, keys_of(*given))


def spoil(m: Machine, values: list[Value], anything: Value) -> None:
    """Code that we don't follow may have changed these."""
    for value in list(reachable(list(values))):
        if isinstance(value, List):
            value.replace(m, Items(None, join(value.content.each, anything)))
        elif isinstance(value, Dict):
            value.replace(m, value.content.updated(ANY_ENTRIES))
        elif unsettle := getattr(value, "unsettle", None):
            unsettle(m)


def hand_over(m: Machine, context: Value) -> None:
    """A run's tools and nodes are given `context`, and may change anything in it."""
    pending, seen = [context], set()
    while pending:
        for value in list(reachable([pending.pop()])):
            if value not in seen and (forget := getattr(value, "forget", None)):
                seen.add(value)
                pending += vars(value)["attributes"].values()
                forget(m)
            elif isinstance(value, (List, Dict)):
                spoil(m, [value], LOOSE)


def _call_back(m: Machine, function: Value) -> None:
    name, why = f"runs({function.name or 'callback'})", "how often a library calls it"
    m.repeat(lambda: function.call(m, Args(more=LOOSE)), lambda: m.unknown(name, why))


def may_repeat(decorator: Value, name: str) -> bool:
    """A decorator from a harmless package runs its function once, unless it is for retrying."""
    return (
        bool(_REPEATING.search(name))
        or getattr(decorator, "trust", None) == Trust.FOREIGN
        or not getattr(decorator, "is_harmless", True)
    )

"""Calls on values that we know little of, and what they might do with their arguments."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, cast

from calculus.scan import costs
from calculus.scan.python import lazy, special, subclasses
from calculus.scan.python.containers import ANY_ENTRIES, Dict, List
from calculus.scan.python.heap import Slots
from calculus.scan.python.machine import Machine
from calculus.scan.python.operators import may_be_model_url
from calculus.scan.python.values import (
    DATA,
    FOREIGN,
    INERT,
    LOOSE,
    NEVER,
    NONE,
    Args,
    Const,
    Items,
    Native,
    Num,
    Opaque,
    Trust,
    Value,
    is_inert,
    join,
    keys_of,
    options,
    present,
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
# The parts of the standard library that change nothing that they are given.
_READS = set(
    """
    abc argparse asyncio base64 builtins calc concurrent contextlib csv dataclasses datetime decimal
    difflib enum fnmatch glob hashlib html inspect json logging math os pathlib pickle pprint re
    shlex shutil statistics string subprocess sys textwrap threading time traceback typing urllib
    uuid warnings zlib
    """.split()  # noqa: SIM905
)
# These leave a collection as it is, but hand out its items.
_BORROWS = re.compile(
    r"itertools\.|random\.(?!shuffle)|heapq\.(n|merge)|collections\.Counter|builtins\.sum"
)
_METHOD_OF_A_TYPE = re.compile(r"builtins\.(list|dict|set)\.|builtins\.\w*(Error|Exception)$")
_KEEPS_NO_CALLBACK = set(
    """
    print isinstance issubclass callable id repr signature iscoroutinefunction
    get_type_hints debug info warning error Depends getdoc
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
    if trust == Trust.DATA and name in m.method_names and name not in _BUILT_IN_METHODS:
        m.assume("what a well-known package gives back is none of the program's own objects")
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


def library_call(m: Machine, dotted: str, args: Args) -> Opaque:
    """A call of a well-known package's function, or of a method if `dotted` is a bare name."""
    name = dotted.rpartition(".")[2]
    if name in _SENDS_HTTP:
        if may_be_model_url(*args.values):
            return cast(Opaque, m.run(m.place("http", "request"), lambda: _request(m)))
        m.assume("HTTP requests whose address does not name a model's route reach no model")
    if name in _KEEPS_NO_CALLBACK:
        if name in ("print", "repr"):
            for value in args.positional:
                special.shown(m, value, special.STR if name == "print" else special.REPR)
            special.may_call(m, [args.more or DATA], special.TEXT)
            special.may_use(m, [args.named.get("file", DATA)])
        elif name in ("debug", "info", "warning", "error"):
            special.may_call(m, args.values, special.TEXT)
        return Opaque(keys=keys_of(*args.values))
    package = dotted.partition(".")[0] if "." in dotted else ""
    if name == "shuffle" or _METHOD_OF_A_TYPE.match(dotted):
        changed = args.values[name == "fromkeys" :]
    elif _BORROWS.match(dotted):
        changed = [part for value in args.values for o in options(value) for part in _held(o)]
    elif package in _READS:
        changed = []
    elif package in sys.stdlib_module_names:
        changed = args.values
    else:
        return lend(m, args)
    result = escape(m, args)
    havoc(m, changed)
    is_aliased = any(map(_is_mutable, changed)) or package == "pickle"
    return replace(result, trust=Trust.LOOSE) if is_aliased else result


def _request(m: Machine) -> Value:
    m.spend(costs.call(costs.Request(m.file.name, m.line)))
    return DATA


def _held(value: Value) -> list[Value]:
    if isinstance(value, List):
        return [value.content.each]
    if isinstance(value, Dict):
        return [*value.content.known.values(), value.content.rest or NEVER]
    return []


def _is_mutable(value: Value) -> bool:
    return any(isinstance(o, (List, Dict)) or hasattr(o, "referents") for o in options(value))


def reachable(values: list[Value], *, deep: bool = False) -> Iterator[Value]:
    """The values and what their containers hold; if `deep`, what their attributes hold too."""
    seen: set[int] = set()
    while values:
        for value in options(values.pop()):
            if id(value) not in seen:
                seen.add(id(value))
                yield value
                values += _held(value)
                if deep and (referents := getattr(value, "referents", None)):
                    values += referents()


def escape(m: Machine, args: Args, *, foreign: bool = False) -> Opaque:
    """The escape rule: code that we don't follow gets the arguments, and may call what they hold.

    If that code is `foreign`, it may change them too, and what it gives back may be anything.
    """
    live, given = False, args.values
    plain = all(type(value) in (Const, Opaque) for value in given)
    for value in given if plain else list(reachable(list(given))):
        live |= value.is_live or getattr(value, "trust", 0) >= Trust.LOOSE
        is_function = hasattr(value, "function") or hasattr(value, "defaults")
        if value.is_routine or (value.is_live and is_function):
            call_back(m, value)
        elif isinstance(value, Native):  # such as a list's `append`
            havoc(m, [getattr(value.function, "__self__", DATA)])
        elif getattr(value, "is_relevant", False) and _is_made_by_code(value):
            live = True
            special.any_times(m, value, value.name, partial(_make_and_use, m, value))
    if live and not plain:
        special.may_use(m, given)
    if foreign and not plain:
        havoc(m, given, FOREIGN)
    trust = Trust.FOREIGN if foreign else Trust.LOOSE if live else Trust.DATA
    return Opaque("", trust, None, keys_of(*given))


def _is_made_by_code(kind: Any) -> bool:
    """Whether making or using an instance of the class, as a library would, runs its code."""
    return subclasses.calls_back(kind) or any(
        name[:2] == "__" and member.is_live for name, member in kind.members().items()
    )


def _make_and_use(m: Machine, kind: Value) -> Value:
    special.may_use(m, [kind.call(m, Args(more=LOOSE))])
    return NONE


def lend(m: Machine, args: Args) -> Opaque:
    """An escape to a well-known package or its object, which is taken to change nothing."""
    if any(map(_is_mutable, args.values)):
        m.assume("a list, dictionary or object that a library keeps changes only as the code shows")
    return escape(m, args)


def set_attr(m: Machine, subject: Value, name: str, value: Value) -> None:
    """What is stored in an object whose attributes we don't follow escapes."""
    subject.set_attr(m, name, value)
    if any(type(o).set_attr in (Value.set_attr, Opaque.set_attr) for o in options(subject)):
        lend(m, Args([value]))


def set_item(m: Machine, subject: Value, key: Value, value: Value) -> None:
    subject.set_item(m, key, value)
    if any(type(option).set_item is Value.set_item for option in options(subject)):
        lend(m, Args([value]))


def havoc(m: Machine, values: list[Value], anything: Value = LOOSE) -> None:
    """Code that we don't follow may have changed whatever these lead to."""
    for value in list(reachable(list(values), deep=True)):
        if isinstance(value, List):
            value.replace(m, Items(None, join(value.content.each, anything)))
        elif isinstance(value, Dict):
            value.replace(m, value.content.updated(ANY_ENTRIES))
        elif change := getattr(value, "havoc", None):
            change(m)


def havoc_slots(m: Machine, slots: Slots, known: Mapping[str, Value]) -> None:
    """Each of the `known` variables or attributes that holds data may now hold any other."""
    for name, value in known.items():
        if is_data(value):
            m.write(slots, name, join(present(value), Opaque(name, Trust.LOOSE)))


def is_data(value: Value) -> bool:
    """As against code, a model or a prompt, which unfollowed code is not taken to replace."""
    kinds = (Const, Num, Opaque, List, Dict)
    return all(isinstance(o, kinds) and not is_inert(o) for o in options(value))


def call_back(m: Machine, function: Value) -> None:
    """A library may call it any number of times, now or later."""
    name, why = function.name or "callback", "how often a library calls it"
    once = partial(function.call, m, Args(more=LOOSE))
    lazy.Lazy(m, name, partial(m.repeat, once, lambda: m.unknown(f"runs({name})", why)))


def may_repeat(decorator: Value, name: str) -> bool:
    """A decorator from a harmless package runs its function once, unless it is for retrying."""
    return (
        bool(_REPEATING.search(name))
        or getattr(decorator, "trust", None) == Trust.FOREIGN
        or not getattr(decorator, "is_harmless", True)
    )

"""`calc guard`."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import json
import os
import runpy
import sys
import traceback
import warnings
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from calculus import units
from calculus.budget.amounts import Amounts, all_to_whole
from calculus.budget.budget import Budget, Figures
from calculus.budget.ledgers.stored import StoredLedger
from calculus.cli import common
from calculus.errors import BudgetExceeded, BudgetWarning, CalcError, UsageError
from calculus.guarding import guard
from calculus.guarding.charger import Charger
from calculus.guarding.options import Options
from calculus.passwords import without_passwords
from calculus.report import ledgers

_CHARGED = ("usd", "tokens", "calls")


def _price(text: str) -> tuple[str, dict[str, str]]:
    model, _, rates = text.rpartition("=")
    if not model or len(parts := rates.split(",")) not in (2, 3):
        raise argparse.ArgumentTypeError(f"expected MODEL=INPUT,OUTPUT[,WINDOW], found {text!r}")
    return model, dict(zip(("input", "output", "window"), parts, strict=False))


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name or not value:
        raise argparse.ArgumentTypeError(f"expected two names with `=` between, found {text!r}")
    return name, value


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False  # or a script's own `--s` is an ambiguous flag of ours
    add = parser.add_argument
    add("--usd", metavar="DOLLARS", help="the most to spend")
    add("--tokens", metavar="N", help="the most tokens, in and out")
    add("--calls", metavar="N", help="the most requests")
    add("--seconds", type=common.seconds, metavar="N", help="refuse requests after this long")
    add("--store", metavar="URL", help="share the budget through this database or SQLite file")
    add("--name", help="the budget in the store; with no limits, it must exist")
    add("--renew", choices=["day", "month"], help="start a stored budget's spend again this often")
    add("--observe", action="store_true", help="refuse nothing, and report what was spent")
    add(
        "--warn-at",
        type=float,
        action="append",
        default=[],
        metavar="FRACTION",
        help="warn when this much is spent; may be repeated",
    )
    add(
        "--price",
        type=_price,
        action="append",
        default=[],
        metavar="MODEL=IN,OUT[,WINDOW]",
        help="dollars for a million tokens; may be repeated",
    )
    for flag, metavar, meaning in (
        ("--deployment", "NAME=MODEL", "the model that a deployment runs"),
        ("--seller", "HOST=SELLER", "whose prices a host charges"),
    ):
        meaning += "; may be repeated"
        add(flag, type=_pair, action="append", default=[], metavar=metavar, help=meaning)
    add("--max-output", type=int, metavar="N", help="the cap for a request that has none")
    add("--shrink-output", action="store_true", help="lower a request's own cap until it fits")
    add(
        "--allow",
        action="append",
        default=[],
        metavar="ROUTE",
        help="a host, or the end of a path, to let through uncharged",
    )
    add("--report", metavar="FILE", help="also write what was spent there, as JSON")
    add("-m", dest="is_module", action="store_true", help="run SCRIPT as a module")
    add("command", nargs=argparse.REMAINDER, metavar="SCRIPT [ARGS...]")


def run(options: argparse.Namespace) -> int:
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        raise UsageError("name a script to run, or a module with -m")
    if not options.is_module and not os.path.exists(command[0]):
        hint = "; leave out `python`" if os.path.basename(command[0]).startswith("python") else ""
        shown = without_passwords(command[0])  # it may be a store's URL, without its flag
        raise UsageError(f"cannot read {shown}: there is no such file{hint}")
    budget = _budget(options)
    given: Options = {
        "prices": dict(options.price),
        "deployments": dict(options.deployment),
        "sellers": dict(options.seller),
        "allow": options.allow,
        "shrink_output": options.shrink_output,
    }
    if options.max_output is not None:
        given["max_output"] = options.max_output
    guarding = guard.Guarding(budget, given)
    charger = guarding.charger
    own = budget
    if options.store is not None:
        own = Budget(observe=True)
        charger.tally = own.account
        if hasattr(os, "register_at_fork"):  # a copy is never reported, and its lock may be taken
            os.register_at_fork(after_in_child=lambda: setattr(charger, "tally", None))
    report = options.report and os.path.abspath(options.report)  # the script may change folder
    if report:
        _write(report, {})  # so that a bad path is found before anything is spent
    warnings.simplefilter("default", BudgetWarning)
    # Threads and exit hooks can outlast the script, so the guard never ends.
    ending = _Ending(budget, own, charger, report, os.getpid())
    guarding.start(None)
    atexit.register(ending.conclude)
    try:
        status = _execute(command, options.is_module, charger)
    except UsageError:
        atexit.unregister(ending.conclude)
        raise
    except SystemExit:
        if not ending.reason():
            raise
    ending.has_failed = bool(ending.reason())
    return 1 if ending.has_failed else status


def _budget(options: argparse.Namespace) -> Budget:
    limits = {r: n for r in _CHARGED if (n := getattr(options, r)) is not None}
    if options.store is not None:
        if options.name is None:
            raise UsageError("`--store` needs `--name`, to say which budget")
    elif options.name is not None or options.renew:
        raise UsageError("`--name` and `--renew` need `--store`")
    elif not limits and not options.seconds and not options.observe:
        raise UsageError("give a limit, such as `--usd 5`, or `--observe`")
    return Budget(
        deadline=options.seconds,
        warn_at=options.warn_at,
        on_warn=lambda reached: print(f"calc: {reached}", file=sys.stderr),
        observe=options.observe,
        store=options.store,
        name=options.name,
        renew=options.renew,
        **limits,
    )


def _execute(command: list[str], is_module: bool, charger: Charger) -> int:
    sys.argv = command
    sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(command[0]))
    try:
        if is_module:
            runpy.run_module(command[0], run_name="__main__", alter_sys=True)
        else:  # `runpy` would leave `__file__` relative, and take `__main__` back too soon
            main = sys.modules["__main__"] = ModuleType("__main__")
            main.__file__ = os.path.abspath(command[0])
            with io.open_code(main.__file__) as file:
                source = file.read()
            exec(compile(source, main.__file__, "exec", dont_inherit=True), vars(main))
    except BudgetExceeded as refusal:
        charger.refusal = refusal
        return 1
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        if frames is None and isinstance(error, (ImportError, OSError)):
            raise UsageError(str(error)) from None
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0


@dataclass
class _Ending:
    budget: Budget
    own: Budget  # what this run spent: `budget` itself, unless that is shared
    charger: Charger
    report: str | None
    process: int
    has_failed: bool = False  # the exit status is 1 already

    def reason(self) -> str | None:
        """Why the run was stopped, even if the script caught the refusal."""
        broken = [] if self.budget.account.observing else self.budget.broken_assumptions
        return str(self.charger.refusal) if self.charger.refusal else next(iter(broken), None)

    def conclude(self) -> None:
        if self.process != os.getpid():
            return
        self.charger.settle_in_full()
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        spent, ledger = _whole(self.own.spent), self.budget.account.ledger
        if reason := self.reason():
            print(f"calc: stopped: {reason}", file=sys.stderr)
        line = f"calc: spent {_shown(spent, _whole(self.own.limits))}"
        if self.charger.started_a_process:
            line += ", not counting the other processes that it started"
        print(line, file=sys.stderr, flush=True)
        shared = {"shared": _tell_shared(ledger)} if isinstance(ledger, StoredLedger) else {}
        if self.report:
            models = self.own.summary("model").items()
            document = {
                "limits": units.to_json(ledger.limits),
                "spend": units.to_json(spent),
                "by_model": {model or "": units.to_json(_whole(spend)) for model, spend in models},
                "reason": reason,
                **shared,
            }
            _write(self.report, document)
        if reason and not self.has_failed:  # it came after the script, and a hook sets no status
            for found in gc.get_objects():  # `_exit` would lose what the script's files buffer
                with suppress(Exception):
                    if issubclass(type(found), io.IOBase):
                        found.flush()
            os._exit(1)


def _tell_shared(ledger: StoredLedger) -> dict[str, Any]:
    """Prints the state of a stored budget, and returns it for the report."""
    try:
        state = ledger.state()
    except CalcError as error:
        print(f"calc: cannot read `{ledger.name}`: {error}", file=sys.stderr, flush=True)
        return {"name": ledger.name, "error": str(error)}
    line = f"calc: `{ledger.name}` has spent {_shown(state.spent, state.limits)}"
    if state.renew:
        line += f" in {state.period}"
    if any(state.held.get(r) for r in _CHARGED):
        line += f", and holds {_shown(state.held, {})}"
    print(line, file=sys.stderr, flush=True)
    return ledgers.budget_json(ledger.name, state)


def _shown(amounts: Amounts, limits: Amounts) -> str:
    return ", ".join(
        units.quantity(r, amounts.get(r, 0))
        + (f" of {units.show(r, limits[r])}" if r in limits else "")
        for r in _CHARGED
    )


def _whole(figures: Figures) -> dict[str, int]:
    return all_to_whole(figures, up=True)


def _write(path: str, document: dict[str, Any]) -> None:
    try:
        with open(path, "w", encoding="utf-8") as file:
            print(json.dumps({"schema": "calc.guard.v1", **document}), file=file)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error

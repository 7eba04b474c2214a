"""Evaluates the argument lists of calls, tools, prices, grants and budgets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from lark import Token

from calculus import formula, limits
from calculus.core.resources import NOTHING, Amount, lesser
from calculus.core.terms import Call, Site, Term, Tool
from calculus.diagnostics import Diagnostic, SourceError
from calculus.providers.prices import Price, UnpricedModel, table_price
from calculus.syntax import tree
from calculus.syntax.amounts import PICODOLLAR, Value, evaluate, require_kind, rounded
from calculus.syntax.scope import ARGUMENT_NAMES, Condition, Scope

_OPTIONS = {
    "call": ("model", "prompt", "input", "output"),
    "tool": ("result",),
    "delegate": ("result",),
    "budget": (),
}
_PLACEHOLDER = Price(0, 0)  # stands in for a model that was refused, to find further mistakes


def _is_sdk_cap(name: str) -> bool:
    from calculus.providers import apis  # only a file with a mistake needs it

    return name in (*apis.CHAT.caps, *apis.RESPONSES.caps, "output_tokens")


class ModelRequest(NamedTuple):
    """What a runtime needs to make a `call`, beyond its cost."""

    price: Price[Amount]
    output: Amount
    input: Amount | None  # if it stands alone


class ArgumentReader:
    """Turns arguments into amounts, and collects errors and conditions for the solver."""

    def __init__(self, scope: Scope, prices: Mapping[str, Price[Amount]]) -> None:
        self.scope, self.prices = scope, prices
        self.locals: Mapping[str, Value] = {}
        self.errors: dict[Diagnostic, None] = {}
        self.non_negative: dict[Amount, Condition] = {}
        self.requests: dict[Term, ModelRequest] = {}

    def report(self, error: SourceError) -> None:
        self.errors[error.diagnostic] = None

    def look_up(self, name: Token) -> Value:
        return self.locals.get(name.value) or self.scope.value(name)

    def amount(
        self, expression: tree.Expression, what: str, unit: int | None = None, *, up: bool = True
    ) -> Amount:
        """A count, or with `unit` dollars rounded to it. A refused amount is reported, and is 0."""
        try:
            value = evaluate(expression, self.look_up)
            require_kind(value, unit is not None, expression, what)
            amount = value.amount
            if isinstance(amount, int):
                if amount < 0:
                    message = f"{what} is negative{self._given(expression)}"
                    raise SourceError("bad-amount", tree.span(expression), message)
            elif not formula.plainly_non_negative(amount):
                self.non_negative.setdefault(
                    amount, Condition(amount, ">=", 0, tree.span(expression))
                )
        except SourceError as error:
            self.report(error)
            return 0
        return amount if unit is None else rounded(amount, unit, up=up)

    def _given(self, expression: tree.Expression) -> str:
        """The routine's arguments that the expression uses, to tell one `run` from another."""
        used = {token.value for token in tree.tokens(expression)}
        counts = [
            f"{n} = {v.amount}" for n, v in self.locals.items() if n in used and not v.is_money
        ]
        return f" when {', '.join(counts)}" if counts else ""

    def _by_name(self, arguments: tree.Arguments | None) -> dict[str, tree.Argument]:
        found: dict[str, tree.Argument] = {}
        for argument in arguments.items if arguments else ():
            if found.setdefault(argument.name.value, argument) is not argument:
                message = f"`{argument.name}` is given twice"
                self.report(SourceError("duplicate-name", tree.span(argument.name), message))
        return found

    def read(
        self, arguments: tree.Arguments | None, form: Literal["call", "tool", "delegate", "budget"]
    ) -> tuple[dict[str, Amount], dict[str, tree.Argument]]:
        """The amounts of resources, and the form's other arguments. Caps round up, limits down."""
        is_step = form in ("call", "tool")
        vector: dict[str, Amount] = {}
        options: dict[str, tree.Argument] = {}
        for name, argument in self._by_name(arguments).items():
            if name in _OPTIONS[form]:
                options[name] = argument
            elif name in ARGUMENT_NAMES:
                self._misplaced(argument, f"a {form} takes no `{name}`")
            elif is_step and name in ("calls", "tools"):
                self._misplaced(argument, f"a step can't name `{name}`: each one counts itself")
            elif name in self.scope.resources:
                unit = PICODOLLAR if name == "usd" else None
                vector[name] = self.amount(argument.value, f"`{name}`", unit, up=is_step)
            elif form == "call" and _is_sdk_cap(name):
                # The nearest name is `tokens`, which would leave the input out of the bound.
                advice = "write it as `output`, with the call's `model`"
                self._misplaced(argument, f"a call takes no `{name}`", advice)
            else:
                candidates = (*self.scope.resources, *_OPTIONS[form])
                advice = f"declare it with `resource {name}`"
                self.report(self.scope.unknown(argument.name, "resource", candidates, advice))
        return vector, options

    def _misplaced(self, argument: tree.Argument, message: str, *helps: str) -> None:
        self.report(SourceError("bad-argument", tree.span(argument.name), message, *helps))

    def count(self, options: Mapping[str, tree.Argument], name: str) -> Amount:
        return self.amount(options[name].value, f"`{name}`") if name in options else 0

    def tool(self, step: tree.Step, site: Site) -> Tool:
        cost, options = self.read(step.arguments, "tool")
        cost["tools"] = 1
        return Tool(MappingProxyType(cost), self.count(options, "result"), site)

    def call(self, step: tree.Step, site: Site) -> Call:
        cost, options = self.read(step.arguments, "call")
        cost["calls"] = 1
        if "model" not in options:
            for name, argument in list(options.items())[:1]:
                advice = "name the model, or give the call's `usd` and `tokens` instead"
                self._misplaced(argument, f"`{name}` needs a `model`", advice)
            return Call(MappingProxyType(cost), NOTHING, 0, 0, None, site)
        price = self.model(options["model"].value)
        if "output" not in options:
            message = "this call has no `output`, so nothing caps its reply"
            advice = "add `output: N`, the output cap that the request sends"
            self.report(SourceError("uncapped", (site.start, site.end), message, advice))
        output, prompt = self.count(options, "output"), self.count(options, "prompt")
        cost["tokens"] = cost.get("tokens", 0) + output
        cost["usd"] = cost.get("usd", 0) + price.output * output + price.request
        if "input" not in options:
            rate = MappingProxyType({"tokens": 1, "usd": price.input})
            call = Call(MappingProxyType(cost), rate, prompt, output, price.window, site)
            self.requests[call] = ModelRequest(price, output, None)
            return call
        if "prompt" in options:
            advice = "`prompt` adds to the conversation; `input` is a request that stands alone"
            self._misplaced(options["input"], "`input` can't go with `prompt`", advice)
        sent = self.count(options, "input")
        sent = sent if price.window is None else lesser(price.window, sent)
        cost["tokens"] += sent
        cost["usd"] += price.input * sent
        call = Call(MappingProxyType(cost), NOTHING, 0, 0, None, site)
        self.requests[call] = ModelRequest(price, output, sent)
        return call

    def model(self, reference: tree.Expression) -> Price[Amount]:
        if not isinstance(reference, Token) or reference.type not in ("NAME", "STRING"):
            message = "`model` takes a declared model or a name in quotes"
            self.report(SourceError("bad-argument", tree.span(reference), message))
        elif reference.type == "STRING":
            if len(self.errors) > limits.ERRORS:
                return _PLACEHOLDER
            try:
                return table_price(reference.value[1:-1])
            except UnpricedModel as error:
                advice = (
                    *error.helps,
                    "give its rates with `model m = price(input: $…, output: $…)`",
                )
                self.report(SourceError("unknown-name", tree.span(reference), str(error), *advice))
        elif reference.value in self.locals:
            message = f"`{reference}` is this routine's argument, which can't be a model"
            self.report(SourceError("bad-argument", tree.span(reference), message))
        elif reference.value in self.prices:
            return self.prices[reference.value]
        else:
            advice = (f'declare it: `model {reference} = "gpt-4o-mini"`',)
            self.report(self.scope.unknown(reference, "model", self.prices, *advice))
        return _PLACEHOLDER

    def price(self, model: str, definition: Token | tree.Arguments) -> Price[Amount]:
        if isinstance(definition, Token):
            return self.model(definition)
        given = self._by_name(definition)
        known: Sequence[str] = ("input", "output", "window")
        for name in given.keys() - known:
            self.report(self.scope.unknown(given[name].name, "part of a price", known))
        if "input" not in given or "output" not in given:
            if given.keys() <= set(known):
                message = "a price needs `input` and `output`, in dollars for a million tokens"
                self.report(SourceError("bad-argument", tree.span(definition), message))
            return _PLACEHOLDER
        per_million = PICODOLLAR * 10**6
        errors = len(self.errors)
        window = self.count(given, "window") if "window" in given else None
        if window == 0 and len(self.errors) == errors:
            message, advice = "a window of 0 would make all input free", "leave it out for no limit"
            span = tree.span(given["window"].value)
            self.report(SourceError("bad-amount", span, message, advice))
        elif window is not None and not isinstance(window, int):
            span = tree.span(given["window"].value)
            self.non_negative[window - 1] = Condition(window, ">=", 1, span)
        return Price(
            self.amount(given["input"].value, "a price", per_million),
            self.amount(given["output"].value, "a price", per_million),
            window,
            name=model,
        )

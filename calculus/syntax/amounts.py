"""Evaluates amounts: exactly, and keeping dollars apart from counts."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from lark import Token

from calculus import formula, limits
from calculus.core.resources import Amount
from calculus.diagnostics import SourceError
from calculus.errors import LimitError
from calculus.syntax import tree

DOLLAR_PLACES = 30
"""Dollars are exact to this many places until they are used, so rounding happens only once."""

PICODOLLAR = 10 ** (DOLLAR_PLACES - 12)
_LARGEST = {False: 10**limits.AMOUNT_DIGITS, True: 10 ** (limits.AMOUNT_DIGITS + DOLLAR_PLACES)}


class Value(NamedTuple):
    amount: Amount
    is_money: bool = False


def evaluate(expression: tree.Expression, look_up: Callable[[Token], Value]) -> Value:
    if isinstance(expression, Token):
        return look_up(expression) if expression.type == "NAME" else _literal(expression)
    if isinstance(expression, tree.Enclosed):
        inner = evaluate(expression.inner, look_up)
        return inner if expression.closer else Value(0 - inner.amount, inner.is_money)
    total = evaluate(expression.operands[0], look_up)
    for operator, operand in zip(expression.operators, expression.operands[1:], strict=True):
        try:
            total = _apply(operator, total, evaluate(operand, look_up))
        except LimitError as error:
            raise SourceError("limit", tree.span(operator), str(error)) from None
    return total


def _apply(operator: Token, left: Value, right: Value) -> Value:
    if operator.value == "*":
        if left.is_money and right.is_money:
            raise SourceError("bad-amount", tree.span(operator), "dollars can't multiply dollars")
        value = Value(left.amount * right.amount, left.is_money or right.is_money)
    elif left.is_money != right.is_money:
        message = f"`{operator}` has dollars on one side and a count on the other"
        raise SourceError("bad-amount", tree.span(operator), message)
    else:
        sign = 1 if operator.value == "+" else -1
        value = Value(left.amount + sign * right.amount, left.is_money)
    if any(abs(c) > _LARGEST[value.is_money] for c in formula.terms_of(value.amount).values()):
        raise _too_large(operator)
    return value


def _literal(token: Token) -> Value:
    text: str = token.value
    if token.type == "STRING":
        raise SourceError("bad-amount", tree.span(token), "expected an amount, found quoted text")
    is_money = token.type == "DOLLARS"
    units, point, decimals = text.lstrip("$0").replace("_", "").partition(".")
    if len(units) > limits.AMOUNT_DIGITS:
        raise _too_large(token)
    if not is_money:
        if point:
            message = f"`{text[:40]}` is neither a whole number nor dollars"
            advice = f"write `${text[:40]}` for dollars; round anything else up to a whole number"
            raise SourceError("bad-amount", tree.span(token), message, advice)
        return Value(int(units or "0"))
    decimals = decimals.rstrip("0")
    if len(decimals) > DOLLAR_PLACES:
        raise SourceError("limit", tree.span(token), f"more than {DOLLAR_PLACES} decimal places")
    return Value(int(units + decimals.ljust(DOLLAR_PLACES, "0")), True)


def _too_large(token: Token) -> SourceError:
    message = f"an amount has over {limits.AMOUNT_DIGITS} digits"
    return SourceError("limit", tree.span(token), message)


def require_kind(value: Value, is_money: bool, expression: tree.Expression, what: str) -> None:
    if value.is_money and not is_money:
        raise SourceError("bad-amount", tree.span(expression), f"{what} is a count, not dollars")
    if is_money and not value.is_money:
        bare = isinstance(expression, Token) and expression.type == "NUMBER"
        advice = f"write `${expression}`" if bare else "multiply by a price, as in `$0.01 * n`"
        message = f"{what} is in dollars, not a bare number"
        raise SourceError("bad-amount", tree.span(expression), message, advice)


def rounded(amount: Amount, unit: int, *, up: bool) -> Amount:
    """`amount / unit`, term by term. No parameter is negative, so the whole moves the same way."""
    if isinstance(amount, int):
        return -(-amount // unit) if up else amount // unit
    terms = {m: -(-c // unit) if up else c // unit for m, c in formula.terms_of(amount).items()}
    return formula.from_terms({monomial: c for monomial, c in terms.items() if c})

"""Warns of a refusal that was caught by code that did not expect one, such as a retry loop."""

from __future__ import annotations

import warnings
from types import FrameType

from calculus.errors import BudgetExceeded, BudgetWarning

_OUR_ERRORS = frozenset({"BudgetExceeded", "Unbounded", "BrokenAssumption", "CalcError"})
_REPORT_IT = ("starlette", "fastapi", "flask", "django", "calculus")  # as an error or a result


def warn_if_swallowed(
    refusal: BudgetExceeded, leaving: BaseException | None, block: FrameType
) -> None:
    """`leaving` is the error that ends the guard's block, which is in the frame `block`."""
    seen = set()
    while leaving is not None and id(leaving) not in seen:
        if isinstance(leaving, BudgetExceeded):
            return
        seen.add(id(leaving))
        leaving = leaving.__cause__
    if refusal.__traceback__ is None:
        return
    catcher = refusal.__traceback__.tb_frame  # a traceback starts at the last frame that it reached
    module = str(catcher.f_globals.get("__name__"))
    is_expected = catcher is block or not _OUR_ERRORS.isdisjoint(catcher.f_code.co_names)
    if not is_expected and module.partition(".")[0] not in _REPORT_IT:
        message = f"a request was refused, and `{module}` caught the error and went on: {refusal}"
        warnings.warn(message, BudgetWarning, stacklevel=3)

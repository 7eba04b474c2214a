"""Keeps a generator or coroutine that a guard's block made under that guard, wherever it is run.

Python has no hook for making one, so we look in the block's variables, and at what it returns.
"""

from __future__ import annotations

import dis
import gc
import sys
from collections.abc import Iterable
from functools import lru_cache
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType, GeneratorType
from typing import Any

from calculus.guarding.blocks import Blocks, attach

_LAZY = (GeneratorType, AsyncGeneratorType, CoroutineType)
_FEW = 100  # a longer list is taken to be data, and is not searched
# What runs between the call of `__exit__` and a `return` that was inside the block.
_LEAVING = frozenset(
    {"POP_TOP", "SWAP", "LOAD_CONST", "PRECALL", "CALL", "GET_AWAITABLE", "SEND", "YIELD_VALUE"}
    | {"RESUME", "JUMP_BACKWARD_NO_INTERRUPT", "END_SEND", "NOP"}
)


def _among(values: Iterable[Any]) -> set[Any]:
    """The generators and coroutines that are among `values`, or in a short list or `map` there."""
    found = set()
    for value in values:
        is_short = type(value) in (list, tuple, dict) and len(value) <= _FEW
        inner = (value.values() if type(value) is dict else value) if is_short else (value,)
        for each in tuple(inner):
            if type(each) in _LAZY:
                found.add(each)
            elif type(each) in (map, filter, zip, enumerate):
                found |= _among(gc.get_referents(each))
    return found


class NewGenerators:
    """Finds those that the block in `frame` makes. Create it as the block starts.

    If the frame `is_alone`, no other work can add to the collections that it already has.
    """

    def __init__(self, frame: FrameType, *, is_alone: bool) -> None:
        values = list(frame.f_locals.values())
        self._frame, self._earlier = frame, _among(values)
        self._shared = {} if is_alone else {id(v): v for v in values if type(v) in (list, dict)}

    def keep_under(self, blocks: Blocks) -> None:
        """Call it as the block ends."""
        frame = self._frame

        def keep(values: Iterable[Any]) -> None:
            for work in _among(v for v in values if id(v) not in self._shared) - self._earlier:
                if attach(work, blocks):
                    blocks[0].readers += 1

        def on_event(running: FrameType, event: str, value: Any) -> None:
            if running is frame and event == "return":
                sys.setprofile(None)
                keep([value])

        keep(list(frame.f_locals.values()))
        if sys.getprofile() is None and _is_returning(frame.f_code, frame.f_lasti):
            sys.setprofile(on_event)  # for the few instructions until the return


@lru_cache(maxsize=1024)
def _is_returning(code: CodeType, offset: int) -> bool:
    """Whether the block that ends at `offset` does so by returning more than a constant."""
    previous = ""
    for instruction in dis.get_instructions(code):
        if instruction.offset > offset and instruction.opname not in _LEAVING:
            return instruction.opname == "RETURN_VALUE" and previous == "POP_TOP"
        previous = instruction.opname
    return False

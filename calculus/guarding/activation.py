"""Starts and ends one block of a guard."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from calculus.guarding import (
    active,
    blocks,
    callers,
    http_clients,
    processes,
    queues,
    responses,
    threads,
)
from calculus.guarding.blocks import Block, Blocks
from calculus.guarding.charger import Charger
from calculus.guarding.generators import NewGenerators
from calculus.guarding.patches import Lease

_PATCHES = [p for m in (http_clients, threads, queues, processes, responses) for p in m.PATCHES]


class Activation:
    """Puts the code in `frame` under a guard until `end`. With no frame, the whole process."""

    _attached_to: FrameType | None = None
    _displaced: Blocks = ()  # unknown or inferred owners, which it replaces while it lasts
    _generators: NewGenerators | None = None

    def __init__(
        self,
        charger: Charger,
        reopen: Callable[..., Any],
        frame: FrameType | None,
        refusal: str | None = None,
        *,
        is_step: bool = False,
    ) -> None:
        block = Block(charger, reopen, Lease(_PATCHES), id(blocks.runner()), refusal=refusal)
        self.block, self.frame = block, frame
        if frame is None or callers.is_lifespan(frame):
            active.process_wide.append(block)
            return
        is_top_level = callers.is_top_level(blocks.runner(), frame)
        if not refusal:
            active.open_blocks[block] = is_top_level
        if callers.for_calling_task(frame, self._attach):
            return
        self._generators = NewGenerators(frame, is_alone=is_top_level)
        if callers.is_generator(frame):  # its context is its consumer's, between its steps
            self._attach(frame)
        else:
            outer = blocks.in_context.get()
            # A guard that the code enters knows better than a queue who is to pay.
            inferred = () if is_step else queues.inferred()
            self._displaced = tuple(b for b in outer if b.refusal or b in inferred)
            blocks.in_context.set((block, *(b for b in outer if b not in self._displaced)))

    def _attach(self, frame: FrameType) -> None:
        self._attached_to = frame
        blocks.by_frame[frame] = blocks.merged([self.block], blocks.by_frame.get(frame, ()))

    def end(self, frame: FrameType | None) -> None:
        """`frame` is the one that ends it. Work that started in the block stays under it."""
        block = self.block
        if self._generators and frame is self.frame:
            self._generators.keep_under(blocks.merged([block], blocks.current()))
        if attached := self._attached_to:
            if others := tuple(b for b in blocks.by_frame.get(attached, ()) if b is not block):
                blocks.by_frame[attached] = others
            else:
                blocks.by_frame.pop(attached, None)
        elif block in (context := blocks.in_context.get()):
            blocks.in_context.set((*self._displaced, *(b for b in context if b is not block)))
        active.close(block)


@contextmanager
def refusing_strays(charger: Charger, reopen: Callable[..., Any]) -> Iterator[None]:
    """Within it, a request under no guard is refused even while no guard is open."""
    block = Block(charger, reopen, Lease(_PATCHES), refusal="it has no guard")
    active.open_blocks[block] = False
    try:
        yield
    finally:
        active.close(block)

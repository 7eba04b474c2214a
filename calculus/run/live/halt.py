"""How a thread, or the whole run, ends early."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from calculus.core.terms import Term


class Halt(Exception):
    """Unwinds a thread, gathering what it leaves undone. A `retry` catches one that `can_retry`."""

    def __init__(
        self,
        status: Literal["stopped", "failed"],
        reason: str,
        error: BaseException | None = None,
        *,
        can_retry: bool = False,
    ) -> None:
        self.status, self.reason, self.error, self.can_retry = status, reason, error, can_retry
        self.dropped: list[Term] = []


class Ending:
    """Once there is a `cause`, no thread starts another step."""

    cause: Halt | None = None

    def stop(self, reason: str, error: BaseException | None = None) -> Halt:
        return self._by(Halt("stopped", reason, error))

    def fail(self, reason: str, error: BaseException | None = None) -> Halt:
        return self._by(Halt("failed", reason, error))

    def _by(self, halt: Halt) -> Halt:
        self.cause = self.cause or halt
        return halt

    def require_running(self) -> None:
        if self.cause:
            raise Halt(self.cause.status, self.cause.reason, self.cause.error)

    @contextmanager
    def blaming(self, culprit: str) -> Iterator[None]:
        """An error in the caller's code fails the run, which keeps what was paid for."""
        try:
            yield
        except Halt:
            raise
        except Exception as error:
            raise self.fail(f"{culprit} raised {type(error).__name__}", error) from None

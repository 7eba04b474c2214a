"""The result of a verification: the checks that passed, were skipped and failed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from calculus import limits


class Remark(NamedTuple):
    check: str  # a stable name
    message: str


@dataclass
class Checklist:
    checked: list[Remark] = field(default_factory=list)
    not_checked: list[Remark] = field(default_factory=list)
    mismatches: list[Remark] = field(default_factory=list)

    def record(self, check: str, faults: Iterable[str], otherwise: str) -> None:
        """Records the faults, or if there are none, that `otherwise` is so."""
        found = [Remark(check, fault) for fault in islice(faults, limits.ERRORS)]
        self.mismatches += found
        if not found:
            self.checked.append(Remark(check, otherwise))

    def fail(self, check: str, message: str) -> None:
        self.mismatches.append(Remark(check, message))

    def skip(self, check: str, message: str) -> None:
        self.not_checked.append(Remark(check, message))

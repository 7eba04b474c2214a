"""Lists and dictionaries, under one name."""

from __future__ import annotations

from calculus.scan.python.dicts import ANY_ENTRIES, Dict, entries_from, entries_of
from calculus.scan.python.lists import EMPTY, List, Span, sliced
from calculus.scan.python.mappings import Entries

__all__ = [
    "ANY_ENTRIES",
    "EMPTY",
    "Dict",
    "Entries",
    "List",
    "Span",
    "entries_from",
    "entries_of",
    "sliced",
]

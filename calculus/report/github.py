"""Findings as GitHub Actions workflow commands, which annotate a pull request."""

from __future__ import annotations

import re

from calculus.report.findings import Finding
from calculus.report.terminal import printable

_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})
# Only these, since a file's name must keep its odd spaces to be found.
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


def annotation(command: str, finding: Finding) -> str:
    """The workflow command for a finding. It is one line, whatever the finding holds."""
    found = finding.in_repository()
    properties: dict[str, object] = {}
    if at := found.location:
        properties = {"file": at.file, "line": at.line, "endLine": at.end_line}
        if at.end_line in (0, at.line):  # GitHub takes columns only within one line
            properties |= {"col": at.column, "endColumn": at.end_column}
    properties["title"] = f"calc {command} ({found.code})"
    listed = ",".join(f"{k}={str(v).translate(_PROPERTY)}" for k, v in properties.items() if v)
    message = "\n".join(map(printable, found.lines)).translate(_DATA)
    level = "notice" if found.level == "note" else found.level
    return f"::{level} {_CONTROLS.sub(' ', listed)}::{message}"

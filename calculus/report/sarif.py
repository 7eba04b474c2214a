"""Findings as a SARIF 2.1.0 log, for GitHub code scanning and other viewers."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from calculus import __version__
from calculus.report.findings import Finding, Location
from calculus.report.rules import RULES, Rule
from calculus.report.terminal import printable

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def log(command: str, findings: Iterable[Finding]) -> dict[str, Any]:
    rules = RULES[command]
    results, notifications = [], []
    seen: Counter[str] = Counter()
    for found in map(Finding.in_repository, findings):
        said = {"level": found.level, "message": {"text": _text(found.lines)}}
        if not found.location:  # GitHub refuses a whole log for one result with no place
            notifications.append(said)
            continue
        seen[key := f"{found.code}\0{found.location.file}\0{found.subject}"] += 1
        digest = hashlib.sha256(f"{key}\0{seen[key]}".encode(errors="replace")).hexdigest()
        results.append(
            {
                "ruleId": found.code,
                "ruleIndex": list(rules).index(found.code),
                **said,
                "locations": [{"physicalLocation": _physical(found.location)}],
                "partialFingerprints": {"calcFinding/v1": digest[:32]},
            }
        )
    driver = {
        # GitHub closes a tool's alerts that its next upload lacks, so each command is a tool.
        "name": f"calc {command}",
        "version": __version__,
        "rules": [_rule(code, rule) for code, rule in rules.items()],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(code: str, rule: Rule) -> dict[str, Any]:
    return {
        "id": code,
        "shortDescription": {"text": rule.meaning},
        "fullDescription": {"text": f"{rule.meaning}. {rule.advice}"},
        "help": {"text": rule.advice},
    }


def _text(lines: Iterable[str]) -> str:
    """A SARIF message, escaped so that `{0}` is no placeholder and `[text](target)` no link."""
    text = "\n".join(map(printable, lines)).replace("{", "{{").replace("}", "}}")
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text


def _physical(at: Location) -> dict[str, Any]:
    uri = Path(at.file).as_uri() if os.path.isabs(at.file) else quote(os.fsencode(at.file))
    region = {
        "startLine": at.line,
        "startColumn": at.column,
        "endLine": at.end_line,
        "endColumn": at.end_column,
    }
    return {"artifactLocation": {"uri": uri}, "region": {k: n for k, n in region.items() if n}}

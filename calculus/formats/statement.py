"""In-toto Statements, version 1, whose predicates carry a digest of the whole."""

from __future__ import annotations

import hashlib
import json
import os
import re
from typing import Any, NamedTuple

from calculus.errors import UsageError
from calculus.formats.decoding import FILE_NAME, Malformed, items, record, table, text

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


class Subject(NamedTuple):
    name: str
    sha256: str

    @classmethod
    def of_file(cls, path: str, name: str | None = None) -> Subject:
        try:
            with open(path, "rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from error
        return cls(name or os.path.basename(path), digest)


class Statement(NamedTuple):
    subjects: list[Subject]
    predicate_type: str
    predicate: dict[str, Any]  # without its digest

    def _document(self, **digest: object) -> dict[str, Any]:
        return {
            "_type": STATEMENT_TYPE,
            "subject": [{"name": name, "digest": {"sha256": sha}} for name, sha in self.subjects],
            "predicateType": self.predicate_type,
            "predicate": {**self.predicate, **digest},
        }

    @property
    def sha256(self) -> str:
        return hashlib.sha256(canonical(self._document())).hexdigest()

    def to_json(self) -> dict[str, Any]:
        return self._document(digest={"sha256": self.sha256})


def canonical(document: object) -> bytes:
    """The same bytes for the same data, on any machine."""
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode("ascii")


def _digest(value: Any, where: str) -> str:
    sha256 = text(record(value, where, ["sha256"])["sha256"], f"{where}.sha256")
    if not re.fullmatch("[0-9a-f]{64}", sha256):
        raise Malformed(f"{where}.sha256 must be 64 hexadecimal digits, in lower case")
    return sha256


def _subject(value: Any, where: str) -> Subject:
    record(value, where, ["name", "digest"])
    if not FILE_NAME.fullmatch(name := text(value["name"], f"{where}.name")):
        raise Malformed(f"{where}.name must be a file's name")
    return Subject(name, _digest(value["digest"], f"{where}.digest"))


def read_statement(document: Any) -> tuple[Statement, str]:
    """The statement, and the digest that it claims for itself."""
    if table(document, "the statement").get("_type") != STATEMENT_TYPE:
        raise Malformed(f"it is neither a DSSE envelope nor of the `_type` {STATEMENT_TYPE}")
    record(document, "the statement", ["_type", "subject", "predicateType", "predicate"])
    if not (subjects := items(document["subject"], "subject", _subject)):
        raise Malformed("subject must not be empty")
    predicate = dict(table(document["predicate"], "predicate"))
    claimed = _digest(predicate.pop("digest", None), "predicate.digest")
    return Statement(subjects, text(document["predicateType"], "predicateType"), predicate), claimed

"""In-toto Statements, the container of certificates and audit records.

A statement names some files, its subjects, and says something about them, its predicate. Ours add
a digest of the whole statement to the predicate.
"""

from __future__ import annotations

import hashlib
import json
import os
from typing import Annotated, Any

from msgspec import Struct, field

from calculus.errors import file_errors
from calculus.formats.decoding import NOT_EMPTY, FileName, Malformed, Strict, T, matching, validate

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


class Digest(Struct, forbid_unknown_fields=True, frozen=True, order=True):
    sha256: Annotated[str, matching("[0-9a-f]{64}", "64 hexadecimal digits, in lower case")]

    @classmethod
    def of_bytes(cls, content: bytes) -> Digest:
        return cls(hashlib.sha256(content).hexdigest())


class Subject(Struct, forbid_unknown_fields=True, frozen=True, order=True):
    name: FileName
    digest: Digest

    @classmethod
    def of_file(cls, path: str, name: str | None = None) -> Subject:
        with file_errors(f"read {path}"), open(path, "rb") as file:
            digest = Digest(hashlib.file_digest(file, "sha256").hexdigest())
        return cls(name or os.path.basename(path), digest)


class Statement(Strict, tag_field="_type", tag=STATEMENT_TYPE):
    subjects: Annotated[list[Subject], NOT_EMPTY] = field(name="subject")
    predicate_type: str = field(name="predicateType")
    predicate: dict[str, Any]  # without its digest

    @property
    def digest(self) -> Digest:
        return Digest.of_bytes(canonical(self.to_json()))

    def read_predicate(self, wanted_type: str, shape: type[T]) -> T:
        if self.predicate_type != wanted_type:
            found = f"predicateType is {self.predicate_type[:100]!r}"
            raise Malformed(f"{found}, and this version of calc wants {wanted_type}")
        return validate(self.predicate, shape, "predicate")


def canonical(document: object) -> bytes:
    """The same bytes for the same data, on any machine."""
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode("ascii")


def read_statement(document: object) -> tuple[Statement, Digest]:
    """The statement, and the digest that it claims for itself."""
    if validate(document, dict).get("_type") != STATEMENT_TYPE:
        raise Malformed(f"it is neither a DSSE envelope nor of the `_type` {STATEMENT_TYPE}")
    statement = validate(document, Statement)
    return statement, validate(statement.predicate.pop("digest", None), Digest, "predicate.digest")

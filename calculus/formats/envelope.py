"""Reads and writes a statement's file: unsigned, or in a DSSE envelope signed with Ed25519."""

from __future__ import annotations

import base64
import hashlib
import json
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from calculus.errors import LimitError, UsageError
from calculus.formats.decoding import Malformed, Strict, one_of, parse_json, read_bytes, validate
from calculus.formats.statement import Digest, Statement, canonical, read_statement

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import (
        Ed25519PrivateKey,
        Ed25519PublicKey,
    )

PAYLOAD_TYPE = "application/vnd.in-toto+json"
DOCUMENT_BYTES = 64 * 1024 * 1024
_KEY_BYTES = 64 * 1024


class _SignatureJson(Strict):
    keyid: str
    sig: str


class _EnvelopeJson(Strict, rename="camel"):
    payload_type: Annotated[str, one_of(PAYLOAD_TYPE)]
    payload: str
    signatures: list[_SignatureJson]


class Signature(NamedTuple):
    keyid: str
    signature: bytes
    payload: bytes

    def is_by(self, key: Ed25519PublicKey) -> bool:
        from cryptography.exceptions import InvalidSignature

        try:
            key.verify(self.signature, _pre_authentication_encoding(self.payload))
        except InvalidSignature:
            return False
        return self.keyid == key_id(key)


class StatementFile(NamedTuple):
    """The contents of a certificate's or audit record's file, not yet verified."""

    document: dict[str, Any]
    statement: Statement
    claimed_digest: Digest
    signature: Signature | None

    @property
    def digest(self) -> Digest:
        """The digest of the file as calc wrote it, however it has been laid out since."""
        return Digest.of_bytes(file_bytes(self.document))


def _pre_authentication_encoding(payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def key_id(key: Ed25519PublicKey) -> str:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    der = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(der).hexdigest()


def wrap(statement: Statement, key: Ed25519PrivateKey | None) -> Any:
    document: dict[str, Any] = statement.to_json()
    document["predicate"]["digest"] = {"sha256": statement.digest.sha256}
    if key is None:
        return document
    payload = canonical(document)
    signature = base64.b64encode(key.sign(_pre_authentication_encoding(payload))).decode()
    signed = _SignatureJson(key_id(key.public_key()), signature)
    return _EnvelopeJson(PAYLOAD_TYPE, base64.b64encode(payload).decode(), [signed]).to_json()


def file_bytes(document: dict[str, Any]) -> bytes:
    content = (json.dumps(document, indent=1, sort_keys=True) + "\n").encode("ascii")
    if len(content) > DOCUMENT_BYTES:
        raise LimitError(f"the result would be larger than {DOCUMENT_BYTES >> 20} MiB")
    return content


def _base64(text: str, where: str) -> bytes:
    """DSSE allows both alphabets. Spare bits must be 0, so that no edit goes unseen."""
    standard = text.replace("-", "+").replace("_", "/")
    with suppress(ValueError):
        decoded = base64.b64decode(standard, validate=True)
        if base64.b64encode(decoded).decode() == standard:
            return decoded
    raise Malformed(f"{where} must be base64")


def unwrap(document: Any) -> StatementFile:
    if "payload" not in validate(document, dict):
        return StatementFile(document, *read_statement(document), None)
    envelope = validate(document, _EnvelopeJson)
    if len(envelope.signatures) != 1:
        raise Malformed("the envelope must have one signature")
    payload, signed = _base64(envelope.payload, "payload"), envelope.signatures[0]
    signature = Signature(signed.keyid, _base64(signed.sig, "sig"), payload)
    return StatementFile(document, *read_statement(parse_json(payload)), signature)


def read_file(path: str) -> StatementFile:
    if len(content := read_bytes(path, DOCUMENT_BYTES)) > DOCUMENT_BYTES:
        raise Malformed(f"it is larger than {DOCUMENT_BYTES >> 20} MiB")
    return unwrap(parse_json(content))


def _read_key(path: str) -> Ed25519PrivateKey | Ed25519PublicKey:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import ed25519

    pem = read_bytes(path, _KEY_BYTES)
    key: object = None
    try:
        if b"PRIVATE KEY" in pem:
            key = serialization.load_pem_private_key(pem, password=None)
        else:
            key = serialization.load_pem_public_key(pem)
    except TypeError as error:
        raise UsageError(f"{path} has a passphrase; `openssl pkey` can remove it") from error
    except (ValueError, UnsupportedAlgorithm):
        pass
    if not isinstance(key, (ed25519.Ed25519PrivateKey, ed25519.Ed25519PublicKey)):
        advice = "`openssl genpkey -algorithm ed25519` makes one"
        raise UsageError(f"{path} is not an Ed25519 key in ASCII PEM; {advice}")
    return key


def private_key(path: str) -> Ed25519PrivateKey:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    if not isinstance(key := _read_key(path), Ed25519PrivateKey):
        raise UsageError(f"{path} is a public key, and signing needs the private one")
    return key


def public_key(path: str) -> Ed25519PublicKey:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = _read_key(path)
    return key.public_key() if isinstance(key, Ed25519PrivateKey) else key

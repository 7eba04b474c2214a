"""A statement as it is stored: bare, or in a DSSE envelope with one Ed25519 signature."""

from __future__ import annotations

import base64
import hashlib
import json
from typing import TYPE_CHECKING, Any, NamedTuple

from calculus.errors import LimitError, UsageError
from calculus.formats.decoding import Malformed, items, parse_json, record, table, text
from calculus.formats.statement import Statement, canonical, read_statement

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import (
        Ed25519PrivateKey,
        Ed25519PublicKey,
    )

PAYLOAD_TYPE = "application/vnd.in-toto+json"
DOCUMENT_BYTES = 64 * 1024 * 1024
_KEY_BYTES = 64 * 1024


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


class Stored(NamedTuple):
    document: dict[str, Any]
    statement: Statement
    claimed_digest: str
    signature: Signature | None


def _pre_authentication_encoding(payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def key_id(key: Ed25519PublicKey) -> str:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    der = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(der).hexdigest()


def wrap(statement: Statement, key: Ed25519PrivateKey | None) -> dict[str, Any]:
    if key is None:
        return statement.to_json()
    payload = canonical(statement.to_json())
    signature = base64.b64encode(key.sign(_pre_authentication_encoding(payload))).decode()
    return {
        "payloadType": PAYLOAD_TYPE,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [{"keyid": key_id(key.public_key()), "sig": signature}],
    }


def file_bytes(document: dict[str, Any]) -> bytes:
    content = (json.dumps(document, indent=1, sort_keys=True) + "\n").encode("ascii")
    if len(content) > DOCUMENT_BYTES:
        raise LimitError(f"the result would be larger than {DOCUMENT_BYTES >> 20} MiB")
    return content


def _base64(value: Any, where: str) -> bytes:
    """DSSE allows both alphabets. Spare bits must be 0, so that no edit goes unseen."""
    standard = text(value, where).replace("-", "+").replace("_", "/")
    try:
        decoded = base64.b64decode(standard, validate=True)
        if base64.b64encode(decoded).decode() == standard:
            return decoded
    except ValueError:
        pass
    raise Malformed(f"{where} must be base64")


def unwrap(document: Any) -> Stored:
    if "payload" not in table(document, "the document"):
        return Stored(document, *read_statement(document), None)
    record(document, "the envelope", ["payloadType", "payload", "signatures"])
    if document["payloadType"] != PAYLOAD_TYPE:
        raise Malformed(f"payloadType must be {PAYLOAD_TYPE}")
    if len(signatures := items(document["signatures"], "signatures", table)) != 1:
        raise Malformed("the envelope must have one signature")
    signed = record(signatures[0], "the signature", ["keyid", "sig"])
    payload = _base64(document["payload"], "payload")
    signature = Signature(text(signed["keyid"], "keyid"), _base64(signed["sig"], "sig"), payload)
    return Stored(document, *read_statement(parse_json(payload)), signature)


def _first_bytes(path: str, count: int) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(count)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


def read_stored(path: str) -> Stored:
    if len(content := _first_bytes(path, DOCUMENT_BYTES + 1)) > DOCUMENT_BYTES:
        raise Malformed(f"it is larger than {DOCUMENT_BYTES >> 20} MiB")
    return unwrap(parse_json(content))


def _read_key(path: str) -> Ed25519PrivateKey | Ed25519PublicKey:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import ed25519

    pem = _first_bytes(path, _KEY_BYTES)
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

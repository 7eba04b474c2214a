"""Takes apart an AWS event stream, whose framing is as in botocore's `eventstream.py`."""

from __future__ import annotations

import base64
import struct

from calculus.providers.dialects.base import parse

_PRELUDE = struct.Struct(">III")  # the lengths of the message and of its headers, and a checksum
_CHECKSUM = 4


def split(pending: bytes) -> tuple[list[bytes], bytes]:
    """The JSON in each whole message, and what is left. The SDK checks the checksums."""
    documents, start = [], 0
    while len(pending) - start >= _PRELUDE.size:
        length, headers, _ = _PRELUDE.unpack_from(pending, start)
        if length < _PRELUDE.size + headers + _CHECKSUM:
            raise ValueError("this is not an event stream")
        if (end := start + length) > len(pending):
            break
        documents.append(_unwrapped(pending[start + _PRELUDE.size + headers : end - _CHECKSUM]))
        start = end
    return documents, pending[start:]


def _unwrapped(payload: bytes) -> bytes:
    """InvokeModel passes on each of the model's own chunks in base64."""
    if b'"bytes"' in payload and isinstance(chunk := parse(payload).get("bytes"), str):
        return base64.b64decode(chunk)
    return payload

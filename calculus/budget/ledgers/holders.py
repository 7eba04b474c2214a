"""Names the process that has a hold, and tells whether it may yet settle it."""

from __future__ import annotations

import os
import socket

LONGEST_REQUEST = 900  # seconds; an older hold is probably a dead process's
_HOST = socket.gethostname()


def this_process() -> str:
    return f"{_HOST}:{os.getpid()}"


def may_be_alive(holder: str) -> bool:
    """A guess, which decides only whether a hold is worth waiting for."""
    host, _, pid = holder.rpartition(":")
    if host != _HOST or not pid.isdecimal() or os.name != "posix":
        return True
    try:
        os.kill(int(pid), 0)  # which sends nothing
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True

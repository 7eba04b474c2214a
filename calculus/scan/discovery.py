"""Finds the files under the paths to scan, and says what it leaves out."""

from __future__ import annotations

import os
import re
import subprocess
from collections import deque
from pathlib import Path

from calculus import limits
from calculus.errors import file_errors

TEST, IGNORED = "test code", "ignored by git"
_TEST_FILE = re.compile(r"(test_.*|.*_test|conftest|tests)\.(py|ipynb)")
_GENERATED = (".git", "__pycache__")


def is_installed(folder: Path) -> bool:
    """Whether it holds other people's packages."""
    return folder.name in ("site-packages", "node_modules") or any(
        os.path.exists(folder / marker) for marker in ("pyvenv.cfg", "conda-meta")
    )


def _ignored_by_git(folder: Path) -> set[Path]:
    # A repository's own settings could name a monitor for git to run.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--ignored"]
    command += ["--exclude-standard", "--directory"]
    # A git hook sets these for its own repository and folder.
    hooks = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    env = {name: value for name, value in os.environ.items() if name not in hooks}
    try:
        listed = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return set()
    return {folder / os.fsdecode(name) for name in listed.stdout.split(b"\0") if name}


class Discovery:
    """Collects the Python files and notebooks under some paths, and why others were skipped."""

    def __init__(self, *, tests: bool, ignored: bool) -> None:
        self.sources: list[Path] = []
        self.manifests: list[Path] = []  # each `langgraph.json`
        self.skipped: dict[Path, str] = {}
        self._keep_tests, self._keep_ignored = tests, ignored
        self._ignored: set[Path] = set()
        self._seen: set[Path] = set()

    def add(self, top: Path, written: str) -> None:
        """`top` is resolved. No rule applies to it, since the user named it."""
        with file_errors(f"read {written}"):
            (os.scandir(top) if top.is_dir() else open(top, "rb")).close()  # noqa: SIM115
        self.skipped.pop(top, None)
        # Links wait until the end, so that a file is known by its own name where it has one.
        links = deque([(top, top)])
        while links:
            pending = [links.popleft()]
            while pending:
                path, real = pending.pop()
                if real in self._seen:
                    if path != real:
                        self.skipped[path] = "a link to what is already scanned"
                    continue
                self._seen.add(real)
                if not path.is_dir():
                    self.sources.append(path)
                    continue
                for entry in self._entries(path, path == top):
                    if entry.is_symlink():
                        links.append((Path(entry), Path(os.path.realpath(entry))))
                    else:
                        pending.append((Path(entry), real / entry.name))

    def _entries(self, folder: Path, is_top: bool) -> list[os.DirEntry[str]]:
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            self.skipped[folder] = f"unreadable: {error.strerror}"
            return []
        if not self._keep_ignored and (is_top or any(e.name == ".git" for e in entries)):
            self._ignored |= _ignored_by_git(folder)
        kept = []
        for entry in entries:
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            if entry.name == "langgraph.json":
                self.manifests.append(Path(entry))
            elif entry.name not in _GENERATED and (
                is_folder or entry.name.lower().endswith((".py", ".ipynb"))
            ):
                if not (reason := self._reason(path := Path(entry), is_folder)):
                    kept.append(entry)
                elif path not in self._seen:
                    self.skipped[path] = reason
        return kept

    def _reason(self, path: Path, is_folder: bool) -> str | None:
        if is_folder and is_installed(path):
            return "installed packages"
        if path.name == ".ipynb_checkpoints":
            return "autosaved notebooks"
        if path in self._ignored:
            return IGNORED
        is_test = path.name in ("test", "tests") if is_folder else _TEST_FILE.fullmatch(path.name)
        if is_test and not self._keep_tests:
            return TEST
        if is_folder:
            return None
        if not os.path.isfile(path):
            return "not a regular file"
        too_large = path.stat().st_size > limits.FILE_BYTES
        return f"larger than {limits.FILE_BYTES // 2**20} MiB" if too_large else None

"""Finds Lean, and builds the shipped proofs once into the user's cache."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from graphlib import TopologicalSorter
from pathlib import Path

from calculus.errors import CalcError

ROOT_MODULE = "Calculus.Certificate"
SECONDS = 600  # for each run of Lean
_STACK_KILOBYTES = 512 * 1024  # the kernel recurses as deep as the term nests
_IMPORT = re.compile(r"^import (Calculus\.[\w.]+)", re.MULTILINE)


class LeanUnavailable(CalcError):
    """Lean gave no answer, which says nothing of the certificate."""


def _sources() -> Path:
    """A wheel has them inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    shipped = package / "lean"
    return shipped if shipped.is_dir() else package.parent / "lean"


def pinned_toolchain() -> str:
    return (_sources() / "lean-toolchain").read_text(encoding="utf-8").strip()


def _executable() -> str:
    toolchain = pinned_toolchain()
    found = shutil.which("lean")
    if found and shutil.which("elan", path=os.path.dirname(found)):
        # That `lean` is elan's proxy, which would download whatever toolchain it lacks.
        home = Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan")
        folder = toolchain.replace("/", "--").replace(":", "---")
        found = shutil.which("lean", path=home / "toolchains" / folder / "bin")
    if not found:
        advice = f"install elan, then `elan toolchain install {toolchain}`"
        raise LeanUnavailable(f"`--lean` needs Lean on the PATH, and it is not there: {advice}")
    return os.path.abspath(found)


def _path(module: str, suffix: str) -> Path:
    return Path(*module.split(".")).with_suffix(suffix)


def _needed_modules() -> dict[str, str]:
    texts: dict[str, str] = {}
    pending = [ROOT_MODULE]
    while pending:
        if (module := pending.pop()) not in texts:
            texts[module] = (_sources() / _path(module, ".lean")).read_text(encoding="utf-8")
            pending += _IMPORT.findall(texts[module])
    return texts


def _cache() -> Path:
    chosen = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (chosen if chosen.is_absolute() else Path.home() / ".cache") / "calc" / "lean"


class Lean:
    """The installed Lean, which checks texts that import the shipped proofs."""

    def __init__(self) -> None:
        self._executable = _executable()
        self._modules = _needed_modules()
        identity = self._run(["--version"], "").stdout
        if not (version := re.match(r"Lean \(version ([\w.-]+)", identity)):
            raise LeanUnavailable(f"{self._executable} is not Lean 4")
        self.version = version[1]
        key = hashlib.sha256(repr((identity, sorted(self._modules.items()))).encode()).hexdigest()
        self._library = _cache() / key[:32]

    def check(self, text: str) -> subprocess.CompletedProcess[str]:
        try:
            if not self._library.is_dir():
                self._build()
        except OSError as error:
            advice = "set XDG_CACHE_HOME to a folder that you can write to"
            raise LeanUnavailable(f"cannot use {_cache()}: {error.strerror}; {advice}") from error
        done = self._run(["--stdin", f"--tstack={_STACK_KILOBYTES}"], self._library, text)
        if re.match(r"<stdin>:1:0: error", done.stdout):  # the import
            raise LeanUnavailable(f"the cache is damaged: delete {self._library} and try again")
        return done

    def _run(
        self, arguments: list[str], library: Path | str, text: str = ""
    ) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [self._executable, *arguments],
                input=text,
                env={**os.environ, "LEAN_PATH": str(library)},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise LeanUnavailable(f"Lean gave no answer in {SECONDS} s") from error
        except OSError as error:
            raise LeanUnavailable(f"cannot run {self._executable}: {error.strerror}") from error

    def _build(self) -> None:
        """Aside, and then renamed, so that nobody sees half a build and no lock is needed."""
        self._library.parent.mkdir(parents=True, exist_ok=True)
        print(f"building the Lean proofs once, into {self._library}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory(prefix=".building-", dir=self._library.parent) as scratch:
            built = Path(scratch, "library")
            order = TopologicalSorter({m: _IMPORT.findall(t) for m, t in self._modules.items()})
            order.prepare()
            with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
                while ready := order.get_ready():
                    list(pool.map(lambda module: self._compile(module, built), ready))
                    order.done(*ready)
            try:
                built.rename(self._library)
            except OSError:
                if not self._library.is_dir():  # otherwise another process finished first
                    raise

    def _compile(self, module: str, library: Path) -> None:
        source, target = _sources() / _path(module, ".lean"), library / _path(module, ".olean")
        target.parent.mkdir(parents=True, exist_ok=True)
        options = ["-DautoImplicit=false", f"--root={_sources()}", "-o", str(target), str(source)]
        if (done := self._run(options, library)).returncode:
            said = (done.stdout + done.stderr).strip().partition("\n")[0]
            problem = f"Lean {self.version} could not build the proofs for {pinned_toolchain()}"
            raise LeanUnavailable(f"{problem}: {said}")

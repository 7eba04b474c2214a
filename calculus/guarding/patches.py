"""Replaces functions of other libraries for as long as guards need that, and restores them."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple


class Patch(NamedTuple):
    """`replacement` is called with the original function, and then with its arguments."""

    module: str
    name: str  # `function` or `Class.method`
    replacement: Callable[..., Any]


class Patched:
    """Patches that are in force until `close`. A module that is not loaded yet is patched as it
    loads, since importing it here can take a second, and it may never be used."""

    def __init__(self, patches: Iterable[Patch]) -> None:
        self._patches: dict[str, list[Patch]] = {}
        for patch in patches:
            self._patches.setdefault(patch.module, []).append(patch)
        self._undo, self._finding = ExitStack(), threading.local()
        sys.meta_path = [self, *sys.meta_path]  # a new list, as other threads may be reading it
        for name in self._patches.keys() & sys.modules.keys():
            with suppress(ImportError):
                self._apply(import_module(name))  # which waits if another thread is loading it

    def close(self) -> None:
        self._patches = {}
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        self._undo.close()

    def _apply(self, module: Any) -> None:
        for _, name, replacement in self._patches.get(module.__name__, ()):
            owner, _, attribute = name.rpartition(".")
            optional = () if module.__name__.startswith("httpx") else (AttributeError,)
            with suppress(*optional):  # another version may lack it
                self._replace(getattr(module, owner) if owner else module, attribute, replacement)

    def _replace(self, target: Any, name: str, replacement: Callable[..., Any]) -> None:
        original, is_inherited = getattr(target, name), name not in vars(target)

        @wraps(original)
        def patched(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        def restore() -> None:
            if getattr(target, name) is patched:  # if not, another library has wrapped ours
                delattr(target, name) if is_inherited else setattr(target, name, original)

        setattr(target, name, patched)
        self._undo.callback(restore)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._patches or vars(self._finding):
            return None
        self._finding.name = name  # so that the search below goes on to the other finders
        try:
            spec: Any = find_spec(name)
        finally:
            del self._finding.name
        if spec is not None:
            spec.loader = _Loader(spec.loader, self._apply)
        return spec


class _Loader:
    """A module's own loader, which also calls `then` once the module has run."""

    def __init__(self, loader: Any, then: Callable[[Any], None]) -> None:
        self._loader, self._then = loader, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._then(module)


class Lease:
    """Keeps `patches` in force until it, and every other lease, has been dropped."""

    _lock = threading.RLock()  # the garbage collector can drop one while another is being made
    _count = 0
    _patched: Patched | None = None

    def __init__(self, patches: Iterable[Patch]) -> None:
        with Lease._lock:
            Lease._count += 1
            if Lease._patched is None:
                Lease._patched = Patched(patches)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if is_finalizing():
            return
        with Lease._lock:
            Lease._count -= 1
            if not Lease._count and Lease._patched:
                patched, Lease._patched = Lease._patched, None
                patched.close()


if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from another thread
    os.register_at_fork(
        before=Lease._lock.acquire,
        after_in_parent=Lease._lock.release,
        after_in_child=Lease._lock.release,
    )

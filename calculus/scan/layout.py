"""Finds a project's root folder, and the folders in which its imports are looked up."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from calculus.scan.discovery import is_installed

_MANIFESTS = {"pyproject.toml", "setup.py", "setup.cfg"}
_MEMBER_DEPTH = 4  # as in `libs/partners/name/python`


def _names(folder: Path) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except OSError:
        return frozenset()


class Layout:
    def __init__(self, tops: Sequence[Path]) -> None:
        self._tops = [top if top.is_dir() else top.parent for top in tops]
        self.names = cache(_names)
        self.upward, self._roots = cache(self._upward), cache(self._find_roots)
        self._members = cache(self._find_members)
        self._modules = cache(self._find_modules)

    def _upward(self, folder: Path) -> list[Path]:
        """`folder` and its parents, as far as the project's root."""
        chain = [folder, *folder.parents]
        root = next((above for above in chain if ".git" in self.names(above)), None)
        if root is None:
            top = next((above for above in reversed(chain) if above in self._tops), folder)
            outer = chain[chain.index(top) :]
            projects = (above for above in outer if _MANIFESTS & self.names(above))
            unpackaged = (above for above in outer if "__init__.py" not in self.names(above))
            root = next(projects, None) or next(unpackaged, top)
        return chain[: chain.index(root) + 1]

    def roots(self, folder: Path, name: str) -> list[Path]:
        """The folders where `import name`, written in `folder`, may find it; the nearest first."""
        module = f"{name}.py"
        return [root for root, names in self._roots(folder) if name in names or module in names]

    def _find_roots(self, folder: Path) -> list[tuple[Path, frozenset[str]]]:
        return [
            (root, self.names(root))
            for above in self.upward(folder)
            for root in ((above, above / "src") if "src" in self.names(above) else (above,))
        ]

    def member_roots(self, folder: Path, name: str) -> list[Path]:
        """The same among the other projects of a monorepo."""
        if name in sys.stdlib_module_names:
            return []
        roots = self._members(self.upward(folder)[-1]).get(name, [])
        return sorted(roots, key=lambda root: -len(os.path.commonpath([root, folder])))

    def anywhere(self, folder: Path) -> dict[str, list[Path]]:
        """The modules and packages of the folder's project, by their last names."""
        return self._modules(self.upward(folder)[-1])

    def _find_modules(self, root: Path) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for folder, inner, names in os.walk(root):
            inner[:] = [n for n in inner if n[0] != "." and not is_installed(Path(folder, n))]
            for path in (Path(folder, name) for name in names if name.endswith(".py")):
                name = path.parent.name if path.stem == "__init__" else path.stem
                found.setdefault(name, []).append(path)
        return found

    def _find_members(self, repository: Path) -> dict[str, list[Path]]:
        """Only packages count: a loose `utils.py` in another project is not one to import."""
        found: dict[str, list[Path]] = {}
        level = [repository]
        for _ in range(_MEMBER_DEPTH + 1):
            for folder in level:
                if _MANIFESTS & self.names(folder):
                    for root in (folder, folder / "src"):
                        for name in self.names(root):
                            if root != folder or "__init__.py" in self.names(root / name):
                                found.setdefault(name, []).append(root)
            level = [inner for folder in level for inner in self._subfolders(folder)]
        return found

    def _subfolders(self, folder: Path) -> Iterator[Path]:
        for name in sorted(self.names(folder)):
            if "." not in name and (inner := self.names(path := folder / name)):
                is_package = "__init__.py" in inner and not _MANIFESTS & inner
                if not (is_package or path.is_symlink() or is_installed(path)):
                    yield path

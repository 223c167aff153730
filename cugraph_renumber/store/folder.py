"""A directory on any fsspec file system. Its path is plain text, never a pattern."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from cugraph_renumber.core.errors import RenumberError


@dataclass(frozen=True)
class Folder:
    """Holds no connection or open file, so it can be pickled, and used after a fork."""

    url: str
    storage_options: Mapping[str, Any] = field(repr=False)

    @classmethod
    def at(cls, path: Any, storage_options: Mapping[str, Any] | None = None) -> Folder:
        """Pin a relative path down, so that workers and later calls mean the same place."""
        url = os.fspath(path) if isinstance(path, os.PathLike) else path
        if not isinstance(url, str) or not url:
            raise RenumberError(f"Expected the path or URL of a directory, not {path!r}.")
        if "://" not in url:
            url = os.path.abspath(os.path.expanduser(url))
        folder = cls(url, dict(storage_options or {}))
        try:
            folder.locate()
        except (ImportError, ValueError) as error:
            raise RenumberError(f"Cannot open {url}: {error}") from error
        return folder

    def locate(self, name: str = "") -> tuple[Any, str]:
        """Return the file system, and the path on it of a name in this directory."""
        if "://" in self.url:
            system, root = fsspec.core.url_to_fs(self.url, **self.storage_options)
        else:
            system, root = LocalFileSystem(), self.url
        return system, posixpath.join(root, name) if name else root

    def open(self, name: str) -> Any:
        system, path = self.locate(name)
        return system.open(path, "rb")

    def create(self, name: str) -> Any:
        self.make(posixpath.dirname(name))
        system, path = self.locate(name)
        return system.open(path, "wb")

    def make(self, name: str) -> None:
        system, path = self.locate(name)
        system.makedirs(path, exist_ok=True)

    def is_file(self) -> bool:
        system, path = self.locate()
        return system.isfile(path)

    def list(self, name: str = "") -> dict[str, int]:
        """Return the size of each entry of a directory; none if there is no such directory."""
        system, path = self.locate(name)
        system.invalidate_cache(path)
        try:
            entries = system.ls(path, detail=True)
        except (FileNotFoundError, NotADirectoryError):
            return {}
        sizes = {}
        for entry in entries:
            if (found := entry["name"].rstrip("/")) != path.rstrip("/"):
                size = system.size(found) if entry.get("islink") else entry["size"]
                sizes[posixpath.basename(found)] = size
        return sizes

    def move(self, name: str, new_name: str) -> None:
        """Replace `new_name` in one step: by a rename, or by an object store's atomic copy."""
        (system, source), (_, target) = self.locate(name), self.locate(new_name)
        if isinstance(system, LocalFileSystem):
            os.replace(source, target)
        elif type(system).mv is fsspec.AbstractFileSystem.mv:  # which reads paths as patterns
            system.cp_file(source, target)
            system.rm_file(source)
        else:
            system.mv(source, target)

    def sync(self, name: str) -> None:
        """Wait until a local file is on the disk."""
        system, path = self.locate(name)
        if isinstance(system, LocalFileSystem):
            with open(path, "rb+") as file:
                os.fsync(file.fileno())

    def remove(self, name: str) -> None:
        system, path = self.locate(name)
        with suppress(FileNotFoundError):
            system.rm_file(path)

    def remove_if_empty(self, name: str) -> None:
        system, path = self.locate(name)
        with suppress(OSError):
            if not self.list(name):
                system.rmdir(path)

"""A directory on any fsspec file system. Its path is plain text, never a pattern."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import Option, RenumberError

# These have no directories, and asking their clients for one would create a mistyped bucket.
_OBJECT_STORE = re.compile(r"(^|::)(s3a?|gcs|gs|abfss?|az|oss)://")
_ORDINARY_ERRORS = (OSError, ValueError, TypeError, LookupError, MemoryError, NotImplementedError)


@dataclass(frozen=True)
class Folder:
    """It can be pickled, and used after a fork."""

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

    @property
    def is_local(self) -> bool:
        return isinstance(self.locate()[0], LocalFileSystem)

    def locate(self, name: str = "") -> tuple[Any, str]:
        """Return the file system, and the path on it of a name in this directory."""
        if (process := os.getpid()) not in self._systems:
            remote = "://" in self.url
            self._systems[process] = (
                fsspec.core.url_to_fs(self.url, **self.storage_options)
                if remote
                else (LocalFileSystem(), self.url)
            )
        system, root = self._systems[process]
        return system, posixpath.join(root, name) if name else root

    @contextmanager
    def reaching(self, name: str = "") -> Iterator[tuple[Any, str]]:
        """Like `locate`, but name the place in the errors that a remote client has of its own."""
        system, path = self.locate(name)
        try:
            yield system, path
        except Exception as error:
            if isinstance(error, _ORDINARY_ERRORS) or isinstance(system, LocalFileSystem):
                raise
            raise RenumberError(
                f"Cannot reach {self.url}: {error}. Check the network, and the endpoint and "
                "credentials in ",
                Option("storage_options"),
                ".",
            ) from error

    def open(self, name: str) -> Any:
        with self._afresh(name) as (system, path):
            return system.open(path, "rb")

    def read(self, name: str) -> bytes:
        with self._afresh(name) as (system, path):
            return system.cat_file(path)

    @contextmanager
    def create(self, name: str) -> Iterator[Any]:
        self.make(posixpath.dirname(name))
        with self.reaching(name) as (system, path), system.open(path, "wb") as file:
            yield file

    def make(self, name: str) -> None:
        if not _OBJECT_STORE.search(self.url):
            with self.reaching(name) as (system, path):
                system.makedirs(path, exist_ok=True)

    def is_file(self, name: str = "") -> bool:
        with self._afresh(name) as (system, path):
            return system.isfile(path)

    def list(self, name: str = "") -> dict[str, int]:
        """Return the size of each entry of a directory; none if there is no such directory."""
        sizes = {}
        with self._afresh(name) as (system, path):
            try:
                entries = system.ls(path, detail=True)
            except (FileNotFoundError, NotADirectoryError):
                return {}
            for entry in entries:
                if (found := entry["name"].rstrip("/")) != path.rstrip("/"):
                    linked = entry.get("islink") and system.exists(found)
                    size = system.size(found) if linked else entry["size"]
                    sizes[posixpath.basename(found)] = size
        return sizes

    def move(self, name: str, new_name: str) -> None:
        """Replace `new_name` in one step: by a rename, or by an object store's atomic copy."""
        target = self.locate(new_name)[1]
        with self.reaching(name) as (system, source):
            if isinstance(system, LocalFileSystem):
                os.replace(source, target)
            elif type(system).mv is fsspec.AbstractFileSystem.mv:  # which reads paths as patterns
                system.cp_file(source, target)
                system.rm_file(source)
            else:
                system.mv(source, target)

    def sync(self, name: str) -> None:
        """Wait until a local file is on the disk."""
        if self.is_local:
            with open(self.locate(name)[1], "rb+") as file:
                os.fsync(file.fileno())

    def remove(self, name: str) -> None:
        with self.reaching(name) as (system, path), suppress(FileNotFoundError):
            system.rm_file(path)

    def remove_if_empty(self, name: str) -> None:
        if not _OBJECT_STORE.search(self.url) and not self.list(name):
            with self.reaching(name) as (system, path), suppress(OSError):
                system.rmdir(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Folder, (self.url, self.storage_options)

    @cached_property
    def _systems(self) -> dict[int, tuple[Any, str]]:
        """The file system and root by process, as a client's connections do not survive a fork."""
        return {}

    @contextmanager
    def _afresh(self, name: str) -> Iterator[tuple[Any, str]]:
        """fsspec caches listings, but another client may have changed the files since."""
        with self.reaching(name) as (system, path):
            system.invalidate_cache(path)
            yield system, path

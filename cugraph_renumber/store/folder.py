"""A directory on any fsspec file system. Its path is plain text, never a pattern."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import fsspec
from fsspec.implementations.cached import CachingFileSystem
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem

from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import Option, RenumberError

# These have no directories, and asking their clients for one would create a mistyped bucket.
_OBJECT_STORES = {"s3", "s3a", "gcs", "gs", "abfs", "abfss", "az", "oss"}
# The links of a chained URL that `_unwrapped` sees through.
_WRAPPERS = {"blockcache", "cached", "filecache", "simplecache", "dir"}
_ORDINARY_ERRORS = (OSError, ValueError, TypeError, LookupError, MemoryError, NotImplementedError)


class _Place(NamedTuple):
    system: Any
    path: str


@dataclass(frozen=True)
class Folder:
    """It can be pickled, and used after a fork.

    Everything but `cached` goes straight to the file system that has the files. A cache in the URL
    would show a writer a manifest that has been replaced, and it would then delete the wrong files.
    """

    url: str
    storage_options: Mapping[str, Any] = field(repr=False)

    @classmethod
    def at(
        cls, path: Any, storage_options: Mapping[str, Any] | None = None, *, writing: bool = False
    ) -> Folder:
        """Pin a relative path down, so that workers and later calls mean the same place."""
        url = os.fspath(path) if isinstance(path, os.PathLike) else path
        if not isinstance(url, str) or not url:
            raise RenumberError(f"Expected the path or URL of a directory, not {path!r}.")
        if "://" not in url:
            url = os.path.abspath(os.path.expanduser(url))
        elif writing and "::" in url:  # checked by name, as opening an archive may already empty it
            links = [link.partition("://")[0] for link in url.split("::")[:-1]]
            if unsafe := [link for link in links if link not in _WRAPPERS]:
                raise RenumberError(
                    f"Cannot write to {url}: files cannot be replaced safely through "
                    f"{unsafe[0]!r}. Write to the file system itself."
                )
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
        system, root = self._places()[1]
        return system, posixpath.join(root, name) if name else root

    def cached(self, name: str) -> tuple[Any, str]:
        """Like `locate`, but through the URL's caches. Only for files that are never rewritten."""
        system, root = self._places()[0]
        return system, posixpath.join(root, name)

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
        if not self._is_object_store:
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

    def sizes_in(self, directories: Iterable[str]) -> dict[str, int]:
        """Return the size of each entry of these directories, by its path from here."""
        return {f"{d}/{name}": size for d in directories for name, size in self.list(d).items()}

    def move(self, name: str, new_name: str) -> None:
        """Replace `new_name` in one step: by a rename, or by an object store's atomic copy."""
        target = self.locate(new_name)[1]
        with self.reaching(name) as (system, source):
            if isinstance(system, LocalFileSystem):
                os.replace(source, target)
            elif self._is_object_store or type(system).mv is fsspec.AbstractFileSystem.mv:
                system.cp_file(source, target)  # their `mv` reads paths as patterns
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
        if not self._is_object_store and not self.list(name):
            with self.reaching(name) as (system, path), suppress(OSError):
                system.rmdir(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Folder, (self.url, self.storage_options)

    @property
    def _is_object_store(self) -> bool:
        protocol = self.locate()[0].protocol
        return not _OBJECT_STORES.isdisjoint([protocol] if isinstance(protocol, str) else protocol)

    def _places(self) -> tuple[_Place, _Place]:
        """Return this directory on the URL's file system, and on the one that has the files."""
        if (process := os.getpid()) not in self._by_process:
            given = (
                _Place(*fsspec.core.url_to_fs(self.url, **self.storage_options))
                if "://" in self.url
                else _Place(LocalFileSystem(), self.url)
            )
            bare = _unwrapped(given)
            # The tables' files share their names, so a cache that goes by name would mix them up.
            by_name = given.system.storage_options.get("same_names")
            self._by_process[process] = bare if by_name else given, bare
        return self._by_process[process]

    @cached_property
    def _by_process(self) -> dict[int, tuple[_Place, _Place]]:
        """A client's connections do not survive a fork, so each process makes its own."""
        return {}

    @contextmanager
    def _afresh(self, name: str) -> Iterator[tuple[Any, str]]:
        """fsspec caches listings, but another client may have changed the files since."""
        with self.reaching(name) as (system, path):
            system.invalidate_cache()
            yield system, path


def _unwrapped(place: _Place) -> _Place:
    system, path = place
    if isinstance(system, DirFileSystem):
        path = system._join(path)
    elif not isinstance(system, CachingFileSystem):
        return place
    return _unwrapped(_Place(system.fs, system.fs._strip_protocol(path)))

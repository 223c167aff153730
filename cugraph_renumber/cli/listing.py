"""The files that a path or a glob stands for. What cannot be listed or reached is an error.

fsspec's own `glob` and `find` pass over such folders, and over links, without a word.
"""

from __future__ import annotations

import glob
import os
import posixpath
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from fsspec.implementations.local import LocalFileSystem

from cugraph_renumber.core.errors import RenumberError

Entry = Literal["file", "folder", "broken link"]
# A table's log says which of its files hold its rows. Those that it replaced are still there.
_TABLE_LOGS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    ".hoodie_partition_metadata": "part of a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
}


class Found(NamedTuple):
    path: str
    matched: bool  # whether a glob matched the file itself, and not a folder above it


class Lister:
    """Lists each folder of one file system once."""

    def __init__(self, system: Any) -> None:
        self._system, self._is_local = system, isinstance(system, LocalFileSystem)
        self._listed: dict[str, dict[str, Entry]] = {}

    def identity(self, path: str) -> str:
        """Return what all paths to one file or folder have in common."""
        return os.path.realpath(path) if self._is_local else self._system.unstrip_protocol(path)

    def files(
        self, folder: str, pattern: Sequence[str], skipped: set[str], above: Sequence[str] = ()
    ) -> Iterator[Found]:
        """Yield the files that match a glob's segments, and all that are in the folders that do.

        `skipped` has the identities of what to leave out, and `above` those of the folders that led
        here, to which a link may lead back.
        """
        if (identity := self.identity(folder)) in above:
            return
        entries = self._entries(folder)
        self._refuse_table(folder)
        head, rest = (pattern[0], pattern[1:]) if pattern else ("*", ())
        if head == "**" and rest:  # which may stand for no folder at all
            yield from self.files(folder, rest, skipped, above)
            rest = pattern
        for name, entry in entries.items():
            path = posixpath.join(folder, name)
            hidden = name[0] == "." or (name[0] == "_" and not (entry != "file" and "=" in name))
            if (hidden and head[0] != name[0]) or not (name == head or fnmatchcase(name, head)):
                continue
            if self.identity(path) in skipped:
                continue
            if entry == "broken link":
                raise RenumberError(f"{path} is a link to something that cannot be reached.")
            if entry == "folder":
                yield from self.files(path, rest, skipped, (*above, identity))
            elif not rest:
                yield Found(path, bool(pattern))

    def refuse_table_around(self, path: str) -> None:
        """Raise if a path is in a table, as when a shell has expanded `table/*`."""
        while (folder := posixpath.dirname(path)) not in ("", path):
            try:
                self._refuse_table(folder)
            except OSError:  # the user may have been given this path alone
                return
            if "=" not in (name := posixpath.basename(folder)) and name != "data":
                return
            path = folder

    def _refuse_table(self, folder: str) -> None:
        entries = self._entries(folder)
        kinds = [kind for log, kind in _TABLE_LOGS.items() if log in entries]
        if entries.get("metadata") == "folder":
            described = self._entries(posixpath.join(folder, "metadata"))
            kinds += ["an Iceberg table" for name in described if ".metadata.json" in name]
        if kinds:
            raise RenumberError(
                f"{folder} is {kinds[0]}. Its log is not read, and its files may hold rows that "
                "were deleted or replaced. Export it as plain Parquet."
            )
        is_staged = entries.get("_temporary") == "folder" and "_SUCCESS" not in entries
        if is_staged and self._entries(posixpath.join(folder, "_temporary")):
            raise RenumberError(
                f"{folder} has _temporary but no _SUCCESS, so the job that writes it is running "
                "or has failed. Wait, or run it again. If the files are whole, remove _temporary."
            )

    def _entries(self, folder: str) -> dict[str, Entry]:
        if folder not in self._listed:
            self._listed[folder] = dict(self._list(folder))
        return self._listed[folder]

    def _list(self, folder: str) -> Iterator[tuple[str, Entry]]:
        if self._is_local:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_symlink() and not os.path.exists(entry):
                        yield entry.name, "broken link"
                    else:
                        yield entry.name, "folder" if entry.is_dir() else "file"
            return
        self._system.invalidate_cache(folder)
        for info in self._system.ls(folder, detail=True):
            if (path := info["name"].rstrip("/")) != folder.rstrip("/"):
                is_file = info["type"] == "file" or (
                    info["type"] != "directory" and self._system.isfile(path)
                )
                yield posixpath.basename(path), "file" if is_file else "folder"


def split_glob(system: Any, path: str) -> tuple[str, list[str]]:
    """Return the folder at which a glob starts, and its segments. What exists is no pattern."""
    pattern: list[str] = []
    while glob.has_magic(path) and not system.exists(path):
        path, segment = posixpath.split(path)
        pattern.insert(0, segment)
    return path, pattern

"""From the paths that a user types to a list of files, with the columns that their folders add."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from cugraph_renumber.core.errors import RenumberError, warn
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import MANIFEST

FORMATS = {"parquet": "Parquet", "csv": "CSV"}
_COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "xz": "xz"}
_SUFFIXES = {
    "parquet": re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE),
    "csv": re.compile(r"\.[ct]sv(\.(gz|bz2|xz))?$", re.IGNORECASE),
}
_UNREADABLE = re.compile(r"\.[ct]sv\.(zstd?|zip|lz4|snappy|deflate|br|7z)$", re.IGNORECASE)
# What Spark, Hadoop and dask leave beside their data, and a shell's `*` then hands over.
_MARKER = re.compile(r"_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_\d+)")
_TABLE_LOG = re.compile(r"/(_delta_log|\.hoodie)/")

Partitions = dict[str, str | None]


@dataclass(frozen=True)
class Source:
    """One input file."""

    place: Folder  # its `url` is that of the file
    format: str
    partitions: Partitions  # the columns that its `key=value` folders add

    @property
    def compression(self) -> str | None:
        suffix = self.place.url.rpartition(".")[2].lower()
        return _COMPRESSIONS.get(suffix) if self.format == "csv" else None

    def __str__(self) -> str:
        return self.place.url


def find_sources(
    patterns: Sequence[str],
    chosen_format: str | None,
    storage_options: Mapping[str, Any] | None,
    keys: Collection[str],
    ignored: Sequence[Folder] = (),
) -> list[Source]:
    """Return each file once. Directories and globs do not yield what is in or under `ignored`.

    A `key=value` folder adds a column if it is below a path that was named, if it tells the files
    apart, or if it is one of `keys`.
    """
    wanted = [p for p in patterns if not _MARKER.fullmatch(posixpath.basename(p.rstrip("/")))]
    found: dict[str, Source] = {}
    for pattern in wanted or patterns:
        for source in _expand(Folder.at(pattern, storage_options), chosen_format, ignored):
            found.setdefault(source.place.url, source)
    if len({source.format for source in found.values()}) > 1:
        raise RenumberError(
            "The input has both Parquet and CSV files. Pick one kind with --format or a glob."
        )
    paths = [_partitions(url.split("/")[:-1]) for url in found]
    shared = [
        key
        for key in paths[0]
        if all(key in path for path in paths)
        if key in keys or any(path[key] != paths[0][key] for path in paths)
    ]
    return [
        replace(source, partitions={key: path[key] for key in shared} | source.partitions)
        for source, path in zip(found.values(), paths, strict=True)
    ]


def format_of(path: str) -> str | None:
    return next((name for name, suffix in _SUFFIXES.items() if suffix.search(path)), None)


def _partitions(folders: Sequence[str]) -> Partitions:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    nulls = ("", "__HIVE_DEFAULT_PARTITION__")
    return {unquote(key): None if value in nulls else unquote(value) for key, value in pairs}


def _expand(place: Folder, chosen_format: str | None, ignored: Sequence[Folder]) -> list[Source]:
    """A path that exists is taken as it is, even if it would do as a glob."""
    with place.reaching() as (system, root):
        if system.isfile(root):
            if (kind := chosen_format or format_of(root)) is None:
                raise RenumberError(
                    f"Cannot tell the format of {place.url}. Name it with --format."
                )
            return [Source(place, kind, {})]
        matches = {root}
        if not system.exists(root):
            if not glob.has_magic(root):
                raise RenumberError(f"{place.url} does not exist.")
            matches, root = set(system.glob(root)), posixpath.dirname(re.split(r"[*?[]", root)[0])
        paths = {path for match in matches for path in _files_under(system, match)}
    if log := next((found for path in paths if (found := _TABLE_LOG.search(path))), None):
        warn(
            f"{log.string[: log.start()]} is a Delta or Hudi table. Its log is not read, so rows "
            "that were deleted or overwritten are read too. Vacuum it, or write plain Parquet."
        )
    skipped = tuple(f"{folder.locate()[1]}/" for folder in ignored)
    sources, unread = [], []
    for path in sorted(sorted(paths), key=_natural):
        *folders, name = posixpath.relpath(path, root).split("/")
        hidden = any(n[0] == "." or (n[0] == "_" and "=" not in n) for n in folders)
        if hidden or name[0] in "._" or f"{path}/".startswith(skipped):
            continue
        if name == MANIFEST:
            raise RenumberError(f"{posixpath.dirname(path)} holds a stored result, not samples.")
        wanted = path in matches or "." not in name
        kind = format_of(name) or (chosen_format if wanted else None)
        if kind is not None and chosen_format in (None, kind):
            url = system.unstrip_protocol(path) if "://" in place.url else path
            sources.append(Source(Folder(url, place.storage_options), kind, _partitions(folders)))
        elif _UNREADABLE.search(name) and chosen_format != "parquet":
            unread.append(path)
    if unread:
        warn(
            f"{len(unread):,} CSV file(s), such as {unread[0]}, are left out. Unpack them, since "
            f"only {', '.join(_COMPRESSIONS)} compression is read."
        )
    if not sources:
        raise RenumberError(
            f"{place.url} matches no {chosen_format or 'Parquet or CSV'} files. If their names "
            "do not show their format, match them with a glob and name it with --format."
        )
    return sources


def _files_under(system: Any, path: str) -> Iterator[str]:
    """Unlike `find`, follow links to directories, whose files would else be left out."""
    if not system.isdir(path):
        yield path
        return
    for entry in system.ls(path, detail=True):
        name = entry["name"].rstrip("/")
        if entry["type"] == "file":
            yield name
        elif name != path.rstrip("/"):
            yield from _files_under(system, name)


def _natural(path: str) -> list[Any]:
    """Put part.2 before part.10, as their writer meant."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"([0-9]+)", path))]

"""From the paths that a user types to a list of files, with the columns that their folders add."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any
from urllib.parse import unquote

from cugraph_renumber.cli.listing import Lister, split_glob
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import MANIFEST

FORMATS = {"parquet": "Parquet", "csv": "CSV"}
_COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "xz": "xz"}
_SUFFIXES = {
    "parquet": re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE),
    "csv": re.compile(r"\.[ct]sv(\.(gz|bz2|xz))?$", re.IGNORECASE),
}
# What may lie beside the data. Any other file that is not read is an error, as it may hold rows.
_NO_DATA = re.compile(
    r"(readme|licen[cs]e|notes?|config|schema|manifest|meta|metadata|params)(\.txt|\.json)?"
    r"|.*\.(md|rst|pdf|html|png|jpg|svg|log|py|ipynb|sql|sh|ya?ml|toml|ini|cfg|crc|md5|sha\d+)"
    r"|thumbs\.db|.*_\$folder\$",
    re.IGNORECASE,
)
# What Spark, Hadoop and dask leave beside their data, and a shell's `*` then hands over.
_MARKER = re.compile(r"_(SUCCESS|temporary|(common_)?metadata|(started|committed)_\d+)")

Partitions = dict[str, str | None]


@dataclass(frozen=True)
class Source:
    """One input file."""

    given: Folder  # the path or glob that led to it
    path: str  # on the file system of `given`
    identity: str  # the same for all paths to the file
    format: str
    partitions: Partitions  # the columns that its `key=value` folders add

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def compression(self) -> str | None:
        suffix = self.name.rpartition(".")[2].lower()
        return _COMPRESSIONS.get(suffix) if self.format == "csv" else None

    def __str__(self) -> str:
        remote = "://" in self.given.url
        return self.given.locate()[0].unstrip_protocol(self.path) if remote else self.path


def find_sources(
    patterns: Sequence[str],
    chosen_format: str | None,
    storage_options: Mapping[str, Any] | None,
    keys: Collection[str],
    ignored: Collection[str] = (),
) -> list[Source]:
    """Return each file once. Directories and globs do not yield the identities in `ignored`.

    A `key=value` folder adds a column if it is below a path that was named, if it tells the files
    apart, or if it is one of `keys`.
    """
    wanted = [p for p in patterns if not _MARKER.fullmatch(posixpath.basename(p.rstrip("/")))]
    lister_of = cache(Lister)
    found: dict[tuple[Any, ...], tuple[Source, Partitions]] = {}
    for pattern in wanted or patterns:
        place = Folder.at(pattern, storage_options)
        with place.reaching() as (system, _):
            sources = _expand(place, lister_of(system), chosen_format, set(ignored))
        for source in sources:
            # A tool that stores equal files once links them from folders that give other columns.
            columns = _partitions(source.path.split("/")[:-1])
            found.setdefault((source.identity, *columns.items()), (source, columns))
    sources, paths = map(list, zip(*found.values(), strict=True))
    _refuse_mixtures(sources)
    shared = [
        key
        for key in paths[0]
        if all(key in path for path in paths)
        if key in keys or any(path[key] != paths[0][key] for path in paths)
    ]
    return [
        replace(source, partitions={key: path[key] for key in shared} | source.partitions)
        for source, path in found.values()
    ]


def identity_of(place: Folder) -> str:
    system, path = place.locate()
    return Lister(system).identity(path)


def format_of(path: str) -> str | None:
    return next((name for name, suffix in _SUFFIXES.items() if suffix.search(path)), None)


def _refuse_mixtures(sources: Sequence[Source]) -> None:
    if len({source.format for source in sources}) > 1:
        raise RenumberError(
            "The input has both Parquet and CSV files. Pick one kind with --format or a glob."
        )
    paths = {source.path for source in sources}
    for source in sources:
        if source.compression and (plain := source.path.rpartition(".")[0]) in paths:
            raise RenumberError(
                f"{source} and {posixpath.basename(plain)} may hold the same rows. Remove or "
                "rename one, or pick the files with a glob."
            )


def _partitions(folders: Sequence[str]) -> Partitions:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    nulls = ("", "__HIVE_DEFAULT_PARTITION__")
    return {unquote(key): None if value in nulls else unquote(value) for key, value in pairs}


def _expand(
    place: Folder, lister: Lister, chosen_format: str | None, ignored: set[str]
) -> list[Source]:
    system, given = place.locate()
    root, pattern = split_glob(system, given)
    try:
        is_file = system.info(root)["type"] == "file" or system.isfile(root)
    except FileNotFoundError:
        raise RenumberError(f"{place.url} does not exist.") from None
    lister.refuse_table_around(root if is_file else posixpath.join(root, "_"))
    if is_file and not pattern:
        is_text = re.search(r"(?i)\.txt(\.(gz|bz2|xz))?$", root)  # in a folder, it may be a note
        if (kind := chosen_format or ("csv" if is_text else format_of(root))) is None:
            raise RenumberError(f"Cannot tell the format of {place.url}. Name it with --format.")
        return [Source(place, root, lister.identity(root), kind, {})]
    found = sorted(lister.files(root, pattern, ignored), key=lambda file: _natural(file.path))
    if stored := [path for path, _ in found if posixpath.basename(path) == MANIFEST]:
        raise RenumberError(f"{posixpath.dirname(stored[0])} holds a stored result, not samples.")
    sources = []
    for path, matched in found:
        *folders, name = path.removeprefix(root).strip("/").split("/")
        is_note = _NO_DATA.fullmatch(name) and not (
            matched and chosen_format and pattern[-1] != "*"
        )
        kind = format_of(name)
        if kind is None and not is_note and (matched or "." not in name):
            kind = chosen_format
        if kind is not None:
            if chosen_format in (None, kind):
                identity = lister.identity(path)
                sources.append(Source(place, path, identity, kind, _partitions(folders)))
        elif not is_note:
            raise RenumberError(
                f"{path} may hold rows, but its name is not that of a Parquet or CSV file, plain "
                f"or in {', '.join(_COMPRESSIONS)}. Unpack or move it, or pick the files with a "
                "glob, and if need be name their format with --format."
            )
    if not sources:
        raise RenumberError(f"{place.url} matches no {chosen_format or 'Parquet or CSV'} files.")
    return sources


def _natural(path: str) -> tuple[list[Any], str]:
    """Put part.2 before part.10, as their writer meant."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"([0-9]+)", path))], path

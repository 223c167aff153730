"""From the paths that a user types to a list of files, and from each file to a frame."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cugraph_renumber.cli.text_tables import TextOptions, read_csv, typed_column
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import MANIFEST

FORMATS = ("parquet", "csv")
_COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "xz": "xz"}
_SUFFIXES = {
    "parquet": re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE),
    "csv": re.compile(r"\.[ct]sv(\.(gz|bz2|xz))?$", re.IGNORECASE),
}


@dataclass(frozen=True)
class Source:
    """One input file."""

    place: Folder  # its `url` is that of the file
    format: str
    directories: tuple[str, ...] = ()  # below the one that was named; `key=value` adds a column

    def read(self, text: TextOptions, *, rows: bool = True) -> pd.DataFrame:
        """With `rows` false, a file that describes its columns apart is not read further."""
        system, path = self.place.locate()
        with self.named():
            if self.format == "csv":
                compression = _COMPRESSIONS.get(path.rpartition(".")[2].lower())
                with system.open(path, "rb", compression=compression) as file:
                    table = read_csv(file, text, tabs=".tsv" in posixpath.basename(path).lower())
            else:
                with system.open(path, "rb") as file:
                    table = _read_parquet(file, rows)
            for key, _, value in (name.partition("=") for name in self.directories if "=" in name):
                if key not in table.column_names:
                    one = typed_column(key, pa.array([unquote(value)]), text)
                    table = table.append_column(key, pa.repeat(one[0], len(table)))
            return _to_pandas(table, text)

    @contextmanager
    def named(self) -> Iterator[None]:
        """Put the file's name before the message of an error."""
        try:
            yield
        except RenumberError as error:
            raise RenumberError(f"{self.place.url}: {error}") from None


def find_sources(
    patterns: Sequence[str],
    chosen_format: str | None,
    storage_options: Mapping[str, Any] | None,
    ignored: Sequence[Folder] = (),
) -> list[Source]:
    """Return each file once. Directories and globs do not yield what is in or under `ignored`."""
    found: dict[str, Source] = {}
    for pattern in patterns:
        for source in _expand(Folder.at(pattern, storage_options), chosen_format, ignored):
            found.setdefault(source.place.url, source)
    if len({source.format for source in found.values()}) > 1:
        raise RenumberError(
            "The input has both Parquet and CSV files. Pick one kind with --format or a glob."
        )
    return list(found.values())


def format_of(path: str) -> str | None:
    return next((name for name, suffix in _SUFFIXES.items() if suffix.search(path)), None)


def _expand(place: Folder, chosen_format: str | None, ignored: Sequence[Folder]) -> list[Source]:
    """A path that exists is taken as it is, even if it would do as a glob."""
    system, root = place.locate()
    if system.isfile(root):
        if (kind := chosen_format or format_of(root)) is None:
            raise RenumberError(f"Cannot tell the format of {place.url}. Name it with --format.")
        return [Source(place, kind)]
    matches = [root]
    if not system.exists(root):
        if not glob.has_magic(root):
            raise RenumberError(f"{place.url} does not exist.")
        matches, root = system.glob(root), posixpath.dirname(re.split(r"[*?[]", root)[0])
    paths = {path for match in matches for path in _files_under(system, match)}
    skipped = tuple(f"{folder.locate()[1]}/" for folder in ignored)
    sources = []
    for path in sorted(sorted(paths), key=_natural):
        *directories, name = posixpath.relpath(path, root).split("/")
        if f"{path}/".startswith(skipped) or any(n[0] in "._" for n in (*directories, name)):
            continue
        if name == MANIFEST:
            raise RenumberError(f"{posixpath.dirname(path)} holds a stored result, not samples.")
        by_name = format_of(name)
        wanted = path in matches or "." not in name
        kind = by_name or (chosen_format if wanted else None)
        if kind is not None and chosen_format in (None, kind):
            url = system.unstrip_protocol(path) if "://" in place.url else path
            sources.append(Source(Folder(url, place.storage_options), kind, tuple(directories)))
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


def _read_parquet(file: Any, rows: bool) -> pa.Table:
    try:
        reader = pq.ParquetFile(file)
        return reader.read() if rows else reader.schema_arrow.empty_table()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise RenumberError(f"Cannot read it as Parquet: {error}") from error


def _to_pandas(table: pa.Table, text: TextOptions) -> pd.DataFrame:
    """Keep integer columns with nulls as integers, and take roles out of the index."""
    frame = table.to_pandas(split_blocks=True)
    roles = [name for name in frame.index.names if isinstance(name, str) and text.role_of(name)]
    if roles := [name for name in roles if name not in frame.columns]:
        frame = frame.reset_index(roles)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_integer(column.type) and column.null_count:
            nullable = str(column.type).replace("uint", "UInt").replace("int", "Int")
            for place in (place for place, own in enumerate(frame.columns) if str(own) == name):
                frame.isetitem(place, pd.api.types.pandas_dtype(nullable).__from_arrow__(column))
    return frame

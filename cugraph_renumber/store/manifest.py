"""The manifest: the one file that makes a directory a stored result."""

from __future__ import annotations

import hashlib
import json
import operator
import re
from dataclasses import MISSING, asdict, dataclass, fields
from typing import Any, TypeVar

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.limits import MAX_HOPS
from cugraph_renumber.core.options import MAJORS, ORDERS, EngineName, Major, Order
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.store.folder import Folder

FORMAT = "cugraph-renumber"
VERSION = 2  # the newest. A result is written in the first version that can hold it.
MANIFEST = "renumber_manifest.json"
TABLES = ("batches", "edges", "renumber_map", "seeds", "rows", "categories")
FILE_NAME = re.compile(r"part-\d{5,}-(?P<write_id>[0-9a-f]{16})\.parquet")
STAGING_NAME = re.compile(r"_writing-(?P<write_id>[0-9a-f]{16})")
Record = TypeVar("Record")


@dataclass(frozen=True)
class File:
    path: str  # from the result's directory
    bytes: int
    rows: int


@dataclass(frozen=True)
class Part:
    """The files of some whole batches. A table without rows has no file."""

    layout: int
    index_range: list | None  # the start and step of a pandas RangeIndex
    files: dict[str, File]


@dataclass(frozen=True)
class Settings:
    """What every part of a result agrees on."""

    major: Major
    order: Order
    schema: Schema | None
    disjoint: bool
    global_rows: bool  # `input_row` orders the rows of all parts, not just those of its own
    hops: tuple[int, ...] | None = None  # the hop column's values, unless they are 0, 1, ...


@dataclass(frozen=True)
class Counts:
    batches: int
    edges: int
    vertices: int
    seeds: int


@dataclass(frozen=True)
class Manifest:
    write_id: str
    written_by: str
    engine: EngineName | None
    num_hops: int
    links: bool
    options: Settings
    counts: Counts
    batches: File
    layouts: list[dict[str, Any]]
    parts: list[Part]
    version: int = 1
    forms: list[Any] | None = None  # of the edge columns, over all parts
    id_kinds: list[str | None] | None = None  # of each vertex type

    def files(self) -> list[File]:
        return [self.batches, *(file for part in self.parts for file in part.files.values())]

    def to_json(self) -> str:
        body = {"format": FORMAT, "version": self.version, **asdict(self)}
        if self.options.schema is not None:
            body["options"]["schema"] = json.loads(self.options.schema.to_json())
        return json.dumps({**body, "checksum": checksum(body)}, indent=1) + "\n"


def checksum(body: dict[str, Any]) -> str:
    text = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def damaged(folder: Folder, name: str, fault: object) -> RenumberError:
    return RenumberError(
        f"{name} in {folder.url} is damaged: {fault}. Restore it, or write the result again."
    )


def read_manifest(folder: Folder) -> Manifest:
    try:
        text = folder.read(MANIFEST)
    except (FileNotFoundError, NotADirectoryError):
        raise RenumberError(_why_absent(folder)) from None
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise damaged(folder, MANIFEST, f"it is truncated or not JSON ({error})") from error
    if not isinstance(body, dict) or body.get("format") != FORMAT:
        raise damaged(folder, MANIFEST, f"its format is not {FORMAT!r}")
    if type(version := body.get("version")) is int and version > VERSION:
        raise RenumberError(
            f"{folder.url} has format version {version}, which is newer than the version "
            f"{VERSION} that this release reads. Upgrade cugraph-renumber."
        )
    if body.pop("checksum", None) != checksum(body):
        raise damaged(folder, MANIFEST, "it does not match its checksum")
    try:
        return _parse(body)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(folder, MANIFEST, repr(error)) from error


def check_files(folder: Folder, manifest: Manifest) -> None:
    """Raise unless every file is there, at its size. Costs one listing a table."""
    tables = {file.path.partition("/")[0] for file in manifest.files()}
    sizes = {f"{t}/{name}": size for t in tables for name, size in folder.list(t).items()}
    for file in manifest.files():
        if file.path not in sizes:
            raise missing(folder, file)
        if (size := sizes[file.path]) != file.bytes:
            change = "truncated" if size < file.bytes else "changed"
            raise damaged(folder, file.path, f"it was {change}, {file.bytes:,} bytes to {size:,}")


def missing(folder: Folder, file: File) -> RenumberError:
    return RenumberError(
        f"{file.path} is missing from {folder.url}. If the result was overwritten since it was "
        "opened, open it again; otherwise restore the file, or write the result again."
    )


def _why_absent(folder: Folder) -> str:
    if folder.is_file():
        return f"{folder.url} is a file, but a stored result is a directory with a {MANIFEST}."
    names = folder.list()
    if any(STAGING_NAME.fullmatch(name) for name in names):
        return f"{folder.url} is incomplete: its write is still running, or never finished."
    if not names:
        return f"There is no stored result at {folder.url}: it is empty or does not exist."
    return f"{folder.url} is not a stored result: {MANIFEST} is missing."


def _parse(body: dict[str, Any]) -> Manifest:
    options = dict(body["options"])
    if options["schema"] is not None:
        options["schema"] = Schema.from_json(json.dumps(options["schema"]))
    if (hops := options.get("hops")) is not None:
        options["hops"] = tuple(map(operator.index, hops))
    parts = [
        _record(Part, {**part, "files": {t: _file(t, f) for t, f in part["files"].items()}})
        for part in body["parts"]
    ]
    nested = {
        "options": _record(Settings, options),
        "counts": _record(Counts, body["counts"]),
        "batches": _file("batches", body["batches"]),
        "parts": parts,
    }
    manifest = _record(Manifest, {**body, **nested})
    run = list(range(min(hops), min(hops) + len(hops))) if hops else []
    valid = {
        "version": body["version"] >= 1,
        "hops": hops is None or (len(hops) <= manifest.num_hops and hops in (run, run[::-1])),
        "major": manifest.options.major in MAJORS,
        "order": manifest.options.order in ORDERS,
        "num_hops": 1 <= manifest.num_hops <= MAX_HOPS,
        "parts": parts and all(part.layout < len(manifest.layouts) for part in parts),
        "counts": manifest.counts == count_rows(manifest.batches, parts),
    }
    for name, ok in valid.items():
        if not ok:
            raise ValueError(f"{name} is not valid")
    return manifest


def count_rows(batches: File, parts: list[Part]) -> Counts:
    def rows(table: str) -> int:
        return sum(part.files[table].rows for part in parts if table in part.files)

    return Counts(batches.rows, rows("edges"), rows("renumber_map"), rows("seeds"))


def _file(table: str, given: dict[str, Any]) -> File:
    file = _record(File, given)
    directory, _, name = file.path.partition("/")
    if table not in TABLES or directory != table or not FILE_NAME.fullmatch(name):
        raise ValueError(f"{file.path!r} is not a file of {table}")
    return file


def _record(cls: type[Record], given: dict[str, Any]) -> Record:
    """Build a dataclass from JSON, ignoring keys that a later release may have added."""
    values = {}
    for field in fields(cls):  # type: ignore[arg-type]
        if field.name not in given and field.default is not MISSING:
            continue
        value = values[field.name] = given[field.name]
        plain = field.type in ("int", "str", "bool")
        if plain and (type(value).__name__ != field.type or (field.type == "int" and value < 0)):
            raise ValueError(f"{field.name} cannot be {value!r}")
    return cls(**values)

"""The manifest: the one file that makes a directory a stored result."""

from __future__ import annotations

import json
import operator
from dataclasses import MISSING, asdict, dataclass, fields
from typing import Any, TypeVar

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.limits import MAX_HOPS
from cugraph_renumber.core.options import MAJORS, ORDERS, EngineName, Major, Order
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.store.committed import RESULT, check_sizes, read_body
from cugraph_renumber.store.folder import Folder

MANIFEST = RESULT.manifest
Parsed = TypeVar("Parsed")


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
    version: int = RESULT.version
    forms: list[Any] | None = None  # of the edge columns, over all parts
    id_kinds: list[str | None] | None = None  # of each vertex type
    check: bool = True  # whether exports check the sample first
    layers: str | None = None  # which fit the sampler, if it is known

    def files(self) -> list[File]:
        return [self.batches, *(file for part in self.parts for file in part.files.values())]

    def body(self) -> dict[str, Any]:
        """Return the manifest as JSON holds it."""
        body = asdict(self)
        if self.options.schema is not None:
            body["options"]["schema"] = json.loads(self.options.schema.to_json())
        return body


def damaged(folder: Folder, name: str, fault: object) -> RenumberError:
    return RESULT.damaged(folder, name, fault)


def read_manifest(folder: Folder) -> Manifest:
    body = read_body(folder, RESULT)
    try:
        return _parse(body)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(folder, MANIFEST, repr(error)) from error


def check_files(folder: Folder, manifest: Manifest) -> None:
    """Raise unless every file is there, at its size."""
    check_sizes(folder, RESULT, {file.path: file.bytes for file in manifest.files()})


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
        "layers": manifest.layers in (None, "cumulative", "per_hop"),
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
    if not RESULT.owns(file.path) or not file.path.startswith(f"{table}/"):
        raise ValueError(f"{file.path!r} is not a file of {table}")
    return file


def _record(cls: type[Parsed], given: dict[str, Any]) -> Parsed:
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

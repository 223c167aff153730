"""Writing a stored result in three steps, so that its parts can come from many workers.

`begin` checks the place, `write_part` puts files in a staging directory, and `commit` moves them
in under names that no earlier result has, and then replaces the manifest in one step. Until that
step the earlier result is whole, and only after it are its files removed.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from cugraph_renumber import __version__
from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import Array, HostArray
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.results.joining import join_batch_ids, pad_hops
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.store.batches import Batches
from cugraph_renumber.store.blocks import write_file
from cugraph_renumber.store.encoding import encode_part
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import (
    FILE_NAME,
    MANIFEST,
    STAGING_NAME,
    TABLES,
    File,
    Manifest,
    Part,
    Settings,
    count_rows,
    read_manifest,
)
from cugraph_renumber.store.reading import StoredResult

MOVES_AT_ONCE = 16  # on an object store a move is a request


@dataclass(frozen=True)
class Draft:
    """A write that has begun."""

    folder: Folder
    write_id: str
    overwrite: bool

    @property
    def staging(self) -> str:
        return f"_writing-{self.write_id}"

    def final_path(self, table: str, number: int) -> str:
        return f"{table}/part-{number:05}-{self.write_id}.parquet"

    def fresh_path(self, label: str) -> str:
        """Return a name in staging that no other attempt at the same task uses."""
        return f"{self.staging}/{label}-{secrets.token_hex(8)}.tmp"


@dataclass(frozen=True)
class Record:
    """What `commit` needs to know of a part."""

    number: int
    settings: Settings
    engine: str | None
    links: bool
    text_ids: bool
    layout: dict[str, Any]
    index_range: list[int] | None
    files: dict[str, File]  # in staging
    batch_ids: HostArray
    seeds: HostArray
    edges_per_hop: HostArray
    nodes_per_hop: HostArray

    @property
    def num_hops(self) -> int:
        return self.edges_per_hop.shape[1]

    @property
    def num_edges(self) -> int:
        return int(self.edges_per_hop.sum())

    @property
    def num_vertices(self) -> int:
        return int(self.nodes_per_hop.sum())


def write_result(
    result: RenumberResult,
    path: Any,
    *,
    overwrite: bool = False,
    storage_options: Mapping[str, Any] | None = None,
    **unknown: Any,
) -> None:
    """Store a result. One that is itself stored is copied a part at a time."""
    if unknown:
        raise RenumberError(
            f"Unknown option {next(iter(unknown))!r}; options are overwrite, storage_options."
        )
    pieces = result._pieces() if isinstance(result, StoredResult) else [(result, None)]
    write_pieces(begin(path, overwrite=overwrite, storage_options=storage_options), pieces)


def write_pieces(draft: Draft, pieces: Iterable[tuple[RenumberResult, Array | None]]) -> None:
    """Write and commit results, with their `row_keys`, one after another."""
    with cleaning_up(draft):
        records = [write_part(draft, n, r, row_keys=keys) for n, (r, keys) in enumerate(pieces)]
        commit(draft, records)


@contextmanager
def cleaning_up(draft: Draft) -> Iterator[None]:
    """Abandon the draft if anything goes wrong."""
    try:
        yield
    except BaseException:
        abandon(draft)
        raise


def begin(
    path: Any, *, overwrite: bool = False, storage_options: Mapping[str, Any] | None = None
) -> Draft:
    """Check that a result may be written at `path`. Nothing is written yet."""
    if not isinstance(overwrite, bool | np.bool_):
        raise RenumberError(f"overwrite={overwrite!r} is not valid; use True or False.")
    draft = Draft(Folder.at(path, storage_options), secrets.token_hex(8), bool(overwrite))
    _check_place(draft)
    return draft


def write_part(
    draft: Draft, number: int, result: RenumberResult, *, row_keys: Array | None = None
) -> Record:
    """Stage the files of one partition. It is safe to run this twice, even at the same time.

    Rows are read back by `number` and then in input order, unless every part has `row_keys`:
    an integer for each input row, by which the rows of all parts are then sorted.
    """
    tables, files = result._tables, {}
    if row_keys is not None and len(row_keys) != len(tables.src):
        raise RenumberError(f"There are {len(row_keys):,} row keys for {len(tables.src):,} rows.")
    part = encode_part(tables, row_keys)
    for table, (schema, blocks) in part.streams.items():
        try:
            name = draft.fresh_path(f"{table}-{number}")
            files[table] = write_file(draft.folder, name, schema, blocks)
        except pa.ArrowNotImplementedError as error:
            raise RenumberError(
                f"A column cannot be stored in Parquet: {error}. Convert it, or drop it."
            ) from error
    disjoint, keyed = tables.vertex_subgraph is not None, row_keys is not None
    return Record(
        number,
        Settings(tables.major, tables.order, tables.schema, disjoint, keyed),
        tables.engine,
        tables.seeds.links,
        tables.labels is not None,
        part.layout,
        part.index_range,
        files,
        tables.batch_ids,
        np.diff(tables.seeds.offsets),
        tables.edges_per_hop,
        tables.nodes_per_hop,
    )


def commit(draft: Draft, records: Sequence[Record], *, num_hops: int | None = None) -> None:
    """Make the staged parts the result at the draft's path."""
    folder = draft.folder
    if not _is_committed(draft):  # else this is a retry
        replacing = _check_place(draft)
        manifest, moves = _describe(draft, records, num_hops)
        _move_in(draft, moves)
        staged = draft.fresh_path("manifest")
        with folder.create(staged) as file:
            file.write(manifest.to_json().encode())
        if replacing:  # a power cut must not take the new result once the old one is gone
            for name in [staged, *(each.path for each in manifest.files())]:
                folder.sync(name)
        folder.move(staged, MANIFEST)
    _remove_files(folder, lambda name: draft.write_id not in name)
    for name in folder.list():
        if STAGING_NAME.fullmatch(name):
            _remove_staging(folder, name)


def abandon(draft: Draft) -> None:
    """Remove what a failed write left, as far as that can be done. The next commit does too."""
    with suppress(OSError):
        _remove_staging(draft.folder, draft.staging)
        if not _is_committed(draft):
            _remove_files(draft.folder, lambda name: draft.write_id in name)


def _check_place(draft: Draft) -> bool:
    """Raise unless the draft may be committed. Return whether it would replace a result."""
    folder = draft.folder
    if folder.is_file():
        raise RenumberError(f"{folder.url} is a file. A stored result needs a directory.")
    names = folder.list()
    if MANIFEST in names and not draft.overwrite:
        raise RenumberError(
            f"{folder.url} already holds a result. Pass overwrite=True to replace it."
        )
    for name in names:
        if name in TABLES:
            inside = [n for n in folder.list(name) if n[0] not in "._"]
            system, path = folder.locate(name)
            if system.isfile(path) or not all(map(FILE_NAME.fullmatch, inside)):
                raise RenumberError(
                    f"{name!r} in {folder.url} is not part of a stored result, or holds other "
                    "files, and the result needs that name. Move it, or pick another directory."
                )
        elif name[0] not in "._" and name != MANIFEST and not draft.overwrite:
            raise RenumberError(
                f"{folder.url} is not empty: it has {name!r}. Pick another directory, or pass "
                "overwrite=True to write beside what is there."
            )
    return MANIFEST in names


def _is_committed(draft: Draft) -> bool:
    try:
        return read_manifest(draft.folder).write_id == draft.write_id
    except RenumberError:
        return False


def _describe(
    draft: Draft, records: Sequence[Record], num_hops: int | None
) -> tuple[Manifest, list[tuple[File, str]]]:
    """Stage the `batches` table. Return the manifest, and where each staged file must go."""
    hops = max(num_hops or 1, *(record.num_hops for record in records))
    records = sorted(records, key=lambda record: record.number)
    records = [record for record in records if len(record.batch_ids)] or records[:1]
    if len({record.settings for record in records}) > 1:
        raise RenumberError("The parts were renumbered with different options or schemas.")
    if len({repr([c["name"] for c in record.layout["columns"]]) for record in records}) > 1:
        raise RenumberError("The parts have different columns. Give them all the same ones.")
    if len({record.text_ids for record in records if record.num_vertices}) > 1:
        raise RenumberError("Vertex IDs are strings in one part and integers in another.")
    moves: list[tuple[File, str]] = []

    def placed(file: File, table: str, number: int) -> File:
        moves.append((file, draft.final_path(table, number)))
        return replace(file, path=moves[-1][1])

    layouts: list[dict[str, Any]] = []
    parts = []
    for record in records:
        if record.layout not in layouts:
            layouts.append(record.layout)
        files = {table: placed(file, table, record.number) for table, file in record.files.items()}
        parts.append(Part(layouts.index(record.layout), record.index_range, files))
    table = _all_batches(records, hops).to_arrow()
    staged = write_file(draft.folder, draft.fresh_path("batches"), table.schema, [table])
    batches = placed(staged, "batches", 0)
    manifest = Manifest(
        write_id=draft.write_id,
        written_by=f"cugraph-renumber {__version__}",
        engine=records[0].engine,
        num_hops=hops,
        links=any(record.links for record in records),
        options=records[0].settings,
        counts=count_rows(batches, parts),
        batches=batches,
        layouts=layouts,
        parts=parts,
    )
    return manifest, moves


def _all_batches(records: Sequence[Record], hops: int) -> Batches:
    ids, order = join_batch_ids([record.batch_ids for record in records])
    limits.check_counts(len(ids), hops, records[0].nodes_per_hop.shape[1])
    sizes = [len(record.batch_ids) for record in records]
    return Batches(
        ids,
        np.arange(len(records), dtype=np.int32).repeat(sizes),
        np.concatenate([record.seeds for record in records]),
        np.concatenate([pad_hops(record.edges_per_hop, hops) for record in records]),
        np.concatenate([pad_hops(record.nodes_per_hop, hops + 1) for record in records]),
    ).take(order)


def _move_in(draft: Draft, moves: list[tuple[File, str]]) -> None:
    folder, tables = draft.folder, {target.partition("/")[0] for _, target in moves}
    sizes = {
        f"{d}/{n}": size for d in (draft.staging, *tables) for n, size in folder.list(d).items()
    }
    for file, target in moves:
        if sizes.get(file.path, sizes.get(target)) != file.bytes:
            raise RenumberError(
                f"{file.path} was written to {folder.url}, but is missing or cut short there. "
                "All workers must share that directory, and only one job may write to it."
            )
    for table in tables:
        folder.make(table)
    pending = [(file.path, target) for file, target in moves if file.path in sizes]
    with ThreadPoolExecutor(MOVES_AT_ONCE) as pool:
        list(pool.map(lambda move: folder.move(*move), pending))


def _remove_files(folder: Folder, unwanted: Callable[[str], bool]) -> None:
    """Remove the files that have our kind of name and are `unwanted`, and no others."""
    for table in TABLES:
        names = [n for n in folder.list(table) if FILE_NAME.fullmatch(n) and unwanted(n)]
        for name in names:
            folder.remove(f"{table}/{name}")
        if names:
            folder.remove_if_empty(table)


def _remove_staging(folder: Folder, staging: str) -> None:
    for name in folder.list(staging):
        if name.endswith(".tmp"):
            folder.remove(f"{staging}/{name}")
    folder.remove_if_empty(staging)

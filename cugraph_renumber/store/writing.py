"""Writing a stored result: each part from any worker, and then one commit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cugraph_renumber.core import __version__
from cugraph_renumber.core.arrays import Array, HostArray
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import EngineName
from cugraph_renumber.results.access import parts_of, tables_of
from cugraph_renumber.results.construct import common_hops, concat_batch_ids, pad_hops
from cugraph_renumber.results.edge_columns import Form, merge_forms
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.store.drafts import Draft, StagedFile, committed_id, open_draft, publish
from cugraph_renumber.store.encoding import encode_part, stored_hops
from cugraph_renumber.store.manifest import File, Manifest, Part, Settings, count_rows
from cugraph_renumber.store.row_groups import BatchCounts, write_file


@dataclass(frozen=True)
class PartRecord:
    """What `commit` needs to know of a part."""

    number: int
    settings: Settings
    engine: EngineName | None
    check: bool
    layers: str | None
    links: bool
    id_kinds: list[str | None]
    forms: list[Form]
    layout: dict[str, Any]
    index_range: list[int] | None
    files: dict[str, File]  # by table
    staged: list[StagedFile]
    batch_ids: HostArray
    seeds: HostArray
    edges_per_hop: HostArray
    nodes_per_hop: HostArray


def write_result(
    result: RenumberResult,
    path: Any,
    *,
    overwrite: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Store a result. One that is itself stored is copied a part at a time."""
    with open_draft(path, overwrite=overwrite, storage_options=storage_options) as draft:
        write_results(draft, parts_of(result))


def write_results(draft: Draft, results: Iterable[tuple[RenumberResult, Array | None]]) -> None:
    """Write and commit results, with their `row_keys`, one after another."""
    commit(draft, [write_part(draft, n, r, row_keys=keys) for n, (r, keys) in enumerate(results)])


def write_part(
    draft: Draft, number: int, result: RenumberResult, *, row_keys: Array | None = None
) -> PartRecord:
    """Stage the files of one partition. It is safe to run this twice, even at the same time.

    Rows are read back by `number` and then in input order, unless every part has `row_keys`:
    an integer for each input row, by which the rows of all parts are then sorted.
    """
    tables, written = tables_of(result), {}
    if row_keys is not None and len(row_keys) != (rows := len(tables.rows.src)):
        raise RenumberError(f"There are {len(row_keys):,} row keys for {rows:,} rows.")
    part = encode_part(tables, row_keys)
    for table, (schema, groups) in part.streams.items():
        try:
            written[table] = write_file(draft, table, number, schema, groups)
        except pa.ArrowNotImplementedError as error:
            raise RenumberError(
                f"A column cannot be stored in Parquet: {error}. Convert it, or drop it."
            ) from error
    disjoint, keyed = tables.map.subgraph is not None, row_keys is not None
    return PartRecord(
        number=number,
        settings=Settings(
            tables.major, tables.order, tables.schema, disjoint, keyed, stored_hops(tables)
        ),
        engine=tables.engine,
        check=tables.check,
        layers=tables.layers,
        links=tables.seeds.links,
        id_kinds=tables.map.id_kinds,
        forms=tables.columns.forms,
        layout=part.layout,
        index_range=part.index_range,
        files={table: file for table, (file, _) in written.items()},
        staged=[staged for _, staged in written.values()],
        batch_ids=tables.batch_ids,
        seeds=np.diff(tables.seeds.offsets),
        edges_per_hop=tables.rows.per_hop,
        nodes_per_hop=tables.map.nodes_per_hop,
    )


def commit(draft: Draft, records: Sequence[PartRecord]) -> None:
    """Make the staged parts the result at the draft's path."""
    if committed_id(draft) != draft.write_id:  # else this is a retry
        manifest, staged = _describe(draft, records)
        publish(draft, manifest.body(), staged)


def _describe(draft: Draft, records: Sequence[PartRecord]) -> tuple[Manifest, list[StagedFile]]:
    """Stage the `batches` table. Return the manifest, and all the files that it lists."""
    rows = sum(int(record.edges_per_hop.sum()) for record in records)
    hops = common_hops([record.nodes_per_hop for record in records], rows)
    records = sorted(records, key=lambda record: record.number)
    records = [record for record in records if len(record.batch_ids)] or records[:1]
    if len({record.settings for record in records}) > 1:
        raise RenumberError("The parts were renumbered with different options or schemas.")
    if len({repr([c["name"] for c in record.layout["columns"]]) for record in records}) > 1:
        raise RenumberError("The parts have different columns. Give them all the same ones.")
    id_kinds = list(map(_one_kind, zip(*(record.id_kinds for record in records), strict=True)))
    layouts: list[dict[str, Any]] = []
    parts = []
    for record in records:
        if record.layout not in layouts:
            layouts.append(record.layout)
        parts.append(Part(layouts.index(record.layout), record.index_range, record.files))
    table = _all_batches(records, hops).to_arrow()
    batches, staged = write_file(draft, "batches", 0, table.schema, [table])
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
        forms=merge_forms(record.forms for record in records),
        id_kinds=id_kinds,
        check=all(record.check for record in records),
        layers=records[0].layers if len({record.layers for record in records}) == 1 else None,
    )
    return manifest, [staged, *(file for record in records for file in record.staged)]


def _one_kind(by_part: Iterable[str | None]) -> str | None:
    kind, *others = dict.fromkeys(filter(None, by_part)) or [None]
    if others:
        raise RenumberError(f"Vertex IDs are {kind} in one part and {others[0]} in another.")
    return kind


def _all_batches(records: Sequence[PartRecord], hops: int) -> BatchCounts:
    ids, order = concat_batch_ids([record.batch_ids for record in records])
    sizes = [len(record.batch_ids) for record in records]
    return BatchCounts(
        ids,
        np.arange(len(records), dtype=np.int32).repeat(sizes),
        np.concatenate([record.seeds for record in records]),
        np.concatenate([pad_hops(record.edges_per_hop, hops) for record in records]),
        np.concatenate([pad_hops(record.nodes_per_hop, hops + 1) for record in records]),
    ).take(order)

"""One result in memory as the Arrow tables of a part, block by block."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core.arrays import Array, HostArray, expand, offsets_of, to_host
from cugraph_renumber.frames import Coded
from cugraph_renumber.results.tables import Tables
from cugraph_renumber.store import dtypes, frames
from cugraph_renumber.store.blocks import cut_blocks, slices

Stream = tuple[pa.Schema, Iterator[pa.Table]]


@dataclass
class EncodedPart:
    layout: dict[str, Any]
    index_range: list[int] | None
    streams: dict[str, Stream]  # by table; only those that have rows


def encode_part(tables: Tables, row_keys: Array | None) -> EncodedPart:
    """Check that everything can be stored. The blocks are made later, as they are written."""
    name, frame = frames.to_family(tables.edges.library, tables.edges.frame)
    edges = frames.encode_frame(frame, "edges")
    ends = frames.encode_frame(_original_endpoints(tables), "endpoints")
    names = list(tables.edges.library.names(tables.edges.frame))
    layout: dict[str, Any] = {
        "library": name,
        "columns": edges.layout,
        "roles": {role: names.index(column) for role, column in tables.edges.roles.items()},
        "endpoints": ends.layout,
        "index": [],
    }
    index, index_range = frames.Columns({}, [], {}), None
    if isinstance(frame, pd.DataFrame):
        if isinstance(frame.index, pd.RangeIndex) and row_keys is None:
            index_range = [frame.index.start, frame.index.step]
        else:
            index = frames.encode_index(frame.index)
        layout["index"] = index.layout
        layout["index_names"] = frames.encode_name(tuple(frame.index.names))
        layout["column_names"] = frames.encode_name(tuple(frame.columns.names))
        layout["attrs"] = frames.plain_attrs(frame)

    sizes = np.diff(tables.rows.batch_rows), tables.map.nodes_per_hop.sum(axis=(1, 2))
    cuts = cut_blocks(*sizes)
    order = None if tables.rows.input_row is None else to_host(tables.rows.input_row)
    rows = index.arrays
    if row_keys is not None or order is not None:
        keys = np.arange(len(tables.rows.src)) if row_keys is None else to_host(row_keys)
        rows = {"input_row": keys.astype(np.int64, copy=False), **rows}
    seeds, layout["label"] = _seeds(tables)
    categories = {**edges.categories, **ends.categories, **index.categories}
    checked = [edges.layout[i]["field"] for r, i in layout["roles"].items() if r != "edge_id"]
    whole = {
        "edges": (_table(edges.arrays, checked), slices(tables.rows.batch_rows, cuts), order),
        "rows": (pa.table(rows), slices(tables.rows.batch_rows, cuts), order),
        "seeds": (seeds, slices(tables.seeds.offsets, cuts), None),
        "categories": (_categories(categories), [slice(0, 1)], None),
    }
    streams = {t: (data.schema, _blocks(data, *rest)) for t, (data, *rest) in whole.items()}
    streams["renumber_map"] = _map(tables, cuts)
    schemas = {table: schema for table, (schema, _) in streams.items()}
    schemas["endpoints"] = pa.table(ends.arrays).schema
    layout["arrow"] = {table: dtypes.schema_to_text(schema) for table, schema in schemas.items()}
    filled = {t: len(data) for t, (data, *_) in whole.items()} | {"renumber_map": sizes[1].sum()}
    return EncodedPart(layout, index_range, {t: s for t, s in streams.items() if filled[t]})


def id_array(ids: HostArray) -> pa.Array:
    return pa.array(ids, pa.large_string() if ids.dtype == object else None)


def _table(columns: dict[str, Any], without_nulls: Container[str]) -> pa.Table:
    """Parquet writes a column faster if it is told that there can be no nulls."""
    table = pa.table(columns)
    fields = [field.with_nullable(field.name not in without_nulls) for field in table.schema]
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields))


def _original_endpoints(tables: Tables) -> Any:
    """Return the input's endpoint columns without their rows, for the sake of their dtypes."""
    library, nothing = tables.edges.library, tables.map.decode(tables.map.vertices[:0])
    ends = {tables.edges.roles[role]: nothing for role in ("src", "dst")}
    empty = library.assign(library.take(tables.edges.frame, slice(0, 0)), ends, tables.edges.dtypes)
    frame = frames.to_family(library, empty)[1]
    if isinstance(frame, dict):
        return {name: frame[name] for name in ends}
    return frame.select(list(ends)) if isinstance(frame, pa.Table) else frame[list(ends)]


def _blocks(data: pa.Table, blocks: Any, order: Any) -> Iterator[pa.Table]:
    if order is None:
        return (data[rows] for rows in blocks)
    joined = data.combine_chunks()
    return (joined.take(order[rows]) for rows in blocks)


def _categories(categories: frames.Categories) -> pa.Table:
    """Return one row, with a list for each categorical column."""
    lists = {k: pa.LargeListArray.from_arrays([0, len(v)], v) for k, v in categories.items()}
    return pa.table(lists)


def _seeds(tables: Tables) -> tuple[pa.Table, dtypes.Spec | None]:
    seeds, spec = tables.seeds, None
    columns = {"batch_id": id_array(expand(tables.batch_ids, seeds.offsets, np))}
    if tables.schema is not None:
        kinds = np.zeros(len(seeds.index)) if seeds.vertex_type is None else seeds.vertex_type
        columns["vertex_type"] = _type_names(tables, kinds)
    columns["local_id"] = to_host(seeds.index)
    if seeds.edge_type is not None:
        columns["edge_type"] = seeds.edge_type.astype(np.int32)
    if seeds.label is not None:
        label = frames.encode_columns([("label", seeds.label)], dtypes.encode_numpy, "seeds")
        columns["label"], spec = label.arrays["label"], label.layout[0]["dtype"]
    return pa.table(columns), spec


def _type_names(tables: Tables, kinds: HostArray) -> pa.Array:
    assert tables.schema is not None
    names = list(tables.schema.node_types)
    return pa.DictionaryArray.from_arrays(kinds.astype(np.int32, copy=False), names)


def _map(tables: Tables, cuts: HostArray) -> Stream:
    """Most of the map's columns follow from the counts, so only a block of them is ever made."""
    vertices, labels = to_host(tables.map.vertices), tables.map.labels
    if isinstance(labels, np.ndarray):
        labels = id_array(labels)
    elif labels is not None:
        labels = Coded(vertices, labels).host_labels()
    hop, subgraph = (
        None if array is None else to_host(array) for array in (tables.map.hop, tables.map.subgraph)
    )
    starts = tables.map.offsets[:: tables.map.types]

    def block(first: int, last: int) -> pa.Table:
        counts, rows = tables.map.nodes_per_hop[first:last], slice(starts[first], starts[last])
        sizes = counts.sum(axis=2)
        columns = {"batch_id": id_array(tables.batch_ids[first:last].repeat(sizes.sum(axis=1)))}
        if tables.schema is not None:
            columns["vertex_type"] = _type_names(tables, _last_axis(sizes))
        local = np.arange(rows.stop - rows.start, dtype=np.int32)
        if sizes.size > 1:
            local -= offsets_of(sizes)[:-1].astype(np.int32).repeat(sizes.ravel())
        columns["local_id"] = local
        columns["vertex"] = vertices[rows] if labels is None else labels.take(vertices[rows])
        columns["hop"] = _last_axis(counts) if hop is None else hop[rows].astype(np.int32)
        if subgraph is not None:
            columns["subgraph"] = subgraph[rows].astype(np.int32, copy=False)
        return _table(columns, columns)

    return block(0, 0).schema, (block(*pair) for pair in pairwise(cuts.tolist()))


def _last_axis(counts: HostArray) -> HostArray:
    """Repeat each cell's position on the last axis by its count."""
    positions = np.broadcast_to(np.arange(counts.shape[-1], dtype=np.int32), counts.shape)
    return positions.repeat(counts.ravel())

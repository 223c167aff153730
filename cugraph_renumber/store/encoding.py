"""One result in memory as the Arrow tables of a part, and a layout that describes them."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core.arrays import Array, HostArray, offsets_of, to_host
from cugraph_renumber.frames import ids_to_arrow, real_pandas
from cugraph_renumber.frames.host_forms import form_of, masked_columns
from cugraph_renumber.inputs.columns import BatchKey, batch_id_columns, role_columns
from cugraph_renumber.results.tables import Tables
from cugraph_renumber.store import dtypes, layouts
from cugraph_renumber.store.row_groups import batch_sizes, cut_groups

Stream = tuple[pa.Schema, Iterator[pa.Table]]
_NULLABLE = ("edge_id", "src_type", "dst_type", "time")  # the roles whose columns may have nulls
OWN_FIELDS = ("vertex_type", "local_id", "vertex", "hop", "subgraph", "edge_type", "label")


@dataclass
class EncodedPart:
    layout: dict[str, Any]
    index_range: list[int] | None
    streams: dict[str, Stream]  # by table; only those that have rows


@real_pandas()
def encode_part(tables: Tables, row_keys: Array | None) -> EncodedPart:
    """Check that everything can be stored. The row groups are made later, as they are written."""
    library, roles = tables.edges.library, tables.edges.roles
    form = form_of(library)
    codec = layouts.CODECS[form.container]
    frame = form.from_user(library, tables.edges.frame)
    edges = codec.encode(frame, "edges")
    ends = codec.encode(form.from_user(library, tables.empty_endpoints()), "endpoints")
    place = list(library.names(tables.edges.frame)).index
    layout: dict[str, Any] = {
        "library": form.name,
        "columns": edges.layout,
        "roles": {
            role: list(map(place, name)) if isinstance(name, BatchKey) else place(name)
            for role, name in roles.items()
            if role != "time"
        },
        "endpoints": ends.layout,
        "index": [],
    }
    if "time" in roles:  # not among the roles, where earlier releases would keep it from exports
        layout["time"] = place(roles["time"])
    index, index_range = layouts.Columns({}, [], {}), None
    if codec.has_index:
        if isinstance(frame.index, pd.RangeIndex) and row_keys is None:
            index_range = [frame.index.start, frame.index.step]
        else:
            index = layouts.PANDAS.encode_index(frame.index)
        layout |= layouts.describe_axes(frame)
        if masked := masked_columns(library, tables.edges.frame, frame):
            layout["masked"] = masked
        layout["index"] = index.layout

    cuts = cut_groups(batch_sizes(tables.rows.per_hop, tables.map.nodes_per_hop))
    order = None if tables.rows.input_row is None else to_host(tables.rows.input_row)
    rows = index.arrays
    if row_keys is not None or order is not None:
        keys = np.arange(len(tables.rows.src)) if row_keys is None else to_host(row_keys)
        rows = {"input_row": keys.astype(np.int64, copy=False), **rows}
    batch_key = _batch_key(tables)
    seeds = _encode_seeds(tables, batch_key, layout)
    categories = {**edges.categories, **ends.categories, **index.categories}
    checked = role_columns({role: name for role, name in roles.items() if role not in _NULLABLE})
    whole = {
        "edges": (_table(edges.arrays, [edges.layout[place(n)]["field"] for n in checked]), order),
        "rows": (pa.table(rows), order),
        "seeds": (seeds, None),
        "categories": (_as_lists(categories), None),
    }
    bounds = dict.fromkeys(("edges", "rows"), tables.rows.batch_rows[cuts])
    bounds |= {"seeds": tables.seeds.offsets[cuts], "categories": np.arange(2)}
    streams = {t: (data.schema, _groups(data, bounds[t], by)) for t, (data, by) in whole.items()}
    streams["renumber_map"] = _encode_map(tables, batch_key, cuts)
    schemas = {table: schema for table, (schema, _) in streams.items()}
    schemas["endpoints"] = pa.table(ends.arrays).schema
    layout["arrow"] = {table: dtypes.schema_to_text(schema) for table, schema in schemas.items()}
    filled = {t: len(data) for t, (data, _) in whole.items()}
    filled["renumber_map"] = len(tables.map.vertices)
    return EncodedPart(layout, index_range, {t: s for t, s in streams.items() if filled[t]})


def stored_hops(tables: Tables) -> tuple[int, ...] | None:
    """Return the hop column's values from the seeds outwards, unless they are 0, 1, ..."""
    hops = tuple(map(int, tables.edges.hops or ()))
    return None if hops == tuple(range(len(hops))) else hops


def _table(columns: dict[str, Any], without_nulls: Container[str]) -> pa.Table:
    """Parquet writes a column faster if it is told that there can be no nulls."""
    table = pa.table(columns)
    fields = [
        field.with_nullable(field.name not in without_nulls or pa.types.is_null(field.type))
        for field in table.schema
    ]
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields))


def _groups(data: pa.Table, bounds: HostArray, order: HostArray | None) -> Iterator[pa.Table]:
    data = data if order is None else data.combine_chunks()
    for start, stop in pairwise(bounds.tolist()):
        yield data[start:stop] if order is None else dtypes.take_rows(data, order[start:stop])


def _as_lists(categories: layouts.Categories) -> pa.Table:
    """Return one row, with a list for each categorical column."""
    lists = {k: pa.LargeListArray.from_arrays([0, len(v)], v) for k, v in categories.items()}
    return pa.table(lists)


def _batch_key(tables: Tables) -> Callable[[slice, HostArray], dict[str, Any]]:
    """Return a function that gives the key's columns for some batches, given their rows."""
    key: dict[str, Any] = {}
    for name, ids in batch_id_columns(tables.batch_ids, tables.edges.roles).items():
        field = layouts.free_field(name, [*OWN_FIELDS, *key])
        key[field] = ids_to_arrow(ids) if ids.dtype == object else ids

    def repeated(ids: Any, counts: HostArray) -> Any:
        if isinstance(ids, np.ndarray):
            return ids.repeat(counts)
        return ids.take(np.arange(len(ids)).repeat(counts))

    return lambda batches, counts: {f: repeated(ids[batches], counts) for f, ids in key.items()}


def _encode_seeds(tables: Tables, batch_key: Callable, layout: dict[str, Any]) -> pa.Table:
    """Return the `seeds` table, and describe its columns in `layout`."""
    seeds = tables.seeds
    columns = batch_key(slice(None), np.diff(seeds.offsets))
    if tables.schema is not None:
        kinds = np.zeros(len(seeds.index)) if seeds.vertex_type is None else seeds.vertex_type
        columns["vertex_type"] = _type_names(tables, kinds)
    columns["local_id"] = to_host(seeds.index)
    if seeds.edge_type is not None:
        columns["edge_type"] = seeds.edge_type.astype(np.int32)
    layout["label"] = None
    if seeds.label is not None:
        label = layouts.NUMPY.encode({"label": seeds.label}, "seeds")
        columns["label"], layout["label"] = label.arrays["label"], label.layout[0]["dtype"]
    for name, values in seeds.columns.items():
        own = layouts.NUMPY.encode({name: values}, "seeds", taken=[*OWN_FIELDS, *columns])
        columns |= own.arrays
        layout.setdefault("seed_columns", []).extend(own.layout)
    return pa.table(columns)


def _type_names(tables: Tables, kinds: HostArray) -> pa.Array:
    names = list(tables.types.vertex_names)
    return pa.DictionaryArray.from_arrays(kinds.astype(np.int32, copy=False), names)


def _encode_map(tables: Tables, batch_key: Callable, cuts: HostArray) -> Stream:
    """Most of the map's columns follow from the counts, so they are made a row group at a time."""
    given = tables.map
    labels = None if given.labels is None else ids_to_arrow(given.labels)
    vertices, hop, subgraph = (
        None if array is None else to_host(array)
        for array in (given.vertices, given.hop, given.subgraph)
    )
    starts = given.offsets[:: given.types]

    def group(first: int, last: int) -> pa.Table:
        counts, rows = given.nodes_per_hop[first:last], slice(starts[first], starts[last])
        sizes = counts.sum(axis=2)
        columns = batch_key(slice(first, last), sizes.sum(axis=1))
        if tables.schema is not None:
            columns["vertex_type"] = _type_names(tables, _last_axis(sizes))
        local = np.arange(rows.stop - rows.start, dtype=np.int32)
        if sizes.size > 1:
            local -= offsets_of(sizes)[:-1].astype(np.int32).repeat(sizes.ravel())
        columns["local_id"] = local
        assert vertices is not None
        columns["vertex"] = vertices[rows] if labels is None else labels.take(vertices[rows])
        columns["hop"] = _last_axis(counts) if hop is None else hop[rows].astype(np.int32)
        if subgraph is not None:
            columns["subgraph"] = subgraph[rows].astype(np.int32, copy=False)
        return _table(columns, columns)

    return group(0, 0).schema, (group(*pair) for pair in pairwise(cuts.tolist()))


def _last_axis(counts: HostArray) -> HostArray:
    """Repeat each cell's position on the last axis by its count."""
    positions = np.broadcast_to(np.arange(counts.shape[-1], dtype=np.int32), counts.shape)
    return positions.repeat(counts.ravel())

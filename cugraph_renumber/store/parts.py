"""A part: some whole batches as Arrow tables and a layout that describes them, and back."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.arrays import Array, HostArray, offsets_of, to_host
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import RenumberError, warn
from cugraph_renumber.frames import ids_to_arrow
from cugraph_renumber.inputs.columns import BatchKey, batch_id_columns, role_columns
from cugraph_renumber.results.construct import concat_batches, read_map
from cugraph_renumber.results.tables import EdgeFrame, Renumbered, SeedTable, Tables
from cugraph_renumber.store import dtypes, layouts
from cugraph_renumber.store.blocks import Batches, RowReader, batch_sizes, cut_blocks
from cugraph_renumber.store.manifest import File, Manifest, damaged

Stream = tuple[pa.Schema, Iterator[pa.Table]]
Rows = range | HostArray
_NULLABLE = ("edge_id", "src_type", "dst_type")  # the roles whose columns may have nulls
_OWN_FIELDS = ("vertex_type", "local_id", "vertex", "hop", "subgraph", "edge_type", "label")


@dataclass
class EncodedPart:
    layout: dict[str, Any]
    index_range: list[int] | None
    streams: dict[str, Stream]  # by table; only those that have rows
    version: int  # the first version of the format that can hold it


def encode_part(tables: Tables, row_keys: Array | None) -> EncodedPart:
    """Check that everything can be stored. The blocks are made later, as they are written."""
    library, roles = tables.edges.library, tables.edges.roles
    family, frame = layouts.to_family(library, tables.edges.frame)
    edges = layouts.encode_frame(frame, "edges")
    ends = layouts.encode_frame(
        layouts.to_family(library, tables.empty_endpoints())[1], "endpoints"
    )
    place = list(library.names(tables.edges.frame)).index
    layout: dict[str, Any] = {
        "library": family,
        "columns": edges.layout,
        "roles": {
            role: list(map(place, name)) if isinstance(name, BatchKey) else place(name)
            for role, name in roles.items()
        },
        "endpoints": ends.layout,
        "index": [],
    }
    index, index_range = layouts.Columns({}, [], {}), None
    if isinstance(frame, pd.DataFrame):
        if isinstance(frame.index, pd.RangeIndex) and row_keys is None:
            index_range = [frame.index.start, frame.index.step]
        else:
            index = layouts.encode_index(frame.index)
        layout |= layouts.describe_pandas(library, tables.edges.frame, frame)
        layout["index"] = index.layout

    cuts = cut_blocks(batch_sizes(tables.rows.per_hop, tables.map.nodes_per_hop))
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
    streams = {t: (data.schema, _blocks(data, bounds[t], by)) for t, (data, by) in whole.items()}
    streams["renumber_map"] = _encode_map(tables, batch_key, cuts)
    schemas = {table: schema for table, (schema, _) in streams.items()}
    schemas["endpoints"] = pa.table(ends.arrays).schema
    layout["arrow"] = {table: dtypes.schema_to_text(schema) for table, schema in schemas.items()}
    filled = {t: len(data) for t, (data, _) in whole.items()}
    filled["renumber_map"] = len(tables.map.vertices)
    version = 1 if _fits_version_1(tables, layout, schemas["renumber_map"]) else 2
    return EncodedPart(
        layout, index_range, {t: s for t, s in streams.items() if filled[t]}, version
    )


def _fits_version_1(tables: Tables, layout: dict[str, Any], map_schema: pa.Schema) -> bool:
    """Say whether a reader of version 1 would get the same batches."""
    roles, schema = tables.edges.roles, tables.schema
    if stored_hops(tables) is not None or isinstance(roles.get("batch_id"), BatchKey):
        return False
    if schema is not None and "src_type" in roles:
        relations = {triple[1] for triple in schema.edge_types}
        if "edge_type" not in roles or len(relations) < len(schema.edge_types):
            return False
    ids = (map_schema.field(name).type for name in ("batch_id", "vertex"))
    columns = [*layout["columns"], *layout["endpoints"], *layout["index"]]
    return all(pa.types.is_integer(kind) or kind == pa.large_string() for kind in ids) and all(
        dtypes.in_version_1(column["dtype"]) for column in columns
    )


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


def _blocks(data: pa.Table, bounds: HostArray, order: HostArray | None) -> Iterator[pa.Table]:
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
        field = layouts.free_field(name, [*_OWN_FIELDS, *key])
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
        label = layouts.encode_frame({"label": seeds.label}, "seeds")
        columns["label"], layout["label"] = label.arrays["label"], label.layout[0]["dtype"]
    for name, values in seeds.columns.items():
        try:
            own = layouts.encode_frame({name: values}, "seeds", taken=[*_OWN_FIELDS, *columns])
        except RenumberError as error:
            warn("A column of the seeds is left out. ", *error.parts)
        else:
            columns |= own.arrays
            layout.setdefault("seed_columns", []).extend(own.layout)
    return pa.table(columns)


def _type_names(tables: Tables, kinds: HostArray) -> pa.Array:
    names = list(tables.types.vertex_names)
    return pa.DictionaryArray.from_arrays(kinds.astype(np.int32, copy=False), names)


def _encode_map(tables: Tables, batch_key: Callable, cuts: HostArray) -> Stream:
    """Most of the map's columns follow from the counts, so only a block of them is ever made."""
    given = tables.map
    labels = None if given.labels is None else ids_to_arrow(given.labels)
    vertices, hop, subgraph = (
        None if array is None else to_host(array)
        for array in (given.vertices, given.hop, given.subgraph)
    )
    starts = given.offsets[:: given.types]

    def block(first: int, last: int) -> pa.Table:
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

    return block(0, 0).schema, (block(*pair) for pair in pairwise(cuts.tolist()))


def _last_axis(counts: HostArray) -> HostArray:
    """Repeat each cell's position on the last axis by its count."""
    positions = np.broadcast_to(np.arange(counts.shape[-1], dtype=np.int32), counts.shape)
    return positions.repeat(counts.ravel())


@dataclass
class Excerpt:
    """Batches that were read: on the host, with their frames in their family's form."""

    family: str
    batches: Renumbered
    endpoints: list[Any]  # for each part read: its original endpoint columns, without rows
    masked: set[Hashable]  # columns that are nullable on the host only
    row_keys: HostArray | None  # if the rows of all parts are ordered together
    edges_per_hop: HostArray | None  # if the rows are grouped by batch and hop

    def for_user(self, on_device: bool) -> Renumbered:
        """Return the batches in the library, and on the device, that the user is to get."""
        edges, ends = self.batches.edges, _common(self.endpoints)
        library, frame = layouts.from_family(self.family, edges.frame, on_device, self.masked)
        ends = layouts.from_family(self.family, ends, on_device)[1]
        types = {name: library.dtype(ends, name) for name in library.names(ends)}
        edges = replace(edges, library=library, frame=frame, dtypes=types)
        return replace(self.batches, edges=edges)


def concat_excerpts(parts: Sequence[Excerpt]) -> Excerpt:
    """Join whole parts, each in input order."""
    if len(parts) == 1:
        return parts[0]
    library = parts[0].batches.edges.library
    filled = [part for part in parts if library.length(part.batches.edges.frame)] or parts[:1]
    frame = layouts.concatenate([part.batches.edges.frame for part in filled])
    if keys := [part.row_keys for part in filled if part.row_keys is not None]:
        frame = library.take(frame, np.argsort(np.concatenate(keys), kind="stable"))
    batches = concat_batches([part.batches for part in parts], frame)
    endpoints = [part.endpoints[0] for part in filled]
    masked = {name for part in parts for name in part.masked}
    return Excerpt(parts[0].family, batches, endpoints, masked, None, None)


class PartReader:
    """Knows where each of a part's batches lies in each of its files."""

    def __init__(
        self, manifest: Manifest, number: int, batches: Batches, open_: Callable[[File], RowReader]
    ) -> None:
        self._manifest, self._part, self._batches = manifest, manifest.parts[number], batches
        self._layout, self._open = manifest.layouts[self._part.layout], open_
        self._schemas = {t: dtypes.schema_from_text(s) for t, s in self._layout["arrow"].items()}
        self._offsets = {table: offsets_of(counts) for table, counts in batches.rows().items()}
        self._offsets["rows"] = self._offsets["edges"]
        self._identified: set[str] = set()
        sizes = batch_sizes(batches.edges_per_hop, batches.nodes_per_hop)
        self.cuts: list[int] = cut_blocks(sizes).tolist()

    def read(self, picks: HostArray, *, in_input_order: bool = False) -> Excerpt:
        """Read the batches at ascending places. Only the whole part can be put in input order."""
        layout, options = self._layout, self._manifest.options
        places = self._rows("edges", picks)
        edges, rows = self._table("edges", places), self._table("rows", places)
        keys = rows["input_row"].to_numpy() if "input_row" in rows.column_names else None
        edges_per_hop = self._batches.edges_per_hop[picks]
        if keys is not None and in_input_order:
            order = np.argsort(keys, kind="stable")
            edges, rows = dtypes.take_rows(edges, order), dtypes.take_rows(rows, order)
            keys, edges_per_hop = keys[order], None
        elif keys is not None:
            places = keys
        family, columns, categories = layout["library"], layout["columns"], self._categories()
        frame = layouts.decode_frame(family, edges, columns, categories, "edges")
        if family == "pandas":
            self._label_axes(frame, rows, places, categories)
        names = [layouts.decode_name(column["name"]) for column in columns]
        roles = {
            role: BatchKey(names[i] for i in at) if isinstance(at, list) else names[at]
            for role, at in layout["roles"].items()
        }
        extra = ["hop"] * (options.order == "sources_first") + ["subgraph"] * options.disjoint
        table = self._table("renumber_map", self._rows("renumber_map", picks), ["vertex", *extra])
        per_vertex = {
            name: dtypes.writable(column) if pa.types.is_integer(column.type) else column
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
        batches = Renumbered(
            EdgeFrame(
                layouts.FAMILIES[family], frame, roles, {}, options.hops, self._manifest.forms
            ),
            read_map(
                self._batches.ids[picks],
                self._batches.nodes_per_hop[picks],
                *map(per_vertex.get, ("vertex", "hop", "subgraph")),
            ),
            self._seeds(picks),
            options.major,
            options.order,
            options.schema,
            self._manifest.engine,
        )
        masked = {names[place] for place in layout.get("masked", ())}
        keys = keys if options.global_rows else None
        return Excerpt(family, batches, [self._endpoints], masked, keys, edges_per_hop)

    @cached_property
    def _endpoints(self) -> Any:
        layout, nothing = self._layout, _empty(self._schemas["endpoints"])
        columns = layout["endpoints"]
        return layouts.decode_frame(
            layout["library"], nothing, columns, self._categories(), "endpoints"
        )

    def _rows(self, table: str, picks: HostArray) -> Rows:
        starts, stops = self._offsets[table][picks], self._offsets[table][picks + 1]
        if not len(picks):
            return range(0)
        if (starts[1:] == stops[:-1]).all():
            return range(starts[0], stops[-1])
        offsets = offsets_of(stops - starts)
        return (starts - offsets[:-1]).repeat(stops - starts) + np.arange(offsets[-1])

    def _table(self, table: str, rows: Rows, names: list[str] | None = None) -> pa.Table:
        schema = self._schemas[table]
        if names is not None:
            schema = pa.schema([schema.field(name) for name in names])
        if not len(rows) or not schema.names:
            return _empty(schema)
        reader = self._open(self._part.files[table])
        if table not in self._identified and not reader.knows_its_path:
            self._check_first_batch(table, reader)
        self._identified.add(table)
        return _as_written(reader.read(rows, names), schema)

    def _check_first_batch(self, table: str, reader: RowReader) -> None:
        """No batch is in two parts, so a file's first row shows which part it is of."""
        at = self._layout["roles"].get("batch_id")
        if table == "rows" or (table == "edges" and at is None):
            return
        field = self._layout["columns"][at]["field"] if table == "edges" else "batch_id"
        found = reader.read(range(1), [field])[field][0].as_py()
        wanted = self._batches.ids.item(int(self._offsets[table].searchsorted(0, "right")) - 1)
        if found != wanted:
            fault = f"it starts with batch {found!r}, not {wanted!r}"
            raise damaged(reader.folder, reader.file.path, fault)

    def _categories(self) -> layouts.Categories:
        schema = self._schemas["categories"]
        if not schema.names:
            return {}
        lists = _as_written(self._open(self._part.files["categories"]).whole, schema)
        return {name: dtypes.whole(lists[name]).flatten() for name in schema.names}

    def _label_axes(
        self, frame: pd.DataFrame, rows: pa.Table, places: Rows, categories: layouts.Categories
    ) -> None:
        """Give the frame its index, given the place in the part's input of each of its rows."""
        layout = self._layout
        if self._part.index_range is None:
            index = layouts.decode_index(rows, layout["index"], categories)
        elif isinstance(places, range):
            start, step = self._part.index_range
            index = pd.RangeIndex(start + places.start * step, start + places.stop * step, step)
        else:
            start, step = self._part.index_range
            index = pd.Index(start + places * step)
        frame.index = index.set_names(list(map(layouts.decode_name, layout["index_names"])))
        if any(name is not None for name in layout["column_names"]):
            frame.columns.names = list(map(layouts.decode_name, layout["column_names"]))
        frame.attrs = layout["attrs"]

    def _seeds(self, picks: HostArray) -> SeedTable:
        schema, own = self._manifest.options.schema, self._layout.get("seed_columns", [])
        names = [name for name in self._schemas["seeds"].names if name in _OWN_FIELDS]
        names += [column["field"] for column in own]
        table = self._table("seeds", self._rows("seeds", picks), names)
        seeds = SeedTable(
            offsets_of(self._batches.seeds[picks]), dtypes.writable(table["local_id"])
        )
        seeds.links, seeds.elsewhere = self._manifest.links, self._manifest.counts.seeds > 0
        if schema is not None:
            kinds = table["vertex_type"].cast(pa.string())
            seeds.vertex_type = dtypes.writable(pc.index_in(kinds, pa.array(schema.node_types)))
        if "edge_type" in names:
            seeds.edge_type = dtypes.writable(table["edge_type"])
        elif schema is not None and seeds.links:
            seeds.edge_type = np.empty(0, np.int32)
        if "label" in names:
            seeds.label = dtypes.decode_numpy(table["label"], self._layout["label"])
        seeds.columns = layouts.decode_frame("numpy", table, own, {}, "seeds")
        return seeds


def _empty(schema: pa.Schema) -> pa.Table:
    return pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def _as_written(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Undo Parquet's changes of type, such as seconds to milliseconds."""
    return table if table.schema == schema else table.cast(schema)


def _common(endpoints: list[Any]) -> Any:
    """Return the endpoint columns whose dtypes hold the IDs of every part."""
    first = endpoints[0]
    if len(endpoints) == 1 or not isinstance(first, pd.DataFrame):
        return layouts.concatenate(endpoints)
    kept = [n for n in first.columns if len({ends[n].dtype.name for ends in endpoints}) == 1]
    return layouts.concatenate([ends[kept] for ends in endpoints])

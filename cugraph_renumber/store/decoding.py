"""Some or all of the batches of one stored part, as `Renumbered` in memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.arrays import HostArray, offsets_of
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.frames.host_forms import ARRAYS, HostForm, form_named
from cugraph_renumber.inputs.columns import BatchKey, Roles, role_columns
from cugraph_renumber.results.construct import concat_batches, read_map
from cugraph_renumber.results.tables import EdgeFrame, Renumbered, SeedTable
from cugraph_renumber.store import dtypes, layouts
from cugraph_renumber.store.encoding import OWN_FIELDS
from cugraph_renumber.store.manifest import File, Manifest, damaged
from cugraph_renumber.store.row_groups import BatchCounts, RowReader, batch_sizes, cut_groups

Positions = range | HostArray  # of rows in a file, ascending


@dataclass
class Excerpt:
    """Batches that were read: on the host, with their frames in their host form."""

    form: HostForm
    batches: Renumbered
    endpoints: list[Any]  # for each part read: its original endpoint columns, without rows
    masked: set[Hashable]  # columns that are nullable on the host only
    row_keys: HostArray | None  # if the rows of all parts are ordered together
    edges_per_hop: HostArray | None  # if the rows are grouped by batch and hop

    def for_user(self, on_device: bool) -> Renumbered:
        """Return the batches in the library, and on the device, that the user is to get."""
        edges, types = self.batches.edges, {}
        library, frame = self.form.to_user(edges.frame, on_device, self.masked)
        if self.endpoints:
            ends = self.form.to_user(_common(self.form, self.endpoints), on_device)[1]
            types = {name: library.dtype(ends, name) for name in library.names(ends)}
        edges = replace(edges, library=library, frame=frame, dtypes=types)
        return replace(self.batches, edges=edges)


def concat_excerpts(parts: Sequence[Excerpt]) -> Excerpt:
    """Join whole parts, each in input order."""
    if len(parts) == 1:
        return parts[0]
    library = parts[0].batches.edges.library
    filled = [part for part in parts if library.length(part.batches.edges.frame)] or parts[:1]
    frame = parts[0].form.concatenate([part.batches.edges.frame for part in filled])
    if keys := [part.row_keys for part in filled if part.row_keys is not None]:
        frame = library.take(frame, np.argsort(np.concatenate(keys), kind="stable"))
    batches = concat_batches([part.batches for part in parts], frame)
    endpoints = [part.endpoints[0] for part in filled]
    masked = {name for part in parts for name in part.masked}
    return Excerpt(parts[0].form, batches, endpoints, masked, None, None)


class PartReader:
    """Knows where each of a part's batches lies in each of its files."""

    def __init__(
        self,
        manifest: Manifest,
        number: int,
        batches: BatchCounts,
        open_: Callable[[File], RowReader],
    ) -> None:
        self._manifest, self._part, self._batches = manifest, manifest.parts[number], batches
        self._layout, self._open = manifest.layouts[self._part.layout], open_
        self._form = form_named(self._layout["library"])
        self._codec = layouts.CODECS[self._form.container]
        self._schemas = {t: dtypes.schema_from_text(s) for t, s in self._layout["arrow"].items()}
        self._offsets = {table: offsets_of(counts) for table, counts in batches.rows().items()}
        self._offsets["rows"] = self._offsets["edges"]
        names = self._names = [layouts.decode_name(c["name"]) for c in self._layout["columns"]]
        self._roles: Roles = {
            role: BatchKey(names[i] for i in at) if isinstance(at, list) else names[at]
            for role, at in self._layout["roles"].items()
        }
        if "time" in self._layout:
            self._roles["time"] = names[self._layout["time"]]
        self._identified: set[str] = set()
        sizes = batch_sizes(batches.edges_per_hop, batches.nodes_per_hop)
        self.cuts: list[int] = cut_groups(sizes).tolist()

    def read(self, picks: HostArray, *, in_input_order: bool = False) -> Excerpt:
        """Read the batches at ascending places. Only the whole part can be put in input order."""
        layout, places = self._layout, self._rows("edges", picks)
        edges, rows = self._table("edges", places), self._table("rows", places)
        keys = rows["input_row"].to_numpy() if "input_row" in rows.column_names else None
        edges_per_hop = self._batches.edges_per_hop[picks]
        if keys is not None and in_input_order:
            order = np.argsort(keys, kind="stable")
            edges, rows = dtypes.take_rows(edges, order), dtypes.take_rows(rows, order)
            keys, edges_per_hop = keys[order], None
        elif keys is not None:
            places = keys
        form, categories = self._form, self._categories()
        frame = self._codec.decode(edges, layout["columns"], categories, "edges")
        if self._codec.has_index:
            self._label_axes(frame, rows, places, categories)
        masked = {self._names[place] for place in layout.get("masked", ())}
        keys = keys if self._manifest.options.global_rows else None
        batches = self._with_frame(picks, form, frame)
        return Excerpt(form, batches, [self._endpoints], masked, keys, edges_per_hop)

    def read_for_export(self, picks: HostArray) -> Excerpt:
        """Like `read`, but without the index and the hop and batch columns, which no model gets."""
        roles, layout = self._roles, self._layout
        unused = role_columns({role: roles[role] for role in roles.keys() & {"hop", "batch_id"}})
        columns = [
            c for n, c in zip(self._names, layout["columns"], strict=True) if n not in unused
        ]
        plain = all(column["dtype"]["kind"] == "numpy" for column in columns)
        distinct = len(set(self._names)) == len(self._names)
        form = ARRAYS if plain and distinct else self._form  # which is cheaper to build
        edges = self._table("edges", self._rows("edges", picks), [c["field"] for c in columns])
        frame = layouts.CODECS[form.container].decode(edges, columns, self._categories(), "edges")
        batches = self._with_frame(picks, form, frame)
        return Excerpt(form, batches, [], set(), None, self._batches.edges_per_hop[picks])

    def _with_frame(self, picks: HostArray, form: HostForm, frame: Any) -> Renumbered:
        options = self._manifest.options
        extra = ["hop"] * (options.order == "sources_first") + ["subgraph"] * options.disjoint
        table = self._table("renumber_map", self._rows("renumber_map", picks), ["vertex", *extra])
        per_vertex = {
            name: dtypes.writable(column) if pa.types.is_integer(column.type) else column
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
        vertex_map = read_map(
            self._batches.ids[picks],
            self._batches.nodes_per_hop[picks],
            *map(per_vertex.get, ("vertex", "hop", "subgraph")),
        )
        vertex_map.whole_kinds = self._manifest.id_kinds
        return Renumbered(
            EdgeFrame(form.frames, frame, self._roles, {}, options.hops, self._manifest.forms),
            vertex_map,
            self._seeds(picks),
            options.major,
            options.order,
            options.schema,
            self._manifest.engine,
            check=self._manifest.check,
            layers=self._manifest.layers,
        )

    @cached_property
    def _endpoints(self) -> Any:
        nothing, columns = _empty(self._schemas["endpoints"]), self._layout["endpoints"]
        return self._codec.decode(nothing, columns, self._categories(), "endpoints")

    def _rows(self, table: str, picks: HostArray) -> Positions:
        starts, stops = self._offsets[table][picks], self._offsets[table][picks + 1]
        if not len(picks):
            return range(0)
        if (starts[1:] == stops[:-1]).all():
            return range(starts[0], stops[-1])
        offsets = offsets_of(stops - starts)
        return (starts - offsets[:-1]).repeat(stops - starts) + np.arange(offsets[-1])

    def _table(self, table: str, rows: Positions, names: list[str] | None = None) -> pa.Table:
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
        self, frame: pd.DataFrame, rows: pa.Table, places: Positions, categories: layouts.Categories
    ) -> None:
        """Give the frame its index, given the place in the part's input of each of its rows."""
        layout = self._layout
        if self._part.index_range is None:
            index = layouts.PANDAS.decode_index(rows, layout["index"], categories)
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
        names = [name for name in self._schemas["seeds"].names if name in OWN_FIELDS]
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
        seeds.columns = layouts.NUMPY.decode(table, own, {}, "seeds")
        return seeds


def _empty(schema: pa.Schema) -> pa.Table:
    return pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def _as_written(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Undo Parquet's changes of type, such as seconds to milliseconds."""
    return table if table.schema == schema else table.cast(schema)


def _common(form: HostForm, endpoints: list[Any]) -> Any:
    """Return the endpoint columns whose dtypes hold the IDs of every part."""
    first = endpoints[0]
    if len(endpoints) == 1:
        return first
    if not layouts.CODECS[form.container].has_index:
        return form.concatenate(endpoints)
    kept = [n for n in first.columns if len({ends[n].dtype.name for ends in endpoints}) == 1]
    return form.concatenate([ends[kept] for ends in endpoints])

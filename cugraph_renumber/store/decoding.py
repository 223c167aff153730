"""Some or all of the batches of one stored part, as `Renumbered` in memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.arrays import HostArray, offsets_of
from cugraph_renumber.results.construct import concat_batches, read_map
from cugraph_renumber.results.tables import EdgeFrame, Renumbered, SeedTable
from cugraph_renumber.store import dtypes, frames
from cugraph_renumber.store.batches import Batches
from cugraph_renumber.store.blocks import RowReader, cut_blocks
from cugraph_renumber.store.manifest import File, Manifest


@dataclass
class Piece:
    """Batches on the host, with their frames in their family's form."""

    library: str
    parts: Renumbered
    endpoints: list[Any]  # for each part read: its original endpoint columns, without rows
    row_keys: HostArray | None  # if the rows of all parts are ordered together

    def finish(self, on_device: bool) -> Renumbered:
        """Return the parts in the library, and on the device, that the user is to get."""
        library, frame = frames.from_family(self.library, self.parts.edges.frame, on_device)
        ends = frames.from_family(self.library, _common(self.endpoints), on_device)[1]
        types = {name: library.dtype(ends, name) for name in library.names(ends)}
        edges = replace(self.parts.edges, library=library, frame=frame, dtypes=types)
        return replace(self.parts, edges=edges)


def join_pieces(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    family = pieces[0].parts.edges.library
    filled = [piece for piece in pieces if family.length(piece.parts.edges.frame)] or pieces[:1]
    frame = frames.concatenate([piece.parts.edges.frame for piece in filled])
    if keys := [piece.row_keys for piece in filled if piece.row_keys is not None]:
        frame = family.take(frame, np.argsort(np.concatenate(keys), kind="stable"))
    parts = concat_batches([piece.parts for piece in pieces], frame)
    return Piece(pieces[0].library, parts, [piece.endpoints[0] for piece in filled], None)


class PartReader:
    """Knows where each of a part's batches lies in each of its files."""

    def __init__(
        self, manifest: Manifest, number: int, batches: Batches, open_: Callable[[File], RowReader]
    ) -> None:
        self._manifest, self._part, self._batches = manifest, manifest.parts[number], batches
        self._layout, self._open = manifest.layouts[self._part.layout], open_
        self._schemas = {t: dtypes.schema_from_text(s) for t, s in self._layout["arrow"].items()}
        sizes = batches.sizes()
        self._offsets = {table: offsets_of(counts) for table, counts in sizes.items()}
        self._offsets["rows"] = self._offsets["edges"]
        self.cuts: list[int] = cut_blocks(sizes["edges"], sizes["renumber_map"]).tolist()

    def read(self, first: int, last: int, *, in_input_order: bool) -> Piece:
        """Read batches `first` to `last`. Only the whole part can be put in input order."""
        layout, options = self._layout, self._manifest.options
        edges, rows = self._table("edges", first, last), self._table("rows", first, last)
        keys = rows["input_row"].to_numpy() if "input_row" in rows.column_names else None
        places: Any = range(*self._offsets["edges"][[first, last]].tolist())
        if keys is not None and in_input_order:
            order = np.argsort(keys, kind="stable")
            edges, rows, keys = edges.take(order), rows.take(order), keys[order]
        elif keys is not None:
            places = keys
        categories = self._categories()
        library, columns = layout["library"], layout["columns"]
        frame = frames.decode_frame(library, edges, columns, categories, "edges")
        if library == "pandas":
            self._label_axes(frame, rows, places, categories)
        extra = ["hop"] * (options.order == "sources_first") + ["subgraph"] * options.disjoint
        vertices = self._table("renumber_map", first, last, ["vertex", *extra])
        per_vertex = {name: _writable(vertices[name]) for name in vertices.column_names}
        roles = {r: frames.decode_name(columns[i]["name"]) for r, i in layout["roles"].items()}
        parts = Renumbered(
            EdgeFrame(frames.FAMILIES[library], frame, roles, {}),
            read_map(
                self._batches.ids[first:last],
                self._batches.nodes_per_hop[first:last],
                *map(per_vertex.get, ("vertex", "hop", "subgraph")),
            ),
            self._seeds(first, last),
            options.major,
            options.order,
            options.schema,
            self._manifest.engine,
        )
        return Piece(library, parts, [self._endpoints], keys if options.global_rows else None)

    @cached_property
    def _endpoints(self) -> Any:
        layout, nothing = self._layout, self._schemas["endpoints"].empty_table()
        columns = layout["endpoints"]
        return frames.decode_frame(
            layout["library"], nothing, columns, self._categories(), "endpoints"
        )

    def _table(self, table: str, first: int, last: int, names: list[str] | None = None) -> pa.Table:
        schema = self._schemas[table]
        if names is not None:
            schema = pa.schema([schema.field(name) for name in names])
        rows = slice(*self._offsets[table][[first, last]].tolist())
        if rows.start == rows.stop or not schema.names:
            return schema.empty_table()
        return _as_written(self._open(self._part.files[table]).read(rows, names), schema)

    def _categories(self) -> frames.Categories:
        schema = self._schemas["categories"]
        if not schema.names:
            return {}
        lists = _as_written(self._open(self._part.files["categories"]).read_small(), schema)
        return {name: dtypes.whole(lists[name]).flatten() for name in schema.names}

    def _label_axes(
        self, frame: pd.DataFrame, rows: pa.Table, places: Any, categories: frames.Categories
    ) -> None:
        """Give the frame its index, given the place in the part's input of each of its rows."""
        layout = self._layout
        if self._part.index_range is None:
            index = frames.decode_index(rows, layout["index"], categories)
        elif isinstance(places, range):
            start, step = self._part.index_range
            index = pd.RangeIndex(start + places.start * step, start + places.stop * step, step)
        else:
            start, step = self._part.index_range
            index = pd.Index(start + places * step)
        frame.index = index.set_names(list(map(frames.decode_name, layout["index_names"])))
        if any(name is not None for name in layout["column_names"]):
            frame.columns.names = list(map(frames.decode_name, layout["column_names"]))
        frame.attrs = layout["attrs"]

    def _seeds(self, first: int, last: int) -> SeedTable:
        names = self._schemas["seeds"].names[1:]  # all but batch_id
        table, schema = self._table("seeds", first, last, names), self._manifest.options.schema
        offsets = self._offsets["seeds"][first : last + 1]
        seeds = SeedTable(offsets - offsets[0], _writable(table["local_id"]))
        seeds.links = self._manifest.links
        if schema is not None:
            kinds = table["vertex_type"].cast(pa.string())
            seeds.vertex_type = _writable(pc.index_in(kinds, pa.array(schema.node_types)))
        if "edge_type" in names:
            seeds.edge_type = _writable(table["edge_type"])
        elif schema is not None and seeds.links:
            seeds.edge_type = np.empty(0, np.int32)
        if "label" in names:
            seeds.label = dtypes.decode_numpy(table["label"], self._layout["label"])
        return seeds


def _as_written(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Undo Parquet's changes of type, such as seconds to milliseconds."""
    return table if table.schema == schema else table.cast(schema)


def _writable(column: pa.ChunkedArray) -> Any:
    """Return integers as a NumPy array that torch can share, and strings as they are."""
    if not pa.types.is_integer(column.type):
        return column
    return np.require(column.to_numpy(), requirements="W")


def _common(endpoints: list[Any]) -> Any:
    """Return the endpoint columns whose dtypes hold the IDs of every part."""
    first = endpoints[0]
    if len(endpoints) == 1 or not isinstance(first, pd.DataFrame):
        return frames.concatenate(endpoints)
    kept = [n for n in first.columns if len({ends[n].dtype.name for ends in endpoints}) == 1]
    return frames.concatenate([ends[kept] for ends in endpoints])

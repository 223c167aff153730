"""The records behind a result. Results, batches, exports and the store all read these.

`Array`s are where the input was. `HostArray`s are small, and always NumPy. Batches ascend by ID.
Rows have two orders: input order is the caller's, and grouped order is by batch, then hop, then
input order. An untyped graph has one vertex type, and no schema.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    expand,
    invert,
    module_of,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.options import EngineName, Hops, Major, Order
from cugraph_renumber.core.schema import GraphTypes, Schema, graph_types
from cugraph_renumber.frames import Frames, narrow_ids, open_frame, take_labels
from cugraph_renumber.frames.cells import read_cells
from cugraph_renumber.frames.labels import kind_of_class
from cugraph_renumber.inputs.columns import BatchKey, Roles
from cugraph_renumber.results import migration
from cugraph_renumber.results.edge_columns import EdgeColumns, Form
from cugraph_renumber.results.link_times import LinkTimes, find_seed_times, read_link_times


@dataclass(eq=False)
class EdgeFrame:
    """The input, with local IDs in its endpoint columns."""

    library: Frames
    frame: Any
    roles: Roles  # the names of the frame's columns, by role
    dtypes: dict[Hashable, Any]  # what the endpoint columns were, for `library.assign`
    hops: Hops | None = None  # the hop column's values, unless they are 0, 1, ...
    forms: list[Form] | None = None  # those of the whole result, if this is only part of it


@dataclass(eq=False)
class VertexMap:
    """The original IDs, by batch, type and local ID."""

    batch_ids: HostArray
    nodes_per_hop: HostArray  # (batches, vertex types, num_hops + 1)
    vertices: Array  # codes into `labels`, if there are any
    labels: Any = None
    hop: Array | None = None  # only where hops are not prefixes of the map
    subgraph: Array | None = None  # if disjoint: the position of each vertex's seed in its batch
    whole_kinds: list[str | None] | None = None  # the `id_kinds` of a result that this is part of

    @cached_property
    def types(self) -> int:
        return self.nodes_per_hop.shape[1]

    @cached_property
    def offsets(self) -> HostArray:
        """Entry `b * types + t` starts the vertices of type t in batch b."""
        return offsets_of(self.nodes_per_hop.sum(axis=2))

    @cached_property
    def bounds(self) -> list[int]:
        """`offsets` as a list, which is faster to slice with."""
        return self.offsets.tolist()

    def decode(self, vertices: Array) -> Any:
        """Return entries of `vertices` as original IDs: an array, or a cuDF Series of strings."""
        if self.labels is None:
            return vertices
        ids = take_labels(self.labels, vertices)
        return narrow_ids(ids) if self.types > 1 else ids

    def owned(self, batch: int, kind: int) -> slice:
        """Return the part of `vertices` that has one batch's vertices of one type."""
        at = batch * self.types + kind
        return slice(self.bounds[at], self.bounds[at + 1])

    def ids(self, batch: int) -> list[Any]:
        """Return the original IDs of one batch's vertices, by type."""
        if self.types == 1:
            return [self.decode(self.vertices[self.bounds[batch] : self.bounds[batch + 1]])]
        ids = [self.decode(self.vertices[self.owned(batch, kind)]) for kind in range(self.types)]
        if all(map(len, ids)) or len({kind == "integers" for kind in self.id_kinds if kind}) < 2:
            return ids
        dtypes = (np.int64 if kind in ("integers", None) else object for kind in self.id_kinds)
        return [own if len(own) else np.empty(0, t) for own, t in zip(ids, dtypes, strict=True)]

    @cached_property
    def id_kinds(self) -> list[str | None]:
        """What each vertex type's IDs are, such as "integers"; None if it has no vertices."""
        if self.whole_kinds is not None:
            return self.whole_kinds
        kinds: list[str | None] = [None] * self.types
        filled = np.flatnonzero(np.diff(self.offsets))
        types, first = np.unique(filled % self.types, return_index=True)
        for kind, place in zip(types.tolist(), self.offsets[filled[first]].tolist(), strict=True):
            if isinstance(self.labels, np.ndarray):
                kinds[kind] = kind_of_class(type(self.labels[int(self.vertices[place])]))
            else:
                kinds[kind] = "integers" if self.labels is None else "strings"
        return kinds

    def hops(self) -> Array:
        """Return each vertex's hop, in a new array."""
        if self.hop is not None:
            return self.hop.copy()
        cells = np.flatnonzero(self.nodes_per_hop)
        hop = (cells % self.nodes_per_hop.shape[2]).astype(np.int32)
        return expand(hop, offsets_of(self.nodes_per_hop.ravel()[cells]), module_of(self.vertices))

    def type_ids(self) -> Array:
        ids = np.tile(np.arange(self.types, dtype=np.int32), len(self.batch_ids))
        return expand(ids, self.offsets, module_of(self.vertices))

    def select(self, first: int, last: int) -> VertexMap:
        owned = slice(self.bounds[first * self.types], self.bounds[last * self.types])
        return VertexMap(
            self.batch_ids[first:last],
            self.nodes_per_hop[first:last],
            self.vertices[owned],
            self.labels,
            _cut(self.hop, owned),
            _cut(self.subgraph, owned),
        )


@dataclass(eq=False)
class SeedTable:
    """The seeds as given, grouped by batch. A batch of pairs has its sources first."""

    offsets: HostArray  # batches + 1
    index: Array  # int32 local IDs
    vertex_type: HostArray | None = None
    links: bool = False
    edge_type: HostArray | None = None  # of each seed's pair
    label: HostArray | None = None  # of each seed's pair
    columns: dict[Hashable, HostArray] = field(default_factory=dict)  # the seeds' other columns
    elsewhere: bool = False  # whether other batches of the whole result have seeds

    @property
    def given(self) -> bool:
        return self.elsewhere or len(self.index) > 0

    @cached_property
    def host_index(self) -> HostArray:
        return to_host(self.index)

    def by_vertex_type(self, batch: int, types: int) -> list[slice | HostArray]:
        """Return where one batch's seeds of each vertex type are."""
        start, stop = self.offsets[batch : batch + 2].tolist()
        if self.vertex_type is None:
            return [slice(start, stop)]
        return [np.flatnonzero(self.vertex_type[start:stop] == t) + start for t in range(types)]

    def by_edge_type(self, batch: int, types: int) -> list[HostArray]:
        """Return where the ends of one batch's pairs of each edge type are, as 2 x n."""
        ends = np.arange(self.offsets[batch], self.offsets[batch + 1])
        kinds = np.zeros(len(ends)) if self.edge_type is None else self.edge_type[ends]
        return [ends[kinds == kind].reshape(2, -1) for kind in range(types)]

    def local_ids(self, places: slice | HostArray) -> Array:
        xp = module_of(self.index)
        return self.index[places if isinstance(places, slice) else xp.asarray(places)]

    def batches(self) -> HostArray:
        """Return the position of each seed's batch."""
        return expand(np.arange(len(self.offsets) - 1), self.offsets, np)

    def owners(self, types: int) -> HostArray:
        """Return `batch * types + type` for each seed."""
        return self.batches() * types + (0 if self.vertex_type is None else self.vertex_type)

    def select(self, first: int, last: int) -> SeedTable:
        offsets = self.offsets[first : last + 1]
        part = slice(offsets[0], offsets[-1])
        return SeedTable(
            offsets - offsets[0],
            self.index[part],
            _cut(self.vertex_type, part),
            self.links,
            _cut(self.edge_type, part),
            _cut(self.label, part),
            {name: values[part] for name, values in self.columns.items()},
            self.given,
        )


@dataclass(eq=False)
class RowIndex:
    """The rows as arrays in input order, and where each batch and hop lies in grouped order."""

    src: Array  # int32 local IDs
    dst: Array
    edge_type: Array | None  # type IDs, given a schema
    position: Array | None  # each input row's place in grouped order; None if they are the same
    offsets: HostArray  # into grouped order; entry b * num_hops + h starts a hop
    num_hops: int

    @property
    def batch_rows(self) -> HostArray:
        return self.offsets[:: self.num_hops]

    @cached_property
    def bounds(self) -> list[int]:
        """`batch_rows` as a list."""
        return self.batch_rows.tolist()

    @cached_property
    def per_hop(self) -> HostArray:
        """The rows of every edge type, as (batches, num_hops)."""
        return np.diff(self.offsets).reshape(-1, self.num_hops)

    @cached_property
    def input_row(self) -> Array | None:
        """The input row of each row in grouped order; None if they are the same."""
        return None if self.position is None else invert(self.position)

    @cached_property
    def grouped_src(self) -> Array:
        return self.grouped(self.src)

    @cached_property
    def grouped_dst(self) -> Array:
        return self.grouped(self.dst)

    @cached_property
    def grouped_edge_type(self) -> Array:
        return self.grouped(self.edge_type)

    def grouped(self, column: Array) -> Array:
        """Return a column of the input in grouped order."""
        return column if self.input_row is None else column[self.input_row]

    def input_rows(self, rows: slice | Array) -> slice | Array:
        """Translate rows of grouped order into rows of the input."""
        return rows if self.input_row is None else self.input_row[rows]

    def select(self, first: int, last: int) -> RowIndex:
        offsets = self.offsets[first * self.num_hops : last * self.num_hops + 1]
        rows = slice(self.bounds[first], self.bounds[last])
        edge_type = None if self.edge_type is None else self.grouped_edge_type[rows]
        src, dst = self.grouped_src[rows], self.grouped_dst[rows]
        return RowIndex(src, dst, edge_type, None, offsets - offsets[0], self.num_hops)


@dataclass(eq=False)
class Renumbered:
    """All that a result says. It is what is stored, pickled, imported and concatenated."""

    edges: EdgeFrame
    map: VertexMap
    seeds: SeedTable
    major: Major
    order: Order
    schema: Schema | None
    engine: EngineName | None  # which engine ran; None if the numbering came from elsewhere
    check: bool = field(default=True, kw_only=True)  # whether exports check the sample first
    layers: str | None = field(default=None, kw_only=True)  # which fit the sampler, if it is known

    @cached_property
    def types(self) -> GraphTypes:
        return graph_types(self.schema)

    @property
    def batch_ids(self) -> HostArray:
        return self.map.batch_ids

    @cached_property
    def num_hops(self) -> int:
        return self.map.nodes_per_hop.shape[2] - 1


@dataclass(eq=False)
class Tables(Renumbered):
    """A result with its rows indexed, so that a batch is a view."""

    rows: RowIndex

    @property
    def xp(self) -> Any:
        return module_of(self.rows.src)

    @cached_property
    def columns(self) -> EdgeColumns:
        edges, kinds = self.edges, self.rows.edge_type
        return EdgeColumns(edges.library, edges.frame, edges.roles, self.types, kinds, edges.forms)

    @cached_property
    def link_times(self) -> LinkTimes | None:
        """The times of the edges and of the seeds, if both are known."""
        edges, of_seeds = self.edges, find_seed_times(self.seeds.columns)
        if "time" not in edges.roles or of_seeds is None:
            return None
        (cells,) = read_cells(edges.library, edges.frame, [edges.roles["time"]])
        return read_link_times(edges.roles["time"], cells, of_seeds, self.xp)

    @cached_property
    def passed(self) -> set[tuple[str | None, int]]:
        """Each `layers` and position of a batch that `check_export` has found right."""
        return set()

    def take_columns(self, rows: slice | Array, kind: int | None = None) -> dict[Hashable, Array]:
        """Return the edge columns of some rows of grouped order, all of one type if it is given."""
        return self.columns.take(self.rows.input_rows(rows), kind) if self.columns.names else {}

    def seed_places(self) -> Array:
        """Return where in `map.vertices` each seed is."""
        starts = self.map.offsets[self.seeds.owners(self.map.types)]
        return self.xp.asarray(starts) + self.seeds.index

    def map_rows(self, role: str) -> Array:
        """Return where in `map.vertices` each input row's "src" or "dst" is."""
        return self.xp.asarray(self.map.offsets)[self.owners(role)] + getattr(self.rows, role)

    def owners(self, role: str) -> Array:
        """Return `batch * vertex types + type` for each input row's "src" or "dst"."""
        xp, rows = self.xp, self.rows
        owner = expand(np.arange(len(self.batch_ids)) * self.map.types, rows.batch_rows, xp)
        if rows.position is not None:
            owner = owner[rows.position]
        if self.schema is not None:
            owner += xp.asarray(self.types.ends(role)[0])[rows.edge_type]
        return owner

    def select(self, first: int, last: int) -> Tables:
        """Return batches `first` to `last` alone, with their rows in grouped order."""
        edges, bounds = self.edges, self.rows.bounds
        rows = self.rows.input_rows(slice(bounds[first], bounds[last]))
        return replace(
            self,
            edges=replace(edges, frame=edges.library.take(edges.frame, rows)),
            map=self.map.select(first, last),
            seeds=self.seeds.select(first, last),
            rows=self.rows.select(first, last),
        )

    def empty_endpoints(self) -> Any:
        """Return the input's endpoint columns without their rows, for the sake of their dtypes."""
        edges, library = self.edges, self.edges.library
        names = [edges.roles["src"], edges.roles["dst"]]
        empty = library.take(library.select(edges.frame, names), self.xp.empty(0, dtype=np.int64))
        nothing = self.map.decode(self.map.vertices[:0])
        return library.assign(empty, dict.fromkeys(names, nothing), edges.dtypes)

    def __getstate__(self) -> dict[str, Any]:
        """Return plain data: the frames that users get, arrays, and no class of ours but Schema."""
        edges, vertex_map = self.edges, _fields(self.map)
        library, labels = edges.library, self.map.labels
        if labels is not None and not isinstance(labels, np.ndarray):
            vertex_map["labels"] = library.public_frame(library.build({"id": labels}))
        return {
            **{
                name: getattr(self, name)
                for name in ("major", "order", "schema", "engine", "check", "layers")
            },
            "version": 1,
            "frame": library.public_frame(edges.frame),
            "roles": {r: list(n) if isinstance(n, BatchKey) else n for r, n in edges.roles.items()},
            "endpoints": library.public_frame(self.empty_endpoints()) if edges.dtypes else None,
            "hops": edges.hops,
            "forms": edges.forms,
            "map": vertex_map,
            "seeds": _fields(self.seeds),
            "rows": _fields(self.rows),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = state if "version" in state else migration.upgrade_tables(state)
        library, frame = open_frame(state["frame"])
        roles = {r: BatchKey(n) if isinstance(n, list) else n for r, n in state["roles"].items()}
        dtypes = state.get("dtypes", {})
        if state["endpoints"] is not None:
            ends = open_frame(state["endpoints"])[1]
            dtypes = {name: library.dtype(ends, name) for name in library.names(ends)}
        self.edges = EdgeFrame(library, frame, roles, dtypes, state["hops"], state["forms"])
        self.map, self.seeds = VertexMap(**state["map"]), SeedTable(**state["seeds"])
        self.rows = RowIndex(**state["rows"])
        self.major, self.order = state["major"], state["order"]
        self.schema, self.engine = state["schema"], state["engine"]
        self.check, self.layers = state.get("check", True), state.get("layers")
        if self.map.labels is not None and not isinstance(self.map.labels, np.ndarray):
            self.map.labels = open_frame(self.map.labels)[1]["id"]

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Tables:
        tables = cls.__new__(cls)
        tables.__setstate__(state)
        return tables


def _fields(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def _cut(array: Array | None, part: slice) -> Array | None:
    return None if array is None else array[part]

"""One batch of a result, as a view."""

from __future__ import annotations

import copy
from collections.abc import Hashable
from typing import Any

import numpy as np

from cugraph_renumber.arrays import Array, HostArray, expand, to_host
from cugraph_renumber.errors import RenumberError
from cugraph_renumber.results.tables import Tables


class Batch:
    """One batch. Its arrays are views of the result's, and its counts are NumPy arrays.

    Given a schema, what is said of vertices is a dict keyed by vertex type name, and what is said
    of edges is a dict keyed by `(src type, relation, dst type)`. Both have every type, in ID order.
    """

    __slots__ = ("_index", "_tables")

    def __init__(self, tables: Tables, index: int) -> None:
        self._tables, self._index = tables, index

    @property
    def batch_id(self) -> Hashable:
        return self._tables.batch_ids.item(self._index)

    @property
    def vertices(self) -> Any:
        """`vertices[i]` is the original ID of local vertex i."""
        tables = self._tables
        if tables.schema is None:
            return self._ids(0)
        return {name: self._ids(kind) for kind, name in enumerate(tables.schema.node_types)}

    @property
    def src(self) -> Any:
        """The local IDs of the rows' sources: by hop, and otherwise in input order."""
        return self._edge_array(self._tables.grouped_src)

    @property
    def dst(self) -> Any:
        """The local IDs of the rows' destinations, in the order of `src`."""
        return self._edge_array(self._tables.grouped_dst)

    @property
    def edges(self) -> Any:
        """The batch's rows of `result.edges`, in the order of `src`."""
        tables = self._tables
        frames = [
            tables.library.public_frame(tables.library.take(tables.frame, tables.input_rows(rows)))
            for rows in self._rows_by_type()
        ]
        return self._by_edge_type(frames)

    @property
    def nodes_per_hop(self) -> Any:
        """How many vertices have hop 0, 1, ... `num_hops`."""
        return self._by_vertex_type(list(self._tables.nodes_per_hop[self._index].copy()))

    @property
    def edges_per_hop(self) -> Any:
        """How many rows have hop 0, 1, ... `num_hops - 1`."""
        return self._by_edge_type(list(self._edge_counts()))

    @property
    def seed_index(self) -> Any:
        """The local ID of each seed as given, repeats included."""
        tables = self._tables
        index = self._split_seeds(tables.seeds.vertex_type, tables.vertex_types)
        return self._by_vertex_type([tables.library.public_array(part) for part in index])

    @property
    def edge_label_index(self) -> Any:
        """The 2 x n local IDs of the seed pairs: sources, then destinations."""
        tables = self._tables
        if not tables.seeds.links:
            raise RenumberError("The seeds are not pairs. Pass seeds=cr.LinkSeeds(pairs).")
        types = len(tables.schema.edge_types) if tables.schema else 1
        pairs = [part.reshape(2, -1) for part in self._split_seeds(tables.seeds.edge_type, types)]
        return self._by_edge_type([tables.library.public_array(part) for part in pairs])

    @property
    def subgraph(self) -> Any:
        """With `disjoint`: the position of each vertex's seed among the batch's seeds."""
        tables = self._tables
        if tables.vertex_subgraph is None:
            raise RenumberError("The subgraphs are not disjoint. Pass disjoint=<column name>.")
        parts = [tables.vertex_subgraph[self._owned(kind)] for kind in range(tables.vertex_types)]
        return self._by_vertex_type([tables.library.public_array(part) for part in parts])

    def __repr__(self) -> str:
        tables = self._tables
        nodes = tables.nodes_per_hop[self._index].sum(axis=0).tolist()
        edges = tables.edges_per_hop[self._index].tolist()
        return f"Batch(batch_id={self.batch_id!r}, nodes_per_hop={nodes}, edges_per_hop={edges})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle this batch's rows alone, not the whole result."""
        alone = self._tables.select(self._index, self._index + 1)
        return Batch, (copy.deepcopy(alone), 0)

    # What follows is shared with the exports. An untyped batch has one type of each kind.

    def _rows(self) -> slice:
        """The batch's rows, in grouped order."""
        bounds = self._tables.row_bounds
        return slice(bounds[self._index], bounds[self._index + 1])

    def _owned(self, kind: int) -> slice:
        """The part of `Tables.vertices` that has the batch's vertices of one type."""
        bounds, at = self._tables.vertex_bounds, self._index * self._tables.vertex_types + kind
        return slice(bounds[at], bounds[at + 1])

    def _rows_by_type(self) -> list[slice | Array]:
        """For each edge type, its rows in grouped order."""
        tables, rows = self._tables, self._rows()
        if tables.schema is None:
            return [rows]
        order = tables.xp.argsort(tables.grouped_edge_type[rows], kind="stable") + rows.start
        ends = self._edge_counts().sum(axis=1).cumsum().tolist()
        return [order[start:stop] for start, stop in zip([0, *ends], ends, strict=False)]

    def _edge_counts(self) -> HostArray:
        """The rows of each edge type and hop."""
        tables, hops = self._tables, self._tables.num_hops
        if tables.schema is None:
            return tables.edges_per_hop[self._index : self._index + 1].copy()
        offsets = tables.row_offsets[self._index * hops : (self._index + 1) * hops + 1]
        cell = tables.grouped_edge_type[self._rows()].astype(np.int64) * hops
        cell += expand(np.arange(hops), offsets, tables.xp)
        cells = len(tables.schema.edge_types) * hops
        return to_host(tables.xp.bincount(cell, minlength=cells)).reshape(-1, hops)

    def _by_vertex_type(self, parts: list[Any]) -> Any:
        schema = self._tables.schema
        return parts[0] if schema is None else dict(zip(schema.node_types, parts, strict=True))

    def _by_edge_type(self, parts: list[Any]) -> Any:
        schema = self._tables.schema
        return parts[0] if schema is None else dict(zip(schema.edge_types, parts, strict=True))

    def _ids(self, kind: int) -> Any:
        tables = self._tables
        return tables.library.public_array(tables.decode(tables.vertices[self._owned(kind)]))

    def _edge_array(self, grouped: Array) -> Any:
        public = self._tables.library.public_array
        if self._tables.schema is None:
            return public(grouped[self._rows()])
        return self._by_edge_type([public(grouped[rows]) for rows in self._rows_by_type()])

    def _split_seeds(self, kinds: HostArray | None, count: int) -> list[Array]:
        seeds, xp = self._tables.seeds, self._tables.xp
        part = slice(*seeds.offsets[self._index : self._index + 2].tolist())
        if kinds is None:
            return [seeds.index[part]]
        places = (np.flatnonzero(kinds[part] == kind) for kind in range(count))
        return [seeds.index[part][xp.asarray(place)] for place in places]

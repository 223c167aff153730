"""One batch of a result, as a view."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.results.block import Block, make_blocks
from cugraph_renumber.results.csr import compress
from cugraph_renumber.results.rows import count_rows, split_rows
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
        return self._edge_array(self._tables.rows.grouped_src)

    @property
    def dst(self) -> Any:
        """The local IDs of the rows' destinations, in the order of `src`."""
        return self._edge_array(self._tables.rows.grouped_dst)

    @property
    def edges(self) -> Any:
        """The batch's rows of `result.edges`, in the order of `src`."""
        tables = self._tables
        frames = [
            tables.edges.library.public_frame(
                tables.edges.library.take(tables.edges.frame, tables.rows.input_rows(rows))
            )
            for rows in self._rows_by_type()
        ]
        return self._by_edge_type(frames)

    @property
    def nodes_per_hop(self) -> Any:
        """How many vertices have hop 0, 1, ... `num_hops`."""
        return self._by_vertex_type(list(self._tables.map.nodes_per_hop[self._index].copy()))

    @property
    def edges_per_hop(self) -> Any:
        """How many rows have hop 0, 1, ... `num_hops - 1`."""
        return self._by_edge_type(list(self._edge_counts()))

    @property
    def seed_index(self) -> Any:
        """The local ID of each seed as given, repeats included."""
        tables = self._tables
        index = self._split_seeds(tables.seeds.vertex_type, tables.map.types)
        return self._by_vertex_type([tables.edges.library.public_array(part) for part in index])

    @property
    def edge_label_index(self) -> Any:
        """The 2 x n local IDs of the seed pairs: sources, then destinations."""
        tables = self._tables
        if not tables.seeds.links:
            raise RenumberError("The seeds are not pairs. Pass seeds=cr.LinkSeeds(pairs).")
        types = len(tables.schema.edge_types) if tables.schema else 1
        pairs = [part.reshape(2, -1) for part in self._split_seeds(tables.seeds.edge_type, types)]
        return self._by_edge_type([tables.edges.library.public_array(part) for part in pairs])

    @property
    def subgraph(self) -> Any:
        """With `disjoint`: the position of each vertex's seed among the batch's seeds."""
        tables = self._tables
        if tables.map.subgraph is None:
            raise RenumberError("The subgraphs are not disjoint. Pass disjoint=<column name>.")
        parts = [tables.map.subgraph[self._owned(kind)] for kind in range(tables.map.types)]
        return self._by_vertex_type([tables.edges.library.public_array(part) for part in parts])

    def csr(
        self, *, per_hop: bool = False, doubly: bool = False, sort: bool = False, **unknown: Any
    ) -> Any:
        """Compress the edges by major. Return a `CSR`, or a dict of them by edge type.

        Args:
            per_hop: Make one part for each hop k, whose rows are the vertices up to hop k and whose
                columns are those up to hop k + 1. Otherwise both are all the vertices.
            doubly: Leave out the empty rows; `majors` says which remain.
            sort: Order each row by minor, not as in `edges`. With `per_hop`, the entries then
                ascend by (hop, major, minor).

        >>> from cugraph_renumber import renumber_arrays
        >>> csr = renumber_arrays([2, 1, 1], [4, 2, 3], hop=[1, 0, 0])[0].csr()
        >>> csr.indptr.tolist(), csr.indices.tolist()
        ([0, 2, 3, 3, 3], [1, 2, 3])
        """
        options = {"per_hop": per_hop, "doubly": doubly, "sort": sort, **unknown}
        return compress(self._tables, self._index, **options)

    def blocks(self, layers: str | None = None) -> list[Block]:
        """Return a `Block` for each hop, the outermost first: the order that a model needs.

        Args:
            layers: Required. "cumulative" gives hop k's block the rows of hops 0..k, for samplers
                that expand a vertex once (PyG). "per_hop" gives it those of hop k alone, for
                samplers that expand all earlier vertices again (DGL).

        >>> from cugraph_renumber import renumber_arrays
        >>> renumber_arrays([1, 1, 2], [2, 3, 4], hop=[0, 0, 1])[0].blocks(layers="cumulative")[0]
        Block(hop=1, num_src=4, num_dst=3, num_edges=3)
        """
        tables = self._tables
        return make_blocks(
            tables, self._index, layers, "blocks()", tables.edges.library.public_array
        )

    def to_pyg(self, x: Any = None, y: Any = None) -> Any:
        """Return a `Data` like `NeighborLoader`'s or, given a schema, a `HeteroData`.

        `x` and `y` are tensors or arrays of the whole graph, with a row for each vertex ID, or
        dicts of them by vertex type. `edge_index[0]` holds the minors, so where `src` is major
        the edges and their triples are reversed.
        """
        from cugraph_renumber.interop.pyg import to_pyg

        return to_pyg(self, x, y)

    def to_dgl(self, layers: str | None = None) -> list[Any]:
        """Return `blocks(layers)` as DGL blocks, with NID, EID and a `clone()` that works."""
        from cugraph_renumber.interop.dgl_blocks import to_dgl

        return to_dgl(self._tables, self._index, layers)

    def plot(self, ax: Any = None) -> Any:
        """Draw a small batch by hop, with its original and local IDs. Needs matplotlib."""
        from cugraph_renumber.tools.plotting import plot_batch

        return plot_batch(self, ax)

    def __repr__(self) -> str:
        tables = self._tables
        nodes = tables.map.nodes_per_hop[self._index].sum(axis=0).tolist()
        edges = tables.rows.per_hop[self._index].tolist()
        return f"Batch(batch_id={self.batch_id!r}, nodes_per_hop={nodes}, edges_per_hop={edges})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle this batch's rows alone, not the whole result."""
        alone = self._tables.select(self._index, self._index + 1)
        xp, edges, vertex_map = alone.xp, alone.edges, alone.map
        if edges.library.name == "pyarrow":  # a slice would bring its parent's buffers
            edges.frame = edges.library.take(edges.frame, xp.arange(len(alone.rows.src)))
        edges.dtypes = {}  # categorical dtypes hold every ID
        if vertex_map.labels is not None:
            vertex_map.labels = vertex_map.decode(vertex_map.vertices)
            vertex_map.vertices = xp.arange(len(vertex_map.vertices), dtype=np.int32)
        return Batch, (alone, 0)

    # What follows is shared with the exports. An untyped batch has one type of each kind.

    def _rows(self) -> slice:
        """The batch's rows, in grouped order."""
        bounds = self._tables.rows.bounds
        return slice(bounds[self._index], bounds[self._index + 1])

    def _owned(self, kind: int) -> slice:
        """The part of `Tables.vertices` that has the batch's vertices of one type."""
        bounds, at = self._tables.map.bounds, self._index * self._tables.map.types + kind
        return slice(bounds[at], bounds[at + 1])

    def _rows_by_type(self) -> list[slice | Array]:
        """For each edge type, its rows in grouped order."""
        return split_rows(self._tables, self._index, self._index + 1)[0]

    def _edge_counts(self) -> HostArray:
        """The rows of each edge type and hop."""
        return count_rows(self._tables, self._index, self._index + 1)[:, 0].copy()

    def _by_vertex_type(self, parts: list[Any]) -> Any:
        schema = self._tables.schema
        return parts[0] if schema is None else dict(zip(schema.node_types, parts, strict=True))

    def _by_edge_type(self, parts: list[Any]) -> Any:
        schema = self._tables.schema
        return parts[0] if schema is None else dict(zip(schema.edge_types, parts, strict=True))

    def _ids(self, kind: int) -> Any:
        tables = self._tables
        return tables.edges.library.public_array(
            tables.map.decode(tables.map.vertices[self._owned(kind)])
        )

    def _edge_array(self, grouped: Array) -> Any:
        public = self._tables.edges.library.public_array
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

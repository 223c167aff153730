"""One batch of a result, as a view."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, is_numeric, move
from cugraph_renumber.core.errors import NAME, Option, RenumberError, public_call
from cugraph_renumber.core.schema import EdgeType
from cugraph_renumber.results.block import Block, make_blocks
from cugraph_renumber.results.checks import Layers
from cugraph_renumber.results.csr import CSR, compress
from cugraph_renumber.results.messages import Targets, check_links
from cugraph_renumber.results.rows_by_type import count_rows, split_rows
from cugraph_renumber.results.tables import Tables

if TYPE_CHECKING:
    from dgl.heterograph import DGLBlock
    from matplotlib.axes import Axes
    from torch_geometric.data import Data, HeteroData


class Batch:
    """One batch. Its arrays are views of the result's, and its counts are NumPy arrays.

    Given a schema, what is said of vertices is a dict keyed by vertex type name, and what is said
    of edges is a dict keyed by `(src type, relation, dst type)`. Both have every type, in ID order.
    """

    __module__ = "cugraph_renumber"
    __slots__ = ("_index", "_tables")

    def __init__(self, tables: Tables, index: int) -> None:
        self._tables, self._index = tables, index

    @property
    def batch_id(self) -> Hashable:
        return self._tables.batch_ids.item(self._index)

    @property
    def vertices(self) -> Any:
        """`vertices[i]` is the original ID of local vertex i."""
        return self._by_vertex_type(self._tables.map.ids(self._index))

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
        tables, library = self._tables, self._tables.edges.library
        frames = (library.take(tables.edges.frame, tables.rows.input_rows(r)) for r in self._rows())
        return tables.types.by_edge_type(list(map(library.public_frame, frames)))

    @property
    def nodes_per_hop(self) -> HostArray | dict[str, HostArray]:
        """How many vertices have hop 0, 1, ... `num_hops`."""
        counts = self._tables.map.nodes_per_hop[self._index].copy()
        return self._tables.types.by_vertex_type(list(counts))

    @property
    def edges_per_hop(self) -> HostArray | dict[EdgeType, HostArray]:
        """How many rows have hop 0, 1, ... `num_hops - 1`."""
        counts = count_rows(self._tables, self._index, self._index + 1)
        return self._tables.types.by_edge_type(list(counts[:, 0].copy()))

    @property
    def seed_index(self) -> Any:
        """The local ID of each seed as given, repeats included."""
        seeds = self._tables.seeds
        places = seeds.by_vertex_type(self._index, self._tables.map.types)
        return self._by_vertex_type(list(map(seeds.local_ids, places)))

    @property
    def edge_label_index(self) -> Any:
        """The 2 x n local IDs of the seed pairs: sources, then destinations."""
        check_links(self._tables)
        seeds = self._tables.seeds
        places = seeds.by_edge_type(self._index, self._tables.types.num_edge_types)
        return self._by_edge_type(list(map(seeds.local_ids, places)))

    @property
    def seed_columns(self) -> dict[Any, Any]:
        """The seeds' other columns by name, in the order of `seed_index` or `edge_label_index`.

        The pairs' label is under "label".
        """
        tables, types, seeds = self._tables, self._tables.types, self._tables.seeds
        columns = seeds.columns if seeds.label is None else {"label": seeds.label, **seeds.columns}

        def take(places: slice | HostArray) -> dict[Hashable, Any]:
            taken = {name: values[places] for name, values in columns.items()}
            public = tables.edges.library.public_array
            return {n: public(move(a, tables.xp)) if is_numeric(a) else a for n, a in taken.items()}

        if seeds.links:
            pairs = seeds.by_edge_type(self._index, types.num_edge_types)
            return types.by_edge_type([take(ends[0]) for ends in pairs])
        places = seeds.by_vertex_type(self._index, types.num_vertex_types)
        return types.by_vertex_type(list(map(take, places)))

    @property
    def subgraph(self) -> Any:
        """With `disjoint`: the position of each vertex's seed among the batch's seeds."""
        vertex_map = self._tables.map
        if vertex_map.subgraph is None:
            raise RenumberError(
                "The subgraphs are not disjoint. Pass ", Option("disjoint", NAME), "."
            )
        owned = (vertex_map.owned(self._index, kind) for kind in range(vertex_map.types))
        return self._by_vertex_type([vertex_map.subgraph[part] for part in owned])

    @public_call
    def csr(
        self,
        *,
        per_hop: bool = False,
        doubly: bool = False,
        sort: bool = False,
        exclude_targets: Targets = True,
    ) -> CSR | dict[EdgeType, CSR]:
        """Compress the edges by major. Return a `CSR`, or a dict of them by edge type.

        The dict has the schema's own triples, whichever end is major.

        Args:
            per_hop: Make one part for each hop k, whose rows are the vertices up to hop k and whose
                columns are those up to hop k + 1. Otherwise both are all the vertices. With over 64
                hops and without `doubly`, the parts may have 2**27 rows in all.
            doubly: Leave out the empty rows; `majors` says which remain.
            sort: Order each row by minor, not as in `edges`. With `per_hop`, the entries then
                ascend by (hop, major, minor).
            exclude_targets: As in `blocks`.

        >>> from cugraph_renumber import renumber_arrays
        >>> csr = renumber_arrays([2, 1, 1], [4, 2, 3], hop=[1, 0, 0])[0].csr()
        >>> csr.indptr.tolist(), csr.indices.tolist()
        ([0, 2, 3, 3, 3], [1, 2, 3])
        """
        return compress(self._tables, self._index, per_hop, doubly, sort, exclude_targets)

    def blocks(self, layers: Layers, *, exclude_targets: Targets = True) -> list[Block]:
        """Return a `Block` for each hop, the outermost first: the order that a model needs.

        Args:
            layers: "cumulative" gives hop k's block the rows of hops 0..k, for samplers
                that expand a vertex once (PyG). "per_hop" gives it those of hop k alone, for
                samplers that expand all earlier vertices again (DGL).
            exclude_targets: With link seeds, leave out the edges that join the two ends of a
                pair, in either direction: of every edge type, or of those in a list. An edge
                stays if its `time` is earlier than the pair's `seed_time`. False keeps them all.

        Raises:
            RenumberError: If the rows contradict `layers` or the options of `renumber`, unless
                that was given `check=False`.

        >>> from cugraph_renumber import renumber_arrays
        >>> renumber_arrays([1, 1, 2], [2, 3, 4], hop=[0, 0, 1])[0].blocks(layers="cumulative")[0]
        Block(hop=1, num_src=4, num_dst=3, num_edges=3)
        """
        tables, public = self._tables, self._tables.edges.library.public_array
        return make_blocks(tables, self._index, layers, exclude_targets, "blocks()", public)

    @public_call
    def to_pyg(
        self, x: Any = None, y: Any = None, *, exclude_targets: Targets = True
    ) -> Data | HeteroData:
        """Return a `Data` like `NeighborLoader`'s or, given a schema, a `HeteroData`.

        `edge_index[0]` holds the minors, so where `src` is major the edges and their triples are
        reversed. Pairs stay under the triple that they were given with, and types without rows are
        there, but empty. Integer IDs become int64, and others stay as they are. `e_id` is left out
        if it is all null. The `Data` owns its memory.

        Args:
            x: The whole graph's features: a frame keyed by vertex ID; a tensor, array or sparse
                matrix in which row i belongs to vertex i; or a dict of them by vertex type.
            y: Its labels, in any of those forms. They need cover only the seeds: other vertices
                get NaN or, for integers, -100.
            exclude_targets: As in `blocks`.
        """
        from cugraph_renumber.interop.pyg import to_pyg

        return to_pyg(self._tables, self._index, x, y, exclude_targets)

    @public_call
    def to_dgl(self, layers: Layers, *, exclude_targets: Targets = True) -> list[DGLBlock]:
        """Return `blocks` as DGL blocks, with NID, EID and a `clone()` that works.

        Columns that no tensor can hold are refused. DGL numbers types in the order of their names,
        so refer to them by name. With over 64 hops, the blocks may have 2**27 vertices in all.
        """
        from cugraph_renumber.interop.dgl_blocks import to_dgl

        return to_dgl(self._tables, self._index, layers, exclude_targets)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a small batch by hop, with its original and local IDs. Needs matplotlib."""
        from cugraph_renumber.tools.plotting import plot_batch

        return plot_batch(self, ax)

    def __repr__(self) -> str:
        tables = self._tables
        nodes = tables.map.nodes_per_hop[self._index].sum(axis=0).tolist()
        edges = count_rows(tables, self._index, self._index + 1).sum(axis=(0, 1)).tolist()
        return f"Batch(batch_id={self.batch_id!r}, nodes_per_hop={nodes}, edges_per_hop={edges})"

    def __getstate__(self) -> dict[str, Any]:
        """Pickle this batch's rows alone, not the whole result."""
        alone = self._tables.select(self._index, self._index + 1)
        xp, edges, vertex_map = alone.xp, alone.edges, alone.map
        edges.frame = edges.library.compact(edges.frame)
        edges.dtypes = {}  # categorical dtypes hold every ID
        edges.forms = self._tables.columns.forms
        vertex_map.whole_kinds = self._tables.map.id_kinds
        if vertex_map.labels is not None:
            vertex_map.labels = vertex_map.decode(vertex_map.vertices)
            vertex_map.vertices = xp.arange(len(vertex_map.vertices), dtype=np.int32)
        return alone.__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._tables, self._index = Tables.from_state(state), 0

    def _rows(self) -> list[slice | Array]:
        """For each edge type, its rows in grouped order."""
        return split_rows(self._tables, self._index, self._index + 1)[0]

    def _edge_array(self, grouped: Array) -> Any:
        tables, index = self._tables, self._index
        if tables.schema is not None:
            return self._by_edge_type([grouped[rows] for rows in self._rows()])
        bounds = tables.rows.bounds
        return tables.edges.library.public_array(grouped[bounds[index] : bounds[index + 1]])

    def _by_vertex_type(self, arrays: list[Array]) -> Any:
        public = self._tables.edges.library.public_array
        if self._tables.schema is None:
            return public(arrays[0])
        return self._tables.types.by_vertex_type(list(map(public, arrays)))

    def _by_edge_type(self, arrays: list[Array]) -> Any:
        public = self._tables.edges.library.public_array
        return self._tables.types.by_edge_type(list(map(public, arrays)))

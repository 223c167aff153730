"""A graph that is indexed once and sampled many times."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cugraph_renumber.core.errors import Option, RenumberError, public_call
from cugraph_renumber.core.options import ColumnNames, Major, Options
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.sampling.edge_lists import read_frame
from cugraph_renumber.sampling.indexed_graph import IndexedGraph
from cugraph_renumber.sampling.pyg_graphs import is_pyg_graph, read_pyg


class Graph:
    """A graph, indexed once for `sample_neighbors`. It stays on the host or the GPU that it is on.

    Args:
        edges: A frame or a dict of arrays with one row an edge (`src`, `dst`, and `edge_type` if
            typed), a 2 x n `edge_index`, a pair of arrays, or PyG's `Data` or `HeteroData`.
        major: The endpoint to expand: "src" follows out-edges, and "dst" in-edges. By default
            "dst" for PyG's graphs, as in PyG, and "src" for the rest, as in `renumber`.
        schema: The types of a typed graph. A `HeteroData` has its own.
        columns: Role to column name, as in `renumber`.
        num_vertices: For IDs that count from 0: how many there are, by type name if typed.
        weight: A column, or its name. Edges are then drawn in proportion to it.
        time: A column of the edges' times, or its name. In a PyG graph, the name of an attribute
            of the edges or of the nodes. No edge later than its seed is then drawn.
        vertex_time: In place of `time`, the vertices' times, by type name if typed: an array with
            positions as IDs, or a Series or a mapping keyed by ID.

    Examples:
        >>> Graph(([7, 7, 3], [3, 9, 5]))
        <Graph of 10 vertices and 3 edges, major='src'>
    """

    __module__ = "cugraph_renumber"

    @public_call
    def __init__(
        self,
        edges: Any,
        *,
        major: Major | None = None,
        schema: Schema | None = None,
        columns: ColumnNames | None = None,
        num_vertices: int | Mapping[str, int] | None = None,
        weight: Any = None,
        time: Any = None,
        vertex_time: Any = None,
    ) -> None:
        major = major if major is not None else "dst" if is_pyg_graph(edges) else "src"
        options = Options(major=major, schema=schema, columns=columns)
        if time is not None and vertex_time is not None:
            raise RenumberError(
                "Give ", Option("time"), " or ", Option("vertex_time"), ", not both."
            )
        if is_pyg_graph(edges):
            refuse_given(
                "A PyG graph",
                schema=schema,
                columns=columns,
                num_vertices=num_vertices,
                vertex_time=vertex_time,
            )
            read = read_pyg(edges, weight, time)
        else:
            read = read_frame(edges, options, num_vertices, weight, time, vertex_time)
        self._indexed, self._columns = IndexedGraph(read, major), dict(columns or {})

    @property
    def major(self) -> Major:
        return self._indexed.major

    @property
    def schema(self) -> Schema | None:
        return self._indexed.schema

    @property
    def num_vertices(self) -> int | dict[str, int]:
        """By type name if typed. Unless IDs count from 0, only vertices with edges are counted."""
        return self._indexed.types.by_vertex_type(self._indexed.ids.sizes.tolist())

    @property
    def num_edges(self) -> int:
        return len(self._indexed.index.minors)

    @property
    def nbytes(self) -> int:
        """The size of the index. The edges' own columns are referred to, and not copied."""
        return self._indexed.nbytes

    def __repr__(self) -> str:
        size = f"{int(self._indexed.ids.sizes.sum()):,} vertices and {self.num_edges:,} edges"
        where = ", on the GPU" if self._indexed.on_device else ""
        return f"<Graph of {size}, major={self.major!r}{where}>"


def refuse_given(owner: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise RenumberError(f"{owner} already fixes ", Option(name), "; leave it out.")

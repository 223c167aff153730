"""A graph that is indexed once and sampled many times."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from cugraph_renumber.core import runtime
from cugraph_renumber.core.arrays import module_of, to_host
from cugraph_renumber.core.errors import Option, RenumberError, public_call
from cugraph_renumber.core.options import ColumnNames, Major, Options
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.frames.tensors import is_tensor
from cugraph_renumber.sampling.edge_lists import VertexOptions, read_frames, with_reverses
from cugraph_renumber.sampling.indexed_graph import IndexedGraph
from cugraph_renumber.sampling.migration import upgrade
from cugraph_renumber.sampling.pyg_graphs import is_pyg_graph, read_pyg
from cugraph_renumber.sampling.saved_graphs import moved, open_graph, save_graph


class Graph:
    """A graph, indexed once for the loaders and `sample_neighbors`, on the host or the GPU.

    It refers to the edges' columns and to arrays of features, so do not write to the former while
    it is in use. Keyed frames of features are copied.

    Args:
        edges: A frame or a dict of arrays with one row an edge (`src`, `dst`, and `edge_type` if
            typed), a 2 x n `edge_index` or a pair of arrays; a mapping of each
            `(src type, relation, dst type)` to one of those; or PyG's `Data` or `HeteroData`.
            In such a mapping, an end of the type "user" may be called `user` or `user_id`.
        major: The endpoint to expand: "src" follows out-edges, and "dst" in-edges. By default
            "dst" for PyG's graphs, as in PyG, and "src" for the rest, as in `renumber`.
        schema: The types of one typed frame. The other typed forms have their own.
        columns: Role to column name, as in `renumber`; or a mapping of edge type to that.
        x: Features, by type name if typed: a keyed frame, or an array or a tensor in which row i
            belongs to the key i. Beside listed keys, one with a row for each follows their order.
        y: Labels, likewise. They need cover only the seeds; the rest get NaN, or -100 if integers.
        vertices: The keys, by type name if typed. By default those of `x`, and else those that the
            edges name, ascending; in an `edge_index`, all integers from 0 to its largest.
        num_vertices: In place of `vertices`, for keys that count from 0: how many there are.
        add_reverse: Add each edge's reverse, with the same time, weight, columns and edge ID. In
            a typed graph its relation is `rev_<relation>`.
        weight: A column, or its name; or a mapping of edge type to that. Edges are then drawn in
            proportion to it, and those of a type without it uniformly.
        time: The edges' times, given as `weight` is. In a PyG graph, the name of an attribute of
            the edges or of the nodes. No edge later than its seed is then drawn, and a type
            without times is always there.
        vertex_time: In place of `time`, the vertices' times, by type name if typed: an array, as
            for `x`, or a Series or a mapping keyed by vertex.

    Examples:
        >>> import pandas as pd
        >>> clicks = pd.DataFrame({"user_id": ["bo", "ann"], "item_id": [7, 7]})
        >>> graph = Graph({("user", "clicks", "item"): clicks}, major="dst", add_reverse=True)
        >>> graph
        <Graph of 3 vertices and 4 edges, major='dst'>
        >>> graph.vertices["user"].tolist()
        ['ann', 'bo']
    """

    __module__ = "cugraph_renumber"

    @public_call
    def __init__(
        self,
        edges: Any,
        *,
        major: Major | None = None,
        schema: Schema | None = None,
        columns: ColumnNames | Mapping[Any, ColumnNames] | None = None,
        x: Any = None,
        y: Any = None,
        vertices: Any = None,
        num_vertices: int | Mapping[str, int] | None = None,
        add_reverse: bool = False,
        weight: Any = None,
        time: Any = None,
        vertex_time: Any = None,
    ) -> None:
        major = major if major is not None else "dst" if is_pyg_graph(edges) else "src"
        options = Options(major=major, schema=schema, columns=columns)
        of_vertices = VertexOptions(vertices, num_vertices, x, y, vertex_time)
        if not isinstance(add_reverse, bool | np.bool_):
            raise RenumberError(
                Option("add_reverse", add_reverse), " is not valid; use True or False."
            )
        if time is not None and vertex_time is not None:
            raise RenumberError(
                "Give ", Option("time"), " or ", Option("vertex_time"), ", not both."
            )
        with runtime.torch_stream(_has_cuda_tensors(edges)):
            if is_pyg_graph(edges):
                refuse_given("A PyG graph", schema=schema, columns=columns, **of_vertices._asdict())
                read = read_pyg(edges, weight, time, attributes=True)
            else:
                read = read_frames(edges, options, of_vertices, weight, time)
            self._indexed = IndexedGraph(with_reverses(read) if add_reverse else read, major)

    @classmethod
    @public_call
    def open(cls, path: str | os.PathLike[str], *, check: bool = False) -> Graph:
        """Map a saved graph, read-only. It pickles as its path, so processes share one copy.

        Opening checks the manifest, each file's size, header and origin, and that the index's
        arrays fit each other. It does not read their contents, where a damaged value can give wrong
        batches or crash the process.

        Args:
            path: The folder that `save` wrote.
            check: Also read every file, compare its checksum, and check that the index is ordered
                and in range. Do so once after copying a graph, or if its disk is in doubt.
        """
        return cls._of(open_graph(path, check))

    @public_call
    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the index, keys, edge columns and features to a local folder, for `open`.

        Features are copied in chunks, so mapped ones are never loaded whole.

        Args:
            path: A folder that is empty or does not exist.
            overwrite: Replace the graph that is there, which stays whole until this one is.
        """
        save_graph(self._indexed, path, overwrite)

    @public_call
    def to(self, device: Any, *, features: bool = False) -> Graph:
        """Return this graph with its index on "cuda" or "cpu", where it is then sampled.

        Args:
            device: Also such as "cuda:1", or a `torch.device`. Sample with that GPU current.
            features: Move `x`, `y` and the edges' columns too. Otherwise a batch's rows of them
                are gathered where they are.
        """
        return self._of(moved(self._indexed, str(device), bool(features)))

    @classmethod
    def _of(cls, indexed: IndexedGraph) -> Graph:
        graph = cls.__new__(cls)
        graph._indexed = indexed
        return graph

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._indexed = upgrade(state["_indexed"]) if "_columns" in state else state["_indexed"]

    @property
    def major(self) -> Major:
        return self._indexed.major

    @property
    def schema(self) -> Schema | None:
        return self._indexed.schema

    @property
    def vertices(self) -> Any:
        """The keys in a NumPy array, by type name if typed. A loader's `n_id` indexes it."""
        return self._indexed.types.by_vertex_type([keys.array for keys in self._indexed.ids.keys])

    @property
    def num_vertices(self) -> int | dict[str, int]:
        """The number of `vertices`, by type name if typed."""
        return self._indexed.types.by_vertex_type(self._indexed.ids.sizes.tolist())

    @property
    def num_edges(self) -> int:
        """Reverses count too."""
        return len(self._indexed.index.minors)

    @property
    def edge_counts(self) -> Any:
        """The number of edges of each type, by `(src type, relation, dst type)` if typed."""
        index = self._indexed.index
        firsts = index.offsets[module_of(index.offsets).asarray(index.first_lists)]
        return self._indexed.types.by_edge_type(np.diff(to_host(firsts)).tolist())

    @property
    def nbytes(self) -> int:
        """The size of the index and the keys, without the edges' columns and the features."""
        return self._indexed.nbytes

    def __repr__(self) -> str:
        size = f"{int(self._indexed.ids.sizes.sum()):,} vertices and {self.num_edges:,} edges"
        where = ", on the GPU" if self._indexed.on_device else ""
        return f"<Graph of {size}, major={self.major!r}{where}>"


def _has_cuda_tensors(edges: Any) -> bool:
    if is_pyg_graph(edges):
        held = [own[n] for own in edges.edge_stores for n in ("edge_index", "adj_t") if n in own]
        return any(map(_has_cuda_tensors, held))
    if isinstance(edges, Mapping):
        return any(map(_has_cuda_tensors, edges.values()))
    if isinstance(edges, tuple | list):
        return any(map(_has_cuda_tensors, edges[:2]))
    return is_tensor(edges) and edges.is_cuda


def refuse_given(owner: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise RenumberError(f"{owner} already fixes ", Option(name), "; leave it out.")

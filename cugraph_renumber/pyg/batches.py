"""From a subgraph to the `Data` or `HeteroData` that PyG's loaders give, with its features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData

from cugraph_renumber.interop.attributes import name_taken
from cugraph_renumber.interop.gathering import Buffers, take_rows
from cugraph_renumber.interop.pyg_data import Attributes, build_data, build_hetero_data
from cugraph_renumber.pyg.adjacency import cut_adjacency, is_sparse
from cugraph_renumber.pyg.outputs import TypeNames
from cugraph_renumber.pyg.subgraphs import Subgraph
from cugraph_renumber.sampling.indexed_graph import IndexedGraph

Task: TypeAlias = Literal["nodes", "pairs", "triplets"]
Stores: TypeAlias = tuple[list[Attributes], list[Attributes], Attributes]

_OF_EDGES = {"edge_index", "num_edges", "num_sampled_edges", "input_id"}
_OF_EDGES |= {"edge_label_index", "edge_label", "edge_label_time"}
_OF_VERTICES = {"n_id", "num_nodes", "num_sampled_nodes", "batch", "batch_size", "seed_time"}
_OF_VERTICES |= {"src_index", "dst_pos_index", "dst_neg_index"}


class BatchBuilder:
    """It reads the features anew for each batch, so that a batch has them as they are then.

    Args:
        data: A `Data` or a `HeteroData`, or None to take the features that `graph` holds.
        input_type: The type of the seeds or the pairs, if `names` says that there are types.
    """

    def __init__(
        self,
        data: Data | HeteroData | None,
        graph: IndexedGraph,
        names: TypeNames | None,
        input_type: Any,
        task: Task,
    ) -> None:
        self._data, self._graph, self._names = data, graph, names
        self._input_type, self._task = input_type, task
        self._like, self._buffers = data, Buffers()
        if isinstance(data, Batch):  # whose `batch_size` would count its graphs, and not the seeds
            self._like = None if data.num_graphs == 0 else data.get_example(0)
        self._ends = list(zip(*(own.tolist() for own in graph.types.ends("src")), strict=True))

    def __call__(self, subgraph: Subgraph) -> Data | HeteroData:
        read = self._read_graph if self._data is None else self._read_data
        vertices, edges, whole = read(subgraph)
        for kind, own in enumerate(vertices):
            own.setdefault("n_id", subgraph.n_id[kind])
            _put(own, "batch", subgraph.batch, kind)
            _put(own, "num_sampled_nodes", subgraph.num_sampled_nodes, kind)
        for kind, own in enumerate(edges):
            if "e_id" not in own:
                _put(own, "e_id", subgraph.e_id, kind)
            _put(own, "num_sampled_edges", subgraph.num_sampled_edges, kind)
        if self._names is None:
            self._label(whole, whole, whole, subgraph.metadata)
            return build_data(whole, self._like)
        by_vertex_type = dict(zip(self._names.vertices, vertices, strict=True))
        by_edge_type = dict(zip(self._names.edges, edges, strict=True))
        name = self._input_type
        if self._task == "nodes":
            self._label(by_vertex_type[name], {}, {}, subgraph.metadata)
        else:
            ends = by_vertex_type[name[0]], by_vertex_type[name[2]]
            self._label(by_edge_type.setdefault(name, {}), *ends, subgraph.metadata)
        return build_hetero_data(by_vertex_type, by_edge_type, whole, self._like)

    def _label(self, own: Attributes, src: Attributes, dst: Attributes, metadata: Any) -> None:
        """Lay out PyG's metadata. `own` is of the inputs' type, and the others of a pair's ends."""
        own["input_id"] = metadata[0]
        if self._task == "nodes":
            _put(own, "seed_time", metadata, 1)
            own["batch_size"] = metadata[0].shape[0]
        elif self._task == "pairs":
            own["edge_label_index"] = metadata[1]
            _put(own, "edge_label", metadata, 2)
            _put(own, "edge_label_time", metadata, 3)
        else:
            src["src_index"], dst["dst_pos_index"], dst["dst_neg_index"] = metadata[1:4]
            for end in (src, dst):
                _put(end, "seed_time", metadata, 4)
            for name in ("edge_label_index", "edge_label", "edge_label_time"):
                own.pop(name, None)

    def _read_graph(self, subgraph: Subgraph) -> Stores:
        graph, vertices, edges = self._graph, [], []
        for kind, n_id in enumerate(subgraph.n_id):
            tables = graph.vertex_tables(kind).items()
            own = {name: self._take(table, n_id, name, kind) for name, table in tables}
            vertices.append(own | {"num_nodes": n_id.shape[0]})
        for kind, (ends, e_id) in enumerate(zip(subgraph.edge_index, subgraph.e_id, strict=True)):
            columns = {} if e_id is None else graph.edge_tables(kind)
            own = {str(n): self._take(table, e_id, str(n), ~kind) for n, table in columns.items()}
            edges.append(own | {"edge_index": ends})
        if self._names is not None:
            return vertices, edges, {}
        whole = edges[0] | vertices[0]
        return [whole], [whole], whole

    def _read_data(self, subgraph: Subgraph) -> Stores:
        data: Any = self._data
        if self._names is None:
            whole = self._cut(data.stores[0], subgraph, 0, 0)
            if self._like is not data:
                whole.pop("ptr", None)
            return [whole], [whole], whole
        stores = dict(data.node_items()) | dict(data.edge_items())
        vertices = [
            self._cut(stores[name], subgraph, kind, None) if name in stores else {}
            for kind, name in enumerate(self._names.vertices)
        ]
        edges = [
            self._cut(stores[name], subgraph, None, kind)
            for kind, name in enumerate(self._names.edges)
        ]
        if self._like is not data:
            for own in vertices:
                own.pop("ptr", None)
        return vertices, edges, data.stores[0].to_dict()

    def _cut(
        self, store: Any, subgraph: Subgraph, vertex_type: int | None, edge_type: int | None
    ) -> Attributes:
        """Return a store's attributes: those of vertices or edges cut to the batch's, as PyG's."""
        own: Attributes = store.to_dict()
        for name, value in list(own.items()):
            if edge_type is not None and name == "edge_index":
                own[name] = subgraph.edge_index[edge_type]
            elif edge_type is not None and name == "adj_t" and is_sparse(value):
                src, dst = (subgraph.n_id[kind].shape[0] for kind in self._ends[edge_type])
                edges = subgraph.edge_index[edge_type], subgraph.e_id[edge_type]
                own[name] = cut_adjacency(store, *edges, (dst, src))
            elif edge_type is not None and name == "num_edges":
                own[name] = subgraph.edge_index[edge_type].shape[1]
            elif vertex_type is not None and name == "num_nodes":
                own[name] = subgraph.n_id[vertex_type].shape[0]
            elif vertex_type is not None and store.is_node_attr(name):
                n_id = subgraph.n_id[vertex_type]
                own[name] = self._take(value, n_id, name, vertex_type, store)
            elif edge_type is not None and store.is_edge_attr(name):
                if (e_id := subgraph.e_id[edge_type]) is None:
                    del own[name]
                else:
                    own[name] = self._take(value, e_id, name, ~edge_type, store)
        return own

    def _take(self, table: Any, rows: Any, name: str, kind: int, store: Any = None) -> Any:
        """`kind` is a vertex type, or the complement of an edge type."""
        if isinstance(table, list | tuple):
            return [table[row] for row in rows.tolist()]
        dim = 0 if store is None else self._data.__cat_dim__(name, table, store)  # type: ignore[union-attr]
        subject = repr(name)
        if self._names is not None:
            owner = self._names.edges[~kind] if kind < 0 else self._names.vertices[kind]
            subject += f" of {owner!r}"
        # A table that is as long as the index says need not be checked, which a GPU would wait for.
        fit = store is None or (
            isinstance(table, Tensor) and table.is_cuda and table.shape[dim] >= self._size(kind)
        )
        return take_rows(table, rows, subject, dim, fit=fit, buffers=self._buffers)

    def _size(self, kind: int) -> int:
        graph = self._graph
        return int(graph.ids.sizes[kind] if kind >= 0 else np.diff(graph.source.first_rows)[~kind])


def check_column_names(graph: IndexedGraph) -> None:
    """Refuse a column of a `Graph`'s edges that one of a batch's own attributes would replace."""
    taken = _OF_EDGES if graph.schema else {*_OF_EDGES, *_OF_VERTICES, *graph.vertex_tables(0)}
    for frame in graph.source.frames:
        for name in taken.intersection(map(str, frame.carried)):
            raise name_taken(name, "edges")


def _put(attributes: Attributes, name: str, values: Sequence[Any] | None, at: int) -> None:
    """Set an attribute or, as in PyG, remove it if there is no value."""
    if values is None or values[at] is None:
        attributes.pop(name, None)
    else:
        attributes[name] = values[at]

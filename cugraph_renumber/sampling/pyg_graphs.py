"""A PyG `Data` or `HeteroData`, read into an edge list without importing PyG."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, module_of, offsets_of, on_device
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import GraphTypes, Schema, graph_types
from cugraph_renumber.frames import is_torch, read_integers
from cugraph_renumber.frames.array_frames import ArrayFrames
from cugraph_renumber.inputs.columns import Roles
from cugraph_renumber.interop.features import OrderedTable
from cugraph_renumber.sampling.dense_ids import first_outside
from cugraph_renumber.sampling.edge_frames import EdgeFrame, EdgeSource
from cugraph_renumber.sampling.edge_lists import EdgeList, join, join_weights, types_by_frame
from cugraph_renumber.sampling.edge_values import read_times, read_weights
from cugraph_renumber.sampling.vertex_ids import Keys, VertexIds

_ROLES: Roles = {"src": "src", "dst": "dst"}
_STRUCTURE = ("edge_index", "adj_t", "adj")


def is_pyg_graph(value: Any) -> bool:
    return hasattr(type(value), "edge_stores")


def read_pyg(data: Any, weight: Any, time: Any, *, attributes: bool = False) -> EdgeList:
    """Read a `Data` or a `HeteroData`. `weight` and `time` name attributes.

    With `attributes`, the edge list also refers to those of the nodes and the edges.
    """
    typed = hasattr(type(data), "node_items")
    types = graph_types(Schema.from_pyg(data) if typed else None)
    nodes = dict(data.node_items()) if typed else {types.vertex_names[0]: data}
    stores = [data[name] for name in types.edge_names] if typed else [data]
    pairs = [
        _pyg_ends(store, name if typed else None)
        for store, name in zip(stores, types.edge_names, strict=True)
    ]
    if len({on_device(src) for src, _ in pairs if len(src)}) > 1:
        raise RenumberError(
            "Some edge types are on the GPU and some on the host. Move them together."
        )
    ids = VertexIds(types, [Keys(size) for size in _pyg_sizes(types, nodes, stores, pairs)])
    src, dst = (join([pair[end] for pair in pairs]) for end in (0, 1))
    library, counts = ArrayFrames(on_device(src), torch=True), [len(src) for src, _ in pairs]
    frames = [EdgeFrame(library, None, _ROLES, tables={}) for _ in pairs]
    source = EdgeSource(library, frames, offsets_of(np.array(counts, np.int64)))
    edges = EdgeList(source, ids, src, dst, types_by_frame(source.first_rows, module_of(src)))
    node_stores = [nodes.get(name, {}) for name in types.vertex_names]
    if weight is not None:
        if not isinstance(weight, str) or not any(weight in store for store in stores):
            raise RenumberError(
                f"The weights must be an attribute of the edges, but {weight!r} is none."
            )
        edges.weights = join_weights(_read_attribute(stores, counts, weight, read_weights), counts)
    if time is not None:
        _pyg_times(edges, node_stores, stores, counts, time)
    if attributes:
        for kind, store in enumerate(node_stores):
            own = _attributes(store, "is_node_attr")
            edges.vertex_tables[kind] = {n: OrderedTable(table, None) for n, table in own.items()}
        for frame, store in zip(frames, stores, strict=True):
            frame.tables = _attributes(store, "is_edge_attr")
    return edges


def sparse_entries(adj_t: Any) -> tuple[Any, Any, Any]:
    """Return the sources, destinations and values of torch's sparse `adj_t`, by edge ID."""
    import torch

    if adj_t.layout == torch.sparse_coo:
        # Coalescing would merge parallel edges, and change the order of the others.
        (dst, src), values = adj_t._indices(), adj_t._values()
        return src, dst, values
    if adj_t.layout == torch.sparse_csr:
        offsets, src = adj_t.crow_indices(), adj_t.col_indices()
        return src, torch.repeat_interleave(offsets.diff()), adj_t.values()
    offsets, dst = adj_t.ccol_indices(), adj_t.row_indices()
    return torch.repeat_interleave(offsets.diff()), dst, adj_t.values()


def _pyg_ends(store: Any, name: Any) -> tuple[Array, Array]:
    subject = f"The edge_index of {name}" if name else "The edge_index"
    adj_t = getattr(store, "adj_t", None)
    if "edge_index" in store:
        ends = store["edge_index"]
        if ends.ndim != 2 or len(ends) != 2:
            raise RenumberError(f"{subject} has shape {tuple(ends.shape)}, but needs 2 rows.")
        ends = ends.as_tensor() if hasattr(ends, "as_tensor") else ends  # PyG's EdgeIndex
    elif hasattr(adj_t, "coo"):  # torch-sparse's SparseTensor
        ends = adj_t.coo()[1::-1]  # type: ignore[union-attr]
    elif str(getattr(adj_t, "layout", "")).endswith(("sparse_coo", "sparse_csr", "sparse_csc")):
        ends = sparse_entries(adj_t)[:2]
    elif "adj_t" in store or "adj" in store:
        raise RenumberError(
            "The sampler needs an edge_index, or as adj_t a SparseTensor or a sparse tensor in "
            "COO, CSR or CSC."
        )
    else:
        ends = np.empty((2, 0), np.int64)
    return read_integers(ends[0], subject), read_integers(ends[1], subject)


def _pyg_sizes(
    types: GraphTypes, nodes: Mapping[str, Any], stores: list[Any], pairs: list[Any]
) -> list[int]:
    """Return each type's `num_nodes`, or else what its edges imply, and check the edges by it."""
    stated = [nodes[name].num_nodes if name in nodes else None for name in types.vertex_names]
    sizes = [int(size or 0) for size in stated]
    for store, pair, name, *kinds in zip(
        stores, pairs, types.edge_names, *types.ends("src"), strict=True
    ):
        for end, (ids, kind) in enumerate(zip(pair, kinds, strict=True)):
            if stated[kind] is None and "adj_t" in store:
                sizes[kind] = max(sizes[kind], store["adj_t"].size(1 - end))
            if stated[kind] is None and len(ids):
                sizes[kind] = max(sizes[kind], int(ids.max()) + 1)
            if (row := first_outside(ids, sizes[kind])) is not None:
                raise RenumberError(
                    f"edge_index[{end}]{f' of {name}' if types.schema else ''} has vertex "
                    f"{int(ids[row])} at row {row}, but the graph's IDs run from 0 to "
                    f"{sizes[kind] - 1:,}. Check the number of vertices, and which end is which."
                )
    return sizes


def _read_attribute(stores: list[Any], counts: list[int], name: str, read: Any) -> list[Any]:
    return [
        read(store[name], count, f"Attribute {name!r}") if name in store else None
        for store, count in zip(stores, counts, strict=True)
    ]


def _pyg_times(
    edges: EdgeList, nodes: list[Any], stores: list[Any], counts: list[int], name: Any
) -> None:
    """A type without the attribute has no time, and is always there."""
    of_nodes, of_edges = (
        isinstance(name, str) and any(name in store for store in side) for side in (nodes, stores)
    )
    if edges.ids.types.schema is None and of_nodes:
        of_nodes = nodes[0].is_node_attr(name)
        of_edges = not of_nodes
    if of_nodes == of_edges:
        raise RenumberError(
            f"The time attribute {name!r} must be on either the nodes or the edges, but is on "
            f"{'both' if of_nodes else 'neither'}."
        )
    if of_edges:
        edges.edge_times = _read_attribute(stores, counts, name, read_times)
        return
    by_type = _read_attribute(nodes, edges.ids.sizes.tolist(), name, read_times)
    edges.vertex_times = {kind: times for kind, times in enumerate(by_type) if times is not None}


def _attributes(store: Any, level: str) -> dict[Any, Any]:
    """Return a store's tensors and arrays that have a row for each node, or for each edge."""
    return {
        name: store[name]
        for name in store.keys()  # noqa: SIM118 - iterating over a `Data` gives its items
        if name not in _STRUCTURE
        and (is_torch(store[name]) or isinstance(store[name], np.ndarray))
        and getattr(store, level)(name)
    }

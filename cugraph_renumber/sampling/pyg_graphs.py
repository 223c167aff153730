"""A PyG `Data` or `HeteroData`, read into an edge list without importing PyG."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, module_of, offsets_of, on_device
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import GraphTypes, Schema, graph_types
from cugraph_renumber.frames import library_of_arrays, read_integers
from cugraph_renumber.frames.array_frames import ArrayFrames
from cugraph_renumber.inputs.columns import Roles
from cugraph_renumber.sampling.edge_lists import EdgeList, RowSource, refuse_on_device
from cugraph_renumber.sampling.edge_values import read_times, read_weights
from cugraph_renumber.sampling.vertex_ids import VertexIds, check_below


def is_pyg_graph(value: Any) -> bool:
    return hasattr(type(value), "edge_stores")


def read_pyg(data: Any, weight: Any, time: Any) -> EdgeList:
    """Read a `Data` or a `HeteroData`. `weight` and `time` name attributes."""
    typed = hasattr(type(data), "node_items")
    types = graph_types(Schema.from_pyg(data) if typed else None)
    nodes = dict(data.node_items()) if typed else {types.vertex_names[0]: data}
    stores = [data[name] for name in types.edge_names] if typed else [data]
    pairs = [
        _pyg_ends(store, name if typed else None)
        for store, name in zip(stores, types.edge_names, strict=True)
    ]
    filled = [pair for pair in pairs if len(pair[0])] or pairs
    if len({on_device(pair[0]) for pair in filled}) > 1:
        raise RenumberError(
            "Some edge types are on the GPU and some on the host. Move them together."
        )
    library, _ = library_of_arrays({"src": filled[0][0]})
    if library.on_device and (weight is not None or time is not None):
        raise refuse_on_device("weights or times")
    sizes = _pyg_sizes(types, nodes, pairs)
    xp, first_rows = module_of(filled[0][0]), offsets_of(np.array([len(src) for src, _ in pairs]))
    src, dst = (
        filled[0]
        if len(filled) == 1
        else (xp.concatenate(list(end)) for end in zip(*filled, strict=True))
    )
    kinds = np.arange(len(pairs), dtype=np.min_scalar_type(len(pairs)))
    roles: Roles = {role: role for role in ("src", "dst", "edge_id")}
    edges = EdgeList(
        RowSource(ArrayFrames(library.on_device, torch=True), None, roles, first_rows),
        VertexIds(types, sizes, sizes.tolist()),
        src,
        dst,
        expand(kinds, first_rows, xp) if len(pairs) > 1 else None,
    )
    counts = np.diff(first_rows).tolist()
    if weight is not None:
        edges.weights = _pyg_weights(stores, counts, weight)
    if time is not None:
        _pyg_times(edges, [nodes.get(name, {}) for name in types.vertex_names], stores, time)
    return edges


def _pyg_ends(store: Any, name: Any) -> tuple[Array, Array]:
    subject = f"The edge_index of {name}" if name else "The edge_index"
    if "edge_index" in store:
        ends = store["edge_index"]
        if ends.ndim != 2 or len(ends) != 2:
            raise RenumberError(f"{subject} has shape {tuple(ends.shape)}, but needs 2 rows.")
        ends = ends.as_tensor() if hasattr(ends, "as_tensor") else ends  # PyG's EdgeIndex
    elif hasattr(getattr(store, "adj_t", None), "coo"):  # torch-sparse's SparseTensor
        ends = store["adj_t"].coo()[1::-1]
    elif "adj_t" in store or "adj" in store:
        raise RenumberError("The sampler needs an edge_index, or a SparseTensor as adj_t.")
    else:
        ends = np.empty((2, 0), np.int64)
    return read_integers(ends[0], subject), read_integers(ends[1], subject)


def _pyg_sizes(types: GraphTypes, nodes: Mapping[str, Any], pairs: list[Any]) -> HostArray:
    """Return each type's `num_nodes`, or else what its edges imply, and check the edges by it."""
    stated = [nodes[name].num_nodes if name in nodes else None for name in types.vertex_names]
    sizes = np.array([int(size or 0) for size in stated], np.int64)
    for pair, name, *kinds in zip(pairs, types.edge_names, *types.ends("src"), strict=True):
        for row, (ids, kind) in enumerate(zip(pair, kinds, strict=True)):
            if stated[kind] is None and len(ids):
                sizes[kind] = max(sizes[kind], int(ids.max()) + 1)
            subject = f"edge_index[{row}]" + (f" of {name}" if types.schema else "")
            check_below(ids, int(sizes[kind]), subject)
    return sizes


def _pyg_weights(stores: list[Any], counts: list[int], name: Any) -> HostArray:
    """An edge type without the attribute is sampled uniformly, as in PyG."""
    if not isinstance(name, str) or not any(name in store for store in stores):
        raise RenumberError(f"The weights must be an attribute of the edges, but {name!r} is none.")
    parts = [
        read_weights(store[name], count, f"Attribute {name!r}")
        if name in store
        else np.ones(count, bool)
        for store, count in zip(stores, counts, strict=True)
    ]
    return np.concatenate(parts) if parts[1:] else parts[0]


def _pyg_times(edges: EdgeList, nodes: list[Any], stores: list[Any], name: Any) -> None:
    """A type without the attribute has no time, and is always there."""
    subject = f"Attribute {name!r}"
    of_nodes, of_edges = (
        [isinstance(name, str) and name in store for store in side] for side in (nodes, stores)
    )
    if edges.ids.types.schema is None and of_nodes[0]:
        of_nodes = [nodes[0].is_node_attr(name)]
        of_edges = [not of_nodes[0]]
    if any(of_nodes) == any(of_edges):
        raise RenumberError(
            f"The time attribute {name!r} must be on either the nodes or the edges, but is on "
            f"{'both' if any(of_nodes) else 'neither'}."
        )
    for kind in np.flatnonzero(of_nodes).tolist():
        times = read_times(nodes[kind][name], int(edges.ids.sizes[kind]), subject)
        edges.vertex_times[kind] = np.append(times, np.zeros(1, times.dtype))
    if any(of_edges):
        assert edges.source.first_rows is not None
        counts = np.diff(edges.source.first_rows).tolist()
        parts = [
            read_times(store[name], count, subject) if name in store else np.zeros(count, np.int64)
            for store, count in zip(stores, counts, strict=True)
        ]
        edges.edge_times, edges.timed = np.concatenate(parts), np.array(of_edges)

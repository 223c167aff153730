"""A batch as the `Data` or `HeteroData` that PyG's loaders give."""

from __future__ import annotations

from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray
from cugraph_renumber.interop.features import gather_by_type
from cugraph_renumber.interop.tensors import (
    as_tensor,
    edge_attributes,
    framework_ids,
    name_taken,
)
from cugraph_renumber.results.batch import Batch
from cugraph_renumber.results.direction import check_exportable
from cugraph_renumber.results.edge_columns import edge_columns, is_numeric
from cugraph_renumber.results.rows import majors_and_minors, message_types, split_rows
from cugraph_renumber.results.tables import Tables

Attributes = dict[str, Any]


def to_pyg(batch: Batch, x: Any, y: Any) -> Any:
    tables, index = batch._tables, batch._index
    check_exportable(tables, "to_pyg()")
    from torch_geometric.data import Data, HeteroData

    nodes, pairs = _vertices(batch, {"x": x, "y": y}), _pairs(batch)
    rows_by_type, counts = split_rows(tables, index, index + 1)
    edges = list(zip(rows_by_type, counts[:, 0], strict=True))
    if tables.schema is None:
        data = Data()
        _fill(data, {**nodes[0], **pairs[0]}, _edges(tables, *edges[0]))
        return data
    data = HeteroData()
    for name, attributes in zip(tables.schema.node_types, nodes, strict=True):
        _fill(data[name], attributes)
    by_triple = dict(zip(message_types(tables), edges, strict=True))
    # Pairs are questions, not messages, so they keep their triple even where the edges' is turned.
    asked = {t: own for t, own in zip(tables.schema.edge_types, pairs, strict=True) if own}
    no_edges = slice(0, 0), np.zeros(tables.num_hops, np.int64)
    for triple in {**by_triple, **asked}:
        own = _edges(tables, *by_triple.get(triple, no_edges))
        _fill(data[triple], asked.get(triple, {}), own)
    return data


def _fill(store: Any, *groups: Attributes) -> None:
    seen = set()
    for attributes in groups:
        for key, value in attributes.items():
            if key in seen:
                raise name_taken(key)
            seen.add(key)
            store[key] = value


def _vertices(batch: Batch, features: Attributes) -> list[Attributes]:
    """Return the attributes of each vertex type."""
    tables, seeds = batch._tables, batch._tables.seeds
    owned = [batch._owned(kind) for kind in range(tables.map.types)]
    vertices = [tables.map.decode(tables.map.vertices[part]) for part in owned]
    gathered = {
        name: gather_by_type(table, name, vertices, tables.schema)
        for name, table in features.items()
    }
    seed_index = batch._split_seeds(seeds.vertex_type, tables.map.types)
    seed_count = sum(map(len, seed_index))
    by_type = []
    for kind, counts in enumerate(tables.map.nodes_per_hop[batch._index].tolist()):
        own = {name: rows[kind] for name, rows in gathered.items() if rows[kind] is not None}
        own["n_id"] = framework_ids(tables, vertices[kind])
        own |= {"num_nodes": sum(counts), "batch_size": counts[0], "num_sampled_nodes": counts}
        if seed_count and not seeds.links:
            own["seed_index"] = as_tensor(seed_index[kind], dtype=np.int64)
        if tables.map.subgraph is not None:
            subgraph = tables.map.subgraph[owned[kind]]
            if seeds.links and seed_count:  # both ends of a pair share one subgraph
                subgraph = subgraph % (seed_count // 2)
            own["batch"] = as_tensor(subgraph, dtype=np.int64)
        by_type.append(own)
    return by_type


def _edges(tables: Tables, rows: slice | Array, counts: HostArray) -> Attributes:
    """Return the attributes of one edge type."""
    majors, minors = majors_and_minors(tables)
    edge_index = tables.xp.empty((2, int(counts.sum())), dtype=np.int64)
    edge_index[0], edge_index[1] = minors[rows], majors[rows]
    own = {"edge_index": as_tensor(edge_index, copy=False), "num_sampled_edges": counts.tolist()}
    columns = edge_attributes(tables, edge_columns(tables, rows), "e_id")
    for key in columns.keys() & {*own, "num_edges"}:
        raise name_taken(key)
    return own | columns


def _pairs(batch: Batch) -> list[Attributes]:
    """Return what is said of each edge type's seed pairs; nothing, for a type without any."""
    tables, seeds = batch._tables, batch._tables.seeds
    types = len(tables.schema.edge_types) if tables.schema else 1
    by_type: list[Attributes] = [{} for _ in range(types)]
    if not seeds.links:
        return by_type
    start, stop = seeds.offsets[batch._index : batch._index + 2].tolist()
    sources = slice(start, (start + stop) // 2)
    for kind, ends in enumerate(batch._split_seeds(seeds.edge_type, types)):
        if not len(ends) and types > 1:
            continue
        by_type[kind]["edge_label_index"] = as_tensor(ends.reshape(2, -1), dtype=np.int64)
        if seeds.label is not None:
            label = seeds.label[sources]
            if seeds.edge_type is not None:
                label = label[seeds.edge_type[sources] == kind]
            if is_numeric(label):
                label = as_tensor(tables.xp.asarray(label), "The label of the seeds")
            by_type[kind]["edge_label"] = label
    return by_type

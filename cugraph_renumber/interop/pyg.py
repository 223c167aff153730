"""A batch as the `Data` or `HeteroData` that PyG's loaders give."""

from __future__ import annotations

from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray, as_tensor
from cugraph_renumber.core.errors import Option, warn
from cugraph_renumber.interop.attributes import (
    Attributes,
    edge_attributes,
    framework_ids,
    name_taken,
    seed_attribute,
)
from cugraph_renumber.interop.features import Features
from cugraph_renumber.results.direction import check_exportable
from cugraph_renumber.results.rows_by_type import (
    Rows,
    Targets,
    majors_and_minors,
    message_rows,
    message_types,
)
from cugraph_renumber.results.tables import Tables

_COUNTS = ("num_nodes", "num_edges")  # which PyG works out, unless an attribute has the name


def to_pyg(tables: Tables, batch: int, x: Any, y: Any, exclude: Targets) -> Any:
    check_exportable(tables, "to_pyg()")
    messages = message_rows(tables, batch, exclude)
    from torch_geometric.data import Data, HeteroData

    types, seeds = tables.types, tables.seeds
    seeds_by_type = seeds.by_vertex_type(batch, types.num_vertex_types)
    features = {name: table for name, table in (("x", x), ("y", y)) if table is not None}
    nodes = _vertices(tables, batch, seeds_by_type, features)
    # An untyped graph keeps the attributes of its vertices and edges together.
    stores: dict[Any, Attributes] = dict(zip(types.vertex_names, nodes, strict=True))
    for kind, triple in enumerate(message_types(tables)):
        stores[triple] = {} if types.schema else nodes[0]
        _add(stores[triple], _edges(tables, kind, *messages[kind]))
    if seeds.links:
        for kind, ends in enumerate(seeds.by_edge_type(batch, types.num_edge_types)):
            if ends.size or types.num_edge_types == 1:
                # Pairs are questions, not messages, so their triple is never reversed.
                if (triple := types.edge_names[kind]) not in stores:
                    stores[triple] = _edges(tables, kind, slice(0, 0), [0] * tables.num_hops)
                _add(stores[triple], _pairs(tables, ends))
                _add_seed_columns(stores[triple], tables, ends[0])
    elif seeds.columns:
        for attributes, places in zip(nodes, seeds_by_type, strict=True):
            _add_seed_columns(attributes, tables, places)
    if types.schema:
        data = HeteroData()
        filled = [(data[key], attributes) for key, attributes in stores.items()]
    else:
        data = Data()
        filled = [(data.stores[0], nodes[0])]
    for store, attributes in filled:
        for key, value in attributes.items():
            store[key] = value
    return data


def _add(attributes: Attributes, more: Attributes) -> None:
    for key in attributes.keys() & more.keys():
        raise name_taken(key)
    attributes |= more


def _vertices(
    tables: Tables, batch: int, seeds_by_type: list[slice | HostArray], features: Attributes
) -> list[Attributes]:
    """Return the attributes of each vertex type."""
    vertex_map, seeds, ids = tables.map, tables.seeds, tables.map.ids(batch)
    gathered = {}
    first = vertex_map.nodes_per_hop[batch, :, 0].tolist()
    needed = [
        seeds.host_index[p] if seeds.given else slice(n)
        for p, n in zip(seeds_by_type, first, strict=True)
    ]
    for name, table in features.items():
        if not isinstance(table, Features):
            table = Features(table, name, tables.schema, many_batches=False)
        gathered[name] = table.gather(ids, needed)
    by_type = []
    for kind, counts in enumerate(vertex_map.nodes_per_hop[batch].tolist()):
        own = {name: rows[kind] for name, rows in gathered.items() if rows[kind] is not None}
        own["n_id"] = framework_ids(tables, ids[kind])
        size = _count_seeds(tables, seeds_by_type[kind]) if seeds.given else counts[0]
        own |= {"num_nodes": sum(counts), "batch_size": size, "num_sampled_nodes": counts}
        if seeds.given and not seeds.links:
            own["seed_index"] = as_tensor(seeds.local_ids(seeds_by_type[kind]), dtype=np.int64)
        if vertex_map.subgraph is not None:
            subgraph = vertex_map.subgraph[vertex_map.owned(batch, kind)]
            if seeds.links and (pairs := int(seeds.offsets[batch + 1] - seeds.offsets[batch]) // 2):
                subgraph = subgraph % pairs  # both ends of a pair share one subgraph
            own["batch"] = as_tensor(subgraph, dtype=np.int64)
        by_type.append(own)
    return by_type


def _count_seeds(tables: Tables, places: slice | HostArray) -> int:
    """Count the distinct seeds. Hop 0 also has the majors of its rows that are no seeds."""
    counts = np.bincount(tables.seeds.host_index[places])
    if (count := int(np.count_nonzero(counts))) < len(counts):
        warn(
            "Other vertices of hop 0 are sorted in among the seeds, so out[:batch_size] is not the "
            "seeds' output. Use out[data.seed_index], or renumber with ",
            Option("order", "stable"),
            ".",
        )
    return count


def _edges(tables: Tables, kind: int, rows: Rows, counts: list[int]) -> Attributes:
    """Return the attributes of one edge type."""
    majors, minors = majors_and_minors(tables)
    edge_index = tables.xp.empty((2, sum(counts)), dtype=np.int64)
    edge_index[0], edge_index[1] = minors[rows], majors[rows]
    own = {"edge_index": as_tensor(edge_index, copy=False), "num_sampled_edges": counts}
    columns = edge_attributes(tables, kind, tables.take_columns(rows, kind), "e_id")
    for key in columns.keys() & {*own, *_COUNTS}:
        raise name_taken(key)
    return own | columns


def _pairs(tables: Tables, ends: HostArray) -> Attributes:
    """Return the attributes of one edge type's seed pairs."""
    seeds = tables.seeds
    own = {"edge_label_index": as_tensor(seeds.local_ids(ends), dtype=np.int64, copy=False)}
    if seeds.label is not None:
        own["edge_label"] = seed_attribute(tables, "label", seeds.label[ends[0]])
    return own


def _add_seed_columns(store: Attributes, tables: Tables, places: slice | HostArray) -> None:
    for name, values in tables.seeds.columns.items():
        if str(name) in store or name in _COUNTS:
            warn(
                f"Column {name!r} of the seeds is not in the export, which has an attribute of "
                "that name. Rename it, or read it from batch.seed_columns."
            )
        else:
            store[str(name)] = seed_attribute(tables, name, values[places])

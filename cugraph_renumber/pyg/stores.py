"""The edges, sizes and times of a feature store and a graph store, as a PyG graph."""

from __future__ import annotations

import copy
from typing import Any

import torch
from torch_geometric.data import Data, FeatureStore, GraphStore, HeteroData, remote_backend_utils

from cugraph_renumber.core.errors import RenumberError


def structure_of(data: Any, time_attr: str | None, weight_attr: str | None) -> Data | HeteroData:
    """Return a `Data` or a `HeteroData` as it is, and for stores one with what sampling needs."""
    if isinstance(data, Data | HeteroData):
        return data
    features, edges = data if isinstance(data, tuple | list) and len(data) == 2 else (None, None)
    if not (isinstance(features, FeatureStore) and isinstance(edges, GraphStore)):
        raise RenumberError(
            "Expected a Data, a HeteroData, or a tuple of a FeatureStore and a GraphStore, not "
            f"{type(data).__name__}."
        )
    attrs, (rows, cols, _) = features.get_all_tensor_attrs(), edges.coo()
    if isinstance(rows, dict):
        graph = HeteroData()
        named = [attr.group_name for attr in attrs if isinstance(attr.group_name, str)]
        for name in sorted({*named, *(end for triple in rows for end in triple[::2])}):
            graph[name].num_nodes = remote_backend_utils.num_nodes(features, edges, name)
        for triple in rows:
            graph[triple].edge_index = torch.stack([rows[triple], cols[triple]])
    else:
        size = edges.get_all_edge_attrs()[0].size
        graph = Data(edge_index=torch.stack([rows, cols]), num_nodes=size and max(size))
    for attr in attrs:
        if attr.attr_name in (time_attr, weight_attr):
            whole = copy.copy(attr)
            whole.index = None
            store = graph[attr.group_name] if isinstance(rows, dict) else graph
            store[attr.attr_name] = features.get_tensor(whole)
    return graph

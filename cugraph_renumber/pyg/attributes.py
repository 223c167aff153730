"""Gathering a batch's large attributes, which is most of an epoch with features.

torch faults in each batch's memory page by page. NumPy asks for huge pages, which halves the time,
and copies on the calling thread alone, without the GIL.
"""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

LEAST_BYTES = 2**20  # of a batch's attribute; PyG gathers smaller ones
Gathered = dict[tuple[Any, str], Tensor]  # by type, which is None in a `Data`, and name


def gather_large(data: Any, out: Any) -> Gathered:
    """Return the batch's large `edge_index`es, and its rows of each large, plain attribute."""
    if isinstance(data, Data):
        nodes, edges = [(None, data, out.node)], [(None, data, out.edge, out.row, out.col)]
    elif isinstance(data, HeteroData):
        nodes = [
            (kind, data[kind], ids) for kind, ids in out.node.items() if kind in data.node_types
        ]
        edges = [
            (kind, data[kind], out.edge[kind], out.row[kind], out.col[kind]) for kind in out.row
        ]
    else:
        return {}
    sides = [(kind, store, ids, store.is_node_attr) for kind, store, ids in nodes]
    sides += [(kind, store, ids, store.is_edge_attr) for kind, store, ids, _, _ in edges]
    gathered = {
        (kind, name): _gather(value, ids)
        for kind, store, ids, belongs in sides
        for name, value in store.to_dict().items()
        if name != "edge_index" and ids is not None and _is_large(value, ids)
        if belongs(name) and data.__cat_dim__(name, value, store) == 0
    }
    for kind, store, _, src, dst in edges:
        # After stacking these, torch's threads would spin on the cores that the sampler needs.
        if "edge_index" in store and "adj_t" not in store and src.nbytes >= LEAST_BYTES // 8:
            gathered[kind, "edge_index"] = torch.from_numpy(np.stack([src.numpy(), dst.numpy()]))
    return gathered


def without(data: Any, out: Any, gathered: Gathered) -> tuple[Any, Any]:
    """Return views of a graph and a sample that leave PyG nothing to copy of what is gathered."""
    data, out = copy.copy(data), copy.copy(out)
    for kind, name in gathered:
        if name != "edge_index":
            store = data if kind is None else data[kind]
            store[name] = store[name][:, :0]
        elif kind is None:
            out.row = out.col = out.row[:0]
        else:
            nothing = {kind: out.row[kind][:0]}
            out.row, out.col = out.row | nothing, out.col | nothing
    return data, out


def attach(batch: Any, gathered: Gathered) -> Any:
    for (kind, name), rows in gathered.items():
        (batch if kind is None else batch[kind])[name] = rows
    return batch


def _is_large(value: Any, rows: Tensor) -> bool:
    if type(value) is not Tensor or value.ndim < 2 or value.layout != torch.strided:
        return False
    plain = value.is_cpu and value.is_contiguous() and not (value.requires_grad or value.is_conj())
    return plain and not value.is_quantized and value[:1].nbytes * len(rows) >= LEAST_BYTES


def _gather(table: Tensor, rows: Tensor) -> Tensor:
    raw = table.view(len(table), -1).view(torch.uint8).numpy().take(rows.numpy(), axis=0)
    return torch.from_numpy(raw).view(table.dtype).view(len(rows), *table.shape[1:])

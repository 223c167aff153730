"""Gathering a batch's large attributes ahead of PyG, which is most of an epoch with features.

torch would fault in each batch's memory page by page, and wait for each row's cache misses. Here
memory is reused, and a kernel prefetches the rows, on the calling thread without the GIL.
"""

from __future__ import annotations

import copy
import weakref
from collections import defaultdict, deque
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import uint64 as u64
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from cugraph_renumber.engines.cpu.compiling import frozen, kernel
from cugraph_renumber.engines.cpu.intrinsics import prefetch_far

LEAST_BYTES = 2**20  # of a batch's attribute; PyG gathers smaller ones
AHEAD_BYTES, CACHE_LINE = 2048, 64


class Gathered(NamedTuple):
    """A batch's part of one attribute."""

    kind: Any  # the vertex or edge type, or None in a `Data`
    name: str
    part: Tensor
    table: Tensor | None = None  # what it was read from, unless it is an `edge_index`
    version: int = 0  # torch's count of the table's changes in place, before that


class Buffers:
    """The memory of batches that are gone. New memory would have to be mapped and cleared."""

    def __init__(self) -> None:
        self._free: dict[Any, deque[np.ndarray]] = defaultdict(lambda: deque(maxlen=2))

    def empty(self, key: Any, rows: int, width: int) -> np.ndarray:
        """Return bytes that are reused for `key` once nothing refers to this very array."""
        free, size = self._free[key], rows * width
        try:
            whole = free.pop()
        except IndexError:
            whole = np.empty(0, np.uint8)
        if not size <= len(whole) <= 2 * size:
            whole = np.empty(size + size // 8, np.uint8)
        array = whole[:size].reshape(rows, width)
        # The reference is weak, so that a batch that outlives its epoch holds no other's memory.
        weakref.finalize(array, _give_back, weakref.ref(free), whole)
        return array


def _give_back(home: weakref.ref[deque[np.ndarray]], whole: np.ndarray) -> None:
    if (free := home()) is not None:
        free.append(whole)


def gather_large(data: Any, out: Any, buffers: Buffers) -> list[Gathered]:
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
        return []
    sides = [(kind, store, ids, store.is_node_attr) for kind, store, ids in nodes]
    sides += [(kind, store, ids, store.is_edge_attr) for kind, store, ids, _, _ in edges]
    gathered = [
        _gather(kind, name, value, ids, buffers)
        for kind, store, ids, belongs in sides
        for name, value in store.to_dict().items()
        if name != "edge_index" and ids is not None and _is_large(value, ids)
        if belongs(name) and data.__cat_dim__(name, value, store) == 0
    ]
    for kind, store, _, src, dst in edges:
        # After stacking these, torch's threads would spin on the cores that the sampler needs.
        if "edge_index" in store and "adj_t" not in store and src.nbytes >= LEAST_BYTES // 8:
            ends = torch.from_numpy(np.stack([src.numpy(), dst.numpy()]))
            gathered.append(Gathered(kind, "edge_index", ends))
    return gathered


def filter_rest(loader: Any, out: Any, gathered: list[Gathered]) -> Any:
    """Return the loader's batch. PyG builds it from views that leave out what is gathered."""
    gathered = [each for each in gathered if _is_current(loader.data, each)]
    if not gathered:
        return loader.filter_fn(out)
    view = copy.copy(loader)
    view.data, view.transform = copy.copy(loader.data), None
    for kind, name, _, table, _ in gathered:
        if table is not None:
            _store(view.data, kind)[name] = table[:, :0]
        elif kind is None:
            out.row = out.col = out.row[:0]
        else:
            out.row[kind] = out.col[kind] = out.row[kind][:0]
    batch = view.filter_fn(out)
    for each in gathered:
        _store(batch, each.kind)[each.name] = each.part
    return batch if loader.transform is None else loader.transform(batch)


def _store(data: Any, kind: Any) -> Any:
    return data if kind is None else data[kind]


def _is_current(data: Any, gathered: Gathered) -> bool:
    """A training loop may write to the graph's tensors, as with historical embeddings."""
    kind, name, _, table, version = gathered
    if table is None:
        return True
    store = _store(data, kind)
    return name in store and store[name] is table and table._version == version


def _is_large(value: Any, rows: Tensor) -> bool:
    if type(value) is not Tensor or value.ndim < 2 or value.layout != torch.strided:
        return False
    if value.requires_grad or value.is_conj() or value.is_quantized or value.is_inference():
        return False
    return value.is_cpu and value.is_contiguous() and value[:1].nbytes * len(rows) >= LEAST_BYTES


def _gather(kind: Any, name: str, table: Tensor, rows: Tensor, buffers: Buffers) -> Gathered:
    version, places = table._version, frozen(rows.numpy())
    if places.max() >= len(table):
        raise IndexError(f"{name!r} has {len(table):,} rows, but row {places.max():,} is needed.")
    flat = table.as_strided([table.numel()], [1])  # a dimension of size 1 may have any stride
    raw = flat.view(torch.uint8).numpy().reshape(len(table), -1)
    out = buffers.empty((kind, name), len(rows), raw.shape[1])
    _copy_rows(frozen(raw), places, out)
    part = torch.from_numpy(out).view(table.dtype).view(len(rows), *table.shape[1:])
    return Gathered(kind, name, part, table, version)


@kernel
def _copy_rows(table: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    width = table.shape[1]
    ahead = min(AHEAD_BYTES // width + 1, 32)
    for i in range(len(rows)):
        later = table[rows[min(i + ahead, len(rows) - 1)]]
        for byte in range(0, min(width, AHEAD_BYTES) + CACHE_LINE - 1, CACHE_LINE):
            prefetch_far(later, u64(min(byte, width - 1)))
        source, target = table[rows[i]], out[i]
        for byte in range(width):
            target[byte] = source[byte]

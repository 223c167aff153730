"""A batch's part of a sparse `adj_t`, in the layout that the graph has it in."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.sampling.pyg_graphs import sparse_entries

# For each `adj_t` that has an `edge_index` beside it: each edge's entry, and that entry's edges.
_entries = WeakIdKeyDictionary()


def is_sparse(value: Any) -> bool:
    return value.layout != torch.strided if isinstance(value, Tensor) else hasattr(value, "coo")


def cut_adjacency(store: Any, ends: Tensor, e_id: Tensor | None, size: tuple[int, int]) -> Any:
    """Return the matrix of these local edges, with `size` (destinations, sources)."""
    whole = store["adj_t"]
    if not isinstance(whole, Tensor):  # torch-sparse's SparseTensor
        values = whole.storage.value()
        values = None if values is None or e_id is None else values[e_id]
        return type(whole)(row=ends[1], col=ends[0], value=values, sparse_sizes=size)
    values = whole._values() if whole.is_sparse and not whole.is_coalesced() else whole.values()
    if e_id is None:
        values = values.new_ones((ends.shape[1], *values.shape[1:]))
    elif "edge_index" not in store:
        values = values[e_id]
    else:
        entry, shares = (own[e_id] for own in _entries_of(store["edge_index"], whole))
        # Parallel edges were summed into one entry, so each of them gets its share.
        values = (values[entry].movedim(0, -1) / shares).movedim(-1, 0).to(values.dtype)
    shape = *size, *values.shape[1:]
    part = torch.sparse_coo_tensor(ends.flip(0), values, shape, check_invariants=False).coalesce()
    return part.to_sparse(layout=whole.layout)


def _entries_of(edge_index: Tensor, whole: Tensor) -> tuple[Tensor, Tensor]:
    if whole not in _entries:
        src, dst, _ = sparse_entries(whole)
        keys, order = (dst.long() * whole.shape[1] + src).sort()
        wanted = edge_index[1].long() * whole.shape[1] + edge_index[0]
        place = torch.searchsorted(keys[:-1], wanted)
        if len(keys) < min(len(wanted), 1) or not torch.equal(keys[place], wanted):
            raise RenumberError("adj_t lacks some of the edges of edge_index. Keep one of the two.")
        _entries[whole] = order[place], place.bincount()[place]
    return _entries[whole]

"""What a sampler has indexed, so that a loader can tell whether it belongs to its data."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.sampling.pyg_graphs import sparse_entries


def origin_of(data: Any, time_attr: str | None, weight_attr: str | None) -> dict[Any, Any]:
    """Return the values that an index is made from, without copying them."""
    if not isinstance(data, Data | HeteroData):  # stores, or a `Graph`
        return dict(enumerate(data if isinstance(data, tuple | list) else [data]))
    stores = {None: data} if isinstance(data, Data) else dict(data.node_items() + data.edge_items())
    origin = {}
    for key, store in stores.items():
        edges = "edge_index" if "edge_index" in store else "adj_t"
        for name in (edges, time_attr, weight_attr):
            if name is not None and name in store:
                origin[key, name] = store[name]
    return origin


def check_origin(indexed: dict[Any, Any], given: dict[Any, Any]) -> None:
    if indexed.keys() != given.keys() or not all(_same(indexed[k], given[k]) for k in given):
        raise foreign_sampler("its edges, times or weights are not the loader's")


def foreign_sampler(cause: str) -> RenumberError:
    return RenumberError(
        Option("neighbor_sampler"),
        f" was made for other data: {cause}. Leave it out, and the loader makes its own.",
    )


def _same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if not (isinstance(first, Tensor) and isinstance(second, Tensor)):
        return False
    if first.layout != torch.strided or second.layout != torch.strided:
        return first.layout == second.layout and _same(_entries(first), _entries(second))
    return torch.equal(first, second.to(first.device))


def _entries(sparse: Tensor) -> Tensor:
    return torch.stack(sparse_entries(sparse)[:2])

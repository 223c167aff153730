"""PyG's neighbour loaders, with their arguments and batches."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace as with_fields
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch_geometric import loader as pyg_loaders
from torch_geometric.data import Data

from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.frames import read_mask
from cugraph_renumber.pyg import arguments
from cugraph_renumber.pyg.loading import Loading
from cugraph_renumber.pyg.neighbor_sampler import NeighborSampler, SubgraphKind
from cugraph_renumber.pyg.origins import foreign_sampler
from cugraph_renumber.results.messages import Targets
from cugraph_renumber.sampling.graph import Graph


class NeighborLoader(Loading, pyg_loaders.NeighborLoader):
    """`torch_geometric.loader.NeighborLoader`, which needs neither pyg-lib nor torch-sparse.

    It takes the same arguments and gives the same kind of batch. `num_workers=0` is usually the
    fastest: many small batches are then sampled at once, and large ones ahead, on threads.

    Args:
        data: As in PyG, or a `cr.Graph`, whose index is shared and which has its own times and
            weights. `n_id` is then a position in `graph.vertices`.
        input_nodes: As in PyG. For a `cr.Graph`, the seeds are keys, or a frame that has them.
        input_time: A time for each seed, one for all, or the name of a column of that frame.

    Examples:
        >>> data = Data(edge_index=torch.tensor([[1, 2, 3], [0, 0, 2]]), num_nodes=4)
        >>> [batch.n_id.tolist() for batch in NeighborLoader(data, [5, 5], [0, 2], batch_size=1)]
        [[0, 1, 2, 3], [2, 3]]
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        input_nodes: Any = None,
        input_time: Any = None,
        replace: bool = False,
        subgraph_type: SubgraphKind = "directional",
        disjoint: bool = False,
        temporal_strategy: Literal["uniform", "last"] = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: Callable[[Any], Any] | None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: Any = None,
        directed: bool = True,
        **kwargs: Any,
    ) -> None:
        mode = subgraph_type, replace, disjoint, temporal_strategy, time_attr, weight_attr
        sampler = neighbor_sampler or NeighborSampler(data, num_neighbors, *mode, directed=directed)
        hooks = transform, transform_sampler_output, _filters_in_workers(data, filter_per_worker)
        start = pyg_loaders.NodeLoader.__init__
        if neighbor_sampler is not None:
            _check_reused(sampler, data, time_attr, weight_attr, input_time)
        if not isinstance(sampler, NeighborSampler):
            start(self, data, sampler, _mask_as_tensor(input_nodes), input_time, *hooks, **kwargs)
            return
        graph, input_id = sampler._graph, kwargs.pop("input_id", None)
        name, seeds = arguments.split_nodes(graph, input_nodes)
        inputs = sampler._read_nodes(name, seeds, input_time, input_id, masks=True)
        ids, input_id = torch.from_numpy(inputs.ids[0]), _tensor(inputs.input_id)
        start(self, Data(), sampler, ids, inputs.time, *hooks, input_id=input_id, **kwargs)
        self.input_nodes, self.input_time = input_nodes, input_time
        self._adopt(data, inputs)

    @property
    def _sampler(self) -> Any:
        return self.node_sampler


class LinkNeighborLoader(Loading, pyg_loaders.LinkNeighborLoader):
    """`torch_geometric.loader.LinkNeighborLoader`, as `NeighborLoader` is for nodes.

    Args:
        edge_label_index: As in PyG. For a `cr.Graph`, the pairs are keys: two rows, two columns or
            a frame. An edge type alone means all its edges, each at its own time.
        edge_label: As in PyG, or the name of a column of the frame of pairs.
        edge_label_time: Likewise, or one time for all. By default the frame's column that has the
            name of the graph's times.
        exclude_targets: Leave the edges between the ends of a batch's pairs out of it, in either
            direction, unless they are earlier than the pair. False keeps them, as PyG does, and a
            list names the edge types to leave them out of.

    Examples:
        >>> data = Data(edge_index=torch.tensor([[2, 3, 1], [1, 1, 2]]), num_nodes=4)
        >>> (batch,) = LinkNeighborLoader(data, [5], torch.tensor([[2], [1]]))
        >>> batch.n_id[batch.edge_label_index].tolist(), batch.n_id[batch.edge_index].tolist()
        ([[2], [1]], [[3], [1]])
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Any = None,
        edge_label_time: Any = None,
        replace: bool = False,
        subgraph_type: SubgraphKind = "directional",
        disjoint: bool = False,
        temporal_strategy: Literal["uniform", "last"] = "uniform",
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: Callable[[Any], Any] | None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: Any = None,
        directed: bool = True,
        *,
        exclude_targets: Targets = True,
        **kwargs: Any,
    ) -> None:
        mode = subgraph_type, replace, disjoint, temporal_strategy, time_attr, weight_attr
        sampler = neighbor_sampler or NeighborSampler(
            data, num_neighbors, *mode, directed=directed, exclude_targets=exclude_targets
        )
        hooks = transform, transform_sampler_output, _filters_in_workers(data, filter_per_worker)
        options, start = (neg_sampling, neg_sampling_ratio, *hooks), pyg_loaders.LinkLoader.__init__
        if neighbor_sampler is not None:
            _check_reused(sampler, data, time_attr, weight_attr, edge_label_time)
            sampler = _excluding(sampler, exclude_targets)
        if not isinstance(sampler, NeighborSampler):
            given = edge_label_index, edge_label, edge_label_time
            start(self, data, sampler, *given, *options, **kwargs)
            return
        graph, input_id = sampler._graph, kwargs.pop("input_id", None)
        name, pairs = arguments.split_pairs(graph, data, edge_label_index)
        if pairs is None and isinstance(data, Graph):
            inputs = arguments.own_edges(graph, name, edge_label_time, edge_label, input_id)
        else:
            pairs = arguments.all_pairs(graph, data, name) if pairs is None else pairs
            inputs = arguments.pair_inputs(
                graph, name, pairs, edge_label_time, edge_label, input_id
            )
        ids, input_id = torch.from_numpy(inputs.ids), _tensor(inputs.input_id)
        given = ids, inputs.label, inputs.time
        start(self, Data(), sampler, *given, *options, input_id=input_id, **kwargs)
        self.edge_label_index = edge_label_index
        self.input_data.row, self.input_data.col = ids  # in place of PyG's copies
        # With binary negatives, PyG has added 1 to labels that count from 0.
        self._adopt(data, with_fields(inputs, label=self.input_data.label))

    @property
    def _sampler(self) -> Any:
        return self.link_sampler


def _tensor(array: np.ndarray | None) -> Tensor | None:
    return None if array is None else torch.from_numpy(array)


def _filters_in_workers(data: Any, given: bool | None) -> bool:
    """By default features are gathered in the workers, unless any are on the GPU, as in PyG."""
    if given is not None or not isinstance(data, Graph):
        return not getattr(data, "is_cuda", False) if given is None else given
    graph = data._indexed
    tables = [graph.vertex_tables(kind) for kind in range(graph.types.num_vertex_types)]
    return not any(hasattr(t, "__cuda_array_interface__") for own in tables for t in own.values())


def _check_reused(
    sampler: Any, data: Any, time_attr: str | None, weight_attr: str | None, times: Any
) -> None:
    if isinstance(sampler, NeighborSampler):
        sampler._check_belongs(data, time_attr, weight_attr)
        return
    if isinstance(data, Graph):
        raise foreign_sampler("a Graph needs this package's NeighborSampler")
    if (time_attr is not None or times is not None) and not getattr(sampler, "is_temporal", True):
        raise foreign_sampler("it has no times, so it would draw later edges")
    rows = getattr(sampler, "row_dict", None) or {None: getattr(sampler, "row", None)}
    if all(isinstance(row, Tensor) for row in rows.values()) and hasattr(data, "num_edges"):
        count = sum(map(len, rows.values()))
        if count != data.num_edges:
            raise foreign_sampler(f"it has {count:,} edges for the loader's {data.num_edges:,}")


def _excluding(sampler: Any, exclude_targets: Targets) -> Any:
    """Return a reused sampler, or a copy that shares its index, with the loader's option."""
    if isinstance(sampler, NeighborSampler):
        if sampler.exclude_targets != exclude_targets:
            sampler = copy.copy(sampler)
            sampler.exclude_targets = exclude_targets
    elif exclude_targets is not False:
        raise RenumberError(
            "Only this package's NeighborSampler can leave a batch's pairs out of its edges. Use "
            "that, or pass ",
            Option("exclude_targets", False),
            " to keep them.",
        )
    return sampler


def _mask_as_tensor(given: Any) -> Any:
    """PyG takes only a tensor for a mask, and any other for the seeds 0 and 1."""
    typed = isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[0], str)
    seeds = given[1] if typed else given
    if seeds is None or isinstance(seeds, Tensor | str) or (picked := read_mask(seeds)) is None:
        return given
    seeds = torch.tensor(np.asarray(picked), dtype=torch.int64)
    return (given[0], seeds) if typed else seeds

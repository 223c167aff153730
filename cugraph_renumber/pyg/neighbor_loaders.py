"""PyG's neighbour loaders, with this package's sampler in place of pyg-lib's."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch_geometric import loader as pyg_loaders
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler.base import SubgraphType

from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.frames import read_mask
from cugraph_renumber.pyg import gathering
from cugraph_renumber.pyg.neighbor_sampler import NeighborSampler, Output, Seeded, draw_key
from cugraph_renumber.pyg.read_ahead import Pace, read_ahead, unchanged

Subgraph: TypeAlias = SubgraphType | Literal["directional", "bidirectional", "induced"]
Prepared: TypeAlias = tuple[Output, list[gathering.Gathered]]
SMALL_EDGES = 2**13  # a batch with fewer is sampled sooner than it is handed to a thread


class _Epoch:
    """One pass, in which threads sample and gather the next batches.

    All that draws from torch's generator or runs the user's code stays on the caller's thread.
    To a `DataLoader`, which pins them, this is a sampler of samples and a dataset of batches.
    """

    def __init__(self, loader: Any, sampler: NeighborSampler) -> None:
        self.loader, self.sampler, self.buffers = loader, sampler, gathering.Buffers()
        usual = _is_pygs(loader, "filter_fn") and not loader.transform_sampler_output
        self.gathers = usual and not sampler.graph.on_device

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[Prepared]:
        if self.sampler.graph.on_device:  # CuPy's current device and stream belong to a thread
            return map(self._expand, self._seeded())
        return read_ahead(self._expand, self._seeded(), self.loader._pace, is_small=_is_small)

    def __getitem__(self, prepared: Prepared) -> Any:
        return gathering.filter_rest(self.loader, *prepared)

    def _seeded(self) -> Iterator[Seeded]:
        loader, keys = self.loader, None
        for index in loader.sampler if loader.batch_sampler is None else loader.batch_sampler:
            keys = keys or np.random.PCG64(draw_key(loader.generator))  # after a shuffle's draw
            yield loader._seed(loader.input_data[index], int(keys.random_raw()))

    def _expand(self, seeded: Seeded) -> Prepared:
        out = self.sampler.expand(seeded)
        if not self.gathers:
            return out, []
        return out, gathering.gather_large(self.loader.data, out, self.buffers)


def _is_small(prepared: Prepared) -> bool:
    out, gathered = prepared
    rows = out.row.values() if isinstance(out.row, dict) else [out.row]
    return not gathered and sum(map(len, rows)) < SMALL_EDGES


class _ReadingAhead:
    """What both loaders add to PyG's."""

    @cached_property
    def _pace(self) -> Pace:
        return Pace()

    def __iter__(self: Any) -> Iterator[Any]:
        sampler, usual = self._own_sampler, _is_pygs(self, "collate_fn")
        if sampler is None or self.num_workers or not usual:
            return super().__iter__()  # type: ignore[misc]
        epoch = _Epoch(self, sampler)
        options = {"pin_memory": self.pin_memory, "generator": self.generator}
        return iter(DataLoader(epoch, None, sampler=epoch, collate_fn=unchanged, **options))


class NeighborLoader(_ReadingAhead, pyg_loaders.NeighborLoader):
    """`torch_geometric.loader.NeighborLoader`, with the same arguments and batches.

    It needs neither pyg-lib nor torch-sparse. With `num_workers=0` threads prepare the next
    batches, which is usually the fastest. `is_sorted` is not needed: sorted edges are noticed.

    Examples:
        >>> import torch
        >>> from torch_geometric.data import Data
        >>> data = Data(edge_index=torch.tensor([[1, 2, 3], [0, 0, 2]]), num_nodes=4)
        >>> [batch.n_id.tolist() for batch in NeighborLoader(data, [5, 5], [0, 2], batch_size=1)]
        [[0, 1, 2, 3], [2, 3]]
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        input_nodes: Any = None,
        input_time: Tensor | None = None,
        replace: bool = False,
        subgraph_type: Subgraph = "directional",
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
        if neighbor_sampler is None:
            kind = _subgraph_type(subgraph_type, directed)
            neighbor_sampler = NeighborSampler(
                data,
                num_neighbors,
                kind,
                replace,
                disjoint,
                temporal_strategy,
                time_attr,
                weight_attr,
            )
        super().__init__(
            data,
            num_neighbors,
            _read_nodes(data, input_nodes),
            input_time,
            time_attr=time_attr,
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            filter_per_worker=filter_per_worker,
            neighbor_sampler=neighbor_sampler,
            **kwargs,
        )
        if sampler := self._own_sampler:
            _prepare_workers(sampler, self.num_workers)
            given = self.input_data
            sampler.read_seeds(given.input_type, given.node, given.time)

    @property
    def _own_sampler(self) -> NeighborSampler | None:
        return self.node_sampler if isinstance(self.node_sampler, NeighborSampler) else None

    def _seed(self, inputs: Any, key: int) -> Seeded:
        return self.node_sampler.seed_nodes(inputs, key)


class LinkNeighborLoader(_ReadingAhead, pyg_loaders.LinkNeighborLoader):
    """`torch_geometric.loader.LinkNeighborLoader`, as `NeighborLoader` is for nodes."""

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Tensor | None = None,
        edge_label_time: Tensor | None = None,
        replace: bool = False,
        subgraph_type: Subgraph = "directional",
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
        **kwargs: Any,
    ) -> None:
        if neighbor_sampler is None:
            kind = _subgraph_type(subgraph_type, directed)
            neighbor_sampler = NeighborSampler(
                data,
                num_neighbors,
                kind,
                replace,
                disjoint,
                temporal_strategy,
                time_attr,
                weight_attr,
            )
        super().__init__(
            data,
            num_neighbors,
            _read_pairs(data, edge_label_index),
            edge_label,
            edge_label_time,
            neg_sampling=neg_sampling,
            neg_sampling_ratio=neg_sampling_ratio,
            time_attr=time_attr,
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            filter_per_worker=filter_per_worker,
            neighbor_sampler=neighbor_sampler,
            **kwargs,
        )
        if sampler := self._own_sampler:
            _prepare_workers(sampler, self.num_workers)
            given = self.input_data
            src_type, _, dst_type = given.input_type or (None, None, None)
            sampler.read_seeds(src_type, given.row, given.time)
            sampler.read_seeds(dst_type, given.col, given.time)

    @property
    def _own_sampler(self) -> NeighborSampler | None:
        return self.link_sampler if isinstance(self.link_sampler, NeighborSampler) else None

    def _seed(self, inputs: Any, key: int) -> Seeded:
        return self.link_sampler.seed_edges(inputs, self.neg_sampling, key)


def _is_pygs(loader: Any, name: str) -> bool:
    """Whether a method is PyG's own, and not a user's that may expect its usual arguments."""
    usual = [getattr(base, name) for base in (pyg_loaders.NodeLoader, pyg_loaders.LinkLoader)]
    return getattr(getattr(loader, name), "__func__", None) in usual


def _read_nodes(data: Any, given: Any) -> Any:
    typed = isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[0], str)
    name, seeds = given if typed else (given, None) if isinstance(given, str) else (None, given)
    if isinstance(data, Data) and name is not None:
        raise RenumberError(f"input_nodes names the type {name!r}, but a Data has no types.")
    if isinstance(data, HeteroData) and name not in data.node_types:
        raise RenumberError(
            f"input_nodes must be one of the node types {data.node_types} or (node type, seeds), "
            f"but its type is {name!r}."
        )
    if seeds is None or isinstance(seeds, Tensor) or (picked := read_mask(seeds)) is None:
        return given
    ids = np.asarray(picked)
    if len(ids) and (ids.dtype.kind not in "iu" or ids.min() < 0):
        raise RenumberError(
            "input_nodes is a mask whose index does not hold node IDs. Pass mask.to_numpy() to "
            "pick by position."
        )
    ids = ids.astype(np.int64)
    # PyG takes only a tensor for a mask, and any other for the seeds 0 and 1.
    mask = torch.zeros(max(len(seeds), ids.max(initial=-1) + 1), dtype=torch.bool)
    mask[torch.from_numpy(ids)] = True
    return (name, mask) if typed else mask


def _read_pairs(data: Any, given: Any) -> Any:
    """PyG would take the first two rows of a list of pairs for their sources and destinations."""
    if isinstance(data, HeteroData) and not isinstance(given, tuple | list):
        raise RenumberError(
            "edge_label_index must be an edge type or (edge type, pairs). There are "
            f"{data.edge_types}."
        )
    pairs = given[-1] if isinstance(given, tuple | list) and given else given
    if hasattr(pairs, "shape") and (len(pairs.shape) != 2 or len(pairs) != 2):
        raise RenumberError(f"edge_label_index has shape {tuple(pairs.shape)}, but needs 2 rows.")
    return given


def _subgraph_type(given: Subgraph, directed: bool) -> Subgraph:
    if directed:
        return given
    warnings.warn("PyG has deprecated directed=False; use subgraph_type='induced'.", stacklevel=3)
    return "induced"


def _prepare_workers(sampler: NeighborSampler, workers: int) -> None:
    if workers and sampler.graph.on_device:
        raise RenumberError(
            "A graph on the GPU is sampled in the training process. Pass ",
            Option("num_workers", 0),
            ", or keep edge_index on the host.",
        )
    if workers:
        sampler.load_kernel()

"""The one sampler behind `sample_neighbors` and the loaders: an index, and its engine."""

from __future__ import annotations

from typing import Any

import numpy as np

from cugraph_renumber.core import limits, runtime
from cugraph_renumber.core.arrays import Array, HostArray, on_device
from cugraph_renumber.core.errors import Option, RenumberError, check_choice
from cugraph_renumber.core.options import Major
from cugraph_renumber.engines.cpu.cpu_sampler import CpuSampler
from cugraph_renumber.engines.indexing import build_index, layout_of, with_times, with_weights
from cugraph_renumber.engines.minibatches import Minibatches, Request
from cugraph_renumber.sampling.edge_lists import EdgeList, refuse_on_device
from cugraph_renumber.sampling.edge_values import common_dtype, ticks
from cugraph_renumber.sampling.vertex_ids import of_type


class IndexedGraph:
    """It holds on to the index and the vertex IDs of an edge list, but not to its dense edges."""

    def __init__(self, edges: EdgeList, major: Major) -> None:
        self.source, self.ids, self.types = edges.source, edges.ids, edges.ids.types
        self.major, self.schema = major, self.types.schema
        self._index_edges(edges)
        self._start_sampler()

    @property
    def on_device(self) -> bool:
        return on_device(self.index.minors)

    @property
    def nbytes(self) -> int:
        arrays = [*self.index[1:], *self._vertex_times.values(), *(self.ids.named or ())]
        return sum(array.nbytes for array in arrays if array is not None)

    @property
    def has_vertex_times(self) -> bool:
        return bool(self._vertex_times)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_sampler"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_sampler()

    def read_mode(self, disjoint: bool, temporal_strategy: str) -> tuple[bool, bool]:
        """Return a request's `disjoint` and `latest`, if this graph can be sampled so."""
        check_choice("temporal_strategy", temporal_strategy, ("uniform", "last"))
        temporal, latest = self.index.times is not None, temporal_strategy == "last"
        if disjoint and self.on_device:
            raise refuse_on_device("disjoint subgraphs")
        if latest and temporal and self.index.weights is not None:
            raise RenumberError(Option("temporal_strategy", "last"), " leaves weights no choice.")
        return bool(disjoint) or temporal, latest

    def seed_times(self, given: HostArray | None, dense: HostArray, kind: int) -> HostArray:
        """Return the times of seeds of one type, as the index has them: by default their own."""
        if given is not None:
            return ticks(given, self._time_dtype, "The seeds' times")
        if kind not in self._vertex_times:
            raise RenumberError(
                f"Temporal sampling needs a time for each seed{of_type(self.types, kind)}. Pass ",
                Option("seed_time"),
                ", or to a loader input_time=.",
            )
        return self._vertex_times[kind][dense]

    def sample(self, request: Request, threads: int | None = None) -> Minibatches:
        batches, hops = len(request.seed_counts), len(request.fanouts)
        limits.check_counts(
            batches, hops, max(self.types.num_vertex_types, self.types.num_edge_types)
        )
        if isinstance(self._sampler, CpuSampler):
            return self._sampler.sample(request, threads)
        runtime.check_device(self.index.minors, "The graph")
        with runtime.default_stream():
            return self._sampler.sample(request)

    def _start_sampler(self) -> None:
        self._sampler: Any
        if self.on_device:
            from cugraph_renumber.engines.cuda.cuda_sampler import CudaSampler  # imports numba.cuda

            self._sampler = CudaSampler(self.index)
        else:
            self._sampler = CpuSampler(self.index)

    def _index_edges(self, read: EdgeList) -> None:
        major_types, minor_types = self.types.ends(self.major)
        majors, minors = (read.src, read.dst) if self.major == "src" else (read.dst, read.src)
        layout = layout_of(self.ids.sizes + 1, major_types, minor_types)
        self.index = build_index(layout, majors, minors, read.edge_type)
        given = [*read.vertex_times.values()] if read.edge_times is None else [read.edge_times]
        self._time_dtype = dtype = common_dtype(given)
        self._vertex_times = {
            k: ticks(t, dtype, "vertex_time") for k, t in read.vertex_times.items()
        }
        if read.edge_times is not None:
            timed = np.ones(len(minor_types), bool) if read.timed is None else read.timed
            self.index = with_times(self.index, ticks(read.edge_times, dtype, "time"), timed)
        elif self._vertex_times:
            timed = np.isin(minor_types, list(self._vertex_times))
            self.index = with_times(self.index, self._minors_times(minors, read.edge_type), timed)
        if read.weights is not None:
            self.index = with_weights(self.index, read.weights)

    def _minors_times(self, minors: Array, edge_type: Array | None) -> HostArray:
        """An edge is as late as the vertex that it finds."""
        layout = self.index.layout
        tables = [
            self._vertex_times.get(k, np.zeros(n, np.int64)) for k, n in enumerate(layout.sizes)
        ]
        firsts = (layout.sizes.cumsum() - layout.sizes)[layout.minor_types]
        return np.concatenate(tables)[
            firsts[0 if edge_type is None else edge_type] + minors.astype(np.int64, copy=False)
        ]

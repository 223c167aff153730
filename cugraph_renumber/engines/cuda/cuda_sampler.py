"""Sampling on the GPU, for all batches at once.

A hop counts each major's rows, draws them, and has the CUDA engine number the minors after the
vertices that are already known. The host waits twice a hop, to count rows and vertices.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import Array, HostArray, offsets_of, to_host
from cugraph_renumber.engines.contract import Spans
from cugraph_renumber.engines.cuda import hop_kernels
from cugraph_renumber.engines.cuda.driver import CudaEngine, for_each
from cugraph_renumber.engines.cuda.hop_kernels import Frontier, Groups, HopRows
from cugraph_renumber.engines.lists import SPARE_WORDS
from cugraph_renumber.engines.minibatches import Index, Minibatches, Request, vertex_bits


class CudaSampler:
    def __init__(self, index: Index) -> None:
        self._index = index

    def sample(self, request: Request, threads: int | None = None) -> Minibatches:
        engine = CudaEngine()
        with engine.running():
            return _Call(engine, self._index, request).sample()


class _Call:
    def __init__(self, engine: CudaEngine, index: Index, request: Request) -> None:
        self.engine, self.xp, self.index, self.request = engine, engine.xp, index, request
        (batches, types), (hops, edge_types) = request.seed_counts.shape, request.fanouts.shape
        self.edge_counts = np.zeros((batches, hops, edge_types), np.int64)
        self.totals = np.zeros((batches, types, hops + 2), np.int64)  # before each hop
        self.totals[..., 1:] = request.seed_counts[..., None]
        self.seeds = self.xp.asarray(request.seeds)
        self.seed_times = None
        if request.times is not None and index.times is not None:
            self.seed_times = self.xp.asarray(request.times)
        self.bits = vertex_bits(index.layout, request)
        seeds = request.seed_counts.sum(axis=1)
        self.first_seeds = offsets_of(seeds)[:-1]
        if request.disjoint:  # no key repeats, since each seed has a subgraph
            self.repeats = np.empty(0, np.int64)
            subgraphs = np.arange(len(request.seeds)) - self.first_seeds.repeat(seeds)
            narrow = int(seeds.max(initial=1)) << self.bits <= 2**31
            keys = (subgraphs << self.bits | request.seeds).astype(np.int32 if narrow else np.int64)
        else:
            self.repeats, keys = _repeats(request), request.seeds.astype(index.minors.dtype)
            keys[self.repeats] = ~self.repeats
        self.known = self.xp.asarray(keys)

    def sample(self) -> Minibatches:
        xp, counts = self.xp, self.edge_counts
        hops = [self._expand(hop) for hop in range(counts.shape[1])]
        starts = offsets_of(counts)
        majors, minors, edges = xp.empty((3, int(starts[-1])), dtype=np.int64)
        for hop, found in enumerate(hops):
            if found is not None:
                rows, first_key = found
                sizes, targets = counts[:, hop], starts[:-1].reshape(counts.shape)[:, hop]
                in_order = offsets_of(sizes)[:-1]
                self._copy(sizes, in_order, targets, (rows.majors, majors), (rows.edges, edges))
                self._copy(sizes, first_key, targets, (rows.keys, minors))
        vertices, subgraphs = self.known.astype(np.int64), None
        if self.request.disjoint:
            subgraphs = vertices >> self.bits
            vertices &= (1 << self.bits) - 1
        if len(self.repeats):
            vertices = xp.where(vertices < 0, self.seeds[xp.maximum(~vertices, 0)], vertices)
        return Minibatches(majors, minors, edges, vertices, counts, np.diff(self.totals), subgraphs)

    def _expand(self, hop: int) -> tuple[HopRows, HostArray] | None:
        """Return a hop's rows, with local IDs for keys, and where each group's are among those."""
        xp, index, known = self.xp, self.index, self.totals[..., hop + 1]
        if (frontier := self._frontier(hop)) is None:
            return None
        counts = self._count_rows(frontier).reshape(len(known), -1)
        if not (count := int(counts.sum())):
            return None
        self.edge_counts[:, hop] = counts
        limits.check_rows(int(self.edge_counts.sum()))
        sizes, first_key = known.copy(), np.empty_like(counts)
        for edge_type, minor_type in enumerate(index.layout.minor_types):
            first_key[:, edge_type] = sizes[:, minor_type]
            sizes[:, minor_type] += counts[:, edge_type]
        limits.check_batch(int(sizes.argmax()) // sizes.shape[1], int(sizes.max()))
        offsets = offsets_of(sizes)
        first_key += offsets[:-1].reshape(sizes.shape)[:, index.layout.minor_types]
        keys = xp.empty(int(offsets[-1]), dtype=self.known.dtype)
        of_majors, edges = xp.empty((2, count), dtype=np.int64)
        rows = HopRows(of_majors, edges, keys, xp.asarray(first_key.ravel()))
        self._copy(known, offsets_of(known)[:-1], offsets[:-1], (self.known, keys))
        self._choose(frontier, rows.edges)
        moved = index.positions is not None
        graph = index.minors, index.positions if moved else index.minors, int(moved)
        for_each(
            hop_kernels.gather_rows, count, frontier, *graph, int(index.sums is not None), rows
        )
        spans = Spans(1, np.zeros_like(offsets), offsets)
        numbering = self.engine.number(keys[:0], keys[:0], keys, spans)
        self.known = numbering.vertices
        self.totals[..., hop + 2 :] = numbering.counts[:, 0].reshape(*known.shape, 1)
        return rows._replace(keys=numbering.seeds), first_key

    def _frontier(self, hop: int) -> Frontier | None:
        """Return a hop's majors, unless it has none."""
        xp, index, request, known = self.xp, self.index, self.request, self.totals[..., hop + 1]
        major_types = index.layout.major_types
        first_id = self.totals[:, major_types, 0 if request.carry_over else hop]
        sizes = (known[:, major_types] - first_id) * (request.fanouts[hop] != 0)
        if not (majors := int(sizes.sum())):
            return None
        timed = np.zeros(1, bool) if index.timed is None else index.timed
        groups = Groups(
            first_major=offsets_of(sizes)[:-1].reshape(sizes.shape),
            key=request.keys.view(np.int64)[:, None],
            edge_type=np.arange(len(major_types)),
            fanout=request.fanouts[hop],
            first_list=index.first_lists[:-1],
            sparse_lists=index.sparse_lists,
            first_named=index.first_majors[:-1],
            first_known=offsets_of(known)[:-1].reshape(known.shape)[:, major_types],
            first_id=first_id,
            first_time=np.where(timed, self.first_seeds[:, None], -1),
        )
        table = np.full((len(groups), sizes.size + 1), majors, np.int64)  # for one upload
        for row, values in zip(table, groups, strict=True):
            row[:-1].reshape(sizes.shape)[...] = values
        scalars = majors, sizes.size, hop, int(request.replace), self.bits
        starts, degrees, ends = xp.empty((3, majors + 1), dtype=np.int64)
        return Frontier(*scalars, Groups(*xp.asarray(table)), self.known, starts, degrees, ends)

    def _count_rows(self, frontier: Frontier) -> HostArray:
        """Fill in the frontier's lists and `ends`, and return each group's number of rows."""
        index, each = self.index, (frontier.majors, frontier)
        for_each(hop_kernels.find_lists, *each, index.offsets, index.majors, self.seeds)
        if self.seed_times is not None:
            latest = int(self.request.latest)
            for_each(hop_kernels.drop_future, *each, index.times, self.seed_times, latest)
        if index.sums is not None:
            for_each(hop_kernels.count_by_weight, *each, index.weights, index.sums)
        self.xp.cumsum(frontier.ends, out=frontier.ends)
        return np.diff(to_host(frontier.ends[frontier.groups.first_major]))

    def _choose(self, frontier: Frontier, places: Array) -> None:
        """Write the rows' places, except those that `gather_rows` can work out one by one."""
        xp, each, rows = self.xp, (frontier.majors, frontier), len(places)
        fanouts, weighing = (
            self.request.fanouts[frontier.hop],
            (self.index.weights, self.index.sums),
        )
        if not (fanouts > 0).any():
            return
        if self.index.sums is not None and frontier.replace:
            for_each(hop_kernels.choose_each_by_weight, rows, frontier, *weighing, places)
        elif self.index.sums is not None:
            spare = xp.empty(SPARE_WORDS * rows, dtype=np.int64)
            for_each(hop_kernels.choose_by_weight, *each, *weighing, places, spare)
        elif not frontier.replace:
            if fanouts[fanouts > 0].min() <= hop_kernels.SMALL_FANOUT:
                for_each(hop_kernels.choose_few, *each, places)
            if fanouts.max() > hop_kernels.SMALL_FANOUT:
                for_each(hop_kernels.choose_many, *each, places, xp.zeros(2 * rows, dtype=np.int64))

    def _copy(self, sizes: HostArray, sources: HostArray, targets: HostArray, *pairs: Any) -> None:
        """Copy segments of these sizes from the first array of each pair to the second."""
        plan = np.zeros((3, sizes.size + 1), np.int64)
        plan[0], plan[1, :-1], plan[2, :-1] = offsets_of(sizes), sources.ravel(), targets.ravel()
        on_device = self.xp.asarray(plan)
        for pair in pairs:
            for_each(hop_kernels.copy_segments, int(plan[0, -1]), sizes.size, on_device, *pair)


def _repeats(request: Request) -> HostArray:
    """Return the seeds that repeat an earlier one of their batch and type."""
    owner = np.arange(request.seed_counts.size).repeat(request.seed_counts.ravel())
    keys = owner * (int(request.seeds.max(initial=0)) + 1) + request.seeds
    ascending = np.sort(keys)
    if (ascending[1:] != ascending[:-1]).all():
        return keys[:0]
    return np.setdiff1d(np.arange(len(keys)), np.unique(keys, return_index=True)[1])

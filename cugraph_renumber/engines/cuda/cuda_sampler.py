"""Uniform sampling on the GPU, for all batches at once.

A hop counts each major's rows, draws them, and has the CUDA engine number the minors after the
vertices that are already known. The host waits twice a hop, to count rows and vertices.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import Array, HostArray, offsets_of, to_host
from cugraph_renumber.engines import draws
from cugraph_renumber.engines.contract import Spans
from cugraph_renumber.engines.cuda.driver import CudaEngine, for_each
from cugraph_renumber.engines.cuda.launching import Kernel
from cugraph_renumber.engines.cuda.primitives import device_function, segment_of
from cugraph_renumber.engines.minibatches import Index, Minibatches, Request

stream_of, draw = device_function(draws.stream_of), device_function(draws.draw)


class Frontier(NamedTuple):
    """A hop's majors, in a group for each batch and edge type.

    A repeated seed must keep an ID of its own, so seed i is then known as vertex `~i`.
    """

    groups: int
    hop: int
    replace: int
    offsets: Array  # the graph's
    seeds: Array
    known: Array  # the vertices so far, by batch and type
    first_major: Array  # by group, like the rest; and then the number of majors
    key: Array  # its batch's, as an int64
    edge_type: Array
    fanout: Array
    first_list: Array
    first_known: Array  # where its majors' type starts in `known`
    first_id: Array  # the local ID of its first major


class HopRows(NamedTuple):
    """A hop's rows, by group."""

    majors: Array
    edges: Array  # first the places in the lists, and then the rows of the input
    keys: Array  # by batch and type: the known vertices, and then this hop's minors
    first_key: Array  # where each group's minors start in `keys`


@device_function
def locate(frontier: Frontier, major: int) -> tuple[int, int, int, int]:
    """Return a major's group and local ID, and the start and length of its list."""
    group = segment_of(major, frontier.first_major, 1, 0, frontier.groups)
    local = frontier.first_id[group] + major - frontier.first_major[group]
    vertex = np.int64(frontier.known[frontier.first_known[group] + local])
    own = frontier.first_list[group] + (vertex if vertex >= 0 else frontier.seeds[~vertex])
    return group, local, frontier.offsets[own], frontier.offsets[own + 1] - frontier.offsets[own]


@device_function
def takes_all(frontier: Frontier, fanout: int, degree: int) -> bool:
    return degree == 0 or fanout < 0 or (degree <= fanout and not frontier.replace)


@device_function
def stream_for(frontier: Frontier, group: int) -> int:
    return stream_of(frontier.key[group], frontier.hop, frontier.edge_type[group])


@Kernel
def count_rows(majors: int, frontier: Frontier, ends: Array) -> None:
    major = cuda.grid(1)
    if major == 0:
        ends[0] = 0
    if major < majors:
        group, _, _, degree = locate(frontier, major)
        fanout = frontier.fanout[group]
        ends[major + 1] = degree if takes_all(frontier, fanout, degree) else fanout


@Kernel
def choose_distinct(majors: int, frontier: Frontier, ends: Array, places: Array) -> None:
    """Floyd's algorithm, whose steps depend on each other, with a thread for each major."""
    major = cuda.grid(1)
    if major >= majors:
        return
    group, local, _, degree = locate(frontier, major)
    fanout, first, stream = frontier.fanout[group], ends[major], stream_for(frontier, group)
    if takes_all(frontier, fanout, degree):
        return
    for step in range(fanout):
        last = degree - fanout + step
        place = np.int64(draw(stream, local, step, last + 1))
        for earlier in range(first, first + step):
            if places[earlier] == place:
                place = last
                break
        places[first + step] = place


@Kernel
def gather_rows(
    majors: int,
    frontier: Frontier,
    ends: Array,
    minors: Array,
    positions: Array,
    moved: int,
    out: HopRows,
) -> None:
    """Write a row with each thread. `positions` is read only if the index `moved` the rows."""
    row = cuda.grid(1)
    if row >= ends[majors]:
        return
    major = segment_of(row, ends, 1, 0, majors)
    group, local, start, degree = locate(frontier, major)
    place = row - ends[major]
    if not takes_all(frontier, frontier.fanout[group], degree):
        if frontier.replace:
            place = np.int64(draw(stream_for(frontier, group), local, place, degree))
        else:
            place = out.edges[row]
    out.keys[out.first_key[group] + row - ends[frontier.first_major[group]]] = minors[start + place]
    out.majors[row] = local
    out.edges[row] = positions[start + place] if moved else start + place


@Kernel
def copy_segments(count: int, plan: Array, source: Array, target: Array) -> None:
    """`plan` has three rows of `count + 1`: the segments' offsets, their sources and targets."""
    item = cuda.grid(1)
    if item < plan[count]:
        segment = segment_of(item, plan, 1, 0, count)
        within = item - plan[segment]
        from_, to = plan[count + 1 + segment], plan[2 * (count + 1) + segment]
        target[to + within] = source[from_ + within]


class CudaSampler:
    def __init__(self, index: Index) -> None:
        self._index = index

    def sample(self, request: Request) -> Minibatches:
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
        self.repeats = _repeats(request)
        known = request.seeds.astype(index.minors.dtype)
        known[self.repeats] = ~self.repeats
        self.known = self.xp.asarray(known)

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
        vertices = self.known.astype(np.int64)
        if len(self.repeats):
            vertices = xp.where(vertices < 0, self.seeds[xp.maximum(~vertices, 0)], vertices)
        return Minibatches(majors, minors, edges, vertices, counts, np.diff(self.totals))

    def _expand(self, hop: int) -> tuple[HopRows, HostArray] | None:
        """Return a hop's rows, with local IDs for keys, and where each group's are among those."""
        xp, index, known = self.xp, self.index, self.totals[..., hop + 1]
        frontier, majors = self._frontier(hop)
        if not majors:
            return None
        ends = xp.empty(majors + 1, dtype=np.int64)
        for_each(count_rows, majors, majors, frontier, ends)
        xp.cumsum(ends, out=ends)
        counts = np.diff(to_host(ends[frontier.first_major])).reshape(len(known), -1)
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
        if not self.request.replace:
            for_each(choose_distinct, majors, majors, frontier, ends, rows.edges)
        moved = index.positions is not None
        graph = index.minors, index.positions if moved else index.minors, int(moved)
        for_each(gather_rows, count, majors, frontier, ends, *graph, rows)
        spans = Spans(1, np.zeros_like(offsets), offsets)
        numbering = self.engine.number(keys[:0], keys[:0], keys, spans)
        self.known = numbering.vertices
        self.totals[..., hop + 2 :] = numbering.counts[:, 0].reshape(*known.shape, 1)
        return rows._replace(keys=numbering.seeds), first_key

    def _frontier(self, hop: int) -> tuple[Frontier, int]:
        """Return a hop's majors, and how many they are."""
        request, layout, known = self.request, self.index.layout, self.totals[..., hop + 1]
        first_id = self.totals[:, layout.major_types, 0 if request.carry_over else hop]
        sizes = (known[:, layout.major_types] - first_id) * (request.fanouts[hop] != 0)
        first_known = offsets_of(known)[:-1].reshape(known.shape)[:, layout.major_types]
        keys = request.keys.view(np.int64)[:, None]
        by_group = keys, np.arange(sizes.shape[1]), request.fanouts[hop], layout.first_lists[:-1]
        table = np.zeros((7, sizes.size + 1), np.int64)
        table[0] = offsets_of(sizes)
        for row, values in zip(table[1:], (*by_group, first_known, first_id), strict=True):
            row[:-1].reshape(sizes.shape)[...] = values
        scalars = sizes.size, hop, int(request.replace)
        arrays = self.index.offsets, self.seeds, self.known, *self.xp.asarray(table)
        return Frontier(*scalars, *arrays), int(table[0, -1])

    def _copy(self, sizes: HostArray, sources: HostArray, targets: HostArray, *pairs: Any) -> None:
        """Copy segments of these sizes from the first array of each pair to the second."""
        plan = np.zeros((3, sizes.size + 1), np.int64)
        plan[0], plan[1, :-1], plan[2, :-1] = offsets_of(sizes), sources.ravel(), targets.ravel()
        on_device = self.xp.asarray(plan)
        for pair in pairs:
            for_each(copy_segments, int(plan[0, -1]), sizes.size, on_device, *pair)


def _repeats(request: Request) -> HostArray:
    """Return the seeds that repeat an earlier one of their batch and type."""
    owner = np.arange(request.seed_counts.size).repeat(request.seed_counts.ravel())
    keys = owner * (int(request.seeds.max(initial=0)) + 1) + request.seeds
    ascending = np.sort(keys)
    if (ascending[1:] != ascending[:-1]).all():
        return keys[:0]
    return np.setdiff1d(np.arange(len(keys)), np.unique(keys, return_index=True)[1])

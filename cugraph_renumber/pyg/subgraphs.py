"""Sampling many batches in one call, and cutting each one out with memory of its own."""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    as_tensor,
    expand,
    module_of,
    move,
    offsets_of,
    on_device,
    to_host,
)
from cugraph_renumber.engines.cpu.pair_search import drop_rows
from cugraph_renumber.engines.minibatches import Minibatches, Request
from cugraph_renumber.pyg.seeding import SeededBatches
from cugraph_renumber.results.targets import Copies, TargetPairs
from cugraph_renumber.sampling.indexed_graph import IndexedGraph


class Subgraph(NamedTuple):
    """One batch without its features. Each list has an entry for each vertex type or edge type."""

    n_id: list[Tensor]
    edge_index: list[Tensor]
    e_id: Sequence[Tensor | None]
    batch: list[Tensor] | None  # if disjoint: the seed or pair that each vertex was sampled for
    num_sampled_nodes: list[list[int]] | None
    num_sampled_edges: list[list[int]] | None
    metadata: tuple[Any, ...]  # as in PyG's `SamplerOutput`


class SampledBatches:
    """What one call of the sampler drew. Making it is safe on any thread.

    Args:
        induced: Take every edge among a batch's vertices, and not only the sampled ones.
        excluded: The edge types that lose the edges between the ends of a batch's pairs.
        backward: List an edge's major first, where messages otherwise flow to it.
        first_fanouts: By edge type, the most edges of a seed to keep once the targets are out.
    """

    def __init__(
        self,
        graph: IndexedGraph,
        seeded: SeededBatches,
        request: Request,
        *,
        induced: bool,
        excluded: Set[int],
        backward: bool,
        first_fanouts: HostArray | None = None,
    ) -> None:
        sample = graph.sample(request, threads=1)
        sample = _with_induced_edges(graph, sample) if induced else sample
        if seeded.groups is not None:
            sample = sample._replace(subgraphs=_pair_of_each_vertex(sample, seeded))
        if excluded and seeded.pairs is not None:
            sample = _without(sample, _target_rows(graph, sample, seeded, excluded))
        if first_fanouts is not None:
            sample = _without(sample, _spare_rows(sample, first_fanouts))
        sizes = sample.edge_counts.sum(axis=(1, 2)) + sample.vertex_counts.sum(axis=(1, 2))
        self.sizes: list[int] = sizes.tolist()  # of each batch: its edges and its vertices
        self._batches = batches = len(sample.edge_counts)
        self._vertices, self._subgraphs = sample.vertices, sample.subgraphs
        self._vertex_offsets = offsets_of(sample.vertex_counts.sum(axis=2)).tolist()
        self._vertex_types = sample.vertex_counts.shape[1]
        self._counts = (
            [(None, None)] * batches
            if induced
            else list(
                zip(
                    sample.vertex_counts.tolist(),
                    sample.edge_counts.swapaxes(1, 2).tolist(),
                    strict=True,
                )
            )
        )
        self._edges = _by_edge_type(graph, sample, backward)
        self._metadata = _Metadata(seeded, sample.vertices)

    def cut(self, batch: int) -> Subgraph:
        copy, first = self._batches > 1, batch * self._vertex_types
        bounds = self._vertex_offsets[first : first + self._vertex_types + 1]
        parts = list(map(slice, bounds, bounds[1:]))
        edge_index, e_id = [], []
        for ends, edges, offsets in self._edges:
            own = slice(offsets[batch], offsets[batch + 1])
            edge_index.append(as_tensor(ends[:, own], copy=copy))
            e_id.append(as_tensor(edges[own], copy=copy))
        subgraphs, (by_vertex_type, by_edge_type) = self._subgraphs, self._counts[batch]
        return Subgraph(
            [as_tensor(self._vertices[own], copy=copy) for own in parts],
            edge_index,
            e_id,
            None if subgraphs is None else [as_tensor(subgraphs[own], copy=copy) for own in parts],
            by_vertex_type,
            by_edge_type,
            self._metadata.of(batch),
        )


class _Metadata:
    """The batches' input IDs, times and labels. All but the first go where the graph is."""

    def __init__(self, seeded: SeededBatches, beside: Array) -> None:
        inputs, self._pairs = seeded.inputs, seeded.pairs
        self._offsets = offsets = seeded.input_offsets.tolist()
        self._input_id = np.arange(offsets[-1]) if inputs.input_id is None else inputs.input_id
        time, label = inputs.time, None
        if (pairs := seeded.pairs) is not None:
            self._pair_offsets, label = pairs.offsets.tolist(), pairs.label
            self._ends = move(pairs.ends, module_of(beside))
            time = time if time is None or pairs.triplets else time[pairs.origins]
            self._by_pair = seeded.groups is None  # how the negatives of triplets are laid out
        device = as_tensor(beside[:0]).device
        self._time, self._label = (t if t is None else t.to(device) for t in (time, label))

    def of(self, batch: int) -> tuple[Any, ...]:
        given = slice(*self._offsets[batch : batch + 2])
        input_id = torch.from_numpy(self._input_id[given].copy())
        if self._pairs is None:
            return input_id, _part(self._time, given)
        own = slice(*self._pair_offsets[batch : batch + 2])
        ends, count = as_tensor(self._ends[:, own]), len(input_id)
        if not self._pairs.triplets:
            return input_id, ends, _part(self._label, own), _part(self._time, own)
        drawn = ends[1, count:]
        amount = len(drawn) // max(count, 1)
        drawn = drawn.view(count, amount) if self._by_pair else drawn.view(amount, count).T
        return input_id, *ends[:, :count], drawn.squeeze(-1), _part(self._time, given)


def _part(tensor: Tensor | None, own: slice) -> Tensor | None:
    return None if tensor is None else tensor[own].clone()


def _by_row(sample: Minibatches, by_batch_and_edge_type: HostArray) -> Array:
    """Give each row the value of its batch and edge type."""
    values = np.broadcast_to(by_batch_and_edge_type[:, None], sample.edge_counts.shape)
    return expand(values.flatten(), offsets_of(sample.edge_counts), module_of(sample.edges))


def _rows_of_runs(starts: HostArray, offsets: HostArray, xp: Any) -> Array:
    """Return the rows of runs that begin at `starts`, and whose lengths add up to `offsets`."""
    return xp.arange(int(offsets[-1])) + expand(starts - offsets[:-1], offsets, xp)


def _count_by_run(sample: Minibatches, rows: Array) -> HostArray:
    """Count some ascending rows by batch, hop and edge type."""
    xp = module_of(rows)
    bounds = to_host(xp.searchsorted(rows, xp.asarray(offsets_of(sample.edge_counts))))
    return np.diff(bounds).reshape(sample.edge_counts.shape)


def _with_induced_edges(graph: IndexedGraph, sample: Minibatches) -> Minibatches:
    """Take every edge of the sample's vertices, and keep those that find nothing new."""
    sizes, minor_types = sample.vertex_counts.sum(axis=2), graph.index.layout.minor_types
    everything, keys = np.full((1, len(minor_types)), -1), np.zeros(len(sizes), np.uint64)
    whole = graph.sample(Request(to_host(sample.vertices), sizes, everything, keys), threads=1)
    inside = whole.minors < _by_row(whole, sizes[:, minor_types])
    rows = module_of(inside).flatnonzero(inside)
    return sample._replace(
        majors=whole.majors[rows],
        minors=whole.minors[rows],
        edges=whole.edges[rows],
        edge_counts=_count_by_run(whole, rows),
    )


def _pair_of_each_vertex(sample: Minibatches, seeded: SeededBatches) -> Array:
    assert seeded.groups is not None
    xp, seed = module_of(sample.vertices), sample.subgraphs
    if len(sample.edge_counts) > 1:
        first_seeds = offsets_of(seeded.seed_counts.sum(axis=1))[:-1]
        seed = seed + expand(first_seeds, offsets_of(sample.vertex_counts.sum(axis=(1, 2))), xp)
    return move(seeded.groups, xp)[seed]


def _target_rows(
    graph: IndexedGraph, sample: Minibatches, seeded: SeededBatches, excluded: Set[int]
) -> Array:
    """Return the rows that join the ends of a pair, unless they are earlier than it."""
    assert seeded.pairs is not None
    xp, layout, pairs = module_of(sample.edges), graph.index.layout, seeded.pairs
    offsets = offsets_of(sample.vertex_counts.sum(axis=2))
    firsts = offsets[:-1].reshape(sample.vertex_counts.shape[:2])
    ends = pairs.ends + firsts[:, list(seeded.inputs.kinds)].repeat(np.diff(pairs.offsets), 0).T
    runs = np.empty((*sample.edge_counts.shape, 3), np.int64)
    runs[..., 0] = sample.edge_counts.cumsum().reshape(sample.edge_counts.shape)
    runs[..., 1] = firsts[:, None, layout.major_types]
    runs[..., 2] = firsts[:, None, layout.minor_types]
    ticks = seeded.inputs.ticks if graph.has_edge_times else None
    targets = TargetPairs(
        len(sample.vertices),
        move(np.ascontiguousarray(ends), xp),
        None if ticks is None else move(ticks[pairs.origins], xp),
        None if sample.subgraphs is None else Copies(sample.vertices, offsets, sample.subgraphs),
    )
    rows = targets.find(
        sample.majors,
        sample.minors,
        runs.reshape(-1, 3),
        lambda own: graph.edge_ticks(sample.edges[own]),
    )
    if len(excluded) == len(layout.major_types):
        return rows
    chosen = np.isin(np.arange(len(layout.major_types)), list(excluded))
    return rows[_by_row(sample, chosen[None])[rows]]


def _spare_rows(sample: Minibatches, fanouts: HostArray) -> Array:
    """Return the first hop's rows that are followed by a whole fan-out of their seed's."""
    xp, counts = module_of(sample.edges), sample.edge_counts
    starts = offsets_of(counts)[:-1].reshape(counts.shape)[:, 0].ravel()
    offsets = offsets_of(np.where(fanouts > 0, counts[:, 0] - fanouts, 0).clip(0))
    rows = _rows_of_runs(starts, offsets, xp)
    ahead = expand(np.tile(fanouts, len(counts)), offsets, xp)
    return rows[xp.flatnonzero(sample.majors[rows] == sample.majors[rows + ahead])]


def _without(sample: Minibatches, rows: Array) -> Minibatches:
    """Drop these rows in place. Targets are mostly among the first, so the earlier rows move up."""
    if not (count := len(rows)):
        return sample
    columns = sample.majors, sample.minors, sample.edges
    if on_device(rows):
        xp, end = module_of(rows), int(rows[-1]) + 1
        stays = xp.ones(end, dtype=bool)
        stays[rows] = False
        kept = xp.flatnonzero(stays)
        for column in columns:
            column[count:end] = column[kept]
    else:
        drop_rows(*columns, np.ascontiguousarray(rows))
    return sample._replace(
        majors=sample.majors[count:],
        minors=sample.minors[count:],
        edges=sample.edges[count:],
        edge_counts=sample.edge_counts - _count_by_run(sample, rows),
    )


def _by_edge_type(
    graph: IndexedGraph, sample: Minibatches, backward: bool
) -> list[tuple[Array, Array, list[int]]]:
    """Return each edge type's `edge_index` and `e_id` for all batches, and their offsets."""
    counts, xp = sample.edge_counts, module_of(sample.edges)
    ends = [sample.majors, sample.minors] if backward else [sample.minors, sample.majors]
    starts, found = offsets_of(counts)[:-1].reshape(counts.shape), []
    for kind in range(counts.shape[2]):
        if counts.shape[2] == 1:
            edge_index, rows = xp.stack(ends), sample.edges
        else:
            runs = starts[..., kind].ravel(), counts[..., kind].ravel()
            edge_index, rows = _take_runs(ends, *runs), _take_runs([sample.edges], *runs)[0]
        offsets = offsets_of(counts[..., kind].sum(axis=1)).tolist()
        found.append((edge_index, graph.edge_ids(rows, kind), offsets))
    return found


def _take_runs(columns: list[Array], starts: HostArray, sizes: HostArray) -> Array:
    """Join the same runs of each column, into one row of a matrix each."""
    xp, offsets = module_of(columns[0]), offsets_of(sizes)
    joined = xp.empty((len(columns), int(offsets[-1])), dtype=np.int64)
    if not offsets[-1]:
        return joined
    if on_device(joined):  # a few launches, however many the runs are
        rows = _rows_of_runs(starts, offsets, xp)
        return xp.stack([column[rows] for column in columns])
    runs = list(map(slice, starts[sizes > 0].tolist(), (starts + sizes)[sizes > 0].tolist()))
    for column, out in zip(columns, joined, strict=True):
        np.concatenate([column[run] for run in runs], out=out)
    return joined

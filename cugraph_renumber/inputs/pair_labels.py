"""Disjoint link samples whose rows are labelled by pair, as PyG labels them.

PyG grows a subgraph from each end of each pair, negative pairs included. It then labels the rows
with their seed's position modulo the number of positive pairs, so that several subgraphs share a
label. Walking out from the seeds, hop by hop, tells them apart again, by one rule: the copies of a
vertex that share a label take turns, each with equally many adjacent rows of each edge type. Rows
that break it are refused.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, count_values, invert, module_of, to_host
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.inputs.rows import RowPlacement
from cugraph_renumber.inputs.seeds import Seeds


class _Edges(NamedTuple):
    batch: Array  # a place among the seeds' batches
    label: Array
    hop: Array
    kind: Array
    major: Array  # dense codes of (type, ID)
    minor: Array

    def take(self, rows: Array) -> _Edges:
        return _Edges(*(column[rows] for column in self))


def seed_of_each_row(
    labels: Array,
    rows: RowPlacement,
    ids: tuple[Array, Array, HostArray],
    seeds: Seeds,
    options: Options,
) -> Array:
    """Return the position of each row's seed in its batch. `ids` are src, dst and the seeds.

    Labels that already are such positions come back as they are. So do those that are no pairs'
    either, which contradict the seeds.
    """
    xp = module_of(labels)
    batch, order, sizes = _batches(rows, seeds, len(ids[2]), xp)
    starts = sizes.cumsum() - sizes
    label = labels.astype(np.int64)
    if ((label < 0) | (label >= xp.asarray(sizes)[batch])).any():
        return labels
    hop, kind = (xp.zeros_like(label) if c is None else c for c in (rows.hop, rows.edge_type))
    major, minor = ids[:2] if options.major == "src" else ids[1::-1]
    major_type, minor_type = (xp.asarray(ends) for ends in options.types.ends(options.major))
    seed_type = np.zeros(len(order), np.int32) if seeds.vertex_type is None else seeds.vertex_type
    seed_ids, seed_type = xp.asarray(ids[2][order]), xp.asarray(seed_type[order])

    first = xp.flatnonzero(hop == 0)
    claimed = xp.asarray(starts)[batch[first]] + label[first]
    wrong = (seed_ids[claimed] != major[first]) | (seed_type[claimed] != major_type[kind[first]])
    if not wrong.any():
        return labels
    by_pair = to_host(count_values(batch[first][wrong], len(sizes))) > 0

    codes = xp.unique(xp.concatenate([major, minor, seed_ids]), return_inverse=True)[1]
    types = xp.concatenate([major_type[kind], minor_type[kind], seed_type])
    codes = codes.astype(np.int64) * options.types.num_vertex_types + types
    edges = _Edges(batch, label, hop, kind, codes[: len(hop)], codes[len(hop) : 2 * len(hop)])
    walk = _Walk(codes[2 * len(hop) :], sizes, int(codes.max()) + 1)

    positives = sizes // 2
    if seeds.label is not None and seeds.label.ndim == 1 and seeds.label.dtype.kind in "biuf":
        positives = np.bincount(walk.batch, seeds.label[order] > 0, len(sizes)).astype(int) // 2
    periods = np.zeros(len(sizes), np.int64)
    for pairs in (sizes // 2, positives):
        fits = by_pair & (periods == 0) & walk.starts_at_seeds(edges.take(first), pairs)
        periods[fits] = pairs[fits]
    chosen = xp.flatnonzero(xp.asarray(periods)[batch] > 0)
    if not len(chosen):
        return labels
    owners, unclear = walk.owners(edges.take(chosen), periods)
    if options.check and unclear.any():
        row = int(chosen[unclear].min())
        raise RenumberError(
            f"The rows are labelled by pair, but row {row} cannot be traced to one end of its "
            "pair. Label each row with the position of its seed, all sources before all "
            "destinations, in the column of ",
            Option("disjoint"),
            ".",
        )
    traced = count_values(batch[chosen[unclear]], len(sizes))[batch[chosen]] == 0
    label[chosen[traced]] = owners[traced]
    return label


def _batches(
    rows: RowPlacement, seeds: Seeds, count: int, xp: Any
) -> tuple[Array, Array, HostArray]:
    """Return each row's batch, the order that groups the seeds by batch, and how many each has.

    A last batch, without seeds, stands for all that the seeds do not name.
    """
    named = rows.named_batches
    if named is None or rows.batch is None:
        return xp.zeros(rows.count, dtype=np.int64), np.arange(count), np.array([count])
    named = named if seeds.sizes is None else named.repeat(seeds.sizes)
    batch_ids, sizes = np.unique(named, return_counts=True)
    batch_ids = xp.asarray(batch_ids)
    batch = xp.minimum(xp.searchsorted(batch_ids, rows.batch), len(sizes) - 1)
    batch = xp.where(batch_ids[batch] == rows.batch, batch, len(sizes))
    return batch, np.argsort(named, kind="stable"), np.append(sizes, 0)


class _Walk:
    """A copy of a vertex is `seed * span + vertex`, with the seeds of all batches in one row."""

    def __init__(self, seeds: Array, sizes: HostArray, span: int) -> None:
        self.xp, self.span = module_of(seeds), span
        self.starts, self.batch = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)
        self.seeds = self.xp.arange(len(seeds), dtype=np.int64) * span + seeds

    def starts_at_seeds(self, edges: _Edges, periods: HostArray) -> HostArray:
        """Say for each batch whether the majors are seeds of their label, with this period."""
        copies = self._copies(edges, self.seeds, periods)[2]
        strangers = count_values(edges.batch[copies == 0], len(periods))
        return (to_host(strangers) == 0) & (periods > 0)

    def owners(self, edges: _Edges, periods: HostArray) -> tuple[Array, Array]:
        """Return the position of each row's seed in its batch, and for which rows it is unclear."""
        xp, starts = self.xp, self.xp.asarray(self.starts)[edges.batch]
        owner, frontier, known = starts + edges.label, self.seeds, self.seeds
        unclear = xp.zeros(len(owner), dtype=bool)
        for hop in to_host(xp.unique(edges.hop)).tolist():
            rows = xp.flatnonzero(edges.hop == hop)
            own = edges.take(rows)
            seeds, first, copies = self._copies(own, frontier, periods)
            kinds, kind = int(own.kind.max()) + 1, own.kind.astype(np.int64)
            rank, size = _rank_in_group(first * kinds + kind)
            turn, found = rank * copies // size, copies > 0
            # Rows of one turn stand together if as many other rows precede each of them.
            others = _rank_in_group(own.batch * kinds + kind)[0] - rank
            copy = (first + turn) * kinds + kind
            together = _rank_in_group(copy * len(rows) + others)[1] * copies == size
            unclear[rows] = ~found | ((copies > 1) & ~together)
            owner[rows[found]] = seeds[(first + turn)[found]]
            reached = owner[rows] * self.span + own.minor
            both = xp.concatenate([known, reached])
            new = xp.unique(both, return_index=True)[1]
            frontier = both[xp.sort(new[new >= len(known)])]
            known = xp.concatenate([known, frontier])
        return owner - starts, unclear

    def _copies(
        self, edges: _Edges, frontier: Array, periods: HostArray
    ) -> tuple[Array, Array, Array]:
        """Return the frontier's seeds, and for each row where its major's start and how many."""
        xp, starts = self.xp, self.starts[self.batch]
        shared = starts + (np.arange(len(starts)) - starts) % np.maximum(periods, 1)[self.batch]
        keys = xp.asarray(shared)[frontier // self.span] * self.span + frontier % self.span
        order = xp.argsort(keys, kind="stable")
        wanted = (xp.asarray(self.starts)[edges.batch] + edges.label) * self.span + edges.major
        first, last = (xp.searchsorted(keys[order], wanted, side=s) for s in ("left", "right"))
        return (frontier // self.span)[order], first, last - first


def _rank_in_group(keys: Array) -> tuple[Array, Array]:
    """Return each key's rank among those equal to it, and their number."""
    xp = module_of(keys)
    order = xp.argsort(keys, kind="stable")
    first, last = (xp.searchsorted(keys[order], keys, side=side) for side in ("left", "right"))
    return invert(order) - first, last - first

"""Finding the sampled edges that are a batch's own target pairs, for the exports and the loaders.

A vertex is named here by its place in a vertex map, which is ordered by batch, type and local ID.
So one call serves any number of batches, and edges of any type.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, module_of, on_device
from cugraph_renumber.engines.cpu.pair_search import search_pairs

FILTER_SPREAD = 32  # entries for each wanted value, in the table that rules most others out


class Copies(NamedTuple):
    """The vertex map of disjoint batches, in which a vertex has a copy in several subgraphs."""

    vertices: Array  # the original integer IDs
    offsets: HostArray  # where each (batch, vertex type) starts, and then the end
    groups: Array  # of each place: a number below the batch's pairs, shared by a pair's subgraphs


class TargetPairs:
    """Pairs that a model is asked to score, so that it must not be shown an edge between them.

    Args:
        size: The length of the vertex map.
        ends: 2 x n, the places of each pair's ends. Their direction does not matter.
        times: Each pair's time, if known, as numbers that compare with the edges' times.
        copies: For disjoint batches. A pair is then looked for in its own subgraphs only.

    Examples:
        >>> pairs = TargetPairs(3, np.array([[0], [1]]))
        >>> pairs.find(np.array([0, 0, 1]), np.array([1, 2, 0]), np.array([[3, 0, 0]])).tolist()
        [0, 2]
    """

    def __init__(
        self, size: int, ends: Array, times: Array | None = None, copies: Copies | None = None
    ) -> None:
        xp, ends = module_of(ends), ends.astype(np.int64, copy=False)
        places = names = ends.ravel()
        if copies is not None and ends.size:
            places, names = _copies_of(places, copies)
        # A pair's end and all of its copies have one name, and other vertices have none.
        self._names = xp.full(size, -1, dtype=np.int32 if size < 2**31 else np.int64)
        self._names[places] = names.astype(self._names.dtype)
        if times is not None:  # Of a pair that is asked at several times, the earliest is found.
            order = xp.argsort(times, kind="stable")
            ends, times = ends[:, order], times[order]
        self._pairs, self._times = ends if copies is None else self._names[ends], times

    def find(
        self,
        majors: Array,
        minors: Array,
        runs: HostArray,
        times_of: Callable[[Array], Array] | None = None,
    ) -> Array:
        """Return the ascending positions of the edges that join the ends of a pair.

        Args:
            majors: The edges' local IDs, as are `minors`.
            runs: For each run of edges of one batch and type: where it ends, and the places of
                local ID 0 among its majors and among its minors.
            times_of: Gives the times of the edges at some positions. An edge that is earlier than
                its pair is history, and is not returned.
        """
        if not len(majors) or not self._pairs.size:
            return module_of(majors).empty(0, dtype=np.int64)
        search = _search_on_device if on_device(majors) else search_pairs
        rows, pair = search(self._pairs, self._names, majors, minors, runs)
        if times_of is None or self._times is None or not len(rows):
            return rows
        return rows[~(times_of(rows) < self._times[pair])]


def _search_on_device(
    pairs: Array, names: Array, majors: Array, minors: Array, runs: HostArray
) -> tuple[Array, Array]:
    """Do what `search_pairs` does on the CPU."""
    xp, offsets = module_of(majors), np.append(0, runs[:, 0])
    first = names[majors + expand(runs[:, 1].copy(), offsets, xp)]
    second = names[minors + expand(runs[:, 2].copy(), offsets, xp)]
    rows = xp.flatnonzero((first >= 0) & (second >= 0))
    if not len(rows):
        return rows, rows

    def keys_of(one: Array, other: Array) -> Array:
        return xp.minimum(one, other).astype(np.int64) * len(names) + xp.maximum(one, other)

    wanted, keys = keys_of(pairs[0], pairs[1]), keys_of(first[rows], second[rows])
    order = xp.argsort(wanted, kind="stable")
    pair = order[xp.searchsorted(wanted[order][:-1], keys)]
    joins = xp.flatnonzero(wanted[pair] == keys)
    return rows[joins], pair[joins]


def _perhaps_among(values: Array, wanted: Array) -> Array:
    """Return the positions of all values that are wanted, and few others, faster than a search."""
    xp, mask = module_of(values), (1 << (FILTER_SPREAD * len(wanted)).bit_length()) - 1
    likely = xp.zeros(mask + 1, dtype=bool)
    likely[wanted & mask] = True
    return xp.flatnonzero(likely[values & mask])


def _copies_of(ends: Array, copies: Copies) -> tuple[Array, Array]:
    """Return the places that hold one of these ends in its own group, and one end for each."""
    xp, ids = module_of(ends), copies.vertices.astype(np.int64, copy=False)
    known, offsets = xp.sort(ids[ends]), xp.asarray(copies.offsets)
    places = _perhaps_among(ids, known)

    def keys_of(own: Array) -> Array:
        """Equal for one vertex of one batch, type and group. Ranks keep the number small."""
        owner = xp.searchsorted(offsets, own, side="right")
        vertex = xp.searchsorted(known[:-1], ids[own])
        return (owner * len(ends) + vertex) * len(ends) + copies.groups[own]

    order = xp.argsort(keys := keys_of(ends), kind="stable")
    found = order[xp.searchsorted(keys[order][:-1], wanted := keys_of(places))]
    same = (keys[found] == wanted) & (ids[ends[found]] == ids[places])
    return places[same], ends[found[same]]

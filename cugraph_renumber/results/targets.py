"""Finding the sampled edges that are a batch's own target pairs, for the exports and the loaders.

A vertex is named here by its place in a vertex map, which is ordered by batch, type and local ID.
So one call serves any number of batches, and edges of any type.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, module_of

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
        >>> pairs.find(np.array([0, 0, 1]), np.array([1, 2, 0])).tolist()
        [0, 2]
    """

    def __init__(
        self, size: int, ends: Array, times: Array | None = None, copies: Copies | None = None
    ) -> None:
        xp, ends = module_of(ends), ends.astype(np.int64, copy=False)
        self._is_end, self._stand_for = xp.zeros(size, dtype=bool), None
        places = ends.ravel()
        if copies is not None and ends.size:
            places, stand_for = _copies_of(places, copies)
            self._stand_for = xp.empty(size, dtype=np.int64)  # filled only where `_is_end`
            self._stand_for[places] = stand_for
        self._is_end[places] = True
        keys, self._times = self._keys_of(ends[0], ends[1]), None
        if times is None:
            self._keys = xp.sort(keys)
        else:  # Of a pair that is asked at several times, the earliest is the one that is found.
            order = xp.argsort(times, kind="stable")
            order = order[xp.argsort(keys[order], kind="stable")]
            self._keys, self._times = keys[order], times[order]

    def find(
        self, majors: Array, minors: Array, times_of: Callable[[Array], Array] | None = None
    ) -> Array:
        """Return the ascending positions of the edges that join the ends of a pair.

        `majors` and `minors` are places. `times_of(positions)` gives those edges' times: an edge
        that is earlier than its pair is history, and is not returned.
        """
        xp = module_of(majors)
        rows = xp.flatnonzero(self._is_end[majors])
        if self._stand_for is not None:
            rows = rows[self._is_end[minors[rows]]]
        if not len(rows):
            return rows
        keys = self._keys_of(majors[rows], minors[rows])
        likely = _perhaps_among(keys, self._keys)
        rows, keys = rows[likely], keys[likely]
        pair = xp.searchsorted(self._keys[:-1], keys)
        joins = self._keys[pair] == keys
        if times_of is not None and self._times is not None and len(rows):
            joins &= ~(times_of(rows) < self._times[pair])
        return rows[joins]

    def _keys_of(self, first: Array, second: Array) -> Array:
        if self._stand_for is not None:
            first, second = self._stand_for[first], self._stand_for[second]
        low = module_of(first).minimum(first, second).astype(np.int64, copy=False)
        # The low end times an odd number above every place, plus the high end.
        return low * ((len(self._is_end) | 1) - 1) + first + second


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

"""The numbering rule, by sorting and grouping alone. It shares no code with the engines."""

from __future__ import annotations

from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, module_of
from cugraph_renumber.tools.evidence import Evidence, Vertices

NEVER = np.iinfo(np.int64).max


def in_order_of(*keys: Array) -> Array:
    """Return the stable order of rows by int64 keys, the first of which counts most."""
    xp = module_of(keys[0])
    if not len(keys[0]):
        return xp.empty(0, dtype=np.int64)
    packed, room = 0, NEVER
    for key in keys:  # one sort, where the keys' ranges fit one integer
        low = int(key.min())
        span = int(key.max()) - low + 1
        room //= span
        if not room:
            return xp.lexsort(xp.stack(keys[::-1]))
        packed = (key - low) + packed * span
    return xp.argsort(packed, kind="stable")


def first_of_runs(*keys: Array) -> Array:
    """Flag each row that differs from the one before it."""
    opens = module_of(keys[0]).ones(len(keys[0]), dtype=bool)
    opens[1:] = False
    for key in keys:
        opens[1:] |= key[1:] != key[:-1]
    return opens


class Rule:
    """What the rule says of each distinct vertex, numbered by batch, type, ID and subgraph."""

    def __init__(self, evidence: Evidence, major: str) -> None:
        self.xp: Any = evidence.xp
        sample, xp = evidence.sample, self.xp
        mentions = [sample.src, sample.dst, evidence.seeds, evidence.map]
        fields = ("batch", "kind", "id", "subgraph")
        keys = [xp.concatenate([getattr(each, field) for each in mentions]) for field in fields]
        order = in_order_of(*keys)
        opens = first_of_runs(*(key[order] for key in keys))
        number = xp.empty(len(order), dtype=np.int64)
        number[order] = xp.cumsum(opens, dtype=np.int64) - 1
        self.vertices = Vertices(*(key[order[opens]] for key in keys))
        self.count = len(self.vertices.id)

        rows, seeds = len(sample.hop), len(evidence.seeds.id)
        self.of_src, self.of_dst = number[:rows], number[rows : 2 * rows]
        self.of_seeds, self.of_map = number[2 * rows : 2 * rows + seeds], number[2 * rows + seeds :]
        ends = (self.of_src, self.of_dst) if major == "src" else (self.of_dst, self.of_src)
        self._rows = max(rows, 1)
        row = xp.arange(rows, dtype=np.int64)
        # The least (hop, row) in each role, as hop * rows + row.
        self._as_major, self._as_minor = (self._least(v, sample.hop * rows + row) for v in ends)
        self._first_as_minor = self._least(ends[1], row)
        self._as_seed = self._least(self.of_seeds, xp.arange(seeds, dtype=np.int64))
        self.is_seed = self._as_seed != NEVER
        self.exists = self.is_seed | (self._as_major != NEVER) | (self._as_minor != NEVER)
        self._major_hop = xp.where(self._as_major == NEVER, 2**40, self._as_major // self._rows)
        self._minor_hop = xp.where(self._as_minor == NEVER, 2**40, self._as_minor // self._rows)
        self.hop = xp.where(self.is_seed, 0, xp.minimum(self._major_hop, self._minor_hop + 1))

    def keys(self, order: str, seeds_ascend: bool) -> tuple[Array, Array]:
        """Return each vertex's tier, and its rank among the ties in that tier."""
        xp, by_id = self.xp, self.xp.arange(self.count, dtype=np.int64)
        if order == "sorted":
            tier = xp.minimum(2 * self._major_hop, 2 * self._minor_hop + 1)
            return xp.where(self.is_seed, 0, tier), by_id
        if order == "stable":
            tier = self.hop
            first = xp.where(self._minor_hop + 1 == self.hop, self._as_minor, self._as_major)
            tie = first % self._rows
        else:
            tier = self._major_hop
            tie = xp.where(self._as_major == NEVER, self._first_as_minor, self._as_major)
        of_seeds = by_id if seeds_ascend else self._as_seed
        return xp.where(self.is_seed, -1, tier), xp.where(self.is_seed, of_seeds, tie)

    def _least(self, vertex: Array, values: Array) -> Array:
        order = in_order_of(vertex, values)
        first = order[first_of_runs(vertex[order])]
        least = self.xp.full(self.count, NEVER, dtype=np.int64)
        least[vertex[first]] = values[first]
        return least

"""What an engine must do, and array-library versions of the steps around it.

An engine knows nothing of frames, types or orders. Small tables (offsets, counts) are always NumPy
arrays on the host; everything with one entry per row, seed or vertex is an array of `Engine.xp`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    count_values,
    expand,
    first_true,
    invert,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.options import EngineName
from cugraph_renumber.core.schema import Schema, locate


class Runs(NamedTuple):
    """The stretches of rows with equal batch and hop, in row order."""

    starts: HostArray  # int64; the first is 0
    batch: HostArray  # in the batch column's dtype
    hop: HostArray  # not yet validated


class Spans(NamedTuple):
    """Where each batch's rows and seeds lie, once rows are grouped by batch and then hop."""

    num_hops: int  # at least 1
    row_offsets: HostArray  # int64, batches * num_hops + 1; entry b * num_hops + h starts a hop
    seed_offsets: HostArray  # int64, batches + 1

    @property
    def batch_rows(self) -> HostArray:
        return self.row_offsets[:: self.num_hops]


class Numbering(NamedTuple):
    """Each batch's keys, numbered from 0 by first appearance.

    A batch is read in spans: its seeds, hop-0 majors, hop-0 minors, hop-1 majors, and so on.
    """

    major: Array  # int32 local IDs, one per row
    minor: Array
    seeds: Array  # int32 local IDs, one per seed
    vertices: Array  # the key of each local ID, batch after batch; owns no spare memory
    counts: HostArray  # int64 (batches, 2 * num_hops + 1): how many keys each span added


class VertexTypes(NamedTuple):
    """The types of a sample's vertices, in grouped order."""

    edge_type: Array  # of each row
    seed_type: HostArray
    major_type: HostArray  # of each edge type
    minor_type: HostArray
    schema: Schema


class Engine(ABC):
    """`find_runs` and `number` are the contract. The rest may be overridden for speed."""

    name: EngineName
    xp: Any
    numbers_by_type = False  # whether `number_by_type` is worth calling

    @abstractmethod
    def find_runs(self, batch: Array | None, hop: Array | None, rows: int) -> Runs | None:
        """Cut `rows` > 0 rows into runs. The columns have any integer dtype; None is all zeros.

        If the runs do not ascend by (batch, hop), the engine may return them or None.
        """

    @abstractmethod
    def number(self, major: Array, minor: Array, seeds: Array, spans: Spans) -> Numbering:
        """Number grouped keys, which are contiguous, read-only and all int32 or all int64.

        There is at least one row or seed, but single batches and hops may be empty. Calls
        `limits.check_map` before it holds a map over that limit.
        """

    def number_by_type(
        self, major: Array, minor: Array, seeds: Array, spans: Spans, typed: VertexTypes
    ) -> Numbering | None:
        """Do `first_mistyped`, `pack`, `number`, `split_types` and `relabel` at once, on plain IDs.

        `counts` then has a row for each batch and type. This is only a shortcut: for input that it
        does not cover, bad input included, an engine returns None and the steps are taken in turn.
        """
        return None

    def running(self) -> AbstractContextManager[None]:
        """Return the context that all work on this engine's arrays is done in."""
        return nullcontext()

    def runs_ascend(self, runs: Runs) -> bool:
        """Say whether runs from `find_runs` ascend by (batch, hop)."""
        batch, hop = runs.batch, runs.hop
        later_hop = (batch[1:] == batch[:-1]) & (hop[1:] > hop[:-1])
        return bool(((batch[1:] > batch[:-1]) | later_hop).all())

    def extent(self, column: Array) -> tuple[int, int]:
        """Return the least and greatest value of a column that is not empty."""
        low, high = to_host(self.xp.stack([column.min(), column.max()])).tolist()
        return low, high

    def group_rows(self, batch: Array | None, hop: Array | None, hops: int) -> tuple[Runs, Array]:
        """Sort rows stably by (batch, hop), where 0 <= hop < `hops`.

        Return the runs of the sorted rows, and the int32 position that each row moves to.
        """
        order = None
        for column in (hop, batch):
            if column is not None:
                step = self.xp.argsort(column if order is None else column[order], kind="stable")
                order = step if order is None else order[step]
        assert order is not None
        batch, hop = (None if column is None else column[order] for column in (batch, hop))
        runs = self.find_runs(batch, hop, len(order))
        assert runs is not None
        return runs, invert(order.astype(np.int32))

    def scatter(self, column: Array, position: Array) -> Array:
        """Return the array that has `column[i]` at `position[i]`, a permutation."""
        moved = self.xp.empty(len(column), dtype=column.dtype)
        moved[position] = column
        return moved

    def gather(self, column: Array, position: Array) -> Array:
        return column[position]

    def rank_segments(self, keys: Array, offsets: HostArray) -> Array:
        """Return the int32 position of each key after a stable sort within each segment."""
        segment = expand(np.arange(len(offsets) - 1, dtype=np.int32), offsets, self.xp)
        order = self.xp.argsort(keys, kind="stable")
        return invert(order[self.xp.argsort(segment[order], kind="stable")].astype(np.int32))

    def relabel(self, local: Array, offsets: HostArray, table: Array, starts: HostArray) -> None:
        """Replace each `local[i]` in segment k by `table[starts[k] + local[i]]`, in place."""
        local[...] = table[local + expand(starts[: len(offsets) - 1], offsets, self.xp)]

    def pack(
        self, ids: Array, kinds: Array, tags: HostArray, bits: int, dtype: Any
    ) -> Array | None:
        """Return `ids << bits | tags[kinds]` as `dtype`, or None if an ID does not fit."""
        if len(ids):
            low, high = self.extent(ids)
            if max(-low - 1, high) > np.iinfo(dtype).max >> bits:
                return None
        return (ids.astype(dtype) << bits) | self.xp.asarray(tags.astype(dtype))[kinds]

    def first_mistyped(
        self, ids: Array, kinds: Array, types: HostArray, schema: Schema
    ) -> int | None:
        """Return the first i at which the global ID `ids[i]` is not of type `types[kinds[i]]`."""
        wrong = locate(schema, ids)[0] != self.xp.asarray(types)[kinds]
        return first_true(wrong) if wrong.any() else None

    def split_types(
        self, keys: Array, counts: HostArray, types: int, bits: int, dtype: Any
    ) -> tuple[Array, Array, HostArray]:
        """Partition each batch's packed keys, stably, by the type in their low `bits` bits.

        `counts[b, s]` cuts batch b's keys into groups. Return each key's int32 rank among its
        batch's keys of that type, the partitioned `keys >> bits` as `dtype`, and the counts
        by (batch, type, group).
        """
        batches, groups = counts.shape
        kind = (keys & ((1 << bits) - 1)).astype(np.int64)
        batch, group = np.divmod(np.arange(counts.size), groups)
        cell = expand(batch * types * groups + group, offsets_of(counts), self.xp) + kind * groups
        typed = to_host(count_values(cell, counts.size * types))
        typed = typed.reshape(batches, types, groups)
        position = self.rank_segments(kind, offsets_of(counts.sum(axis=1)))
        starts = self.xp.asarray(offsets_of(typed.sum(axis=2)).astype(np.int32))
        ids = self.scatter((keys >> bits).astype(dtype), position)
        return position - starts[cell // groups], ids, typed

"""The CPU sampler: threads, and the room that its kernel works in."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import offsets_of
from cugraph_renumber.engines.cpu import hash_tables
from cugraph_renumber.engines.cpu.compiling import frozen
from cugraph_renumber.engines.cpu.expansion import (
    IndexArrays,
    RequestArrays,
    SampledArrays,
    SamplingScratch,
    sample_batches,
)
from cugraph_renumber.engines.cpu.threads import in_shares, threads_for
from cugraph_renumber.engines.lists import SPARE_WORDS
from cugraph_renumber.engines.minibatches import Index, Minibatches, Request, vertex_bits

LEAST_ROOM = 4096  # rows and seeds of a batch
ROWS_PER_CALL = 2**22  # rows that a kernel call may write, unless one batch has more
DIRECT_SPREAD = 8  # a direct table may have this many entries for each row of room
BUCKET_LOAD = 3  # keys for each bucket of 5, if every row finds a new vertex
ROWS_PER_SEED = 50  # a guess, for choosing a number of threads


class CpuSampler:
    """Scratch is kept between calls. It follows the size of the batches, not of the graph."""

    def __init__(self, index: Index) -> None:
        layout, first_keys = index.layout, offsets_of(index.layout.sizes)
        self._index, self._vertices = index, int(first_keys[-1])
        by_type = index.first_lists[:-1], index.sparse_lists, index.first_majors[:-1]
        self._arrays = IndexArrays(
            frozen(index.offsets),
            frozen(index.majors),
            frozen(index.minors),
            frozen(index.minors[:0] if index.positions is None else index.positions),
            np.column_stack([layout.major_types, layout.minor_types, *by_type]),
            first_keys,
        )
        self._times = _frozen_pair(index.times, index.timed)
        self._weighing = _frozen_pair(index.weights, index.sums)
        self._spare: dict[bool, list[SamplingScratch]] = {False: [], True: []}  # by `disjoint`

    def sample(self, request: Request, threads: int | None = None) -> Minibatches:
        (batches, types), (hops, edge_types) = request.seed_counts.shape, request.fanouts.shape
        edge_counts = np.zeros((batches, hops, edge_types), np.int64)
        vertex_counts = np.empty((batches, types, hops + 1), np.int64)
        vertex_counts[:, :, 0] = request.seed_counts
        asked = RequestArrays(
            frozen(request.seeds),
            offsets_of(request.seed_counts.sum(axis=1)),
            frozen(request.fanouts),
            frozen(request.keys),
            bool(request.replace),
            bool(request.carry_over),
            bool(request.disjoint),
            vertex_bits(self._index.layout, request),
        )
        timing = None
        if self._times is not None and request.times is not None:
            timing = *self._times, frozen(request.times), bool(request.latest)
        given = self._arrays, asked, timing, self._weighing

        def fill(scratch: SamplingScratch, out: SampledArrays, first: int, last: int) -> Any:
            return sample_batches(*given, scratch, out, edge_counts, vertex_counts, first, last)

        threads = max(min(threads_for(ROWS_PER_SEED * len(request.seeds), threads), batches), 1)
        shares = in_shares(
            lambda *ends: list(self._chunks(fill, asked.disjoint, *ends)), batches, threads
        )
        chunks = [chunk for share in shares for chunk in share]
        limits.check_rows(sum(len(chunk.edges) for chunk in chunks))
        out = (
            SampledArrays(*map(np.concatenate, zip(*chunks, strict=True)))
            if chunks[1:]
            else chunks[0]
        )
        subgraphs = out.subgraphs if request.disjoint else None
        return Minibatches(
            out.majors, out.minors, out.edges, out.vertices, edge_counts, vertex_counts, subgraphs
        )

    def _chunks(
        self, fill: Callable[..., Any], disjoint: bool, first: int, last: int
    ) -> Iterator[SampledArrays]:
        """Yield these batches' arrays, in one chunk or more. A batch without room starts again."""
        spare, total = self._spare[disjoint], 0
        try:
            scratch = spare.pop()
        except IndexError:
            scratch = self._allocate(LEAST_ROOM, disjoint)
        while True:
            room = len(scratch.starts)
            size = max(room, min(room * (last - first), ROWS_PER_CALL))
            lengths = (size, size, size, size, size * disjoint)
            out = SampledArrays(*(np.empty(length, np.int64) for length in lengths))
            reached, needed, rows, vertices = fill(scratch, out, first, last)
            if reached > first or reached == last:
                used = (rows, rows, rows, vertices, vertices * disjoint)
                for array, length in zip(out, used, strict=True):
                    array.resize(length, refcheck=False)  # gives the spare end back
                limits.check_rows(total := total + rows)
                yield out
            if reached == last:
                spare.append(scratch)
                return
            if needed > room:
                limits.check_batch(reached, needed)
                scratch = self._allocate(needed + needed // 4, disjoint)
            first = reached

    def _allocate(self, room: int, disjoint: bool) -> SamplingScratch:
        types = len(self._index.layout.sizes)
        direct = not disjoint and self._vertices <= min(DIRECT_SPREAD * room, 2**32)
        buckets = 0 if direct else room // BUCKET_LOAD
        return SamplingScratch(
            starts=np.empty(room, np.int64),
            degrees=np.empty(room, np.int64),
            found=np.empty((types, room), np.int64),
            counts=np.empty((3, types), np.int64),
            table=hash_tables.aligned_zeros(
                self._vertices if direct else buckets * hash_tables.BUCKET_WORDS
            ),
            buckets=buckets,
            numbered=np.zeros(1, np.int64),
            keys=np.empty(hash_tables.CHUNK, np.int64),
            homes=np.zeros(hash_tables.CHUNK + hash_tables.FAR, np.uint32),
            spare=np.zeros(SPARE_WORDS * room, np.int64),
        )


def _frozen_pair(one: np.ndarray | None, other: np.ndarray | None) -> tuple[np.ndarray, ...] | None:
    return None if one is None or other is None else (frozen(one), frozen(other))

"""The CPU sampler: threads, and the room that its kernel works in."""

from __future__ import annotations

from collections.abc import Iterator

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
LEAST_SPARE = 2**14  # words, whose bits serve uniform draws from a list of a million edges
ROWS_PER_SEED = 50  # a guess, for choosing a number of threads


class CpuSampler:
    """Scratch is kept between calls. It follows the size of the batches, not of the graph."""

    def __init__(self, index: Index) -> None:
        layout, first_keys = index.layout, offsets_of(index.layout.sizes)
        self._layout, self._vertices = layout, int(first_keys[-1])
        self._index = IndexArrays(
            frozen(index.offsets),
            frozen(index.majors),
            frozen(index.minors),
            _or_empty(index.positions, index.minors.dtype),
            frozen(index.first_lists),
            index.sparse_lists,
            index.first_majors,
            frozen(layout.major_types),
            frozen(layout.minor_types),
            first_keys,
        )
        self._timing = _pair(index.times, index.timed)
        self._weighing = _pair(index.weights, index.sums)
        self._spare: dict[bool, list[SamplingScratch]] = {False: [], True: []}  # by `disjoint`

    def sample(self, request: Request, threads: int | None = None) -> Minibatches:
        (batches, types), (hops, edge_types) = request.seed_counts.shape, request.fanouts.shape
        edge_counts = np.empty((batches, hops, edge_types), np.int64)
        vertex_counts = np.empty((batches, types, hops + 1), np.int64)
        vertex_counts[:, :, 0] = request.seed_counts
        asked = RequestArrays(
            frozen(request.seeds),
            offsets_of(request.seed_counts.sum(axis=1)),
            _or_empty(request.times, np.int64),
            frozen(request.fanouts),
            frozen(request.keys),
            bool(request.replace),
            bool(request.carry_over),
            bool(request.disjoint),
            bool(request.latest),
            vertex_bits(self._layout, request),
            edge_counts,
            vertex_counts,
        )
        threads = max(min(threads_for(ROWS_PER_SEED * len(request.seeds), threads), batches), 1)
        shares = in_shares(lambda *ends: list(self._chunks(asked, *ends)), batches, threads)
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

    def _chunks(self, asked: RequestArrays, first: int, last: int) -> Iterator[SampledArrays]:
        """Yield these batches' arrays, in one chunk or more. A batch without room starts again."""
        spare, total = self._spare[asked.disjoint], 0
        timing = self._timing if len(asked.times) else None
        try:
            scratch = spare.pop()
        except IndexError:
            scratch = self._allocate(LEAST_ROOM, asked.disjoint)
        while True:
            room = len(scratch.starts)
            size = max(room, min(room * (last - first), ROWS_PER_CALL))
            lengths = (size, size, size, size, size * asked.disjoint)
            out = SampledArrays(*(np.empty(length, np.int64) for length in lengths))
            reached, needed, rows, vertices = sample_batches(
                self._index, timing, self._weighing, asked, scratch, out, first, last
            )
            if reached > first or reached == last:
                used = (rows, rows, rows, vertices, vertices * asked.disjoint)
                for array, length in zip(out, used, strict=True):
                    array.resize(length, refcheck=False)  # gives the spare end back
                limits.check_rows(total := total + rows)
                yield out
            if reached == last:
                spare.append(scratch)
                return
            if needed > room:
                limits.check_batch(reached, needed)
                scratch = self._allocate(needed + needed // 4, asked.disjoint)
            first = reached

    def _allocate(self, room: int, disjoint: bool) -> SamplingScratch:
        types = len(self._index.first_keys) - 1
        direct = not disjoint and self._vertices <= min(DIRECT_SPREAD * room, 2**32)
        buckets = 0 if direct else room // BUCKET_LOAD
        return SamplingScratch(
            starts=np.empty(room, np.int64),
            degrees=np.empty(room, np.int64),
            found=np.empty((types, room), np.int64),
            totals=np.empty(types, np.int64),
            frontier=np.empty((2, types), np.int64),
            table=hash_tables.aligned_zeros(
                self._vertices if direct else buckets * hash_tables.BUCKET_WORDS
            ),
            buckets=buckets,
            numbered=np.zeros(1, np.int64),
            keys=np.empty(hash_tables.CHUNK, np.int64),
            homes=np.zeros(hash_tables.CHUNK + hash_tables.FAR, np.uint32),
            spare=np.zeros(max(SPARE_WORDS * room, LEAST_SPARE), np.int64),
        )


def _pair(one: np.ndarray | None, other: np.ndarray | None) -> tuple[np.ndarray, ...] | None:
    return None if one is None or other is None else (frozen(one), frozen(other))


def _or_empty(array: np.ndarray | None, dtype: np.typing.DTypeLike) -> np.ndarray:
    return frozen(np.empty(0, dtype) if array is None else array)

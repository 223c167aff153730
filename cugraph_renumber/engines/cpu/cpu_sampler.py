"""The CPU sampler: threads, and the room that its kernel works in."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import offsets_of
from cugraph_renumber.engines.cpu import hash_tables
from cugraph_renumber.engines.cpu.compiling import frozen
from cugraph_renumber.engines.cpu.expansion import (
    BatchArrays,
    Lists,
    SamplingScratch,
    Task,
    sample_batches,
)
from cugraph_renumber.engines.cpu.threads import in_shares, threads_for
from cugraph_renumber.engines.minibatches import Index, Minibatches, Request

LEAST_ROOM = 4096  # rows and seeds of a batch
CHUNK = 2**22  # rows that a kernel call may write, unless one batch has more
DIRECT_SPREAD = 8  # a direct table may have this many entries for each row of room
BUCKET_LOAD = 3  # keys for each bucket of 5, if every row finds a new vertex
ROWS_PER_SEED = 50  # a guess, for choosing a number of threads


class CpuSampler:
    """Scratch is kept between calls. It follows the size of the batches, not of the graph."""

    def __init__(self, index: Index) -> None:
        layout, first_keys = index.layout, offsets_of(index.layout.sizes)
        self._vertices = int(first_keys[-1])
        self._lists = Lists(
            frozen(index.offsets),
            frozen(index.minors),
            _or_empty(index.positions, index.minors.dtype),
            _or_empty(index.times, np.int32),
            _or_empty(index.weights, np.uint64),
            _or_empty(index.timed, np.bool_),
            frozen(layout.first_lists),
            frozen(layout.major_types),
            frozen(layout.minor_types),
            first_keys,
            self._vertices.bit_length(),
        )
        self._spare: dict[bool, list[SamplingScratch]] = {False: [], True: []}  # by `disjoint`

    def sample(self, request: Request, threads: int | None = None) -> Minibatches:
        (batches, types), (hops, edge_types) = request.seed_counts.shape, request.fanouts.shape
        edge_counts = np.empty((batches, hops, edge_types), np.int64)
        vertex_counts = np.empty((batches, types, hops + 1), np.int64)
        vertex_counts[:, :, 0] = request.seed_counts
        task = Task(
            frozen(request.seeds),
            offsets_of(request.seed_counts.sum(axis=1)),
            _or_empty(request.times, np.int64),
            frozen(request.fanouts),
            frozen(request.keys),
            bool(request.replace),
            request.carry_over,
            request.disjoint,
            request.latest,
            edge_counts,
            vertex_counts,
        )
        threads = max(min(threads_for(ROWS_PER_SEED * len(request.seeds), threads), batches), 1)
        shares = in_shares(lambda *ends: list(self._chunks(task, *ends)), batches, threads)
        chunks = [chunk for share in shares for chunk in share]
        limits.check_rows(sum(len(chunk.edges) for chunk in chunks))
        out = (
            BatchArrays(*map(np.concatenate, zip(*chunks, strict=True)))
            if chunks[1:]
            else chunks[0]
        )
        subgraphs = out.subgraphs if request.disjoint else None
        return Minibatches(
            out.majors, out.minors, out.edges, out.vertices, edge_counts, vertex_counts, subgraphs
        )

    def _chunks(self, task: Task, first: int, last: int) -> Iterator[BatchArrays]:
        """Yield these batches' arrays, in one chunk or more. A batch without room starts again."""
        spare, total = self._spare[task.disjoint], 0
        try:
            scratch = spare.pop()
        except IndexError:
            scratch = self._allocate(LEAST_ROOM, task.disjoint)
        while True:
            room = len(scratch.starts)
            size = max(room, min(room * (last - first), CHUNK))
            lengths = (size, size, size, size, size * task.disjoint)
            out = BatchArrays(*(np.empty(length, np.int64) for length in lengths))
            reached, needed, rows, vertices = sample_batches(
                self._lists, task, scratch, out, first, last
            )
            if reached > first or reached == last:
                used = (rows, rows, rows, vertices, vertices * task.disjoint)
                for array, length in zip(out, used, strict=True):
                    array.resize(length, refcheck=False)  # gives the spare end back
                limits.check_rows(total := total + rows)
                yield out
            if reached == last:
                spare.append(scratch)
                return
            if needed > room:
                limits.check_batch(reached, needed)
                scratch = self._allocate(needed + needed // 4, task.disjoint)
            first = reached

    def _allocate(self, room: int, disjoint: bool) -> SamplingScratch:
        types = len(self._lists.first_keys) - 1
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
            keys=np.empty(hash_tables.BLOCK, np.int64),
            homes=np.zeros(hash_tables.BLOCK + hash_tables.FAR, np.uint32),
            marks=np.zeros(len(self._lists.minors) // 64 + 1, np.uint64),
        )


def _or_empty(array: np.ndarray | None, dtype: np.typing.DTypeLike) -> np.ndarray:
    return frozen(np.empty(0, dtype) if array is None else array)

"""One thread's tables, and the choice of which kind to use."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cugraph_renumber.engines.contract import Numbering, Spans
from cugraph_renumber.engines.cpu import batches, by_type, tables
from cugraph_renumber.engines.cpu.batches import DIRECT, NARROW, WIDE

CACHE_LINE, HUGE_PAGE = 64, 2**21
MAX_STAMP = 2**32 - 1
DIRECT_SPREAD = 4  # a direct table may have this many entries for each key of the largest batch


class Job(NamedTuple):
    """What the threads share. Each writes its own batches' part of `out`."""

    major: np.ndarray
    minor: np.ndarray
    seeds: np.ndarray
    spans: Spans
    out: Numbering
    most: int  # the keys of the largest batch
    types: by_type.Types | None


class OutOfRange(Exception):
    """An ID is outside the range that its type was described with."""


class Choice(NamedTuple):
    kind: int
    low: int = 0  # the least key that the table can hold
    spread: int = 0  # the entries of a direct table


def choose_table(job: Job) -> Choice:
    """Guess the best table from a sample of the keys. The kernels notice a wrong guess."""
    if job.most < batches.TINY_KEYS:
        return Choice(WIDE)
    low, high = batches.sample_extent(job.major, job.minor, job.seeds)
    if job.types is not None:
        low, high = 0, (max(min(high, int(job.types.sizes.max())), 0) + 1) << job.types.bits
    margin = (high - low) // 8 + 64
    low = max(low - margin, 0 if low >= 0 else -(2**63))
    spread = high + margin - low
    if spread <= DIRECT_SPREAD * job.most:
        return Choice(DIRECT, low, spread)
    if job.major.itemsize == 4:
        return Choice(NARROW, -(2**31))
    return Choice(NARROW, low) if spread < 2**32 else Choice(WIDE)


def aligned_zeros(words: int) -> np.ndarray:
    """Return uint32 zeros that start on a cache line or, if there are many, fill whole huge pages.

    `np.empty` asks the system for huge pages, which `np.zeros` does not in every version.
    """
    size = 4 * words
    unit = HUGE_PAGE if size >= HUGE_PAGE else CACHE_LINE
    memory = np.empty(size + unit + -size % unit, np.uint8)
    memory = memory[-memory.ctypes.data % unit :][:size]
    memory.fill(0)
    return memory.view(np.uint32)


class Workspace:
    def __init__(self, job: Job, choice: Choice) -> None:
        self.job = job
        self.homes = np.zeros(tables.BLOCK + tables.FAR, np.uint32)
        self.heads = np.empty(tables.BLOCK, job.major.dtype)
        self.run_room = np.empty(2 * tables.BLOCK + 1, np.int32)
        self.type_room = by_type.allocate_room(job.types, job.most) if job.types else (None, None)
        self._reset(choice)

    def number(self, first: int, last: int, most: int, vertices: np.ndarray) -> int:
        """Number some batches, which have `most` keys. Return how many vertices, or FULL."""
        job, out = self.job, self.job.out
        while True:
            if self.numbered + most > MAX_STAMP:
                self._reset(self.choice)
            used = batches.number_batches(
                *(job.major, job.minor, job.seeds, job.spans.row_offsets, job.spans.seed_offsets),
                *(first, last, out.major, out.minor, out.seeds, out.counts, vertices),
                *(self.choice.kind, self.choice.low, self.table),
                *(self.tiny, self.homes, self.heads, self.run_room, self.numbered),
                *(job.types, *self.type_room),
            )
            if used == batches.OUT_OF_RANGE:
                raise OutOfRange
            self.numbered += used if used >= 0 else most
            if used != tables.MISFIT:
                return used
            self._reset(self._wider())

    def _wider(self) -> Choice:
        if self.job.major.itemsize == 4:
            return Choice(NARROW, -(2**31))
        if self.choice.kind == DIRECT:
            low = self.choice.low
            return Choice(NARROW, 0 if 0 <= low < 2**31 else max(low - 2**31, -(2**63)))
        return Choice(WIDE)

    def _reset(self, choice: Choice) -> None:
        self.choice, self.numbered = choice, 0
        if choice.kind == DIRECT:
            words = choice.spread
        else:
            words = tables.BUCKET_WORDS * (self.job.most // batches.LANES[choice.kind] + 1)
        self.table = aligned_zeros(words)
        self.tiny = np.zeros(2 * tables.TINY_SLOTS, np.uint64)

"""Sharing the batches among threads, choosing their tables, and collecting one map."""

from __future__ import annotations

import threading
from typing import NamedTuple

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.engines.contract import Numbering, Spans, VertexTypes
from cugraph_renumber.engines.cpu import batch_loop
from cugraph_renumber.engines.cpu.batch_loop import Scratch, SharedArrays, TypeTags
from cugraph_renumber.engines.cpu.compiling import frozen
from cugraph_renumber.engines.cpu.hash_tables import (
    BUCKET_WORDS,
    CHUNK,
    FAR,
    MISFIT,
    TINY_SLOTS,
    aligned_zeros,
)
from cugraph_renumber.engines.cpu.threads import spread

CHUNK_KEYS = 300_000  # batches are handed to threads in chunks of about this many keys
MAX_STAMP = 2**32 - 1
DIRECT_SPREAD = 4  # a direct table may have this many entries for each key of the largest batch

# The table for batches too large for the tiny one: a stamp for each ID, or buckets of keys.
DIRECT, NARROW, WIDE = range(3)
_LANES = (1, 8, 5)
_KEY_DTYPES = tuple(map(np.dtype, (np.uint32, np.uint32, np.uint64)))
_UNUSED = np.empty(0, np.uint32)


class OutOfRange(Exception):
    """An ID is outside the range that its type was described with."""


class NumberingJob(NamedTuple):
    columns: SharedArrays
    spans: Spans
    most: int  # the keys of the largest batch
    types: TypeTags | None  # without a thread's arrays


class Choice(NamedTuple):
    kind: int
    low: int = 0  # the least key that the table can hold
    spread: int = 0  # the entries of a direct table
    quarters: int = 4  # see `Scratch`; a real sample's batch leaves half of these slots empty


def number(
    major: np.ndarray,
    minor: np.ndarray,
    seeds: np.ndarray,
    spans: Spans,
    threads: int,
    typed: VertexTypes | None = None,
) -> Numbering:
    types = 1 if typed is None else len(typed.schema.node_types)
    batches, keys = len(spans.seed_offsets) - 1, 2 * len(major) + len(seeds)
    major_out, minor_out = np.empty(len(major), np.int32), np.empty(len(minor), np.int32)
    seeds_out = np.empty(len(seeds), np.int32)
    vertices = np.empty(_likely_vertices(spans, 0, batches), major.dtype)
    counts = np.empty((batches * types, 2 * spans.num_hops + 1), np.int64)
    given = frozen(major), frozen(minor), frozen(seeds), spans.row_offsets, spans.seed_offsets
    columns = SharedArrays(*given, major_out, minor_out, seeds_out, counts)
    ends = 2 * spans.batch_rows + spans.seed_offsets if batches > 1 else None
    most = keys if ends is None else int((ends[1:] - ends[:-1]).max())
    job = NumberingJob(columns, spans, most, typed and _type_tags(typed, major.dtype))
    if ends is None or keys <= CHUNK_KEYS:
        vertices, used = Workspace(job, choose_table(job)).number(0, batches, keys, vertices)
    else:
        vertices, used = _Collector(job, ends, vertices).run(threads)
    vertices.resize(used, refcheck=False)  # gives the spare end back, without a copy
    return Numbering(major_out, minor_out, seeds_out, vertices, counts)


def _likely_vertices(spans: Spans, first: int, last: int) -> int:
    """Return a bound that holds for real samples, where only hop-0 majors can be unreached."""
    offsets, hops = spans.row_offsets, spans.num_hops
    rows = offsets.item(last * hops) - offsets.item(first * hops)
    seeds = spans.seed_offsets.item(last) - spans.seed_offsets.item(first)
    if not seeds:
        own = offsets[first * hops : last * hops + 1]
        seeds = int((own[1::hops] - own[:-1:hops]).sum())
    return min(rows + seeds, limits.MAX_MAP) + CHUNK


def _type_tags(typed: VertexTypes, dtype: np.dtype) -> TypeTags:
    """Describe types that each have at most one range of IDs, for keys of `dtype`."""
    schema = typed.schema
    bits = (len(schema.node_types) - 1).bit_length()
    ranges = schema.node_ranges or [[(0, 2**63 - 1)]] * len(schema.node_types)
    bounds = np.array([own[0] if own else (0, 0) for own in ranges], np.int64)
    lows, stops = np.minimum(bounds, np.iinfo(dtype).max >> bits).T
    tags = (np.arange(len(lows)) - (lows << bits)).astype(dtype)
    by_kind = tags[typed.seed_type], tags[typed.major_type], tags[typed.minor_type]
    none = tags[:0]
    return TypeTags(
        frozen(typed.edge_type), *by_kind, lows.copy(), stops - lows, bits, none, none, none, none
    )


def choose_table(job: NumberingJob) -> Choice:
    """Guess the best table from a sample of the keys. The kernels notice a wrong guess."""
    if job.most < batch_loop.TINY_KEYS:
        return Choice(NARROW)  # unused
    low, high = batch_loop.sample_extent(*job.columns[:3])
    if job.types is not None:
        low, high = 0, (max(min(high, int(job.types.sizes.max())), 0) + 1) << job.types.bits
    margin = (high - low) // 8 + 64
    low = max(low - margin, 0 if low >= 0 else -(2**63))
    spread = high + margin - low
    if spread <= DIRECT_SPREAD * job.most:
        return Choice(DIRECT, low, spread)
    if job.columns.major.itemsize == 4:
        return Choice(NARROW, -(2**31))
    return Choice(NARROW, low) if spread < 2**32 else Choice(WIDE)


class Workspace:
    """One thread's tables."""

    def __init__(self, job: NumberingJob, choice: Choice) -> None:
        self.job, self.types, dtype = job, job.types, job.columns.major.dtype
        if job.types is not None:
            padded = np.zeros((2, 2**job.types.bits + 16), np.uint64)
            counted, totals = padded[:, 8:-8]  # threads share no cache line
            self.types = job.types._replace(
                keys=np.empty(CHUNK, dtype),
                found=np.empty(job.most, dtype),
                totals=totals,
                counted=counted[: len(job.types.lows)],
            )
        self._reset(choice)

    def number(
        self, first: int, last: int, keys: int, buffer: np.ndarray
    ) -> tuple[np.ndarray, int]:
        """Number batches that have so many keys. Return a buffer of vertices, and their count."""
        while True:
            if self.numbered + keys > MAX_STAMP:
                self._reset(self.choice)
            used = batch_loop.number_batches(
                self.job.columns,
                first,
                last,
                buffer,
                self.numbered,
                self.scratch,
                self.key_dtype,
                self.types,
            )
            self.numbered += used if used >= 0 else keys
            if used >= 0:
                return buffer, used
            if used == batch_loop.FULL:
                buffer = np.empty(keys, buffer.dtype)
            elif used == batch_loop.CROWDED:
                self._reset(self.choice._replace(quarters=5))
            elif used == MISFIT:
                self._reset(self._wider())
            else:
                raise OutOfRange

    def _wider(self) -> Choice:
        if self.job.columns.major.itemsize == 4:
            return Choice(NARROW, -(2**31))
        if self.choice.kind == DIRECT:
            low = self.choice.low
            return Choice(NARROW, 0 if 0 <= low < 2**31 else max(low - 2**31, -(2**63)))
        return Choice(WIDE)

    def _reset(self, choice: Choice) -> None:
        self.choice, self.numbered = choice, 0
        lanes, self.key_dtype = _LANES[choice.kind], _KEY_DTYPES[choice.kind]
        buckets = self.job.most * choice.quarters // (4 * lanes) + 1
        words = choice.spread if choice.kind == DIRECT else BUCKET_WORDS * buckets
        self.scratch = Scratch(
            aligned_zeros(words) if self.job.most >= batch_loop.TINY_KEYS else _UNUSED,
            np.zeros(2 * TINY_SLOTS, np.uint64),
            np.zeros(CHUNK + FAR, np.uint32),
            np.empty(CHUNK, self.job.columns.major.dtype),
            np.empty(2 * CHUNK + 1, np.int32),
            choice.low,
            lanes,
            choice.quarters,
        )


class _Collector:
    """Hands out chunks of batches in order, and joins their vertices in the same order.

    A chunk's place in the map is known only once all earlier chunks are done. Until then, its
    vertices wait in a buffer that later chunks use again, and which therefore stays in cache.
    """

    def __init__(self, job: NumberingJob, ends: np.ndarray, vertices: np.ndarray) -> None:
        self.job, self.ends, self.vertices, self.choice = job, ends, vertices, choose_table(job)
        cuts = ends.searchsorted(np.arange(CHUNK_KEYS, ends[-1], CHUNK_KEYS))
        self.cuts = sorted({0, *cuts.tolist(), len(ends) - 1})
        self.lock = threading.Lock()
        self.started = self.placed = self.used = 0
        self.waiting: dict[int, tuple[np.ndarray, int]] = {}
        self.spare: list[np.ndarray] = []
        self.overflow: list[np.ndarray] = []  # what follows the part that fits in the map's buffer

    def run(self, threads: int) -> tuple[np.ndarray, int]:
        spread(self._work, min(threads, len(self.cuts) - 1))
        vertices = self.vertices
        if self.overflow:
            fitted = self.used - sum(map(len, self.overflow))
            vertices = np.concatenate([vertices[:fitted], *self.overflow])
        return vertices, self.used

    def _work(self, _: int) -> None:
        workspace = None
        while True:
            with self.lock:
                chunk = self.started
                self.started += 1
                buffer = self.spare.pop() if self.spare else None
            if chunk >= len(self.cuts) - 1:
                return
            first, last = self.cuts[chunk : chunk + 2]
            likely = _likely_vertices(self.job.spans, first, last)
            if buffer is None or len(buffer) < likely:
                buffer = np.empty(likely + likely // 8, self.vertices.dtype)
            workspace = workspace or Workspace(self.job, self.choice)
            keys = int(self.ends[last] - self.ends[first])
            self._place(chunk, *workspace.number(first, last, keys, buffer))

    def _place(self, chunk: int, buffer: np.ndarray, used: int) -> None:
        vertices, ready = self.vertices, []
        with self.lock:
            self.waiting[chunk] = buffer, used
            while self.placed in self.waiting:
                buffer, used = self.waiting.pop(self.placed)
                limits.check_map(self.used + used)
                if self.overflow or self.used + used > len(vertices):
                    self.overflow.append(buffer[:used].copy())
                else:
                    ready.append((buffer, used, self.used))
                self.placed, self.used = self.placed + 1, self.used + used
        for buffer, used, start in ready:
            vertices[start : start + used] = buffer[:used]
            self.spare.append(buffer)

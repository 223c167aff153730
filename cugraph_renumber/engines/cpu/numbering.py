"""Sharing the batches among threads, and collecting their vertices into one map."""

from __future__ import annotations

import threading

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.engines.contract import Numbering, Spans, Typing
from cugraph_renumber.engines.cpu import by_type
from cugraph_renumber.engines.cpu.batches import FULL
from cugraph_renumber.engines.cpu.compiling import frozen
from cugraph_renumber.engines.cpu.tables import BLOCK
from cugraph_renumber.engines.cpu.threads import spread
from cugraph_renumber.engines.cpu.workspace import Job, Workspace, choose_table

CHUNK_KEYS = 300_000  # batches are handed to threads in chunks of about this many keys


def number(
    major: np.ndarray,
    minor: np.ndarray,
    seeds: np.ndarray,
    spans: Spans,
    threads: int,
    typing: Typing | None = None,
) -> Numbering:
    types = 1 if typing is None else len(typing.schema.node_types)
    batches, keys = len(spans.seed_offsets) - 1, 2 * len(major) + len(seeds)
    out = Numbering(
        np.empty(len(major), np.int32),
        np.empty(len(minor), np.int32),
        np.empty(len(seeds), np.int32),
        np.empty(_likely_vertices(spans, 0, batches), major.dtype),
        np.empty((batches * types, 2 * spans.num_hops + 1), np.int64),
    )
    ends = 2 * spans.batch_rows + spans.seed_offsets if batches > 1 else None
    most = keys if ends is None else int((ends[1:] - ends[:-1]).max())
    job = Job(
        frozen(major),
        frozen(minor),
        frozen(seeds),
        spans,
        out,
        most,
        typing and by_type.describe(typing, major.dtype),
    )
    if ends is None or keys <= CHUNK_KEYS:
        workspace = Workspace(job, choose_table(job))
        vertices, used = _number_chunk(workspace, 0, batches, keys, out.vertices)
    else:
        vertices, used = _Collector(job, ends).run(threads)
    vertices.resize(used, refcheck=False)  # gives the spare end back, without a copy
    return Numbering(out.major, out.minor, out.seeds, vertices, out.counts)


def _likely_vertices(spans: Spans, first: int, last: int) -> int:
    """Return a bound that holds for real samples, where only hop-0 majors can be unreached."""
    offsets, hops = spans.row_offsets, spans.num_hops
    rows = offsets.item(last * hops) - offsets.item(first * hops)
    seeds = spans.seed_offsets.item(last) - spans.seed_offsets.item(first)
    if not seeds:
        own = offsets[first * hops : last * hops + 1]
        seeds = int((own[1::hops] - own[:-1:hops]).sum())
    return min(rows + seeds, limits.MAX_MAP) + BLOCK


def _number_chunk(
    workspace: Workspace, first: int, last: int, keys: int, buffer: np.ndarray
) -> tuple[np.ndarray, int]:
    """Return `buffer`, or a larger one if it is too small, and how many vertices are in it."""
    used = workspace.number(first, last, keys, buffer)
    if used == FULL:
        buffer = np.empty(keys, buffer.dtype)
        used = workspace.number(first, last, keys, buffer)
    return buffer, used


class _Collector:
    """Hands out chunks of batches in order, and joins their vertices in the same order.

    A chunk's place in the map is known only once all earlier chunks are done. Until then, its
    vertices wait in a buffer that later chunks use again, and which therefore stays in cache.
    """

    def __init__(self, job: Job, ends: np.ndarray) -> None:
        self.job, self.ends, self.choice = job, ends, choose_table(job)
        cuts = ends.searchsorted(np.arange(CHUNK_KEYS, ends[-1], CHUNK_KEYS))
        self.cuts = sorted({0, *cuts.tolist(), len(ends) - 1})
        self.lock = threading.Lock()
        self.started = self.placed = self.used = 0
        self.waiting: dict[int, tuple[np.ndarray, int]] = {}
        self.spare: list[np.ndarray] = []
        self.overflow: list[np.ndarray] = []  # what follows the part that fits in the map's buffer

    def run(self, threads: int) -> tuple[np.ndarray, int]:
        spread(self._work, min(threads, len(self.cuts) - 1))
        vertices = self.job.out.vertices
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
                buffer = np.empty(likely + likely // 8, self.job.major.dtype)
            workspace = workspace or Workspace(self.job, self.choice)
            keys = int(self.ends[last] - self.ends[first])
            self._place(chunk, *_number_chunk(workspace, first, last, keys, buffer))

    def _place(self, chunk: int, buffer: np.ndarray, used: int) -> None:
        vertices, ready = self.job.out.vertices, []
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

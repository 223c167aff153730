"""The CPU engine."""

from __future__ import annotations

import numpy as np

from cugraph_renumber.engines.contract import Engine, Numbering, Runs, Spans
from cugraph_renumber.engines.cpu import tables
from cugraph_renumber.engines.cpu.compiling import frozen


class CpuEngine(Engine):
    name = "cpu"
    xp = np

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads

    def find_runs(self, batch: np.ndarray | None, hop: np.ndarray | None, rows: int) -> Runs | None:
        batch, hop = (np.zeros(rows, np.int32) if c is None else c for c in (batch, hop))
        starts = np.flatnonzero(np.append(True, (batch[1:] != batch[:-1]) | (hop[1:] != hop[:-1])))
        runs = Runs(starts, batch[starts], hop[starts])
        return runs if self.runs_ascend(runs) else None

    def number(
        self, major: np.ndarray, minor: np.ndarray, seeds: np.ndarray, spans: Spans
    ) -> Numbering:
        outs = [np.empty(len(a), np.int32) for a in (major, minor, seeds)]
        batches = len(spans.seed_offsets) - 1
        counts = np.empty((batches, 2 * spans.num_hops + 1), np.int64)
        most = 2 * len(major) + len(seeds)
        vertices, table = np.empty(most, major.dtype), np.zeros(16 * (most // 5 + 1), np.uint32)
        used = tables.number_batches(
            frozen(major),
            frozen(minor),
            frozen(seeds),
            spans.row_offsets,
            spans.seed_offsets,
            0,
            batches,
            *outs,
            counts,
            vertices,
            tables.WIDE,
            0,
            table,
            table.view(np.uint64),
            np.zeros(8192, np.uint64),
            np.zeros(4096, np.uint64),
            np.empty(2048, major.dtype),
            np.empty(2048, np.int32),
            0,
        )
        return Numbering(outs[0], outs[1], outs[2], vertices[:used].copy(), counts)

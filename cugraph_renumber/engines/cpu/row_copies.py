"""Copying scattered rows of a table that is far larger than the caches."""

from __future__ import annotations

import numpy as np
from numba import uint64 as u64

from cugraph_renumber.engines.cpu.compiling import frozen, kernel
from cugraph_renumber.engines.cpu.intrinsics import prefetch_far
from cugraph_renumber.engines.cpu.threads import spread, threads_for

AHEAD_BYTES, CACHE_LINE = 2048, 64
CHUNK_BYTES = 2**21  # that a thread takes at a time, so that one which is held up delays no other
MAX_THREADS = 8  # more would only wait for memory


def copy_rows(table: np.ndarray, rows: np.ndarray, out: np.ndarray, threads: int | None) -> None:
    """Set `out[i] = table[rows[i]]`, for contiguous matrices of bytes and rows that exist."""
    table, rows = frozen(table), frozen(rows)
    step = CHUNK_BYTES // table.shape[1] + 1
    starts = iter(range(0, len(rows), step))

    def work(_: int) -> None:
        for start in starts:
            _copy_rows(table, rows[start : start + step], out[start : start + step])

    spread(work, min(threads_for(out.size // CACHE_LINE, threads), MAX_THREADS))


@kernel
def _copy_rows(table: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    width = table.shape[1]
    ahead = min(AHEAD_BYTES // width + 1, 32)
    for i in range(len(rows)):
        later = table[rows[min(i + ahead, len(rows) - 1)]]
        for byte in range(0, min(width, AHEAD_BYTES) + CACHE_LINE - 1, CACHE_LINE):
            prefetch_far(later, u64(min(byte, width - 1)))
        source, target = table[rows[i]], out[i]
        for byte in range(width):
            target[byte] = source[byte]

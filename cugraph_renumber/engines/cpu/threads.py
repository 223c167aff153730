"""Threads that last for one call. A global pool would hang in a forked child."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")
ROWS_PER_THREAD = 100_000  # below this, starting a thread costs more than it saves


def threads_for(rows: int, wanted: int | None) -> int:
    """Return how many threads to use: by default the cores available, or one on a dask worker."""
    if rows < 2 * ROWS_PER_THREAD:
        return 1
    if wanted is None:
        wanted = 1 if _on_dask_worker() else available_cores()
    return min(wanted, rows // ROWS_PER_THREAD)


def spread(work: Callable[[int], Result], threads: int) -> list[Result]:
    """Return `[work(0), ..., work(threads - 1)]`, run side by side."""
    if threads == 1:
        return [work(0)]
    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(work, thread) for thread in range(1, threads)]
        return [work(0), *(future.result() for future in others)]


def in_shares(work: Callable[[int, int], Result], size: int, threads: int) -> list[Result]:
    """Call `work(start, stop)` on equal shares of `range(size)`, side by side."""
    if threads == 1:
        return [work(0, size)]
    return spread(lambda t: work(size * t // threads, size * (t + 1) // threads), threads)


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _on_dask_worker() -> bool:
    try:
        sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return False
    return True

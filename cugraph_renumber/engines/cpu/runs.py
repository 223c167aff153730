"""Samplers list a vertex's edges together, so majors come in runs, and each needs one look-up."""

from __future__ import annotations

from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import helper
from cugraph_renumber.engines.cpu.intrinsics import (
    COMPARED,
    FILLED,
    changes,
    fill,
    lowest_bit,
    prefetch_far,
)

ONE: int = u64(1)
STREAM_AHEAD = 1024


@helper
def find_heads(keys: ndarray, heads: ndarray, starts: ndarray) -> int:
    """Write the key and the start of each run, and then the end. Return how many runs."""
    size, at, runs = u64(len(keys)), ONE, ONE
    heads[0], starts[0] = keys[0], 0
    while at + u64(COMPARED) <= size:
        for line in range(0, COMPARED, 8):
            prefetch_far(keys, at + u64(STREAM_AHEAD + line))
        mask = changes(keys, at)
        while mask:
            start = at + lowest_bit(mask)
            heads[runs], starts[runs] = keys[start], start
            runs += ONE
            mask &= mask - ONE
        at += u64(COMPARED)
    for i in range(at, size):
        heads[runs], starts[runs] = keys[i], i
        runs += u64(keys[i] != keys[i - ONE])
    starts[runs] = size
    return i64(runs)


@helper
def repeat_heads(head_ids: ndarray, starts: ndarray, runs: int, ids: ndarray) -> None:
    """Give every row of a run its head's ID. A wide store overshoots, and the next run mends it."""
    for run in range(u64(runs)):
        at, stop, local = u64(starts[run]), u64(starts[run + ONE]), head_ids[run]
        while at < stop and at + u64(FILLED) <= u64(len(ids)):
            fill(ids, at, local)
            at += u64(FILLED)
        while at < stop:
            ids[at] = local
            at += ONE

"""The loop over batches and their spans, which feeds keys to a table."""

from __future__ import annotations

import numpy as np
from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.by_type import (
    Room,
    Types,
    count_by_type,
    pack_block,
    start_batch,
    write_by_type,
)
from cugraph_renumber.engines.cpu.compiling import kernel
from cugraph_renumber.engines.cpu.runs import find_heads, repeat_heads
from cugraph_renumber.engines.cpu.tables import BLOCK, MISFIT, put_direct, put_hashed, put_tiny

DIRECT, NARROW, WIDE = range(3)  # a stamp for each ID; buckets of 32-bit keys; of 64-bit keys
LANES = (1, 8, 5)  # the keys in a bucket
TINY_KEYS = 2048  # a batch with fewer keys uses the tiny table, which stays in cache
FEW_ROWS = 32  # looking for runs of majors does not pay in so few
FULL = -2  # the map's buffer is too small
OUT_OF_RANGE = -3  # an ID is outside its type's range


@kernel
def number_batches(
    major: ndarray,
    minor: ndarray,
    seeds: ndarray,
    row_offsets: ndarray,
    seed_offsets: ndarray,
    first: int,
    last: int,
    major_out: ndarray,
    minor_out: ndarray,
    seeds_out: ndarray,
    counts: ndarray,
    vertices: ndarray,
    kind: int,
    low: int,
    table: ndarray,
    tiny: ndarray,
    homes: ndarray,
    heads: ndarray,
    run_room: ndarray,
    numbered: int,
    types: Types | None,
    room: Room,
    totals: ndarray,
) -> int:
    """Number batches `first` to `last`. Return how many `vertices` they have, or a negative code.

    Without `types`, the branches for them are not compiled.
    """
    hops, used = counts.shape[1] // 2, i64(0)
    head_ids, head_starts = run_room[:BLOCK], run_room[BLOCK:]
    for b in range(first, last):
        stamp, count = u64(numbered + used + 1), i64(0)
        if types is None:
            found = vertices[used:]
        else:
            found = room.found
            start_batch(totals, room)
        rows = row_offsets[(b + 1) * hops] - row_offsets[b * hops]
        most = 2 * rows + seed_offsets[b + 1] - seed_offsets[b]
        small = most < TINY_KEYS
        buckets = u64(0 if small else most // LANES[kind] + 1)  # room even if every key is new
        for span in range(2 * hops + 1):
            if span == 0:
                column, out, start, stop = seeds, seeds_out, seed_offsets[b], seed_offsets[b + 1]
            else:
                column, out = (major, major_out) if span % 2 else (minor, minor_out)
                cell = b * hops + (span - 1) // 2
                start, stop = row_offsets[cell], row_offsets[cell + 1]
            before, in_runs = count, span % 2 == 1 and stop - start > FEW_ROWS
            while start < stop:
                end = min(start + BLOCK, stop)
                if len(vertices) - used - count < end - start:
                    return FULL
                ids = target = out[start:end]
                if types is None:
                    keys = column[start:end]
                else:
                    keys = room.keys[: end - start]
                    if not pack_block(column, start, span, types, keys):
                        return OUT_OF_RANGE
                if in_runs:
                    keys, target = heads[: find_heads(keys, heads, head_starts)], head_ids
                shared = column[end:], homes, u64(low), found, stamp, u64(count), totals
                if small:
                    count = put_tiny(keys, target, tiny, found, stamp, u64(count), totals)
                elif kind == DIRECT:
                    count = put_direct(keys, target, table, *shared)
                elif kind == NARROW:
                    count = put_hashed(keys, target, table, np.uint32, buckets, *shared)
                else:
                    count = put_hashed(keys, target, table, np.uint64, buckets, *shared)
                if count == MISFIT:
                    return MISFIT
                if in_runs:
                    repeat_heads(head_ids, head_starts, len(keys), ids)
                    in_runs = 4 * len(keys) < 3 * len(ids)  # shuffled rows have no runs to find
                start = end
            if types is None:
                counts[b, span] = count - before
            else:
                count_by_type(counts, b, span, totals, room)
        if types is not None:  # noqa: SIM102  (Numba prunes only a bare test for None)
            if not write_by_type(vertices[used:], count, totals, types, room):
                return OUT_OF_RANGE
        used += count
    return used


@kernel
def sample_extent(major: ndarray, minor: ndarray, seeds: ndarray) -> tuple[int, int]:
    """Return the least and the greatest of a few hundred keys."""
    low = high = minor[0] if len(minor) else seeds[0]
    for keys in (major, minor, seeds):
        for i in range(0, len(keys), len(keys) // 128 + 1):
            low, high = min(low, keys[i]), max(high, keys[i])
    return low, high

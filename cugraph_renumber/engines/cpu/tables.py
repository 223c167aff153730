"""The tables that give each key a local ID, and the loop over batches that fills them.

A table entry holds a stamp: how many vertices this thread had numbered, that one included. A stamp
of at most `base`, the count when the batch began, is stale, so tables are not cleared between
batches. Inserts are branchless: each writes its key past the end of the map, and only a new key
moves the end. All indices are uint64, which spares Numba's check for negative ones.
"""

from __future__ import annotations

import numpy as np
from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import helper, kernel
from cugraph_renumber.engines.cpu.intrinsics import find_lane, prefetch, select

DIRECT, NARROW, WIDE = range(3)  # a stamp per ID; buckets of 8 32-bit keys; buckets of 5 64-bit
LANES = (1, 8, 5)
BUCKET_WORDS = 16
BLOCK = 2048  # keys handled at a time, so that scratch arrays stay in the first-level cache
AHEAD = 128  # how many keys ahead a bucket is prefetched
TINY_KEYS = 2048  # batches with fewer keys use a sparse scalar table that stays in cache
TINY_SLOTS = 4096
MISFIT, FULL = -1, -2  # a key is outside the table's range; the map's buffer is too small
ONE = np.uint64(1)


@helper
def mix(key: int) -> int:
    """Multiply, xor-shift, multiply. A single multiplication collapses on strided IDs."""
    mixed = u64(key) * u64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> u64(32))) * u64(0xD6E8FEB86659FD93)


@helper
def put_direct(
    keys: ndarray, out: ndarray, stamps: ndarray, low: int, found: ndarray, base: int, count: int
) -> int:
    size, origin = u64(len(keys)), count
    for i in range(min(size, u64(AHEAD))):
        prefetch(stamps, u64(keys[i]) - low)
    for i in range(size):
        prefetch(stamps, u64(keys[min(i + u64(AHEAD), size - ONE)]) - low)
        key = keys[i]
        slot = u64(key) - low
        if slot >= u64(len(stamps)):
            return MISFIT
        stamp = u64(stamps[slot])
        found[count - origin] = key
        count += u64(stamp <= base)
        stamp = select(stamp <= base, count, stamp)
        stamps[slot] = stamp
        out[i] = stamp - base - ONE
    return i64(count - origin)


@helper
def put_hashed(
    keys: ndarray,
    out: ndarray,
    held: ndarray,
    stamps: ndarray,
    buckets: int,
    homes: ndarray,
    low: int,
    found: ndarray,
    base: int,
    count: int,
) -> int:
    """`held` and `stamps` view one table, as uint32 or uint64 keys and as uint32 stamps."""
    size, origin, spread = u64(len(keys)), count, u64(0)
    words = u64(held.itemsize // 4)
    lanes, end = u64(BUCKET_WORDS) // (words + ONE), buckets * u64(BUCKET_WORDS)
    for i in range(size):
        spread |= u64(keys[i]) - low
        homes[i] = (((mix(keys[i]) >> u64(32)) * buckets) >> u64(32)) * u64(BUCKET_WORDS)
    if words == 1 and spread >> u64(32):
        return MISFIT
    for i in range(min(size, u64(AHEAD))):
        prefetch(stamps, homes[i])
    for i in range(size):
        prefetch(stamps, homes[i + u64(AHEAD)])
        key, at = keys[i], homes[i]
        lane = find_lane(held, at // words, u64(key), base)
        while lane == lanes:
            at = select(at + u64(BUCKET_WORDS) == end, u64(0), at + u64(BUCKET_WORDS))
            lane = find_lane(held, at // words, u64(key), base)
        stamp = u64(stamps[at + lanes * words + lane])
        found[count - origin] = key
        count += u64(stamp <= base)
        stamp = select(stamp <= base, count, stamp)
        stamps[at + lanes * words + lane] = stamp
        held[at // words + lane] = key
        out[i] = stamp - base - ONE
    return i64(count - origin)


@helper
def put_tiny(
    keys: ndarray, out: ndarray, slots: ndarray, found: ndarray, base: int, count: int
) -> int:
    """`slots` holds pairs of key and stamp."""
    origin = count
    for i in range(u64(len(keys))):
        key = u64(keys[i])
        at = (mix(key) >> u64(52)) * u64(2)
        stamp = slots[at + ONE]
        while select(stamp > base, slots[at] ^ key, u64(0)):
            at = (at + u64(2)) & u64(2 * TINY_SLOTS - 1)
            stamp = slots[at + ONE]
        found[count - origin] = key
        count += u64(stamp <= base)
        stamp = select(stamp <= base, count, stamp)
        slots[at], slots[at + ONE], out[i] = key, stamp, stamp - base - ONE
    return i64(count - origin)


@helper
def heads_of_runs(keys: ndarray, heads: ndarray, run_of_key: ndarray) -> int:
    """Write the first key of each run of equal keys, and each key's run. Return the run count."""
    run, last = u64(0), keys[0]
    for i in range(u64(len(keys))):
        key = keys[i]
        run += u64(key != last)
        heads[run], run_of_key[i], last = key, run, key
    return i64(run + ONE)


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
    wide_table: ndarray,
    tiny: ndarray,
    homes: ndarray,
    heads: ndarray,
    head_ids: ndarray,
    numbered: int,
) -> int:
    """Number batches `first` to `last`. Return how many `vertices` they have, MISFIT or FULL."""
    hops, used = counts.shape[1] // 2, 0
    for b in range(first, last):
        base = u64(numbered + used)
        rows = row_offsets[(b + 1) * hops] - row_offsets[b * hops]
        most = 2 * rows + seed_offsets[b + 1] - seed_offsets[b]
        buckets = u64(most // (8 if kind == NARROW else 5) + 1)  # room even if every key is new
        for span in range(2 * hops + 1):
            if span == 0:
                column, out, start, stop = seeds, seeds_out, seed_offsets[b], seed_offsets[b + 1]
            else:
                column, out = (major, major_out) if span % 2 else (minor, minor_out)
                cell = b * hops + (span - 1) // 2
                start, stop = row_offsets[cell], row_offsets[cell + 1]
            before = used
            for at in range(start, stop, BLOCK):
                keys, ids = column[at : min(at + BLOCK, stop)], out[at : min(at + BLOCK, stop)]
                found, count = vertices[used:], u64(numbered + used)
                if len(found) < len(keys):
                    return FULL
                if most < TINY_KEYS:
                    used += put_tiny(keys, ids, tiny, found, base, count)
                    continue
                target = ids
                if span % 2:  # majors come in runs, and one look-up a run is enough
                    keys, target = heads[: heads_of_runs(keys, heads, ids)], head_ids
                if kind == DIRECT:
                    new = put_direct(keys, target, table, u64(low), found, base, count)
                elif kind == NARROW:
                    new = put_hashed(
                        keys, target, table, table, buckets, homes, u64(low), found, base, count
                    )
                else:
                    new = put_hashed(
                        keys, target, wide_table, table, buckets, homes, u64(0), found, base, count
                    )
                if new == MISFIT:
                    return MISFIT
                used += new
                if span % 2:
                    for i in range(u64(len(ids))):
                        ids[i] = head_ids[np.uint32(ids[i])]
            counts[b, span] = used - before
    return used


@kernel
def sample_extent(major: ndarray, minor: ndarray, seeds: ndarray) -> tuple[int, int]:
    """Return the least and the greatest of a few hundred keys."""
    low = high = minor[0] if len(minor) else seeds[0]
    for keys in (major, minor, seeds):
        for i in range(0, len(keys), len(keys) // 128 + 1):
            low, high = min(low, keys[i]), max(high, keys[i])
    return low, high


@kernel
def clear_aligned(words: ndarray) -> int:
    """Zero a uint32 array, and return the first index that is on a 64-byte boundary."""
    for i in range(u64(len(words))):
        words[i] = 0
    return -i64(words.ctypes.data) % 64 // 4

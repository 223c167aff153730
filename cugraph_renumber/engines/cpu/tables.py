"""The tables that give each key a local ID.

A table entry holds a stamp: how many vertices this thread had numbered, that one included. A stamp
of at most `base`, the count when the batch began, is stale, so tables are not cleared between
batches. Inserts are branchless: each writes its key past the end of the map, and only a new key
moves the end. All indices are uint64, which spares Numba's check for negative ones.

Each `put_*` writes the local IDs of `keys` to `out` and the new keys to `found`, given the `count`
so far, and returns how many were new, or MISFIT.
"""

from __future__ import annotations

import numpy as np
from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import helper
from cugraph_renumber.engines.cpu.intrinsics import (
    find_lane,
    item_words,
    prefetch_far,
    prefetch_near,
    select,
)

BUCKET_WORDS = 16
BLOCK = 4096  # keys handled at a time, so that scratch arrays stay in cache
FAR, NEAR = 128, 16  # how many keys ahead an entry is prefetched, into each cache level
TINY_SLOTS = 4096
MISFIT = -1  # a key is outside the table's range
ONE = np.uint64(1)


@helper
def mix(key: int) -> int:
    """Multiply, xor-shift, multiply. A single multiplication collapses on strided IDs."""
    mixed = u64(key) * u64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> u64(32))) * u64(0xD6E8FEB86659FD93)


@helper
def put_direct(
    keys: ndarray,
    out: ndarray,
    stamps: ndarray,
    homes: ndarray,
    low: int,
    found: ndarray,
    base: int,
    count: int,
) -> int:
    """`stamps` has an entry for each key from `low` on."""
    size, origin, outside = u64(len(keys)), count, False
    for i in range(size):
        outside |= u64(keys[i]) - low >= u64(len(stamps))
        homes[i] = u64(keys[i]) - low
    if outside:
        return MISFIT
    for i in range(min(size, u64(FAR))):
        prefetch_far(stamps, homes[i])
    for i in range(size):
        prefetch_far(stamps, homes[i + u64(FAR)])
        prefetch_near(stamps, homes[i + u64(NEAR)])
        prefetch_far(keys, i + size)
        slot = u64(homes[i])
        stamp = u64(stamps[slot])
        found[count - origin] = slot + low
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
    """`held` and `stamps` view one table of 64-byte buckets, as keys and as uint32 stamps.

    With uint32 keys, those within 2**32 of `low` are told apart by their low halves.
    """
    size, origin, spread = u64(len(keys)), count, u64(0)
    words = item_words(held)
    lanes, end = u64(BUCKET_WORDS) // (words + ONE), buckets * u64(BUCKET_WORDS)
    for i in range(size):
        spread |= u64(keys[i]) - low
        homes[i] = (((mix(keys[i]) >> u64(32)) * np.uint32(buckets)) >> u64(32)) * u64(BUCKET_WORDS)
    if words == 1 and spread >> u64(32):
        return MISFIT
    for i in range(min(size, u64(FAR))):
        prefetch_far(stamps, homes[i])
    for i in range(size):
        prefetch_far(stamps, homes[i + u64(FAR)])
        prefetch_near(stamps, homes[i + u64(NEAR)])
        prefetch_far(keys, i + size)
        key, at = keys[i], u64(homes[i])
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
    """`slots` holds pairs of key and stamp, so sparsely that one probe is nearly always enough."""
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

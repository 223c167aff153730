"""The tables that give each key a local ID.

A table entry holds a stamp: the local ID plus `first`, which is 1 more than the number of vertices
that the thread had numbered when the batch began. An entry of an earlier batch, or an empty one,
thus gives a local ID that wraps around to a huge value, and tables are not cleared between batches.

Inserts are branchless: each writes its key past the end of the batch's map, `found[count]`, and
only a new key moves that end. Once entries are prefetched, every instruction in these loops shows
in the time. All indices are uint64, which spares Numba's check for negative ones.

Each `put_*` writes the local IDs of `keys` to `out`, and returns the new `count`, or MISFIT.
Meanwhile it prefetches `upcoming`, the rest of the column.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import helper
from cugraph_renumber.engines.cpu.intrinsics import (
    lowest_bit,
    prefetch_far,
    prefetch_near,
    rarely,
    select,
    store_key,
    usable_lanes,
)

BUCKET_WORDS = 16
BUCKET = np.uint64(BUCKET_WORDS)
CHUNK = 4096  # keys handled at a time, so that scratch arrays stay in cache
FAR, NEAR = 128, 16  # how many keys ahead an entry is prefetched, into each cache level
TINY_SLOTS = 4096
MISFIT = -1  # a key is outside the table's range
CACHE_LINE, HUGE_PAGE = 64, 2**21
ONE: int = u64(1)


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


@helper
def mix(key: int) -> int:
    """Multiply, xor-shift, multiply. A single multiplication collapses on strided IDs."""
    mixed = u64(key) * u64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> u64(32))) * u64(0xD6E8FEB86659FD93)


@helper
def look_ahead(upcoming: ndarray, table: ndarray, homes: ndarray, i: int) -> None:
    prefetch_far(table, homes[i + u64(FAR)])
    prefetch_near(table, homes[i + u64(NEAR)])
    prefetch_far(upcoming, i)


@helper
def settle(key: int, local: int, count: int, totals: ndarray | None) -> tuple[int, int]:
    """Return the local ID and the count, both of which change if the entry was not this batch's.

    With `totals`, the key's low bits are a type, and each type has a sequence of local IDs.
    """
    new, fresh = local >= count, count
    if totals is not None:
        kind = u64(key) & u64(len(totals) - 1)
        fresh = totals[kind]
        totals[kind] = fresh + u64(new)
    return select(new, fresh, local), count + u64(new)


@helper
def put_direct(
    keys: ndarray,
    out: ndarray,
    table: ndarray,
    upcoming: ndarray,
    homes: ndarray,
    low: int,
    found: ndarray,
    first: int,
    count: int,
    totals: ndarray | None,
) -> int:
    """`table` has a stamp for each key from `low` on."""
    size, outside = u64(len(keys)), False
    for i in range(size):
        outside |= u64(keys[i]) - low >= u64(len(table))
        homes[i] = u64(keys[i]) - low
    if outside:
        return MISFIT
    for i in range(min(size, u64(FAR))):
        prefetch_far(table, homes[i])
    for i in range(size):
        look_ahead(upcoming, table, homes, i)
        key, slot = keys[i], u64(homes[i])
        local = u64(table[slot]) - first
        found[count] = key
        local, count = settle(key, local, count, totals)
        table[slot], out[i] = local + first, local
    return i64(count)


@helper
def put_hashed(
    keys: ndarray,
    out: ndarray,
    table: ndarray,
    key_type: Any,
    buckets: int,
    upcoming: ndarray,
    homes: ndarray,
    low: int,
    found: ndarray,
    first: int,
    count: int,
    totals: ndarray | None,
) -> int:
    """`table` is 64-byte buckets, each with as many keys of `key_type` and stamps as fit.

    As uint32, the keys within 2**32 of `low` are told apart by their low halves.
    """
    size, misfit = u64(len(keys)), False
    stamps_at = u64(10 if key_type(2**32) else 8)
    for i in range(size):
        misfit |= key_type(u64(keys[i]) - low) != u64(keys[i]) - low
        homes[i] = (((mix(keys[i]) >> u64(32)) * np.uint32(buckets)) >> u64(32)) * BUCKET
    if misfit:
        return MISFIT
    for i in range(min(size, u64(FAR))):
        prefetch_far(table, homes[i])
    for i in range(size):
        look_ahead(upcoming, table, homes, i)
        key, at = keys[i], u64(homes[i])
        lanes = usable_lanes(table, at, key_type(key), first - ONE)
        while rarely(not lanes):
            at = u64(0) if at + BUCKET == buckets * BUCKET else at + BUCKET
            lanes = usable_lanes(table, at, key_type(key), first - ONE)
        lane = lowest_bit(lanes)
        local = u64(table[at + stamps_at + lane]) - first
        found[count] = key
        local, count = settle(key, local, count, totals)
        table[at + stamps_at + lane], out[i] = local + first, local
        store_key(table, at, lane, key_type(key))
    return i64(count)


@helper
def put_tiny(
    keys: ndarray,
    out: ndarray,
    slots: ndarray,
    found: ndarray,
    first: int,
    count: int,
    totals: ndarray | None,
) -> int:
    """`slots` holds pairs of key and stamp, so sparsely that one probe is nearly always enough."""
    for i in range(u64(len(keys))):
        key = u64(keys[i])
        at = (mix(key) >> u64(52)) * u64(2)
        local = slots[at + ONE] - first
        while rarely(select(local < count, slots[at] ^ key, u64(0)) != 0):
            at = (at + u64(2)) & u64(2 * TINY_SLOTS - 1)
            local = slots[at + ONE] - first
        found[count] = key
        local, count = settle(key, local, count, totals)
        slots[at], slots[at + ONE], out[i] = key, local + first, local
    return i64(count)

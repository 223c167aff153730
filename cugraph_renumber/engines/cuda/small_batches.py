"""Numbering small batches: a block does a whole one, in shared memory.

It lays the keys out as seeds, hop-0 majors, hop-0 minors and so on, and finds each one's least
position as `large_batches` does.
"""

from __future__ import annotations

import numpy as np

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.core.runtime import SIMULATED
from cugraph_renumber.engines.cuda.backend import cuda
from cugraph_renumber.engines.cuda.launching import Kernel
from cugraph_renumber.engines.cuda.primitives import (
    DeviceSpans,
    KeyColumns,
    bits_below,
    device_function,
    home_slot,
    pack_flags,
)

THREADS, POSITIONS = (2, 32) if SIMULATED else (64, 512)
SLOTS = 2 * POSITIONS
WORDS = POSITIONS // 32
WORDS_AND_END = WORDS + 1  # the end of a full batch has a rank too
EMPTY = POSITIONS


@device_function
def extent(layout: DeviceSpans, batch: int) -> tuple[int, int, int, int]:
    """Return a batch's first seed, its number of seeds, its first row and its number of keys."""
    seed, row = layout.seed_offsets[batch], layout.row_offsets[batch * layout.hops]
    seeds = layout.seed_offsets[batch + 1] - seed
    return seed, seeds, row, seeds + 2 * (layout.row_offsets[(batch + 1) * layout.hops] - row)


@device_function
def find_firsts(size: int, keys: Array, firsts: Array, is_first: Array) -> None:
    """Give each position its key's least one. The whole block must call this."""
    table, me = cuda.shared.array(SLOTS, np.int32), cuda.threadIdx.x
    for turn in range(SLOTS // THREADS):
        table[me + turn * THREADS] = EMPTY
    for turn in range(POSITIONS // THREADS):
        is_first[me + turn * THREADS] = 0
    cuda.syncthreads()
    position = me
    while position < size:
        key = keys[position]
        slot = home_slot(key, SLOTS)
        while True:
            held = cuda.atomic.cas(table, slot, EMPTY, position)
            if held == EMPTY or keys[held] == key:
                break
            slot = (slot + 1) & (SLOTS - 1)
        if held != EMPTY and position < held:
            cuda.atomic.min(table, slot, position)
        firsts[position] = slot
        position += THREADS
    cuda.syncthreads()
    position = me
    while position < size:
        firsts[position] = first = table[firsts[position]]
        is_first[position] = first == position
        position += THREADS
    cuda.syncthreads()


@device_function
def pack_firsts(is_first: Array, words: Array, earlier: Array) -> None:
    """Make a bitmap, and count the bits before each word. The whole block must call this."""
    word = cuda.threadIdx.x
    if word <= WORDS:
        words[word] = pack_flags(is_first, word) if word < WORDS else 0
    cuda.syncthreads()
    if word <= WORDS:
        total = 0
        for before in range(WORDS):
            total += cuda.popc(words[before]) if before < word else 0
        earlier[word] = total
    cuda.syncthreads()


@device_function
def rank(words: Array, earlier: Array, position: int) -> int:
    return earlier[position >> 5] + bits_below(words[position >> 5], np.int64(position))


@Kernel
def number_small(
    layout: DeviceSpans, most: int, keys: KeyColumns, ids: KeyColumns, counts: Array
) -> None:
    """Number each batch of up to `most` keys. Count each span's new keys in `counts[1 + span]`."""
    laid_out = cuda.shared.array(POSITIONS, np.int64)
    firsts = cuda.shared.array(POSITIONS, np.uint16)
    is_first = cuda.shared.array(POSITIONS, np.int8)
    words = cuda.shared.array(WORDS_AND_END, np.int64)
    earlier = cuda.shared.array(WORDS_AND_END, np.int32)
    batch, me, (batches, hops, row_offsets, _) = cuda.blockIdx.x, cuda.threadIdx.x, layout
    if batch >= batches:
        return
    first_seed, seeds, first_row, size = extent(layout, batch)
    if size > most:
        return
    shift = seeds - 2 * first_row  # a row's major is at shift + row + its hop's first row
    i = me
    while i < seeds:
        laid_out[i] = keys.seeds[first_seed + i]
        i += THREADS
    for run in range(batch * hops, (batch + 1) * hops):
        low, high = row_offsets[run], row_offsets[run + 1]
        row = low + me
        while row < high:
            laid_out[shift + low + row] = keys.major[row]
            laid_out[shift + high + row] = keys.minor[row]
            row += THREADS
    find_firsts(size, laid_out, firsts, is_first)
    pack_firsts(is_first, words, earlier)
    i = me
    while i < seeds:
        ids.seeds[first_seed + i] = rank(words, earlier, firsts[i])
        i += THREADS
    if me == 0:
        counts[1 + batch * (2 * hops + 1)] = rank(words, earlier, seeds)
    for run in range(batch * hops, (batch + 1) * hops):
        low, high = row_offsets[run], row_offsets[run + 1]
        row = low + me
        while row < high:
            ids.major[row] = rank(words, earlier, firsts[shift + low + row])
            ids.minor[row] = rank(words, earlier, firsts[shift + high + row])
            row += THREADS
        if me < 2:  # one thread for the majors, and one for the minors
            start = shift + 2 * low + me * (high - low)
            new = rank(words, earlier, start + high - low) - rank(words, earlier, start)
            counts[2 + batch + 2 * run + me] = new


@Kernel
def map_small(
    layout: DeviceSpans, most: int, keys: KeyColumns, ids: KeyColumns, starts: Array, out: Array
) -> None:
    """Write those batches' keys to the map. Threads that write one entry all write the same key."""
    batch = cuda.blockIdx.x
    if batch >= layout.batches:
        return
    first_seed, seeds, first_row, size = extent(layout, batch)
    if size > most:
        return
    start = starts[batch * (2 * layout.hops + 1)]
    seed = first_seed + cuda.threadIdx.x
    while seed < first_seed + seeds:
        out[start + ids.seeds[seed]] = keys.seeds[seed]
        seed += THREADS
    row = first_row + cuda.threadIdx.x
    while row < first_row + ((size - seeds) >> 1):
        out[start + ids.major[row]] = keys.major[row]
        out[start + ids.minor[row]] = keys.minor[row]
        row += THREADS

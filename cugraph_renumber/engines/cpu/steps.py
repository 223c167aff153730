"""Kernels for the steps around the numbering: grouping rows, ranking vertices, packing types."""

from __future__ import annotations

import numpy as np
from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import helper, kernel
from cugraph_renumber.engines.cpu.hash_tables import CHUNK, ONE
from cugraph_renumber.engines.cpu.intrinsics import COMPARED, bit_length, changes, lowest_bit

UNSORTED = -1
DIGIT_BITS = 11
SHORT = 12  # stretches of up to this many keys are left to the insertion sort


@helper
def change_mask(column: ndarray, start: int, stop: int) -> int:
    """Return a bit for each row that differs from the one before. An empty column is all zeros."""
    if len(column) and stop - start == COMPARED:
        return changes(column, u64(start))
    mask = u64(0)
    for i in range(start, min(stop, len(column))):
        mask |= u64(column[i] != column[i - 1]) << u64(i - start)
    return mask


@kernel
def find_starts(
    batch: ndarray, hop: ndarray, start: int, stop: int, starts: ndarray
) -> tuple[int, int]:
    """Write the rows from `start` > 0 on that begin a run, until `starts` is nearly full.

    Return how many there are, or UNSORTED, and the row to go on from.
    """
    found = 0
    while start < stop and found + COMPARED <= len(starts):
        end = min(start + COMPARED, stop)
        new_batch = change_mask(batch, start, end)
        mask = new_batch | change_mask(hop, start, end)
        while mask:
            bit = lowest_bit(mask)
            i = u64(start) + bit
            if batch[i] < batch[i - ONE] if new_batch >> bit & ONE else hop[i] < hop[i - ONE]:
                return UNSORTED, stop
            starts[found] = i
            found += 1
            mask &= mask - ONE
        start = end
    return found, start


@kernel
def count_cells(
    batch: ndarray, hop: ndarray, low: int, hops: int, cells: ndarray, counts: ndarray
) -> None:
    """Write each row's cell, `(batch - low) * hops + hop`, and count the rows of each cell."""
    for i in range(u64(len(cells))):
        cell = (u64(batch[i]) - u64(low)) * u64(hops) if len(batch) else u64(0)
        cell += u64(hop[i]) if len(hop) else u64(0)
        cells[i] = cell
        counts[cell] += 1


@kernel
def place_cells(cells: ndarray, cursors: ndarray) -> None:
    """Replace each row's cell by the cell's next free position."""
    for i in range(u64(len(cells))):
        cell = u64(cells[i])
        cells[i] = cursors[cell]
        cursors[cell] += 1


@kernel
def scatter(column: ndarray, position: ndarray, out: ndarray) -> None:
    for i in range(u64(len(column))):
        out[u64(position[i])] = column[i]


@kernel
def gather(column: ndarray, position: ndarray, out: ndarray) -> None:
    for i in range(u64(len(position))):
        out[i] = column[u64(position[i])]


@kernel
def extent(column: ndarray) -> tuple[int, int]:
    low = high = column[0]
    for i in range(u64(len(column))):
        low, high = min(low, column[i]), max(high, column[i])
    return low, high


@helper
def split_by_digit(
    keys: ndarray, origin: ndarray, spare_keys: ndarray, spare_origin: ndarray, ends: ndarray
) -> int:
    """Order a stretch stably by the leading digit of its range. Return the number of `ends`."""
    size, low, high = u64(len(keys)), keys[0], keys[0]
    for i in range(size):
        low, high = min(low, keys[i]), max(high, keys[i])
    if low == high:
        return 0
    bits = min(bit_length(size), u64(DIGIT_BITS))
    width = bit_length(u64(high) - u64(low))
    shift = width - min(bits, width)
    digits = ((u64(high) - u64(low)) >> shift) + ONE
    for digit in range(digits + ONE):
        ends[digit] = 0
    for i in range(size):
        ends[((u64(keys[i]) - u64(low)) >> shift) + ONE] += 1
        spare_keys[i], spare_origin[i] = keys[i], origin[i]
    for digit in range(digits):
        ends[digit + ONE] += ends[digit]
    for i in range(size):
        digit = (u64(spare_keys[i]) - u64(low)) >> shift
        at = u64(ends[digit])
        keys[at], origin[at], ends[digit] = spare_keys[i], spare_origin[i], at + ONE
    return i64(digits) if shift else 0


@helper
def insertion_sort(keys: ndarray, origin: ndarray) -> None:
    for i in range(ONE, u64(len(keys))):
        key, source, at = keys[i], origin[i], i
        while at and keys[at - ONE] > key:
            keys[at], origin[at] = keys[at - ONE], origin[at - ONE]
            at -= ONE
        keys[at], origin[at] = key, source


@kernel
def rank_segments(
    all_keys: ndarray,
    offsets: ndarray,
    place: ndarray,
    spare_keys: ndarray,
    spare_origin: ndarray,
    ends: ndarray,
    stack: ndarray,
) -> None:
    """Write where each key goes in a stable sort of its segment: a radix sort, top digit first."""
    for segment in range(len(offsets) - 1):
        first, size = offsets[segment], offsets[segment + 1] - offsets[segment]
        keys, origin = spare_keys[:size], spare_origin[:size]
        for i in range(u64(size)):
            keys[i], origin[i] = all_keys[u64(first) + i], i
        stack[0], stack[1], depth = 0, size, 2 * (size > SHORT)
        while depth:
            depth -= 2
            start, stop = stack[depth], stack[depth + 1]
            digits = split_by_digit(
                keys[start:stop], origin[start:stop], spare_keys[size:], spare_origin[size:], ends
            )
            stop = start
            for digit in range(digits):
                stack[depth], stack[depth + 1] = stop, start + ends[digit]
                depth += 2 * (start + ends[digit] - stop > SHORT)
                stop = start + ends[digit]
        insertion_sort(keys, origin)
        for i in range(u64(size)):
            place[u64(first) + u64(origin[i])] = u64(first) + i


@kernel
def relabel(
    local: ndarray, offsets: ndarray, table: ndarray, starts: ndarray, start: int, stop: int
) -> None:
    """Relabel the rows from `start` to `stop`; see `Engine.relabel`."""
    for segment in range(len(offsets) - 1):
        own = table[starts[segment] :]
        for i in range(u64(max(offsets[segment], start)), u64(min(offsets[segment + 1], stop))):
            local[i] = own[np.uint32(local[i])]


@kernel
def pack(ids: ndarray, kinds: ndarray, tags: ndarray, bits: int, out: ndarray) -> bool:
    """Write `ids << bits | tags[kinds]`. Return False as soon as an ID is seen not to fit."""
    free_bits = 8 * out.itemsize - 1 - bits
    if free_bits < 0:
        return False
    for start in range(0, len(ids), CHUNK):
        magnitude = 0
        for i in range(u64(start), u64(min(start + CHUNK, len(ids)))):
            vertex = i64(ids[i])
            magnitude |= vertex ^ (vertex >> 63)
            out[i] = vertex << bits | tags[u64(kinds[i])]
        if magnitude >> free_bits:
            return False
    return True


@kernel
def split_types(
    keys: ndarray,
    starts: ndarray,
    counts: ndarray,
    bits: int,
    new_ids: ndarray,
    ids: ndarray,
    typed: ndarray,
    cursors: ndarray,
) -> None:
    """See `Engine.split_types`. `starts`, `counts` and `typed` have the same batches."""
    mask = u64((1 << bits) - 1)
    for b in range(len(counts)):
        for kind in range(len(cursors)):
            cursors[kind] = 0
        at = starts[b]
        for group in range(counts.shape[1]):
            for kind in range(len(cursors)):
                typed[b, kind, group] = -cursors[kind]
            for i in range(u64(at), u64(at + counts[b, group])):
                own = u64(keys[i]) & mask
                new_ids[i] = cursors[own]
                cursors[own] += 1
            for kind in range(len(cursors)):
                typed[b, kind, group] += cursors[kind]
            at += counts[b, group]
        end = at
        for kind in range(len(cursors) - 1, -1, -1):
            end -= cursors[kind]
            cursors[kind] = end
        for i in range(u64(starts[b]), u64(at)):
            ids[u64(cursors[u64(keys[i]) & mask] + new_ids[i])] = keys[i] >> bits


@kernel
def first_outside(ids: ndarray, kinds: ndarray, lows: ndarray, sizes: ndarray) -> int:
    """Return the first i at which `ids[i]` is in none of the ranges of `kinds[i]`, or -1."""
    for i in range(u64(len(ids))):
        kind, inside = u64(kinds[i]), False
        for r in range(u64(lows.shape[1])):
            inside |= u64(ids[i]) - lows[kind, r] < sizes[kind, r]
        if not inside:
            return i64(i)
    return -1

"""Kernels that sort the distinct vertices and rewrite local IDs."""

from __future__ import annotations

import numpy as np
from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import helper, kernel
from cugraph_renumber.engines.cpu.intrinsics import bit_length

DIGIT_BITS = 11
SHORT = 12  # stretches of up to this many keys are left to the insertion sort
ONE: int = u64(1)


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
    key_room: ndarray,
    origin_room: ndarray,
    ends: ndarray,
    stack: ndarray,
) -> None:
    """Write where each key goes in a stable sort of its segment: a radix sort, top digit first."""
    for segment in range(len(offsets) - 1):
        first, size = offsets[segment], offsets[segment + 1] - offsets[segment]
        keys, origin = key_room[:size], origin_room[:size]
        for i in range(u64(size)):
            keys[i], origin[i] = all_keys[u64(first) + i], i
        stack[0], stack[1], depth = 0, size, 2 * (size > SHORT)
        while depth:
            depth -= 2
            start, stop = stack[depth], stack[depth + 1]
            digits = split_by_digit(
                keys[start:stop], origin[start:stop], key_room[size:], origin_room[size:], ends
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

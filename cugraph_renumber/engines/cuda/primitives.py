"""What the kernels share: tiles, the hash, and bitmaps that give a set bit its rank.

Work is cut into tiles of consecutive items, one to a block. A bitmap has an int64 word for each 32
items: their bits in the low half and, after `count_tiles`, the number of bits set earlier in the
tile in the high half. `ends[t]`, once summed, is the number of bits set before tile t.

Counting a strided loop's turns takes a 64-bit division, and `range` always counts them, so such
loops are `while` loops. No product overflows an int64 and no value is unsigned, so the simulator
computes what a GPU does.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.core.runtime import SIMULATED
from cugraph_renumber.engines.cuda.backend import cuda, intrinsic, types
from cugraph_renumber.engines.cuda.launching import Kernel

# The simulator starts a host thread for each of a block's, and its tests have few rows.
THREADS, TILE_BITS = (2, 5) if SIMULATED else (256, 10)
TILE = 1 << TILE_BITS
TILE_WORDS = TILE // 32
LOW_HALF = 2**32 - 1

device_function = cuda.jit(device=True)


def _atomic(operation: str) -> Any:
    """Return `cuda.atomic`'s operation for a bare pointer: (array, index, value) -> old value.

    For "cas", the value replaces only a zero.
    """
    if SIMULATED:
        expected = (0,) if operation == "cas" else ()
        return device_function(
            lambda array, at, value: getattr(cuda.atomic, operation)(array, at, *expected, value)
        )

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, value = builder.gep(args[0], [args[1]]), args[2]
        if operation != "cas":
            return builder.atomic_rmw(operation, address, value, "monotonic")
        return builder.extract_value(builder.cmpxchg(address, value.type(0), value, "monotonic"), 0)

    @intrinsic
    def atomic(_: Any, array: Any, at: Any, value: Any) -> Any:
        return array.dtype(array, types.int64, array.dtype), lower

    return atomic


atomic_add, atomic_min, atomic_xor, claim_zero = map(_atomic, ("add", "min", "xor", "cas"))


class DeviceSpans(NamedTuple):
    """`Spans`, on the device."""

    batches: int
    hops: int
    row_offsets: Array
    seed_offsets: Array


class KeyColumns(NamedTuple):
    """Keys, or their local IDs."""

    seeds: Array
    major: Array
    minor: Array


class Bitmap(NamedTuple):
    words: Array
    ends: Array


@device_function
def home_slot(key: int, size: int) -> int:
    """Hash to 0..size-1: multiply, xor-shift, multiply. One multiply collapses on strided IDs."""
    mixed = (key & LOW_HALF) * 0x6C8E9CF5 ^ (key >> 32 & LOW_HALF) * 0x4CF5AD43
    folded = (mixed ^ mixed >> 29) & LOW_HALF
    return (folded * 0x7FEB352D & LOW_HALF) * size >> 32


@device_function
def segment_of(item: int, offsets: Array, step: int, low: int, high: int) -> int:
    """Return the last k of `low` to `high - 1` with `offsets[k * step] <= item`."""
    while high - low > 1:
        middle = (low + high) >> 1
        if offsets[middle * step] <= item:
            low = middle
        else:
            high = middle
    return low


@device_function
def pack_flags(flags: Array, word: int) -> int:
    """Return the 32 flags of a word, each 0 or 1, as its bits."""
    bits: Any = 0
    for bit in range(32):
        bits |= np.int64(flags[32 * word + bit]) << bit
    return bits


@device_function
def bits_below(word: int, item: int) -> int:
    return cuda.popc(word & ((1 << (item & 31)) - 1))


@device_function
def is_set(bitmap: Bitmap, item: int) -> bool:
    return bitmap.words[item >> 5] >> (item & 31) & 1 != 0


@device_function
def toggle(bitmap: Bitmap, word: int, bits: int) -> None:
    atomic_xor(bitmap.words, word, bits)


@device_function
def rank(bitmap: Bitmap, item: int) -> int:
    """Return the number of bits set before `item`."""
    word = bitmap.words[item >> 5]
    return bitmap.ends[item >> TILE_BITS] + (word >> 32) + bits_below(word, item)


@Kernel
def count_tiles(first: int, last: int, bitmap: Bitmap) -> None:
    """Fill in the words' high halves, and put tile t's count in `ends[t + 1]`."""
    tile = first + cuda.grid(1)
    if tile < last:
        total = 0
        for word in range(TILE_WORDS):
            bits = bitmap.words[tile * TILE_WORDS + word]
            bitmap.words[tile * TILE_WORDS + word] = total << 32 | bits
            total += cuda.popc(bits)
        bitmap.ends[tile + 1] = total

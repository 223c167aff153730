"""Kernels that pack vertex types into keys, and split them off again."""

from __future__ import annotations

from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import kernel

BLOCK = 4096


@kernel
def pack(ids: ndarray, kinds: ndarray, tags: ndarray, bits: int, out: ndarray) -> bool:
    """Write `ids << bits | tags[kinds]`. Return False as soon as an ID is seen not to fit."""
    room = 8 * out.itemsize - 1 - bits
    if room < 0:
        return False
    for start in range(0, len(ids), BLOCK):
        magnitude = 0
        for i in range(u64(start), u64(min(start + BLOCK, len(ids)))):
            vertex = i64(ids[i])
            magnitude |= vertex ^ (vertex >> 63)
            out[i] = vertex << bits | tags[u64(kinds[i])]
        if magnitude >> room:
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

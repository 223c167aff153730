"""Searching lists and drawing from them uniformly, in plain functions that both engines compile.

A GPU kernel has bare pointers, so a part of an array is given by its start and its length.
"""

from __future__ import annotations

from numpy import uint64 as u64

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.engines.draws import draw, i64

SPARE_WORDS = 3  # the int64 scratch that any draw may use for each of its rows


def end_of(values: Array, start: int, length: int, limit: int) -> int:
    """Return the place after the last of some ascending values that is at most `limit`."""
    while length > 0:  # a bisection without branches, which would be mispredicted
        half = length >> 1
        start += (values[u64(start + half)] <= limit) * (length - half)
        length = half
    return start


def draw_distinct(
    stream: int, major: int, degree: int, fanout: int, out: Array, row: int, spare: Array, at: int
) -> None:
    """Floyd's algorithm with a hash set, in `2 * fanout` zeros from `spare[at]`, left clear."""
    slots = 2 * fanout
    for step in range(fanout):
        last = degree - fanout + step
        place = i64(draw(stream, major, step, last + 1))
        slot = i64(draw(stream, major, place, slots))
        while spare[at + slot] != 0:
            if spare[at + slot] == place + 1:  # no step has taken `last` yet, so that one will do
                place = last
                slot = i64(draw(stream, major, place, slots))
            else:
                slot = slot + 1 if slot + 1 < slots else 0
        spare[at + slot], out[row + step] = place + 1, place
    for slot in range(slots):
        spare[at + slot] = 0

"""Finding the edges that join given pairs of vertices, and dropping rows, on the CPU."""

from __future__ import annotations

import numpy as np
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import frozen, helper, kernel

SLOTS_A_PAIR = 16  # so few are taken that most other edges meet an empty one


def search_pairs(
    pairs: ndarray, names: ndarray, majors: ndarray, minors: ndarray, runs: ndarray
) -> tuple[ndarray, ndarray]:
    """Return the ascending rows that join a pair in either direction, and the first such pair.

    Args:
        pairs: 2 x n names.
        names: Each vertex's name, or -1 if it is in no pair.
        runs: For each run of rows: its end, and where in `names` its majors and minors start.
    """
    slots = np.full(1 << (SLOTS_A_PAIR * pairs.shape[1]).bit_length(), -1, np.int32)
    found = np.empty((2, len(majors)), np.int64)
    arrays = (frozen(own.astype(np.int64, copy=False)) for own in (pairs, majors, minors, runs))
    rows, pair = found[:, : _search(*arrays, names, slots, found)]
    return rows, pair


@helper
def _home(first: int, second: int, slots: ndarray) -> int:
    key = u64(min(first, second)) << u64(32) ^ u64(max(first, second))
    return (key * u64(0x9E3779B97F4A7C15)) >> u64(32) & u64(len(slots) - 1)


@kernel
def _search(
    pairs: ndarray,
    majors: ndarray,
    minors: ndarray,
    runs: ndarray,
    names: ndarray,
    slots: ndarray,
    found: ndarray,
) -> int:
    for pair in range(pairs.shape[1]):
        slot = _slot_of(pairs[0, pair], pairs[1, pair], pairs, slots)
        if slots[slot] < 0:
            slots[slot] = pair
    count = start = 0
    for run in range(len(runs)):
        of_majors, of_minors, likely = names[runs[run, 1] :], names[runs[run, 2] :], count
        # Whether an edge may be a pair is hard to predict, so this pass does not branch on it.
        for row in range(u64(start), u64(runs[run, 0])):
            major = of_majors[u64(majors[row])]
            if major >= 0:
                found[0, u64(likely)] = row
                likely += slots[_home(major, of_minors[u64(minors[row])], slots)] >= 0
        for place in range(count, likely):
            at = found[0, place]
            pair = slots[_slot_of(of_majors[majors[at]], of_minors[minors[at]], pairs, slots)]
            found[0, count], found[1, count] = at, pair
            count += pair >= 0
        start = runs[run, 0]
    return count


@helper
def _slot_of(first: int, second: int, pairs: ndarray, slots: ndarray) -> int:
    """Return the slot that has this pair, or else the empty one where it belongs."""
    slot = _home(first, second, slots)
    while slots[slot] >= 0:
        one, other = pairs[0, u64(slots[slot])], pairs[1, u64(slots[slot])]
        if (min(one, other) == min(first, second)) & (one + other == first + second):
            break
        slot = (slot + u64(1)) & u64(len(slots) - 1)
    return slot


@kernel
def drop_rows(majors: ndarray, minors: ndarray, edges: ndarray, rows: ndarray) -> None:
    """Move earlier rows up over these ascending ones, which leaves as many unused at the start."""
    left = len(rows) - 1
    to = rows[left]
    for row in range(rows[left], -1, -1):
        at, own = u64(to), u64(row)
        majors[at], minors[at], edges[at] = majors[own], minors[own], edges[own]
        dropped = row == rows[u64(max(left, 0))]
        left -= dropped
        to -= 1 - dropped

"""The steps of building an index on the CPU, which take little memory beyond their results."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import frozen, helper, kernel
from cugraph_renumber.engines.cpu.intrinsics import prefetch_far, prefetch_near
from cugraph_renumber.engines.cpu.threads import in_shares, threads_for
from cugraph_renumber.engines.draws import compiled
from cugraph_renumber.engines.weights import write_running_sums

_write_running_sums = compiled(write_running_sums, helper)


def group(
    lists: ndarray, minors: ndarray, count: int, dtype: Any
) -> tuple[ndarray, ndarray, ndarray | None]:
    """Return offsets, minors and positions by a counting sort, unless the lists ascend already."""
    lists, minors = frozen(lists), frozen(minors)
    offsets, placed = np.empty(count + 1, dtype), np.empty(len(lists), dtype)
    threads = threads_for(len(lists), None)
    if all(
        in_shares(
            lambda a, b: _copy_sorted(lists, minors, a, b, offsets, placed), len(lists), threads
        )
    ):
        offsets[lists[-1] + 1 if len(lists) else 0 :] = len(lists)
        return offsets, placed, None
    # Each thread takes a share of the rows, and writes after the earlier threads in every list.
    threads = min(threads, max(len(lists) // (2 * count), 1))
    cursors = np.zeros((threads, count), dtype)
    cuts = [len(lists) * share // threads for share in range(threads + 1)]
    in_shares(lambda t, _: _count(lists[cuts[t] : cuts[t + 1]], cursors[t]), threads, threads)
    _start_cursors(cursors, offsets)
    positions = np.empty(len(lists), dtype)
    in_shares(
        lambda t, _: _scatter(lists, minors, cuts[t], cuts[t + 1], cursors[t], placed, positions),
        threads,
        threads,
    )
    return offsets, placed, positions


def sort_by_time(offsets: ndarray, times: ndarray, positions: ndarray, minors: ndarray) -> bool:
    """Order each list by time, in place, and say whether anything moved."""
    return any(
        in_shares(
            lambda a, b: _sort_by_time(offsets[a : b + 1], times, positions, minors),
            len(offsets) - 1,
            threads_for(len(times), None),
        )
    )


def running_sums(offsets: ndarray, weights: ndarray) -> ndarray:
    sums = np.empty_like(weights)
    in_shares(
        lambda a, b: _sum_lists(frozen(offsets[a : b + 1]), frozen(weights), sums),
        len(offsets) - 1,
        threads_for(len(weights), None),
    )
    return sums


@kernel
def _copy_sorted(
    lists: ndarray, minors: ndarray, start: int, stop: int, offsets: ndarray, placed: ndarray
) -> bool:
    """Write the minors of some rows, and the offsets that fall among them, while lists ascend."""
    before = lists[start - 1] if start else -1
    for row in range(u64(start), u64(stop)):
        if lists[row] != before:
            if lists[row] < before:
                return False
            for own in range(before, lists[row]):
                offsets[own + 1] = row
            before = lists[row]
        placed[row] = minors[row]
    return True


@kernel
def _count(lists: ndarray, counts: ndarray) -> None:
    for row in range(len(lists)):
        prefetch_far(counts, u64(lists[min(row + 64, len(lists) - 1)]))
        counts[u64(lists[row])] += 1


@kernel
def _start_cursors(cursors: ndarray, offsets: ndarray) -> None:
    """Turn each thread's count for each list into the place where it starts to write."""
    place = offsets[0] = 0
    for own in range(cursors.shape[1]):
        for thread in range(len(cursors)):
            cursors[thread, own], place = place, place + cursors[thread, own]
        offsets[own + 1] = place


@kernel
def _scatter(
    lists: ndarray,
    minors: ndarray,
    start: int,
    stop: int,
    cursors: ndarray,
    placed: ndarray,
    positions: ndarray,
) -> None:
    for row in range(start, stop):
        prefetch_near(cursors, u64(lists[min(row + 64, stop - 1)]))
        later = u64(cursors[u64(lists[min(row + 32, stop - 1)])])
        prefetch_far(placed, later)
        prefetch_far(positions, later)
        place = u64(cursors[u64(lists[row])])
        cursors[u64(lists[row])] += 1
        placed[place], positions[place] = minors[row], row


@kernel
def _sort_by_time(offsets: ndarray, times: ndarray, positions: ndarray, minors: ndarray) -> bool:
    """Shell-sort each list by (time, position), which needs no scratch. Say if anything moved."""
    moved = False
    for own in range(len(offsets) - 1):
        start, stop, gap = offsets[own], offsets[own + 1], 1
        while 9 * gap < stop - start:
            gap = 3 * gap + 1
        while gap:
            for place in range(start + gap, stop):
                time, position, minor, at = times[place], positions[place], minors[place], place
                while at - gap >= start and (times[at - gap], positions[at - gap]) > (
                    time,
                    position,
                ):
                    times[at], positions[at] = times[at - gap], positions[at - gap]
                    minors[at], at, moved = minors[at - gap], at - gap, True
                times[at], positions[at], minors[at] = time, position, minor
            gap //= 3
    return moved


@kernel
def _sum_lists(offsets: ndarray, weights: ndarray, sums: ndarray) -> None:
    for own in range(len(offsets) - 1):
        _write_running_sums(weights, offsets[own], offsets[own + 1], sums)

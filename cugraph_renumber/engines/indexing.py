"""Building a graph's index from checked, dense vertex IDs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.core.arrays import Array, HostArray, module_of, offsets_of, on_device
from cugraph_renumber.engines.cpu.compiling import frozen, kernel
from cugraph_renumber.engines.cpu.intrinsics import prefetch_far, prefetch_near
from cugraph_renumber.engines.cpu.threads import in_shares, threads_for
from cugraph_renumber.engines.minibatches import Index, Layout

WEIGHT_UNITS = 2.0**62  # what the weights of a list add up to


def layout_of(sizes: HostArray, major_types: HostArray, minor_types: HostArray) -> Layout:
    sizes, *ends = (np.array(part, np.int64) for part in (sizes, major_types, minor_types))
    return Layout(sizes, ends[0], ends[1], offsets_of(sizes[ends[0]]))


def build_index(layout: Layout, majors: Array, minors: Array, edge_type: Array | None) -> Index:
    """Group the edges into lists, where the arrays are. None stands for edge type 0."""
    xp, count = module_of(majors), int(layout.first_lists[-1])
    dtype = np.int32 if max(len(majors), int(layout.sizes.max())) < 2**31 else np.int64
    lists = majors
    if edge_type is not None and len(layout.major_types) > 1:
        lists = xp.asarray(layout.first_lists)[edge_type] + majors
    group = _group_on_device if on_device(majors) else _group_on_host
    return Index(layout, *group(lists, minors, count, dtype))


def with_times(index: Index, times: HostArray, timed: HostArray) -> Index:
    """Order each list by these int64 times of the input rows, in place. Ties keep their order."""
    narrow = len(times) == 0 or -(2**31) <= times.min() <= times.max() < 2**31
    times = times.astype(np.int32 if narrow else np.int64)
    positions = index.positions
    if positions is None:
        positions = np.arange(len(times), dtype=index.minors.dtype)
    else:
        times = times[positions]
    moved = in_shares(
        lambda a, b: _sort_by_time(index.offsets[a : b + 1], times, positions, index.minors),
        len(index.offsets) - 1,
        threads_for(len(times), None),
    )
    positions = positions if any(moved) else index.positions
    return index._replace(positions=positions, times=times, timed=timed)


def with_weights(index: Index, weights: HostArray) -> Index:
    """Add the input rows' weights, which are finite and not negative."""
    placed = weights if index.positions is None else weights[index.positions]
    sums = np.empty(len(weights), np.uint64)
    _running_sums(index.offsets, frozen(placed.astype(np.float64, copy=False)), sums)
    return index._replace(weights=sums)


def _group_on_device(
    lists: Array, minors: Array, count: int, dtype: type
) -> tuple[Array, Array, Array | None]:
    xp, positions = module_of(lists), None
    minors = minors.astype(dtype)
    if (lists[1:] < lists[:-1]).any():
        positions = xp.argsort(lists, kind="stable").astype(dtype)
        lists, minors = lists[positions], minors[positions]
    offsets = xp.searchsorted(lists.astype(np.int64), xp.arange(count + 1, dtype=np.int64))
    return offsets.astype(dtype), minors, positions


def _group_on_host(
    lists: ndarray, minors: ndarray, count: int, dtype: Any
) -> tuple[ndarray, ndarray, ndarray | None]:
    """A counting sort, unless the edges are grouped already."""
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
def _running_sums(offsets: ndarray, weights: ndarray, sums: ndarray) -> None:
    """Integer sums let a draw step over taken edges exactly. Only a zero weight has no unit."""
    for own in range(len(offsets) - 1):
        places = range(offsets[own], offsets[own + 1])
        largest = total = 0.0
        for place in places:
            largest = max(largest, weights[place])
        for place in places:
            total += weights[place] / largest
        running = u64(0)
        for place in places:
            if weights[place] > 0:
                running += max(u64(weights[place] / largest / total * WEIGHT_UNITS), u64(1))
            sums[place] = running

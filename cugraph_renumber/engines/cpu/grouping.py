"""Kernels that find runs of rows, and that group rows by a counting sort."""

from __future__ import annotations

from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import helper, kernel
from cugraph_renumber.engines.cpu.intrinsics import COMPARED, changes, lowest_bit

UNSORTED = -1
ONE: int = u64(1)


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

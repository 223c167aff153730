"""Cutting the rows into runs of equal batch and hop, in row order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.engines.cuda.backend import cuda
from cugraph_renumber.engines.cuda.launching import Kernel
from cugraph_renumber.engines.cuda.primitives import (
    LOW_HALF,
    THREADS,
    TILE,
    TILE_BITS,
    Bitmap,
    rank,
    toggle,
)

HEADER = 2  # the number of runs, and whether any descends


class RunColumns(NamedTuple):
    """Signed views of the columns. XOR with its flip makes a value order as the column's does."""

    rows: int
    batch: Array
    batch_flip: int
    hop: Array
    hop_flip: int


@Kernel
def mark_runs(columns: RunColumns, starts: Bitmap, descends: Array) -> None:
    """Set the bit of each row that starts a run, and `descends[0]` if a run is out of order."""
    rows, batch, batch_flip, hop, hop_flip = columns
    for turn in range(TILE // THREADS):
        row = cuda.blockIdx.x * TILE + turn * THREADS + cuda.threadIdx.x
        if row < rows:
            before = max(row - 1, 0)
            this_batch, last_batch = np.int64(batch[row]), np.int64(batch[before])
            this_hop, last_hop = np.int64(hop[row]), np.int64(hop[before])
            if row == 0 or this_batch != last_batch or this_hop != last_hop:
                toggle(starts, row >> 5, 1 << (row & 31))
                if descends[0] == 0 and (
                    this_batch ^ batch_flip < last_batch ^ batch_flip
                    or (this_batch == last_batch and this_hop ^ hop_flip < last_hop ^ hop_flip)
                ):
                    descends[0] = 1


@Kernel
def list_runs(columns: RunColumns, starts: Bitmap, descends: Array, room: int, out: Array) -> None:
    """Write the header, and then `room` starts, `room` batches and `room` hops."""
    word = cuda.grid(1)
    if word == 0:
        out[0], out[1] = starts.ends[(columns.rows + TILE - 1) >> TILE_BITS], descends[0]
    if 32 * word >= columns.rows or starts.words[word] & LOW_HALF == 0:
        return
    bits, run = starts.words[word] & LOW_HALF, rank(starts, 32 * word)
    while bits and run < room:
        row = 32 * word + cuda.popc(~bits & (bits - 1))
        out[HEADER + run] = row
        out[HEADER + room + run] = columns.batch[row]
        out[HEADER + 2 * room + run] = columns.hop[row]
        bits &= bits - 1
        run += 1

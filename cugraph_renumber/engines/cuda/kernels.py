"""The kernels. One launch covers every batch of a wave.

A wave's keys are laid out batch after batch, each as its seeds, hop-0 majors, hop-0 minors, hop-1
majors and so on. A vertex's first appearance is then simply its least *position*, which is below
2**30. A batch that has positions `start` to `stop` owns table slots `2 * start` to `2 * stop`.

Counting a strided loop's turns takes a 64-bit division. `range` always counts them, and the
compiler does for a short loop with a fixed end, so loops are `while` loops that mostly read their
end from memory. No product overflows an int64 and no value is unsigned, so the simulator computes
what a GPU does.
"""

from __future__ import annotations

import numpy as np
from numba import cuda

from cugraph_renumber.core.arrays import Array

EMPTY = 2**31 - 1  # a slot that holds no position
REPEAT = -1  # in place of a slot or a position: the key equals the one just before it
RUN_MASK = 31  # at every 32nd position a run of repeats starts afresh, which bounds the walk back
LOW_HALF = 2**32 - 1


@cuda.jit
def find_runs(
    rows: int, batch: Array, batch_flip: int, hop: Array, hop_flip: int, room: int, found: Array
) -> None:
    """Append each run's (start, batch, hop) to `found[1 : room + 1]`, in no particular order.

    `found[0]` counts the runs, and says if any descends. The count stops short only when the runs
    descend and do not fit. XOR with a flip makes unsigned values, viewed as signed, order rightly.
    """
    row = cuda.grid(1)
    while row < rows:
        before = max(row - 1, 0)
        this_batch, last_batch = np.int64(batch[row]), np.int64(batch[before])
        this_hop, last_hop = np.int64(hop[row]), np.int64(hop[before])
        starts_run = row == 0 or this_batch != last_batch or this_hop != last_hop
        if starts_run and (found[0, 0] <= room or found[0, 1] == 0):
            if this_batch ^ batch_flip < last_batch ^ batch_flip or (
                this_batch == last_batch and this_hop ^ hop_flip < last_hop ^ hop_flip
            ):
                found[0, 1] = 1
            at = cuda.atomic.add(found, (0, 0), 1) + 1
            if at <= room:
                found[at, 0] = row
                found[at, 1] = this_batch
                found[at, 2] = this_hop
        row += cuda.gridsize(1)


@cuda.jit(device=True)
def segment_of(item: int, offsets: Array, step: int, low: int, high: int) -> int:
    """Return the last k of `low` to `high - 1` with `offsets[k * step] <= item`.

    A warp's threads have neighbouring items, so they read the same few cached entries.
    """
    while high - low > 1:
        middle = (low + high) >> 1
        if offsets[middle * step] <= item:
            low = middle
        else:
            high = middle
    return low


@cuda.jit(device=True)
def place_row(
    row: int, batches: int, hops: int, row_offsets: Array, seed_offsets: Array
) -> tuple[int, int, int]:
    """Return the positions of a row's batch, of its major and of its minor."""
    batch = segment_of(row, row_offsets, hops, 0, batches)
    run = segment_of(row, row_offsets, 1, batch * hops, (batch + 1) * hops)
    shift = row + seed_offsets[batch + 1]
    start = 2 * row_offsets[batch * hops] + seed_offsets[batch]
    return start, row_offsets[run] + shift, row_offsets[run + 1] + shift


@cuda.jit(device=True)
def place_seed(
    seed: int, batches: int, hops: int, row_offsets: Array, seed_offsets: Array
) -> tuple[int, int]:
    """Return the positions of a seed's batch and of the seed."""
    batch = segment_of(seed, seed_offsets, 1, 0, batches)
    ends = 2 * row_offsets[batch * hops]
    return ends + seed_offsets[batch], ends + seed


@cuda.jit
def lay_out(
    batches: int,
    hops: int,
    row_offsets: Array,
    seed_offsets: Array,
    major: Array,
    minor: Array,
    seeds: Array,
    keys: Array,
    slot_pairs: Array,
) -> None:
    """Write each key at its position, and empty the table, which is viewed as int64 pairs."""
    empty_pair = EMPTY << 32 | EMPTY
    row = cuda.grid(1)
    while row < row_offsets[batches * hops]:
        _, major_at, minor_at = place_row(row, batches, hops, row_offsets, seed_offsets)
        keys[major_at], keys[minor_at] = major[row], minor[row]
        slot_pairs[major_at] = slot_pairs[minor_at] = empty_pair
        row += cuda.gridsize(1)
    seed = cuda.grid(1)
    while seed < seed_offsets[batches]:
        _, at = place_seed(seed, batches, hops, row_offsets, seed_offsets)
        keys[at] = seeds[seed]
        slot_pairs[at] = empty_pair
        seed += cuda.gridsize(1)


@cuda.jit(device=True)
def home_slot(key: int, size: int) -> int:
    """Hash to 0..size-1: multiply, xor-shift, multiply. One multiply collapses on strided IDs."""
    mixed = (key & LOW_HALF) * 0x6C8E9CF5 ^ (key >> 32 & LOW_HALF) * 0x4CF5AD43
    folded = (mixed ^ mixed >> 29) & LOW_HALF
    return (folded * 0x7FEB352D & LOW_HALF) * size >> 32


@cuda.jit(device=True)
def claim_slot(position: int, start: int, stop: int, keys: Array, table: Array) -> int:
    """Return the slot of the key at `position`, which then holds that position or a lower one.

    A slot never changes its key, and its position only falls. So a stale read is harmless: it
    leads to an atomic operation that was not needed, and never skips one that was.
    """
    key = keys[position]
    slot = start + home_slot(np.int64(key), stop - start)
    while True:
        held = table[slot]
        if held == EMPTY:
            held = cuda.atomic.cas(table, slot, EMPTY, position)
            if held == EMPTY:
                return slot
        if keys[held] == key:
            if position < held:
                cuda.atomic.min(table, slot, position)
            return slot
        slot = slot + 1 if slot + 1 < stop else start


@cuda.jit
def insert(batches: int, batch_starts: Array, keys: Array, table: Array, slots: Array) -> None:
    """The groupby-min: leave each key's least position in its slot, and save each one's slot.

    A major's rows lie together. Only the first looks it up, so they do not contend for its slot.
    """
    position = cuda.grid(1)
    while position < batch_starts[batches]:
        batch = segment_of(position, batch_starts, 1, 0, batches)
        start, stop = batch_starts[batch], batch_starts[batch + 1]
        if position > start and position & RUN_MASK and keys[position] == keys[position - 1]:
            slots[position] = REPEAT
        else:
            slots[position] = claim_slot(position, 2 * start, 2 * stop, keys, table)
        position += cuda.gridsize(1)


@cuda.jit
def flag_firsts(
    batches: int, batch_starts: Array, table: Array, slots: Array, flags: Array
) -> None:
    """Replace each slot by the key's least position. `flags[p + 1]` says if that is p itself."""
    position = cuda.grid(1)
    if position == 0:
        flags[0] = 0
    while position < batch_starts[batches]:
        first = slots[position]
        if first != REPEAT:
            first = table[first]
            slots[position] = first
        flags[position + 1] = first == position
        position += cuda.gridsize(1)


@cuda.jit
def count_spans(
    batches: int, hops: int, row_offsets: Array, seed_offsets: Array, ranks: Array, counts: Array
) -> None:
    """Count each span's new keys. `ranks[p]` is the number of first appearances before p."""
    batch = cuda.grid(1)
    while batch < batches:
        ends = 2 * row_offsets[batch * hops]
        start = ends + seed_offsets[batch + 1]
        counts[batch, 0] = ranks[start] - ranks[ends + seed_offsets[batch]]
        hop = 0
        while hop < max(hops, 1):  # or the compiler adds a path for no hops, which divides
            rows = row_offsets[batch * hops + hop + 1] - row_offsets[batch * hops + hop]
            counts[batch, 2 * hop + 1] = ranks[start + rows] - ranks[start]
            counts[batch, 2 * hop + 2] = ranks[start + 2 * rows] - ranks[start + rows]
            start += 2 * rows
            hop += 1
        batch += cuda.gridsize(1)


@cuda.jit(device=True)
def settle(position: int, firsts: Array, ranks: Array, keys: Array, vertices: Array) -> int:
    """Return a key's place in the wave's map, and write it there if it first appears here."""
    head = position
    while firsts[head] == REPEAT:
        head -= 1
    first = firsts[head]
    rank = ranks[first]
    if first == position:
        vertices[rank] = keys[position]
    return rank


@cuda.jit
def write_ids(
    batches: int,
    hops: int,
    row_offsets: Array,
    seed_offsets: Array,
    firsts: Array,
    ranks: Array,
    keys: Array,
    major: Array,
    minor: Array,
    seeds: Array,
    vertices: Array,
) -> None:
    """Write the local IDs of the rows and the seeds, and the map."""
    row = cuda.grid(1)
    while row < row_offsets[batches * hops]:
        start, major_at, minor_at = place_row(row, batches, hops, row_offsets, seed_offsets)
        earlier = ranks[start]
        major[row] = settle(major_at, firsts, ranks, keys, vertices) - earlier
        minor[row] = settle(minor_at, firsts, ranks, keys, vertices) - earlier
        row += cuda.gridsize(1)
    seed = cuda.grid(1)
    while seed < seed_offsets[batches]:
        start, at = place_seed(seed, batches, hops, row_offsets, seed_offsets)
        seeds[seed] = settle(at, firsts, ranks, keys, vertices) - ranks[start]
        seed += cuda.gridsize(1)

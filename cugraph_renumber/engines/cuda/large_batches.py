"""Numbering batches of any size, with a hash table for each in device memory.

Each span of a batch (its seeds, hop-0 majors, hop-0 minors and so on) is cut into tiles, and key i
of tile t has the *position* `t * TILE + i`. A vertex's first appearance is then its least position,
which an atomic minimum finds whatever order the threads run in. A bitmap marks those positions,
and a vertex's local ID is the rank of its bit.

Keys are read where they are. Until `write_ids`, the arrays of local IDs hold each key's slot.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.engines.cuda.backend import cuda
from cugraph_renumber.engines.cuda.launching import Kernel
from cugraph_renumber.engines.cuda.primitives import (
    THREADS,
    TILE,
    TILE_BITS,
    TILE_WORDS,
    Bitmap,
    DeviceSpans,
    KeyColumns,
    atomic_add,
    atomic_min,
    claim_zero,
    device_function,
    home_slot,
    is_set,
    pack_flags,
    rank,
    segment_of,
    toggle,
)

# A slot holds a position, counted from its batch's first, plus BIAS. So every position is below an
# empty slot, which is zero so that a memset clears the table.
EMPTY, BIAS = 0, -(2**31)
REPEAT = -1  # in place of a slot: the key equals the one just before it
RUN_MASK = 31  # at every 32nd key a run of repeats starts afresh, which bounds the walk back
SEEDS, MAJOR, MINOR = range(3)


class Tiles(NamedTuple):
    """An int64 for each tile."""

    origin: Array  # where its keys start, times 4, plus SEEDS, MAJOR or MINOR
    length: Array
    batch: Array
    span: Array  # its index among all batches' spans
    base: Array  # its batch's first tile
    first_slot: Array  # of its batch, among all batches' slots
    slots: Array  # how many its batch has


class Wave(NamedTuple):
    """Whole batches whose tables are in memory together."""

    first_tile: int
    last_tile: int
    first_slot: int
    table: Array


def slots_before(rows: Array, seeds: Array) -> Array:
    """Give each key one and a half slots. Most majors repeat, so tables are under half full."""
    return 3 * rows + (3 * seeds >> 1)


_slots_before = device_function(slots_before)


@Kernel
def describe_tiles(layout: DeviceSpans, span_tiles: Array, tiles: Tiles) -> None:
    """Fill in `tiles`, given the offsets of each span's tiles."""
    batches, hops, row_offsets, seed_offsets = layout
    tile, spans = cuda.grid(1), 2 * hops + 1
    if tile >= span_tiles[batches * spans]:
        return
    batch = segment_of(tile, span_tiles, spans, 0, batches)
    span = segment_of(tile, span_tiles, 1, batch * spans, (batch + 1) * spans)
    within = span - batch * spans
    if within == 0:
        column, start, stop = SEEDS, seed_offsets[batch], seed_offsets[batch + 1]
    else:
        run = batch * hops + ((within - 1) >> 1)
        column, start, stop = MINOR - (within & 1), row_offsets[run], row_offsets[run + 1]
    start += (tile - span_tiles[span]) * TILE
    first = _slots_before(row_offsets[batch * hops], seed_offsets[batch])
    last = _slots_before(row_offsets[(batch + 1) * hops], seed_offsets[batch + 1])
    tiles.origin[tile], tiles.length[tile] = start << 2 | column, min(stop - start, TILE)
    tiles.batch[tile], tiles.span[tile], tiles.base[tile] = batch, span, span_tiles[batch * spans]
    tiles.first_slot[tile], tiles.slots[tile] = first, last - first


@device_function
def column_at(columns: KeyColumns, origin: int) -> Array:
    ends = columns.major if origin & 3 == MAJOR else columns.minor
    return columns.seeds if origin & 3 == SEEDS else ends


@device_function
def key_at(position: int, tiles: Tiles, keys: KeyColumns) -> int:
    origin = tiles.origin[position >> TILE_BITS]
    return column_at(keys, origin)[(origin >> 2) + (position & (TILE - 1))]


@Kernel
def insert(wave: Wave, tiles: Tiles, keys: KeyColumns, ids: KeyColumns, firsts: Bitmap) -> None:
    """Leave each key's least position in its slot, and that position's bit set.

    A position toggles its bit on taking a slot, and whoever takes the slot from it toggles the bit
    again; the two commute. A slot never changes its key, and its position only falls, so a stale
    read leads to an atomic that was not needed, and never skips one that was.
    """
    took = cuda.shared.array(TILE, np.int8)
    tile = wave.first_tile + cuda.blockIdx.x
    if tile >= wave.last_tile:
        return
    origin, length, size = tiles.origin[tile], tiles.length[tile], tiles.slots[tile]
    own_keys, own_slots, start = column_at(keys, origin), column_at(ids, origin), origin >> 2
    table, low = wave.table, tiles.first_slot[tile] - wave.first_slot
    zero = tiles.base[tile] * TILE - BIAS  # the position that a slot's value is counted from
    i = cuda.threadIdx.x
    while i < TILE:
        took[i] = 0
        if i < length:
            key, slot = own_keys[start + i], REPEAT
            # A major's rows lie together. Only the first looks it up, so they do not contend.
            if origin & 3 != MAJOR or i & RUN_MASK == 0 or key != own_keys[start + i - 1]:
                mine, slot = tile * TILE + i - zero, home_slot(np.int64(key), size)
                while True:
                    held = table[low + slot]
                    if held == EMPTY:
                        held = claim_zero(table, low + slot, mine)
                    if held == EMPTY or key_at(zero + held, tiles, keys) == key:
                        break
                    slot = slot + 1 if slot + 1 < size else 0
                if held != EMPTY and mine < held:
                    held = atomic_min(table, low + slot, mine)
                    if mine < held:
                        toggle(firsts, (zero + held) >> 5, 1 << ((zero + held) & 31))
                took[i] = mine < held
            own_slots[start + i] = slot
        i += THREADS
    cuda.syncthreads()
    word = cuda.threadIdx.x
    if word < TILE_WORDS:
        toggle(firsts, tile * TILE_WORDS + word, pack_flags(took, word))


@Kernel
def write_ids(wave: Wave, tiles: Tiles, ids: KeyColumns, firsts: Bitmap, counts: Array) -> None:
    """Replace each slot by the local ID, and count each span's new keys in `counts[1 + span]`."""
    local = cuda.shared.array(TILE, np.int32)
    tile = wave.first_tile + cuda.blockIdx.x
    if tile >= wave.last_tile:
        return
    origin, length, base = tiles.origin[tile], tiles.length[tile], tiles.base[tile]
    own, start, low = column_at(ids, origin), origin >> 2, tiles.first_slot[tile] - wave.first_slot
    earlier = firsts.ends[base]
    i = cuda.threadIdx.x
    if i == 0:
        new = firsts.ends[tile + 1] - firsts.ends[tile]
        atomic_add(counts, 1 + tiles.span[tile], new)
    while i < length:
        slot, first = own[start + i], tile * TILE + i
        if slot == REPEAT:
            local[i] = REPEAT
        else:
            if not is_set(firsts, first):
                first = base * TILE - BIAS + wave.table[low + slot]
            local[i] = rank(firsts, first) - earlier
        i += THREADS
    cuda.syncthreads()
    i = cuda.threadIdx.x
    while i < length:
        head = i
        while local[head] == REPEAT:
            head -= 1
        own[start + i] = local[head]
        i += THREADS


@Kernel
def write_map(
    count: int,
    spans: int,
    tiles: Tiles,
    keys: KeyColumns,
    firsts: Bitmap,
    starts: Array,
    out: Array,
) -> None:
    """Write each first appearance to the map, in which `starts` has the offset of each span."""
    tile = cuda.blockIdx.x
    if tile >= count or firsts.ends[tile] == firsts.ends[tile + 1]:
        return
    origin = tiles.origin[tile]
    shift = starts[tiles.batch[tile] * spans] - firsts.ends[tiles.base[tile]]
    for turn in range(TILE // THREADS):
        i = turn * THREADS + cuda.threadIdx.x
        if is_set(firsts, tile * TILE + i):
            out[shift + rank(firsts, tile * TILE + i)] = column_at(keys, origin)[(origin >> 2) + i]

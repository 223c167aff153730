"""The loop over batches and their spans, which feeds keys to a table.

Samplers list a vertex's edges together, so majors come in runs, and each run needs one look-up.

With types, each is numbered from 0 on the way, while a block of keys is still in cache: separate
passes over all rows cost a quarter more. A key is then `(ID - the type's least ID) << bits | type`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.cpu.compiling import helper, kernel, kernel_argument
from cugraph_renumber.engines.cpu.hash_tables import (
    CHUNK,
    MISFIT,
    ONE,
    put_direct,
    put_hashed,
    put_tiny,
)
from cugraph_renumber.engines.cpu.intrinsics import (
    COMPARED,
    FILLED,
    changes,
    fill,
    lowest_bit,
    prefetch_far,
)

TINY_KEYS = 2048  # a batch with fewer keys uses the tiny table, which stays in cache
FEW_ROWS = 32  # looking for runs of majors does not pay in so few
STREAM_AHEAD = 1024
FULL = -2  # the map's buffer is too small
OUT_OF_RANGE = -3  # an ID is outside its type's range
CROWDED = -4  # so many keys are new that the hash table would be nearly full


@kernel_argument
class SharedArrays(NamedTuple):
    """What the threads share. Each writes its own batches' part of the last four."""

    major: ndarray
    minor: ndarray
    seeds: ndarray
    row_offsets: ndarray
    seed_offsets: ndarray
    major_out: ndarray
    minor_out: ndarray
    seeds_out: ndarray
    counts: ndarray


@kernel_argument
class Scratch(NamedTuple):
    """One thread's arrays, and how its table is used."""

    table: ndarray
    tiny: ndarray
    homes: ndarray
    heads: ndarray
    runs: ndarray  # the local ID of each head, and then where each run starts
    low: int  # the least key that the table can hold
    lanes: int  # the keys in a hash table's bucket; 1 for a direct table
    quarters: int  # a hash table's slots for every four keys of a batch


@kernel_argument
class TypeTags(NamedTuple):
    """How IDs and their types become keys, and one thread's arrays for that."""

    edge_type: ndarray
    seed_tag: ndarray  # a tag is what makes a key of `ID << bits`
    major_tag: ndarray  # by edge type
    minor_tag: ndarray
    lows: ndarray  # by vertex type: the least ID, and how many there may be
    sizes: ndarray
    bits: int
    keys: ndarray  # of a block
    found: ndarray  # a batch's distinct keys
    totals: ndarray  # by type, padded to a power of two: the batch's vertices so far
    counted: ndarray  # by type: those of earlier spans


@kernel
def number_batches(
    columns: SharedArrays,
    first: int,
    last: int,
    vertices: ndarray,
    numbered: int,
    scratch: Scratch,
    key_dtype: Any,
    types: TypeTags | None,
) -> int:
    """Number batches `first` to `last`. Return how many `vertices` they have, or a negative code.

    Only the hash table of `key_dtype` is compiled, and the branches for `types` only with them.
    """
    major, minor, seeds, row_offsets, seed_offsets, major_out, minor_out, seeds_out, counts = (
        columns
    )
    table, tiny, homes, heads, runs, low, lanes, quarters = scratch
    hops, used = counts.shape[1] // 2, i64(0)
    head_ids, head_starts = runs[:CHUNK], runs[CHUNK:]
    for b in range(first, last):
        stamp, count = u64(numbered + used + 1), i64(0)
        if types is None:
            found, totals = vertices[used:], None
        else:
            found, totals = types.found, types.totals
            start_batch(types)
        last_row = row_offsets[(b + 1) * hops]
        rows = last_row - row_offsets[b * hops]
        most = 2 * rows + seed_offsets[b + 1] - seed_offsets[b]
        small = most < TINY_KEYS
        buckets = 0 if small else most * quarters // (4 * lanes) + 1
        for span in range(2 * hops + 1):
            if span == 0:
                column, out, start, stop = seeds, seeds_out, seed_offsets[b], seed_offsets[b + 1]
            else:
                column, out = (major, major_out) if span % 2 else (minor, minor_out)
                cell = b * hops + (span - 1) // 2
                start, stop = row_offsets[cell], row_offsets[cell + 1]
            if lanes > 1 and not small and span % 2 == 0:
                # Any seed or minor may be new. Majors rarely are, so they count once they are seen.
                reach = count + last_row - start if span else most - rows
                if 8 * reach > 7 * lanes * buckets:
                    return CROWDED
            before, in_runs = count, span % 2 == 1 and stop - start > FEW_ROWS
            while start < stop:
                end = min(start + CHUNK, stop)
                if len(vertices) - used - count < end - start:
                    return FULL
                ids = target = out[start:end]
                if types is None:
                    keys = column[start:end]
                else:
                    keys = types.keys[: end - start]
                    if not pack_block(column, start, span, types, keys):
                        return OUT_OF_RANGE
                if in_runs:
                    keys, target = heads[: find_heads(keys, heads, head_starts)], head_ids
                shared = column[end:], homes, u64(low), found, stamp, u64(count), totals
                if small:
                    count = put_tiny(keys, target, tiny, found, stamp, u64(count), totals)
                elif lanes == 1:
                    count = put_direct(keys, target, table, *shared)
                else:
                    count = put_hashed(keys, target, table, key_dtype.type, u64(buckets), *shared)
                if count == MISFIT:
                    return MISFIT
                if in_runs:
                    repeat_heads(head_ids, head_starts, len(keys), ids)
                    in_runs = 4 * len(keys) < 3 * len(ids)  # shuffled rows have no runs to find
                start = end
            if types is None:
                counts[b, span] = count - before
            else:
                count_by_type(counts, b, span, types)
        if types is not None:  # noqa: SIM102  (Numba prunes only a bare test for None)
            if not write_by_type(vertices[used:], count, types):
                return OUT_OF_RANGE
        used += count
    return used


@kernel
def sample_extent(major: ndarray, minor: ndarray, seeds: ndarray) -> tuple[int, int]:
    """Return the least and the greatest of a few hundred keys."""
    low = high = minor[0] if len(minor) else seeds[0]
    for i in range(0, len(minor), len(minor) // 128 + 1):
        low, high = min(low, min(major[i], minor[i])), max(high, max(major[i], minor[i]))
    for i in range(0, len(seeds), len(seeds) // 128 + 1):
        low, high = min(low, seeds[i]), max(high, seeds[i])
    return low, high


@helper
def find_heads(keys: ndarray, heads: ndarray, starts: ndarray) -> int:
    """Write the key and the start of each run, and then the end. Return how many runs."""
    size, at, runs = u64(len(keys)), ONE, ONE
    heads[0], starts[0] = keys[0], 0
    while at + u64(COMPARED) <= size:
        for line in range(0, COMPARED, 8):
            prefetch_far(keys, at + u64(STREAM_AHEAD + line))
        mask = changes(keys, at)
        while mask:
            start = at + lowest_bit(mask)
            heads[runs], starts[runs] = keys[start], start
            runs += ONE
            mask &= mask - ONE
        at += u64(COMPARED)
    for i in range(at, size):
        heads[runs], starts[runs] = keys[i], i
        runs += u64(keys[i] != keys[i - ONE])
    starts[runs] = size
    return i64(runs)


@helper
def repeat_heads(head_ids: ndarray, starts: ndarray, runs: int, ids: ndarray) -> None:
    """Give every row of a run its head's ID. The next run overwrites a wide store's excess."""
    for run in range(u64(runs)):
        at, stop, local = u64(starts[run]), u64(starts[run + ONE]), head_ids[run]
        while at < stop and at + u64(FILLED) <= u64(len(ids)):
            fill(ids, at, local)
            at += u64(FILLED)
        while at < stop:
            ids[at] = local
            at += ONE


@helper
def pack_block(ids: ndarray, start: int, span: int, types: TypeTags, keys: ndarray) -> bool:
    """Write the keys of `ids[start:]`, of the given span. Return False if an ID does not fit."""
    own, edge_type, seed_tag = ids[start:], types.edge_type[start:], types.seed_tag[start:]
    tags, bits, seen = types.major_tag if span % 2 else types.minor_tag, types.bits & 63, 0
    for i in range(u64(len(keys))):
        prefetch_far(own, i)  # for majors, whose look-ups are too few to fetch it all ahead
        keys[i] = tags[u64(edge_type[i])] if span else seed_tag[i]
    for i in range(u64(len(keys))):
        seen |= own[i]
        keys[i] += own[i] << bits
    return seen >> (8 * keys.itemsize - 1 - bits) == 0


@helper
def count_by_type(counts: ndarray, batch: int, span: int, types: TypeTags) -> None:
    for kind in range(len(types.counted)):
        counts[batch * len(types.counted) + kind, span] = types.totals[kind] - types.counted[kind]
        types.counted[kind] = types.totals[kind]


@helper
def write_by_type(vertices: ndarray, count: int, types: TypeTags) -> bool:
    """Write the batch's IDs, type after type. Return False if one is outside its type's range."""
    found, cursors, lows, sizes = types.found, types.counted, types.lows, types.sizes
    start, bits, mask, outside = u64(0), types.bits & 63, u64(len(types.totals) - 1), False
    for kind in range(len(cursors)):
        cursors[kind] = start
        start += types.totals[kind]
    for vertex in range(u64(count)):
        kind, offset = u64(found[vertex]) & mask, found[vertex] >> bits
        at = cursors[kind]
        outside |= u64(offset) >= u64(sizes[kind])
        vertices[at], cursors[kind] = offset + lows[kind], at + u64(1)
    return not outside


@helper
def start_batch(types: TypeTags) -> None:
    for kind in range(len(types.counted)):
        types.totals[kind] = types.counted[kind] = 0

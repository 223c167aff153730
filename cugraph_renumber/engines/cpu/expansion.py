"""The CPU kernel that samples and numbers batches.

Each hop of each edge type is four flat passes, which prefetch so that cache misses overlap: find
the majors' lists, draw places in them, gather the minors, and number those in the CPU engine's
tables. A table's key is `subgraph << bits | vertex`, with the vertices of all types in one range.

The first batch waits for this kernel to compile, which shapes it in three ways. Times and weights
are arguments of their own, since Numba leaves out the code for one that is None. Records are
unpacked once, since each use of a field compiles to a copy of the whole record. And calls are
shallow, since a function is optimised again within each of its callers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines import draws, lists
from cugraph_renumber.engines.cpu.choices import choose_by_weight, choose_uniformly
from cugraph_renumber.engines.cpu.compiling import helper, kernel, kernel_argument
from cugraph_renumber.engines.cpu.hash_tables import CHUNK, put_direct, put_hashed
from cugraph_renumber.engines.cpu.intrinsics import prefetch_far

AHEAD = 48  # how many entries ahead a pass prefetches
BITS_PER_ROW = 64 * lists.SPARE_WORDS
MAX_STAMP = 2**32 - 1
MAJOR_TYPE, MINOR_TYPE, FIRST_LIST, SPARSE_LISTS, FIRST_NAMED = range(5)  # `edge_types` columns
TOTAL, FIRST_ID, END_ID = range(3)  # rows of `counts`
stream_of, end_of = draws.compiled(draws.stream_of, helper), draws.compiled(lists.end_of, helper)


@kernel_argument
class IndexArrays(NamedTuple):
    """An `Index` without its times and weights."""

    offsets: ndarray
    named: ndarray  # its `majors`
    minors: ndarray
    positions: ndarray  # empty for None
    edge_types: ndarray  # [edge type, 5]
    first_keys: ndarray  # by vertex type


@kernel_argument
class RequestArrays(NamedTuple):
    """A `Request` without its times."""

    seeds: ndarray
    seed_offsets: ndarray  # by batch
    fanouts: ndarray
    keys: ndarray
    replace: bool
    carry_over: bool
    disjoint: bool
    bits: int


@kernel_argument
class SamplingScratch(NamedTuple):
    """One thread's arrays, for batches of at most `len(starts)` rows and seeds."""

    starts: ndarray  # of the part of each major's list that can be drawn from
    degrees: ndarray
    found: ndarray  # [vertex type, local ID]: keys
    counts: ndarray  # [3, vertex type]: the vertices so far, and the local IDs that a hop expands
    spare: ndarray  # for the draws. Uniform ones need zeros, and leave them
    keys: ndarray
    homes: ndarray
    table: ndarray
    buckets: int  # 0 for a direct table
    numbered: ndarray  # one entry: the table's stamps of earlier batches go up to this


@kernel_argument
class SampledArrays(NamedTuple):
    """Equally long arrays for some batches of `Minibatches`. `subgraphs` may be empty."""

    majors: ndarray
    minors: ndarray
    edges: ndarray
    vertices: ndarray
    subgraphs: ndarray


@kernel
def sample_batches(
    index: IndexArrays,
    request: RequestArrays,
    timing: tuple[ndarray, ndarray, ndarray, bool] | None,
    weighing: tuple[ndarray, ndarray] | None,
    scratch: SamplingScratch,
    out: SampledArrays,
    edge_counts: ndarray,
    vertex_counts: ndarray,
    first: int,
    last: int,
) -> tuple[int, int, int, int]:
    """Sample batches from `first` until `last`, or until one has no room.

    `timing` is the index's `times` and `timed` and the request's `times` and `latest`, and
    `weighing` is the index's `weights` and `sums`. The counts come as zeros, but for the seeds'.
    Return the batch reached, the least room that it needs, and the rows and vertices before it.
    """
    offsets, named, minors, positions, edge_types, first_keys = index
    seeds, seed_offsets, fanouts, batch_keys, replace, carry_over, disjoint, bits = request
    starts, degrees, found, counts, spare, keys, homes, table, buckets, numbered = scratch
    out_majors, out_minors, places, out_vertices, out_subgraphs = out
    row = vertices = i64(0)
    for batch in range(first, last):
        first_seed, first_row = seed_offsets[batch], row
        num_seeds = seed_offsets[batch + 1] - first_seed
        room = min(len(starts), len(places) - max(row, vertices))
        if num_seeds > room:
            return batch, num_seeds, first_row, vertices
        if numbered[0] + room >= MAX_STAMP:
            for word in range(len(table)):
                table[word] = 0
            numbered[0] = 0
        numbering = homes, table, buckets, numbered[0] + 1

        # Seeds are numbered one by one, so that a repeated one can take a local ID of its own.
        seed = first_seed
        for kind in range(len(found)):
            counts[TOTAL, kind], counts[END_ID, kind] = vertex_counts[batch, kind, 0], 0
            for local in range(counts[TOTAL, kind]):
                keys[0] = ((seed - first_seed) * disjoint << bits) + first_keys[kind] + seeds[seed]
                _number(numbering, keys[:1], out_minors[row:], found[kind], local)
                seed += 1

        for hop in range(len(fanouts)):
            for kind in range(len(found)):
                counts[FIRST_ID, kind] = 0 if carry_over else counts[END_ID, kind]
                counts[END_ID, kind] = counts[TOTAL, kind]
            for edge_type in range(len(edge_types)):
                own, fanout, start = edge_types[edge_type], fanouts[hop, edge_type], row
                kind, other = own[MAJOR_TYPE], own[MINOR_TYPE]
                first_id = counts[FIRST_ID, kind]
                majors = found[kind, first_id : counts[END_ID, kind]]
                if fanout == 0 or len(majors) == 0:
                    continue
                own_degrees, repeats = degrees[: len(majors)], replace and fanout > 0
                _find_lists(offsets, named, own, majors, first_keys[kind], bits, starts, degrees)
                if timing is not None:
                    which = edge_type, first_seed, fanout, bits
                    _drop_future(timing, which, majors, starts, degrees)
                needed = _room_for(own_degrees, fanout, repeats, num_seeds + row - first_row)
                if needed > room:
                    numbered[0] += room
                    return batch, needed, first_row, vertices
                rule = stream_of(batch_keys[batch], hop, edge_type), fanout, repeats, first_id
                drawn = starts, own_degrees, spare, out_majors, places
                if weighing is not None and fanout > 0:
                    row = choose_by_weight(rule, weighing, drawn, row)
                else:
                    row = choose_uniformly(rule, drawn, row)
                for at in range(start, row, CHUNK):
                    some = keys[: min(CHUNK, row - at)]
                    rows = out_majors[at:row], places[at:row]
                    _gather(minors, positions, rows, found[kind], bits, first_keys[other], some)
                    known = counts[TOTAL, other]
                    counts[TOTAL, other] = _number(
                        numbering, some, out_minors[at:], found[other], known
                    )
                edge_counts[batch, hop, edge_type] = row - start
            for kind in range(len(found)):
                vertex_counts[batch, kind, hop + 1] = counts[TOTAL, kind] - counts[END_ID, kind]

        numbered[0] += num_seeds + row - first_row
        for kind in range(len(found)):
            unpacked = out_vertices[vertices:], out_subgraphs[vertices:]
            _unpack(found[kind, : counts[TOTAL, kind]], first_keys[kind], bits, unpacked)
            vertices += counts[TOTAL, kind]
    return last, i64(0), row, vertices


@helper
def _number(
    numbering: tuple[ndarray, ndarray, int, int],
    keys: ndarray,
    ids: ndarray,
    found: ndarray,
    count: int,
) -> int:
    """Write the local IDs of keys of one vertex type, and return the new `count` of `found`.

    The first key is written to `found[count]` even if it is not new.
    """
    homes, table, buckets, stamp = numbering
    shared = keys, homes, u64(0), found, u64(stamp), u64(count), None
    if buckets:
        return put_hashed(keys, ids, table, np.uint64, u64(buckets), *shared)
    return put_direct(keys, ids, table, *shared)


@helper
def _find_lists(
    offsets: ndarray,
    named: ndarray,
    edge_type: ndarray,
    majors: ndarray,
    first_key: int,
    bits: int,
    starts: ndarray,
    degrees: ndarray,
) -> None:
    first_list, first_named = edge_type[FIRST_LIST], edge_type[FIRST_NAMED]
    sparse_lists, mask, size = edge_type[SPARSE_LISTS], (1 << bits) - 1, len(majors)
    # A sparse type's majors are all bisected in step, so that no look-up waits for the one before.
    span = sparse_lists
    for i in range(size if span >= 0 else 0):
        starts[u64(i)] = first_named
    while span > 1:
        half = span >> 1
        for i in range(size):
            own, at = (majors[u64(i)] & mask) - first_key, starts[u64(i)]
            starts[u64(i)] = at + (half & -i64(named[u64(at + half)] <= own))
        span -= half
    for i in range(size):
        own, has_list = (majors[u64(i)] & mask) - first_key, True
        if sparse_lists < 0:
            later = majors[u64(min(i + AHEAD, size - 1))] & mask
            prefetch_far(offsets, u64(first_list + later - first_key))
        else:
            at = starts[u64(i)]
            own, has_list = at - first_named, sparse_lists > 0 and named[at] == own
        start = offsets[u64(first_list + own)]
        starts[u64(i)], degrees[u64(i)] = start, offsets[u64(first_list + own + has_list)] - start


@helper
def _drop_future(
    timing: tuple[ndarray, ndarray, ndarray, bool],
    which: tuple[int, int, int, int],
    majors: ndarray,
    starts: ndarray,
    degrees: ndarray,
) -> None:
    """Cut each list at its seed's time. With `latest`, keep only the last `fanout` edges of it."""
    times, timed, seed_times, latest = timing
    edge_type, first_seed, fanout, bits = which
    for i in range(len(majors) if timed[edge_type] else 0):
        later = min(i + AHEAD, len(majors) - 1)
        prefetch_far(times, u64(starts[later] + (degrees[later] >> 1)))
        start = starts[i]
        stop = end_of(times, start, degrees[i], seed_times[first_seed + (majors[i] >> bits)])
        if latest and fanout > 0:
            start = max(start, stop - fanout)
        starts[i], degrees[i] = start, stop - start


@helper
def _room_for(degrees: ndarray, fanout: int, replace: bool, rows: int) -> int:
    """Return the room for `rows` and these lists' rows, with a spare bit for each place of one."""
    longest = 0
    for degree in degrees:
        rows += degree if fanout < 0 else fanout * (degree > 0) if replace else min(degree, fanout)
        longest = max(longest, degree)
    return max(rows, -(-longest // BITS_PER_ROW))


@helper
def _gather(
    minors: ndarray,
    positions: ndarray,
    rows: tuple[ndarray, ndarray],
    majors: ndarray,
    bits: int,
    first_key: int,
    keys: ndarray,
) -> None:
    """Write the minors' keys for the first of some rows, and turn their places into positions."""
    (local_ids, places), high = rows, -1 << bits
    for i in range(u64(len(keys))):
        place, later = u64(places[i]), u64(places[u64(min(i64(i) + AHEAD, len(places) - 1))])
        prefetch_far(minors, later)
        keys[i] = (majors[u64(local_ids[i])] & high) + first_key + minors[place]
        if len(positions):
            prefetch_far(positions, later)
            places[i] = positions[place]


@helper
def _unpack(keys: ndarray, first_key: int, bits: int, out: tuple[ndarray, ndarray]) -> None:
    vertices, subgraphs = out
    for i in range(u64(len(keys))):
        vertices[i] = (keys[i] & ((1 << bits) - 1)) - first_key
    for i in range(u64(min(len(keys), len(subgraphs)))):
        subgraphs[i] = keys[i] >> bits

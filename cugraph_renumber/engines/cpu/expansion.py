"""The CPU kernel that samples and numbers batches.

Each hop of each edge type is four flat passes, which prefetch so that cache misses overlap: find
the majors' lists, draw places in them, gather the minors, and number those in the CPU engine's
tables. A table's key is `subgraph << bits | vertex`, with the vertices of all types in one range.

Times and weights are arguments of their own, since Numba leaves out the code for one that is None.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines import draws, lists
from cugraph_renumber.engines.cpu.choices import choose_by_weight, choose_uniformly
from cugraph_renumber.engines.cpu.compiling import helper, kernel, kernel_argument
from cugraph_renumber.engines.cpu.hash_tables import CHUNK, put_direct, put_hashed
from cugraph_renumber.engines.cpu.intrinsics import prefetch_far

AHEAD = 48  # how many entries ahead a pass prefetches
MAX_STAMP = 2**32 - 1
stream_of, end_of = draws.compiled(draws.stream_of, helper), draws.compiled(lists.end_of, helper)


@kernel_argument
class IndexArrays(NamedTuple):
    """An `Index` without its times and weights."""

    offsets: ndarray
    majors: ndarray
    minors: ndarray
    positions: ndarray  # empty for None
    first_lists: ndarray
    sparse_lists: ndarray
    first_majors: ndarray
    major_types: ndarray
    minor_types: ndarray
    first_keys: ndarray  # by vertex type


@kernel_argument
class RequestArrays(NamedTuple):
    """A `Request`, and the counts of its `Minibatches`."""

    seeds: ndarray
    seed_offsets: ndarray  # by batch
    times: ndarray
    fanouts: ndarray
    keys: ndarray
    replace: bool
    carry_over: bool
    disjoint: bool
    latest: bool
    bits: int
    edge_counts: ndarray
    vertex_counts: ndarray  # the seeds' are filled in already


@kernel_argument
class SamplingScratch(NamedTuple):
    """One thread's arrays, for batches of at most `len(starts)` rows and seeds."""

    starts: ndarray  # of the part of each major's list that can be drawn from
    degrees: ndarray
    found: ndarray  # [vertex type, local ID]: keys
    totals: ndarray  # by vertex type: the vertices so far
    frontier: ndarray  # [2, vertex type]: the local IDs from and before which a hop expands
    table: ndarray
    buckets: int  # 0 for a direct table
    numbered: ndarray  # one entry: the table's stamps of earlier batches go up to this
    keys: ndarray
    homes: ndarray
    spare: ndarray  # for the draws. Uniform ones need zeros, and leave them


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
    timing: tuple[ndarray, ndarray] | None,
    weighing: tuple[ndarray, ndarray] | None,
    request: RequestArrays,
    scratch: SamplingScratch,
    out: SampledArrays,
    first: int,
    last: int,
) -> tuple[int, int, int, int]:
    """Sample batches from `first` until `last`, or until one has no room.

    `timing` is the index's `times` and `timed`, and `weighing` its `weights` and `sums`. Return the
    batch reached, the least room that it needs, and the rows and vertices before it.
    """
    totals, frontier, row, vertices = scratch.totals, scratch.frontier, np.int64(0), np.int64(0)
    for batch in range(first, last):
        seeds, first_row = request.seed_offsets[batch + 1] - request.seed_offsets[batch], row
        room = min(len(scratch.starts), len(out.edges) - max(row, vertices))
        if seeds > room:
            return batch, seeds, first_row, vertices
        if scratch.numbered[0] + room >= MAX_STAMP:
            for word in range(len(scratch.table)):
                scratch.table[word] = 0
            scratch.numbered[0] = 0
        _number_seeds(index, request, scratch, out.minors[row:], batch)
        for hop in range(len(request.fanouts)):
            for kind in range(len(totals)):
                frontier[0, kind] = 0 if request.carry_over or hop == 0 else frontier[1, kind]
                frontier[1, kind] = totals[kind]
            for edge_type in range(len(index.major_types)):
                kind, fanout = index.major_types[edge_type], request.fanouts[hop, edge_type]
                first_id, start = frontier[0, kind], row
                majors = scratch.found[kind, first_id : frontier[1, kind]]
                if fanout != 0 and len(majors):
                    starts, degrees = scratch.starts, scratch.degrees[: len(majors)]
                    _find_lists(index, scratch, majors, edge_type, request.bits)
                    if timing is not None:
                        _drop_future(timing, request, scratch, majors, batch, edge_type, fanout)
                    replace = request.replace and fanout > 0
                    needed = seeds + row - first_row + _count_rows(degrees, fanout, replace)
                    if needed > room:
                        scratch.numbered[0] += room
                        return batch, needed, first_row, vertices
                    stream = stream_of(request.keys[batch], hop, edge_type)
                    rule = stream, fanout, replace, scratch.spare
                    if weighing is not None and fanout > 0:
                        row = choose_by_weight(rule, weighing, first_id, starts, degrees, out, row)
                    else:
                        row = choose_uniformly(rule, first_id, starts, degrees, out, row)
                    _number_minors(index, scratch, out, edge_type, request.bits, start, row)
                request.edge_counts[batch, hop, edge_type] = row - start
            for kind in range(len(totals)):
                request.vertex_counts[batch, kind, hop + 1] = totals[kind] - frontier[1, kind]
        scratch.numbered[0] += seeds + row - first_row
        vertices = _unpack(index, scratch, out, request.bits, vertices)
    return last, np.int64(0), row, vertices


@helper
def _number(scratch: SamplingScratch, keys: ndarray, ids: ndarray, kind: int) -> None:
    """Write the local IDs of keys of one vertex type, and append the new keys to `found`."""
    stamp, count = u64(scratch.numbered[0] + 1), u64(scratch.totals[kind])
    shared = keys, scratch.homes, u64(0), scratch.found[kind], stamp, count, None
    if scratch.buckets:
        total = put_hashed(keys, ids, scratch.table, np.uint64, u64(scratch.buckets), *shared)
    else:
        total = put_direct(keys, ids, scratch.table, *shared)
    scratch.totals[kind] = total


@helper
def _number_seeds(
    index: IndexArrays, request: RequestArrays, scratch: SamplingScratch, spare: ndarray, batch: int
) -> None:
    """Number them one by one, so that a repeated seed can be given a local ID of its own."""
    first_seed, position = request.seed_offsets[batch], 0
    for kind in range(len(scratch.totals)):
        scratch.totals[kind] = 0
        for local in range(request.vertex_counts[batch, kind, 0]):
            subgraph = position * request.disjoint << request.bits
            key = subgraph + index.first_keys[kind] + request.seeds[first_seed + position]
            scratch.keys[0] = key
            _number(scratch, scratch.keys[:1], spare, kind)
            scratch.found[kind, local], scratch.totals[kind] = key, local + 1
            position += 1


@helper
def _find_lists(
    index: IndexArrays, scratch: SamplingScratch, majors: ndarray, edge_type: int, bits: int
) -> None:
    offsets, mask, size = index.offsets, (1 << bits) - 1, u64(len(majors))
    first_key = index.first_keys[index.major_types[edge_type]]
    first_list, first_named = index.first_lists[edge_type], index.first_majors[edge_type]
    named = index.sparse_lists[edge_type]
    for i in range(size):
        own, has_list = (majors[i] & mask) - first_key, True
        if named < 0:
            later = majors[min(i + u64(AHEAD), size - u64(1))] & mask
            prefetch_far(offsets, u64(first_list + later - first_key))
        else:
            at = end_of(index.majors, first_named, named, own) - 1
            own, has_list = max(at - first_named, 0), at >= first_named and index.majors[at] == own
        start = offsets[u64(first_list + own)]
        scratch.starts[i] = start
        scratch.degrees[i] = offsets[u64(first_list + own + has_list)] - start


@helper
def _drop_future(
    timing: tuple[ndarray, ndarray],
    request: RequestArrays,
    scratch: SamplingScratch,
    majors: ndarray,
    batch: int,
    edge_type: int,
    fanout: int,
) -> None:
    """Cut each list at its seed's time. With `latest`, keep only the last `fanout` edges of it."""
    (times, timed), now = timing, request.times[request.seed_offsets[batch] :]
    for i in range(len(majors) if timed[edge_type] else 0):
        later = min(i + AHEAD, len(majors) - 1)
        prefetch_far(times, u64(scratch.starts[later] + (scratch.degrees[later] >> 1)))
        start = scratch.starts[i]
        stop = end_of(times, start, scratch.degrees[i], now[majors[i] >> request.bits])
        if request.latest and fanout > 0:
            start = max(start, stop - fanout)
        scratch.starts[i], scratch.degrees[i] = start, stop - start


@helper
def _count_rows(degrees: ndarray, fanout: int, replace: bool) -> int:
    """With weights of 0 there may be fewer."""
    rows = 0
    for degree in degrees:
        rows += degree if fanout < 0 else fanout * (degree > 0) if replace else min(degree, fanout)
    return rows


@helper
def _number_minors(
    index: IndexArrays,
    scratch: SamplingScratch,
    out: SampledArrays,
    edge_type: int,
    bits: int,
    first: int,
    last: int,
) -> None:
    """Turn the places that these rows hold in `out.edges` into minors and input positions."""
    kind, high = index.minor_types[edge_type], -1 << bits
    majors, first_key = scratch.found[index.major_types[edge_type]], index.first_keys[kind]
    for start in range(first, last, CHUNK):
        keys = scratch.keys[: min(CHUNK, last - start)]
        for i in range(u64(len(keys))):
            row = u64(start) + i
            place, later = u64(out.edges[row]), u64(out.edges[min(row + u64(AHEAD), u64(last - 1))])
            prefetch_far(index.minors, later)
            keys[i] = (majors[u64(out.majors[row])] & high) + first_key + index.minors[place]
            if len(index.positions):
                prefetch_far(index.positions, later)
                out.edges[row] = index.positions[place]
        _number(scratch, keys, out.minors[start:], kind)


@helper
def _unpack(
    index: IndexArrays, scratch: SamplingScratch, out: SampledArrays, bits: int, at: int
) -> int:
    """Write a batch's vertices and their subgraphs from `at` on, and return where they end."""
    for kind in range(len(scratch.totals)):
        keys, first_key = scratch.found[kind], index.first_keys[kind]
        for i in range(u64(scratch.totals[kind])):
            out.vertices[u64(at) + i] = (keys[i] & ((1 << bits) - 1)) - first_key
        for i in range(u64(scratch.totals[kind] if len(out.subgraphs) else 0)):
            out.subgraphs[u64(at) + i] = keys[i] >> bits
        at += scratch.totals[kind]
    return at

"""The CPU kernel that samples and numbers batches.

Each hop of each edge type is four flat passes, which prefetch so that cache misses overlap: find
the majors' lists, draw places in them, gather the minors, and number those in the CPU engine's
tables. A table's key is `subgraph << bits | vertex`, with the vertices of all types in one range.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines import draws
from cugraph_renumber.engines.cpu.choices import choose
from cugraph_renumber.engines.cpu.compiling import helper, kernel, kernel_argument
from cugraph_renumber.engines.cpu.hash_tables import BLOCK, put_direct, put_hashed
from cugraph_renumber.engines.cpu.intrinsics import prefetch_far

AHEAD = 48  # how many entries ahead a pass prefetches
MAX_STAMP = 2**32 - 1
stream_of = helper(draws.stream_of)


@kernel_argument
class Lists(NamedTuple):
    """An `Index`, with an empty array for each that it lacks."""

    offsets: ndarray
    minors: ndarray
    positions: ndarray
    times: ndarray
    weights: ndarray
    timed: ndarray
    first_lists: ndarray
    major_types: ndarray
    minor_types: ndarray
    first_keys: ndarray  # by vertex type
    bits: int


@kernel_argument
class Task(NamedTuple):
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
    marks: ndarray  # a zero bit for each place of the longest list


@kernel_argument
class BatchArrays(NamedTuple):
    """Equally long arrays for some batches of `Minibatches`. `subgraphs` may be empty."""

    majors: ndarray
    minors: ndarray
    edges: ndarray
    vertices: ndarray
    subgraphs: ndarray


@kernel
def sample_batches(
    lists: Lists, task: Task, scratch: SamplingScratch, out: BatchArrays, first: int, last: int
) -> tuple[int, int, int, int]:
    """Sample batches from `first` until `last`, or until one has no room.

    Return that batch, the least room that it needs, and the rows and vertices before it.
    """
    rows = vertices = i64(0)
    for batch in range(first, last):
        room = min(len(scratch.starts), len(out.edges) - max(rows, vertices))
        if scratch.numbered[0] + room >= MAX_STAMP:
            scratch.table.fill(0)
            scratch.numbered[0] = 0
        seeds = task.seed_offsets[batch + 1] - task.seed_offsets[batch]
        needed = seeds + _sample_batch(lists, task, scratch, out, batch, rows, room - seeds)
        scratch.numbered[0] += min(needed, room)
        if needed > room:
            return batch, needed, rows, vertices
        rows += needed - seeds
        for kind in range(len(scratch.totals)):
            keys = scratch.found[kind, : scratch.totals[kind]]
            _unpack(keys, lists.first_keys[kind], lists.bits, out, vertices)
            vertices += len(keys)
    return last, i64(0), rows, vertices


@helper
def _sample_batch(
    lists: Lists,
    task: Task,
    scratch: SamplingScratch,
    out: BatchArrays,
    batch: int,
    first_row: int,
    room: int,
) -> int:
    """Return the batch's rows or, as soon as they would be more than `room`, that many."""
    if room < 0:
        return i64(0)
    _number_seeds(lists, task, scratch, out.minors[first_row:], batch)
    totals, frontier, row = scratch.totals, scratch.frontier, first_row
    for hop in range(len(task.fanouts)):
        for kind in range(len(totals)):
            frontier[0, kind] = 0 if task.carry_over or hop == 0 else frontier[1, kind]
            frontier[1, kind] = totals[kind]
        for edge_type in range(len(lists.major_types)):
            kind, fanout, start = lists.major_types[edge_type], task.fanouts[hop, edge_type], row
            majors = scratch.found[kind, frontier[0, kind] : frontier[1, kind]]
            if fanout != 0 and len(majors):
                _find_lists(lists, scratch, majors, edge_type)
                if len(task.times) and lists.timed[edge_type]:
                    times = task.times[task.seed_offsets[batch] :]
                    _drop_future(lists, scratch, majors, times, fanout if task.latest else -1)
                degrees = scratch.degrees[: len(majors)]
                most = row - first_row + _count_rows(degrees, fanout, task.replace)
                if most > room:
                    return most
                stream = stream_of(task.keys[batch], hop, edge_type)
                rule = stream, fanout, task.replace, lists.weights, scratch.marks
                row = choose(rule, frontier[0, kind], scratch.starts, degrees, out, row)
                _number_minors(lists, scratch, out, edge_type, start, row)
            task.edge_counts[batch, hop, edge_type] = row - start
        for kind in range(len(totals)):
            task.vertex_counts[batch, kind, hop + 1] = totals[kind] - frontier[1, kind]
    return row - first_row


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
    lists: Lists, task: Task, scratch: SamplingScratch, spare: ndarray, batch: int
) -> None:
    """Number them one by one, so that a repeated seed can be given a local ID of its own."""
    seeds, position = task.seeds[task.seed_offsets[batch] :], 0
    for kind in range(len(scratch.totals)):
        scratch.totals[kind] = 0
        for local in range(task.vertex_counts[batch, kind, 0]):
            key = (
                (position * task.disjoint << lists.bits) + lists.first_keys[kind] + seeds[position]
            )
            scratch.keys[0] = key
            _number(scratch, scratch.keys[:1], spare, kind)
            scratch.found[kind, local], scratch.totals[kind] = key, local + 1
            position += 1


@helper
def _find_lists(lists: Lists, scratch: SamplingScratch, majors: ndarray, edge_type: int) -> None:
    offsets, mask, size = lists.offsets, (1 << lists.bits) - 1, u64(len(majors))
    shift = lists.first_lists[edge_type] - lists.first_keys[lists.major_types[edge_type]]
    for i in range(size):
        prefetch_far(offsets, u64((majors[min(i + u64(AHEAD), size - u64(1))] & mask) + shift))
        own = u64((majors[i] & mask) + shift)
        scratch.starts[i], scratch.degrees[i] = offsets[own], offsets[own + u64(1)] - offsets[own]


@helper
def _drop_future(
    lists: Lists, scratch: SamplingScratch, majors: ndarray, now: ndarray, last: int
) -> None:
    """Cut each list at its seed's time, and keep only the `last` edges, unless that is -1."""
    for i in range(len(majors)):
        later = min(i + AHEAD, len(majors) - 1)
        prefetch_far(lists.times, u64(scratch.starts[later] + scratch.degrees[later] // 2))
        start, left, time = scratch.starts[i], scratch.degrees[i], now[majors[i] >> lists.bits]
        stop = start
        while left > 0:  # a bisection without branches, which would be mispredicted
            stop += (lists.times[u64(stop + (left >> 1))] <= time) * (left - (left >> 1))
            left >>= 1
        if last >= 0:
            start = max(start, stop - last)
        scratch.starts[i], scratch.degrees[i] = start, stop - start


@helper
def _count_rows(degrees: ndarray, fanout: int, replace: bool) -> int:
    rows = 0
    for degree in degrees:
        rows += degree if fanout < 0 else fanout * (degree > 0) if replace else min(degree, fanout)
    return rows


@helper
def _number_minors(
    lists: Lists, scratch: SamplingScratch, out: BatchArrays, edge_type: int, first: int, last: int
) -> None:
    """Turn the places that these rows hold in `out.edges` into minors and input positions."""
    kind, high = lists.minor_types[edge_type], -1 << lists.bits
    majors, first_key = scratch.found[lists.major_types[edge_type]], lists.first_keys[kind]
    for start in range(first, last, BLOCK):
        keys = scratch.keys[: min(BLOCK, last - start)]
        for i in range(u64(len(keys))):
            row = u64(start) + i
            place, later = u64(out.edges[row]), u64(out.edges[min(row + u64(AHEAD), u64(last - 1))])
            prefetch_far(lists.minors, later)
            keys[i] = (majors[u64(out.majors[row])] & high) + first_key + lists.minors[place]
            if len(lists.positions):
                prefetch_far(lists.positions, later)
                out.edges[row] = lists.positions[place]
        _number(scratch, keys, out.minors[start:], kind)


@helper
def _unpack(keys: ndarray, first_key: int, bits: int, out: BatchArrays, at: int) -> None:
    vertices, subgraphs = out.vertices[at:], out.subgraphs[at:]
    for i in range(len(keys)):
        vertices[i] = (keys[i] & ((1 << bits) - 1)) - first_key
    for i in range(min(len(keys), len(subgraphs))):
        subgraphs[i] = keys[i] >> bits

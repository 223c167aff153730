"""Numbering each vertex type from 0 on the way, while a block of keys is still in cache.

The separate steps of `typed` each pass over all rows in memory, which costs a quarter more.
A key is `(ID - the type's least ID) << bits | type`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines.contract import Typing
from cugraph_renumber.engines.cpu.compiling import frozen, helper
from cugraph_renumber.engines.cpu.intrinsics import prefetch_far
from cugraph_renumber.engines.cpu.tables import BLOCK


class Types(NamedTuple):
    edge_type: ndarray
    seed_tag: ndarray  # a tag is what makes a key of `ID << bits`
    major_tag: ndarray  # by edge type
    minor_tag: ndarray
    lows: ndarray  # by vertex type: the least ID, and how many there may be
    sizes: ndarray
    bits: int


class Room(NamedTuple):
    """One thread's scratch."""

    keys: ndarray  # of a block
    found: ndarray  # a batch's distinct keys
    counted: ndarray  # by type: the batch's vertices in earlier spans


def describe(typing: Typing, dtype: np.dtype) -> Types:
    """Describe types that each have at most one range of IDs, for keys of `dtype`."""
    schema = typing.schema
    bits = (len(schema.node_types) - 1).bit_length()
    ranges = schema.node_ranges or [[(0, 2**63 - 1)]] * len(schema.node_types)
    bounds = np.array([own[0] if own else (0, 0) for own in ranges], np.int64)
    lows, stops = np.minimum(bounds, np.iinfo(dtype).max >> bits).T
    tags = (np.arange(len(lows)) - (lows << bits)).astype(dtype)
    by_kind = tags[typing.seed_type], tags[typing.major_type], tags[typing.minor_type]
    return Types(frozen(typing.edge_type), *by_kind, lows.copy(), stops - lows, bits)


def allocate_room(types: Types, most: int) -> tuple[Room, ndarray]:
    """Return a thread's room, and its count of each type's vertices, padded to a power of two."""
    dtype, padded = types.seed_tag.dtype, np.zeros((2, 2**types.bits + 16), np.uint64)
    counted, totals = padded[:, 8:-8]  # threads share no cache line
    return Room(np.empty(BLOCK, dtype), np.empty(most, dtype), counted[: len(types.lows)]), totals


@helper
def pack_block(ids: ndarray, start: int, span: int, types: Types, keys: ndarray) -> bool:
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
def count_by_type(counts: ndarray, batch: int, span: int, totals: ndarray, room: Room) -> None:
    for kind in range(len(room.counted)):
        counts[batch * len(room.counted) + kind, span] = totals[kind] - room.counted[kind]
        room.counted[kind] = totals[kind]


@helper
def write_by_type(vertices: ndarray, count: int, totals: ndarray, types: Types, room: Room) -> bool:
    """Write the batch's IDs, type after type. Return False if one is outside its type's range."""
    found, cursors, lows, sizes = room.found, room.counted, types.lows, types.sizes
    start, bits, mask, outside = u64(0), types.bits & 63, u64(len(totals) - 1), False
    for kind in range(len(cursors)):
        cursors[kind] = start
        start += totals[kind]
    for vertex in range(u64(count)):
        kind, offset = u64(found[vertex]) & mask, found[vertex] >> bits
        at = cursors[kind]
        outside |= u64(offset) >= u64(sizes[kind])
        vertices[at], cursors[kind] = offset + lows[kind], at + u64(1)
    return not outside


@helper
def start_batch(totals: ndarray, room: Room) -> None:
    for kind in range(len(room.counted)):
        totals[kind] = room.counted[kind] = 0

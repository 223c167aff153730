"""Re-ranking the distinct vertices, where first appearance is not the order asked for."""

from __future__ import annotations

from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, invert, offsets_of
from cugraph_renumber.engines.contract import Engine, Numbering, Spans

NEVER = np.iinfo(np.int32).max


def per_hop(counts: HostArray) -> HostArray:
    """Turn counts by span into counts by vertex hop: hop-k majors join hop k-1's minors."""
    hops = np.empty((len(counts), counts.shape[1] // 2 + 1), counts.dtype)
    hops[:, -1] = counts[:, -1]
    np.add(counts[:, :-1:2], counts[:, 1::2], out=hops[:, :-1], order="F")  # rows are short
    return hops


def rerank(
    engine: Engine, numbering: Numbering, spans: Spans, position: Array | None, order: str
) -> tuple[Numbering, Array | None]:
    """Return the numbering in `order`, and each vertex's hop if hops are not prefixes.

    The local IDs, which are in grouped row order, are changed in place.
    """
    counts, hop = numbering.counts, None
    if order == "sorted":
        sizes = counts[:, 1:].copy()
        sizes[:, 0] += counts[:, 0]
        place = engine.rank_segments(numbering.vertices, offsets_of(sizes))
    elif order == "sources_first":
        keys = _sources_first_keys(engine.xp, numbering, spans, position)
        place = engine.rank_segments(keys, offsets_of(counts.sum(axis=1)))
        hops = np.tile(np.arange(spans.num_hops + 1, dtype=np.int32), len(counts))
        hop = engine.scatter(expand(hops, offsets_of(per_hop(counts)), engine.xp), place)
    elif position is not None and counts[:, 3::2].any():
        # A major that was never reached before ties with minors of the hop before by input row.
        keys = _input_row_keys(engine.xp, numbering, spans, position)
        place = engine.rank_segments(keys, offsets_of(per_hop(counts)))
    else:
        return numbering, None
    vertices = engine.scatter(numbering.vertices, place)
    starts = offsets_of(counts.sum(axis=1))
    place -= expand(starts[:-1].astype(np.int32), starts, engine.xp)
    relabel(engine, numbering, spans, place, starts)
    return numbering._replace(vertices=vertices), hop


def relabel(
    engine: Engine, numbering: Numbering, spans: Spans, new_ids: Array, starts: HostArray
) -> None:
    """Give the vertex with local ID i in batch b the local ID `new_ids[starts[b] + i]`."""
    engine.relabel(numbering.major, spans.batch_rows, new_ids, starts)
    engine.relabel(numbering.minor, spans.batch_rows, new_ids, starts)
    engine.relabel(numbering.seeds, spans.seed_offsets, new_ids, starts)


def _least(xp: Any, local: Array, values: Array, numbering: Numbering, spans: Spans) -> Array:
    """Return, for each vertex, the least of `values` over the rows that have it in `local`."""
    starts = offsets_of(numbering.counts.sum(axis=1))
    least = xp.full(int(starts[-1]), NEVER, dtype=np.int32)
    xp.minimum.at(least, local + expand(starts[:-1], spans.batch_rows, xp), values)
    return least


def _span_of_vertex(xp: Any, counts: HostArray) -> Array:
    spans = np.tile(np.arange(counts.shape[1], dtype=np.int32), len(counts))
    return expand(spans, offsets_of(counts), xp)


def _input_row_keys(xp: Any, numbering: Numbering, spans: Spans, position: Array) -> Array:
    """Return the input row of each vertex's first appearance, and -1 for seeds."""
    grouped = xp.arange(len(position), dtype=np.int32)
    as_major = _least(xp, numbering.major, grouped, numbering, spans)
    as_minor = _least(xp, numbering.minor, grouped, numbering, spans)
    span = _span_of_vertex(xp, numbering.counts)
    first = xp.where(span == 0, 0, xp.where(span % 2 == 1, as_major, as_minor))
    return xp.where(span == 0, -1, invert(position)[first]).astype(np.int32)


def _sources_first_keys(
    xp: Any, numbering: Numbering, spans: Spans, position: Array | None
) -> Array:
    """Return keys that put seeds first, then majors by (hop, row), then the rest by input row."""
    grouped = xp.arange(len(numbering.major), dtype=np.int32)
    input_row = grouped if position is None else invert(position)
    as_major = _least(xp, numbering.major, grouped, numbering, spans).astype(np.int64)
    as_minor = _least(xp, numbering.minor, input_row, numbering, spans).astype(np.int64)
    keys = xp.where(as_major < NEVER, as_major, as_minor + len(grouped))
    return xp.where(_span_of_vertex(xp, numbering.counts) == 0, -1, keys)

"""The rows of a run of batches, by edge type. An untyped graph has one edge type."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, count_values, expand, offsets_of, to_host
from cugraph_renumber.core.schema import endpoint_types
from cugraph_renumber.results.tables import Tables


def count_rows(tables: Tables, first: int, last: int) -> HostArray:
    """Count the rows of batches `first` to `last` by (edge type, batch, hop)."""
    if tables.schema is None:
        return tables.rows.per_hop[None, first:last]
    xp, hops, types = tables.xp, tables.num_hops, len(tables.schema.edge_types)
    offsets, runs = tables.rows.offsets[first * hops : last * hops + 1], (last - first) * hops
    cell = tables.rows.grouped_edge_type[int(offsets[0]) : int(offsets[-1])].astype(np.int64) * runs
    cell += expand(np.arange(runs), offsets, xp)
    return to_host(count_values(cell, types * runs)).reshape(types, last - first, hops)


def split_rows(tables: Tables, first: int, last: int) -> tuple[list[slice | Array], HostArray]:
    """Return each edge type's rows, in grouped order, and their `count_rows`."""
    rows = slice(tables.rows.bounds[first], tables.rows.bounds[last])
    counts = count_rows(tables, first, last)
    if tables.schema is None:
        return [rows], counts
    order = tables.xp.argsort(tables.rows.grouped_edge_type[rows], kind="stable") + rows.start
    bounds = offsets_of(counts.sum(axis=(1, 2))).tolist()
    return [order[start:stop] for start, stop in pairwise(bounds)], counts


def majors_and_minors(tables: Tables) -> tuple[Array, Array]:
    """Return the local IDs of the rows' majors and minors, in grouped order."""
    src, dst = tables.rows.grouped_src, tables.rows.grouped_dst
    return (src, dst) if tables.major == "src" else (dst, src)


def major_and_minor_types(tables: Tables) -> list[tuple[int, int]]:
    """Return the vertex type IDs of each edge type's major and minor."""
    if tables.schema is None:
        return [(0, 0)]
    src, dst = (types.tolist() for types in endpoint_types(tables.schema))
    return list(zip(*((src, dst) if tables.major == "src" else (dst, src)), strict=True))


def message_types(tables: Tables) -> list[tuple[str, str, str]]:
    """Return each edge type as (minor type, relation, major type), the way messages flow."""
    assert tables.schema is not None
    return [
        (b, r, a) if tables.major == "src" else (a, r, b) for a, r, b in tables.schema.edge_types
    ]

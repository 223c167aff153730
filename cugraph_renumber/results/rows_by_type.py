"""The rows of a run of batches, by edge type. An untyped graph has one edge type."""

from __future__ import annotations

from itertools import pairwise
from typing import TypeAlias

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    count_values,
    expand,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.results.tables import Tables

MANY_HOPS = 64
RowPicks: TypeAlias = "slice | Array"  # some rows of grouped order


def count_rows(tables: Tables, first: int, last: int) -> HostArray:
    """Count the rows of batches `first` to `last` by (edge type, batch, hop)."""
    hops, types = tables.num_hops, tables.types.num_edge_types
    if types == 1:
        return tables.rows.per_hop[None, first:last]
    offsets, runs = tables.rows.offsets[first * hops : last * hops + 1], (last - first) * hops
    cell = tables.rows.grouped_edge_type[int(offsets[0]) : int(offsets[-1])].astype(np.int64) * runs
    cell += expand(np.arange(runs), offsets, tables.xp)
    return to_host(count_values(cell, types * runs)).reshape(types, last - first, hops)


def split_rows(tables: Tables, first: int, last: int) -> tuple[list[RowPicks], HostArray]:
    """Return each edge type's rows, and their `count_rows`."""
    rows = slice(tables.rows.bounds[first], tables.rows.bounds[last])
    counts = count_rows(tables, first, last)
    if len(counts) == 1:
        return [rows], counts
    order = tables.xp.argsort(tables.rows.grouped_edge_type[rows], kind="stable") + rows.start
    bounds = offsets_of(counts.sum(axis=(1, 2))).tolist()
    return [order[start:stop] for start, stop in pairwise(bounds)], counts


def majors_and_minors(tables: Tables) -> tuple[Array, Array]:
    """Return the local IDs of the rows' majors and minors, in grouped order."""
    src, dst = tables.rows.grouped_src, tables.rows.grouped_dst
    return (src, dst) if tables.major == "src" else (dst, src)


def check_layer_sizes(tables: Tables, first: int, last: int, call: str) -> None:
    """Raise if a copy of these batches' vertices for each hop is out of all proportion."""
    if tables.num_hops > MANY_HOPS:
        size = int(tables.map.nodes_per_hop[first:last].cumsum(axis=2).sum())
        if size > limits.MAX_COUNTS:
            raise RenumberError(
                f"{call} would hold {size:,} vertices for {tables.num_hops:,} hops, over the limit "
                f"of {limits.MAX_COUNTS:,}. Check the hop column for a stray value."
            )

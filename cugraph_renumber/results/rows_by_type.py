"""The rows of a run of batches, by edge type. An untyped graph has one edge type."""

from __future__ import annotations

from collections.abc import Sequence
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
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.schema import EdgeType
from cugraph_renumber.results.tables import Tables

MANY_HOPS = 64
Targets: TypeAlias = bool | Sequence[str | EdgeType]
Rows: TypeAlias = "slice | Array"  # in grouped order


def count_rows(tables: Tables, first: int, last: int) -> HostArray:
    """Count the rows of batches `first` to `last` by (edge type, batch, hop)."""
    hops, types = tables.num_hops, tables.types.num_edge_types
    if types == 1:
        return tables.rows.per_hop[None, first:last]
    offsets, runs = tables.rows.offsets[first * hops : last * hops + 1], (last - first) * hops
    cell = tables.rows.grouped_edge_type[int(offsets[0]) : int(offsets[-1])].astype(np.int64) * runs
    cell += expand(np.arange(runs), offsets, tables.xp)
    return to_host(count_values(cell, types * runs)).reshape(types, last - first, hops)


def split_rows(tables: Tables, first: int, last: int) -> tuple[list[Rows], HostArray]:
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


def message_types(tables: Tables) -> list[EdgeType]:
    """Return each edge type as (minor type, relation, major type), the way messages flow."""
    return [
        (b, r, a) if tables.major == "src" else (a, r, b) for a, r, b in tables.types.edge_names
    ]


def message_rows(tables: Tables, batch: int, exclude: Targets) -> list[tuple[Rows, list[int]]]:
    """Return, for each edge type, the rows of one batch that carry messages, and their counts."""
    messages: list[tuple[Rows, list[int]]]
    if tables.schema is None:
        bounds = tables.rows.bounds
        messages = [(slice(bounds[batch], bounds[batch + 1]), tables.rows.per_hop[batch].tolist())]
    else:
        rows_by_type, counts = split_rows(tables, batch, batch + 1)
        messages = list(zip(rows_by_type, counts[:, 0].tolist(), strict=True))
    if exclude is not False and (kinds := _excluded_types(tables, exclude)):
        targets = _Targets(tables, batch)
        for kind in kinds:
            messages[kind] = targets.leave_out(kind, *messages[kind])
    return messages


def check_layer_sizes(tables: Tables, first: int, last: int, call: str) -> None:
    """Raise if a copy of these batches' vertices for each hop is out of all proportion."""
    if tables.num_hops > MANY_HOPS:
        size = int(tables.map.nodes_per_hop[first:last].cumsum(axis=2).sum())
        if size > limits.MAX_COUNTS:
            raise RenumberError(
                f"{call} would hold {size:,} vertices for {tables.num_hops:,} hops, over the limit "
                f"of {limits.MAX_COUNTS:,}. Check the hop column for a stray value."
            )


def check_links(tables: Tables) -> None:
    if not tables.seeds.links:
        links = Option("seeds", spelled="seeds=cr.LinkSeeds(pairs)")
        raise RenumberError("The seeds are not pairs. Pass ", links, ".")


def _excluded_types(tables: Tables, exclude: Targets) -> set[int]:
    if isinstance(exclude, bool | np.bool_):
        kinds = set(range(tables.types.num_edge_types if exclude else 0))
    elif tables.schema is not None and isinstance(exclude, list | tuple):
        names = [exclude] if exclude in tables.schema.edge_types else exclude
        kinds = set(map(tables.schema.edge_type_id, names))
    else:
        raise RenumberError(
            Option("exclude_targets", exclude),
            " is not valid; use True, False or, with a schema, a list of edge types.",
        )
    if kinds:
        check_links(tables)
    return kinds


class _Targets:
    """A batch's seed pairs, without their direction."""

    def __init__(self, tables: Tables, batch: int) -> None:
        self._tables, xp = tables, tables.xp
        own, seeds = tables.map.select(batch, batch + 1), tables.seeds.select(batch, batch + 1)
        self._starts = own.bounds
        places = xp.asarray(own.offsets[seeds.owners(own.types)]) + seeds.index
        # Each end of a pair gets a number from 1, and so does each copy of it in another subgraph.
        vertex = xp.arange(len(own.vertices))
        if own.subgraph is not None:
            vertex = xp.unique(own.vertices, return_inverse=True)[1] * own.types + own.type_ids()
        ends, number = xp.unique(vertex[places], return_inverse=True)
        numbers = xp.zeros(len(vertex) * own.types, dtype=np.int64)
        numbers[ends] = xp.arange(1, len(ends) + 1)
        self._numbers, self._span = numbers[vertex], len(ends) + 1
        src, dst = (number + 1).reshape(2, -1)
        self._keys = xp.unique(xp.concatenate([src * self._span + dst, dst * self._span + src]))

    def leave_out(self, kind: int, rows: Rows, counts: list[int]) -> tuple[Rows, list[int]]:
        """Return one edge type's rows and counts, less the rows that join the ends of a pair."""
        if not len(self._keys):
            return rows, counts
        tables, xp = self._tables, self._tables.xp
        src = self._numbers[self._starts[tables.types.src_type[kind]] :]
        dst = self._numbers[self._starts[tables.types.dst_type[kind]] :]
        src, dst = src[tables.rows.grouped_src[rows]], dst[tables.rows.grouped_dst[rows]]
        keep = (src == 0) | (dst == 0)
        between = xp.flatnonzero(~keep)
        keys = src[between] * self._span + dst[between]
        keep[between] = self._keys[xp.searchsorted(self._keys[:-1], keys)] != keys
        kept = xp.flatnonzero(keep)
        bounds = to_host(xp.searchsorted(kept, xp.asarray(offsets_of(np.array(counts)))))
        kept = kept + rows.start if isinstance(rows, slice) else rows[kept]
        return kept, np.diff(bounds).tolist()

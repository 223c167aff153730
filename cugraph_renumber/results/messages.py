"""The rows that carry messages: all but those that would show a model its own target pairs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, offsets_of, to_host
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.schema import EdgeType, GraphTypes
from cugraph_renumber.results.rows_by_type import RowPicks, split_rows
from cugraph_renumber.results.tables import Tables
from cugraph_renumber.results.targets import Copies, TargetPairs

Targets: TypeAlias = bool | Sequence[str | EdgeType]


def message_types(tables: Tables) -> list[EdgeType]:
    """Return each edge type as (minor type, relation, major type), the way messages flow."""
    return [
        (b, r, a) if tables.major == "src" else (a, r, b) for a, r, b in tables.types.edge_names
    ]


def message_rows(tables: Tables, batch: int, exclude: Targets) -> list[tuple[RowPicks, list[int]]]:
    """Return, for each edge type, the rows of one batch that carry messages, and their counts."""
    if tables.schema is None and (exclude is False or (exclude is True and not tables.seeds.links)):
        bounds = tables.rows.bounds
        return [(slice(bounds[batch], bounds[batch + 1]), tables.rows.per_hop[batch].tolist())]
    rows_by_type, counts = split_messages(tables, batch, batch + 1, exclude)
    return list(zip(rows_by_type, counts[:, 0].tolist(), strict=True))


def split_messages(
    tables: Tables, first: int, last: int, exclude: Targets
) -> tuple[list[RowPicks], HostArray]:
    """Like `split_rows`, less the rows that join the ends of one of their batch's pairs."""
    rows_by_type, counts = split_rows(tables, first, last)
    kinds, seeds = excluded_types(tables.types, exclude), tables.seeds
    if kinds and isinstance(exclude, list | tuple):  # which shows that the user expects pairs
        check_links(tables)
    if not kinds or not seeds.links or seeds.offsets[first] == seeds.offsets[last]:
        return rows_by_type, counts
    pairs, counts = _target_pairs(tables, first, last), counts.copy()
    for kind in kinds:
        if counts[kind].any():
            rows_by_type[kind] = _leave_out(
                tables, pairs, first, kind, rows_by_type[kind], counts[kind]
            )
    return rows_by_type, counts


def excluded_types(types: GraphTypes, exclude: Targets) -> set[int]:
    """Return the IDs of the edge types that the option `exclude_targets` names."""
    if isinstance(exclude, bool | np.bool_):
        return set(range(types.num_edge_types if exclude else 0))
    if types.schema is None or not isinstance(exclude, list | tuple):
        raise RenumberError(
            Option("exclude_targets", exclude),
            " is not valid; use True, False or, with a schema, a list of edge types.",
        )
    names = [exclude] if exclude in types.schema.edge_types else exclude
    return set(map(types.schema.edge_type_id, names))


def check_links(tables: Tables) -> None:
    if not tables.seeds.links:
        links = Option("seeds", spelled="seeds=cr.LinkSeeds(pairs)")
        raise RenumberError("The seeds are not pairs. Pass ", links, ".")


def _target_pairs(tables: Tables, first: int, last: int) -> TargetPairs:
    """Return the pairs of some batches, by their places in those batches' part of the map."""
    xp, own, seeds = tables.xp, tables.map.select(first, last), tables.seeds.select(first, last)
    pairs = np.diff(seeds.offsets) // 2  # a batch has its pairs' sources, then their destinations
    sources = np.arange(len(seeds.index) // 2) + (seeds.offsets[:-1] // 2).repeat(pairs)
    ends = np.stack([sources, sources + pairs.repeat(pairs)])
    places = xp.asarray(own.offsets[seeds.owners(own.types)][ends]) + seeds.local_ids(ends)
    times = copies = None
    if tables.link_times is not None:
        times = tables.link_times.seeds[xp.asarray(sources + tables.seeds.offsets[first])]
    if own.subgraph is not None:
        groups = own.subgraph % expand(np.maximum(pairs, 1), own.offsets[:: own.types], xp)
        copies = Copies(own.vertices, own.offsets, groups)
    return TargetPairs(len(own.vertices), places, times, copies)


def _leave_out(
    tables: Tables, pairs: TargetPairs, first: int, kind: int, rows: RowPicks, counts: HostArray
) -> RowPicks:
    """Return one edge type's rows less the targets, and lower `counts`, by batch and hop."""
    xp, types, offsets = tables.xp, tables.map.types, offsets_of(counts)
    starts = tables.map.offsets[first * types : (first + len(counts)) * types]
    starts = (starts - starts[0]).reshape(-1, types)

    def picked(positions: Array) -> Array:
        return positions + rows.start if isinstance(rows, slice) else rows[positions]

    def times_of(positions: Array) -> Array:
        assert tables.link_times is not None
        return tables.link_times.edges[tables.rows.input_rows(picked(positions))]

    src, dst = tables.rows.grouped_src[rows], tables.rows.grouped_dst[rows]
    end_types = [tables.types.src_type[kind], tables.types.dst_type[kind]]
    runs = np.column_stack([counts.sum(axis=1).cumsum(), starts[:, end_types]])
    found = pairs.find(src, dst, runs, None if tables.link_times is None else times_of)
    if not len(found):
        return rows
    counts -= np.diff(to_host(found).searchsorted(offsets)).reshape(counts.shape)
    kept = xp.ones(len(src), dtype=bool)
    kept[found] = False
    return picked(xp.flatnonzero(kept))

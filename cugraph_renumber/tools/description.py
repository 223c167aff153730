"""`describe`: the size of a sample, and what its sampler evidently did."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, expand
from cugraph_renumber.core.errors import RenumberError, held_warnings, public_call, warn
from cugraph_renumber.core.options import (
    ColumnNames,
    EngineName,
    Hops,
    Major,
    Options,
    Order,
    SplitBatches,
)
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.frames import is_dask, open_frame
from cugraph_renumber.results.block import Layers
from cugraph_renumber.results.construct import renumber_frame
from cugraph_renumber.results.direction import OTHER_END, is_reversed
from cugraph_renumber.results.display import SHOWN_HOPS
from cugraph_renumber.results.tables import Tables
from cugraph_renumber.tools.rule import first_of_runs, in_order_of


@dataclass(frozen=True, repr=False)
class Description:
    """What `df.renumber.describe()` found. None means that the rows cannot tell."""

    __module__ = "cugraph_renumber"

    num_batches: int
    num_hops: int
    num_edges: int
    num_vertices: int  # distinct in each batch, summed over the batches
    edges_per_hop: tuple[int, ...]
    duplicate_edge_rate: float  # rows that repeat an earlier row's batch, hop, type and endpoints
    duplicate_vertex_rate: float  # endpoints that repeat an earlier one of their batch
    major: Major | None
    major_reason: str
    layers: Layers | None
    layers_reason: str

    def __repr__(self) -> str:
        return "\n".join(f"{name:<20}{value}" for name, value in self._lines())

    def _repr_html_(self) -> str:
        rows = (
            f"<tr><th>{name}</th><td>{escape(value)}</td></tr>" for name, value in self._lines()
        )
        return f"<table>{''.join(rows)}</table>"

    def _lines(self) -> list[tuple[str, str]]:
        by_hop = " + ".join(f"{count:,}" for count in self.edges_per_hop[:SHOWN_HOPS])
        by_hop += " + ..." if self.num_hops > SHOWN_HOPS else ""
        return [
            ("batches", f"{self.num_batches:,}"),
            ("hops", f"{self.num_hops:,}"),
            ("edges", f"{self.num_edges:,}" + (f" ({by_hop})" if self.num_hops > 1 else "")),
            ("vertices", f"{self.num_vertices:,}"),
            ("duplicate edges", f"{self.duplicate_edge_rate:.1%}"),
            ("duplicate vertices", f"{self.duplicate_vertex_rate:.1%}"),
            ("major", f"{self.major or 'cannot tell'}: {self.major_reason}"),
            ("layers", f"{self.layers or 'cannot tell'}: {self.layers_reason}"),
        ]


@public_call
def describe(
    df: Any,
    *,
    seeds: Any = None,
    num_hops: int | None = None,
    hops: Hops | None = None,
    major: Major | None = None,
    order: Order = "stable",
    columns: ColumnNames | None = None,
    schema: Schema | None = None,
    disjoint: Hashable | None = None,
    engine: EngineName | None = None,
    threads: int | None = None,
    split_batches: SplitBatches = "raise",
) -> Description:
    """Count a sample's batches, hops and duplicates, and say which `major` and `layers` fit it.

    The options are those of `renumber`. Seeds make the verdicts surer.

    >>> import pandas as pd
    >>> found = describe(pd.DataFrame({"src": [4, 1], "dst": [9, 4], "hop": [0, 1]}))
    >>> found.major, found.layers
    ('dst', 'cumulative')
    """
    if is_dask(df):
        raise RenumberError(
            "describe works in memory. A few whole batches are enough, as in "
            "ddf.partitions[0].compute().renumber.describe()."
        )
    options = Options(
        num_hops=num_hops,
        hops=hops,
        major="src" if major is None else major,
        order=order,
        columns=columns,
        schema=schema,
        disjoint=disjoint,
        engine=engine,
        threads=threads,
        split_batches=split_batches,
    )
    with held_warnings() as doubts:
        tables = renumber_frame(*open_frame(df), seeds, options)._tables
    for doubt in doubts:
        named = {option.name for option in doubt.options}
        if "hops" in named or named.isdisjoint(("major", "seeds")):  # the verdict covers those
            warn(*doubt.parts)
    return _summarize(tables, major)


def _summarize(tables: Tables, stated_major: Major | None) -> Description:
    xp, rows = tables.xp, len(tables.rows.src)
    ends = {end: tables.rows.grouped(tables.map_rows(end)) for end in OTHER_END}
    hops = np.tile(np.arange(tables.num_hops), len(tables.batch_ids))
    hop = expand(hops, tables.rows.offsets, xp)
    kind = xp.zeros(rows, dtype=np.int64)
    if tables.rows.edge_type is not None:
        kind = tables.rows.grouped_edge_type.astype(np.int64)
    major, major_reason = _find_major(tables, ends, hop)
    expanded = major or stated_major
    layers, layers_reason = _find_layers(tables, ends[expanded] if expanded else None, kind, hop)
    edges = _count_distinct(hop, kind, *ends.values())
    mentioned = len(xp.unique(xp.concatenate(list(ends.values()))))
    return Description(
        num_batches=len(tables.batch_ids),
        num_hops=tables.num_hops,
        num_edges=rows,
        num_vertices=len(tables.map.vertices),
        edges_per_hop=tuple(tables.rows.per_hop.sum(axis=0).tolist()),
        duplicate_edge_rate=1 - edges / rows if rows else 0.0,
        duplicate_vertex_rate=1 - mentioned / (2 * rows) if rows else 0.0,
        major=major,
        major_reason=major_reason,
        layers=layers,
        layers_reason=layers_reason,
    )


def _count_distinct(*keys: Array) -> int:
    order = in_order_of(*keys)
    return int(first_of_runs(*(key[order] for key in keys)).sum())


def _find_major(tables: Tables, ends: dict[str, Array], hop: Array) -> tuple[Any, str]:
    """A sampler expands only vertices that it knows: seeds, and the ends of earlier hops' rows."""
    xp, seeds = tables.xp, tables.seeds
    since = xp.full(len(tables.map.vertices), tables.num_hops, dtype=np.int32)
    for vertices in ends.values():
        xp.minimum.at(since, vertices, (hop + 1).astype(np.int32))
    since[tables.seed_places()] = 0
    testable = (hop > 0) | expand(np.diff(seeds.offsets) > 0, tables.rows.batch_rows, xp)
    unknown = {end: int((testable & (since[ends[end]] > hop)).sum()) for end in ends}
    names = {end: repr(tables.edges.roles[end]) for end in ends}
    if not any(unknown.values()):
        advice = "" if len(seeds.index) else "; pass seeds="
        return None, f"either of {names['src']} and {names['dst']} could have been expanded{advice}"
    for end, other in OTHER_END.items():
        if not unknown[end]:
            return end, (
                f"{names[end]} holds only vertices known before their hop, and {names[other]} "
                f"has a new one in {unknown[other]:,} of {len(hop):,} rows"
            )
    if is_reversed(tables):  # the exports go by the first hop that can tell
        other = OTHER_END[tables.major]
        return other, f"at the first hop that can tell, only {names[other]} holds known vertices"
    return None, (
        f"both columns have vertices not known before their hop ({unknown['src']:,} rows of "
        f"{names['src']}, {unknown['dst']:,} of {names['dst']}); are the batches and seeds whole?"
    )


def _find_layers(
    tables: Tables, majors: Array | None, kind: Array, hop: Array
) -> tuple[Layers | None, str]:
    if tables.num_hops == 1:
        return "cumulative", "with one hop, 'per_hop' is the same"
    if np.count_nonzero(tables.rows.per_hop.sum(axis=0)) < 2:
        return None, "fewer than two hops have rows"
    if majors is None:
        return None, "it depends on the major; pass major= or seeds="
    xp, span = tables.xp, tables.num_hops + 1
    expansions, of_rows = xp.unique(majors * span + hop, return_inverse=True)
    if not (expansions[1:] // span == expansions[:-1] // span).any():
        return "cumulative", "each vertex is expanded at one hop only, as in PyG"
    carried = xp.zeros(len(expansions), dtype=bool)
    carried[:-1] = expansions[1:] == expansions[:-1] + 1
    # An edge type that has no rows at a hop had a fan-out of 0 there, so it shows nothing.
    cell = kind * span + hop
    sampled = xp.zeros(int(cell.max()) + 2, dtype=bool)
    sampled[cell] = True
    if (carried[of_rows] | ~sampled[cell + 1]).all():
        return "per_hop", "each vertex is expanded again at every later hop, as in DGL"
    return None, (
        "neither fits, as only some vertices are expanded again; in cuGraph, sample with "
        "prior_sources_behavior='exclude' or 'carryover'"
    )

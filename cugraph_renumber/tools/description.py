"""`describe`: the size of a sample, and what its sampler evidently did."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, expand
from cugraph_renumber.core.errors import RenumberError, public_call, warn
from cugraph_renumber.core.options import (
    ColumnNames,
    EngineName,
    Hops,
    Major,
    Options,
)
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.frames import is_dask, open_frame
from cugraph_renumber.results.checks import Layers, stated_hops
from cugraph_renumber.results.construct import number_frame
from cugraph_renumber.results.display import SHOWN_HOPS
from cugraph_renumber.results.evidence import OTHER_END, Evidence, Frontier, Reading
from cugraph_renumber.results.tables import Tables
from cugraph_renumber.tools.rule import first_of_runs, in_order_of

_LAYERS: dict[Frontier | None, tuple[Layers | None, str]] = {
    "new": ("cumulative", "each vertex is expanded at one hop only, as in PyG"),
    # The exports accept "per_hop" too, as DGL gives such rows with fan-outs of 0 for some types.
    None: ("cumulative", "no vertex is expanded at two hops, as in PyG"),
    "known": ("per_hop", "each vertex is expanded again at every later hop, as in DGL"),
    "found": (
        None,
        "neither fits, as only some vertices are expanded again; in cuGraph, sample with "
        "prior_sources_behavior='exclude' or 'carryover'",
    ),
}


@dataclass(frozen=True, repr=False)
class Description:
    """What `df.renumber.describe()` found.

    Attributes:
        num_vertices: The distinct vertices of each batch, summed. Other counts are of the frame.
        duplicate_edge_rate: The share of rows that repeat an earlier row's batch, hop, edge type
            and endpoints.
        duplicate_vertex_rate: The share of endpoints that repeat an earlier one of their batch.
        major: The end that the sampler expanded, or None if the rows cannot tell.
        layers: "cumulative" if each vertex is expanded at one hop, "per_hop" if at every later hop
            too, or None. `major_reason` and `layers_reason` say why.
    """

    __module__ = "cugraph_renumber"

    num_batches: int
    num_hops: int
    num_edges: int
    num_vertices: int
    edges_per_hop: tuple[int, ...]
    duplicate_edge_rate: float
    duplicate_vertex_rate: float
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
    columns: ColumnNames | None = None,
    schema: Schema | None = None,
    disjoint: Hashable | None = None,
    engine: EngineName | None = None,
    threads: int | None = None,
    check: bool = True,
) -> Description:
    """Count a sample's batches, hops and duplicates, and say which `major` and `layers` fit it.

    The options are those of `renumber`. Seeds make the verdicts surer. Rows that contradict them
    are described, not refused.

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
        columns=columns,
        schema=schema,
        disjoint=disjoint,
        engine=engine,
        threads=threads,
        check=check,
    )
    tables, _ = number_frame(*open_frame(df), seeds, options)
    return _summarize(tables, major)


def _summarize(tables: Tables, stated_major: Major | None) -> Description:
    xp, rows = tables.xp, len(tables.rows.src)
    ends = {end: tables.rows.grouped(tables.map_rows(end)) for end in OTHER_END}
    hops = np.tile(np.arange(tables.num_hops), len(tables.batch_ids))
    hop = expand(hops, tables.rows.offsets, xp)
    kind = xp.zeros(rows, dtype=np.int64)
    if tables.rows.edge_type is not None:
        kind = tables.rows.grouped_edge_type.astype(np.int64)
    evidence = Evidence(tables)
    reading, major_reason = _find_major(evidence)
    stated = None if stated_major is None else Reading(stated_major)
    layers, layers_reason = _find_layers(evidence, reading or stated)
    if tables.check and (needed := stated_hops(evidence, reading or Reading(tables.major))):
        warn("The hops do not seem to count from 0 at the seeds. Pass ", needed, ".")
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
        major=None if reading is None else reading.major,
        major_reason=major_reason,
        layers=layers,
        layers_reason=layers_reason,
    )


def _count_distinct(*keys: Array) -> int:
    order = in_order_of(*keys)
    return int(first_of_runs(*(key[order] for key in keys)).sum())


def _find_major(evidence: Evidence) -> tuple[Reading | None, str]:
    roles, seeded = evidence.tables.edges.roles, evidence.tables.seeds.given
    readings = evidence.readings()
    if not readings:
        return None, "both columns have vertices not known before their hop; are the seeds right?"
    best, *others = (r for r in readings if r.backwards == readings[0].backwards)
    if others:
        either = f"either of {roles['src']!r} and {roles['dst']!r} could have been expanded"
        return None, either + ("" if seeded else "; pass seeds=")
    known = "seeds at the first hop" if seeded else "vertices of the first hop at the second"
    return best, f"{roles[best.major]!r} holds only {known}, and {roles[best.minor]!r} does not"


def _find_layers(evidence: Evidence, reading: Reading | None) -> tuple[Layers | None, str]:
    if evidence.tables.num_hops == 1:
        return "cumulative", "with one hop, 'per_hop' is the same"
    if len(evidence.hops) < 2:
        return None, "fewer than two hops have rows"
    if reading is None:
        return None, "it depends on the major; pass major= or seeds="
    return _LAYERS[evidence.frontier(reading, thorough=True)]

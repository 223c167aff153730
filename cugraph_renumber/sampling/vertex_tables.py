"""What a graph is told of its vertices: their keys, features, labels and times."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import Array, HostArray, first_true, module_of, to_host
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.schema import GraphTypes, is_integer, locate
from cugraph_renumber.frames import index_names, read_host
from cugraph_renumber.inputs.columns import EDGE_ROLES, normalize_name
from cugraph_renumber.interop.features import OrderedTable, VertexTable, read_tables
from cugraph_renumber.sampling.edge_frames import EdgeFrame
from cugraph_renumber.sampling.edge_values import Times, read_times
from cugraph_renumber.sampling.vertex_ids import (
    OUTSIDE,
    Keys,
    VertexIds,
    by_vertex_type,
    of_type,
    read_keys,
)

Tables = Sequence[VertexTable | None]  # by vertex type
MOST_COUNTED = 2**31  # a larger count, with fewer edges, comes from keys that are far apart


def open_tables(given: Any, name: str, types: GraphTypes, frames: Sequence[EdgeFrame]) -> Tables:
    if given is None:
        return [None] * types.num_vertex_types
    return read_tables(given, name, types.schema, _end_names(types, frames))


def listed_keys(
    types: GraphTypes, vertices: Any, num_vertices: Any, x: Tables, num_edges: int
) -> dict[int, tuple[Keys, str]]:
    """Return the keys of the types whose vertices are stated, and what states them."""
    if vertices is not None and num_vertices is not None:
        raise RenumberError(
            "Give ", Option("vertices"), " or ", Option("num_vertices"), ", not both."
        )
    listed = {}
    if num_vertices is not None:
        listed = {k: (Keys(n), "num_vertices") for k, n in _read_sizes(num_vertices, types).items()}
    for kind, given in by_vertex_type(vertices, types, "vertices").items():
        subject = f"vertices[{types.vertex_names[kind]!r}]" if types.schema else "vertices"
        listed[kind] = read_keys(given, subject), subject
    for keys, option in listed.values():
        if keys.listed is None and keys.size > max(MOST_COUNTED, 2 * num_edges):
            raise RenumberError(
                f"{option} counts {keys.size:,} vertices from 0, for {num_edges:,} edges. If the "
                "keys are far apart, list them in ",
                Option("vertices"),
                ", or leave both out.",
            )
    for kind, table in enumerate(x):
        if table is not None and kind not in listed:
            listed[kind] = _keys_of(table, types, kind), table.subject
    return listed


def in_order(table: VertexTable, ids: VertexIds, kind: int, *, labels: bool) -> OrderedTable:
    """Return a table in which row i belongs to dense ID i. Only `labels` may have gaps."""
    keys, rows = ids.keys[kind], table.values.shape[0]
    if table.keys is None and _follows_keys(ids, kind, rows, table.subject):
        return OrderedTable(table.values, None)
    ordered = table.in_order(keys.size if keys.listed is None else keys.array, labels=labels)
    if rows and ordered.labelled is not None and not ordered.labelled.any():
        raise RenumberError(
            f"{table.subject} labels none of the graph's vertices, whose keys are like "
            f"{keys.take(np.arange(1)).item(0)!r}."
        )
    return ordered


def read_vertex_times(given: Any, ids: VertexIds, kind: int, ends: Sequence[Array]) -> Times:
    """Place times by dense ID. `ends` are the dense IDs that edges name, which all need one."""
    keys, subject = ids.keys[kind], f"vertex_time{of_type(ids.types, kind)}"
    given = pd.Series(given).rename_axis("vertex") if isinstance(given, Mapping) else given
    times = read_times(given, None, subject)
    if not keys.goes_by_index(given, subject) and _follows_keys(ids, kind, len(times), subject):
        return times
    named = read_keys(given.index if index_names(given) else range(len(times)), subject)
    spelt = keys.spell(read_host(named.array, subject), f"the index of {subject}")
    inside = (dense := keys.find(spelt)) != OUTSIDE
    # A vertex that has neither edges nor a time comes last, and so is no earlier link's negative.
    placed = np.full(keys.size, times.values.max() if len(times) else 0, times.values.dtype)
    known = np.zeros(keys.size, bool)
    placed[dense[inside]], known[dense[inside]] = times.values[inside], True
    for own in ends if not known.all() else ():
        if (lacking := ~module_of(own).asarray(known)[own]).any():
            row = first_true(lacking)
            vertex = keys.take(to_host(own[row : row + 1])).item(0)
            raise RenumberError(f"{subject} has no time for vertex {vertex!r}, which has edges.")
    return Times(placed, times.clock, times.digits)


def _end_names(types: GraphTypes, frames: Sequence[EdgeFrame]) -> list[list[str]]:
    """Return, by vertex type, the names of the edges' columns that say whose keys they hold."""
    names: list[list[str]] = [[] for _ in range(types.num_vertex_types)]
    if types.schema is None or len(frames) != types.num_edge_types:
        return names
    for (src, _, dst), frame in zip(types.edge_names, frames, strict=True):
        for role, end in (("src", src), ("dst", dst)) if src != dst else ():
            name = normalize_name(frame.roles[role])
            if name not in (*EDGE_ROLES["src"], *EDGE_ROLES["dst"]):
                names[types.schema.node_type_id(end)].append(name)
    return names


def _follows_keys(ids: VertexIds, kind: int, rows: int, subject: str) -> bool:
    """An array is indexed by key, unless it has a row for each of the keys that were listed."""
    keys = ids.keys[kind]
    by_key = keys.implied and keys.listed is not None
    return not by_key and keys.goes_by_position(rows, subject)


def _keys_of(table: VertexTable, types: GraphTypes, kind: int) -> Keys:
    rows = table.values.shape[0]
    if types.schema is None or types.schema.node_ranges is None:
        return Keys(rows) if table.keys is None else Keys.of(read_host(table.keys, table.subject))
    if table.keys is not None:
        if table.keys.dtype == object:
            raise RenumberError(f"The schema has ID ranges, so {table.subject} needs integer keys.")
        return Keys.of(table.keys[locate(types.schema, table.keys)[0] == kind])
    ranges = types.schema.node_ranges[kind]
    own: list[HostArray] = [np.arange(start, min(stop, start + rows)) for start, stop in ranges]
    joined = np.concatenate([np.empty(0, np.int64), *own])
    return Keys.of(joined[:rows] if table.ranged else joined[joined < rows])


def _read_sizes(given: Any, types: GraphTypes) -> dict[int, int]:
    sizes = by_vertex_type(given, types, "num_vertices")
    if types.has_ranges or not all(is_integer(size) and size >= 0 for size in sizes.values()):
        raise RenumberError(
            Option("num_vertices", given),
            " is not valid; give a count for each vertex type, unless the schema has ID ranges. "
            "Keys are listed in ",
            Option("vertices"),
            ".",
        )
    return {kind: int(size) for kind, size in sizes.items()}

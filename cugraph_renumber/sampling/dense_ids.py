"""The ends of edges, turned from keys into dense IDs on the side where they are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import Array, first_true, module_of, on_device, to_host
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.schema import GraphTypes, graph_types, locate
from cugraph_renumber.engines.cpu.threads import in_shares, threads_for
from cugraph_renumber.frames import Coded, Values, ids_to_arrow, read_host
from cugraph_renumber.inputs.ids import unify_vertices
from cugraph_renumber.sampling.vertex_ids import Keys, VertexIds, of_type

SMALL_RANGE = 2**16  # IDs below this, or below twice the edges, can index a table
CHUNK = 2**20  # IDs that are looked up at a time


class Ends(NamedTuple):
    """The sources or the destinations of some edges."""

    ids: Values
    subject: str
    kind: int | Array  # their vertex type, or that of each
    from_zero: bool = False  # whether small integers are positions, as in an `edge_index`
    rows: Array | None = None  # where they are in their column, if they are only part of it


def make_dense(
    columns: Sequence[Ends], types: GraphTypes, listed: Mapping[int, tuple[Keys, str]]
) -> tuple[list[Array], VertexIds]:
    """Return each column's dense IDs. `listed` has some types' keys, and the option they are of."""
    parts = [list(_by_type(column, types)) for column in columns]
    keys = []
    for kind in range(types.num_vertex_types):
        own = [part for split in parts for part in split if part.kind == kind]
        keys.append(listed[kind][0] if kind in listed else _implied_keys(own, types))
        _check_ranges(keys[kind], types, kind)
    dense = []
    for column, split in zip(columns, parts, strict=True):
        xp = module_of(_codes(column.ids))
        found = xp.empty(0 if len(split) == 1 else len(column.ids), dtype=_dtype_for(keys))
        for part in split:
            origin = listed[part.kind][1] if part.kind in listed else "the graph"
            positions = _find(part, keys[part.kind], origin, types)
            if len(split) == 1:
                found = positions
            else:
                found[part.rows] = positions.astype(found.dtype, copy=False)
        dense.append(found)
    return dense, VertexIds(types, keys)


def end_of(ids: Array) -> int:
    """Return the greatest ID plus one, or 2**64 if any is negative, in one pass."""
    if not len(ids):
        return 0
    unsigned = module_of(ids).ascontiguousarray(ids).view(f"u{ids.dtype.itemsize}")
    threads = threads_for(len(ids), 1 if on_device(ids) else None)
    high = max(in_shares(lambda a, b: int(unsigned[a:b].max()), len(ids), threads))
    return high + 1 if high <= np.iinfo(ids.dtype).max else 2**64


def first_outside(ids: Array, size: int) -> int | None:
    """Return the first row whose ID is not from 0 up to `size`, if there is one."""
    if end_of(ids) <= size:
        return None
    ids = ids.astype(np.int64)  # a huge unsigned ID turns negative, and stays outside
    return first_true((ids < 0) | (ids >= size))


def _by_type(column: Ends, types: GraphTypes) -> Iterator[Ends]:
    if isinstance(column.kind, int):
        if len(column.ids):
            yield column
        return
    for kind in range(types.num_vertex_types):
        if len(rows := module_of(column.kind).flatnonzero(column.kind == kind)):
            ids = _codes(column.ids)[rows]
            ids = Coded(ids, column.ids.labels) if isinstance(column.ids, Coded) else ids
            yield column._replace(ids=ids, kind=kind, rows=rows)


def _implied_keys(parts: Sequence[Ends], types: GraphTypes) -> Keys:
    """Return the keys that the edges name, ascending, so that the order of rows does not matter."""
    if not parts:
        return Keys(0, origin="edges")
    positional = all(part.from_zero and not isinstance(part.ids, Coded) for part in parts)
    if positional and not types.has_ranges:
        end = max(end_of(part.ids) for part in parts)
        if end <= max(sum(len(part.ids) for part in parts), SMALL_RANGE):
            return Keys(end, None, "edges", np.result_type(*{p.ids.dtype for p in parts}).name)
    distinct = [_distinct(part)[1] for part in parts]
    subjects = [f"{part.subject}{of_type(types, part.kind)}" for part in parts]
    columns, labels = unify_vertices(distinct, subjects, graph_types(None), None, None, sort=True)
    ids = np.unique(np.concatenate(columns))
    return Keys.of(ids if labels is None else Coded(ids, ids_to_arrow(labels)), "edges")


def _distinct(part: Ends) -> tuple[Array, Values]:
    """Return the distinct codes or integers, and on the host the keys that they stand for."""
    codes = _codes(part.ids)
    xp, end = module_of(codes), end_of(codes)
    if end <= max(2 * len(codes), SMALL_RANGE):
        seen = xp.zeros(end, dtype=bool)
        seen[codes] = True
        used = xp.flatnonzero(seen).astype(codes.dtype)
    else:
        used = xp.unique(codes) if on_device(codes) else pd.unique(codes)
    if not isinstance(part.ids, Coded):
        return used, to_host(used)
    keys = Coded(np.arange(len(used)), part.ids.host_labels().take(to_host(used)))
    # A column may mix kinds of key, of which this vertex type uses one.
    return used, keys if keys.kind == "strings" else read_host(keys.decode(), part.subject)


def _check_ranges(keys: Keys, types: GraphTypes, kind: int) -> None:
    if types.schema is None or not types.has_ranges:
        return
    if not keys.are_integers:
        raise RenumberError(
            f"The keys{of_type(types, kind)} are {keys.example.kind}, but the schema has integer "
            "ID ranges."
        )
    if (outside := locate(types.schema, keys.array)[0] != kind).any():
        raise RenumberError(
            f"Vertex {keys.array.item(first_true(outside))}{of_type(types, kind)} is outside the "
            "schema's ID ranges for that type."
        )


def _find(part: Ends, keys: Keys, origin: str, types: GraphTypes) -> Array:
    """Return dense IDs that are all in range, so that no kernel reads outside an array."""
    codes, dtype = _codes(part.ids), _dtype_for([keys])
    xp = module_of(codes)
    if keys.listed is None and not isinstance(part.ids, Coded):
        dense = codes
    elif on_device(codes) or isinstance(part.ids, Coded) or _is_small(codes):
        used, named = _distinct(part)
        found = xp.asarray(keys.find(keys.spell(named, part.subject, origin)).astype(dtype))
        if isinstance(part.ids, Coded) or _is_small(codes):
            table = xp.empty(end_of(used), dtype=dtype)
            table[used] = found
            dense = table[codes]
        else:
            dense = found[xp.searchsorted(used, codes)]
    else:
        dense = np.empty(len(codes), dtype)
        for at in range(0, len(codes), CHUNK):
            spelt = keys.spell(codes[at : at + CHUNK], part.subject, origin)
            dense[at : at + CHUNK] = keys.find(spelt)
    if (row := first_outside(dense, keys.size)) is None:
        return dense
    key = to_host(codes[row : row + 1])
    key = Coded(key, part.ids.labels).decode() if isinstance(part.ids, Coded) else key
    has = f"has the IDs from 0 to {keys.size - 1:,}" if keys.listed is None else "does not list it"
    raise RenumberError(
        f"{part.subject} has vertex {key.item(0)!r}{of_type(types, part.kind)} at row "
        f"{row if part.rows is None else int(part.rows[row])}, but {origin} {has}. Check which "
        "end is which, drop that edge, or list every key in ",
        Option("vertices"),
        ".",
    )


def _is_small(ids: Array) -> bool:
    return end_of(ids) <= max(2 * len(ids), SMALL_RANGE)


def _codes(ids: Values) -> Array:
    return ids.codes if isinstance(ids, Coded) else ids


def _dtype_for(keys: Sequence[Keys]) -> type:
    return np.int32 if max(own.size for own in keys) < 2**31 else np.int64

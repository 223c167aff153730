"""A graph's own vertex IDs, and the dense ones from 0 that its index uses for each type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    first_true,
    module_of,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import GraphTypes, is_integer, locate
from cugraph_renumber.engines.cpu.threads import in_shares, threads_for
from cugraph_renumber.frames import Coded, Values, ids_to_arrow, library_of_arrays
from cugraph_renumber.inputs.ids import Unified, unify
from cugraph_renumber.results.construct import renumber_frame

OUTSIDE = -1
SMALL_RANGE = 2**16  # IDs below this, or below twice the edges, serve as they are


@dataclass(frozen=True)
class VertexIds:
    """Each type has `sizes` dense IDs, and then a spare one for vertices that have no edges."""

    types: GraphTypes
    sizes: HostArray
    ranges: Sequence[int]  # by type: the integers below this are vertices, with edges or not
    named: Sequence[pd.Index] | None = None  # by type: each dense ID's own, if they differ
    example: Values = field(default_factory=lambda: np.zeros(1, np.int64))  # an ID of each kind

    def conform(self, ids: Values, subject: str) -> Unified:
        """Return host IDs in the graph's dtype or, if that is no integer, as codes and labels."""
        mixed = len({type(own) for own in _decoded(self.example)}) > 1
        (_, codes), labels = unify(
            [self.example, ids], ["The graph", subject], leading=1, mixed=mixed
        )
        return Unified([codes], labels)

    def find(self, ids: HostArray, kind: int) -> HostArray:
        """Return the dense IDs of vertices of one type, with OUTSIDE for what is no vertex."""
        if self.types.schema and self.types.has_ranges:
            inside = locate(self.types.schema, ids)[0] == kind
        elif ids.dtype == object:
            inside = np.zeros(len(ids), bool)
        else:
            inside = (ids >= 0) & (ids < self.ranges[kind])
        if self.named is None:
            return np.where(inside, ids.astype(np.int64), OUTSIDE) if inside.any() else _none(ids)
        dense = self.named[kind].get_indexer(pd.Index(ids, dtype=ids.dtype, tupleize_cols=False))
        return np.where(inside & (dense < 0), self.sizes[kind], dense).astype(np.int64)

    def find_seeds(self, ids: HostArray, kind: int) -> HostArray:
        """Like `find`, but refuse what is no vertex."""
        dense = self.find(ids, kind)
        if (dense == OUTSIDE).any():
            seed, last = ids[dense == OUTSIDE][:1].tolist()[0], self.ranges[kind] - 1
            has = f"Its IDs run from 0 to {last:,}" if last >= 0 else "None of its edges names it"
            raise RenumberError(
                f"The seed {seed!r}{of_type(self.types, kind)} is outside the graph. {has}. If it "
                "is a vertex without edges, state the graph's ",
                Option("num_vertices"),
                ", or in PyG its num_nodes.",
            )
        return dense


def of_type(types: GraphTypes, kind: int) -> str:
    return f" of type {types.vertex_names[kind]!r}" if types.schema else ""


def by_vertex_type(given: Any, types: GraphTypes, option: str) -> dict[int, Any]:
    """Return an option's value for each vertex type that it names."""
    if types.schema is not None and isinstance(given, Mapping):
        return {types.schema.node_type_id(name): value for name, value in given.items()}
    if types.num_vertex_types > 1:
        raise RenumberError(Option(option), " must be a mapping whose keys are vertex types.")
    return {0: given}


def read_sizes(given: Any, types: GraphTypes) -> HostArray:
    """Read `num_vertices`."""
    sizes = by_vertex_type(given, types, "num_vertices")
    counts = all(is_integer(size) and 0 <= size < 2**40 for size in sizes.values())
    if types.has_ranges or len(sizes) < types.num_vertex_types or not counts:
        raise RenumberError(
            Option("num_vertices", given),
            " is not valid; give a count for each vertex type, unless the schema has ID ranges.",
        )
    return np.array([sizes[kind] for kind in range(len(sizes))], np.int64)


def check_below(ids: Array, ends: Array | int, subject: str) -> None:
    """Raise unless each ID is from 0 up to its end, so that no kernel reads outside an array."""
    if isinstance(ends, int) and _end_of(ids) <= ends:
        return
    if (outside := (ids < 0) | (ids >= ends)).any():
        row = first_true(outside)
        end = ends if isinstance(ends, int) else int(ends[row])
        raise RenumberError(
            f"{subject} has vertex {int(ids[row])} at row {row}, but the graph's IDs run from 0 to "
            f"{end - 1:,}. Check the number of vertices, and which end is which."
        )


def make_dense(
    given: Unified, edge_type: Array | None, types: GraphTypes, sizes: HostArray | None
) -> tuple[Array, Array, VertexIds]:
    """Return the dense IDs of the sources and the destinations. `sizes` are stated, or None."""
    (src, dst), labels = given
    xp = module_of(src)
    if sizes is not None:
        if labels is not None:
            raise RenumberError(Option("num_vertices"), " needs integer IDs that count from 0.")
        for ids, ends, role in zip((src, dst), types.ends("src"), ("src", "dst"), strict=True):
            below = int(sizes[0]) if len(sizes) == 1 else xp.asarray(sizes[ends])[edge_type]
            check_below(ids, below, f"The column of {role}")
    elif labels is None and types.schema is None:
        end = max(_end_of(src), _end_of(dst))
        sizes = np.array([end]) if end <= max(2 * len(src), SMALL_RANGE) else None
    if sizes is not None:
        return src, dst, VertexIds(types, sizes, sizes.tolist(), None, to_host(src[:1]).copy())
    return _numbered(given, edge_type, types)


def _numbered(
    given: Unified, edge_type: Array | None, types: GraphTypes
) -> tuple[Array, Array, VertexIds]:
    """Renumber the whole graph as one batch."""
    (src, dst), labels = given
    if len(src) > limits.MAX_BATCH_ROWS:
        raise RenumberError(
            f"A graph of over {limits.MAX_BATCH_ROWS:,} edges needs IDs that count from 0, and ",
            Option("num_vertices"),
        )
    columns = {"src": src, "dst": dst} | ({} if edge_type is None else {"edge_type": edge_type})
    whole = renumber_frame(*library_of_arrays(columns), None, Options(schema=types.schema))._tables
    sizes, ids = whole.map.nodes_per_hop.sum(axis=(0, 2)), whole.map.vertices
    ids = to_host(ids)
    if labels is not None:
        ids = labels[ids] if isinstance(labels, np.ndarray) else Coded(ids, labels).decode()
    parts = np.split(ids, offsets_of(sizes)[1:-1])
    ranges = [int(part.max()) + 1 if len(part) and labels is None else 0 for part in parts]
    example: Values = np.concatenate([part[:1] for part in parts])
    if labels is not None:
        example = Coded(np.arange(len(example)), ids_to_arrow(example))
    named = [pd.Index(part, dtype=part.dtype, tupleize_cols=False) for part in parts]
    return whole.rows.src, whole.rows.dst, VertexIds(types, sizes, ranges, named, example)


def _decoded(ids: Values) -> HostArray:
    return ids.decode() if isinstance(ids, Coded) else ids


def _none(ids: HostArray) -> HostArray:
    return np.full(len(ids), OUTSIDE, np.int64)


def _end_of(ids: Array) -> int:
    """Return the greatest ID plus one, or 2**64 if any is negative, in one pass."""
    if not len(ids):
        return 0
    unsigned = module_of(ids).ascontiguousarray(ids).view(f"u{ids.dtype.itemsize}")
    threads = threads_for(len(ids), None if isinstance(ids, np.ndarray) else 1)
    high = max(in_shares(lambda a, b: int(unsigned[a:b].max()), len(ids), threads))
    return high + 1 if high <= np.iinfo(ids.dtype).max else 2**64

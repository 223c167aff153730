"""Frames or arrays, read into the checked arrays that an index is built from."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, module_of, offsets_of
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import GraphTypes, Schema, graph_types
from cugraph_renumber.frames import is_dask, is_frame, read_values
from cugraph_renumber.frames.stacking import common_library
from cugraph_renumber.frames.timestamps import timestamps_of
from cugraph_renumber.inputs.columns import matching, normalize_name
from cugraph_renumber.inputs.rows import read_rows
from cugraph_renumber.inputs.unused_columns import refuse_unused_columns
from cugraph_renumber.interop.features import OrderedTable, check_labels_apart
from cugraph_renumber.sampling.dense_ids import Ends, make_dense
from cugraph_renumber.sampling.edge_frames import (
    EdgeFrame,
    EdgeSource,
    columns_by_type,
    is_edge_index,
    open_edges,
)
from cugraph_renumber.sampling.edge_values import Times, read_times, read_weights
from cugraph_renumber.sampling.vertex_ids import VertexIds, by_vertex_type
from cugraph_renumber.sampling.vertex_tables import (
    in_order,
    listed_keys,
    open_tables,
    read_vertex_times,
)

_TIME_NAMES = ("t", "ts", "time", "timestamp", "date", "datetime")


@dataclass
class EdgeList:
    """The given edges of all frames in turn. The index adds their reverses, if there are any."""

    source: EdgeSource
    ids: VertexIds
    src: Array  # dense IDs
    dst: Array
    edge_type: Array | None  # None if there is only one
    weights: HostArray | None = None
    edge_times: Sequence[Times | None] = ()  # by frame, if any has them
    vertex_times: dict[int, Times] = field(default_factory=dict)  # by type, then dense ID
    vertex_tables: dict[int, dict[str, OrderedTable]] = field(default_factory=dict)


class VertexOptions(NamedTuple):
    """The arguments of `Graph` that describe its vertices."""

    vertices: Any
    num_vertices: Any
    x: Any
    y: Any
    vertex_time: Any


def is_by_type(given: Any) -> bool:
    """Tell a frame for each edge type from a dict of columns."""
    return isinstance(given, Mapping) and any(
        isinstance(value, Mapping)
        or is_frame(value)
        or (is_dask(value) and hasattr(value, "columns"))
        or (isinstance(name, tuple) and len(name) == 3)
        or (isinstance(name, str) and name.count(":") == 2 and is_edge_index(value))
        for name, value in given.items()
    )


def read_frames(
    given: Any, options: Options, of_vertices: VertexOptions, weight: Any, time: Any
) -> EdgeList:
    """Read one frame, or one for each edge type."""
    by_type = is_by_type(given)
    types = graph_types(_schema_of(list(given))) if by_type else options.types
    parts = list(given.values()) if by_type else [given]
    by_frame = _options_by_type(options, types) if by_type else [options]
    frames = _open_by_type(parts, types, by_frame) if by_type else [open_edges(given, options)]
    counts = np.array([each.library.length(each.frame) for each in frames])
    library = common_library([each.library for each in frames])
    source = EdgeSource(library, frames, offsets_of(counts), keeps_frame=not by_type)

    placements = [
        read_rows(each.library, each.frame, each.roles, own, None)
        for each, own in zip(frames, by_frame, strict=True)
    ]
    edge_type = None if by_type else placements[0].edge_type
    ends = [
        _read_ends(frame, role, types, kind if by_type else edge_type, is_edge_index(part))
        for role in ("src", "dst")
        for kind, (frame, part) in enumerate(zip(frames, parts, strict=True))
    ]
    tables = {
        name: open_tables(getattr(of_vertices, name), name, types, frames) for name in ("x", "y")
    }
    check_labels_apart(tables["x"], tables["y"])
    listed = listed_keys(types, *of_vertices[:2], tables["x"], int(counts.sum()))
    dense, ids = make_dense(ends, types, listed)
    src, dst = join(dense[: len(frames)]), join(dense[len(frames) :])
    if by_type:
        edge_type = types_by_frame(source.first_rows, module_of(src))
    edges = EdgeList(source, ids, src, dst, edge_type if types.num_edge_types > 1 else None)

    for name, by_kind in tables.items():
        for kind, table in enumerate(by_kind):
            if table is not None:
                ordered = in_order(table, ids, kind, labels=name == "y")
                edges.vertex_tables.setdefault(kind, {})[name] = ordered
    if weight is not None:
        weights = _read_by_frame(weight, "weight", frames, types, read_weights)
        edges.weights = join_weights(weights, counts.tolist())
    if time is not None:
        edges.edge_times = _read_by_frame(time, "time", frames, types, read_times)
    for each, placement, own in zip(frames, placements, by_frame, strict=True):
        refuse_unused_columns(each.library, each.frame, placement, own, [each.time, each.weight])
    for kind, times in by_vertex_type(of_vertices.vertex_time, types, "vertex_time").items():
        named = [_of_kind(own, end.kind, kind) for own, end in zip(dense, ends, strict=True)]
        edges.vertex_times[kind] = read_vertex_times(times, ids, kind, named)
    return edges


def join(parts: Sequence[Array]) -> Array:
    """Join dense IDs. A lone part is not copied."""
    filled = [part for part in parts if len(part)] or parts[:1] or [np.empty(0, np.int64)]
    if len(filled) == 1:
        return filled[0]
    dtype = np.int32 if all(np.can_cast(part.dtype, np.int32) for part in filled) else np.int64
    return module_of(filled[0]).concatenate([part.astype(dtype, copy=False) for part in filled])


def join_weights(parts: Sequence[HostArray | None], counts: Sequence[int]) -> HostArray:
    """An edge type without weights is sampled uniformly, as in PyG."""
    filled = [np.ones(n, bool) if w is None else w for w, n in zip(parts, counts, strict=True)]
    return np.concatenate(filled) if filled[1:] else filled[0]


def types_by_frame(first_rows: HostArray, xp: Any) -> Array | None:
    """Return each row's edge type, where each frame is one type's."""
    count = len(first_rows) - 1
    kinds = np.arange(count, dtype=np.min_scalar_type(count))
    return expand(kinds, first_rows, xp) if count > 1 else None


def with_reverses(edges: EdgeList) -> EdgeList:
    """Give a typed graph the type `rev_<relation>` for each of its own, in the same order."""
    ids, schema = edges.ids, edges.ids.types.schema
    if schema is not None:
        reverses = [(dst, f"rev_{relation}", src) for src, relation, dst in schema.edge_types]
        if taken := [triple for triple in reverses if triple in schema.edge_types]:
            raise RenumberError(
                Option("add_reverse", True), f" would add {taken[0]}, which the graph already has."
            )
        nodes, ranges = schema.node_types, schema.node_ranges
        by_name = None if ranges is None else dict(zip(nodes, ranges, strict=True))
        both = Schema(nodes, [*schema.edge_types, *reverses], node_ranges=by_name)
        ids = VertexIds(graph_types(both), ids.keys)
    source = replace(edges.source, has_reverses=True, keeps_frame=False)
    return replace(edges, source=source, ids=ids)


def _schema_of(names: Sequence[Any]) -> Schema:
    """Types are numbered in the order in which they are first named."""
    triples = [name.split(":") if isinstance(name, str) else name for name in names]
    for name, triple in zip(names, triples, strict=True):
        if not isinstance(triple, tuple | list) or len(triple) != 3:
            raise RenumberError(
                f"Frames of edges are keyed by (src type, relation, dst type), not by {name!r}."
            )
    return Schema(list(dict.fromkeys(end for triple in triples for end in triple[::2])), triples)


def _options_by_type(options: Options, types: GraphTypes) -> list[Options]:
    """Each frame's key says its type, so no column does."""
    if options.schema is not None:
        raise RenumberError("Frames by edge type already fix ", Option("schema"), "; leave it out.")
    checked = [replace(options, columns=own) for own in columns_by_type(options.columns, types)]
    return [replace(own, columns={**(own.columns or {}), "edge_type": None}) for own in checked]


def _open_by_type(
    parts: Sequence[Any], types: GraphTypes, by_frame: Sequence[Options]
) -> list[EdgeFrame]:
    frames = []
    for part, name, options in zip(parts, types.edge_names, by_frame, strict=True):
        try:
            frames.append(open_edges(part, options, name))
        except RenumberError as error:
            raise RenumberError(f"In the edges of {name}: ", *error.parts) from error
    if len({each.library.on_device for each in frames}) > 1:
        raise RenumberError(
            "Some edge types are on the GPU and some on the host. Move them together."
        )
    return frames


def _read_ends(
    edges: EdgeFrame, role: str, types: GraphTypes, edge_type: int | Array | None, from_zero: bool
) -> Ends:
    """`edge_type` is that of the whole frame, that of each row, or None for the only one."""
    name, kinds = edges.roles[role], types.src_type if role == "src" else types.dst_type
    subject = f"Column {name!r}"
    if isinstance(edge_type, int):
        subject, kind = f"{subject} of {types.edge_names[edge_type]}", int(kinds[edge_type])
    elif edge_type is None or len(set(kinds.tolist())) <= 1:
        kind = int(kinds[0]) if len(kinds) else 0
    else:
        kind = module_of(edge_type).asarray(kinds)[edge_type]
    ids = read_values(edges.library.column(edges.frame, name), subject)
    return Ends(ids, subject, kind, from_zero)


def _of_kind(dense: Array, kinds: int | Array, kind: int) -> Array:
    if isinstance(kinds, int):
        return dense if kinds == kind else dense[:0]
    return dense[module_of(dense).flatnonzero(kinds == kind)]


def _read_by_frame(
    given: Any,
    option: str,
    frames: Sequence[EdgeFrame],
    types: GraphTypes,
    read: Callable[[Any, int, str], Any],
) -> list[Any]:
    """Read `weight` or `time` for each frame, or None for one that has no such column."""
    if isinstance(given, Mapping):
        if types.schema is None or len(frames) != types.num_edge_types:
            raise RenumberError(Option(option), " can be a mapping only if the edges are one.")
        by_id = {types.schema.edge_type_id(name): own for name, own in given.items()}
        chosen = [by_id.get(kind) for kind in range(len(frames))]
    elif len(frames) == 1:
        chosen = [given]
    elif not _is_name(given):
        raise RenumberError(Option(option), " must name a column, or be keyed by edge type.")
    else:
        chosen = [given if matching(each.names, given) else None for each in frames]
        if option == "time" and any(own is not None for own in chosen):
            _check_untimed(given, frames, chosen, types)
    if all(own is None for own in chosen):
        raise RenumberError(Option(option, given), " must name one column of some type's edges.")
    return [
        None if own is None else read(*_edge_column(frame, own, option))
        for frame, own in zip(frames, chosen, strict=True)
    ]


def _check_untimed(
    name: Hashable, frames: Sequence[EdgeFrame], chosen: Sequence[Any], types: GraphTypes
) -> None:
    """Edges without times are always there, so times under another name would leak the future."""
    for edge_type, edges, own in zip(types.edge_names, frames, chosen, strict=True):
        for other in edges.carried if own is None else ():
            column = edges.library.column(edges.library.take(edges.frame, slice(0)), other)
            if normalize_name(other) in _TIME_NAMES or timestamps_of(column):
                raise RenumberError(
                    f"The edges of {edge_type} have no column {name!r}, but {other!r} looks like "
                    "their times. Map each edge type to its column in ",
                    Option("time"),
                    ", and leave out those that are always there.",
                )


def _is_name(given: Any) -> bool:
    return isinstance(given, str) or (isinstance(given, Hashable) and not hasattr(given, "shape"))


def _edge_column(edges: EdgeFrame, given: Any, option: str) -> tuple[Any, int, str]:
    """Return a column that is given or named, the length it must have, and what to call it."""
    library, frame = edges.library, edges.frame
    if not _is_name(given):
        return given, library.length(frame), option
    if len(found := matching(edges.names, given)) != 1:
        raise RenumberError(Option(option, given), f" must name one column of {edges.names}.")
    setattr(edges, option, found[0])
    return library.column(frame, found[0]), library.length(frame), f"Column {found[0]!r}"

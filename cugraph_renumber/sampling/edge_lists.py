"""A frame or arrays, read into the checked arrays that an index is built from."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import Array, HostArray
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import Frames, find_frame, is_dask, open_frame, read_host, read_values
from cugraph_renumber.inputs.columns import EDGE_ROLES, Roles, matching, normalize_name
from cugraph_renumber.inputs.ids import Unified, unify_vertices
from cugraph_renumber.inputs.rows import read_rows
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.sampling.edge_values import read_times, read_weights
from cugraph_renumber.sampling.vertex_ids import (
    OUTSIDE,
    VertexIds,
    by_vertex_type,
    make_dense,
    of_type,
    read_sizes,
)


class RowSource(NamedTuple):
    """Where sampled rows get their columns from."""

    library: Frames
    frame: Any  # None for a PyG graph, whose rows are rebuilt from the sample
    roles: Roles
    first_rows: HostArray | None = None  # for a PyG graph: where each edge type's rows start


@dataclass
class EdgeList:
    source: RowSource
    ids: VertexIds
    src: Array  # dense IDs
    dst: Array
    edge_type: Array | None
    weights: HostArray | None = None
    edge_times: HostArray | None = None
    timed: HostArray | None = None  # by edge type, if only some have `edge_times`
    vertex_times: dict[int, HostArray] = field(default_factory=dict)  # by type, then dense ID


def refuse_on_device(feature: str) -> RenumberError:
    return RenumberError(
        f"A graph on the GPU is sampled uniformly only, so it cannot have {feature}. Move its "
        "edges to the host for that."
    )


def read_frame(
    given: Any, options: Options, num_vertices: Any, weight: Any, time: Any, vertex_time: Any
) -> EdgeList:
    library, frame = _open(given)
    roles = find_roles(library, frame, options)
    _check_columns(library, frame, roles)
    if library.on_device and any(option is not None for option in (weight, time, vertex_time)):
        raise refuse_on_device("weights or times")
    names = [f"Column {roles[end]!r}" for end in ("src", "dst")]
    ends = [
        read_values(library.column(frame, roles[e]), n)
        for e, n in zip(("src", "dst"), names, strict=True)
    ]
    edge_type, types = read_rows(library, frame, roles, options, None).edge_type, options.types
    no_seeds = np.empty(0, np.int64)
    (src, dst, _), labels = unify_vertices(
        [*ends, no_seeds], [*names, "seeds"], types, edge_type, no_seeds, sort=False
    )
    sizes = None if num_vertices is None else read_sizes(num_vertices, types)
    src, dst, ids = make_dense(Unified([src, dst], labels), edge_type, types, sizes)
    # A view of all rows stays as it is when the user's frame is sorted or changed in place.
    source = RowSource(library, library.take(frame, slice(None)), roles)
    edges = EdgeList(source, ids, src, dst, edge_type)
    if weight is not None:
        edges.weights = read_weights(*_edge_column(source, weight, "weight"))
    if time is not None:
        edges.edge_times = read_times(*_edge_column(source, time, "time"))
    if vertex_time is not None:
        for kind, times in by_vertex_type(vertex_time, types, "vertex_time").items():
            edges.vertex_times[kind] = _read_vertex_times(times, edges, kind)
    return edges


def _open(given: Any) -> tuple[Frames, Any]:
    if is_dask(given):
        raise RenumberError("The sampler needs the graph in memory; call compute() first.")
    if found := find_frame(given):
        return found
    if isinstance(given, tuple | list) or getattr(given, "ndim", 0) == 2:
        if len(given) != 2:
            raise RenumberError(
                f"An edge_index has 2 rows, sources and then destinations, not {len(given):,}. "
                "Transpose a list of pairs."
            )
        given = {"src": given[0], "dst": given[1]}
    return open_frame(given)


def _check_columns(library: Frames, frame: Any, roles: Roles) -> None:
    """Refuse what would be mistaken for the columns that the sampler adds."""
    for role in ("hop", "batch_id"):
        for name in library.names(frame):
            if name == roles.get(role) or normalize_name(name) in EDGE_ROLES[role]:
                raise RenumberError(f"The sampler adds {role}; drop or rename the column {name!r}.")
    if "edge_id" in roles:
        return
    for name in [*library.names(frame), *library.index_names(frame)]:
        if normalize_name(name) in EDGE_ROLES["edge_id"]:
            raise RenumberError(
                f"The sampler adds edge_id, which {name!r} would contradict. Rename it, or use it: "
                "call reset_index() if it is in the index, and leave it out of ",
                Option("columns"),
                ".",
            )


def _edge_column(source: RowSource, given: Any, option: str) -> tuple[Any, int, str]:
    """Return a column that is given or named, the length it must have, and what to call it."""
    library, frame = source.library, source.frame
    if not isinstance(given, Hashable) or hasattr(given, "shape"):
        return given, library.length(frame), option
    if len(found := matching(library.names(frame), given)) != 1:
        raise RenumberError(
            Option(option, given), f" must name one column of {list(library.names(frame))}."
        )
    return library.column(frame, found[0]), library.length(frame), f"Column {found[0]!r}"


def _read_vertex_times(given: Any, edges: EdgeList, kind: int) -> HostArray:
    """Place times by dense ID. They come keyed by vertex ID, or with positions as IDs."""
    ids, subject = edges.ids, f"vertex_time{of_type(edges.ids.types, kind)}"
    given = pd.Series(given) if isinstance(given, Mapping) else given
    times = read_times(given, None, subject)
    keys = given.index if isinstance(given, pd.Series) else np.arange(len(times))
    if isinstance(given, pd.Series) and not given.index.is_unique:
        raise RenumberError(f"{subject} has a vertex twice in its index.")
    (codes,), labels = ids.conform(read_host(keys, subject), f"the index of {subject}")
    dense = ids.find(codes if labels is None else labels[codes], kind)
    placed, known = (np.zeros(ids.sizes[kind] + 1, dtype) for dtype in (times.dtype, bool))
    dense[dense == OUTSIDE] = ids.sizes[kind]
    placed[dense], known[dense] = times, True
    for column, end_types in zip((edges.src, edges.dst), ids.types.ends("src"), strict=True):
        own = column if edges.edge_type is None else column[end_types[edges.edge_type] == kind]
        if len(lacking := own[~known[own]][:1]):
            vertex = (lacking if ids.named is None else ids.named[kind][lacking]).tolist()[0]
            raise RenumberError(f"{subject} has no time for vertex {vertex!r}, which has edges.")
    return placed

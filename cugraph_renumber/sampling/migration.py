"""What lets the pickles of a `Graph` from release 6b21bdd load. Its index is built again."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import module_of, offsets_of, to_host
from cugraph_renumber.frames import read_host
from cugraph_renumber.frames.timestamps import timestamps_of
from cugraph_renumber.sampling import edge_lists
from cugraph_renumber.sampling.edge_frames import EdgeFrame, EdgeSource
from cugraph_renumber.sampling.edge_values import Clock, from_ticks
from cugraph_renumber.sampling.indexed_graph import IndexedGraph
from cugraph_renumber.sampling.vertex_ids import Keys, VertexIds


class Layout(NamedTuple):
    sizes: Any
    major_types: Any
    minor_types: Any
    first_lists: Any


class Index(NamedTuple):
    layout: Layout
    offsets: Any  # one for each edge type and each vertex of its major's type
    minors: Any
    positions: Any
    times: Any
    weights: Any  # running sums within each list
    timed: Any


class RowSource(NamedTuple):
    library: Any
    frame: Any
    roles: Any
    first_rows: Any


# The names under which those pickles look for the three.
sys.modules["cugraph_renumber.sampling.minibatches"] = sys.modules[__name__]
vars(edge_lists)["RowSource"] = RowSource


def upgrade(graph: IndexedGraph) -> IndexedGraph:
    old = vars(graph)
    index, xp = old["index"], module_of(old["index"].minors)
    offsets, count = to_host(index.offsets), len(index.minors)
    places = np.arange(count) if index.positions is None else np.argsort(to_host(index.positions))
    lists = np.searchsorted(offsets, places, side="right") - 1
    edge_type = np.searchsorted(index.layout.first_lists, lists, side="right") - 1
    ends = lists - index.layout.first_lists[edge_type], to_host(index.minors)[places]
    src, dst = ends if old["major"] == "src" else ends[::-1]

    source, ids = _source(old["source"], count), _ids(vars(old["ids"]))
    edges = edge_lists.EdgeList(source, ids, *map(xp.asarray, (src, dst, edge_type)))
    if index.weights is not None:
        before = np.where(places == offsets[lists], np.uint64(0), index.weights[places - 1])
        edges.weights = (index.weights[places] - before).astype(np.float64)
    clock = _clock(old["_time_dtype"], source)
    edges.vertex_times = {k: from_ticks(t[:-1], clock) for k, t in old["_vertex_times"].items()}
    if index.times is not None and not edges.vertex_times:
        parts = np.split(index.times[places], source.first_rows[1:-1])
        timed = zip(parts, index.timed, strict=False)  # one frame has all types or none timed
        edges.edge_times = [from_ticks(part, clock) if has else None for part, has in timed]
    return IndexedGraph(edges, old["major"])


def _source(old: RowSource, count: int) -> EdgeSource:
    if old.first_rows is None:
        frame = EdgeFrame(old.library, old.frame, old.roles)
        return EdgeSource(old.library, [frame], offsets_of(np.array([count])), keeps_frame=True)
    roles: Any = {"src": "src", "dst": "dst"}
    frames = [EdgeFrame(old.library, None, roles) for _ in old.first_rows[1:]]
    return EdgeSource(old.library, frames, old.first_rows)


def _ids(old: dict[str, Any]) -> VertexIds:
    if old["named"] is None:
        dtype = old["example"].dtype.name
        return VertexIds(old["types"], [Keys(int(size), dtype=dtype) for size in old["sizes"]])
    named = [read_host(index.to_numpy(), "The keys") for index in old["named"]]
    return VertexIds(old["types"], [Keys.of(ids, "edges") for ids in named])


def _clock(dtype: np.dtype, source: EdgeSource) -> Clock:
    if dtype.kind != "M":
        return "floats" if dtype.kind == "f" else "integers"
    # The release did not record whether there was a zone, but the frame still has the column.
    columns = [each.library.column(each.frame, n) for each in source.frames for n in each.carried]
    zoned = any(stamps[1] for stamps in map(timestamps_of, columns) if stamps)
    return "timestamps with a zone" if zoned else "timestamps without a zone"

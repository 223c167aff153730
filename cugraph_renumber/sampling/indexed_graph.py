"""The one sampler behind `sample_neighbors` and the loaders: an index, and what goes with it."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from cugraph_renumber.core import limits, runtime
from cugraph_renumber.core.arrays import Array, HostArray, module_of, move, on_device, to_host
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import Option, RenumberError, check_choice
from cugraph_renumber.core.options import Major
from cugraph_renumber.core.schema import EdgeType, GraphTypes, Schema
from cugraph_renumber.engines.index_arrays import arrays_of
from cugraph_renumber.engines.indexing import (
    build_index,
    layout_of,
    list_edges,
    with_times,
    with_weights,
)
from cugraph_renumber.engines.minibatches import Index, Minibatches, Request
from cugraph_renumber.engines.samplers import sampler_for
from cugraph_renumber.frames import as_vector, keep, read_host
from cugraph_renumber.inputs.columns import EDGE_ROLES, Roles, normalize_name
from cugraph_renumber.inputs.seed_lists import read_one_batch
from cugraph_renumber.interop.features import OrderedTable
from cugraph_renumber.sampling.edge_frames import EdgeSource, find_ends
from cugraph_renumber.sampling.edge_lists import EdgeList, join
from cugraph_renumber.sampling.edge_values import (
    Clock,
    Precision,
    Times,
    common_clock,
    common_precision,
    from_ticks,
    last_tick,
    read_times,
    seed_ticks,
    to_ticks,
)
from cugraph_renumber.sampling.vertex_ids import VertexIds, of_type


class IndexedGraph:
    """It keeps an edge list's index, keys and tables, but not its dense edges.

    A `kind` is a vertex type's number. A *row* is a value of `Minibatches.edges`. *Ticks* are times
    as the index has them: int64 numbers that compare as the times do.
    """

    source: EdgeSource
    ids: VertexIds
    major: Major
    index: Index
    clock: Clock
    precision: Precision
    ticks_by_vertex: dict[int, HostArray]  # by kind, then dense ID
    tables: dict[int, dict[str, OrderedTable]]  # by kind

    def __init__(self, edges: EdgeList, major: Major) -> None:
        self.source, self.ids, self.major = edges.source, edges.ids, major
        self.tables = edges.vertex_tables
        timed = [times for times in edges.edge_times if times is not None]
        timed += edges.vertex_times.values()
        self.clock, self.precision = common_clock(timed), common_precision(timed)
        self.ticks_by_vertex = {
            kind: keep(to_ticks(times, self.clock)) for kind, times in edges.vertex_times.items()
        }
        self.index = self._build_index(edges)
        if self.on_device:
            runtime.settle()

    @property
    def types(self) -> GraphTypes:
        return self.ids.types

    @property
    def schema(self) -> Schema | None:
        return self.types.schema

    @property
    def on_device(self) -> bool:
        return on_device(self.index.minors)

    @property
    def nbytes(self) -> int:
        keys = [own.listed for own in self.ids.keys if own.listed is not None]
        arrays = [*arrays_of(self.index).values(), *self.ticks_by_vertex.values(), *keys]
        return sum(array.nbytes for array in arrays)

    @property
    def is_temporal(self) -> bool:
        return self.index.times is not None

    @property
    def has_vertex_times(self) -> bool:
        return bool(self.ticks_by_vertex)

    @property
    def has_edge_times(self) -> bool:
        return self.is_temporal and not self.has_vertex_times

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in IndexedGraph.__annotations__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.on_device:
            runtime.settle()

    @staticmethod
    def from_state(state: dict[str, Any]) -> IndexedGraph:
        graph = IndexedGraph.__new__(IndexedGraph)
        graph.__setstate__(state)
        return graph

    def read_mode(self, disjoint: bool, temporal_strategy: str) -> tuple[bool, bool]:
        """Return a request's `disjoint` and `latest`, if this graph can be sampled so."""
        check_choice("temporal_strategy", temporal_strategy, ("uniform", "last"))
        latest = temporal_strategy == "last"
        if latest and self.is_temporal and self.index.weights is not None:
            raise RenumberError(Option("temporal_strategy", "last"), " leaves weights no choice.")
        return bool(disjoint) or self.is_temporal, latest

    def find_seeds(
        self, keys: Any, kind: int, subject: str = "The list of seeds", *, masks: bool = True
    ) -> HostArray:
        """Return the int64 dense IDs of keys of any library, or of those that a mask picks.

        Turn `masks` off for the ends of pairs, which may happen to be a 0 or a 1 for each vertex.
        """
        own = self.ids.keys[kind]
        if masks:
            ids = read_one_batch(
                self.ids.unmask(keys, kind), own.mask_length, exact=not own.implied
            )
        else:
            ids = read_host(as_vector(keys), subject)
        return self.ids.find_seeds(own.spell(ids, subject), kind)

    def end_names(self, edge_type: int) -> Roles:
        """Return what a frame of pairs that is cut from a type's edges calls their two ends."""
        if not self.source.frames:
            return {}
        roles = self.source.frames[self.source.frame_number(edge_type)].roles
        src, dst = roles["src"], roles["dst"]
        if (reverse := self.reverse_of(edge_type)) is None or edge_type <= reverse:
            return {"src": src, "dst": dst}
        # `user_id` holds users whichever way the pairs go, but `src` holds their sources.
        return {} if normalize_name(src) in EDGE_ROLES["src"] else {"src": dst, "dst": src}

    def pair_ends(self, frame: Any, edge_type: EdgeType | None) -> tuple[Any, Any]:
        """Return the columns of sources and destinations of a frame of pairs, of any library."""
        names = self.types.edge_names
        known = edge_type in names or self.schema is None
        kind = names.index(edge_type) if edge_type in names else 0
        return find_ends(frame, edge_type, self.end_names(kind) if known else {})

    def seed_times(self, given: Any, dense: HostArray, kind: int) -> HostArray:
        """Return the ticks of seeds of one type, from a time for each; by default their own."""
        if given is not None:
            times = read_times(given, len(dense), "The time of the seeds")
            return seed_ticks(times, self.clock, self.precision)
        if kind not in self.ticks_by_vertex:
            raise RenumberError(
                f"Temporal sampling needs a time for each seed{of_type(self.types, kind)}. Pass ",
                Option("seed_time"),
                ", or to a loader input_time= or edge_label_time=.",
            )
        own = self.ticks_by_vertex[kind]
        return own.take(dense, mode="clip") if len(own) else np.zeros(len(dense), np.int64)

    def time_values(self, ticks: HostArray) -> HostArray:
        """Return ticks as a batch has times: int64, or float64 if the graph's are floats.

        Timestamps are nanoseconds since 1970, as they are in `edge_tables`.
        """
        return from_ticks(ticks, self.clock).values

    def vertex_ticks(self, kind: int) -> HostArray | None:
        return self.ticks_by_vertex.get(kind)

    def edge_ticks(self, rows: Array) -> Array | None:
        """Return the int64 ticks of rows, on their side. A type without times has the greatest."""
        if not self.has_edge_times:
            return None
        ticks = self.ticks_by_row
        if self.source.has_reverses and len(rows):
            rows = rows % len(ticks)
        return move(ticks[move(rows, module_of(ticks))].astype(np.int64), module_of(rows))

    @cached_property
    def ticks_by_row(self) -> Array:
        """The edge times of the rows that were given, on the index's side."""
        index, first_rows = self.index, self.source.first_rows.tolist()
        assert index.times is not None and index.timed is not None
        if index.positions is None and index.timed.all():
            return index.times[: first_rows[-1]]
        ticks = index.times.astype(index.times.dtype if index.timed.all() else np.int64)
        if index.positions is not None:
            ticks[index.positions] = index.times.astype(ticks.dtype, copy=False)
        for frame in np.flatnonzero(~index.timed[: len(self.source.frames)]).tolist():
            ticks[first_rows[frame] : first_rows[frame + 1]] = last_tick(self.clock)
        return ticks[: first_rows[-1]]

    def edges_of(self, edge_type: int) -> tuple[HostArray, HostArray, Times | None]:
        """Return a type's dense sources and destinations in input order, and their times if any.

        The reverses of an untyped graph are left out. `seed_times` takes the times.
        """
        majors, minors, rows = map(to_host, list_edges(self.index, edge_type))
        order = np.argsort(rows, kind="stable")
        if self.schema is None:
            order = order[: self.source.first_rows[-1]]
        src, dst = (majors, minors) if self.major == "src" else (minors, majors)
        timed = self.index.timed is not None and self.index.timed[edge_type]
        ticks = self.edge_ticks(rows[order]) if timed else None
        times = None if ticks is None else from_ticks(ticks, self.clock)
        return src[order].astype(np.int64), dst[order].astype(np.int64), times

    def edge_ids(self, rows: Array, edge_type: int) -> Array:
        """Return the positions in its frame of a type's rows. A reverse has that of its edge."""
        return self.source.edge_ids(
            rows, int(self.source.first_rows[self.source.frame_number(edge_type)])
        )

    def reverse_of(self, edge_type: int) -> int | None:
        """Return the type that `add_reverse` paired with this one: itself in an untyped graph."""
        count = self.types.num_edge_types
        return (edge_type + count // 2) % count if self.source.has_reverses else None

    def vertex_tables(self, kind: int) -> dict[str, Any]:
        """Return tables for `take_rows`, in which row i belongs to dense ID i."""
        return {name: ordered.table for name, ordered in self.tables.get(kind, {}).items()}

    def labelled(self, kind: int) -> HostArray | None:
        """Return a mask of the vertices that have a label, if `y` lacks some."""
        labels = self.tables.get(kind, {}).get("y")
        return None if labels is None else labels.labelled

    def edge_tables(self, edge_type: int) -> dict[Hashable, Any]:
        """Return a type's columns as tables for `take_rows`, indexed by `edge_ids`."""
        return self.source.frames[self.source.frame_number(edge_type)].read_tables()

    def sample(self, request: Request, threads: int | None = None) -> Minibatches:
        batches, hops = len(request.seed_counts), len(request.fanouts)
        limits.check_counts(
            batches, hops, max(self.types.num_vertex_types, self.types.num_edge_types)
        )
        if self.on_device:
            runtime.check_device(self.index.minors, "The graph")
        return self._sampler.sample(request, threads)

    @cached_property
    def _sampler(self) -> Any:
        return sampler_for(self.index)

    def _build_index(self, edges: EdgeList) -> Index:
        major_types, minor_types = self.types.ends(self.major)
        src, dst, edge_type = _with_reverses(edges)
        majors, minors = (src, dst) if self.major == "src" else (dst, src)
        layout = layout_of(self.ids.sizes + 1, major_types, minor_types)
        index = build_index(layout, majors, minors, edge_type)

        def by_row(given: HostArray) -> HostArray:
            return np.tile(given, 2) if self.source.has_reverses else given

        if edges.edge_times:
            counts = np.diff(self.source.first_rows)
            parts = [
                np.zeros(count, np.int64) if times is None else to_ticks(times, self.clock)
                for times, count in zip(edges.edge_times, counts, strict=True)
            ]
            by_frame = np.array([times is not None for times in edges.edge_times])
            timed = by_frame[self.source.frame_number(np.arange(len(minor_types)))]
            index = with_times(index, by_row(join(parts)), timed)
        elif self.ticks_by_vertex:
            timed = np.isin(minor_types, list(self.ticks_by_vertex))
            index = with_times(index, self._ticks_of_minors(minors, edge_type), timed)
        return index if edges.weights is None else with_weights(index, by_row(edges.weights))

    def _ticks_of_minors(self, minors: Array, edge_type: Array | None) -> Array:
        """An edge is as late as the vertex that it finds."""
        xp, sizes = module_of(minors), self.ids.sizes
        tables = [self.ticks_by_vertex.get(k, np.zeros(n, np.int64)) for k, n in enumerate(sizes)]
        firsts = (sizes.cumsum() - sizes)[self.types.ends(self.major)[1]]
        first = int(firsts[:1].sum()) if edge_type is None else xp.asarray(firsts)[edge_type]
        return xp.asarray(np.concatenate(tables))[minors.astype(np.int64, copy=False) + first]


def _with_reverses(edges: EdgeList) -> tuple[Array, Array, Array | None]:
    """Return the ends and the types of all rows."""
    src, dst, edge_type, types = edges.src, edges.dst, edges.edge_type, edges.ids.types
    if not edges.source.has_reverses:
        return src, dst, edge_type
    xp, count = module_of(src), len(src)
    dtype = np.int32 if int(edges.ids.sizes.max()) < 2**31 else np.int64
    ends = xp.empty(3 * count, dtype=dtype)  # the sources, the destinations, and the sources again
    ends[:count], ends[count : 2 * count], ends[2 * count :] = src, dst, src
    if types.schema is not None:
        kinds = xp.zeros(2 * count, dtype=np.min_scalar_type(types.num_edge_types))
        if edge_type is not None:
            kinds[:count] = edge_type
        kinds[count:] = kinds[:count] + types.num_edge_types // 2
        edge_type = kinds
    return ends[: 2 * count], ends[count:], edge_type

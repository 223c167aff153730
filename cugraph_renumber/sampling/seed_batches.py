"""The seeds of `sample_neighbors`: cut into batches, found in the graph, and given back."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, module_of, move
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import LinkOrder, Options
from cugraph_renumber.core.schema import is_integer
from cugraph_renumber.frames import take_labels
from cugraph_renumber.inputs.columns import Roles
from cugraph_renumber.inputs.seed_frames import keyed_by_column
from cugraph_renumber.inputs.seeds import LinkSeeds, Seeds, read_seeds
from cugraph_renumber.inputs.unused_columns import refuse_unused_seed_columns
from cugraph_renumber.sampling.edge_frames import module_for
from cugraph_renumber.sampling.edge_values import Times, read_times
from cugraph_renumber.sampling.indexed_graph import IndexedGraph
from cugraph_renumber.sampling.vertex_ids import OUTSIDE

SEED_TIME = "seed_time"


class SeedBatches:
    """`dense`, `counts` and `times` are as a `Request` has them.

    `positions` has each one's place among its batch's seeds as they were given. Unless the graph is
    `complete`, a seed that it lacks has no edges. Without `repeats`, a batch takes a seed once.
    """

    def __init__(
        self,
        graph: IndexedGraph,
        given: Any,
        batch_size: int | None,
        seed_time: Any,
        *,
        complete: bool,
        repeats: bool,
    ) -> None:
        self._graph = graph
        given = _without_masks(given, graph, 0 if graph.types.num_vertex_types == 1 else None)
        self._seeds = seeds = read_seeds(
            given, graph.schema, _roles_for(given, graph), graph.ids.counts
        )
        self.are_pairs = seeds.link_order is not None
        named = [seed_time] if isinstance(seed_time, str) else []  # the column of times, if any
        of_edges = [name for own in graph.source.frames for name in own.names]
        self.batch_ids, self._batch = _read_batches(seeds, batch_size, [*named, *of_edges])
        _check_columns(seeds, graph)
        (self._codes,), self._labels = graph.ids.conform(seeds.vertex, "seeds")
        ids = self._codes if self._labels is None else self._labels[self._codes]
        types = graph.types.num_vertex_types
        kinds = np.zeros(len(ids), np.int64) if seeds.vertex_type is None else seeds.vertex_type
        stated = _read_seed_times(seeds, seed_time, given)
        dense, times = np.empty((2, len(ids)), np.int64)
        for kind in np.unique(kinds).tolist():
            own = np.flatnonzero(kinds == kind)
            keys = graph.ids.keys[kind]
            if complete:
                dense[own] = graph.ids.find_seeds(ids[own], kind, spare=True)
            else:
                dense[own] = np.where((found := keys.find(ids[own])) == OUTSIDE, keys.size, found)
            if graph.is_temporal:
                times[own] = graph.seed_times(
                    None if stated is None else stated[own], dense[own], kind
                )
        # The two ends of a pair share a time only if it was stated.
        timed = graph.is_temporal and (stated is not None or not self.are_pairs)
        self._times = {SEED_TIME: graph.time_values(times)} if timed else {}
        # Pairs that are cut from the edges share their column of times, and a batch has one name.
        self._replaced = [name for name in named if name in of_edges]
        if timed and SEED_TIME in seeds.columns and SEED_TIME not in named:
            raise RenumberError(
                f"The seeds have a column {SEED_TIME!r}. Use it with ",
                Option("seed_time", SEED_TIME),
                ", or drop it.",
            )

        groups = self._batch * types + kinds.astype(np.int64)
        kept = np.arange(len(ids)) if repeats else _first_of_each(groups, self._codes)
        kept = kept[np.argsort(groups[kept], kind="stable")]
        self.dense, self.times = dense[kept], times[kept] if graph.is_temporal else None
        self.counts = np.bincount(groups[kept], minlength=len(self.batch_ids) * types).reshape(
            -1, types
        )
        self.positions = _positions(self._batch)[kept]

    def as_frame(self) -> Any:
        """Return the seeds with their batches: a frame of the graph's library, or `LinkSeeds`."""
        graph, seeds, count = self._graph, self._seeds, len(self._batch)
        library, xp = graph.source.library, module_for(graph.source.library)
        first = slice(count // 2 if seeds.link_order else count)

        def vertices(part: slice) -> Any:
            ids = move(self._codes[part], xp)
            return ids if self._labels is None else take_labels(self._labels, ids)

        def named(ids: HostArray | None, names: Sequence[str]) -> Any:
            return library.categorical(move(np.asarray(ids, np.int32)[first], xp), names)

        columns: dict[Hashable, Any] = {
            "batch_id": batch_column(self.batch_ids, move(self._batch[first], xp))
        }
        if seeds.link_order is None:
            if graph.schema is not None:
                columns["vertex_type"] = named(seeds.vertex_type, graph.types.vertex_names)
            columns["vertex"] = vertices(first)
        else:
            columns.update(src=vertices(first), dst=vertices(slice(first.stop, None)))
            if graph.schema is not None:
                triples = [":".join(triple) for triple in graph.types.edge_names]
                columns["edge_type"] = named(seeds.edge_type, triples)
        carried = ({} if seeds.label is None else {"label": seeds.label}) | dict(seeds.columns)
        carried = {name: own for name, own in carried.items() if name not in self._replaced}
        for name, values in (carried | self._times).items():
            columns[name] = batch_column(values, xp.arange(first.stop, dtype=np.int64))
        frame = library.public_frame(library.build(columns))
        return (
            frame
            if seeds.link_order is None
            else LinkSeeds(frame, cast(LinkOrder, seeds.link_order))
        )


def batch_column(values: Array, positions: Array) -> Any:
    """Return `values[positions]`, as a column for a frame on the side where `positions` is."""
    if values.dtype == object:
        return take_labels(values, positions)
    return module_of(positions).asarray(values)[positions]


def _without_masks(given: Any, graph: IndexedGraph, kind: int | None) -> Any:
    """Turn each mask over a type's vertices into keys. `kind` is the seeds' type, if known."""
    if not isinstance(given, Mapping):
        return given if kind is None else graph.ids.unmask(given, kind)
    names = graph.types.vertex_names if graph.schema else ()
    if keyed_by_column(given) and not any(name in given for name in names):
        return given
    return {
        key: _without_masks(own, graph, names.index(key) if key in names else kind)
        for key, own in given.items()
    }


def _roles_for(given: Any, graph: IndexedGraph) -> Roles:
    """Return the column names of the edges that a frame of seed pairs may have been cut from."""
    frames = graph.source.frames
    if isinstance(given, LinkSeeds) and isinstance(given.edge_type, str | tuple) and graph.schema:
        return graph.end_names(graph.schema.edge_type_id(given.edge_type))
    return frames[0].roles if len(frames) == 1 else {}


def _read_batches(
    seeds: Seeds, batch_size: Any, explained: Sequence[Hashable]
) -> tuple[HostArray, HostArray]:
    """Return the ascending batch IDs, and the position among them of each seed's batch."""
    count, names = len(seeds.vertex), None
    if seeds.batch is not None:
        if batch_size is not None:
            raise RenumberError("The seeds already name their batches; leave batch_size out.")
        batch, names = seeds.batches()
    elif batch_size is None:
        _check_one_batch(seeds, explained)
        batch = np.zeros(count, np.int32)
    elif is_integer(batch_size) and batch_size >= 1:
        place = np.tile(np.arange(count // 2), 2) if seeds.link_order else np.arange(count)
        batch = (place // min(int(batch_size), max(count, 1))).astype(np.int32)
    else:
        raise RenumberError(
            Option("batch_size", batch_size), " is not valid; use an integer of 1 or more."
        )
    ids, position = np.unique(batch, return_inverse=True)
    return ids if names is None else names[ids], position.astype(np.int64)


def _check_columns(seeds: Seeds, graph: IndexedGraph) -> None:
    """Refuse a column that tells epochs or types apart, if the seeds name their batches."""
    try:
        if seeds.batch is not None:
            refuse_unused_seed_columns(seeds, {}, Options(schema=graph.schema))
    except RenumberError as error:  # whose advice is for `renumber`
        raise RenumberError(
            str(error.parts[0]).removesuffix("Pass "),
            "Drop that column, or say the same in batch_id or in the graph's types.",
        ) from None


def _check_one_batch(seeds: Seeds, explained: Sequence[Hashable]) -> None:
    """Refuse to guess whether a column of IDs or names holds the seeds' batches."""
    spare = [n for n, v in seeds.columns.items() if v.dtype.kind in "iuOU" and n not in explained]
    if spare:
        raise RenumberError(
            f"The seeds have no batch_id column. If one of {spare} holds their batches, rename it "
            "to batch_id; if not, pass ",
            Option("batch_size"),
            ".",
        )


def _read_seed_times(seeds: Seeds, seed_time: Any, given: Any) -> Times | None:
    count, ends = len(seeds.vertex), 2 if seeds.link_order else 1
    if seed_time is None:
        return None
    if isinstance(seed_time, str):
        if seed_time in seeds.columns:
            return read_times(seeds.columns[seed_time], count, f"Column {seed_time!r} of the seeds")
        if not seed_time.strip()[:1].isdigit():
            raise RenumberError(
                Option("seed_time", seed_time), " names no column of the seeds, and is no ISO time."
            )
    if np.isscalar(seed_time) or getattr(seed_time, "ndim", hasattr(seed_time, "__len__")) == 0:
        one = seed_time.reshape(1) if hasattr(seed_time, "reshape") else [seed_time]
        return read_times(one, 1, "seed_time")[np.zeros(count, np.int64)]
    if isinstance(given, Mapping) and seeds.vertex_type is not None and np.ptp(seeds.vertex_type):
        raise RenumberError(
            "Seeds of several types have no one order for an array of times. Pass a frame of "
            "seeds with a column of times, and name it in ",
            Option("seed_time"),
        )
    return read_times(seed_time, count // ends, "seed_time")[
        np.tile(np.arange(count // ends), ends)
    ]


def _first_of_each(groups: HostArray, ids: HostArray) -> HostArray:
    """Return the ascending positions at which each (group, ID) first appears."""
    order = np.lexsort([ids, groups])
    new = np.ones(len(ids), bool)
    new[1:] = (np.diff(groups[order]) != 0) | (np.diff(ids[order]) != 0)
    return np.sort(order[new])


def _positions(batch: HostArray) -> HostArray:
    """Return each seed's position among those of its batch."""
    order, positions = np.argsort(batch, kind="stable"), np.empty(len(batch), np.int32)
    positions[order] = np.arange(len(batch)) - np.searchsorted(batch[order], batch[order])
    return positions

"""A sampler's output as a frame of edges, in the graph's library."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    expand,
    invert,
    move,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.engines.minibatches import Minibatches
from cugraph_renumber.frames.stacking import stack
from cugraph_renumber.inputs.columns import EDGE_ROLES, normalize_name
from cugraph_renumber.sampling.edge_frames import PLACING_ROLES, module_for
from cugraph_renumber.sampling.indexed_graph import IndexedGraph
from cugraph_renumber.sampling.seed_batches import SeedBatches, batch_column

EDGE_TIME = "edge_time"


class SampledEdges:
    """`frame` has the rows, and `columns` says which of its columns plays which role."""

    def __init__(self, graph: IndexedGraph, sample: Minibatches, seeds: SeedBatches) -> None:
        self._graph, self._sample = graph, sample
        source, library = graph.source, graph.source.library
        self._xp = xp = module_for(library)
        runs = np.flatnonzero(sample.edge_counts)
        self._offsets = offsets_of(sample.edge_counts.ravel()[runs])
        self._batch, hop, self._edge_type = np.unravel_index(runs, sample.edge_counts.shape)
        rows = edge_ids = move(sample.edges, xp)
        if not source.keeps_frame:
            first_rows = source.first_rows[source.frame_number(self._edge_type)]
            edge_ids = source.edge_ids(rows, self._by_row(first_rows))

        added: dict[Hashable, Any] = {
            "hop": self._by_row(hop.astype(np.int32)),
            "batch_id": batch_column(seeds.batch_ids, self._by_row(self._batch)),
        }
        own_ids = [each.roles["edge_id"] for each in source.frames if "edge_id" in each.roles]
        if not own_ids:
            added["edge_id"] = edge_ids
        if sample.subgraphs is not None:
            first_seeds = self._by_row(offsets_of(seeds.counts.sum(axis=1))[self._batch])
            subgraphs = move(sample.subgraphs, xp)[self._places(graph.major)]
            added["subgraph"] = xp.asarray(seeds.positions)[first_seeds + subgraphs]
        self.columns: dict[str, Hashable | None] = {"edge_id": (*own_ids, "edge_id")[0]}
        if seeds.are_pairs and graph.has_edge_times:
            added[EDGE_TIME] = move(graph.time_values(to_host(graph.edge_ticks(rows))), xp)
        self.columns["time"] = EDGE_TIME if EDGE_TIME in added else None

        if source.keeps_frame:
            edges, roles = source.frames[0].take(rows), source.frames[0].roles
        else:
            edges, roles = self._rebuild(edge_ids), {role: role for role in ("src", "dst")}
            roles |= {"edge_type": "edge_type"} if graph.schema else {}
        self.columns |= {role: roles.get(role) for role in PLACING_ROLES}
        for name in library.names(edges):
            if name in added and not any(name == each.time == EDGE_TIME for each in source.frames):
                raise RenumberError(f"The sampler adds {name}; drop or rename that column.")
        self.frame = library.public_frame(library.assign(edges, added))

    def _by_row(self, of_runs: HostArray) -> Array:
        return expand(of_runs, self._offsets, self._xp)

    def _places(self, end: str) -> Array:
        """Return where each row's source or destination is among the sample's vertices."""
        graph, sample = self._graph, self._sample
        sizes = sample.vertex_counts.sum(axis=2)
        starts = offsets_of(sizes.ravel())[:-1].reshape(sizes.shape)
        kinds = graph.types.ends(end)[0][self._edge_type]
        local = move(sample.majors if end == graph.major else sample.minors, self._xp)
        return local + self._by_row(starts[self._batch, kinds])

    def _rebuild(self, edge_ids: Array) -> Any:
        """Return src, dst and edge_type from the sample, and the frames' other columns."""
        graph, library = self._graph, self._graph.source.library
        keys = self._keys()
        placing: dict[Hashable, Any] = {
            end: batch_column(keys, self._places(end)) for end in ("src", "dst")
        }
        if graph.schema is not None:
            triples = [":".join(triple) for triple in graph.types.edge_names]
            codes = self._by_row(self._edge_type.astype(np.int32))
            placing["edge_type"] = library.categorical(codes, triples)
        if not any(each.carried for each in graph.source.frames):
            return library.build(placing)
        carried = self._carried(edge_ids)
        names = [name for name in library.names(carried) if name not in placing]
        for name in library.names(carried):
            if name in placing and normalize_name(name) not in EDGE_ROLES["edge_type"]:
                raise RenumberError(f"The sampler adds {name}; drop or rename that column.")
        return library.select(library.assign(carried, placing), [*placing, *names])

    def _carried(self, edge_ids: Array) -> Any:
        source = self._graph.source
        if len(source.frames) == 1:
            (only,) = source.frames
            return only.take(edge_ids, only.carried)
        numbers = expand(source.frame_number(self._edge_type), self._offsets, np)
        order = np.argsort(numbers, kind="stable")
        cuts = np.searchsorted(numbers[order], np.arange(1, len(source.frames)))
        parts = []
        for each, ids in zip(source.frames, np.split(to_host(edge_ids)[order], cuts), strict=True):
            # A frame without columns has no length, so each gets one that is replaced later.
            spacer = {"src": module_for(each.library).zeros(len(ids), dtype=np.int8)}
            if "src" in each.carried:
                raise RenumberError("The sampler adds src; drop or rename that column.")
            own = each.library
            taken = each.take(ids, each.carried) if each.carried else own.build(spacer)
            parts.append((own, own.assign(taken, spacer)))
        whole = stack(source.library, parts, invert(order))
        return source.library.select(whole, [n for n in source.library.names(whole) if n != "src"])

    def _keys(self) -> Array:
        """Return the keys of the sample's vertices."""
        by_type, sample = self._graph.ids.keys, self._sample
        if all(keys.listed is None for keys in by_type):
            return move(sample.vertices, self._xp)
        sizes = sample.vertex_counts.sum(axis=2)
        kinds = np.tile(np.arange(len(by_type)), len(sizes)).repeat(sizes.ravel())
        dense, dtypes = to_host(sample.vertices), {_dtype_of(keys) for keys in by_type if keys.size}
        common = np.result_type(*dtypes)
        found = np.zeros(len(dense), common if common.kind in "iu" else object)
        if self._xp is not np and len({keys.are_integers for keys in by_type if keys.size}) > 1:
            raise RenumberError(
                "Some types' keys are integers and some are not, which no column on the GPU can "
                "hold. Use a loader, or give all types one kind of key."
            )
        for kind, keys in enumerate(by_type):
            own = np.flatnonzero((kinds == kind) & (dense < keys.size))  # the spare ID has no edges
            found[own] = keys.take(dense[own])
        return found


def _dtype_of(keys: Any) -> np.dtype:
    return keys.example.dtype if keys.are_integers else np.dtype(object)

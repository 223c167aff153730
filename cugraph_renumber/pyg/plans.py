"""A sampler's options, checked and fixed for an epoch or a call."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.engines.minibatches import Request
from cugraph_renumber.pyg.seeding import Inputs, Negatives, NodeInputs, seed_nodes, seed_pairs
from cugraph_renumber.pyg.subgraphs import SampledBatches
from cugraph_renumber.sampling.indexed_graph import IndexedGraph

UNBOUNDED = 2**62


@dataclass(frozen=True, kw_only=True)
class SamplingPlan:
    """Threads may use one at once. See `Request` and `SampledBatches` for the options."""

    graph: IndexedGraph
    fanouts: HostArray
    replace: bool
    disjoint: bool
    latest: bool
    induced: bool
    backward: bool
    excluded: Set[int]
    negatives: Negatives | None
    seeds_per_input: int

    def sample(self, inputs: Inputs, sizes: HostArray, keys: HostArray) -> SampledBatches:
        """Sample batches that take these numbers of the inputs in turn, each by its key."""
        types = self.graph.types.num_vertex_types
        if isinstance(inputs, NodeInputs):
            seeded = seed_nodes(inputs, sizes, types)
        else:
            seeded = seed_pairs(inputs, sizes, types, keys, self.negatives, self.disjoint)
        fanouts, spare = self.fanouts, self._types_with_a_spare(inputs)
        if spare is not None:
            fanouts = np.concatenate([fanouts[:1] + spare, fanouts[1:]])
        request = Request(
            seeded.seeds,
            seeded.seed_counts,
            fanouts,
            keys,
            self.replace,
            disjoint=self.disjoint,
            times=seeded.ticks,
            latest=self.latest,
        )
        return SampledBatches(
            self.graph,
            seeded,
            request,
            induced=self.induced,
            excluded=self.excluded,
            backward=self.backward,
            first_fanouts=None if spare is None else self.fanouts[0],
        )

    def _types_with_a_spare(self, inputs: Inputs) -> HostArray | None:
        """Say which edge types take one more edge at the first hop, to stand in for a target.

        A true pair's own edge is always among the latest, so without a spare its ends would have
        one edge fewer than a negative's, which gives the label away.
        """
        timed = self.graph.index.timed
        if not self.latest or self.replace or timed is None or not len(self.fanouts):
            return None
        if isinstance(inputs, NodeInputs) or not self.excluded or not self.graph.has_edge_times:
            return None
        ends = np.sort(self.graph.types.ends("src"), axis=0).T
        joins_pairs = (ends == sorted(inputs.kinds)).all(axis=1)
        limited = (self.fanouts[0] > 0) & (self.fanouts[0] < len(self.graph.index.minors))
        return timed & joins_pairs & limited

    def bound(self, inputs: int) -> int:
        """Return about the most edges and vertices that a batch of so many inputs can have."""
        per_seed, whole_graph = self._bounds
        seeds = inputs * self.seeds_per_input
        return min(seeds * per_seed, seeds + whole_graph)

    @cached_property
    def _bounds(self) -> tuple[int, int]:
        graph, per_seed, frontier = self.graph, 1, 1
        for fanouts in self.fanouts:
            most = np.bincount(graph.index.layout.major_types, fanouts, 1).max()
            frontier = min(frontier * (UNBOUNDED if (fanouts < 0).any() else int(most)), UNBOUNDED)
            per_seed += 2 * frontier
        repeats = self.disjoint or self.replace
        whole_graph = UNBOUNDED if repeats else len(graph.index.minors) + int(graph.ids.sizes.sum())
        return UNBOUNDED if self.induced else per_seed, whole_graph

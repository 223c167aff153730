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
        request = Request(
            seeded.seeds,
            seeded.seed_counts,
            self.fanouts,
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
        )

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

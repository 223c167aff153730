"""This package's sampler, in the form that PyG's loaders call."""

from __future__ import annotations

import dataclasses
import math
import warnings
from typing import Any, Literal, TypeAlias

import numpy as np
import torch
from torch_geometric.sampler import (
    BaseSampler,
    EdgeSamplerInput,
    NegativeSampling,
    NodeSamplerInput,
)
from torch_geometric.sampler.base import NumNeighbors, SubgraphType

from cugraph_renumber.core.errors import Option, RenumberError, check_choice
from cugraph_renumber.core.runtime import torch_stream
from cugraph_renumber.engines.draws import batch_keys
from cugraph_renumber.pyg.arguments import node_inputs, pair_inputs
from cugraph_renumber.pyg.negatives import Candidates
from cugraph_renumber.pyg.origins import check_origin, foreign_sampler, origin_of
from cugraph_renumber.pyg.outputs import Output, TypeNames, to_output
from cugraph_renumber.pyg.plans import SamplingPlan
from cugraph_renumber.pyg.seeding import Inputs, Negatives, NodeInputs, PairInputs
from cugraph_renumber.pyg.sharing import Shared, is_spawning
from cugraph_renumber.pyg.stores import structure_of
from cugraph_renumber.pyg.subgraphs import Subgraph
from cugraph_renumber.results.messages import Targets, excluded_types
from cugraph_renumber.sampling.fanouts import read_fanouts
from cugraph_renumber.sampling.graph import Graph, refuse_given
from cugraph_renumber.sampling.indexed_graph import IndexedGraph
from cugraph_renumber.sampling.pyg_graphs import read_pyg

SubgraphKind: TypeAlias = SubgraphType | Literal["directional", "bidirectional", "induced"]


def draw_key(generator: torch.Generator | None = None) -> int:
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


class NeighborSampler(BaseSampler):
    """`torch_geometric.sampler.NeighborSampler`, which needs neither pyg-lib nor torch-sparse.

    Use it where a program hands a sampler to PyG's `NodeLoader`, `LinkLoader` or Lightning data
    modules. Those ask for one batch at a time, so this package's own loaders are faster.

    Args:
        data: A `Data`, a `HeteroData`, a feature store with a graph store, or a `cr.Graph`, whose
            index is shared and whose seeds are keys. Up to `sample_direction`, the other
            arguments are PyG's.
        is_sorted: Has no effect, since sorted edges are noticed.
        share_memory: Has no effect, since workers always share the index.
        exclude_targets: Leave the edges between the ends of a batch's pairs out of it, unless they
            are earlier than the pair. False keeps them, as PyG does, and a list names the edge
            types to leave them out of.

    Examples:
        >>> from torch_geometric.data import Data
        >>> from torch_geometric.loader import NodeLoader
        >>> data = Data(edge_index=torch.tensor([[1, 2, 3], [0, 0, 2]]), num_nodes=4)
        >>> [batch.n_id.tolist() for batch in NodeLoader(data, NeighborSampler(data, [5]), [0, 2])]
        [[0, 1, 2], [2, 3]]
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        subgraph_type: SubgraphKind = "directional",
        replace: bool = False,
        disjoint: bool = False,
        temporal_strategy: Literal["uniform", "last"] = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        is_sorted: bool = False,
        share_memory: bool = False,
        directed: bool = True,
        sample_direction: Literal["forward", "backward"] = "forward",
        *,
        exclude_targets: Targets = True,
    ) -> None:
        if not directed:
            advice = "PyG has deprecated directed=False; use subgraph_type='induced'."
            warnings.warn(advice, stacklevel=2)
        check_choice("sample_direction", sample_direction, ("forward", "backward"))
        self._backward, self._fixed = sample_direction == "backward", (time_attr, weight_attr)
        self._source: Graph | IndexedGraph
        if isinstance(data, Graph):
            backward = sample_direction if self._backward else None
            refuse_given(
                "A Graph", time_attr=time_attr, weight_attr=weight_attr, sample_direction=backward
            )
            self._source, self._origin = data, {}
        else:
            structure = structure_of(data, time_attr, weight_attr)
            with torch_stream(structure.is_cuda):
                edges = read_pyg(structure, weight_attr, time_attr)
                self._source = IndexedGraph(edges, "src" if self._backward else "dst")
            self._origin = origin_of(data, time_attr, weight_attr)
        self._shared: Shared | None = None
        # Lightning's data modules set these on a copy, so each epoch or call reads them again.
        self.num_neighbors, self.replace, self.disjoint = num_neighbors, replace, disjoint
        self.subgraph_type = subgraph_type if directed else "induced"
        self.temporal_strategy, self.exclude_targets = temporal_strategy, exclude_targets
        self.keep_orig_edges = False
        self._plan(None, None)

    def sample_from_nodes(self, inputs: NodeSamplerInput, **_: Any) -> Output:
        """Sample one batch of seeds."""
        if not isinstance(inputs, NodeInputs):
            seeds = inputs.input_type, inputs.node
            inputs = self._read_nodes(*seeds, inputs.time, inputs.input_id, masks=False)
        return self._sample_one(inputs, None, draw_key())

    def sample_from_edges(
        self, inputs: EdgeSamplerInput, neg_sampling: NegativeSampling | None = None
    ) -> Output:
        """Sample one batch of pairs, and their negatives."""
        if not isinstance(inputs, PairInputs):
            pairs = inputs.input_type, (inputs.row, inputs.col)
            inputs = pair_inputs(self._graph, *pairs, inputs.time, inputs.label, inputs.input_id)
        return self._sample_one(inputs, neg_sampling, draw_key())

    @property
    def num_neighbors(self) -> NumNeighbors:
        return self._num_neighbors

    @num_neighbors.setter
    def num_neighbors(self, given: Any) -> None:
        given = given if isinstance(given, NumNeighbors) else NumNeighbors(given)
        values, types = given.values, self._graph.types
        if isinstance(values, dict):
            values = {name.to_tuple(): own for name, own in values.items()}
            if given.default is not None:
                values = dict.fromkeys(types.edge_names, given.default) | values
        self._fanouts = read_fanouts(values, types, "num_neighbors", 0)
        self._num_neighbors = given

    @property
    def subgraph_type(self) -> SubgraphType:
        return self._subgraph_type

    @subgraph_type.setter
    def subgraph_type(self, given: SubgraphKind) -> None:
        kinds = [kind.value for kind in SubgraphType]
        check_choice("subgraph_type", getattr(given, "value", given), kinds)
        self._subgraph_type = SubgraphType(given)

    @property
    def disjoint(self) -> bool:
        return self._disjoint or self.is_temporal

    @disjoint.setter
    def disjoint(self, given: bool) -> None:
        self._disjoint = bool(given)

    # These three are built into the index. Having no setter, they cannot be changed to no effect.
    @property
    def time_attr(self) -> str | None:
        return self._fixed[0]

    @property
    def weight_attr(self) -> str | None:
        return self._fixed[1]

    @property
    def sample_direction(self) -> str:
        return "backward" if self._backward else "forward"

    @property
    def is_temporal(self) -> bool:
        return self._graph.is_temporal

    @property
    def num_nodes(self) -> int | dict[str, int]:
        return self._graph.types.by_vertex_type(self._graph.ids.sizes.tolist())

    @property
    def _graph(self) -> IndexedGraph:
        return self._source._indexed if isinstance(self._source, Graph) else self._source

    @property
    def _names(self) -> TypeNames | None:
        """Messages flow to the majors, so a graph that expands sources has its triples turned."""
        types = self._graph.types
        turned = self._graph.major == "src" and not self._backward
        edges = [triple[::-1] for triple in types.edge_names] if turned else types.edge_names
        return TypeNames(types.vertex_names, edges) if types.schema else None

    def _read_nodes(
        self, name: str | None, seeds: Any, times: Any, input_id: Any, *, masks: bool
    ) -> NodeInputs:
        inputs = node_inputs(self._graph, name, seeds, times, input_id, masks=masks)
        if times is None and not isinstance(self._source, Graph):
            return dataclasses.replace(inputs, time=None)  # as in PyG: the nodes' attribute has it
        return inputs

    def _check_belongs(self, data: Any, time_attr: str | None, weight_attr: str | None) -> None:
        """Raise unless this has indexed a loader's data, with the times and weights it names."""
        if isinstance(data, Graph) or isinstance(self._source, Graph):
            if data is not self._source:
                raise foreign_sampler("the two do not have the same Graph")
            refuse_given("A Graph", time_attr=time_attr, weight_attr=weight_attr)
            return
        for option, given, own in zip(
            ("time_attr", "weight_attr"), (time_attr, weight_attr), self._fixed, strict=True
        ):
            if given not in (None, own):
                raise foreign_sampler(f"its {option} is {own!r}, and the loader's is {given!r}")
        check_origin(self._origin, origin_of(data, *self._fixed))
        if isinstance(data, tuple | list):
            return
        for name, size in zip(self._graph.types.vertex_names, self._graph.ids.sizes, strict=True):
            store = dict(data.node_items()).get(name) if self._names else data
            if store is not None and store.num_nodes not in (None, size):
                raise foreign_sampler(f"it has {size:,} nodes for the loader's {store.num_nodes:,}")

    def _plan(self, inputs: Inputs | None, neg_sampling: NegativeSampling | None) -> SamplingPlan:
        graph, induced = self._graph, self.subgraph_type == SubgraphType.induced
        disjoint, latest = graph.read_mode(self.disjoint, self.temporal_strategy)
        if disjoint and induced:
            raise RenumberError(
                Option("subgraph_type", "induced"), " cannot be disjoint or temporal, as in PyG."
            )
        negatives, seeds = None, 2 if isinstance(inputs, PairInputs) else 1
        if inputs is not None and neg_sampling is not None:
            src, dst = inputs.kinds
            negatives = Negatives(
                neg_sampling,
                Candidates(graph, src, neg_sampling, "src") if neg_sampling.is_binary() else None,
                Candidates(graph, dst, neg_sampling, "dst"),
            )
            seeds *= 1 + math.ceil(neg_sampling.amount)
        return SamplingPlan(
            graph=graph,
            fanouts=self._fanouts,
            replace=bool(self.replace),
            disjoint=disjoint,
            latest=latest,
            induced=induced,
            backward=self._backward,
            excluded=excluded_types(graph.types, self.exclude_targets),
            negatives=negatives,
            seeds_per_input=seeds,
        )

    def _sample_one(
        self, inputs: Inputs, neg_sampling: NegativeSampling | None, key: int
    ) -> Output:
        plan, sizes = self._plan(inputs, neg_sampling), np.array([len(inputs)])
        with torch_stream(self._graph.on_device):
            return self._output(plan.sample(inputs, sizes, batch_keys(key, 0, 1)).cut(0))

    def _output(self, subgraph: Subgraph) -> Output:
        out = to_output(subgraph, self._names)
        if self.subgraph_type != SubgraphType.bidirectional:
            return out
        # PyG 2.6 takes no argument here.
        return out.to_bidirectional(True) if self.keep_orig_edges else out.to_bidirectional()

    def __getstate__(self) -> dict[str, Any]:
        if not is_spawning():
            return vars(self) | {"_shared": None}
        if self._shared is None:
            self._shared = Shared.of(self._source)
            if isinstance(self._source, IndexedGraph):  # nobody else holds it, so it can be freed
                self._source = self._shared.load()
        return vars(self) | {"_source": None, "_origin": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._shared is not None:
            self._source = self._shared.load()

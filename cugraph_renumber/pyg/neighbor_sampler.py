"""This package's sampler, in the form that PyG's loaders call."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch_geometric.sampler import BaseSampler, HeteroSamplerOutput, SamplerOutput
from torch_geometric.sampler.base import NumNeighbors, SubgraphType
from torch_geometric.sampler.neighbor_sampler import edge_sample, node_sample

from cugraph_renumber.core.arrays import Array, HostArray, module_of, offsets_of, to_host
from cugraph_renumber.core.errors import Option, RenumberError, check_choice
from cugraph_renumber.engines.draws import batch_keys
from cugraph_renumber.engines.minibatches import Minibatches, Request
from cugraph_renumber.frames import read_host, read_integers
from cugraph_renumber.pyg.stores import structure_of
from cugraph_renumber.sampling.edge_values import read_times
from cugraph_renumber.sampling.fanouts import read_fanouts
from cugraph_renumber.sampling.indexed_graph import IndexedGraph
from cugraph_renumber.sampling.pyg_graphs import read_pyg

Output: TypeAlias = SamplerOutput | HeteroSamplerOutput


class Seeded(NamedTuple):
    """A batch whose seeds, negatives and labels are drawn. Any thread can expand it."""

    request: Request
    seeds: Output  # PyG's metadata, and the `batch` that PyG gives each seed


def draw_key(generator: torch.Generator | None = None) -> int:
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


class NeighborSampler(BaseSampler):
    """It takes the options of PyG's class of this name. Edge IDs need no permutation."""

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        subgraph_type: Any = "directional",
        replace: bool = False,
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
    ) -> None:
        kinds = [kind.value for kind in SubgraphType]
        check_choice("subgraph_type", getattr(subgraph_type, "value", subgraph_type), kinds)
        data = structure_of(data, time_attr, weight_attr)
        self.graph = graph = IndexedGraph(read_pyg(data, weight_attr, time_attr), "dst")
        self.num_neighbors, self.replace = num_neighbors, replace
        self.subgraph_type = SubgraphType(subgraph_type)
        self.disjoint, self._latest = graph.read_mode(disjoint, temporal_strategy)
        if self.disjoint and self.subgraph_type == SubgraphType.induced:
            raise RenumberError(
                Option("subgraph_type", "induced"), " cannot be disjoint or temporal, as in PyG."
            )
        self.num_nodes = graph.types.by_vertex_type(graph.ids.sizes.tolist())
        self.node_time = None
        if graph.has_vertex_times:
            self.node_time = data.collect(time_attr) if graph.schema else data[time_attr]
        self._shared: tuple[bytes, list[Tensor]] | None = None

    @property
    def num_neighbors(self) -> NumNeighbors:
        return self._num_neighbors

    @num_neighbors.setter
    def num_neighbors(self, given: Any) -> None:
        given = given if isinstance(given, NumNeighbors) else NumNeighbors(given)
        values = given.values
        if isinstance(values, dict):
            values = {name.to_tuple(): own for name, own in values.items()}
            if given.default is not None:
                values = dict.fromkeys(self.graph.types.edge_names, given.default) | values
        self._fanouts = read_fanouts(values, self.graph.types, "num_neighbors", 0)
        self._num_neighbors = given

    def sample_from_nodes(self, inputs: Any, **_: Any) -> Output:
        return self.expand(self.seed_nodes(inputs, draw_key()))

    def sample_from_edges(self, inputs: Any, neg_sampling: Any = None) -> Output:
        return self.expand(self.seed_edges(inputs, neg_sampling, draw_key()))

    def seed_nodes(self, inputs: Any, key: int) -> Seeded:
        return self._seed(partial(node_sample, inputs), key)

    def seed_edges(self, inputs: Any, neg_sampling: Any, key: int) -> Seeded:
        options = self.num_nodes, self.disjoint, self.node_time, neg_sampling
        if neg_sampling is None:
            return self._seed(lambda function: edge_sample(inputs, function, *options), key)
        # Negatives follow from the key, so that reading ahead does not change the model's draws.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(key)
            return self._seed(lambda function: edge_sample(inputs, function, *options), key)

    def read_seeds(self, name: str | None, ids: Any, times: Any) -> tuple[HostArray, HostArray]:
        """Return checked seeds of one type, and their times if the graph has any."""
        graph = self.graph
        kind = graph.schema.node_type_id(name or "") if graph.schema else 0
        subject = "The list of seeds"
        dense = graph.ids.find_seeds(read_integers(read_host(ids, subject), subject), kind)
        if graph.index.times is None:
            return dense, dense[:0]
        times = None if times is None else read_times(times, len(dense), "The time of the seeds")
        return dense, graph.seed_times(times, dense, kind)

    def load_kernel(self) -> None:
        """Sample nothing, so that forked workers need not each load the kernel in every epoch."""
        counts = np.zeros((1, self.graph.types.num_vertex_types), np.int64)
        self.graph.sample(Request(counts[0, :0], counts, self._fanouts, batch_keys(0, 0, 1)))

    def _seed(self, around: Callable[[Callable[..., Output]], Output], key: int) -> Seeded:
        """Let PyG draw negatives and build labels around a sampling of no hops."""
        types, requests = self.graph.types, []

        def take_seeds(seed: Any, seed_time: Any) -> Output:
            if types.schema is None:
                (name,) = types.vertex_names
                requests.append(self._request({name: seed}, {name: seed_time}, key))
                return SamplerOutput(seed, None, None, None, torch.arange(len(seed)))
            requests.append(self._request(seed, seed_time or {}, key))
            batches = torch.arange(len(requests[0].seeds)).split(list(map(len, seed.values())))
            return HeteroSamplerOutput(seed, {}, {}, {}, dict(zip(seed, batches, strict=True)))

        seeds = around(take_seeds)
        return Seeded(requests[0], seeds)

    def _request(self, seeds: dict[Any, Tensor], times: dict[Any, Tensor], key: int) -> Request:
        names = self.graph.types.vertex_names
        read = [self.read_seeds(n, seeds[n], times.get(n)) for n in names if n in seeds]
        dense, ticks = map(np.concatenate, zip(*read, strict=True))
        return Request(
            dense,
            np.array([[len(seeds.get(name, ())) for name in names]], np.int64),
            self._fanouts,
            batch_keys(key, 0, 1),
            self.replace,
            disjoint=self.disjoint,
            times=None if self.graph.index.times is None else ticks,
            latest=self._latest,
        )

    def expand(self, seeded: Seeded) -> Output:
        """Sample the neighbourhoods. This uses none of torch's random state."""
        graph, types = self.graph, self.graph.types
        sample = graph.sample(seeded.request, threads=1)
        sizes = sample.vertex_counts[0].sum(axis=1)
        induced = self.subgraph_type == SubgraphType.induced
        rows = self._induce(sample, sizes) if induced else self._by_edge_type(sample)
        ends = offsets_of(sizes).tolist()

        def of_vertices(array: Array) -> Any:
            return types.by_vertex_type([self._tensor(array[a:b]) for a, b in pairwise(ends)])

        row, col, edge = (
            types.by_edge_type(list(map(self._tensor, c))) for c in zip(*rows, strict=True)
        )
        out = replace(
            seeded.seeds, node=of_vertices(sample.vertices), row=row, col=col, edge=edge, batch=None
        )
        if sample.subgraphs is not None:
            labels = seeded.seeds.batch
            if types.schema:
                labels = torch.cat([labels[name] for name in types.vertex_names if name in labels])
            out.batch = of_vertices(labels.numpy()[sample.subgraphs])
        if not induced:
            out.num_sampled_nodes = types.by_vertex_type(sample.vertex_counts[0].tolist())
            out.num_sampled_edges = types.by_edge_type(sample.edge_counts[0].T.tolist())
        return out.to_bidirectional() if self.subgraph_type == SubgraphType.bidirectional else out

    def _by_edge_type(self, sample: Minibatches) -> list[tuple[Array, Array, Array]]:
        """Return each edge type's sources, destinations and edge IDs."""
        columns = sample.minors, sample.majors, sample.edges
        count = self.graph.types.num_edge_types
        if count == 1:
            return [columns]
        xp = module_of(sample.edges)
        runs = list(pairwise(offsets_of(sample.edge_counts.ravel()).tolist()))
        assert self.graph.source.first_rows is not None
        rows = []
        for kind, first in enumerate(self.graph.source.first_rows[:-1].tolist()):
            own = runs[kind::count] or [(0, 0)]
            src, dst, edges = (xp.concatenate([column[a:b] for a, b in own]) for column in columns)
            edges -= first
            rows.append((src, dst, edges))
        return rows

    def _induce(self, sample: Minibatches, sizes: HostArray) -> list[tuple[Array, Array, Array]]:
        """Take every edge into the sample's vertices, and keep those that find nothing new."""
        everything = np.full((1, self.graph.types.num_edge_types), -1, np.int64)
        whole = self.graph.sample(
            Request(to_host(sample.vertices), sizes[None], everything, batch_keys(0, 0, 1)), 1
        )
        rows = []
        for (src, dst, edges), size in zip(
            self._by_edge_type(whole), sizes[self.graph.types.src_type], strict=True
        ):
            inside = module_of(src).flatnonzero(src < int(size))
            rows.append((src[inside], dst[inside], edges[inside]))
        return rows

    def _tensor(self, array: Array) -> Tensor:
        return self.graph.source.library.public_array(array)

    def __getstate__(self) -> dict[str, Any]:
        """torch sends tensors to spawned workers in shared memory, but it would copy arrays."""
        if self._shared is None:
            arrays: list[pickle.PickleBuffer] = []
            rest = pickle.dumps(self.graph, protocol=5, buffer_callback=arrays.append)
            self.__setstate__({"_shared": (rest, list(map(_in_shared_memory, arrays)))})
        return {**vars(self), "graph": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        rest, tensors = state["_shared"]
        self.graph = pickle.loads(rest, buffers=[tensor.numpy() for tensor in tensors])


def _in_shared_memory(array: pickle.PickleBuffer) -> Tensor:
    tensor = torch.empty(array.raw().nbytes, dtype=torch.uint8, device="cpu").share_memory_()
    tensor.numpy()[:] = array.raw()
    return tensor

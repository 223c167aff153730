"""Sampling many batches into a frame of edges."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from cugraph_renumber.core.errors import Option, RenumberError, check_choice, public_call
from cugraph_renumber.core.options import ColumnNames, EngineName, Major, Options, Order
from cugraph_renumber.core.schema import Schema, is_integer
from cugraph_renumber.engines.draws import batch_keys
from cugraph_renumber.engines.minibatches import Request
from cugraph_renumber.frames import open_frame
from cugraph_renumber.results.checks import Layers
from cugraph_renumber.results.construct import renumber_frame
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.sampling.edge_lists import is_by_type
from cugraph_renumber.sampling.fanouts import Fanouts, read_fanouts
from cugraph_renumber.sampling.graph import Graph, refuse_given
from cugraph_renumber.sampling.pyg_graphs import is_pyg_graph
from cugraph_renumber.sampling.sampled_edges import SampledEdges
from cugraph_renumber.sampling.seed_batches import SeedBatches


@dataclass(frozen=True, eq=False)
class NeighborSample:
    """Sampled rows and their seeds. It unpacks as `edges, seeds`."""

    __module__ = "cugraph_renumber"

    edges: Any
    seeds: Any
    _options: Mapping[str, Any] = field(repr=False)
    _layers: Layers | None = field(default=None, repr=False)  # the blocks that fit its style

    def __iter__(self) -> Iterator[Any]:
        return iter((self.edges, self.seeds))

    @public_call
    def renumber(
        self,
        *,
        order: Order = "stable",
        engine: EngineName | None = None,
        threads: int | None = None,
        check: bool = True,
    ) -> RenumberResult:
        """Renumber with the sampling's seeds, hops, direction, schema, columns and subgraphs.

        The options are those of `renumber`.
        """
        options = Options(order=order, engine=engine, threads=threads, check=check, **self._options)
        library, frame = open_frame(self.edges)
        with library.working_on(frame):
            return renumber_frame(library, frame, self.seeds, options, layers=self._layers)


@public_call
def sample_neighbors(
    graph: Any,
    seeds: Any,
    fanouts: Fanouts,
    *,
    batch_size: int | None = None,
    style: Literal["pyg", "dgl"] = "pyg",
    major: Major | None = None,
    schema: Schema | None = None,
    columns: ColumnNames | None = None,
    random_state: int | np.random.Generator | None = None,
    replace: bool = False,
    disjoint: bool = False,
    seed_time: Any = None,
    temporal_strategy: Literal["uniform", "last"] = "uniform",
    threads: int | None = None,
) -> NeighborSample:
    """Sample each seed's neighbourhood: uniformly, or by the `Graph`'s weights and times.

    Args:
        graph: A `Graph`, or anything that makes one, which is then indexed for this call alone.
        seeds: Any form that `renumber` takes, such as IDs or a boolean mask.
        fanouts: The most edges to take from a vertex at hop 0, 1, ...; -1 takes all. It applies
            to each edge type, or is a mapping of every edge type to such a list.
        batch_size: Cuts seeds (or seed pairs) that name no batches into batches 0, 1, ...
        style: "pyg" expands each vertex once, and fits `layers="cumulative"`. "dgl" expands all
            earlier vertices again at each hop, and fits `layers="per_hop"`.
        major: As in `Graph`, which has already fixed this and the next two if one is given.
        schema: The types of a typed graph.
        columns: Role to column name, as in `renumber`.
        random_state: An integer or a NumPy generator, to repeat a sample. None is afresh.
        replace: Draw with replacement, so that a vertex with edges gives exactly the fan-out.
        disjoint: Give each seed a subgraph of its own. A graph with times always does.
        seed_time: For a graph with times: one time, one for each seed or pair, or the name of a
            column of the seeds. By default each seed's own `vertex_time`.
        temporal_strategy: "uniform" draws from all edges up to the seed's time, and "last" takes
            the most recent.
        threads: For the CPU. By default the cores available. The sample does not depend on it.

    Returns:
        `edges` (the graph's columns, `hop`, `batch_id`, `subgraph` if disjoint, and unless the
        graph has its own, `edge_id`: the row's position in its frame), `seeds`, and `renumber()`.
        With frames by edge type or `add_reverse`, the ends and the type are in `src`, `dst` and
        `edge_type`. With times, the seeds get a column `seed_time`, and the edges of seed pairs
        `edge_time`. Both hold numbers; timestamps are nanoseconds since 1970.

    Examples:
        >>> import pandas as pd
        >>> graph = Graph(pd.DataFrame({"src": [7, 7, 3], "dst": [3, 9, 5]}))
        >>> edges, seeds = sample_neighbors(graph, [7], [-1, -1])
        >>> edges.renumber(seeds=seeds)[0].vertices.tolist()
        [7, 3, 9, 5]
    """
    check_choice("style", style, ("pyg", "dgl"))
    key, threads = _read_key(random_state), Options(threads=threads).threads
    if isinstance(graph, Graph):
        others = {"major": (major, graph.major), "schema": (schema, graph.schema)}
        differing = {name: given for name, (given, own) in others.items() if given != own}
        refuse_given("The Graph", columns=columns, **differing)
        complete = True
    else:
        complete = is_pyg_graph(graph)  # a frame does not list the vertices that have no edges
        if not complete and not is_by_type(
            graph
        ):  # refuse bad fan-outs before the wait for an index
            read_fanouts(fanouts, Options(schema=schema).types, "fanouts", 1)
        graph = Graph(graph, major=major, schema=schema, columns=columns)
    indexed = graph._indexed
    by_hop = read_fanouts(fanouts, indexed.types, "fanouts", 1)
    disjoint, latest = indexed.read_mode(disjoint, temporal_strategy)
    if not indexed.is_temporal and (latest or seed_time is not None):
        option = Option("temporal_strategy", "last") if latest else Option("seed_time")
        raise RenumberError(option, " needs a graph with times, as in cr.Graph(edges, time=name).")

    with indexed.source.library.working_on({}):
        given = SeedBatches(
            indexed, seeds, batch_size, seed_time, complete=complete, repeats=disjoint
        )
        mode = replace, style == "dgl", disjoint, given.times, latest
        keys = batch_keys(key, 0, len(given.counts))
        sample = indexed.sample(Request(given.dense, given.counts, by_hop, keys, *mode), threads)
        edges = SampledEdges(indexed, sample, given)
        # Naming every role tells `renumber` that the graph's other columns only ride along.
        roles = {**edges.columns, "hop": "hop", "batch_id": "batch_id"}
        options = {"num_hops": len(by_hop), "major": graph.major, "schema": graph.schema}
        options |= {"columns": roles} | ({"disjoint": "subgraph"} if disjoint else {})
        layers: Layers = "per_hop" if style == "dgl" else "cumulative"
        return NeighborSample(edges.frame, given.as_frame(), options, layers)


def _read_key(random_state: Any) -> int:
    """An integer is the key itself, so that samples do not depend on NumPy's generators."""
    if is_integer(random_state) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    try:
        return int(np.random.default_rng(random_state).integers(2**64, dtype=np.uint64))
    except (TypeError, ValueError) as error:
        raise RenumberError(
            Option("random_state", random_state), f" is not valid: {error}"
        ) from error

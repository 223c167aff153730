"""A subgraph as PyG's `SamplerOutput` and back, for PyG's own loaders and for its hooks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from cugraph_renumber.core.schema import EdgeType
from cugraph_renumber.pyg.subgraphs import Subgraph

Output: TypeAlias = SamplerOutput | HeteroSamplerOutput


class TypeNames(NamedTuple):
    """What a typed batch calls its vertex types and edge types."""

    vertices: Sequence[str]
    edges: Sequence[EdgeType]


def to_output(subgraph: Subgraph, names: TypeNames | None) -> Output:
    def named(side: int, values: Sequence[Any] | None) -> Any:
        if values is None or names is None:
            return values and values[0]
        return dict(zip(names[side], values, strict=True))

    return (SamplerOutput if names is None else HeteroSamplerOutput)(
        node=named(0, subgraph.n_id),
        row=named(1, [ends[0] for ends in subgraph.edge_index]),
        col=named(1, [ends[1] for ends in subgraph.edge_index]),
        edge=named(1, subgraph.e_id),
        batch=named(0, subgraph.batch),
        num_sampled_nodes=named(0, subgraph.num_sampled_nodes),
        num_sampled_edges=named(1, subgraph.num_sampled_edges),
        metadata=subgraph.metadata,
    )


def from_output(out: Output, names: TypeNames | None) -> Subgraph:
    """A type that a hook has left out has no vertices or edges."""

    def listed(side: int, values: Any, default: Any = None) -> Any:
        if names is None:
            return [values]
        return [(values or {}).get(name, default) for name in names[side]]

    nothing = next(iter(out.node.values()))[:0] if names else None
    ends = zip(listed(1, out.row, nothing), listed(1, out.col, nothing), strict=True)
    return Subgraph(
        listed(0, out.node, nothing),
        list(map(torch.stack, ends)),
        listed(1, out.edge, nothing),
        listed(0, out.batch),
        listed(0, out.num_sampled_nodes),
        listed(1, out.num_sampled_edges),
        out.metadata,
    )

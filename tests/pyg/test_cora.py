"""The main job on real input: an epoch of Cora through the CUDA loaders equals the CPU's."""

import pandas as pd
import pytest

from tests.pyg.graphs import epoch  # isort: skip
import torch

import cugraph_renumber as cr
from cugraph_renumber.pyg import LinkNeighborLoader, NeighborLoader


@pytest.mark.parametrize("links", [False, True])
def test_the_cuda_loaders_equal_the_cpus_on_cora(cp, shared, links):
    edges = pd.read_parquet(shared / "data/cora/edges.parquet")[["src", "dst"]]
    nodes = pd.read_parquet(shared / "data/cora/nodes.parquet")[["id", "label"]]
    host, both = cr.Graph(edges, y=nodes, major="dst"), []
    for graph in (host, host.to("cuda")):
        torch.manual_seed(1)
        if links:
            pairs = edges[::8]
            loader = LinkNeighborLoader(
                graph, [10, 10], pairs, neg_sampling="binary", batch_size=128
            )
        else:
            loader = NeighborLoader(graph, [10, 10], batch_size=512, shuffle=True)
        both.append(epoch(loader))
    assert sum(len(batch["e_id"][1]) for batch in both[0]) > 30_000
    assert both[0] == both[1]

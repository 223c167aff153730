"""Cora through the CUDA loaders gives the CPU's batches, on a GPU or as compiled kernels."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from tests.cuda import device

torch = pytest.importorskip("torch")
pyg_data = pytest.importorskip("torch_geometric.data")
loaders = pytest.importorskip("cugraph_renumber.pyg")


@pytest.fixture(scope="module")
def cora(shared):
    folder = shared / "data" / "cora"
    edges = pd.read_parquet(folder / "edges.parquet")[["src", "dst"]].to_numpy(np.int64)
    labels = pd.read_parquet(folder / "nodes.parquet").sort_values("id")["label"].to_numpy(np.int64)
    return pyg_data.Data(
        edge_index=torch.tensor(edges.T).contiguous(), y=torch.tensor(labels), num_nodes=len(labels)
    )


def epoch(data, links):
    torch.manual_seed(0)
    if links:
        options = {"neg_sampling": "binary", "batch_size": 512, "shuffle": True}
        loader = loaders.LinkNeighborLoader(data, [10, 10], **options)
    else:
        loader = loaders.NeighborLoader(data, [10, 10], batch_size=64, shuffle=True)
    return [
        {key: value.tolist() if torch.is_tensor(value) else value for key, value in batch}
        for batch in loader
    ]


@pytest.mark.parametrize("links", [False, True])
def test_an_epoch(cp, cora, links):
    expected, real = epoch(cora, links), cp.__name__ == "cupy"
    with nullcontext() if real else device.tensors_on_device():
        assert epoch(cora.clone().cuda() if real else cora, links) == expected
    assert real or "gather_rows" in {what for _, what in cp.log.steps}

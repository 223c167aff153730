"""The loaders on a graph of CUDA tensors give the batches that they give on the host."""

import pytest

import cugraph_renumber as cr
from cugraph_renumber.frames import values

pyg_data = pytest.importorskip("torch_geometric.data")
torch = pytest.importorskip("torch")
loaders = pytest.importorskip("cugraph_renumber.pyg")

BUYS, SOLD, KNOWS = ("user", "buys", "item"), ("item", "sold", "user"), ("user", "knows", "user")


@pytest.fixture
def move(cp, request, monkeypatch):
    """Return what puts a graph on the device. For the stand-in, tensors only pass for being so."""
    if request.node.callspec.params["cp"] == "gpu":
        if not torch.cuda.is_available():
            pytest.skip("torch was built without CUDA")
        return lambda data: data.to("cuda")

    def pretend(data):
        monkeypatch.setattr(values, "view_tensor", lambda tensor, _: cp.from_dlpack(tensor))
        return data

    return pretend


def graph(typed):
    torch.manual_seed(0)
    if not typed:
        edges = {"edge_index": torch.randint(300, (2, 3000)), "edge_attr": torch.rand(3000)}
        return pyg_data.Data(x=torch.rand(300, 2), **edges)
    data = pyg_data.HeteroData()
    data["user"].x, data["item"].x = torch.rand(300, 2), torch.rand(200, 2)
    for kind, count in ((BUYS, 2000), (KNOWS, 0), (SOLD, 1500)):
        data[kind].edge_index = torch.randint(200, (2, count))
        data[kind].edge_attr = torch.rand(count)
    return data


def epoch(data, links, **options):
    typed = isinstance(data, pyg_data.HeteroData)
    torch.manual_seed(1)
    options |= {"batch_size": 40, "shuffle": True}
    if links:
        pairs = (data[BUYS] if typed else data).edge_index[:, :90]
        given = (BUYS, pairs) if typed else pairs
        loader = loaders.LinkNeighborLoader(data, [4, 3], given, neg_sampling="binary", **options)
    else:
        loader = loaders.NeighborLoader(data, [4, 3], "user" if typed else None, **options)
    return loader, list(loader)


def listed(batch):
    stores = (store.items() for store in batch.stores)
    return [{k: v.tolist() if torch.is_tensor(v) else v for k, v in store} for store in stores]


@pytest.mark.parametrize("subgraph_type", ["directional", "bidirectional", "induced"])
@pytest.mark.parametrize("links", [False, True])
@pytest.mark.parametrize("typed", [False, True])
def test_batches_equal_the_hosts(move, typed, links, subgraph_type):
    _, expected = epoch(graph(typed), links, subgraph_type=subgraph_type)
    data = move(graph(typed))
    loader, batches = epoch(data, links, subgraph_type=subgraph_type)
    assert loader._own_sampler.graph.on_device
    assert list(map(listed, batches)) == list(map(listed, expected))
    assert {store.edge_index.is_cuda for store in batches[0].edge_stores} == {data.is_cuda}


def test_workers_are_refused(move):
    with pytest.raises(cr.RenumberError, match="num_workers=0"):
        loaders.NeighborLoader(move(graph(False)), [2], num_workers=1)

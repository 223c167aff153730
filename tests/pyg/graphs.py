"""Small random graphs for the loaders' tests. Importing this skips a module without PyG."""

import warnings

import pytest

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # what PyG's import says is not about this package
    pytest.importorskip("torch_geometric")
import torch
from torch_geometric.data import Data, HeteroData

SIZES = {"user": 30, "item": 20, "shop": 3}
BUYS, SOLD, FOLLOWS = ("user", "buys", "item"), ("item", "sold", "user"), ("user", "knows", "user")


def random_edges(store, sources, destinations, count):
    """They are sorted by destination, since PyG's own sort is not stable."""
    dst = torch.randint(destinations, (count,)).sort().values
    store.edge_index = torch.stack([torch.randint(sources, (count,)), dst])
    store.edge_attr, store.edge_time = torch.rand(count, 2), torch.arange(count) * 37 % count


def graph(typed=False):
    """Return the same graph each time, and leave torch's generator in the same state."""
    torch.manual_seed(0)
    if not typed:
        data = Data(x=torch.rand(30, 3), y=torch.arange(30), time=torch.randperm(30))
        random_edges(data, 30, 30, 80)
        return data
    data = HeteroData()
    for name, size in SIZES.items():
        data[name].x, data[name].time = torch.rand(size, 3), torch.randperm(size)
    for triple in (BUYS, SOLD, FOLLOWS):
        random_edges(data[triple], SIZES[triple[0]], SIZES[triple[2]], 60)
    return data


def contents(batch):
    """Return a batch as plain values."""

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(own) for key, own in value.items()}
        return (value.dtype, value.tolist()) if torch.is_tensor(value) else value

    return plain(batch.to_dict())


def epoch(loader):
    return [contents(batch) for batch in loader]


def assert_edges_join_their_ends(data, batch):
    """Check and then remove what PyG picks in no fixed order from the two directions of an edge."""
    ends, named = batch.n_id[batch.edge_index].cpu(), data.edge_index[:, batch.e_id].cpu()
    assert torch.equal(ends.sort(dim=0).values, named.sort(dim=0).values)
    for name in {"edge_attr", "edge_time"}.intersection(batch.keys()):
        assert torch.equal(batch[name], data[name][batch.e_id])
        del batch[name]
    del batch.e_id

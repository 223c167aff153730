"""The loaders on a graph of CUDA tensors give the batches that they give on the host."""

import contextlib

import pytest

from tests.pyg.graphs import BUYS, FOLLOWS, assert_edges_join_their_ends, epoch, graph  # isort: skip
import pandas as pd
import torch

import cugraph_renumber as cr
from cugraph_renumber.pyg import LinkNeighborLoader, NeighborLoader, epochs
from tests.cuda.device import tensors_on_device

MODES = [
    {},
    {"subgraph_type": "bidirectional"},
    {"subgraph_type": "induced"},
    {"disjoint": True, "replace": True},
    {"time_attr": "edge_time", "weight_attr": "edge_time"},
    {"time_attr": "time", "temporal_strategy": "last"},
    {"time_attr": "edge_time", "temporal_strategy": "last"},
]


@pytest.fixture
def move(cp, request):
    """Return what puts a graph on the device. For the stand-in, tensors only pass for being so."""
    if request.node.callspec.params["cp"] == "gpu":
        if not torch.cuda.is_available():
            pytest.skip("torch was built without CUDA")
        yield lambda data: data.to("cuda")
        return
    with contextlib.ExitStack() as stack:
        yield lambda data: (stack.enter_context(tensors_on_device()), data)[1]


def batches_of(data, typed, negatives, mode):
    options = {"batch_size": 9, "shuffle": True, **mode}
    times = 25 if "time_attr" in mode else None
    if negatives:
        options |= {"neg_sampling": negatives, "edge_label_time": times}
        loader = LinkNeighborLoader(data, [4, 3], BUYS if typed else None, **options)
    else:
        loader = NeighborLoader(data, [4, 3], "user" if typed else None, times, **options)
    torch.manual_seed(1)
    batches = list(loader)
    for batch in batches if not typed and "bidirectional" in mode.values() else ():
        assert_edges_join_their_ends(data, batch)
    return loader, batches


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize(
    ("typed", "negatives"), [(0, None), (1, None), (0, "triplet"), (1, "binary")]
)
def test_batches_equal_the_hosts(monkeypatch, move, typed, negatives, mode):
    monkeypatch.setattr(epochs, "MOST_BATCHES", 3)
    data = graph(typed)
    if typed:
        data[FOLLOWS].edge_index = data[FOLLOWS].edge_index[:, :0]
        del data[FOLLOWS].edge_attr, data[FOLLOWS].edge_time
    _, expected = batches_of(data, typed, negatives, mode)
    loader, batches = batches_of(data := move(data), typed, negatives, mode)
    assert loader._sampler._graph.on_device
    assert epoch(batches) == epoch(expected)
    for store in batches[0].stores:
        for name, value in store.items():
            if torch.is_tensor(value):
                assert value.is_cuda == (data.is_cuda and name != "input_id"), name


def test_a_graph_that_is_moved_gives_the_same_batches(cp):
    rows = pd.DataFrame({"src": list("abcabd"), "dst": list("bcdbaa"), "t": range(6)})
    host = cr.Graph(rows, time="t", major="dst", add_reverse=True)
    both = []
    for own in (host, host.to("cuda")):
        torch.manual_seed(1)
        both.append(epoch(LinkNeighborLoader(own, [2, 2], neg_sampling="binary", batch_size=2)))
    assert both[0] == both[1]


def test_workers_are_refused(move):
    with pytest.raises(cr.RenumberError, match="num_workers=0"):
        NeighborLoader(move(graph()), [2], num_workers=1)

"""The public sampler in PyG's own loaders, and what a loader asks of a reused one."""

import copy
import inspect
import pickle

import pytest

from tests.pyg.graphs import BUYS, epoch, graph  # isort: skip
import torch
import torch_geometric
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.loader import LinkLoader, NodeLoader

import cugraph_renumber as cr
from cugraph_renumber.pyg import LinkNeighborLoader, NeighborLoader, NeighborSampler


def test_it_takes_pygs_arguments_in_their_order():
    ours, theirs = (
        [(name, own.default) for name, own in inspect.signature(cls).parameters.items()]
        for cls in (NeighborSampler, torch_geometric.sampler.NeighborSampler)
    )
    assert ours[: len(theirs)] == theirs


@pytest.mark.parametrize("typed", [False, True])
def test_pygs_loaders_give_our_loaders_batches(typed):
    data, options = graph(typed), {"batch_size": 8}
    sampler = NeighborSampler(data, [-1, -1], time_attr="edge_time", share_memory=True)
    nodes = "user" if typed else None, torch.arange(30) * 2
    ours = NeighborLoader(data, [], *nodes, neighbor_sampler=sampler, **options)
    assert epoch(NodeLoader(data, sampler, *nodes, **options)) == epoch(ours)
    pairs = BUYS if typed else None, None, (data[BUYS] if typed else data).edge_time
    ours = LinkNeighborLoader(data, [], *pairs, neighbor_sampler=sampler, **options)
    assert epoch(LinkLoader(data, sampler, *pairs, **options)) == epoch(ours)


@pytest.mark.parametrize("typed", [False, True])
def test_sampling_backward_follows_out_edges(typed):
    data = graph(typed)
    sampler = NeighborSampler(data, [-1], sample_direction="backward")
    (batch,) = NodeLoader(data, sampler, ("user", [4, 7]) if typed else [4, 7], batch_size=2)
    whole, own = (data[BUYS], batch[BUYS]) if typed else (data, batch)
    src, dst = (batch["user"], batch["item"]) if typed else (batch, batch)
    expected = torch.isin(whole.edge_index[0], torch.tensor([4, 7])).nonzero().ravel().tolist()
    assert expected and sorted(own.e_id.tolist()) == expected
    ends = torch.stack([src.n_id[own.edge_index[0]], dst.n_id[own.edge_index[1]]])
    assert torch.equal(ends, whole.edge_index[:, own.e_id])


def test_a_subclass_of_the_sampler_is_asked_for_each_batch():
    class Counting(NeighborSampler):
        calls = 0

        def sample_from_nodes(self, inputs):
            self.calls += 1
            return super().sample_from_nodes(inputs)

    sampler = Counting(data := graph(), [-1])
    batches = epoch(NeighborLoader(data, [], neighbor_sampler=sampler, batch_size=10))
    assert (batches, sampler.calls) == (epoch(NeighborLoader(data, [-1], batch_size=10)), 3)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"edge_index": graph().edge_index.flip(1)}, {}, "its edges, times or weights"),
        ({"num_nodes": 31}, {}, "30 nodes for the loader's 31"),
        ({}, {"time_attr": "time"}, "its time_attr is None"),
        ({}, {"weight_attr": "edge_time"}, "its weight_attr is None"),
        ({}, {"input_time": torch.arange(30)}, "the sampler has no times"),
    ],
)
def test_a_reused_sampler_must_belong(changes, options, message):
    sampler = NeighborSampler(graph(), [1])
    assert len(NeighborLoader(graph(), [1], neighbor_sampler=sampler)) == 30  # equal data will do
    with pytest.raises(cr.RenumberError, match=message):
        NeighborLoader(graph().update(changes), [1], neighbor_sampler=sampler, **options)


def test_times_are_never_ignored():
    data = graph()
    with pytest.raises(cr.RenumberError, match="the sampler has no times"):
        list(NodeLoader(data, NeighborSampler(data, [1]), input_time=torch.arange(30)))
    timed = NeighborSampler(data, [1], time_attr="time")
    with pytest.raises(cr.RenumberError, match="its edges, times or weights"):
        NeighborLoader(graph().update({"time": data.time + 1}), [1], neighbor_sampler=timed)
    with pytest.raises(AttributeError):
        timed.time_attr = "edge_time"


def test_pygs_sampler_is_taken_unless_it_would_leak():
    pytest.importorskip("pyg_lib")
    theirs = torch_geometric.sampler.NeighborSampler(data := graph(), [-1])
    (batch,) = NeighborLoader(data, [], [False, True], neighbor_sampler=theirs)
    assert batch.n_id[0] == 1
    assert list(LinkNeighborLoader(data, [], neighbor_sampler=theirs, exclude_targets=False))
    with pytest.raises(cr.RenumberError, match="exclude_targets=False"):
        LinkNeighborLoader(data, [], neighbor_sampler=theirs)
    with pytest.raises(cr.RenumberError, match="it has no times"):
        NeighborLoader(data, [], time_attr="time", neighbor_sampler=theirs)
    with pytest.raises(cr.RenumberError, match="80 edges for the loader's 5"):
        NeighborLoader(data.edge_subgraph(torch.arange(5)), [], neighbor_sampler=theirs)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_a_copy_takes_no_shared_memory(monkeypatch, duplicate):
    monkeypatch.setattr(torch.Tensor, "share_memory_", None)
    loader = NeighborLoader(graph(), [-1], batch_size=8)
    assert epoch(duplicate(loader)) == epoch(loader)


def test_a_loader_survives_its_tensors_moving_to_shared_memory():
    data, seeds = graph(), torch.arange(30).flip(0)
    loader = NeighborLoader(data, [-1], seeds, batch_size=8)
    before = epoch(loader)
    data.share_memory_(), seeds.share_memory_().zero_()
    assert epoch(loader) == before


def test_a_generator_repeats_a_run_through_a_subclasses_collate_fn():
    class Wrapped(NeighborLoader):
        def collate_fn(self, index):
            return super().collate_fn(index)

    data = graph()
    runs = [epoch(Wrapped(data, [1, 1], generator=torch.Generator().manual_seed(9))) for _ in "ab"]
    assert runs[0] == runs[1]


def test_seeds_in_a_column():
    (batch,) = NeighborLoader(graph(), [0], (torch.arange(30) % 20 == 3).nonzero(), batch_size=2)
    assert batch.n_id.tolist() == [3, 23]


@pytest.mark.parametrize("typed", [False, True])
def test_a_batch_of_graphs_counts_its_seeds(typed):
    whole = Batch.from_data_list([graph(typed)] * 3)
    batch = next(iter(NeighborLoader(whole, [2], "user" if typed else None, batch_size=2)))
    assert type(batch) is (HeteroData if typed else Data)
    own = batch["user"] if typed else batch
    assert own.batch_size == 2 and not {"ptr", "batch"}.intersection(own.keys())


def test_a_graph_without_edge_types():
    data = HeteroData()
    data["user"].x, data["item"].x = torch.zeros(6, 1), torch.zeros(3, 1)
    (batch,) = LinkNeighborLoader(data, [], (BUYS, torch.tensor([[5, 1], [2, 0]])), batch_size=2)
    assert (batch["user"].n_id.tolist(), batch["item"].n_id.tolist()) == ([1, 5], [0, 2])
    assert batch[BUYS].edge_label_index.tolist() == [[1, 0], [1, 0]]
    loader = NeighborLoader(data, [2], "item", batch_size=2)
    assert [each["item"].n_id.tolist() for each in loader] == [[0, 1], [2]]


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("beside", [False, True], ids=["alone", "beside edge_index"])
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)
def test_sparse_adjacency_and_features(layout, beside):
    plain = graph()
    weights = torch.rand(80)
    adj_t = torch.sparse_coo_tensor(plain.edge_index.flip(0), weights, (30, 30)).coalesce()
    data = Data(x=plain.x.to_sparse(layout=layout), adj_t=adj_t.to_sparse(layout=layout))
    if beside:
        data.edge_index = plain.edge_index[:, torch.randperm(80)]
    for batch in NeighborLoader(data, [-1], batch_size=8):
        expected = adj_t.to_dense()[batch.n_id][:, batch.n_id]
        expected[batch.batch_size :] = 0
        assert batch.adj_t.layout == batch.x.layout == layout
        assert torch.allclose(batch.adj_t.to_dense(), expected)
        assert torch.equal(batch.x.to_dense(), plain.x[batch.n_id])

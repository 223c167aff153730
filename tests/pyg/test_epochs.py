"""Many batches share a call, and nothing shows it."""

import pytest

from tests.pyg.graphs import BUYS, epoch, graph  # isort: skip
import torch
from torch_geometric.data import Data

import cugraph_renumber as cr
from cugraph_renumber.pyg import LinkNeighborLoader, NeighborLoader, epochs, plans

MODES = [
    {},
    {"replace": True, "disjoint": True},
    {"subgraph_type": "induced"},
    {"time_attr": "edge_time", "weight_attr": "edge_time"},
]


@pytest.fixture
def calls(monkeypatch):
    """The number of batches in each call of the sampler."""
    sizes, sample = [], plans.SamplingPlan.sample

    def counted(plan, inputs, own, keys):
        sizes.append(len(own))
        return sample(plan, inputs, own, keys)

    monkeypatch.setattr(plans.SamplingPlan, "sample", counted)
    return sizes


def loader_of(typed, negatives, **options):
    data = graph(typed)
    options |= {"batch_size": 7, "shuffle": True}
    times = 50 if "time_attr" in options else None
    if negatives is None:
        return NeighborLoader(data, [3, 2], "user" if typed else None, times, **options)
    options |= {"neg_sampling": {"mode": negatives, "amount": 2}, "edge_label_time": times}
    return LinkNeighborLoader(data, [3, 2], BUYS if typed else None, **options)


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("negatives", [None, "binary", "triplet"])
@pytest.mark.parametrize("typed", [False, True])
def test_a_batch_does_not_depend_on_its_call_or_thread(monkeypatch, calls, typed, negatives, mode):
    together = epoch(loader_of(typed, negatives, **mode))
    assert calls == [len(together)]
    monkeypatch.setattr(epochs, "HOST_BUDGET", 0)
    monkeypatch.setattr(epochs, "SMALL_BATCH", 0)
    assert epoch(loader_of(typed, negatives, **mode)) == together
    assert calls[1:] == [1] * len(together)


@pytest.mark.parametrize("negatives", [None, "binary", "triplet"])
def test_a_batch_owns_its_memory(negatives):
    loader = loader_of(True, negatives, time_attr="edge_time")
    owners = {}
    for number, batch in enumerate(kept := list(loader)):
        for tensor in (v for store in batch.stores for v in store.values() if torch.is_tensor(v)):
            storage = tensor.untyped_storage()
            for byte in range(storage.data_ptr(), storage.data_ptr() + storage.nbytes(), 4):
                assert owners.setdefault(byte, number) == number
            tensor.zero_()
    torch.manual_seed(1)
    again = epoch(loader)
    fresh = loader_of(True, negatives, time_attr="edge_time")
    torch.manual_seed(1)
    assert kept and again == epoch(fresh)


def test_large_batches_go_alone_and_small_ones_grow_their_calls(calls):
    torch.manual_seed(0)
    data = Data(edge_index=torch.randint(100_000, (2, 600_000)), num_nodes=100_000)
    list(NeighborLoader(data, [10, 10, 10], torch.arange(6 * 4096), batch_size=4096))
    assert calls == [1] * 6
    calls.clear()
    assert len(list(NeighborLoader(data, [-1], torch.arange(600)))) == sum(calls) == 600
    assert calls[0] == 1 and len(calls) < 12


def test_an_error_costs_one_batch():
    def transform(batch):
        return 1 // (int(batch.n_id[0]) - 1)

    batches = iter(NeighborLoader(graph(), [1], sampler=[0, 1, 2, 99, 0], transform=transform))
    assert next(batches) == -1
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert next(batches) == 1
    with pytest.raises(cr.RenumberError, match="sampler gave position 99, but input_nodes has"):
        next(batches)
    assert list(batches) == [-1]


@pytest.mark.parametrize(
    "options",
    [
        {"batch_sampler": [[3], [], [5, 1]]},
        {"batch_size": None, "sampler": [3, torch.tensor([], dtype=int), torch.tensor([5, 1])]},
        {"batch_size": None, "sampler": [torch.arange(30) == 3, slice(0), slice(5, 0, -4)]},
    ],
)
def test_batches_of_any_sizes(options):
    batches = NeighborLoader(graph(), [0], **options)
    assert [batch.n_id.tolist() for batch in batches] == [[3], [], [5, 1]]
    batches = LinkNeighborLoader(graph(), [2], neg_sampling="triplet", **options)
    assert [batch.input_id.tolist() for batch in batches] == [[3], [], [5, 1]]


@pytest.mark.parametrize("own_generator", [False, True])
@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_seed_gives_the_order_that_it_does_in_torch(shuffle, drop_last, own_generator):
    def options():
        generator = torch.Generator().manual_seed(3) if own_generator else None
        return {"batch_size": 8, "shuffle": shuffle, "drop_last": drop_last, "generator": generator}

    torch.manual_seed(0)
    expected = [own.tolist() for own in torch.utils.data.DataLoader(range(30), **options())]
    loader = NeighborLoader(graph(), [1], **options())
    torch.manual_seed(0)
    assert [batch.input_id.tolist() for batch in loader] == expected

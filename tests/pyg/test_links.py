"""A batch of links: no target among its edges, and negatives that exist."""

from collections import Counter

import numpy as np
import pytest

from tests.pyg.graphs import BUYS, FOLLOWS, SOLD, graph  # isort: skip
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkLoader
from torch_geometric.sampler import NegativeSampling

import cugraph_renumber as cr
from cugraph_renumber.pyg import LinkNeighborLoader, NeighborSampler


def vertices(batch, name):
    """Return each vertex as (type, ID, the pair that it was sampled for)."""
    store = batch[name] if name else batch
    groups = store.batch.tolist() if "batch" in store else [None] * len(store.n_id)
    return [(name, *each) for each in zip(store.n_id.tolist(), groups, strict=True)]


def scored(batch, triple):
    """Return each pair's two vertices, and its time."""
    src, _, dst = triple or (None,) * 3
    own, first, second = (batch[key] if triple else batch for key in (triple, src, dst))
    if "src_index" in first:
        others = torch.column_stack([second.dst_pos_index, second.dst_neg_index])
        ends = torch.stack([first.src_index[:, None].expand_as(others), others]).flatten(1)
        times = first.seed_time.repeat_interleave(others.shape[1]) if "seed_time" in first else None
    else:
        ends, times = (
            own.edge_label_index,
            own.edge_label_time if "edge_label_time" in own else None,
        )
    sources, destinations = vertices(batch, src), vertices(batch, dst)
    times = [None] * ends.shape[1] if times is None else times.tolist()
    return [
        ({sources[a], destinations[b]}, t) for (a, b), t in zip(ends.T.tolist(), times, strict=True)
    ]


@pytest.mark.parametrize("negatives", [None, ("binary", 1.5), ("triplet", 2)], ids=str)
@pytest.mark.parametrize("mode", ["shared", "disjoint", "induced", "edge_time", "time"])
@pytest.mark.parametrize("triple", [None, BUYS, FOLLOWS], ids=str)
def test_exactly_the_targets_are_left_out(triple, mode, negatives):
    data, dropped = graph(bool(triple)), 0
    for store in data.edge_stores:  # few vertices, so that pairs recur at other times
        store.edge_index = store.edge_index % 6
    own = data[triple] if triple else data
    options = {"disjoint": mode == "disjoint", "batch_size": 7}
    options["subgraph_type"] = "induced" if mode == "induced" else "directional"
    if "time" in mode:
        options |= {"time_attr": mode, "edge_label_time": own.edge_time}
    options["neg_sampling"] = negatives and NegativeSampling(*negatives)
    epochs = []
    for leak in ({}, {"exclude_targets": False}):
        torch.manual_seed(1)
        epochs.append(list(LinkNeighborLoader(data, [4, 3], triple, **options, **leak)))
    for batch, whole in zip(*epochs, strict=True):
        pairs = scored(whole, triple)
        assert pairs == scored(batch, triple)
        for key in data.edge_types if triple else [None]:
            ours, theirs = (b[key] if key else b for b in (batch, whole))
            src, dst = (vertices(whole, key and key[end]) for end in (0, 2))
            stays = [
                not any(
                    {src[a], dst[b]} == ends and not (mode == "edge_time" and time < asked)
                    for ends, asked in pairs
                )
                for (a, b), time in zip(theirs.edge_index.T.tolist(), theirs.edge_time, strict=True)
            ]
            stays = torch.tensor(stays, dtype=torch.bool)
            dropped += int((~stays).sum())
            assert torch.equal(ours.edge_index, theirs.edge_index[:, stays])
            for name in ("e_id", "edge_attr", "edge_time"):
                assert torch.equal(ours[name], theirs[name][stays])
            if mode != "induced":
                hops = stays.split(theirs.num_sampled_edges)
                assert ours.num_sampled_edges == [int(hop.sum()) for hop in hops]
    assert dropped > 10


def pair_graph():
    """User 0 bought item 0 on days 1 and 5. The reverse type has no times."""
    data = HeteroData()
    data["user"].num_nodes = data["item"].num_nodes = 1
    data[BUYS].edge_index, data[BUYS].day = torch.zeros(2, 2).long(), torch.tensor([1, 5])
    data[SOLD].edge_index = torch.zeros(2, 2).long()
    return data


def test_an_edge_without_a_time_is_never_history():
    data = pair_graph()
    options = {"edge_label_time": data[BUYS].day, "time_attr": "day"}
    first, second = LinkNeighborLoader(data, [-1], BUYS, **options)
    assert (first[BUYS].e_id.tolist(), second[BUYS].e_id.tolist()) == ([], [0])
    assert first[SOLD].num_edges == second[SOLD].num_edges == 0


def test_targets_may_be_left_out_of_some_types():
    batch = next(iter(LinkNeighborLoader(pair_graph(), [-1], BUYS, exclude_targets=[BUYS])))
    assert (batch[BUYS].num_edges, batch[SOLD].num_edges) == (0, 2)


@pytest.mark.filterwarnings("ignore:.*(worker processes|multi-threaded)")
@pytest.mark.parametrize("way", ["pyg's loader", "workers", "bidirectional", "reused", "hook"])
def test_every_way_to_a_batch_leaves_them_out(way):
    data = pair_graph()
    leaky = NeighborSampler(data, [-1], exclude_targets=False)
    options = {
        "workers": {"num_workers": 1},
        "bidirectional": {"subgraph_type": "bidirectional"},
        "reused": {"neighbor_sampler": leaky},
        "hook": {"transform_sampler_output": lambda out: out},
    }
    if way in options:
        loader = LinkNeighborLoader(data, [-1], BUYS, **options[way])
    else:
        loader = LinkLoader(data, NeighborSampler(data, [-1]), BUYS)
    assert [batch.num_edges for batch in loader] == [0, 0]
    assert leaky.exclude_targets is False


def drawn(data, negatives, count=2000, **options):
    pairs = torch.tensor([[1], [2]]).repeat(1, count)
    torch.manual_seed(0)
    (batch,) = LinkNeighborLoader(
        data, [0], pairs, neg_sampling=negatives, batch_size=count, **options
    )
    return batch.n_id[batch.edge_label_index[:, count:]]


@pytest.mark.parametrize("weighted", [False, True])
def test_negatives_are_spread_over_the_vertices_of_their_time(weighted):
    time = torch.arange(1000).flip(0)
    data = Data(edge_index=torch.tensor([[1], [2]]), time=time, num_nodes=1000)
    weight = torch.arange(1000.0) % 3 if weighted else torch.ones(1000)
    negatives = NegativeSampling("binary", 3, dst_weight=weight if weighted else None)
    src, dst = drawn(data, negatives, time_attr="time", edge_label_time=torch.full((2000,), 9))
    for ends, shares in ((src, torch.ones(1000)), (dst, weight)):
        expected = shares * (time <= 9) / shares[time <= 9].sum()
        assert (ends.bincount(minlength=1000) / 6000 - expected).abs().max() < 0.02
        assert expected[ends].min() > 0
    assert len(Counter(zip(src.tolist(), dst.tolist(), strict=True))) > 55  # the ends are unrelated


def test_a_subclass_draws_negatives_that_exist():
    class Even(NegativeSampling):
        def sample(self, count, endpoint, num_nodes):
            return torch.randint(num_nodes // 2, (count,)) * 2

    data = Data(edge_index=torch.tensor([[1], [2]]), time=torch.arange(20), num_nodes=20)
    ends = drawn(data, Even("binary"), 50, time_attr="time", edge_label_time=torch.full((50,), 5))
    assert set(ends.flatten().tolist()) == {0, 2, 4}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"time_attr": "time", "edge_label_time": torch.tensor([-1])},
            "No vertex was found at the",
        ),
        ({"weight": torch.zeros(3)}, "with a weight above 0"),
        ({"weight": torch.ones(4)}, "3 in all"),
        ({"time_attr": "time"}, "edge_label_time="),
        ({"edge_label": torch.ones(2)}, "needs 1 rows"),
    ],
)
def test_negatives_that_cannot_be_drawn(options, message):
    data = Data(edge_index=torch.tensor([[1], [2]]), time=torch.arange(3), num_nodes=3)
    negatives = NegativeSampling("binary", src_weight=options.pop("weight", None))
    with pytest.raises(cr.RenumberError, match=message):
        drawn(data, negatives, 1, **options)


@pytest.mark.parametrize("amount", [0.3, 1, 1.5, 2.2])
@pytest.mark.parametrize("triple", [None, BUYS, SOLD], ids=str)
def test_both_ends_of_a_pair_are_in_its_subgraph_and_have_its_time(triple, amount):
    data = graph(bool(triple))
    times = (data[triple] if triple else data).edge_time
    options = {"edge_label_time": times, "time_attr": "edge_time", "neg_sampling_ratio": amount}
    for batch in LinkNeighborLoader(data, [2], triple, batch_size=7, **options):
        input_id = (batch[triple] if triple else batch).input_id
        for ends, time in scored(batch, triple):
            (group,) = {end[2] for end in ends}
            assert time == times[input_id[group]]


def test_a_batchs_labels_are_its_pairs_own():
    data = graph()
    data.edge_label = torch.rand(80, 8)
    for batch in LinkNeighborLoader(data, [2], edge_label=data.edge_label, batch_size=16):
        assert torch.equal(batch.edge_label, data.edge_label[batch.input_id])
    assert "edge_label" not in next(iter(LinkNeighborLoader(data, [2])))
    assert "edge_label" not in next(iter(LinkNeighborLoader(data, [2], neg_sampling="triplet")))


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("mode", ["binary", "triplet"])
def test_the_number_of_latest_edges_does_not_give_a_label_away(typed, mode):
    rng, kind = np.random.default_rng(0), ("user", "clicks", "item")
    ends = np.stack([rng.integers(0, 6, 60), rng.integers(6, 12, 60)])
    edges = {"src": ends[0], "dst": ends[1], "t": np.arange(60)}
    graph = cr.Graph({kind: edges} if typed else edges, major="dst", time="t", add_reverse=True)
    options = {"temporal_strategy": "last", "neg_sampling": mode, "batch_size": 7}
    for batch in LinkNeighborLoader(graph, [3, 2], kind if typed else None, **options):
        times = (batch[kind] if typed else batch).input_id
        for name in batch.edge_types if typed else [None]:
            store, seeds = (batch[name], batch[name[2]]) if typed else (batch, batch)
            keys = graph.vertices[name[2]] if typed else graph.vertices
            first = slice(store.num_sampled_edges[0])
            for seed in range(seeds.num_sampled_nodes[0]):
                own = (ends == keys[seeds.n_id[seed]]).any(axis=0)
                earlier = np.flatnonzero(own[: times[seeds.batch[seed]]])
                drawn = store.t[first][store.edge_index[1, first] == seed]
                assert drawn.tolist() == earlier[-3:].tolist()

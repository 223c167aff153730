"""The neighbour loaders, against PyG's where pyg-lib is installed, and against their promises."""

import copy
import os
import subprocess
import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # what PyG's import says is not about this package
    pyg = pytest.importorskip("torch_geometric")
import torch
from torch_geometric.data import Data
from torch_geometric.sampler import NegativeSampling
from torch_geometric.sampler.base import NumNeighbors
from torch_geometric.testing import MyFeatureStore, MyGraphStore

from cugraph_renumber.pyg import LinkNeighborLoader, NeighborLoader
from tests.pyg.graphs import (
    BUYS,
    FOLLOWS,
    SIZES,
    SOLD,
    assert_edges_join_their_ends,
    epoch,
    graph,
)

OURS = {"NeighborLoader": NeighborLoader, "LinkNeighborLoader": LinkNeighborLoader}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_as_pyg(name, data, fanouts, **options):
    pytest.importorskip("pyg_lib")
    options |= {"batch_size": 4, "is_sorted": "time_attr" not in options}
    leak = {"exclude_targets": False} if name == "LinkNeighborLoader" else {}
    ours = list(OURS[name](data, fanouts, **options, **leak))
    theirs = list(getattr(pyg.loader, name)(data, fanouts, **options))
    assert ours
    if options.get("subgraph_type") == "bidirectional" and isinstance(data, Data):
        for batch in (*ours, *theirs):
            assert_edges_join_their_ends(data, batch)
    assert epoch(ours) == epoch(theirs)


MODES = [
    {},
    {"disjoint": True},
    {"subgraph_type": "bidirectional"},
    {"time_attr": "edge_time"},
    {"time_attr": "edge_time", "temporal_strategy": "last"},
]


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("typed", [False, True])
def test_with_all_neighbours_a_batch_of_nodes_is_pygs(typed, mode):
    seeds = torch.randperm(30)[:10]
    times = {"input_time": torch.randint(20, 80, (10,))} if "time_attr" in mode else {}
    fanouts = [2, 1, 2] if "temporal_strategy" in mode else [-1, -1, -1]
    nodes = ("user", seeds) if typed else seeds
    assert_as_pyg("NeighborLoader", graph(typed), fanouts, input_nodes=nodes, **mode, **times)


def test_node_times_are_pygs():
    data = Data(
        edge_index=torch.rand(30, 30).lt(0.2).nonzero().T, time=torch.randperm(30), num_nodes=30
    )
    assert_as_pyg("NeighborLoader", data, [-1, -1], time_attr="time")


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("edge_type", [None, BUYS, SOLD, FOLLOWS], ids=str)
def test_with_all_neighbours_a_batch_of_links_is_pygs(edge_type, mode):
    pairs = torch.randint(20, (2, 10))
    options = {"edge_label_index": (edge_type, pairs) if edge_type else pairs, **mode}
    if "time_attr" in mode:
        options["edge_label_time"] = torch.randint(20, 80, (10,))
    fanouts = [2, 2] if "temporal_strategy" in mode else [-1, -1]
    data = graph(bool(edge_type))
    assert_as_pyg("LinkNeighborLoader", data, fanouts, edge_label=torch.rand(10), **options)


@pytest.mark.parametrize("negatives", [("binary", 1.5), ("triplet", 2)], ids=str)
@pytest.mark.parametrize("disjoint", [False, True])
@pytest.mark.parametrize("edge_type", [None, BUYS, SOLD, FOLLOWS], ids=str)
def test_with_the_same_negatives_a_batch_of_links_is_pygs(edge_type, disjoint, negatives):
    class Counting(NegativeSampling):
        def sample(self, count, endpoint, num_nodes):
            return (torch.arange(count) * 7 + len(endpoint) * (endpoint == "dst")) % num_nodes

    pairs = torch.randint(20, (2, 7))
    options = {"edge_label_index": (edge_type, pairs) if edge_type else pairs, "disjoint": disjoint}
    data = graph(bool(edge_type))
    if disjoint and negatives[1] % 1:  # PyG then gives the ends of a pair different subgraphs
        negatives = negatives[0], 2
    assert_as_pyg(
        "LinkNeighborLoader", data, [-1, -1], neg_sampling=Counting(*negatives), **options
    )


@pytest.mark.parametrize("options", [{}, {"replace": True}, {"weight_attr": "edge_time"}], ids=str)
def test_a_batch_of_links_holds_real_edges_and_its_pairs(options):
    data, seen = graph(), []
    for batch in LinkNeighborLoader(data, [2, 2], neg_sampling="binary", batch_size=16, **options):
        assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
        assert torch.equal(batch.edge_attr, data.edge_attr[batch.e_id])
        assert torch.equal(batch.x, data.x[batch.n_id])
        assert batch.edge_label.tolist() == [1] * 16 + [0] * 16
        assert batch.edge_index[1].bincount().max() == 2
        seen.append(batch.n_id[batch.edge_label_index[:, :16]])
    assert torch.equal(torch.cat(seen, dim=1), data.edge_index)


@pytest.mark.parametrize("attribute", ["time", "edge_time"])
def test_no_batch_of_links_sees_the_future(attribute):
    data, times, rows = graph(), torch.randint(10, 30, (80,)), 0
    options = {"edge_label_time": times, "time_attr": attribute, "neg_sampling": "triplet"}
    for batch in LinkNeighborLoader(data, [3, 3], batch_size=16, shuffle=True, **options):
        src, dst = batch.edge_index
        found = batch.time[src] if attribute == "time" else batch.edge_time
        assert torch.equal(batch.batch[src], batch.batch[dst])
        assert (found <= times[batch.input_id][batch.batch[dst]]).all()
        rows += len(found)
    assert rows > 100


@pytest.mark.parametrize("typed", [False, True])
def test_an_induced_batch_has_every_edge_among_its_nodes(typed):
    data = graph(typed)
    seeds = ("user", [3, 9, 4, 20]) if typed else [3, 9, 4, 20]
    torch.manual_seed(1)
    (drawn,) = NeighborLoader(data, [1, 2], seeds, batch_size=4)
    torch.manual_seed(1)
    with pytest.warns(UserWarning, match="subgraph_type='induced'"):
        (batch,) = NeighborLoader(data, [1, 2], seeds, batch_size=4, directed=False)
    assert batch.num_edges > drawn.num_edges
    for triple in data.edge_types if typed else [None]:
        whole, own = (data[triple], batch[triple]) if typed else (data, batch)
        ends = [batch[name].n_id for name in triple[::2]] if typed else [batch.n_id] * 2
        assert torch.equal(ends[0], (drawn[triple[0]] if typed else drawn).n_id)
        inside = torch.isin(whole.edge_index[0], ends[0]) & torch.isin(whole.edge_index[1], ends[1])
        assert sorted(own.e_id.tolist()) == inside.nonzero().ravel().tolist()
        for end in (0, 1):
            assert torch.equal(ends[end][own.edge_index[end]], whole.edge_index[end, own.e_id])


def test_repeated_seeds_keep_their_places_and_real_edges():
    data = graph()
    (batch,) = NeighborLoader(data, [-1, -1], [4, 7, 4], batch_size=3)
    assert batch.y[: batch.batch_size].tolist() == [4, 7, 4]
    assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
    assert Counter(batch.edge_index[1].tolist())[2] == (data.edge_index[1] == 4).sum() > 0


def test_stores_give_the_batches_of_their_graph():
    data, features, edges = graph(typed=True), MyFeatureStore(), MyGraphStore()
    for name in SIZES:
        features.put_tensor(data[name].x, group_name=name, attr_name="x", index=None)
    for triple, store in data.edge_items():
        features.put_tensor(store.edge_time, group_name=triple, attr_name="w", index=None)
        edges.put_edge_index(store.edge_index, triple, "coo", size=store.size())
    batches = []
    for given, weight in ((data, "edge_time"), ((features, edges), "w")):
        torch.manual_seed(1)
        batches += LinkNeighborLoader(given, [1, 1], BUYS, batch_size=60, weight_attr=weight)
    for name in ("x", "edge_index", "e_id", "edge_label_index"):
        ours, stored = (batch.collect(name) for batch in batches)
        assert ours.keys() == stored.keys()
        assert all(torch.equal(ours[key], stored[key]) for key in ours)


@pytest.mark.parametrize("typed", [False, True])
def test_attributes_are_gathered_as_pyg_would(typed):
    data = graph(typed)
    users = data["user"] if typed else data
    users.half_x, users.turned = torch.rand(30, 2, 3).bfloat16(), torch.rand(4, 30).T
    users.learnt, users.flags = torch.rand(30, 2, requires_grad=True), torch.rand(30, 1) < 0.5
    (data[BUYS] if typed else data).edge_label_index = torch.zeros(2, 60 if typed else 80).long()
    users.column = torch.rand(1, 30).T
    data.constants = torch.rand(7, 7)

    def transform(batch):
        batch.total = sum(store.x.sum() for store in batch.node_stores)
        return batch

    options = {"input_nodes": "user" if typed else None, "transform": transform}
    assert next(iter(NeighborLoader(data, [2], **options))).node_stores[0].learnt.requires_grad
    users.learnt = users.learnt.detach()
    assert_as_pyg("NeighborLoader", data, [-1, -1], **options)


@pytest.mark.parametrize("change", ["in place", "untracked", "replaced", "inference"])
def test_a_batch_has_the_features_of_its_own_moment(change):
    with torch.inference_mode(change == "inference"):
        data = graph()
        for batch in NeighborLoader(data, [2], batch_size=2):
            assert torch.equal(batch.x, data.x[batch.n_id])
            if change == "replaced":
                data.x = data.x + 1
            else:
                (data.x.data if change == "untracked" else data.x).add_(1)


def test_features_that_are_cut_short_are_not_read_past_their_end():
    loader = NeighborLoader(data := graph(), [0], [29])
    list(loader)
    data.x = data.x[:29]
    with pytest.raises(cr.RenumberError, match="'x' has 29 rows"):
        list(loader)


def test_a_subclasses_filter_fn_may_change_the_sample():
    class Turned(NeighborLoader):
        def filter_fn(self, out):
            out.node = out.node.flip(0)
            return super().filter_fn(out)

    (batch,) = Turned(data := graph(), [0], [4, 7], batch_size=2)
    assert torch.equal(batch.x, data.x[[7, 4]])


@pytest.mark.parametrize("form", [torch.Tensor.numpy, torch.Tensor.tolist])
@pytest.mark.parametrize("typed", [False, True])
def test_a_mask_need_not_be_a_tensor(typed, form):
    mask = form(torch.arange(30) % 9 == 4)
    (batch,) = NeighborLoader(graph(typed), [0], ("user", mask) if typed else mask, batch_size=30)
    assert batch.node_stores[0].n_id.tolist() == [4, 13, 22]


def star_loader(**options):
    """Each batch is one draw from the same large neighbourhood, with a negative."""
    data = Data(
        edge_index=torch.stack([torch.arange(9999), torch.full((9999,), 5)]), num_nodes=9999
    )
    return LinkNeighborLoader(data, [4], torch.full((2, 4), 5), neg_sampling="binary", **options)


@pytest.mark.filterwarnings("ignore:.*(worker processes|multi-threaded)")
@pytest.mark.parametrize(
    "options",
    [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}],
    ids=["threads", "forked", "persistent"],
)
def test_a_seed_repeats_a_run_and_every_batch_draws_afresh(options):
    runs = []
    for _ in range(2):
        torch.manual_seed(1)
        loader = star_loader(**options)
        runs.append([batch for _ in range(2) for batch in loader])
    assert epoch(runs[0]) == epoch(runs[1])
    for part in (slice(3), slice(3, None)):  # the negatives, and the neighbours
        assert len({tuple(batch.n_id[part].tolist()) for batch in runs[0]}) == 8


def test_reading_ahead_leaves_the_models_draws_alone():
    def first_draws(batches):
        torch.manual_seed(1)
        loader = star_loader(sampler=range(batches))
        return torch.rand(3) if next(iter(loader)) else None

    assert torch.equal(first_draws(1), first_draws(4))


def test_a_generator_decides_the_epoch():
    first, second = (epoch(star_loader(generator=torch.Generator().manual_seed(3))) for _ in "ab")
    assert first == second


def test_spawned_workers_share_the_index():
    loader = NeighborLoader(
        graph(),
        [-1],
        [9, 4],
        num_workers=1,
        multiprocessing_context="spawn",
        persistent_workers=True,
    )
    assert epoch(loader) == epoch(NeighborLoader(loader.data, [-1], [9, 4]))
    loader.node_sampler._graph.index.minors[:] = 29  # the running worker must see this
    assert [batch.n_id.tolist() for batch in loader] == [[9, 29], [4, 29]]


def test_a_loader_can_be_copied_and_its_sampler_reused_and_changed():
    first = NeighborLoader(graph(), [-1], batch_size=8)
    assert epoch(copy.deepcopy(first)) == epoch(first)
    second = NeighborLoader(first.data, [], [9], neighbor_sampler=first.node_sampler)
    second.node_sampler.num_neighbors = [1, 0]
    assert next(iter(second)).num_sampled_edges == [1, 0]
    assert len(iter(first)) == 4


def test_fanouts_in_pygs_forms_and_hooks():
    data, seen = graph(typed=True), []
    fanouts = NumNeighbors({SOLD: [0]}, default=[1])
    options = {"batch_size": 30, "transform_sampler_output": lambda out: seen.append(out) or out}
    (batch,) = NeighborLoader(data, fanouts, "user", **options)
    assert (batch[SOLD].num_edges, len(seen)) == (0, 1)
    assert batch[FOLLOWS].num_edges == len(data[FOLLOWS].edge_index[1].unique())
    (alone,) = NeighborLoader(data, [], "user", batch_size=30)
    assert (alone.num_nodes, alone.num_edges) == (30, 0)


def test_a_subclasses_collate_fn_is_called():
    class Counting(NeighborLoader):
        def collate_fn(self, index):
            return super().collate_fn(index).num_nodes

    assert list(Counting(graph(), [0], batch_size=20)) == [20, 10]


@pytest.mark.parametrize("typed", [False, True])
def test_sample_neighbors_takes_pygs_graphs(typed):
    data, mask = graph(typed), torch.arange(30) % 7 == 2
    (batch,) = NeighborLoader(data, [-1, -1], ("user", mask) if typed else mask, batch_size=4)
    sampled = cr.sample_neighbors(data, {"user": mask} if typed else mask, [-1, -1])
    exported = sampled.renumber()[0].to_pyg()
    for ours, theirs in zip(exported.stores, batch.stores, strict=True):
        for name in {"n_id", "e_id", "edge_index"}.intersection(theirs.keys()):
            assert torch.equal(ours[name], theirs[name])
    with pytest.raises(cr.RenumberError, match=r"seed 30 .*is outside the graph"):
        cr.sample_neighbors(data, {"user": [30]} if typed else [30], [1])


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"input_nodes": [3, 30]}, "seed 30 is outside the graph"),
        ({}, {"input_nodes": [-1]}, "seed -1 is outside the graph"),
        ({}, {"input_nodes": ("user", [3])}, "the graph has no types"),
        ({}, {"num_neighbors": [-2]}, "one integer a hop"),
        ({}, {"subgraph_type": "whole"}, "'directional'"),
        ({}, {"subgraph_type": "induced", "disjoint": True}, "cannot be disjoint"),
        ({}, {"time_attr": "edge_time"}, "input_time="),
        ({}, {"time_attr": "age"}, "on neither"),
        ({}, {"weight_attr": "mass"}, "'mass' is none"),
        ({}, {"data": [1, 2]}, "Expected a Data"),
        ({"w": -torch.ones(80)}, {"weight_attr": "w"}, "-1.0 at row 0"),
        ({"w": torch.zeros(80).bfloat16() / 0}, {"weight_attr": "w"}, "nan at row 0"),
        ({"edge_index": torch.tensor([[1, 30], [0, 0]])}, {}, "vertex 30 at row 1"),
        ({"edge_index": torch.tensor([[1, 2], [-1, 0]])}, {}, "vertex -1 at row 0"),
    ],
)
def test_bad_input(changes, options, message):
    with pytest.raises(cr.RenumberError, match=message):
        NeighborLoader(**{"data": graph().update(changes), "num_neighbors": [2], **options})


def test_bad_typed_input():
    data = graph(typed=True)
    with pytest.raises(cr.RenumberError, match=r"Unknown edge type .*'steals'"):
        NeighborLoader(data, {("user", "steals", "item"): [1]}, "user")
    with pytest.raises(cr.RenumberError, match="its type is 'bot'"):
        NeighborLoader(data, [1], "bot")
    with pytest.raises(cr.RenumberError, match=r"one of the node types .*'user', 'item'"):
        NeighborLoader(data, [1], torch.arange(3))
    with pytest.raises(cr.RenumberError, match="must be an edge type"):
        LinkNeighborLoader(data, [1])
    with pytest.raises(cr.RenumberError, match=r"shape \(60, 2\), but needs 2 rows"):
        LinkNeighborLoader(data, [1], (BUYS, data[BUYS].edge_index.T))
    with pytest.raises(cr.RenumberError, match="seed 25 of type 'item' is outside"):
        LinkNeighborLoader(data, [1], (BUYS, torch.tensor([[25], [25]])))


def test_pygs_own_tests_pass_without_its_samplers(shared, tmp_path):
    pytest.importorskip("pyg_lib")  # PyG skips its tests without it
    folder, root = shared / "cases/pyg-tests", os.path.dirname(cr.__path__[0])
    options = ["-q", "-c", os.devnull, "-p", "swap_loaders", "-p", "no:cacheprovider"]
    options += ["-p", "tests.pyg.induced_cases"]
    run = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", *options, folder],
        env={**os.environ, "PYTHONPATH": os.pathsep.join([root, str(folder)])},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
    assert int(run.stdout.rpartition(" passed")[0].split()[-1]) >= 45


def test_a_series_mask_picks_its_labels_as_in_renumber():
    data = Data(edge_index=torch.tensor([[0], [1]]), num_nodes=4)

    def seeds(mask):
        batch = next(iter(NeighborLoader(data, [0], mask, batch_size=4)))
        return batch.n_id.tolist()

    assert seeds(pd.Series([True, False, False], index=[3, 1, 0])) == [3]
    assert seeds(np.array([True, False, False, False])[::-1]) == [3]
    with pytest.raises(cr.RenumberError, match="seed"):
        seeds(pd.Series([True], index=["a"]))


def test_seeds_are_picked_and_replaced_as_in_pyg():
    data = Data(edge_index=torch.tensor([[0], [0]]), num_nodes=9)
    loader = NeighborLoader(data, [1], list(torch.tensor([5, 6, 7])), batch_size=3)
    assert loader(torch.tensor([False, True, True])).n_id.tolist() == [6, 7]
    loader.input_data = loader.input_data[[2, 0, 1]]
    assert [batch.n_id.tolist() for batch in loader] == [[7, 5, 6]]

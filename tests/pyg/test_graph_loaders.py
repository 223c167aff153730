"""The loaders on a `cr.Graph`: keys in, positions out."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.pyg.graphs import epoch  # isort: skip
import torch
from torch_geometric.sampler import NodeSamplerInput

import cugraph_renumber as cr
from cugraph_renumber.pyg import LinkNeighborLoader, NeighborLoader, NeighborSampler

CLICKS, REVERSE = ("user", "clicks", "item"), ("item", "rev_clicks", "user")
USERS = pd.DataFrame({"user_id": ["cy", "new", "ann", "bo"], "age": [3.0, 0.0, 1.0, 2.0]})
ITEMS = pd.DataFrame({"item_id": [900, 70, 8], "price": [9.0, 7.0, 0.8]})
ROWS = pd.DataFrame(
    {
        "user_id": ["ann", "bo", "ann", "cy", "ann"],
        "item_id": [70, 70, 8, 900, 70],
        "ts": pd.to_datetime([f"2024-01-0{day}" for day in (1, 2, 3, 4, 5)]),
        "stars": [1, 2, 3, 4, 5],
    }
)


def shop(**options):
    tables = {"x": {"user": USERS, "item": ITEMS}, "major": "dst", "add_reverse": True}
    return cr.Graph({CLICKS: ROWS}, **tables | options)


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
def test_frames_of_seeds_and_pairs_bring_their_columns(convert):
    graph, rows = shop(time="ts"), ROWS[2:].reset_index(drop=True)
    expected = epoch(LinkNeighborLoader(graph, [-1], (CLICKS, rows), rows.stars, rows.ts))
    for time in (None, "TS"):
        loader = LinkNeighborLoader(graph, [-1], (CLICKS, convert(rows)), "stars", time)
        assert epoch(loader) == expected
    expected = epoch(NeighborLoader(graph, [-1], ("user", rows.user_id), rows.ts))
    assert epoch(NeighborLoader(graph, [-1], ("user", convert(rows)), "ts")) == expected
    with pytest.raises(cr.RenumberError, match="Pass the one of the seeds"):
        NeighborLoader(graph, [-1], ("user", convert(rows[["ts", "stars"]])), "ts")


@pytest.mark.parametrize("major", ["dst", "src"])
def test_a_batch_indexes_the_users_frames(major):
    graph = shop(major=major)
    (batch,) = NeighborLoader(graph, [-1, -1], ("user", ["new", "bo"]), batch_size=2)
    users, items = (graph.vertices[name][batch[name].n_id.numpy()] for name in ("user", "item"))
    assert (users.tolist(), items.tolist()) == (["new", "bo", "ann"], [70])
    assert batch["user"].x.ravel().tolist() == USERS.age[batch["user"].n_id.numpy()].tolist()
    for (src, _, dst), store in batch.edge_items():
        rows = ROWS.iloc[store.e_id.numpy()]
        assert len(rows) and store.stars.tolist() == rows.stars.tolist()
        for name, ends in zip((src, dst), store.edge_index, strict=True):
            assert (
                graph.vertices[name][batch[name].n_id[ends].numpy()].tolist()
                == rows[f"{name}_id"].tolist()
            )


def test_an_edge_type_alone_is_its_edges_at_their_own_times():
    batches = list(LinkNeighborLoader(shop(time="ts"), [-1], CLICKS))
    assert [batch[CLICKS].e_id.tolist() for batch in batches] == [[], [0], [], [], [0, 1]]
    assert [batch[REVERSE].e_id.tolist() for batch in batches] == [[], [], [0], [], [0, 2]]
    last = batches[-1][CLICKS]
    assert (last.edge_label_time - last.ts).tolist() == [days * 86_400 * 10**9 for days in (4, 3)]


@pytest.mark.parametrize("form", ["columns", "frame", "array"])
def test_pairs_are_keys(form):
    held_out = pd.DataFrame({"item_id": [8, 900], "user_id": ["new", "bo"], "label": [0.5, 1.5]})
    columns = held_out.user_id, held_out.item_id
    pairs = {"columns": columns, "frame": held_out, "array": np.array(columns, object)}[form]
    when = pd.Timestamp("2024-01-03")
    (batch,) = LinkNeighborLoader(
        shop(time="ts"), [-1], (CLICKS, pairs), held_out.label, when, batch_size=2
    )
    src, dst = batch[CLICKS].edge_label_index
    assert (batch["user"].n_id[src].tolist(), batch["item"].n_id[dst].tolist()) == ([1, 3], [2, 0])
    assert batch[CLICKS].edge_label.tolist() == [0.5, 1.5]
    assert (batch[CLICKS].e_id.tolist(), batch[REVERSE].e_id.tolist()) == ([2], [1])


def test_hooks_and_the_sampler_do_not_take_positions_for_keys():
    graph = cr.Graph(pd.DataFrame({"src": [5, 0], "dst": [1, 5]}), vertices=[5, 1, 0], major="dst")

    class Own(NeighborLoader):
        def collate_fn(self, index):
            return self.filter_fn(self.node_sampler.sample_from_nodes(self.input_data[index]))

    out = NeighborSampler(graph, [-1]).sample_from_nodes(NodeSamplerInput(None, torch.tensor([5])))
    assert out.node.tolist() == [0, 2]
    assert epoch(Own(graph, [-1], [5, 1])) == epoch(NeighborLoader(graph, [-1], [5, 1]))


@pytest.mark.parametrize("saved", [False, True])
def test_spawned_workers_and_copies_give_the_same_batches(tmp_path, saved):
    graph = shop(time="ts")
    expected = epoch(LinkNeighborLoader(graph, [-1], CLICKS))
    if saved:
        graph.save(tmp_path / "shop")
        graph = cr.Graph.open(tmp_path / "shop")
    loader = LinkNeighborLoader(graph, [-1], CLICKS, num_workers=1, multiprocessing_context="spawn")
    assert epoch(loader) == expected
    assert loader.link_sampler._graph is graph._indexed
    assert epoch(pickle.loads(pickle.dumps(LinkNeighborLoader(graph, [-1], CLICKS)))) == expected


def test_what_a_graph_refuses():
    graph = shop(time="ts")
    with pytest.raises(cr.RenumberError, match="'zed'"):
        NeighborLoader(graph, [1], ("user", ["zed"]), "2024-01-03")
    with pytest.raises(cr.RenumberError, match="input_time="):
        NeighborLoader(graph, [1], "user")
    with pytest.raises(cr.RenumberError, match="edge_label_time="):
        LinkNeighborLoader(graph, [1], (CLICKS, (["ann"], [8])))
    with pytest.raises(cr.RenumberError, match="already fixes time_attr"):
        NeighborLoader(graph, [1], "user", time_attr="ts")
    with pytest.raises(cr.RenumberError, match="'n_id' of the edges has a name"):
        NeighborLoader(cr.Graph({"src": [0], "dst": [1], "n_id": [5]}), [1])
    with pytest.raises(cr.RenumberError, match="same Graph"):
        NeighborLoader(graph, [1], "user", 0, neighbor_sampler=NeighborSampler(shop(), [1]))


def test_features_may_name_their_key_as_the_edges_do():
    names = {"user_id": "Customer", "item_id": "sku"}
    rows, users, items = (frame.rename(columns=names) for frame in (ROWS, USERS, ITEMS))
    options = {"columns": {"src": "customer", "dst": "sku"}, "major": "dst", "add_reverse": True}
    graph = cr.Graph({CLICKS: rows}, x={"user": users, "item": items}, **options)
    assert epoch(NeighborLoader(graph, [-1], "user")) == epoch(NeighborLoader(shop(), [-1], "user"))


def test_labels_that_were_left_among_the_features_are_refused():
    users = USERS.assign(churn=[1, 0, 0, 1])
    for labels in (users[["user_id", "churn"]][:0:-1], users.set_index("user_id").churn):
        with pytest.raises(cr.RenumberError, match=r"x\['user'\] has the column 'churn' of y"):
            shop(x={"user": users}, y={"user": labels})
    later = users[["user_id"]].assign(churn=[1, 1, 0, 1])
    graph = shop(x={"user": users}, y={"user": later})
    (batch,) = NeighborLoader(graph, [0], ("user", ["new"]))
    assert (batch["user"].x.tolist(), batch["user"].y.tolist()) == ([[0, 0]], [1])


def test_a_frame_settles_seeds_that_may_be_a_mask():
    loader = NeighborLoader(
        cr.Graph(np.array([[0], [2]])), [0], pd.DataFrame({"vertex": [0, 1, 1]})
    )
    assert [batch.n_id.tolist() for batch in loader] == [[0], [1], [1]]

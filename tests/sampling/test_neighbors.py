"""The sampler, against what its arguments promise."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.cuda.device import stand_in
from tests.samples import INTEGER_DTYPES, SCHEMA

PATH = pd.DataFrame({"src": [1, 2, 3], "dst": [2, 3, 4]})


def random_graph(rng, typed=False):
    graph = pd.DataFrame(rng.integers(0, 30, (120, 2)) * 7, columns=["src", "dst"])
    graph["weight"] = rng.random(len(graph))
    if typed:
        graph["edge_type"] = rng.integers(0, 3, len(graph))
    return graph.set_axis(rng.permutation(len(graph)) + 5)


def check_batch(rows, graph, seeds, fanouts, style, major, schema):
    """Replay a batch in plain Python: who is expanded at each hop, and by how many edges."""

    def ends(row):
        kind = row.edge_type if schema else 0
        src_type, _, dst_type = schema.edge_types[kind] if schema else (None, None, None)
        pair = (src_type, row.src), (dst_type, row.dst)
        return (*(pair if major == "src" else pair[::-1]), kind)

    degree = Counter(ends(row)[::2] for row in graph.itertuples())
    frontier = seen = set(seeds)
    for hop, fanout in enumerate(fanouts):
        own = rows[rows["hop"] == hop]
        assert own["edge_id"].is_unique
        wanted = {k: n if fanout < 0 else min(n, fanout) for k, n in degree.items()}
        wanted = Counter({k: n for k, n in wanted.items() if k[0] in frontier})
        assert Counter(ends(row)[::2] for row in own.itertuples()) == wanted
        found = {ends(row)[1] for row in own.itertuples()}
        frontier, seen = (seen | found if style == "dgl" else found - seen), seen | found


@pytest.mark.parametrize("schema", [None, SCHEMA], ids=["untyped", "typed"])
@pytest.mark.parametrize("major", ["src", "dst"])
@pytest.mark.parametrize("style", ["pyg", "dgl"])
@pytest.mark.parametrize("fanouts", [[2, 3, 1], [-1, 2], [3, 0, 2]], ids=str)
def test_each_hop_expands_the_right_vertices(fanouts, style, major, schema):
    rng = np.random.default_rng(len(fanouts))
    graph, ids = random_graph(rng, bool(schema)), [7, 14, 14, 999, 0, 21, 7]
    seeds = {"user": ids} if schema else ids
    options = {"style": style, "major": major, "schema": schema}
    sample = cr.sample_neighbors(graph, seeds, fanouts, batch_size=3, **options)
    edges = sample.edges
    assert edges[graph.columns].equals(graph.iloc[edges["edge_id"]].reset_index(drop=True))
    assert pd.MultiIndex.from_frame(edges[["batch_id", "hop"]]).is_monotonic_increasing
    assert sample.seeds["vertex"].tolist() == ids
    assert sample.seeds["batch_id"].tolist() == [0, 0, 0, 1, 1, 1, 2]
    for b in range(3):
        own = [("user" if schema else None, v) for v in ids[3 * b : 3 * b + 3]]
        check_batch(edges[edges["batch_id"] == b], graph, own, fanouts, style, major, schema)
    result = sample.renumber()
    assert (result.major, result.num_hops, result.schema) == (major, len(fanouts), schema)
    assert (result.renumber_map["hop"] == 0).sum() == 6  # the distinct seeds, and nothing else


def test_defaults_go_straight_into_renumber():
    edges, seeds = cr.sample_neighbors(PATH, {5: [2], 3: [4]}, [1, 1])
    result = edges.renumber(seeds=seeds)
    assert {b.batch_id: b.vertices.tolist() for b in result} == {3: [4], 5: [2, 3, 4]}


def test_every_subset_is_equally_likely():
    star = pd.DataFrame({"src": 9, "dst": range(6)})
    edges = cr.sample_neighbors(star, [9] * 20_000, [3], batch_size=1, random_state=0).edges
    counts = Counter(map(tuple, np.sort(edges["dst"].to_numpy().reshape(-1, 3)).tolist()))
    assert set(counts) == set(combinations(range(6), 3))
    assert sum((n - 1000) ** 2 / 1000 for n in counts.values()) < 43.8  # chi-square, 19 df, 0.001


def test_random_state_decides_the_sample():
    graph = random_graph(np.random.default_rng(0))
    a, b, c = (cr.sample_neighbors(graph, [0, 7], [2, 2], random_state=s).edges for s in (1, 1, 2))
    assert a.equals(b)
    assert not a.equals(c)


def test_each_call_draws_afresh_by_default():
    graph = cr.Graph(pd.DataFrame({"src": 0, "dst": range(1000)}))
    assert len({tuple(cr.sample_neighbors(graph, [0], [10]).edges["dst"]) for _ in range(3)}) == 3


@pytest.mark.parametrize("option", ["disjoint", "split_batches", "seeds"])
def test_renumber_takes_only_the_options_that_it_uses(option):
    with pytest.raises(cr.RenumberError, match="options are order, engine, threads, check"):
        cr.sample_neighbors(PATH, [1], [1]).renumber(**{option: None})


def test_fanouts_by_edge_type():
    graph = pd.DataFrame({"src": 0, "dst": range(8), "edge_type": ["likes", "follows"] * 4})
    fanouts = {"never": [0], "follows": [3], "liked_by": [-1], ("user", "likes", "item"): [1]}
    edges = cr.sample_neighbors(graph, {"user": [0]}, fanouts, schema=SCHEMA).edges
    assert Counter(edges["edge_type"]) == {"likes": 1, "follows": 3}


def test_strings_and_the_graphs_own_names_and_edge_ids():
    graph = pd.DataFrame({"u": ["a", "b"], "v": ["b", "c"], "eid": [70, 80]})
    names = {"src": "u", "dst": "v"}
    sample = cr.sample_neighbors(graph, {"y": ["b"], "x": ["z", "a"]}, [1, 1], columns=names)
    assert sample.edges.to_dict("list") == {
        "u": ["a", "b", "b"],
        "v": ["b", "c", "c"],
        "eid": [70, 80, 80],
        "hop": [0, 1, 0],
        "batch_id": ["x", "x", "y"],
    }
    assert [b.vertices.tolist() for b in sample.renumber()] == [["z", "a", "b", "c"], ["b", "c"]]


@pytest.mark.parametrize("library", ["pyarrow", "polars", "arrays"])
def test_other_libraries_give_the_same_sample(library):
    graph = random_graph(np.random.default_rng(3), typed=True)
    other = {name: graph[name].to_numpy() for name in graph}
    if library != "arrays":
        other = (
            pa.table(other)
            if library == "pyarrow"
            else pytest.importorskip(library).DataFrame(other)
        )
    ours, theirs = (
        cr.sample_neighbors(
            g, {"user": [0, 7]}, [2, 2], batch_size=1, schema=SCHEMA, random_state=0
        )
        for g in (graph, other)
    )
    assert type(theirs.edges) is type(theirs.seeds) is type(other)
    assert np.array_equal(theirs.edges["edge_id"], ours.edges["edge_id"])
    assert np.array_equal(theirs.renumber().vertices, ours.renumber().vertices)


def test_a_role_that_is_turned_off_stays_off():
    options = {"schema": cr.Schema(["v"], ["v:r:v"]), "columns": {"edge_type": None, "hop": None}}
    batch = cr.sample_neighbors(PATH.assign(etype=5), [1], [1, 1], **options).renumber()[0]
    assert batch.nodes_per_hop["v"].tolist() == [1, 1, 1]


def test_link_seeds_are_batched_by_pair():
    pairs = pd.DataFrame({"src": [3, 1, 2], "dst": [1, 4, 4], "label": [1.0, 0.0, 1.0]})
    sample = cr.sample_neighbors(PATH, cr.LinkSeeds(pairs, order="sorted"), [1], batch_size=2)
    assert sample.seeds.pairs["label"].tolist() == [1, 0, 1]
    first, second = sample.renumber()
    assert first.vertices.tolist() == [1, 3, 4, 2]
    assert first.edge_label_index.tolist() == [[1, 0], [0, 2]]
    assert second.vertices.tolist() == [2, 4, 3]


@pytest.mark.parametrize(("graph", "seeds"), [(PATH, []), (PATH[:0], [1]), (PATH[:0], [])])
def test_nothing_to_sample(graph, seeds):
    sample = cr.sample_neighbors(graph, seeds, [2, 2], batch_size=4)
    assert sample.edges.empty
    assert sample.renumber().vertices.tolist() == seeds


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fanouts": 3}, "one integer a hop"),
        ({"fanouts": []}, "one integer a hop"),
        ({"fanouts": [-2]}, "one integer a hop"),
        ({"fanouts": [1.5]}, "one integer a hop"),
        ({"fanouts": {"likes": [1]}}, "need schema="),
        ({"fanouts": {"likes": [1]}, "schema": SCHEMA}, "name each of"),
        ({"style": "PyG"}, "'pyg', 'dgl'"),
        ({"batch_size": 0}, "batch_size=0"),
        ({"batch_size": 2, "seeds": {0: [1]}}, "leave batch_size out"),
        ({"random_state": -1}, "random_state=-1"),
        ({"seeds": ["a"]}, "holds strings"),
        ({"graph": PATH.assign(Hop=0)}, "rename the column 'Hop'"),
        ({"graph": PATH.rename_axis("edge_id")}, "reset_index"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.sample_neighbors(**{"graph": PATH, "seeds": [1], "fanouts": [1], **changes})


def test_the_direction_cannot_be_changed_afterwards():
    with pytest.raises(cr.RenumberError, match="Unknown option 'major'"):
        cr.sample_neighbors(PATH, [2], [1], major="dst").renumber(major="src")


@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
def test_ids_over_a_dtypes_whole_range(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    graph = pd.DataFrame(np.array([[high, low], [low, high - 1]], dtype), columns=["src", "dst"])
    batch = cr.sample_neighbors(graph, [high], [1, 1]).renumber()[0]
    assert batch.vertices.tolist() == [high, low, high - 1]


@pytest.mark.filterwarnings("ignore::Warning:torch")
@pytest.mark.filterwarnings("ignore::Warning:pyg_lib")
def test_whole_neighbourhoods_are_those_of_pyg():
    pytest.importorskip("pyg_lib")
    import torch
    import torch_geometric as pyg

    graph, seeds = random_graph(np.random.default_rng(2)).sort_values("dst"), [21, 7, 3]
    data = pyg.data.Data(edge_index=torch.tensor(graph[["src", "dst"]].to_numpy().T), num_nodes=210)
    loader = pyg.loader.NeighborLoader(
        data, [-1, -1], torch.tensor(seeds), is_sorted=True, batch_size=3
    )
    (theirs,) = loader
    ours = cr.sample_neighbors(graph, seeds, [-1, -1], major="dst").renumber()[0].to_pyg()
    for name in ("n_id", "e_id", "edge_index"):
        assert torch.equal(ours[name], theirs[name])


@pytest.mark.filterwarnings("ignore")  # importing DGL warns about its dependencies
def test_whole_neighbourhoods_are_those_of_dgl():
    dgl, torch = pytest.importorskip("dgl"), pytest.importorskip("torch")
    graph, seeds = random_graph(np.random.default_rng(2)), [21, 7, 3]
    whole = dgl.graph((graph["src"].tolist(), graph["dst"].tolist()))
    blocks = dgl.dataloading.NeighborSampler([-1, -1]).sample(whole, torch.tensor(seeds))[2]
    edges = cr.sample_neighbors(graph, seeds, [-1, -1], major="dst", style="dgl").edges
    for hop, block in enumerate(reversed(blocks)):
        assert sorted(edges["edge_id"][edges["hop"] == hop]) == sorted(
            block.edata[dgl.EID].tolist()
        )


@pytest.mark.parametrize("schema", [None, SCHEMA], ids=["untyped", "typed"])
def test_the_cupy_stand_in_gives_the_same_sample(schema):
    graph = random_graph(np.random.default_rng(6), bool(schema))
    seeds = {"user": [0, 7, 14]} if schema else [0, 7, 14]
    options = {"seeds": seeds, "fanouts": [2, 1, -1], "batch_size": 2, "schema": schema}
    options["random_state"] = 0
    expected = cr.sample_neighbors(graph, **options)
    with stand_in() as cp:
        arrays = {name: cp.asarray(graph[name].to_numpy(copy=True)) for name in graph}
        sample = cr.sample_neighbors(arrays, **options)
        assert {k: v.get().tolist() for k, v in sample.edges.items()} == expected.edges.to_dict(
            "list"
        )
        assert np.array_equal(sample.renumber().vertices.get(), expected.renumber().vertices)

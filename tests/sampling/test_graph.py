"""`Graph`: what it is built from, and the weighted, temporal and disjoint samples that it gives."""

import pickle
from collections import Counter
from datetime import date
from itertools import permutations
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.engines.cpu import threads
from cugraph_renumber.engines.cpu.cpu_sampler import CpuSampler
from cugraph_renumber.engines.draws import draw
from tests.samples import SCHEMA

PATH = pd.DataFrame({"src": [1, 2, 3], "dst": [2, 3, 4], "w": [1.0, 2.0, 3.0], "t": [5, 6, 7]})


def random_edges(seed=0, typed=False):
    rng = np.random.default_rng(seed)
    edges = pd.DataFrame(rng.integers(0, 20, (300, 4)), columns=["src", "dst", "t", "w"])
    return edges.assign(edge_type=rng.integers(0, 3, 300)) if typed else edges


def drawn(graph, seeds, fanouts, **options):
    options = {"random_state": 0, **options}
    return list(cr.sample_neighbors(graph, seeds, fanouts, **options).edges["edge_id"])


def chi_square_passes(counts, law):
    """At the 0.001 level, by the Wilson-Hilferty approximation."""
    assert set(counts) <= set(law)
    total, ninth = sum(counts.values()), 2 / (9 * (len(law) - 1))
    statistic = sum((counts[cell] - total * p) ** 2 / (total * p) for cell, p in law.items())
    return statistic < (len(law) - 1) * (1 - ninth + 3.09 * ninth**0.5) ** 3


def picks(graph, fanout, **options):
    """Return what each of many copies of the seed 9 draws."""
    sample = cr.sample_neighbors(
        graph, [9] * 20_000, [fanout], disjoint=True, random_state=0, **options
    )
    return sample.edges["edge_id"].reshape(20_000, -1)


def star(size, **options):
    return cr.Graph((np.full(size, 9), np.arange(size)), **options)


def test_the_promised_draws():
    """These never change: a `random_state` means the same sample in every release."""
    with np.errstate(over="ignore"):
        assert draw(0, 0, 1, 2**32) == 0xE220A839  # the high half of SplitMix64's first output
    uniform, weighted = star(100), star(100, weight=np.arange(100))
    timed, options = star(100, time=np.arange(100)), {"batch_size": 1, "random_state": 7}
    assert drawn(uniform, [9, 9], [4], **options) == [86, 16, 20, 95, 33, 97, 36, 87]
    assert drawn(uniform, [9, 9], [4], replace=True, **options) == [89, 17, 20, 95, 34, 99, 36, 87]
    assert drawn(weighted, [9, 9], [4], **options) == [45, 49, 51, 94, 58, 61, 71, 92]
    assert drawn(timed, [9, 9], [4], seed_time=30, **options) == [24, 4, 6, 29, 9, 28, 10, 26]


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(threads, "ROWS_PER_THREAD", 1)
    graph = cr.Graph(random_edges(), weight="w")
    one, three = (drawn(graph, range(20), [3, 2], batch_size=2, threads=n) for n in (1, 3))
    assert one == three


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("options", [{}, {"style": "dgl"}, {"disjoint": True}], ids=str)
def test_the_fused_numbering_is_that_of_renumber(monkeypatch, typed, options):
    fused, sample = [], CpuSampler.sample
    monkeypatch.setattr(CpuSampler, "sample", lambda *a: fused.append(sample(*a)) or fused[0])
    sizes = dict.fromkeys(SCHEMA.node_types, 20) if typed else 20
    graph = cr.Graph(random_edges(1, typed), schema=SCHEMA if typed else None, num_vertices=sizes)
    seeds = {"user": [3, 1, 3, 8, 9, 2]} if typed else [3, 1, 3, 8, 9, 2]
    result = cr.sample_neighbors(
        graph, seeds, [3, 2, 2], batch_size=4, random_state=0, **options
    ).renumber()
    assert len(result.src) > 30
    assert np.array_equal(result.src, fused[0].majors)
    assert np.array_equal(result.dst, fused[0].minors)
    assert np.array_equal(result.vertices, fused[0].vertices)


@pytest.mark.parametrize("size", [7, 90])
@pytest.mark.parametrize("replace", [False, True])
def test_uniform_draws_follow_their_law(size, replace):
    pairs = np.sort(picks(star(size), 2, replace=replace) * 7 // size)
    cells = np.arange(size) * 7 // size
    every = np.ndindex(size, size) if replace else permutations(range(size), 2)
    law = Counter(tuple(sorted(cells[list(pair)])) for pair in every)
    law = {cell: count / law.total() for cell, count in law.items()}
    assert chi_square_passes(Counter(map(tuple, pairs)), law)


@pytest.mark.parametrize(
    "weights", [[1, 0, 2, 7, 0.5, 3], [1e300, 2e288, 1e288, 0, 4e288]], ids=str
)
def test_weighted_draws_without_replacement_follow_their_law(weights):
    law = Counter()
    for order in permutations(np.flatnonzero(weights), 3):
        left = [sum(w for i, w in enumerate(weights) if i not in order[:n]) for n in range(3)]
        law[tuple(sorted(order))] += np.prod(np.take(weights, order) / left)
    law = {cell: p for cell, p in law.items() if p > 1e-9}
    found = Counter(map(tuple, picks(star(len(weights), weight=weights), 3)))
    assert chi_square_passes(found, law)
    assert not chi_square_passes(found, dict.fromkeys(law, 1 / len(law)))


def test_weighted_draws_with_replacement_follow_their_law():
    weights = [1, 0, 2, 5]
    law = {(a, b): weights[a] * weights[b] / 64 for a in (0, 2, 3) for b in (0, 2, 3)}
    found = picks(star(4, weight=weights), 2, replace=True)
    assert chi_square_passes(Counter(map(tuple, found)), law)


@pytest.mark.parametrize("weights", [None, np.arange(1, 9)], ids=["uniform", "weighted"])
def test_temporal_draws_follow_their_law_among_past_edges(weights):
    times = np.array([9, 1, 4, 7, 4, 0, 5, 2])
    past = np.where(times <= 4, 1 if weights is None else weights, 0)
    found = picks(star(8, time=times, weight=weights), 1, seed_time=4)
    law = {edge: past[edge] / past.sum() for edge in np.flatnonzero(past)}
    assert chi_square_passes(Counter(found[:, 0]), law)


def test_a_zero_weight_is_taken_only_with_all_edges():
    graph = star(3, weight=[0, 1e-300, 0])
    assert [drawn(graph, [9], [n]) for n in (2, 5, -1)] == [[1], [1], [0, 1, 2]]
    assert drawn(star(5, weight=[2, 0, 1, 3, 0]), [9], [5]) == [0, 2, 3]
    assert drawn(star(3, weight=[0, 0, 0]), [9], [2], replace=True) == []


@pytest.mark.parametrize("strategy", ["uniform", "last"])
@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("on", ["edges", "vertices"])
def test_no_sample_sees_the_future(on, typed, strategy):
    edges, born = random_edges(2, typed), np.random.default_rng(3).integers(0, 20, 20)
    seeds = pd.DataFrame({"vertex": [4, 4, 7, 1, 9, 4], "at": [3, 15, 9, 12, -1, 19]})
    if typed:
        seeds["vertex_type"] = ["item", "user", "user", "item", "user", "user"]
    times = {"time": "t"}
    if on == "vertices":
        edges["t"] = born[edges["dst"]]
        times = {"vertex_time": dict.fromkeys(SCHEMA.node_types, born) if typed else born}
    graph = cr.Graph(edges, schema=SCHEMA if typed else None, **times)
    sample = cr.sample_neighbors(
        graph,
        seeds,
        [3, 2],
        batch_size=4,
        random_state=0,
        seed_time="at",
        temporal_strategy=strategy,
    )
    keys = ["src", "edge_type"] if typed else ["src"]
    assert len(sample.edges) > 20
    for (batch, seed, hop, *own), rows in sample.edges.groupby(
        ["batch_id", "subgraph", "hop", *keys]
    ):
        now = seeds["at"][4 * batch + seed]
        past = edges["t"][(edges[keys] == own).all(axis=1) & (edges["t"] <= now)]
        assert rows["t"].max() <= now
        assert len(rows) == min(len(past), 3 - hop)
        if strategy == "last":
            assert rows["t"].tolist() == sorted(past)[-len(rows) :]
    assert (sample.renumber().renumber_map["hop"] == 0).sum() == 6


@pytest.mark.parametrize(
    ("times", "now"),
    [
        ([3, 1, 2], 2.5),
        ([0.5, -1.5, 0.0], -0.0),
        ([0.5, -1.5, -0.25], np.int64(0)),
        (np.array([2**60 + 2, 5, 2**60 + 1], np.uint64), [2**60 + 1]),
        (["2024-03-01", "2024-01-01", "2024-02-01"], ["2024-02-01T12:00"]),
        (np.array(["2024-03", "2024-01", "2024-02"], "M8[M]"), pd.Timestamp("2024-02-01")),
        (pd.Series(pd.to_datetime([3, 1, 2], unit="h", utc=True)), "1970-01-01T03:00+01:00"),
        (pa.array([date(2024, 3, 1), date(2024, 1, 1), date(2024, 2, 1)]), "2024-02-01"),
        (np.array([2**24 - 1, 1, 2**24 - 2], np.float32), 2**24 - 2),
    ],
)
def test_times_of_any_kind(times, now):
    assert drawn(star(3, time=times), [9], [-1], seed_time=now) == [1, 2]


def test_a_seeds_own_time_is_the_default():
    edges = pd.DataFrame({"src": ["a", "a", "b"], "dst": ["b", "c", "c"]})
    graph = cr.Graph(edges, vertex_time={"c": 9, "unused": 0, "a": 5, "b": 5})
    assert drawn(graph, ["a"], [-1, -1]) == [0]
    assert drawn(graph, ["a"], [-1, -1], seed_time=9) == [0, 1, 2]


def test_a_seeds_time_reaches_its_batch():
    graph = cr.Graph(PATH.assign(t=pd.to_datetime([5, 6, 7], unit="s")), time="t")
    sample = cr.sample_neighbors(graph, [2, 1], [1], seed_time=np.array([9, 4], "M8[s]"))
    assert sample.seeds["seed_time"].tolist() == [9 * 10**9, 4 * 10**9]
    pairs = cr.sample_neighbors(cr.Graph(PATH, time="t"), cr.LinkSeeds(PATH), [1], seed_time="t")
    assert list(pairs.seeds.pairs) == ["batch_id", "src", "dst", "w", "seed_time"]
    own = cr.sample_neighbors(cr.Graph(PATH, vertex_time=[0, -1.5, 2, 3, 4]), [2, 1], [1])
    assert own.seeds["seed_time"].tolist() == [2, -1.5]


@pytest.mark.parametrize("add_reverse", [False, True])
@pytest.mark.parametrize("times", [[1, 2, 3], [0.5, 1.5, 2.5], ["2021", "2022", "2023"]], ids=str)
def test_an_earlier_edge_between_a_targets_ends_is_history(times, add_reverse):
    graph = cr.Graph(([1, 1, 1], [2, 2, 2]), time=times, major="dst", add_reverse=add_reverse)
    sample = cr.sample_neighbors(graph, cr.LinkSeeds([[1], [2]]), [-1], seed_time=times[1])
    assert set(sample.edges["edge_id"]) == {0, 1}
    (block,) = sample.renumber()[0].blocks("cumulative")
    assert block.edge_columns["edge_id"].tolist() == [0] * (1 + add_reverse)


@pytest.mark.parametrize("time", [0.7, 0.1, -0.7, -0.1, 0.5, -0.5, 0.0])
def test_a_target_is_not_its_own_history_in_a_wider_float(time):
    graph = cr.Graph(([1, 1], [2, 2]), time=np.array([-1, time], np.float32), major="dst")
    sample = cr.sample_neighbors(graph, cr.LinkSeeds([[1], [2]]), [-1], seed_time=time)
    assert len(sample.edges["src"]) == 1 + (float(np.float32(time)) <= time)
    assert sample.seeds.pairs["seed_time"][0] == pytest.approx(time)
    assert sample.renumber()[0].blocks("cumulative")[0].edge_columns["edge_id"].tolist() == [0]


def test_pairs_that_are_cut_from_the_edges_are_one_batch():
    sample = cr.sample_neighbors(cr.Graph(PATH, time="t"), cr.LinkSeeds(PATH), [1], seed_time=9)
    assert sample.seeds.pairs["batch_id"].tolist() == [0, 0, 0]


def test_narrow_seed_times_must_hold_the_graphs():
    assert drawn(star(3, time=[2.5, 0.25, -1.0]), [9], [-1], seed_time=np.float32(1)) == [2, 1]
    with pytest.raises(cr.RenumberError, match="too narrow to hold the graph's"):
        drawn(star(3, time=[2.5, 0.1, -1.0]), [9], [-1], seed_time=np.float32(0.1))


def test_each_end_of_a_pair_has_a_subgraph_at_the_pairs_time():
    pairs = cr.LinkSeeds(pd.DataFrame({"src": [1, 1], "dst": [2, 2]}), order="sorted")
    sample = cr.sample_neighbors(cr.Graph(PATH, time="t"), pairs, [1, 1], seed_time=[5, 6])
    assert sample.edges[["subgraph", "t"]].values.tolist() == [[0, 5], [1, 5], [3, 6], [1, 6]]
    assert sample.renumber()[0].vertices.tolist() == [1, 1, 2, 2, 2, 2, 3, 3]


@pytest.mark.parametrize(
    "spell", [int, lambda v: v * 10**12, lambda v: -v, str, lambda v: UUID(int=99 - v)]
)
@pytest.mark.parametrize("typed", [False, True])
def test_the_sample_does_not_depend_on_how_ids_are_spelt(spell, typed):
    edges, schema = random_edges(4, typed), SCHEMA if typed else None
    spelt = edges.assign(src=edges["src"].map(spell), dst=edges["dst"].map(spell))
    graph = pickle.loads(pickle.dumps(cr.Graph(spelt, schema=schema)))
    own, plain = ({"user": ids} if typed else ids for ids in ([spell(5), spell(2)], [5, 2]))
    assert drawn(graph, own, [3, 2]) == drawn(edges, plain, [3, 2], schema=schema)
    expected = (
        cr.sample_neighbors(edges, plain, [3, 2], schema=schema, random_state=0).renumber().vertices
    )
    vertices = cr.sample_neighbors(graph, own, [3, 2], random_state=0).renumber().vertices
    assert list(vertices) == [spell(int(vertex)) for vertex in expected]


def test_each_type_may_have_its_own_kind_of_id():
    schema = cr.Schema(["user", "item"], ["user:buys:item"])
    graph = cr.Graph(
        pd.DataFrame({"src": ["ann", "bo"], "dst": [7, 8]}), schema=schema, major="dst"
    )
    batch = cr.sample_neighbors(graph, {"item": [8], "user": ["ann"]}, [1]).renumber()[0]
    assert batch.vertices["user"].tolist() == ["ann", "bo"]
    assert graph.num_vertices == {"user": 2, "item": 2}


def test_global_id_ranges_say_which_vertices_there_are():
    schema = cr.Schema(["user", "item"], ["user:buys:item"], type_offsets=[0, 5, 9])
    graph = cr.Graph(([1, 1], [5, 7]), schema=schema)
    assert cr.sample_neighbors(graph, [4, 1], [2]).renumber().vertices.tolist() == [4, 1, 5, 7]
    with pytest.raises(cr.RenumberError, match="seed 6 of type 'user' is outside"):
        cr.sample_neighbors(graph, {"user": [6]}, [2])


def test_arrays_and_masks():
    edges, mask = random_edges(), np.arange(20) % 7 == 3
    expected, ends = drawn(edges, [3, 10, 17], [2, 2]), edges[["src", "dst"]].to_numpy().T
    for form in (ends, ends.astype(np.uint8), ends.tolist(), {"src": ends[0], "dst": ends[1]}):
        assert drawn(cr.Graph(form), mask, [2, 2]) == expected


def test_the_graph_outlasts_changes_to_its_frame():
    edges = PATH.copy()
    graph = cr.Graph(edges)
    edges["dst"] = 0
    assert cr.sample_neighbors(graph, [1], [1]).edges["dst"].tolist() == [2]


def test_columns_that_were_settled_stay_settled():
    edges = PATH.assign(depth=[0, 1, 2], epoch=[0, 1, 1], src_type="user", dst_type="item")
    graph = cr.Graph(edges, columns=dict.fromkeys(["hop", "batch_id", "edge_type"]))
    assert cr.sample_neighbors(graph, [1], [1, 1]).renumber().vertices.tolist() == [1, 2, 3]
    assert drawn(cr.Graph(PATH.assign(step=[0, 1, 2]), time="step"), [1], [1], seed_time=0) == [0]


def test_the_index_is_small():
    edges = random_edges()
    assert cr.Graph(edges).nbytes == 8 * 300 + 4 * 22 + 40
    assert cr.Graph(edges.sort_values("src")).nbytes == 4 * 300 + 4 * 22 + 40
    assert cr.Graph(edges, time="t").nbytes < 13 * 300


def test_columns_of_the_seeds_are_kept():
    pairs = pd.DataFrame({"src": [1], "dst": [3], "rating": [4.5]})
    sample = cr.sample_neighbors(PATH, cr.LinkSeeds(pairs), [2])
    assert sample.seeds.pairs["rating"].tolist() == [4.5]
    assert sample.renumber().vertices.tolist() == [1, 3, 2, 4]
    seeds = pd.DataFrame(
        {"vertex": [1, 2], "fold": [0, 1], "tags": [["a"], None], "x": [[1.0], [2.0]]}
    )
    with pytest.raises(cr.RenumberError, match=r"seeds have no batch_id column. If one of .'fold'"):
        cr.sample_neighbors(PATH, seeds, [2])
    kept = cr.sample_neighbors(PATH, seeds, [2], batch_size=2).seeds
    assert kept["fold"].tolist() == [0, 1]
    assert list(map(list, kept["x"])) == [[1.0], [2.0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": [1, -1, 1]}, "-1 at row 1"),
        ({"weight": [1, 1, np.nan]}, "nan at row 2"),
        ({"weight": pd.Series([1, None, 1], dtype="Int64")}, "at row 1"),
        ({"weight": [np.inf, 1, 1]}, "inf at row 0"),
        ({"weight": [1, 1]}, "needs 3 values"),
        ({"weight": "mass"}, "must name one column"),
        ({"time": [1, np.nan, 2]}, "no time at row 1"),
        ({"time": ["x", "y", "z"]}, "numbers or timestamps"),
        ({"time": "t", "vertex_time": [0] * 5}, "not both"),
        ({"vertex_time": [0] * 4}, "no time for vertex 4"),
        ({"num_vertices": 4}, "vertex 4 at row 2"),
        ({"num_vertices": -1}, "num_vertices=-1"),
        ({"edges": ([0, -1], [1, 1]), "num_vertices": 4}, "vertex -1 at row 1"),
        (
            {"edges": (["a"], ["b"]), "num_vertices": 4},
            "holds strings, but num_vertices holds integers",
        ),
        ({"edges": np.zeros((3, 2), int)}, "Transpose"),
        ({"edges": PATH.assign(etype=0), "schema": SCHEMA, "num_vertices": 9}, "must be a mapping"),
        ({"num_vertices": 10**13}, "list them in vertices="),
        ({"vertices": [1, 2, 3, 4], "num_vertices": 5}, "not both"),
        ({"vertices": [4, 1, 2]}, "'src' has vertex 3 at row 2, but vertices does not list it"),
        ({"vertices": [1, 2, 3, 4, 2]}, "vertex 2 more than once"),
        ({"x": np.zeros((4, 1))}, "vertex 4 at row 2, but x has the IDs from 0 to 3"),
        ({"vertices": range(6), "x": np.zeros((5, 1))}, "x has 5 rows"),
        ({"vertices": [4, 3, 2, 1, 0], "x": np.zeros((5, 1))}, "in another order"),
        ({"time": np.array([1, 2, 1.7e9], np.float32)}, "float32 values are 128 apart"),
        ({"time": np.array([1, 2, -2048], np.float16)}, "float16 values are 2 apart"),
        ({"time": [1.0, 2.0, 1.7e18]}, "float64 values are 256 apart"),
        ({"vertex_time": pd.Series([1.7e9] * 5, dtype="Float32")}, "float32 values"),
        ({"time": ["2024-01-01", "2024-01-02T10:00Z", "2024-01-03"]}, "row 1 has a time zone"),
        ({"time": [pd.Timestamp(0, tz="UTC"), *[pd.Timestamp(0)] * 2]}, "row 0 has a time zone"),
        ({"edges": PATH.assign(depth=[0, 1, 2])}, "looks like hops"),
        ({"edges": PATH.assign(epoch=[0, 1, 1])}, "tells batches apart"),
        ({"edges": PATH.assign(src_type="user", dst_type="item")}, "without a schema"),
        ({"vertices": range(2**64)}, "list them in vertices="),
        ({"add_reverse": "no"}, "use True or False"),
        (
            {"y": pd.DataFrame({"vertex": ["1"], "label": [0]})},
            "labels none of the graph's vertices",
        ),
        ({"weights": "w"}, "Unknown option"),
    ],
)
def test_bad_graphs(options, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.Graph(**{"edges": PATH, **options})


@pytest.mark.parametrize(
    ("built", "options", "message"),
    [
        ({}, {"seeds": [1, 5]}, "seed 5 is outside the graph. Its IDs run from 0 to 4"),
        ({}, {"seeds": [-1]}, "seed -1 is outside"),
        ({}, {"seeds": np.array([2**63 + 1], np.uint64)}, "is outside"),
        ({"edges": (["a"], ["b"])}, {"seeds": ["c"]}, "seed 'c' is outside"),
        ({"schema": cr.Schema(["v"], ["v:r:v"])}, {"fanouts": {"s": [1]}}, "Unknown edge type 's'"),
        ({}, {"major": "dst"}, "already fixes major"),
        ({}, {"seed_time": 3}, "needs a graph with times"),
        ({}, {"temporal_strategy": "last"}, "needs a graph with times"),
        ({}, {"fanouts": [10**12], "replace": True}, "over the limit"),
        ({"time": "t"}, {}, "needs a time for each seed"),
        ({"time": "t"}, {"seed_time": [1, 2]}, "needs 1 values"),
        ({"time": "t"}, {"seed_time": "when"}, "names no column"),
        ({"time": "t"}, {"seed_time": pd.Timestamp(0)}, "both be timestamps"),
        ({"time": "t"}, {"seed_time": np.float32(1.7e9)}, "float32 values"),
        ({"time": ["2024-01-01"] * 3}, {"seed_time": "2024-01-01T00:00Z"}, "both a zone"),
        ({"time": ["2024-01-01 09:00+02:00"] * 3}, {"seed_time": "2024-01-01"}, "both a zone"),
        (
            {"time": pa.array([1, 2, 3], pa.timestamp("s", "UTC"))},
            {"seed_time": date.today()},
            "a zone",
        ),
        (
            {"time": "t"},
            {"seeds": {"vertex": [1], "seed_time": [2.0]}, "seed_time": 3},
            "Use it with",
        ),
        ({"num_vertices": 5}, {"seeds": np.array([0, 1, 0, 0, 1])}, "may be a mask"),
        ({}, {"seeds": [0, 1, 0, 0, 1]}, "may be a mask"),
        ({}, {"seeds": [1, 0, 0, 1]}, "may be a mask"),
        ({"vertices": [4, 3, 2, 1]}, {"seeds": [True, False]}, "2 entries in the mask"),
        ({"vertices": [1, 2, 3, 4]}, {"seeds": [0]}, "seed 0 is outside"),
        (
            {},
            {"seeds": {"vertex": [1, 2], "batch_id": [0, 0], "epoch": [0, 1]}},
            "Drop that column",
        ),
        ({"time": "t", "weight": "w"}, {"temporal_strategy": "last"}, "weights no choice"),
    ],
)
def test_bad_requests(built, options, message):
    graph = cr.Graph(**{"edges": PATH, **built})
    with pytest.raises(cr.RenumberError, match=message):
        cr.sample_neighbors(graph, **{"seeds": [1], "fanouts": [1], **options})


@pytest.mark.parametrize("option", ["weight", "time", "vertex_time"])
@pytest.mark.parametrize("spread", [1, 3, 10**12])
def test_a_graph_on_the_device_has_every_option(cp, option, spread):
    edges = random_edges(6, typed=True)
    edges[["src", "dst"]] *= spread
    born = pd.Series(np.arange(20), np.arange(20) * spread)
    value = {"weight": "w", "time": "t", "vertex_time": {"user": born, "item": born}}[option]
    seeds = {"user": [spread, 2 * spread]}
    options = {"disjoint": True, "random_state": 1} | ({} if value == "w" else {"seed_time": 12})
    host, device = (
        cr.sample_neighbors(
            cr.Graph(frame, schema=SCHEMA, **{option: value}), seeds, [3, 2], **options
        ).edges
        for frame in (edges, {name: cp.asarray(edges[name].to_numpy(copy=True)) for name in edges})
    )
    assert len(host) > 10
    assert {name: column.get().tolist() for name, column in device.items()} == host.to_dict("list")


@pytest.mark.parametrize("spell", [int, str])
def test_a_cudf_graph_gives_the_hosts_sample(cudf, spell):
    edges = random_edges(5, typed=True)
    edges = edges.assign(src=edges["src"].map(spell), dst=edges["dst"].map(spell))
    options = {
        "seeds": {"user": [spell(5), spell(2), spell(7)]},
        "fanouts": [2, 2],
        "batch_size": 2,
        "random_state": 0,
    }
    host, device = (
        cr.sample_neighbors(cr.Graph(frame, schema=SCHEMA), replace=True, **options)
        for frame in (edges, cudf.from_pandas(edges))
    )
    assert device.edges.to_pandas().to_dict("list") == host.edges.to_dict("list")
    assert device.renumber().src.get().tolist() == host.renumber().src.tolist()

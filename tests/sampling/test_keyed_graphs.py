"""A `Graph` from keyed tables: frames by edge type, listed vertices, features and reverses."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.sampling.shop import CLICKS, SIMILAR, contents, shop, tables

NOW = "1970-01-01T00:00:03Z"
PATH = pd.DataFrame({"src": [30, 10], "dst": [10, 20]})


def features(graph, name="x", kind=0):
    table = graph._indexed.vertex_tables(kind)[name]
    return (table.table[table.rows] if hasattr(table, "rows") else table).ravel().tolist()


def test_keys_features_and_labels_line_up():
    graph = shop()
    assert graph.schema.edge_types == (
        *(CLICKS, SIMILAR),
        *(("item", "rev_clicks", "user"), ("item", "rev_similar", "item")),
    )
    assert graph.vertices["user"].tolist() == ["cy", "ann", "new", "bo"]
    assert graph.vertices["item"].tolist() == [10**12, 7, 30]
    assert (graph.num_vertices, graph.num_edges) == ({"user": 4, "item": 3}, 14)
    assert list(graph.edge_counts.values()) == [5, 2, 5, 2]
    assert features(graph) == [3, 1, 9, 2]
    assert features(graph, "y") == [0, -100, -100, 1]
    assert graph._indexed.find_seeds(["bo", "new"], 0).tolist() == [3, 2]


def test_a_reverse_has_its_edges_time_and_columns():
    indexed = shop()._indexed
    (src, dst, times), (back_src, back_dst, back_times) = map(indexed.edges_of, (0, 2))
    assert src.tolist() == back_dst.tolist() == [1, 3, 1, 0, 3]
    assert dst.tolist() == back_src.tolist() == [1, 1, 0, 2, 2]
    stamps = [seconds * 10**9 for seconds in (5, 1, 3, 2, 4)]
    assert times.values.tolist() == back_times.values.tolist() == stamps
    assert indexed.edge_tables(2)["ts"].tolist() == stamps
    assert indexed.edge_tables(2)["note"].take(np.array([4, 0])).tolist() == ["e", "a"]
    assert indexed.edges_of(1)[2] is None
    assert indexed.edge_ticks(np.array([8, 5])).tolist() == [10**9, 2**63 - 1]


@pytest.mark.parametrize("library", ["pandas", "pyarrow", "polars", "mixed"])
def test_samples_have_the_columns_of_every_type(library):
    converters = {"pandas": lambda frame: frame, "pyarrow": pa.table}
    if library == "polars":
        converters[library] = pytest.importorskip("polars").from_pandas
    converters["mixed"] = lambda frame: pa.table(frame) if "score" in frame else frame
    graph = shop(converters[library])
    assert contents(graph) == contents(shop())
    sample = cr.sample_neighbors(graph, {"user": ["bo", "new"]}, [-1, -1], seed_time=NOW)
    columns = pa.table(
        sample.edges.drop(columns=["src", "dst"])
        if library in ("pandas", "mixed")
        else sample.edges
    )
    columns = columns.to_pydict()
    assert [kind.split(":")[1] for kind in columns["edge_type"]] == [
        "rev_clicks",
        "clicks",
        "rev_similar",
    ]
    assert (columns["edge_id"], columns["stars"]) == ([1, 1, 0], [2, 2, None])
    assert (columns["note"], columns["score"]) == (["b", "b", None], [None, None, 0.25])
    batch = sample.renumber()[0]
    assert batch.vertices["user"].tolist() == ["bo", "new"]
    assert batch.vertices["item"].tolist() == [7, 30]


def test_frames_by_type_draw_as_one_frame_with_their_reverses_does():
    rng = np.random.default_rng(0)
    parts = {
        name: pd.DataFrame(rng.integers(1, 9, (60, 3)), columns=["src", "dst", "w"])
        for name in (CLICKS, SIMILAR)
    }
    graph = cr.Graph(parts, weight="w", add_reverse=True)
    forward = pd.concat([part.assign(edge_type=kind) for kind, part in enumerate(parts.values())])
    backward = forward.assign(
        src=forward["dst"], dst=forward["src"], edge_type=forward["edge_type"] + 2
    )
    half = cr.Schema(["user", "item"], list(parts))
    arrays = {name: {n: part[n].to_numpy() for n in part} for name, part in parts.items()}
    graphs = [
        graph,
        cr.Graph(arrays, weight="w", add_reverse=True),
        cr.Graph(forward, schema=half, weight="w", add_reverse=True),
        cr.Graph(pd.concat([forward, backward]), schema=graph.schema, weight="w"),
    ]
    samples = [cr.sample_neighbors(g, {"item": [3, 4]}, [2, 2], random_state=1) for g in graphs]
    assert len(samples[0].edges) > 20
    for sample in samples[1:]:
        for name in ("src", "dst", "w", "hop"):
            assert sample.edges[name].tolist() == samples[0].edges[name].tolist()
        assert np.array_equal(sample.renumber().vertices, samples[0].renumber().vertices)
    assert (
        forward["w"].to_numpy()[samples[2].edges["edge_id"]].tolist()
        == samples[2].edges["w"].tolist()
    )


def test_an_untyped_graph_with_reverses():
    graph = cr.Graph(PATH.assign(tag=["a", "b"]), add_reverse=True)
    edges = cr.sample_neighbors(graph, [10], [-1]).edges
    assert edges[["src", "dst", "tag", "edge_id"]].values.tolist() == [
        [10, 20, "b", 1],
        [10, 30, "a", 0],
    ]
    assert [end.tolist() for end in graph._indexed.edges_of(0)[:2]] == [[2, 0], [0, 1]]


def test_vertices_default_to_those_that_the_edges_name():
    assert (
        cr.Graph(PATH).vertices.tolist() == cr.Graph(PATH[::-1]).vertices.tolist() == [10, 20, 30]
    )
    assert cr.Graph(PATH.to_numpy().T).vertices.tolist() == list(range(31))
    assert cr.Graph(PATH * 2**58).nbytes < 200
    assert cr.sample_neighbors(cr.Graph(PATH), [15, 10], [1]).renumber().vertices.tolist() == [
        15,
        10,
        20,
    ]
    with pytest.raises(cr.RenumberError, match="seed 15 is outside"):
        cr.Graph(PATH)._indexed.find_seeds([15], 0)


@pytest.mark.parametrize("spell", [int, str, lambda key: key * 2**57])
def test_a_listed_vertex_needs_no_edges(spell):
    keys = [spell(key) for key in (20, 5, 30, 10)]
    graph = cr.Graph(PATH.map(spell), vertices=keys, x=np.arange(4.0), vertex_time=[4, 3, 2, 1])
    assert (graph.vertices.tolist(), features(graph)) == (keys, [0, 1, 2, 3])
    for seeds in (
        keys[1:3],
        np.array([False, True, True, False]),
        pd.Series([False, True, True, False]),
    ):
        batch = cr.sample_neighbors(graph, seeds, [1, 1]).renumber()[0]
        assert batch.vertices.tolist() == keys[1:]
        assert graph._indexed.find_seeds(seeds, 0).tolist() == [1, 2]


@pytest.mark.parametrize("step", [1, 10])
def test_a_series_whose_index_may_be_row_numbers_is_refused(step):
    users = pd.DataFrame({"id": np.array([2, 0, 1]) * step, "born": [7, 5, 6]}).sort_values("id")
    graph, late = cr.Graph(([0], [step]), x=users), users["born"] == 7
    for mask in (late.to_numpy(), late.set_axis(users["id"])[::-1], late.reset_index(drop=True)):
        assert cr.sample_neighbors(graph, mask, [1]).seeds["vertex"].tolist() == [2 * step]
    with pytest.raises(cr.RenumberError, match="index of the mask of seeds has no name"):
        graph._indexed.find_seeds(late, 0)
    with pytest.raises(cr.RenumberError, match="index of vertex_time has no name"):
        cr.Graph(([0], [step]), x=users, vertex_time=users["born"])


def test_a_graph_without_edges_keeps_its_kind_of_time():
    graph = cr.Graph({CLICKS: tables()[2][:0]}, vertices={"user": ["bo"]}, time="ts")
    assert cr.sample_neighbors(graph, {"user": ["bo"]}, [1], seed_time=NOW).edges.empty


def test_features_follow_the_listed_vertices():
    keyed = pd.DataFrame({"vertex": [10, 20, 30, 40], "size": [1.0, 2.0, 3.0, 4.0]})
    assert features(cr.Graph(PATH, vertices=[30, 10, 20], x=keyed)) == [3, 1, 2]
    assert features(cr.Graph(PATH, vertices=[30, 10, 20], x=np.arange(40))) == [30, 10, 20]
    labels = features(cr.Graph(PATH, y=keyed[1:]), "y")
    assert np.array_equal(labels, [np.nan, 2, 3], equal_nan=True)
    with pytest.raises(cr.RenumberError, match="no row for vertex 50"):
        cr.Graph(PATH, vertices=[30, 10, 20, 50], x=keyed)


def test_features_with_global_id_ranges():
    schema = cr.Schema(["user", "item"], ["user:buys:item"], type_offsets=[0, 2, 5])
    for x in (
        np.arange(5),
        {"user": np.arange(2), "item": np.arange(2, 5)},
        pd.Series(range(5)).rename_axis("id"),
    ):
        graph = cr.Graph(([1], [3]), schema=schema, x=x)
        assert graph.vertices["item"].tolist() == features(graph, kind=1) == [2, 3, 4]
    with pytest.raises(cr.RenumberError, match="Vertex 1 of type 'item' is outside"):
        cr.Graph(([1], [1]), schema=schema)


def test_pairs_may_name_their_ends_as_the_edges_do():
    graph, clicks = shop(), tables()[2]
    for name, first in (("clicks", "ann"), ("rev_clicks", 7)):
        triple = graph.schema.edge_types[graph.schema.edge_type_id(name)]
        assert graph._indexed.pair_ends(clicks, triple)[0][0] == first
        pairs = cr.LinkSeeds(clicks[:1][["user_id", "item_id", "ts"]], edge_type=name)
        assert cr.sample_neighbors(graph, pairs, [1], seed_time="ts").seeds.pairs["src"][0] == first


def test_columns_and_times_may_differ_by_type():
    _, _, clicks, similar = tables()
    edges = {
        CLICKS: clicks.rename(columns={"user_id": "who"}),
        SIMILAR: similar.assign(at=clicks["ts"]),
    }
    graph = cr.Graph(
        edges, columns={"clicks": {"src": "who"}}, time={"clicks": "ts", SIMILAR: "at"}
    )
    assert graph._indexed.edges_of(1)[2].values.tolist() == [5 * 10**9, 10**9]


@pytest.mark.parametrize(
    ("clicks", "similar", "options", "message"),
    [
        ({"user_id": "zed"}, {}, {}, r"vertex 'zed' of type 'user' at row 0, but x\['user'\] does"),
        ({}, {"dst": [7, 8]}, {}, "vertex 8 of type 'item' at row 1"),
        ({}, {"dst": "7"}, {}, r"holds strings, but x\['item'\] holds integers"),
        ({}, {"dst": "7"}, {"x": None}, "holds strings, but .* holds integers"),
        ({"user": 1}, {}, {}, "could each be src"),
        ({}, {"added": pd.Timestamp(0)}, {}, "'added' looks like their times"),
        ({}, {"ts": pd.Timestamp(0)}, {}, "with a zone and others' are timestamps without"),
        ({}, {"ts": 3}, {}, "integers and others' are timestamps"),
        ({"ts": 2**60}, {"ts": 0.5}, {}, "cannot tell apart the integer times"),
        ({"ts": 0.1}, {"ts": np.ones(2, np.float32)}, {}, "too narrow to hold the times"),
        ({}, {}, {"time": "when"}, "must name one column"),
        ({}, {}, {"weight": [1] * 7}, "keyed by edge type"),
        ({}, {}, {"vertices": {"users": ["a"]}}, "Unknown vertex type 'users'"),
        ({}, {}, {"schema": cr.Schema(["a"], ["a:b:a"])}, "already fix schema"),
    ],
)
def test_bad_tables(clicks, similar, options, message):
    users, items, *edges = tables()
    edges = {CLICKS: edges[0].assign(**clicks), SIMILAR: edges[1].assign(**similar)}
    with pytest.raises(cr.RenumberError, match=message):
        cr.Graph(edges, **{"x": {"user": users, "item": items}, "time": "ts", **options})


def test_bad_edge_types():
    with pytest.raises(cr.RenumberError, match="src type, relation, dst type"):
        cr.Graph({"clicks": PATH})
    with pytest.raises(cr.RenumberError, match="already has"):
        cr.Graph({"a:r:b": PATH, "b:rev_r:a": PATH}, add_reverse=True)


def test_many_edge_types_cost_no_offset_for_each_vertex():
    rng, size = np.random.default_rng(0), 20_000
    schema = cr.Schema(["entity"], [("entity", f"r{n}", "entity") for n in range(1000)])
    edges = {"src": rng.permutation(size), "dst": rng.permutation(size)}
    graph = cr.Graph({**edges, "edge_type": rng.integers(1000, size=size)}, schema=schema)
    assert graph.nbytes < 20 * size


def test_cudf_frames_by_type_give_the_hosts_graph(cudf):
    def as_text(frame):
        keys = frame.columns.intersection(["item_id", "src", "dst"])
        frame = frame.astype(dict.fromkeys(keys, str))
        return frame.assign(ts=frame["ts"].dt.tz_localize(None)) if "ts" in frame else frame

    host, device = shop(as_text), shop(lambda frame: cudf.from_pandas(as_text(frame)))
    assert "on the GPU" in repr(device)
    assert contents(device) == contents(host)
    ours, theirs = (
        cr.sample_neighbors(graph, {"user": ["bo"]}, [-1, -1], seed_time="1970-01-02").edges
        for graph in (host, device)
    )
    for name in ("src", "dst", "edge_id", "note"):
        assert theirs[name].to_arrow().to_pylist() == pa.array(ours[name]).to_pylist()

    def untimed(frame):
        return frame.drop(columns="ts", errors="ignore")

    mixed = shop(lambda frame: cudf.from_pandas(untimed(frame)), time=None)
    assert contents(mixed) == contents(shop(untimed, time=None))
    with pytest.raises(cr.RenumberError, match="no column on the GPU can hold"):
        cr.sample_neighbors(mixed, {"user": ["bo"]}, [1])

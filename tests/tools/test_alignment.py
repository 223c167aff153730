"""Aligning gives what renumbering under the other schema would have given."""

import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.cuda.device import stand_in
from tests.samples import ORDERS, SCHEMA, random_typed_sample

# Neither reordering is its own inverse, so a table applied backwards shows.
OTHER = cr.Schema(["item", "unused", "user"], [SCHEMA.edge_types[i] for i in (1, 2, 3, 0)])
NEW_EDGE_IDS = np.array([3, 0, 1, 2])


def sample(seed=1, **options):
    return random_typed_sample(np.random.default_rng(seed), layout="shuffled", **options)


def by_hand(df, target):
    ids = [target.edge_types.index(SCHEMA.edge_types[kind]) for kind in df["edge_type"]]
    return df.assign(edge_type=ids)


def listed(by_type):
    return [(name, array.tolist()) for name, array in by_type.items()]


def assert_same(found, expected, *extras):
    assert found.schema == expected.schema
    pd.testing.assert_frame_equal(found.renumber_map, expected.renumber_map)
    for ours, theirs in [(found.edges, expected.edges), (found.restore(), expected.restore())]:
        pd.testing.assert_frame_equal(ours.reset_index(drop=True), theirs.reset_index(drop=True))
    for ours, theirs in zip(found, expected, strict=True):
        for name in (
            "vertices",
            "src",
            "dst",
            "nodes_per_hop",
            "edges_per_hop",
            "seed_index",
            *extras,
        ):
            assert listed(getattr(ours, name)) == listed(getattr(theirs, name))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("nodes", list(permutations(SCHEMA.node_types)), ids="-".join)
def test_results(nodes, order):
    df, seeds = sample()
    target, options = cr.Schema(nodes, OTHER.edge_types), {"seeds": seeds, "order": order}
    result = df.renumber(schema=SCHEMA, check=False, **options)
    aligned = cr.align(result, target)
    assert_same(aligned, by_hand(df, target).renumber(schema=target, check=False, **options))
    assert_same(cr.align(aligned, SCHEMA), result)
    assert_same(result, df.renumber(schema=SCHEMA, check=False, **options))


def test_results_of_strings_with_disjoint_subgraphs():
    df, _ = sample(pool=np.array(list("abcdef"), object), batches=[0])
    df["tree"] = df["hop"] % 2
    seeds = pd.DataFrame({"vertex": ["a", "a"], "vertex_type": ["item", "user"]})
    options = {"seeds": seeds, "disjoint": "tree"}
    aligned = cr.align(df.renumber(schema=SCHEMA, check=False, **options), OTHER)
    assert_same(
        aligned, by_hand(df, OTHER).renumber(schema=OTHER, check=False, **options), "subgraph"
    )


def test_link_seeds():
    df, _ = sample(batches=[0])
    pairs = pd.DataFrame({"src": [1, 2, 3], "dst": [4, 5, 6], "edge_type": [0, 2, 0]})
    for seeds in (cr.LinkSeeds(pairs), cr.LinkSeeds([[1], [2]], edge_type=1)):
        moved = cr.align(seeds, OTHER, source=SCHEMA)
        expected = by_hand(df, OTHER).renumber(schema=OTHER, seeds=moved, check=False)
        aligned = cr.align(df.renumber(schema=SCHEMA, seeds=seeds, check=False), OTHER)
        assert_same(aligned, expected, "edge_label_index")


def test_stored_results(tmp_path):
    df, seeds = sample()
    expected = by_hand(df, OTHER).renumber(schema=OTHER, seeds=seeds, check=False)
    df.renumber(schema=SCHEMA, seeds=seeds, check=False).to_parquet(tmp_path / "old")
    aligned = cr.align(cr.read_parquet(tmp_path / "old"), OTHER)
    assert_same(pickle.loads(pickle.dumps(aligned)), expected)
    aligned.to_parquet(tmp_path / "new")
    assert_same(cr.read_parquet(tmp_path / "new"), expected)
    assert_same(cr.align(aligned, SCHEMA), cr.read_parquet(tmp_path / "old"))


def test_aligning_a_stored_result_reads_no_batch(tmp_path):
    sample()[0].renumber(schema=SCHEMA).to_parquet(tmp_path / "result")
    stored = cr.read_parquet(tmp_path / "result")
    (tmp_path / "result").rename(tmp_path / "elsewhere")
    assert cr.align(stored, OTHER).schema == OTHER


@pytest.mark.parametrize("dtype", ["int64", "uint8", "Int32", "category"])
def test_frames_of_ids(dtype):
    df = sample()[0].astype({"edge_type": dtype})
    before = df.copy()
    aligned = cr.align(df, OTHER, source=SCHEMA)
    assert aligned["edge_type"].tolist() == NEW_EDGE_IDS[df["edge_type"].tolist()].tolist()
    assert aligned.drop(columns="edge_type").equals(df.drop(columns="edge_type"))
    assert df.equals(before)


def test_ids_outgrow_their_dtype():
    many = [f"v:r{i}:v" for i in range(200)]
    frame = {"rel": np.array([0, 127], np.int8)}
    source, target = cr.Schema(["v"], many), cr.Schema(["v"], many[::-1])
    aligned = cr.align(frame, target, source=source, columns={"edge_type": "rel"})
    assert aligned["rel"].tolist() == [199, 72]


def test_seed_frames_and_names():
    seeds = pa.table({"vertex": [5, 6], "vertex_type": [0, 1], "edge_type": ["likes", "never"]})
    assert cr.align(seeds, OTHER, source=SCHEMA).to_pydict() == {
        "vertex": [5, 6],
        "vertex_type": [2, 0],
        "edge_type": ["likes", "never"],
    }


@pytest.mark.parametrize("named", [False, True])
def test_dask_frames(named):
    dd = pytest.importorskip("dask.dataframe")
    df = sample()[0].reset_index(drop=True)
    if named:
        df["edge_type"] = [SCHEMA.edge_types[kind][1] for kind in df["edge_type"]]
    lazy = cr.align(dd.from_pandas(df, npartitions=3), OTHER, source=SCHEMA)
    found = lazy.compute(scheduler="sync")
    assert (
        found["edge_type"].tolist() == (df if named else by_hand(df, OTHER))["edge_type"].tolist()
    )
    assert found.dtypes.equals(lazy.dtypes)


def test_id_ranges_stay_with_the_data():
    source = cr.Schema(SCHEMA.node_types, SCHEMA.edge_types, type_offsets=[0, 5, 9, 9])
    target = cr.Schema(OTHER.node_types, OTHER.edge_types, type_offsets=[0, 100, 200, 300])
    ranges = {"user": [(0, 5)], "item": [(5, 9)], "unused": []}
    schema = cr.align(source, target)
    assert schema == cr.Schema(OTHER.node_types, OTHER.edge_types, node_ranges=ranges)
    assert cr.align(SCHEMA, target) == OTHER
    df = pd.DataFrame({"src": [4], "dst": [8], "edge_type": [0]})
    assert_same(
        cr.align(df.renumber(schema=source, seeds=[6], check=False), target),
        cr.align(df, target, source=source).renumber(schema=schema, seeds=[6], check=False),
    )


def test_the_error_lists_what_differs():
    target = cr.Schema(["user", "item", "shop"], [*SCHEMA.edge_types[:3], "shop:sells:item"])
    with pytest.raises(cr.RenumberError) as error:
        cr.align(SCHEMA, target, allow_missing=True)
    assert (
        "Only in the source: vertex types ['unused'] and edge types ['user:never:unused']. "
        "Only in the target: vertex types ['shop'] and edge types ['shop:sells:item']."
    ) in str(error.value)


def test_types_that_only_the_target_has_need_consent(tmp_path):
    df = pd.DataFrame({"src": [4, 4], "dst": [8, 4]})
    result = df.renumber(schema=cr.Schema(["user", "item"], ["user:likes:item"]))
    with pytest.raises(cr.RenumberError, match="allow_missing=True"):
        cr.align(result, OTHER)
    cr.align(result, OTHER, allow_missing=True).to_parquet(tmp_path / "aligned")
    expected = df.assign(edge_type=np.int8(3)).renumber(schema=OTHER)
    assert_same(cr.read_parquet(tmp_path / "aligned"), expected)


ROW = pd.DataFrame({"src": [1], "dst": [2], "edge_type": [0]})


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (ROW, {"source": None}, "Pass source="),
        (ROW, {"target": {"user": 0}}, "must be a cr.Schema"),
        (ROW, {"columns": {"type": "x"}}, "unknown role 'type'"),
        (ROW.assign(edge_type=4), {}, "4 at row 0"),
        (ROW.assign(edge_type="buys"), {}, "Unknown edge type 'buys'"),
        (ROW[["src", "dst"]], {}, "no edge_type or vertex_type column"),
        (ROW.set_index("edge_type"), {}, "reset_index"),
        ({"user": [1], "item": [2, 3]}, {}, "need no aligning"),
        ([1, 2], {}, "Cannot align a list"),
        (cr.LinkSeeds([[1], [2]]), {}, "no edge type"),
        (OTHER, {}, "not the data's own schema"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.align(data, **{"target": OTHER, "source": SCHEMA, **options})


def test_untyped_results_are_refused():
    with pytest.raises(cr.RenumberError, match="untyped"):
        cr.align(ROW.renumber(), OTHER)


def test_arrays_of_the_cupy_stand_in_stay_there():
    df, seeds = sample()
    expected = by_hand(df, OTHER).renumber(schema=OTHER, seeds=seeds, check=False)
    with stand_in() as cp:
        arrays = {name: cp.asarray(df[name].to_numpy(copy=True)) for name in df}
        aligned = cr.align(cr.renumber(arrays, schema=SCHEMA, seeds=seeds, check=False), OTHER)
        assert np.array_equal(aligned.vertices.get(), expected.vertices)
        assert np.array_equal(aligned.edges["edge_type"].get(), expected.edges["edge_type"])


def with_end_types(df, schema):
    triples = [SCHEMA.edge_types[kind] for kind in df["edge_type"]]
    ends = {"src_type": 0, "dst_type": 2}
    types = {role: [schema.node_type_id(t[at]) for t in triples] for role, at in ends.items()}
    return df.drop(columns="edge_type").assign(relation=[t[1] for t in triples], **types)


def test_endpoint_type_ids_are_aligned():
    df, seeds = sample()
    ours, theirs = with_end_types(df, SCHEMA), with_end_types(df, OTHER)
    pd.testing.assert_frame_equal(cr.align(ours, OTHER, source=SCHEMA), theirs)
    aligned = cr.align(ours.renumber(schema=SCHEMA, seeds=seeds, check=False), OTHER)
    assert_same(aligned, theirs.renumber(schema=OTHER, seeds=seeds, check=False))


@pytest.mark.parametrize(("added", "columns"), [("b:y:a", []), ("a:y:b", ["edge_type"])])
def test_endpoint_types_get_an_edge_type_column_only_if_they_no_longer_suffice(added, columns):
    df = pd.DataFrame({"src": [1], "dst": [2], "src_type": ["a"], "dst_type": ["b"]})
    target = cr.Schema(["b", "a"], [added, "a:x:b"])
    result = df.renumber(schema=cr.Schema(["a", "b"], ["a:x:b"]))
    restored = cr.align(result, target, allow_missing=True).restore()
    assert list(restored) == [*df, *columns]
    assert restored.renumber(schema=target)[0].src["a", "x", "b"].tolist() == [0]


def test_endpoint_types_that_mean_something_else_are_refused_until_turned_off():
    df = sample()[0].assign(src_type=77, dst_type="x")
    with pytest.raises(cr.RenumberError, match=r"'src_type' has 77 at row 0.*'src_type': None"):
        cr.align(df, OTHER, source=SCHEMA)
    aligned = cr.align(df, OTHER, source=SCHEMA, columns={"src_type": None})
    pd.testing.assert_frame_equal(aligned, by_hand(df, OTHER))


def test_an_arrow_stream_is_read_once():
    df = sample()[0]
    aligned = cr.align(pa.Table.from_pandas(df).to_reader(), OTHER, source=SCHEMA)
    assert aligned["edge_type"].to_pylist() == by_hand(df, OTHER)["edge_type"].tolist()

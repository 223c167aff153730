"""Finding each role's column, and leaving the rest of a pandas frame alone."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from cugraph_renumber.frames.pandas_frames import PandasFrames
from tests.inputs.holders import DST, SRC, assert_clean, frame, refused


def named(*names):
    return frame().set_axis(list(names), axis=1)


@pytest.mark.parametrize(
    "names",
    [
        ("sources", "destinations", "hop_id", "batch_id"),
        ("majors", "minors", "hop_id", "batch_id"),
        ("Source", "Target", "hop", "batch"),
        ("SRC", "Dst", "HOP_ID", "BatchID"),
        (" src", "dst ", "Hop ID", "batch-id"),
        ("\ufeffsrc", "_DST_", "hop", "_BATCH_"),
    ],
)
def test_usual_names_in_any_case_and_order(names):
    df = named(*names).iloc[:, [3, 1, 2, 0]]
    result = df.renumber()
    assert_clean(result)
    assert result.edges.columns.tolist() == df.columns.tolist()
    assert (result.edges[names[0]].tolist(), result.edges[names[1]].tolist()) == (SRC, DST)


@pytest.mark.parametrize(
    "names",
    [
        pd.Index(["u", "v", "layer", "mb"]),
        pd.Index(["dst", "src", "batch_id", "hop"]),
        pd.RangeIndex(4),
        pd.Index([0, "v", 2.5, ("a", 1)]),
        pd.MultiIndex.from_product([["a", "b"], ["x", "y"]]),
    ],
)
def test_columns_option_takes_any_name(names):
    df = frame().set_axis(names, axis=1)
    result = df.renumber(columns=dict(zip(("src", "dst", "hop", "batch_id"), names, strict=True)))
    assert_clean(result)
    pd.testing.assert_frame_equal(result.restore(), df)


def test_target_is_the_destination_only_of_a_source_that_has_no_other():
    assert_clean(named("source", "destination", "hop", "batch").assign(target=0).renumber())
    with refused("no dst column"):
        named("src", "target", "hop", "batch").renumber()
    pairs = {"Source": [9], "Target": [4], "batch": [2]}
    assert frame()[:3].renumber(seeds=pairs)[0].edge_label_index.tolist() == [[0], [1]]
    labelled = {"vertex": [9], "source": ["web"], "target": [1], "batch": [2]}
    assert list(frame()[:3].renumber(seeds=labelled)[0].seed_columns) == ["source", "target"]


def test_usual_names_in_a_multiindex():
    df = frame().set_axis(pd.MultiIndex.from_product([frame().columns, [""]]), axis=1)
    assert_clean(df.renumber())


def test_none_turns_a_role_off():
    result = frame().renumber(columns={"batch_id": None, "hop": None})
    assert (len(result), result.num_hops, result.vertices.tolist()) == (1, 1, [9, 4, 7, 3, 1])


def test_two_candidates_are_both_named_and_one_can_be_picked():
    df = frame(Sources=0)
    with refused("'src' and 'Sources' could each be src"):
        df.renumber()
    assert_clean(df.renumber(columns={"src": "src"}))


@pytest.mark.parametrize(
    ("df", "options", "message"),
    [
        (frame().drop(columns="dst"), {}, r"no dst column among \['src', 'hop', 'batch_id'\]"),
        (pd.DataFrame(), {}, "no src column"),
        (named("src", "dst", "src", "hop"), {}, "could each be src. Drop or rename one"),
        (named("u", "dst", "u", "hop"), {"columns": {"src": "u"}}, "matches 2 columns"),
        (frame(), {"columns": {"hop": "layer"}}, "'layer' matches no column"),
        (frame(), {"columns": {"u": "src"}}, "unknown role 'u'"),
        (frame(), {"columns": {"src": ["src"]}}, "one name for src"),
        (frame(), {"columns": {"src": None}}, "no src column"),
        (frame(), {"columns": {"src": "src", "dst": "src"}}, "cannot play two roles"),
        (frame(), {"disjoint": "seed"}, "'seed' matches no column"),
        (frame().set_index("batch_id"), {}, "'batch_id' is in the index"),
        (frame().set_index(["src", "hop"]), {}, "'src' is in the index"),
        (named("majors", "minors", "hop", "b"), {"major": "dst"}, "contradicts .*'majors'"),
        (named("src", "minors", "hop", "b"), {"major": "dst"}, "contradicts .*'minors'"),
    ],
)
def test_unclear_columns(df, options, message):
    with refused(message):
        df.renumber(**options)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([3, 2, 1, 0]),
        pd.Index([0, 0, 1, 0], name="row"),
        pd.Index([np.nan, 1.0, np.nan, 2.0]),
        pd.Index(list("abab"), name="src"),
        pd.CategoricalIndex(list("xyxy")),
        pd.date_range("2020-01-01", periods=4),
        pd.MultiIndex.from_tuples([(1, "a"), (1, "a"), (0, "b"), (0, "a")], names=["p", None]),
    ],
)
def test_any_index_is_kept_and_never_aligned_on(index):
    df = frame().set_axis(index)
    result = df.renumber()
    expected = frame(src=np.int32(SRC), dst=np.int32(DST)).set_axis(index)
    pd.testing.assert_frame_equal(result.edges, expected)
    pd.testing.assert_frame_equal(result[1].edges, expected.iloc[3:])
    pd.testing.assert_frame_equal(result.restore(), df)


def test_other_columns_ride_along():
    riders = pd.DataFrame(
        {
            "weight": np.nan,
            "edge_id": pd.array([None] * 4, "Int64"),
            "edge_type": None,
            "when": pd.date_range("2020-01-01", periods=4, tz="UTC"),
            "features": [[1], [], [2, 3], None],
            7: pd.Categorical(list("abab")),
        }
    )
    df = pd.concat([riders, frame(), riders["weight"]], axis=1).rename_axis(columns="field")
    df.attrs["fanout"] = [2, 1]
    result = df.renumber()
    assert_clean(result)
    pd.testing.assert_frame_equal(result.edges, df.assign(src=np.int32(SRC), dst=np.int32(DST)))
    pd.testing.assert_frame_equal(result.restore(), df)
    assert result.edges.attrs == df.attrs


def test_input_and_result_never_write_to_each_other():
    df, seeds = frame(weight=1.0), pd.DataFrame({"batch_id": [2, 5], "vertex": [9, 7]})
    result, other = df.renumber(seeds=seeds), df.renumber()
    other.edges.iloc[:, :] = 0
    pd.testing.assert_frame_equal(df, frame(weight=1.0))
    df.iloc[:, :] = 0
    seeds.iloc[:, :] = 0
    assert_clean(result)
    assert result.batch_ids.tolist() == [2, 5]
    pd.testing.assert_frame_equal(result.restore(), frame(weight=1.0))


@pytest.mark.parametrize("dtype", ["float32", "Int64", "category", "object", "datetime64[ns]"])
def test_other_columns_are_kept_from_writes_to_the_input(dtype):
    df = pd.DataFrame({"src": [5, 5, 9], "dst": [9, 3, 1]}, index=[4, 4, 0])
    df["a"] = df["b"] = pd.Series([1, 2, 3]).astype(dtype).array
    before = df.copy()
    result = df.renumber()
    df.iloc[0, 2] = df.iloc[0, 3] = df.iloc[1, 2]
    assert not df.equals(before)
    pd.testing.assert_frame_equal(result.restore(), before)


def test_building_the_edges_copies_no_column_twice():
    rows = np.arange(200_000)
    df = pd.DataFrame({"src": rows, "dst": rows, "weight": np.ones(len(rows), np.int32)})
    local = dict.fromkeys(["src", "dst"], rows.astype(np.int32))
    tracemalloc.start()
    edges = PandasFrames().assign(df, local)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * edges.memory_usage().sum()


def test_renaming_the_axes_of_the_input_leaves_the_result_alone():
    df = frame()
    result = df.renumber()
    df.index.name, df.columns.name = "row", "field"
    pd.testing.assert_frame_equal(result.restore(), frame())


def test_a_wide_frame_is_not_fragmented():
    df = pd.DataFrame(np.ones((3, 128))).assign(src=[5, 5, 9], dst=[9, 3, 1])
    edges = df.renumber().edges
    edges["extra"] = 2  # pandas warns here of a frame in over 100 blocks, which fails the test
    pd.testing.assert_frame_equal(edges.iloc[:, :128], df.iloc[:, :128])

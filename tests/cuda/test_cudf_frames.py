"""cuDF frames against pandas frames: on host memory, and on a GPU where there is one."""

import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.frames import cudf_frames, open_frame, read_numbers, to_gpu
from tests.samples import ORDERS, SCHEMA, random_sample, random_typed_sample

WORDS = np.array(["b", "a", "", "é", "B", "10", "9", "<i>"], object)


def assert_same_frame(ours, expected):
    """Compare as Python values, since cuDF has dtypes of its own for strings and categories."""
    assert type(ours).__module__.startswith("cudf")
    assert ours.to_pandas().to_dict("split") == expected.to_dict("split")


def assert_like_pandas(cudf, df, **options):
    frame = cudf.DataFrame(df)
    on_device = {k: cudf.DataFrame(v) for k, v in options.items() if isinstance(v, pd.DataFrame)}
    ours, expected = cr.renumber(frame, **{**options, **on_device}), cr.renumber(df, **options)
    assert ours.engine == "cuda"
    assert_same_frame(ours.edges, expected.edges)
    assert_same_frame(ours.renumber_map, expected.renumber_map)
    assert_same_frame(ours.restore(), df)
    assert_same_frame(frame, df)
    assert ours.edges["src"].dtype == np.int32
    assert ours.restore()["src"].dtype == frame["src"].dtype
    assert ours.batch_ids.tolist() == expected.batch_ids.tolist()
    if "schema" not in options:
        for one, other in zip(ours, expected, strict=True):
            assert_same_frame(one.edges, other.edges)
    return ours, expected


@pytest.mark.parametrize("layout", ["grouped", "shuffled"])
@pytest.mark.parametrize("order", ORDERS)
def test_any_index_and_other_columns(cudf, order, layout):
    df, _ = random_sample(np.random.default_rng(0), layout=layout)
    df.index = df.index % 7
    df["note"] = "x"
    seeds = pd.DataFrame({"batch_id": [2, 0, 9, 0], "vertex": [3, 1, 4, 1]})
    assert_like_pandas(cudf, df, seeds=seeds, order=order, check=False)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "Int64", "float64", "category"])
@pytest.mark.parametrize("rows", [0, 30])
def test_dtypes(cudf, dtype, rows):
    df, _ = random_sample(np.random.default_rng(1), rows=rows)
    assert_like_pandas(cudf, df.astype(dict.fromkeys(["src", "dst", "hop", "batch_id"], dtype)))


@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize("order", ["stable", "sorted"])
def test_strings(cudf, order, categorical):
    rng = np.random.default_rng(2)
    df, seeds = random_sample(rng, pool=WORDS, batches=WORDS[:3], layout="shuffled")
    df = df.astype({"src": "category", "batch_id": "category"}) if categorical else df
    seeds = {**seeds, "z": ["new"]}
    ours, expected = assert_like_pandas(cudf, df, seeds=seeds, order=order, check=False)
    assert ours[0].vertices.to_arrow().to_pylist() == expected[0].vertices.tolist()


def test_edge_types_by_name(cudf):
    df, seeds = random_typed_sample(np.random.default_rng(3))
    df["edge_type"] = [":".join(SCHEMA.edge_types[kind]) for kind in df["edge_type"]]
    assert_like_pandas(cudf, df, seeds=seeds, schema=SCHEMA, check=False)


@pytest.mark.parametrize("pool", [None, WORDS])
def test_vertex_hops(cudf, pool):
    df, seeds = random_sample(np.random.default_rng(4), pool=pool, layout="shuffled")
    expected = cr.vertex_hops(df, seeds=seeds, check=False)
    assert_same_frame(cr.vertex_hops(cudf.DataFrame(df), seeds=seeds, check=False), expected)


@pytest.mark.parametrize(
    ("src", "message"),
    [
        ([2**60 + 1, None], "'src' has a null at row 1"),
        (["a", None], "'src' has a null at row 1"),
        ([True, False], "'src' has dtype bool"),
        (["a", "b"], "holds strings, but"),
    ],
)
def test_bad_columns(cudf, src, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.renumber(cudf.DataFrame.from_arrow(pa.table({"src": src, "dst": [1, 2]})))


BUYS = ("user", "buys", "item")
EDITED = {
    "input": lambda frame, result: frame,
    "edges": lambda frame, result: result.edges,
    "map": lambda frame, result: result.renumber_map,
    "restored": lambda frame, result: result.restore(),
    "batch": lambda frame, result: result[0].edges[BUYS],
}


@pytest.mark.parametrize("edited", EDITED)
def test_editing_a_frame_in_place_changes_nothing_else(cudf, edited):
    df = pd.DataFrame({"src": [5, 5], "dst": [6, 7], "hop": 0, "batch_id": 3, "w": [1, 2]})
    df["edge_type"], schema = np.int32(0), cr.Schema(["user", "item"], [BUYS, "user:knows:user"])
    frame, expected = cudf.DataFrame(df), cr.renumber(df, schema=schema)
    result = cr.renumber(frame, schema=schema)
    target = EDITED[edited](frame, result)
    for name in target.columns.difference(["vertex_type"]):
        target.loc[0:1, name] = 99
        assert target[name].iloc[0] == 99
    if edited != "input":
        assert_same_frame(frame, df)
    assert (result.src.tolist(), result.vertices.tolist()) == ([0, 0], [5, 6, 7])
    assert_same_frame(result.restore(), df)
    assert_same_frame(result[:1][0].edges[BUYS], expected.edges)
    assert result[:1][0].dst[BUYS].tolist() == [0, 1]


def test_an_older_release_gets_one_warning(cudf, monkeypatch):
    frame = cudf.DataFrame({"src": [5], "dst": [6]})
    monkeypatch.setattr(cudf, "__version__", "25.12.00")
    cudf_frames._check_release.cache_clear()
    with pytest.warns(cr.RenumberWarning, match="cuDF 25.12.00 is older than 26.02") as given:
        assert [len(frame.renumber().renumber_map) for _ in range(2)] == [2, 2]
    assert len(given) == 1


NUMBERS = {
    "integers": (pa.array([3, None]), [3, np.nan]),
    "booleans": (pa.array([True, None]), [1, np.nan]),
    "floats": (pa.array([np.nan, None], pa.float32()), np.float32([np.nan, np.nan])),
    "large integers": (pa.array([2**60 + 1, 2**60 + 3]), [2**60 + 1, 2**60 + 3]),
    "large integers beside a null": (pa.array([-(2**53) - 1, None]), None),
    "categories": (pa.array([2**60 + 1, 4]).dictionary_encode(), [2**60 + 1, 4]),
    "categories beside a null": (pa.array([7, None]).dictionary_encode(), [7, np.nan]),
    "large categories beside a null": (pa.array([2**60 + 1, None]).dictionary_encode(), None),
    "categories of text": (pa.array(["1", "2"]).dictionary_encode(), None),
}


@pytest.mark.parametrize("kind", NUMBERS)
def test_numbers_are_read_exactly_or_not_at_all(cudf, kind):
    column, expected = NUMBERS[kind]
    frame = cudf.DataFrame.from_arrow(pa.table({"a": column}))
    if expected is None:
        assert read_numbers(frame["a"]) is read_numbers(frame) is None
    else:
        np.testing.assert_array_equal(read_numbers(frame["a"]).get(), expected, strict=True)
        np.testing.assert_array_equal(read_numbers(frame).get()[:, 0], expected, strict=True)


def test_a_frame_goes_to_the_host_and_back_unchanged(cudf):
    columns = {"i": [2**60 + 1, None, 0], "f": [np.nan, None, 1], "n": [np.nan, 0, 1]}
    table = pa.table({**columns, "b": [True, None, False], "s": ["a", None, ""]})
    library, frame = open_frame(cudf.DataFrame.from_arrow(table))
    frame.index = [4, 4, 1]
    _, back = to_gpu(library.to_pandas(frame), ["i", "f", "b"])
    assert back.dtypes.to_dict() == frame.dtypes.to_dict()
    assert repr(back.to_arrow(False).to_pydict()) == repr(table.to_pydict())


def test_pickling(cudf):
    df, seeds = random_sample(np.random.default_rng(5), pool=WORDS)
    result = pickle.loads(pickle.dumps(cr.renumber(cudf.DataFrame(df), seeds=seeds, check=False)))
    assert_same_frame(result.restore(), df)


def test_edge_columns_reach_the_blocks_on_the_device(cudf, cp):
    table = pa.table({"src": [5, 5], "dst": [6, 7], "w": [0.5, 2], "t": [3, None], "s": ["a", "b"]})
    (block,) = cr.renumber(cudf.DataFrame.from_arrow(table))[0].blocks(layers="per_hop")
    assert isinstance(block.edge_columns["w"], cp.ndarray)
    np.testing.assert_array_equal(block.edge_columns["t"].get(), [3, np.nan])


@pytest.mark.parametrize("dtype", ["float32", "Float32", "Int64", "int64[pyarrow]"])
@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_frame_of_features(cudf, dtype, names):
    df = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]}, dtype=dtype)[list(names)]
    matrix = read_numbers(cudf.DataFrame(df))
    assert matrix.dtype == dtype.lower().removesuffix("[pyarrow]")
    assert matrix.tolist() == df.to_numpy().tolist()


def test_a_frame_of_features_with_nulls(cudf):
    frame = cudf.DataFrame.from_arrow(pa.table({"a": [1, None], "b": [True, False]}))
    np.testing.assert_array_equal(read_numbers(frame).get(), [[1, 1], [np.nan, 0]])


def test_a_stored_result_keeps_large_integers_beside_nulls(cudf, tmp_path):
    pytest.importorskip("fsspec")
    table = pa.table({"src": [5, 5], "dst": [6, 7], "time": [2**60 + 1, None]})
    cr.renumber(cudf.DataFrame.from_arrow(table)).to_parquet(tmp_path / "out")
    edges = cr.read_parquet(tmp_path / "out", device="cuda").edges
    assert isinstance(edges, cudf.DataFrame)
    assert edges["time"].to_pandas(nullable=True).tolist() == [2**60 + 1, pd.NA]


def test_cudf_takes_its_turn_with_the_callers_stream(strict, host_cudf):
    frame = host_cudf.DataFrame(random_sample(np.random.default_rng(6), pool=WORDS)[0])
    strict.log.reset()
    with strict.cuda.Stream(non_blocking=True) as stream:
        assert len(cr.renumber(frame).renumber_map)
    steps = strict.log.steps
    assert {pointer for pointer, what in steps if what == "cuDF"} == {0}
    assert {pointer for pointer, _ in steps} == {0, stream.ptr}
    for (before, _), (pointer, what) in pairwise(steps):
        assert pointer == before or what == f"wait for {before}"

"""`x` and `y` as frames keyed by vertex ID."""

import pickle
from itertools import product
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.interop import features, keyed_frames
from cugraph_renumber.interop.features import Features, read_tables
from cugraph_renumber.interop.gathering import take_rows

pytestmark = pytest.mark.usefixtures("pyg")

KINDS = {
    "integers": lambda i: i * 10**15 - 3,
    "strings": "v{}".format,
    "UUIDs": lambda i: UUID(int=i),
}
HOLDERS = {
    "column": lambda df: df,
    "index": lambda df: df.set_index("vertex").rename_axis("paper"),
    "bare index": lambda df: df.set_index("vertex").rename_axis(None),
    "pyarrow": lambda df: pa.table(df.rename(columns={"vertex": "Node ID"}).to_dict("list")),
}
BATCH = cr.renumber_arrays([4, 4], [1, 3])[0]


def nodes(key=int):
    order = [3, 0, 4, 1, 2]
    columns = {"a": np.float32(order), "b": [np.float32([i, -i]) for i in order]}
    return pd.DataFrame({"vertex": list(map(key, order)), **columns})


@pytest.mark.parametrize(
    ("kind", "holder"),
    [each for each in product(KINDS, HOLDERS) if each != ("integers", "bare index")],
)
def test_rows_are_found_by_key(kind, holder):
    key, hold = KINDS[kind], HOLDERS[holder]
    rows = pd.DataFrame({"src": [key(4)] * 2, "dst": [key(1), key(3)], "batch_id": 0})
    full, empty = rows.renumber(seeds={0: [key(4)], 1: []})
    x, y = hold(nodes(key)), hold(nodes(key)[["vertex", "a"]])
    prepared = pickle.loads(pickle.dumps((Features(x, "x", None), Features(y, "y", None))))
    for tables in ((x, y), prepared):
        data = full.to_pyg(*tables)
        assert data.x.tolist() == [[4, 4, -4], [1, 1, -1], [3, 3, -3]]
        assert data.y.tolist() == [4, 1, 3]
        nothing = empty.to_pyg(*tables)
        assert (nothing.x.shape, nothing.x.dtype, nothing.y.shape) == ((0, 3), data.x.dtype, (0,))


def test_a_series_and_a_lone_column(torch):
    table = nodes().set_index("vertex")
    data = BATCH.to_pyg(table[["a"]], table["a"].astype(int))
    assert (data.x.shape, data.x.dtype, data.y.dtype) == ((3, 1), torch.float32, torch.int64)


def test_each_type_has_its_own_keys():
    schema = cr.Schema(["user", "item"], ["user:likes:item"])
    batch = pd.DataFrame({"src": "ann", "dst": [1, 3]}).renumber(schema=schema)[0]
    users = pa.table({"user_id": ["bob", "ann"], "age": [30, 40]})
    data = batch.to_pyg({"user": users, "item": nodes()}, {"item": np.arange(4)})
    assert data["user"].x.tolist() == [[40]] and data["item"].x[:, 0].tolist() == [1, 3]
    assert data["item"].y.tolist() == [1, 3]


def test_frames_are_keyed_by_the_ids_of_the_sample_where_those_are_global():
    schema = cr.Schema(["user", "item"], ["user:likes:item"], type_offsets=[0, 2, 5])
    batch = cr.renumber_arrays([1, 1], [4, 2], schema=schema)[0]
    for x in (nodes(), {"item": nodes()}):
        assert batch.to_pyg(x)["item"].x[:, 0].tolist() == [4, 2]


def test_keys_are_indexed_once_and_changes_are_seen(monkeypatch):
    indexed, index = [], keyed_frames.KeyIndex
    monkeypatch.setattr(keyed_frames, "KeyIndex", lambda *given: indexed.append(1) or index(*given))
    x = nodes()[["vertex", "a"]].copy()
    assert [BATCH.to_pyg(y=x).y.tolist() for _ in range(3)] == [[4, 1, 3]] * 3
    x["a"] *= 2
    assert BATCH.to_pyg(y=x).y.tolist() == [8, 2, 6] and len(indexed) == 1
    x["vertex"], x["a"] = x["vertex"].to_numpy()[::-1].copy(), x["a"].to_numpy()[::-1].copy()
    assert BATCH.to_pyg(y=x).y.tolist() == [8, 2, 6] and len(indexed) == 2
    x["a"] = np.arange(5)
    assert not BATCH.to_pyg(y=x).y.is_floating_point()
    key = id(x)
    del x
    assert key not in features._layouts


def test_a_null_outside_the_batch_still_makes_floats(torch):
    y = pa.table({"id": [1, 3, 4, 9], "label": [1, 0, 2, None]})
    assert BATCH.to_pyg(y=y).y.dtype == torch.float64


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (nodes()[1:], "x has no row for vertex 3, and lacks 1 of"),
        (nodes(str), "no row for vertex 4.*Its keys are like '3'"),
        (nodes()[:0].drop(columns="b"), "no row for vertex 4.*It is empty"),
        (nodes().iloc[[0, 1, 0]], "vertex 3 more than once"),
        (nodes().assign(name="n"), "Column 'name' of x must hold numbers"),
        (nodes().assign(id=0), r"Any of \['vertex', 'id'\]"),
        (nodes()[["vertex"]], "needs columns of values"),
        (nodes().rename(columns={"vertex": "paper"}), "x has no key"),
        (nodes()["a"], "x has no key"),
        (nodes().sort_values("a")[["a"]], "unnamed index may be only row numbers"),
        (nodes().set_index("vertex").rename_axis(None), "unnamed index may be only row numbers"),
        (pa.table({"a": [0, 10, 20, 30, 40]}), "x has no key"),
        ([0, 1, 2, 3, 4], "not this list"),
        (np.array(list("abcde")), "x must hold numbers"),
    ],
)
def test_mistakes_are_named(x, message):
    with pytest.raises(cr.RenumberError, match=message):
        BATCH.to_pyg(x)


def test_a_negative_id_does_not_pass_for_a_huge_key():
    x = pa.table({"id": pa.array([2**64 - 1], pa.uint64()), "a": [1.0]})
    with pytest.raises(cr.RenumberError, match="no row for vertex -1"):
        cr.renumber_arrays([-1], [-1])[0].to_pyg(x)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "bool"])
def test_many_rows_of_a_tensor(torch, dtype):
    x = (torch.rand(5, 2**20, 2) * 2).floor().to(getattr(torch, dtype))
    assert BATCH.to_pyg(x).x.equal(x[[4, 1, 3]])


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
def test_sparse_features_stay_sparse(torch):
    sparse, dense = pytest.importorskip("scipy.sparse"), torch.eye(5)
    matrices = (make(dense.numpy()) for make in (sparse.csr_matrix, sparse.dok_array))
    for x in (dense.to_sparse(), dense.to_sparse_csr(), *matrices):
        taken = BATCH.to_pyg(x).x
        assert taken.layout != torch.strided and taken.to_dense().equal(dense[[4, 1, 3]])


@pytest.mark.parametrize("holder", ["frame", "prepared Arrow", "array", "tensor"])
@pytest.mark.parametrize(
    ("dtype", "wanted"),
    [
        ("int32", [1, 0, -100]),
        ("uint8", [1, 0, -100]),
        ("float32", [1, 0, np.nan]),
        ("bool", [1, 0, np.nan]),
    ],
)
def test_labels_need_cover_only_the_seeds(torch, holder, dtype, wanted):
    labels = np.array([0, 1], dtype)
    frame = pd.DataFrame({"vertex": [0, 1], "label": labels})
    y = {
        "frame": frame,
        "prepared Arrow": Features(pa.table(frame), "y", None),
        "array": labels,
        "tensor": torch.tensor(labels),
    }[holder]
    for seeds in ([1, 0], None):
        batch = cr.renumber_arrays([1, 0], [7, 7], seeds=seeds)[0]
        np.testing.assert_array_equal(batch.to_pyg(y=y).y, wanted)
    with pytest.raises(cr.RenumberError, match=r"y has (no row for vertex|2 rows.* row) 7"):
        cr.renumber_arrays([1, 0], [7, 7], seeds=[1, 0, 7])[0].to_pyg(y=y)


def test_tables_in_a_graphs_order(torch):
    array = np.arange(5.0)
    (by_id,), (keyed,) = read_tables(array, "x", None), read_tables(nodes(str), "x", None)
    assert by_id.keys is None and keyed.keys.tolist() == list("30412")
    assert by_id.in_order(5).table is by_id.in_order(np.arange(5)).table is array
    assert keyed.in_order(keyed.keys).table is keyed.values
    assert keyed.in_order(np.array(["1", "4"], object)).table[:, 0].tolist() == [1, 4]
    reordered = by_id.in_order(np.array([4, 2])).table
    array += 10
    assert take_rows(reordered, np.array([1, 0]), "x").tolist() == [12, 14]
    labels, labelled = by_id.in_order(np.array([9, 2]), labels=True)
    assert np.isnan(labels[0]) and labels[1] == 12 and labelled.tolist() == [False, True]
    with pytest.raises(cr.RenumberError, match="needs row 5"):
        by_id.in_order(6)
    with pytest.raises(cr.RenumberError, match="no row for vertex '9'"):
        keyed.in_order(np.array(["9"], object))


def test_row_numbers_that_arrow_kept_are_no_feature():
    x = pa.table(nodes()[["vertex", "a"]].sort_values("a"))
    assert x.num_columns == 3 and BATCH.to_pyg(x).x.tolist() == [[4], [1], [3]]


def test_a_dask_frame_is_keyed_too():
    dd = pytest.importorskip("dask.dataframe")
    x = dd.from_pandas(nodes()[["vertex", "a"]], npartitions=2)
    assert BATCH.to_pyg(x).x.tolist() == [[4], [1], [3]]


def test_the_row_numbers_that_dask_stores_are_neither_key_nor_feature():
    nodes = pd.DataFrame({"paper": [4, 3, 2, 1, 0], "f": [4.0, 3, 2, 1, 0]})
    nodes = nodes.rename_axis("__null_dask_index__")  # as pandas reads dask's Parquet files
    with pytest.raises(cr.RenumberError, match="no key"):
        BATCH.to_pyg(nodes)
    nodes = nodes.rename(columns={"paper": "vertex"})
    for x in (nodes, pa.table(nodes.reset_index())):
        assert BATCH.to_pyg(x).x.tolist() == [[4], [1], [3]]

"""`x` and `y` as frames keyed by vertex ID."""

import pickle
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.interop import features
from cugraph_renumber.interop.features import Features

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


@pytest.mark.filterwarnings("ignore:The index of . is taken")
@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("kind", KINDS)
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
    indexed, index = [], features._Keys
    monkeypatch.setattr(features, "_Keys", lambda *given: indexed.append(1) or index(*given))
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
    assert key not in features._indexed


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
        (nodes().rename(columns={"vertex": "paper"}), "not DataFrame, unless that is keyed"),
        (nodes()["a"], "not Series, unless that is keyed"),
    ],
)
def test_mistakes_are_named(x, message):
    with pytest.raises(cr.RenumberError, match=message):
        BATCH.to_pyg(x)


def test_a_negative_id_does_not_pass_for_a_huge_key():
    x = pa.table({"id": pa.array([2**64 - 1], pa.uint64()), "a": [1.0]})
    with pytest.raises(cr.RenumberError, match="no row for vertex -1"):
        cr.renumber_arrays([-1], [-1])[0].to_pyg(x)


def test_a_table_without_a_key_goes_by_position():
    with pytest.warns(cr.RenumberWarning, match="row i is taken for vertex i"):
        assert BATCH.to_pyg(pa.table({"a": [0, 10, 20, 30, 40]})).x.tolist() == [[40], [10], [30]]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "bool"])
def test_many_rows_of_a_tensor(torch, dtype):
    x = (torch.rand(5, 2**20, 2) * 2).floor().to(getattr(torch, dtype))
    assert BATCH.to_pyg(x).x.equal(x[[4, 1, 3]])


def test_row_numbers_that_sorting_left_do_not_pass_for_ids_in_silence():
    x = nodes()[["vertex", "a"]].rename(columns={"vertex": "paper"}).sort_values("a")
    with pytest.warns(cr.RenumberWarning, match="index of x is taken for its vertex IDs"):
        BATCH.to_pyg(x)
    assert BATCH.to_pyg(x.set_index("paper")).x.tolist() == [[4], [1], [3]]


def test_a_dask_frame_is_keyed_too():
    dd = pytest.importorskip("dask.dataframe")
    x = dd.from_pandas(nodes()[["vertex", "a"]], npartitions=2)
    assert BATCH.to_pyg(x).x.tolist() == [[4], [1], [3]]

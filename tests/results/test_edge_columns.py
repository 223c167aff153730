"""A column has one dtype and shape in every batch, by every route."""

import json
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.results.edge_columns import merge_forms
from tests.store.arrow_types import MAKERS
from tests.store.comparing import write_parts

BIG = 2**60 + 1
SEEDS = {0: [1], 1: [1], 2: [1]}  # the last batch has no rows
# Each column's cells in batches 0, 0 and 1, and the dtype and shape of one row in any batch.
COLUMNS = {
    "vector": (pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.float32())), "float32", (2,)),
    "gaps": (pa.array([[1, 2], [3, 4], [5, None]]), "float64", (2,)),
    "ragged": (pa.array([[1, 2], [3, 4], [5]]), "object", ()),
    "lacking": (pa.array([[1, 2], [3, 4], None]), "object", ()),
    "count": (pa.array([1, 2, None], pa.int32()), "float64", ()),
    "flag": (pa.array([True, False, None]), "float64", ()),
    "large": (pa.array([1, BIG, None]), "object", ()),
    "coded": (pa.array([7, 8, 7]).dictionary_encode(), "int64", ()),
    "text": (pa.array(["a", None, "c"]), "object", ()),
    "day": (pa.array([1, 2, None], pa.date32()), "object", ()),
    "when": (pa.array([1, 2, None], pa.timestamp("us")), "datetime64[us]", ()),
}
TABLE = pa.table(
    {"src": [1, 1, 1], "dst": [2, 3, 4], "batch_id": [0, 0, 1]}
    | {name: cells for name, (cells, _, _) in COLUMNS.items()}
)
HOLDERS = {
    "pyarrow": lambda table: table,
    "backed": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "objects": lambda table: table.to_pandas(integer_object_nulls=True),
}


def columns_of(batch):
    return batch.blocks(layers="per_hop")[0].edge_columns


def assert_forms(batches):
    wanted = {name: (dtype, shape) for name, (_, dtype, shape) in COLUMNS.items()}
    assert len(batches) == 3
    for columns in map(columns_of, batches):
        assert {name: (str(a.dtype), a.shape[1:]) for name, a in columns.items()} == wanted
    first, second = map(columns_of, batches[:2])
    assert first["large"].tolist() == [1, BIG] and second["large"].tolist() == [None]
    assert first["count"].tolist() == [1, 2] and np.isnan(second["count"]).all()
    np.testing.assert_array_equal(second["gaps"], [[5, np.nan]])
    assert [list(cell) for cell in first["ragged"]] == [[1, 2], [3, 4]]


@pytest.mark.parametrize("holder", HOLDERS)
def test_in_memory_and_pickled(holder):
    result = cr.renumber(HOLDERS[holder](TABLE), seeds=SEEDS)
    assert_forms(list(result))
    once = [pickle.loads(pickle.dumps(batch)) for batch in result]
    assert_forms(once)
    assert_forms(pickle.loads(pickle.dumps(once)))


@pytest.mark.parametrize("holder", ["pyarrow", "backed"])
def test_stored_with_a_part_for_each_batch(holder, tmp_path):
    parts = TABLE[:2], TABLE[2:], TABLE[:0]
    results = [cr.renumber(HOLDERS[holder](p), seeds={b: [1]}) for b, p in enumerate(parts)]
    assert_forms(list(write_parts(tmp_path, results)))


def test_the_forms_of_parts_merge_into_those_of_the_whole():
    def forms(table):
        return json.loads(json.dumps(cr.renumber(table)._tables.columns.forms))

    parts = [forms(part) for part in (TABLE[:0], TABLE[2:], TABLE[:2])]
    assert merge_forms(parts) == merge_forms(parts[::-1]) == forms(TABLE) != parts[2]


@pytest.mark.parametrize("other", [[5.0, 6.0, 7.0], None])
def test_each_edge_type_has_its_own_width(other):
    rates, back, unused = ("u", "rates", "i"), ("i", "back", "u"), ("u", "unused", "u")
    rows = {"src": [1, 7, 2, 1], "dst": [7, 1, 7, 7], "edge_type": [0, 1, 0, 0]}
    df = pd.DataFrame(rows).assign(batch_id=[0, 0, 0, 1], attr=[[1, 2], other, [3, 4], [8.5, 9]])
    result = df.renumber(schema=cr.Schema(["u", "i"], [rates, back, unused]), major="dst")
    first, second = (columns_of(pickle.loads(pickle.dumps(batch))) for batch in result)
    assert first[rates]["attr"].tolist() == [[1, 2], [3, 4]] and first[rates]["attr"].dtype == float
    assert second[rates]["attr"].tolist() == [[8.5, 9]] and first[unused] == {}
    if other is None:
        assert first[back] == second[back] == {}
    else:
        assert first[back]["attr"].tolist() == [other] and second[back]["attr"].shape == (0, 3)


def test_columns_of_the_seeds():
    seeds = {"batch_id": [1, 0, 1], "vertex": [4, 1, 1], "time": [30, 10, None]}
    seeds = pa.table(seeds | {"vector": [[1, 2], [3, 4], [5, 6]], "note": list("abc")})
    columns = cr.renumber(TABLE, seeds=seeds)[1].seed_columns
    np.testing.assert_array_equal(columns["time"], [30.0, np.nan])
    assert columns["vector"].tolist() == [[1, 2], [5, 6]] and list(columns["note"]) == ["a", "c"]
    pairs = pd.DataFrame({"src": [1, 3], "dst": [2, 4], "label": [1, 0], "time": [7, 8]})
    columns = cr.renumber_arrays([1], [2], seeds=cr.LinkSeeds(pairs))[0].seed_columns
    assert {name: a.tolist() for name, a in columns.items()} == {"label": [1, 0], "time": [7, 8]}


@pytest.mark.parametrize("kind", MAKERS)
def test_every_arrow_type_reaches_the_blocks(kind):
    try:
        column = MAKERS[kind]()
    except AttributeError:
        pytest.skip("this Arrow lacks the type")
    table = pa.table({"src": [1] * 4, "dst": [2, 3, 4, 5], "batch_id": [0, 1, 0, 0], "c": column})
    arrays = [columns_of(batch)["c"] for batch in cr.renumber(table, seeds=SEEDS)]
    assert list(map(len, arrays)) == [3, 1, 0]
    assert len({(array.dtype, array.shape[1:]) for array in arrays}) == 1
    if kind == "string_view":
        assert arrays[0].tolist() == ["b", "a", "b"]


def test_an_empty_batch_keeps_the_shape_of_an_array():
    rows = {"src": [1], "dst": [2], "batch_id": [0], "c": np.ones((1, 2, 3))}
    empty = pickle.loads(pickle.dumps(cr.renumber(rows, seeds=SEEDS)[1]))
    assert columns_of(empty)["c"].shape == (0, 2, 3)


def test_decimal_edge_ids_are_integers_in_an_empty_batch_too():
    table = TABLE.select(range(3)).append_column("eid", pa.array(map(Decimal, [7, BIG, 9])))
    ids = [columns_of(batch)["eid"] for batch in cr.renumber(table, seeds=SEEDS)]
    assert [(a.dtype, a.tolist()) for a in ids] == [("int64", v) for v in ([7, BIG], [9], [])]


def test_floats_in_one_part_do_not_round_the_integers_of_another(tmp_path):
    parts = [{"src": [1], "dst": [2], "batch_id": [b], "c": [c]} for b, c in enumerate([BIG, 0.5])]
    stored = write_parts(tmp_path, [pd.DataFrame(part).renumber() for part in parts])
    assert [columns_of(batch)["c"].tolist() for batch in stored] == [[BIG], [0.5]]


def test_a_type_of_text_ids_beside_integers_stays_text_where_it_is_empty(tmp_path):
    schema = cr.Schema(["user", "item"], ["user:likes:item", "item:like:item"])
    df = pd.DataFrame({"src": ["ann", 7], "dst": [7, 8], "edge_type": [0, 1], "batch_id": [0, 1]})
    result = df.renumber(schema=schema)
    stored = write_parts(tmp_path, [part.renumber(schema=schema) for part in (df[:1], df[1:])])
    aligned = cr.align(stored, cr.Schema(["item", "user"], schema.edge_types))
    for batch in (result[1], pickle.loads(pickle.dumps(result[1])), stored[1], aligned[1]):
        assert {t: ids.dtype for t, ids in batch.vertices.items()} == {"user": "O", "item": "int64"}


@pytest.mark.parametrize("kind", [int, Decimal])
def test_integers_held_as_objects_in_a_pickled_empty_batch(kind):
    df = TABLE.select(range(3)).to_pandas().assign(eid=np.array([*map(kind, "789")], object))
    batches = pickle.loads(pickle.dumps(list(df.renumber(seeds=SEEDS))))
    ids = [columns_of(batch)["eid"] for batch in batches]
    assert [(a.dtype, a.tolist()) for a in ids] == [("int64", v) for v in ([7, 8], [9], [])]

"""Columns that look as if they decide the numbering are used or refused, and no others are."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.inputs.holders import refused

HOPS = [0, 0, 1, 1, 1]
FLAT = pd.DataFrame({"src": [1, 1, 2, 2, 3], "dst": [2, 3, 4, 5, 6]})
TREE = FLAT.assign(hop=HOPS)
TWICE = pd.concat([TREE, TREE], ignore_index=True)
HALVES = np.arange(10) // 5


def advice(rows, **options):
    """Return the values of `columns` that the error offers."""
    with pytest.raises(cr.RenumberError) as said:
        cr.renumber(rows, **options)
    return [option.value for option in said.value.options if option.name == "columns"]


@pytest.mark.parametrize("hold", [pd.DataFrame, pa.table, dict])
@pytest.mark.parametrize(
    ("name", "seeds"), [("Layer_ID", None), ("depth", None), ("level", [1]), ("d", [1])]
)
def test_hops(name, seeds, hold):
    rows = hold({**FLAT.to_dict("list"), name: HOPS})
    use, ignore = advice(rows, seeds=seeds)
    assert cr.renumber(rows, seeds=[1], columns=use)[0].nodes_per_hop.tolist() == [1, 2, 3]
    assert cr.renumber(rows, columns=ignore).num_hops == 1


def test_every_row_counts_and_nulls_hide_nothing():
    rows = pd.DataFrame({"src": 1, "dst": np.arange(5000), "depth": 0.0, "minibatch": "a"})
    rows.loc[4321, ["depth", "minibatch"]] = 1, "b"
    rows.loc[0, ["depth", "minibatch"]] = None
    assert advice(rows)[0] == {"hop": "depth"}
    assert advice(rows, columns={"hop": None})[0] == {"batch_id": "minibatch"}


@pytest.mark.parametrize("name", ["minibatch", "Batch No", "mb_idx", "epoch"])
@pytest.mark.parametrize("values", [HALVES, HALVES.astype(str), pd.Categorical(HALVES)])
def test_batches(name, values):
    rows = TWICE.assign(**{name: values})
    assert [len(rows.renumber(columns=columns)) for columns in advice(rows)] == [2, 1]


@pytest.mark.parametrize(("key", "columns"), [("batch_id", None), ("label", {"batch_id": "label"})])
def test_batch_ids_that_start_again_each_epoch(key, columns):
    rows = TWICE.assign(epoch=HALVES, **{key: 0}).sample(frac=1, random_state=0)
    use, ignore = advice(rows, columns=columns)
    assert rows.renumber(columns=use).batch_ids.tolist() == [(0, 0), (1, 0)]
    assert len(rows.renumber(columns=ignore)) == 1
    assert len(rows.assign(**{key: rows["epoch"] + 5}).renumber(columns=columns)) == 2


def test_subgraphs_of_seeds_are_not_merged():
    rows = pd.DataFrame({"src": [1, 2], "dst": 7, "batch_id": 0, "subgraph": [0, 1]})
    with refused("Pass disjoint='subgraph' if it holds each row's seed"):
        rows.renumber(seeds=[1, 2])
    assert rows.renumber(seeds=[1, 2], disjoint="subgraph").vertices.tolist() == [1, 2, 7, 7]
    assert rows.renumber(columns=advice(rows)[1]).vertices.tolist() == [1, 2, 7]


def test_seeds_of_several_epochs_in_one_batch():
    edges = pd.DataFrame({"src": [1], "dst": [2], "batch_id": [0]})
    seeds = pd.DataFrame({"epoch": [0, 1], "batch_id": 0, "vertex": [1, 9]})
    with refused("'epoch' of the seeds has several values in one batch"):
        cr.renumber(edges, seeds=seeds)
    for clear, columns in [
        (seeds, {"batch_id": "batch_id"}),
        (seeds.assign(epoch=[1_700_000_000, 1_700_000_001]), None),
        (seeds.assign(epoch=3), None),
    ]:
        assert cr.renumber(edges, seeds=clear, columns=columns).vertices.tolist() == [1, 9, 2]


@pytest.mark.parametrize(
    "types",
    [
        {"edge_type": "user:buys:item"},
        {"edge_type": "user__buys__item"},
        {"edge_type": "('user', 'buys', 'item')"},
        {"edge_type": [None, *["user:buys:item"] * 4]},
        {"etype": [("user", "buys", "item")] * 5},
        {"src_type": "user", "dst_type": pd.Categorical(["item"] * 5)},
        {"from_type": "user", "to_type": "item"},
        {"Target Type": ["user", "item", "item", "item", "item"]},
    ],
)
def test_types_without_a_schema(types):
    rows = TREE.assign(**types)
    with refused(r"\['item', 'user'\], but without a schema"):
        rows.renumber()
    assert len(rows.renumber(columns=advice(rows)[0]).vertices) == 6


def test_types_that_are_named_or_are_the_pairs_need_a_schema_too():
    with refused("'a' and 'b' name the vertex types"):
        TREE.assign(a=0, b=1).renumber(columns={"src_type": "a", "dst_type": "b"})
    pairs = pd.DataFrame({"src": [1], "dst": [1], "src_type": "user", "dst_type": "item"})
    with refused("of the seeds name the vertex types"):
        TREE.renumber(seeds=pairs)


ORDINARY = {
    "weight": [0.5, 1, 2, 3, 4],
    "rating": [5, 0, 0, 3, 1],
    "ts": pd.date_range("2024-01-01", periods=5),
    "features": [[0, 1]] * 5,
    "depth": [0.1, 2.5, 3, 4, 5],
    "block_number": np.arange(5) + 17_000_000,
    "level": list("aabbc"),
    "layer": 1,
    "epoch": np.arange(5) + 1_700_000_000,
    "Epochs": pd.date_range("2024-01-01", periods=5),
    "minibatch": 3,
    "batch_size": range(5),
    "Type": "Directed",
    "edge_type": [0, 1, 2, 0, 1],
    "etype": "user:follows:user",
    "relation": None,
    "src_type": pd.Categorical(["user"] * 5, ["item", "user"]),
    "dst_type": "user",
}


@pytest.mark.parametrize("rows", [FLAT, TREE])
def test_ordinary_columns_ride_along(rows):
    seeds = [1] if "hop" in rows else [1, 2, 3]
    for given in (None, seeds):
        result = rows.assign(**ORDINARY).renumber(seeds=given)
        assert result.vertices.tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("name", ["layer", "epoch", "src_type", "type", "other"])
def test_columns_that_hold_no_ids_ride_along_under_any_name(name):
    union = pa.UnionArray.from_sparse(pa.array([0] * 5, pa.int8()), [pa.array(HOPS)])
    interval = pa.array([(1, 2, 3)] * 5, pa.month_day_nano_interval())
    frames = [pa.table({**FLAT, name: c}) for c in (union, interval, [[0, 1]] * 5, [None] * 5)]
    for rows in (*frames, {**FLAT, name: np.eye(5, dtype=int)}):
        assert len(cr.renumber(rows, seeds=[1]).vertices) == 6


def test_turning_the_checks_off_settles_nothing():
    with refused("looks like hops"):
        FLAT.assign(depth=HOPS).renumber(check=False)
    with refused("looks like hops"):
        cr.vertex_hops(FLAT.assign(depth=HOPS))


def test_the_rows_that_dask_makes_up_are_no_evidence():
    dd = pytest.importorskip("dask.dataframe")
    ddf = dd.from_pandas(TREE.assign(src_type="user", dst_type="user", minibatch="x"), 1)
    local = ddf.map_partitions(lambda part: cr.renumber(part).edges)
    assert local.compute(scheduler="sync")["dst"].tolist() == [1, 2, 3, 4, 5]


def test_on_cudf(cudf):
    for rows, columns in [
        (FLAT.assign(depth=HOPS), {"hop": "depth"}),
        (TWICE.assign(epoch=HALVES, batch_id=0), {"batch_id": ["epoch", "batch_id"]}),
        (TREE.assign(edge_type="user:buys:item"), {"edge_type": None}),
        (TREE.assign(src_type="user", dst_type="item"), {"edge_type": None}),
        (FLAT.assign(d=HOPS), {"hop": "d"}),
    ]:
        assert advice(cudf.from_pandas(rows), seeds=[1])[0] == columns


@pytest.mark.parametrize("name", ["batch_key", "Batch UUID", "global_batch", "training_epoch"])
def test_longer_names_of_batches(name):
    rows = TWICE.assign(**{name: HALVES})
    assert [len(rows.renumber(columns=columns)) for columns in advice(rows)] == [2, 1]


@pytest.mark.parametrize("name", ["hop_level", "hop_distance", "gnn_layer"])
def test_longer_names_of_hops(name):
    assert advice(FLAT.assign(**{name: HOPS})) == [{"hop": name}, {"hop": None}]


@pytest.mark.parametrize(
    ("name", "rows"), [("epoch", TREE.assign(batch_id=0)), ("minibatch", TREE), ("depth", FLAT)]
)
def test_the_keys_of_concat_are_not_passed_over(name, rows):
    joined = pd.concat({0: rows, 1: rows}, names=[name])
    (ignore,) = advice(joined)
    assert len(joined.renumber(columns=ignore)) == 1

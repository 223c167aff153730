"""The shared host code on device-resident input, against the CPU engine."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.engines.cuda import waves
from cugraph_renumber.engines.cuda.driver import CudaEngine
from tests.cuda.comparing import (
    assert_same,
    assert_same_batch,
    assert_same_result,
    columns_of,
    renumber_both,
    upload,
)
from tests.samples import (
    INTEGER_DTYPES,
    LAYOUTS,
    ORDERS,
    SCHEMA,
    id_pool,
    random_sample,
    random_typed_sample,
)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("cramped", [False, True])
def test_orders_and_layouts(cp, order, layout, cramped, monkeypatch):
    if cramped:  # several waves, and more runs than come back in the first copy
        monkeypatch.setenv(waves.SCRATCH_VARIABLE, "0.001")
        monkeypatch.setattr(CudaEngine, "expected_runs", 2)
    for seed, rows in enumerate([0, 0, 1, 9, 90, 90]):
        rng = np.random.default_rng(seed)
        df, seeds = random_sample(rng, rows=rows, batches=(-5, 3, 10**18, 7, 8), layout=layout)
        options = {"seeds": seeds if seed else None, "major": ["src", "dst"][seed % 2]}
        ours, expected = renumber_both(cp, df, order=order, **options)
        assert ours.engine == "cuda"
        assert_same_result(ours, expected, cp)


@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
@pytest.mark.parametrize("layout", ["grouped", "shuffled"])
def test_every_dtype_in_every_column(cp, dtype, layout, monkeypatch):
    monkeypatch.setattr(CudaEngine, "expected_runs", 2)
    rng = np.random.default_rng(1)
    batches = np.unique(id_pool(rng, dtype, 5))
    df, seeds = random_sample(rng, pool=id_pool(rng, dtype, 15), batches=batches, layout=layout)
    df["batch_id"] = np.sort(rng.choice(batches, len(df))) if layout == "grouped" else df.batch_id
    df["hop"] = (df["hop"] * min(np.iinfo(dtype).max // 2, 120)).astype(dtype)
    assert_same_result(*renumber_both(cp, df, seeds=seeds, order="sorted"), cp)


@pytest.mark.parametrize("absent", [["hop"], ["batch_id"], ["hop", "batch_id"]])
@pytest.mark.parametrize("layout", ["grouped", "shuffled"])
def test_absent_columns(cp, absent, layout):
    df, _ = random_sample(np.random.default_rng(0), layout=layout)
    assert_same_result(*renumber_both(cp, df.drop(columns=absent)), cp)


@pytest.mark.parametrize("dtype", [None, "int16", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("order", ORDERS)
def test_typed(cp, order, dtype):
    rng = np.random.default_rng(4)
    for layout, rows in (("grouped", 40), ("shuffled", 40), ("grouped", 0)):
        pool = dtype and id_pool(rng, dtype, 10)
        df, seeds = random_typed_sample(rng, pool=pool, layout=layout, rows=rows)
        df["edge_type"] = df["edge_type"].astype(dtype or "int8")
        assert_same_result(*renumber_both(cp, df, seeds=seeds, schema=SCHEMA, order=order), cp)


def test_typed_with_global_ids(cp):
    schema = cr.Schema(["a", "b"], ["a:to:b", "b:to:a"], type_offsets=[0, 10, 20])
    df = pd.DataFrame({"src": [1, 12], "dst": [12, 3], "hop": [0, 1], "edge_type": [0, 1]})
    assert_same_result(*renumber_both(cp, df, seeds=[1], schema=schema), cp)
    with pytest.raises(cr.RenumberError, match="vertex 4 at row 1"):
        cr.renumber(upload(cp, columns_of(df.assign(src=[1, 4]))), schema=schema)


@pytest.mark.parametrize("dtype", [None, "int64"])
@pytest.mark.parametrize("order", ORDERS)
def test_disjoint(cp, order, dtype):
    rng = np.random.default_rng(5)
    pool = id_pool(rng, dtype, 6) if dtype else np.arange(6)
    df, _ = random_sample(rng, pool=pool, layout="shuffled")
    df["tree"] = rng.integers(0, 3, len(df))
    seeds = {b: pool[[1, 1, 4]].tolist() for b in range(3)}
    ours, expected = renumber_both(cp, df, seeds=seeds, disjoint="tree", order=order)
    assert_same_result(ours, expected, cp)
    assert_same(ours[0].subgraph, expected[0].subgraph, cp)


@pytest.mark.parametrize("order", ["given", "sorted"])
def test_link_seeds_on_the_device(cp, order):
    df, _ = random_sample(np.random.default_rng(6), batches=(0,))
    pairs = np.array([[9, 2, 30], [4, 9, 2]])
    seeds = cr.LinkSeeds(cp.asarray(pairs), order)
    ours = cr.renumber(upload(cp, columns_of(df)), seeds=seeds, check=False)
    expected = cr.renumber(columns_of(df), seeds=cr.LinkSeeds(pairs, order), check=False)
    assert_same_result(ours, expected, cp)
    assert_same(ours[0].edge_label_index, expected[0].edge_label_index, cp)


def test_strided_float_and_mixed_width_columns(cp):
    pairs = np.array([[5, 8], [5, 9], [8, 5], [9, 7]])
    hop, batch = np.array([0.0, 0, 1, 1]), np.zeros(8, np.int16)
    expected = cr.renumber_arrays(pairs[:, 0], pairs.astype(np.int32)[:, 1], hop, batch[::2])
    src, dst = cp.asarray(pairs)[:, 0], cp.asarray(pairs.astype(np.int32))[:, 1]
    ours = cr.renumber_arrays(src, dst, cp.asarray(hop), cp.asarray(batch)[::2])
    assert_same_result(ours, expected, cp)


def test_a_run_of_equal_keys_ends_with_its_batch(cp):
    ids = np.full(300, 7)
    df = pd.DataFrame({"src": ids, "dst": ids, "batch_id": np.arange(300) // 101})
    ours, expected = renumber_both(cp, df, seeds={1: [7, 7], 2: [3, 7]})
    assert ours.vertices.tolist() == [7, 7, 3, 7]
    assert_same_result(ours, expected, cp)


@pytest.mark.parametrize("layout", ["grouped", "shuffled"])
def test_arrays_come_back_on_their_own_side_whichever_engine_runs(cp, layout):
    df, seeds = random_typed_sample(np.random.default_rng(7), layout=layout)
    ours, expected = renumber_both(cp, df, "cpu", seeds=seeds, schema=SCHEMA)
    assert_same_result(ours, expected, cp)
    ours = cr.renumber(columns_of(df), engine="cuda", seeds=seeds, schema=SCHEMA, check=False)
    assert_same_result(ours, expected, np)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_stay_on_the_device(cp, duplicate):
    df, seeds = random_typed_sample(np.random.default_rng(8), layout="shuffled")
    ours, expected = renumber_both(cp, df, seeds=seeds, schema=SCHEMA)
    assert_same_result(duplicate(ours), expected, cp)
    assert_same_batch(duplicate(ours[0]), expected[0], cp)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hop": [0, -1]}, "-1 at row 1"),
        ({"hop": [0, 10**9]}, "1000000000 at row 1"),
        ({"src": [1.0, np.nan]}, "null at row 1"),
        ({"dst": [1.5, 2]}, "1.5 at row 0"),
    ],
)
def test_bad_input_names_the_row(cp, change, message):
    df = pd.DataFrame({"src": [1, 2], "dst": [3, 4], **change})
    with pytest.raises(cr.RenumberError, match=message):
        cr.renumber(upload(cp, columns_of(df)))

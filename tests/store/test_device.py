"""Writing from the device and reading onto it: on host memory, and on a GPU."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.core import runtime
from tests import samples
from tests.cuda.device import stand_in
from tests.store.comparing import assert_same_result, write_parts


@pytest.mark.parametrize("order", samples.ORDERS)
def test_arrays_on_the_stand_in(tmp_path, order):
    df, _ = samples.random_typed_sample(np.random.default_rng(0), rows=12, layout="shuffled")
    df["batch_id"] = np.arange(12) // 6
    options = {"schema": samples.SCHEMA, "order": order, "check": False}
    seeds = {0: {"user": [3]}, 1: {"item": [4]}}
    expected = cr.renumber({n: c.to_numpy() for n, c in df.items()}, seeds=seeds, **options)
    with stand_in() as cp:
        halves = [
            cr.renumber(
                {name: cp.asarray(column.to_numpy()) for name, column in rows.items()},
                seeds={batch: seeds[batch]},
                **options,
            )
            for batch, rows in df.groupby("batch_id")
        ]
        write_parts(tmp_path, halves)
        stored = cr.read_parquet(tmp_path, device="cuda")
        assert stored.engine == "cuda"
        for name in ("src", "dst", "vertices"):
            assert getattr(stored, name).get().tolist() == getattr(expected, name).tolist()
        for name in ("src", "vertices", "seed_index"):
            for key, array in getattr(stored[1], name).items():
                assert array.get().tolist() == getattr(expected[1], name)[key].tolist()
    assert cr.read_parquet(tmp_path).edges["weight"].tolist() == df["weight"].tolist()


def test_no_gpu_is_said_at_once(tmp_path):
    if runtime.SIMULATED or not runtime.why_no_gpu():
        pytest.skip("there is a GPU, or its simulator")
    cr.renumber_arrays([1], [2]).to_parquet(tmp_path)
    with pytest.raises(cr.RenumberError, match="needs an NVIDIA GPU"):
        cr.read_parquet(tmp_path, device="cuda")


@pytest.mark.parametrize("pool", [None, np.array(list("abcdef"), object)], ids=["ints", "strings"])
def test_cudf(cudf, tmp_path, pool):
    df, seeds = samples.random_sample(np.random.default_rng(0), pool=pool, layout="shuffled")
    cudf.DataFrame(df).renumber(seeds=seeds, check=False).to_parquet(tmp_path)
    expected = df.renumber(seeds=seeds, check=False, engine="cuda")
    assert_same_result(cr.read_parquet(tmp_path), expected)
    stored = cr.read_parquet(tmp_path, device="cuda")
    pd.testing.assert_frame_equal(stored.restore().to_pandas(), df)
    assert stored[0].src.get().tolist() == expected[0].src.tolist()
    plain = cudf.read_parquet(str(tmp_path / "renumber_map")).to_pandas()
    pd.testing.assert_frame_equal(plain, expected.renumber_map)


def test_cudf_keeps_its_dtypes_and_nan_apart_from_null(cudf, tmp_path):
    columns = {
        "big": pa.array([2**60 + 1, None, 3]),
        "flag": pa.array([True, None, False]),
        "both": pa.array([float("nan"), None, 1.0]),
        "nan": pa.array([float("nan"), 2.0, 1.0], pa.float32()),
    }
    table = pa.table({"src": [1, 2, 3], "dst": [2, 3, 4], "batch_id": [0, 0, 1], **columns})
    df = cudf.DataFrame.from_arrow(table)
    df.renumber().to_parquet(tmp_path / "whole")
    write_parts(tmp_path / "parts", [df[:2].renumber(), df[2:].renumber()])
    for name in ("whole", "parts"):
        stored = cr.read_parquet(tmp_path / name, device="cuda")
        for back, given in ((stored.restore(), df), (stored[1].edges, df[2:])):
            for column in columns:
                assert back[column].dtype == df[column].dtype
                got, wanted = (repr(f[column].to_arrow().to_pylist()) for f in (back, given))
                assert got == wanted
    assert cr.read_parquet(tmp_path / "whole").edges["big"].tolist() == [2**60 + 1, pd.NA, 3]

"""cudf.pandas proxies. These run in `RAPIDS_NO_INITIALIZE=1 pytest -p cudf.pandas`, or skip."""

import sys

import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.core import runtime

proxies = sys.modules.get("cudf.pandas")
pytestmark = pytest.mark.skipif(not getattr(proxies, "LOADED", False), reason="no -p cudf.pandas")


@pytest.fixture
def df():
    return pd.DataFrame({"src": [0, 5, 5], "dst": [7, 8, 9], "hop": [1, 0, 2]}, index=[4, 4, 1])


def assert_renumbers(df, engine):
    for seeds in (
        None,
        df["src"].to_numpy()[1:],
        df["src"].iloc[1:],
        pd.DataFrame({"vertex": [5]}),
    ):
        result = df.renumber(seeds=seeds)
        assert result.engine == engine
        frames = result.edges, result.renumber_map, result.restore(), df.renumber.vertex_hops()
        assert all(map(proxies.is_proxy_object, frames))
        assert result.edges["src"].to_numpy().tolist() == [1, 0, 0]
        assert result[0].vertices.tolist() == [5, 0, 8, 7, 9]
        assert result.restore().equals(df)


def test_proxies_run_on_the_device(cudf, df):
    assert_renumbers(df, "cuda")


def test_without_a_gpu_proxies_run_on_the_host(df):
    if not runtime.why_no_gpu():
        pytest.skip("there is a GPU")
    assert_renumbers(df, "cpu")


def test_the_store(cudf, tmp_path):
    df = pd.DataFrame({"src": ["a", "b"], "dst": ["b", "c"], "n": pd.array([1, None], "Int64")})
    df["kind"] = df["src"].astype("category")
    df["at"] = pd.to_datetime(["2020-01-01", "2021-01-01"]).tz_localize("UTC")
    df.renumber().to_parquet(tmp_path / "out")
    assert cr.read_parquet(tmp_path / "out").restore().equals(df)

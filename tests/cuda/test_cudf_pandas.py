"""cudf.pandas proxies, which must be installed before pandas is imported.

Run `python -m pytest -p tests.cuda.host_cudf.proxies` on this file, or `-p cudf.pandas` on a GPU.
"""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.core import runtime
from cugraph_renumber.tools.description import describe
from tests.cuda.test_cudf_features import every_case, held, listed, values

proxies = sys.modules.get("cudf.pandas")
pytestmark = pytest.mark.skipif(not getattr(proxies, "LOADED", False), reason="no cudf.pandas")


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


def test_without_a_gpu_proxies_run_on_the_host(cudf, df, monkeypatch):
    monkeypatch.setattr(runtime, "why_no_gpu", lambda: "there is none")
    assert_renumbers(df, "cpu")


NOT_IN_CUDF = {"float16": np.ones(3, np.float16), "mixed": ["a", 1, 2.5], "wide": [2**70, 1, 2]}


@pytest.mark.parametrize("kind", NOT_IN_CUDF)
def test_a_column_that_cudf_cannot_hold_keeps_the_frame_on_the_host(cudf, df, kind):
    df["extra"] = NOT_IN_CUDF[kind]
    assert_renumbers(df, "cpu")
    for engine in ("cpu", "cuda"):
        result = df.renumber(engine=engine)
        assert result.engine == engine
        assert result.edges["extra"].tolist() == list(NOT_IN_CUDF[kind])


@pytest.mark.parametrize("extra", [1, NOT_IN_CUDF["mixed"]], ids=["device", "host"])
@pytest.mark.parametrize("ids", [int, str])
def test_results_and_batches_pickle(cudf, df, ids, extra):
    df = df.astype({"src": ids, "dst": ids}).assign(extra=extra)
    result = df.renumber()
    copy, batch = pickle.loads(pickle.dumps((result, result[0])))
    assert proxies.is_proxy_object(copy.edges) and proxies.is_proxy_object(batch.edges)
    assert copy.restore().equals(df)
    assert batch.edges.equals(result[0].edges)
    assert batch.vertices.tolist() == [ids(vertex) for vertex in (5, 0, 8, 7, 9)]


def test_importing_this_package_before_the_proxies_are_installed():
    code = """import cugraph_renumber, cudf.pandas, numpy as np
import tests.cuda.host_cudf.proxies, pandas as pd
from tests.cuda import device, host_cudf
with device.stand_in(), host_cudf.installed():
    for dtype in (np.float32, np.float16):
        df = pd.DataFrame({"src": [5, 5], "dst": [6, 7], "w": np.ones(2, dtype)})
        result = df.renumber(seeds=df["dst"].iloc[1:], check=False)
        frames = result.edges, result.renumber_map, result.restore(), result[0].edges
        assert all(map(cudf.pandas.is_proxy_object, frames))
        print(result.engine, result.edges["dst"].tolist())"""
    root = Path(__file__).parents[2]
    child = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)
    assert child.stdout.splitlines() == ["cuda [2, 0]", "cpu [2, 0]"], child.stderr


@every_case
def test_samples_as_users_hold_them(cudf, case, tmp_path):
    frame, options = held(lambda t: proxies.as_proxy_object(cudf.DataFrame.from_arrow(t)), case)
    table, host_options = held(lambda table: table, case)
    result, expected = frame.renumber(**options), cr.renumber(table, **host_options)
    assert result.engine == "cuda"
    cr.validate(frame, result)
    assert str(frame.renumber.describe(**options)) == str(describe(table, **host_options))
    result.to_parquet(tmp_path)
    on_device = cr.read_parquet(tmp_path, device="cuda")
    assert values(on_device.restore()) == values(frame.as_gpu_object())
    for found in (result, pickle.loads(pickle.dumps(result)), cr.read_parquet(tmp_path), on_device):
        assert listed(found.vertices) == listed(expected.vertices)
        assert found.renumber_map.to_dict("list") == expected.renumber_map.to_pydict()
        ours, theirs = (r[1].blocks("cumulative")[0].edge_columns for r in (found, expected))
        assert repr(listed(ours)) == repr(listed(theirs))


def test_the_store(cudf, tmp_path):
    df = pd.DataFrame({"src": ["a", "b"], "dst": ["b", "c"], "n": pd.array([1, None], "Int64")})
    df["kind"] = df["src"].astype("category")
    df["at"] = pd.to_datetime(["2020-01-01", "2021-01-01"]).tz_localize("UTC")
    df.renumber().to_parquet(tmp_path / "out")
    assert cr.read_parquet(tmp_path / "out").restore().equals(df)


def test_lists_of_several_lengths_reach_the_blocks(cudf):
    table = pa.table({"src": [5, 5, 5], "dst": [6, 7, 8], "x": [[1, 2], None, [3]]})
    batch = proxies.as_proxy_object(cudf.DataFrame.from_arrow(table)).renumber()[0]
    assert batch.blocks(layers="per_hop")[0].edge_columns["x"].tolist() == [[1, 2], None, [3]]

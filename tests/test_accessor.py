"""`df.renumber`, and what importing the package does."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import cugraph_renumber as cr
from tests.inputs.holders import frame, refused

USE_PANDAS = """
df = pd.DataFrame({"src": [0, 5, 5], "dst": [7, 8, 9], "hop": [1, 0, 2]})
assert df.renumber().edges["src"].tolist() == [1, 0, 0]
"""
USE_DASK = """
assert type(dd.from_pandas(df, 1).renumber) is type(df.renumber)
"""


def run(code):
    """Run code in a new interpreter, in which a second registration's warning is an error."""
    command = [sys.executable, "-W", "error:registration of accessor", "-c", code]
    done = subprocess.run(command, cwd=Path(cr.__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_accessor_is_the_function():
    df, options = frame(), {"seeds": {2: [3]}, "major": "dst", "check": False}
    assert df.renumber(**options).edges.equals(cr.renumber(df, **options).edges)
    assert df.renumber.vertex_hops(**options).equals(cr.vertex_hops(df, **options))
    with refused("Unknown option 'hop'"):
        df.renumber(hop=2)


def test_the_accessor_sees_later_changes():
    df = frame()
    assert len(df.renumber()) == 2
    df["batch_id"] = 0
    assert len(df.renumber()) == 1


def test_libraries_imported_afterwards():
    code = f"""
import sys, cugraph_renumber
import pandas as pd
{USE_PANDAS}
loaded = {{"torch", "dask", "cudf", "cupy", "polars", "dgl", "numba.cuda"}} & set(sys.modules)
assert not loaded, loaded
"""
    run(code + (f"import dask.dataframe as dd{USE_DASK}" if find_spec("dask") else ""))


def test_libraries_imported_first():
    pytest.importorskip("dask")
    run(f"import pandas as pd, dask.dataframe as dd, cugraph_renumber{USE_PANDAS}{USE_DASK}")

"""What the installed cuDF can show without a GPU: its signatures, dtypes, accessors and proxies."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cugraph_renumber.core import runtime
from tests.cuda import strict_cudf

cudf = pytest.importorskip("cudf", exc_type=ImportError)  # it does not import in the simulator
ROOT = Path(__file__).parents[2]


def assert_accepts(real, ours):
    """Whatever the stand-in accepts, by position or by name, means the same to the real one."""
    ours, real = (list(inspect.signature(f).parameters.values()) for f in (ours, real))
    by_name = {parameter.name: parameter for parameter in real}
    assert {parameter.name for parameter in ours} <= by_name.keys()
    needed = [p.name for p in ours if p.default is p.empty and p.kind is not p.KEYWORD_ONLY]
    assert needed == [p.name for p in real[: len(needed)]]
    required = [p for p in real if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    assert {p.name for p in required} <= set(needed)


@pytest.mark.parametrize("name", ["DataFrame", "Series", "Index", "RangeIndex", "CategoricalIndex"])
def test_the_stand_in_has_only_what_cudf_has(name):
    ours, real = getattr(strict_cudf, name), getattr(cudf, name)
    members = [m for cls in ours.__mro__[:-1] for m in vars(cls)]
    for member in members:
        if isinstance(inspect.getattr_static(ours, member), property):
            assert not inspect.isfunction(inspect.getattr_static(real, member)), member
        elif inspect.isroutine(getattr(ours, member)):
            assert_accepts(getattr(real, member), getattr(ours, member))
    assert_accepts(cudf.concat, strict_cudf.concat)


def test_the_package_names_only_what_cudf_has():
    from cugraph_renumber.frames import cudf_frames

    nodes = [n for n in ast.walk(ast.parse(inspect.getsource(cudf_frames)))]
    named = {ast.unparse(n) for n in nodes if isinstance(n, ast.Attribute)}
    named = {name for name in named if name.startswith("cudf.") and "(" not in name}
    assert "cudf.api.types.is_string_dtype" in named
    for name in named:
        assert eval(name) is not None
    assert cudf.get_option("spill") in (True, False)
    accessor = cudf.core.accessors.categorical.CategoricalAccessor
    assert {"codes", "categories"} <= set(dir(accessor))


def test_no_other_module_imports_cudf_cupy_or_numba_cuda():
    importers = {}
    for path in (ROOT / "cugraph_renumber").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (f"{prefix}{alias.name}." for alias in node.names):
                    for library in ("cudf.", "cupy.", "numba.cuda."):
                        if name.startswith(library):
                            importers.setdefault(library[:-1], set()).add(path.stem)
    assert importers == {
        "cudf": {"cudf_frames"},
        "cupy": {"runtime"},
        "numba.cuda": {"runtime", "launching", "kernels"},
    }


def test_dtypes_are_told_apart_as_the_package_expects():
    strings = [cudf.dtype("str"), np.dtype(object), pd.ArrowDtype(pa.large_string())]
    integers = [np.dtype("uint64"), pd.Int64Dtype(), pd.ArrowDtype(pa.int8())]
    others = [cudf.ListDtype("int64"), cudf.Decimal64Dtype(9, 2), np.dtype("M8[ns]")]
    for dtype in strings + integers + others:
        assert cudf.api.types.is_string_dtype(dtype) == any(dtype is s for s in strings)
        assert (dtype.kind in "iufb") == any(dtype is i for i in integers)


def run(code):
    child = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    return child.stdout.strip()


@pytest.mark.parametrize("imports", ["cudf, cugraph_renumber", "cugraph_renumber, cudf"])
def test_the_accessor_in_either_import_order(imports):
    code = f"""import {imports}
try:
    cudf.DataFrame().renumber(engine="cpu")  # a frame without columns needs no GPU
except cugraph_renumber.RenumberError as error:
    print(error)"""
    assert run(code).startswith("There is no src column")


def test_proxies_run_where_cudf_pandas_can_hold_them():
    code = """import cudf.pandas
cudf.pandas.install()
import pandas as pd, cugraph_renumber
df = pd.DataFrame({"src": [0, 5, 5], "dst": [7, 8, 9], "hop": [1, 0, 2]}, index=[4, 4, 1])
for seeds in (None, df["src"].to_numpy()[1:], df["src"].iloc[1:], pd.DataFrame({"vertex": [5]})):
    result = df.renumber(seeds=seeds)
    frames = result.edges, result.renumber_map, result.restore(), df.renumber.vertex_hops()
    assert all(map(cudf.pandas.is_proxy_object, frames))
    assert result.edges["src"].to_numpy().tolist() == [1, 0, 0]
    assert result[0].vertices.tolist() == [5, 0, 8, 7, 9]
    assert result.restore().equals(df)
print(result.engine)"""
    assert run(code) == ("cpu" if runtime.why_no_gpu() else "cuda")


def test_the_store_works_under_cudf_pandas(tmp_path):
    code = f"""import cudf.pandas
cudf.pandas.install()
import pandas as pd, cugraph_renumber as cr
df = pd.DataFrame({{"src": ["a", "b"], "dst": ["b", "c"], "n": pd.array([1, None], "Int64")}})
df["kind"] = df["src"].astype("category")
df["at"] = pd.to_datetime(["2020-01-01", "2021-01-01"]).tz_localize("UTC")
df.renumber().to_parquet({str(tmp_path / "out")!r})
print(cr.read_parquet({str(tmp_path / "out")!r}).restore().equals(df))"""
    assert run(code) == "True"


def test_a_proxy_is_unwrapped_where_there_is_a_gpu():
    code = """import cudf.pandas
cudf.pandas.install()
import pandas as pd
from cugraph_renumber.frames import cudf_frames
from cugraph_renumber.frames import find_frame
cudf_frames.why_no_gpu = lambda: None
library, frame = find_frame(cudf.pandas.as_proxy_object(cudf.DataFrame()))
assert type(frame) is cudf.DataFrame and library.on_device
print(cudf.pandas.is_proxy_object(library.public_frame(frame)))"""
    assert run(code) == "True"

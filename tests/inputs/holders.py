"""One small sample, and the many ways in which users hold a column of it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr

ROWS = {"src": [9, 9, 4, 7], "dst": [4, 3, 1, 9], "hop": [0, 0, 1, 0], "batch_id": [2, 2, 2, 5]}
SRC, DST, VERTICES = [0, 0, 1, 0], [1, 2, 3, 1], [9, 4, 3, 1, 7, 9]


def frame(**changed):
    return pd.DataFrame({**ROWS, **changed})


def assert_clean(result, spell=int):
    """Check that `result` is that of `ROWS`, with each vertex ID spelled by `spell`."""
    assert (result.src.tolist(), result.dst.tolist()) == (SRC, DST)
    assert result.vertices.tolist() == [spell(vertex) for vertex in VERTICES]
    assert [batch.nodes_per_hop.tolist() for batch in result] == [[1, 2, 1], [1, 1, 0]]


def refused(match):
    return pytest.raises(cr.RenumberError, match=match)


def as_dtype(dtype):
    return lambda values: pd.array(values, dtype=dtype)


def with_unused_category(unused):
    return lambda values: pd.Categorical(values, [unused, *sorted(set(values), reverse=True)])


def as_arrow_dictionary(kind):
    return lambda values: pd.arrays.ArrowExtensionArray(pa.array(values, kind).dictionary_encode())


# Each takes a list and returns a pandas column. Every one holds the integers from 0 to 100.
INTEGER_HOLDERS = {
    **{name: as_dtype(name) for name in ("Int8", "Int64", "UInt64", "Float64")},
    **{f"{name}[pyarrow]": as_dtype(f"{name}[pyarrow]") for name in ("int32", "uint64", "double")},
    **{
        name: lambda values, name=name: np.array(values, name)
        for name in ("int8", "uint8", "int32", "int64", "uint64", "float32", "float64", "object")
    },
    "category": with_unused_category(101),
    "dictionary": as_arrow_dictionary(pa.int16()),
    "sparse": lambda values: pd.arrays.SparseArray(np.array(values, np.int64)),
}
STRING_HOLDERS = {
    "object": lambda values: pd.Series(values, dtype=object),
    "inferred": lambda values: pd.Series(values, dtype=str),
    "string[python]": as_dtype("string[python]"),
    "string[pyarrow]": as_dtype("string[pyarrow]"),
    "large_string[pyarrow]": as_dtype(pd.ArrowDtype(pa.large_string())),
    "category": with_unused_category("unused"),
    "dictionary": as_arrow_dictionary(pa.string()),
}

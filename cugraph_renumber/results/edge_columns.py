"""The columns that ride along with the edges, as arrays."""

from __future__ import annotations

from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import read_numbers
from cugraph_renumber.frames.array_frames import ArrayFrames
from cugraph_renumber.results.caching import once_per_result
from cugraph_renumber.results.tables import Tables


def is_numeric(array: Any) -> bool:
    """Say whether a tensor can hold the array: it cannot hold strings or dates."""
    return isinstance(array.dtype, np.dtype) and array.dtype.kind in "biufc"


def edge_columns(tables: Tables, rows: slice | Array) -> dict[Hashable, Array]:
    """Return some rows, given in grouped order, of the edge IDs and of each column with no role."""
    columns = _whole_columns(tables)
    if not columns:
        return {}
    rows = tables.rows.input_rows(rows)
    return {name: _plain(column[rows]) for name, column in columns.items()}


def _plain(column: Any) -> Array:
    return np.asarray(column) if isinstance(column, pd.api.extensions.ExtensionArray) else column


@once_per_result
def _whole_columns(tables: Tables) -> dict[Hashable, Any]:
    """Numbers become arrays here. Text is costly to convert, so it waits for its batch."""
    library, frame = tables.edges.library, tables.edges.frame
    spent = {name for role, name in tables.edges.roles.items() if role != "edge_id"}
    names = [name for name in library.names(frame) if name not in spent]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise RenumberError(f"Two edge columns are called {twice!r}. Rename or drop one.")
    if isinstance(library, ArrayFrames) or not names:
        return {name: frame[name] for name in names}
    if library.on_device:
        read = {name: read_numbers(library.column(frame, name)) for name in names}
        return {name: array for name, array in read.items() if array is not None}
    host = library.to_pandas(frame)
    return {name: _read_series(series) for name, series in host.items() if name not in spent}


def _read_series(series: pd.Series) -> Any:
    if series.dtype == object and len(series) and isinstance(series.iloc[0], Real):
        series = series.infer_objects()
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype | pd.SparseDtype):
        values = dtype.categories.dtype if dtype == "category" else dtype.subtype
        return np.asarray(series) if values.kind in "biuf" else series.array
    if dtype.kind == "O" and (matrix := _as_matrix(series)) is not None:
        return matrix
    if isinstance(dtype, np.dtype):
        return series.to_numpy()
    if dtype.kind not in "biuf":
        return series.array
    if not series.hasnans:
        return series.to_numpy(dtype.numpy_dtype)
    floats = series.to_numpy(dtype.numpy_dtype if dtype.kind == "f" else float, na_value=np.nan)
    if dtype.kind != "f" and (np.abs(floats) >= 2**53).any():  # floats would round them
        return np.array([None if value is pd.NA else value for value in series.tolist()], object)
    return floats


def _as_matrix(series: pd.Series) -> Array | None:
    """Return a column of equally long lists of numbers as rows of a matrix, and else None."""
    if not len(series) or not isinstance(series.iloc[0], list | tuple | np.ndarray):
        return None
    try:
        lists = pa.chunked_array(pa.array(series)).combine_chunks()
        lists = lists.cast(pa.list_(lists.type.value_type, len(series.iloc[0])))
    except pa.ArrowException:
        return None
    values = lists.flatten().to_numpy(zero_copy_only=False)
    if lists.null_count or values.dtype.kind not in "biuf":
        return None
    return values.reshape(len(series), lists.type.list_size)

"""Columns that hold no IDs: numbers, masks and edge type triples."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.arrays import (
    Array,
    module_of,
)
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import cudf_frames, tensors
from cugraph_renumber.frames.base import package_of
from cugraph_renumber.frames.labels import (
    kind_of,
)


def read_numbers(value: Any) -> Array | None:
    """View a tensor, an array or a column of numbers in NumPy or CuPy; return None for others.

    A tensor gives a view for the moment; see `keep`.
    """
    package = package_of(value)
    if package == "torch":
        array = tensors.view_tensor(value, "A tensor")
    elif package == "cudf":
        array = cudf_frames.read_numbers(value)
    elif hasattr(value, "__cuda_array_interface__"):
        array = tensors.view_device_array(value)
    else:
        array = np.asarray(value)
    return array if array is not None and array.dtype.kind in "biufc" else None


def read_mask(column: Any) -> Any:
    """Return the IDs that a 1-D boolean mask picks, or None if this is no such mask.

    They are its positions, or for a Series the labels of its index.
    """
    if isinstance(column, list | tuple) or _is_object_column(column):
        boolean = len(column) > 0 and all(isinstance(value, bool | np.bool_) for value in column)
    elif isinstance(getattr(column, "dtype", None), np.dtype):  # spelling these is slow
        boolean = column.dtype == bool
    else:
        boolean = dtype_name(column) in ("bool", "boolean", "bool[pyarrow]", "torch.bool")
    if not boolean or getattr(column, "ndim", 1) != 1:
        return None
    package = package_of(column)
    if package in ("pandas", "cudf", "polars", "pyarrow"):
        if count_valid(column) < len(column):
            raise RenumberError("The mask of seeds has nulls. Fill them with False.")
        if hasattr(column, "loc"):
            return column[column.astype(bool)].index
    mask = read_numbers(list(column) if _is_object_column(column) else column)
    return module_of(mask).flatnonzero(mask)


def as_vector(column: Any) -> Any:
    """Return an array or a tensor of shape n x 1 as one of shape n, and anything else as it is."""
    is_array = getattr(column, "ndim", 0) == 2 and not hasattr(column, "columns")
    return column[:, 0] if is_array and column.shape[1] == 1 else column


def spell_triples(column: Any) -> Any:
    """Return a host column of (src, relation, dst) tuples as strings, and any other as it is."""
    dtype = getattr(column, "dtype", None)
    if (lists := _text_lists(column)) is not None:
        return pc.binary_join(lists, ":")
    if isinstance(column, pd.Series) and isinstance(dtype, pd.CategoricalDtype):
        if len(dtype.categories) and isinstance(dtype.categories[0], tuple):
            return column.cat.rename_categories(spell_triples(list(dtype.categories)))
    elif isinstance(column, list) or _is_object_column(column):
        triple = tuple | list | np.ndarray  # Parquet turns tuples into arrays
        if isinstance(next(iter(column), None), triple):
            return [":".join(map(str, t)) if isinstance(t, triple) else t for t in column]
    return column


def count_valid(column: Any) -> int:
    """Return how many entries are not null. On the host, NaN is null, as it is to pandas."""
    package = package_of(column)
    if package == "cudf":
        return cudf_frames.count_valid(column)
    if package == "cupy" or hasattr(column, "__cuda_array_interface__"):
        return len(column)
    if package == "pandas":
        return len(column) - int(column.isna().sum())
    if package == "polars":
        column = column.to_arrow()
    elif package != "pyarrow":
        column = pa.array(column, from_pandas=True)
    return len(column) - column.null_count


def dtype_name(column: Any) -> str:
    """Return the lower-case name of a column's dtype in any library, or "" if it has none."""
    return str(getattr(column, "dtype", getattr(column, "type", ""))).lower()


def _text_lists(column: Any) -> Any:
    """Return a column of lists of strings that Arrow holds, in one Arrow type; else None."""
    if package_of(column) == "polars" and column.dtype.is_nested():
        column = column.to_arrow()
    elif isinstance(getattr(column, "dtype", None), pd.ArrowDtype):
        column = pa.array(column)
    listed = isinstance(column, pa.Array | pa.ChunkedArray) and column.type.num_fields == 1
    if listed and kind_of(getattr(column.type, "value_type", pa.null())) == "strings":
        return column.cast(pa.large_list(pa.string()))
    return None


def _is_object_column(column: Any) -> bool:
    return isinstance(column, np.ndarray | pd.Series) and column.ndim == 1 and column.dtype == "O"

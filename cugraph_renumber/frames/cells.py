"""Columns of any library and dtype, read as numbers wherever their cells hold numbers."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.arrays import Array, HostArray, is_numeric
from cugraph_renumber.frames import (
    Frames,
    count_valid,
    index_names,
    keep,
    read_numbers,
    real_pandas,
)

NULL = -1  # the width of a null cell
_LISTS = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
_NUMBERS = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean


@dataclass(eq=False)
class Cells:
    """One column as it was read."""

    raw: Any  # for cells that stay objects: text is costly to convert, so it waits for its batch
    values: Array | None = None  # the numbers, end to end if the cells are lists
    nulls: HostArray | None = None  # among `values`, if there are any
    widths: HostArray | None = None  # of each cell, if they are lists
    untyped: bool = False  # whether it has only nulls, of no type


@real_pandas()
def read_cells(library: Frames, frame: Any, names: Sequence[Hashable]) -> list[Cells]:
    """Read columns. Those that no array can hold as they are go through the host."""
    cells = {}
    for name in names:
        array = library.column(frame, name)
        if isinstance(array, pd.Series):
            cells[name] = _read_series(array)
            continue
        if index_names(array) and library.on_device and count_valid(array) == len(array):
            array = read_numbers(array)
        if hasattr(array, "ndim") and not index_names(array) and array.dtype != object:
            array = keep(array)
            cells[name] = Cells(array, array if is_numeric(array) else None)
    if rest := [name for name in names if name not in cells]:
        host = library.to_pandas(library.select(frame, rest) if cells else frame)
        cells |= {name: _read_series(host[name]) for name in rest}
    return [cells[name] for name in names]


def _read_series(series: pd.Series) -> Cells:
    dtype, raw = series.dtype, series.array
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        array = series.to_numpy()
        return Cells(array, array if is_numeric(array) else None)
    if isinstance(dtype, pd.SparseDtype):
        return _read_series(pd.Series(np.asarray(series)))
    if isinstance(dtype, np.dtype):
        raw = series.to_numpy()
        first = next((cell for cell in raw if pd.isna(cell) is not True), None)
        if not isinstance(first, Real | np.bool_ | list | tuple | np.ndarray | None):
            return Cells(raw)
    elif isinstance(dtype, pd.CategoricalDtype):
        if (kind := dtype.categories.dtype.kind) not in "biuf":
            return Cells(np.asarray(raw) if kind in "mM" else raw)
    elif isinstance(dtype, pd.ArrowDtype):
        if not _pandas_converts(raw):
            cells = np.fromiter(pa.array(series).to_pylist(), object, len(series))
            return array_cells(cells)
    elif dtype.kind not in "biuf":
        return Cells(raw)
    try:
        return _read_arrow(pa.chunked_array(pa.array(series)), raw)
    except (pa.ArrowException, OverflowError):  # cells of several kinds
        return Cells(raw)


def _pandas_converts(raw: Any) -> bool:
    """pandas holds every Arrow type, but cannot take rows of views, unions and some others."""
    try:
        for rows in (np.arange(min(len(raw), 1)), np.flatnonzero(raw.isna())[:1]):
            np.asarray(raw[rows])
    except NotImplementedError:
        return False
    return True


def array_cells(values: HostArray) -> Cells:
    if values.dtype == object and values.ndim == 1:
        return _read_series(pd.Series(values, dtype=object))
    return Cells(values, values if is_numeric(values) else None)


def _read_arrow(column: pa.ChunkedArray, raw: Any) -> Cells:
    kind, widths = column.type, None
    if pa.types.is_duration(kind) or (pa.types.is_timestamp(kind) and kind.tz is None):
        return Cells(column.to_numpy())
    if pa.types.is_null(kind):
        nulls = np.ones(len(raw), bool) if len(raw) else None
        return Cells(raw, np.zeros(len(raw), bool), nulls, untyped=True)
    if any(is_list(kind) for is_list in _LISTS):
        widths = pc.list_value_length(column).fill_null(NULL).to_numpy()
        column = pc.list_flatten(column)
        if pa.types.is_null(column.type) and not len(column):
            column = column.cast(pa.bool_())  # which any other dtype can hold
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if not any(is_number(kind) for is_number in _NUMBERS):
        return Cells(raw)
    column = column.cast(kind)
    if not column.null_count:
        return Cells(raw, column.to_numpy(), None, widths)
    nulls = column.is_null().to_numpy()
    values = np.zeros(len(nulls), kind.to_pandas_dtype())
    values[~nulls] = column.drop_null().to_numpy()
    return Cells(raw, values, nulls, widths)

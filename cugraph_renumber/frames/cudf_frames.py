"""cuDF frames and cudf.pandas proxies. No other module calls cuDF.

cuDF works on the default stream, whichever stream is current in CuPy, so each function that hands
it an array or takes one from it runs under `default_stream`.
"""

from __future__ import annotations

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core.arrays import Array, device_module, first_true
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.runtime import default_stream, why_no_gpu
from cugraph_renumber.frames.base import Coded, Columns, Frames, null_error


@dataclass(frozen=True)
class CudfFrames(Frames):
    """The working form is a cuDF frame. With `proxy`, users get cudf.pandas proxies of it."""

    proxy: bool = False

    name = "cudf"
    on_device = True

    def names(self, frame: Any) -> Sequence[Hashable]:
        return list(frame.columns)

    def index_names(self, frame: Any) -> Sequence[Hashable]:
        return list(frame.index.names)

    @default_stream()
    def build(self, columns: Columns) -> Any:
        import cudf

        return cudf.DataFrame(dict(columns), nan_as_null=False)

    @default_stream()
    def assign(self, frame: Any, columns: Columns, dtypes: Columns | None = None) -> Any:
        import cudf

        result = frame.copy(deep=False)  # cuDF copies on write
        result.index = cudf.RangeIndex(len(frame))  # or it would join each column on the index
        for name, array in columns.items():
            column = cudf.Series(array, nan_as_null=False)
            result[name] = column.astype(dtypes[name]) if dtypes and name in dtypes else column
        result.index = frame.index
        return result

    @default_stream()
    def categorical(self, codes: Array, names: Sequence[str]) -> Any:
        import cudf

        return cudf.Series(cudf.CategoricalIndex.from_codes(codes, list(names), ordered=False))

    @default_stream()
    def take(self, frame: Any, rows: slice | Array) -> Any:
        return frame.iloc[rows] if isinstance(rows, slice) else frame.take(rows)

    def to_pandas(self, frame: Any) -> pd.DataFrame:
        """Integers and booleans with nulls become nullable, where cuDF would give floats."""
        host = frame.to_pandas()
        for name in frame.columns:
            column = frame[name]
            plain = isinstance(column.dtype, np.dtype)
            if plain and column.dtype.kind in "iub" and column.null_count:
                host[name] = column.to_pandas(nullable=True).array
        return host

    def public_frame(self, frame: Any) -> Any:
        frame = frame.copy(deep=False)  # so that the user's changes do not reach the result
        if not self.proxy:
            return frame
        from cudf.pandas import as_proxy_object

        return as_proxy_object(frame)

    def public_array(self, array: Array) -> Any:
        """Integers stay CuPy arrays; strings are a Series."""
        import cudf

        return self.public_frame(array) if isinstance(array, cudf.Series) else array


def find_frame(value: Any) -> tuple[Frames, Any] | None:
    """Return the library and the cuDF frame, or None if `value` is no frame that a GPU can hold.

    Without a GPU, cudf.pandas keeps its frames on the host, and they are read as pandas frames.
    """
    if "cudf" not in sys.modules:
        return None
    import cudf

    if isinstance(value, cudf.DataFrame):
        return CudfFrames(), value
    if not _is_proxy(value) or not isinstance(value, pd.DataFrame) or why_no_gpu():
        return None
    try:
        return CudfFrames(proxy=True), value.as_gpu_object()
    except (TypeError, ValueError, NotImplementedError) as error:
        raise RenumberError(
            f"cudf.pandas cannot move this frame to the GPU: {error}. Drop or convert the columns "
            "that cuDF cannot hold, or pass df.as_cpu_object() to use the CPU."
        ) from error


def read_column(column: Any, subject: str) -> Array | Coded:
    """Return a column as an array of integers or floats, without a copy, or as coded text."""
    import cudf

    if _is_proxy(column):  # of a NumPy array, which is read as one
        return np.asarray(column.as_cpu_object())
    if not isinstance(column, cudf.Series | cudf.Index):
        raise RenumberError(f"{subject} must be one column, not {type(column).__name__}.")
    return _read_series(_series(column), subject)


@default_stream()
def read_numbers(column: Any) -> Array | None:
    """Return integers, floats or booleans as an array, in which nulls are NaN; or else None."""
    import cudf

    if _is_proxy(column):
        return np.asarray(column.as_cpu_object())
    if isinstance(column, cudf.DataFrame):
        return _read_matrix(column)
    series = _series(column)
    if series.dtype.kind not in "iufb":
        return None
    if series.null_count:
        floats = _numpy_dtype(series.dtype) if series.dtype.kind == "f" else np.float64
        series = series.astype(floats).fillna(np.nan)
    return _values(series)


def count_valid(column: Any) -> int:
    """Return how many of a column's values are not null."""
    return len(column) - _series(column).null_count


@default_stream()
def factorize(label_sets: Sequence[Any], *, sort: bool) -> tuple[Array, Any]:
    """Return int32 codes for the strings of all `label_sets` in turn, and the distinct strings."""
    import cudf

    return _encode(cudf.concat(list(map(_strings, label_sets)), ignore_index=True), sort)


@default_stream()
def take_strings(labels: Any, codes: Array) -> Any:
    """Return `labels[codes]` as a Series. The labels may be on the host."""
    return _strings(labels).take(codes).reset_index(drop=True)


@default_stream()
def groupby_min(columns: Columns, keys: Sequence[Hashable]) -> Any:
    """Return a frame with a row for each distinct key, ascending, and the others' least values."""
    import cudf

    return cudf.DataFrame(dict(columns)).groupby(list(keys), sort=True).min().reset_index()


def from_pandas(frame: pd.DataFrame) -> tuple[Frames, Any]:
    """Return the library and a copy of a host frame on the GPU."""
    if "cudf" not in sys.modules and not find_spec("cudf"):
        raise RenumberError(
            "Frames on the GPU need cuDF. Install cugraph-renumber[cu12] or [cu13]."
        )
    import cudf

    if cause := why_no_gpu():
        raise RenumberError(f"cuDF needs an NVIDIA GPU, but {cause}. Keep the data on the CPU.")
    return CudfFrames(), cudf.DataFrame(frame)


def _is_proxy(value: Any) -> bool:
    return any(cls.__module__.startswith("cudf.pandas.") for cls in type(value).__mro__)


@default_stream()
def _read_series(series: Any, subject: str) -> Array | Coded:
    import cudf

    if series.null_count:  # `values` would turn integers into floats, and damage large ones
        raise null_error(subject, first_true(series.isna().values))
    dtype, xp = series.dtype, device_module()
    if isinstance(dtype, cudf.CategoricalDtype):
        if not len(series):
            return xp.empty(0, dtype=np.int64)
        codes = series.cat.codes.values
        categories = _read_series(cudf.Series(series.cat.categories), subject)
        if isinstance(categories, Coded):
            return Coded(categories.codes[codes], categories.labels)
        return categories[codes]
    if cudf.api.types.is_string_dtype(dtype):
        return Coded(*_encode(series, sort=False))
    if dtype.kind in "iuf":
        return _values(series)
    if not len(series):
        return xp.empty(0, dtype=np.int64)
    raise RenumberError(f"{subject} has dtype {dtype}; convert it to integers or strings.")


def _read_matrix(frame: Any) -> Array | None:
    dtypes = list(frame.dtypes)
    if not all(dtype.kind in "iufb" for dtype in dtypes):
        return None
    if all(isinstance(dtype, np.dtype) and dtype.kind != "b" for dtype in dtypes):
        return frame.to_cupy()  # which fails on nullable dtypes, and on booleans beside nulls
    return device_module().stack([read_numbers(frame[name]) for name in frame.columns], axis=1)


def _series(column: Any) -> Any:
    import cudf

    return column if isinstance(column, cudf.Series) else cudf.Series(column)


def _values(series: Any) -> Array:
    """Return numbers without nulls as an array."""
    import cudf

    if not len(series):  # it may have no buffer to export
        return device_module().empty(0, dtype=_numpy_dtype(series.dtype))
    # A buffer that was exported can never be spilled again, so the user's own is left alone.
    return (series.copy(deep=True) if cudf.get_option("spill") else series).values


def _numpy_dtype(dtype: Any) -> np.dtype:
    return getattr(dtype, "numpy_dtype", dtype)


def _encode(strings: Any, sort: bool) -> tuple[Array, Any]:
    import cudf

    if not len(strings):
        return device_module().empty(0, dtype=np.int32), strings.reset_index(drop=True)
    codes, distinct = strings.factorize(sort=sort)
    return codes.astype(np.int32), cudf.Series(distinct)


def _strings(labels: Any) -> Any:
    """Return a Series, Arrow array or NumPy array of strings as a Series of one string dtype."""
    import cudf

    if isinstance(labels, np.ndarray):
        labels = pa.array(labels, pa.string())
    if isinstance(labels, pa.Array):
        labels = cudf.Series.from_arrow(labels.cast(pa.string()))
    return labels.astype("str", copy=False)

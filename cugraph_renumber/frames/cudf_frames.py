"""cuDF frames and cudf.pandas proxies. No other module calls cuDF.

cuDF works on the default stream, whichever stream is current in CuPy, so each function that hands
it an array or takes one from it runs under `default_stream`.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core import runtime
from cugraph_renumber.core.arrays import Array, device_module, first_true
from cugraph_renumber.core.errors import RenumberError, RenumberWarning
from cugraph_renumber.core.runtime import default_stream
from cugraph_renumber.frames.base import Coded, Columns, Frames, null_error
from cugraph_renumber.frames.labels import WIDEST_INTEGER, ids_to_arrow, kind_of
from cugraph_renumber.frames.pandas_frames import PandasFrames

OLDEST_RELEASE = (26, 2)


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
        return _cudf().DataFrame(dict(columns), nan_as_null=False)

    @default_stream()
    def assign(self, frame: Any, columns: Columns, dtypes: Columns | None = None) -> Any:
        result = frame.copy(deep=False)
        result.index = _cudf().RangeIndex(len(frame))  # or it would join each column on the index
        for name in self.names(frame):
            if name not in columns and not _copies_on_write():
                result[name] = result[name].copy(deep=True)
        for name, array in columns.items():
            column = _series(array)
            dtype = (dtypes or {}).get(name, column.dtype)
            # pandas holds integers of any size as objects, which cuDF would take for text.
            would_spell = len(column) and _is_text(dtype) and not _is_text(column.dtype)
            result[name] = column if would_spell else column.astype(dtype, copy=False)
        result.index = frame.index
        return result

    @default_stream()
    def categorical(self, codes: Array, names: Sequence[str]) -> Any:
        return _series(_cudf().CategoricalIndex.from_codes(codes, list(names), ordered=False))

    @default_stream()
    def take(self, frame: Any, rows: slice | Array) -> Any:
        return frame.iloc[rows] if isinstance(rows, slice) else frame.take(rows)

    @default_stream()
    def to_pandas(self, frame: Any) -> pd.DataFrame:
        """Numbers with nulls become nullable, where cuDF would round them or put in NaN.

        Decimals keep their precision, in an Arrow dtype.
        """
        host = frame.to_pandas()
        with real_pandas():  # `host` is no proxy, and would take a proxy's array for an object
            for name, column in frame.items():  # under cudf.pandas, `frame.dtypes` refuses lists
                if _is_plain(column.dtype) and column.null_count:
                    host[name] = _masked(column)
                elif _cudf().api.types.is_decimal_dtype(column.dtype):
                    host[name] = pd.arrays.ArrowExtensionArray(column.to_arrow())
        return _as_pandas(host)

    @default_stream()
    def public_frame(self, frame: Any) -> Any:
        """Return a copy, so that the user's changes do not reach the result."""
        frame = frame.copy(deep=not _copies_on_write())
        return _as_proxy(frame) if self.proxy else frame

    def public_array(self, array: Array) -> Any:
        """Integers stay CuPy arrays; other IDs are a Series."""
        return self.public_frame(array) if isinstance(array, _cudf().Series) else array


class HostProxyFrames(PandasFrames):
    """cudf.pandas proxies that stay on the host, for lack of a GPU or of a dtype in cuDF."""

    def public_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A frame that we built is no proxy yet if this package was imported first."""
        return _as_proxy(super().public_frame(frame))

    def to_pandas(self, frame: Any) -> pd.DataFrame:
        return _as_pandas(frame.as_cpu_object() if _is_proxy(frame) else frame)


@contextmanager
def real_pandas() -> Iterator[None]:
    """Make `pd` pandas itself for a while, for cudf.pandas would give a column cuDF's dtypes."""
    if "cudf.pandas" not in sys.modules:
        yield
        return
    from cudf.pandas.module_accelerator import disable_module_accelerator

    with disable_module_accelerator():
        yield


def find_frame(value: Any) -> tuple[Frames, Any] | None:
    """Return the library and the working form of a cuDF frame or a proxy, and else None."""
    cudf = sys.modules.get("cudf")
    if cudf is not None and isinstance(value, cudf.DataFrame):
        _check_release(cudf.__version__)
        return CudfFrames(), value
    if cudf is None or not _is_proxy(value) or type(value).__name__ != "DataFrame":
        return None
    if runtime.why_no_gpu():
        return HostProxyFrames(), value
    try:
        return CudfFrames(proxy=True), value.as_gpu_object()
    except Exception:  # whatever the cause, cudf.pandas itself then works on the host
        return HostProxyFrames(), value


def from_pandas(frame: pd.DataFrame, masked: Collection[Hashable] = ()) -> tuple[Frames, Any]:
    """Undo `to_pandas`. The `masked` columns were of NumPy dtypes, which can have nulls in cuDF."""
    cudf = _cudf()
    if cause := runtime.why_no_gpu():
        raise RenumberError(f"cuDF needs an NVIDIA GPU, but {cause}. Keep the data on the CPU.")
    with default_stream():
        try:
            copy = cudf.DataFrame(frame, nan_as_null=False)
        except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
            raise RenumberError(f"cuDF cannot hold a column ({error}). Use the CPU.") from error
        for name, dtype in frame.dtypes.items():
            arrow = getattr(dtype, "pyarrow_dtype", None)
            decimal = isinstance(arrow, pa.Decimal128Type)
            if decimal or name in masked:  # under cudf.pandas, `astype` refuses pandas' dtypes
                copy[name] = cudf.Series.from_pylibcudf(*copy[name].to_pylibcudf())
            if decimal:
                copy[name] = copy[name].astype(cudf.Decimal128Dtype.from_arrow(arrow))
        return CudfFrames(), copy


def read_column(column: Any, subject: str) -> Array | Coded | pa.Array:
    """Return numbers as an array, without a copy, and strings and timestamps as codes.

    Any other column is rare as IDs, and comes as a copy on the host.
    """
    if _is_proxy(column):  # of a NumPy array, which is read as one
        return np.asarray(column.as_cpu_object())
    if not isinstance(column, _cudf().Series | _cudf().Index):
        raise RenumberError(f"{subject} must be one column, not {type(column).__name__}.")
    return _read_series(_series(column), subject)


def read_numbers(column: Any) -> Array | None:
    """Return numbers as an array with NaN for nulls, or None if no array holds them exactly."""
    if _is_proxy(column):
        return np.asarray(column.as_cpu_object())
    with default_stream():
        is_frame = isinstance(column, _cudf().DataFrame)
        return _read_matrix(column) if is_frame else _read_vector(_series(column))


def count_valid(column: Any) -> int:
    """Return how many of a column's values are not null."""
    return len(column) - _series(column).null_count


@default_stream()
def factorize(label_sets: Sequence[Any], *, sort: bool) -> tuple[Array, Any]:
    """Return int32 codes for the strings of all `label_sets` in turn, and the distinct strings."""
    return _encode(_cudf().concat(list(map(_labels, label_sets)), ignore_index=True), sort)


@default_stream()
def take_labels(labels: Any, codes: Array) -> Any:
    """Return `labels[codes]` as a Series. The labels may be on the host."""
    return _labels(labels).take(codes).reset_index(drop=True)


@default_stream()
def groupby_min(columns: Columns, keys: Sequence[Hashable]) -> Any:
    """Return a frame with a row for each distinct key, ascending, and the others' least values."""
    return _cudf().DataFrame(dict(columns)).groupby(list(keys), sort=True).min().reset_index()


def _cudf() -> Any:
    try:
        import cudf
    except ImportError as error:
        raise RenumberError(
            "Frames on the GPU need cuDF. Install cugraph-renumber[cu12] or [cu13]."
        ) from error
    _check_release(cudf.__version__)
    return cudf


@cache
def _check_release(version: str) -> None:
    """Warn once in a process. `errors.warn` would drop the warning if the call then failed."""
    if tuple(map(int, version.split(".")[:2])) < OLDEST_RELEASE:
        year, month = OLDEST_RELEASE
        warning = RenumberWarning(
            f"cuDF {version} is older than {year}.{month:02}, the oldest RAPIDS release that "
            "cugraph_renumber is tested with. Upgrade RAPIDS, or check results with cr.validate."
        )
        warnings.warn(warning, stacklevel=1)


def _copies_on_write() -> bool:
    try:
        return _cudf().get_option("copy_on_write")
    except KeyError:  # the option went when cuDF began always to do so
        return True


def _is_proxy(value: Any) -> bool:
    return "cudf.pandas" in sys.modules and sys.modules["cudf.pandas"].is_proxy_object(value)


def _as_proxy(frame: Any) -> Any:
    from cudf.pandas import as_proxy_object

    return as_proxy_object(frame)


def _as_pandas(frame: Any) -> pd.DataFrame:
    """In some releases, pandas' own frames are no instances of cudf.pandas' `pd.DataFrame`."""
    return frame if isinstance(frame, pd.DataFrame) else _as_proxy(frame)


@default_stream()
def _read_series(series: Any, subject: str) -> Array | Coded | pa.Array:
    if series.null_count:  # `values` would turn integers into floats, and damage large ones
        raise null_error(subject, first_true(_values(series.isna())))
    dtype, cudf = series.dtype, _cudf()
    if isinstance(dtype, cudf.CategoricalDtype) and len(series):
        codes = _values(series.cat.codes)
        categories = _read_series(_series(series.cat.categories), subject)
        if isinstance(categories, pa.Array):
            return series.to_arrow()
        if isinstance(categories, Coded):
            return Coded(categories.codes[codes], categories.labels)
        return categories[codes]
    if _is_text(dtype):
        return Coded(*_encode(series, sort=False))
    if dtype.kind in "iuf":
        return _values(series)
    if not len(series):
        return device_module().empty(0, dtype=np.int64)
    if dtype.kind == "M":
        codes, distinct = _encode(series, sort=False)
        return Coded(codes, distinct.to_arrow())
    if cudf.api.types.is_decimal_dtype(dtype):  # as warehouses keep their integer keys
        whole = series.astype(np.int64)
        if (whole.astype(dtype) == series).all():
            return _values(whole)
    return series.to_arrow()


def _read_vector(series: Any) -> Array | None:
    dtype = series.dtype
    if isinstance(dtype, _cudf().CategoricalDtype):
        dtype = dtype.categories.dtype
    if dtype.kind not in "iufb":
        return None
    dtype = _numpy_dtype(dtype)
    if not series.null_count:
        return _values(series.astype(dtype, copy=False))
    nan = dtype.type(np.nan) if dtype.kind == "f" else np.float64(np.nan)
    floats = _values(series.astype(nan.dtype).fillna(nan))
    return None if dtype.kind != "f" and (abs(floats) >= 2.0**53).any() else floats


def _read_matrix(frame: Any) -> Array | None:
    columns = [column for _, column in frame.items()]
    if all(_is_plain(c.dtype) and c.dtype.kind != "b" and not c.null_count for c in columns):
        return frame.to_cupy()  # one launch, but it fails on nullable dtypes and on some nulls
    columns = list(map(_read_vector, columns))
    return None if any(c is None for c in columns) else device_module().stack(columns, axis=1)


def _series(column: Any) -> Any:
    cudf = _cudf()
    return column if isinstance(column, cudf.Series) else cudf.Series(column, nan_as_null=False)


def _values(series: Any) -> Array:
    """Return numbers without nulls as an array."""
    dtype = _numpy_dtype(series.dtype)
    if not len(series):  # it may have no buffer to export
        return device_module().empty(0, dtype=dtype)
    if series.dtype != dtype:  # some releases export a nullable dtype as objects
        series = series.astype(dtype)
    if _cudf().get_option("spill"):  # a buffer that was exported can never be spilled again
        series = series.copy(deep=True)
    return series.values


def _masked(series: Any) -> Any:
    """Return numbers as one of pandas' nullable arrays, in which NaN stays apart from null."""
    kinds = {"f": pd.arrays.FloatingArray, "b": pd.arrays.BooleanArray}
    values = series.to_arrow()
    filled = values.fill_null(series.dtype.type(0)).to_numpy(zero_copy_only=False, writable=True)
    nulls = values.is_null().to_numpy(zero_copy_only=False)
    return kinds.get(series.dtype.kind, pd.arrays.IntegerArray)(filled, nulls)


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iufb"


def _is_text(dtype: Any) -> bool:
    return _cudf().api.types.is_string_dtype(dtype)


def _numpy_dtype(dtype: Any) -> np.dtype:
    return getattr(dtype, "numpy_dtype", dtype)


def _encode(ids: Any, sort: bool) -> tuple[Array, Any]:
    if not len(ids):
        return device_module().empty(0, dtype=np.int32), ids.reset_index(drop=True)
    codes, distinct = ids.factorize(sort=sort)
    return codes.astype(np.int32), _series(distinct)


def _labels(labels: Any) -> Any:
    """Return a Series, Arrow array or NumPy array of IDs as a Series. Strings get one dtype."""
    cudf = _cudf()
    if not isinstance(labels, cudf.Series):
        labels = labels if isinstance(labels, pa.Array) else ids_to_arrow(labels)
        kind = str(kind_of(labels.type))
        if (
            not kind.startswith(("strings", "integers", "timestamps"))
            or labels.type == WIDEST_INTEGER
        ):
            raise RenumberError(f"cuDF cannot hold these IDs, which are {kind}. Use the CPU.")
        labels = cudf.Series.from_arrow(labels.cast(pa.string()) if kind == "strings" else labels)
    return labels.astype("str", copy=False) if _is_text(labels.dtype) else labels

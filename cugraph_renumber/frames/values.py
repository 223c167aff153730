"""One column, of any library and dtype, as integers or as codes into labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import (
    Array,
    device_module,
    first_true,
    module_of,
    on_device,
    to_host,
)
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import cudf_frames
from cugraph_renumber.frames.base import Coded, Values, null_error, package_of
from cugraph_renumber.frames.labels import (
    MIXED,
    WIDEST_INTEGER,
    encode_labels,
    factorize_labels,
    ids_to_arrow,
    kind_of,
    kind_of_class,
)


def read_values(column: Any, subject: str) -> Values:
    """Read a column without copying where possible. `subject` names it in errors."""
    if type(column) is np.ndarray:
        return _read_array(column, subject)
    package = package_of(column)
    if package == "pandas" and hasattr(column, "dtype") and hasattr(column, "__len__"):
        if isinstance(column.dtype, np.dtype | pd.SparseDtype):
            return _read_array(np.asarray(column.to_numpy()), subject)
        return _read_objects(column, subject)
    if package == "cudf":
        column = cudf_frames.read_column(column, subject)
        if isinstance(column, pa.Array):
            return _on_device(_read_arrow(column, subject))
        return column if isinstance(column, Coded) else _read_array(column, subject)
    if package == "torch":
        return _read_array(view_tensor(column, subject), subject)
    if package == "polars" and hasattr(column, "dtype"):
        if str(column.dtype) == "Object":
            return _read_objects(column.to_list(), subject)
        return _read_arrow(_polars_to_arrow(column), subject)
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _read_arrow(column, subject)
    if isinstance(column, np.ndarray):
        values = np.asarray(column)
        if values.ndim == 1 and np.ma.is_masked(column):
            raise null_error(subject, first_true(np.ma.getmaskarray(column)))
        return _read_array(values, subject)
    if hasattr(column, "__cuda_array_interface__"):
        return _read_array(device_module().asarray(column), subject)
    if isinstance(column, range):
        _check_range(column, subject)
        if max(abs(column.start), abs(column.stop), abs(column.step)) < 2**62:
            return column.start + column.step * np.arange(len(column), dtype=np.int64)
    if isinstance(column, Sequence) and not isinstance(column, str | bytes):
        return _read_objects(column, subject)
    raise _not_a_column(column, subject)


def view_tensor(tensor: Any, subject: str) -> Array:
    """Return a NumPy or CuPy array that shares a torch tensor's memory."""
    if not hasattr(tensor, "detach"):
        raise _not_a_column(tensor, subject)
    if tensor.device.type not in ("cpu", "cuda"):
        raise RenumberError(f"{subject} is on {tensor.device}; move it to the CPU or a CUDA GPU.")
    tensor = tensor.detach()
    try:
        return device_module().from_dlpack(tensor) if tensor.is_cuda else tensor.numpy()
    except (TypeError, RuntimeError, BufferError) as error:
        raise RenumberError(
            f"{subject} must be a dense tensor of a NumPy dtype: {error}"
        ) from error


def read_host(column: Any, subject: str) -> Values:
    """Like `read_values`, for small inputs that are handled on the host wherever they live."""
    return on_host(read_values(column, subject))


def together_on_host(first: Values, second: Values) -> tuple[Values, Values]:
    """Return two columns on the host. Device integers come in one copy, so the host waits once."""
    if any(isinstance(values, Coded) or not on_device(values) for values in (first, second)):
        return on_host(first), on_host(second)
    xp, cut = device_module(), first.nbytes
    raw = to_host(xp.concatenate([xp.ascontiguousarray(a).view(np.uint8) for a in (first, second)]))
    return raw[:cut].view(first.dtype), raw[cut:].copy().view(second.dtype)


def on_host(values: Values) -> Values:
    if isinstance(values, Coded):
        return Coded(to_host(values.codes), values.host_labels())
    return to_host(values)


def _on_device(values: Values) -> Values:
    upload = device_module().asarray
    return (
        Coded(upload(values.codes), values.labels) if isinstance(values, Coded) else upload(values)
    )


def read_integers(column: Any, subject: str) -> Array:
    values = read_values(column, subject)
    if isinstance(values, Coded):
        if len(values):
            raise RenumberError(
                f"{subject} holds {values.kind}, but must hold integers. Convert it."
            )
        return values.codes
    return values


def take_labels(labels: Any, codes: Array) -> Any:
    """Return `labels[codes]`: a NumPy object array on the host, a cuDF Series on the device."""
    if not on_device(codes):
        return labels.take(codes)
    return cudf_frames.take_labels(labels, codes)


def factorize(columns: Sequence[Coded], *, sort: bool, device: bool) -> tuple[Array, Any]:
    """Return int32 codes for the labels of all `columns` in turn, and the distinct labels."""
    if device and all(column.kind == "strings" for column in columns):
        return cudf_frames.factorize([column.labels for column in columns], sort=sort)
    codes, labels = factorize_labels([column.host_labels() for column in columns], sort)
    return _on_device(codes) if device else codes, labels


def read_numbers(value: Any) -> Array | None:
    """View a tensor, an array or a column of numbers in NumPy or CuPy; return None for others."""
    package = package_of(value)
    if package == "torch":
        array = view_tensor(value, "A tensor")
    elif package == "cudf":
        array = cudf_frames.read_numbers(value)
    elif hasattr(value, "__cuda_array_interface__"):
        array = device_module().asarray(value)
    else:
        array = np.asarray(value)
    return array if array is not None and array.dtype.kind in "biufc" else None


def text_lists(column: Any) -> Any:
    """Return a column of lists of strings that Arrow holds, in one Arrow type; else None."""
    if package_of(column) == "polars" and column.dtype.is_nested():
        column = column.to_arrow()
    elif isinstance(getattr(column, "dtype", None), pd.ArrowDtype):
        column = pa.array(column)
    listed = isinstance(column, pa.Array | pa.ChunkedArray) and column.type.num_fields == 1
    if listed and kind_of(getattr(column.type, "value_type", pa.null())) == "strings":
        return column.cast(pa.large_list(pa.string()))
    return None


def dtype_name(column: Any) -> str:
    """Return the lower-case name of a column's dtype in any library, or "" if it has none."""
    return str(getattr(column, "dtype", getattr(column, "type", ""))).lower()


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


def _is_object_column(column: Any) -> bool:
    return isinstance(column, np.ndarray | pd.Series) and column.ndim == 1 and column.dtype == "O"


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


def groupby_min(columns: Mapping[str, Array], keys: Sequence[str]) -> dict[str, Array]:
    """Return a row for each distinct key, ascending, with the other columns' least values."""
    if on_device(columns[keys[0]]):
        least = cudf_frames.groupby_min(columns, keys)
    else:
        least = pd.DataFrame(columns, copy=False).groupby(list(keys), sort=True).min().reset_index()
    return {name: read_values(least[name], name).copy() for name in columns}


def _not_a_column(value: Any, subject: str) -> RenumberError:
    advice = ""
    if isinstance(value, Set):
        advice = " The order matters, so pass sorted(...) or a list."
    elif np.isscalar(value):
        advice = " Put a single value in a list."
    elif hasattr(value, "collect") or hasattr(value, "compute"):
        advice = " Collect or compute it first."
    return RenumberError(
        f"{subject} must be an array or a list, not {type(value).__name__}.{advice}"
    )


def _check_range(ids: range, subject: str) -> None:
    """A range costs nothing to make, so refuse one that no batch could hold before expanding it."""
    count = (ids.stop - ids.start) // ids.step
    limits.check_rows(count)
    if count > limits.MAX_BATCH_ROWS:
        raise RenumberError(
            f"{subject} is a range of {count:,} values, over the limit of "
            f"{limits.MAX_BATCH_ROWS:,} rows and seeds a batch."
        )


def _polars_to_arrow(series: Any) -> pa.Array:
    if str(series.dtype) in ("Int128", "UInt128"):  # Arrow has no such types
        return series.cast(str).to_arrow().cast(WIDEST_INTEGER)
    return series.to_arrow()


def _read_array(array: Array, subject: str) -> Values:
    if array.ndim != 1:
        raise RenumberError(f"{subject} must be one-dimensional, but has shape {array.shape}.")
    kind = array.dtype.kind
    if kind in "iu":
        return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
    if not len(array):
        return module_of(array).empty(0, dtype=np.int64)
    if kind == "f":
        return _whole_numbers(array, subject)
    if kind in "OUTS":
        return _read_objects(array.astype(object, copy=False), subject)
    if kind == "M":
        return _read_objects(array, subject)
    raise _dtype_error(subject, array.dtype)


def _whole_numbers(array: Array, subject: str) -> Array:
    """Accept floats only below the size at which two integers round to one float."""
    xp = module_of(array)
    bits = min(np.finfo(array.dtype).nmant + 1, 63)
    exact = (xp.abs(array) < 2.0**bits) & (xp.floor(array) == array)
    if exact.all():
        return array.astype(np.int64)
    row = first_true(~exact)
    value = float(array[row])
    if value != value:
        raise null_error(subject, row)
    fault = (
        f"{array.dtype} cannot tell integers of 2**{bits} or more apart"
        if value.is_integer()
        else "it is not a whole number"
    )
    raise RenumberError(
        f"{subject} has {value} at row {row}: {fault}. Load the column as integers."
    )


def _read_objects(objects: Any, subject: str) -> Values:
    """Read Python objects, or a pandas extension array."""
    array = None
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        array = pa.array(objects, from_pandas=True)
    if array is not None and (_is_text(array.type) or not _holds_objects(objects)):
        return _read_arrow(array, subject)
    # Beyond strings and numbers, Arrow's inference merges what differs, such as "a" and b"a".
    classes = set(map(type, objects))
    if array is not None and (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)):
        if not classes.isdisjoint((bool, np.bool_)):
            raise RenumberError(f"{subject} mixes booleans with numbers. Convert it to integers.")
        return _read_arrow(array, subject)
    if array is not None and not any(map(kind_of_class, classes)):
        return _read_arrow(array, subject)
    return _read_by_class(np.fromiter(objects, object, len(objects)), classes, subject)


def _read_by_class(objects: np.ndarray, classes: set[type], subject: str) -> Values:
    if (missing := pd.isna(objects)).any():
        raise null_error(subject, first_true(missing))
    try:
        if not all(map(kind_of_class, classes)):
            ids_to_arrow(objects)  # raises, before True and 1.0 are merged with 1
        codes, distinct = pd.factorize(objects)
        values = _read_arrow(ids_to_arrow(distinct), subject)
    except (pa.ArrowException, ArithmeticError, TypeError, ValueError) as error:
        raise RenumberError(
            f"{subject} must hold only strings, or only integers, or only another exact kind of ID "
            f"such as UUIDs: {error}"
        ) from error
    return Coded(values.codes[codes], values.labels) if isinstance(values, Coded) else values[codes]


def _read_arrow(array: Any, subject: str) -> Values:
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else _joined(array)
    dtype = array.type
    if pa.types.is_dictionary(dtype):
        if not _is_text(dtype):
            return _read_arrow(_widened(array.dictionary).take(array.indices), subject)
        labels = _widened(array.dictionary)
        if labels.null_count or not len(labels):
            return _read_arrow(labels.take(array.indices), subject)
        return Coded(_read_arrow(array.indices, subject), labels)
    if array.null_count:
        raise null_error(subject, pc.index(array.is_null(), True).as_py())
    if pa.types.is_integer(dtype) or pa.types.is_floating(dtype):
        return _read_array(array.to_numpy(zero_copy_only=False), subject)
    if pa.types.is_decimal(dtype):
        return _read_decimals(array, subject)
    if (kind := kind_of(dtype)) is not None:
        if pa.types.is_struct(dtype) and kind != MIXED:
            for part in array.flatten():
                _read_arrow(part, subject)  # a null or a fraction is refused there too
        return Coded(*encode_labels(_widened(array)))
    if not len(array):
        return np.empty(0, np.int64)
    name = getattr(dtype, "extension_name", None)
    if name and name != "arrow.bool8" and not name.startswith("pandas."):  # these are not keys
        return _read_arrow(array.storage, subject)
    raise _dtype_error(subject, dtype)


def _read_decimals(array: pa.Array, subject: str) -> Values:
    """Warehouses keep integer keys as decimals, and nearly all of those fit int64."""
    with suppress(pa.ArrowInvalid):
        return array.cast(pa.int64()).to_numpy()
    try:
        return Coded(*encode_labels(array.cast(WIDEST_INTEGER)))
    except pa.ArrowInvalid as error:
        row, value = next((r, v) for r, v in enumerate(array.to_pylist()) if v != int(v))
        raise RenumberError(
            f"{subject} has {value} at row {row}: it is not a whole number."
        ) from error


def _holds_objects(column: Any) -> bool:
    dtype = getattr(column, "dtype", np.dtype(object))
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = dtype.categories.dtype
    return isinstance(dtype, np.dtype) and dtype.kind == "O"


def _is_text(dtype: pa.DataType) -> bool:
    return kind_of(dtype.value_type if pa.types.is_dictionary(dtype) else dtype) == "strings"


def _widened(array: Any) -> Any:
    """Return strings and bytes in the one type that has room for over 2 GiB of them."""
    wide = {"strings": pa.large_string(), "bytes": pa.large_binary()}.get(str(kind_of(array.type)))
    return array if wide is None else array.cast(wide)


def _joined(array: pa.ChunkedArray) -> pa.Array:
    """Join chunks in a type with room: strings can pass 2 GiB, and dictionaries add up."""
    dtype = array.type
    if pa.types.is_dictionary(dtype):
        if any(chunk.dictionary.null_count for chunk in array.chunks):
            return _joined(array.cast(dtype.value_type))
        array = array.cast(pa.dictionary(pa.int32(), dtype.value_type))
    return _widened(array).combine_chunks()


def _dtype_error(subject: str, dtype: object) -> RenumberError:
    advice = "convert it to integers or strings"
    if str(dtype) == "bool":
        advice = f"if it is a mask, pass the IDs that it picks, and else {advice}"
    elif "list<" in str(dtype):
        advice = "explode it into a row for each value"
    return RenumberError(f"{subject} has dtype {dtype}; {advice}.")

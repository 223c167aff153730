"""One column, of any library and dtype, as integers or as coded text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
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
        return column if isinstance(column, Coded) else _read_array(column, subject)
    if package == "torch":
        return _read_array(view_tensor(column, subject), subject)
    if package == "polars" and hasattr(column, "dtype"):
        return _read_arrow(_polars_to_arrow(column, subject), subject)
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
        limits.check_rows((column.stop - column.start) // column.step)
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
    return _on_host(read_values(column, subject))


def together_on_host(first: Values, second: Values) -> tuple[Values, Values]:
    """Return two columns on the host. Device integers come in one copy, so the host waits once."""
    if any(isinstance(values, Coded) or not on_device(values) for values in (first, second)):
        return _on_host(first), _on_host(second)
    xp, cut = device_module(), first.nbytes
    raw = to_host(xp.concatenate([xp.ascontiguousarray(a).view(np.uint8) for a in (first, second)]))
    return raw[:cut].view(first.dtype), raw[cut:].copy().view(second.dtype)


def _on_host(values: Values) -> Values:
    if isinstance(values, Coded):
        return Coded(to_host(values.codes), values.host_labels())
    return to_host(values)


def read_integers(column: Any, subject: str) -> Array:
    values = read_values(column, subject)
    if isinstance(values, Coded):
        if len(values):
            raise RenumberError(f"{subject} holds strings, but must hold integers. Convert it.")
        return values.codes
    return values


def take_labels(labels: Any, codes: Array) -> Any:
    """Return `labels[codes]`: a NumPy object array on the host, a cuDF Series on the device."""
    if not on_device(codes):
        return labels.take(codes)
    return cudf_frames.take_strings(labels, codes)


def factorize(columns: Sequence[Coded], *, sort: bool, device: bool) -> tuple[Array, Any]:
    """Return int32 codes for the labels of all `columns` in turn, and the distinct labels."""
    if device:
        return cudf_frames.factorize([column.labels for column in columns], sort=sort)
    # Arrow, unlike pandas.factorize, tells apart strings that differ only after a NUL.
    encoded = pa.concat_arrays([column.host_labels() for column in columns]).dictionary_encode()
    codes, labels = encoded.indices.to_numpy(), encoded.dictionary
    if sort:
        order = pc.sort_indices(labels)
        codes, labels = np.argsort(order.to_numpy()).astype(np.int32)[codes], labels.take(order)
    return codes, labels.to_numpy(zero_copy_only=False)


def ids_to_arrow(ids: Any) -> pa.Array:
    """Return labels or IDs as an Arrow array that Parquet holds and `read_values` reads back."""
    if not isinstance(ids, np.ndarray):
        return ids.to_arrow().cast(pa.large_string())
    return pa.array(ids, pa.large_string() if ids.dtype == object else None)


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


def count_valid(column: Any) -> int:
    """Return how many entries are not null. On the host, NaN is null, as it is to pandas."""
    package = package_of(column)
    if package == "cudf":
        return cudf_frames.count_valid(column)
    if package == "cupy" or hasattr(column, "__cuda_array_interface__"):
        return len(column)
    if package == "pandas":
        return int(column.count())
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


def _polars_to_arrow(series: Any, subject: str) -> pa.Array:
    if str(series.dtype) in ("Int128", "UInt128", "Object"):  # Arrow has no such types
        raise RenumberError(f"{subject} has dtype {series.dtype}; cast it to Int64 or String.")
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
    try:
        try:
            array = pa.array(objects, from_pandas=True)
        except OverflowError:
            array = pa.array(np.fromiter(objects, object), pa.uint64(), from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise RenumberError(
            f"{subject} must hold only strings, or only integers that fit one 64-bit type: {error}"
        ) from error
    numbers = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
    untyped = getattr(objects, "dtype", "O") == "O"
    if numbers and untyped and not {bool, np.bool_}.isdisjoint(map(type, objects)):
        raise RenumberError(f"{subject} mixes booleans with numbers. Convert it to integers.")
    return _read_arrow(array, subject)


def _read_arrow(array: Any, subject: str) -> Values:
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else _joined(array)
    kind = array.type
    if pa.types.is_dictionary(kind):
        if not _is_text(kind.value_type):
            return _read_arrow(array.dictionary_decode(), subject)
        labels = array.dictionary.cast(pa.large_string())
        if labels.null_count or not len(labels):
            return _read_arrow(labels.take(array.indices), subject)
        return Coded(_read_arrow(array.indices, subject), labels)
    if array.null_count:
        raise null_error(subject, pc.index(array.is_null(), True).as_py())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return _read_array(array.to_numpy(zero_copy_only=False), subject)
    if _is_text(kind):
        encoded = array.cast(pa.large_string()).dictionary_encode()
        return Coded(encoded.indices.to_numpy(), encoded.dictionary)
    if not len(array):
        return np.empty(0, np.int64)
    raise _dtype_error(subject, kind)


def _joined(array: pa.ChunkedArray) -> pa.Array:
    """Join chunks in a type with room: strings can pass 2 GiB, and dictionaries add up."""
    kind = array.type
    if _is_text(kind):
        array = array.cast(pa.large_string())
    elif pa.types.is_dictionary(kind):
        if any(chunk.dictionary.null_count for chunk in array.chunks):
            return _joined(array.cast(kind.value_type))
        array = array.cast(pa.dictionary(pa.int32(), kind.value_type))
    return array.combine_chunks()


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _dtype_error(subject: str, dtype: object) -> RenumberError:
    return RenumberError(f"{subject} has dtype {dtype}; convert it to integers or strings.")

"""One column, of any library and dtype, as integers or as coded text."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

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


@dataclass(frozen=True)
class Text:
    """Strings, as `labels[codes]`. Labels may be unused."""

    codes: Array
    labels: Any  # a pyarrow large_string array on the host, a cuDF Series on the device

    def __len__(self) -> int:
        return len(self.codes)

    def host_labels(self) -> pa.Array:
        labels = self.labels if isinstance(self.labels, pa.Array) else self.labels.to_arrow()
        return labels.cast(pa.large_string())


Values: TypeAlias = Any  # an integer Array, or Text


def package_of(value: object) -> str:
    """Return the top-level package that defines `value`'s class, without importing any."""
    cls: Any = type(value)
    return _package_of_class(cls)


@lru_cache(maxsize=256)
def _package_of_class(cls: type) -> str:
    for base in cls.__mro__:
        package = base.__module__.partition(".")[0]
        if package in ("pandas", "cudf", "pyarrow", "polars", "torch", "cupy", "dask"):
            return package
    return ""


def read_values(column: Any, what: str) -> Values:
    """Read a column without copying where possible. `what` names it in errors."""
    if type(column) is np.ndarray:
        return _read_array(column, what)
    package = package_of(column)
    if package == "pandas" and hasattr(column, "dtype") and hasattr(column, "__len__"):
        if isinstance(column.dtype, np.dtype | pd.SparseDtype):
            return _read_array(np.asarray(column.to_numpy()), what)
        return _read_objects(column, what)
    if package == "cudf":
        from cugraph_renumber.frames import cudf_frames

        column = cudf_frames.read_column(column, what)
        return column if isinstance(column, Text) else _read_array(column, what)
    if package == "torch":
        return _read_array(view_tensor(column, what), what)
    if package == "polars" and hasattr(column, "dtype"):
        return _read_arrow(_polars_to_arrow(column, what), what)
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _read_arrow(column, what)
    if isinstance(column, np.ndarray):
        values = np.asarray(column)
        if values.ndim == 1 and np.ma.is_masked(column):
            raise null_error(what, first_true(np.ma.getmaskarray(column)))
        return _read_array(values, what)
    if hasattr(column, "__cuda_array_interface__"):
        return _read_array(device_module().asarray(column), what)
    if isinstance(column, range):
        limits.check_rows((column.stop - column.start) // column.step)
    if isinstance(column, Sequence) and not isinstance(column, str | bytes):
        return _read_objects(column, what)
    raise _not_a_column(column, what)


def view_tensor(tensor: Any, what: str) -> Array:
    """Return a NumPy or CuPy array that shares a torch tensor's memory."""
    if not hasattr(tensor, "detach"):
        raise _not_a_column(tensor, what)
    if tensor.device.type not in ("cpu", "cuda"):
        raise RenumberError(f"{what} is on {tensor.device}; move it to the CPU or a CUDA GPU.")
    tensor = tensor.detach()
    try:
        return device_module().from_dlpack(tensor) if tensor.is_cuda else tensor.numpy()
    except (TypeError, RuntimeError, BufferError) as error:
        raise RenumberError(f"{what} must be a dense tensor of a NumPy dtype: {error}") from error


def read_host(column: Any, what: str) -> Values:
    """Like `read_values`, for small inputs that are handled on the host wherever they live."""
    return _on_host(read_values(column, what))


def together_on_host(first: Values, second: Values) -> tuple[Values, Values]:
    """Return two columns on the host. Device integers come in one copy, so the host waits once."""
    if any(isinstance(values, Text) or not on_device(values) for values in (first, second)):
        return _on_host(first), _on_host(second)
    xp, cut = device_module(), first.nbytes
    raw = to_host(xp.concatenate([xp.ascontiguousarray(a).view(np.uint8) for a in (first, second)]))
    return raw[:cut].view(first.dtype), raw[cut:].copy().view(second.dtype)


def _on_host(values: Values) -> Values:
    if isinstance(values, Text):
        return Text(to_host(values.codes), values.host_labels())
    return to_host(values)


def read_integers(column: Any, what: str) -> Array:
    values = read_values(column, what)
    if isinstance(values, Text):
        if len(values):
            raise RenumberError(f"{what} holds strings, but must hold integers. Convert it.")
        return values.codes
    return values


def take_labels(labels: Any, codes: Array) -> Any:
    """Return `labels[codes]`: a NumPy object array on the host, a cuDF Series on the device."""
    if not on_device(codes):
        return labels.take(codes)
    from cugraph_renumber.frames import cudf_frames

    return cudf_frames.take_strings(labels, codes)


def null_error(what: str, row: int) -> RenumberError:
    return RenumberError(f"{what} has a null at row {row}. Drop or fill the rows with nulls.")


def _not_a_column(value: Any, what: str) -> RenumberError:
    mend = ""
    if isinstance(value, Set):
        mend = " The order matters, so pass sorted(...) or a list."
    elif np.isscalar(value):
        mend = " Put a single value in a list."
    elif hasattr(value, "collect") or hasattr(value, "compute"):
        mend = " Collect or compute it first."
    return RenumberError(f"{what} must be an array or a list, not {type(value).__name__}.{mend}")


def _polars_to_arrow(series: Any, what: str) -> pa.Array:
    if str(series.dtype) in ("Int128", "UInt128", "Object"):  # Arrow has no such types
        raise RenumberError(f"{what} has dtype {series.dtype}; cast it to Int64 or String.")
    return series.to_arrow()


def _read_array(array: Array, what: str) -> Values:
    if array.ndim != 1:
        raise RenumberError(f"{what} must be one-dimensional, but has shape {array.shape}.")
    kind = array.dtype.kind
    if kind in "iu":
        return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
    if not len(array):
        return module_of(array).empty(0, dtype=np.int64)
    if kind == "f":
        return _whole_numbers(array, what)
    if kind in "OUTS":
        return _read_objects(array.astype(object, copy=False), what)
    raise _dtype_error(what, array.dtype)


def _whole_numbers(array: Array, what: str) -> Array:
    """Accept floats only below the size at which two integers round to one float."""
    xp = module_of(array)
    bits = min(np.finfo(array.dtype).nmant + 1, 63)
    exact = (xp.abs(array) < 2.0**bits) & (xp.floor(array) == array)
    if exact.all():
        return array.astype(np.int64)
    row = first_true(~exact)
    value = float(array[row])
    if value != value:
        raise null_error(what, row)
    fault = (
        f"{array.dtype} cannot tell integers of 2**{bits} or more apart"
        if value.is_integer()
        else "it is not a whole number"
    )
    raise RenumberError(f"{what} has {value} at row {row}: {fault}. Load the column as integers.")


def _read_objects(objects: Any, what: str) -> Values:
    try:
        try:
            array = pa.array(objects, from_pandas=True)
        except OverflowError:
            array = pa.array(np.fromiter(objects, object), pa.uint64(), from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise RenumberError(
            f"{what} must hold only strings, or only integers that fit one 64-bit type: {error}"
        ) from error
    numbers = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
    untyped = getattr(objects, "dtype", "O") == "O"
    if numbers and untyped and not {bool, np.bool_}.isdisjoint(map(type, objects)):
        raise RenumberError(f"{what} mixes booleans with numbers. Convert it to integers.")
    return _read_arrow(array, what)


def _read_arrow(array: Any, what: str) -> Values:
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else _joined(array)
    kind = array.type
    if pa.types.is_dictionary(kind):
        if not _is_text(kind.value_type):
            return _read_arrow(array.dictionary_decode(), what)
        labels = array.dictionary.cast(pa.large_string())
        if labels.null_count or not len(labels):
            return _read_arrow(labels.take(array.indices), what)
        return Text(_read_arrow(array.indices, what), labels)
    if array.null_count:
        raise null_error(what, pc.index(array.is_null(), True).as_py())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return _read_array(array.to_numpy(zero_copy_only=False), what)
    if _is_text(kind):
        encoded = array.cast(pa.large_string()).dictionary_encode()
        return Text(encoded.indices.to_numpy(), encoded.dictionary)
    if not len(array):
        return np.empty(0, np.int64)
    raise _dtype_error(what, kind)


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


def _dtype_error(what: str, dtype: object) -> RenumberError:
    return RenumberError(f"{what} has dtype {dtype}; convert it to integers or strings.")

"""One column, of any library and dtype, as integers or as coded text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.arrays import Array, device_module, first_true, module_of, on_device, to_host
from cugraph_renumber.errors import RenumberError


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
    for cls in type(value).__mro__:
        package = cls.__module__.partition(".")[0]
        if package in ("pandas", "cudf", "pyarrow", "polars", "torch", "cupy", "dask"):
            return package
    return ""


def read_values(column: Any, what: str) -> Values:
    """Read a column without copying where possible. `what` names it in errors."""
    if type(column) is np.ndarray:
        return _read_array(column, what)
    package = package_of(column)
    if package == "cudf":
        from cugraph_renumber.inputs.frames import cudf_frames

        column = cudf_frames.read_column(column, what)
        return column if isinstance(column, Text) else _read_array(column, what)
    if package == "torch":
        tensor = column.detach()
        if tensor.device.type not in ("cpu", "cuda"):
            raise RenumberError(f"{what} is on {tensor.device}; move it to the CPU or a CUDA GPU.")
        array = device_module().from_dlpack(tensor) if tensor.is_cuda else tensor.numpy()
        return _read_array(array, what)
    if package == "polars":
        return _read_arrow(column.to_arrow(), what)
    if package == "pyarrow":
        return _read_arrow(column, what)
    if package == "pandas":
        if isinstance(column, pd.DataFrame):
            raise RenumberError(f"{what} must be one column, not a frame.")
        if isinstance(column.dtype, np.dtype):
            return _read_array(np.asarray(column), what)
        if isinstance(column.dtype, pd.SparseDtype):
            return _read_array(np.asarray(column), what)
        return _read_objects(column, what)
    if isinstance(column, np.ma.MaskedArray):
        return _read_arrow(pa.array(column), what)
    if hasattr(column, "__cuda_array_interface__"):
        return _read_array(device_module().asarray(column), what)
    if isinstance(column, np.ndarray | range):
        return _read_array(np.asarray(column), what)
    if isinstance(column, Sequence) and not isinstance(column, str | bytes):
        return _read_objects(column, what)
    raise RenumberError(f"{what} must be an array or a list, not {type(column).__name__}.")


def read_host(column: Any, what: str) -> Values:
    """Like `read_values`, for small inputs that are handled on the host wherever they live."""
    values = read_values(column, what)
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
    from cugraph_renumber.inputs.frames import cudf_frames

    return cudf_frames.take_strings(labels, codes)


def null_error(what: str, row: int) -> RenumberError:
    return RenumberError(f"{what} has a null at row {row}. Drop or fill the rows with nulls.")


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
            array = pa.array(objects, pa.uint64(), from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
        raise RenumberError(
            f"{what} must hold only strings, or only integers that fit one 64-bit type: {error}"
        ) from error
    return _read_arrow(array, what)


def _read_arrow(array: Any, what: str) -> Values:
    if isinstance(array, pa.ChunkedArray):
        if pa.types.is_string(array.type):  # joined chunks can pass 2 GiB
            array = array.cast(pa.large_string())
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind = array.type
    if pa.types.is_dictionary(kind) and not (_is_text(kind.value_type) and len(array.dictionary)):
        return _read_arrow(array.dictionary_decode(), what)
    if pa.types.is_dictionary(kind) and array.dictionary.null_count:
        return _read_arrow(array.dictionary_decode(), what)
    if array.null_count:
        raise null_error(what, pc.index(array.is_null(), True).as_py())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return _read_array(array.to_numpy(zero_copy_only=False), what)
    if _is_text(kind):
        array = array.cast(pa.large_string()).dictionary_encode()
    if pa.types.is_dictionary(array.type):
        return Text(array.indices.to_numpy(), array.dictionary.cast(pa.large_string()))
    if not len(array):
        return np.empty(0, np.int64)
    raise _dtype_error(what, kind)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _dtype_error(what: str, dtype: object) -> RenumberError:
    return RenumberError(f"{what} has dtype {dtype}; convert it to integers or strings.")

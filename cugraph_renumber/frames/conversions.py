"""Which dtypes hold exact IDs, and how NumPy, Python and Arrow values become such."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.arrays import (
    Array,
    first_true,
    module_of,
)
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames.base import Coded, Values, null_error
from cugraph_renumber.frames.labels import (
    MIXED,
    WIDEST_INTEGER,
    encode_labels,
    ids_to_arrow,
    kind_of,
    kind_of_class,
)


def read_array(array: Array, subject: str) -> Values:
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
        return read_objects(array.astype(object, copy=False), subject)
    if kind == "M":
        return read_objects(array, subject)
    raise _dtype_error(subject, array.dtype)


def read_objects(objects: Any, subject: str) -> Values:
    """Read Python objects, or a pandas extension array."""
    array = None
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        array = pa.array(objects, from_pandas=True)
    if array is not None and (_is_text(array.type) or not _holds_objects(objects)):
        return read_arrow(array, subject)
    # Beyond strings and numbers, Arrow's inference merges what differs, such as "a" and b"a".
    classes = set(map(type, objects))
    if array is not None and (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)):
        if not classes.isdisjoint((bool, np.bool_)):
            raise RenumberError(f"{subject} mixes booleans with numbers. Convert it to integers.")
        return read_arrow(array, subject)
    if array is not None and not any(map(kind_of_class, classes)):
        return read_arrow(array, subject)
    return _read_by_class(np.fromiter(objects, object, len(objects)), classes, subject)


def read_arrow(array: Any, subject: str) -> Values:
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else _joined(array)
    dtype = array.type
    if pa.types.is_dictionary(dtype):
        if not _is_text(dtype):
            return read_arrow(_widened(array.dictionary).take(array.indices), subject)
        labels = _widened(array.dictionary)
        if labels.null_count or not len(labels):
            return read_arrow(labels.take(array.indices), subject)
        return Coded(read_arrow(array.indices, subject), labels)
    if array.null_count:
        raise null_error(subject, pc.index(array.is_null(), True).as_py())
    if pa.types.is_integer(dtype) or pa.types.is_floating(dtype):
        return read_array(array.to_numpy(zero_copy_only=False), subject)
    if pa.types.is_decimal(dtype):
        return _read_decimals(array, subject)
    if (kind := kind_of(dtype)) is not None:
        if pa.types.is_struct(dtype) and kind != MIXED:
            for part in array.flatten():
                read_arrow(part, subject)  # a null or a fraction is refused there too
        return Coded(*encode_labels(_widened(array)))
    if not len(array):
        return np.empty(0, np.int64)
    name = getattr(dtype, "extension_name", None)
    if name and name != "arrow.bool8" and not name.startswith("pandas."):  # these are not keys
        return read_arrow(array.storage, subject)
    raise _dtype_error(subject, dtype)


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


def _read_by_class(objects: np.ndarray, classes: set[type], subject: str) -> Values:
    if (missing := pd.isna(objects)).any():
        raise null_error(subject, first_true(missing))
    try:
        if not all(map(kind_of_class, classes)):
            ids_to_arrow(objects)  # raises, before True and 1.0 are merged with 1
        codes, distinct = pd.factorize(objects)
        values = read_arrow(ids_to_arrow(distinct), subject)
    except (pa.ArrowException, ArithmeticError, TypeError, ValueError) as error:
        raise RenumberError(
            f"{subject} must hold only strings, or only integers, or only another exact kind of ID "
            f"such as UUIDs: {error}"
        ) from error
    return Coded(values.codes[codes], values.labels) if isinstance(values, Coded) else values[codes]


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

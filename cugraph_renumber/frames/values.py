"""One column, of any library, as integers or as codes into labels."""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import (
    Array,
    device_module,
    first_true,
    on_device,
    to_host,
)
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import cudf_frames, tensors
from cugraph_renumber.frames.base import Coded, Values, null_error, package_of
from cugraph_renumber.frames.conversions import read_array, read_arrow, read_objects
from cugraph_renumber.frames.labels import (
    WIDEST_INTEGER,
)
from cugraph_renumber.frames.tensors import keep


def read_values(column: Any, subject: str) -> Values:
    """Read a column without copying where possible. `subject` names it in errors.

    A tensor gives a view for the moment; see `keep`.
    """
    if type(column) is np.ndarray:
        return read_array(column, subject)
    package = package_of(column)
    if package == "pandas" and hasattr(column, "dtype") and hasattr(column, "__len__"):
        if isinstance(column.dtype, np.dtype | pd.SparseDtype):
            return read_array(np.asarray(column.to_numpy()), subject)
        return read_objects(column, subject)
    if package == "cudf":
        column = cudf_frames.read_column(column, subject)
        if isinstance(column, pa.Array):
            return onto_device(read_arrow(column, subject))
        return column if isinstance(column, Coded) else read_array(column, subject)
    if tensors.is_tensor(column):
        return read_array(tensors.view_tensor(column, subject), subject)
    if package == "polars" and hasattr(column, "dtype"):
        if str(column.dtype) == "Object":
            return read_objects(column.to_list(), subject)
        return read_arrow(_polars_to_arrow(column), subject)
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return read_arrow(column, subject)
    if isinstance(column, np.ndarray):
        values = np.asarray(column)
        if values.ndim == 1 and np.ma.is_masked(column):
            raise null_error(subject, first_true(np.ma.getmaskarray(column)))
        return read_array(values, subject)
    if hasattr(column, "__cuda_array_interface__"):
        return read_array(tensors.view_device_array(column), subject)
    if isinstance(column, range):
        _check_range(column, subject)
        if max(abs(column.start), abs(column.stop), abs(column.step)) < 2**62:
            return column.start + column.step * np.arange(len(column), dtype=np.int64)
    if isinstance(column, Sequence) and not isinstance(column, str | bytes):
        return read_objects(column, subject)
    raise _not_a_column(column, subject)


def read_integers(column: Any, subject: str) -> Array:
    values = read_values(column, subject)
    if isinstance(values, Coded):
        if len(values):
            raise RenumberError(
                f"{subject} holds {values.kind}, but must hold integers. Convert it."
            )
        return values.codes
    return values


def read_host(column: Any, subject: str) -> Values:
    """Like `read_values`, for small inputs that are handled on the host wherever they live.

    What it returns may be kept.
    """
    return on_host(read_values(column, subject))


def on_host(values: Values) -> Values:
    """Return values on the host, in memory that may be kept."""
    if isinstance(values, Coded):
        return Coded(to_host(values.codes), values.host_labels())
    return keep(to_host(values))


def together_on_host(first: Values, second: Values) -> tuple[Values, Values]:
    """Return two columns on the host. Device integers come in one copy, so the host waits once."""
    if any(isinstance(values, Coded) or not on_device(values) for values in (first, second)):
        return on_host(first), on_host(second)
    xp, cut = device_module(), first.nbytes
    raw = to_host(xp.concatenate([xp.ascontiguousarray(a).view(np.uint8) for a in (first, second)]))
    return raw[:cut].view(first.dtype), raw[cut:].copy().view(second.dtype)


def onto_device(values: Values) -> Values:
    upload = device_module().asarray
    return (
        Coded(upload(values.codes), values.labels) if isinstance(values, Coded) else upload(values)
    )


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

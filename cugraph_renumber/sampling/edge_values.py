"""Weights and times, as checked arrays on the host."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import HostArray, first_true, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import as_array

_FINEST = "datetime64[ns]"


def read_weights(column: Any, count: int, subject: str) -> HostArray:
    if hasattr(column, "is_floating_point") and column.element_size() < 4:
        column = column.float()  # NumPy has no bfloat16
    weights = _read_column(column, count, subject)
    if weights.dtype == object:
        weights = pd.to_numeric(weights, errors="coerce")
    if weights.dtype.kind not in "biuf":
        raise RenumberError(f"{subject} has dtype {weights.dtype}, but weights are real numbers.")
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = first_true(wrong)
        raise RenumberError(
            f"{subject} has {weights[row]} at row {row}; a weight is a finite number of 0 or more."
        )
    return weights


def read_times(column: Any, count: int | None, subject: str) -> HostArray:
    """Return int64, float64 or nanoseconds since 1970 in UTC."""
    times = _read_column(column, count, subject)
    if (missing := pd.isna(times)).any():
        raise RenumberError(f"{subject} has no time at row {first_true(missing)}. Drop or fill it.")
    try:
        if times.dtype == object:
            times = pd.Series(times).infer_objects().to_numpy()
        if times.dtype.kind in "OMU":
            stamps = pd.to_datetime(times, utc=True, format="ISO8601")
            return stamps.tz_localize(None).as_unit("ns").to_numpy()
        if times.dtype.kind == "u" and times.max(initial=0) < 2**63:
            return times.astype(np.int64)
        dtype = np.float64 if times.dtype.kind == "f" else np.int64
        return times.astype(dtype, casting="safe", copy=False)
    except (TypeError, ValueError) as error:
        raise RenumberError(f"{subject} must hold numbers or timestamps: {error}") from error


def common_dtype(columns: list[HostArray]) -> np.dtype:
    """Return the dtype in which the times of several types are compared."""
    kinds = {column.dtype.kind for column in columns if len(column)}
    return np.dtype(_FINEST if "M" in kinds else np.float64 if "f" in kinds else np.int64)


def ticks(times: HostArray, dtype: np.dtype, subject: str) -> HostArray:
    """Return int64 numbers that compare with each other as these times would in `dtype`."""
    if len(times) and (times.dtype.kind == "M") != (dtype.kind == "M"):
        raise RenumberError(
            f"{subject} and the graph's times must both be timestamps, or both be numbers."
        )
    if dtype.kind == "f":
        bits = (times.astype(np.float64) + 0.0).view(np.int64)  # the sum turns -0.0 into 0.0
        return np.where(bits < 0, bits ^ (2**63 - 1), bits)
    if times.dtype.kind == "f":
        times = np.clip(np.floor(times), -(2.0**63), np.nextafter(2.0**63, 0))
    return times.astype(np.int64, copy=False)


def _read_column(column: Any, count: int | None, subject: str) -> HostArray:
    values = to_host(
        as_array(np.array(column, object) if isinstance(column, list) else column, subject)
    )
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.ndim != 1 or count not in (None, len(values)):
        wanted = "one dimension" if count is None else f"{count:,} values"
        raise RenumberError(f"{subject} has shape {values.shape}, but needs {wanted}.")
    return values

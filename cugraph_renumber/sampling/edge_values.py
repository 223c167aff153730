"""Weights and times, as checked arrays on the host."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.arrays import HostArray, first_true, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import as_array, is_torch
from cugraph_renumber.frames.timestamps import timestamps_of

Clock = Literal["integers", "floats", "timestamps without a zone", "timestamps with a zone"]
DOUBLE = 52  # the bits after the point in a float64
_ENDS_IN_ZONE = r"[T ]\d.*(Z|[+-]\d\d(:?\d\d)?)\s*$"


@dataclass(frozen=True)
class Times:
    """Checked times, as int64 or float64. Timestamps are nanoseconds since 1970."""

    values: HostArray
    clock: Clock
    digits: int = DOUBLE  # the bits after the point in the dtype that floats came in

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Times:
        return Times(self.values[rows], self.clock, self.digits)


class Precision(NamedTuple):
    """The bits after the point in a graph's float times."""

    used: int  # by their values
    held: int  # by their narrowest dtype


def read_weights(column: Any, count: int, subject: str) -> HostArray:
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


def read_times(column: Any, count: int | None, subject: str) -> Times:
    """Read numbers, timestamps or ISO 8601 text. `count` is the length needed, if any is."""
    if isinstance(column, Times):
        _read_column(column.values, count, subject)
        return column
    stamps, zoned = timestamps_of(column) or (None, False)
    times = _read_column(column if stamps is None else stamps, count, subject)
    if (missing := pd.isna(times)).any():
        raise RenumberError(f"{subject} has no time at row {first_true(missing)}. Drop or fill it.")
    if times.dtype == object and pd.api.types.infer_dtype(times) not in ("datetime", "string"):
        times = _as_numbers(times)
    if times.dtype.kind == "f":
        return _read_floats(times, column, subject)
    try:
        if times.dtype.kind in "OU":
            zoned = _has_zone(times)
            times = pd.to_datetime(times, utc=True, format="ISO8601").tz_localize(None).to_numpy()
        if times.dtype.kind == "M":
            clock: Clock = "timestamps with a zone" if zoned else "timestamps without a zone"
            return Times(nanoseconds(times), clock)
        fits = times.dtype.kind == "u" and times.max(initial=0) < 2**63
        return Times(
            times.astype(np.int64, casting="unsafe" if fits else "safe", copy=False), "integers"
        )
    except (TypeError, ValueError) as error:
        raise RenumberError(f"{subject} must hold numbers or timestamps: {error}") from error


def nanoseconds(stamps: HostArray) -> HostArray:
    """Return datetime64 values as int64. One that does not fit raises a ValueError."""
    return pd.DatetimeIndex(stamps, copy=False).as_unit("ns").to_numpy().view(np.int64)


def common_clock(columns: Sequence[Times]) -> Clock:
    """Return the clock on which the times of several types are compared."""
    filled = [column for column in columns if len(column)] or columns[:1]
    clocks = sorted({column.clock for column in filled})
    if clocks == ["floats", "integers"]:
        if any(c.clock == "integers" and np.abs(c.values).max() >= 2**53 for c in filled):
            raise RenumberError(
                "Some types' times are floats, which cannot tell apart the integer times of "
                "others. Give them all as integers."
            )
    elif len(clocks) > 1:
        raise RenumberError(
            f"Some types' times are {clocks[0]} and others' are {clocks[-1]}, which cannot be "
            "compared. Convert them to one kind."
        )
    return clocks[0] if clocks else "integers"


def common_precision(columns: Sequence[Times]) -> Precision:
    floats = [column for column in columns if column.clock == "floats" and len(column)]
    bits = 1 << DOUBLE
    for column in floats:
        bits |= int(np.bitwise_or.reduce(column.values.view(np.int64)))
    used = DOUBLE + 1 - (bits & -bits).bit_length()
    precision = Precision(used, min((column.digits for column in floats), default=DOUBLE))
    if precision.used > precision.held:
        raise RenumberError(
            "Some types' times are floats too narrow to hold the times of others. Load them all "
            "as float64, or as integers."
        )
    return precision


def seed_ticks(times: Times, clock: Clock, precision: Precision) -> HostArray:
    """Like `to_ticks`, for floats that may be the graph's own times in another width.

    A pair's own edge must never seem earlier than the pair, or it would stay as history.
    """
    ticks = to_ticks(times, clock)
    if times.clock != "floats" or clock != "floats":
        return ticks
    if len(times) and times.digits < precision.used:
        raise RenumberError(
            "The seeds' times are floats too narrow to hold the graph's, so they may have been "
            "rounded past them. Load them in the graph's dtype."
        )
    # Round down to the graph's width, which lets no edge in or out.
    spare, negative = (1 << DOUBLE - precision.held) - 1, ticks < 0
    return ((ticks + negative) & ~spare) - negative


def to_ticks(times: Times, clock: Clock) -> HostArray:
    """Return int64 numbers that compare with each other as these times would on `clock`."""
    values, both = times.values, {times.clock, clock}
    if len(values) and len(both) > 1 and both != {"integers", "floats"}:
        numbers = not both.isdisjoint(("integers", "floats"))
        raise RenumberError(
            f"The seeds' times are {times.clock} and the graph's are {clock}, which cannot be "
            "compared. ",
            "They must both be timestamps, or both be numbers."
            if numbers
            else "Give both a zone, or neither, as with tz_localize().",
        )
    if clock == "floats":
        bits = (values.astype(np.float64) + 0.0).view(np.int64)  # the sum turns -0.0 into 0.0
        return _flip_negatives(bits)
    if times.clock == "floats":
        values = np.clip(np.floor(values), -(2.0**63), np.nextafter(2.0**63, 0))
    return values.astype(np.int64, copy=False)


def from_ticks(ticks: HostArray, clock: Clock) -> Times:
    """Undo `to_ticks`."""
    ticks = ticks.astype(np.int64, copy=False)
    return Times(_flip_negatives(ticks).view(np.float64) if clock == "floats" else ticks, clock)


def last_tick(clock: Clock) -> int:
    """Return the tick that no time is later than."""
    return int(np.float64(np.inf).view(np.int64)) if clock == "floats" else 2**63 - 1


def _flip_negatives(bits: HostArray) -> HostArray:
    """The bits of negative floats descend as the floats ascend."""
    return np.where(bits < 0, bits ^ (2**63 - 1), bits)


def _as_numbers(objects: HostArray) -> HostArray:
    """Return objects as numbers if they all are, and else as they are."""
    inferred = pd.Series(objects).infer_objects()
    return inferred.to_numpy() if inferred.dtype.kind in "biuf" else objects


def _has_zone(times: HostArray) -> bool:
    if pd.api.types.infer_dtype(times) == "string":
        zoned = np.asarray(pc.match_substring_regex(pa.array(times), _ENDS_IN_ZONE))
    else:
        stamps = (pd.Timestamp(time) if isinstance(time, str) else time for time in times)
        zoned = np.array([getattr(stamp, "tzinfo", None) is not None for stamp in stamps], bool)
    if zoned.any() != zoned.all() and len(times):
        raise ValueError(
            f"row {first_true(zoned)} has a time zone and row {first_true(~zoned)} has none, so "
            "they cannot be compared"
        )
    return bool(zoned.any())


def _read_floats(times: HostArray, column: Any, subject: str) -> Times:
    """Refuse floats so large that `time - 1` is `time`: later edges would pass for earlier ones."""
    dtype, step = times.dtype, float(np.finfo(times.dtype).eps)
    if is_torch(column):  # a bfloat16 has been widened by now
        import torch

        dtype, step = column.dtype, torch.finfo(column.dtype).eps
    if (coarse := (np.abs(times) >= 2 / max(step, 2.0**-52)) & np.isfinite(times)).any():
        row = first_true(coarse)
        gap = step * 2.0 ** math.floor(math.log2(abs(float(times[row]))))
        raise RenumberError(
            f"{subject} has {float(times[row]):.0f} at row {row}, where {dtype} values are "
            f"{gap:,.0f} apart, so later times may pass for earlier ones. Load the times as "
            "integers or timestamps."
        )
    return Times(times.astype(np.float64, copy=False), "floats", min(-int(math.log2(step)), DOUBLE))


def _read_column(column: Any, count: int | None, subject: str) -> HostArray:
    if is_torch(column) and column.is_floating_point() and column.element_size() < 4:
        column = column.float()  # NumPy has no bfloat16
    if isinstance(column, list | tuple):
        narrow = len(column) and all(isinstance(each, np.floating) for each in column)
        column = np.array(column, None if narrow else object)
    values = to_host(as_array(column, subject))
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.ndim != 1 or count not in (None, len(values)):
        wanted = "one dimension" if count is None else f"{count:,} values"
        raise RenumberError(f"{subject} has shape {values.shape}, but needs {wanted}.")
    return values

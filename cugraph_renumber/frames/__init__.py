"""The frame libraries, behind one interface."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames.array_frames import library_of_arrays
from cugraph_renumber.frames.arrow_frames import ArrowFrames, PolarsFrames
from cugraph_renumber.frames.base import Frames
from cugraph_renumber.frames.pandas_frames import PandasFrames
from cugraph_renumber.frames.values import package_of

_CLASSES: dict[tuple[str, str], Callable[[], Frames]] = {
    ("pandas", "DataFrame"): PandasFrames,
    ("pyarrow", "Table"): ArrowFrames,
    ("polars", "DataFrame"): PolarsFrames,
}


def find_frame(value: Any) -> tuple[Frames, Any] | None:
    """Return the library of a frame and the frame in its working form, or None for no frame."""
    if "cudf" in sys.modules:  # first, because a cudf.pandas proxy passes for a pandas frame
        from cugraph_renumber.frames import cudf_frames

        if found := cudf_frames.find_frame(value):
            return found
    package = package_of(value)
    if isinstance(value, pa.RecordBatch):
        return ArrowFrames(), pa.Table.from_batches([value])
    for (name, cls), library in _CLASSES.items():
        if name == package and isinstance(value, getattr(sys.modules[name], cls)):
            return library(), value
    return None


def open_frame(value: Any) -> tuple[Frames, Any]:
    """Like `find_frame`, but also takes a dict of arrays, and raises for anything else."""
    if isinstance(value, Mapping):
        return library_of_arrays(value)
    if found := find_frame(value):
        return found
    raise RenumberError(
        f"Expected a cuDF, pandas, dask, Polars or pyarrow frame, not {type(value).__name__}. "
        "Collect a lazy frame first, and pass arrays to cr.renumber_arrays."
    )

"""The frame libraries, behind one interface. Nothing else asks which library a value is from."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any
from weakref import WeakSet

import pandas as pd
import pyarrow as pa

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import cudf_frames
from cugraph_renumber.frames.array_frames import as_array, library_of_arrays
from cugraph_renumber.frames.arrow_frames import ArrowFrames, PolarsFrames
from cugraph_renumber.frames.base import Coded, Frames, Values, package_of
from cugraph_renumber.frames.cudf_frames import real_pandas
from cugraph_renumber.frames.labels import ids_to_arrow, narrow_ids, respell
from cugraph_renumber.frames.operations import factorize, groupby_min, take_labels
from cugraph_renumber.frames.other_columns import (
    as_vector,
    count_valid,
    dtype_name,
    read_mask,
    read_numbers,
    spell_triples,
)
from cugraph_renumber.frames.pandas_frames import PandasFrames
from cugraph_renumber.frames.tensors import keep, view_tensor
from cugraph_renumber.frames.values import (
    on_host,
    read_host,
    read_integers,
    read_values,
    together_on_host,
)

__all__ = [
    "Coded",
    "Frames",
    "Values",
    "as_array",
    "as_vector",
    "count_valid",
    "dtype_name",
    "factorize",
    "find_frame",
    "groupby_min",
    "ids_to_arrow",
    "index_names",
    "is_dask",
    "is_frame",
    "is_torch",
    "keep",
    "library_of_arrays",
    "narrow_ids",
    "on_host",
    "open_frame",
    "read_host",
    "read_integers",
    "read_mask",
    "read_numbers",
    "read_values",
    "real_pandas",
    "respell",
    "spell_triples",
    "take_labels",
    "to_gpu",
    "together_on_host",
    "view_tensor",
]

_CLASSES: dict[tuple[str, str], Callable[[], Frames]] = {
    ("pandas", "DataFrame"): PandasFrames,
    ("pyarrow", "Table"): ArrowFrames,
    ("polars", "DataFrame"): PolarsFrames,
}
_used_readers: WeakSet[pa.RecordBatchReader] = WeakSet()


def find_frame(value: Any) -> tuple[Frames, Any] | None:
    """Return the library of a frame and the frame in its working form, or None for no frame.

    An Arrow stream is read to its end, into a table.
    """
    if found := cudf_frames.find_frame(value):  # first: a cudf.pandas proxy passes for pandas
        return found
    package = package_of(value)
    for (name, cls), library in _CLASSES.items():
        if name == package and isinstance(value, getattr(sys.modules[name], cls)):
            return library(), value
    return (ArrowFrames(), _collect(value)) if _is_stream(value) else None


def is_frame(value: Any) -> bool:
    """Say whether `find_frame` takes this, without using up a stream."""
    return _is_stream(value) or find_frame(value) is not None


def _is_stream(value: Any) -> bool:
    """Recognise a record batch, a reader, a DuckDB relation or any other source of Arrow rows."""
    column = isinstance(value, pa.ChunkedArray) or package_of(value) not in ("", "pyarrow")
    return not column and hasattr(type(value), "__arrow_c_stream__")


def _collect(stream: Any) -> pa.Table:
    if isinstance(stream, pa.RecordBatchReader):
        if stream in _used_readers:  # it would pass for a frame without rows
            raise RenumberError(
                "This RecordBatchReader was used up by an earlier call. To use its rows twice, "
                "keep reader.read_all() and pass that."
            )
        _used_readers.add(stream)
    try:
        return pa.table(stream)
    except pa.ArrowInvalid as error:
        raise RenumberError(f"The {type(stream).__name__} gives no table: {error}") from error


def open_frame(value: Any) -> tuple[Frames, Any]:
    """Like `find_frame`, but also takes a dict of arrays, and raises for anything else."""
    if isinstance(value, Mapping):
        return library_of_arrays(value)
    if found := find_frame(value):
        return found
    raise RenumberError(
        "Expected an Arrow stream or a cuDF, pandas, dask, Polars or pyarrow frame, not "
        f"{type(value).__name__}. Collect a lazy frame first, and pass arrays to "
        "cr.renumber_arrays."
    )


def to_gpu(frame: pd.DataFrame, masked: Collection[Hashable] = ()) -> tuple[Frames, Any]:
    """Like `open_frame`, for a copy of a host frame in cuDF. `masked` columns get NumPy dtypes."""
    return cudf_frames.from_pandas(frame, masked)


def is_dask(value: object) -> bool:
    return package_of(value) == "dask"


def is_torch(value: object) -> bool:
    """Say whether this is a tensor, or another of torch's objects, such as a device."""
    return package_of(value) == "torch"


def index_names(value: Any) -> Sequence[Hashable]:
    """Return the index's level names for a pandas or cuDF frame or Series, and else nothing."""
    indexed = package_of(value) in ("pandas", "cudf") and hasattr(value, "index")
    return list(value.index.names) if indexed else []

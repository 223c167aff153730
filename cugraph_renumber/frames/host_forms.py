"""Every library's frames in one of three forms on the host, and back.

The forms are a pandas frame, an Arrow table and a dict of NumPy arrays. Code that writes frames out
needs to know only those.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Sequence
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals

from cugraph_renumber.core.arrays import device_module, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import Frames, open_frame, to_gpu
from cugraph_renumber.frames.array_frames import ArrayFrames
from cugraph_renumber.frames.arrow_frames import ArrowFrames, PolarsFrames
from cugraph_renumber.frames.pandas_frames import PandasFrames

_WIDE_KEY, _WIDE_TYPES = b"cugraph_renumber.polars_type", ("Int128", "UInt128")


class HostForm(ABC):
    """How some libraries' frames are held on the host."""

    name: str  # stored with a frame, so that it returns to its library
    container: Literal["pandas", "arrow", "arrays"]
    frames: Frames  # the adapter for that container

    @abstractmethod
    def from_user(self, library: Frames, frame: Any) -> Any:
        """Return a frame of one of this form's libraries in this form."""

    def to_user(
        self, frame: Any, on_device: bool, masked: Collection[Hashable] = ()
    ) -> tuple[Frames, Any]:
        """Undo `from_user`, as far as the libraries that are installed allow."""
        return to_gpu(self.frames.to_pandas(frame), masked) if on_device else (self.frames, frame)

    @abstractmethod
    def concatenate(self, frames: Sequence[Any]) -> Any:
        """Join frames. A categorical column gets the categories of them all."""


class _Pandas(HostForm):
    name, container, frames = "pandas", "pandas", PandasFrames()

    def from_user(self, library: Frames, frame: Any) -> pd.DataFrame:
        return library.to_pandas(frame)

    def concatenate(self, frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
        first = frames[0]
        if len(frames) == 1:
            return first
        columns = [_join([f.iloc[:, place] for f in frames]) for place in range(first.shape[1])]
        joined = pd.DataFrame(dict(enumerate(columns)), copy=False)
        joined.columns, joined.attrs = first.columns, first.attrs
        joined.index = first.index.append([frame.index for frame in frames[1:]])
        return joined


class _Arrow(HostForm):
    name, container, frames = "pyarrow", "arrow", ArrowFrames()

    def from_user(self, library: Frames, frame: Any) -> pa.Table:
        return frame

    def concatenate(self, frames: Sequence[pa.Table]) -> pa.Table:
        return pa.concat_tables(frames, promote_options="permissive")


class _Polars(_Arrow):
    """Arrow has no 128-bit integers, so those become digits in a field that names their type."""

    name = "polars"

    def from_user(self, library: Frames, frame: Any) -> pa.Table:
        wide = {n: kind for n, t in frame.schema.items() if (kind := str(t)) in _WIDE_TYPES}
        table = frame.cast(dict.fromkeys(wide, str)).to_arrow()
        for name, kind in wide.items():
            field = table.field(name).with_metadata({_WIDE_KEY: kind})
            table = table.set_column(table.column_names.index(name), field, table[name])
        return table

    def to_user(
        self, frame: Any, on_device: bool, masked: Collection[Hashable] = ()
    ) -> tuple[Frames, Any]:
        if on_device or not find_spec("polars"):
            return super().to_user(frame, on_device, masked)
        import polars as pl

        kinds = {field.name: (field.metadata or {}).get(_WIDE_KEY) for field in frame.schema}
        wide = {name: getattr(pl, kind.decode()) for name, kind in kinds.items() if kind}
        return PolarsFrames(), pl.from_arrow(frame).cast(wide)


class _Arrays(HostForm):
    container, frames = "arrays", ArrayFrames()

    def __init__(self, torch: bool = False) -> None:
        self.name, self._torch = "torch" if torch else "numpy", torch

    def from_user(self, library: Frames, frame: Any) -> dict[Hashable, np.ndarray]:
        return {name: to_host(array) for name, array in frame.items()}

    def to_user(
        self, frame: Any, on_device: bool, masked: Collection[Hashable] = ()
    ) -> tuple[Frames, Any]:
        if on_device:
            frame = {name: _device_array(name, array) for name, array in frame.items()}
        return ArrayFrames(on_device, self._torch and bool(find_spec("torch"))), frame

    def concatenate(self, frames: Sequence[Any]) -> dict[Hashable, np.ndarray]:
        return {name: np.concatenate([frame[name] for frame in frames]) for name in frames[0]}


ARRAYS = _Arrays()
_FORMS = {form.name: form for form in (_Pandas(), _Arrow(), _Polars(), ARRAYS, _Arrays(torch=True))}
_FORMS |= {"cudf": _FORMS["pandas"], "cupy": ARRAYS}


def form_of(library: Frames) -> HostForm:
    return _FORMS[library.name]


def form_named(name: str) -> HostForm:
    """Return the form that has this `name`."""
    return _FORMS[name]


def concatenate(frames: Sequence[Any]) -> Any:
    """Join host frames of one library, without rounding a value."""
    return form_of(open_frame(frames[0])[0]).concatenate(frames)


def masked_columns(library: Frames, given: Any, frame: pd.DataFrame) -> list[int]:
    """Return the places of the columns that are nullable only in `frame`, the form of `given`.

    cuDF's int64 can have nulls, which takes Int64 on the host.
    """
    if not library.on_device:
        return []
    return [
        place
        for place, (name, dtype) in enumerate(frame.dtypes.items())
        if isinstance(library.dtype(given, name), np.dtype) and hasattr(dtype, "numpy_dtype")
    ]


def unproxied(value: Any) -> Any:
    """cudf.pandas proxies do not pass on the methods that Arrow converts by."""
    return value.as_cpu_object() if hasattr(value, "as_cpu_object") else value


def _join(columns: list[pd.Series]) -> pd.Series:
    differ = any(column.dtype != columns[0].dtype for column in columns)
    if differ and all(isinstance(column.dtype, pd.CategoricalDtype) for column in columns):
        known = [column for column in columns if len(column.cat.categories)]
        dtype = union_categoricals([column[:0] for column in known], ignore_order=True).dtype
        columns = [column.astype(dtype) for column in columns]
    elif differ and _would_round(columns):
        columns = [column.convert_dtypes().astype(object) for column in columns]
    return pd.concat(columns, ignore_index=True)


def _would_round(columns: list[pd.Series]) -> bool:
    """Say whether pandas may join integers as floats that are too short for them."""
    if any(column.dtype.kind == "u" and column.dtype.itemsize == 8 for column in columns):
        return True
    return any(column.dtype.kind == "f" for column in columns) and any(
        column.dtype.kind == "i" and (column.abs() >= 2**53).any() for column in columns
    )


def _device_array(name: Hashable, array: np.ndarray) -> Any:
    if array.dtype.kind not in "biuf":
        raise RenumberError(
            f"Column {name!r} has dtype {array.dtype}, which a GPU array cannot hold. Read the "
            "result on the host, or store it from a frame."
        )
    return device_module().asarray(array)

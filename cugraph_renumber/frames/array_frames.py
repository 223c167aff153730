"""Dicts of NumPy, CuPy or torch arrays, which stand in for frames in `renumber_arrays`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core.arrays import Array, device_module, device_tensor, on_device, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.runtime import check_device, torch_stream, wait_for_cupy
from cugraph_renumber.frames import tensors
from cugraph_renumber.frames.base import Coded, Columns, Frames, package_of
from cugraph_renumber.frames.other_columns import dtype_name, read_numbers
from cugraph_renumber.frames.tensors import columns_of, held, is_tensor, keep
from cugraph_renumber.frames.values import read_values


@dataclass(frozen=True)
class ArrayFrames(Frames):
    """The working form maps names to NumPy or CuPy arrays; with `torch`, users get tensors.

    A frame may be kept, but an array that is looked up in it may be a view for the moment.
    """

    on_device: bool = False
    torch: bool = False

    @property
    def name(self) -> str:  # type: ignore[override]
        return "torch" if self.torch else "cupy" if self.on_device else "numpy"

    def names(self, frame: Columns) -> Sequence[Hashable]:
        return list(frame)

    def length(self, frame: Columns) -> int:
        return len(next(iter(frame.values())))

    def select(self, frame: Columns, names: Sequence[Hashable]) -> Columns:
        return columns_of({name: held(frame)[name] for name in names})

    def host_array(self, frame: Columns, name: Hashable) -> np.ndarray:
        return np.array(to_host(frame[name]))

    @contextmanager
    def working_on(self, frame: Columns) -> Iterator[None]:
        with torch_stream(self.torch and self.on_device):
            if self.on_device and not all(map(is_tensor, held(frame).values())):
                wait_for_cupy()
            yield

    def build(self, columns: Columns) -> Columns:
        return _kept(columns)

    def assign(self, frame: Columns, columns: Columns, dtypes: Columns | None = None) -> Columns:
        cast = {name: columns[name].astype(t, copy=False) for name, t in (dtypes or {}).items()}
        return _kept({**held(frame), **columns, **cast})

    def categorical(self, codes: Array, names: Sequence[str]) -> Array:
        """Tensors and device arrays cannot hold names, so arrays keep the IDs."""
        return codes

    def take(self, frame: Columns, rows: slice | Array) -> Columns:
        if isinstance(rows, slice) and rows == slice(None):
            return _kept({name: column[rows] for name, column in held(frame).items()})
        return _kept({name: array[rows] for name, array in frame.items()})

    def to_pandas(self, frame: Columns) -> pd.DataFrame:
        host = {name: to_host(array) for name, array in frame.items()}
        return pd.DataFrame({name: a if a.ndim == 1 else list(a) for name, a in host.items()})

    def public_frame(self, frame: Columns) -> Columns:
        return {
            name: column.detach() if is_tensor(column) else self.public_array(column)
            for name, column in held(frame).items()
        }

    def public_array(self, array: Array) -> Any:
        if not self.torch or array.dtype.kind not in "biuf":
            return array
        import torch

        array = keep(array)
        if self.on_device:
            return device_tensor(array)
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        shareable = array.flags.writeable and min(array.strides) >= 0
        return torch.from_numpy(array if shareable else array.copy())


_NUMPY = ArrayFrames()


def library_of_arrays(columns: Columns) -> tuple[ArrayFrames, Columns]:
    """Check that the arrays are equally long and on one side, and view them in NumPy or CuPy."""
    if not columns:
        raise RenumberError("There are no columns; src and dst are needed.")
    if _are_plain(columns):
        return _NUMPY, dict(columns)
    arrays = {name: as_array(column, f"Column {name!r}") for name, column in columns.items()}
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise RenumberError(f"The arrays have unequal lengths: {lengths}.")
    device = [name for name, array in arrays.items() if not isinstance(array, np.ndarray)]
    if 0 < len(device) < len(arrays):
        host = [name for name in arrays if name not in device]
        raise RenumberError(f"{device} are on the GPU and {host} on the host. Move them together.")
    for name in device:
        check_device(arrays[name], f"Column {name!r}")
    given = {name: column for name, column in held(columns).items() if is_tensor(column)}
    return ArrayFrames(bool(device), bool(given)), columns_of({**arrays, **given})


def as_array(column: Any, subject: str) -> Array:
    """Return a column as a NumPy or CuPy array, keeping its dtype where it has such a one.

    A tensor gives a view for the moment; see `keep`.
    """
    package = package_of(column)
    if is_tensor(column):
        column = tensors.view_tensor(column, subject)
    elif package == "pandas" and isinstance(getattr(column, "dtype", None), np.dtype):
        column = np.asarray(column)
    elif isinstance(column, np.ndarray):
        column = np.array(column.tolist()) if np.ma.is_masked(column) else np.asarray(column)
    elif package != "cudf" and hasattr(column, "__cuda_array_interface__"):
        if not isinstance(column, device_module().ndarray):  # it would be copied from another GPU
            column = tensors.view_device_array(column)
        elif not tensors.is_borrowed(column):
            wait_for_cupy()
    else:
        column = _decoded(column, subject)
    if column.ndim == 0:
        raise RenumberError(f"{subject} must be an array, not a single value.")
    return column


def _kept(columns: Columns) -> Columns:
    return columns_of({name: c if is_tensor(c) else keep(c) for name, c in columns.items()})


def _are_plain(columns: Columns) -> bool:
    """Say whether these are equally long 1-D NumPy arrays, which need no more checks."""
    shapes = {c.shape if type(c) is np.ndarray else () for c in held(columns).values()}
    return len(shapes) == 1 and len(shapes.pop()) == 1


def _decoded(column: Any, subject: str) -> Array:
    """Convert a list or another library's column. It may only ride along, so floats stay so."""
    listed = isinstance(column, list | tuple)
    classes = set(map(type, column)) if listed else set()
    if classes in ({float}, {bool}):
        return np.array(column)
    dtype = dtype_name(column)
    inexact = dtype.startswith(("float", "double", "halffloat", "bool"))
    if inexact and (numbers := read_numbers(column)) is not None:
        return numbers
    host = listed or (package_of(column) in ("pandas", "pyarrow", "polars") and bool(dtype))
    if host and (dtype.startswith(("decimal", "struct")) or Decimal in classes):
        return _objects(column)
    try:
        values = read_values(column, subject)
    except RenumberError:  # if it has a role, it is refused when it is read for that
        if host:
            return _objects(column)
        raise
    if not isinstance(values, Coded):
        return values
    if on_device(values.codes):
        raise RenumberError(
            f"{subject} holds {values.kind} on the GPU; pass a cuDF frame to cr.renumber."
        )
    return values.decode()


def _objects(column: Any) -> np.ndarray:
    values = column.to_pylist() if isinstance(column, pa.Array | pa.ChunkedArray) else column
    return np.fromiter(values, object, len(column))

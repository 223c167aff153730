"""Dicts of NumPy, CuPy or torch arrays, which stand in for frames in `renumber_arrays`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cugraph_renumber.arrays import Array, device_module, to_host
from cugraph_renumber.errors import RenumberError
from cugraph_renumber.inputs.frames.base import Columns, Frames
from cugraph_renumber.inputs.values import Text, package_of, read_values


@dataclass(frozen=True)
class ArrayFrames(Frames):
    """The working form holds NumPy or CuPy arrays; with `torch`, users get tensors over them."""

    on_device: bool = False
    torch: bool = False

    @property
    def name(self) -> str:  # type: ignore[override]
        return "torch" if self.torch else "cupy" if self.on_device else "numpy"

    def names(self, frame: Columns) -> Sequence[Hashable]:
        return list(frame)

    def length(self, frame: Columns) -> int:
        return len(next(iter(frame.values())))

    def build(self, columns: Columns) -> Columns:
        return dict(columns)

    def assign(self, frame: Columns, columns: Columns, dtypes: Columns | None = None) -> Columns:
        cast = {name: columns[name].astype(t, copy=False) for name, t in (dtypes or {}).items()}
        return {**frame, **columns, **cast}

    def categorical(self, codes: Array, names: Sequence[str]) -> Array:
        """Tensors and device arrays cannot hold names, so arrays keep the IDs."""
        return codes

    def take(self, frame: Columns, rows: slice | Array) -> Columns:
        return {name: array[rows] for name, array in frame.items()}

    def to_pandas(self, frame: Columns) -> pd.DataFrame:
        host = {name: to_host(array) for name, array in frame.items()}
        return pd.DataFrame({name: a if a.ndim == 1 else list(a) for name, a in host.items()})

    def public_frame(self, frame: Columns) -> Columns:
        return {name: self.public_array(array) for name, array in frame.items()}

    def public_array(self, array: Array) -> Any:
        if not self.torch or array.dtype.kind not in "biuf":
            return array
        import torch

        if self.on_device:
            return torch.from_dlpack(array)
        shareable = array.flags.writeable and min(array.strides) >= 0
        return torch.from_numpy(array if shareable else array.copy())


def library_of_arrays(columns: Columns) -> tuple[ArrayFrames, Columns]:
    """Check that the arrays are equally long and on one side, and view them in NumPy or CuPy."""
    if not columns:
        raise RenumberError("There are no columns; src and dst are needed.")
    arrays = {name: _as_array(column, f"Column {name!r}") for name, column in columns.items()}
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise RenumberError(f"The arrays have unequal lengths: {lengths}.")
    device = [name for name, array in arrays.items() if not isinstance(array, np.ndarray)]
    if 0 < len(device) < len(arrays):
        host = [name for name in arrays if name not in device]
        raise RenumberError(f"{device} are on the GPU and {host} on the host. Move them together.")
    first = next(iter(columns.values()))
    torch = type(first) is not np.ndarray and package_of(first) == "torch"
    return ArrayFrames(bool(device), torch), arrays


def _as_array(column: Any, what: str) -> Array:
    """Keep arrays as they are, floats included. Anything else must hold IDs."""
    if type(column) is not np.ndarray:
        package = package_of(column)
        if package == "torch" and column.device.type in ("cpu", "cuda"):
            tensor = column.detach()
            column = device_module().from_dlpack(tensor) if tensor.is_cuda else tensor.numpy()
        elif package != "cudf" and hasattr(column, "__cuda_array_interface__"):
            column = device_module().asarray(column)
        else:
            column = _decoded(column, what)
    if column.ndim == 0:
        raise RenumberError(f"{what} must be an array, not a single value.")
    return column


def _decoded(column: Any, what: str) -> Array:
    if isinstance(column, list | tuple) and all(isinstance(value, float) for value in column):
        return np.array(column) if column else np.empty(0, np.int64)
    values = read_values(column, what)
    if not isinstance(values, Text):
        return values
    if not isinstance(values.codes, np.ndarray):
        raise RenumberError(f"{what} holds strings on the GPU; pass a cuDF frame to cr.renumber.")
    return values.labels.to_numpy(zero_copy_only=False)[values.codes]

"""Torch tensors, seen as NumPy or CuPy arrays.

An array over a tensor holds the tensor, but not its buffer: `share_memory_()`, which torch calls
to send a tensor to another process, and `resize_()` move the values and free the old memory. So a
view is for the moment only. What outlives a call is the tensor itself, as in `TensorColumns`, or
the array that `keep` returns.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, device_module
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.runtime import wait_for_cupy
from cugraph_renumber.frames.base import Columns, package_of


def view_tensor(tensor: Any, subject: str) -> Array:
    """Return a NumPy or CuPy array over a tensor's memory, to be read before the call returns."""
    if tensor.device.type not in ("cpu", "cuda"):
        raise RenumberError(f"{subject} is on {tensor.device}; move it to the CPU or a CUDA GPU.")
    try:  # `tensor.numpy()` would forbid the owner ever to resize the tensor
        return (device_module() if tensor.is_cuda else np).from_dlpack(tensor.detach())
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise RenumberError(
            f"{subject} must be a dense tensor of a NumPy dtype: {error}"
        ) from error


def view_device_array(array: Any) -> Array:
    """Return any library's device array in CuPy, readable from torch's stream too."""
    if not is_borrowed(array):
        wait_for_cupy()
    return device_module().asarray(array)


def keep(array: Array) -> Array:
    """Return an array that stays valid: a copy if it is a view of a tensor, and else itself."""
    return array.copy() if is_borrowed(array) else array


def is_borrowed(array: Array) -> bool:
    """Say whether an array's memory belongs to a tensor, which may free it."""
    if not isinstance(array, np.ndarray):
        return type(getattr(getattr(array, "data", None), "mem", None)).__name__ == "DLPackMemory"
    owner = array.base
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return is_tensor(owner) or (type(owner).__name__ == "PyCapsule" and "dltensor" in repr(owner))


def is_tensor(value: object) -> bool:
    return package_of(value) == "torch" and hasattr(value, "detach")


class TensorColumns(Mapping[Hashable, Array]):
    """Columns of which some are tensors. It holds those, and views one anew at each look-up."""

    def __init__(self, columns: Columns) -> None:
        # An alias follows its storage when that moves, but not `set_()` on the user's tensor.
        self.held = {name: c.detach() if is_tensor(c) else c for name, c in columns.items()}

    def __getitem__(self, name: Hashable) -> Array:
        column = self.held[name]
        return view_tensor(column, f"Column {name!r}") if is_tensor(column) else column

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.held)

    def __len__(self) -> int:
        return len(self.held)

    def __reduce__(self) -> tuple[Any, ...]:
        """A tensor would pickle with all of its storage, of which it may be a small part."""
        return dict, ({name: keep(array) for name, array in self.items()},)


def held(frame: Columns) -> Columns:
    """Return the arrays and tensors behind a working form."""
    return frame.held if isinstance(frame, TensorColumns) else frame


def columns_of(columns: Columns) -> Columns:
    """Return the working form of columns that are arrays or tensors."""
    return TensorColumns(columns) if any(map(is_tensor, columns.values())) else columns

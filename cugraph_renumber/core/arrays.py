"""Helpers that work alike on host (NumPy) and device (CuPy) arrays."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from cugraph_renumber.core import runtime
from cugraph_renumber.core.errors import RenumberError

Array: TypeAlias = Any  # numpy.ndarray or cupy.ndarray
HostArray: TypeAlias = np.ndarray
_DLPACK_MANAGED = 13


def on_device(array: Array) -> bool:
    return not isinstance(array, np.ndarray)


def device_module() -> Any:
    """Return CuPy."""
    try:
        return runtime.array_module()
    except ImportError as error:
        raise RenumberError("GPU arrays need CuPy: install the extra cu12 or cu13.") from error


def module_of(array: Array) -> Any:
    """Return NumPy or CuPy, whichever owns `array`."""
    return np if isinstance(array, np.ndarray) else device_module()


def to_host(array: Array) -> HostArray:
    return array if isinstance(array, np.ndarray) else array.get()


def move(array: Array, xp: Any) -> Array:
    """Return `array` as an array of the module `xp`, copying only between host and device."""
    if xp is np:
        return array if isinstance(array, np.ndarray) else array.get()
    return xp.asarray(array)


def is_numeric(array: Any) -> bool:
    """Say whether a tensor can hold the array: it cannot hold strings or dates."""
    return isinstance(array.dtype, np.dtype) and array.dtype.kind in "biufc"


def as_tensor(array: Array, subject: str = "An array", dtype: Any = None, copy: bool = True) -> Any:
    """Return a tensor that a model may write to, so skip the `copy` only for a fresh array.

    A device array is always copied, once.
    """
    import torch

    if array.dtype.kind == "u" and array.dtype.itemsize > 1:  # torch can do little with these
        if array.dtype.itemsize == 8 and array.size and int(array.max()) >= 2**63:
            raise RenumberError(
                f"{subject} has the value {int(array.max())}, which does not fit torch's int64. "
                "View the column as int64 before renumbering."
            )
        array, dtype, copy = array.astype(np.int64), None, False
    if on_device(array):
        return device_tensor(array, dtype)
    return torch.from_numpy(array.astype(dtype or array.dtype.newbyteorder("="), "C", copy=copy))


def device_tensor(array: Array, dtype: Any = None) -> Any:
    """Copy a device array into torch's own memory, on torch's current stream.

    A tensor over CuPy's memory would not be safe: torch ignores `record_stream` for it, and CuPy
    would reuse it as soon as it is dropped, while a model's queued work may still read it.
    """
    import torch

    if min(array.strides, default=0) < 0:  # which no tensor has
        array = array.copy()
    if array.__dlpack_device__()[0] != _DLPACK_MANAGED:
        view = torch.from_dlpack(array)  # torch's stream waits for CuPy's
    else:  # cudf.pandas allocates managed memory, which torch takes only by the array interface
        device_module().cuda.get_current_stream().synchronize()
        view = torch.as_tensor(array, device=f"cuda:{array.device.id}")
    wanted = view.dtype if dtype is None else getattr(torch, np.dtype(dtype).name)
    with runtime.torch_stream():
        return view.to(wanted, memory_format=torch.contiguous_format, copy=True)


def offsets_of(counts: HostArray) -> HostArray:
    """Return 0 followed by the running total of `counts`."""
    offsets = np.zeros(counts.size + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


def expand(values: HostArray, offsets: HostArray, xp: Any) -> Array:
    """Return an array of `xp` that holds `values[k]` from `offsets[k]` to `offsets[k + 1]`."""
    if xp is np:
        return np.repeat(values, np.diff(offsets))
    places = xp.arange(int(offsets[0]), int(offsets[-1]), dtype=np.int64)
    return xp.asarray(values)[xp.searchsorted(xp.asarray(offsets[1:]), places, side="right")]


def count_values(values: Array, size: int) -> Array:
    """Return how often each of 0..size-1 is among `values`, as int64."""
    if not on_device(values):
        return np.bincount(values, minlength=size)
    # CuPy's own bincount takes scratch for blocks x bins, and before 14.2 fails on empty input and
    # past two million bins. Its atomic addition has no int64.
    xp = device_module()
    counts = xp.zeros(size, dtype=np.uint64)
    xp.add.at(counts, values, 1)
    return counts.view(np.int64)


def invert(permutation: Array) -> Array:
    xp = module_of(permutation)
    inverse = xp.empty_like(permutation)
    inverse[permutation] = xp.arange(len(permutation), dtype=permutation.dtype)
    return inverse


def first_true(mask: Array) -> int:
    """Return the position of the first True, for error messages."""
    return int(mask.argmax())

"""The only module that imports `numba.cuda` and CuPy: finding a GPU, streams, and launches."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numba import config, cuda

from cugraph_renumber.arrays import Array
from cugraph_renumber.errors import RenumberError

SIMULATED = bool(config.ENABLE_CUDASIM)
SIMULATED_SHAPE = (2, 2)  # blocks, and threads in each: the simulator starts a host thread for each
LEAST_BLOCKS = 128  # Numba warns about a smaller grid

_simulator = threading.Lock()  # it keeps the running kernel in a global


def array_module() -> Any:
    """Return CuPy, or NumPy in Numba's simulator."""
    if SIMULATED:
        return np
    import cupy

    return cupy


@cache
def why_no_gpu() -> str | None:
    """Return what keeps the kernels from running on a GPU, or None if nothing does."""
    if SIMULATED:
        return "NUMBA_ENABLE_CUDASIM is set"
    try:
        array_module().cuda.runtime.getDeviceCount()
    except ImportError as error:
        return f"CuPy cannot be imported ({error})"
    except RuntimeError as error:
        return f"CUDA finds none ({error})"
    return None if cuda.is_available() else "Numba cannot use it; see `numba -s`"


def require_gpu() -> None:
    """Raise unless kernels can run, on a GPU or in the simulator."""
    if not SIMULATED and (cause := why_no_gpu()):
        raise RenumberError(
            f"engine='cuda' needs an NVIDIA GPU, but {cause}. Use engine='cpu', or a machine with "
            "a GPU, its driver, and cugraph-renumber[cu12] or [cu13]."
        )


def check_device(array: Array, what: str) -> None:
    """Raise unless a device array is on the current GPU, to which CuPy would silently copy it."""
    current = array_module().cuda.runtime.getDevice()
    if array.size and array.device.id != current:
        raise RenumberError(
            f"{what} is on GPU {array.device.id}, but GPU {current} is current. Work inside "
            f"`with cupy.cuda.Device({array.device.id}):`, with all columns on that GPU."
        )


@contextmanager
def default_stream() -> Iterator[None]:
    """Work on the default stream, as cuDF does, in turn with the caller's, without a host wait."""
    streams = array_module().cuda
    caller, default = streams.get_current_stream(), streams.Stream.null
    if caller.ptr == default.ptr:
        yield
        return
    default.wait_event(caller.record())
    try:
        with default:
            yield
    finally:
        caller.wait_event(default.record())


def launch(kernel: Any, items: int, block: int, *args: Any) -> None:
    """Queue `kernel` on CuPy's current stream, with a thread for each of `items`."""
    if SIMULATED:
        with _simulator:
            kernel[SIMULATED_SHAPE](*map(_writable, args))
        return
    pointer = array_module().cuda.get_current_stream().ptr
    stream = cuda.external_stream(pointer) if pointer else 0
    kernel[max(-(-items // block), LEAST_BLOCKS), block, stream](*map(_allocated, args))


def _writable(argument: Any) -> Any:
    """The simulator writes every array back, the inputs too."""
    read_only = isinstance(argument, np.ndarray) and not argument.flags.writeable
    return argument.copy() if read_only else argument


def _allocated(argument: Any) -> Any:
    """An empty array may have no buffer to export. Kernels take lengths as arguments instead."""
    if isinstance(argument, int) or argument.size:
        return argument
    return array_module().empty(1, dtype=argument.dtype)

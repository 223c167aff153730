"""The only module that imports CuPy: finding a GPU, and its streams."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numba import config

from cugraph_renumber.core.errors import Option, RenumberError

SIMULATED = bool(config.ENABLE_CUDASIM)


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
    from numba import cuda

    return None if cuda.is_available() else "Numba cannot use it; see `numba -s`"


def require_gpu() -> None:
    """Raise unless kernels can run, on a GPU or in the simulator."""
    if not SIMULATED and (cause := why_no_gpu()):
        raise RenumberError(
            Option("engine", "cuda"),
            f" needs an NVIDIA GPU, but {cause}. Use ",
            Option("engine", "cpu"),
            ", or a machine with a GPU, its driver, and cugraph-renumber[cu12] or [cu13].",
        )


def check_device(array: Any, subject: str) -> None:
    """Raise unless a device array is on the current GPU, to which CuPy would silently copy it."""
    current = array_module().cuda.runtime.getDevice()
    if array.size and array.device.id != current:
        raise RenumberError(
            f"{subject} is on GPU {array.device.id}, but GPU {current} is current. Work inside "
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

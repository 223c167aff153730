"""Launching kernels on CuPy's current stream."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
from numba import cuda

from cugraph_renumber.core import runtime

SIMULATED_SHAPE = (2, 2)  # blocks, and threads in each: the simulator starts a host thread for each
LEAST_BLOCKS = 128  # Numba warns about a smaller grid

_simulator = threading.Lock()  # it keeps the running kernel in a global


def launch(kernel: Any, items: int, block: int, *args: Any) -> None:
    """Queue `kernel` on CuPy's current stream, with a thread for each of `items`."""
    if runtime.SIMULATED:
        with _simulator:
            kernel[SIMULATED_SHAPE](*map(_writable, args))
        return
    pointer = runtime.array_module().cuda.get_current_stream().ptr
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
    return runtime.array_module().empty(1, dtype=argument.dtype)

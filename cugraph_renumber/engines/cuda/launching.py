"""Launching kernels on CuPy's current stream.

Kernels take each array as a bare pointer. Numba then neither inspects it at every launch, nor
waits for its stream, nor spends a fifth of all instructions on negative indices.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from cugraph_renumber.core import runtime
from cugraph_renumber.engines.cuda.backend import compile_kernel, cuda, from_dtype, types

LEAST_BLOCKS = 128  # Numba warns about a smaller grid, so every kernel checks its block's number

_simulator = threading.Lock()  # it keeps the running kernel in a global


class Kernel:
    """A kernel whose arguments are integers, contiguous arrays, and named tuples of those."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self._builds: dict[Hashable, Any] = {}

    def build(self, args: tuple[Any, ...]) -> Any:
        """Return the machine code for arguments like these, from disk if it is there."""
        key = _dtypes(args)
        if key not in self._builds:
            self._builds[key] = compile_kernel(self.function, tuple(map(numba_type, args)))
        return self._builds[key]


def launch(kernel: Kernel, blocks: int, threads: int, *args: Any) -> None:
    """Queue at least `blocks` blocks of `kernel` on CuPy's current stream."""
    if runtime.SIMULATED:
        with _simulator:
            cuda.jit(kernel.function)[max(blocks, 1), threads](*map(_writable, args))
        return
    pointer = runtime.array_module().cuda.get_current_stream().ptr
    stream = cuda.external_stream(pointer) if pointer else 0
    kernel.build(args)[max(blocks, LEAST_BLOCKS), threads, stream](*_pointers(args))


def numba_type(argument: Any) -> Any:
    if isinstance(argument, int):
        return types.int64
    if isinstance(argument, tuple):
        return types.BaseTuple.from_types(list(map(numba_type, argument)), type(argument))
    return types.CPointer(from_dtype(argument.dtype))


def _dtypes(args: tuple[Any, ...]) -> Hashable:
    return tuple(_dtypes(a) if isinstance(a, tuple) else getattr(a, "dtype", 0) for a in args)


def _pointers(args: tuple[Any, ...]) -> list[Any]:
    return [
        a if isinstance(a, int) else _pointers(a) if isinstance(a, tuple) else a.data.ptr
        for a in args
    ]


def _writable(argument: Any) -> Any:
    """The simulator writes every array back, the inputs too."""
    read_only = isinstance(argument, np.ndarray) and not argument.flags.writeable
    return argument.copy() if read_only else argument

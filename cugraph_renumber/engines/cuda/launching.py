"""Compiling kernels, keeping them on disk, and launching them on CuPy's current stream.

Kernels take each array as a bare pointer. Numba then neither inspects it at every launch, nor
waits for its stream, nor spends a fifth of all instructions on negative indices.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import cuda, types

from cugraph_renumber.core import runtime

LEAST_BLOCKS = 128  # Numba warns about a smaller grid, so every kernel checks its block's number

vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs it, and NumPy 2.5 removed it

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
            signature = types.void(*map(numba_type, args))
            try:
                self._builds[key] = cuda.jit(signature, cache=True)(self._named_for(signature))
            except (RuntimeError, OSError):  # no cache directory is writable, or its disk is full
                self._builds[key] = cuda.jit(signature)(self.function)
        return self._builds[key]

    def _named_for(self, signature: Any) -> Callable[..., None]:
        """Return the function under a name of this build's own, which Numba's cache files take.

        Under one name, processes that compile for different dtypes at once can swap their builds,
        and a change to a function in another file goes unnoticed.
        """
        gpu = cuda.get_current_device().compute_capability
        digest = sha256(f"{signature} {gpu} {sources_of(self.function)}".encode()).hexdigest()
        named = FunctionType(self.function.__code__, self.function.__globals__)
        named.__qualname__ += f"_{digest[:16]}"
        return named


def sources_of(function: Callable[..., None]) -> list[bytes]:
    """Return the files of a kernel, of the device functions that it names, and of this folder."""
    called = (getattr(value, "py_func", function) for value in function.__globals__.values())
    files = {*Path(__file__).parent.glob("*.py"), *(Path(f.__code__.co_filename) for f in called)}
    return [file.read_bytes() for file in sorted(files)]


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
    return types.CPointer(numba.from_dtype(argument.dtype))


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

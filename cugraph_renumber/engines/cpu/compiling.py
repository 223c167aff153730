"""How the CPU kernels are compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit

from cugraph_renumber.engines.digests import digest_of
from cugraph_renumber.engines.kernel_cache import keep_builds

Record = TypeVar("Record", bound=type)

# Kernels never allocate, so they need no reference counts, which cost more than a small batch.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return keep_builds(njit(**_OPTIONS)(_named_apart(function)))


def kernel_argument(record: Record) -> Record:
    """Make a named tuple safe to pass to a kernel.

    Numba 0.60 picks the machine code by a description of the tuple, and loses its first 40 bytes.
    With a long name, those hold no field's dtype.
    """
    record.__name__ = "_" * 40 + record.__name__
    return record


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(_named_apart(function))


def _named_apart(function: Callable[..., Any]) -> Callable[..., Any]:
    """Give a closure a name of its own, or builds from two processes may have the same symbol."""
    if function.__closure__:
        function.__qualname__ += f"_{digest_of(function)}"
    return function


def frozen(array: np.ndarray) -> np.ndarray:
    """Return a contiguous read-only view, so that each kernel is compiled for one array type."""
    flags = array.flags
    view = array.view() if flags.c_contiguous and flags.aligned else array.copy()
    view.setflags(write=False)
    return view

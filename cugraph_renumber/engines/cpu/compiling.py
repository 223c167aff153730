"""How the CPU kernels are compiled."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache

Record = TypeVar("Record", bound=type)

# Kernels never allocate, so they need no reference counts, which cost more than a small batch.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _CheckedCache(FunctionCache):
    """Processes that compile for different dtypes at once can swap their files in Numba's cache."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        build = super().load_overload(sig, target_context)
        return build if build is not None and build.signature.args == tuple(sig) else None


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep the machine code on disk."""
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache directory is writable
        compiled._cache = _CheckedCache(function)
    return compiled


def kernel_argument(record: Record) -> Record:
    """Make a named tuple safe to pass to a kernel.

    Numba 0.60 picks the machine code by a description of the tuple, and loses its first 40 bytes.
    With a long name, those hold no field's dtype.
    """
    record.__name__ = "_" * 40 + record.__name__
    return record


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def frozen(array: np.ndarray) -> np.ndarray:
    """Return a contiguous read-only view, so that each kernel is compiled for one array type."""
    flags = array.flags
    view = array.view() if flags.c_contiguous and flags.aligned else array.copy()
    view.setflags(write=False)
    return view

"""The only module that imports numba-cuda, so that its successor can take its place here.

Kernels take `cuda`, `intrinsic` and `types` from this module.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda, from_dtype, types

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.engines.kernel_cache import keep_builds

__all__ = ["compile_kernel", "cuda", "from_dtype", "intrinsic", "types"]

vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs it, and NumPy 2.5 removed it


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Make a device function that writes its own LLVM code. The simulator has no such thing."""
    from numba.cuda import extending

    return extending.intrinsic(definition)


def compile_kernel(function: Callable[..., None], signature: tuple[Any, ...]) -> Any:
    """Return a kernel for arguments of these types, from disk if it is there."""
    if not cuda.is_available():
        raise RenumberError("CuPy finds a GPU, but Numba cannot use it; see `numba -s`.")
    compiler = getattr(sys.modules.get("numba_cuda"), "__version__", "Numba's own")
    kernel = keep_builds(cuda.jit(function), compiler)
    kernel.compile(signature)
    kernel._specialized = True  # so that a launch does not look for its arguments' types
    kernel.disable_compile()
    return kernel

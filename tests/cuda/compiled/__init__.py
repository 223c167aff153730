"""The CUDA kernels' compiled code, run on the CPU. It is not a GPU run.

Numba's simulator runs the kernels' Python source. This runs the PTX that numba-cuda makes of them:
translate.py turns it into C, which gcc builds with machine.c. Each access is checked against the
one array that its pointer came from, for alignment, and for writes to read-only arrays. New arrays
and shared memory start dirty.

It leaves out ptxas and SASS, real CuPy, streams, and memory orderings weaker than the host's.
Floats, division, calls, local memory and warp intrinsics are refused.
"""

from contextlib import contextmanager
from importlib.util import find_spec
from shutil import which
from unittest import mock

from cugraph_renumber.core import runtime
from cugraph_renumber.engines.cuda import launching
from tests.cuda import strict_cupy
from tests.cuda.compiled.executor import Executor, KernelError

__all__ = ["KernelError", "running", "strict_cupy", "why_not"]


def why_not():
    """Return what keeps compiled kernels from running here, or None."""
    if runtime.SIMULATED:
        return "the simulator is on"
    return None if find_spec("numba_cuda") and which("gcc") else "needs numba-cuda, NVVM and gcc"


@contextmanager
def running(schedule="free", **options):
    """Make `engine="cuda"` run here, with `strict_cupy` for CuPy. Yield the `Executor`."""
    executor = Executor(schedule, **options)
    gpu = {"array_module": lambda: strict_cupy, "why_no_gpu": lambda: None}
    with (
        mock.patch.multiple(runtime, **gpu),
        mock.patch.object(launching, "launch", executor.launch),
    ):
        strict_cupy.log.reset()
        try:
            yield executor
        finally:
            strict_cupy.log.reset()

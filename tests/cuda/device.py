"""A pretend device in any process: the strict CuPy stand-in, and kernels run as plain Python."""

from contextlib import contextmanager
from types import FunctionType, SimpleNamespace

import pytest

from cugraph_renumber.core import runtime
from cugraph_renumber.engines.cuda import kernels, launching
from tests.cuda import strict_cupy

THREADS = 3


def _atomic(update):
    def apply(array, index, *values):
        old = array[index]
        array[index] = update(old, *values)
        return old

    return apply


class SerialKernel:
    """A kernel's own code, run by a few threads one after another, the last one first."""

    def __init__(self, function):
        self.function = function

    def __getitem__(self, configuration):
        blocks, _, stream = configuration
        assert blocks >= 128, "Numba would warn"
        assert stream == strict_cupy.cuda.get_current_stream().ptr, "not on the caller's stream"
        return self._run

    def _run(self, *args):
        arrays = [a for a in args if type(a) is not int]
        assert all(isinstance(a, strict_cupy.ndarray) and a.size for a in arrays)
        assert all(a._memory.flags.c_contiguous for a in arrays), "a signature that is not checked"
        strict_cupy.log.add(self.function.__name__)
        for thread in reversed(range(THREADS)):
            self.function.__globals__["cuda"].grid = lambda _, thread=thread: thread
            self.function(*(getattr(a, "_memory", a) for a in args))


def _serial_kernels():
    atomic = SimpleNamespace(
        add=_atomic(lambda old, value: old + value),
        min=_atomic(min),
        cas=_atomic(lambda old, expected, value: value if old == expected else old),
    )
    scope = {**vars(kernels), "cuda": SimpleNamespace(atomic=atomic, gridsize=lambda _: THREADS)}
    jitted = {name: value for name, value in scope.items() if hasattr(value, "py_func")}
    scope.update({name: FunctionType(f.py_func.__code__, scope) for name, f in jitted.items()})
    return {name: SerialKernel(scope[name]) for name in jitted}


@contextmanager
def stand_in():
    """Make the package take `strict_cupy` for CuPy, and yield it with an empty log."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime, "SIMULATED", False)
        patch.setattr(runtime, "array_module", lambda: strict_cupy)
        patch.setattr(runtime, "why_no_gpu", lambda: None)
        patch.setattr(launching, "cuda", SimpleNamespace(external_stream=int))
        for name, kernel in _serial_kernels().items():
            patch.setattr(kernels, name, kernel)
        strict_cupy.log.reset()
        try:
            yield strict_cupy
        finally:
            strict_cupy.log.reset()

"""A pretend device in any process, with the strict stand-in for CuPy. It is no GPU."""

from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from cugraph_renumber.engines.cpu.cpu_engine import CpuEngine
from cugraph_renumber.engines.cuda import launching
from cugraph_renumber.engines.cuda.driver import CudaEngine
from cugraph_renumber.frames import tensors
from tests.cuda import compiled, strict_cupy


@contextmanager
def stand_in():
    """Make the package take `strict_cupy` for CuPy, and yield it with an empty log.

    Kernels run as compiled. Where they cannot, the CPU engine stands for the CUDA engine's two
    methods, so that the code around them is still checked, and any other kernel skips the test.
    """
    with compiled.running(), ExitStack() as stack:
        if cause := compiled.why_not():
            methods = {"find_runs": _find_runs, "number": _number}
            stack.enter_context(mock.patch.multiple(CudaEngine, **methods))
            stack.enter_context(
                mock.patch.object(launching, "launch", lambda *_: pytest.skip(cause))
            )
        yield strict_cupy


@contextmanager
def tensors_on_device():
    """Within `stand_in`, make the package take every torch tensor for a CUDA tensor."""

    device_numpy = SimpleNamespace(ndarray=np.ndarray, from_dlpack=_from_dlpack)
    with mock.patch.object(tensors, "np", device_numpy):
        yield


def _from_dlpack(tensor):
    return strict_cupy.from_dlpack(tensor)  # looked up now, since streams.py replaces it


def _find_runs(engine, batch, hop, rows):
    return CpuEngine(1).find_runs(*(a if a is None else a._memory for a in (batch, hop)), rows)


def _number(engine, major, minor, seeds, spans):
    found = CpuEngine(1).number(major._memory, minor._memory, seeds._memory, spans)
    arrays = "major", "minor", "seeds", "vertices"
    return found._replace(**{name: strict_cupy.ndarray(getattr(found, name)) for name in arrays})

"""A pretend device in any process, with the strict stand-in for CuPy. It is no GPU."""

import sys
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from unittest import mock

import pytest

from cugraph_renumber.engines.cpu.cpu_engine import CpuEngine
from cugraph_renumber.engines.cuda import launching
from cugraph_renumber.engines.cuda.driver import CudaEngine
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

    if find_spec("torch_geometric"):
        import_module("cugraph_renumber.pyg")  # or it would import the patched function for good

    def view(tensor, subject):
        return strict_cupy.from_dlpack(tensor.detach())

    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("cugraph_renumber.") and "view_tensor" in vars(module):
                stack.enter_context(mock.patch.object(module, "view_tensor", view))
        yield


def _find_runs(engine, batch, hop, rows):
    return CpuEngine(1).find_runs(*(a if a is None else a._memory for a in (batch, hop)), rows)


def _number(engine, major, minor, seeds, spans):
    found = CpuEngine(1).number(major._memory, minor._memory, seeds._memory, spans)
    arrays = "major", "minor", "seeds", "vertices"
    return found._replace(**{name: strict_cupy.ndarray(getattr(found, name)) for name in arrays})

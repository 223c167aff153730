"""What ptxas makes of the kernels, in the build that a real launch uses. No GPU is needed."""

import re
from importlib import import_module
from pkgutil import iter_modules

import numpy as np
import pytest

import cugraph_renumber as cr
from cugraph_renumber.engines import cuda
from cugraph_renumber.engines.cuda.launching import Kernel
from tests.cuda import compiled
from tests.cuda.compiled import builds
from tests.engines.sampling.test_cuda_sampler import exercise_every_kernel

if cause := compiled.why_not():
    pytest.skip(cause, allow_module_level=True)

pytestmark = pytest.mark.device
MODULES = [import_module(m.name) for m in iter_modules(cuda.__path__, f"{cuda.__name__}.")]
KERNELS = {
    name: value.function
    for module in MODULES
    for name, value in vars(module).items()
    if isinstance(value, Kernel)
}


@pytest.fixture(scope="module")
def signatures():
    with compiled.running() as executor:
        batch = np.arange(2000) > 0  # a small batch and a large one
        for dtype in (np.int32, np.int64):
            ids = np.arange(2000, dtype=dtype)
            cr.renumber_arrays(ids, ids, batch_id=batch.astype(dtype), engine="cuda")
        exercise_every_kernel(compiled.strict_cupy)
    return executor.signatures


@pytest.mark.parametrize("architecture", [80, 90])
@pytest.mark.parametrize("name", KERNELS)
def test_no_floats_division_calls_or_spills(signatures, name, architecture):
    for signature in signatures[KERNELS[name]]:
        ptx = builds.ptx_of(KERNELS[name], signature, architecture)
        assert f".target sm_{architecture}" in ptx
        assert not re.findall(r"\.f(?:32|64)\b|\b(?:div|rem|call)\.\w+", ptx)
        report = builds.ptxas_report(ptx, architecture)
        assert set(re.findall(r"(\d+) bytes (?:stack|spill)", report)) == {"0"}

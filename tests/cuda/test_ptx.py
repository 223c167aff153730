"""What the compiler makes of the kernels. Needs numba-cuda, NVVM and ptxas, but no GPU."""

import re

import pytest

from cugraph_renumber.core import runtime
from cugraph_renumber.engines.cuda import kernels
from tests.cuda import compiling

pytest.importorskip("numba_cuda")
if runtime.SIMULATED or not compiling.find_ptxas():
    pytest.skip("needs ptxas, and the simulator off", allow_module_level=True)


@pytest.fixture(scope="module")
def signatures():
    return compiling.launched_signatures()


def test_every_kernel_is_checked(signatures):
    jitted = {name: value for name, value in vars(kernels).items() if hasattr(value, "py_func")}
    entries = {name for name, value in jitted.items() if not value.targetoptions.get("device")}
    assert entries == set(signatures) == set(compiling.KERNELS)
    assert [len(signatures[name]) for name in compiling.KERNELS] == [16, 2, 2, 1, 1, 2]


@pytest.mark.parametrize("architecture", compiling.ARCHITECTURES)
@pytest.mark.parametrize("name", compiling.KERNELS)
def test_no_floats_division_calls_or_spills(signatures, name, architecture):
    for signature in signatures[name]:
        built = compiling.compile_kernel(name, signature, architecture)
        assert f".target sm_{architecture}" in built.ptx
        assert not re.findall(r"\.f(?:32|64)\b|\b(?:div|rem|call)\.\w+", built.ptx)
        assert built.spilled == built.stack == 0
        if name == "insert":
            assert built.registers <= 32  # so that a multiprocessor can hold all its threads
            atomics = set(re.findall(r"\b(?:atom|red)\.(?:global\.)?(\S+)", built.ptx))
            assert atomics == {"cas.b32", "min.s32"}

"""Tests that take `cp` or `cudf` run twice: on the stand-ins, and on a GPU where there is one."""

import pytest

from cugraph_renumber.core import runtime
from tests.cuda import strict_cudf
from tests.cuda.device import stand_in


@pytest.fixture
def gpu():
    """Real CuPy, on a real GPU."""
    if cause := runtime.why_no_gpu():
        pytest.skip(f"needs a GPU: {cause}")
    return runtime.array_module()


@pytest.fixture
def strict():
    with stand_in() as module:
        yield module


@pytest.fixture(params=["strict", "gpu"])
def cp(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def cudf(cp, request):
    if request.node.callspec.params["cp"] == "gpu":
        yield pytest.importorskip("cudf")
    else:
        with strict_cudf.installed() as module:
            yield module

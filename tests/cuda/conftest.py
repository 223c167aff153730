"""Tests that take `cp` run twice: on the strict stand-in, and on a GPU where there is one."""

import pytest

from cugraph_renumber.engines.cuda import runtime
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

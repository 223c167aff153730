"""Tests that take `cp`, `cudf` or `dask_cudf` run on host memory, and on a GPU where there is one.

They get the marker `device`, and those that need cuDF also get `cudf`. The runs that need
a real GPU get `gpu`.
"""

import pytest

from cugraph_renumber.core.runtime import array_module, why_no_gpu  # not the stand-in's

MARKERS = {"device": {"strict", "gpu", "cp"}, "cudf": {"cudf", "host_cudf"}}


def pytest_configure(config):
    for marker, fixtures in MARKERS.items():
        config.addinivalue_line("markers", f"{marker}: set on tests that take {sorted(fixtures)}")
    config.addinivalue_line("markers", "gpu: set on runs that need a real GPU")


def pytest_itemcollected(item):
    for marker, fixtures in MARKERS.items():
        if not fixtures.isdisjoint(getattr(item, "fixturenames", ())):
            item.add_marker(marker)
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    if "gpu" in getattr(item, "fixturenames", ()) or parameters.get("cp") == "gpu":
        item.add_marker("gpu")


@pytest.fixture
def gpu():
    """Real CuPy, on a real GPU."""
    if cause := why_no_gpu():
        pytest.skip(f"needs a GPU: {cause}")
    return array_module()


@pytest.fixture
def strict():
    """The strict stand-in for CuPy."""
    from tests.cuda.device import stand_in

    why_no_gpu()  # it keeps its first answer, which must be about the real CuPy
    with stand_in() as module:
        yield module


@pytest.fixture(params=["strict", "gpu"])
def cp(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def host_cudf(strict):
    """The installed cuDF, on host memory."""
    pytest.importorskip("cudf", exc_type=ImportError)  # it does not import in the simulator
    if not why_no_gpu():
        pytest.skip("cuDF runs on the GPU here, and caches objects that host memory would spoil")
    from tests.cuda.host_cudf import installed

    with installed() as module:
        yield module


@pytest.fixture
def cudf(cp, request):
    if request.node.callspec.params["cp"] == "strict":
        return request.getfixturevalue("host_cudf")
    return pytest.importorskip("cudf")


@pytest.fixture
def dask_cudf(cudf):
    return pytest.importorskip("dask_cudf")

"""Fixtures for the whole suite."""

import os
from pathlib import Path
from unittest import mock

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

pytest_plugins = ["pytester", "tests.cuda.fixtures", "tests.steps"]


def pytest_addoption(parser):
    parser.addoption(
        "--engine",
        choices=["cpu", "cuda", "compiled"],
        default="cuda" if os.environ.get("NUMBA_ENABLE_CUDASIM") == "1" else "cpu",
        help="the engine for tests that take the `engine` fixture",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "engine: set on every test that takes the engine fixture")


def pytest_collection_modifyitems(items):
    for item in items:
        if "engine" in getattr(item, "fixturenames", ()):
            item.add_marker("engine")


@pytest.fixture
def engine(request):
    """The engine under test. `pytest -m engine --engine cuda` runs the contract on CUDA.

    `--engine compiled` runs the CUDA engine's compiled kernels on the CPU, on a hostile schedule.
    """
    if (name := request.config.getoption("--engine")) != "compiled":
        yield name
        return
    from cugraph_renumber.engines.cuda.driver import CudaEngine
    from tests.cuda import compiled

    few_are_small = mock.patch.object(CudaEngine, "small_batch", 24)  # so both kinds are tested
    with compiled.running("interleaved", resident=4, stale=True), few_are_small:
        yield "cuda"


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and recorded cases, which is not part of the repository."""
    if not (SHARED / "cases").is_dir():
        pytest.skip("../shared, which holds the outside data and recorded cases, is absent")
    return SHARED

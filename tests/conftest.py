"""Fixtures for the whole suite."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

pytest_plugins = ["tests.cuda.fixtures"]


def pytest_addoption(parser):
    parser.addoption(
        "--engine",
        choices=["cpu", "cuda"],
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
    """The engine under test. `pytest -m engine --engine cuda` runs the contract on CUDA."""
    return request.config.getoption("--engine")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and recorded cases, which is not part of the repository."""
    if not (SHARED / "cases").is_dir():
        pytest.skip("../shared, which holds the outside data and recorded cases, is absent")
    return SHARED

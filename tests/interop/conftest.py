import importlib
import os
import warnings

import pytest

os.environ.setdefault("DGLBACKEND", "pytorch")


def framework(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # what a framework's import says is not about this package
        module = pytest.importorskip(name)
    # With more threads, DGL's numbering depends on their timing.
    importlib.import_module("torch").set_num_threads(1)
    return module


@pytest.fixture
def torch():
    module = framework("torch")
    module.manual_seed(0)
    return module


@pytest.fixture
def pyg(torch):
    return framework("torch_geometric")


@pytest.fixture
def loaders(pyg):
    """PyG's loaders, which sample through pyg-lib."""
    framework("pyg_lib")
    return pyg.loader


@pytest.fixture
def dgl(torch):
    module = framework("dgl")
    module.utils.set_num_threads(1)
    module.seed(0)
    return module

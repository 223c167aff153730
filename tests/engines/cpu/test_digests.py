"""The package's own kernels have the same digests in every process, or none would be reused."""

import json
import os
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import walk_packages

import pytest

from cugraph_renumber import engines
from cugraph_renumber.core import runtime
from cugraph_renumber.engines.digests import digest_of


def digests(cuda):
    names = (module.name for module in walk_packages(engines.__path__, f"{engines.__name__}."))
    modules = [import_module(name) for name in names if (".cuda." in name) == cuda]
    kind, attribute = ("Kernel", "function") if cuda else ("CPUDispatcher", "py_func")
    return {
        f"{module.__name__}.{name}": digest_of(getattr(value, attribute))
        for module in modules
        for name, value in vars(module).items()
        if type(value).__name__ == kind
    }


@pytest.mark.parametrize("cuda", [False, pytest.param(True, marks=pytest.mark.device)])
def test_another_process_finds_the_same(cuda):
    if cuda and (runtime.SIMULATED or not find_spec("numba_cuda")):
        pytest.skip("needs numba-cuda")
    code = f"import json, runpy; print(json.dumps(runpy.run_path({__file__!r})['digests']({cuda})))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"PYTHONHASHSEED": "1"},
    )
    assert len(ours := digests(cuda)) > 10
    assert json.loads(printed) == ours

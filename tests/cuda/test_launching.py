"""`launch` through numba-cuda's real dispatcher and disk cache, on a driver that runs nothing."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cugraph_renumber.core import runtime
from tests.cuda import compiled

LAUNCH = """
import ctypes, json, sys, numpy as np
from types import SimpleNamespace as Object
driver = ctypes.CDLL("libcuda.so.1")
from cugraph_renumber.core import runtime
from cugraph_renumber.engines.cuda import launching, primitives

def cell(name):
    return ctypes.c_int64.in_dll(driver, name)

runtime.array_module = lambda: Object(cuda=Object(get_current_stream=lambda: Object(ptr=4096)))
words, ends = (Object(dtype=np.dtype(sys.argv[1]), data=Object(ptr=at)) for at in (2**47, 0))
args = -3, 2**40, primitives.Bitmap(words, ends)
cell("parameter_count").value = 4
launching.launch(primitives.count_tiles, 5, 64, *args)
seen = {name: cell(name).value for name in ("blocks", "threads", "stream", "waits")}
seen["parameters"] = (ctypes.c_int64 * 4).in_dll(driver, "parameters")[:]
seen["compiled"] = bool(primitives.count_tiles.build(args).stats.cache_misses)
print(json.dumps(seen))
"""

pytestmark = [
    pytest.mark.device,
    pytest.mark.skipif(bool(compiled.why_not()), reason=str(compiled.why_not())),
]


@pytest.fixture
def launch(tmp_path):
    """Launch a kernel of a copy of the package in a new process, and say what the driver saw."""
    from cuda.bindings import nvjitlink

    major, minor = nvjitlink.version()
    source, version = Path(__file__).with_name("mock_driver.c"), 1000 * major + 10 * minor
    flags = ["-shared", "-fPIC", f"-DDRIVER_VERSION={version}", "-Wl,-soname,libcuda.so.1"]
    subprocess.run(["gcc", *flags, source, "-o", tmp_path / "libcuda.so.1"], check=True)
    shutil.copytree(Path(runtime.__file__).parents[1], tmp_path / "cugraph_renumber")
    places = {"LD_LIBRARY_PATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(dtype):
        command = [sys.executable, "-c", LAUNCH, dtype]
        child = subprocess.run(
            command, cwd=tmp_path, env=os.environ | places, capture_output=True, text=True
        )
        assert child.returncode == 0, child.stderr
        return json.loads(child.stdout)

    return run


def test_a_launch_passes_pointers_and_a_new_process_does_not_compile_again(launch):
    expected = {"blocks": 128, "threads": 64, "stream": 4096, "waits": 0}
    for compiles in (True, False):
        assert launch("i8") == expected | {
            "parameters": [-3, 2**40, 2**47, 0],
            "compiled": compiles,
        }


def test_other_dtypes_new_code_and_a_damaged_file_each_cost_a_compile(launch, tmp_path):
    assert launch("i8")["compiled"]
    (file,) = (tmp_path / "cache").rglob("*.nbc")
    os.truncate(file, 100)
    assert launch("i8")["compiled"] and launch("i4")["compiled"]
    with (tmp_path / "cugraph_renumber/engines/cuda/primitives.py").open("a") as file:
        file.write("TILE_WORDS += 1\n")
    assert launch("i8")["compiled"]

"""benchmarks/gpu_check.py, rehearsed in the simulator."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cugraph_renumber.core import runtime

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def run(folder, simulated):
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": str(int(simulated))}
    command = [sys.executable, BENCHMARKS / "gpu_check.py", "--test-seconds", "600"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_rehearsal_passes_and_says_that_it_is_no_gpu(tmp_path):
    child = run(tmp_path, simulated=True)
    assert child.returncode == 0, child.stdout + child.stderr
    assert "NOT A GPU" in child.stdout.splitlines()[0]
    record = json.loads((tmp_path / "gpu_check.json").read_text())
    assert (record["gpu"], record["passed"]) == (False, True)
    statuses = {suite["name"]: suite["status"] for suite in record["tests"]}
    assert statuses.pop("engine contract") == "passed"
    assert set(statuses.values()) == {"skipped"}
    *methods, floor = record["benchmark"]["tiny"]["methods"]
    assert len(methods) >= 4
    assert all(method["right"] for method in methods)
    assert (floor["name"], floor["right"]) == ("copy floor", None)
    assert len(record["benchmark"]["tiny"]["sweep"]) == 5


@pytest.mark.skipif(runtime.SIMULATED or not runtime.why_no_gpu(), reason="kernels can run here")
def test_without_a_gpu_it_says_so_and_writes_nothing(tmp_path):
    child = run(tmp_path, simulated=False)
    assert child.returncode == 2
    assert "needs an NVIDIA GPU" in child.stderr
    assert not list(tmp_path.iterdir())


def test_a_wrong_answer_is_caught(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import gpu_check
    import gpu_peers
    import gpu_speed
    import numpy as np
    import workloads

    workload = workloads.generate(gpu_check.TINY)
    src, dst, vertices = gpu_peers.sort_unique_search(gpu_peers.OnDevice.upload(workload, np))
    calls = {"sort": lambda: (src, dst, vertices), "sort, swapped": lambda: (dst, src, vertices)}
    assert gpu_speed._check(calls, workload) == {"sort": True, "sort, swapped": False}

"""benchmarks/gpu_check.py, rehearsed in the simulator and on the stand-in."""

import argparse
import importlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from cugraph_renumber.core import runtime
from tests.cuda import compiled

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SLOW_TESTS = """
import time, pytest
def test_passes(): pass
def test_skips(): pytest.skip()
def test_second(): assert {second}
def test_hangs(): open({started!r}, "w").close(); time.sleep(600)
def test_never_starts(): pass
"""


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


def run(folder, *arguments, simulated=False):
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": str(int(simulated))}
    command = [sys.executable, BENCHMARKS / "gpu_check.py", "--test-seconds", "900", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def rehearse(folder, *arguments, simulated=False):
    child = run(folder, *arguments, simulated=simulated)
    assert child.returncode == 0, child.stdout + child.stderr
    assert "NOT A GPU" in child.stdout.splitlines()[0]
    record = json.loads((folder / "gpu_check.json").read_text())
    assert (record["gpu"], record["passed"], record["complete"]) == (False, True, True)
    return record


def test_the_rehearsal_in_the_simulator(tmp_path):
    record = rehearse(tmp_path, "--suite", "exports", simulated=True)  # which needs a device
    ran = [name for name, part in record["parts"].items() if part["status"] == "passed"]
    assert ran == ["kernel", "renumbering"]
    *methods, floor = record["benchmark"]["tiny"]["methods"]
    assert len(methods) >= 4
    assert all(method["right"] for method in methods)
    assert (floor["name"], floor["right"]) == ("copy floor", None)
    assert len(record["benchmark"]["tiny"]["sweep"]) == 5


@pytest.mark.device
@pytest.mark.skipif(bool(compiled.why_not()), reason=str(compiled.why_not()))
@pytest.mark.parametrize(("part", "cases"), [("sampler", 7), ("loaders", 4)])
def test_one_part_alone_on_the_stand_in(tmp_path, part, cases):
    if part == "loaders" and not importlib.util.find_spec("torch_geometric"):
        pytest.skip("needs PyG")
    record = rehearse(tmp_path, "--stand-in", "--part", part)
    assert (list(record["parts"]), len(record[part])) == ([part], cases)
    for name, case in record[part].items():
        assert [method["right"] for method in case["methods"]] == [
            None if name.startswith("index") else True,
            None,
        ]


def test_every_suite_names_tests_that_exist(script):
    gpu_tests = script("gpu_tests")
    for suite in (gpu_tests.TESTS | gpu_tests.SANITIZER).values():
        paths = re.findall(r"tests/\S+", suite.arguments)
        assert paths and all((BENCHMARKS.parent / path).exists() for path in paths)


@pytest.mark.parametrize("second", [True, False])
def test_tests_that_run_out_of_time_are_not_run(script, tmp_path, second):
    gpu_tests, started = script("gpu_tests"), tmp_path / "started"
    file = tmp_path / "test_slow.py"
    file.write_text(SLOW_TESTS.format(second=second, started=str(started)))
    suite = gpu_tests.Run("slow", gpu_tests.Suite(str(file), "not cudf"), tmp_path, None)
    for _ in range(1200):
        if started.exists():
            break
        time.sleep(0.1)
    found = suite.outcome(deadline=0)
    assert found["status"] == ("not run" if second else "FAILED")
    counts = [found[key] for key in ("passed", "failed", "skipped", "not_run")]
    assert counts == [1 + second, 1 - second, 1, 2]


@pytest.mark.parametrize(("module", "status"), [("absent", "passed"), ("tests.absent", "FAILED")])
def test_only_a_missing_library_excuses_a_file(script, tmp_path, module, status):
    gpu_tests = script("gpu_tests")
    (tmp_path / "test_good.py").write_text("def test_passes(): pass")
    (tmp_path / "test_other.py").write_text(f"import {module}")
    suite = gpu_tests.Run("two", gpu_tests.Suite(str(tmp_path), "not cudf"), tmp_path, None)
    assert suite.outcome(time.monotonic() + 120)["status"] == status


@pytest.mark.parametrize(
    ("says", "code", "status"),
    [
        ("ERROR SUMMARY: 0 errors", 0, "passed"),
        ("Invalid __global__ write of size 4 bytes", 9, "FAILED"),
        ("Error: Device not supported", 255, "skipped"),
    ],
)
def test_what_the_sanitizer_says_decides(script, tmp_path, monkeypatch, says, code, status):
    gpu_tests, tool = script("gpu_tests"), tmp_path / "compute-sanitizer"
    passed = json.dumps({"test": "one", "outcome": "passed"})
    lines = f"echo '{passed}' >$GPU_CHECK_RECORDS", f"echo '========= {says}'", f"exit {code}"
    tool.write_text("\n".join(["#!/bin/sh", *lines]))
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    suite = gpu_tests.Run("memcheck", gpu_tests.SANITIZER["memcheck"], tmp_path, None)
    assert suite.outcome(time.monotonic() + 60)["status"] == status


def test_nothing_follows_a_first_kernel_that_fails(script, tmp_path, monkeypatch):
    gpu_check, path = script("gpu_check"), tmp_path / "new folder" / "record.json"
    monkeypatch.setattr(sys, "executable", "false")
    arguments = argparse.Namespace(stand_in=True, part=None, json=path)
    gpu_check.Check(arguments, tmp_path).run()
    record = json.loads(path.read_text())
    assert (record["passed"], record["complete"]) == (False, False)
    assert [part["status"] for part in record["parts"].values()] == ["FAILED"] + ["not run"] * 5


@pytest.mark.skipif(runtime.SIMULATED or not runtime.why_no_gpu(), reason="kernels can run here")
def test_without_a_gpu_it_says_so_and_writes_nothing(tmp_path):
    child = run(tmp_path)
    assert child.returncode == 2
    assert "needs an NVIDIA GPU" in child.stderr
    assert not list(tmp_path.iterdir())


def test_a_wrong_answer_is_caught(script):
    gpu_peers, gpu_speed = script("gpu_peers"), script("gpu_speed")
    workload = script("workloads").generate(gpu_speed.TINY)
    src, dst, vertices = gpu_peers.sort_unique_search(gpu_peers.OnDevice.upload(workload, np))
    calls = {"sort": lambda: (src, dst, vertices), "sort, swapped": lambda: (dst, src, vertices)}
    assert gpu_speed._check(calls, workload) == {"sort": True, "sort, swapped": False}

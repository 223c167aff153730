"""Test and time the CUDA engine on a GPU: `python benchmarks/gpu_check.py`.

It runs from a checkout, with CuPy, numba-cuda, pytest, Hypothesis and the package's dependencies.
cuDF, dask-cudf and torch are used where they import. With NUMBA_ENABLE_CUDASIM=1 it rehearses
itself in Numba's simulator at a tiny size, which says nothing about a GPU.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import gpu_speed
import harness
import workloads

from cugraph_renumber.core import runtime

CONTRACT = "engine contract"
SUITES = {
    CONTRACT: ["tests/engines/test_contract.py", "--engine", "cuda"],
    "large input, races, streams and memory": ["tests/cuda/test_on_gpu.py", "-m", "gpu"],
    "the sampler and the loaders": ["tests/sampling", "tests/pyg", "-m", "gpu and not cudf"],
    "results, exports, tools and the store": [
        *("-m", "gpu and not cudf", "--ignore=tests/cuda/test_on_gpu.py"),
        *("--ignore=tests/sampling", "--ignore=tests/pyg"),
    ],
    "cuDF and dask-cudf": ["-m", "gpu and cudf", "--ignore=tests/cuda/test_cudf_pandas.py"],
    "cudf.pandas": ["tests/cuda/test_cudf_pandas.py", "-p", "cudf.pandas", "-m", "gpu"],
}
CUDF_SUITES = ("cuDF and dask-cudf", "cudf.pandas")
NO_TESTS = {"passed": 0, "failed": 0, "skipped": 0}
REHEARSAL = "REHEARSAL in Numba's simulator, NOT A GPU: these figures measure nothing"
TINY = workloads.Spec(vertices=200, seeds=2, fanout=(2, 2), batches=2, min_degree=2, exponent=0.9)


class Suite:
    """Some tests, running in a process of their own."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.xml, self.log = name, folder / f"{name}.xml", folder / f"{name}.log"
        # A deprecation in a GPU library is no fault of the engine, so here warnings do not fail.
        options = [
            "-q",
            "--tb=short",
            "-Wdefault",
            "--continue-on-collection-errors",
            "--ignore=tests/cli",  # these need DuckDB, and no GPU
            "-pno:cacheprovider",
            f"--junitxml={self.xml}",
        ]
        environment = {
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            # Its default, but without the pool, which would take the memory of the other suites.
            "CUDF_PANDAS_RMM_MODE": "managed",
        }
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "pytest", *SUITES[name], *options],
                cwd=harness.ROOT,
                env={**os.environ, **environment},
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    def outcome(self, deadline: float) -> dict[str, Any]:
        """Wait for the tests, but not past `deadline`. Tests that all skip have not passed."""
        counts = dict(NO_TESTS)
        try:
            code = self.process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            self.process.send_signal(signal.SIGINT)  # so that pytest reports its failures so far
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
            self.process.kill()
            self.process.wait()
            return {"name": self.name, "status": "TIMED OUT", **counts, "log": self.log.read_text()}
        for case in ElementTree.parse(self.xml).iter("testcase") if self.xml.exists() else []:
            tags = {child.tag for child in case}
            failed, skipped = tags & {"failure", "error"}, "skipped" in tags
            counts["failed" if failed else "skipped" if skipped else "passed"] += 1
        status = "passed" if counts["passed"] else "skipped"
        if code or status == "skipped":
            status = "FAILED"
        return {"name": self.name, "status": status, **counts, "log": self.log.read_text()}


def describe_device() -> str:
    if runtime.SIMULATED:
        return REHEARSAL
    cuda = runtime.array_module().cuda.runtime
    properties = cuda.getDeviceProperties(cuda.getDevice())
    return f"{properties['name'].decode()}, {properties['totalGlobalMem'] / 2**30:.0f} GiB"


def make_workloads(scale: float) -> dict[str, workloads.Workload]:
    if runtime.SIMULATED:
        return {"tiny": workloads.generate(TINY)}
    names = [name for name, spec in workloads.SPECS.items() if not spec.wide]
    with ThreadPoolExecutor() as pool:
        large = pool.submit(workloads.make, "products", scale)
        others = dict(zip(names, pool.map(workloads.make, names), strict=True))
        return {f"products x {scale:g}": large.result(), **others}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=10, help="times the batches of products")
    parser.add_argument("--json", type=Path, default=Path("gpu_check.json"), help="where to write")
    parser.add_argument("--test-seconds", type=float, default=210, help="when to stop the tests")
    return parser.parse_args()


def main() -> int:
    arguments, start = parse_arguments(), time.monotonic()
    if not runtime.SIMULATED and (cause := runtime.why_no_gpu()):
        print(f"This needs an NVIDIA GPU, but {cause}.", file=sys.stderr)
        return 2
    record: dict[str, Any] = {"gpu": not runtime.SIMULATED, "device": describe_device()}
    print(record["device"], end="\n\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        absent = [] if find_spec("cudf") else list(CUDF_SUITES)
        if runtime.SIMULATED:
            absent = [name for name in SUITES if name != CONTRACT]
        # The suites run together, because most of their time goes to the host.
        suites = [Suite(name, Path(folder)) for name in SUITES if name not in absent]
        made = make_workloads(arguments.scale)
        record["tests"] = [suite.outcome(start + arguments.test_seconds) for suite in suites]
    record["tests"] += [{"name": name, "status": "skipped", **NO_TESTS} for name in absent]
    faults = [suite for suite in record["tests"] if suite["status"] not in ("passed", "skipped")]
    for suite in faults:
        print(f"{suite['name']}:\n{suite['log'][-4000:]}")
    header = ["name", "status", "passed", "failed", "skipped"]
    harness.print_table(header, [[suite[key] for key in header] for suite in record["tests"]])
    try:
        record["benchmark"] = gpu_speed.measure(made, rounds=1 if runtime.SIMULATED else 7)
        gpu_speed.report(record["benchmark"])
        faults += gpu_speed.wrong_answers(record["benchmark"])
    except Exception:  # the tests' results are still worth writing
        traceback.print_exc()
        record["benchmark"] = {"error": traceback.format_exc()}
        faults.append(record["benchmark"])
    record["machine"] = harness.machine("numpy", "numba", "numba_cuda", "cupy", "cudf", "torch")
    record["passed"], record["seconds"] = not faults, round(time.monotonic() - start)
    arguments.json.write_text(json.dumps(record, indent=2))
    print(f"{record['device']}\n{record['machine']}")
    print(f"{'FAILED' if faults else 'Passed'} in {record['seconds']} s; wrote {arguments.json}")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())

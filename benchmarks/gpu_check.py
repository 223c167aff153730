"""Test and time everything that runs on a GPU: `python benchmarks/gpu_check.py [--part NAME]`.

    kernel       compile and run one kernel; if that fails, nothing else is tried
    tests        the engine contract, and every test marked `gpu`
    sanitizer    every kernel under compute-sanitizer's memcheck, racecheck and synccheck
    sampler      time the index build and the sampler, beside the CPU's
    loaders      time epochs, beside the CPU loader with `.to("cuda")`, and cugraph-pyg
    renumbering  time the CUDA engine beside its peers

It runs from a checkout, with CuPy, numba-cuda, pytest, Hypothesis and the package's dependencies.
cuDF, dask-cudf, torch, PyG and cugraph-pyg are used where they import. The JSON is saved after each
part. What lacks a library is "skipped". What runs out of time is "not run", and then `complete` is
false. The exit status is 1 if a test fails, an answer is wrong, or nothing at all passes.

With --stand-in, or NUMBA_ENABLE_CUDASIM=1, it rehearses itself without a GPU and at a tiny size.
"""

from __future__ import annotations

import argparse
import json
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gpu_sampling
import gpu_speed
import gpu_tests
import harness
import numpy as np
from gpu_jobs import FAILED, NOT_RUN, PASSED, SKIPPED, Job

from cugraph_renumber.core import runtime
from cugraph_renumber.core.arrays import to_host

SUITES = {"tests": gpu_tests.TESTS, "sanitizer": gpu_tests.SANITIZER}
TIMINGS = {
    "sampler": (gpu_sampling.time_sampler, gpu_sampling.report),
    "loaders": (gpu_sampling.time_loaders, gpu_sampling.report),
    "renumbering": (gpu_speed.measure, gpu_speed.report),
}
PARTS = ["kernel", *SUITES, *TIMINGS]
KERNEL_SECONDS = 120
LIBRARIES = "numpy", "numba", "numba_cuda", "cupy", "cudf", "torch", "torch_geometric"


class Check:
    """Runs the parts, and keeps the record on disk up to date."""

    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments, self.folder, self.start = arguments, folder, time.monotonic()
        self.rehearsal = rehearsal_of(arguments)
        self.chosen = [part for part in PARTS if part in (arguments.part or PARTS)]
        self.record: dict[str, Any] = {"gpu": not self.rehearsal, "device": self._device()}
        self.record["parts"] = {part: {"status": NOT_RUN} for part in self.chosen}

    def run(self) -> None:
        print(self.record["device"], end="\n\n", flush=True)
        self._save()
        if "kernel" in self.chosen and self._run_alone("kernel", KERNEL_SECONDS) != PASSED:
            return
        self._run_suites([part for part in SUITES if part in self.chosen])
        end = self.start + self.arguments.test_seconds + self.arguments.timing_seconds
        left = [part for part in TIMINGS if part in self.chosen]
        for done, part in enumerate(left):
            self._run_alone(part, (end - time.monotonic()) / (len(left) - done))

    def _run_suites(self, parts: list[str]) -> None:
        """They all run at once, because most of their time goes to the host."""
        runs = {
            part: [
                gpu_tests.Run(name, suite, self.folder, self.rehearsal)
                for name, suite in SUITES[part].items()
                if name in (self.arguments.suite or [name])
            ]
            for part in parts
        }
        for part in parts:
            suites = [run.outcome(self.start + self.arguments.test_seconds) for run in runs[part]]
            for suite in suites:
                if suite["status"] == FAILED:
                    texts = [*suite.get("failures", {}).values()][:3] or [suite["log"][-4000:]]
                    print(f"{suite['name']}:", *texts, sep="\n", end="\n\n")
            header = ["name", "status", "passed", "failed", "skipped", "not_run", "cause"]
            harness.print_table(header, [[s.get(key, "") for key in header] for s in suites])
            self.record[part] = suites
            self._finish(part, _worst([suite["status"] for suite in suites]))

    def _run_alone(self, part: str, seconds: float) -> str:
        if cause := self._why_not(part):
            return self._finish(part, SKIPPED, cause=cause)
        command = [sys.executable, __file__, *sys.argv[1:], "--child", part]
        code, records, log = Job(part, command, self.folder).finish(time.monotonic() + seconds)
        cases = {record["case"]: record["found"] for record in records if "case" in record}
        self.record["benchmark" if part == "renumbering" else part] = cases
        if part in TIMINGS and cases:
            TIMINGS[part][1](cases)
        facts = next((record for record in records if "machine" in record), {})
        self.record.setdefault("machine", facts.get("machine"))
        if code:
            print(log[-4000:])
            return self._finish(part, FAILED, log=log)
        if gpu_speed.wrong_answers(cases):
            return self._finish(part, FAILED, cause="a wrong answer")
        if code is None:
            return self._finish(part, NOT_RUN, cause="out of time")
        return self._finish(part, PASSED, **facts)

    def _why_not(self, part: str) -> str | None:
        if self.rehearsal == "simulator" and part in ("sampler", "loaders"):
            return "the simulator has no device arrays"
        if part == "loaders" and not find_spec("torch_geometric"):
            return "torch_geometric is not installed"
        return None

    def _finish(self, part: str, status: str, **facts: Any) -> str:
        seconds = round(time.monotonic() - self.start)
        self.record["parts"][part] = {"status": status, "ended_after": seconds, **facts}
        self._save()
        print(f"{part}: {status} after {seconds} s. {facts.get('cause', '')}\n", flush=True)
        return status

    def _save(self) -> None:
        statuses = [part["status"] for part in self.record["parts"].values()]
        suites = [suite for part in SUITES for suite in self.record.get(part, ())]
        ran = PASSED in statuses or any(suite["passed"] for suite in suites)
        self.record["passed"] = ran and FAILED not in statuses
        self.record["complete"] = NOT_RUN not in statuses
        self.record["seconds"] = round(time.monotonic() - self.start)
        self.arguments.json.parent.mkdir(parents=True, exist_ok=True)
        self.arguments.json.write_text(json.dumps(self.record, indent=2))

    def _device(self) -> str:
        if self.rehearsal:
            return f"REHEARSAL with the {self.rehearsal}, NOT A GPU: these figures measure nothing"
        cuda = runtime.array_module().cuda.runtime
        properties = cuda.getDeviceProperties(cuda.getDevice())
        return f"{properties['name'].decode()}, {properties['totalGlobalMem'] / 2**30:.0f} GiB"


def _worst(statuses: list[str]) -> str:
    return next((status for status in (FAILED, NOT_RUN, PASSED) if status in statuses), SKIPPED)


def rehearsal_of(arguments: argparse.Namespace) -> str | None:
    return "simulator" if runtime.SIMULATED else "stand-in" if arguments.stand_in else None


def one_kernel(*_: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Count the bits of three tiles, through the same compiler and launch as every kernel."""
    from cugraph_renumber.engines.cuda import driver, primitives

    xp, start, words = runtime.array_module(), time.perf_counter(), primitives.TILE_WORDS
    bits = xp.asarray(np.repeat(np.array([1, 0, 7], np.int64), words))
    bitmap = primitives.Bitmap(bits, xp.zeros(4, dtype=np.int64))
    driver.for_each(primitives.count_tiles, 3, 0, 3, bitmap)
    right = to_host(bitmap.ends).tolist() == [0, words, 0, 3 * words]
    method = {"name": "compile and run", "seconds": time.perf_counter() - start, "right": right}
    yield "count_tiles", {"methods": [method]}


def run_child(arguments: argparse.Namespace) -> None:
    measure = one_kernel if arguments.child == "kernel" else TIMINGS[arguments.child][0]
    with ExitStack() as stack:
        if (rehearsal := rehearsal_of(arguments)) == "stand-in":
            from tests.cuda import device

            stack.enter_context(device.stand_in())
            if arguments.child == "loaders":
                stack.enter_context(device.tensors_on_device())
        for case, found in measure(arguments.scale, bool(rehearsal)):
            Job.record({"case": case, "found": found})
    Job.record({"machine": harness.machine(*LIBRARIES)})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, suites = parser.add_argument, [name for each in SUITES.values() for name in each]
    add("--part", action="append", choices=PARTS, help="run only this part; may be repeated")
    add("--suite", action="append", choices=suites, metavar="NAME", help="likewise, of the tests")
    add("--json", type=Path, default=Path("gpu_check.json"), help="where to write")
    add("--test-seconds", type=float, default=360, help="when to stop the tests and the sanitizer")
    add("--timing-seconds", type=float, default=200, help="how much later to stop the timings")
    add("--scale", type=float, default=10, help="times the batches of products")
    add("--stand-in", action="store_true", help="rehearse with the compiled kernels on the CPU")
    add("--child", help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    if not rehearsal_of(arguments) and (cause := runtime.why_no_gpu()):
        print(f"This needs an NVIDIA GPU, but {cause}.", file=sys.stderr)
        return 2
    if arguments.child:
        run_child(arguments)
        return 0
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the jobs are stopped too
    with tempfile.TemporaryDirectory() as folder:
        (check := Check(arguments, Path(folder))).run()
    record = check.record
    verdict = "Passed" if record["complete"] else "What had time to run passed"
    verdict = verdict if record["passed"] else "Did NOT PASS"
    print(record["device"], record.get("machine") or "", sep="\n")
    print(f"{verdict} in {record['seconds']} s; wrote {arguments.json}")
    return int(not record["passed"])


if __name__ == "__main__":
    sys.exit(main())

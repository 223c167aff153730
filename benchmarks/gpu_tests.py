"""The test suites of gpu_check.py, which run side by side, some under compute-sanitizer.

As a script it runs pytest and writes a line for each test as it ends, so that a suite that is
stopped loses nothing: `python gpu_tests.py [--no-pool] PYTEST_ARGUMENTS`.
"""

from __future__ import annotations

import re
import shutil
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pytest
from gpu_jobs import FAILED, NOT_RUN, PASSED, SKIPPED, Job


class Suite(NamedTuple):
    arguments: str  # pytest's
    marks: str = "{device} and not cudf"
    needs: str | None = None  # a module
    tool: str | None = None  # of compute-sanitizer


CONTRACT = "engine contract"
_OWN_SUITES = {
    "large input, races, streams and memory": Suite("tests/cuda"),
    "the sampling kernels": Suite("tests/engines/sampling"),
    "graphs": Suite("tests/sampling"),
    "the loaders": Suite("tests/pyg", needs="torch_geometric"),
    "exports": Suite("tests/interop"),
}
TESTS = {
    CONTRACT: Suite("tests/engines/test_contract.py --engine {engine}", "not cudf"),
    **_OWN_SUITES,
    "the rest": Suite(" ".join(f"--ignore={suite.arguments}" for suite in _OWN_SUITES.values())),
    "cuDF and dask-cudf": Suite(
        "--ignore=tests/cuda/test_cudf_pandas.py", "{device} and cudf", "cudf"
    ),
    "cudf.pandas": Suite("tests/cuda/test_cudf_pandas.py -p {proxies}", "{device}", "cudf"),
}
# With its pool, CuPy cuts arrays from large blocks, within which memcheck sees no overrun.
SANITIZER = {
    tool: Suite("--no-pool " * (tool == "memcheck") + "tests/cuda/test_every_kernel.py", tool=tool)
    for tool in ("memcheck", "racecheck", "synccheck")
}
ON_A_GPU = {"device": "gpu", "engine": "cuda", "proxies": "cudf.pandas"}
ON_THE_STAND_IN = {
    "device": "device and not gpu",
    "engine": "compiled",
    "proxies": "tests.cuda.host_cudf.proxies",
}
# A deprecation in a GPU library is no fault of the engine, so here warnings do not fail.
PYTEST_OPTIONS = "-q --tb=short -Wdefault --continue-on-collection-errors -pno:cacheprovider"
ENVIRONMENT = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    # Its default, but without the pool, which would take the memory of the other suites.
    "CUDF_PANDAS_RMM_MODE": "managed",
}
MISSING_LIBRARY = re.compile(r"No module named '(?!cugraph_renumber|tests|cupy|numba)\w+'")
SANITIZER_FAULT = 9  # an exit status that pytest does not use


class Run:
    """A suite in a process of its own, or the reason why it cannot run."""

    def __init__(self, name: str, suite: Suite, folder: Path, rehearsal: str | None) -> None:
        self.name, self.tool, self.job = name, suite.tool, None
        self.cause = _why_not(name, suite, rehearsal)
        if self.cause:
            return
        words = ON_THE_STAND_IN if rehearsal == "stand-in" else ON_A_GPU
        arguments = [*suite.arguments.format(**words).split(), "-m", suite.marks.format(**words)]
        command = [*_sanitizer(suite.tool), sys.executable, __file__, *arguments]
        self.job = Job(name, [*command, *PYTEST_OPTIONS.split()], folder, ENVIRONMENT)

    def outcome(self, deadline: float) -> dict[str, Any]:
        """Wait for the tests, but not past `deadline`. Those that are left then are not run."""
        found = {"name": self.name, "passed": 0, "failed": 0, "skipped": 0, "not_run": 0}
        if self.job is None:
            return found | {"status": SKIPPED, "cause": self.cause}
        code, records, log = self.job.finish(deadline)
        if self.tool and "Device not supported" in log:
            return found | {"status": SKIPPED, "cause": "compute-sanitizer refuses this GPU"}
        found |= count_tests(records)
        failures = {r["test"]: r["text"] for r in records if r.get("outcome") == "failed"}
        # A sanitizer that is stopped has no exit status, but has printed what it found so far.
        if failures or code or (self.tool and _has_findings(log)):
            return found | {"status": FAILED, "failures": failures, "log": log}
        if code is None:
            return found | {"status": NOT_RUN, "cause": "out of time", "log": log}
        if not found["passed"]:
            return found | {"status": FAILED, "cause": "every test skipped", "log": log}
        return found | {"status": PASSED}


def count_tests(records: list[dict[str, Any]]) -> dict[str, int]:
    """Count each test once. One that passes and then fails in its teardown has failed."""
    outcomes = {record["test"]: record["outcome"] for record in records if "test" in record}
    collected = {test for record in records for test in record.get("collected", ())}
    return {**Counter(outcomes.values()), "not_run": len(collected - outcomes.keys())}


def _why_not(name: str, suite: Suite, rehearsal: str | None) -> str | None:
    if rehearsal and (suite.tool or (rehearsal == "simulator" and name != CONTRACT)):
        return "it needs a GPU"
    if suite.needs and not find_spec(suite.needs):
        return f"{suite.needs} is not installed"
    return "compute-sanitizer is not installed" if suite.tool and not _find_sanitizer() else None


def _find_sanitizer() -> str | None:
    name = "compute-sanitizer"
    return shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")


def _sanitizer(tool: str | None) -> list[str]:
    """Check our kernels alone. The libraries probe the driver with calls that are meant to fail."""
    options = (
        f"--tool {tool} --kernel-name kns=cugraph_renumber --report-api-errors no "
        f"--launch-timeout 0 --error-exitcode {SANITIZER_FAULT}"
    )
    return [str(_find_sanitizer()), *options.split()] if tool else []


def _has_findings(log: str) -> bool:
    starts = tuple(f"========= {word}" for word in ("Invalid", "Error", "Barrier error"))
    return any(line.startswith(starts) for line in log.splitlines())


class Recorder:
    """A pytest plugin."""

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Skip a file that needs a library of the test extra, which a GPU machine may lack."""
        report = yield
        if report.failed and (found := MISSING_LIBRARY.search(report.longreprtext)):
            report.outcome, report.longrepr = "skipped", (str(collector.path), 0, found[0])
        return report

    def pytest_collection_finish(self, session: Any) -> None:
        Job.record({"collected": [item.nodeid for item in session.items]})

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            text = report.longreprtext[-4000:] if report.failed else ""
            Job.record({"test": report.nodeid, "outcome": report.outcome, "text": text})


def main(arguments: list[str]) -> int:
    if "--no-pool" in arguments:
        import cupy

        cupy.cuda.set_allocator(None)
        arguments.remove("--no-pool")
    return pytest.main(arguments, plugins=[Recorder()])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

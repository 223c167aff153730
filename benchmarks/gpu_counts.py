"""Count what the CUDA engine does, without a GPU: `python benchmarks/gpu_counts.py [workload ...]`.

The compiled kernels run on the CPU in warps of 32, which needs numba-cuda, NVVM and gcc. The
figures are counts, not GPU timings. Only the host's own share of a call is timed.
"""

from __future__ import annotations

import argparse
import json
import time
from collections import Counter
from contextlib import ExitStack
from typing import Any
from unittest import mock

import harness
import numpy as np
import workloads

import cugraph_renumber as cr
from cugraph_renumber.engines.cuda import launching
from tests.cuda import compiled, strict_cupy

SCALES = {
    "products": 1 / 4,
    "papers": 7 / 32,
    "many_small": 0.85,
    "one_batch": 1,
    "wide_ids": 1 / 4,
}
# CuPy's kernels are not Numba's, so they are charged by what their source does: how many times
# each byte of the result is moved, and a generous number of instructions for each byte.
CUPY_COSTS = {"zeros": (1, 0), "set": (1, 0), "cumsum": (4, 10)}  # a memset runs no kernel
PER_EDGE = ("instructions", "sector_bytes", "atomics")


def measure(name: str) -> dict[str, Any]:
    frames = harness.frames(workloads.make(name, SCALES[name]))
    edges, seeds = ({key: frame[key].to_numpy() for key in frame} for frame in frames)
    expected, rows = cr.renumber(edges, seeds=seeds), len(edges["src"])
    on_device = {key: _aligned(rows, column.dtype) for key, column in edges.items()}
    for key, column in edges.items():
        on_device[key]._memory[:] = column
    downloads, get = [], strict_cupy.ndarray.get

    def recorded(array: strict_cupy.ndarray) -> np.ndarray:
        downloads.append(get(array))
        return downloads[-1].copy()

    with compiled.running("lockstep", resident=132 * 8) as executor:  # as many blocks as an H100
        with (
            mock.patch.object(strict_cupy.ndarray, "get", recorded),
            mock.patch.object(strict_cupy, "empty", _aligned),
        ):
            result = cr.renumber(on_device, seeds=seeds)
        log = strict_cupy.log
        passes = {**executor.counts, **_cupy_passes(log)}
        totals = {"launches": log.launches, "waits": log.syncs, "downloaded_bytes": log.downloaded}
        for array in ("src", "dst", "vertices"):
            assert np.array_equal(getattr(result, array).get(), getattr(expected, array)), array
        totals["host_ms"] = 1e3 * _host_seconds(on_device, seeds, downloads)
    by_pass = {name: {key: each[key] / rows for key in PER_EDGE} for name, each in passes.items()}
    per_edge = {key: sum(each[key] for each in by_pass.values()) for key in PER_EDGE}
    return {"edges": rows, **per_edge, **totals, "passes": by_pass}


def _aligned(shape: Any, dtype: Any) -> strict_cupy.ndarray:
    """Allocate on a multiple of 512 bytes, as a GPU does, which decides the sectors."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.empty(size + 512, np.uint8)
    return strict_cupy.ndarray(
        memory[-memory.ctypes.data % 512 :][:size].view(dtype).reshape(shape)
    )


def _cupy_passes(log: strict_cupy.Log) -> dict[str, Counter[str]]:
    """A step without a known cost is an error, so that none goes uncounted."""
    return {
        f"CuPy's {step}": Counter(
            sector_bytes=size * CUPY_COSTS[step][0], instructions=size * CUPY_COSTS[step][1]
        )
        for step, size in log.written.items()
        if size
    }


def _host_seconds(edges: Any, seeds: Any, downloads: list[np.ndarray]) -> float:
    """Repeat the call with the device's work left out. Copies to and from it are host copies."""

    def allocate(shape: Any, dtype: Any) -> strict_cupy.ndarray:
        return strict_cupy.ndarray(np.empty(shape, dtype))

    times: list[float] = []
    stubs = [
        (launching, "launch", lambda *_: None),
        (strict_cupy, "empty", allocate),
        (strict_cupy, "zeros", allocate),
        (strict_cupy, "cumsum", lambda array, out=None: array),
        (strict_cupy.ndarray, "__setitem__", lambda *_: None),
        (strict_cupy.ndarray, "get", lambda _: next(replay).copy()),
    ]
    with ExitStack() as stack:
        for stub in stubs:
            stack.enter_context(mock.patch.object(*stub))
        for _ in range(200):
            replay, start = iter(downloads), time.perf_counter()
            cr.renumber(edges, seeds=seeds)
            times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="workload", help=", ".join(SCALES))
    parser.add_argument("--json", action="store_true", help="print JSON, with each pass's share")
    arguments = parser.parse_args()
    if cause := compiled.why_not():
        parser.error(f"compiled kernels cannot run: {cause}")
    if unknown := set(arguments.workloads) - set(SCALES):
        parser.error(f"there is no workload {unknown.pop()!r}")
    counted = {name: measure(name) for name in arguments.workloads or SCALES}
    if arguments.json:
        print(json.dumps(counted, indent=2))
        return
    print("Counted on a CPU, not timed on a GPU.\n")
    formats = {
        "Edges": "{edges:,}",
        "PTX instructions an edge": "{instructions:.0f}",
        "Sector bytes an edge": "{sector_bytes:.0f}",
        "Atomics an edge": "{atomics:.2f}",
        "Launches": "{launches}",
        "Waits": "{waits}",
        "Host ms, without launches": "{host_ms:.2f}",
    }
    rows = [[name, *(f.format(**each) for f in formats.values())] for name, each in counted.items()]
    harness.print_table(["Workload", *formats], rows)
    print(harness.machine("numpy", "numba", "numba_cuda"))


if __name__ == "__main__":
    main()

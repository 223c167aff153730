"""Count what the CUDA engine does, without a GPU: `python benchmarks/gpu_counts.py [workload ...]`.

The compiled kernels run on the CPU in warps of 32, which needs numba-cuda, NVVM and gcc. The
figures are counts, not GPU timings, and instructions are those of active lanes. Only the host's own
share of a call is timed. The workload `loader` is an epoch of a `NeighborLoader`, and needs PyG.
"""

from __future__ import annotations

import argparse
import json
import time
from collections import Counter
from contextlib import ExitStack
from typing import Any
from unittest import mock
from zlib import crc32

import harness
import numpy as np
import workloads

import cugraph_renumber as cr
from cugraph_renumber.engines.cuda import launching
from tests.cuda import compiled, device, strict_cupy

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
LOADER_VERTICES, LOADER_SEEDS, LOADER_FANOUTS = 2_000_000, 1024, [15, 10, 5]
NO_LAUNCH = {"empty", "empty_like", "empty_strided", "new_empty", "_unsafe_view", "set_"}
TORCH_WAITS = {"_local_scalar_dense", "nonzero", "masked_select", "_unique2", "equal"}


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


def measure_loader(batches: int) -> dict[str, Any]:
    """Count for each batch of a `NeighborLoader`'s epoch, with CuPy's and torch's launches."""
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch_geometric.data import Data

    from cugraph_renumber.pyg import NeighborLoader

    class Counting(TorchDispatchMode):
        """Every tensor counts as on the device, so this may count too many, and never too few."""

        def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), options: Any = None) -> Any:
            found, name = op(*args, **options or {}), op.overloadpacket.__name__
            if not op.is_view and name not in NO_LAUNCH:
                strict_cupy.log.add(f"torch's {name}", syncs=int(name in TORCH_WAITS))
            return found

    def seeded(data: Data) -> NeighborLoader:
        torch.manual_seed(0)
        seeds = torch.randperm(data.num_nodes)[: batches * LOADER_SEEDS]
        return NeighborLoader(data, LOADER_FANOUTS, seeds, batch_size=LOADER_SEEDS)

    def summary(batch: Data) -> list[int]:
        return [crc32(batch[key].contiguous().numpy()) for key in ("n_id", "e_id", "edge_index")]

    edge_index = torch.from_numpy(workloads.power_law_graph(LOADER_VERTICES))
    data = Data(edge_index=edge_index, num_nodes=LOADER_VERTICES)
    expected, edges = [summary(batch) for batch in seeded(data)], 0
    with compiled.running() as executor, device.tensors_on_device():
        loader, log = seeded(data), strict_cupy.log
        log.reset()
        with Counting():
            for batch, wanted in zip(loader, expected, strict=True):
                assert summary(batch) == wanted, "The batch is not the CPU's"
                edges += batch.num_edges
        assert executor.counts, "No kernel ran"
        totals = {"launches": log.launches, "waits": log.syncs, "edges": edges}
        steps = Counter(what for _, what in log.steps)
    each = {name: total / batches for name, total in totals.items()}
    return each | {"steps": {what: count / batches for what, count in steps.most_common()}}


def main() -> None:
    known = [*SCALES, "loader"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="workload", help=", ".join(known))
    parser.add_argument("--batches", type=int, default=64, help="of the loader's epoch")
    parser.add_argument("--json", action="store_true", help="print JSON, with each pass's share")
    arguments = parser.parse_args()
    if cause := compiled.why_not():
        parser.error(f"compiled kernels cannot run: {cause}")
    if unknown := set(arguments.workloads) - set(known):
        parser.error(f"there is no workload {unknown.pop()!r}")
    counted = {
        name: measure(name) if name in SCALES else measure_loader(arguments.batches)
        for name in arguments.workloads or known
    }
    if arguments.json:
        print(json.dumps(counted, indent=2))
        return
    print("Counted on a CPU, not timed on a GPU.\n")
    if loader := counted.pop("loader", None):
        line = (
            "A loader's batch of {edges:,.0f} edges: {launches:.1f} launches, {waits:.2f} waits.\n"
        )
        print(line.format(**loader))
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

"""The CUDA engine beside its peers, with the data on the device. gpu_check.py runs this."""

from __future__ import annotations

import importlib
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any
from unittest import mock

import gpu_peers
import harness
import numpy as np
import workloads

import cugraph_renumber as cr
from cugraph_renumber.core import runtime
from cugraph_renumber.core.arrays import to_host
from cugraph_renumber.engines.cuda import launching, waves

OURS, FLOOR = "cugraph_renumber", "copy floor"
SCRATCH_MB = ("16", "64", "256", "1024", "4096")
TINY = workloads.Spec(vertices=200, seeds=2, fanout=(2, 2), batches=2, min_degree=2, exponent=0.9)
Call = Callable[[], gpu_peers.Answer]


def optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except (ImportError, OSError):
        return None


def measure(scale: float, tiny: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield best times in seconds, and whether each method's answer is the CPU engine's."""
    frames = optional("pandas") if runtime.SIMULATED else None if tiny else optional("cudf")
    if tiny:
        yield "tiny", _measure(workloads.generate(TINY), frames, 1)
        return
    if frames:
        give_rmm_a_pool()
    names = [name for name, spec in workloads.SPECS.items() if not spec.wide]
    with ThreadPoolExecutor() as pool:  # all are made first, so that the timings are undisturbed
        made = list(pool.map(workloads.make, names))
    for name, workload in zip(names, made, strict=True):
        yield name, _measure(workload, frames, 7)
    yield f"products x {scale:g}", _measure(workloads.make("products", scale), frames, 7)


def said(method: dict[str, Any]) -> str:
    return {True: "right", False: "WRONG", None: ""}[method["right"]]


def wrong_answers(measured: dict[str, Any]) -> list[str]:
    methods = (method for each in measured.values() for method in each["methods"])
    return [method["name"] for method in methods if method["right"] is False]


def report(measured: dict[str, Any]) -> None:
    for name, each in measured.items():
        edges, ours = each["edges"], each["methods"][0]["seconds"]
        harness.print_table(
            [f"{name}: {edges:,} edges", "ms", "G edges/s", "Time / ours", "Answer"],
            [
                [
                    method["name"],
                    f"{method['seconds'] * 1e3:.2f}",
                    f"{edges / method['seconds'] / 1e9:.3g}",
                    f"{method['seconds'] / ours:.3g}",
                    said(method),
                ]
                for method in each["methods"]
            ],
        )
    for title, key in (("ms in each kernel", "kernel_seconds"), ("ms by scratch MB", "sweep")):
        columns = list(dict.fromkeys(column for each in measured.values() for column in each[key]))
        rows = [
            [name, *(f"{each[key].get(column, 0) * 1e3:.2f}" for column in columns)]
            for name, each in measured.items()
        ]
        harness.print_table([title, *columns], rows)


def _measure(workload: dict[str, np.ndarray], frames: Any, rounds: int) -> dict[str, Any]:
    w = gpu_peers.OnDevice.upload(workload, runtime.array_module())
    calls = _methods(w, frames)
    right = _check(calls, workload)  # this also compiles everything and fills the memory pools
    calls[FLOOR] = partial(gpu_peers.copy_floor, w)
    waited = {name: partial(finished, call) for name, call in calls.items()}
    seconds = harness.best_times(waited, rounds, budget=1)
    return {
        "edges": len(w.src),
        "methods": [
            {"name": name, "seconds": seconds[name], "right": right.get(name)} for name in calls
        ],
        "kernel_seconds": _kernel_times(calls[OURS]),
        "sweep": _sweep(calls[OURS], rounds),
    }


def give_rmm_a_pool() -> None:
    """Importing cuDF moves CuPy to RMM, which by default asks the driver for every array."""
    memory = importlib.import_module("rmm.mr")
    pool = memory.PoolMemoryResource(memory.CudaMemoryResource(), initial_pool_size=2**30)
    memory.set_current_device_resource(pool)


def _methods(w: gpu_peers.OnDevice, frames: Any) -> dict[str, Call]:
    edges = {"src": w.src, "dst": w.dst, "hop": w.hop, "batch_id": w.batch_id}
    seeds = {"batch_id": w.seed_batch, "vertex": w.seeds}
    calls = {OURS: partial(_ours, edges, seeds)}
    if frames:
        held = frames.DataFrame(edges), frames.DataFrame(seeds)
        calls[f"{OURS}, {frames.__name__} frames"] = partial(_ours, *held)
    calls["sort, unique and search"] = partial(gpu_peers.sort_unique_search, w)
    few = len(w.seed_offsets) < 2000  # with more, its launches take seconds
    on_host = w.xp.__name__ != "cupy"  # a rehearsal
    if few and (torch := optional("torch")) and (on_host or torch.cuda.is_available()):
        calls["torch.unique per batch"] = partial(gpu_peers.torch_unique, w, torch)
    if frames:
        calls["groupby-min and merge"] = partial(gpu_peers.groupby_and_merge, w, frames)
    return calls


def _ours(edges: Any, seeds: Any) -> gpu_peers.Answer:
    result = cr.renumber(edges, seeds=seeds, engine="cuda")
    return [result.src], [result.dst], [result.vertices]


def _check(calls: dict[str, Call], workload: dict[str, np.ndarray]) -> dict[str, bool]:
    edges, seeds = harness.frames(workload)
    expected = {o: cr.renumber(edges, seeds=seeds, order=o) for o in ("stable", "sorted")}
    right = {}
    for name, call in calls.items():
        result = expected["sorted" if name.startswith("sort") else "stable"]
        pairs = zip(call(), (result.src, result.dst, result.vertices), strict=True)
        right[name] = all(np.array_equal(_joined(parts), array) for parts, array in pairs)
    return right


def _joined(parts: Any) -> np.ndarray:
    return np.concatenate([p.cpu().numpy() if hasattr(p, "cpu") else to_host(p) for p in parts])


def _wait() -> None:
    if not runtime.SIMULATED:
        runtime.array_module().cuda.Device().synchronize()


def finished(call: Callable[[], Any]) -> Any:
    answer = call()
    _wait()
    return answer


def _kernel_times(call: Call) -> dict[str, float]:
    """Time each of our kernels over one call, launch included, by waiting around every launch."""
    seconds: Counter[str] = Counter()
    launch = launching.launch

    def timed(kernel: Any, *args: Any) -> None:
        _wait()
        start = time.perf_counter()
        launch(kernel, *args)
        _wait()
        seconds[kernel.function.__name__] += time.perf_counter() - start

    with mock.patch.object(launching, "launch", timed):
        call()
    return dict(seconds)


def _sweep(call: Call, rounds: int) -> dict[str, float]:
    """Time the call under each scratch budget."""

    def within(budget: str) -> gpu_peers.Answer:
        with mock.patch.dict(os.environ, {waves.SCRATCH_VARIABLE: budget}):
            return finished(call)

    return harness.best_times({budget: partial(within, budget) for budget in SCRATCH_MB}, rounds)

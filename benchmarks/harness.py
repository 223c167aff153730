"""Timing that every benchmark shares. Importing it makes a bare checkout's package importable."""

from __future__ import annotations

import os
import platform
import sys
import time
import tracemalloc
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
Key = TypeVar("Key", bound=Hashable)


def best_times(
    calls: Mapping[Key, Callable[[], object]], rounds: int = 7, budget: float = 4.0
) -> dict[Key, float]:
    """Return each call's best time in seconds, over rounds that run them all in turn.

    A call that has had two rounds and `budget` seconds sits out the rest. Freeing a call's
    result is not timed.
    """
    times: dict[Key, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            if len(times[name]) < 2 or sum(times[name]) < budget:
                start = time.perf_counter()
                result = call()
                times[name].append(time.perf_counter() - start)
                del result
    return {name: min(each) for name, each in times.items()}


def memory(call: Callable[[], object]) -> tuple[int, int]:
    """Return the bytes that a call allocates at its peak, and that its result keeps alive.

    Every allocation counts in full, whether or not its pages are ever touched.
    """
    tracemalloc.start()
    result = call()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return peak, kept


def frames(workload: Mapping[str, np.ndarray]) -> tuple[Any, Any]:
    """Return a workload as the pandas frames that a user would hold: edges, and seeds."""
    import pandas as pd

    names = [name for name in ("src", "dst", "hop", "batch_id", "edge_type") if name in workload]
    sizes = np.diff(workload["seed_offsets"])
    batch = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    edges = pd.DataFrame({name: workload[name] for name in names}, copy=False)
    return edges, pd.DataFrame({"batch_id": batch, "vertex": workload["seeds"]})


def machine(*libraries: str) -> str:
    """Describe the processor, and the versions of those `libraries` that are imported."""
    model, cpuinfo = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            model = line.partition(":")[2].strip()
    versions = [f"{n} {sys.modules[n].__version__}" for n in libraries if n in sys.modules]
    python = f"Python {platform.python_version()}"
    return ", ".join([model, f"{os.cpu_count()} cores", python, *versions])


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()

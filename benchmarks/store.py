"""What the stored form costs, beside plain Parquet: python benchmarks/store.py [--scale 1]

Times are processor time, summed over threads, so that they hold for a busy worker too.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import harness
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import workloads

import cugraph_renumber as cr

RANDOM_BATCHES = 16


def best_cpu_times(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.process_time()
            call()
            best[name] = min(best[name], time.process_time() - start)
    return best


def measure(name: str, scale: float, rounds: int, folder: Path) -> list[str]:
    edges, seeds = harness.frames(workloads.make(name, scale))
    source, copy, out = folder / "edges.parquet", folder / "copy.parquet", folder / "out"
    edges.to_parquet(source)

    def renumber_and_store() -> None:
        shutil.rmtree(out, ignore_errors=True)
        pd.read_parquet(source).renumber(seeds=seeds, threads=1).to_parquet(out)

    def read_at_random() -> None:
        stored = cr.read_parquet(out)
        for position in np.random.default_rng(0).permutation(len(stored))[:RANDOM_BATCHES]:
            stored[position]

    calls = {
        "pandas": lambda: pd.read_parquet(source).to_parquet(copy),
        "pyarrow": lambda: pq.write_table(pq.read_table(source), copy),
        "store": renumber_and_store,
        "read": lambda: pd.read_parquet(source),
        "iterate": lambda: sum(len(batch.src) for batch in cr.read_parquet(out)),
        "random": read_at_random,
    }
    best = best_cpu_times(calls, rounds)
    plain, batches = min(best["pandas"], best["pyarrow"]), len(cr.read_parquet(out))
    size = sum(file.stat().st_size for file in out.rglob("*.parquet"))
    return [
        name,
        f"{len(edges):,}",
        f"{plain / len(edges) * 1e9:.0f}",
        f"{best['store'] / plain:.2f}",
        f"{size / source.stat().st_size:.2f}",
        f"{best['iterate'] / best['read']:.2f}",
        f"{best['random'] / min(batches, RANDOM_BATCHES) * 1e3:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(workloads.SPECS))
    parser.add_argument("--scale", type=float, default=1, help="times as many batches")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(name, args.scale, args.rounds, Path(folder)) for name in args.workloads]
    header = [
        "workload",
        "edges",
        "plain read + write, ns an edge",
        "read + renumber + store, over plain",
        "bytes, over the input's",
        "iteration, over a plain read",
        "a batch at random, ms",
    ]
    harness.print_table(header, rows)
    print(harness.machine("numpy", "pandas", "pyarrow", "numba"))


if __name__ == "__main__":
    main()

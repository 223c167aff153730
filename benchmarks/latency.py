"""Fixed costs: one small batch, iterating batches, the fit checks, import, and compiling.

python benchmarks/latency.py
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial

import harness
import numpy as np
import pandas as pd
import workloads

import cugraph_renumber as cr
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import open_frame
from cugraph_renumber.results.checks import check_seeded
from cugraph_renumber.results.construct import number_frame

# Prints the seconds that each step takes, in the order of STEPS, in a process of its own.
FIRST_CALLS = """
import time, numba, numpy, pandas

def step(call):
    start = time.perf_counter()
    call()
    print(time.perf_counter() - start)

step(lambda: __import__("cugraph_renumber"))
import harness, workloads, cugraph_renumber as cr
tiny = pandas.DataFrame({"src": [9, 9, 4], "dst": [4, 3, 1], "hop": [0, 0, 1]})
edges, seeds = harness.frames(workloads.make("products", 0.13))
narrow, narrow_seeds = edges.astype("int32"), seeds.astype("int32")
step(lambda: tiny.renumber().edges)
step(lambda: edges.renumber(seeds=seeds).edges)
step(lambda: narrow.renumber(seeds=narrow_seeds).edges)
step(lambda: edges.renumber(seeds=seeds, schema=cr.Schema(["v"], ["v:to:v"])).edges)
step(lambda: edges.renumber(seeds=seeds, order="sorted").edges)
"""
STEPS = [
    "Import, after pandas and Numba",
    "First call, on three rows",
    "Then 1.4 million rows",
    "Then with int32 IDs",
    "Then with a schema",
    'Then with `order="sorted"`',
]


def small_batch() -> list[list[str]]:
    w = workloads.generate(replace(workloads.SPECS["products"], seeds=16, batches=1))
    src, dst, hop = (w[name][:10_000] for name in ("src", "dst", "hop"))
    assert len(src) == 10_000
    calls = {
        "ours": lambda: cr.renumber_arrays(src, dst, hop, seeds=w["seeds"]).vertices,
        "pandas": lambda: pd.factorize(np.concatenate([w["seeds"], dst, src])),
    }
    times = harness.best_times(calls, rounds=3000)
    ours, theirs = (f"{times[name] * 1e6:.0f} µs" for name in calls)
    return [
        ["`renumber_arrays`, one batch of 10,000 edges", ours],
        ["`pandas.factorize` on it", theirs],
    ]


def iteration() -> list[list[str]]:
    edges, seeds = harness.frames(workloads.make("many_small"))
    result = edges.renumber(seeds=seeds)

    def read_all() -> None:
        for batch in result:
            _ = batch.src, batch.dst, batch.vertices

    each = harness.best_times({"all": read_all})["all"] / len(result)
    return [["Each of 20,000 batches, reading `src`, `dst` and `vertices`", f"{each * 1e6:.1f} µs"]]


def fit_checks() -> list[list[str]]:
    """Time the checks that the rows fit the seeds, beside the whole call that they are part of."""
    rows = []
    small = workloads.generate(replace(workloads.SPECS["products"], seeds=16, batches=1))
    loads = {name: workloads.make(name, 0.25) for name in ("products", "many_small")}
    for name, workload in {"one small batch": small, **loads}.items():
        edges, seeds = harness.frames(workload)
        edges["weight"] = np.float32(1)
        tables, new_majors = number_frame(*open_frame(edges), seeds, Options())
        calls = {
            "checks": partial(check_seeded, tables, new_majors, hops_stated=False),
            "call": partial(edges.renumber, seeds=seeds),
        }
        times = harness.best_times(calls, rounds=50)
        rows.append(
            [f"Fit checks, share of a call: {name}", f"{times['checks'] / times['call']:.1%}"]
        )
    return rows


def first_calls(cache: str) -> np.ndarray:
    """Return the seconds of each step in a new process, whose compiled kernels are in `cache`."""
    env = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(harness.ROOT)}
    command, folder = [sys.executable, "-c", FIRST_CALLS], harness.ROOT / "benchmarks"
    return np.array(subprocess.check_output(command, env=env, cwd=folder).split(), float)


def start_up(rounds: int = 2) -> list[list[str]]:
    """Time each step with nothing compiled, as after an install, and then in the next process."""
    runs = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            runs.append([first_calls(cache), first_calls(cache)])
    best = np.min(runs, axis=0).T
    return [[step, *(f"{s:.2f} s" for s in both)] for step, both in zip(STEPS, best, strict=True)]


if __name__ == "__main__":
    print(harness.machine("numpy", "pandas", "numba"), end="\n\n")
    harness.print_table(["", "Best"], small_batch() + iteration() + fit_checks())
    harness.print_table(["", "New environment", "Any later process"], start_up())

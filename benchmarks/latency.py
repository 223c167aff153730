"""Fixed costs: one small batch, iterating batches, import, and compiling.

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

BASELINE = "import pandas, numba"
FIRST_CALL = """
import pandas, numba, cugraph_renumber
pandas.DataFrame({"src": range(5000), "dst": 1, "hop": 0, "batch_id": 0}).renumber(seeds=[0]).edges
"""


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


def start_python(code: str, cache: str | None) -> None:
    """Run `code` in a new process; with no `cache`, one that has nothing compiled."""
    with tempfile.TemporaryDirectory() as empty:
        env = os.environ | {"NUMBA_CACHE_DIR": cache or empty}
        subprocess.run([sys.executable, "-c", code], env=env, cwd=harness.ROOT, check=True)


def start_up() -> list[list[str]]:
    with tempfile.TemporaryDirectory() as cache:
        start_python(FIRST_CALL, cache)
        calls = {
            "baseline": partial(start_python, BASELINE, cache),
            "warm": partial(start_python, FIRST_CALL, cache),
            "cold": partial(start_python, FIRST_CALL, None),
        }
        times = harness.best_times(calls)
    label = "Import and first call, beyond importing pandas and Numba, {} cache"
    return [[label.format(n), f"{times[n] - times['baseline']:.2f} s"] for n in ("warm", "cold")]


if __name__ == "__main__":
    print(harness.machine("numpy", "pandas", "numba"), end="\n\n")
    harness.print_table(["", "Best time"], small_batch() + iteration() + start_up())

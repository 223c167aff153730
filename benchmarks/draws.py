"""Large draws from one hub, beside NumPy's, and the first batch in a new environment.

python benchmarks/draws.py [--degree 1000000] [--skip-first-batch]
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import harness
import numpy as np

import cugraph_renumber as cr

FIRST_BATCH = """
import sys, time
import numpy as np
import cugraph_renumber as cr

edges = np.random.default_rng(0).integers(int(sys.argv[1]) // 4, size=(2, int(sys.argv[1])))
start = time.perf_counter()
cr.sample_neighbors(cr.Graph(edges), np.arange(16), [10, 10], random_state=0)
print(time.perf_counter() - start)
"""


def time_draws(degree: int) -> list[list[object]]:
    """Ours include making the sample's frame. Neither side's preparation of weights is timed."""
    rng = np.random.default_rng(0)
    edges, shares = (np.zeros(degree, np.int64), np.arange(degree)), rng.random(degree)
    shares /= shares.sum()
    table: list[list[object]] = []
    for name, weight in (("Uniform", None), ("Weighted", shares)):
        graph = cr.Graph(edges, weight=weight)
        for fanout in (degree // 1000, degree // 100, degree // 10, degree // 2):
            calls: dict[str, Callable[[], object]] = {
                "ours": partial(cr.sample_neighbors, graph, [0], [fanout], random_state=0),
                "numpy": partial(rng.choice, degree, fanout, replace=False, p=weight),
            }
            ours, numpys = harness.best_times(calls).values()
            figures = f"{ours * 1e3:.1f}", f"{numpys * 1e3:.1f}", f"{ours / numpys:.2f}"
            table.append([name, f"{fanout:,}", *figures])
    return table


def time_first_batch(edges: int) -> list[object]:
    """Index and sample in a process with an empty kernel cache, and then in a second one."""
    with tempfile.TemporaryDirectory() as cache:
        settings = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(harness.ROOT)}
        command = [sys.executable, "-c", FIRST_BATCH, str(edges)]
        seconds = [float(subprocess.check_output(command, env=settings)) for _ in range(2)]
    return [f"{edges:,}", *(f"{each:.1f}" for each in seconds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--degree", type=int, default=1_000_000, help="the hub's number of edges")
    parser.add_argument("--skip-first-batch", action="store_true")
    options = parser.parse_args()
    print(harness.machine("numpy", "numba"), end="\n\n")
    header = ["Without replacement", "Fan-out", "ms", "NumPy's ms", "Times NumPy's"]
    harness.print_table(header, time_draws(options.degree))
    if not options.skip_first_batch:
        rows = [time_first_batch(edges) for edges in (10_000, 1_000_000)]
        harness.print_table(["Edges", "Index and first batch, s", "With kernels on disk, s"], rows)


if __name__ == "__main__":
    main()

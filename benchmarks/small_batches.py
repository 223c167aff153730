"""Time the neighbour loaders on Cora beside PyG's with pyg-lib, where fixed costs decide.

    python benchmarks/small_batches.py DATA_FOLDER

The folder holds edges.parquet (src, dst). Vertices get 128 random features, and the fan-out is
10, 10. PyG's loaders run at their best number of workers. The exit status is 1 if a target is
missed.
"""

from __future__ import annotations

import argparse
import gc
import sys
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
import pandas as pd
import torch
from loaders import SIDES, run_epoch, verdict
from torch_geometric.data import Data

FANOUTS, FEATURES, BATCH_SIZES = [10, 10], 128, (16, 64, 512)
CASES = {"NeighborLoader": ({}, 1.5), "LinkNeighborLoader": ({"neg_sampling_ratio": 1.0}, 1.2)}


def time_batches(
    name: str, data: Data, options: dict[str, Any], args: argparse.Namespace
) -> tuple[float, float]:
    """Return the microseconds that a batch takes: ours, and the best of PyG's."""
    loaders = {side: getattr(SIDES[side], name)(data, FANOUTS, **options) for side in SIDES}
    sizes = [run_epoch(loader) for loader in loaders.values()]
    assert min(sizes) > 0.7 * max(sizes), f"The epochs differ in size: {sizes}"
    times = harness.best_times({s: partial(run_epoch, loaders[s]) for s in SIDES}, args.rounds)
    for workers in args.workers:  # timed apart, as their processes leave the caches cold
        processes = {"num_workers": workers, "persistent_workers": True}
        loader = getattr(SIDES["PyG"], name)(data, FANOUTS, **options, **processes)
        times |= harness.best_times({workers: partial(run_epoch, loader)}, args.rounds, budget=1)
        del loader
        gc.collect()  # a loader is in a cycle, which would keep its workers alive
    batches = len(loaders["ours"])
    return 1e6 * times.pop("ours") / batches, 1e6 * min(times.values()) / batches


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds Cora")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--workers", type=int, nargs="*", default=[2], help="for PyG, besides none")
    args = parser.parse_args()
    edges = pd.read_parquet(args.data / "edges.parquet")[["src", "dst"]].to_numpy(np.int64)
    data = Data(torch.randn(edges.max() + 1, FEATURES), torch.tensor(edges.T).contiguous())
    rows = []
    for name, (options, target) in CASES.items():
        for size in BATCH_SIZES:
            given = {"batch_size": size, "shuffle": True, **options}
            ours, theirs = time_batches(name, data, given, args)
            cells = f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}"
            rows.append([name, size, *cells, target, verdict(theirs / ours >= target)])
    print(harness.machine("torch", "torch_geometric", "pyg_lib"), end="\n\n")
    header = ["Loader", "Batch size", "Ours, µs a batch", "PyG's", "Times as fast", "Target", ""]
    harness.print_table(header, rows)
    return int(any(row[-1] == verdict(False) for row in rows))


if __name__ == "__main__":
    sys.exit(main())

"""Epochs from a store, without features: python benchmarks/sample_loader.py [--scale 1]

It needs torch, PyG and pyg-lib. Times are by the clock. Each epoch opens the store afresh, so no
batch is cached in the process, though the files are in the operating system's cache.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
import pandas as pd
import torch
import workloads
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader

import cugraph_renumber as cr
from cugraph_renumber.pyg import SampleLoader

FANOUTS, BATCH_SIZE, BATCHES = [15, 10, 5], 1024, 24


def count_edges(loader: Iterable[Any]) -> int:
    return sum(batch.edge_index.shape[1] for batch in loader)


def stored_epoch(path: Path, **options: Any) -> int:
    return count_edges(SampleLoader(cr.read_parquet(path), **options))


def store_an_epoch(loader: NeighborLoader, path: Path) -> int:
    """Store PyG's own sample, edge IDs included, so that both loaders give the same tensors."""
    parts, seeds = [], {}
    for number, batch in enumerate(loader):
        src, dst = batch.n_id[batch.edge_index].numpy()
        hop = np.arange(len(FANOUTS), dtype=np.int32).repeat(batch.num_sampled_edges)
        parts.append((src, dst, hop, np.full(len(hop), number, np.int32), batch.e_id.numpy()))
        seeds[number] = batch.n_id[: batch.batch_size].numpy()
    names = "src", "dst", "hop", "batch_id", "edge_id"
    columns = map(np.concatenate, zip(*parts, strict=True))
    edges = pd.DataFrame(dict(zip(names, columns, strict=True)))
    edges.renumber(seeds=seeds, major="dst").to_parquet(path)
    return len(edges)


def beside_pyg(args: argparse.Namespace, path: Path) -> None:
    edge_index = torch.from_numpy(workloads.power_law_graph(args.vertices))
    graph = Data(edge_index=edge_index, num_nodes=args.vertices)
    count = round(BATCHES * args.scale) * BATCH_SIZE
    seeds = torch.from_numpy(np.random.default_rng(1).choice(args.vertices, count, replace=False))
    options = {"batch_size": BATCH_SIZE, "shuffle": True, "is_sorted": True}
    pyg = {
        n: NeighborLoader(graph, FANOUTS, seeds, num_workers=n, persistent_workers=n > 0, **options)
        for n in args.workers
    }
    edges = store_an_epoch(pyg[args.workers[0]], path)
    calls = {("NeighborLoader", n): partial(count_edges, loader) for n, loader in pyg.items()}
    for n in args.workers:
        calls["SampleLoader", n] = partial(stored_epoch, path, shuffle=True, num_workers=n)
    times = harness.best_times(calls, args.rounds)
    peer = min(time for (name, _), time in times.items() if name == "NeighborLoader")
    rows = [[*key, f"{t / edges * 1e9:.1f}", f"{peer / t:.2f}"] for key, t in times.items()]
    print(f"A shuffled epoch of {count // BATCH_SIZE} batches and {edges:,} edges\n")
    harness.print_table(["loader", "workers", "ns an edge", "speed over PyG's best"], rows)


def small_batches(args: argparse.Namespace, path: Path) -> None:
    rows = []
    for scale in (1, 4):  # a process can cache all of the first, and a third of the second
        edges, seeds = harness.frames(workloads.make("many_small", scale * args.scale))
        edges.renumber(seeds=seeds).to_parquet(path, overwrite=True)
        calls = {shuffle: partial(stored_epoch, path, shuffle=shuffle) for shuffle in (False, True)}
        times, batches = harness.best_times(calls, args.rounds), len(cr.read_parquet(path))
        each = [f"{time / batches * 1e6:.0f}" for time in times.values()]
        rows.append([f"{batches:,}", *each, f"{times[True] / times[False]:.2f}"])
    header = ["many_small batches", "ordered, µs a batch", "shuffled", "shuffled over ordered"]
    harness.print_table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["pyg", "small"], help="pyg, small or both")
    parser.add_argument("--scale", type=float, default=1, help="times as many batches")
    parser.add_argument("--vertices", type=int, default=2_000_000)
    parser.add_argument("--workers", type=int, nargs="+", default=[0, os.cpu_count()])
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "This DataLoader will create")
    for case in args.cases:
        with tempfile.TemporaryDirectory() as folder:
            {"pyg": beside_pyg, "small": small_batches}[case](args, Path(folder))
    print(harness.machine("numpy", "pyarrow", "torch", "torch_geometric", "pyg_lib"))


if __name__ == "__main__":
    main()

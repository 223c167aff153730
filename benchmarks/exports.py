"""From a renumbered batch to PyG's `Data` with its features, beside the usual ways. Needs PyG.

python benchmarks/exports.py [--scale 0.1] [WORKLOAD ...]

The peer for a tensor is `filter_data`, which PyG's loaders call once they have sampled. The peer
for a frame keyed by strings looks the IDs up in a pandas index that is already built, and then
calls `filter_data`. Peers are handed their int64 arrays, which `to_pyg` makes as it is timed. A
pandas frame is read as it is at each batch, while the peer has a copy of it in a tensor.
"""

from __future__ import annotations

import argparse

import harness
import numpy as np
import pandas as pd
import pyarrow as pa
import torch
import workloads
from torch_geometric.data import Data
from torch_geometric.loader.utils import filter_data

from cugraph_renumber.interop.features import Features

HOLDERS = ("tensor", "Arrow table", "pandas frame")


def measure(name: str, scale: float, holder: str, width: int) -> list[str]:
    edges, seeds = harness.frames(workloads.make(name, scale))
    count = int(max(edges["src"].max(), edges["dst"].max(), seeds["vertex"].max())) + 1
    graph = Data(x=torch.rand(count, width), edge_index=torch.empty(2, 0, dtype=torch.int64))
    table = graph.x
    if keyed := holder != "tensor":
        keys = pd.Index([f"v{i}" for i in range(count)], dtype=object)
        edges = edges.assign(src=keys[edges["src"]], dst=keys[edges["dst"]])
        seeds = seeds.assign(vertex=keys[seeds["vertex"]])
        table = pd.DataFrame(graph.x.numpy(), keys.rename("vertex")).rename(columns=str)
        table = pa.table(table) if holder == "Arrow table" else table
    batches, x = list(edges.renumber(seeds=seeds)), Features(table, "x", None)
    given = [batch.to_pyg() for batch in batches]

    def theirs(data: Data) -> Data:
        rows = torch.from_numpy(keys.get_indexer(data.n_id)) if keyed else data.n_id
        return filter_data(graph, rows, *data.edge_index, None)

    if not np.array_equal(batches[0].to_pyg(x).x, theirs(given[0]).x):
        raise SystemExit("to_pyg and filter_data disagree")
    calls = {
        "peer": lambda: sum(len(theirs(data).x) for data in given),
        "ours": lambda: sum(len(batch.to_pyg(x).x) for batch in batches),
    }
    peer, ours = (seconds / len(batches) for seconds in harness.best_times(calls).values())
    times = f"{peer * 1e3:,.2f}", f"{ours * 1e3:,.2f}", f"{peer / ours:.1f}x"
    return [f"`{name}`", f"{holder} keyed by strings" if keyed else holder, *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["products", "many_small"])
    parser.add_argument("--scale", type=float, default=0.2, help="times as many batches")
    parser.add_argument("--width", type=int, default=100, help="features a vertex")
    args = parser.parse_args()
    print(harness.machine("numpy", "pandas", "torch", "torch_geometric"), end="\n\n", flush=True)
    harness.print_table(
        ["Workload", f"{args.width} features in a", "Peer, ms a batch", "`to_pyg`", "Speed-up"],
        [
            measure(name, args.scale, holder, args.width)
            for name in args.workloads
            for holder in HOLDERS
        ],
    )


if __name__ == "__main__":
    main()

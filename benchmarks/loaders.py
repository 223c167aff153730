"""Time the neighbour loaders beside PyG's with pyg-lib, each at its best number of workers.

    python benchmarks/loaders.py [plain features typed link temporal training index growth]

Workers are persistent and the graph is indexed beforehand, so an epoch is sampling and gathering
alone. The edges are sorted, and PyG is told so unless they have times, which spares it a
permutation of the edge IDs. `training` adds a GraphSAGE step on the same cores. The exit status
is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import gc
import os
import sys
from collections.abc import Iterable
from functools import partial
from typing import Any

import harness
import numpy as np
import torch
import torch_geometric.loader
import workloads
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphSAGE

import cugraph_renumber as cr
import cugraph_renumber.pyg

FANOUTS, BATCH_SIZE, FEATURES = [15, 10, 5], 1024, 100
EPOCH_TARGETS = {"plain": 10, "features": 3, "typed": 3, "link": 3, "temporal": 3}
MAX_BYTES, MAX_GROWTH = 16, 1.5
SIDES = {"ours": cugraph_renumber.pyg, "PyG": torch_geometric.loader}


def epoch_case(name: str, graph: Data, batches: int) -> tuple[str, Any, dict[str, Any]]:
    """Return the loader's class name, its graph and its arguments."""
    data, size, edge_index = graph.clone(), graph.num_nodes, graph.edge_index
    seeds = torch.randperm(size)[: batches * BATCH_SIZE]
    options = {"num_neighbors": FANOUTS, "input_nodes": seeds, "batch_size": BATCH_SIZE}
    if name == "features":
        data.x = torch.rand(size, FEATURES)
    elif name == "temporal":
        data.time = torch.randint(10**6, (data.num_edges,))
        options |= {
            "time_attr": "time",
            "input_time": torch.randint(10**6 // 2, 10**6, seeds.shape),
        }
    elif name == "typed":  # even and odd vertices are two types, which makes four edge types
        data, names = HeteroData(), ("even", "odd")
        for src, dst in np.ndindex(2, 2):
            data[names[src]].num_nodes = (size + 1) // 2
            own = (edge_index[0] % 2 == src) & (edge_index[1] % 2 == dst)
            data[names[src], "to", names[dst]].edge_index = edge_index[:, own] // 2
        options |= {"num_neighbors": [8, 5, 3], "input_nodes": ("even", (seeds // 2).unique())}
    elif name == "link":  # with a negative for each pair, a batch has as many seeds as the others
        pairs = edge_index[:, torch.randint(data.num_edges, (len(seeds) // 4,))]
        options = {"edge_label_index": pairs, "neg_sampling": "binary", "num_neighbors": FANOUTS}
        return "LinkNeighborLoader", data, options | {"batch_size": BATCH_SIZE // 4}
    return "NeighborLoader", data, options


def run_epoch(loader: Iterable[Any]) -> int:
    return sum(batch.num_edges for batch in loader)


def time_epochs(name: str, graph: Data, args: argparse.Namespace) -> list[object]:
    cls, data, options = epoch_case(name, graph, args.batches)
    best, edges = {}, []
    options["is_sorted"] = "time_attr" not in options
    for side in args.sides:
        sampler, times = None, {}
        for workers in args.workers:
            processes = {"num_workers": workers, "persistent_workers": workers > 0}
            loader = getattr(SIDES[side], cls)(
                data, neighbor_sampler=sampler, **options, **processes
            )
            sampler = getattr(loader, "node_sampler", None) or loader.link_sampler
            edges.append(run_epoch(loader))  # this also starts the workers
            times |= harness.best_times({workers: partial(run_epoch, loader)}, 5, budget=6)
            del loader
            gc.collect()  # a loader is in a cycle, which would keep its workers alive
        best[side] = min((time, workers) for workers, time in times.items())
    assert max(edges) < 1.05 * min(edges), f"The {name} epochs differ in size: {edges}"
    cells = [f"{1000 * time / args.batches:.1f} ({workers})" for time, workers in best.values()]
    if len(best) < 2:
        return [name, *cells]
    ratio, target = best["PyG"][0] / best["ours"][0], EPOCH_TARGETS[name]
    return [name, *cells, f"{ratio:.1f}", target, verdict(ratio >= target)]


def time_training(graph: Data, args: argparse.Namespace) -> list[list[object]]:
    _, data, options = epoch_case("features", graph, args.batches)
    model = GraphSAGE(FEATURES, 64, len(FANOUTS), 8)

    def train(loader: Iterable[Any]) -> None:
        for batch in loader:
            hops = batch.num_sampled_nodes, batch.num_sampled_edges
            out = model(batch.x, batch.edge_index, None, None, None, None, *hops)
            out[: batch.batch_size].sum().backward()

    epochs = {
        (side, workers): partial(
            train,
            SIDES[side].NeighborLoader(
                data, **options, is_sorted=True, num_workers=workers, persistent_workers=workers > 0
            ),
        )
        for side in args.sides
        for workers in args.workers
    }
    times = harness.best_times(epochs, 3, budget=60)
    return [[*key, f"{1000 * time / args.batches:.0f}"] for key, time in times.items()]


def time_indexing(graph: Data) -> list[list[object]]:
    shuffled = Data(num_nodes=graph.num_nodes)
    shuffled.edge_index = graph.edge_index[:, torch.randperm(graph.num_edges)]
    rows = []
    for name, data, options in [
        ("shuffled", shuffled, {}),
        ("sorted", graph, {}),
        ("sorted, and is_sorted=True", graph, {"is_sorted": True}),
    ]:
        loaders = {
            s: partial(m.NeighborLoader, data, FANOUTS, [0], **options) for s, m in SIDES.items()
        }
        ours, theirs = harness.best_times(loaders, budget=1).values()
        held = harness.memory(partial(cr.Graph, data))[1] / data.num_edges
        met = verdict(ours <= theirs and held <= MAX_BYTES)
        rows.append(
            [name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", f"{held:.1f}", met]
        )
    return rows


def time_growth() -> list[list[object]]:
    """Add vertices that no batch reaches, so that batches and their cache misses stay the same."""
    edge_index, loaders = torch.from_numpy(workloads.power_law_graph(100_000)), {}
    for size in (10**5, 10**6, 10**7, 10**8):
        data = Data(edge_index=edge_index, num_nodes=size)
        loader = SIDES["ours"].NeighborLoader(data, FANOUTS, torch.arange(64 * 100), batch_size=64)
        loaders[size] = partial(run_epoch, loader)
    times = harness.best_times(loaders)
    ratios = {size: time / times[10**5] for size, time in times.items()}
    return [
        [f"{size:,}", f"{10 * times[size]:.2f}", f"{ratio:.2f}", verdict(ratio <= MAX_GROWTH)]
        for size, ratio in ratios.items()
    ]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main() -> int:
    parts, cores = [*EPOCH_TARGETS, "training", "index", "growth"], os.cpu_count() or 1
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {parts}; by default all")
    parser.add_argument("--vertices", type=int, default=2_000_000)
    parser.add_argument("--batches", type=int, default=16, help="in an epoch")
    parser.add_argument("--workers", type=int, nargs="+", default=sorted({0, 2, cores}))
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=list(SIDES))
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"unknown parts: {sorted(unknown)}")
    chosen = args.parts or parts
    torch.manual_seed(0)
    torch.set_num_threads(cores)
    edge_index = torch.from_numpy(workloads.power_law_graph(args.vertices))
    graph = Data(edge_index=edge_index, num_nodes=args.vertices)
    print(harness.machine("torch", "torch_geometric", "pyg_lib"))
    print(f"{graph.num_nodes:,} vertices and {graph.num_edges:,} edges\n", flush=True)

    tables = []
    if epochs := [time_epochs(name, graph, args) for name in chosen if name in EPOCH_TARGETS]:
        sides = [f"{side}, ms a batch (workers)" for side in args.sides]
        tables.append((["Epoch", *sides, "Times as fast", "Target", ""][: len(epochs[0])], epochs))
    if "training" in chosen:
        header = ["Training on the CPU", "Workers", "ms a batch"]
        tables.append((header, time_training(graph, args)))
    if "index" in chosen:
        header = ["Indexing edges that are", "ours, s", "PyG, s", "Times as fast", "Bytes an edge"]
        tables.append(([*header, ""], time_indexing(graph)))
    if "growth" in chosen:
        tables.append((["Vertices", "ms a batch", "Beside the least", ""], time_growth()))
    for header, rows in tables:
        harness.print_table(header, rows)
    return int(any(row[-1] == verdict(False) for _, rows in tables for row in rows))


if __name__ == "__main__":
    sys.exit(main())

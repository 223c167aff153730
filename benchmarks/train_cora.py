"""Train GraphSAGE on Cora from our loader, from stored batches, and from PyG's NeighborLoader.

    python benchmarks/train_cora.py DATA_FOLDER

The folder holds edges.parquet (src, dst), nodes.parquet (id, label, split) and features.npz (a
SciPy sparse matrix). PyG's loader needs pyg-lib; without that, state the accuracy that it reaches
with --pyg-accuracy. The exit status is 1 if a mean test accuracy is over one point from PyG's.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import GraphSAGE

import cugraph_renumber as cr
import cugraph_renumber.pyg

FANOUTS, BATCH_SIZE, HIDDEN = [10, 10], 35, 64
MAX_GAP = 1.0  # points of accuracy
OURS, STORED, THEIRS = "our NeighborLoader", "stored batches", "PyG's NeighborLoader"
Epochs = Callable[[int], Iterable[Data]]  # the batches of an epoch


@dataclass
class Graph:
    edges: pd.DataFrame
    data: Data
    splits: dict[str, torch.Tensor]


def load(folder: Path) -> Graph:
    edges = pd.read_parquet(folder / "edges.parquet")[["src", "dst"]]
    nodes = pd.read_parquet(folder / "nodes.parquet").sort_values("id")
    x = torch.from_numpy(scipy.sparse.load_npz(folder / "features.npz").toarray()).float()
    data = Data(
        x=x / x.sum(dim=1, keepdim=True).clamp(min=1),
        y=torch.tensor(nodes["label"].to_numpy(np.int64)),
        edge_index=torch.tensor(edges.to_numpy(np.int64).T).contiguous(),
    )
    splits = {
        name: torch.tensor(ids.to_numpy(np.int64)) for name, ids in nodes.groupby("split")["id"]
    }
    return Graph(edges, data, splits)


def stored_epochs(graph: Graph, epochs: int, seed: int, path: Path) -> Epochs:
    """Sample every epoch afresh, as the loader does, and store them all as one result."""
    rng, train = np.random.default_rng(seed), graph.splits["train"].numpy()
    cuts = range(BATCH_SIZE, len(train), BATCH_SIZE)
    batches = [ids for _ in range(epochs) for ids in np.split(rng.permutation(train), cuts)]
    seeds, size = dict(enumerate(batches)), len(cuts) + 1
    sample = cr.sample_neighbors(graph.edges, seeds, FANOUTS, major="dst", random_state=rng)
    sample.renumber().to_parquet(path)
    stored = cr.read_parquet(path)
    return lambda epoch: (
        stored[i].to_pyg(x=graph.data.x, y=graph.data.y)
        for i in range(epoch * size, (epoch + 1) * size)
    )


def loader_epochs(graph: Graph, cls: type) -> Epochs:
    train = graph.splits["train"]
    loader = cls(graph.data, FANOUTS, train, batch_size=BATCH_SIZE, shuffle=True)
    return lambda _: loader


class Run:
    """One model's training. Runs with one seed start from the same weights."""

    def __init__(self, graph: Graph, epochs: Epochs, seed: int) -> None:
        torch.manual_seed(seed)
        features, classes = graph.data.num_features, int(graph.data.y.max()) + 1
        self.graph, self.epochs = graph, epochs
        self.model = GraphSAGE(features, HIDDEN, len(FANOUTS), classes, dropout=0.5)
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=0.01, weight_decay=5e-4)
        self.epoch_times: list[float] = []
        self.loading_times: list[float] = []
        self.best_validation = self.test = 0.0

    def train(self, epoch: int) -> None:
        self.model.train()
        start, stepping = time.perf_counter(), 0.0
        for batch in self.epochs(epoch):
            loaded, seeds = time.perf_counter(), slice(batch.batch_size)
            self.optimizer.zero_grad()
            logits = self.model(batch.x, batch.edge_index)
            torch.nn.functional.cross_entropy(logits[seeds], batch.y[seeds]).backward()
            self.optimizer.step()
            stepping += time.perf_counter() - loaded
        self.epoch_times.append(time.perf_counter() - start)
        self.loading_times.append(self.epoch_times[-1] - stepping)

    @torch.no_grad()
    def evaluate(self) -> None:
        """Keep the test accuracy, on the whole graph, of the model that validates best."""
        data, splits = self.graph.data, self.graph.splits
        right = self.model.eval()(data.x, data.edge_index).argmax(dim=1) == data.y
        validation, test = (100 * float(right[splits[s]].float().mean()) for s in ("val", "test"))
        if validation > self.best_validation:
            self.best_validation, self.test = validation, test


def compare(graph: Graph, epochs: int, seed: int, with_pyg: bool) -> tuple[dict[str, Run], float]:
    """Train the models, epoch by epoch in turn. Also return the time taken to store."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        stored = stored_epochs(graph, epochs, seed, Path(folder, "batches"))
        storing = time.perf_counter() - start
        sources = {OURS: loader_epochs(graph, cugraph_renumber.pyg.NeighborLoader), STORED: stored}
        if with_pyg:
            sources[THEIRS] = loader_epochs(graph, NeighborLoader)
        runs = {name: Run(graph, source, seed) for name, source in sources.items()}
        for epoch in range(epochs):
            for run in runs.values():
                run.train(epoch)
                if (epochs - 1 - epoch) % 5 == 0:
                    run.evaluate()
    return runs, storing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds Cora")
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=5, help="how many random seeds to train with")
    parser.add_argument("--pyg-accuracy", type=float, help="in place of running PyG's loader")
    args = parser.parse_args()
    graph = load(args.data)
    compared = [
        compare(graph, args.epochs, s, args.pyg_accuracy is None) for s in range(args.seeds)
    ]
    trials, storing = zip(*compared, strict=True)

    rows, means = [], {THEIRS: args.pyg_accuracy}
    for name in trials[0]:
        runs = [trial[name] for trial in trials]
        means[name] = float(np.mean([run.test for run in runs]))
        each = " ".join(f"{run.test:.1f}" for run in runs)
        epoch = 1000 * np.mean([run.epoch_times for run in runs])
        loading = 1000 * np.mean([run.loading_times for run in runs])
        rows.append([name, f"{means[name]:.2f}", each, f"{epoch:.1f}", f"{loading:.1f}"])
    print(harness.machine("torch", "torch_geometric"), end="\n\n")
    header = ["Batches from", "Test accuracy, %", "By seed", "Mean epoch, ms", "Loading in it, ms"]
    harness.print_table(header, rows)
    gaps = [means[name] - means[THEIRS] for name in (OURS, STORED)]
    once = 1000 * float(np.median(storing)) / args.epochs
    print(f"Sampling, renumbering and storing, done beforehand: {once:.1f} ms an epoch.")
    print(f"Accuracy gaps: {gaps[0]:+.2f} and {gaps[1]:+.2f} points; the limit is ±{MAX_GAP}.")
    return int(max(map(abs, gaps)) > MAX_GAP)


if __name__ == "__main__":
    sys.exit(main())

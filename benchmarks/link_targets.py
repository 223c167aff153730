"""Predict links on Cora with a batch's target pairs left out of its edges, and with them kept.

    python benchmarks/link_targets.py DATA_FOLDER

The folder holds edges.parquet (src, dst) and features.npz (a SciPy sparse matrix). A two-layer
GraphSAGE trains on 85% of the links, with the features reduced to 64 principal components, and is
tested on the rest against as many negatives. Keeping the targets is what PyG's loader does. The
exit status is 1 if leaving them out gives no gain.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import harness
import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch_geometric.data import Data
from torch_geometric.nn import MLP, GraphSAGE
from torch_geometric.transforms import RandomLinkSplit

from cugraph_renumber.pyg import LinkNeighborLoader

FANOUTS, BATCH_SIZE, HIDDEN = [10, 10], 128, 64


def shown_targets(batch: Data) -> int:
    """Count the positive pairs that are among the batch's edges, in either direction."""
    (src, dst), size = batch.edge_index, batch.num_nodes
    first, second = batch.edge_label_index[:, batch.edge_label == 1]
    edges = torch.cat([src * size + dst, dst * size + src])
    return int(torch.isin(first * size + second, edges).sum())


def run(data: Data, seed: int, epochs: int, exclude: bool) -> tuple[float, float]:
    """Return the test AUC, and the share of the positive pairs that training was shown."""
    torch.manual_seed(seed)
    split = RandomLinkSplit(0.0, 0.15, is_undirected=True, add_negative_train_samples=False)
    train, _, test = split(data)
    options = {"neg_sampling_ratio": 1.0, "batch_size": BATCH_SIZE, "shuffle": True}
    loader = LinkNeighborLoader(
        train, FANOUTS, train.edge_label_index, exclude_targets=exclude, **options
    )
    encoder, head = GraphSAGE(HIDDEN, HIDDEN, len(FANOUTS)), MLP([HIDDEN, HIDDEN, 1], norm=None)
    optimizer = torch.optim.Adam([*encoder.parameters(), *head.parameters()], 0.005)

    def score(graph: Data) -> torch.Tensor:
        return head(encoder(graph.x, graph.edge_index)[graph.edge_label_index].prod(0)).squeeze(1)

    for _ in range(epochs):
        for batch in loader:
            optimizer.zero_grad()
            loss = torch.nn.functional.binary_cross_entropy_with_logits
            loss(score(batch), batch.edge_label).backward()
            optimizer.step()
    scores = score(test).detach()
    wins = scores[test.edge_label == 1, None] > scores[test.edge_label == 0]
    return float(wins.float().mean()), sum(map(shown_targets, loader)) / len(train.edge_label)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds Cora")
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--seeds", type=int, default=3, help="how many random seeds to train with")
    args = parser.parse_args()
    torch.manual_seed(0)
    x = torch.tensor(scipy.sparse.load_npz(args.data / "features.npz").toarray()).float()
    edges = pd.read_parquet(args.data / "edges.parquet")[["src", "dst"]].to_numpy(np.int64)
    data = Data(x @ torch.pca_lowrank(x, HIDDEN)[2], torch.tensor(edges.T).contiguous())
    rows, means = [], []
    for name, exclude in (("Left out (the default)", True), ("Kept, as in PyG", False)):
        aucs, shown = np.array([run(data, s, args.epochs, exclude) for s in range(args.seeds)]).T
        means.append(aucs.mean())
        each = " ".join(f"{auc:.3f}" for auc in aucs)
        rows.append([name, f"{shown.mean():.1%}", f"{aucs.mean():.3f}", each])
    print(harness.machine("torch", "torch_geometric"), end="\n\n")
    harness.print_table(["Targets", "Positive pairs among the edges", "Test AUC", "By seed"], rows)
    return int(means[0] <= means[1])


if __name__ == "__main__":
    sys.exit(main())

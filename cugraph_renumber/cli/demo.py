"""`cugraph-renumber demo`: sample a small real graph, renumber it, and show what changed."""

from __future__ import annotations

import argparse

import pandas as pd

from cugraph_renumber.core import runtime
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import ENGINES
from cugraph_renumber.engines import pick_engine
from cugraph_renumber.sampling.neighbors import sample_neighbors

# The friendships in a karate club: W. W. Zachary, "An information flow model for conflict and
# fission in small groups", 1977. Members have his numbers, and each pair is listed once.
KARATE_CLUB = {
    1: [2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 18, 20, 22, 32],
    2: [3, 4, 8, 14, 18, 20, 22, 31],
    3: [4, 8, 9, 10, 14, 28, 29, 33],
    4: [8, 13, 14],
    5: [7, 11],
    6: [7, 11, 17],
    7: [17],
    9: [31, 33, 34],
    10: [34],
    14: [34],
    15: [33, 34],
    16: [33, 34],
    19: [33, 34],
    20: [34],
    21: [33, 34],
    23: [33, 34],
    24: [26, 28, 30, 33, 34],
    25: [26, 28, 32],
    26: [32],
    27: [30, 34],
    28: [34],
    29: [32, 34],
    30: [33, 34],
    31: [33, 34],
    32: [33, 34],
    33: [34],
}
SEEDS = {0: [34], 1: [17, 25]}
FANOUTS = [2, 2]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--engine", choices=ENGINES, help="by default cuda if there is a GPU, and otherwise cpu"
    )


def run(args: argparse.Namespace) -> int:
    engine, where = _choose_engine(args.engine)
    graph = _graph()
    edges, seeds = sample_neighbors(graph, SEEDS, FANOUTS)
    result = edges.renumber(seeds=seeds, engine=engine)

    print(
        f"Graph: the friendships in a karate club (Zachary 1977), "
        f"{graph['src'].nunique()} vertices and {len(graph)} directed edges.\n"
        f"Sample: fan-outs {FANOUTS} from the seeds {SEEDS}, one list a batch.\n"
        f"Renumbered {where}."
    )
    shown = ["batch_id", "hop", "src", "dst"]
    _show("Before", edges[shown])
    _show("After: edges.renumber(seeds=seeds).edges", result.edges[shown])
    _show("The map: in each batch, seeds first and then by least hop", result.renumber_map)
    return 0


def _choose_engine(asked: str | None) -> tuple[str, str]:
    """Return the engine, and in words where it runs."""
    if asked == "cpu":
        return "cpu", "on the CPU, as asked"
    try:
        pick_engine("cuda", on_device=False)
    except RenumberError:
        if asked:
            raise
        return "cpu", "on the CPU: there is no usable GPU (--engine cuda says why)"
    if runtime.SIMULATED:
        return "cuda", "on the CPU, by the CUDA kernels in Numba's simulator"
    return "cuda", "on the GPU"


def _graph() -> pd.DataFrame:
    pairs = [(member, friend) for member, friends in KARATE_CLUB.items() for friend in friends]
    edges = sorted(pairs + [pair[::-1] for pair in pairs])
    return pd.DataFrame(edges, columns=["src", "dst"])


def _show(title: str, frame: pd.DataFrame) -> None:
    print(f"\n{title}\n{frame.to_string(index=False)}")

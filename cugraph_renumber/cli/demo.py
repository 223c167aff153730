"""`cugraph-renumber demo`: sample a small real graph, renumber it, and show what changed."""

from __future__ import annotations

import argparse

import pandas as pd

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import ENGINES
from cugraph_renumber.engines import pick_engine
from cugraph_renumber.sampling.neighbors import sample_neighbors

SEEDS = {0: ["Valjean"], 1: ["Cosette", "Napoleon"]}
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
        f"Graph: who appears with whom in Les Miserables (Knuth 1993, from networkx), "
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
    from numba import config

    if asked == "cpu":
        return "cpu", "on the CPU, as asked"
    try:
        pick_engine("cuda", on_device=False)
    except RenumberError:
        if asked:
            raise
        return "cpu", "on the CPU: there is no usable GPU (--engine cuda says why)"
    if config.ENABLE_CUDASIM:
        return "cuda", "on the CPU, by the CUDA kernels in Numba's simulator"
    return "cuda", "on the GPU"


def _graph() -> pd.DataFrame:
    import networkx as nx

    edges = sorted(nx.les_miserables_graph().to_directed().edges)
    return pd.DataFrame(edges, columns=["src", "dst"])


def _show(title: str, frame: pd.DataFrame) -> None:
    print(f"\n{title}\n{frame.to_string(index=False)}")

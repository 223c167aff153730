"""The public frame call beside its peers, on the five workloads.

python benchmarks/cpu.py [--scale 0.1] [--chart docs/cpu.png] [WORKLOAD ...]

Peers whose library is not installed are left out, and named. Every peer's answer is checked.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import harness
import numpy as np
import peers
import workloads

import cugraph_renumber  # noqa: F401  (adds df.renumber)

OURS, FLOOR, TABLE = "df.renumber", "copy_floor", "numpy_table"
LIBRARIES = ("numpy", "pandas", "numba", "pyarrow", "polars", "torch", "dgl")
Times = dict[str, dict[str, float]]  # nanoseconds an edge, by workload and then by method


def renumber(edges: Any, seeds: Any) -> tuple[Any, ...]:
    """What is timed: validation, the edge frame and the map's arrays are all included."""
    result = edges.renumber(seeds=seeds)
    return result.edges, result.vertices, result.vertex_offsets


def run_peer(peer: peers.Peer, w: workloads.Workload, outer: int, inner: int) -> peers.Result:
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(inner)
    if "dgl" in sys.modules:
        sys.modules["dgl"].utils.set_num_threads(inner)
    return peer(w, outer)


def check(name: str, answer: peers.Result, edges: Any, vertices: np.ndarray) -> None:
    columns = (np.concatenate([np.asarray(triple[i]) for triple in answer]) for i in range(3))
    for theirs, ours in zip(columns, (edges["src"], edges["dst"], vertices), strict=True):
        if not np.array_equal(theirs, ours):
            raise SystemExit(f"{name} and df.renumber disagree")


def measure(w: workloads.Workload, found: dict[str, peers.Peer], rounds: int) -> dict[str, float]:
    edges, seeds = harness.frames(w)
    numbered, vertices, _ = renumber(edges, seeds)
    calls: dict[tuple[str, int, int], Callable[[], object]] = {}
    for name, peer in found.items():
        plans = peers.thread_plans(name, w, os.cpu_count() or 1)
        if plans and name != FLOOR:
            check(name, run_peer(peer, w, 1, 1), numbered, vertices)
        calls |= {(name, *plan): partial(run_peer, peer, w, *plan) for plan in plans}
    calls[OURS, 0, 0] = partial(renumber, edges, seeds)
    # Every call has two rounds. Those that could decide a ratio then have the rest.
    times = harness.best_times(calls, rounds=2)
    fastest = min(t for (name, _, _), t in times.items() if name not in (OURS, FLOOR, TABLE))
    close = {key: call for key, call in calls.items() if times[key] < 1.4 * fastest}
    for key, seconds in harness.best_times(close, rounds - 2, budget=np.inf).items():
        times[key] = min(times[key], seconds)
    best: dict[str, float] = {}
    for (name, _, _), seconds in times.items():
        best[name] = min(best.get(name, np.inf), seconds / len(edges) * 1e9)
    return best


def speedups(times: Times, without: tuple[str, ...]) -> list[float]:
    return [
        min(t for name, t in row.items() if name not in (OURS, FLOOR, *without)) / row[OURS]
        for row in times.values()
    ]


def report(times: Times, names: list[str]) -> None:
    rows: list[list[str]] = []
    for name in names:
        cells = [f"{row[name]:.1f}" if name in row else "n/a" for row in times.values()]
        rows.append([f"`{name}`", *cells, ""])
    for label, without in (("fastest library call", (TABLE,)), ("fastest of all", ())):
        ratios = speedups(times, without)
        cells = [f"**{ratio:.1f}x**" for ratio in (*ratios, statistics.geometric_mean(ratios))]
        rows.append([f"Against the {label}", *cells])
    harness.print_table(["ns an edge", *(f"`{name}`" for name in times), "Geometric mean"], rows)


def draw(times: Times, names: list[str], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.6), layout="constrained")
    axes = figure.subplots(1, len(times), sharex=True, sharey=True, squeeze=False)[0]
    colours = [{OURS: "#7400ff", FLOOR: "#d9d9d9"}.get(name, "#8c8c8c") for name in names]
    for ax, (workload, row) in zip(axes, times.items(), strict=True):
        bars = ax.barh(names, [row.get(name, np.nan) for name in names], color=colours, log=True)
        ax.bar_label(
            bars, [f"{row[n]:.3g}".replace("e+03", "k") if n in row else "" for n in names]
        )
        ax.set_title(workload)
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].invert_yaxis()
    axes[0].set_xlim(0.5, 8 * max(max(row.values()) for row in times.values()))
    figure.supxlabel("Nanoseconds an edge, on a log scale: shorter is faster")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(workloads.SPECS))
    parser.add_argument("--scale", type=float, default=1, help="times as many batches")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--chart", help="where to write a picture of the table")
    parser.add_argument("--peers", help="only these, with commas between")
    args = parser.parse_args()
    found = peers.available()
    print(harness.machine(*LIBRARIES))
    print("Not installed:", ", ".join(peers.missing(found)) or "none", end="\n\n", flush=True)
    if args.peers:
        found = {name: found[name] for name in args.peers.split(",")}
    times = {n: measure(workloads.make(n, args.scale), found, args.rounds) for n in args.workloads}
    first = next(iter(times.values()))
    names = [OURS, *sorted(found, key=lambda name: (name == FLOOR, first.get(name, np.inf)))]
    report(times, names)
    if args.chart:
        draw(times, names, args.chart)


if __name__ == "__main__":
    main()

"""From a frame to message-flow blocks, beside `dgl.to_block`. Needs DGL.

python benchmarks/blocks.py [--scale 0.1] [WORKLOAD ...]

Both sides number every batch and give one block a hop. DGL runs at its best thread count, and
the answers are compared first. `to_dgl` also pays for DGL's own graph objects.

The workloads expand each vertex once, for which a model would need cumulative layers. Both sides
build one hop a block all the same, so ours is told `check=False`. DGL makes no such check.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import dgl
import harness
import numpy as np
import peers
import torch
import workloads

import cugraph_renumber  # noqa: F401  (adds df.renumber)

TARGET = 5


def to_blocks(edges: Any, seeds: Any) -> list[list[tuple[Any, ...]]]:
    """What is timed: validation, numbering, and every array of every block."""
    return [
        [(b.src, b.dst, b.src_vertices, b.dst_vertices) for b in batch.blocks(layers="per_hop")]
        for batch in edges.renumber(seeds=seeds, check=False)
    ]


def to_dgl(edges: Any, seeds: Any) -> list[list[Any]]:
    return [batch.to_dgl(layers="per_hop") for batch in edges.renumber(seeds=seeds, check=False)]


def with_threads(threads: int, call: Callable[..., Any], *args: Any) -> Any:
    torch.set_num_threads(threads)
    dgl.utils.set_num_threads(threads)
    return call(*args)


def check(ours: list[list[tuple[Any, ...]]], theirs: peers.Result) -> None:
    for blocks, wanted in zip(ours, theirs, strict=True):
        minors, majors, sources, _ = zip(*reversed(blocks), strict=True)
        found = np.concatenate(majors), np.concatenate(minors), sources[-1]
        if not all(map(np.array_equal, found, wanted)):
            raise SystemExit("dgl.to_block and blocks() disagree")


def measure(name: str, scale: float, rounds: int) -> list[str]:
    w = workloads.make(name, scale)
    edges, seeds = harness.frames(w)
    check(to_blocks(edges, seeds), with_threads(1, peers.dgl_to_block, w, 1))
    calls: dict[tuple[str, int], Callable[[], object]] = {}
    for threads in {1, os.cpu_count() or 1}:
        calls["to_block", threads] = partial(with_threads, threads, peers.dgl_to_block, w, 1)
    calls["blocks", 0] = partial(to_blocks, edges, seeds)
    calls["to_dgl", 0] = partial(with_threads, 1, to_dgl, edges, seeds)
    times = harness.best_times(calls, rounds)
    peer = min(seconds for (method, _), seconds in times.items() if method == "to_block")
    cells = [f"`{name}`", f"{len(edges):,}", f"{peer * 1e3:,.1f}"]
    for seconds in (times["blocks", 0], times["to_dgl", 0]):
        cells += [f"{seconds * 1e3:,.1f}", f"{peer / seconds:.1f}x"]
    return [*cells, "met" if peer / times["blocks", 0] >= TARGET else "missed"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["products", "many_small"])
    parser.add_argument("--scale", type=float, default=1, help="times as many batches")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    print(harness.machine("numpy", "pandas", "numba", "torch", "dgl"), end="\n\n", flush=True)
    times = ["`dgl.to_block` ms", "`blocks` ms", "Speed-up", "`to_dgl` ms", "Speed-up"]
    harness.print_table(
        ["Workload", "Edges", *times, f"`blocks` at {TARGET}x"],
        [measure(name, args.scale, args.rounds) for name in args.workloads],
    )


if __name__ == "__main__":
    main()

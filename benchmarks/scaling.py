"""Time and memory an edge at two sizes, ten times apart, on ordinary and on awkward input.

python benchmarks/scaling.py [--scale 0.1]
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import harness
import numpy as np
import pandas as pd
import workloads

import cugraph_renumber as cr

Case = tuple[str, pd.DataFrame, pd.DataFrame | None]


def cases(scale: float) -> Iterator[Case]:
    """Yield each input. At scale 1, those made from `products` have 11 million rows."""
    rng = np.random.default_rng(0)
    edges, seeds = harness.frames(workloads.make("products", scale))
    yield "`products`", edges, seeds
    strided = edges.assign(src=edges["src"] * 2**32, dst=edges["dst"] * 2**32)
    yield "IDs strided by 2^32", strided, seeds.assign(vertex=seeds["vertex"] * 2**32)
    del strided
    yield (
        "One hub in 9 of 10 rows",
        edges.assign(dst=edges["dst"].where(edges.index % 10 == 0, 7)),
        seeds,
    )
    yield "Fully shuffled rows", edges.sample(frac=1, random_state=0, ignore_index=True), seeds
    rows = np.arange(len(edges), dtype=np.int32)
    batch = np.where(
        rows < len(rows) // 2, rows // 16, np.maximum(len(rows) // 32, rows // 16 - len(rows) // 40)
    )
    yield "One huge batch among tiny ones", edges.assign(batch_id=batch, hop=np.int32(0)), None
    ids = rng.integers(2**62, size=(2, round(1_000_000 * scale)))
    repeated = np.resize(ids[0, : ids.shape[1] // 2], ids.shape[1])
    yield "One batch, 3 of 4 IDs distinct", pd.DataFrame({"src": repeated, "dst": ids[1]}), None
    yield "One batch, every ID distinct", pd.DataFrame({"src": ids[0], "dst": ids[1]}), None
    rows = rows[: round(1_000_000 * scale)]
    ends = {end: rng.integers(2**40, size=len(rows)) for end in ("src", "dst")}
    yield "One-row batches", pd.DataFrame({**ends, "batch_id": rows}), None


def per_edge(call: Callable[[], object], rows: int) -> tuple[float, float]:
    seconds = harness.best_times({"call": call})["call"]
    return seconds / rows * 1e9, harness.memory(call)[0] / rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="the smaller of the two sizes")
    scale = parser.parse_args().scale
    print(harness.machine("numpy", "pandas", "numba"), end="\n\n")
    table = []
    for (name, *small), (_, *large) in zip(cases(scale), cases(10 * scale), strict=True):
        (time, peak), (time10, peak10) = (
            per_edge(partial(cr.renumber, edges, seeds=seeds), len(edges))
            for edges, seeds in (small, large)
        )
        figures = (f"{figure:.1f}" for figure in (time, time10, peak, peak10))
        table.append([name, f"{len(small[0]):,}", *figures])
    header = ["Input", "Rows", "ns an edge", "At 10x", "Peak B/edge", "At 10x"]
    harness.print_table(header, table)


if __name__ == "__main__":
    main()

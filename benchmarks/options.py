"""What shuffled rows, order="sorted", types and threads cost, and how much memory a call takes.

python benchmarks/options.py [--scale 0.1] [WORKLOAD ...]
"""

from __future__ import annotations

import argparse
from functools import partial

import harness
import numpy as np
import workloads

import cugraph_renumber as cr

NODE_TYPES = ["a", "b", "c", "d"]
# Each type has edges to itself and to the next, so edge type 2 * t + step leads from t to t + step.
EDGE_TYPES = [
    (s, f"to{step}", NODE_TYPES[(t + step) % 4])
    for t, s in enumerate(NODE_TYPES)
    for step in (0, 1)
]


def typed_products(scale: float) -> tuple[workloads.Workload, np.ndarray]:
    """Return `products` with 4 vertex and 8 edge types and per-type IDs, and the seeds' types.

    A vertex's type is its ID modulo 4. So that types fit edge types, each neighbour is moved to
    the nearest ID of its source's type or the next; the sampler then goes on from there.
    """
    spec = workloads.SPECS["products"]
    w = workloads.generate(spec, scale, retype=lambda src, dst: dst - dst % 4 + (src + dst % 2) % 4)
    w["edge_type"] = (2 * (w["src"] % 4) + (w["dst"] - w["src"]) % 4).astype(np.int32)
    seed_types = w["seeds"] % 4
    return w | {name: w[name] // 4 for name in ("src", "dst", "seeds")}, seed_types


def compare_options(name: str, scale: float) -> list[str]:
    edges, seeds = harness.frames(workloads.make(name, scale))
    shuffled = edges.sample(frac=1, random_state=0, ignore_index=True)
    calls = {
        "default": partial(edges.renumber, seeds=seeds),
        "shuffled": partial(shuffled.renumber, seeds=seeds),
        "sorted": partial(edges.renumber, seeds=seeds, order="sorted"),
        "one thread": partial(edges.renumber, seeds=seeds, threads=1),
    }
    times = harness.best_times(calls, rounds=15)
    default = times.pop("default")
    peak, kept = (f"{size / len(edges):.1f}" for size in harness.memory(calls["default"]))
    return [f"`{name}`", *(f"{time / default:.2f}x" for time in times.values()), peak, kept]


def compare_types(scale: float) -> None:
    plain, plain_seeds = harness.frames(workloads.make("products", scale))
    w, seed_types = typed_products(scale)
    edges, seeds = harness.frames(w)
    seeds["vertex_type"] = seed_types
    size = workloads.SPECS["products"].vertices // 4
    source = edges["edge_type"] // 2
    target = (source + edges["edge_type"] % 2) % 4
    offset = edges.assign(src=edges["src"] + source * size, dst=edges["dst"] + target * size)
    offset_seeds = seeds.assign(vertex=seeds["vertex"] + seed_types * size)
    ranges = cr.Schema(NODE_TYPES, EDGE_TYPES, type_offsets=range(0, 5 * size, size))
    calls = {
        "untyped": partial(plain.renumber, seeds=plain_seeds),
        "per-type IDs": partial(
            edges.renumber, seeds=seeds, schema=cr.Schema(NODE_TYPES, EDGE_TYPES)
        ),
        "global IDs": partial(offset.renumber, seeds=offset_seeds, schema=ranges),
    }
    times = harness.best_times(calls, rounds=20)
    untyped = times.pop("untyped") / len(plain)
    rows = [[name, f"{time / len(edges) / untyped:.2f}x"] for name, time in times.items()]
    harness.print_table(["Typed `products`", "Time an edge, against untyped"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(workloads.SPECS))
    parser.add_argument("--scale", type=float, default=1, help="times as many batches")
    args = parser.parse_args()
    print(harness.machine("numpy", "pandas", "numba"), end="\n\n")
    header = ["", "Shuffled rows", '`order="sorted"`', "`threads=1`", "Peak B/edge", "Kept B/edge"]
    harness.print_table(header, [compare_options(name, args.scale) for name in args.workloads])
    compare_types(args.scale)


if __name__ == "__main__":
    main()

"""What a saved graph costs: python benchmarks/saved_graph.py [--scales 1 10] [--beyond-memory GB]

At scale 1 the graph has 20 million edges among a million vertices, whose IDs count from 0, and
256 MB of features. Each measurement runs in a new process, after its imports. Memory is read from
Linux's /proc; private memory is what no other process can share.

`--beyond-memory` adds two epochs over that many GB of features. Give more than the machine has, or
than the limit of the control group that it runs in, as under `systemd-run --scope -p MemoryMax=`.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import harness
import numpy as np
import pandas as pd

import cugraph_renumber as cr
from cugraph_renumber.pyg import NeighborLoader

EDGES, VERTICES, FEATURES = 20_000_000, 1_000_000, 64
FANOUTS, BATCH_SIZE, BATCHES = [15, 10], 1024, 50


def proc_bytes(field: str, path: str = "/proc/self/status") -> int:
    (kilobytes,) = re.findall(rf"^{field}:\s*(\d+)", Path(path).read_text(), re.MULTILINE)
    return 1024 * int(kilobytes)


def random_edges(scale: float) -> pd.DataFrame:
    rng, count = np.random.default_rng(0), int(EDGES * scale)
    ends = {end: rng.integers(int(VERTICES * scale), size=count) for end in ("src", "dst")}
    return pd.DataFrame(ends, copy=False)


def loader_for(graph: cr.Graph, batches: int = BATCHES) -> NeighborLoader:
    assert isinstance(graph.num_vertices, int)
    seeds = np.random.default_rng(1).integers(graph.num_vertices, size=batches * BATCH_SIZE)
    return NeighborLoader(graph, FANOUTS, seeds, batch_size=BATCH_SIZE)


def epoch(loader: NeighborLoader) -> int:
    return sum(len(batch.x) for batch in loader)


def build(folder: Path, scale: float) -> dict[str, float]:
    """Build and save a graph, and time epochs of it beside those of the opened one."""
    cr.Graph(random_edges(0.02), major="dst")  # loads the kernels
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak again
    before = proc_bytes("VmRSS")
    edges = random_edges(scale)
    x = np.random.default_rng(2).random((int(VERTICES * scale), FEATURES), np.float32)
    start = time.perf_counter()
    graph = cr.Graph(edges, x=x, major="dst")
    built = time.perf_counter()
    graph.save(folder)
    saved, peak = time.perf_counter(), proc_bytes("VmHWM") - before
    os.sync()  # or the epochs would compete with writing the files out
    loaders = {"memory": loader_for(graph), "mapped": loader_for(cr.Graph.open(folder))}
    best = harness.best_times({name: lambda own=own: epoch(own) for name, own in loaders.items()})
    given = edges.memory_usage().sum() + x.nbytes
    return {"build": built - start, "save": saved - built, "peak": peak / given, **best}


def open_and_load(folder: Path) -> dict[str, float]:
    before, start = proc_bytes("RssAnon"), time.perf_counter()
    loader = loader_for(cr.Graph.open(folder))
    figures = {"open": time.perf_counter() - start, "private": proc_bytes("RssAnon") - before}
    del loader
    start = time.perf_counter()
    cr.Graph.open(folder, check=True)
    return {**figures, "check": time.perf_counter() - start}


def save_large(folder: Path, gigabytes: float, scale: float) -> float:
    """The source of the features is a file of holes. The saved copy is written out in full."""
    count, source = int(VERTICES * scale), folder.with_suffix(".npy")
    shape = count, int(gigabytes * 1e9 / 4 / count)
    np.lib.format.open_memmap(source, "w+", np.float32, shape)
    graph = cr.Graph(random_edges(scale), x=np.load(source, "r"), major="dst")
    before = proc_bytes("RssAnon")
    graph.save(folder)
    os.sync()
    return proc_bytes("RssAnon") - before


def epochs_from_disk(folder: Path, batches: int) -> list[list[str]]:
    for path in folder.glob("*/*"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    rows, before, loader = [], proc_bytes("RssAnon"), loader_for(cr.Graph.open(folder), batches)
    for name in ("First, with nothing cached", "Second"):
        start, read = time.perf_counter(), _bytes_read()
        vertices = epoch(loader)
        rows.append(
            [
                name,
                f"{time.perf_counter() - start:.1f} s",
                f"{vertices:,}",
                f"{(_bytes_read() - read) / 1e9:.2f} GB",
                f"{(proc_bytes('RssAnon') - before) / 1e6:,.0f} MB",
            ]
        )
    return rows


def _bytes_read() -> int:
    return proc_bytes("read_bytes", "/proc/self/io") // 1024  # which is in bytes already


def in_new_process(call: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def measure(folder: Path, scale: float) -> list[str]:
    found = in_new_process(build, folder, scale) | in_new_process(open_and_load, folder)
    shutil.rmtree(folder)
    return [
        f"{int(EDGES * scale):,}",
        f"{VERTICES * scale * FEATURES * 4 / 1e6:,.0f} MB",
        f"{found['build']:.2f} s",
        f"{found['save']:.2f} s",
        f"{found['peak']:.2f}x",
        f"{found['open']:.3f} s",
        f"{found['private'] / 1e6:.1f} MB",
        f"{found['check']:.2f} s",
        f"{found['memory']:.2f} s",
        f"{found['mapped'] / found['memory']:.2f}x",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", type=float, nargs="*", default=[1, 10])
    parser.add_argument("--beyond-memory", type=float, metavar="GB")
    parser.add_argument("--beyond-scale", type=float, default=10, help="of that graph's edges")
    parser.add_argument("--beyond-batches", type=int, default=1, help="in each of its epochs")
    parser.add_argument("--folder", help="on the disk to measure; by default the temporary one")
    args = parser.parse_args()
    memory = proc_bytes("MemTotal", "/proc/meminfo") / 1e9
    print(f"{harness.machine('numpy', 'torch')}, {memory:.0f} GB of memory")
    print(f"An epoch is {BATCHES} batches of {BATCH_SIZE:,} seeds, with fan-outs {FANOUTS}.\n")
    with tempfile.TemporaryDirectory(dir=args.folder) as root:
        folder = Path(root, "graph")
        header = ["Edges", "Features", "Build", "Save", "Peak, to the input"]
        header += ["Open and make a loader", "Its private memory", "Full check"]
        header += ["Epoch from memory", "Mapped, to that"]
        harness.print_table(header, [measure(folder, scale) for scale in args.scales])
        if args.beyond_memory:
            grown = in_new_process(save_large, folder, args.beyond_memory, args.beyond_scale)
            print(
                f"{args.beyond_memory:g} GB of features, whose saving left {grown / 1e6:,.0f} MB "
                f"more private memory. An epoch is {args.beyond_batches} batches.\n"
            )
            harness.print_table(
                ["Epoch", "Time", "Rows gathered", "Read from disk", "Private memory"],
                in_new_process(epochs_from_disk, folder, args.beyond_batches),
            )


if __name__ == "__main__":
    main()

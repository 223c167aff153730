"""An ETL job on a local dask cluster: Parquet in, renumbered Parquet out.

    python benchmarks/etl.py [--quick] [--edges 200e6] [--workload products] [--folder DIR]

It reports whether time is linear and memory flat from a tenth of the job to the whole, and what
renumbering adds to reading the same files and writing them back with dask. The seeds are
Parquet files too. `--quick` makes one round of 100M edges of `many_small`, in about a minute.

To make the input quickly, a few distinct samples are written again and again under new batch IDs.
Each is read, renumbered and written in full every time. All files are removed at the end.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import harness
import pandas as pd
import psutil
import workloads
from dask.utils import format_bytes, parse_bytes
from distributed import Client, LocalCluster

import cugraph_renumber as cr

DISTINCT_SAMPLES = 3
ROW_BYTES = 24  # in memory: two int64 IDs, and an int32 hop and batch ID
BATCHES_A_FILE = {"products": 2, "papers": 4, "many_small": 7_000}  # under 2M edges


@dataclass(frozen=True)
class Input:
    files: list[str]
    seed_files: list[str]
    edges: int
    batches: int


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # of the workers
    peak_bytes: int  # the resident memory of the fullest worker


def write_input(client: Client, folder: Path, workload: str, edges: float) -> tuple[Input, Input]:
    """Write at least so many edges. Return the first tenth of the files, and all of them."""
    batches = BATCHES_A_FILE[workload]
    scale = batches / workloads.SPECS[workload].batches
    samples = [harness.frames(workloads.make(workload, scale, n)) for n in range(DISTINCT_SAMPLES)]
    tenth = -(-int(edges) // (10 * min(len(rows) for rows, _ in samples)))
    files = [str(folder / f"{number:05}.parquet") for number in range(10 * tenth)]
    seed_files = [str(folder / f"seeds-{number:05}.parquet") for number in range(len(files))]
    chosen = [number % DISTINCT_SAMPLES for number in range(len(files))]
    firsts = [number * batches for number in range(len(files))]
    for frames, paths in zip(zip(*samples, strict=True), (files, seed_files), strict=True):
        held = client.scatter(list(frames), broadcast=True)
        client.gather(client.map(write_file, [held[n] for n in chosen], firsts, paths))

    def first_files(count: int) -> Input:
        rows = sum(len(samples[n][0]) for n in chosen[:count])
        return Input(files[:count], seed_files[:count], rows, count * batches)

    return first_files(tenth), first_files(10 * tenth)


def write_file(rows: pd.DataFrame, first_batch: int, path: str) -> None:
    rows.assign(batch_id=rows["batch_id"] + first_batch).to_parquet(path, index=False)


def read(source: Input) -> Any:
    return dd.read_parquet(source.files, split_row_groups=False)


def copy(source: Input, target: Path) -> None:
    read(source).to_parquet(target, write_index=False)


def copy_packed(source: Input, target: Path) -> None:
    """Like `copy`, with the stored form's encoding, which is cheaper than Parquet's default."""
    packed = {"column_encoding": "DELTA_BINARY_PACKED", "use_dictionary": False}
    options = {"compression": None, "write_statistics": ["batch_id"], "write_batch_size": 2**14}
    read(source).to_parquet(target, write_index=False, **packed, **options)


def renumber(source: Input, target: Path) -> None:
    read(source).renumber(seeds=dd.read_parquet(source.seed_files)).to_parquet(target)


def measure(client: Client, job: Callable[[], None]) -> Cost:
    workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
    finished, peak = threading.Event(), 0

    def watch() -> None:
        nonlocal peak
        while not finished.wait(0.01):
            peak = max(peak, *(worker.memory_info().rss for worker in workers))

    def cpu() -> float:
        return sum(sum(worker.cpu_times()[:2]) for worker in workers)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start, cpu_start = time.perf_counter(), cpu()
    try:
        job()
    finally:
        finished.set()
    return Cost(time.perf_counter() - start, cpu() - cpu_start, peak)


def check_output(source: Input, target: Path) -> None:
    """Compare the batches of the last file with the local call on it."""
    stored, rows = cr.read_parquet(target), pd.read_parquet(source.files[-1])
    local = rows.renumber(seeds=pd.read_parquet(source.seed_files[-1]))
    found = stored.batch(local[-1].batch_id)
    same = all((getattr(found, n) == getattr(local[-1], n)).all() for n in ("dst", "vertices"))
    if len(stored) != source.batches or not same:
        raise SystemExit("The stored result differs from the local one.")


def run(client: Client, folder: Path, inputs: tuple[Input, Input], rounds: int) -> None:
    tenth, whole = inputs
    jobs = {
        "renumber, a tenth": (renumber, tenth),
        "renumber": (renumber, whole),
        "read and write": (copy, whole),
        "read and write, delta-packed": (copy_packed, whole),
    }
    costs: dict[str, list[Cost]] = {name: [] for name in jobs}
    target = folder / "output"
    for function in (renumber, copy):  # imports, and the kernels' cache
        function(tenth, target)
        shutil.rmtree(target)
    for _ in range(rounds):
        for name, (function, source) in jobs.items():
            costs[name].append(measure(client, partial(function, source, target)))
            if function is renumber:
                check_output(source, target)
            shutil.rmtree(target)
    best = {
        name: Cost(
            min(cost.seconds for cost in each),
            min(cost.cpu_seconds for cost in each),
            max(cost.peak_bytes for cost in each),
        )
        for name, each in costs.items()
    }
    report(best, {name: source for name, (_, source) in jobs.items()})


def report(costs: dict[str, Cost], sources: dict[str, Input]) -> None:
    rows = []
    for name, cost in costs.items():
        sizes = f"{sources[name].edges:,}", f"{sources[name].batches:,}"
        times = f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}"
        rows.append([name, *sizes, *times, format_bytes(cost.peak_bytes)])
    harness.print_table(["Job", "Edges", "Batches", "Seconds", "CPU seconds", "Peak worker"], rows)
    tenth, whole, *copies = costs.values()
    print(
        f"Ten times the batches take {whole.seconds / tenth.seconds:.1f} times as long, and "
        f"{whole.peak_bytes / tenth.peak_bytes:.2f} times the peak memory."
    )
    for name, cost in zip(list(costs)[2:], copies, strict=True):
        print(
            f"Against {name!r}, renumbering adds {whole.seconds / cost.seconds - 1:+.0%} "
            f"({whole.cpu_seconds / cost.cpu_seconds - 1:+.0%} in CPU time)."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--edges", type=float, default=200e6, help="at least so many in all")
    parser.add_argument("--workload", choices=BATCHES_A_FILE, default="products")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory-limit", default="750MiB", help="of each worker")
    parser.add_argument("--rounds", type=int, default=3, help="the best time counts")
    parser.add_argument("--folder", help="where to put the files; by default a temporary folder")
    parser.add_argument("--quick", action="store_true", help="change the defaults, as above")
    if parser.parse_args().quick:
        parser.set_defaults(edges=100e6, workload="many_small", rounds=1)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(dir=args.folder) as folder,
        LocalCluster(
            n_workers=args.workers,
            threads_per_worker=1,
            memory_limit=args.memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        inputs = write_input(client, Path(folder), args.workload, args.edges)
        size, limit = inputs[1].edges * ROW_BYTES, args.workers * parse_bytes(args.memory_limit)
        print(harness.machine("dask", "pandas", "pyarrow"))
        print(
            f"{args.workload}: {len(inputs[1].files)} files that take {format_bytes(size)} in "
            f"memory, {size / limit:.1f} times the limit of all {args.workers} workers together.\n"
        )
        run(client, Path(folder), inputs, args.rounds)


if __name__ == "__main__":
    main()

"""Connecting to a dask cluster, or starting one on this machine."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from cugraph_renumber.core import runtime
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.engines import pick_engine

LOOPBACK = "127.0.0.1"


@contextmanager
def open_cluster(
    address: str | None, workers: int | None, engine: str | None
) -> Iterator[tuple[Any, str | None]]:
    """Yield a client, or None to run in this process, and the engine for the work."""
    if address is None:
        pick_engine(engine, on_device=False)  # say now if there is no GPU
        if workers is None:
            yield None, engine
            return
    if not (find_spec("dask") and find_spec("distributed")):
        raise RenumberError(
            "--scheduler and --workers need dask: pip install 'cugraph-renumber[dask]'. Without "
            "them, files are renumbered one by one in this process."
        )
    from distributed import Client, KilledWorker

    with ExitStack() as stack:
        target: Any = address
        if workers is not None:
            target, engine = _local_cluster(workers, engine)
            stack.enter_context(target)
        try:
            client = stack.enter_context(Client(target))
        except (OSError, ValueError) as error:
            raise RenumberError(f"Cannot connect to the scheduler {address}: {error}") from error
        try:
            yield client, engine
        except KilledWorker as error:
            raise RenumberError(
                "Workers kept dying on one partition, most often for lack of memory. Give them "
                f"more, or split the input into smaller files. {error}"
            ) from error


def _local_cluster(workers: int, engine: str | None) -> tuple[Any, str]:
    """Start a worker for each GPU where there are any, and otherwise processes on the CPU."""
    from distributed import LocalCluster

    # Workers would log a traceback for each error that the command reports itself.
    options = {
        "n_workers": workers,
        "threads_per_worker": 1,
        "host": LOOPBACK,
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
        "silence_logs": logging.CRITICAL,
    }
    gpus = 0 if engine == "cpu" else count_gpus()
    if not gpus:
        return LocalCluster(**options), engine or "cpu"
    if workers > gpus:
        raise RenumberError(f"--workers {workers} needs as many GPUs, but there are {gpus}.")
    if not find_spec("dask_cuda"):
        raise RenumberError("Workers on GPUs need dask-cuda. Install it, or pass --engine cpu.")
    from dask_cuda import LocalCUDACluster

    return LocalCUDACluster(**options), "cuda"


def count_gpus() -> int:
    return 0 if runtime.why_no_gpu() else runtime.array_module().cuda.runtime.getDeviceCount()

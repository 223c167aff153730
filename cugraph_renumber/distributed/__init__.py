"""dask and dask-cudf frames. dask is imported inside the calls, so `partition` works without it."""

from __future__ import annotations

from typing import Any

from cugraph_renumber.core.options import Options

__all__ = ["renumber_dask", "vertex_hops_dask"]


def renumber_dask(ddf: Any, seeds: Any, options: Options) -> Any:
    """Return a `LazyResult`. The columns and the seeds are checked now; no edge is read."""
    from cugraph_renumber.distributed.job import Job
    from cugraph_renumber.distributed.lazy import LazyResult

    return LazyResult(Job.of(ddf, seeds, options))


def vertex_hops_dask(ddf: Any, seeds: Any, options: Options) -> Any:
    """Return a lazy frame of each vertex's hop. Batches may span partitions."""
    from cugraph_renumber.distributed.hops import lazy_vertex_hops
    from cugraph_renumber.distributed.job import Job

    return lazy_vertex_hops(Job.of(ddf, seeds, options))

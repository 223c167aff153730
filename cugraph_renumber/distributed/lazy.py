"""The result of a call on a dask frame."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

from cugraph_renumber.distributed import pieces, running
from cugraph_renumber.distributed.gathering import gather
from cugraph_renumber.distributed.job import Job
from cugraph_renumber.distributed.storing import store
from cugraph_renumber.results.result import RenumberResult


class LazyResult:
    """A renumbering that runs when its data is asked for, one partition at a time.

    `compute`, `persist` and `to_parquet` read the input once. `edges` and `renumber_map` are dask
    frames, any part of which can be computed alone, so with `split_batches="raise"` they read the
    whole input for the check before they read it for the numbering.

    `scheduler` is as in `dask.compute`: by default the current client, or else dask's threads.
    """

    def __init__(self, job: Job) -> None:
        self._job = job

    @cached_property
    def edges(self) -> Any:
        """The input as a dask frame, with int32 local IDs for the endpoints."""
        renumbered, divisions = self._job.checked
        frames = renumbered.map("edges", pieces.edges_of)
        return frames.to_frame("renumbered-edges", self._job.edges_meta, divisions)

    @cached_property
    def renumber_map(self) -> Any:
        """Each partition's map as a dask frame, then that of the batches with only seeds."""
        job = self._job
        renumbered, _ = job.checked
        every = renumbered + job.rest(job.census_of(renumbered))
        frames = every.map("renumber-map", pieces.map_of, job.map_meta)
        return frames.to_frame("renumber-map", job.map_meta)

    def compute(self, *, scheduler: Any = None) -> RenumberResult:
        """Return the result that the whole input would give in memory."""
        job = self._job
        renumbered = job.renumbered()[0].fused()
        rest = job.rest(job.census_of(renumbered, whole_batches=True))
        return gather(running.compute(renumbered + rest, scheduler))

    def persist(self, *, scheduler: Any = None) -> LazyResult:
        """Renumber and check every partition now, and return a result that keeps them in place."""
        job = self._job
        renumbered, divisions = job.renumbered()
        renumbered = renumbered.fused()
        held = running.persist(renumbered + job.census_of(renumbered), scheduler)[:-1]
        return LazyResult(replace(job, held=held.shared(), held_divisions=divisions))

    def to_parquet(
        self,
        path: Any,
        *,
        overwrite: bool = False,
        storage_options: dict[str, Any] | None = None,
        progress: bool = False,
        scheduler: Any = None,
    ) -> None:
        """Store the result for `read_parquet`, at a path that every worker can write to.

        With `progress`, a bar on the standard error counts the partitions.
        """
        from cugraph_renumber.store.writing import begin

        draft = begin(path, overwrite=overwrite, storage_options=storage_options)
        store(self._job, draft, scheduler, progress)

    def __repr__(self) -> str:
        job, options = self._job, self._job.options
        return (
            f"<LazyResult: {'not computed' if job.held is None else 'persisted'}; "
            f"major={options.major}, order={options.order}, split_batches={options.split_batches}>"
        )

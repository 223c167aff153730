"""Storing a job: each task reads, renumbers and writes one partition."""

from __future__ import annotations

from typing import Any

from cugraph_renumber.distributed import running
from cugraph_renumber.distributed.census import Census
from cugraph_renumber.distributed.job import Job
from cugraph_renumber.distributed.pieces import Piece
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.store.writing import abandon, commit, write_part


def store(job: Job, draft: Any, scheduler: Any, progress: bool) -> None:
    """Write the parts of `draft`, and make them a result only once the check has passed."""
    written = job.renumbered()[0].map("renumber-and-write", _write, draft).fused()
    whole = job.census(written.map("list-batches", _census), whole_batches=True)
    rest = job.rest(whole).map("write-seeds-only", _write, draft, first=len(written)).fused()
    try:
        commit(
            draft, running.compute(written + rest, scheduler, shown=written if progress else None)
        )
    except BaseException:
        abandon(draft)
        raise


def _write(piece: Piece, number: int, draft: Any) -> Any:
    return write_part(draft, number, RenumberResult(piece.tables), row_keys=piece.row_keys)


def _census(record: Any, number: int) -> Census:
    return Census.of(record.batch_ids, number)

"""Storing a job, and running one on files. Without a client, dask need not be installed.

A worker's memory does not grow with the job. One call reads, renumbers and writes a partition, and
sends what is left of it to the client. The seeds wait in the draft's staging directory, from which
each partition loads only the chunks that its batch IDs fall in.
"""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from tqdm import tqdm

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.executor import Call, Executor
from cugraph_renumber.distributed.job import FAN_IN, Job
from cugraph_renumber.distributed.pieces import Piece, concat_frames
from cugraph_renumber.distributed.regrouping import regroup
from cugraph_renumber.distributed.seed_index import (
    NO_BATCHES,
    InputFile,
    SeedChunk,
    SeedFiles,
    SeedIndex,
    SeedsByBatch,
)
from cugraph_renumber.distributed.summary import REGROUP, Summary
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.store.drafts import Draft
from cugraph_renumber.store.writing import PartRecord, commit, write_part

__all__ = ["SeedFiles", "map_files", "store_files", "store_job", "store_pieces"]

SEEDS_A_CHUNK = 2**16
Item = TypeVar("Item")
Returned = TypeVar("Returned")


def store_files(
    files: Sequence[InputFile],
    blank: Any,
    seeds: Any,
    options: Options,
    draft: Draft,
    *,
    client: Any = None,
    progress: bool = False,
) -> None:
    """Renumber files that have the columns of `blank`, and commit the result.

    Without a client, one file is in memory at a time, or all if batches are to be regrouped.
    """
    if client is not None:
        options = replace(options, threads=options.threads or 1)
    job = replace(Job.of(blank, seeds, options), files=[str(file) for file in files])
    reads = [Call(file.read) for file in files]
    if options.split_batches == "regroup" and client is None:
        reads = [Call(partial(_read_as_one, files))]
        job = replace(job, options=replace(options, split_batches="raise"), files=["The input"])
    elif options.split_batches == "regroup":
        reads, job = regroup(reads, job.files, blank, options).reads(), replace(job, files=())
    store_job(job, reads, draft, Executor(client, uses_dask=client is not None), progress)


def map_files(
    function: Callable[[Item], Returned],
    items: Iterable[Item],
    *,
    client: Any = None,
    progress: bool = False,
) -> list[Returned]:
    """Return `function(item)` for each item."""
    calls = [Call(partial(function, item)) for item in items]
    with tqdm(total=len(calls), unit="file", disable=not progress) as bar:
        executor = Executor(client, uses_dask=client is not None)
        return executor.run("read-file", calls, lambda *_: bar.update())


def store_job(
    job: Job, reads: Sequence[Call], draft: Draft, executor: Executor, progress: bool
) -> None:
    """Renumber and write the partitions, and commit them once the check has passed."""
    seeds = executor.share("seeds", _index_seeds(job, draft, executor))
    records, whole = _write_pieces(job, job.pieces(reads, seeds), draft, executor, progress)
    load = _stage(draft, [whole])[0] if executor.uses_dask else lambda: whole
    rest = job.rest(Call(load), seeds).then(partial(_write, draft=draft, number=len(reads)))
    ((record, _),) = executor.run("write-seeds-only", [rest])
    commit(draft, [*records, record])


def store_pieces(
    job: Job, pieces: Sequence[Call], draft: Draft, executor: Executor, progress: bool
) -> None:
    """Like `store_job`, for all the pieces of a job that has run."""
    commit(draft, _write_pieces(job, pieces, draft, executor, progress)[0])


def _write_pieces(
    job: Job, pieces: Sequence[Call], draft: Draft, executor: Executor, progress: bool
) -> tuple[list[PartRecord], Summary]:
    check, so_far = job.split_check(required=True), list[Summary]()
    calls = [piece.then(partial(_write, draft=draft, number=n)) for n, piece in enumerate(pieces)]

    def done(number: int, written: tuple[PartRecord, Summary]) -> None:
        bar.update()
        so_far.append(written[1])
        if len(so_far).bit_count() == 1:  # so a fault stops the job early, at little cost
            misfit = check.merge(*so_far).misfit
            if misfit and FAN_IN <= len(so_far) < len(calls):
                raise RenumberError(
                    *misfit.parts, " If its batches have more rows elsewhere, pass ", REGROUP, "."
                )

    unit = "file" if job.files else "partition"
    with tqdm(total=len(calls), unit=unit, disable=not progress) as bar:
        outcomes = executor.run("renumber-and-write", calls, done)
    whole = check.merge(*(summary for _, summary in outcomes))
    return [record for record, _ in outcomes], whole


def _write(piece: Piece, draft: Draft, number: int) -> tuple[PartRecord, Summary]:
    record = write_part(draft, number, RenumberResult(piece.tables), row_keys=piece.row_keys)
    return record, piece.summary(number)


def _index_seeds(job: Job, draft: Draft, executor: Executor) -> SeedIndex:
    if not executor.uses_dask:
        return SeedIndex.of(job.seeds, *executor.run("read-seeds", job.seed_reads))
    staging = [read.then(partial(_stage_seeds, draft=draft)) for read in job.seed_reads]
    parts = executor.run("read-seeds", staging) if staging else [_stage_seeds(job.seeds, draft)]
    return SeedIndex(job.seeds.take(NO_BATCHES), [chunk for part in parts for chunk in part])


def _stage_seeds(seeds: SeedsByBatch, draft: Draft) -> list[SeedChunk]:
    chunks = list(seeds.split(SEEDS_A_CHUNK))
    return list(map(SeedChunk.of, chunks, _stage(draft, chunks))) if chunks else []


def _stage(draft: Draft, values: Sequence[Any]) -> list[Callable[[], Any]]:
    """Write values to one scratch file, and return a function that loads each."""
    name, start, loaders = draft.fresh_path("scratch"), 0, list[Callable[[], Any]]()
    with draft.folder.create(name) as file:
        for data in map(pickle.dumps, values):
            file.write(data)
            digest = hashlib.sha256(data).digest()
            loaders.append(partial(_load, draft, name, start, start + len(data), digest))
            start += len(data)
    return loaders


def _load(draft: Draft, name: str, start: int, end: int, digest: bytes) -> Any:
    """The digest comes with the task, so nothing that another wrote there is ever unpickled."""
    system, path = draft.folder.locate(name)
    try:
        data = system.cat_file(path, start=start, end=end)
    except FileNotFoundError:
        data = b""
    if hashlib.sha256(data).digest() != digest:
        raise RenumberError(
            f"{name} was written to {draft.folder.url}, but a worker finds it missing or changed. "
            "The client and all workers must share that directory."
        )
    return pickle.loads(data)


def _read_as_one(files: Sequence[InputFile]) -> Any:
    frames = [file.read() for file in files]
    return concat_frames([frame for frame in frames if len(frame)] or frames[:1])

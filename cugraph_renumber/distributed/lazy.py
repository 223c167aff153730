"""The result of a call on a dask frame."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import RenumberError, public_call
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.dask_frames import FramePartitions, blank_of, meta_of, to_frame
from cugraph_renumber.distributed.executor import Call, Executor, futures_in, to_delayed, values_of
from cugraph_renumber.distributed.files import store_job, store_pieces
from cugraph_renumber.distributed.job import Job, shared
from cugraph_renumber.distributed.pieces import Piece, conform, join_pieces, naming
from cugraph_renumber.distributed.regrouping import regroup
from cugraph_renumber.distributed.seed_index import NO_BATCHES, SeedIndex, batches_in
from cugraph_renumber.distributed.summary import Summary, fingerprint
from cugraph_renumber.frames import Coded, Frames, open_frame, read_values
from cugraph_renumber.inputs.columns import batch_columns
from cugraph_renumber.inputs.sample import find_roles, read_sample
from cugraph_renumber.results.construct import renumber_frame
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.store.drafts import open_draft


def renumber_dask(ddf: Any, seeds: Any, options: Options) -> LazyResult:
    """Check the columns, and the seeds if they are in memory. No edge is read."""
    job = job_of(ddf, seeds, options)
    return LazyResult(ddf, job, blank_frames(ddf, job))


def job_of(ddf: Any, seeds: Any, options: Options) -> Job:
    import dask.dataframe as dd

    if not isinstance(ddf, dd.DataFrame):
        raise RenumberError(f"Expected a dask DataFrame, not {type(ddf).__name__}.")
    return Job.of(blank_of(ddf), seeds, replace(options, threads=options.threads or 1))


def blank_frames(ddf: Any, job: Job) -> tuple[Any, Any]:
    """Return the edges and the map without rows, which dask needs to know beforehand."""
    library, frame = open_frame(meta_of(ddf))
    options = replace(job.options, engine=None)  # a client needs no GPU to use its workers'
    seeds = SeedIndex.of(job.seeds)
    blank = renumber_frame(library, frame, seeds.for_partition(library, frame, {}), options)
    sample = read_sample(library, frame, seeds.left_over(NO_BATCHES), options)
    batch = batch_columns(job.roles)
    sources = {name: [name] for name in batch} if len(batch) > 1 else {"batch_id": list(batch)}
    sources["vertex"] = [job.roles["src"], job.roles["dst"]]
    integers: dict[Hashable, Any] = {
        "vertex": sample.seed_ids,
        "batch_id": sample.rows.named_batches,
    }
    dtypes: dict[Hashable, Any] = {}  # of the map's IDs, which depend on rows and on all the seeds
    for name, columns in sources.items():
        kinds = {_kind_of_ids(library, frame, column) for column in columns}
        if kinds - {int}:
            dtypes[name] = kinds.pop() if len(kinds) == 1 else object
        elif len(batch) < 2 or name == "vertex":
            ids = integers[name]
            dtypes |= {} if ids is None or not kinds else {name: ids.dtype}
    return blank.edges, blank.renumber_map.astype(dtypes)


def _kind_of_ids(library: Frames, frame: Any, name: Hashable) -> Any:
    """Return `int` for integers of any dtype, and else the dtype that the map has them in."""
    from dask.dataframe.utils import meta_nonempty

    if (dtype := library.dtype(frame, name)) == "object" and not library.on_device:
        return object
    if not library.on_device and dtype.kind == "M":  # without rows, these pass for integers
        times = read_values(library.column(meta_nonempty(frame[[name]])[:1], name), "")
        return library.dtype(library.build({name: times.decode()}), name)
    values = read_values(library.column(frame, name), "")
    return int if not isinstance(values, Coded) else str if values.kind == "strings" else object


class LazyResult:
    """A renumbering that runs when its data is asked for, one partition at a time.

    It is a dask collection: `dask.compute` gives a `RenumberResult`, and `dask.persist` and a
    client's `compute` and `persist` take it too.

    `compute`, `persist` and `to_parquet` read the input once. `edges` and `renumber_map` are dask
    frames, any part of which can be computed alone, so with `split_batches="raise"` they read the
    whole input for the check before they read it for the numbering. No partition waits in memory
    between the two reads, but for the output of a peer-to-peer shuffle, which dask cannot deliver
    twice. If the second read finds other batches, as from an unseeded sampler, it raises.
    `dask.compute(lazy.edges, lazy.renumber_map)` renumbers each partition once for both.

    Without `num_hops`, every batch gets the hop count of the deepest partition. `scheduler` is as
    in `dask.compute`: by default the current client, or else dask's threads.
    """

    __module__ = "cugraph_renumber"

    def __init__(
        self, ddf: Any, job: Job, metas: tuple[Any, Any], divisions: Any = None, held: Any = None
    ) -> None:
        self._ddf, self._job, self._metas = ddf, job, metas
        self._held, self._held_divisions = held, divisions  # the pieces, once persisted

    @cached_property
    def edges(self) -> Any:
        """The input as a dask frame, with int32 local IDs for the endpoints.

        With `split_batches="regroup"` the rows are as regrouped, with their index.
        """
        frames = [piece.then(_edges_of) for piece in self._checked[:-1]]
        return to_frame("renumbered-edges", frames, self._metas[0], self._divisions)

    @cached_property
    def renumber_map(self) -> Any:
        """Each partition's map as a dask frame, then that of the batches with only seeds.

        So, unlike the map of `compute()`, it is sorted only within a partition.
        """
        meta = self._metas[1]
        frames = [piece.then(partial(_map_of, meta=meta)) for piece in self._checked]
        return to_frame("renumber-map", frames, meta)

    @public_call
    def compute(self, *, scheduler: Any = None) -> RenumberResult:
        """Return the result that the whole input would give in memory."""
        join, _ = self.__dask_postcompute__()  # which `dask.compute` would run on a worker
        return join(Executor(scheduler).fetch(self._pieces))

    @public_call
    def persist(self, *, scheduler: Any = None) -> LazyResult:
        """Renumber and check every partition now, and return a result that keeps them in place."""
        import dask

        (held,) = dask.persist(self, scheduler=scheduler)
        try:
            Executor(scheduler).run("wait", [Call(bool, (held._pieces[-1],))])
        except BaseException:
            for future in futures_in(held.__dask_graph__().to_dict()).values():
                future.release()  # which stops the rest of the job
            raise
        return held

    @public_call
    def to_parquet(
        self,
        path: Any,
        *,
        overwrite: bool = False,
        storage_options: Mapping[str, Any] | None = None,
        progress: bool = False,
        scheduler: Any = None,
    ) -> None:
        """Store the result for `read_parquet`, at a path that every worker can write to.

        With `progress`, a bar on the standard error counts the partitions.
        """
        job, executor = self._job, Executor(scheduler)
        with open_draft(path, overwrite=overwrite, storage_options=storage_options) as draft:
            if self._held is None:
                store_job(job, self._partitions.reads(), draft, executor, progress)
            else:
                store_pieces(job, list(map(Call.of, self._held)), draft, executor, progress)

    def __repr__(self) -> str:
        options = self._job.options
        return (
            f"<LazyResult: {'not computed' if self._held is None else 'persisted'}; "
            f"major={options.major}, order={options.order}, split_batches={options.split_batches}>"
        )

    def __dask_graph__(self) -> Any:
        return self._pieces[-1].__dask_graph__()  # the last piece waits for all the others

    def __dask_keys__(self) -> list[Hashable]:
        return [piece.key for piece in self._pieces]

    def __dask_layers__(self) -> Sequence[Hashable]:
        return list({layer for piece in self._pieces for layer in piece.__dask_layers__()})

    def __dask_tokenize__(self) -> Hashable:
        return self._pieces[-1].key

    @staticmethod
    def __dask_optimize__(graph: Any, keys: Any, **_: Any) -> Any:
        from dask.core import flatten

        return graph.cull(set(flatten(keys)))

    @property
    def __dask_scheduler__(self) -> Callable[..., Any]:
        return self._pieces[-1].__dask_scheduler__

    def __dask_postcompute__(self) -> tuple[Callable[..., RenumberResult], tuple[Any, ...]]:
        check = self._job.split_check(required=True)  # a result cannot hold one batch twice
        return partial(join_pieces, check=check), ()

    def __dask_postpersist__(self) -> tuple[Callable[..., LazyResult], tuple[Any, ...]]:
        return self._rebuild, ()

    def _rebuild(self, graph: Mapping[Any, Any]) -> LazyResult:
        held = values_of(graph, self.__dask_keys__())
        return LazyResult(None, self._job, self._metas, self._divisions, held)

    @cached_property
    def _partitions(self) -> FramePartitions:
        job, partitions = self._job, FramePartitions(self._ddf)
        if job.options.split_batches != "regroup":
            return partitions
        reads = partitions.reads()
        places = list(map(job.place, range(len(reads))))
        return regroup(reads, places, meta_of(self._ddf), job.options)

    @property
    def _divisions(self) -> Any:
        return self._partitions.divisions if self._held is None else self._held_divisions

    @cached_property
    def _pieces(self) -> list[Any]:
        """The pieces as `Delayed` values, from one read. Only the last waits for the check."""
        if self._held is not None:
            return self._held
        seeds = self._job.delayed_seeds()
        return self._with_rest(self._job.pieces(self._partitions.reads(), seeds), seeds)

    @cached_property
    def _checked(self) -> list[Call]:
        """Calls for the pieces, none of which gives one before the whole input has passed."""
        if self._held is not None:
            return [Call(_after, (piece, self._held[-1])) for piece in self._held]
        job, partitions, seeds = self._job, self._partitions, self._job.delayed_seeds()
        plain_ids = not job.seeds.named and bool(job.seed_reads or len(job.seeds.batch_ids))
        if job.options.split_batches != "raise" and not plain_ids:
            pieces = job.pieces(partitions.reads(), seeds)
        else:  # the check has a read of its own, so that no partition waits for it in memory
            first = [
                read.then(partial(_summarize, options=job.options, number=n, place=job.place(n)))
                for n, read in enumerate(partitions.first_reads())
            ]
            whole = job.merged(to_delayed("find-batches", first))
            gate = shared("passed", whole.then(partial(_fingerprints, count=len(first)), seeds))
            second = enumerate(job.pieces(partitions.second_reads(gate), seeds, whole=True))
            pieces = [piece.then(partial(_unchanged, number=n), gate) for n, piece in second]
        return list(map(Call.of, self._with_rest(pieces, seeds)))

    def _with_rest(self, calls: Sequence[Call], seeds: Any) -> list[Any]:
        pieces = to_delayed("renumber", calls)
        summaries = [Call(methodcaller("summary", n), (piece,)) for n, piece in enumerate(pieces)]
        whole = self._job.merged(to_delayed("list-batches", summaries))
        return pieces + to_delayed("seeds-only", [self._job.rest(whole, seeds)])


def _summarize(partition: Any, options: Options, number: int, place: str) -> Summary:
    library, frame = open_frame(partition)
    with naming(place):
        return Summary.of(batches_in(library, frame, find_roles(library, frame, options)), number)


def _fingerprints(whole: Summary, seeds: SeedIndex, count: int) -> list[bytes]:
    seeds.check(whole.batch_ids)
    order = np.argsort(whole.partitions, kind="stable")
    ends = whole.partitions[order].searchsorted(np.arange(1, count))
    return [fingerprint(batch_ids) for batch_ids in np.split(whole.batch_ids[order], ends)]


def _unchanged(piece: Piece, fingerprints: Sequence[bytes], number: int) -> Piece:
    if fingerprint(piece.tables.batch_ids) != fingerprints[number]:
        raise RenumberError(
            f"Partition {number} had other batches when it was read a second time, so the check "
            "for split batches does not hold. Call persist() on the input or on the result first."
        )
    return piece


def _after(piece: Piece, _last: Piece) -> Piece:
    return piece


def _edges_of(piece: Piece) -> Any:
    return RenumberResult(piece.tables).edges


def _map_of(piece: Piece, meta: Any) -> Any:
    return conform(RenumberResult(piece.tables).renumber_map, meta)

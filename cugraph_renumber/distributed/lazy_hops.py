"""Each vertex's hop: a groupby-min in each partition, and another over what those found."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import pandas as pd

from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.dask_frames import FramePartitions, to_frame
from cugraph_renumber.distributed.executor import Call, to_delayed
from cugraph_renumber.distributed.job import shared
from cugraph_renumber.distributed.lazy import blank_frames, job_of
from cugraph_renumber.distributed.pieces import conform, naming
from cugraph_renumber.distributed.seed_index import SeedIndex, batches_in
from cugraph_renumber.distributed.summary import Summary
from cugraph_renumber.frames import open_frame
from cugraph_renumber.inputs.columns import key_array
from cugraph_renumber.inputs.rows import read_rows
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.results.construct import renumber_frame
from cugraph_renumber.tools.hops import least_hops

_RANK = "__renumber_rank"


def vertex_hops_dask(ddf: Any, seeds: Any, options: Options) -> Any:
    """A minimum of minima is right wherever the rows are, so batches may span partitions."""
    job = job_of(ddf, seeds, replace(options, split_batches="trust"))
    options, index = job.options, job.delayed_seeds()
    meta = blank_frames(ddf, job)[1][list(least_hops(job.blank, None, options).columns)]
    of_partition = partial(_of_partition, options=options, meta=meta)
    calls = [
        read.then(partial(of_partition, number=number, place=job.place(number)), index)
        for number, read in enumerate(FramePartitions(ddf).reads())
    ]
    found = to_delayed("vertex-hops", calls)
    whole = job.merged(to_delayed("list-batches", [Call(itemgetter(0), (f,)) for f in found]))
    summary = shared("check-batches", whole)
    starts = to_delayed("find-first-hop", [Call(itemgetter(2), (f,)) for f in found])
    of_rest = partial(_of_rest, blank=job.blank, options=options, meta=meta)
    rest = Call.of(summary).then(of_rest, index, *starts)
    parts = [*(Call(itemgetter(1), (f,)) for f in found), rest]
    key, sortable = meta.columns[0], meta
    if not open_frame(meta)[0].on_device and meta[key].dtype.kind in "OM":
        # dask cannot sort UUIDs, and drops the zone of times.
        parts = [part.then(_with_rank, summary) for part in parts]
        key, sortable = _RANK, meta.assign(**{_RANK: 0})
    hops = to_frame("least-hops", parts, sortable).sort_values(key)
    return hops.map_partitions(_least, list(meta.columns), meta=meta)


def _of_partition(
    partition: Any, seeds: SeedIndex, options: Options, meta: Any, number: int, place: str
) -> tuple[Summary, Any, bool]:
    """Return the summary, the hops, and whether any row is of the first hop."""
    library, frame = open_frame(partition)
    with naming(place):
        roles = find_roles(library, frame, options)
        own = seeds.for_partition(library, frame, roles)
        hops = least_hops(partition, own, options)
        rows = read_rows(library, frame, roles, options, None)
        starts = rows.count > 0 and (rows.hop is None or int(rows.hop.min()) == 0)
        if starts and options.check and seeds.seeded and not len(own.vertex):
            renumber_frame(library, frame, own, options, seeded=True)  # for its error
        return Summary.of(batches_in(library, frame, roles), number), conform(hops, meta), starts


def _of_rest(
    whole: Summary, seeds: SeedIndex, *starts: bool, blank: Any, options: Options, meta: Any
) -> Any:
    """Any partition may lack the first hop, so only here does it show that all of them do."""
    checked = options.check and seeds.seeded and options.num_hops is None
    if checked and len(whole.batch_ids) and not any(starts):
        raise RenumberError(
            "The rows do not fit their seeds and options: none is at hop 0. List the hop column's "
            "values from the seeds outwards, in ",
            Option("hops"),
            ".",
        )
    return conform(least_hops(blank, seeds.left_over(whole.batch_ids), options), meta)


def _with_rank(hops: pd.DataFrame, whole: Summary) -> pd.DataFrame:
    """Add an integer that ascends with the first column, the batch ID or its first part."""
    known = key_array(key[0] if isinstance(key, tuple) else key for key in whole.batch_ids)
    codes, keys = pd.factorize(hops.iloc[:, 0])
    return hops.assign(**{_RANK: known.searchsorted(key_array(keys))[codes]})


def _least(hops: Any, columns: list[Hashable]) -> Any:
    """The last of the columns is the hop."""
    return hops[columns].sort_values(columns).drop_duplicates(columns[:-1], ignore_index=True)

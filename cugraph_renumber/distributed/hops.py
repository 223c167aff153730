"""Each vertex's hop: a groupby-min in each partition, and another over what those found."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.census import Census, in_partition
from cugraph_renumber.distributed.job import Job
from cugraph_renumber.distributed.pieces import conform
from cugraph_renumber.distributed.seeding import SeedBook, batches_in
from cugraph_renumber.frames import open_frame
from cugraph_renumber.tools.hops import least_hops


def lazy_vertex_hops(job: Job) -> Any:
    """A minimum of minima is right wherever the rows are, so split batches need no mend."""
    job = replace(job, options=replace(job.options, split_batches="trust"))
    options = job.options
    meta = job.map_meta[list(_hops(job.blank, replace(options, engine=None), None).columns)]
    partitions, _ = job.pin()
    found = partitions.map("vertex-hops", _of_partition, options, job.seeds, meta).fused()
    whole = job.census(found.map("list-batches", _item, 0))
    rest = whole.map("seeds-only", _of_rest, job.blank, options, job.seeds, meta)
    partial = (found.map("vertex-hops", _item, 1) + rest).to_frame("vertex-hops", meta)
    return partial.sort_values("batch_id").map_partitions(_least, meta=meta)


def _of_partition(
    partition: Any, number: int, options: Options, book: SeedBook, meta: Any
) -> tuple[Census, Any]:
    library, frame = open_frame(partition)
    with in_partition(number):
        hops = _hops(partition, options, book.for_partition(library, frame, options))
        return Census.of(batches_in(library, frame, options), number), conform(hops, meta)


def _of_rest(whole: Census, _: int, blank: Any, options: Options, book: SeedBook, meta: Any) -> Any:
    return conform(_hops(blank, options, book.left_over(whole.batch_ids)), meta)


def _hops(frame: Any, options: Options, seeds: Any) -> Any:
    return least_hops(frame, seeds, options)


def _item(pair: tuple[Any, Any], _: int, index: int) -> Any:
    return pair[index]


def _least(hops: Any) -> Any:
    keys = [name for name in hops.columns if name != "hop"]
    return hops.sort_values([*keys, "hop"]).drop_duplicates(keys, ignore_index=True)

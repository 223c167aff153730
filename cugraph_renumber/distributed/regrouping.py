"""Bringing each batch's rows to one partition, in their input order, with one shuffle."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import Array, module_of
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.census import in_partition
from cugraph_renumber.frames import Coded, Frames, open_frame, read_integers, read_values
from cugraph_renumber.inputs.sample import find_roles

_ROW, _BUCKET = "__renumber_row", "__renumber_bucket"


def regroup(ddf: Any, options: Options) -> Any:
    """Return `ddf` with whole batches, and two more columns that `restore_order` removes."""
    meta = _tag(ddf._meta, options, {"number": 0})
    return ddf.map_partitions(_tag, options, meta=meta, enforce_metadata=False).shuffle(_BUCKET)


def restore_order(library: Frames, frame: Any) -> tuple[Any, Array]:
    """Return a regrouped partition in input order, and each row's sort key in the whole input."""
    row_keys = read_integers(library.column(frame, _ROW), _ROW)
    order = module_of(row_keys).argsort(row_keys, kind="stable")
    return library.take(frame.drop(columns=[_ROW, _BUCKET]), order), row_keys[order]


def _tag(partition: Any, options: Options, partition_info: Any = None) -> Any:
    library, frame = open_frame(partition)
    roles = find_roles(library, frame, options)
    name = roles.get("batch_id", roles["src"])
    with in_partition(partition_info["number"]):
        bucket = _buckets(read_values(library.column(frame, name), f"Column {name!r}"))
    if "batch_id" not in roles:
        bucket *= 0
    start = partition_info["number"] << 32
    rows = module_of(bucket).arange(start, start + len(bucket), dtype=np.int64)
    return library.public_frame(library.assign(frame, {_ROW: rows, _BUCKET: bucket}))


def _buckets(batch: Any) -> Array:
    """Return a small key that depends only on the batch ID, and not on its dtype.

    dask hashes numbers as float64, which would send neighbouring large IDs to one partition.
    """
    if isinstance(batch, Coded):
        hashes = pd.util.hash_array(batch.host_labels().to_numpy(zero_copy_only=False))
        return module_of(batch.codes).asarray(_buckets(hashes))[batch.codes]
    return (batch.astype(np.int64, copy=False) % (2**31 - 1)).astype(np.int32)

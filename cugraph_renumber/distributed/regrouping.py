"""Bringing each batch's rows to one partition, in their input order, with one shuffle."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, module_of
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.dask_frames import FramePartitions, to_frame
from cugraph_renumber.distributed.executor import Call
from cugraph_renumber.distributed.pieces import Piece, naming, renumber_piece
from cugraph_renumber.distributed.seed_index import SeedIndex
from cugraph_renumber.frames import Coded, Values, open_frame, read_integers
from cugraph_renumber.inputs.columns import read_batch
from cugraph_renumber.inputs.sample import find_roles

_ROW, _BUCKET = "__renumber_row", "__renumber_bucket"
_BUCKETS = 2**31 - 1


def regroup(
    reads: Sequence[Call], places: Sequence[str], blank: Any, options: Options
) -> FramePartitions:
    """Return partitions of whole batches, for `renumber_regrouped`."""
    tagged = [
        read.then(partial(_tag, options=options, number=number, place=places[number]))
        for number, read in enumerate(reads)
    ]
    meta = _tag(blank, options)
    # dask's usual shuffle goes through Arrow, which changes or refuses Python objects, and it finds
    # dtypes by name, which fails for Arrow's types with parameters.
    odd = any(re.search(r"^object$|[>)\]]\[pyarrow]", str(dtype)) for dtype in meta.dtypes)
    odd &= not open_frame(meta)[0].on_device  # where `object` is cuDF's text
    frame = to_frame("regroup", tagged, meta)
    return FramePartitions(frame.shuffle(_BUCKET, shuffle_method="tasks" if odd else None))


def renumber_regrouped(partition: Any, seeds: SeedIndex, *, options: Options, place: str) -> Piece:
    library, frame = open_frame(partition)
    row_keys = read_integers(library.column(frame, _ROW), _ROW)
    order = module_of(row_keys).argsort(row_keys, kind="stable")
    frame = library.public_frame(library.take(frame.drop(columns=[_ROW, _BUCKET]), order))
    return renumber_piece(frame, seeds, options=options, place=place, row_keys=row_keys[order])


def _tag(partition: Any, options: Options, number: int = 0, place: str = "") -> Any:
    """Add each row's sort key in the whole input, and a number that its batch's rows share."""
    library, frame = open_frame(partition)
    with naming(place):
        roles = find_roles(library, frame, options)
        bucket = _buckets(read_batch(library, frame, {"batch_id": roles["src"]} | roles))
    if "batch_id" not in roles:
        bucket *= 0
    rows = module_of(bucket).arange(number << 32, (number << 32) + len(bucket), dtype=np.int64)
    return library.public_frame(library.assign(frame, {_ROW: rows, _BUCKET: bucket}))


def _buckets(batch: Values) -> Array:
    """Return a small key that depends only on the batch ID, and not on its dtype.

    dask hashes numbers as float64, which would send neighbouring large IDs to one partition.
    """
    if not isinstance(batch, Coded):
        wide = batch.astype(np.uint64 if batch.dtype.kind == "u" else np.int64, copy=False)
        return (wide % wide.dtype.type(_BUCKETS)).astype(np.int32)
    labels = Coded(np.arange(len(batch.labels)), batch.labels).decode()
    keys = [key if isinstance(key, int) else zlib.crc32(ascii(key).encode()) for key in labels]
    buckets = np.array([key % _BUCKETS for key in keys], np.int32)
    return module_of(batch.codes).asarray(buckets)[batch.codes]

"""One ordinary result from the pieces of a job."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd
from dask.dataframe.dispatch import concat

from cugraph_renumber.distributed.pieces import Piece
from cugraph_renumber.results.construct import concat_batches, index_rows
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.store.frames import concatenate


def gather(pieces: Sequence[Piece]) -> RenumberResult:
    """Join the pieces, the last of which is that of the batches without rows.

    Empty partitions are left out, because their dtypes are often not those of the rest.
    """
    with_rows = [piece for piece in pieces if len(piece.tables.rows.src)]
    if not with_rows:
        return RenumberResult(pieces[-1].tables)
    first = with_rows[0].tables
    frame = _concat([piece.tables.edges.frame for piece in with_rows])
    if with_rows[0].row_keys is not None:
        row_keys = first.xp.concatenate([piece.row_keys for piece in with_rows])
        frame = first.edges.library.take(frame, first.xp.argsort(row_keys, kind="stable"))
    joined = concat_batches(
        [piece.tables for piece in pieces if len(piece.tables.batch_ids)], frame
    )
    joined.edges.dtypes = _endpoint_dtypes(with_rows)
    return RenumberResult(index_rows(joined))


def _concat(frames: Sequence[Any]) -> Any:
    """Join frames, uniting the categories of a column. dask's own way can round large integers."""
    if isinstance(frames[0], pd.DataFrame):
        return concatenate(frames)
    return concat(list(frames), uniform=True)


def _endpoint_dtypes(pieces: Sequence[Piece]) -> dict[Hashable, Any]:
    """Return what the endpoint columns of the whole input were."""
    first = pieces[0].tables
    library = first.edges.library
    if all(piece.tables.edges.dtypes == first.edges.dtypes for piece in pieces):
        return first.edges.dtypes
    whole = _concat([RenumberResult(p.tables.select(0, 1)).restore() for p in pieces])
    return {name: library.dtype(whole, name) for name in first.edges.dtypes}

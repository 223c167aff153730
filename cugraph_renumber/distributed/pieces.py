"""Renumbering one partition of a job, and joining the pieces that all of them give."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.seed_index import SeedIndex
from cugraph_renumber.distributed.summary import SplitCheck, Summary
from cugraph_renumber.frames import open_frame
from cugraph_renumber.frames.host_forms import concatenate
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.results.access import tables_of
from cugraph_renumber.results.construct import concat_batches, index_rows, renumber_frame
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.results.tables import Tables


@dataclass(frozen=True, eq=False)
class Piece:
    """One renumbered partition. A job's last piece has the batches with seeds but no rows."""

    tables: Tables
    row_keys: Array | None  # if regrouped: they sort the rows of all pieces into input order
    misfit: RenumberError | None = None  # what its check found, for the last piece to raise

    def summary(self, number: int) -> Summary:
        return Summary.of(self.tables.batch_ids, number, self.misfit)

    def __sizeof__(self) -> int:
        """dask spills and places values by their size."""
        from dask.sizeof import sizeof

        return sum(map(sizeof, (self.tables.edges.frame, self.tables.map.vertices, self.row_keys)))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """dask-cuda spills a value from the GPU only if it has this. NumPy's arrays do not."""
        return self.tables.rows.src.__cuda_array_interface__


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Say where an error arose, since its row counts from the start of the partition."""
    try:
        yield
    except RenumberError as error:
        raise RenumberError(f"{place}: ", *error.parts) from None


def renumber_piece(
    partition: Any, seeds: SeedIndex, *, options: Options, place: str, row_keys: Array | None = None
) -> Piece:
    library, frame = open_frame(partition)
    with naming(place):
        own = seeds.for_partition(library, frame, find_roles(library, frame, options))
        tables = tables_of(
            renumber_frame(library, frame, own, options, seeds.forms, seeded=seeds.seeded)
        )
    return Piece(tables, row_keys)


def renumber_deferring(partition: Any, seeds: SeedIndex, *, options: Options, place: str) -> Piece:
    """Like `renumber_piece`, but keep a failed check until the batches are known to be whole.

    A part of a batch seldom fits the batch's seeds, and the split is then the cause to name.
    """
    try:
        return renumber_piece(partition, seeds, options=options, place=place)
    except RenumberError as error:
        piece = renumber_piece(partition, seeds, options=replace(options, check=False), place=place)
        return replace(piece, misfit=error)


def renumber_rest(whole: Summary, seeds: SeedIndex, *, options: Options, blank: Any) -> Piece:
    """Return the last piece of a job, given the summary of the others."""
    if whole.misfit:
        raise whole.misfit
    own = seeds.left_over(whole.batch_ids)
    tables = tables_of(renumber_frame(*open_frame(blank), own, options, seeds.forms))
    regrouped = options.split_batches == "regroup"
    row_keys = tables.xp.empty(0, dtype=np.int64) if regrouped else None
    return Piece(tables, row_keys)


def join_pieces(pieces: Sequence[Piece], check: SplitCheck) -> RenumberResult:
    """Return one ordinary result. Empty pieces are left out, as their dtypes are often wrong."""
    check.merge(*(piece.summary(number) for number, piece in enumerate(pieces)))
    with_rows = [piece.tables for piece in pieces if len(piece.tables.rows.src)]
    if not with_rows:
        return RenumberResult(pieces[-1].tables)
    library, xp = with_rows[0].edges.library, with_rows[0].xp
    frame = concat_frames([tables.edges.frame for tables in with_rows])
    if pieces[0].row_keys is not None:
        row_keys = xp.concatenate([piece.row_keys for piece in pieces])
        frame = library.take(frame, xp.argsort(row_keys, kind="stable"))
    joined = concat_batches([piece.tables for piece in pieces], frame)
    joined.edges.dtypes = _endpoint_dtypes(with_rows)
    return RenumberResult(index_rows(joined))


def concat_frames(frames: Sequence[Any]) -> Any:
    """Join frames, uniting the categories of a column. dask's own way can round large integers."""
    if not open_frame(frames[0])[0].on_device:
        return concatenate(frames)
    from dask.dataframe.dispatch import concat

    return concat(list(frames), uniform=True)


def conform(frame: Any, meta: Any) -> Any:
    """Widen integer columns to those of `meta`: one partition's seeds can need a wider dtype."""
    if not len(frame):
        return meta
    wider = {
        name: dtype
        for name, dtype in dict(meta.dtypes).items()
        if _is_integer(dtype) and _is_integer(own := frame[name].dtype) and own != dtype
        if np.can_cast(own, dtype)
    }
    return frame.astype(wider) if wider else frame


def _endpoint_dtypes(parts: Sequence[Tables]) -> dict[Hashable, Any]:
    """Return what the endpoint columns of the whole input were."""
    first = parts[0].edges
    if all(tables.edges.dtypes == first.dtypes for tables in parts):
        return first.dtypes
    whole = concat_frames([RenumberResult(t.select(0, 1)).restore() for t in parts])
    return {name: first.library.dtype(whole, name) for name in first.dtypes}


def _is_integer(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iu"

"""What a worker does with one partition. Each task takes a value and its partition's number."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.sizeof import sizeof

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.census import Census, check_unchanged, in_partition
from cugraph_renumber.distributed.regrouping import restore_order
from cugraph_renumber.distributed.seeding import SeedBook, batches_in
from cugraph_renumber.frames import open_frame
from cugraph_renumber.results.construct import renumber_frame
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.results.tables import Tables


@dataclass(frozen=True, eq=False)
class Piece:
    """One renumbered partition. One without rows has no batches, unless it is for seeds alone."""

    tables: Tables
    row_keys: Array | None = None  # if regrouped: they sort the rows of all pieces into input order

    def __sizeof__(self) -> int:
        """dask spills and places values by their size."""
        return sum(map(sizeof, (self.tables.edges.frame, self.tables.map.vertices, self.row_keys)))


def renumber_piece(partition: Any, number: int, options: Options, book: SeedBook) -> Piece:
    library, frame = open_frame(partition)
    row_keys = None
    if options.split_batches == "regroup":
        frame, row_keys = restore_order(library, frame)
    with in_partition(number):
        own = book.for_partition(library, frame, options)
        return Piece(renumber_frame(library, frame, own, options)._tables, row_keys)


def renumber_rest(census: Census, _: int, blank: Any, options: Options, book: SeedBook) -> Piece:
    """Return the piece of the batches that have seeds but no rows."""
    own = book.left_over(census.batch_ids)
    tables = renumber_frame(*open_frame(blank), own, options)._tables
    regrouped = options.split_batches == "regroup"
    return Piece(tables, tables.xp.empty(0, dtype=np.int64) if regrouped else None)


def census_of_rows(partition: Any, number: int, options: Options) -> Census:
    with in_partition(number):
        return Census.of(batches_in(*open_frame(partition), options), number)


def census_of_piece(piece: Piece, number: int) -> Census:
    return Census.of(piece.tables.batch_ids, number)


def checked(piece: Piece, number: int, fingerprints: list[bytes]) -> Piece:
    check_unchanged(piece.tables.batch_ids, number, fingerprints)
    return piece


def edges_of(piece: Piece, _: int) -> Any:
    return RenumberResult(piece.tables).edges


def map_of(piece: Piece, _: int, meta: Any) -> Any:
    return conform(RenumberResult(piece.tables).renumber_map, meta)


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


def _is_integer(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iu"

"""A function for `map_partitions`. It does not import dask."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.seeding import SeedBook
from cugraph_renumber.frames import open_frame
from cugraph_renumber.results.construct import renumber_frame

ADDED = ("src_local", "dst_local")


def renumber_partition(df: Any, *, seeds: Any = None, **options: Any) -> Any:
    """Return `df` with int32 local IDs in two more columns, `src_local` and `dst_local`.

    The options are those of `renumber`, and `seeds` may be those of the whole job.
    `ddf.map_partitions(renumber_partition)` needs no `meta`. It sees one partition at a time, so
    it cannot notice a batch that is split over several; `ddf.renumber()` can.

    >>> import pandas as pd
    >>> renumber_partition(pd.DataFrame({"src": [9, 4], "dst": [4, 1], "hop": [0, 1]}))
       src  dst  hop  src_local  dst_local
    0    9    4    0          0          1
    1    4    1    1          1          2
    """
    chosen = Options.parse(**options)
    if "split_batches" in options and chosen.split_batches != "trust":
        raise RenumberError("One partition cannot see split batches. Use ddf.renumber() for that.")
    library, frame = open_frame(df)
    for name in ADDED:
        if name in library.names(frame):
            raise RenumberError(f"There already is a column {name!r}. Drop or rename it.")
    rows, real = library.length(frame), frame
    if invented := rows == 2 and _dask_is_inferring():
        real, chosen = library.take(frame, slice(0, 0)), replace(chosen, engine=None)
    seeds = SeedBook.read(library, real, seeds, chosen).for_partition(library, real, chosen)
    tables = renumber_frame(library, real, seeds, chosen)._tables
    local = (
        [tables.xp.zeros(rows, dtype=np.int32)] * 2
        if invented
        else [tables.rows.src, tables.rows.dst]
    )
    return library.public_frame(library.assign(frame, dict(zip(ADDED, local, strict=True))))


def _dask_is_inferring() -> bool:
    """Whether dask is calling to learn the output's columns, with two rows that it made up.

    Those hold nulls, the type name "foo" and a hop of 1, and only the caller tells them from data.
    """
    frame: Any = sys._getframe()
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if frame.f_code.co_name == "emulate" and module.startswith("dask.dataframe."):
            return True
        frame = frame.f_back
    return False

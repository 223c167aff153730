"""A function for `map_partitions`. It needs no dask."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Literal, TypeVar

import numpy as np

from cugraph_renumber.core.errors import RenumberError, held_warnings, public_call
from cugraph_renumber.core.options import ColumnNames, EngineName, Hops, Major, Options, Order
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.distributed.seed_index import SeedIndex, SeedsByBatch
from cugraph_renumber.frames import Frames, open_frame
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.results.construct import renumber_frame
from cugraph_renumber.results.tables import Tables

ADDED = ("src_local", "dst_local")
Frame = TypeVar("Frame")


@public_call
def renumber_partition(
    df: Frame,
    *,
    seeds: Any = None,
    num_hops: int | None = None,
    hops: Hops | None = None,
    major: Major = "src",
    order: Order = "stable",
    columns: ColumnNames | None = None,
    schema: Schema | None = None,
    disjoint: Hashable | None = None,
    engine: EngineName | None = None,
    threads: int | None = None,
    split_batches: Literal["trust"] = "trust",
) -> Frame:
    """Return `df` with int32 local IDs in two more columns, `src_local` and `dst_local`.

    The options are those of `renumber`. `seeds` may be those of the whole job, and the CPU engine
    uses one thread by default. `ddf.map_partitions(renumber_partition)` needs no `meta`. It sees
    one partition at a time, so it cannot notice a split batch; `ddf.renumber()` can.

    >>> import pandas as pd
    >>> renumber_partition(pd.DataFrame({"src": [9, 4], "dst": [4, 1], "hop": [0, 1]}))
       src  dst  hop  src_local  dst_local
    0    9    4    0          0          1
    1    4    1    1          1          2
    """
    options = Options(
        num_hops=num_hops,
        hops=hops,
        major=major,
        order=order,
        columns=columns,
        schema=schema,
        disjoint=disjoint,
        engine=engine,
        threads=1 if threads is None else threads,
        split_batches=split_batches,
    )
    if split_batches != "trust":
        raise RenumberError("One partition cannot see split batches. Use ddf.renumber() for that.")
    library, frame = open_frame(df)
    for name in ADDED:
        if name in library.names(frame):
            raise RenumberError(f"There already is a column {name!r}. Drop or rename it.")
    if library.length(frame) == 2 and _looks_invented(df):
        local = _number_invented(library, frame, seeds, options)
    else:
        rows = _renumber(library, frame, seeds, options).rows
        local = [rows.src, rows.dst]
    return library.public_frame(library.assign(frame, dict(zip(ADDED, local, strict=True))))


def _renumber(library: Frames, frame: Any, seeds: Any, options: Options) -> Tables:
    roles = find_roles(library, frame, options)
    index = SeedIndex.of(SeedsByBatch.read(seeds, options.schema, roles))
    return renumber_frame(
        library, frame, index.for_partition(library, frame, roles), options
    )._tables


def _looks_invented(df: Any) -> bool:
    """Whether these are the two rows that dask makes up in order to learn the output's columns."""
    if "dask.dataframe" not in sys.modules:
        return False
    from dask.dataframe.utils import is_dataframe_like, meta_nonempty

    return is_dataframe_like(df) and df.equals(meta_nonempty(df.iloc[:0]))


def _number_invented(library: Frames, frame: Any, seeds: Any, options: Options) -> list[Any]:
    """Number them in case they are real, but excuse their nulls, "foo" types and hop of 1."""
    with held_warnings():
        try:
            rows = _renumber(library, frame, seeds, options).rows
            return [rows.src, rows.dst]
        except RenumberError:
            blank = library.take(frame, slice(0, 0))
            xp = _renumber(library, blank, seeds, replace(options, engine=None)).xp
            return [xp.zeros(2, dtype=np.int32)] * 2

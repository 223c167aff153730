"""A function for `map_partitions`. It needs no dask."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Literal, TypeVar

from cugraph_renumber.core.errors import Option, RenumberError, check_choice, public_call
from cugraph_renumber.core.options import ColumnNames, EngineName, Hops, Major, Options, Order
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.distributed.caller import dask_infers_meta, dask_task_key
from cugraph_renumber.distributed.seed_index import SeedIndex, SeedsByBatch
from cugraph_renumber.frames import open_frame
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.results.access import tables_of
from cugraph_renumber.results.construct import renumber_frame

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
    split_batches: Literal["raise", "trust"] = "raise",
    check: bool = True,
) -> Frame:
    """Return `df` with int32 local IDs in two more columns, `src_local` and `dst_local`.

    The options are those of `renumber`. `seeds` may be those of the whole job, and the CPU engine
    uses one thread by default. `ddf.map_partitions(renumber_partition)` needs no `meta`.

    It sees one partition at a time, so it cannot notice a split batch, as `ddf.renumber()` does.
    In any dask task but that of a frame's first partition it therefore raises, unless
    `split_batches="trust"` says that each batch is whole.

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
        check=check,
    )
    check_choice("split_batches", split_batches, ("raise", "trust"))
    library, frame = open_frame(df)
    for name in ADDED:
        if name in library.names(frame):
            raise RenumberError(f"There already is a column {name!r}. Drop or rename it.")
    if dask_infers_meta():  # its rows have nulls and "foo" for types, and its client needs no GPU
        frame, options = library.take(frame, slice(0, 0)), replace(options, engine=None)
    elif split_batches == "raise":
        _refuse_several_partitions()
    roles = find_roles(library, frame, options)
    index = SeedIndex.of(SeedsByBatch.read(seeds, options.schema, roles))
    own = index.for_partition(library, frame, roles)
    rows = tables_of(renumber_frame(library, frame, own, options, seeded=index.seeded)).rows
    local = dict(zip(ADDED, (rows.src, rows.dst), strict=True))
    return library.public_frame(library.assign(frame, local))


def _refuse_several_partitions() -> None:
    key = dask_task_key()
    if key is not None and not (isinstance(key, tuple) and key[1:] == (0,)):
        raise RenumberError(
            "renumber_partition sees one partition at a time, so it cannot tell whether a batch is "
            "split over several, and would number each piece from 0. Use ddf.renumber(), which "
            "checks. If each batch is whole in one partition, pass ",
            Option("split_batches", "trust"),
            ".",
        )

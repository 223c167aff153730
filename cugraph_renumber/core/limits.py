"""The sizes past which a call is refused. Both engines have the same ones."""

from __future__ import annotations

from cugraph_renumber.core.errors import Option, RenumberError

MAX_HOPS = 65_536
MAX_ROWS = 2**31 - 1  # cuDF counts rows in int32
MAX_MAP = 2**31 - 1
MAX_BATCH_ROWS = 500_000_000  # with seeds; keeps a batch's hash table within int32 positions
MAX_COUNTS = 2**27  # batches x hops x vertex types: the per-hop counts are a dense table
SPARE_HOPS = 32  # so many hops may be empty before the largest looks like a stray value
MAX_SPARE_COUNTS = 2**22  # of the counts for hops past those, beyond SPARE_HOPS for each row

_SPLIT = "Renumber fewer batches at a time, or use a dask frame."


def check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise RenumberError(f"{rows:,} rows are over the limit of {MAX_ROWS:,} a call. {_SPLIT}")


def check_map(vertices: int) -> None:
    if vertices > MAX_MAP:
        raise RenumberError(
            f"The renumber map would have {vertices:,} rows or more, over the limit of "
            f"{MAX_MAP:,}. {_SPLIT}"
        )


def check_batch(batch_id: object, rows_and_seeds: int) -> None:
    if rows_and_seeds > MAX_BATCH_ROWS:
        raise RenumberError(
            f"Batch {batch_id} has {rows_and_seeds:,} rows and seeds, over the limit of "
            f"{MAX_BATCH_ROWS:,} a batch. Sample smaller batches."
        )


def check_largest_hop(batches: int, num_hops: int, vertex_types: int, rows: int) -> None:
    """Refuse a hop, such as an unsigned -1, whose per-hop counts would dwarf the input."""
    cells = batches * vertex_types
    if cells * (num_hops - SPARE_HOPS) > MAX_SPARE_COUNTS + SPARE_HOPS * rows:
        raise RenumberError(
            f"The largest hop is {num_hops - 1:,}, so {rows:,} rows in {batches:,} batches would "
            f"need {cells * num_hops:,} per-hop counts. Check the hop column, or pass ",
            Option("num_hops", num_hops),
            " if it is right.",
        )


def check_counts(batches: int, num_hops: int, vertex_types: int) -> None:
    if batches * num_hops * vertex_types > MAX_COUNTS:
        raise RenumberError(
            f"{batches:,} batches x {num_hops:,} hops x {vertex_types:,} vertex types is over the "
            f"limit of {MAX_COUNTS:,} per-hop counts. Check the hop column and num_hops. {_SPLIT}"
        )

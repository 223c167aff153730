"""Cutting the rows into batches and hops, and matching the seeds to them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import Array, HostArray, expand, first_true, move, offsets_of
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.engines.contract import Engine, Runs, Spans
from cugraph_renumber.inputs.rows import RowPlacement

SEEDS_NEED_BATCHES = (
    "The edges have several batches, so the seeds need batch IDs. Pass a frame with batch_id and "
    "vertex, or a mapping of batch ID to IDs."
)


@dataclass(slots=True)
class Plan:
    batch_ids: HostArray  # ascending
    spans: Spans
    position: Array | None  # where each row lies once grouped; None if the rows already are
    seed_order: HostArray | None  # the seeds by batch; None if they already are

    def by_batch(self, of_seeds: HostArray) -> HostArray:
        """Return a column of the seeds, grouped by batch."""
        return of_seeds if self.seed_order is None else of_seeds[self.seed_order]


def make_plan(
    engine: Engine,
    rows: RowPlacement,
    num_hops: int | None,
    seeds: int = 0,
    seed_sizes: HostArray | None = None,
    vertex_types: int = 1,
) -> Plan:
    """Plan for `rows` and so many seeds, whose batches are `rows.named_batches`."""
    runs, position = _grouped_runs(engine, rows, num_hops)
    inferred = num_hops is None
    if num_hops is None:
        num_hops = _extent(runs.hop)[1] + 1 if rows.count else 1
    several = rows.count and runs.batch[0] != runs.batch[-1]
    batch_ids = runs.batch.take(_stretches(runs.batch)[:-1]) if several else runs.batch[:1].copy()
    if rows.named_batches is None:
        if not rows.count and (seeds or rows.batch is None):
            batch_ids = np.zeros(1, batch_ids.dtype)
        if seeds and len(batch_ids) > 1:
            raise RenumberError(SEEDS_NEED_BATCHES)
        seed_offsets, seed_order = np.zeros(len(batch_ids) + 1, np.int64), None
        seed_offsets[-1] = seeds
    else:
        placed = _place_seeds(batch_ids, rows.named_batches, seed_sizes)
        batch_ids, seed_offsets, seed_order = placed
    limits.check_counts(len(batch_ids), num_hops, vertex_types)
    if inferred:
        limits.check_largest_hop(len(batch_ids), num_hops, vertex_types, rows.count)
    spans = Spans(num_hops, _row_offsets(runs, batch_ids, num_hops, rows), seed_offsets)
    if rows.batch_labels is not None:
        has_names = len(rows.batch_labels) > 0
        batch_ids = rows.batch_labels[batch_ids] if has_names else batch_ids.astype(object)
    if rows.count + seeds > limits.MAX_BATCH_ROWS:
        sizes = np.diff(spans.batch_rows + seed_offsets)
        limits.check_batch(batch_ids[sizes.argmax()], int(sizes.max()))
    return Plan(batch_ids, spans, position, seed_order)


def _grouped_runs(
    engine: Engine, rows: RowPlacement, num_hops: int | None
) -> tuple[Runs, Array | None]:
    """Return ascending runs with valid hops, and where the rows must move to form them."""
    if not rows.count:
        like = rows.batch if rows.batch is not None else rows.named_batches
        empty = np.empty(0, np.int64)
        return Runs(empty, empty if like is None else np.empty(0, like.dtype), empty), None
    batch = None if rows.batch is None else move(rows.batch, engine.xp)
    hop = None if rows.hop is None else move(rows.hop, engine.xp)
    runs = engine.find_runs(batch, hop, rows.count)
    if runs is None:
        low, high = (0, 0) if hop is None else engine.extent(hop)
        check_hops(low, high, rows, num_hops)
        return engine.group_rows(batch, hop, high + 1)
    check_hops(*_extent(runs.hop), rows, num_hops)
    if engine.runs_ascend(runs):
        return runs, None
    return _sort_runs(engine, runs, rows.count)


def _extent(values: HostArray) -> tuple[int, int]:
    """Return the least and the greatest value. NumPy's fixed cost would show in a small call."""
    if len(values) > 64:
        return int(values.min()), int(values.max())
    listed = values.tolist()
    return min(listed), max(listed)


def _sort_runs(engine: Engine, runs: Runs, rows: int) -> tuple[Runs, Array]:
    """Group rows that come in whole runs, by ordering the runs rather than the rows."""
    order = np.lexsort((runs.hop, runs.batch))
    bounds = np.append(runs.starts, rows)
    starts = offsets_of(np.diff(bounds)[order])[:-1]
    shift = np.empty(len(order), np.int32)
    shift[order] = starts - runs.starts[order]
    position = expand(shift, bounds, engine.xp) + engine.xp.arange(rows, dtype=np.int32)
    batch, hop = runs.batch[order], runs.hop[order]
    first = np.append(True, (batch[1:] != batch[:-1]) | (hop[1:] != hop[:-1]))
    return Runs(starts[first], batch[first], hop[first]), position


def check_hops(low: int, high: int, rows: RowPlacement, num_hops: int | None) -> None:
    end = num_hops or limits.MAX_HOPS
    if low >= 0 and high < end:
        return
    hop = rows.hop
    assert hop is not None
    row = first_true(hop < 0 if low < 0 else hop >= end)
    where = f"Column {rows.roles['hop']!r} has {int(hop[row])} at row {row}. "
    if low < 0:
        raise RenumberError(where, "Hops cannot be negative; they count from 0.")
    if num_hops is None:
        raise RenumberError(where, f"The limit is {end:,} hops. Is this the hop column?")
    advice = [". If they count from 1, pass ", Option("hops", [*range(1, end + 1)])]
    raise RenumberError(
        where,
        "Hops count from 0, so ",
        Option("num_hops", end),
        " is too few",
        *(advice if (low, high) == (1, end) else []),
        ".",
    )


def _stretches(values: HostArray) -> HostArray:
    """Return where each stretch of equal values starts, and then the end."""
    first = np.empty(len(values) + 1, bool)
    first[0] = first[-1] = True
    np.not_equal(values[1:], values[:-1], out=first[1:-1])
    return first.nonzero()[0]


def _place_seeds(
    of_rows: HostArray, named: HostArray, sizes: HostArray | None
) -> tuple[HostArray, HostArray, HostArray | None]:
    """Return all batch IDs, the offsets of their seeds, and the order that groups the seeds."""
    order, offsets = None, _stretches(named)
    of_seeds = named.take(offsets[:-1])
    if (of_seeds[1:] < of_seeds[:-1]).any():
        order = np.argsort(named if sizes is None else named.repeat(sizes), kind="stable")
        entries = order if sizes is None else np.argsort(named, kind="stable")
        named, sizes = named[entries], None if sizes is None else sizes[entries]
        offsets = _stretches(named)
        of_seeds = named.take(offsets[:-1])
    of_seeds = of_seeds.astype(of_rows.dtype, copy=False)
    if sizes is not None:
        offsets = offsets_of(sizes)[offsets]
    if np.array_equal(of_seeds, of_rows):
        return of_rows, offsets, order
    batch_ids = np.union1d(of_rows, of_seeds)
    counts = np.zeros(len(batch_ids), np.int64)
    counts[batch_ids.searchsorted(of_seeds)] = np.diff(offsets)
    return batch_ids, offsets_of(counts), order


def _row_offsets(runs: Runs, batch_ids: HostArray, num_hops: int, rows: RowPlacement) -> HostArray:
    offsets = np.empty(len(batch_ids) * num_hops + 1, np.int64)
    if len(runs.starts) == len(offsets) - 1:  # no hop is empty
        offsets[:-1], offsets[-1] = runs.starts, rows.count
        return offsets
    offsets[:] = rows.count
    offsets[batch_ids.searchsorted(runs.batch) * num_hops + runs.hop.astype(np.int64)] = runs.starts
    np.minimum.accumulate(offsets[::-1], out=offsets[::-1])
    return offsets

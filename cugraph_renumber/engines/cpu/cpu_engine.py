"""The CPU engine: each step of the contract, as kernels spread over threads."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from cugraph_renumber.core.arrays import offsets_of
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.engines.contract import Engine, Numbering, Runs, Spans, VertexTypes
from cugraph_renumber.engines.cpu import numbering, steps
from cugraph_renumber.engines.cpu.compiling import frozen
from cugraph_renumber.engines.cpu.threads import in_shares, spread, threads_for

ABSENT = frozen(np.empty(0, np.int32))  # a column of zeros, to the kernels
STARTS_AT_ONCE = 1 << 16
MAX_LISTED_RANGES = 16  # with more ID ranges to a type, a binary search is faster than trying each


class CpuEngine(Engine):
    name = "cpu"
    xp = np
    numbers_by_type = True

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads

    def find_runs(self, batch: ndarray | None, hop: ndarray | None, rows: int) -> Runs | None:
        columns = _given(batch), _given(hop)

        def scan(start: int, stop: int) -> list[ndarray] | None:
            parts, start = [np.zeros(int(start == 0), np.int64)], max(start, 1)
            while start < stop:
                starts = np.empty(min(stop - start + steps.COMPARED, STARTS_AT_ONCE), np.int64)
                found, start = steps.find_starts(*columns, start, stop, starts)
                if found == steps.UNSORTED:
                    return None
                parts.append(starts[:found])
            return parts

        shares = self._in_shares(scan, 1 if batch is None and hop is None else rows)
        if None in shares:
            return None
        starts = np.concatenate([part for parts in shares for part in parts])
        batch, hop = (
            np.zeros(len(starts), np.int64) if c is None else c[starts] for c in (batch, hop)
        )
        return Runs(starts, batch, hop)

    def runs_ascend(self, runs: Runs) -> bool:
        return True

    def number(self, major: ndarray, minor: ndarray, seeds: ndarray, spans: Spans) -> Numbering:
        threads = threads_for(len(major) + len(seeds), self.threads)
        return numbering.number(major, minor, seeds, spans, threads)

    def number_by_type(
        self, major: ndarray, minor: ndarray, seeds: ndarray, spans: Spans, typed: VertexTypes
    ) -> Numbering | None:
        if any(len(ranges) > 1 for ranges in typed.schema.node_ranges or ()):
            return None
        threads = threads_for(len(major) + len(seeds), self.threads)
        try:
            return numbering.number(major, minor, seeds, spans, threads, typed)
        except numbering.OutOfRange:
            return None

    def extent(self, column: ndarray) -> tuple[int, int]:
        column = frozen(column)
        shares = self._in_shares(lambda a, b: steps.extent(column[a:b]), len(column))
        return min(low for low, _ in shares), max(high for _, high in shares)

    def group_rows(
        self, batch: ndarray | None, hop: ndarray | None, hops: int
    ) -> tuple[Runs, ndarray]:
        rows = len(_given(hop) if batch is None else batch)
        most_cells = max(rows, 1 << 16)  # of (batch, hop), for a counting sort
        codes, ids = batch, np.zeros(1, np.int64)
        low, high = (0, 0) if batch is None else self.extent(batch)
        if batch is not None and (high - low + 1) * hops <= most_cells and high < 2**63:
            ids = (np.arange(high - low + 1) + low).astype(batch.dtype)
        elif batch is not None:
            low, (codes, ids) = 0, pd.factorize(batch, sort=True)
            if len(ids) * hops > 4 * most_cells:
                return super().group_rows(batch, hop, hops)
        sizes, position = self._counting_sort(_given(codes), _given(hop), low, hops, len(ids), rows)
        cells = np.flatnonzero(sizes)
        return Runs(offsets_of(sizes)[cells], ids[cells // hops], cells % hops), position

    def _counting_sort(
        self, batch: ndarray, hop: ndarray, low: int, hops: int, batches: int, rows: int
    ) -> tuple[ndarray, ndarray]:
        threads = min(threads_for(rows, self.threads), max(4 * rows // (batches * hops), 1))
        shares = [slice(rows * t // threads, rows * (t + 1) // threads) for t in range(threads)]
        position = np.empty(rows, np.int32)
        counts = np.zeros((threads, batches * hops + 32), np.int32)  # threads share no cache line

        def count(t: int) -> None:
            own = shares[t]
            steps.count_cells(batch[own], hop[own], low, hops, position[own], counts[t])

        spread(count, threads)
        sizes = counts.sum(axis=0)
        cursors = (counts.cumsum(axis=0) - counts + offsets_of(sizes)[:-1]).astype(np.int32)
        spread(lambda t: steps.place_cells(position[shares[t]], cursors[t]), threads)
        return sizes, position

    def scatter(self, column: ndarray, position: ndarray) -> ndarray:
        column, out = frozen(column), np.empty(len(column), column.dtype)
        self._in_shares(lambda a, b: steps.scatter(column[a:b], position[a:b], out), len(out))
        return out

    def gather(self, column: ndarray, position: ndarray) -> ndarray:
        column, out = frozen(column), np.empty(len(position), column.dtype)
        self._in_shares(lambda a, b: steps.gather(column, position[a:b], out[a:b]), len(out))
        return out

    def rank_segments(self, keys: ndarray, offsets: ndarray) -> ndarray:
        keys, place = frozen(keys), np.empty(len(keys), np.int32)

        def rank(first: int, last: int) -> None:
            own = offsets[first : last + 1]
            longest = int(np.diff(own).max())
            spare = np.empty(2 * longest, keys.dtype), np.empty(2 * longest, np.int32)
            ends = np.empty(2**steps.DIGIT_BITS + 1, np.int32)
            stack = np.empty(2 * (longest // steps.SHORT + 2), np.int64)
            steps.rank_segments(keys, own, place, *spare, ends, stack)

        self._by_segments(rank, offsets)
        return place

    def relabel(self, local: ndarray, offsets: ndarray, table: ndarray, starts: ndarray) -> None:
        offsets = frozen(offsets)
        self._in_shares(lambda a, b: steps.relabel(local, offsets, table, starts, a, b), len(local))

    def pack(
        self, ids: ndarray, kinds: ndarray, tags: ndarray, bits: int, dtype: Any
    ) -> ndarray | None:
        ids, kinds, tags = frozen(ids), frozen(kinds), tags.astype(np.int64)
        out = np.empty(len(ids), dtype)
        fits = self._in_shares(
            lambda a, b: steps.pack(ids[a:b], kinds[a:b], tags, bits, out[a:b]), len(ids)
        )
        return out if all(fits) else None

    def first_mistyped(
        self, ids: ndarray, kinds: ndarray, types: ndarray, schema: Schema
    ) -> int | None:
        by_type = schema.node_ranges or ()
        listed = max(map(len, by_type))
        if listed > MAX_LISTED_RANGES:
            return super().first_mistyped(ids, kinds, types, schema)
        padded = [[*ranges, *[(0, 0)] * (listed + 1 - len(ranges))] for ranges in by_type]
        bounds = np.array(padded, np.uint64)[types, :listed]
        lows, sizes = bounds[..., 0].copy(), np.ascontiguousarray(bounds[..., 1] - bounds[..., 0])
        ids, kinds = frozen(ids), frozen(kinds)

        def check(start: int, stop: int) -> int | None:
            row = steps.first_outside(ids[start:stop], kinds[start:stop], lows, sizes)
            return None if row < 0 else start + row

        return next((row for row in self._in_shares(check, len(ids)) if row is not None), None)

    def split_types(
        self, keys: ndarray, counts: ndarray, types: int, bits: int, dtype: Any
    ) -> tuple[ndarray, ndarray, ndarray]:
        new_ids, ids = np.empty(len(keys), np.int32), np.empty(len(keys), dtype)
        by_type = np.empty((len(counts), types, counts.shape[1]), np.int64)
        starts = offsets_of(counts.sum(axis=1))

        def split(first: int, last: int) -> None:
            own, cursors = slice(first, last), np.empty(types + 16, np.int64)[8:-8]
            steps.split_types(
                keys, starts[own], counts[own], bits, new_ids, ids, by_type[own], cursors
            )

        self._by_segments(split, starts)
        return new_ids, ids, by_type

    def _in_shares(self, work: Callable[[int, int], Any], rows: int) -> list[Any]:
        return in_shares(work, rows, threads_for(rows, self.threads))

    def _by_segments(self, work: Callable[[int, int], None], offsets: ndarray) -> None:
        """Call `work(first, last)` on shares of the segments that are about equally long."""
        total = int(offsets[-1])
        threads = threads_for(total, self.threads)
        inner = offsets.searchsorted(np.arange(1, threads) * total // threads).tolist()
        cuts = sorted({0, *inner, len(offsets) - 1})
        spread(lambda t: work(cuts[t], cuts[t + 1]), len(cuts) - 1)


def _given(column: ndarray | None) -> ndarray:
    return ABSENT if column is None else frozen(column)

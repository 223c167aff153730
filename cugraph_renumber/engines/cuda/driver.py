"""The CUDA engine's host side: what is allocated and launched, and when the host waits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cugraph_renumber.core import limits, runtime
from cugraph_renumber.core.arrays import Array, HostArray, offsets_of, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.engines.contract import Engine, Numbering, Runs, Spans
from cugraph_renumber.engines.cuda import (
    large_batches,
    launching,
    run_kernels,
    small_batches,
    waves,
)
from cugraph_renumber.engines.cuda.large_batches import Tiles, Wave
from cugraph_renumber.engines.cuda.primitives import (
    THREADS,
    TILE,
    TILE_BITS,
    TILE_WORDS,
    Bitmap,
    DeviceSpans,
    KeyColumns,
    count_tiles,
)


class CudaEngine(Engine):
    name = "cuda"
    small_batch = small_batches.POSITIONS  # the most keys of a batch that one block numbers
    expected_runs = 1024  # so many runs come to the host with their count, in one copy
    sortable_runs = 2**16  # with more runs out of order, it is quicker to sort the rows

    def __init__(self) -> None:
        runtime.require_gpu()
        self.xp = runtime.array_module()
        self.scratch_bytes = waves.scratch_budget()

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        except MemoryError as error:  # CuPy's and RMM's are both of this class
            raise RenumberError(
                f"The CUDA engine ran out of memory ({error}). Lower its scratch budget, now "
                f"{waves.SCRATCH_VARIABLE}={self.scratch_bytes / 2**20:g} in the environment; "
                "renumber fewer batches at a time, or use smaller dask partitions; or, since a "
                "batch is never split, sample smaller batches."
            ) from error

    def find_runs(self, batch: Array | None, hop: Array | None, rows: int) -> Runs | None:
        given = [self.xp.ascontiguousarray(column) for column in (batch, hop) if column is not None]
        zeros = np.zeros(1, np.int64)
        if not given:
            return Runs(zeros, zeros.copy(), zeros.copy())
        # A single column can stand for both.
        columns = run_kernels.RunColumns(rows, *_signed(given[0]), *_signed(given[-1]))
        tiles, room = -(-rows // TILE), min(rows, self.expected_runs)
        starts, spare = self._bitmap(tiles, spare=1 + run_kernels.HEADER + 3 * room)
        descends = spare[:1]
        launching.launch(run_kernels.mark_runs, tiles, THREADS, columns, starts, descends)
        self._count_bits(starts, 0, tiles)

        def fetch(room: int, out: Array) -> tuple[HostArray, HostArray]:
            for_each(run_kernels.list_runs, -(-rows // 32), columns, starts, descends, room, out)
            out = to_host(out)
            return out[: run_kernels.HEADER], out[run_kernels.HEADER :].reshape(3, room)

        (count, out_of_order), runs = fetch(room, spare[1:])
        if out_of_order and count > self.sortable_runs:
            return None
        if count > room:
            room = int(count)
            _, runs = fetch(room, self.xp.empty(run_kernels.HEADER + 3 * room, dtype=np.int64))
        return Runs(
            runs[0, :count],
            zeros.repeat(count) if batch is None else runs[1, :count].astype(batch.dtype),
            zeros.repeat(count) if hop is None else runs[2, :count].astype(hop.dtype),
        )

    def number(self, major: Array, minor: Array, seeds: Array, spans: Spans) -> Numbering:
        xp, batches, each = self.xp, len(spans.seed_offsets) - 1, 2 * spans.num_hops + 1
        offsets = xp.asarray(spans.row_offsets), xp.asarray(spans.seed_offsets)
        layout, keys = (
            DeviceSpans(batches, spans.num_hops, *offsets),
            KeyColumns(seeds, major, minor),
        )
        ids = KeyColumns(*(xp.empty(len(column), dtype=np.int32) for column in keys))
        counts = xp.zeros(1 + batches * each, dtype=np.int64)
        large = np.diff(2 * spans.batch_rows + spans.seed_offsets) > self.small_batch
        any_small, any_large = not large.all(), large.any()
        small = batches, small_batches.THREADS, layout, self.small_batch, keys, ids
        if any_small:
            launching.launch(small_batches.number_small, *small, counts)
        if any_large:
            tiles, firsts = self._number_large(spans, large, layout, keys, ids, counts)
        starts = xp.cumsum(counts)
        counts = to_host(counts)[1:]
        limits.check_map(size := int(counts.sum()))
        vertices = xp.empty(size, dtype=major.dtype)
        if any_small:
            launching.launch(small_batches.map_small, *small, starts, vertices)
        if any_large:
            count = len(tiles.origin)
            written = count, each, tiles, keys, firsts, starts, vertices
            launching.launch(large_batches.write_map, count, THREADS, *written)
        return Numbering(ids.major, ids.minor, ids.seeds, vertices, counts.reshape(batches, each))

    def _number_large(
        self,
        spans: Spans,
        large: HostArray,
        layout: DeviceSpans,
        keys: KeyColumns,
        ids: KeyColumns,
        counts: Array,
    ) -> tuple[Tiles, Bitmap]:
        """Queue the `large` batches' IDs and counts, wave by wave. The host never waits."""
        span_tiles = _tile_offsets(spans, large)
        batch_tiles, count = span_tiles[:: 2 * spans.num_hops + 1], int(span_tiles[-1])
        fields = self.xp.empty((len(Tiles._fields), count), dtype=np.int64)
        tiles, (firsts, _) = Tiles(*fields), self._bitmap(count)
        for_each(large_batches.describe_tiles, count, layout, self.xp.asarray(span_tiles), tiles)
        slots = large_batches.slots_before(spans.batch_rows, spans.seed_offsets)
        cuts = [
            (int(batch_tiles[first]), int(batch_tiles[last]), int(slots[first]), int(slots[last]))
            for first, last in waves.cut_waves(slots, self.scratch_bytes // 4)
            if batch_tiles[first] < batch_tiles[last]
        ]
        table = self.xp.empty(max(high - low for *_, low, high in cuts), dtype=np.int32)
        for first, last, low, high in cuts:
            table[: high - low] = large_batches.EMPTY
            wave = last - first, THREADS, Wave(first, last, low, table), tiles
            launching.launch(large_batches.insert, *wave, keys, ids, firsts)
            self._count_bits(firsts, first, last)
            launching.launch(large_batches.write_ids, *wave, ids, firsts, counts)
        return tiles, firsts

    def _bitmap(self, tiles: int, spare: int = 0) -> tuple[Bitmap, Array]:
        """Return an empty bitmap and `spare` zeros. Without a pool, each allocation is slow."""
        words, ends = tiles * TILE_WORDS, tiles * (TILE_WORDS + 1) + 1
        memory = self.xp.zeros(ends + spare, dtype=np.int64)
        return Bitmap(memory[:words], memory[words:ends]), memory[ends:]

    def _count_bits(self, bitmap: Bitmap, first: int, last: int) -> None:
        """Make `rank` work for these tiles, as it already does for those before them."""
        for_each(count_tiles, last - first, first, last, bitmap)
        ends = bitmap.ends[first : last + 1]
        self.xp.cumsum(ends, out=ends)


def for_each(kernel: launching.Kernel, items: int, *args: Any) -> None:
    """Launch a thread for each of `items`."""
    launching.launch(kernel, -(-items // THREADS), THREADS, *args)


def _tile_offsets(spans: Spans, large: HostArray) -> HostArray:
    """Return where each span's tiles start. Only the `large` batches have any."""
    keys = np.empty((len(large), 2 * spans.num_hops + 1), np.int64)
    keys[:, 0] = np.diff(spans.seed_offsets)
    keys[:, 1::2] = keys[:, 2::2] = np.diff(spans.row_offsets).reshape(len(large), -1)
    return offsets_of((keys + (TILE - 1) >> TILE_BITS) * large[:, None])


def _signed(column: Array) -> tuple[Array, int]:
    """Return a signed view, and what to XOR its values with for them to order as the column's."""
    return column.view(f"i{column.dtype.itemsize}"), -(2**63) if column.dtype.kind == "u" else 0

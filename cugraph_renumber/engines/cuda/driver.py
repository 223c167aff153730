"""The CUDA engine's host side: what is allocated and launched, and when the host waits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cugraph_renumber.core import limits, runtime
from cugraph_renumber.core.arrays import Array, HostArray, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.engines.contract import Engine, Numbering, Runs, Spans
from cugraph_renumber.engines.cuda import kernels, launching, waves

Columns = tuple[Array, Array, Array]  # majors, minors and seeds


class CudaEngine(Engine):
    name = "cuda"
    block = 256  # threads in a block
    expected_runs = 2**16  # so many runs come to the host with their count, in one copy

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
        columns = given[0], given[-1]  # a single column can stand for both
        count, descends, found = self._scan_runs(*columns, min(rows, self.expected_runs))
        if count > len(found):
            if descends:
                return None
            _, _, found = self._scan_runs(*columns, count)
        starts, of_batch, of_hop = found[np.argsort(found[:count, 0], kind="stable")].T
        return Runs(
            starts.copy(),
            zeros.repeat(count) if batch is None else of_batch.astype(batch.dtype),
            zeros.repeat(count) if hop is None else of_hop.astype(hop.dtype),
        )

    def number(self, major: Array, minor: Array, seeds: Array, spans: Spans) -> Numbering:
        xp, hops, batch_rows = self.xp, spans.num_hops, spans.batch_rows
        starts = 2 * batch_rows + spans.seed_offsets
        cuts = waves.cut_waves(starts, self.scratch_bytes // waves.bytes_per_position(major.dtype))
        largest = max(int(starts[last] - starts[first]) for first, last in cuts)
        scratch = waves.allocate_scratch(xp, largest, major.dtype)
        ids = [xp.empty(len(keys), dtype=np.int32) for keys in (major, minor, seeds)]
        counts = np.zeros((len(starts) - 1, 2 * hops + 1), np.int64)
        maps, total = [], 0
        for first, last in cuts:
            rows = slice(int(batch_rows[first]), int(batch_rows[last]))
            own = slice(int(spans.seed_offsets[first]), int(spans.seed_offsets[last]))
            row_offsets = self._upload(spans.row_offsets[first * hops : last * hops + 1])
            seed_offsets = self._upload(spans.seed_offsets[first : last + 1])
            layout = last - first, hops, row_offsets, seed_offsets
            keys = major[rows], minor[rows], seeds[own]
            counts[first:last] = self._rank(layout, starts[first : last + 1], keys, scratch)
            size = int(counts[first:last].sum())
            total += size
            limits.check_map(total)
            maps.append(xp.empty(size, dtype=major.dtype))
            ranked = scratch.slots, scratch.ranks, scratch.keys
            written = ids[0][rows], ids[1][rows], ids[2][own], maps[-1]
            self._launch(kernels.write_ids, max(map(len, keys)), *layout, *ranked, *written)
        del scratch, ranked  # joining the maps can reuse the memory
        vertices = maps[0] if len(maps) == 1 else xp.concatenate(maps)
        return Numbering(ids[0], ids[1], ids[2], vertices, counts)

    def _rank(
        self, layout: tuple[Any, ...], starts: HostArray, keys: Columns, scratch: waves.Scratch
    ) -> HostArray:
        """Find and rank one wave's first appearances in `scratch`. Return each span's count."""
        (batches, hops), positions = layout[:2], int(starts[-1] - starts[0])
        table, slots, flags = scratch.slot_pairs.view(np.int32), scratch.slots, scratch.flags
        items = max(map(len, keys))
        self._launch(kernels.lay_out, items, *layout, *keys, scratch.keys, scratch.slot_pairs)
        batch_starts = self._upload(starts)
        self._launch(kernels.insert, positions, batches, batch_starts, scratch.keys, table, slots)
        self._launch(kernels.flag_firsts, positions, batches, batch_starts, table, slots, flags)
        self.xp.cumsum(flags[: positions + 1], dtype=np.int32, out=scratch.ranks[: positions + 1])
        counts = self.xp.empty((batches, 2 * hops + 1), dtype=np.int32)
        self._launch(kernels.count_spans, batches, *layout, scratch.ranks, counts)
        return to_host(counts)

    def _scan_runs(self, batch: Array, hop: Array, room: int) -> tuple[int, bool, HostArray]:
        """Return the number of runs, whether any descends, and `room` entries for them."""
        found = self.xp.zeros((room + 1, 3), dtype=np.int64)
        rows = len(batch)
        self._launch(kernels.find_runs, rows, rows, *_signed(batch), *_signed(hop), room, found)
        found = to_host(found)
        return int(found[0, 0]), bool(found[0, 1]), found[1:]

    def _upload(self, offsets: HostArray) -> Array:
        """Return a wave's part of some offsets on the device, counted from its own start."""
        return self.xp.asarray((offsets - offsets[0]).astype(np.int32))

    def _launch(self, kernel: Any, items: int, *args: Any) -> None:
        launching.launch(kernel, items, self.block, *args)


def _signed(column: Array) -> tuple[Array, int]:
    """Return a signed view, and what to XOR its values with for them to order as the column's."""
    return column.view(f"i{column.dtype.itemsize}"), -(2**63) if column.dtype.kind == "u" else 0

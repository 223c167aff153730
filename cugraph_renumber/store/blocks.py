"""Blocks: runs of whole batches that are written as one row group, and read together."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cugraph_renumber.core.arrays import HostArray, offsets_of
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import File, damaged, missing

BLOCK_SIZE = 2**16  # edges and vertices: enough to hide the cost of a read, and little more
ROW_GROUP_LIMIT = 2**22


def cut_blocks(edges: HostArray, vertices: HostArray) -> HostArray:
    """Return the batch at which each block starts, then the number of batches."""
    sizes = edges + vertices + 1
    window = offsets_of(sizes)[:-1] // BLOCK_SIZE
    starts = (np.diff(window, prepend=-1) > 0) | (sizes >= BLOCK_SIZE)
    return np.append(np.flatnonzero(starts), len(sizes))


def write_file(folder: Folder, name: str, schema: pa.Schema, blocks: Iterable[pa.Table]) -> File:
    """Write each block as a row group."""
    # Local IDs, hops and batch IDs are small or nearly sorted, so delta packing is both smaller
    # and several times cheaper than the default of a dictionary and Snappy.
    packed = [f.name for f in schema if pa.types.is_integer(f.type) and "." not in f.name]
    texts = [f.name for f in schema if f.type == pa.large_string() or f.name == "vertex_type"]
    rows = 0
    with folder.create(name) as file:
        with pq.ParquetWriter(
            file,
            schema,
            use_dictionary=[name for name in texts if name not in packed],
            column_encoding=dict.fromkeys(packed, "DELTA_BINARY_PACKED"),
            compression={f.name: "none" if f.name in packed else "snappy" for f in schema},
            write_statistics=[f.name for f in schema if "batch" in f.name.lower()],
            write_page_checksum=True,
            write_batch_size=2**14,
        ) as writer:
            for block in blocks:
                if len(block):
                    writer.write_table(block, row_group_size=ROW_GROUP_LIMIT)
                    rows += len(block)
        size = file.tell()
    return File(name, size, rows)


def slices(offsets: HostArray, cuts: HostArray) -> list[slice]:
    """Return the rows of each block, given those at which each batch starts."""
    return [slice(*pair) for pair in pairwise(offsets[cuts].tolist())]


class RowReader:
    """Reads ranges of rows from one file. Keeps its footer, but never keeps it open."""

    def __init__(self, folder: Folder, file: File) -> None:
        self._folder, self._file = folder, file
        self._footer: tuple[Any, HostArray] | None = None
        self._whole: pa.Table | None = None

    def read_small(self) -> pa.Table:
        """Return the whole file, and keep it."""
        if self._whole is None:
            self._whole = self.read()
        return self._whole

    def read(self, rows: slice | None = None, columns: list[str] | None = None) -> pa.Table:
        start, stop = (0, self._file.rows) if rows is None else (rows.start, rows.stop)
        try:
            with self._folder.open(self._file.path) as file:
                return self._read(file, start, stop, columns)
        except FileNotFoundError:
            raise missing(self._folder, self._file) from None
        except (pa.ArrowException, OSError, ValueError) as error:
            if isinstance(error, MemoryError | PermissionError | ConnectionError | TimeoutError):
                raise
            raise damaged(self._folder, self._file.path, str(error).strip()) from error

    def _read(self, file: Any, start: int, stop: int, columns: list[str] | None) -> pa.Table:
        metadata, offsets = self._footer = self._footer or self._read_footer(file)
        first = max(int(offsets.searchsorted(start, "right")) - 1, 0)
        groups = range(first, int(offsets.searchsorted(stop)))
        # No threads: DataLoader workers are forked, and there is one to a core already.
        reader = pq.ParquetFile(
            file, metadata=metadata, pre_buffer=False, page_checksum_verification=True
        )
        table = reader.read_row_groups(groups, columns, use_threads=False)
        table = table.slice(start - int(offsets[first]), stop - start)
        if len(table) != stop - start or (columns and table.column_names != columns):
            raise ValueError("it does not have the rows and columns that the manifest lists")
        return table

    def _read_footer(self, file: Any) -> tuple[Any, HostArray]:
        metadata = pq.read_metadata(file)
        sizes = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
        if sum(sizes) != self._file.rows:
            raise ValueError(f"it has {sum(sizes):,} rows, not {self._file.rows:,}")
        return metadata, offsets_of(np.array(sizes, np.int64))

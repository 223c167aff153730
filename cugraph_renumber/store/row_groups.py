"""The Parquet files. A row group of each table holds the same run of whole batches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from cugraph_renumber.core.arrays import HostArray, offsets_of
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.schema import graph_types
from cugraph_renumber.frames import Coded, ids_to_arrow, read_host
from cugraph_renumber.store.committed import RESULT
from cugraph_renumber.store.drafts import Draft, StagedFile
from cugraph_renumber.store.dtypes import take_rows, whole
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import File, Manifest, damaged

GROUP_SIZE = 2**16  # edges and vertices: enough to hide the cost of a read, and little more
ROW_GROUP_LIMIT = 2**22  # a batch with more rows than this takes several
_PATH_KEY = b"cugraph_renumber.path"  # in a footer, so that a file cannot pass for another
_BATCH_COLUMNS = ["batch_id", "part", "seeds", "edges_per_hop", "nodes_per_hop"]


def cut_groups(sizes: HostArray) -> HostArray:
    """Return the batch at which each row group starts, then the number of batches."""
    window = offsets_of(sizes)[:-1] // GROUP_SIZE
    starts = (np.diff(window, prepend=-1) > 0) | (sizes >= GROUP_SIZE)
    return np.append(np.flatnonzero(starts), len(sizes))


def write_file(
    draft: Draft, table: str, part: int, schema: pa.Schema, groups: Iterable[pa.Table]
) -> tuple[File, StagedFile]:
    """Stage a part's file of one table, with these row groups."""
    name = f"{table}/part-{part:05}.parquet"
    # Local IDs, hops and batch IDs are small or nearly sorted, so delta packing is both smaller
    # and several times cheaper than the default of a dictionary and Snappy.
    packed = [f.name for f in schema if pa.types.is_integer(f.type) and "." not in f.name]
    texts = [f.name for f in schema if f.type == pa.large_string() or f.name == "vertex_type"]
    rows = 0

    def write(file: Any) -> None:
        nonlocal rows
        with pq.ParquetWriter(
            file,
            schema.with_metadata({_PATH_KEY: draft.final_path(name)}),
            use_dictionary=[name for name in texts if name not in packed],
            column_encoding=dict.fromkeys(packed, "DELTA_BINARY_PACKED"),
            compression={f.name: "none" if f.name in packed else "snappy" for f in schema},
            write_statistics=[f.name for f in schema if "batch" in f.name.lower()],
            write_page_checksum=True,
            write_batch_size=2**14,
        ) as writer:
            for group in groups:
                if len(group):
                    writer.write_table(group, row_group_size=ROW_GROUP_LIMIT)
                    rows += len(group)

    staged = draft.stage(name, write)
    return File(staged.path, staged.bytes, rows), staged


class RowReader:
    """Reads rows from one file. Keeps its footer, but never keeps it open."""

    def __init__(self, folder: Folder, file: File) -> None:
        self.folder, self.file = folder, file

    @cached_property
    def whole(self) -> pa.Table:
        """All of a small file."""
        return self.read(range(self.file.rows))

    @property
    def knows_its_path(self) -> bool:
        """Whether the footer vouches for the file. Those of release 0.1.0 do not."""
        return _PATH_KEY in (self._footer[0].metadata or {})

    def read(self, rows: range | HostArray, columns: list[str] | None = None) -> pa.Table:
        """Return ascending rows, decoding each row group that has any of them once."""
        metadata, offsets = self._footer
        if isinstance(rows, range):
            bounds = offsets.clip(rows.start, rows.stop) - rows.start
        else:
            bounds = rows.searchsorted(offsets)
        tables = []
        with self._opened() as file:
            # No threads of Arrow's: loaders have their own, or are forked.
            reader = pq.ParquetFile(
                file, metadata=metadata, pre_buffer=False, page_checksum_verification=True
            )
            for group in np.flatnonzero(np.diff(bounds)).tolist():
                table = reader.read_row_group(group, columns, use_threads=False)
                start, stop = offsets[group : group + 2].tolist()
                if len(table) != stop - start or (columns and table.column_names != columns):
                    raise ValueError("it lacks rows or columns that the manifest lists")
                own = rows[bounds[group] : bounds[group + 1]]
                if isinstance(own, range):
                    tables.append(table[own.start - start : own.stop - start])
                else:
                    tables.append(take_rows(table, own - start))
            if not tables:  # Arrow 18 cannot read a file without row groups
                return reader.schema_arrow.empty_table().select(
                    columns or reader.schema_arrow.names
                )
            return pa.concat_tables(tables)

    @cached_property
    def _footer(self) -> tuple[Any, HostArray]:
        with self._opened() as file:
            metadata = pq.read_metadata(file)
            sizes = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
            if sum(sizes) != self.file.rows:
                raise ValueError(f"it has {sum(sizes):,} rows, not {self.file.rows:,}")
            written_as = (metadata.metadata or {}).get(_PATH_KEY, self.file.path.encode()).decode()
            if written_as != self.file.path:
                raise ValueError(f"it is another file, which was written as {written_as!r}")
        return metadata, offsets_of(np.array(sizes, np.int64))

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        """Open the file, and report what goes wrong with its bytes as damage."""
        folder, name = self.folder, self.file.path
        with folder.reaching(name):
            system, path = folder.cached(name)
            local = isinstance(system, LocalFileSystem)
            try:
                # Arrow reads its own files without the GIL.
                with pa.OSFile(path) if local else system.open(path, "rb") as file:
                    yield file
            except FileNotFoundError:
                raise RESULT.missing(folder, name) from None
            except (MemoryError, PermissionError, ConnectionError, TimeoutError):
                raise
            except (pa.ArrowException, OSError, ValueError) as error:
                raise damaged(folder, name, str(error).strip()) from error


@dataclass(frozen=True)
class BatchCounts:
    """The `batches` table: a row for each batch, with its part and its counts."""

    ids: HostArray  # ascending
    part: HostArray  # positions in the manifest's parts
    seeds: HostArray
    edges_per_hop: HostArray  # (batches, num_hops)
    nodes_per_hop: HostArray  # (batches, vertex types, num_hops + 1)

    def take(self, rows: HostArray) -> BatchCounts:
        return BatchCounts(*(array[rows] for array in vars(self).values()))

    def rows(self) -> dict[str, HostArray]:
        """Return each batch's rows, by table."""
        return {
            "edges": self.edges_per_hop.sum(axis=1),
            "renumber_map": self.nodes_per_hop.sum(axis=(1, 2)),
            "seeds": self.seeds,
        }

    def to_arrow(self) -> pa.Table:
        counts = [_lists(self.edges_per_hop), _lists(self.nodes_per_hop)]
        return pa.table([ids_to_arrow(self.ids), self.part, self.seeds, *counts], _BATCH_COLUMNS)


def batch_sizes(edges_per_hop: HostArray, nodes_per_hop: HostArray) -> HostArray:
    """Return the size of each batch, by which row groups are cut and memory is bounded."""
    return edges_per_hop.sum(axis=1) + nodes_per_hop.sum(axis=(1, 2)) + 1


def read_batch_counts(folder: Folder, manifest: Manifest) -> BatchCounts:
    """Read the table, and check it against the manifest."""
    table = RowReader(folder, manifest.batches).read(range(manifest.batches.rows), _BATCH_COLUMNS)
    hops, count = manifest.num_hops, len(table)
    types = graph_types(manifest.options.schema).num_vertex_types
    try:
        ids = read_host(table["batch_id"], "its batch_id")
        ids = ids.decode() if isinstance(ids, Coded) else ids
        part, seeds = (table[name].to_numpy() for name in ("part", "seeds"))
        edges, nodes = (whole(table[name]).flatten().to_numpy() for name in _BATCH_COLUMNS[3:])
        batches = BatchCounts(
            ids, part, seeds, edges.reshape(count, hops), nodes.reshape(count, types, hops + 1)
        )
        _check(batches, manifest)
    except (pa.ArrowException, AttributeError, TypeError, ValueError) as error:
        raise damaged(folder, manifest.batches.path, error) from error
    return batches


def _check(batches: BatchCounts, manifest: Manifest) -> None:
    if (batches.ids[1:] <= batches.ids[:-1]).any():
        raise ValueError("its batch IDs do not ascend")
    for table, sizes in batches.rows().items():
        listed = [part.files[table].rows if table in part.files else 0 for part in manifest.parts]
        if np.bincount(batches.part, sizes, len(listed)).tolist() != listed:
            raise ValueError(f"its counts do not add up to the rows of {table}")


def _lists(counts: HostArray) -> pa.Array:
    width = int(np.prod(counts.shape[1:]))
    offsets = np.arange(len(counts) + 1) * width
    return pa.LargeListArray.from_arrays(offsets, counts.ravel().astype(np.int64, copy=False))

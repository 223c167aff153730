"""A stored result, read as it is used."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from html import escape
from typing import Any

import numpy as np
import pyarrow as pa

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import HostArray, invert, offsets_of
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import RenumberError, check_choice, public_call
from cugraph_renumber.core.options import Device, EngineName, Major, Order
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.engines import pick_engine
from cugraph_renumber.results.batch import Batch
from cugraph_renumber.results.construct import index_rows
from cugraph_renumber.results.display import counted
from cugraph_renumber.results.result import RenumberResult, Transform
from cugraph_renumber.results.tables import Tables
from cugraph_renumber.store.decoding import Excerpt, PartReader, concat_excerpts
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import Manifest, check_files, damaged, read_manifest
from cugraph_renumber.store.row_groups import BatchCounts, RowReader, batch_sizes, read_batch_counts

CACHED_ROWS = 2**23  # edges and vertices of the batches that a process keeps
CACHED_FOOTERS = 512
_MISFITS = (
    pa.ArrowException,
    ArithmeticError,
    AttributeError,
    LookupError,
    NotImplementedError,
    TypeError,
    ValueError,
)


@public_call
def read_parquet(
    path: str | os.PathLike[str],
    *,
    device: Device = "cpu",
    storage_options: Mapping[str, Any] | None = None,
) -> RenumberResult:
    """Open a result that `to_parquet` stored. Batches are read when they are asked for.

    Args:
        path: A directory, or an fsspec URL of one.
        device: "cpu", or "cuda" for cuDF frames and CuPy arrays.
        storage_options: For the fsspec file system.

    Raises:
        RenumberError: If the result is incomplete, damaged, or in a newer format.
    """
    check_choice("device", device, ("cpu", "cuda"))
    folder = Folder.at(path, storage_options)
    manifest = read_manifest(folder)
    check_files(folder, manifest)
    pick_engine(None, on_device=device == "cuda")  # raises if there is no GPU
    return StoredResult(folder, manifest, device == "cuda", (), manifest.options.schema)


read_parquet.__module__ = "cugraph_renumber"  # the name that pickles hold


class StoredResult(RenumberResult):
    """Indexing and iteration read a row group of batches at a time. `edges` and the like read all.

    It holds no open file, thread or lock, so it can be used after a fork. It pickles as the call
    that opens it again.
    """

    def __init__(
        self,
        folder: Folder,
        manifest: Manifest,
        on_device: bool,
        transforms: tuple[Transform, ...],
        schema: Schema | None,
        made_by: tuple[Any, ...] | None = None,
    ) -> None:
        self._folder, self._manifest, self._on_device = folder, manifest, on_device
        self._transforms, self._schema, self._made_by = transforms, schema, made_by
        self._open = lru_cache(CACHED_FOOTERS)(partial(RowReader, folder))
        self._readers: dict[int, PartReader] = {}
        self._groups: OrderedDict[tuple[int, int], Tables] = OrderedDict()

    @property
    def batch_ids(self) -> HostArray:
        return self._batches.ids.copy()

    @property
    def vertex_offsets(self) -> HostArray:
        if self._transforms:
            return super().vertex_offsets
        return offsets_of(self._batches.nodes_per_hop.sum(axis=2))

    @property
    def num_hops(self) -> int:
        return self._manifest.num_hops

    @property
    def major(self) -> Major:
        return self._manifest.options.major

    @property
    def order(self) -> Order:
        return self._manifest.options.order

    @property
    def schema(self) -> Schema | None:
        return self._schema

    @property
    def engine(self) -> EngineName | None:
        return self._manifest.engine

    def __len__(self) -> int:
        return self._manifest.counts.batches

    def __repr__(self) -> str:
        return f"<RenumberResult: {self._summary()}>"

    def _repr_html_(self) -> str:
        return f"<div><p><b>RenumberResult</b>: {escape(self._summary())}</p></div>"

    def __reduce__(self) -> tuple[Any, ...]:
        folder = self._folder
        device: Device = "cuda" if self._on_device else "cpu"
        if self._transforms:
            state = folder, self._manifest, self._on_device, self._transforms, self._schema
            return self._made_by or (StoredResult, state)
        again = partial(read_parquet, device=device, storage_options=folder.storage_options)
        return again, (folder.url,), {"write_id": self._manifest.write_id}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["write_id"] != self._manifest.write_id:
            raise RenumberError(
                f"{self._folder.url} was overwritten after this result was opened; open it again."
            )

    def _transformed(
        self, function: Transform, schema: Schema | None, made_by: tuple[Any, ...]
    ) -> StoredResult:
        state = self._folder, self._manifest, self._on_device
        return StoredResult(*state, (*self._transforms, function), schema, made_by)

    def _parts(self) -> Iterator[tuple[RenumberResult, HostArray | None]]:
        for number in range(len(self._manifest.parts)):
            with self._checked():
                part = self._read_part(number)
                result = RenumberResult(self._indexed(part))
            yield result, part.row_keys

    def _schedule(self, order: HostArray) -> Iterator[Callable[[], Batch]]:
        """A shuffled order would decode a row group again for each of its batches, once the cache
        cannot hold them all. So the order is cut into stretches of the cache's size, and the small
        batches of a stretch are picked out in one pass over their row groups.
        """
        sizes = batch_sizes(self._batches.edges_per_hop, self._batches.nodes_per_hop)
        if sizes.sum() <= CACHED_ROWS:
            yield from (partial(self._batch_at, index) for index in order.tolist())
            return
        stretch = offsets_of(sizes[order])[:-1] // CACHED_ROWS
        for indices in np.split(order, np.flatnonzero(np.diff(stretch)) + 1):
            yield from self._picked(indices)

    def _picked(self, indices: HostArray) -> Iterator[Callable[[], Batch]]:
        small: dict[int, Callable[[], Batch]] = {}
        parts, places = self._batches.part, self._places[1]
        wanted = np.unique(indices)
        for number in np.unique(parts[wanted]).tolist():
            own = wanted[parts[wanted] == number]
            cuts = np.array(self._reader(number).cuts)
            own = own[np.diff(cuts)[cuts.searchsorted(places[own], "right") - 1] > 1]
            if len(own):
                tables = self._read(number, places[own], for_export=True)
                small |= {i: partial(Batch, tables, at) for at, i in enumerate(own.tolist())}
        for index in indices.tolist():
            yield small.get(index) or partial(self._alone, index)

    def _alone(self, index: int) -> Batch:
        """Read a batch that is a whole row group, and do not keep it."""
        number, picks = self._batches.part.item(index), self._places[1][[index]]
        return Batch(self._read(number, picks, for_export=True), 0)

    def _size(self) -> int:
        return self._manifest.counts.edges + self._manifest.counts.vertices

    def _read_all(self) -> Tables:
        counts = self._manifest.counts
        if max(counts.edges, counts.vertices) > limits.MAX_ROWS:
            raise RenumberError(
                f"{self._folder.url} has {counts.edges:,} edges and {counts.vertices:,} vertices, "
                f"over the limit of {limits.MAX_ROWS:,} rows in one frame. Iterate over it."
            )
        with self._checked():
            parts = [self._read_part(number) for number in range(len(self._manifest.parts))]
            return self._indexed(concat_excerpts(parts))

    def _batch_at(self, index: int) -> Batch:
        number, place = self._batches.part.item(index), self._places[1].item(index)
        cuts = self._reader(number).cuts
        group = bisect_right(cuts, place) - 1
        return Batch(self._group(number, cuts[group], cuts[group + 1]), place - cuts[group])

    @cached_property
    def _batches(self) -> BatchCounts:
        return read_batch_counts(self._folder, self._manifest)

    @cached_property
    def _places(self) -> tuple[list[HostArray], HostArray]:
        """The batches of each part, and each batch's place among those of its part."""
        part = self._batches.part
        order = np.argsort(part, kind="stable")
        starts = offsets_of(np.bincount(part, minlength=len(self._manifest.parts)))
        return np.split(order, starts[1:-1]), invert(order) - starts[part]

    def _reader(self, number: int) -> PartReader:
        if number not in self._readers:
            batches = self._batches.take(self._places[0][number])
            with self._checked():
                self._readers[number] = PartReader(self._manifest, number, batches, self._open)
        return self._readers[number]

    def _read_part(self, number: int) -> Excerpt:
        reader = self._reader(number)
        return reader.read(np.arange(reader.cuts[-1]), in_input_order=True)

    def _read(self, number: int, picks: HostArray, for_export: bool = False) -> Tables:
        reader = self._reader(number)
        with self._checked():
            return self._indexed((reader.read_for_export if for_export else reader.read)(picks))

    def _group(self, number: int, first: int, last: int) -> Tables:
        """Return a row group, keeping those used last. Threads may at worst read one twice."""
        groups, key = self._groups, (number, first)
        tables = groups.pop(key, None)
        if tables is None:
            tables = self._read(number, np.arange(first, last))
            held = sum(map(_rows_held, [tables, *groups.values()]))
            with suppress(KeyError):  # none is left
                while held > CACHED_ROWS:
                    held -= _rows_held(groups.popitem(last=False)[1])
        groups[key] = tables
        return tables

    def _indexed(self, excerpt: Excerpt) -> Tables:
        batches = excerpt.for_user(self._on_device)
        try:
            tables = index_rows(batches, excerpt.edges_per_hop)
        except RenumberError as error:
            raise damaged(self._folder, "The data", str(error).rstrip(".")) from error
        for function in self._transforms:
            tables = function(tables)
        return tables

    @contextmanager
    def _checked(self) -> Iterator[None]:
        """Report files that disagree with their layout as what they are."""
        try:
            yield
        except (RenumberError, MemoryError):
            raise
        except _MISFITS as error:
            fault = f"it does not agree with the manifest's layout ({error!r})"
            raise damaged(self._folder, "The data", fault) from error

    def _summary(self) -> str:
        counts = self._manifest.counts
        parts = [
            counted(counts.batches, "batch", "batches"),
            counted(counts.edges, "edge", "edges"),
            counted(counts.vertices, "vertex", "vertices"),
            counted(self.num_hops, "hop", "hops"),
        ]
        options = f"major={self.major}, order={self.order}"
        return f"{', '.join(parts)}; {options}, stored at {self._folder.url}"


def _rows_held(tables: Tables) -> int:
    return len(tables.rows.src) + len(tables.map.vertices) + len(tables.batch_ids)

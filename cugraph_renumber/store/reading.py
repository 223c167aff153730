"""A stored result, read as it is used."""

from __future__ import annotations

from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial
from html import escape
from typing import Any

import numpy as np
import pyarrow as pa

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import HostArray, invert, offsets_of
from cugraph_renumber.core.errors import RenumberError, check_choice
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.engines import pick_engine
from cugraph_renumber.results.batch import Batch
from cugraph_renumber.results.construct import index_rows
from cugraph_renumber.results.display import counted
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.results.tables import Tables
from cugraph_renumber.store.batches import Batches, read_batches
from cugraph_renumber.store.blocks import RowReader
from cugraph_renumber.store.decoding import PartReader, Piece, join_pieces
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import Manifest, check_files, damaged, read_manifest

CACHED_ROWS = 2**23  # edges and vertices of the blocks that a process keeps
CACHED_FOOTERS = 512
_MISFITS = (pa.ArrowException, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
Transform = Callable[[Tables], Tables]


def read_parquet(
    path: Any, *, device: str = "cpu", storage_options: Mapping[str, Any] | None = None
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


class StoredResult(RenumberResult):
    """Indexing and iteration read a block of batches at a time. `edges` and the like read all.

    It holds no open file, thread or lock, so it can be used after a fork, and pickles as its path
    and manifest.
    """

    def __init__(
        self,
        folder: Folder,
        manifest: Manifest,
        on_device: bool,
        transforms: tuple[Transform, ...],
        schema: Schema | None,
    ) -> None:
        self._folder, self._manifest, self._on_device = folder, manifest, on_device
        self._transforms, self._schema = transforms, schema
        self._open = lru_cache(CACHED_FOOTERS)(partial(RowReader, folder))
        self._readers: dict[int, PartReader] = {}
        self._blocks: OrderedDict[tuple[int, int], Tables] = OrderedDict()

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
    def major(self) -> str:
        return self._manifest.options.major

    @property
    def order(self) -> str:
        return self._manifest.options.order

    @property
    def schema(self) -> Schema | None:
        return self._schema

    @property
    def engine(self) -> str | None:
        return self._manifest.engine

    def __len__(self) -> int:
        return self._manifest.counts.batches

    def __repr__(self) -> str:
        return f"<RenumberResult: {self._summary()}>"

    def _repr_html_(self) -> str:
        return f"<div><p><b>RenumberResult</b>: {escape(self._summary())}</p></div>"

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._folder, self._manifest, self._on_device, self._transforms, self._schema
        return StoredResult, state

    def _transformed(self, function: Transform, schema: Schema | None) -> StoredResult:
        """Return a view that passes all it reads through `function`, which keeps the batches."""
        transforms = (*self._transforms, function)
        return StoredResult(self._folder, self._manifest, self._on_device, transforms, schema)

    def _pieces(self) -> Iterator[tuple[RenumberResult, HostArray | None]]:
        """Yield each part as a result in memory, with the keys that order its rows, if any."""
        for number in range(len(self._manifest.parts)):
            with self._checked():
                piece = self._read_part(number)
                result = RenumberResult(self._assemble(piece))
            yield result, piece.row_keys

    @cached_property
    def _tables(self) -> Tables:  # type: ignore[override]
        counts = self._manifest.counts
        if max(counts.edges, counts.vertices) > limits.MAX_ROWS:
            raise RenumberError(
                f"{self._folder.url} has {counts.edges:,} edges and {counts.vertices:,} vertices, "
                f"over the limit of {limits.MAX_ROWS:,} rows in one frame. Iterate over it."
            )
        with self._checked():
            pieces = [self._read_part(number) for number in range(len(self._manifest.parts))]
            return self._assemble(join_pieces(pieces))

    def _batch_at(self, index: int) -> Batch:
        number, place = self._batches.part.item(index), self._places[1].item(index)
        cuts = self._reader(number).cuts
        block = bisect_right(cuts, place) - 1
        return Batch(self._block(number, cuts[block], cuts[block + 1]), place - cuts[block])

    @cached_property
    def _batches(self) -> Batches:
        return read_batches(self._folder, self._manifest)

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

    def _read_part(self, number: int) -> Piece:
        reader = self._reader(number)
        return reader.read(0, reader.cuts[-1], in_input_order=True)

    def _block(self, number: int, first: int, last: int) -> Tables:
        """Return a block, keeping those used last. Threads may at worst read one twice."""
        blocks, key = self._blocks, (number, first)
        tables = blocks.pop(key, None)
        if tables is None:
            with self._checked():
                piece = self._reader(number).read(first, last, in_input_order=False)
                tables = self._assemble(piece)
            held = sum(map(_size, [tables, *blocks.values()]))
            with suppress(KeyError):  # none is left
                while held > CACHED_ROWS:
                    held -= _size(blocks.popitem(last=False)[1])
        blocks[key] = tables
        return tables

    def _assemble(self, piece: Piece) -> Tables:
        parts = piece.finish(self._on_device)
        try:
            tables = index_rows(parts)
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


def _size(tables: Tables) -> int:
    return len(tables.rows.src) + len(tables.map.vertices) + len(tables.batch_ids)

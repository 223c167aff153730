"""The result of a call."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from os import PathLike
from typing import Any, SupportsIndex, TypeAlias, overload

import numpy as np

from cugraph_renumber.core.arrays import HostArray, expand
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import RenumberError, public_call
from cugraph_renumber.core.options import Compression, EngineName, Major, Order
from cugraph_renumber.core.schema import EdgeType, Schema
from cugraph_renumber.frames import take_labels
from cugraph_renumber.inputs.columns import batch_id_columns
from cugraph_renumber.results import display
from cugraph_renumber.results.batch import Batch
from cugraph_renumber.results.csr import CSR, compress
from cugraph_renumber.results.messages import Targets
from cugraph_renumber.results.tables import Tables

Transform: TypeAlias = Callable[[Tables], Tables]


class RenumberResult:
    """Renumbered batches: a sequence of `Batch` views, and the same data as whole frames.

    Frames are in the library that the input came in; after `renumber_arrays` they are dicts of
    arrays. Arrays are on the input's device, but batch IDs, offsets and counts are NumPy arrays.

    Results, batches, blocks and CSRs pickle as plain frames and arrays, which later versions load.
    A pickled batch holds only its own rows.
    """

    __module__ = "cugraph_renumber"

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    @cached_property
    def edges(self) -> Any:
        """The input's rows, order, index and columns, with int32 local IDs for the endpoints."""
        return self._tables.edges.library.public_frame(self._tables.edges.frame)

    @cached_property
    def renumber_map(self) -> Any:
        """`batch_id`, (`vertex_type`,) `local_id`, `vertex` and `hop`, in that order."""
        library = self._tables.edges.library
        return library.public_frame(library.build(_map_columns(self._tables)))

    @property
    def src(self) -> Any:
        """The local ID of each input row's source."""
        return self._tables.edges.library.public_array(self._tables.rows.src)

    @property
    def dst(self) -> Any:
        """The local ID of each input row's destination."""
        return self._tables.edges.library.public_array(self._tables.rows.dst)

    @property
    def vertices(self) -> Any:
        """The `vertex` column of `renumber_map`, without building the others."""
        return self._tables.edges.library.public_array(
            self._tables.map.decode(self._tables.map.vertices)
        )

    @property
    def vertex_offsets(self) -> HostArray:
        """Where each batch starts in `vertices`; with V vertex types, entry `b * V + type`."""
        return self._tables.map.offsets.copy()

    @property
    def batch_ids(self) -> HostArray:
        """The caller's batch IDs, ascending."""
        return self._tables.batch_ids.copy()

    @property
    def num_hops(self) -> int:
        return self._tables.num_hops

    @property
    def major(self) -> Major:
        return self._tables.major

    @property
    def order(self) -> Order:
        return self._tables.order

    @property
    def schema(self) -> Schema | None:
        return self._tables.schema

    @property
    def engine(self) -> EngineName | None:
        """Which engine ran: "cuda" or "cpu". None if the numbering was read from elsewhere."""
        return self._tables.engine

    def __len__(self) -> int:
        return len(self._tables.batch_ids)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Batch: ...

    @overload
    def __getitem__(self, index: slice) -> list[Batch]: ...

    def __getitem__(self, index: SupportsIndex | slice) -> Batch | list[Batch]:
        """Return the batch at a position, or a list of batches for a slice."""
        if isinstance(index, slice):
            return [self._batch_at(i) for i in range(len(self))[index]]
        index, size = operator.index(index), len(self)
        if not -size <= index < size:
            raise IndexError(f"There is no position {index} among {size} batches; see batch(id).")
        return self._batch_at(index % size)

    def __iter__(self) -> Iterator[Batch]:
        return map(self._batch_at, range(len(self)))

    def batch(self, batch_id: Hashable) -> Batch:
        """Return the batch with this ID."""
        if hasattr(batch_id, "tolist"):
            batch_id = batch_id.tolist()
        if not isinstance(batch_id, Hashable) or batch_id not in self._positions:
            raise RenumberError(f"There is no batch {batch_id!r}; see result.batch_ids.")
        return self._batch_at(self._positions[batch_id])

    def restore(self) -> Any:
        """Return the input again."""
        tables = self._tables
        ids = {
            tables.edges.roles[role]: tables.map.decode(tables.map.vertices[tables.map_rows(role)])
            for role in ("src", "dst")
        }
        return tables.edges.library.public_frame(
            tables.edges.library.assign(tables.edges.frame, ids, tables.edges.dtypes)
        )

    @public_call
    def csr(
        self,
        *,
        per_hop: bool = False,
        doubly: bool = False,
        sort: bool = False,
        exclude_targets: Targets = True,
    ) -> CSR | dict[EdgeType, CSR]:
        """Compress every batch at once. The options are those of `Batch.csr`."""
        return compress(self._tables, None, per_hop, doubly, sort, exclude_targets)

    @public_call
    def to_parquet(
        self,
        path: str | PathLike[str],
        *,
        overwrite: bool = False,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Store the result as a directory of Parquet files, for `read_parquet`.

        Args:
            path: A directory, or an fsspec URL of one.
            overwrite: Replace a result that is stored there.
            storage_options: For the fsspec file system.
        """
        from cugraph_renumber.store.writing import write_result

        write_result(self, path, overwrite=overwrite, storage_options=storage_options)

    @public_call
    def to_cugraph(
        self,
        *,
        compression: Compression = "COO",
        compress_per_hop: bool = False,
    ) -> dict[str, Any]:
        """Return the dict of arrays that pylibcugraph's samplers give with these options.

        With a schema, `edge_renumber_map` has the distinct edge IDs of each batch and edge type, by
        least hop and then by ID. Unless the result is disjoint, `from_cugraph` gives its numbering
        back when given its `batch_ids`, seeds, `major`, `order` and schema.
        """
        from cugraph_renumber.interop.cugraph.exporter import to_cugraph

        return to_cugraph(self._tables, compression, compress_per_hop)

    def __repr__(self) -> str:
        return display.as_text(self._tables)

    def _repr_html_(self) -> str:
        return display.as_html(self._tables)

    def __getstate__(self) -> dict[str, Any]:
        return self._tables.__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._tables = Tables.from_state(state)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {batch_id: i for i, batch_id in enumerate(self.batch_ids.tolist())}

    # The hooks of a result that is read on demand. `access.py` says what each must do.

    @cached_property
    def _tables(self) -> Tables:
        return self._read_all()

    def _read_all(self) -> Tables:
        raise NotImplementedError  # a result in memory is given its tables

    def _batch_at(self, index: int) -> Batch:
        return Batch(self._tables, index)

    @cached_property
    def _on_device(self) -> bool:
        return self._tables.edges.library.on_device

    def _size(self) -> int:
        return len(self._tables.rows.src) + len(self._tables.map.vertices)

    def _parts(self) -> Iterator[tuple[RenumberResult, HostArray | None]]:
        yield self, None

    def _schedule(self, order: HostArray) -> Iterator[Callable[[], Batch]]:
        return (partial(self._batch_at, index) for index in order.tolist())

    def _transformed(
        self, function: Transform, schema: Schema | None, made_by: tuple[Any, ...]
    ) -> RenumberResult:
        return RenumberResult(function(self._tables))


def _map_columns(tables: Tables) -> dict[Hashable, Any]:
    """Each is a new array: users edit frames in place, and that must not reach the batches."""
    xp, vertex_map, offsets = tables.xp, tables.map, tables.map.offsets
    batch_ids = batch_id_columns(tables.batch_ids, tables.edges.roles)
    columns = {n: _repeat(ids, offsets[:: vertex_map.types], xp) for n, ids in batch_ids.items()}
    if tables.schema is not None:
        names = tables.schema.node_types
        columns["vertex_type"] = tables.edges.library.categorical(vertex_map.type_ids(), names)
    columns["local_id"] = xp.arange(len(vertex_map.vertices), dtype=np.int32)
    columns["local_id"] -= expand(offsets[:-1].astype(np.int32), offsets, xp)
    columns["vertex"] = vertex_map.decode(vertex_map.vertices.copy())
    columns["hop"] = vertex_map.hops()
    if vertex_map.subgraph is not None:
        columns["subgraph"] = vertex_map.subgraph.copy()
    return columns


def _repeat(values: HostArray, offsets: HostArray, xp: Any) -> Any:
    """Like `expand`, but `values` may be strings, which become a cuDF Series on the device."""
    if xp is np or values.dtype != object:
        return expand(values, offsets, xp)
    return take_labels(values, expand(np.arange(len(values)), offsets, xp))

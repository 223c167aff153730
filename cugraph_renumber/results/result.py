"""The result of a call."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.results import display
from cugraph_renumber.results.batch import Batch
from cugraph_renumber.results.renumber_map import map_columns
from cugraph_renumber.results.tables import Tables


class RenumberResult:
    """Renumbered batches: a sequence of `Batch` views, and the same data as whole frames.

    Frames are in the library that the input came in; after `renumber_arrays` they are dicts of
    arrays. Arrays are on the input's device, but batch IDs, offsets and counts are NumPy arrays.
    """

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    @cached_property
    def edges(self) -> Any:
        """The input's rows, order, index and columns, with int32 local IDs for the endpoints."""
        return self._tables.library.public_frame(self._tables.frame)

    @cached_property
    def renumber_map(self) -> Any:
        """`batch_id`, (`vertex_type`,) `local_id`, `vertex` and `hop`, in that order."""
        library = self._tables.library
        return library.public_frame(library.build(map_columns(self._tables)))

    @property
    def src(self) -> Any:
        """The local ID of each input row's source."""
        return self._tables.library.public_array(self._tables.src)

    @property
    def dst(self) -> Any:
        """The local ID of each input row's destination."""
        return self._tables.library.public_array(self._tables.dst)

    @property
    def vertices(self) -> Any:
        """The `vertex` column of `renumber_map`, without building the others."""
        return self._tables.library.public_array(self._tables.decode(self._tables.vertices))

    @property
    def vertex_offsets(self) -> HostArray:
        """Where each batch starts in `vertices`; with V vertex types, entry `b * V + type`."""
        return self._tables.vertex_offsets.copy()

    @property
    def batch_ids(self) -> HostArray:
        """The caller's batch IDs, ascending."""
        return self._tables.batch_ids.copy()

    @property
    def num_hops(self) -> int:
        return self._tables.num_hops

    @property
    def major(self) -> str:
        return self._tables.major

    @property
    def order(self) -> str:
        return self._tables.order

    @property
    def schema(self) -> Schema | None:
        return self._tables.schema

    @property
    def engine(self) -> str | None:
        """Which engine ran: "cuda" or "cpu". None if the numbering was read from elsewhere."""
        return self._tables.engine

    def __len__(self) -> int:
        return len(self._tables.batch_ids)

    def __getitem__(self, index: Any) -> Any:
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
            tables.roles[role]: tables.decode(tables.vertices[tables.map_rows(role)])
            for role in ("src", "dst")
        }
        return tables.library.public_frame(tables.library.assign(tables.frame, ids, tables.dtypes))

    def csr(self, **options: Any) -> Any:
        """Compress every batch at once. The options are those of `Batch.csr`."""
        from cugraph_renumber.results.csr import compress_all

        return compress_all(self._tables, **options)

    def to_parquet(self, path: Any, *, overwrite: bool = False, **options: Any) -> None:
        """Store the result as a directory of Parquet files, for `read_parquet`."""
        from cugraph_renumber.store.writing import write_result

        write_result(self, path, overwrite=overwrite, **options)

    def to_cugraph(self, **options: Any) -> dict[str, Any]:
        """Return the dict of arrays that pylibcugraph's samplers give when they renumber."""
        from cugraph_renumber.interop.cugraph.writing import to_cugraph

        return to_cugraph(self._tables, **options)

    def __repr__(self) -> str:
        return display.as_text(self._tables)

    def _repr_html_(self) -> str:
        return display.as_html(self._tables)

    def __reduce__(self) -> tuple[Any, ...]:
        return RenumberResult, (self._tables,)

    def _batch_at(self, index: int) -> Batch:
        return Batch(self._tables, index)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {batch_id: i for i, batch_id in enumerate(self.batch_ids.tolist())}

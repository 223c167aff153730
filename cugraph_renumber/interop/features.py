"""The whole graph's features or labels, and the rows of them that some vertices pick."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    as_tensor,
    first_true,
    is_numeric,
    module_of,
    move,
    to_host,
)
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import Schema, graph_types
from cugraph_renumber.frames import find_frame, index_names, is_dask, is_torch, read_numbers
from cugraph_renumber.inputs.columns import normalize_name
from cugraph_renumber.interop.gathering import (
    Buffers,
    Reordered,
    check_rows,
    is_scipy_sparse,
    take_rows,
)
from cugraph_renumber.interop.keyed_frames import NO_ROW, FrameLayout, KeyIndex, host_ids

KEY_NAMES = ("vertex", "vertexid", "node", "nodeid", "nid", "id")
LABELS_COMPARED = 4096  # rows that tell whether a column of `x` is the one of `y` with its name
NO_LABEL = -100  # the class that torch's losses ignore
Table: TypeAlias = "VertexTable | _LiveFrame"
Needed: TypeAlias = "slice | HostArray"  # the positions, among some IDs, of those that need a row
EVERY, NONE = slice(None), slice(0)


class OrderedTable(NamedTuple):
    """A table for `take_rows`, in which row i belongs to the i-th of some vertices.

    It may have further rows.
    """

    table: Any
    labelled: HostArray | None  # for labels that lack some of the vertices: True where there is one


@dataclass(frozen=True, eq=False)
class VertexTable:
    """An array, tensor or sparse matrix that is indexed by ID, or the copy of a keyed frame."""

    subject: str
    values: Any
    index: KeyIndex | None = None
    ranged: Schema | None = None  # if the IDs are global, while the rows are of one type
    columns: Sequence[Hashable] = ()  # a frame's, less its key

    @property
    def keys(self) -> HostArray | None:
        """A frame's keys, in the order of its rows."""
        return None if self.index is None else self.index.keys

    @property
    def is_frozen(self) -> bool:
        """Whether any thread may gather at any time, as the values are a copy on the host."""
        return self.index is not None and isinstance(self.values, np.ndarray)

    def copied(self) -> VertexTable:
        return self

    def gather(self, ids: Any, needed: Needed, buffers: Buffers | None) -> Any:
        """Return a tensor with the row of each ID, or with no label where that is not `needed`."""
        rows, found = self._find(ids, needed)
        taken = take_rows(self.values, rows, self.subject, buffers=buffers)
        return taken if found is None else _with_gaps(taken, found)

    def in_order(self, keys: HostArray | int, *, labels: bool = False) -> OrderedTable:
        """Return the table for these vertices; a number n stands for the IDs from 0 below n.

        Values that are in that order are not copied, and the caller's own are never. Only `labels`
        may lack some of the vertices.
        """
        size = self.values.shape[0]
        if isinstance(keys, int) and self.index is None and keys <= size:
            return OrderedTable(self.values, None)
        ids = np.arange(keys) if isinstance(keys, int) else keys
        rows, found = self._find(ids, NONE if labels else EVERY)
        check_rows(rows := to_host(rows).astype(np.int64, copy=False), size, self.subject)
        if found is not None:
            plain = not is_torch(self.values) and not is_scipy_sparse(self.values)
            taken = self._take_array(rows) if plain else take_rows(self.values, rows, self.subject)
            return OrderedTable(_with_gaps(taken, found), found)
        if np.array_equal(rows, np.arange(len(rows))):
            return OrderedTable(self.values, None)
        ordered = Reordered(self.values, rows) if self.index is None else self._take_array(rows)
        return OrderedTable(ordered, None)

    def _take_array(self, rows: HostArray) -> Array:
        return self.values[move(rows, module_of(self.values))]

    def _find(self, ids: Any, needed: Needed) -> tuple[Array, HostArray | None]:
        """Return the rows that there are and, if some IDs have none, which IDs have one."""
        if self.index is not None:
            return _find_keys(self.index, host_ids(ids), needed, self.subject)
        if not len(ids):
            return np.empty(0, np.int64), None
        if not is_numeric(ids):
            raise RenumberError(
                f"Vertex IDs are strings, which cannot index {self.subject}. Pass a frame that has "
                "the IDs as its index, or in a column 'vertex'."
            )
        rows = ids if self.ranged is None else self.ranged.resolve(ids)[1]
        if needed is EVERY or int(rows.max()) < (size := self.values.shape[0]):
            return rows, None
        rows = to_host(rows)
        check_rows(rows[needed], size, self.subject)
        return rows[rows < size], rows < size


class _LiveFrame:
    """A keyed frame whose rows are read anew for each batch, so that changes to it are seen."""

    is_frozen = False

    def __init__(self, given: Any, subject: str, key_names: Sequence[str], labels: bool) -> None:
        self._given, self._subject = given, subject
        self._is_series = bool(index_names(given)) and given.ndim == 1
        self._reading = () if self._is_series else tuple(key_names), labels or self._is_series

    @property
    def columns(self) -> Sequence[Hashable]:
        return next(self._layouts()).names

    def copied(self) -> VertexTable:
        library, frame = self._frame()
        layout = FrameLayout(library, frame, self._subject, *self._reading)
        return VertexTable(
            self._subject, layout.all_values(frame), layout.index, None, layout.names
        )

    def gather(self, ids: Any, needed: Needed, buffers: Buffers | None) -> Any:
        ids, frame = host_ids(ids), self._frame()[1]
        for layout in self._layouts():
            rows = layout.index.find(ids)
            found = rows != NO_ROW
            if found[needed].all():
                values = layout.current_values(frame, rows[found])
                if values is not None:
                    taken = as_tensor(values, self._subject, copy=False)
                    return taken if found.all() else _with_gaps(taken, found)
        raise _no_row_error(layout.index, ids[needed], found[needed], self._subject)

    def _frame(self) -> Any:
        return find_frame(self._given.to_frame() if self._is_series else self._given)

    def _layouts(self) -> Iterator[FrameLayout]:
        """Yield the layout that the frame had, if that is known, and then the one that it has."""
        if (known := _layouts.get(id(self._given))) is None:
            known = _layouts[id(self._given)] = {}
            weakref.finalize(self._given, _layouts.pop, id(self._given), None)
        if self._reading in known:
            yield known[self._reading]
        library, frame = self._frame()
        known[self._reading] = FrameLayout(library, frame, self._subject, *self._reading)
        yield known[self._reading]

    def check(self) -> None:
        """Raise now if the frame has no key, or values that are no numbers."""
        self.gather(np.empty(0, np.int64), EVERY, None)


# The layouts of each frame that is alive, by its id(), so that `to_pyg` indexes its keys once.
_layouts: dict[int, dict[Any, FrameLayout]] = {}


def _find_keys(
    index: KeyIndex, ids: HostArray, needed: Needed, subject: str
) -> tuple[HostArray, HostArray | None]:
    rows = index.find(ids)
    if (found := rows != NO_ROW).all():
        return rows, None
    if not found[needed].all():
        raise _no_row_error(index, ids[needed], found[needed], subject)
    return rows[found], found


def _no_row_error(index: KeyIndex, ids: HostArray, found: HostArray, subject: str) -> RenumberError:
    return RenumberError(
        f"{subject} has no row for vertex {ids.item(first_true(~found))!r}, and lacks "
        f"{int((~found).sum()):,} of the {len(ids):,} that need one. {index.hint()}"
    )


def _with_gaps(labels: Any, found: HostArray) -> Any:
    """Spread labels over the places that are `found`. The others get NaN, or NO_LABEL.

    Booleans and unsigned integers can hold neither, and become float32 and int64.
    """
    shape = len(found), *labels.shape[1:]
    if not is_torch(labels):
        xp, kind = module_of(labels), labels.dtype.kind
        dtype = {"b": np.float32, "u": np.int64}.get(kind, labels.dtype)
        spread = xp.full(shape, NO_LABEL if kind in "iu" else np.nan, dtype)
        spread[move(np.flatnonzero(found), xp)] = labels
        return spread
    import torch

    wider = {torch.bool: torch.float32, torch.uint8: torch.int64}
    labels = labels.to_dense().to(wider.get(labels.dtype, labels.dtype))
    inexact = labels.is_floating_point() or labels.is_complex()
    spread = labels.new_full(shape, np.nan if inexact else NO_LABEL)
    spread[torch.from_numpy(np.flatnonzero(found)).to(labels.device)] = labels
    return spread


def read_tables(
    given: Any, name: str, schema: Schema | None, key_names: Sequence[Sequence[str]] = ()
) -> list[VertexTable | None]:
    """Return each vertex type's table of "x" or "y", or None if it has none. Frames are copied.

    `key_names` has, by vertex type, further normalized names that a frame's key may have.
    """
    tables = _open_by_type(given, name, schema, key_names=key_names)
    copies = {each: each.copied() for each in set(tables) if isinstance(each, _LiveFrame)}
    return [copies[each] if isinstance(each, _LiveFrame) else each for each in tables]


def check_labels_apart(x_tables: Sequence[Table | None], y_tables: Sequence[Table | None]) -> None:
    """Refuse a frame of features in which the labels' column was left among the others."""
    for x, y in dict.fromkeys(zip(x_tables, y_tables, strict=True)):
        if x is not None and y is not None:
            shared = [name for name in y.columns if name in x.columns]
            if 0 < len(shared) < len(x.columns):
                _check_values_differ(x.copied(), y.copied(), shared[0])


def _check_values_differ(x: VertexTable, y: VertexTable, name: Hashable) -> None:
    assert x.index is not None and y.keys is not None
    rows = x.index.find(y.keys)
    picked = np.flatnonzero(rows != NO_ROW)[:LABELS_COMPARED]
    if not len(picked):
        return
    features, labels = (
        to_host(own[module_of(own).asarray(at)]).reshape(len(picked), -1).T
        for own, at in ((x.values, rows[picked]), (y.values, picked))
    )
    if any(np.array_equal(one, other, equal_nan=True) for one in features for other in labels):
        raise RenumberError(
            f"{x.subject} has the column {name!r} of {y.subject}, so a model would be shown "
            f"its labels. Drop it from {x.subject}, or rename it there if that is meant."
        )


class Features:
    """`x` or `y`: a table for each vertex type, or one for all. Each gather reads them as they are.

    With `many_batches`, mistakes are raised at once, and frames that cannot change are converted.
    """

    def __init__(
        self, given: Any, name: str, schema: Schema | None, *, many_batches: bool = True
    ) -> None:
        self.name, self._labels = name, name == "y"
        self.tables = _open_by_type(given, name, schema, many_batches)
        self.is_frozen = all(table is None or table.is_frozen for table in self.tables)

    def covers(self, kind: int) -> bool:
        """Say whether a vertex type has a table."""
        return self.tables[kind] is not None

    def gather(
        self, vertices: Sequence[Any], seeds: Sequence[Needed], buffers: Buffers | None = None
    ) -> list[Any]:
        """Return a tensor for each type's original IDs, or None for a type that has no table.

        Only the vertices at the positions `seeds` need a label.
        """
        return [
            None if table is None else table.gather(ids, own if self._labels else EVERY, buffers)
            for table, ids, own in zip(self.tables, vertices, seeds, strict=True)
        ]


def _open_by_type(
    given: Any,
    name: str,
    schema: Schema | None,
    many_batches: bool = False,
    key_names: Sequence[Sequence[str]] = (),
) -> list[VertexTable | _LiveFrame | None]:
    types, labels = graph_types(schema), name == "y"
    ranged = schema if types.has_ranges else None
    if not isinstance(given, Mapping) or is_scipy_sparse(given):
        if ranged is None and types.num_vertex_types > 1:
            raise RenumberError(
                f"Vertex IDs are per type, so {name} must be a dict keyed by vertex type, with "
                f"some of {list(types.vertex_names)}."
            )
        return [_open(given, name, KEY_NAMES, labels, None, many_batches)] * types.num_vertex_types
    if schema is None:
        raise RenumberError(f"{name} is a dict, but the graph has no schema; pass one table.")
    tables: list[VertexTable | _LiveFrame | None] = [None] * types.num_vertex_types
    for type_name, own in given.items():
        kind, subject = schema.node_type_id(type_name), f"{name}[{type_name!r}]"
        others = key_names[kind] if key_names else ()
        keys = (*KEY_NAMES, normalize_name(type_name), normalize_name(f"{type_name}_id"), *others)
        if own is not None:
            tables[kind] = _open(own, subject, keys, labels, ranged, many_batches)
    return tables


def _open(
    given: Any,
    subject: str,
    key_names: Sequence[str],
    labels: bool,
    ranged: Schema | None,
    many_batches: bool,
) -> VertexTable | _LiveFrame:
    table = given.compute() if is_dask(given) else given
    if not (is_torch(table) or isinstance(table, np.ndarray) or is_scipy_sparse(table)):
        found = find_frame(table)
        if found or index_names(table):
            # A stream is used up by reading it, and gives a table that is nobody else's.
            table = table if index_names(table) or not found else found[1]
            frame = _LiveFrame(table, subject, key_names, labels)
            if many_batches and (table is not given or (found and not found[0].mutable)):
                return frame.copied()
            if many_batches:
                frame.check()
            return frame
        table = read_numbers(table) if getattr(table, "shape", None) else None
    if table is None or not table.shape:
        raise RenumberError(
            f"{subject} must be a frame keyed by vertex ID, or a tensor or an array of numbers in "
            f"which row i belongs to vertex i, not this {type(given).__name__}."
        )
    if not is_torch(table) and not is_numeric(table):
        raise RenumberError(f"{subject} must hold numbers, not {table.dtype}. Convert it.")
    return VertexTable(subject, table, None, ranged)

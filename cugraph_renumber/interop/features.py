"""The rows of the whole graph's features or labels that a batch's vertices pick."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    as_tensor,
    device_module,
    first_true,
    is_numeric,
    module_of,
    move,
    to_host,
)
from cugraph_renumber.core.errors import RenumberError, warn
from cugraph_renumber.core.schema import Schema, graph_types
from cugraph_renumber.frames import (
    Coded,
    Frames,
    find_frame,
    index_names,
    is_dask,
    is_torch,
    read_host,
    read_numbers,
)
from cugraph_renumber.inputs.columns import normalize_name
from cugraph_renumber.results.edge_columns import Column, Form, merge_forms, read_cells

Gather = Callable[[Any], Any]  # from original IDs to a tensor of their rows
KEY_NAMES = ("vertex", "vertexid", "node", "nodeid", "nid", "id")
_UUID_SPELLINGS: dict[tuple[type, type], Callable[[Any], Any]] = {
    (str, UUID): UUID,
    (UUID, str): str,
    (bytes, UUID): lambda raw: UUID(bytes=raw),
    (UUID, bytes): lambda each: each.bytes,
}
_HUGE_PAGES = 2**22  # the bytes from which NumPy, unlike torch, asks for them


class Features:
    """`x` or `y`: a table for each vertex type, or one for all. Frames are indexed here, once.

    They are also converted, unless `live`: then each batch reads its rows, and so sees changes.
    """

    def __init__(self, table: Any, name: str, schema: Schema | None, *, live: bool = False) -> None:
        types = graph_types(schema)
        self._name, self._live, count = name, live, types.num_vertex_types
        self._tables: list[Gather | None] = [None] * count
        self.tensors: list[Any] = []  # those of the tables that are the caller's own tensors
        ranged = schema if types.has_ranges else None
        if not isinstance(table, Mapping):
            if ranged is None and count > 1:
                raise RenumberError(
                    f"Vertex IDs are per type, so {name} must be a dict keyed by vertex type, with "
                    f"some of {list(types.vertex_names)}."
                )
            self._tables = [self._open(table, name, KEY_NAMES, None)] * count
            return
        if schema is None:
            raise RenumberError(f"{name} is a dict, but the graph has no schema; pass one table.")
        for type_name, own in table.items():
            kind = schema.node_type_id(type_name)
            keys = (*KEY_NAMES, normalize_name(type_name), normalize_name(f"{type_name}_id"))
            if own is not None:
                self._tables[kind] = self._open(own, f"{name}[{type_name!r}]", keys, ranged)

    def gather(self, vertices: Sequence[Any]) -> list[Any]:
        """Return a tensor for each type's original IDs, or None for a type that has no table."""
        by_type = zip(self._tables, vertices, strict=True)
        return [None if table is None else table(ids) for table, ids in by_type]

    def _open(
        self, table: Any, subject: str, key_names: Sequence[str], ranged: Schema | None
    ) -> Gather:
        if is_dask(table):
            table = table.compute()
        if not is_torch(table) and not isinstance(table, np.ndarray):
            indexed = bool(index_names(table))
            series = indexed and table.ndim == 1
            if found := find_frame(table.to_frame() if series else table):
                flat = series or self._name == "y"
                frame = _KeyedFrame(*found, subject, () if series else key_names, flat)
                if frame.is_keyed:
                    live = self._live and (indexed or found[1] is table)  # a stream is read anew
                    return partial(frame.gather_live, table) if live else frame.prepare()
            if indexed or not getattr(table, "shape", None) or (found and found[1] is not table):
                raise RenumberError(
                    f"{subject} must be a tensor or an array in which row i belongs to vertex i, "
                    f"not {type(table).__name__}, unless that is keyed by vertex ID. Make the IDs "
                    "a frame's column 'vertex', or its named index."
                )
            if found:
                warn(
                    f"{subject} has no column of vertex IDs, so row i is taken for vertex i. Call "
                    "that column 'vertex', or pass an array."
                )
        if is_torch(table):
            self.tensors.append(table)
        elif (table := read_numbers(table)) is None:
            raise RenumberError(f"{subject} must hold numbers; convert it to an array or a tensor.")
        return partial(_gather_positions, table, subject, ranged)


def _gather_positions(table: Any, subject: str, ranged: Schema | None, ids: Any) -> Any:
    size = table.shape[0] if table.shape else 0
    if not len(ids):
        return _take(table, np.empty(0, np.int64), subject)
    if not is_numeric(ids):
        raise RenumberError(
            f"Vertex IDs are strings, which cannot index {subject}. Pass a frame that has the IDs "
            "as its index, or in a column 'vertex'."
        )
    ids = ids if ranged is None else ranged.resolve(ids)[1]
    for extreme in (int(ids.min()), int(ids.max())):
        if not 0 <= extreme < size:
            raise RenumberError(
                f"{subject} has {size:,} rows, but the batch needs row {extreme:,}. Pass the whole "
                "graph's table, with a row for each vertex ID."
            )
    return _take(table, ids, subject)


def _take(table: Any, rows: Array, subject: str) -> Any:
    """Write each row once, where the table lives: only `rows` cross between host and device."""
    if not is_torch(table):
        rows = move(rows, module_of(table))
        # `take` is twice as fast as indexing, but first copies a table that is not contiguous.
        fast = isinstance(table, np.ndarray) and table.flags.c_contiguous and table.flags.aligned
        taken = table.take(rows.astype(np.intp, copy=False), axis=0) if fast else table[rows]
        return as_tensor(taken, subject, copy=False)
    import torch

    index = as_tensor(rows, dtype=np.int64)
    if not (index.is_cpu and table.is_cpu):
        return table.index_select(0, index.to(table.device))
    shape = len(rows), *table.shape[1:]
    size = table.element_size() * math.prod(shape)
    if size < _HUGE_PAGES or table.requires_grad or table.layout != torch.strided:
        return table.index_select(0, index)
    out = torch.from_numpy(np.empty(size, np.uint8)).view(table.dtype).view(shape)
    return torch.index_select(table, 0, index, out=out)


class _Keys:
    """A column of vertex IDs, indexed."""

    def __init__(self, column: Any, subject: str) -> None:
        self._subject, ids = subject, _host_ids(column, f"The key of {subject}")
        wide = ids.dtype if ids.dtype in (object, np.uint64) else np.dtype(np.int64)
        self._index = pd.Index(ids.astype(wide), dtype=wide, tupleize_cols=False)
        if not self._index.is_unique:  # which also builds its hash table
            twice = ids.item(first_true(self._index.duplicated()))
            raise RenumberError(f"{subject} has vertex {twice!r} more than once. Keep one row.")

    def respell(self, ids: HostArray) -> HostArray:
        """Spell UUIDs as the keys do. DuckDB gives them to pandas as such, and to Arrow as text."""
        if ids.dtype != object or not len(ids) or not len(self._index):
            return ids
        spell = _UUID_SPELLINGS.get((type(ids[0]), type(self._index[0])))
        with suppress(ValueError):
            return ids if spell is None else np.fromiter(map(spell, ids), object, len(ids))
        return ids

    def find(self, ids: HostArray) -> HostArray:
        """Return the row of each ID."""
        index, dtype = self._index, self._index.dtype
        wanted = ids if ids.dtype == object else ids.astype(dtype, copy=False)
        rows = index.get_indexer(pd.Index(wanted, dtype=wanted.dtype, copy=False))
        missing = rows < 0
        if wanted.dtype.kind != ids.dtype.kind:  # the cast may have wrapped around
            missing |= wanted != ids
        if missing.any():
            like = f"Its keys are like {index[:1].tolist()[0]!r}." if len(index) else "It is empty."
            raise RenumberError(
                f"{self._subject} has no row for vertex {ids.item(first_true(missing))!r}, and "
                f"lacks {int(missing.sum()):,} of the batch's {len(ids):,} in all. {like}"
            )
        return rows


def _host_ids(column: Any, subject: str) -> HostArray:
    values = read_host(column, subject)
    return values.decode() if isinstance(values, Coded) else values


def _batch_ids(ids: Any) -> HostArray:
    return to_host(ids) if is_numeric(ids) or isinstance(ids, np.ndarray) else _host_ids(ids, "IDs")


def _gather_keys(keys: _Keys, values: Array, subject: str, ids: Any) -> Any:
    return _take(values, keys.find(keys.respell(_batch_ids(ids))), subject)


# By the id() of each frame that is alive: its columns' dtypes, its keys and its columns' forms.
_indexed: dict[int, tuple[list[Any], _Keys, list[Form]]] = {}


class _KeyedFrame:
    """A frame whose key is its named index, a column with a known name, or an index of IDs."""

    def __init__(
        self, library: Frames, frame: Any, subject: str, key_names: Sequence[str], flat: bool
    ) -> None:
        """With `flat`, a lone column of numbers gives a vector, and not a matrix."""
        self._library, self._frame, self._subject, self._flat = library, frame, subject, flat
        names, levels = list(library.names(frame)), library.index_names(frame)
        named = [level for level in levels if level is not None]
        self._keys = [name for name in names if normalize_name(name) in key_names]
        if len(found := [*named, *self._keys]) > 1 and (len(set(found)) > 1 or not self._keys):
            raise RenumberError(f"Any of {found} may hold the vertex IDs of {subject}. Keep one.")
        counted = not levels or type(frame.index).__name__ == "RangeIndex"
        self.is_keyed = bool(found) or not counted
        if not found and not counted and frame.index.dtype.kind in "iu":
            warn(
                f"The index of {subject} is taken for its vertex IDs, but it has no name, and may "
                "be the row numbers that sorting or filtering left. Call the IDs' column 'vertex', "
                "or name the index with rename_axis('vertex')."
            )
        self._names: list[Hashable] = [name for name in names if name not in self._keys]
        if self.is_keyed and not 0 < len(self._names) == len(set(self._names)):
            raise RenumberError(f"{subject} needs columns of values, each with its own name.")
        self._xp = device_module() if library.on_device else np

    def prepare(self) -> Gather:
        keys, values = self._index(), self._values(self._frame, None)[0]
        return partial(_gather_keys, keys, values, self._subject)

    def gather_live(self, owner: Any, ids: Any) -> Any:
        """Read just these rows, by an index that is kept for as long as it fits `owner`."""
        library, frame, ids = self._library, self._frame, _batch_ids(ids)
        dtypes = [(name, str(library.dtype(frame, name))) for name in self._names]
        if (known := _indexed.get(id(owner))) is None:
            weakref.finalize(owner, _indexed.pop, id(owner), None)
        elif known[0] == dtypes:
            with suppress(RenumberError, IndexError):
                return self._read_rows(known[1], known[2], ids)
        keys, forms = self._index(), self._values(frame, None)[1]
        _indexed[id(owner)] = dtypes, keys, forms
        return self._read_rows(keys, forms, ids)

    def _read_rows(self, keys: _Keys, forms: list[Form], ids: HostArray) -> Any:
        ids = keys.respell(ids)
        library, rows = self._library, keys.find(ids)
        if rows.max(initial=-1) < library.length(self._frame):
            part = library.take(self._frame, move(rows, self._xp))
            if np.array_equal(_host_ids(self._key_column(part), "The key"), ids):
                return as_tensor(self._values(part, forms)[0], self._subject)
        raise IndexError(f"The keys of {self._subject} have changed.")

    def _key_column(self, frame: Any) -> Any:
        return self._library.column(frame, self._keys[0]) if self._keys else frame.index

    def _index(self) -> _Keys:
        return _Keys(self._key_column(self._frame), self._subject)

    def _values(self, frame: Any, whole: list[Form] | None) -> tuple[Array, list[Form]]:
        """Return the other columns side by side, and their forms."""
        library, names, xp = self._library, self._names, self._xp
        cells = read_cells(library, frame, names)
        forms = [each.form({"": 0} if library.length(frame) else {}) for each in cells]
        forms = merge_forms([whole, forms]) if whole else forms
        columns = [Column(*each, xp).take(slice(None)) for each in zip(cells, forms, strict=True)]
        for name, column in zip(names, columns, strict=True):
            if not is_numeric(column):
                raise RenumberError(
                    f"Column {name!r} of {self._subject} must hold numbers, or equally long lists "
                    "of numbers. Convert or drop it."
                )
        if len(columns) == 1 and (self._flat or columns[0].ndim > 1):
            return xp.ascontiguousarray(columns[0]), forms
        return xp.concatenate([c[:, None] if c.ndim == 1 else c for c in columns], axis=1), forms

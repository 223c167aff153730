"""Frames of features or labels that are keyed by vertex ID."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    device_module,
    first_true,
    is_numeric,
    move,
    to_host,
)
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import Coded, Frames, ids_to_arrow, read_host, respell
from cugraph_renumber.frames.cells import read_cells
from cugraph_renumber.inputs.columns import normalize_name
from cugraph_renumber.results.edge_columns import Column, Form, form_of_cells, merge_forms

NO_ROW = -1


def host_ids(ids: Any, subject: str = "IDs") -> HostArray:
    """Return a column of IDs in NumPy: as integers, or else as Python objects."""
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iuO":
        return ids
    values = read_host(ids, subject)
    return values.decode() if isinstance(values, Coded) else to_host(values)


def _numbers_rows(name: Hashable) -> bool:
    """Say whether this is no name, or one that Arrow or dask gives an index that had none."""
    return name is None or str(name).startswith(("__index_level_", "__null_dask_index__"))


class KeyIndex:
    """A column of vertex IDs, in which the row of an ID can be looked up."""

    def __init__(self, column: Any, subject: str) -> None:
        ids = host_ids(column, f"The key of {subject}")
        wide = ids.dtype if ids.dtype in (object, np.uint64) else np.dtype(np.int64)
        self.keys: HostArray = ids.copy()
        self._index = pd.Index(self.keys.astype(wide, copy=False), wide, False, tupleize_cols=False)
        if not self._index.is_unique:  # which also builds its hash table
            twice = ids.item(first_true(self._index.duplicated()))
            raise RenumberError(f"{subject} has vertex {twice!r} more than once. Keep one row.")

    def find(self, ids: HostArray) -> HostArray:
        """Return the row of each ID, or NO_ROW."""
        ids = self._respell(ids)
        wanted = ids if ids.dtype == object else ids.astype(self._index.dtype, copy=False)
        rows = self._index.get_indexer(pd.Index(wanted, dtype=wanted.dtype, copy=False))
        if wanted.dtype.kind != ids.dtype.kind:  # the cast may have wrapped around
            rows[wanted != ids] = NO_ROW
        return rows

    def hint(self) -> str:
        """Return what helps to see why an ID is not found."""
        return f"Its keys are like {self.keys.item(0)!r}." if len(self.keys) else "It is empty."

    def _respell(self, ids: HostArray) -> HostArray:
        """Spell UUIDs as the keys do. DuckDB gives them to pandas as such, and to Arrow as text."""
        if ids.dtype != object or not (len(ids) and len(self.keys)):
            return ids
        if self.keys.dtype != object or type(ids[0]) is type(self.keys[0]):
            return ids
        spelled = respell(ids_to_arrow(ids), ids_to_arrow(self.keys[:1]).type)
        return Coded(np.arange(len(ids)), spelled).decode()


class FrameLayout:
    """Where a frame has its keys and values. It does not hold the frame, which may change.

    The key is a column with a known name, or an index that cannot be mere row numbers: one that
    has a name, or holds no integers.
    """

    def __init__(
        self, library: Frames, frame: Any, subject: str, key_names: Sequence[str], flat: bool
    ) -> None:
        """With `flat`, a lone column of numbers gives a vector, and not a matrix."""
        self._library, self._subject, self._flat = library, subject, flat
        self._outline = names, levels, _ = self._outline_of(frame)
        self._key_names = [name for name in names if normalize_name(name) in key_names]
        found = [*(name for name in levels if not _numbers_rows(name)), *self._key_names]
        if len(found) > 1 and (len(set(found)) > 1 or not self._key_names):
            raise RenumberError(f"Any of {found} may hold the vertex IDs of {subject}. Keep one.")
        if not found and (len(levels) != 1 or frame.index.dtype.kind in "iuf"):
            unnamed = ", and its unnamed index may be only row numbers" if levels else ""
            raise RenumberError(
                f"{subject} has no key: no column is called 'vertex' or 'id'{unnamed}. Call the "
                "column of vertex IDs 'vertex', or name an index of them with "
                "rename_axis('vertex'). If row i belongs to vertex i, pass an array or a tensor."
            )
        self.names: list[Hashable] = [
            name for name in names if name not in self._key_names and not _numbers_rows(name)
        ]
        if not 0 < len(self.names) == len(set(self.names)):
            raise RenumberError(f"{subject} needs columns of values, each with its own name.")
        self.index = KeyIndex(self._key_column(frame), subject)
        self._dtypes, self._forms = self._dtypes_of(frame), self._read(frame, None)[1]
        self._plain = not any(form["lists"] or form["nulls"] for form in self._forms)

    def all_values(self, frame: Any) -> Array:
        """Return a copy of the values of the frame that this layout was made from."""
        return self._matrix(frame, None)

    def current_values(self, frame: Any, rows: HostArray) -> Array | None:
        """Return a copy of some rows' values, or None if the frame no longer has this layout."""
        if self._outline_of(frame) != self._outline:
            return None
        part = self._library.take(frame, move(rows, self._module()))
        if not np.array_equal(host_ids(self._key_column(part), "The key"), self.index.keys[rows]):
            return None
        return self._matrix(part, frame)

    def _module(self) -> Any:
        return device_module() if self._library.on_device else np

    def _outline_of(self, frame: Any) -> tuple[list[Hashable], list[Hashable], int]:
        library = self._library
        return list(library.names(frame)), list(library.index_names(frame)), library.length(frame)

    def _dtypes_of(self, frame: Any) -> list[str]:
        return [str(self._library.dtype(frame, name)) for name in self.names]

    def _key_column(self, frame: Any) -> Any:
        return self._library.column(frame, self._key_names[0]) if self._key_names else frame.index

    def _read(self, frame: Any, whole: list[Form] | None) -> tuple[list[Any], list[Form]]:
        cells = read_cells(self._library, frame, self.names)
        forms = [
            form_of_cells(each, {"": 0} if self._library.length(frame) else {}) for each in cells
        ]
        return cells, merge_forms([whole, forms]) if whole else forms

    def _matrix(self, part: Any, whole: Any) -> Array | None:
        """Return the values side by side. A null in any row of `whole` makes floats of them all."""
        xp, library = self._module(), self._library
        if self._plain and (matrix := library.matrix(part, self.names)) is not None:
            return xp.array(
                matrix[:, 0] if self._flat and len(self.names) == 1 else matrix, order="C"
            )
        if whole is not None and self._dtypes_of(whole) != self._dtypes:
            return None
        cells, forms = self._read(part, self._forms)
        columns = [Column(*each, xp).take(slice(None)) for each in zip(cells, forms, strict=True)]
        for name, column in zip(self.names, columns, strict=True):
            if not is_numeric(column):
                raise RenumberError(
                    f"Column {name!r} of {self._subject} must hold numbers, or equally long lists "
                    "of numbers. Convert or drop it."
                )
        if len(columns) == 1 and (self._flat or columns[0].ndim > 1):
            return columns[0].copy()
        return xp.concatenate([c[:, None] if c.ndim == 1 else c for c in columns], axis=1)

"""The columns that ride along with the edges, as arrays with one dtype and shape in every batch.

Some rows cannot say what their column is: they may be none, or lack the null that turns integers
into floats. So a column's *form* is found over the whole result, and travels with any part of it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    count_values,
    device_module,
    module_of,
    move,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import GraphTypes
from cugraph_renumber.frames import (
    Coded,
    Frames,
    read_host,
)
from cugraph_renumber.frames.cells import NULL, Cells, array_cells, read_cells
from cugraph_renumber.inputs.columns import Roles, role_columns

_NO_NAME = object()


class Form(TypedDict):
    """What decides a column's dtype and shape. It is plain data, and is stored as JSON."""

    dtype: str | None  # of the values; None if there are none, and the column has no type
    lists: bool
    nulls: bool  # among the values
    large: bool  # whether floats would round its integers
    widths: dict[str, list[int]]  # by edge type with rows: the least and most values in a cell


def merge_forms(parts: Iterable[Sequence[Form]]) -> list[Form]:
    """Return the forms of a whole result's columns, given those of its parts."""
    return [reduce(_merged, forms) for forms in zip(*parts, strict=False)]


def _merged(first: Form, second: Form) -> Form:
    if not first["widths"] or not second["widths"]:  # a part without rows may have any dtypes
        return second if second["widths"] else first
    known = [form for form in (first, second) if form["dtype"]] or [first]
    dtypes, large = {form["dtype"] for form in known}, first["large"] or second["large"]
    if known[0]["lists"] != known[-1]["lists"]:
        dtypes = {"object"}
    elif len(dtypes) > 1:
        numbers = all(np.dtype(dtype).kind in "biufc" for dtype in dtypes)
        common = np.result_type(*dtypes) if numbers else np.dtype(object)
        dtypes = {"object" if large and common.kind in "fc" else str(common)}
    widths = first["widths"] | second["widths"]
    for name, (low, high) in first["widths"].items():
        widths[name] = [min(low, widths[name][0]), max(high, widths[name][1])]
    lists = known[0]["lists"]
    nulls = any(form["nulls"] for form in (known if lists else (first, second)))
    return Form(dtype=dtypes.pop(), lists=lists, nulls=nulls, large=large, widths=widths)


def form_of_cells(cells: Cells, types: Mapping[str, int], kinds: Array | None = None) -> Form:
    """`types` has the IDs of the types with rows, by name, and `kinds` each row's."""
    values, widths = cells.values, cells.widths
    if widths is None and cells.nulls is not None:
        widths = np.where(cells.nulls, np.int8(NULL), np.int8(1))
    spans = {name: [1, 1] for name in types}
    if widths is not None:
        kinds = None if kinds is None else to_host(kinds)
        for name, kind in types.items():
            own = widths if kinds is None else widths[kinds == kind]
            spans[name] = [int(own.min()), int(own.max())]
    dtype = (cells.raw if values is None else values).dtype
    dtype = dtype if isinstance(dtype, np.dtype) else np.dtype(object)
    large = False
    if values is not None and values.size and dtype.kind in "iu" and dtype.itemsize == 8:
        large = max(-int(values.min()), int(values.max())) >= 2**53
    return Form(
        dtype=None if cells.untyped else str(dtype),
        lists=cells.widths is not None,
        nulls=cells.nulls is not None,
        large=large,
        widths=spans,
    )


class Column:
    """A column in its form: numbers, a matrix for each type whose lists are alike, or objects."""

    def __init__(self, cells: Cells, form: Form, xp: Any) -> None:
        self._raw, self._form, self._values, self._starts = cells.raw, form, None, None
        self._dtype = dtype = np.dtype(form["dtype"] or object)
        spans = list(form["widths"].values())
        self._span = [min(spans)[0], max(high for _, high in spans)] if spans else None
        values = cells.values if len(cells.raw) else np.empty(cells.raw.shape, dtype)
        if values is None or dtype.kind not in "biufc":
            return
        if form["lists"]:
            self._dtype = np.dtype(object)  # of the cells that make no matrix
        if form["lists"] and cells.widths is None:  # no rows, or only nulls
            cells = Cells(cells.raw, widths=np.full(len(cells.raw), NULL))
            values = values[:0]
        if form["nulls"] and dtype.kind in "biu":
            if form["large"] and form["lists"]:
                return
            dtype = np.dtype(object if form["large"] else np.float64)
        if dtype.kind == "O" or cells.nulls is not None:
            values = to_host(values).astype(dtype)
            if cells.nulls is not None:
                values[cells.nulls] = None if dtype.kind == "O" else np.nan
        if dtype.kind == "O":
            self._raw, self._dtype = values, dtype
            return
        self._values = move(values, xp).astype(dtype, copy=False)
        if cells.widths is not None and form["lists"]:
            if (width := self._width(None)) is not None:
                self._values = self._values.reshape(len(cells.raw), width)
            else:
                self._starts = move(offsets_of(np.maximum(cells.widths, 0)), xp)

    def take(self, rows: slice | Array, type_name: str | None = None) -> Array:
        """Return some rows, all of one type if that is given; or None if that type has no lists."""
        if self._values is not None:
            if self._starts is None:
                return self._values[rows]
            if (width := self._width(type_name)) is not None:
                starts = self._starts[:-1][rows]
                return self._values[starts[:, None] + module_of(starts).arange(width)]
            widths = self._form["widths"]
            bare = type_name is not None and (type_name not in widths or self.is_null(type_name))
            if bare and any(self._width(name) is not None for name in widths):
                return None
        taken = np.asarray(self._raw[rows if isinstance(rows, slice) else to_host(rows)])
        return taken.astype(self._dtype, copy=False)

    def is_null(self, type_name: str) -> bool:
        """Say whether a type's rows have only nulls. One without rows is as the others are."""
        return self._form["widths"].get(type_name, self._span) == [NULL, NULL]

    def _width(self, type_name: str | None) -> int | None:
        span = self._span if type_name is None else self._form["widths"].get(type_name, self._span)
        return span[0] if span and span[0] == span[1] != NULL else None


def form_of(values: HostArray) -> Form:
    """Return the form of a column of the seeds."""
    return form_of_cells(array_cells(values), {"": 0} if len(values) else {})


def in_form(values: HostArray, whole: Form | None) -> HostArray:
    """Return a column of the seeds as an edge column would be: numbers or a matrix, if it can.

    `whole` is the form of the column that these values are part of, if they are.
    """
    if whole is None and (values.dtype != object or not len(values)):
        return values
    cells = array_cells(values)
    return Column(cells, whole or form_of_cells(cells, {"": 0}), np).take(slice(None))


def _as_ids(cells: Cells) -> Cells:
    """Among edge IDs NaN is a null, and a warehouse's decimals are integers."""
    if cells.values is None and len(cells.raw) and isinstance(cells.raw[0], Decimal):
        with suppress(RenumberError):  # which the export raises
            if not isinstance(ids := read_host(pd.Series(cells.raw), "The edge IDs"), Coded):
                return Cells(ids, ids)
    elif cells.values is not None and cells.values.dtype.kind == "f" and cells.nulls is None:
        nulls = module_of(cells.values).isnan(cells.values)
        cells.nulls = to_host(nulls) if nulls.any() else None
    return cells


class EdgeColumns:
    """The edge IDs and times, and the columns with no role. They are read when first asked for."""

    def __init__(
        self,
        library: Frames,
        frame: Any,
        roles: Roles,
        types: GraphTypes,
        edge_type: Array | None,
        whole: Sequence[Form] | None,
    ) -> None:
        """`whole` are the forms of the result that these rows are part of, if they are."""
        self._library, self._frame, self._edge_type, self._whole = library, frame, edge_type, whole
        self._type_names = [":".join(triple) for triple in types.edge_names]
        self.id_name = roles.get("edge_id", _NO_NAME)
        spent = set(role_columns(roles)) - {self.id_name, roles.get("time", _NO_NAME)}
        self.names = [name for name in library.names(frame) if name not in spent]

    @cached_property
    def forms(self) -> list[Form]:
        if len(set(self.names)) < len(self.names):  # which `take` refuses
            return []
        own = [form_of_cells(cells, self._filled_types, self._edge_type) for cells in self._cells]
        return merge_forms([self._whole, own]) if self._whole else own

    def take(self, rows: slice | Array, kind: int | None = None) -> dict[Hashable, Array]:
        """Return some of the input's rows, all of one edge type if that is given."""
        type_name = None if kind is None else self._type_names[kind]
        return {
            name: array
            for name, column in self._columns.items()
            if (array := column.take(rows, type_name)) is not None
        }

    def lacks_ids(self, kind: int) -> bool:
        """Say whether the edge ID column is null for all rows of a type."""
        return self._columns[self.id_name].is_null(self._type_names[kind])

    @cached_property
    def _filled_types(self) -> dict[str, int]:
        names, counts = self._type_names, [self._library.length(self._frame)]
        if self._edge_type is not None:
            counts = count_values(self._edge_type, len(names)).tolist()
        return {name: kind for kind, name in enumerate(names) if counts[kind]}

    @cached_property
    def _cells(self) -> list[Cells]:
        cells = read_cells(self._library, self._frame, self.names)
        named = zip(self.names, cells, strict=True)
        return [_as_ids(own) if name == self.id_name else own for name, own in named]

    @cached_property
    def _columns(self) -> dict[Hashable, Column]:
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise RenumberError(f"Two edge columns are called {twice!r}. Rename or drop one.")
        xp = device_module() if self._library.on_device else np
        read = zip(self.names, self._cells, self.forms, strict=True)
        return {name: Column(cells, form, xp) for name, cells, form in read}

"""The columns that ride along with the edges, as arrays with one dtype and shape in every batch.

Some rows cannot say what their column is: they may be none, or lack the null that turns integers
into floats. So a column's *form* is found over the whole result, and travels with any part of it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from numbers import Real
from typing import Any, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    count_values,
    device_module,
    is_numeric,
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
    count_valid,
    index_names,
    read_host,
    read_numbers,
    real_pandas,
)
from cugraph_renumber.inputs.columns import Roles, role_columns

_NO_NAME = object()
NULL = -1  # the width of a null cell
_LISTS = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
_NUMBERS = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean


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


@dataclass(eq=False)
class Cells:
    """One column as it was read."""

    raw: Any  # for cells that stay objects: text is costly to convert, so it waits for its batch
    values: Array | None = None  # the numbers, end to end if the cells are lists
    nulls: HostArray | None = None  # among `values`, if there are any
    widths: HostArray | None = None  # of each cell, if they are lists
    untyped: bool = False  # whether it has only nulls, of no type

    def form(self, types: Mapping[str, int], kinds: Array | None = None) -> Form:
        """`types` has the IDs of the types with rows, by name, and `kinds` each row's."""
        values, widths = self.values, self.widths
        if widths is None and self.nulls is not None:
            widths = np.where(self.nulls, np.int8(NULL), np.int8(1))
        spans = {name: [1, 1] for name in types}
        if widths is not None:
            kinds = None if kinds is None else to_host(kinds)
            for name, kind in types.items():
                own = widths if kinds is None else widths[kinds == kind]
                spans[name] = [int(own.min()), int(own.max())]
        dtype = (self.raw if values is None else values).dtype
        dtype = dtype if isinstance(dtype, np.dtype) else np.dtype(object)
        large = False
        if values is not None and values.size and dtype.kind in "iu" and dtype.itemsize == 8:
            large = max(-int(values.min()), int(values.max())) >= 2**53
        return Form(
            dtype=None if self.untyped else str(dtype),
            lists=self.widths is not None,
            nulls=self.nulls is not None,
            large=large,
            widths=spans,
        )


@real_pandas()
def read_cells(library: Frames, frame: Any, names: Sequence[Hashable]) -> list[Cells]:
    """Read columns. Those that no array can hold as they are go through the host."""
    cells = {}
    for name in names:
        array = library.column(frame, name)
        if isinstance(array, pd.Series):
            cells[name] = _read_series(array)
            continue
        if index_names(array) and library.on_device and count_valid(array) == len(array):
            array = read_numbers(array)
        if hasattr(array, "ndim") and not index_names(array) and array.dtype != object:
            cells[name] = Cells(array, array if is_numeric(array) else None)
    if rest := [name for name in names if name not in cells]:
        host = library.to_pandas(library.select(frame, rest) if cells else frame)
        cells |= {name: _read_series(host[name]) for name in rest}
    return [cells[name] for name in names]


def _read_series(series: pd.Series) -> Cells:
    dtype, raw = series.dtype, series.array
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        array = series.to_numpy()
        return Cells(array, array if is_numeric(array) else None)
    if isinstance(dtype, pd.SparseDtype):
        return _read_series(pd.Series(np.asarray(series)))
    if isinstance(dtype, np.dtype):
        raw = series.to_numpy()
        first = next((cell for cell in raw if pd.isna(cell) is not True), None)
        if not isinstance(first, Real | np.bool_ | list | tuple | np.ndarray | None):
            return Cells(raw)
    elif isinstance(dtype, pd.CategoricalDtype):
        if (kind := dtype.categories.dtype.kind) not in "biuf":
            return Cells(np.asarray(raw) if kind in "mM" else raw)
    elif isinstance(dtype, pd.ArrowDtype):
        if not _pandas_converts(raw):
            cells = np.fromiter(pa.array(series).to_pylist(), object, len(series))
            return _read_array(cells)
    elif dtype.kind not in "biuf":
        return Cells(raw)
    try:
        return _read_arrow(pa.chunked_array(pa.array(series)), raw)
    except (pa.ArrowException, OverflowError):  # cells of several kinds
        return Cells(raw)


def _pandas_converts(raw: Any) -> bool:
    """pandas holds every Arrow type, but cannot take rows of views, unions and some others."""
    try:
        for rows in (np.arange(min(len(raw), 1)), np.flatnonzero(raw.isna())[:1]):
            np.asarray(raw[rows])
    except NotImplementedError:
        return False
    return True


def _read_array(values: HostArray) -> Cells:
    if values.dtype == object and values.ndim == 1:
        return _read_series(pd.Series(values, dtype=object))
    return Cells(values, values if is_numeric(values) else None)


def _read_arrow(column: pa.ChunkedArray, raw: Any) -> Cells:
    kind, widths = column.type, None
    if pa.types.is_duration(kind) or (pa.types.is_timestamp(kind) and kind.tz is None):
        return Cells(column.to_numpy())
    if pa.types.is_null(kind):
        nulls = np.ones(len(raw), bool) if len(raw) else None
        return Cells(raw, np.zeros(len(raw), bool), nulls, untyped=True)
    if any(is_list(kind) for is_list in _LISTS):
        widths = pc.list_value_length(column).fill_null(NULL).to_numpy()
        column = pc.list_flatten(column)
        if pa.types.is_null(column.type) and not len(column):
            column = column.cast(pa.bool_())  # which any other dtype can hold
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if not any(is_number(kind) for is_number in _NUMBERS):
        return Cells(raw)
    column = column.cast(kind)
    if not column.null_count:
        return Cells(raw, column.to_numpy(), None, widths)
    nulls = column.is_null().to_numpy()
    values = np.zeros(len(nulls), kind.to_pandas_dtype())
    values[~nulls] = column.drop_null().to_numpy()
    return Cells(raw, values, nulls, widths)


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
    return _read_array(values).form({"": 0} if len(values) else {})


def in_form(values: HostArray, whole: Form | None) -> HostArray:
    """Return a column of the seeds as an edge column would be: numbers or a matrix, if it can.

    `whole` is the form of the column that these values are part of, if they are.
    """
    if whole is None and (values.dtype != object or not len(values)):
        return values
    cells = _read_array(values)
    return Column(cells, whole or cells.form({"": 0}), np).take(slice(None))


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
    """The edge IDs and the columns with no role. They are read when first asked for."""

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
        own = [cells.form(self._filled_types, self._edge_type) for cells in self._cells]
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

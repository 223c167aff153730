"""pyarrow tables and Polars frames."""

from __future__ import annotations

import json
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.frames.base import Columns, Frames
from cugraph_renumber.frames.labels import WIDEST_INTEGER, ids_to_arrow

# Arrow cannot take rows of its view types.
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_NOT_IN_ARROW = ("Object", "Int128", "UInt128")  # Polars dtypes


def _to_arrow(array: Array) -> pa.Array:
    return array if isinstance(array, pa.Array) else ids_to_arrow(array)


def _to_polars(array: Array) -> Any:
    import polars as pl

    column = _to_arrow(array)
    if isinstance(column.type, pa.UuidType):  # Polars has no such type
        return pl.Series(array, dtype=pl.Object)
    if column.type == WIDEST_INTEGER:  # nor decimals of over 38 digits
        return pl.Series(array.tolist(), dtype=pl.Int128 if max(array) < 2**127 else pl.UInt128)
    return pl.Series(column)


class ArrowType(NamedTuple):
    """What a column was. A dictionary's values are no part of its field, so they are kept too."""

    field: pa.Field
    dictionary: pa.Array | None = None


def cast_arrow(column: pa.Array, kind: pa.DataType, dictionary: pa.Array | None = None) -> Any:
    """Return a column of IDs in the type that they came in."""
    if not len(column) and not pa.types.is_dictionary(kind):
        return pa.nulls(0, kind)  # an empty column of any type counts as IDs
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(cast_arrow(getattr(column, "storage", column), kind.storage_type))
    if pa.types.is_decimal(kind):  # Arrow casts integers only to a decimal that holds any of them
        return column.cast(WIDEST_INTEGER).cast(kind, safe=False)  # DuckDB's may have 39 digits
    if not pa.types.is_dictionary(kind):
        return column.cast(kind)
    column = cast_arrow(column, kind.value_type)
    labels = pc.unique(column if dictionary is None else pa.concat_arrays([dictionary, column]))
    room = np.iinfo(kind.index_type.to_pandas_dtype()).max + 1
    if len(labels) > room:  # the input's chunks had a dictionary each
        starts = range(0, max(len(column), 1), room)
        return pa.chunked_array([cast_arrow(column[at : at + room], kind) for at in starts])
    codes = pc.index_in(column, labels).cast(kind.index_type)
    return pa.DictionaryArray.from_arrays(codes, labels, ordered=kind.ordered)


def _with_pandas_types(table: pa.Table, changed: Columns, restored: Columns) -> pa.Table:
    """Keep the table's pandas metadata true, or `to_pandas` would cast to the former dtypes."""
    described = table.schema.pandas_metadata
    if not described:
        return table
    for place, entry in enumerate(described["columns"]):
        name = entry.get("field_name")
        if name in restored:
            described["columns"][place] = entry.get("former", entry)
        elif name in changed:
            kind = str(table.field(name).type)
            types = {"pandas_type": kind, "numpy_type": kind, "metadata": None}
            if not pa.types.is_integer(table.field(name).type):
                types.update(pandas_type="object", numpy_type="object")
            described["columns"][place] = {**entry, **types, "former": entry}
    return table.replace_schema_metadata(
        {**table.schema.metadata, b"pandas": json.dumps(described)}
    )


def _take(table: pa.Table, rows: Array) -> pa.Table:
    try:
        return table.take(rows)
    except pa.ArrowNotImplementedError:  # nested views and run-end encoding can only be sliced
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1) if len(rows) else []
        slices = [table.slice(run[0], len(run)) for run in runs] or [table[:0]]
        return pa.concat_tables(slices).combine_chunks()


class ArrowFrames(Frames):
    name = "pyarrow"
    mutable = False

    def names(self, frame: pa.Table) -> Sequence[Hashable]:
        return frame.column_names

    def select(self, frame: pa.Table, names: Sequence[Hashable]) -> pa.Table:
        return frame.select(list(names))

    def dtype(self, frame: pa.Table, name: Hashable) -> ArrowType:
        field, chunks = frame.field(name), frame[name].chunks
        if not pa.types.is_dictionary(field.type) or not chunks:
            return ArrowType(field)
        return ArrowType(field, pc.unique(pa.chunked_array([c.dictionary for c in chunks])))

    def build(self, columns: Columns) -> pa.Table:
        return pa.table({name: _to_arrow(array) for name, array in columns.items()})

    def assign(self, frame: pa.Table, columns: Columns, dtypes: Columns | None = None) -> pa.Table:
        for name, array in columns.items():
            column = _to_arrow(array)
            field = pa.field(name, column.type)
            if dtypes and name in dtypes:
                field, dictionary = dtypes[name]
                column = cast_arrow(column, field.type, dictionary)
            if name in frame.column_names:
                frame = frame.set_column(frame.column_names.index(name), field, column)
            else:
                frame = frame.append_column(field, column)
        return _with_pandas_types(frame, columns, dtypes or {})

    def categorical(self, codes: Array, names: Sequence[str]) -> pa.Array:
        return pa.DictionaryArray.from_arrays(codes, list(names))

    def take(self, frame: pa.Table, rows: slice | Array) -> pa.Table:
        if isinstance(rows, slice):
            return frame[rows]
        if not any(kind == view for kind in frame.schema.types for view in _WITHOUT_VIEWS):
            return _take(frame, rows)
        fields = [f.with_type(_WITHOUT_VIEWS.get(f.type, f.type)) for f in frame.schema]
        return _take(frame.cast(pa.schema(fields)), rows).cast(frame.schema)

    def compact(self, frame: pa.Table) -> pa.Table:
        return self.take(frame, np.arange(len(frame)))

    def to_pandas(self, frame: pa.Table) -> pd.DataFrame:
        return frame.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)


class PolarsFrames(Frames):
    name = "polars"

    def names(self, frame: Any) -> Sequence[Hashable]:
        return frame.columns

    def build(self, columns: Columns) -> Any:
        import polars as pl

        return pl.DataFrame({name: _to_polars(array) for name, array in columns.items()})

    def assign(self, frame: Any, columns: Columns, dtypes: Columns | None = None) -> Any:
        import polars as pl

        built = self.build(columns)
        if not len(built):  # an empty column of any type counts as IDs
            return frame.with_columns(pl.DataFrame(schema={**built.schema, **(dtypes or {})}))
        for name, dtype in (dtypes or {}).items():
            if pl.Object in (dtype, built.schema[name]):  # which nothing casts to or from
                built = built.with_columns(pl.Series(name, columns[name], pl.Object))
            else:
                built = built.cast({name: dtype})
        return frame.with_columns(built)

    def categorical(self, codes: Array, names: Sequence[str]) -> pa.Array:
        return ArrowFrames().categorical(codes, names)

    def take(self, frame: Any, rows: slice | Array) -> Any:
        return frame[rows]

    def matrix(self, frame: Any, names: Sequence[Hashable]) -> Array | None:
        part = self.select(frame, names)
        dtypes = set(map(str, part.dtypes))
        plain = len(dtypes) == 1 and dtypes <= {"Float32", "Float64", "Int32", "Int64"}
        return part.to_numpy(order="c", writable=True) if plain else None

    def to_pandas(self, frame: Any) -> pd.DataFrame:
        odd = [name for name, dtype in frame.schema.items() if str(dtype) in _NOT_IN_ARROW]
        host = ArrowFrames().to_pandas(frame.drop(odd).to_arrow())
        objects = {name: np.fromiter(frame[name], object, len(frame)) for name in odd}
        return pd.DataFrame({**host, **objects}, columns=frame.columns) if odd else host

    def public_frame(self, frame: Any) -> Any:
        return frame.clone()

"""pyarrow tables and Polars frames."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from cugraph_renumber.arrays import Array
from cugraph_renumber.inputs.frames.base import Columns, Frames


def _to_arrow(array: Array) -> pa.Array:
    if isinstance(array, pa.Array):
        return array
    return pa.array(array, pa.large_string() if array.dtype == object else None)


class ArrowFrames(Frames):
    name = "pyarrow"

    def names(self, frame: pa.Table) -> Sequence[Hashable]:
        return frame.column_names

    def dtype(self, frame: pa.Table, name: Hashable) -> pa.Field:
        return frame.field(name)

    def build(self, columns: Columns) -> pa.Table:
        return pa.table({name: _to_arrow(array) for name, array in columns.items()})

    def assign(self, frame: pa.Table, columns: Columns, dtypes: Columns | None = None) -> pa.Table:
        for name, array in columns.items():
            column = _to_arrow(array)
            field = (dtypes or {}).get(name, pa.field(name, column.type))
            if pa.types.is_dictionary(field.type):
                column = column.cast(field.type.value_type).dictionary_encode()
            column = pa.nulls(0) if field.type == pa.null() else column.cast(field.type)
            if name in frame.column_names:
                frame = frame.set_column(frame.column_names.index(name), field, column)
            else:
                frame = frame.append_column(field, column)
        return frame

    def categorical(self, codes: Array, names: Sequence[str]) -> pa.Array:
        return pa.DictionaryArray.from_arrays(codes, list(names))

    def take(self, frame: pa.Table, rows: slice | Array) -> pa.Table:
        return frame[rows] if isinstance(rows, slice) else frame.take(rows)

    def to_pandas(self, frame: pa.Table) -> pd.DataFrame:
        return frame.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)


class PolarsFrames(Frames):
    name = "polars"

    def names(self, frame: Any) -> Sequence[Hashable]:
        return frame.columns

    def build(self, columns: Columns) -> Any:
        import polars as pl

        return pl.from_arrow(ArrowFrames().build(columns))

    def assign(self, frame: Any, columns: Columns, dtypes: Columns | None = None) -> Any:
        return frame.with_columns(self.build(columns).cast(dict(dtypes or {})))

    def categorical(self, codes: Array, names: Sequence[str]) -> pa.Array:
        return ArrowFrames().categorical(codes, names)

    def take(self, frame: Any, rows: slice | Array) -> Any:
        return frame[rows]

    def to_pandas(self, frame: Any) -> pd.DataFrame:
        return ArrowFrames().to_pandas(frame.to_arrow())

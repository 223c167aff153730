"""An edge frame as Arrow columns and a layout that describes them, and back.

There is a codec for each container of `frames.host_forms`.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.store import dtypes
from cugraph_renumber.store.dtypes import Encoded

Column = dict[str, Any]  # in a layout: `name`, `field` (its name in the file) and `dtype`
Categories = dict[str, pa.Array]  # by "table/field"
Stored = tuple[Any, dtypes.Spec, pa.Array | None]  # a column's values, dtype and categories


class Columns(NamedTuple):
    arrays: dict[str, Any]  # by field
    layout: list[Column]
    categories: Categories


class Codec(ABC):
    """Turns the frames of one container into Arrow columns, and back."""

    has_index = False

    def encode(self, frame: Any, table: str, taken: Sequence[str] = ()) -> Columns:
        """Fields are named after their columns, but none as one of `taken`."""
        return self._encode_columns(self._items(frame), table, taken)

    def decode(
        self, data: pa.Table, layout: list[Column], categories: Categories, table: str
    ) -> Any:
        stored = [
            (data[column["field"]], column["dtype"], categories.get(f"{table}/{column['field']}"))
            for column in layout
        ]
        return self._build([decode_name(column["name"]) for column in layout], stored)

    def _items(self, frame: Any) -> Iterable[tuple[Hashable, Any]]:
        return frame.items()

    @abstractmethod
    def _encode_column(self, column: Any) -> Encoded: ...

    @abstractmethod
    def _build(self, names: list[Hashable], stored: list[Stored]) -> Any: ...

    def _encode_columns(
        self,
        columns: Iterable[tuple[Hashable, Any]],
        table: str,
        taken: Sequence[str] = (),
        prefix: str | None = None,
    ) -> Columns:
        out = Columns({}, [], {})
        for place, (name, column) in enumerate(columns):
            wanted = name if prefix is None else f"{prefix}{place}"
            field = free_field(wanted, [*taken, *out.arrays])
            try:
                encoded = self._encode_column(column)
            except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
                whose = " of the seeds" if table == "seeds" else ""
                raise RenumberError(
                    f"Column {name!r}{whose} cannot be stored in Parquet: {error}. Convert it, or "
                    "drop it."
                ) from error
            out.arrays[field] = encoded.values
            out.layout.append({"name": encode_name(name), "field": field, "dtype": encoded.spec})
            if encoded.categories is not None:
                out.categories[f"{table}/{field}"] = encoded.categories
        return out


class _Pandas(Codec):
    has_index = True

    def encode_index(self, index: pd.Index) -> Columns:
        levels = [(name, index.get_level_values(i)) for i, name in enumerate(index.names)]
        return self._encode_columns(levels, "rows", prefix="index_")

    def decode_index(
        self, data: pa.Table, layout: list[Column], categories: Categories
    ) -> pd.Index:
        levels = [
            dtypes.decode_pandas(data[c["field"]], c["dtype"], categories.get(f"rows/{c['field']}"))
            for c in layout
        ]
        if len(levels) > 1:
            return pd.MultiIndex.from_arrays(levels)
        return pd.Index(levels[0], dtype=levels[0].dtype, tupleize_cols=False)

    def _encode_column(self, column: pd.Series | pd.Index) -> Encoded:
        return dtypes.encode_pandas(column)

    def _build(self, names: list[Hashable], stored: list[Stored]) -> pd.DataFrame:
        arrays = [  # numbers need no Series, which is most of the cost of a small row group
            dtypes.decode_numpy(values, spec)
            if spec["kind"] == "numpy"
            else dtypes.decode_pandas(values, spec, categories)
            for values, spec, categories in stored
        ]
        frame = pd.DataFrame(dict(enumerate(arrays)), copy=False)
        frame.columns = pd.Index(names)
        return frame


class _Arrow(Codec):
    def _items(self, frame: pa.Table) -> Iterable[tuple[Hashable, Any]]:
        return ((f.name, (f, c)) for f, c in zip(frame.schema, frame.columns, strict=True))

    def _encode_column(self, column: tuple[pa.Field, Any]) -> Encoded:
        return dtypes.encode_arrow(*column)

    def _build(self, names: list[Hashable], stored: list[Stored]) -> pa.Table:
        fields, values = zip(*(dtypes.decode_arrow(*column) for column in stored), strict=True)
        return pa.Table.from_arrays(list(values), schema=pa.schema(fields))


class _Arrays(Codec):
    def _encode_column(self, column: np.ndarray) -> Encoded:
        return dtypes.encode_numpy(column)

    def _build(self, names: list[Hashable], stored: list[Stored]) -> dict[Hashable, np.ndarray]:
        return {n: dtypes.decode_numpy(*c[:2]) for n, c in zip(names, stored, strict=True)}


PANDAS, NUMPY = _Pandas(), _Arrays()
CODECS: dict[str, Codec] = {"pandas": PANDAS, "arrow": _Arrow(), "arrays": NUMPY}


def free_field(name: Hashable, taken: Collection[str]) -> str:
    field = str(name)
    while field in taken:
        field += "_"
    return field


def encode_name(name: Hashable) -> Any:
    if isinstance(name, tuple):
        return [encode_name(part) for part in name]
    name = name.item() if isinstance(name, np.generic) else name
    if name is None or isinstance(name, str | int) or (isinstance(name, float) and name == name):
        return name
    raise RenumberError(f"The name {name!r} cannot be stored. Rename it to a string.")


def decode_name(name: Any) -> Hashable:
    return tuple(map(decode_name, name)) if isinstance(name, list) else name


def describe_axes(frame: pd.DataFrame) -> dict[str, Any]:
    """Return what a layout says of a frame beside its columns."""
    attrs = {}
    for key, value in frame.attrs.items():
        with suppress(TypeError, ValueError):  # keep those that JSON holds exactly
            if json.loads(json.dumps({key: value}, allow_nan=False)) == {key: value}:
                attrs[key] = value
    return {
        "index_names": encode_name(tuple(frame.index.names)),
        "column_names": encode_name(tuple(frame.columns.names)),
        "attrs": attrs,
    }

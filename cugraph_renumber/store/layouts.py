"""An edge frame as Arrow columns and a layout that describes them, and back.

Frames are stored in three families: pandas (and cuDF), Arrow (and Polars), and dicts of arrays.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals

from cugraph_renumber.core.arrays import device_module, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import Frames, open_frame, to_gpu
from cugraph_renumber.frames.array_frames import ArrayFrames
from cugraph_renumber.frames.arrow_frames import ArrowFrames, PolarsFrames
from cugraph_renumber.frames.pandas_frames import PandasFrames
from cugraph_renumber.store import dtypes
from cugraph_renumber.store.dtypes import Encoded

Column = dict[str, Any]  # in a layout: `name`, `field` (its name in the file) and `dtype`
Categories = dict[str, pa.Array]  # by "table/field"
Stored = tuple[Any, dtypes.Spec, pa.Array | None]  # a column's values, dtype and categories


class Columns(NamedTuple):
    arrays: dict[str, Any]  # by field
    layout: list[Column]
    categories: Categories


class Family(ABC):
    """How some libraries' frames are stored. On the way they are host frames of `frames`."""

    name: str  # in a layout
    frames: Frames
    has_index = False

    @abstractmethod
    def from_user(self, library: Frames, frame: Any) -> Any:
        """Return a frame of one of the family's libraries in the family's form."""

    def to_user(
        self, frame: Any, on_device: bool, masked: Collection[Hashable] = ()
    ) -> tuple[Frames, Any]:
        """Undo `from_user`, as far as the libraries that are installed allow."""
        return to_gpu(self.frames.to_pandas(frame), masked) if on_device else (self.frames, frame)

    @abstractmethod
    def concatenate(self, frames: Sequence[Any]) -> Any:
        """Join frames. A categorical column gets the categories of them all."""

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
                raise RenumberError(
                    f"Column {name!r}{' of the seeds' * (table == 'seeds')} cannot be stored in "
                    f"Parquet: {error}. Convert it, or drop it."
                ) from error
            out.arrays[field] = encoded.values
            out.layout.append({"name": encode_name(name), "field": field, "dtype": encoded.spec})
            if encoded.categories is not None:
                out.categories[f"{table}/{field}"] = encoded.categories
        return out


class _Pandas(Family):
    name, frames, has_index = "pandas", PandasFrames(), True

    def from_user(self, library: Frames, frame: Any) -> pd.DataFrame:
        return library.to_pandas(frame)

    def concatenate(self, frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
        first = frames[0]
        if len(frames) == 1:
            return first
        columns = [_join([f.iloc[:, place] for f in frames]) for place in range(first.shape[1])]
        joined = pd.DataFrame(dict(enumerate(columns)), copy=False)
        joined.columns, joined.attrs = first.columns, first.attrs
        joined.index = first.index.append([frame.index for frame in frames[1:]])
        return joined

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


class _Arrow(Family):
    name, frames = "pyarrow", ArrowFrames()

    def from_user(self, library: Frames, frame: Any) -> pa.Table:
        return frame

    def concatenate(self, frames: Sequence[pa.Table]) -> pa.Table:
        return pa.concat_tables(frames, promote_options="permissive")

    def _items(self, frame: pa.Table) -> Iterable[tuple[Hashable, Any]]:
        return ((f.name, (f, c)) for f, c in zip(frame.schema, frame.columns, strict=True))

    def _encode_column(self, column: tuple[pa.Field, Any]) -> Encoded:
        return dtypes.encode_arrow(*column)

    def _build(self, names: list[Hashable], stored: list[Stored]) -> pa.Table:
        fields, values = zip(*(dtypes.decode_arrow(*column) for column in stored), strict=True)
        return pa.Table.from_arrays(list(values), schema=pa.schema(fields))


class _Polars(_Arrow):
    """Arrow has no 128-bit integers, so those become digits in a field that names their type."""

    name = "polars"

    def from_user(self, library: Frames, frame: Any) -> pa.Table:
        wide = {n: kind for n, t in frame.schema.items() if (kind := str(t)) in dtypes.WIDE_TYPES}
        table = frame.cast(dict.fromkeys(wide, str)).to_arrow()
        for name, kind in wide.items():
            field = table.field(name).with_metadata({dtypes.WIDE_KEY: kind})
            table = table.set_column(table.column_names.index(name), field, table[name])
        return table

    def to_user(
        self, frame: Any, on_device: bool, masked: Collection[Hashable] = ()
    ) -> tuple[Frames, Any]:
        if on_device or not find_spec("polars"):
            return super().to_user(frame, on_device, masked)
        import polars as pl

        wide = {f.name: getattr(pl, kind) for f in frame.schema if (kind := dtypes.wide_type(f))}
        return PolarsFrames(), pl.from_arrow(frame).cast(wide)


class _Arrays(Family):
    frames = ArrayFrames()

    def __init__(self, torch: bool = False) -> None:
        self.name, self._torch = "torch" if torch else "numpy", torch

    def from_user(self, library: Frames, frame: Any) -> dict[Hashable, np.ndarray]:
        return {name: to_host(array) for name, array in frame.items()}

    def to_user(
        self, frame: Any, on_device: bool, masked: Collection[Hashable] = ()
    ) -> tuple[Frames, Any]:
        if on_device:
            frame = {name: _device_array(name, array) for name, array in frame.items()}
        return ArrayFrames(on_device, self._torch and bool(find_spec("torch"))), frame

    def concatenate(self, frames: Sequence[Any]) -> dict[Hashable, np.ndarray]:
        return {name: np.concatenate([frame[name] for frame in frames]) for name in frames[0]}

    def _encode_column(self, column: np.ndarray) -> Encoded:
        return dtypes.encode_numpy(column)

    def _build(self, names: list[Hashable], stored: list[Stored]) -> dict[Hashable, np.ndarray]:
        return {n: dtypes.decode_numpy(*c[:2]) for n, c in zip(names, stored, strict=True)}


PANDAS, NUMPY = _Pandas(), _Arrays()
FAMILIES: dict[str, Family] = {  # by the name of a `Frames`, or that in a layout
    "pandas": PANDAS,
    "cudf": PANDAS,
    "pyarrow": _Arrow(),
    "polars": _Polars(),
    "numpy": NUMPY,
    "cupy": NUMPY,
    "torch": _Arrays(torch=True),
}


def concatenate(frames: Sequence[Any]) -> Any:
    """Join host frames of one library, as its family does."""
    return FAMILIES[open_frame(frames[0])[0].name].concatenate(frames)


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


def describe_pandas(library: Frames, given: Any, frame: pd.DataFrame) -> dict[str, Any]:
    """Return what a layout says of `frame`, the pandas form of `given`, beside its columns."""
    attrs = {}
    for key, value in frame.attrs.items():
        with suppress(TypeError, ValueError):  # keep those that JSON holds exactly
            if json.loads(json.dumps({key: value}, allow_nan=False)) == {key: value}:
                attrs[key] = value
    described = {
        "index_names": encode_name(tuple(frame.index.names)),
        "column_names": encode_name(tuple(frame.columns.names)),
        "attrs": attrs,
    }
    if library.on_device:  # where int64 can have nulls, which takes Int64 on the host
        described["masked"] = [
            place
            for place, (name, dtype) in enumerate(frame.dtypes.items())
            if isinstance(library.dtype(given, name), np.dtype) and hasattr(dtype, "numpy_dtype")
        ]
    return described


def _join(columns: list[pd.Series]) -> pd.Series:
    differ = any(column.dtype != columns[0].dtype for column in columns)
    if differ and all(isinstance(column.dtype, pd.CategoricalDtype) for column in columns):
        known = [column for column in columns if len(column.cat.categories)]
        dtype = union_categoricals([column[:0] for column in known], ignore_order=True).dtype
        columns = [column.astype(dtype) for column in columns]
    elif differ and _would_round(columns):
        columns = [column.convert_dtypes().astype(object) for column in columns]
    return pd.concat(columns, ignore_index=True)


def _would_round(columns: list[pd.Series]) -> bool:
    """Say whether pandas may join integers as floats that are too short for them."""
    if any(column.dtype.kind == "u" and column.dtype.itemsize == 8 for column in columns):
        return True
    return any(column.dtype.kind == "f" for column in columns) and any(
        column.dtype.kind == "i" and (column.abs() >= 2**53).any() for column in columns
    )


def _device_array(name: Hashable, array: np.ndarray) -> Any:
    if array.dtype.kind not in "biuf":
        raise RenumberError(
            f"Column {name!r} has dtype {array.dtype}, which a GPU array cannot hold. Read the "
            "result on the host, or store it from a frame."
        )
    return device_module().asarray(array)

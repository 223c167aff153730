"""An edge frame as Arrow columns and a layout that describes them, and back.

There are three families of frame: pandas (and cuDF), Arrow (and Polars), and dicts of arrays.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals

from cugraph_renumber.core.arrays import device_module, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import Frames, to_gpu
from cugraph_renumber.frames.array_frames import ArrayFrames
from cugraph_renumber.frames.arrow_frames import ArrowFrames, PolarsFrames
from cugraph_renumber.frames.pandas_frames import PandasFrames
from cugraph_renumber.store import dtypes
from cugraph_renumber.store.dtypes import Encoded

Column = dict[str, Any]  # in a layout: `name`, `field` (its name in the file) and `dtype`
Categories = dict[str, pa.Array]  # by "table/field"
FAMILIES: dict[str, Frames] = {
    "pandas": PandasFrames(),
    "pyarrow": ArrowFrames(),
    "polars": ArrowFrames(),
    "numpy": ArrayFrames(),
    "torch": ArrayFrames(),
}


class Columns(NamedTuple):
    arrays: dict[str, Any]  # by field
    layout: list[Column]
    categories: Categories


def to_family(library: Frames, frame: Any) -> tuple[str, Any]:
    """Return the library's name in a layout, and the frame on the host, in its family's form."""
    if isinstance(library, ArrayFrames):
        host = {name: to_host(array) for name, array in frame.items()}
        return "torch" if library.torch else "numpy", host
    if library.name in ("pyarrow", "polars"):
        return library.name, _from_polars(frame) if library.name == "polars" else frame
    return "pandas", library.to_pandas(frame)


def from_family(
    name: str, frame: Any, on_device: bool, masked: Collection[Hashable] = ()
) -> tuple[Frames, Any]:
    """Undo `to_family`, as far as the libraries that are installed allow."""
    family = FAMILIES[name]
    if isinstance(family, ArrayFrames):
        if on_device:
            frame = {column: _device_array(column, array) for column, array in frame.items()}
        return ArrayFrames(on_device, name == "torch" and bool(find_spec("torch"))), frame
    if on_device:
        return to_gpu(family.to_pandas(frame), masked)
    if name == "polars" and find_spec("polars"):
        import polars as pl

        wide = {f.name: getattr(pl, kind) for f in frame.schema if (kind := dtypes.wide_type(f))}
        return PolarsFrames(), pl.from_arrow(frame).cast(wide)
    return family, frame


def _from_polars(frame: Any) -> pa.Table:
    """Arrow has no 128-bit integers, so those become digits in a field that names their type."""
    wide = {name: kind for name, t in frame.schema.items() if (kind := str(t)) in dtypes.WIDE_TYPES}
    table = frame.cast(dict.fromkeys(wide, str)).to_arrow()
    for name, kind in wide.items():
        field = table.field(name).with_metadata({dtypes.WIDE_KEY: kind})
        table = table.set_column(table.column_names.index(name), field, table[name])
    return table


def encode_frame(frame: Any, table: str, taken: Sequence[str] = ()) -> Columns:
    """Fields are named after their columns, but none as one of `taken`."""
    if isinstance(frame, pa.Table):
        pairs = [(f.name, (f, c)) for f, c in zip(frame.schema, frame.columns, strict=True)]
        return _encode_columns(pairs, lambda pair: dtypes.encode_arrow(*pair), table, taken)
    encode = dtypes.encode_pandas if isinstance(frame, pd.DataFrame) else dtypes.encode_numpy
    return _encode_columns(list(frame.items()), encode, table, taken)


def encode_index(index: pd.Index) -> Columns:
    levels = [(name, index.get_level_values(i)) for i, name in enumerate(index.names)]
    return _encode_columns(levels, dtypes.encode_pandas, "rows", (), prefix="index_")


def free_field(name: Hashable, taken: Collection[str]) -> str:
    field = str(name)
    while field in taken:
        field += "_"
    return field


def _encode_columns(
    columns: Sequence[tuple[Hashable, Any]],
    encode: Callable[[Any], Encoded],
    table: str,
    taken: Sequence[str],
    prefix: str | None = None,
) -> Columns:
    out = Columns({}, [], {})
    for place, (name, column) in enumerate(columns):
        field = free_field(name if prefix is None else f"{prefix}{place}", [*taken, *out.arrays])
        try:
            encoded = encode(column)
        except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
            raise RenumberError(
                f"Column {name!r} cannot be stored in Parquet: {error}. Convert it, or drop it."
            ) from error
        out.arrays[field] = encoded.values
        out.layout.append({"name": encode_name(name), "field": field, "dtype": encoded.spec})
        if encoded.categories is not None:
            out.categories[f"{table}/{field}"] = encoded.categories
    return out


def decode_frame(
    library: str, data: pa.Table, layout: list[Column], categories: Categories, table: str
) -> Any:
    """Return a frame in its family's form."""
    names, family = [decode_name(column["name"]) for column in layout], FAMILIES[library]
    stored = [
        (data[column["field"]], column["dtype"], categories.get(f"{table}/{column['field']}"))
        for column in layout
    ]
    if isinstance(family, PandasFrames):
        arrays = [_pandas_column(*column) for column in stored]
        frame = pd.DataFrame(dict(enumerate(arrays)), copy=False)
        frame.columns = pd.Index(names)
        return frame
    if isinstance(family, ArrowFrames):
        fields, values = zip(*(dtypes.decode_arrow(*column) for column in stored), strict=True)
        return pa.Table.from_arrays(list(values), schema=pa.schema(fields))
    return {n: dtypes.decode_numpy(*column[:2]) for n, column in zip(names, stored, strict=True)}


def decode_index(data: pa.Table, layout: list[Column], categories: Categories) -> pd.Index:
    levels = [
        dtypes.decode_pandas(data[c["field"]], c["dtype"], categories.get(f"rows/{c['field']}"))
        for c in layout
    ]
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels)
    return pd.Index(levels[0], dtype=levels[0].dtype, tupleize_cols=False)


def concatenate(frames: Sequence[Any]) -> Any:
    """Join frames of one family. A categorical column gets the categories of them all."""
    first = frames[0]
    if len(frames) == 1:
        return first
    if isinstance(first, pa.Table):
        return pa.concat_tables(frames, promote_options="permissive")
    if isinstance(first, dict):
        return {name: np.concatenate([frame[name] for frame in frames]) for name in first}
    columns = [_join([f.iloc[:, place] for f in frames]) for place in range(first.shape[1])]
    joined = pd.DataFrame(dict(enumerate(columns)), copy=False)
    joined.columns, joined.attrs = first.columns, first.attrs
    joined.index = first.index.append([frame.index for frame in frames[1:]])
    return joined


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


def _pandas_column(values: Any, spec: dtypes.Spec, categories: pa.Array | None) -> Any:
    """Numbers need no Series, which is most of the cost of a small block."""
    if spec["kind"] == "numpy":
        return dtypes.decode_numpy(values, spec)
    return dtypes.decode_pandas(values, spec, categories)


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

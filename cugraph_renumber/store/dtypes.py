"""NumPy and pandas columns as Arrow arrays that Parquet holds, and back, with the same dtype.

Parquet and Arrow alone lose too much: unused and integer categories, the kind of a string
column, tuples, an array's shape. So each column has a spec, a JSON object that says what it was.
"""

from __future__ import annotations

import base64
import inspect
import math
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.frames import Coded, ids_to_arrow, read_host
from cugraph_renumber.frames.arrow_frames import ArrowFrames
from cugraph_renumber.frames.host_forms import unproxied

Spec = dict[str, Any]
_PLAIN_TYPES = (pa.bool_(), pa.float32(), pa.float64(), pa.string(), pa.large_string())
_HAS_NAN_STRINGS = "na_value" in inspect.signature(pd.StringDtype).parameters


class Encoded(NamedTuple):
    values: Any  # an Arrow array, chunked or not, without a dictionary
    spec: Spec
    categories: pa.Array | None = None


def schema_to_text(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize().to_pybytes()).decode()


def schema_from_text(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))


def whole(values: Any) -> pa.Array:
    if not isinstance(values, pa.ChunkedArray):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def writable(values: Any) -> HostArray:
    """Return what was just read as an array that torch can share, without a copy if possible."""
    values = whole(values)
    array = values.to_numpy(zero_copy_only=False)
    if not array.flags.writeable and len(array) and (data := values.buffers()[1]).is_mutable:
        array = np.frombuffer(data, array.dtype, len(array), values.offset * array.itemsize)
    return np.require(array, requirements="W")


def encode_numpy(array: HostArray) -> Encoded:
    if array.dtype == object:
        return _encode_objects(array)
    flat = array.astype(array.dtype.newbyteorder("="), copy=False).reshape(-1)
    values = pa.array(flat)
    spec: Spec = {"kind": "numpy", "dtype": flat.dtype.str}
    if array.ndim > 1:
        spec["shape"] = list(array.shape[1:])
        values = pa.FixedSizeListArray.from_arrays(values, math.prod(array.shape[1:]))
    return Encoded(values, spec)


def decode_numpy(values: Any, spec: Spec) -> HostArray:
    if spec["kind"] == "object":
        return _decode_objects(values, spec)
    rows, values = len(values), whole(values)
    array = writable(values.flatten() if "shape" in spec else values).astype(
        spec["dtype"], copy=False
    )
    return array.reshape(rows, *spec.get("shape", ()))


def encode_pandas(column: pd.Series | pd.Index) -> Encoded:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return encode_numpy(np.asarray(unproxied(column)))
    if isinstance(dtype, pd.CategoricalDtype):
        inner, codes = encode_pandas(dtype.categories), np.asarray(column.array.codes)
        spec = {"kind": "category", "ordered": bool(dtype.ordered), "values": inner.spec}
        categories = whole(inner.values)
        return Encoded(categories.take(pa.array(codes, mask=codes < 0)), spec, categories)
    if isinstance(dtype, pd.SparseDtype):
        inner = encode_numpy(np.asarray(column).astype(dtype.subtype))
        fill = np.array(dtype.fill_value).item()
        spec = {"kind": "sparse", "fill": None if fill != fill else fill, "values": inner.spec}
        return Encoded(inner.values, spec)
    values = pa.array(unproxied(column).array)
    if isinstance(dtype, pd.ArrowDtype):
        return encode_arrow(pa.field("", values.type), values)
    if isinstance(dtype, pd.StringDtype):
        spec = {"kind": "string", "storage": dtype.storage, "nan": dtype.na_value is not pd.NA}
        return Encoded(values.cast(pa.large_string()), spec)
    pd.api.types.pandas_dtype(str(dtype))  # refuse now what could not be read later
    return Encoded(values, {"kind": "pandas", "dtype": str(dtype)})


def decode_pandas(values: Any, spec: Spec, categories: pa.Array | None = None) -> pd.Series:
    """`categories` are those that `encode_pandas` gave."""
    kind = spec["kind"]
    if kind in ("numpy", "object"):
        array = decode_numpy(values, spec)
    elif kind == "category":
        known = pd.Index(decode_pandas(categories, spec["values"]), tupleize_cols=False)
        dtype = pd.CategoricalDtype(known, spec["ordered"])
        array = _categorical(values, spec["values"], dtype)
    elif kind == "sparse":
        fill = np.nan if spec["fill"] is None else spec["fill"]
        array = pd.arrays.SparseArray(decode_numpy(values, spec["values"]), fill_value=fill)
    elif kind in ("arrow", "ipc"):
        array = pd.arrays.ArrowExtensionArray(decode_arrow(values, spec, categories)[1])
    elif kind == "string":
        array = _strings(values, spec)
    elif spec["dtype"] in ("Float32", "Float64"):  # pandas 3 would read NaN as null
        numbers = np.array(values, spec["dtype"].lower())
        array = pd.arrays.FloatingArray(numbers, np.array(values.is_null()))
    else:
        array = _from_arrow(pd.api.types.pandas_dtype(spec["dtype"]), values)
    return pd.Series(array, dtype=array.dtype, copy=False)


def take_rows(table: pa.Table, rows: HostArray) -> pa.Table:
    return ArrowFrames().take(table, rows)


def encode_arrow(field: pa.Field, values: Any) -> Encoded:
    """What Parquet cannot hold, such as a union, is kept as Arrow IPC and found by row number."""
    if _parquet_holds(field, values):
        return _encode_for_parquet(field, values)
    table, stream = pa.table([values], pa.schema([field])), pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    data = pa.array([stream.getvalue().to_pybytes()], pa.large_binary())
    return Encoded(pa.array(np.arange(len(values))), {"kind": "ipc"}, data)


def decode_arrow(values: Any, spec: Spec, categories: pa.Array | None) -> tuple[pa.Field, Any]:
    if spec["kind"] == "ipc":
        assert categories is not None
        table = pa.ipc.open_stream(categories[0].as_buffer()).read_all()
        return table.field(0), take_rows(table, values.to_numpy()).column(0)
    field = schema_from_text(spec["field"]).field(0)
    kind = field.type
    if not pa.types.is_dictionary(kind):
        return field, values if values.type == kind else values.cast(kind)
    assert categories is not None
    codes = pc.index_in(whole(values), categories, skip_nulls=True).cast(kind.index_type)
    dictionary = categories.cast(kind.value_type)
    return field, pa.DictionaryArray.from_arrays(codes, dictionary, ordered=kind.ordered)


def _encode_for_parquet(field: pa.Field, values: Any) -> Encoded:
    spec = {"kind": "arrow", "field": schema_to_text(pa.schema([field]))}
    categories = None
    if pa.types.is_dictionary(field.type):
        coded = whole(values)
        categories = _without_views(coded.dictionary)
        values = categories.take(coded.indices)
    return Encoded(_without_views(values), spec, categories)


def _parquet_holds(field: pa.Field, values: Any) -> bool:
    """Which types it holds differs between releases of Arrow, so try a few rows and a null."""
    if field.type in _PLAIN_TYPES or pa.types.is_integer(field.type):
        return True
    try:
        if field.type == pa.date64():  # Parquet would drop a time of day, which this cast refuses
            values.cast(pa.date32())
        null = pc.index(values.is_null(), True).as_py() if values.null_count else 0
        for rows in (values[:8], values[null : null + 1]):
            trial, file = _encode_for_parquet(field, rows), pa.BufferOutputStream()
            pq.write_table(pa.table([trial.values], ["trial"]), file)
            back = pq.ParquetFile(file.getvalue(), pre_buffer=False).read(use_threads=False)
            decode_arrow(back.column(0).cast(trial.values.type), trial.spec, trial.categories)
    except (pa.ArrowException, OSError):
        return False
    return True


def _without_views(values: Any) -> Any:
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    kind = next((new for old, new in plain.items() if values.type == old), None)
    return values if kind is None else values.cast(kind)


def _categorical(values: Any, spec: Spec, dtype: pd.CategoricalDtype) -> pd.Categorical:
    values = whole(values)
    codes = np.full(len(values), -1, np.int64)
    present = values.is_valid().to_numpy(zero_copy_only=False)
    found = pd.Index(decode_pandas(values.drop_null(), spec), tupleize_cols=False)
    codes[present] = dtype.categories.get_indexer(found)
    return pd.Categorical.from_codes(codes, dtype=dtype)


def _from_arrow(dtype: Any, values: Any) -> Any:
    return unproxied(dtype).__from_arrow__(values)


def _strings(values: Any, spec: Spec) -> Any:
    if not spec["nan"]:
        return _from_arrow(pd.StringDtype(spec["storage"]), values)
    if not _HAS_NAN_STRINGS:  # the `str` of pandas 3 is `object` in pandas 2.2
        return values.to_numpy(zero_copy_only=False)
    storage = spec["storage"].removesuffix("_numpy")
    return _from_arrow(pd.StringDtype(storage, np.nan), values)


def _encode_objects(array: HostArray) -> Encoded:
    if isinstance(next((item for item in array if item is not None), None), UUID):
        return _encode_ids(array)
    try:
        values = pa.array(array, from_pandas=True)
    except OverflowError:
        try:
            values = pa.array(array, pa.uint64(), from_pandas=True)
        except (OverflowError, pa.ArrowException):
            return _encode_ids(array)
    if pa.types.is_string(values.type):
        return Encoded(values.cast(pa.large_string()), {"kind": "object", "item": "str"})
    if pa.types.is_null(values.type):
        values = values.cast(pa.large_string())  # most likely what other partitions have
    kinds = {kind.__name__ for kind in set(map(type, array[pd.notna(array)]))}
    if len(kinds) > 1 and not pa.types.is_integer(values.type):
        raise TypeError(f"it mixes {' and '.join(sorted(kinds))}")
    return Encoded(values, {"kind": "object", "item": min(kinds, default="str")})


def _encode_ids(array: HostArray) -> Encoded:
    """Encode UUIDs, or integers of over 64 bits, for which Arrow finds no type by itself."""
    present = pd.notna(array)
    values = ids_to_arrow(array[present]).take(pa.array(present.cumsum() - 1, mask=~present))
    return Encoded(values, {"kind": "object", "item": "id"})


def _decode_objects(values: Any, spec: Spec) -> HostArray:
    if spec["item"] == "id":
        array, ids = np.full(len(values), None), read_host(values.drop_null(), "A column")
        array[np.asarray(values.is_valid())] = ids.decode() if isinstance(ids, Coded) else ids
        return array
    if spec["item"] in ("str", "ndarray"):
        return whole(values).to_numpy(zero_copy_only=False).astype(object)
    items = values.to_pylist()
    if container := {"tuple": tuple, "set": set}.get(spec["item"]):
        items = [None if item is None else container(item) for item in items]
    return np.fromiter(items, object, len(items))

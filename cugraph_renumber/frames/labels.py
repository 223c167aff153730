"""IDs that are not 64-bit integers, in their two forms: Arrow arrays and Python objects.

Each kind of ID has one Python class and, but for widths and units, one Arrow type. A tuple of IDs
is a struct. So is a mix of kinds, as in the map of a typed graph: it has a field named after each
kind, of which one is filled in each row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MIXED = "several kinds of ID"
WIDEST_INTEGER = pa.decimal256(76, 0)

_CLASSES: dict[str, Any] = {
    "strings": str,
    "integers": (int, np.integer, Decimal),
    "UUIDs": UUID,
    "bytes": bytes,
    "timestamps": (datetime, np.datetime64),  # before dates, of which they are a subclass
    "dates": date,
    "tuples": tuple,
}
_KINDS_BY_TYPE_ID = {
    dtype.id: kind
    for kind, dtypes in {
        "strings": (pa.string(), pa.large_string(), pa.string_view()),
        "bytes": (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(1)),
        "dates": (pa.date32(), pa.date64()),
    }.items()
    for dtype in dtypes
}


def kind_of(dtype: pa.DataType) -> str | None:
    """Name the IDs that an Arrow type holds, if any. IDs of two kinds are never equal."""
    if kind := _KINDS_BY_TYPE_ID.get(dtype.id):
        return kind
    if pa.types.is_integer(dtype) or pa.types.is_decimal(dtype):
        return "integers"
    if isinstance(dtype, pa.UuidType):
        return "UUIDs"
    if pa.types.is_timestamp(dtype):
        return "timestamps" if dtype.tz is None else "timestamps with a time zone"
    if not pa.types.is_struct(dtype) or not dtype.num_fields:
        return None
    if all(field.name in _CLASSES for field in dtype):
        return MIXED
    parts = [kind_of(field.type) for field in dtype]
    return None if None in parts else f"tuples ({', '.join(map(str, parts))})"


def kind_of_class(cls: type) -> str | None:
    if issubclass(cls, bool | np.timedelta64):  # which pass for integers
        return None
    return next((kind for kind, classes in _CLASSES.items() if issubclass(cls, classes)), None)


def to_objects(labels: pa.Array) -> np.ndarray:
    """Return Arrow labels, which have no nulls, as a NumPy array of Python objects."""
    kind = kind_of(labels.type)
    if kind in ("strings", "bytes") or pa.types.is_integer(labels.type):
        return labels.to_numpy(zero_copy_only=False).astype(object, copy=False)
    if kind == MIXED:
        objects = np.empty(len(labels), object)
        for field in labels.flatten():
            objects[np.asarray(field.is_valid())] = to_objects(field.drop_null())
        return objects
    ids: Iterable[Any]
    if pa.types.is_struct(labels.type):
        ids = zip(*map(to_objects, labels.flatten()), strict=True)
    elif kind == "UUIDs":
        ids = (UUID(bytes=raw) for raw in to_objects(labels.storage))
    elif pa.types.is_timestamp(labels.type):
        ids = map(pd.Timestamp, labels.to_pylist())
    else:
        ids = map(int, labels.to_pylist()) if kind == "integers" else labels.to_pylist()
    return np.fromiter(ids, object, len(labels))


def ids_to_arrow(ids: Any) -> pa.Array:
    """Return labels or IDs as an Arrow array that Parquet holds and `read_values` reads back."""
    if not isinstance(ids, np.ndarray):  # a cuDF Series
        array = ids.to_arrow()
        return array.cast(pa.large_string()) if kind_of(array.type) == "strings" else array
    if ids.dtype != object:
        return pa.array(ids)
    if pd.api.types.infer_dtype(ids, skipna=False) in ("string", "empty"):
        return pa.array(ids, pa.large_string())
    kinds = {cls: kind_of_class(cls) for cls in set(map(type, ids))}
    if strange := [cls.__name__ for cls, kind in kinds.items() if kind is None]:
        raise TypeError(f"it has a value of type {strange[0]}")
    present = [kind for kind in _CLASSES if kind in kinds.values()]
    if len(present) == 1:
        return _TO_ARROW[present[0]](ids)
    fields = []
    for kind in present:
        own = np.array([kinds[type(each)] == kind for each in ids])
        fields.append(_TO_ARROW[kind](ids[own]).take(pa.array(own.cumsum() - 1, mask=~own)))
    return pa.StructArray.from_arrays(fields, present)


def narrow_ids(ids: Any) -> Any:
    """Return one vertex type's part of a mixed map as int64 if it can be, and else as it is."""
    held = isinstance(ids, np.ndarray) and len(ids) and type(ids[0]) is int
    if held and pd.api.types.infer_dtype(ids) == "integer":
        with suppress(OverflowError):
            return ids.astype(np.int64)
    return ids


def respell(labels: pa.Array, like: pa.DataType) -> pa.Array:
    """Return labels that are another spelling of the IDs of `like`, as those; others unchanged."""
    with suppress(ValueError):
        match kind_of(labels.type), kind_of(like):
            case "strings", "UUIDs":
                return _uuids(map(UUID, to_objects(labels)))
            case "bytes", "UUIDs":
                return like.wrap_array(labels.cast(like.storage_type))
            case "UUIDs", "bytes":
                return labels.storage.cast(pa.large_binary())
            case "UUIDs", "strings":
                return pa.array(map(str, to_objects(labels)), pa.large_string())
            case ("strings", "dates") | ("strings" | "dates", "timestamps"):
                return labels.cast(like)
    return labels


def factorize_labels(label_sets: Sequence[pa.Array], sort: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return int32 codes for all `label_sets` in turn, and the distinct labels as objects."""
    label_sets = [labels for labels in label_sets if len(labels)] or label_sets[:1]
    dtype = label_sets[0].type
    if pa.types.is_struct(dtype) or any(labels.type != dtype for labels in label_sets):
        objects = list(chain.from_iterable(map(to_objects, label_sets)))
        distinct = list(dict.fromkeys(objects))
        if sort:
            distinct.sort(key=lambda label: (type(label).__name__, label))
        code = {label: place for place, label in enumerate(distinct)}
        codes = np.fromiter(map(code.__getitem__, objects), np.int32, len(objects))
        return codes, np.fromiter(distinct, object, len(distinct))
    # Arrow, unlike pandas.factorize, tells apart strings that differ only after a NUL.
    codes, labels = encode_labels(pa.concat_arrays(label_sets))
    if sort:
        order = pc.sort_indices(getattr(labels, "storage", labels))
        codes, labels = np.argsort(order.to_numpy()).astype(np.int32)[codes], labels.take(order)
    return codes, to_objects(labels)


def encode_labels(array: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return int32 codes and their labels, which are distinct unless they are structs."""
    if pa.types.is_struct(array.type):  # Arrow cannot hash these
        return np.arange(len(array), dtype=np.int32), array
    if isinstance(array.type, pa.UuidType):
        codes, labels = encode_labels(array.storage)
        return codes, array.type.wrap_array(labels)
    encoded = array.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


def _integers(ids: np.ndarray) -> pa.Array:
    whole = [int(each) for each in ids]
    if fraction := next((each for each, n in zip(ids, whole, strict=True) if each != n), None):
        raise ValueError(f"{fraction} is not a whole number")
    for dtype in (pa.int64(), pa.uint64(), pa.decimal128(38, 0)):
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(whole, dtype)
    return pa.array(whole, WIDEST_INTEGER)


def _uuids(ids: Iterable[UUID]) -> pa.Array:
    return pa.uuid().wrap_array(pa.array([each.bytes for each in ids], pa.binary(16)))


def _timestamps(ids: np.ndarray) -> pa.Array:
    stamps = [pd.Timestamp(each) for each in ids]
    if len({stamp.tz is None for stamp in stamps}) > 1:
        raise ValueError("only some of its timestamps have a time zone")
    unit = "ns" if any(stamp.nanosecond for stamp in stamps) else "us"
    return pa.array(stamps, pa.timestamp(unit, pa.array(stamps[:1]).type.tz))


def _tuples(ids: np.ndarray) -> pa.Array:
    if len(set(map(len, ids))) > 1:
        raise ValueError("its tuples have unequal lengths")
    parts = [ids_to_arrow(np.fromiter(part, object)) for part in zip(*ids, strict=True)]
    return pa.StructArray.from_arrays(parts, [f"part_{place}" for place in range(len(parts))])


_TO_ARROW: dict[str, Callable[[np.ndarray], pa.Array]] = {
    "strings": lambda ids: pa.array(ids, pa.large_string()),
    "integers": _integers,
    "UUIDs": _uuids,
    "bytes": lambda ids: pa.array(ids, pa.large_binary()),
    "timestamps": _timestamps,
    "dates": lambda ids: pa.array(ids, pa.date32()),
    "tuples": _tuples,
}

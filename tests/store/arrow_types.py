"""A column of four rows for each kind of Arrow type."""

import decimal
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

BIG = 2**60 + 1
NUMBERS, WORDS = [BIG, None, 1, BIG], ["b", None, "a", "b"]
LISTS = [[BIG, None], None, [], [1]]
SMALL = pa.array([3, None, 1, 2], pa.int32())
CODED = pa.DictionaryArray.from_arrays(pa.array([2, None, 0, 2], pa.int8()), [9, 8, BIG])
KINDS = pa.array([0, 1, 1, 0], pa.int8())


def decimals(kind):
    return pa.array([decimal.Decimal("1.50"), None, 0, decimal.Decimal("-0.01")], kind)


MAKERS = {
    "null": lambda: pa.nulls(4),
    "half": lambda: pa.array(np.float16([1, 0.5, 2, 3])),
    "uint32": lambda: pa.array([2**32 - 1, None, 0, 1], pa.uint32()),
    "decimal32": lambda: decimals(pa.decimal32(5, 2)),
    "decimal256": lambda: decimals(pa.decimal256(50, 2)),
    "negative_scale": lambda: pa.array([100, None, 0, 200], pa.decimal128(5, -2)),
    "date64": lambda: pa.array([86_400_000, None, 0, 5], pa.date64()),
    "time32": lambda: SMALL.cast(pa.time32("s")),
    "time64": lambda: pa.array([3, None, 1, 2], pa.time64("ns")),
    "seconds": lambda: pa.array([3, None, 1, 2], pa.timestamp("s", "Asia/Tokyo")),
    "duration": lambda: pa.array([3, None, 1, 2], pa.duration("s")),
    "interval": lambda: pa.array(
        [(1, 2, 3), None, (0, 0, 0), (4, 5, 6)], "month_day_nano_interval"
    ),
    "fixed_binary": lambda: pa.array([b"ab", None, b"\0\0", b"cd"], pa.binary(2)),
    "string_view": lambda: pa.array(WORDS, pa.string_view()),
    "list": lambda: pa.array(LISTS),
    "large_list": lambda: pa.array(LISTS, pa.large_list(pa.field("own", pa.int64()))),
    "list_view": lambda: pa.array(LISTS, pa.list_view(pa.int64())),
    "fixed_list": lambda: pa.array([[BIG, None], None, [1, 2], [3, 4]], pa.list_(pa.int64(), 2)),
    "list_of_views": lambda: pa.array([WORDS, None, [], ["c"]], pa.list_(pa.string_view())),
    "list_of_seconds": lambda: pa.array([[1], None, [], [2]], pa.list_(pa.timestamp("s"))),
    "list_of_nulls": lambda: pa.array([[None], None, [], [None, None]]),
    "list_of_dictionary": lambda: pa.ListArray.from_arrays([0, 1, 2, 2, 4], CODED),
    "struct": lambda: pa.array([{"id": BIG, "to": LISTS[0]}, None, {"id": None}, {"to": []}]),
    "struct_of_dictionary": lambda: pa.StructArray.from_arrays(
        [pa.array(WORDS).dictionary_encode()], ["word"]
    ),
    "empty_struct": lambda: pa.array([{}, None, {}, {}]),
    "map": lambda: pa.array([{"a": BIG}, None, {}, {"b": None}], pa.map_(pa.string(), pa.int64())),
    "dictionary": lambda: CODED,
    "dictionary_with_null": lambda: pa.DictionaryArray.from_arrays([0, 1, None, 2], WORDS),
    "dictionary_of_lists": lambda: pa.DictionaryArray.from_arrays([0, 3, None, 2], LISTS),
    "sparse_union": lambda: pa.UnionArray.from_sparse(KINDS, [pa.array(NUMBERS), pa.array(WORDS)]),
    "dense_union": lambda: pa.UnionArray.from_dense(
        KINDS, pa.array([0, 0, 1, 1], pa.int32()), [pa.array(NUMBERS), pa.array(WORDS)]
    ),
    "run_ends": lambda: pc.run_end_encode(pa.array([BIG, BIG, None, 1])),
    "uuid": lambda: pa.array([uuid.UUID(int=7).bytes, None, bytes(16), b"a" * 16], pa.uuid()),
    "bool8": lambda: pa.ExtensionArray.from_storage(pa.bool8(), KINDS),
    "tensor": lambda: pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(16).reshape(4, 2, 2)),
}
if hasattr(pa, "json_"):
    MAKERS["json"] = lambda: pa.array(["{}", None, "1", "[]"], pa.json_())

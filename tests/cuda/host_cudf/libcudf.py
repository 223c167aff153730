"""What libcudf's kernels compute, in pyarrow and plain Python, for small inputs.

Where libcudf promises no order, as for joins and groups, the rows come reversed, so that code which
relies on one fails.
"""

import bisect
import ctypes
import zlib
from collections import defaultdict, namedtuple
from functools import partial
from itertools import pairwise

import cudf
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pylibcudf as plc

from tests.cuda import strict_cupy
from tests.cuda.host_cudf import buffers

REPLACEMENTS = {}
NO_ROW = -(2**31)  # what a join gives for a row without a match


def replaces(*paths, raw=False):
    """Stand for these names of pylibcudf. Arguments come as Arrow's, unless `raw`."""

    def register(function):
        def call(*args, stream=None, mr=None, **options):
            strict_cupy.log.add("cuDF", 0)
            if not raw:
                args, options = _to_arrow(args), {k: _to_arrow(v) for k, v in options.items()}
            return _from_arrow(function(*args, **options))

        for path in paths:
            static = path.startswith(("Column.from_", "Column.all_", "Table.from_"))
            REPLACEMENTS[f"pylibcudf.{path}"] = staticmethod(call) if static else call
        return function

    return register


def _to_arrow(value):
    match value:
        case plc.Column():
            return buffers.to_arrow(value)
        case plc.Table():
            return _table(_to_arrow(value.columns()))
        case plc.DataType():
            return buffers.arrow_type(value)
        case buffers.Scalar():
            return value.to_arrow()
        case list() | tuple():
            return [_to_arrow(item) for item in value]
    return value


def _from_arrow(value):
    match value:
        case pa.Array() | pa.ChunkedArray():
            return buffers.from_arrow(value)
        case pa.Table():
            return plc.Table(_from_arrow(value.columns))
        case pa.Scalar():
            return buffers.Scalar(value)
        case list() | tuple():
            return type(value)(map(_from_arrow, value))
    return value


def _table(columns):
    return pa.table({str(place): column for place, column in enumerate(columns)})


def _rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _positions(values):
    return pa.array(values, pa.int32())


def _groups(table):
    """Return the positions of each distinct row, by first appearance."""
    groups = defaultdict(list)
    for position, row in enumerate(_rows(table)):
        groups[row].append(position)
    return groups


# Making columns

replaces("Column.from_arrow", "Table.from_arrow")(lambda data, dtype=None: data)
replaces("Column.from_array", "Column.from_array_interface")(
    lambda array: pa.array(np.asarray(getattr(array, "_memory", array)))
)
replaces("Column.from_iterable_of_py")(lambda items, dtype=None: pa.array(items, dtype))
replaces("Column.from_scalar")(pa.repeat)
replaces("Column.all_null_like")(lambda like, size: pa.nulls(size, like.type))
replaces("Column.copy", "Table.copy")(lambda data: data)
replaces("copying.empty_like")(lambda data: data[:0])


def _export(column, metadata=None, stream=None):
    array = buffers.to_arrow(column)
    return array.view(_named(array.type, metadata))


def _named(dtype, metadata):
    """libcudf keeps neither the names of a struct's fields nor a decimal's precision."""
    children = getattr(metadata, "children_meta", None)
    if pa.types.is_struct(dtype) and children:
        fields = zip(dtype, children, strict=True)
        return pa.struct({child.name: _named(field.type, child) for field, child in fields})
    if pa.types.is_list(dtype) and children:
        return pa.list_(_named(dtype.value_type, children[-1]))
    if pa.types.is_decimal(dtype) and getattr(metadata, "precision", None):
        return pa.decimal128(metadata.precision, dtype.scale)
    return dtype


REPLACEMENTS["pylibcudf.Column.to_arrow"] = _export


@replaces("filling.sequence")
def sequence(size, start, step):
    return pa.array(start.as_py() + step.as_py() * np.arange(size)).cast(start.type)


@replaces("filling.fill_in_place", raw=True)
def fill_in_place(column, begin, end, value):
    assert value.is_valid() and not column.null_count()
    filled = buffers.from_arrow(pa.repeat(value.to_arrow(), end - begin)).data()
    start = (column.offset() + begin) * plc.types.size_of(column.type())
    ctypes.memmove(column.data().ptr + start, filled.ptr, filled.size)


@replaces("reshape.table_to_array")
def table_to_array(table, ptr, size):
    ctypes.memmove(ptr, np.stack([column.to_numpy() for column in table.columns]).tobytes(), size)


def read_parquet(files, columns=None, row_groups=None, filters=None, **options):
    """libcudf's reader is a set of compiled classes, so this stands for cuDF's call of them."""
    assert not filters and not any(row_groups or ()), "only whole files are read"
    return cudf.DataFrame.from_arrow(pq.read_table(files, columns=columns, partitioning=None))


REPLACEMENTS["cudf.read_parquet"] = read_parquet


# Choosing rows


@replaces("copying.slice", raw=True)
def slices(data, bounds):
    """Share memory with the input, as libcudf's views do."""
    return [_view(data, *map(int, pair)) for pair in zip(bounds[::2], bounds[1::2], strict=True)]


@replaces("copying.split", raw=True)
def split(data, cuts):
    size = data.num_rows() if isinstance(data, plc.Table) else data.size()
    return [_view(data, *pair) for pair in pairwise([0, *map(int, cuts), size])]


def _view(data, begin, end):
    if isinstance(data, plc.Table):
        return plc.Table([_view(column, begin, end) for column in data.columns()])
    nulls = buffers.to_arrow(data)[begin:end].null_count if data.null_count() else 0
    memory = data.data(), data.null_mask(), nulls, data.offset() + begin, data.children()
    return plc.Column(data.type(), end - begin, *memory)


@replaces("copying.gather")
def gather(table, positions, bounds_policy=None):
    positions, size = positions.to_numpy().astype(np.int64), len(table)
    outside = (positions < -size) | (positions >= size)
    assert bounds_policy == plc.copying.OutOfBoundsPolicy.NULLIFY or not outside.any()
    return table.take(pa.array(positions % max(size, 1), mask=outside))


@replaces("copying.scatter")
def scatter(source, positions, target):
    if isinstance(source, list):
        source = _table(pa.repeat(value, len(positions)) for value in source)
    chosen = np.arange(len(target))
    chosen[positions.to_numpy()] = len(target) + np.arange(len(positions))
    return pa.concat_tables([target, source]).take(chosen)


@replaces("copying.boolean_mask_scatter")
def boolean_mask_scatter(source, target, mask):
    return scatter(source, pc.indices_nonzero(mask), target)


@replaces("concatenate.concatenate")
def concatenate(parts):
    return pa.concat_tables(parts) if isinstance(parts[0], pa.Table) else pa.concat_arrays(parts)


@replaces("stream_compaction.drop_nulls")
def drop_nulls(table, keys, threshold):
    valid = sum(table[key].is_valid().to_numpy().astype(int) for key in keys)
    return table.filter(valid >= threshold)


@replaces("stream_compaction.drop_nans")
def drop_nans(table, keys, threshold):
    numbers = sum(~pc.is_nan(table[key]).fill_null(False).to_numpy() for key in keys)
    return table.filter(numbers >= threshold)


@replaces("stream_compaction.stable_distinct", "stream_compaction.distinct")
def distinct(table, keys, keep, *equality):
    groups, option = _groups(table.select(keys)).values(), plc.stream_compaction.DuplicateKeepOption
    if keep == option.KEEP_NONE:
        groups = [group for group in groups if len(group) == 1]
    return table.take(_positions(sorted(g[-1 if keep == option.KEEP_LAST else 0] for g in groups)))


replaces("copying.get_element")(lambda column, position: column[position])
replaces("stream_compaction.apply_boolean_mask", "stream_compaction.apply_retention_mask")(
    pa.Table.filter
)


@replaces("partitioning.partition")
def partition(table, parts, count):
    parts = parts.to_numpy().astype(np.int64)
    offsets = [0, *np.bincount(parts, minlength=count).cumsum().tolist()]
    return table.take(len(parts) - 1 - np.argsort(parts[::-1], kind="stable")), offsets


# Element by element

replaces("unary.cast")(lambda column, dtype: column.cast(dtype, safe=False))
replaces("unary.is_null")(pc.is_null)
replaces("unary.is_valid")(pc.is_valid)
replaces("unary.is_nan")(lambda column: pc.is_nan(column).fill_null(False))
replaces("unary.is_not_nan")(lambda column: pc.invert(pc.is_nan(column)).fill_null(True))
replaces("copying.copy_if_else")(lambda yes, no, mask: pc.if_else(mask.fill_null(False), yes, no))
replaces("replace.replace_nulls")(pc.coalesce)
replaces("search.contains")(lambda haystack, needles: pc.is_in(needles, haystack))
replaces("strings.convert.convert_integers.from_integers")(lambda column: column.cast(pa.string()))


@replaces("transform.bools_to_mask")
def bools_to_mask(flags):
    flags = flags.fill_null(False)
    return buffers.bitmask(flags), flags.false_count


@replaces("null_mask.null_count")
def null_count(mask, start, stop):
    flags = [None, pa.foreign_buffer(mask.ptr, mask.size)]
    return pa.Array.from_buffers(pa.bool_(), stop - start, flags, offset=start).false_count


@replaces("transform.column_nans_to_nulls")
def nans_to_nulls(column):
    return pc.if_else(pc.is_nan(column), None, column)


replaces("transform.nans_to_nulls")(lambda column: bools_to_mask(nans_to_nulls(column).is_valid()))


@replaces("replace.find_and_replace_all")
def find_and_replace_all(column, old, new):
    found = pc.index_in(column, old)
    return pc.if_else(found.is_valid(), new.take(found), column)


@replaces("hashing.murmurhash3_x86_32")
def hash_rows(table, seed):
    return pa.array([zlib.crc32(repr(row).encode()) for row in _rows(table)], pa.uint32())


def _null_equals(left, right):
    return pc.coalesce(pc.equal(left, right), pc.and_(pc.is_null(left), pc.is_null(right)))


def _by_scalar(ufunc):
    return lambda left, right: pa.array(ufunc(left.to_numpy(), right.as_py()))


_OPERATORS = {
    "SUB": pc.subtract,
    "MUL": pc.multiply,
    "NULL_EQUALS": _null_equals,
    **dict.fromkeys(["MOD", "PMOD", "PYMOD"], _by_scalar(np.mod)),
    "FLOOR_DIV": _by_scalar(np.floor_divide),
    **dict.fromkeys(["BITWISE_AND", "LOGICAL_AND"], pc.and_),
    **dict.fromkeys(["BITWISE_OR", "LOGICAL_OR"], pc.or_),
}


@replaces("binaryop.binary_operation")
def binary_operation(left, right, operator, dtype):
    function = _OPERATORS.get(operator.name) or getattr(pc, operator.name.lower())
    return function(left, right).cast(dtype)


# Sorting and searching


@replaces("sorting.sorted_order", "sorting.stable_sorted_order")
def sorted_order(table, orders=(), null_orders=()):
    order = np.arange(len(table), dtype=np.int32)
    for place in reversed(range(table.num_columns)):
        descending = bool(orders) and orders[place] == plc.types.Order.DESCENDING
        nulls_least = not null_orders or null_orders[place] == plc.types.NullOrder.BEFORE
        values = table[place].to_pylist()
        keys = [((value is None) != nulls_least, value) for value in values]
        order = sorted(order, key=keys.__getitem__, reverse=descending)
    return _positions(order)


@replaces("sorting.sort_by_key", "sorting.stable_sort_by_key")
def sort_by_key(values, keys, *orders):
    return values.take(sorted_order(keys, *orders))


@replaces("sorting.sort", "sorting.stable_sort")
def sort(table, *orders):
    return sort_by_key(table, table, *orders)


replaces("sorting.is_sorted")(lambda table, *orders: table == sort(table, *orders))


def bound(search, haystack, needles, *orders):
    return _positions(list(map(partial(search, _rows(haystack)), _rows(needles))))


replaces("search.lower_bound")(partial(bound, bisect.bisect_left))
replaces("search.upper_bound")(partial(bound, bisect.bisect_right))


@replaces("transform.encode")
def encode(table):
    keys = sort(table.take(_positions([group[0] for group in _groups(table).values()])))
    return keys, bound(bisect.bisect_left, keys, table)


def join(unmatched, left, right, null_equality):
    matches = _groups(right)
    pairs = [(i, j) for i, row in enumerate(_rows(left)) for j in matches.get(row, unmatched)]
    return tuple(_positions([pair[side] for pair in reversed(pairs)]) for side in (0, 1))


replaces("join.inner_join")(partial(join, []))
replaces("join.left_join")(partial(join, [NO_ROW]))


# Reducing


def _aggregate(column, aggregation):
    return getattr(pc, aggregation.kind().name.lower())(column)


replaces("reduce.reduce")(lambda column, how, dtype: _aggregate(column, how).cast(dtype))
replaces("reduce.minmax")(lambda column: (pc.min(column), pc.max(column)))


@replaces("reduce.distinct_count", "stream_compaction.distinct_count")
def distinct_count(column, null_policy, nan_policy):
    nulls_count = null_policy == plc.types.NullPolicy.INCLUDE
    return pc.count_distinct(column, "all" if nulls_count else "only_valid").as_py()


@replaces("quantiles.quantiles")
def quantiles(table, shares, *how):
    return sort(table).take(_positions([round(q * (len(table) - 1)) for q in shares]))


@replaces("quantiles.quantile")
def quantile(column, shares, *how):
    return pc.quantile(column, shares)


class GroupBy:
    def __init__(self, keys, *options, **named_options):
        self._keys = _to_arrow(keys)

    def aggregate(self, requests):
        groups = [*_groups(self._keys).values()][::-1]
        results = []
        for values, aggregations in requests:
            values = _to_arrow(values)
            parts = [values.take(group) for group in groups]
            found = [[_aggregate(part, how) for part in parts] for how in aggregations]
            results.append(_table(pa.array(one, None if one else values.type) for one in found))
        return _from_arrow((self._keys.take(_positions([g[0] for g in groups])), results))

    def get_groups(self, values=None):
        order = sorted_order(self._keys)
        keys, values = self._keys.take(order), values and _to_arrow(values).take(order)
        offsets = [*(group[0] for group in _groups(keys).values()), len(keys)]
        return _from_arrow((offsets, keys, values))


REPLACEMENTS["pylibcudf.groupby.GroupBy"] = GroupBy
REPLACEMENTS["pylibcudf.groupby.GroupByRequest"] = namedtuple("Request", "values aggregations")

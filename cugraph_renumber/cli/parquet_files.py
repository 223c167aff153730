"""What a Parquet file's footer says of its columns, and its rows as a frame with exact values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cugraph_renumber.cli.column_types import ColumnContent, is_text, survey_typed
from cugraph_renumber.cli.roles import RoleFinder


def open_parquet(file: Any) -> pq.ParquetFile:
    metadata = pq.read_metadata(file)
    # Spark's times are in microseconds. As nanoseconds, its year 9999 would wrap around.
    from_spark = b"org.apache.spark.version" in (metadata.metadata or {})
    return pq.ParquetFile(
        file,
        metadata=metadata,
        coerce_int96_timestamp_unit="us" if from_spark else None,
        page_checksum_verification=True,
    )


def survey_footer(parquet: pq.ParquetFile, roles: RoleFinder) -> dict[str, ColumnContent]:
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    chunks = (group.column(place) for group in groups for place in range(group.num_columns))
    with_nulls = {c.path_in_schema for c in chunks if c.is_stats_set and c.statistics.null_count}
    schema = parquet.schema_arrow
    names = schema.names
    return {
        name: survey_typed(kind, name in with_nulls, roles.role_of(name, names))
        for name, kind in zip(names, schema.types, strict=True)
        if schema.get_field_index(name) >= 0  # which it is not for a repeated name
    }


def parquet_frame(
    table: pa.Table, columns: Mapping[str, ColumnContent], roles: RoleFinder
) -> pd.DataFrame:
    """Follow pandas' metadata, but never at the cost of a value. Roles leave the index."""
    frame = table.to_pandas(split_blocks=True, types_mapper=_exact_dtype)
    described, names = table.schema.pandas_metadata or {}, table.column_names
    index, dtypes = described.get("index_columns", []), frame.dtypes.tolist()
    named = zip(names, table.columns, strict=True)
    for place, (name, values) in enumerate(pair for pair in named if pair[0] not in index):
        column = columns.get(name, ColumnContent(None, False))
        kind = column.types[0] if column.types else values.type
        nulls = column.nulls or values.null_count > 0
        nulls &= not (described and pa.types.is_floating(kind))  # pandas writes NaN as null
        nulls &= _lacks_nulls(kind)
        if kind != values.type or (nulls and isinstance(dtypes[place], np.dtype)):
            frame.isetitem(place, to_series(values.cast(kind), nulls=nulls).array)
    levels = [n for n in frame.index.names if isinstance(n, str) and n not in frame.columns]
    levels = [name for name in levels if roles.role_of(name, names)]
    return frame.reset_index(levels) if levels else frame


def to_series(values: Any, *, nulls: bool) -> pd.Series:
    """With `nulls`, numbers and booleans get a dtype that has room for them."""
    kind, dtype = values.type, _exact_dtype(values.type)
    if nulls and pa.types.is_integer(kind):
        dtype = pd.api.types.pandas_dtype(str(kind).replace("uint", "UInt").replace("int", "Int"))
    elif nulls and _lacks_nulls(kind):
        dtype = pd.ArrowDtype(kind)
    return values.to_pandas(types_mapper=lambda _: dtype) if dtype else values.to_pandas()


def _exact_dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Keep in Arrow what pandas would turn into Python objects, which round and lose their type."""
    types = pa.types
    native = (types.is_integer, types.is_floating, types.is_boolean, types.is_timestamp)
    if any(test(kind) for test in (*native, types.is_duration, types.is_dictionary, is_text)):
        return None
    return (
        None if getattr(kind, "extension_name", "").startswith("pandas.") else pd.ArrowDtype(kind)
    )


def _lacks_nulls(kind: pa.DataType) -> bool:
    """Whether NumPy's dtype for a type has no null."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)

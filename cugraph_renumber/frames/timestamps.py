"""Columns of timestamps or dates, of any library."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from cugraph_renumber.core.arrays import HostArray


def timestamps_of(column: Any) -> tuple[HostArray, bool] | None:
    """Return datetime64 on the host, in UTC if there is a zone, and whether there is one.

    Return None if the column's dtype is of another kind.
    """
    dtype = getattr(column, "dtype", getattr(column, "type", ""))
    if not str(dtype).lower().startswith(("date", "timestamp")):
        return None
    if hasattr(column, "to_arrow"):
        column = column.to_arrow()
    elif isinstance(dtype, np.dtype):
        return np.asarray(column), False
    array = column if isinstance(column, pa.Array | pa.ChunkedArray) else pa.array(column)
    return array.to_numpy(zero_copy_only=False), getattr(array.type, "tz", None) is not None

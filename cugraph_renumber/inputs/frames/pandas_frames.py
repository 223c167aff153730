"""pandas frames."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from cugraph_renumber.arrays import Array
from cugraph_renumber.inputs.frames.arrow_frames import cast_arrow
from cugraph_renumber.inputs.frames.base import Columns, Frames

_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


def _cast(column: pd.Series, dtype: Any) -> pd.Series:
    if isinstance(dtype, pd.ArrowDtype):
        array = pd.arrays.ArrowExtensionArray(cast_arrow(pa.array(column), dtype.pyarrow_dtype))
        return pd.Series(array, index=column.index)
    return column.astype(dtype) if len(column) else pd.Series(index=column.index, dtype=dtype)


class PandasFrames(Frames):
    name = "pandas"

    def names(self, frame: pd.DataFrame) -> Sequence[Hashable]:
        return frame.columns.tolist()

    def index_names(self, frame: pd.DataFrame) -> Sequence[Hashable]:
        return frame.index.names

    def build(self, columns: Columns) -> pd.DataFrame:
        return pd.DataFrame(dict(columns), copy=False)

    def assign(
        self, frame: pd.DataFrame, columns: Columns, dtypes: Columns | None = None
    ) -> pd.DataFrame:
        result = frame.copy(deep=False)
        places = {name: place for place, name in enumerate(self.names(frame))}
        for name, array in columns.items():
            column = pd.Series(array, index=result.index, copy=False)
            if dtypes and name in dtypes:
                column = _cast(column, dtypes[name])
            if name in places:
                result.isetitem(places[name], column)
            else:
                result[name] = column
        if not _COPY_ON_WRITE:
            # A shared column would let a write to the input reach the result. A deep copy of the
            # frame would also copy the replaced columns, and then all again to consolidate them.
            for place, name in enumerate(self.names(frame)):
                if name not in columns:
                    result.isetitem(place, frame.iloc[:, place])  # copies
        return result

    def categorical(self, codes: Array, names: Sequence[str]) -> pd.Categorical:
        return pd.Categorical.from_codes(codes, list(names), validate=False)

    def take(self, frame: pd.DataFrame, rows: slice | Array) -> pd.DataFrame:
        return frame.iloc[rows]

    def to_pandas(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame

    def public_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Sorting the user's frame in place, or setting a column, must not reach the batches."""
        return frame.copy(deep=False)

"""pandas frames."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.frames.arrow_frames import cast_arrow
from cugraph_renumber.frames.base import Columns, Frames
from cugraph_renumber.frames.labels import ids_to_arrow

_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


def _cast(ids: Array, dtype: Any, index: pd.Index) -> pd.Series:
    if isinstance(dtype, pd.ArrowDtype):
        array = pd.arrays.ArrowExtensionArray(cast_arrow(ids_to_arrow(ids), dtype.pyarrow_dtype))
        return pd.Series(array, index=index)
    if not len(ids):  # an empty column of any type counts as IDs
        return pd.Series(index=index, dtype=dtype)
    return pd.Series(ids, index=index, dtype=ids.dtype, copy=False).astype(dtype)


def _detached(frame: pd.DataFrame, replaced: Sequence[int]) -> pd.DataFrame:
    """Return a frame that no change to `frame` reaches. The caller sets the `replaced` columns."""
    result = frame.copy(deep=False)
    if _COPY_ON_WRITE:
        return result
    for place in replaced:
        result.isetitem(place, False)  # a byte a row to copy, instead of the column
    # `infer_objects` copies each block once, where `copy` copies again to consolidate them and a
    # copy by column fragments wide frames. But it would change the dtype of object columns.
    has_objects = any(dtype == "O" for dtype in result.dtypes.tolist())
    result = result.copy() if has_objects else result.infer_objects()
    result.index, result.columns = frame.index.view(), frame.columns.view()
    return result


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
        places = {name: place for place, name in enumerate(self.names(frame))}
        result = _detached(frame, [places[name] for name in columns if name in places])
        for name, array in columns.items():
            if dtypes and name in dtypes:
                column = _cast(array, dtypes[name], result.index)
            else:
                column = pd.Series(array, index=result.index, copy=False)
            if name in places:
                result.isetitem(places[name], column)
            else:
                result[name] = column
        return result

    def categorical(self, codes: Array, names: Sequence[str]) -> pd.Categorical:
        return pd.Categorical.from_codes(codes, list(names), validate=False)

    def take(self, frame: pd.DataFrame, rows: slice | Array) -> pd.DataFrame:
        return frame.iloc[rows]

    def matrix(self, frame: pd.DataFrame, names: Sequence[Hashable]) -> Array | None:
        part = frame.take([frame.columns.get_loc(name) for name in names], axis=1)
        plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in set(part.dtypes.tolist()))
        return part.to_numpy() if plain else None

    def to_pandas(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame

    def public_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Sorting the user's frame in place, or setting a column, must not reach the batches."""
        return frame.copy(deep=False)

"""pandas frames."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import pandas as pd

from cugraph_renumber.arrays import Array
from cugraph_renumber.inputs.frames.base import Columns, Frames

_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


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
        new = {name: pd.Series(array, copy=False) for name, array in columns.items()}
        for name, dtype in (dtypes or {}).items():
            new[name] = new[name].astype(dtype)
        names = self.names(frame)
        # Without copy-on-write, a shared column would let a write to the result reach the input.
        parts = [
            new[name] if name in new else frame.iloc[:, place].copy(deep=not _COPY_ON_WRITE)
            for place, name in enumerate(names)
        ]
        added = [name for name in new if name not in names]
        parts += [new[name] for name in added]
        for part in parts:
            part.index = frame.index
        result = pd.DataFrame(dict(enumerate(parts)), index=frame.index, copy=False)
        result.columns = frame.columns.append(pd.Index(added)) if added else frame.columns
        result.attrs = frame.attrs
        return result

    def categorical(self, codes: Array, names: Sequence[str]) -> pd.Categorical:
        return pd.Categorical.from_codes(codes, list(names), validate=False)

    def take(self, frame: pd.DataFrame, rows: slice | Array) -> pd.DataFrame:
        return frame.iloc[rows]

    def to_pandas(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame

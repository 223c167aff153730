"""What the package needs from a frame library."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from cugraph_renumber.core.arrays import Array

Columns = Mapping[Any, Any]


class Frames(ABC):
    """One library's frames. Instances hold no data, and pickle.

    Arrays passed in are NumPy arrays, or CuPy arrays if `on_device`. Strings are NumPy object
    arrays, or cuDF Series on the device. No method changes the frame that it is given.
    """

    name: str
    on_device = False

    @abstractmethod
    def names(self, frame: Any) -> Sequence[Hashable]: ...

    @abstractmethod
    def build(self, columns: Columns) -> Any:
        """Return a new frame of arrays."""

    @abstractmethod
    def assign(self, frame: Any, columns: Columns, dtypes: Columns | None = None) -> Any:
        """Return `frame` with columns replaced or appended, cast to their `dtypes` if given."""

    @abstractmethod
    def take(self, frame: Any, rows: slice | Array) -> Any:
        """Return the rows at these positions."""

    @abstractmethod
    def to_pandas(self, frame: Any) -> pd.DataFrame: ...

    @abstractmethod
    def categorical(self, codes: Array, names: Sequence[str]) -> Any:
        """Return a column for `build` that holds `names[codes]`."""

    def index_names(self, frame: Any) -> Sequence[Hashable]:
        return ()

    def length(self, frame: Any) -> int:
        return len(frame)

    def column(self, frame: Any, name: Hashable) -> Any:
        """Return a column in a form that `read_values` takes."""
        return frame[name]

    def dtype(self, frame: Any, name: Hashable) -> Any:
        """Return what `assign` needs to give a column this one's type."""
        return frame[name].dtype

    def public_frame(self, frame: Any) -> Any:
        """Return a frame as the user should get it."""
        return frame

    def public_array(self, array: Array) -> Any:
        """Return an array as the user should get it."""
        return array

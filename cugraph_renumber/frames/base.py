"""What the package needs from a frame library."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core.arrays import Array, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames.labels import ids_to_arrow, kind_of, to_objects

Columns = Mapping[Any, Any]


@dataclass(frozen=True)
class Coded:
    """IDs that are not 64-bit integers, as `labels[codes]`. Labels may be unused, or repeat."""

    codes: Array
    labels: Any  # a pyarrow array on the host, a cuDF Series of strings on the device

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def kind(self) -> str:
        """What the IDs are, in the plural: "strings", "UUIDs" and so on."""
        return str(kind_of(self.labels.type)) if isinstance(self.labels, pa.Array) else "strings"

    def host_labels(self) -> pa.Array:
        return self.labels if isinstance(self.labels, pa.Array) else ids_to_arrow(self.labels)

    def decode(self) -> np.ndarray:
        """Return the IDs on the host, as a NumPy array of Python objects."""
        return to_objects(self.host_labels())[to_host(self.codes)]


Values: TypeAlias = Any  # an integer Array, or Coded


def package_of(value: object) -> str:
    """Return the top-level package that defines `value`'s class, without importing any."""
    cls: Any = type(value)
    return _package_of_class(cls)


@lru_cache(maxsize=256)
def _package_of_class(cls: type) -> str:
    for base in cls.__mro__:
        package = base.__module__.partition(".")[0]
        if package in ("pandas", "cudf", "pyarrow", "polars", "torch", "cupy", "dask"):
            return package
    return ""


def null_error(subject: str, row: int) -> RenumberError:
    return RenumberError(f"{subject} has a null at row {row}. Drop or fill the rows with nulls.")


class Frames(ABC):
    """One library's frames. Instances hold no data, and pickle.

    Arrays passed in are NumPy arrays, or CuPy arrays if `on_device`. Strings are NumPy object
    arrays, or cuDF Series on the device. No method changes the frame that it is given.
    """

    name: str
    on_device = False
    mutable = True  # whether users can change a frame in place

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

    def select(self, frame: Any, names: Sequence[Hashable]) -> Any:
        """Return these columns alone."""
        return frame[list(names)]

    def host_array(self, frame: Any, name: Hashable) -> np.ndarray:
        """Return a copy of any column in NumPy. What NumPy cannot hold exactly becomes objects."""
        column = self.to_pandas(self.select(frame, [name])).iloc[:, 0]
        if column.dtype.kind in "iub" and column.hasnans:
            return column.to_numpy(object, na_value=None)
        return column.to_numpy(copy=True)

    def matrix(self, frame: Any, names: Sequence[Hashable]) -> Array | None:
        """Return columns of plain numbers side by side, or None if one call cannot give them."""
        return None

    def working_on(self, frame: Any) -> AbstractContextManager[None]:
        """Return a context in which device work is in turn with the writers of `frame`."""
        return nullcontext()

    def dtype(self, frame: Any, name: Hashable) -> Any:
        """Return what `assign` needs to give a column this one's type."""
        return frame[name].dtype

    def compact(self, frame: Any) -> Any:
        """Return a slice of a frame in a form whose pickle holds no other rows."""
        return frame

    def public_frame(self, frame: Any) -> Any:
        """Return a frame as the user should get it."""
        return frame

    def public_array(self, array: Array) -> Any:
        """Return an array as the user should get it."""
        return array

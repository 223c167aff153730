"""A stand-in for the little of cuDF that the package calls, over pandas and the CuPy stand-in.

It is not cuDF. test_real_cudf.py checks each of its classes, methods and parameters against the
installed one. It refuses what cuDF would do in silence: align on an index, copy an array from the
host, or export integers with nulls as floats.
"""

import importlib.util
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cugraph_renumber import frames
from tests.cuda import strict_cupy

CategoricalDtype = pd.CategoricalDtype
api = SimpleNamespace(
    types=SimpleNamespace(
        is_string_dtype=lambda obj: (
            not isinstance(obj, CategoricalDtype) and pd.api.types.is_string_dtype(obj)
        )
    )
)
OPTIONS = {"spill": False}


def get_option(name):
    return OPTIONS[name]


def _host(data):
    """Return the pandas or NumPy object behind a device object."""
    strict_cupy.log.add("cuDF", 0)
    return data._memory if isinstance(data, strict_cupy.ndarray) else data._host


def _wrap(cls, host):
    wrapped = cls.__new__(cls)
    wrapped._host = host
    return wrapped


class Index:
    __module__ = "cudf"

    def __len__(self):
        return len(self._host)

    @property
    def names(self):
        return self._host.names


class RangeIndex(Index):
    def __init__(self, start):
        self._host = pd.RangeIndex(start)


class CategoricalIndex(Index):
    @classmethod
    def from_codes(cls, codes, categories, ordered):
        return _wrap(cls, pd.Index(pd.Categorical.from_codes(_host(codes), categories, ordered)))


class _Frame:
    __module__ = "cudf"

    def __len__(self):
        return len(self._host)

    def copy(self, deep):
        return _wrap(type(self), self._host.copy(deep=True))

    def take(self, indices):
        return _wrap(type(self), self._host.take(_host(indices)))

    def reset_index(self, drop=False):
        return _wrap(type(self), self._host.reset_index(drop=drop))


class Series(_Frame):
    def __init__(self, data, nan_as_null=None):
        self._host = pd.Series(_host(data))

    @classmethod
    def from_arrow(cls, array):
        return _wrap(cls, array.to_pandas())

    @property
    def dtype(self):
        """A cuDF column of a NumPy dtype may have nulls. Here a masked one stands for it."""
        dtype = self._host.dtype
        masked = self.null_count and dtype.kind in "iub"
        return dtype.numpy_dtype if masked else dtype

    @property
    def null_count(self):
        return int(self._host.isna().sum()) if self._host.dtype.kind != "f" else 0

    @property
    def values(self):
        assert len(self), "an empty column may have no buffer"
        assert not self.null_count, "cuDF would give floats"
        assert self.dtype.kind in "iufb"
        return strict_cupy.ndarray(_host(self).to_numpy(getattr(self.dtype, "numpy_dtype", None)))

    @property
    def cat(self):
        codes, categories = self._host.cat.codes, self._host.cat.categories
        return SimpleNamespace(codes=_wrap(Series, codes), categories=_wrap(Index, categories))

    def astype(self, dtype, copy=None):
        return _wrap(Series, self._host.astype(dtype))

    def factorize(self, sort):
        codes, distinct = _host(self).factorize(sort=sort)
        return strict_cupy.ndarray(codes), _wrap(Index, distinct)

    def fillna(self, value):
        return _wrap(Series, self._host.fillna(value))

    def isna(self):
        return _wrap(Series, self._host.isna())

    def to_arrow(self):
        return pa.array(self._host.tolist(), None if len(self) else pa.string())

    def to_pandas(self, *, nullable=False):
        lossy = self.dtype != self._host.dtype and not nullable
        return self._host.astype(float) if lossy else self._host.copy()


class DataFrame(_Frame):
    def __init__(self, data, nan_as_null=None):
        if isinstance(data, dict):
            data = {name: _host(column) for name, column in data.items()}
            series = [column for column in data.values() if isinstance(column, pd.Series)]
            assert all(s.index.equals(pd.RangeIndex(len(s))) for s in series), "cuDF would align"
        self._host = pd.DataFrame(data).copy()

    @classmethod
    def from_arrow(cls, table):
        host = table.to_pandas()
        for name in host.columns:
            if table[name].null_count and pa.types.is_integer(table[name].type):
                host[name] = pd.array(table[name].to_pylist())
        return _wrap(cls, host)

    @property
    def columns(self):
        return self._host.columns

    @property
    def dtypes(self):
        return self._host.dtypes

    @property
    def index(self):
        return _wrap(Index, self._host.index)

    @index.setter
    def index(self, index):
        self._host.index = index._host

    @property
    def iloc(self):
        return _Rows(self._host)

    def __getitem__(self, arg):
        return _wrap(DataFrame if isinstance(arg, list) else Series, self._host[arg])

    def __setitem__(self, arg, value):
        assert _host(value).index.equals(self._host.index), "cuDF would align"
        self._host[arg] = value._host

    def groupby(self, by, *, sort):
        groups = self._host.groupby(by, sort=sort)
        return SimpleNamespace(min=lambda: _wrap(DataFrame, groups.min()))

    def to_cupy(self):
        if not all(isinstance(dtype, np.dtype) for dtype in self.dtypes):
            raise TypeError("cuDF hands a nullable or Arrow dtype to CuPy, which cannot read it")
        return strict_cupy.ndarray(self._host.to_numpy())

    def to_pandas(self):
        host = self._host.copy()
        for name in host.columns:
            host[name] = self[name].to_pandas().array
        return host


class _Rows:
    def __init__(self, host):
        self._host = host

    def __getitem__(self, rows):
        assert isinstance(rows, slice)
        return _wrap(DataFrame, self._host.iloc[rows])


def concat(objs, *, ignore_index):
    return _wrap(type(objs[0]), pd.concat([_host(o) for o in objs], ignore_index=ignore_index))


@contextmanager
def installed():
    """Make `import cudf` give this module, with a `cudf_frames` of its own over it."""
    spec = importlib.util.find_spec(f"{frames.__name__}.cudf_frames")
    module = importlib.util.module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cudf", sys.modules[__name__])
        patch.setitem(sys.modules, spec.name, module)
        patch.setattr(frames, "cudf_frames", module, raising=False)
        spec.loader.exec_module(module)
        yield sys.modules[__name__]

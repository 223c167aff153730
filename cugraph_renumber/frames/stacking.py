"""Frames with different columns, one below the other."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames.base import Frames
from cugraph_renumber.frames.host_forms import form_of
from cugraph_renumber.frames.pandas_frames import PandasFrames


def common_library(libraries: Sequence[Frames]) -> Frames:
    """Return the library of all these frames, or pandas if they are of several."""
    return libraries[0] if len({each.name for each in libraries}) == 1 else PandasFrames()


def stack(library: Frames, parts: Sequence[tuple[Frames, Any]], order: HostArray) -> Any:
    """Return the rows `order` of all parts, in their `common_library`. What one lacks is null."""
    form = form_of(library)
    frames = [form.from_user(*part) for part in parts]
    try:
        if form.container == "pandas":
            whole = _stack_pandas(frames)
        else:
            whole = form.concatenate(_filled(frames) if form.container == "arrays" else frames)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise RenumberError(
            f"Columns of one name differ too much between edge types to share a frame: {error}. "
            "Rename one."
        ) from error
    taken = form.frames.take(whole, order)
    taken = taken.reset_index(drop=True) if form.container == "pandas" else taken
    return form.to_user(taken, library.on_device)[1]


def _stack_pandas(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Integers become nullable where they get nulls, so that none is rounded."""
    examples = {name: frame[name][:0] for frame in frames[::-1] for name in frame}
    names = dict.fromkeys(name for frame in frames for name in frame)
    columns = {}
    for name in names:
        parts = [frame.get(name) for frame in frames]
        if any(part is None for part in parts):
            parts = [
                _nulls_like(examples[name], len(frame)) if part is None else _nullable(part)
                for frame, part in zip(frames, parts, strict=True)
            ]
        joined = form_of(PandasFrames()).concatenate([part.to_frame() for part in parts])
        columns[name] = joined.iloc[:, 0].reset_index(drop=True)
    return pd.DataFrame(columns)


def _nulls_like(example: pd.Series, count: int) -> pd.Series:
    if example.dtype == object:  # which `reindex` fills with NaN, a float that cuDF refuses there
        return pd.Series([None] * count, dtype=object)
    return _nullable(example).reindex(range(count))


def _nullable(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    return column.convert_dtypes() if column.dtype.kind in "biu" else column


def _filled(frames: Sequence[Mapping[Hashable, HostArray]]) -> list[dict[Hashable, HostArray]]:
    examples = {name: array for frame in frames for name, array in frame.items()}

    def nulls(like: HostArray, count: int) -> HostArray:
        shape = count, *like.shape[1:]
        if like.dtype.kind in "fcmM":
            return np.full(shape, np.nan if like.dtype.kind in "fc" else "NaT", like.dtype)
        exact = like.dtype.kind in "biu" and np.abs(like.astype(float)).max(initial=0) < 2**53
        return np.full(shape, np.nan) if exact else np.full(shape, None)

    counts = [len(next(iter(frame.values()))) for frame in frames]
    return [
        {n: frame[n] if n in frame else nulls(like, count) for n, like in examples.items()}
        for frame, count in zip(frames, counts, strict=True)
    ]

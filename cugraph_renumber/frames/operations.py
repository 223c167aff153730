"""Look-ups, coding and grouping, by cuDF on the device and by Arrow or pandas on the host."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cugraph_renumber.core.arrays import (
    Array,
    on_device,
)
from cugraph_renumber.frames import cudf_frames
from cugraph_renumber.frames.base import Coded
from cugraph_renumber.frames.labels import (
    factorize_labels,
)
from cugraph_renumber.frames.values import onto_device, read_values


def take_labels(labels: Any, codes: Array) -> Any:
    """Return `labels[codes]`: a NumPy object array on the host, a cuDF Series on the device."""
    if not on_device(codes):
        return labels.take(codes)
    return cudf_frames.take_labels(labels, codes)


def factorize(columns: Sequence[Coded], *, sort: bool, device: bool) -> tuple[Array, Any]:
    """Return int32 codes for the labels of all `columns` in turn, and the distinct labels."""
    if device and all(column.kind == "strings" for column in columns):
        return cudf_frames.factorize([column.labels for column in columns], sort=sort)
    codes, labels = factorize_labels([column.host_labels() for column in columns], sort)
    return onto_device(codes) if device else codes, labels


def groupby_min(columns: Mapping[str, Array], keys: Sequence[str]) -> dict[str, Array]:
    """Return a row for each distinct key, ascending, with the other columns' least values."""
    if on_device(columns[keys[0]]):
        least = cudf_frames.groupby_min(columns, keys)
    else:
        least = pd.DataFrame(columns, copy=False).groupby(list(keys), sort=True).min().reset_index()
    return {name: read_values(least[name], name).copy() for name in columns}

"""The times of a result's edges and of its seed pairs, as numbers that can be compared.

An edge's time is in the column with the role "time", and a pair's in the seed column `seed_time`.
The only question is whether an edge is earlier than a pair. Whatever leaves that in doubt makes the
answer no: a null, or a difference below the coarser of the two precisions.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cugraph_renumber.core.arrays import Array, HostArray, is_numeric, module_of, move
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.frames.cells import Cells
from cugraph_renumber.inputs.columns import normalize_name

SEED_TIME = "seed_time"


class LinkTimes(NamedTuple):
    edges: Array  # in input order
    seeds: Array  # on the same side, and in the same dtype


class _Times(NamedTuple):
    values: Array
    nulls: HostArray | None
    kind: str  # only times of one kind can be compared


def find_seed_times(columns: Mapping[Hashable, HostArray]) -> HostArray | None:
    """Return the seeds' column of times, in whichever letter case and punctuation it is named."""
    spelt = (values for name, values in columns.items() if normalize_name(name) == "seedtime")
    return columns.get(SEED_TIME, next(spelt, None))


def read_link_times(name: Hashable, edges: Cells, seeds: HostArray, xp: Any) -> LinkTimes | None:
    """Return the times of the edge column `name` and of the seeds, unless either has none."""
    of_edges = _read(edges)
    of_seeds = _read(Cells(seeds, seeds if is_numeric(seeds) else None))
    if of_edges is None or of_seeds is None:
        return None
    if of_edges.kind != of_seeds.kind or of_edges.kind == "no times":
        raise RenumberError(
            f"Column {name!r} holds {of_edges.kind}, and {SEED_TIME!r} of the seeds holds "
            f"{of_seeds.kind}, so it is not clear which edges are earlier than their pairs. Give "
            "both as numbers or as timestamps of one kind, or renumber with ",
            *(Option("columns", {"time": None}), " to leave out every edge of a pair."),
        )
    dtype = _coarser(of_edges.values.dtype, of_seeds.values.dtype)
    return LinkTimes(_numbers(of_edges, dtype, -1, xp), _numbers(of_seeds, dtype, 0, xp))


def _read(cells: Cells) -> _Times | None:
    if cells.untyped or not len(cells.raw):
        return None
    if cells.values is not None:
        flat = cells.widths is None and cells.values.ndim == 1 and cells.values.dtype.kind in "iuf"
        return _Times(cells.values, cells.nulls, "numbers" if flat else "no times")
    values, zoned = cells.raw, False
    if not isinstance(values.dtype, np.dtype) or values.dtype.kind not in "mM":
        try:
            column = pa.chunked_array(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            return _Times(values, None, "no times")
        if column.null_count == len(column):
            return None
        values, zoned = column.to_numpy(), getattr(column.type, "tz", None) is not None
        if values.dtype.kind in "iuf":
            return _Times(values, None, "numbers")
    kinds = {"m": "durations", "M": f"times {'with' if zoned else 'without'} a zone"}
    kind = kinds.get(values.dtype.kind, "no times")
    return _Times(values, None if kind == "no times" else np.isnat(values), kind)


def _coarser(first: np.dtype[Any], second: np.dtype[Any]) -> np.dtype[Any]:
    if first.kind in "mM":
        return second if np.result_type(first, second) == first else first
    floats = [dtype for dtype in (first, second) if dtype.kind == "f"]
    return min(floats, key=lambda dtype: dtype.itemsize, default=np.result_type(first, second))


def _numbers(times: _Times, dtype: np.dtype[Any], extreme: int, xp: Any) -> Array:
    """Return times in `dtype`, with its least (0) or greatest (-1) value for the nulls."""
    values = times.values.astype(dtype, copy=False)
    if dtype.kind in "mM":
        values = values.view(np.int64)
    own = module_of(values)
    if values.dtype.kind == "f":
        fill = (-np.inf, np.inf)[extreme]
        values = own.where(own.isnan(values), fill, values)
    else:
        fill = (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)[extreme]
    if times.nulls is not None:
        values = own.where(own.asarray(times.nulls), values.dtype.type(fill), values)
    return move(values, xp)

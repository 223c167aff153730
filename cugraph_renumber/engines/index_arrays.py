"""An index as named flat arrays: to save it, to open and check it, and to move it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, move
from cugraph_renumber.engines.minibatches import Index, Layout

CHUNK = 2**20  # entries that the full check reads at a time
INFINITY = 0x7FF << 52  # as a weight
_BY_PLACE = "minors", "positions", "times", "weights", "sums"
_REQUIRED = {*Layout._fields, "first_lists", "offsets", "majors", "minors"}


def arrays_of(index: Index) -> dict[str, Array]:
    """Return the arrays that an index has. These names are part of the saved graph's format."""
    named = index.layout._asdict() | index._asdict()
    return {name: array for name, array in named.items() if name != "layout" and array is not None}


def move_index(index: Index, xp: Any) -> Index:
    """Return the index on the side of NumPy or CuPy. The arrays by type stay on the host."""
    arrays = {name: getattr(index, name) for name in ("offsets", "majors", *_BY_PLACE)}
    return index._replace(**{name: move(a, xp) for name, a in arrays.items() if a is not None})


def index_from(arrays: Mapping[str, HostArray]) -> Index:
    """Undo `arrays_of` on the host, or raise ValueError if the arrays cannot be one index's.

    Of the large arrays it reads only the first and the last offset, and it copies none.
    """
    wanted = _REQUIRED | {"positions"} & arrays.keys()
    for pair in ({"times", "timed"}, {"weights", "sums"}):
        wanted |= pair if pair & arrays.keys() else set()
    if odd := sorted(wanted ^ arrays.keys()):
        raise ValueError(f"the array {odd[0]!r} is {'missing' if odd[0] in wanted else 'unknown'}")
    named = {name: np.asarray(array) for name, array in arrays.items()}
    _check_dtypes(named)
    layout = Layout(*(named.pop(name) for name in Layout._fields))
    fields: dict[str, Any] = {"positions": None, **named}
    index = Index(layout, **fields)
    _check_types(index)
    lengths = dict.fromkeys(_BY_PLACE, len(index.minors))
    lengths |= {"offsets": index.first_lists[-1] + 1, "majors": index.first_majors[-1]}
    for name, length in lengths.items():
        _require(name not in named or len(named[name]) == length, name, "has the wrong length")
    spanned = index.offsets[0] == 0 and index.offsets[-1] == len(index.minors)
    _require(spanned, "offsets", "does not span the edges")
    return index


def check_index(index: Index) -> None:
    """Read a whole host index, and raise ValueError unless it is ordered and in range.

    No kernel reads outside an array of an index that passes.
    """
    index = index_from(arrays_of(index))
    layout, edges, first_majors = index.layout, len(index.minors), index.first_majors
    _check_range(index.offsets, edges + 1, "offsets")
    _require(not any(map(len, _descents(index.offsets))), "offsets", "does not ascend")
    first_edges = index.offsets[index.first_lists]
    for own, (major, minor) in enumerate(zip(layout.major_types, layout.minor_types, strict=True)):
        majors = index.majors[first_majors[own] : first_majors[own + 1]]
        _check_range(majors, layout.sizes[major], "majors")
        _require((majors[1:] > majors[:-1]).all(), "majors", "does not ascend")
        minors = index.minors[first_edges[own] : first_edges[own + 1]]
        _check_range(minors, layout.sizes[minor], "minors")
    if index.positions is not None:
        _check_range(index.positions, edges, "positions")
    if index.times is not None:
        _check_lists_ascend(index.offsets, index.times, "times")
    if index.weights is not None and index.sums is not None:
        _check_range(index.weights, INFINITY, "weights")
        _check_lists_ascend(index.offsets, index.sums.view(np.uint64), "sums")


def _check_dtypes(arrays: Mapping[str, HostArray]) -> None:
    for name, array in arrays.items():
        allowed: tuple[Any, ...] = (np.bool_,) if name == "timed" else (np.int64,)
        if name in ("minors", "times"):
            allowed = np.int32, np.int64
        elif name in ("offsets", "majors", "positions"):
            allowed = (arrays["minors"].dtype,)
        _require(array.dtype in allowed, name, f"has the dtype {array.dtype}")
        _require(array.ndim == 1, name, f"has the shape {array.shape}")


def _check_types(index: Index) -> None:
    sizes, major_types, minor_types = index.layout
    _check_range(sizes, np.iinfo(index.minors.dtype).max + 1, "sizes")
    _require(sum(sizes.tolist()) < 2**63, "sizes", "has a value out of range")
    _check_range(major_types, len(sizes), "major_types")
    _check_range(minor_types, len(sizes), "minor_types")
    by_edge_type = {"minor_types": minor_types, "first_lists": index.first_lists[1:]}
    for name, array in (by_edge_type | {"timed": index.timed}).items():
        _require(array is None or len(array) == len(major_types), name, "has the wrong length")
    _check_range(index.first_lists, len(index.offsets), "first_lists")
    lists = np.diff(index.first_lists)
    fits = index.first_lists[:1].tolist() == [0] and ((lists >= 0) & (lists <= sizes[major_types]))
    _require(np.all(fits), "first_lists", "does not fit the types")


def _check_range(values: HostArray, stop: int, name: str) -> None:
    inside = len(values) == 0 or (values.min() >= 0 and int(values.max()) < int(stop))
    _require(inside, name, "has a value out of range")


def _check_lists_ascend(offsets: HostArray, values: HostArray, name: str) -> None:
    for places in _descents(values):
        places = places.astype(offsets.dtype)  # or NumPy would widen all the offsets
        at_starts = offsets[np.searchsorted(offsets, places)] == places
        _require(at_starts.all(), name, "does not ascend within a list")


def _descents(values: HostArray) -> Iterator[HostArray]:
    """Yield, chunk by chunk, the places whose value is below the one before."""
    for start in range(0, len(values), CHUNK):
        chunk = values[start : start + CHUNK + 1]
        yield np.flatnonzero(chunk[1:] < chunk[:-1]) + (start + 1)


def _require(holds: object, name: str, fault: str) -> None:
    if not holds:
        raise ValueError(f"the array {name!r} {fault}")

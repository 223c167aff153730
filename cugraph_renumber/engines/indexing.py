"""Building a graph's index from checked, dense vertex IDs, on the side where they are."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import numpy as np

from cugraph_renumber.core import runtime
from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    count_values,
    module_of,
    move,
    offsets_of,
    on_device,
    to_host,
)
from cugraph_renumber.engines.cpu import index_kernels
from cugraph_renumber.engines.minibatches import Index, Layout

VERTICES_PER_EDGE = 4  # an edge type with more possible majors than this for each edge is sparse
FEW_EDGES = 2**16  # NumPy sorts so many in a few milliseconds, and no kernel need be compiled
Arguments = ParamSpec("Arguments")


def _without_scratch(step: Callable[Arguments, Index]) -> Callable[Arguments, Index]:
    """Sorting on the device takes several times the index, which CuPy's pool would keep."""

    @wraps(step)
    def run(*args: Arguments.args, **options: Arguments.kwargs) -> Index:
        given = (a.minors if isinstance(a, Index) else a for a in (*args, *options.values()))
        if not any(hasattr(array, "dtype") and on_device(array) for array in given):
            return step(*args, **options)
        return Index(*runtime.without_scratch(lambda: step(*args, **options)))

    return run


def layout_of(sizes: HostArray, major_types: HostArray, minor_types: HostArray) -> Layout:
    return Layout(*(np.array(part, np.int64) for part in (sizes, major_types, minor_types)))


@_without_scratch
def build_index(layout: Layout, majors: Array, minors: Array, edge_type: Array | None) -> Index:
    """Group the edges into lists. None stands for edge type 0."""
    xp, sizes = module_of(majors), layout.sizes[layout.major_types]
    dtype = np.int32 if max(len(majors), int(layout.sizes.max(initial=0))) < 2**31 else np.int64
    majors = _signed(majors)
    if len(sizes) == 1 or edge_type is None:
        edge_type, edges = None, len(majors) * (np.arange(len(sizes)) == 0)
    else:
        edges = to_host(count_values(_signed(edge_type), len(sizes)))
    # Each sparse type is one list at first, so that none ever has an offset for every vertex.
    sparse = edges * VERTICES_PER_EDGE < sizes
    first_lists = offsets_of(np.where(sparse, 1, sizes))
    group = _group_by_sorting if _sorts(majors) else index_kernels.group
    offsets, placed, positions = group(
        _lists_of(majors, edge_type, first_lists, sparse), minors, int(first_lists[-1]), dtype
    )
    index = Index(layout, first_lists, offsets, xp.empty(0, dtype=dtype), placed, positions)
    return _split_sparse(index, sparse, offsets_of(edges), majors) if sparse.any() else index


@_without_scratch
def with_times(index: Index, times: Array, timed: HostArray) -> Index:
    """Order each list by these int64 times of the input rows. Ties keep their order.

    It changes the index in place, which must not have weights yet.
    """
    xp = module_of(index.minors)
    narrow = len(times) == 0 or -(2**31) <= int(times.min()) <= int(times.max()) < 2**31
    times = move(times.astype(np.int32 if narrow else np.int64, copy=False), xp)
    times = times.copy() if index.positions is None else times[index.positions]
    positions = _positions_of(index)
    sort = _sort_by_time if _sorts(times) else index_kernels.sort_by_time
    moved = sort(index.offsets, times, positions, index.minors)
    positions = positions if moved else index.positions
    return index._replace(positions=positions, times=times, timed=np.array(timed, bool))


@_without_scratch
def with_weights(index: Index, weights: Array) -> Index:
    """Add the input rows' weights, which are finite and not negative."""
    if on_device(index.minors):  # CuPy has no long double, and takes the least float32 values for 0
        weights = to_host(weights).astype(np.float64, copy=False)
    weights = move(weights, module_of(index.minors))
    placed = weights.copy() if index.positions is None else weights[index.positions]
    placed = placed.astype(np.float64, copy=False).view(np.int64)
    placed &= 2**63 - 1  # the sign of -0.0
    if on_device(placed):
        from cugraph_renumber.engines.cuda.index_kernels import running_sums  # imports numba-cuda

        return index._replace(weights=placed, sums=running_sums(index.offsets, placed))
    return index._replace(weights=placed, sums=index_kernels.running_sums(index.offsets, placed))


def list_edges(index: Index, edge_type: int) -> tuple[Array, Array, Array]:
    """Return the majors, minors and input rows of one type's edges, in the order of the index."""
    xp, dtype = module_of(index.minors), index.minors.dtype
    first, last = index.first_lists[edge_type : edge_type + 2].tolist()
    offsets = index.offsets[first : last + 1]
    start, stop = int(offsets[0]), int(offsets[-1])
    places = xp.arange(start, stop, dtype=dtype)
    if on_device(offsets):
        majors = xp.searchsorted(offsets[1:], places, side="right").astype(dtype)
    else:
        majors = np.arange(last - first, dtype=dtype).repeat(np.diff(offsets))
    if index.sparse_lists[edge_type] >= 0:
        majors = index.majors[int(index.first_majors[edge_type]) :][majors]
    rows = places if index.positions is None else index.positions[start:stop]
    return majors, index.minors[start:stop], rows


def _signed(ids: Array) -> Array:
    """NumPy cannot count uint64, and Numba would mix it with other integers as floats."""
    return ids.view(np.int64) if ids.dtype == np.uint64 else ids


def _sorts(column: Array) -> bool:
    """Say whether to use the array library's sort in place of the CPU's kernels."""
    return on_device(column) or len(column) <= FEW_EDGES


def _positions_of(index: Index) -> Array:
    if index.positions is not None:
        return index.positions
    return module_of(index.minors).arange(len(index.minors), dtype=index.minors.dtype)


def _lists_of(
    majors: Array, edge_type: Array | None, first_lists: HostArray, sparse: HostArray
) -> Array:
    xp = module_of(majors)
    if edge_type is None:
        return xp.zeros(len(majors), dtype=np.int32) if sparse[:1].any() else majors
    lists = majors.astype(np.int32 if first_lists[-1] < 2**31 else np.int64)
    if sparse.any():
        lists *= xp.asarray(~sparse)[edge_type]
    lists += xp.asarray(first_lists.astype(lists.dtype))[edge_type]
    return lists


def _group_by_sorting(
    lists: Array, minors: Array, count: int, dtype: type
) -> tuple[Array, Array, Array | None]:
    xp, positions = module_of(lists), None
    minors = minors.astype(dtype)
    if (lists[1:] < lists[:-1]).any():
        positions = xp.argsort(lists, kind="stable").astype(dtype)
        lists, minors = lists[positions], minors[positions]
    offsets = xp.searchsorted(lists.astype(np.int64), xp.arange(count + 1, dtype=np.int64))
    return offsets.astype(dtype), minors, positions


def _split_sparse(index: Index, sparse: HostArray, first_edges: HostArray, majors: Array) -> Index:
    """Cut the one list of each sparse type into a list for each of its majors."""
    xp, dtype = module_of(majors), index.minors.dtype
    positions, moved = _positions_of(index), index.positions is not None
    starts, named = [], [index.majors]
    for edge_type, is_sparse in enumerate(sparse):
        first, last = first_edges[edge_type : edge_type + 2].tolist()
        if not is_sparse:
            starts.append(index.offsets[slice(*index.first_lists[edge_type : edge_type + 2])])
            continue
        own = majors[positions[first:last]].astype(dtype, copy=False)
        if (own[1:] < own[:-1]).any():
            order, moved = xp.argsort(own, kind="stable"), True
            for column in (own, positions[first:last], index.minors[first:last]):
                column[:] = column[order]
        is_first = xp.ones(len(own), dtype=bool)
        is_first[1:] = own[1:] != own[:-1]
        heads = xp.flatnonzero(is_first)
        starts.append((heads + first).astype(dtype))
        named.append(own[heads])
    return index._replace(
        first_lists=offsets_of(np.array([len(own) for own in starts])),
        offsets=xp.concatenate([*starts, index.offsets[-1:]]),
        majors=xp.concatenate(named),
        positions=positions if moved else None,
    )


def _sort_by_time(offsets: Array, times: Array, positions: Array, minors: Array) -> bool:
    """Order each list by time, in place, and say whether anything moved."""
    xp = module_of(times)
    lists = xp.searchsorted(offsets, xp.arange(len(times), dtype=offsets.dtype), side="right")
    if not ((times[1:] < times[:-1]) & (lists[1:] == lists[:-1])).any():
        return False
    order = xp.argsort(times, kind="stable")
    lists = lists[order]
    order = order[xp.argsort(lists, kind="stable")]
    for column in (times, positions, minors):
        column[:] = column[order]
    return True

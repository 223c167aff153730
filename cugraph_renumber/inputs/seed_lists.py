"""Seed IDs that come as lists, arrays, ranges or masks. Too many are refused before any is read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence, Sized
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.frames import Coded, Values, as_vector, read_host, read_mask
from cugraph_renumber.frames.labels import MIXED
from cugraph_renumber.inputs.ids import concatenate

_DTYPE, _NDIM = attrgetter("dtype"), attrgetter("ndim")
_LONGEST_ZEROS_AND_ONES = 32  # more seeds than this, all 0 or 1, are likely a mask of integers


def read_one_batch(given: Any, num_vertices: int | None = None, *, exact: bool = True) -> Values:
    """Return the IDs in a list, an array or a boolean mask, of shape n or n x 1, on the host.

    The other arguments are those of `refuse_integer_mask`.
    """
    given = as_vector(given)
    integers = type(given) is np.ndarray and given.dtype.kind in "iu"
    ids = given if integers else _unmasked(given)
    if (count := ids.size if integers else _count(ids)) > limits.MAX_BATCH_ROWS:
        limits.check_rows(count)
        limits.check_batch(0, count)
    vertex = read_host(ids, "seeds")
    refuse_integer_mask(vertex, num_vertices, exact=exact)
    return vertex


def refuse_integer_mask(
    ids: Values, num_vertices: int | None = None, *, exact: bool = True
) -> None:
    """Raise for seeds, all 0 or 1, that may be a mask as well as the IDs of two vertices.

    They may if there is one for each vertex, or if they are bytes, as torch's masks once were.
    Unless `num_vertices` is known and `exact`, so may any long list of both values.
    """
    if len(ids) <= 2 or isinstance(ids, Coded) or not 0 <= ids.item(0) | ids.item(-1) <= 1:
        return
    if (ids >> 1).any() or not ids.any():
        return
    unknown = num_vertices is None or not exact
    long = unknown and len(ids) > _LONGEST_ZEROS_AND_ONES and not ids.all()
    if long or len(ids) == num_vertices or ids.dtype == np.uint8:
        raise RenumberError(
            f"All {len(ids):,} values of ",
            Option("seeds", spelled="the seeds"),
            " are 0 or 1, so they may be a mask or vertex IDs. Pass a mask as booleans, and such "
            "IDs as a frame with the column 'vertex'.",
        )


def without_masks(parts: list[Any], *, ambiguous: bool) -> list[Any]:
    """Turn each mask into the IDs that it picks, or refuse it if it would be `ambiguous`."""
    if not _may_hold_masks(parts):
        return parts
    parts = list(map(as_vector, parts))
    if ambiguous and any(read_mask(part) is not None for part in parts):
        raise RenumberError(
            "The schema has global ID ranges, so a mask for one type is ambiguous. Pass one mask "
            "over all vertex IDs, or the seeds' global IDs."
        )
    return list(map(_unmasked, parts))


def checked_sizes(parts: Sequence[Any], batches: Sequence[Hashable], ends: int = 1) -> HostArray:
    """Return the parts' lengths, having refused too many seeds before any is read."""
    try:
        sizes = list(map(len, parts))
    except (TypeError, OverflowError):
        sizes = list(map(_count, parts))
    if ends * sum(sizes) > limits.MAX_BATCH_ROWS:
        by_batch: Counter[Hashable] = Counter()
        for batch_id, size in zip(batches, sizes, strict=True):
            by_batch[batch_id] += ends * size
        limits.check_rows(by_batch.total())
        limits.check_batch(*by_batch.most_common(1)[0])
    return np.array(sizes, np.int64)


def read_parts(parts: Sequence[Any], batches: Sequence[Hashable], mixed: bool) -> Values:
    """Join the batches' IDs: at once where they are alike, since there may be very many."""
    classes = set(map(type, parts))
    try:
        if classes <= {list, tuple}:
            ids = read_host(list(chain.from_iterable(parts)), "seeds")
            if mixed or not isinstance(ids, Coded) or ids.kind != MIXED:
                return ids
        if classes == {np.ndarray} and len(set(map(_DTYPE, parts))) == 1:
            return read_host(np.concatenate(parts), "seeds")
    except ValueError:
        pass  # reading them one by one names the batch at fault
    names = [f"Batch {batch_id!r} of the seeds" for batch_id in batches]
    return concatenate(list(map(read_host, parts, names)), names, mixed=mixed)


def _unmasked(ids: Any) -> Any:
    picked = read_mask(ids)
    return ids if picked is None else picked


def _may_hold_masks(parts: Sequence[Any]) -> bool:
    """Rule out masks and n x 1 cheaply for lists and arrays, since there may be very many."""
    classes = set(map(type, parts))
    if classes == {np.ndarray}:
        return np.dtype(bool) in set(map(_DTYPE, parts)) or 2 in set(map(_NDIM, parts))
    if classes <= {list, tuple}:
        return not {bool, np.bool_}.isdisjoint([type(part[0]) for part in parts if part])
    return True


def _count(ids: Any) -> int:
    """Return the length of anything, so that a huge input is refused before it is read."""
    if isinstance(ids, range):  # `len` overflows
        return max(0, -((ids.start - ids.stop) // ids.step))
    return len(ids) if isinstance(ids, Sized) and getattr(ids, "ndim", None) != 0 else 0

"""Columns of IDs that must be compared with each other, brought to one integer dtype."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import Array, first_true, module_of, move, on_device
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import Coded, Values, factorize, read_values


class Unified(NamedTuple):
    columns: list[Array]
    labels: Any  # None for integers; for text, `labels.take(codes)` gives the strings back


def unify(
    columns: Sequence[Values], names: Sequence[str], *, leading: int, sort: bool = False
) -> Unified:
    """Give `columns` one dtype, or one set of codes if they are text (ascending, if `sort`).

    The first `leading` columns decide the dtype. The rest widen it only if their values need it.
    """
    text = [isinstance(column, Coded) for column in columns]
    if not any(text):
        return Unified(_unify_integers(columns, names, leading), None)
    filled = {t: name for t, c, name in zip(text, columns, names, strict=True) if len(c)}
    if len(filled) > 1:
        raise RenumberError(
            f"{filled[True]} holds strings, but {filled[False]} holds integers. Convert one."
        )
    if False in filled:
        integers = [c.codes if isinstance(c, Coded) else c for c in columns]
        return Unified(_unify_integers(integers, names, len(columns)), None)
    return _unify_text(columns, sort)


def recode(columns: Sequence[Any], subject: str, *, sort: bool = False) -> Unified:
    """Like `unify`, for columns of IDs as results give them out, such as parts of a map."""
    values = [read_values(column, subject) for column in columns]
    return unify(values, [subject] * len(values), leading=len(values), sort=sort)


def type_ids(values: Values, subject: str, count: int, lookup: Callable[[str], int]) -> Array:
    """Return a column of type IDs or names as IDs, each checked to be below `count`."""
    if not isinstance(values, Coded):
        # One pass checks both ends, since a negative value is a large one when read as unsigned.
        end = min(count, np.iinfo(values.dtype).max + 1)
        unsigned = module_of(values).ascontiguousarray(values).view(f"u{values.dtype.itemsize}")
        if len(values) and int(unsigned.max()) >= end:
            row = first_true(unsigned >= end)
            raise RenumberError(
                f"{subject} has {int(values[row])} at row {row}, but the schema's IDs run from "
                f"0 to {count - 1}."
            )
        return values
    table, faults = np.full(len(values.labels), -1, np.int32), {}
    for code, name in enumerate(values.host_labels().to_pylist()):
        try:
            table[code] = lookup(name)
        except RenumberError as error:  # harmless if the category is unused
            faults[code] = error
    ids = module_of(values.codes).asarray(table)[values.codes]
    if faults and (ids < 0).any():
        row = first_true(ids < 0)
        raise RenumberError(f"{subject}, row {row}: {faults[int(values.codes[row])]}")
    return ids


def _unify_integers(columns: Sequence[Array], names: Sequence[str], leading: int) -> list[Array]:
    dtypes = {column.dtype for column in columns}
    if len(dtypes) == 1:
        return list(columns)
    preferred = np.result_type(*{column.dtype for column in columns[:leading]})
    for dtype in (preferred, np.dtype(np.int64), np.dtype(np.uint64)):
        if dtype.kind != "f" and all(_fits(column, dtype) for column in columns):
            return [column.astype(dtype, copy=False) for column in columns]
    negative, huge = (
        next(name for c, name in zip(columns, names, strict=True) if not _fits(c, np.dtype(dtype)))
        for dtype in (np.uint64, np.int64)
    )
    raise RenumberError(
        f"{negative} has negative IDs and {huge} has IDs of 2**63 or more, so no integer dtype "
        "holds both. Give them one dtype."
    )


def _fits(column: Array, dtype: np.dtype) -> bool:
    if np.can_cast(column.dtype, dtype) or not len(column):
        return True
    limits = np.iinfo(dtype)
    return limits.min <= int(column.min()) and int(column.max()) <= limits.max


def _unify_text(columns: Sequence[Values], sort: bool) -> Unified:
    texts = [column for column in columns if isinstance(column, Coded)]
    first = columns[0].codes if isinstance(columns[0], Coded) else columns[0]
    codes, labels = factorize(texts, sort=sort, device=on_device(first))
    xp, start, coded = module_of(codes), 0, []
    for column in columns:
        if isinstance(column, Coded):
            coded.append(codes[start : start + len(column.labels)][move(column.codes, xp)])
            start += len(column.labels)
        else:
            coded.append(xp.empty(0, dtype=np.int32))
    return Unified(coded, labels)

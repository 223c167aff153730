"""Columns of IDs that must be compared with each other, brought to one integer dtype."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    first_true,
    module_of,
    move,
    on_device,
    to_host,
)
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.schema import GraphTypes
from cugraph_renumber.frames import Coded, Values, factorize, ids_to_arrow, read_values
from cugraph_renumber.frames.labels import MIXED, encode_labels, kind_of_class, respell, to_objects
from cugraph_renumber.inputs.columns import codes_of


class Unified(NamedTuple):
    columns: list[Array]
    labels: Any  # None for 64-bit integers; for other IDs, `take_labels` decodes the columns


def unify(
    columns: Sequence[Values],
    names: Sequence[str],
    *,
    leading: int,
    sort: bool = False,
    mixed: bool = False,
) -> Unified:
    """Give `columns` one dtype, or one set of codes (ascending, if `sort`).

    The first `leading` columns decide the dtype. The rest widen it only if their values need it,
    and may spell UUIDs and dates as text. The IDs must be of one kind, unless `mixed`.
    """
    if not any(isinstance(column, Coded) for column in columns):
        return Unified(_unify_integers(columns, names, leading), None)
    if any(map(len, columns)) and not any(isinstance(c, Coded) and len(c) for c in columns):
        integers = list(map(codes_of, columns))
        return Unified(_unify_integers(integers, names, len(columns)), None)
    columns = _respelled(columns, leading)
    device = on_device(codes_of(columns[0]))
    if device or not mixed:
        _check_one_kind(columns, names)
    return _unify_labels(columns, sort, device)


def recode(columns: Sequence[Any], subject: str, *, sort: bool = False) -> Unified:
    """Like `unify`, for columns of IDs as results give them out, such as parts of a map."""
    values = [read_values(column, subject) for column in columns]
    return unify(values, [subject] * len(values), leading=len(values), sort=sort, mixed=True)


def unify_vertices(
    columns: Sequence[Values],
    names: Sequence[str],
    types: GraphTypes,
    edge_type: Array | None,
    seed_type: HostArray | None,
    *,
    sort: bool,
) -> Unified:
    """Unify the sources, destinations and seeds. Each vertex type may have its own kind of ID."""
    for column, name in zip(columns, names, strict=True):
        if isinstance(column, Coded) and len(column):
            _check_vertex_kind(column, name, types)
    several = types.num_vertex_types > 1
    unified = unify(columns, names, leading=2, sort=sort, mixed=several)
    if several and isinstance(unified.labels, np.ndarray):
        owners = [types.src_type[edge_type], types.dst_type[edge_type], seed_type]
        _check_kinds_by_type(unified, owners, names, types)
    return unified


def concatenate(parts: Sequence[Values], names: Sequence[str], *, mixed: bool = False) -> Values:
    """Join host columns of IDs."""
    columns, labels = unify(parts, names, leading=len(parts), mixed=mixed)
    joined = np.concatenate(columns)
    return joined if labels is None else Coded(joined, ids_to_arrow(labels))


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
    for code, name in enumerate(to_objects(values.host_labels())):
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


def _respelled(columns: Sequence[Values], leading: int) -> Sequence[Values]:
    """Bring the later columns to the leading ones' spelling of UUIDs, dates and timestamps."""
    filled = [c for c in columns[:leading] if len(c)]
    if len({_kind(column) for column in filled}) != 1 or _kind(filled[0]) in (
        "integers",
        "strings",
    ):
        return columns
    like = filled[0].labels.type
    later = [
        Coded(c.codes, respell(c.host_labels(), like)) if isinstance(c, Coded) else c
        for c in columns[leading:]
    ]
    return [*columns[:leading], *later]


def _kind(column: Values) -> str:
    return column.kind if isinstance(column, Coded) else "integers"


def _check_one_kind(columns: Sequence[Values], names: Sequence[str]) -> None:
    holders = {_kind(c): name for c, name in zip(columns, names, strict=True) if len(c)}
    if MIXED in holders:
        raise RenumberError(
            f"{holders[MIXED]} holds {MIXED}, but must hold only strings, or only integers, or "
            "only one other kind. If they are vertices of several types, pass ",
            Option("schema"),
            ".",
        )
    if len(holders) > 1:
        one, other = sorted(holders, key=lambda kind: kind == "integers")[:2]
        raise RenumberError(
            f"{holders[one]} holds {one}, but {holders[other]} holds {other}. Convert one."
        )


def _check_vertex_kind(column: Coded, name: str, types: GraphTypes) -> None:
    if column.kind.startswith(("timestamps", "tuples")):
        dtype = "timestamp" if pa.types.is_timestamp(column.labels.type) else "list or struct"
        raise RenumberError(
            f"{name} has dtype {dtype}, which only batch IDs may have. Convert it to integers or "
            "strings."
        )
    if types.has_ranges:
        raise RenumberError(f"{name} holds {column.kind}, but the schema has integer ID ranges.")


def _check_kinds_by_type(
    unified: Unified, owners: Sequence[Any], names: Sequence[str], types: GraphTypes
) -> None:
    """Refuse a vertex type with two kinds of ID: its 7 and its "7" would be two vertices."""
    classes = list(dict.fromkeys(map(type, unified.labels)))
    if len(classes) < 2:
        return
    class_of = np.array([classes.index(type(label)) for label in unified.labels], np.int32)
    seen: dict[int, tuple[int, str]] = {}
    for codes, owner, name in zip(unified.columns, owners, names, strict=True):
        if not len(codes):
            continue
        cells = owner.astype(np.int64) * len(classes) + class_of[codes]
        for cell in np.flatnonzero(np.bincount(cells)).tolist():
            vertex_type, cls = divmod(cell, len(classes))
            here = f"{name} has {kind_of_class(classes[cls])}"
            known, there = seen.setdefault(vertex_type, (cls, here))
            if known != cls:
                raise RenumberError(
                    f"For the vertex type {types.vertex_names[vertex_type]!r}, {there}, but {here} "
                    f"(row {first_true(cells == cell)}). Give each type one kind of ID."
                )


def _unify_labels(columns: Sequence[Values], sort: bool, device: bool) -> Unified:
    columns = [
        c if isinstance(c, Coded) or not len(c) else Coded(*encode_labels(pa.array(to_host(c))))
        for c in columns
    ]
    coded = [column for column in columns if isinstance(column, Coded)]
    codes, labels = factorize(coded, sort=sort, device=device)
    xp, start, unified = module_of(codes), 0, []
    for column in columns:
        if isinstance(column, Coded):
            unified.append(codes[start : start + len(column.labels)][move(column.codes, xp)])
            start += len(column.labels)
        else:
            unified.append(xp.empty(0, dtype=np.int32))
    return Unified(unified, labels)

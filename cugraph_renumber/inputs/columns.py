"""Which column plays which role, and batch keys of several columns."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, module_of, to_host
from cugraph_renumber.core.errors import NAME, Option, RenumberError
from cugraph_renumber.frames import Coded, Frames, Values, read_host, read_values

Roles = dict[str, Hashable]
Spellings = Mapping[str, tuple[str, ...]]

# Names as `normalize_name` leaves them.
EDGE_ROLES: Spellings = {
    "src": ("src", "source", "sources", "major", "majors"),
    "dst": ("dst", "destination", "destinations", "minor", "minors"),
    "hop": ("hop", "hops", "hopid", "hopids"),
    "batch_id": ("batchid", "batchids", "batch"),
    "edge_type": ("edgetype", "etype"),
    "edge_id": ("edgeid", "eid"),
    "src_type": ("srctype", "sourcetype", "srcntype", "srcnodetype"),
    "dst_type": ("dsttype", "destinationtype", "targettype", "dstntype", "dstnodetype"),
    "time": ("time",),
}
END_TYPES = ("src_type", "dst_type")
RELATION: Spellings = {"edge_type": ("relation", "rel", "relationtype", "reltype")}


class BatchKey(tuple[Hashable, ...]):
    """The names of several columns that together say which batch a row is in."""


def batch_columns(roles: Roles) -> tuple[Hashable, ...]:
    """Return the names of the columns that say which batch a row is in."""
    if "batch_id" not in roles:
        return ()
    key = roles["batch_id"]
    return key if isinstance(key, BatchKey) else (key,)


def role_columns(roles: Roles) -> list[Hashable]:
    """Return the names of all columns that play a role."""
    return [*(name for role, name in roles.items() if role != "batch_id"), *batch_columns(roles)]


def key_array(keys: Iterable[Any]) -> HostArray:
    """Return an object array with one entry a key, even if the keys are tuples."""
    return np.fromiter(keys, object)


def batch_id_columns(batch_ids: HostArray, roles: Roles) -> dict[Hashable, HostArray]:
    """Return batch IDs as the columns of a frame: `batch_id`, or one for each part of the key."""
    key = roles.get("batch_id")
    if not isinstance(key, BatchKey):
        return {"batch_id": batch_ids}
    return {name: _key_part([ids[at] for ids in batch_ids]) for at, name in enumerate(key)}


def _key_part(values: list[Any]) -> HostArray:
    if not all(isinstance(value, int) for value in values):
        return key_array(values)
    return np.array(values, np.uint64 if max(values, default=0) >= 2**63 else np.int64)


@lru_cache(maxsize=1024)
def normalize_name(name: Hashable) -> str:
    """Return a name without letter case, spaces and punctuation."""
    if isinstance(name, tuple):  # of a MultiIndex, such as ("hop", "")
        name = "".join(map(str, name))
    return re.sub(r"[\W_]", "", name).lower() if isinstance(name, str) else ""


def read_batch(library: Frames, frame: Any, roles: Roles, whose: str = "") -> Values | None:
    """Return the rows' batch IDs, if the frame has any. Several columns give coded tuples."""
    parts = [
        read_values(library.column(frame, name), f"Column {name!r}{whose}")
        for name in batch_columns(roles)
    ]
    if len(parts) < 2 or not len(parts[0]):
        return parts[0] if parts else None
    columns = list(map(codes_of, parts))
    xp = module_of(columns[0])
    begins = xp.zeros(len(columns[0]), dtype=bool)  # a run of equal keys, which is coded once
    begins[:1] = True
    for column in columns:
        begins[1:] |= column[1:] != column[:-1]
    heads = xp.flatnonzero(begins)
    codes = xp.zeros(len(heads), dtype=np.int64)
    for column in columns:
        codes = _ranks(codes * len(heads) + _ranks(column[heads]))
    rows = xp.empty(int(codes.max()) + 1, dtype=np.int64)
    rows[codes] = heads
    keys = read_host(key_array(zip(*(_at(part, rows) for part in parts), strict=True)), "A key")
    return Coded(xp.asarray(keys.codes)[codes][xp.cumsum(begins) - 1], keys.labels)


def codes_of(values: Values) -> Array:
    return values.codes if isinstance(values, Coded) else values


def _ranks(column: Array) -> Array:
    xp = module_of(column)
    return xp.searchsorted(xp.unique(column), column)


def _at(values: Values, rows: Array) -> list[Any]:
    if isinstance(values, Coded):
        return Coded(values.codes[rows], values.labels).decode().tolist()
    return to_host(values[rows]).tolist()


def dst_spellings(names: Iterable[Hashable]) -> tuple[str, ...]:
    """Return what `dst` may be called. `target` is as often a label, so it needs a `source`."""
    simple = set(map(normalize_name, names))
    paired = simple.isdisjoint(EDGE_ROLES["dst"]) and not simple.isdisjoint(("source", "sources"))
    return ("target", "targets") if paired else EDGE_ROLES["dst"]


def match_roles(
    names: Sequence[Hashable],
    spellings: Spellings,
    chosen: Mapping[str, Any],
    advice: str | None = None,
) -> Roles:
    """Find each role's column among `names`. `chosen` overrides, and None turns a role off.

    Where two columns could play a role, the error gives `advice`, by default to use `columns=`.
    """
    roles = {role: _named(names, name, role) for role, name in chosen.items() if name is not None}
    taken = set(role_columns(roles))
    free = [name for name in names if name not in taken]
    simple = [normalize_name(name) for name in free]
    for role, accepted in spellings.items():
        if role in chosen:
            continue
        if role == "dst" and "vertex" not in roles:
            accepted = dst_spellings(names) if spellings[role] == EDGE_ROLES[role] else accepted
        found = [name for name, short in zip(free, simple, strict=True) if short in accepted]
        if len(found) > len(set(found)):
            raise RenumberError(f"The columns {found} could each be {role}. Drop or rename one.")
        if len(found) > 1:
            both = " and ".join(map(repr, found))
            pick = [advice] if advice else ["Pick one with ", Option("columns", {role: NAME}), "."]
            raise RenumberError(f"Columns {both} could each be {role}. ", *pick)
        if found:
            roles[role] = found[0]
    if len(set(columns := role_columns(roles))) < len(columns):
        raise RenumberError(f"One column cannot play two roles: {roles}.")
    return roles


def edge_roles(
    names: Sequence[Hashable],
    index_names: Sequence[Hashable] = (),
    *,
    columns: Mapping[str, Any] | None = None,
    major: str = "src",
    typed: bool = False,
    disjoint: Hashable | None = None,
) -> Roles:
    """Return the column of each role that an edge frame has; `src` and `dst` are always there."""
    if not columns and disjoint is None:
        return dict(_usual_roles(tuple(names), tuple(index_names), major, typed))
    return _find_roles(names, index_names, dict(columns or {}), major, typed, disjoint)


def matching(names: Sequence[Hashable], wanted: Hashable) -> list[Hashable]:
    """Return the names equal to `wanted`, or else those that differ in case or outer spaces."""
    found = [name for name in names if name in {wanted}]
    if not found and isinstance(wanted, str):
        folded = wanted.strip().lower()
        found = [name for name in names if isinstance(name, str) and name.strip().lower() == folded]
    return found


@lru_cache(maxsize=256)
def _usual_roles(
    names: tuple[Hashable, ...], index_names: tuple[Hashable, ...], major: str, typed: bool
) -> Roles:
    return _find_roles(names, index_names, {}, major, typed, None)


def _find_roles(
    names: Sequence[Hashable],
    index_names: Sequence[Hashable],
    chosen: dict[str, Any],
    major: str,
    typed: bool,
    disjoint: Hashable | None,
) -> Roles:
    for role, name in chosen.items():
        if role not in EDGE_ROLES:
            raise RenumberError(
                f"columns has the unknown role {role!r}. It maps a role in {list(EDGE_ROLES)} to "
                "a column name, as in ",
                Option("columns", {"src": "u"}),
                ".",
            )
        several = role == "batch_id" and isinstance(name, list) and len(name) > 0
        if not all(isinstance(one, Hashable) for one in (name if several else [name])):
            raise RenumberError(f"columns must give one name for {role}, not {name!r}.")
    if not typed:
        chosen.update(dict.fromkeys(("edge_type", *END_TYPES)))
    if disjoint is not None:
        chosen["disjoint"] = disjoint
    roles = match_roles(names, EDGE_ROLES, chosen)
    if len(ends := [role for role in END_TYPES if role in roles]) == 1:
        if ends[0] in chosen:
            missing = {role: NAME for role in END_TYPES if role not in ends}
            raise RenumberError(
                "Endpoint types need both columns. Name the other with ",
                Option("columns", missing),
                ".",
            )
        del roles[ends[0]]
    elif ends and "edge_type" not in {*roles, *chosen}:
        roles = match_roles(names, RELATION, roles)
    for role, accepted in EDGE_ROLES.items():
        if role in roles:
            continue
        if role not in chosen and role not in ("edge_id", "time", *END_TYPES):
            for name in index_names:
                if normalize_name(name) in accepted:
                    raise RenumberError(f"{name!r} is in the index; call reset_index() first.")
        if role in ("src", "dst"):
            raise RenumberError(
                f"There is no {role} column among {list(names)}. Name it with ",
                Option("columns", {role: NAME}),
                ".",
            )
    for role, telling in (("src", ("major", "majors")), ("dst", ("minor", "minors"))):
        if major == "dst" and role not in chosen and normalize_name(roles[role]) in telling:
            raise RenumberError(
                Option("major", "dst"),
                f" contradicts the column {roles[role]!r}, which is read as {role} "
                f"and already holds the {telling[1]}. Leave major out.",
            )
    return roles


def _named(names: Sequence[Hashable], wanted: Any, role: str) -> Hashable:
    # A tuple is one name if a MultiIndex has it.
    several = isinstance(wanted, list) or (isinstance(wanted, tuple) and wanted not in set(names))
    if several and role == "batch_id" and wanted:
        key = BatchKey(_named(names, name, role) for name in wanted)
        return key if len(key) > 1 else key[0]
    found = matching(names, wanted)
    if len(found) != 1:
        count = f"{len(found)} columns" if found else "no column"
        raise RenumberError(f"The {role} column {wanted!r} matches {count} among {list(names)}.")
    return found[0]

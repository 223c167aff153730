"""Which column plays which role."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import RenumberError

Roles = dict[str, Hashable]
Spellings = Mapping[str, tuple[str, ...]]

# Names as `plain` leaves them.
EDGE_ROLES: Spellings = {
    "src": ("src", "source", "sources", "major", "majors"),
    "dst": ("dst", "destination", "destinations", "minor", "minors"),
    "hop": ("hop", "hops", "hopid", "hopids"),
    "batch_id": ("batchid", "batchids", "batch"),
    "edge_type": ("edgetype", "etype"),
    "edge_id": ("edgeid", "eid"),
}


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
def plain(name: Hashable) -> str:
    """Return a name without letter case, spaces and punctuation."""
    if isinstance(name, tuple):  # of a MultiIndex, such as ("hop", "")
        name = "".join(map(str, name))
    return re.sub(r"[\W_]", "", name).lower() if isinstance(name, str) else ""


def match_roles(
    names: Sequence[Hashable],
    spellings: Spellings,
    chosen: Mapping[str, Any],
    advice: str,
) -> Roles:
    """Find each role's column among `names`. `chosen` overrides, and None turns a role off."""
    roles: Roles = {}
    free = names
    if chosen:
        roles = {r: _named(names, name, r) for r, name in chosen.items() if name is not None}
        taken = set(roles.values())
        free = [name for name in names if name not in taken]
    simple = [plain(name) for name in free]
    for role, accepted in spellings.items():
        if role in chosen:
            continue
        found = [name for name, short in zip(free, simple, strict=True) if short in accepted]
        if len(found) > len(set(found)):
            raise RenumberError(f"The columns {found} could each be {role}. Drop or rename one.")
        if len(found) > 1:
            both = " and ".join(map(repr, found))
            raise RenumberError(f"Columns {both} could each be {role}. {advice.format(role=role)}")
        if found:
            roles[role] = found[0]
    if len(set(roles.values())) < len(roles):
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
    chosen: dict[str, Hashable | None],
    major: str,
    typed: bool,
    disjoint: Hashable | None,
) -> Roles:
    for role, name in chosen.items():
        if role not in EDGE_ROLES:
            raise RenumberError(
                f"columns has the unknown role {role!r}. It maps a role in {list(EDGE_ROLES)} to "
                "a column name, as in columns={'src': 'u'}."
            )
        if not isinstance(name, Hashable):
            raise RenumberError(f"columns must give one name for {role}, not {name!r}.")
    if not typed:
        chosen["edge_type"] = None
    if disjoint is not None:
        chosen["disjoint"] = disjoint
    roles = match_roles(names, EDGE_ROLES, chosen, "Pick one with columns={{'{role}': name}}.")
    for role, accepted in EDGE_ROLES.items():
        if role in roles:
            continue
        if role not in chosen and role != "edge_id":
            for name in index_names:
                if plain(name) in accepted:
                    raise RenumberError(f"{name!r} is in the index; call reset_index() first.")
        if role in ("src", "dst"):
            raise RenumberError(
                f"There is no {role} column among {list(names)}. "
                f"Name it with columns={{'{role}': name}}."
            )
    for role, telling in (("src", ("major", "majors")), ("dst", ("minor", "minors"))):
        if major == "dst" and role not in chosen and plain(roles[role]) in telling:
            raise RenumberError(
                f"major='dst' contradicts the column {roles[role]!r}, which is read as {role} "
                f"and already holds the {telling[1]}. Leave major out."
            )
    return roles


def _named(names: Sequence[Hashable], wanted: Hashable, role: str) -> Hashable:
    found = matching(names, wanted)
    if len(found) != 1:
        count = f"{len(found)} columns" if found else "no column"
        raise RenumberError(f"The {role} column {wanted!r} matches {count} among {list(names)}.")
    return found[0]

"""A frame of seeds or of seed pairs: which column plays which role, and which ride along."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.frames import Frames, Values, find_frame, open_frame, read_values
from cugraph_renumber.inputs.columns import (
    EDGE_ROLES,
    END_TYPES,
    BatchKey,
    Roles,
    Spellings,
    batch_columns,
    dst_spellings,
    match_roles,
    matching,
    normalize_name,
    read_batch,
    role_columns,
)

SEED_ROLES: Spellings = {
    "vertex": ("vertex", "vertexid", "vertices", "seed", "seeds", "node", "nodeid", "start"),
    "vertex_type": ("vertextype", "nodetype", "ntype"),
    **{role: EDGE_ROLES[role] for role in ("batch_id", "src", "dst", "edge_type")},
}
LINK_ROLES: Spellings = {
    **SEED_ROLES,
    **{role: EDGE_ROLES[role] for role in END_TYPES},
    "label": ("label", "labels", "edgelabel"),
}


class SeedFrame(NamedTuple):
    library: Frames
    frame: Any
    roles: Roles
    spare: list[Hashable]  # the names of the columns that have no role

    def values(self, role: str) -> Values:
        column = self.library.column(self.frame, self.roles[role])
        return read_values(column, f"Column {role!r} of the seeds")

    def batch(self) -> Values | None:
        return read_batch(self.library, self.frame, self.roles, " of the seeds")

    def spare_columns(self) -> dict[Hashable, HostArray]:
        for name, count in Counter(self.spare).items():
            if count > 1:
                raise RenumberError(
                    f"The seeds have {count} columns called {name!r}, which cannot all be kept. "
                    "Rename or drop them."
                )
        return {name: self.library.host_array(self.frame, name) for name in self.spare}


def find_seed_frame(given: Any, edges: Roles) -> SeedFrame | None:
    """Open a frame or a dict of columns, or return None. It may name its columns as `edges` do."""
    is_dict = isinstance(given, Mapping)
    found = open_frame(given) if is_dict and keyed_by_column(given) else find_frame(given)
    if not found:
        return None
    library, frame = found
    names = library.names(frame)
    roles = _seed_roles(names, edges)
    taken = role_columns(roles)
    spare = [name for name in names if name not in taken]
    if "batch_id" not in roles:
        check_index(library.index_names(frame), edges)
        _check_spare(spare, edges)
        limits.check_batch(0, library.length(frame) * (1 if "vertex" in roles else 2))
    return SeedFrame(library, frame, roles, spare)


def keyed_by_column(given: Mapping[Any, Any]) -> bool:
    """Tell a dict of columns from a mapping of batch ID to seeds."""
    names = {normalize_name(name) for name in given if isinstance(name, str)}
    has = {role: not names.isdisjoint(accepted) for role, accepted in SEED_ROLES.items()}
    has_dst = not names.isdisjoint(dst_spellings(names))
    return has["vertex"] or has["batch_id"] or (has["src"] and has_dst)


def _seed_roles(names: Sequence[Hashable], edges: Roles) -> Roles:
    alike = {role: edges[role] for role in SEED_ROLES if role in edges}
    alike = {role: name for role, name in alike.items() if matching(names, name)}
    if isinstance(key := edges.get("batch_id"), BatchKey) and any(matching(names, n) for n in key):
        alike["batch_id"] = key  # a part that is missing is an error
    if "src" not in alike or "dst" not in alike:
        alike = {role: name for role, name in alike.items() if role not in ("src", "dst")}
    roles = match_roles(names, SEED_ROLES, alike, "Drop one from the seeds.")
    if ("vertex" in roles) == ("src" in roles and "dst" in roles):
        raise RenumberError(
            "A seeds frame needs either a vertex column or, for links, src and dst columns, "
            f"but this one has {list(names)}. Name it with ",
            _renaming("vertex"),
            ".",
        )
    if "vertex" in roles:
        return {r: name for r, name in roles.items() if r in ("vertex", "vertex_type", "batch_id")}
    ends = {role: edges[role] for role in END_TYPES if role in edges and edges[role] in names}
    return match_roles(names, LINK_ROLES, {**roles, **ends}, "Drop one from the seeds.")


def check_index(names: Sequence[Hashable], edges: Roles) -> None:
    for name in names:
        if name is not None and (
            normalize_name(name) in SEED_ROLES["batch_id"] or name in batch_columns(edges)
        ):
            raise RenumberError(f"{name!r} is in the index of the seeds; call reset_index() first.")


def _check_spare(spare: Sequence[Hashable], edges: Roles) -> None:
    """Refuse to guess: `label`, say, is the batch to cuGraph and the class to a classifier."""
    if spare and "batch_id" in edges:
        raise RenumberError(
            f"The edges have batch IDs, but the seeds have no batch_id column. If one of {spare} "
            "holds them, rename it to batch_id with ",
            _renaming("batch_id"),
            "; if the seeds are one batch's, add that column.",
        )


def _renaming(role: str) -> Option:
    return Option("seed_column", f"{role}=NAME", f"seeds.rename(columns={{name: {role!r}}})")

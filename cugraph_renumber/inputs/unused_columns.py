"""Columns that would only ride along, but look as if they should decide the numbering.

Such a column is refused if its name says hops, batches, epochs, subgraphs or vertex types, and if
using it would give another result. The `columns` option settles it either way.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import Array, first_true, module_of, move, to_host
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import (
    Coded,
    Frames,
    Values,
    dtype_name,
    library_of_arrays,
    read_values,
    spell_triples,
)
from cugraph_renumber.inputs.columns import (
    EDGE_ROLES,
    END_TYPES,
    Roles,
    batch_columns,
    codes_of,
    normalize_name,
    role_columns,
)
from cugraph_renumber.inputs.ids import type_ids
from cugraph_renumber.inputs.rows import RowPlacement
from cugraph_renumber.inputs.seeds import Seeds

LARGEST_HOP = 16  # a column with larger values counts something else
LARGEST_EPOCH = 10**5  # larger values are times, counted from the Unix epoch

# Patterns for names as `normalize_name` leaves them.
_NUMBER = "(s|id|ids|idx|index|no|nr|num|number|count)?"
_LABEL = f"({_NUMBER}|key|label|name|uuid)"
_WHOSE = "(global|local|seed|train(ing)?|sampl(e|er|ing))?"
_HOP = "hop|depth|layer|level|step|block"
_TYPE = "(n|node|vertex)?type(id)?"
_LOOKS_LIKE = {
    "hop": f"(n|k|num|edge|bfs|gnn|sampl(e|ed|er|ing))?({_HOP}){{1,2}}(dist(ance)?)?{_NUMBER}",
    "batch_id": f"{_WHOSE}((mini|micro)?batch|mb){_LABEL}",
    "epoch": f"{_WHOSE}epoch{_LABEL}",
    "subgraph": f"subgraph{_NUMBER}",
    "edge_type": "|".join((*EDGE_ROLES["edge_type"], "type", "relation", "canonicaletype")),
    "src_type": f"(src|source|major|from|head){_TYPE}",
    "dst_type": f"(dst|dest|destination|target|minor|to|tail){_TYPE}",
    "vertex_type": "(n|node|vertex)type(id)?",
}
_IN_TRIPLE = re.compile(":|__|', '")  # between the parts of an edge type, however it is spelt


class _Unused(NamedTuple):
    """A frame of edges or of seeds, and the names of its columns that have no role."""

    library: Frames
    frame: Any
    names: tuple[Hashable, ...]
    whose: str = ""

    def called(self, *roles: str) -> list[Hashable]:
        found = _by_look(self.names)
        return [name for role in roles for name in found.get(role, ())]

    def read(self, name: Hashable) -> tuple[Values, Any]:
        """Return a column's values and their rows. Nulls, and what are no IDs, tell nothing."""
        column = self.library.column(self.frame, name)
        with suppress(RenumberError):
            return read_values(spell_triples(column), ""), slice(None)
        with suppress(ValueError, NotImplementedError):  # not every Arrow type fits NumPy
            if (host := self.library.host_array(self.frame, name)).ndim == 1:
                rows = np.flatnonzero(pd.notna(host))
                return read_values(spell_triples(host[rows]), ""), rows
        return np.empty(0, np.int64), slice(0)

    def distinct(self, name: Hashable) -> list[Any]:
        values = self.read(name)[0]
        codes = codes_of(values)
        used = to_host(module_of(codes).unique(codes))
        if isinstance(values, Coded):
            return Coded(used, values.host_labels()).decode().tolist()
        return used.tolist()


def refuse_unused_columns(
    library: Frames,
    frame: Any,
    rows: RowPlacement,
    options: Options,
    used: Collection[Hashable] = (),
) -> None:
    """Raise for a column of edges that is not `used`, has no role, and looks as if it had one."""
    edges = _unused_edge_columns(library, frame, rows.roles, used)
    if not edges.names or not rows.count:
        return
    chosen = options.columns or {}
    if "hop" not in rows.roles and "hop" not in chosen:
        for name in edges.called("hop"):
            if _could_be_hops(edges.read(name)[0]):
                raise _unused_hops(name)
    _refuse_batches(edges, rows.batch, rows.roles, chosen)
    if options.schema is None:
        _refuse_types(edges, chosen)
    else:
        _refuse_lone_end_type(edges, rows, options)


def refuse_unused_levels(names: Sequence[Hashable], roles: Roles, options: Options) -> None:
    """Raise for a level of the index that looks as if it had a role, as after `pd.concat`."""
    chosen, found = options.columns or {}, _by_look(tuple(names))
    for look, role in (("hop", "hop"), ("batch_id", "batch_id"), ("epoch", "batch_id")):
        if role in chosen or (role in roles and look != "epoch"):
            continue
        for name in found.get(look, ()):
            raise RenumberError(
                f"{name!r} is in the index; call reset_index() first. If it does not tell "
                f"{'hops' if role == 'hop' else 'batches'} apart, pass ",
                *(Option("columns", {role: roles.get(role)}), "."),
            )


def refuse_unused_seed_columns(seeds: Seeds, roles: Roles, options: Options) -> None:
    """Like `refuse_unused_columns`, for the seeds. `roles` are those of the edges' columns."""
    if not len(seeds.vertex) or not _by_look(tuple(seeds.columns)):
        return
    unused = _Unused(*library_of_arrays(seeds.columns), tuple(seeds.columns), " of the seeds")
    batch = None if seeds.batch is None else seeds.batches()[0]
    _refuse_batches(unused, batch, roles, options.columns or {})
    if options.schema is None:
        _refuse_types(unused, options.columns or {})


def refuse_hops_by_any_name(
    library: Frames, frame: Any, roles: Roles, options: Options, majors: Array, seed_ids: Array
) -> None:
    """Raise if not all rows start at seeds, but those do at which an unused column is 0 or 1."""
    if "hop" in roles or "hop" in (options.columns or {}) or not len(seed_ids):
        return
    edges, xp, seeded = _unused_edge_columns(library, frame, roles, ()), module_of(majors), None
    for name in edges.names:
        if not re.match(r"u?int\d", dtype_name(library.column(frame, name))):
            continue
        values, rows = edges.read(name)
        if isinstance(rows, slice) and _could_be_hops(values) and int(values.min()) <= 1:
            seeded = xp.isin(majors, xp.asarray(seed_ids)) if seeded is None else seeded
            first = values == values.min()
            if seeded[first].all() and 2 * seeded[~first].sum() <= (~first).sum():
                raise _unused_hops(name)


def _unused_edge_columns(
    library: Frames, frame: Any, roles: Roles, used: Collection[Hashable]
) -> _Unused:
    names, taken = list(library.names(frame)), {*role_columns(roles), *used}
    unused = (name for name in names if name not in taken)
    if len(set(names)) < len(names):  # no option can name one of two columns
        unused = (name for name in unused if names.count(name) == 1)
    return _Unused(library, frame, tuple(unused))


@lru_cache(maxsize=256)
def _by_look(names: tuple[Hashable, ...]) -> dict[str, list[Hashable]]:
    found = {
        role: [name for name in names if re.fullmatch(pattern, normalize_name(name))]
        for role, pattern in _LOOKS_LIKE.items()
    }
    return {role: own for role, own in found.items() if own}


def _could_be_hops(values: Values) -> bool:
    if isinstance(values, Coded) or not len(values):
        return False
    return -1 <= int(values.min()) < int(values.max()) <= LARGEST_HOP


def _unused_hops(name: Hashable) -> RenumberError:
    return RenumberError(
        f"Column {name!r} looks like hops, but is not used as such. Pass ",
        Option("columns", {"hop": name}),
        " if it is a sample's hops, or ",
        Option("columns", {"hop": None}),
        " if not.",
    )


def _refuse_batches(
    unused: _Unused, batch: Array | None, roles: Roles, chosen: Mapping[str, Any]
) -> None:
    key, named = batch_columns(roles), chosen.get("batch_id")
    # A column of another name has to be named anyway, so only a list says that it is the whole key.
    usual = len(key) == 1 and normalize_name(key[0]) in EDGE_ROLES["batch_id"]
    if "batch_id" in chosen and (named is None or isinstance(named, list | tuple) or usual):
        return
    epochs = unused.called("epoch")
    subgraphs = [] if "disjoint" in roles or unused.whose else unused.called("subgraph")
    for name in [*([] if "batch_id" in chosen else unused.called("batch_id")), *epochs, *subgraphs]:
        values, rows = unused.read(name)
        if not len(values) or (name in epochs and _could_be_times(values)):
            continue
        codes = codes_of(values)
        own = None if batch is None else move(batch, module_of(codes))[rows]
        if _varies(codes, own):
            of_seeds = Option("disjoint", name), " if it holds each row's seed, "
            raise RenumberError(
                f"Column {name!r}{unused.whose} has several values in one batch, and looks as if "
                "it tells batches apart. Pass ",
                *(of_seeds if name in subgraphs else ()),
                Option("columns", {"batch_id": [name, *key] if key else name}),
                " if it holds batches, or ",
                Option("columns", {"batch_id": key[0] if usual else list(key) or None}),
                " if not.",
            )


def _could_be_times(values: Values) -> bool:
    if isinstance(values, Coded):
        return values.kind.startswith(("timestamps", "dates"))
    return int(values.max()) > LARGEST_EPOCH


def _varies(values: Array, batch: Array | None) -> bool:
    """Say whether any batch has two different values."""
    changes = values[1:] != values[:-1]
    if batch is None or not changes.any():
        return bool(changes.any())
    xp = module_of(values)
    heads = xp.flatnonzero(changes | (batch[1:] != batch[:-1])) + 1  # of runs of equal rows
    heads = xp.concatenate([xp.zeros(1, dtype=heads.dtype), heads])
    heads = heads[xp.argsort(batch[heads])]
    batch, values = batch[heads], values[heads]
    return bool(((batch[1:] == batch[:-1]) & (values[1:] != values[:-1])).any())


def _refuse_types(unused: _Unused, chosen: Mapping[str, Any]) -> None:
    """Raise if columns name several vertex types. cuGraph's integer edge types name none."""
    if chosen.get("edge_type", ...) is None:
        return

    def playing(role: str) -> list[Hashable]:
        if role in chosen and not unused.whose:
            return [name for name in unused.names if name == chosen[role]]
        return unused.called(role)

    ends = [name for role in (*END_TYPES, "vertex_type") for name in playing(role)]
    found = [(ends, {kind for name in ends for kind in unused.distinct(name)})]
    found += [([name], _types_in_triples(unused, name)) for name in playing("edge_type")]
    for names, types in found:
        if len(types) > 1:
            raise RenumberError(
                f"The values of {' and '.join(map(repr, names))}{unused.whose} name the vertex "
                f"types {sorted(types, key=str)[:8]}, but without a schema equal IDs of two types "
                "are one vertex. Pass ",
                Option("schema"),
                ", or ",
                Option("columns", {"edge_type": None}),
                " if the IDs are global and all types are to be numbered together.",
            )


def _types_in_triples(unused: _Unused, name: Hashable) -> set[str]:
    def ends(values: Sequence[Any]) -> set[str]:
        parts = [_IN_TRIPLE.split(value.strip("(')")) for value in values if isinstance(value, str)]
        return {end for triple in parts if len(triple) == 3 for end in triple[::2]}

    # The first row spares reading a whole column of plain relations or integers.
    library = unused.library
    first = unused._replace(frame=library.take(library.select(unused.frame, [name]), slice(1)))
    head = first.distinct(name)
    return set() if head and not ends(head) else ends(unused.distinct(name))


def _refuse_lone_end_type(unused: _Unused, rows: RowPlacement, options: Options) -> None:
    """One end's types cannot say a row's edge type, but they can contradict it."""
    schema, chosen = options.schema, options.columns or {}
    assert schema is not None
    for role, of_edge_types in zip(END_TYPES, options.types.ends("src"), strict=True):
        for name in () if role in rows.roles or role in chosen else unused.called(role):
            column = unused.library.column(unused.frame, name)
            try:
                values = read_values(column, "")
                given = type_ids(values, "", len(schema.node_types), schema.node_type_id)
            except RenumberError:  # these are no vertex types of the schema
                continue
            if (wrong := given != module_of(given).asarray(of_edge_types)[rows.edge_type]).any():
                row = first_true(wrong)
                raise RenumberError(
                    f"Column {name!r} has the type {schema.node_types[int(given[row])]!r} at row "
                    f"{row}, which contradicts that row's edge type. Correct one, or pass ",
                    Option("columns", {role: None}),
                    " to ignore the column.",
                )

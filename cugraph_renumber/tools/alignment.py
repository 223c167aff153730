"""Moving data from one schema's type IDs to another's, by name."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, module_of, offsets_of
from cugraph_renumber.core.errors import NAME, Option, RenumberError, public_call
from cugraph_renumber.core.options import ColumnNames
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.frames import (
    Coded,
    Frames,
    Values,
    is_dask,
    is_frame,
    open_frame,
    read_values,
    spell_triples,
)
from cugraph_renumber.inputs.columns import (
    EDGE_ROLES,
    END_TYPES,
    RELATION,
    Roles,
    match_roles,
    normalize_name,
)
from cugraph_renumber.inputs.ids import type_ids
from cugraph_renumber.inputs.seed_frames import SEED_ROLES
from cugraph_renumber.inputs.seeds import LinkSeeds
from cugraph_renumber.results.access import transformed
from cugraph_renumber.results.construct import narrow_types
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.results.tables import Tables

_TYPE_ROLES = {
    "vertex_type": SEED_ROLES["vertex_type"],
    **{role: EDGE_ROLES[role] for role in ("edge_type", *END_TYPES)},
}
Data = TypeVar("Data")


@public_call
def align(
    data: Data,
    target: Schema,
    *,
    source: Schema | None = None,
    columns: ColumnNames | None = None,
    allow_missing: bool = False,
) -> Data:
    """Return `data` with the type IDs of `target`, matching types by name.

    Vertex IDs never change. Global ID ranges belong to the data's graph, so the aligned schema
    has the names and type IDs of `target` with the ranges of `source`.

    Args:
        data: A result (a stored one stays lazy); a frame of edges or seeds, dask ones too;
            `LinkSeeds`; or a `Schema`, which gives the schema to renumber aligned frames with.
        target: The schema whose type IDs are wanted, such as the one a model was trained with.
        source: The schema that a frame follows now. Results know their own.
        columns: The names of a frame's columns of types, by role, if they are unusual.
        allow_missing: Accepts types that only `target` has. They become present and empty.

    Raises:
        RenumberError: Listing the types that differ.

    >>> import pandas as pd
    >>> old, new = Schema(["v"], ["v:a:v", "v:b:v"]), Schema(["v"], ["v:b:v", "v:a:v"])
    >>> align(pd.DataFrame({"edge_type": [0, 0, 1]}), new, source=old)["edge_type"].tolist()
    [1, 1, 0]
    """
    return _align(data, _source_of(data, source), target, columns, allow_missing)


align.__module__ = "cugraph_renumber"  # the pickle of an aligned stored result names it


def _align(
    data: Any, source: Schema, target: Schema, columns: ColumnNames | None, allow_missing: bool
) -> Any:
    aligned = _aligned_schema(source, target, allow_missing)
    if isinstance(data, Schema):
        return aligned
    if isinstance(data, RenumberResult):
        made_by = partial(align, allow_missing=allow_missing), (data, target)
        return transformed(data, partial(align_tables, target=aligned), aligned, made_by)
    if isinstance(data, LinkSeeds):
        if data.edge_type is None:
            if not _is_frame(data.pairs):
                raise RenumberError("These seed pairs have no edge type; give them edge_type=.")
            return replace(data, pairs=_align_frame(data.pairs, source, aligned, columns))
        subject = "edge_type of the seeds"
        named = read_values(spell_triples([data.edge_type]), subject)
        (kind,) = _type_ids(named, subject, "edge_type", source)
        return replace(data, edge_type=source.edge_types[kind])
    return _align_frame(data, source, aligned, columns)


def align_tables(tables: Tables, target: Schema) -> Tables:
    """Return a result's tables under `target`, which has all of their types."""
    source, xp, seeds = tables.schema, tables.xp, tables.seeds
    assert source is not None
    nodes, edges = (_new_ids(source, target, role) for role in ("vertex_type", "edge_type"))
    edge_type = narrow_types(xp.asarray(edges)[tables.rows.edge_type], target)
    library, frame, roles = tables.edges.library, tables.edges.frame, tables.edges.roles
    typed = {role: name for role, name in roles.items() if role in _TYPE_ROLES}
    frame = _retype(library, frame, typed, source, target)
    # What tells the target's edge types apart without a column of their own: the ends, or nothing.
    implied = {triple[::2] if "src_type" in roles else () for triple in target.edge_types}
    if "edge_type" not in roles and len(implied) < len(target.edge_types):
        if "edge_type" in library.names(frame):
            raise RenumberError("The result's unused column 'edge_type' is in the way; rename it.")
        frame = library.assign(frame, {"edge_type": edge_type})
        roles = {**roles, "edge_type": "edge_type"}
    nodes_per_hop, rows = _regroup_map(tables, nodes, len(target.node_types))
    kinds = dict(zip(source.node_types, tables.map.id_kinds, strict=True))
    return replace(
        tables,
        schema=target,
        edges=replace(tables.edges, frame=frame, roles=roles),
        rows=replace(tables.rows, edge_type=edge_type),
        map=replace(
            tables.map,
            nodes_per_hop=nodes_per_hop,
            vertices=tables.map.vertices[rows],
            hop=_take(tables.map.hop, rows),
            subgraph=_take(tables.map.subgraph, rows),
            whole_kinds=[kinds.get(name) for name in target.node_types],
        ),
        seeds=replace(
            seeds,
            vertex_type=_take(nodes, seeds.vertex_type),
            edge_type=_take(edges, seeds.edge_type),
        ),
    )


def _source_of(data: Any, source: Schema | None) -> Schema:
    if isinstance(data, Schema | RenumberResult):
        own = data if isinstance(data, Schema) else data.schema
        if own is None:
            raise RenumberError(
                "This result is untyped; renumber with ", Option("schema"), " first."
            )
        if source is not None and source != own:
            raise RenumberError("source is not the data's own schema; leave it out.")
        return own
    if not (isinstance(data, LinkSeeds) or _is_frame(data)):
        raise RenumberError(
            f"Cannot align a {type(data).__name__}. Pass a frame, LinkSeeds, a schema, or a whole "
            "result that is in memory or stored."
        )
    if not isinstance(source, Schema):
        raise RenumberError("Pass source=, the cr.Schema that the frame's type IDs follow now.")
    return source


def _is_frame(data: Any) -> bool:
    return isinstance(data, Mapping) or is_dask(data) or is_frame(data)


def _aligned_schema(source: Schema, target: Schema, allow_missing: bool) -> Schema:
    if not isinstance(target, Schema):
        raise RenumberError(f"target must be a cr.Schema, not {type(target).__name__}.")
    extra, missing = _only_in(source, target), _only_in(target, source)
    if extra or (missing and not allow_missing):
        advice = (
            "Give the types the same names, or renumber without those that the target lacks."
            if extra
            else "Pass allow_missing=True to leave those types empty."
        )
        raise RenumberError(
            f"The schemas differ. Only in the source: {extra or 'nothing'}. "
            f"Only in the target: {missing or 'nothing'}. {advice}"
        )
    ranges = None
    if source.node_ranges is not None:
        own = dict(zip(source.node_types, source.node_ranges, strict=True))
        ranges = {name: own.get(name, ()) for name in target.node_types}
    return Schema(target.node_types, target.edge_types, node_ranges=ranges)


def _only_in(one: Schema, other: Schema) -> str:
    nodes = sorted(set(one.node_types) - set(other.node_types))
    edges = sorted(":".join(triple) for triple in set(one.edge_types) - set(other.edge_types))
    parts = (("vertex types", nodes), ("edge types", edges))
    return " and ".join(f"{subject} {names}" for subject, names in parts if names)


def _types(schema: Schema, role: str) -> tuple[Sequence[Any], Callable[[Any], int]]:
    """Return the types that a column of this role holds, and the look-up of their IDs."""
    if role == "edge_type":
        return schema.edge_types, schema.edge_type_id
    return schema.node_types, schema.node_type_id


def _new_ids(source: Schema, target: Schema, role: str) -> HostArray:
    """Return the target's ID of each of the source's types."""
    return np.array(list(map(_types(target, role)[1], _types(source, role)[0])), np.int32)


def _type_ids(values: Values, subject: str, role: str, schema: Schema) -> Array:
    names, lookup = _types(schema, role)
    return type_ids(values, subject, len(names), lookup)


def _align_frame(data: Any, source: Schema, target: Schema, columns: ColumnNames | None) -> Any:
    if is_dask(data):
        from dask.dataframe.utils import make_meta

        each = partial(_align_frame, source=source, target=target, columns=columns)
        return data.map_partitions(each, meta=each(make_meta(data)))
    if isinstance(data, Mapping):  # before arrays are read: seeds keyed by type are no frame
        _type_roles(list(data), (), columns)
    library, frame = open_frame(data)
    roles = _type_roles(library.names(frame), library.index_names(frame), columns)
    return library.public_frame(_retype(library, frame, roles, source, target))


def _type_roles(
    names: Sequence[Hashable],
    index_names: Sequence[Hashable],
    columns: ColumnNames | None,
) -> Roles:
    if columns is not None and not isinstance(columns, Mapping):
        raise RenumberError("columns must map roles to names, as in columns={'edge_type': 'rel'}.")
    if unknown := [role for role in columns or () if role not in {*EDGE_ROLES, *_TYPE_ROLES}]:
        raise RenumberError(f"columns has the unknown role {unknown[0]!r}; use {[*_TYPE_ROLES]}.")
    chosen = {role: name for role, name in (columns or {}).items() if role in _TYPE_ROLES}
    roles = match_roles(names, _TYPE_ROLES, chosen)
    if not all(role in roles for role in END_TYPES):  # one alone is read by nothing
        roles = {role: name for role, name in roles.items() if role not in END_TYPES}
    elif "edge_type" not in {*roles, *chosen}:
        roles = match_roles(names, RELATION, roles)
    for name in index_names:
        if any(normalize_name(name) in spellings for spellings in _TYPE_ROLES.values()):
            raise RenumberError(f"{name!r} is in the index; call reset_index() first.")
    if not roles:
        raise RenumberError(
            f"There is no edge_type or vertex_type column among {list(names)}. Name it with ",
            Option("columns", {"edge_type": NAME}),
            ". Seeds that hold no type IDs need no aligning.",
        )
    return roles


def _retype(library: Frames, frame: Any, roles: Roles, source: Schema, target: Schema) -> Any:
    """Return `frame` with the target's type IDs. Names mean the same in both, and stay."""
    changed = {}
    for role, name in roles.items():
        column, subject = library.column(frame, name), f"Column {name!r}"
        if not library.length(frame) and str(library.dtype(frame, name)) == "object":
            continue  # an empty column of names, which would be read as integers
        try:
            values = read_values(spell_triples(column), subject)
            if isinstance(values, Coded):
                if "src_type" not in roles:  # which tells two types of one relation apart
                    for schema in (source, target):
                        _type_ids(values, subject, role, schema)
                continue
            ids, table = _type_ids(values, subject, role, source), _new_ids(source, target, role)
        except RenumberError as misfit:
            if role not in END_TYPES or "edge_type" not in roles:
                raise
            advice = " If it holds no vertex types, pass ", Option("columns", {role: None}), "."
            raise RenumberError(*misfit.parts, *advice) from None
        if table.max() <= np.iinfo(ids.dtype).max:
            table = table.astype(ids.dtype)
        changed[name] = module_of(ids).asarray(table)[ids]
    return library.assign(frame, changed) if changed else frame


def _regroup_map(tables: Tables, new_ids: HostArray, types: int) -> tuple[HostArray, Array]:
    """Return the counts by new type ID, and the old map row of each new one."""
    batches, old_types, hops = tables.map.nodes_per_hop.shape
    counts = np.zeros((batches, types, hops), tables.map.nodes_per_hop.dtype)
    counts[:, new_ids] = tables.map.nodes_per_hop
    old_starts = np.zeros((batches, types), np.int64)
    old_starts[:, new_ids] = tables.map.offsets[:-1].reshape(batches, old_types)
    offsets, xp = offsets_of(counts.sum(axis=2)), tables.xp
    shifts = expand(old_starts.ravel() - offsets[:-1], offsets, xp)
    return counts, shifts + xp.arange(len(shifts), dtype=np.int64)


def _take(array: Array | None, rows: Array | None) -> Array | None:
    return None if array is None or rows is None else array[rows]

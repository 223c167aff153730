"""Seeds, in every form that users give them, as flat host arrays."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugraph_renumber.core.arrays import HostArray, to_host
from cugraph_renumber.core.errors import RenumberError, check_choice
from cugraph_renumber.core.schema import Schema, endpoint_types
from cugraph_renumber.frames import (
    Coded,
    Values,
    as_array,
    find_frame,
    index_names,
    is_dask,
    open_frame,
    read_host,
    read_values,
    together_on_host,
)
from cugraph_renumber.inputs.columns import (
    EDGE_ROLES,
    Roles,
    Spellings,
    match_roles,
    matching,
    plain,
)
from cugraph_renumber.inputs.ids import type_ids, unify

SEED_ROLES: Spellings = {
    "vertex": ("vertex", "vertexid", "vertices", "seed", "seeds", "node", "nodeid", "start"),
    "vertex_type": ("vertextype", "nodetype", "ntype"),
    **{role: EDGE_ROLES[role] for role in ("batch_id", "src", "dst", "edge_type")},
}
LINK_ROLES: Spellings = {**SEED_ROLES, "label": ("label", "labels", "edgelabel")}


@dataclass(frozen=True)
class LinkSeeds:
    """Seed pairs for link prediction, to pass as `seeds`.

    `pairs` is a frame with `src` and `dst`, and optionally `batch_id`, `edge_type` and `label`;
    or one batch's 2 x n array; or a mapping of batch ID to such arrays. `edge_type` is the type
    of every pair, where there is no such column.

    With `order="given"`, a batch's seeds are its sources and then its destinations, as in DGL.
    With `"sorted"` they ascend, as in PyG's `LinkNeighborLoader`.
    """

    pairs: Any
    order: str = "given"
    edge_type: Any = None

    def __post_init__(self) -> None:
        check_choice("order", self.order, ("given", "sorted"))


@dataclass(frozen=True)
class Seeds:
    """One entry a seed, in the order given. For links: all sources, then all destinations."""

    vertex: Values
    batch: Values | None = None  # None: they belong to the only batch
    sizes: HostArray | None = None  # if given, `batch` has one entry for each so many seeds
    vertex_type: HostArray | None = None  # type IDs, given a schema
    link_order: str | None = None  # None unless these are pairs
    edge_type: HostArray | None = None  # of each seed's pair
    label: HostArray | None = None  # of each seed's pair
    columns: Mapping[Hashable, HostArray] = field(default_factory=dict)  # with no role; as `label`


NO_SEEDS = Seeds(np.empty(0, np.int64))


def read_seeds(given: Any, schema: Schema | None, edges: Roles | None = None) -> Seeds:
    """Read the `seeds` option. Seeds are few, so they are handled on the host.

    `edges` are the edge frame's column names by role, which a seeds frame may use too.
    """
    if given is None:
        seeds = NO_SEEDS
    elif type(given) is np.ndarray:
        seeds = Seeds(read_host(given, "seeds"))
    elif isinstance(given, Seeds):
        seeds = given
    elif isinstance(given, LinkSeeds):
        seeds = _read_links(replace(given, pairs=_computed(given.pairs)), schema, edges or {})
    else:
        seeds = _read_vertices(_computed(given), schema, edges or {})
    if schema is not None and seeds.vertex_type is None:
        seeds = replace(seeds, vertex_type=_implied_types(seeds.vertex, schema))
    return seeds


def _computed(given: Any) -> Any:
    return given.compute() if is_dask(given) else given


def _read_vertices(given: Any, schema: Schema | None, edges: Roles) -> Seeds:
    if isinstance(given, Mapping) and schema is not None and _keyed_by_type(given, schema):
        return replace(_read_mapping({0: given}, schema), batch=None, sizes=None)
    if (columns := _columns_of(given, edges)) is not None:
        return _read_frame(columns, schema)
    if isinstance(given, Mapping):
        return _read_mapping(given, schema)
    if _is_typed_pair(given):
        raise RenumberError(
            "Seeds cannot be a (type, IDs) pair. Pass {type name: IDs} for vertices, or "
            "cr.LinkSeeds(pairs, edge_type=...) for links."
        )
    _check_index(index_names(given), edges)
    return Seeds(read_host(given, "seeds"))


def _keyed_by_type(given: Mapping[Any, Any], schema: Schema) -> bool:
    """Tell one batch's `{type name: IDs}` from columns by name, and from string batch IDs."""
    if not given or not all(isinstance(key, str) for key in given):
        return False
    if any(isinstance(value, Mapping) for value in given.values()):
        return False
    if any(key in schema.node_types for key in given):
        return True
    implied = len(schema.node_types) == 1 or schema.node_ranges is not None
    return not implied and not _keyed_by_column(given)


def _keyed_by_column(given: Mapping[Any, Any]) -> bool:
    names = {plain(name) for name in given if isinstance(name, str)}
    has = {role: not names.isdisjoint(accepted) for role, accepted in SEED_ROLES.items()}
    return has["vertex"] or has["batch_id"] or (has["src"] and has["dst"])


def _columns_of(given: Any, edges: Roles) -> dict[str, Any] | None:
    """Return the columns of a seeds frame by role, or None if `given` is no frame."""
    is_dict = isinstance(given, Mapping)
    found = open_frame(given) if is_dict and _keyed_by_column(given) else find_frame(given)
    if not found:
        return None
    library, frame = found
    roles = _seed_roles(library.names(frame), edges)
    if "batch_id" not in roles:
        _check_index(library.index_names(frame), edges)
        _check_spare([name for name in library.names(frame) if name not in roles.values()], edges)
    columns = {role: library.column(frame, name) for role, name in roles.items()}
    if "label" in roles and not is_dict:
        columns["label"] = library.to_pandas(frame)[roles["label"]].to_numpy()
    return columns


def _seed_roles(names: Sequence[Hashable], edges: Roles) -> Roles:
    alike = {role: edges[role] for role in SEED_ROLES if role in edges}
    alike = {role: name for role, name in alike.items() if matching(names, name)}
    if "src" not in alike or "dst" not in alike:
        alike = {role: name for role, name in alike.items() if role not in ("src", "dst")}
    roles = match_roles(names, SEED_ROLES, alike, "Drop one from the seeds.")
    if ("vertex" in roles) == ("src" in roles and "dst" in roles):
        raise RenumberError(
            "A seeds frame needs either a vertex column or, for links, src and dst columns, "
            f"but this one has {list(names)}."
        )
    if "vertex" in roles:
        return {
            role: roles[role] for role in ("vertex", "vertex_type", "batch_id") if role in roles
        }
    return match_roles(names, LINK_ROLES, roles, "Drop one from the seeds.")


def _check_index(names: Sequence[Hashable], edges: Roles) -> None:
    for name in names:
        if name is not None and (
            plain(name) in SEED_ROLES["batch_id"] or name == edges.get("batch_id")
        ):
            raise RenumberError(f"{name!r} is in the index of the seeds; call reset_index() first.")


def _check_spare(spare: Sequence[Hashable], edges: Roles) -> None:
    """Refuse to guess: `label`, say, is the batch to cuGraph and the class to a classifier."""
    if spare and "batch_id" in edges:
        raise RenumberError(
            f"The edges have batch IDs, but the seeds have no batch_id column. If one of {spare} "
            "holds them, rename it to batch_id; if the seeds are one batch's, drop these columns."
        )


def _read_frame(columns: Mapping[str, Any], schema: Schema | None) -> Seeds:
    if "vertex" not in columns:
        return _read_pairs(columns, LinkSeeds(None), schema)
    vertex_type = None
    if "vertex_type" in columns:
        subject = "Column 'vertex_type' of the seeds"
        if schema is None:
            raise RenumberError(f"{subject} needs schema=. Drop it if the graph is untyped.")
        values = read_host(columns["vertex_type"], subject)
        vertex_type = type_ids(values, subject, len(schema.node_types), schema.node_type_id)
    if "batch_id" not in columns:
        return Seeds(_read(columns, "vertex"), vertex_type=vertex_type)
    both = (read_values(columns[r], f"Column {r!r} of the seeds") for r in ("vertex", "batch_id"))
    vertex, batch = together_on_host(*both)
    return Seeds(vertex, batch, vertex_type=vertex_type)


def _read(columns: Mapping[str, Any], role: str) -> Values | None:
    return read_host(columns[role], f"Column {role!r} of the seeds") if role in columns else None


def _read_mapping(given: Mapping[Any, Any], schema: Schema | None) -> Seeds:
    batches, parts = list(given), list(given.values())
    if not parts:
        return NO_SEEDS
    types = None
    if any(issubclass(cls, Mapping) for cls in set(map(type, parts))):
        if schema is None:
            raise RenumberError("Seeds that are keyed by vertex type need schema=.")
        batches, types, parts = _by_batch_and_type(given, schema)
    vertex = _read_parts(parts, batches)
    sizes = np.fromiter(map(len, parts), np.int64, len(parts))
    vertex_type = None if types is None else np.array(types, np.int32).repeat(sizes)
    return Seeds(vertex, read_host(batches, "The batch IDs of the seeds"), sizes, vertex_type)


def _by_batch_and_type(
    given: Mapping[Any, Any], schema: Schema
) -> tuple[list[Hashable], list[int], list[Any]]:
    """Flatten `{batch ID: {type name: IDs}}` by type ID, so that key order never matters."""
    batches, types, parts = [], [], []
    for batch_id, value in given.items():
        if not isinstance(value, Mapping):
            raise RenumberError(f"The seeds of batch {batch_id!r} must be keyed by vertex type.")
        by_type = {schema.node_type_id(name): ids for name, ids in value.items()} or {0: []}
        for kind in sorted(by_type):
            batches.append(batch_id)
            types.append(kind)
            parts.append(by_type[kind])
    return batches, types, parts


def _read_parts(parts: Sequence[Any], batches: Sequence[Hashable]) -> Values:
    """Join the batches' IDs: at once where they are alike, since there may be very many."""
    classes = set(map(type, parts))
    try:
        if classes <= {list, tuple}:
            return read_host(list(chain.from_iterable(parts)), "seeds")
        if classes == {np.ndarray} and len({(part.dtype, part.ndim) for part in parts}) == 1:
            return read_host(np.concatenate(parts), "seeds")
    except ValueError:
        pass  # reading them one by one names the batch at fault
    names = [f"Batch {batch_id!r} of the seeds" for batch_id in batches]
    return concatenate(list(map(read_host, parts, names)), names)


def concatenate(parts: Sequence[Values], names: Sequence[str]) -> Values:
    """Join host columns of IDs."""
    columns, labels = unify(parts, names, leading=len(parts))
    joined = np.concatenate(columns)
    return joined if labels is None else Coded(joined, pa.array(labels, pa.large_string()))


def _read_links(links: LinkSeeds, schema: Schema | None, edges: Roles) -> Seeds:
    columns = _columns_of(links.pairs, edges)
    if columns is not None:
        if "vertex" in columns:
            raise RenumberError("The frame of LinkSeeds needs src and dst columns, not vertex.")
        return _read_pairs(columns, links, schema)
    keyed = isinstance(links.pairs, Mapping)
    by_batch = links.pairs if keyed else {0: links.pairs}
    for key, pairs in by_batch.items():
        if isinstance(key, tuple) or isinstance(pairs, Mapping) or _is_typed_pair(pairs):
            raise RenumberError(
                "Seed pairs cannot be keyed by edge type. Pass cr.LinkSeeds(pairs, edge_type=...) "
                "for one type, or a frame with src, dst and edge_type for several."
            )
        is_array = hasattr(pairs, "ndim") and pairs.ndim == 2 and not hasattr(pairs, "columns")
        if not (is_array or isinstance(pairs, list | tuple)) or len(pairs) != 2:
            raise RenumberError("Seed pairs must be a frame, or 2 x n: sources, then destinations.")
    src, dst = (_read_mapping({b: p[end] for b, p in by_batch.items()}, None) for end in (0, 1))
    if src.sizes is not None and (src.sizes != dst.sizes).any():
        raise RenumberError("The seed pairs' sources and destinations have unequal lengths.")
    seeds = _pairs(src.vertex, dst.vertex, None, links, schema)
    if not keyed or src.sizes is None:
        return seeds
    return replace(seeds, batch=_twice(src.batch), sizes=_twice(src.sizes))


def _is_typed_pair(given: Any) -> bool:
    """Recognise PyG's `(type, IDs)`: a name and an array, or a triple and a 2 x n array."""
    if not isinstance(given, tuple) or len(given) != 2:
        return False
    kind, ndim = given[0], getattr(given[1], "ndim", 0)
    return (isinstance(kind, str) and ndim == 1) or (isinstance(kind, tuple) and ndim == 2)


def _read_pairs(columns: Mapping[str, Any], links: LinkSeeds, schema: Schema | None) -> Seeds:
    edge_type = None
    if schema is not None and "edge_type" in columns:
        if links.edge_type is not None:
            raise RenumberError("The seed pairs have both an edge_type column and edge_type=.")
        edge_type = read_edge_types(columns["edge_type"], "Column 'edge_type' of the seeds", schema)
    seeds = _pairs(_read(columns, "src"), _read(columns, "dst"), edge_type, links, schema)
    label = to_host(as_array(columns["label"], "The labels")) if "label" in columns else None
    return replace(seeds, batch=_twice(_read(columns, "batch_id")), label=_twice(label))


def _pairs(
    src: Values, dst: Values, edge_type: HostArray | None, links: LinkSeeds, schema: Schema | None
) -> Seeds:
    if len(src) != len(dst):
        raise RenumberError("The seed pairs' sources and destinations have unequal lengths.")
    vertex = concatenate([src, dst], ["src of the seeds", "dst of the seeds"])
    if schema is None:
        if links.edge_type is not None:
            raise RenumberError("Seed pairs with an edge_type need schema=.")
        return Seeds(vertex, link_order=links.order)
    if edge_type is None:
        if links.edge_type is None and len(schema.edge_types) > 1 and len(src):
            raise RenumberError(
                "Typed seed pairs need an edge_type column, or cr.LinkSeeds(pairs, edge_type=...)."
            )
        named = tuple(links.edge_type) if isinstance(links.edge_type, list) else links.edge_type
        only = [0 if named is None else named]
        edge_type = read_edge_types(only, "edge_type of the seeds", schema).repeat(len(src))
    vertex_type = np.concatenate([ends[edge_type] for ends in endpoint_types(schema)])
    return Seeds(vertex, None, None, vertex_type, links.order, _twice(edge_type))


def read_edge_types(column: Any, subject: str, schema: Schema) -> HostArray:
    return type_ids(
        read_host(spell_triples(column), subject),
        subject,
        len(schema.edge_types),
        schema.edge_type_id,
    )


def spell_triples(column: Any) -> Any:
    """Return a host column of (src, relation, dst) tuples as strings, and any other as it is."""
    dtype = getattr(column, "dtype", None)
    if isinstance(column, pd.Series) and isinstance(dtype, pd.CategoricalDtype):
        if len(dtype.categories) and isinstance(dtype.categories[0], tuple):
            return column.cat.rename_categories(spell_triples(list(dtype.categories)))
    elif isinstance(column, list) or (isinstance(column, np.ndarray | pd.Series) and dtype == "O"):
        triple = tuple | list | np.ndarray  # Parquet turns tuples into arrays
        if isinstance(next(iter(column), None), triple):
            return [":".join(map(str, t)) if isinstance(t, triple) else t for t in column]
    return column


def _twice(values: Values | None) -> Values | None:
    if isinstance(values, Coded):
        return Coded(np.tile(values.codes, 2), values.labels)
    return None if values is None else np.concatenate([values, values])


def _implied_types(vertex: Values, schema: Schema) -> HostArray:
    if len(schema.node_types) == 1 or not len(vertex):
        return np.zeros(len(vertex), np.int32)
    if schema.node_ranges is not None and not isinstance(vertex, Coded):
        return schema.resolve(vertex)[0]
    raise RenumberError(
        "With a schema, seeds need their types: add a vertex_type column, or pass "
        "{type name: IDs} for one batch and {batch ID: {type name: IDs}} for several."
    )

"""Seeds, in every form that users give them, as flat host arrays."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from cugraph_renumber.arrays import HostArray
from cugraph_renumber.errors import RenumberError, check_choice
from cugraph_renumber.inputs.columns import EDGE_ROLES, Spellings, match_roles, plain
from cugraph_renumber.inputs.frames import find_frame
from cugraph_renumber.inputs.ids import type_ids, unify
from cugraph_renumber.inputs.schema import Schema, endpoint_types
from cugraph_renumber.inputs.values import Text, Values, package_of, read_host

SEED_ROLES: Spellings = {
    "vertex": ("vertex", "vertexid", "vertices", "seed", "seeds", "node", "nodeid", "start"),
    "vertex_type": ("vertextype", "nodetype", "ntype"),
    **{role: EDGE_ROLES[role] for role in ("batch_id", "src", "dst", "edge_type")},
    "label": ("label", "edgelabel"),
}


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


NO_SEEDS = Seeds(np.empty(0, np.int64))


def read_seeds(given: Any, schema: Schema | None) -> Seeds:
    """Read the `seeds` option. Seeds are few, so they are handled on the host."""
    if given is None:
        seeds = NO_SEEDS
    elif isinstance(given, Seeds):
        seeds = given
    elif isinstance(given, LinkSeeds):
        seeds = _read_links(given, schema)
    elif type(given) is np.ndarray:
        seeds = Seeds(read_host(given, "seeds"))
    elif (columns := _columns_of(given)) is not None:
        seeds = _read_frame(columns, schema)
    elif isinstance(given, Mapping):
        seeds = _read_mapping(given, schema)
    else:
        seeds = Seeds(read_host(given, "seeds"))
    if schema is not None and seeds.vertex_type is None:
        seeds = replace(seeds, vertex_type=_implied_types(seeds.vertex, schema))
    return seeds


def _columns_of(given: Any) -> dict[str, Any] | None:
    """Return the columns of a seeds frame by role, or None if `given` is no frame."""
    if package_of(given) == "dask":
        given = given.compute()
    if isinstance(given, Mapping):
        names = {plain(name) for name in given if isinstance(name, str)}
        if "vertex" not in names and not names >= {"src", "dst"}:
            return None
        roles = match_roles(list(given), SEED_ROLES, {}, "Drop one from the seeds.")
        return {role: given[name] for role, name in roles.items()}
    if not (found := find_frame(given)):
        return None
    library, frame = found
    names_found = library.names(frame)
    roles = match_roles(names_found, SEED_ROLES, {}, "Drop one from the seeds.")
    if ("vertex" in roles) == ("src" in roles and "dst" in roles):
        raise RenumberError(
            "A seeds frame needs either a vertex column or, for links, src and dst columns, "
            f"but this one has {list(names_found)}."
        )
    for name in library.index_names(frame):
        if "batch_id" not in roles and plain(name) in SEED_ROLES["batch_id"]:
            raise RenumberError(f"{name!r} is in the index of the seeds; call reset_index() first.")
    columns = {role: library.column(frame, name) for role, name in roles.items()}
    if "label" in roles:
        columns["label"] = library.to_pandas(frame)[roles["label"]].to_numpy()
    return columns


def _read_frame(columns: Mapping[str, Any], schema: Schema | None) -> Seeds:
    if len({len(column) for column in columns.values()}) > 1:
        lengths = {role: len(column) for role, column in columns.items()}
        raise RenumberError(f"The columns of the seeds have unequal lengths: {lengths}.")
    if "vertex" not in columns:
        return _read_pairs(columns, LinkSeeds(None), schema)
    vertex_type = None
    if "vertex_type" in columns:
        what = "Column 'vertex_type' of the seeds"
        if schema is None:
            raise RenumberError(f"{what} needs schema=. Drop it if the graph is untyped.")
        values = read_host(columns["vertex_type"], what)
        vertex_type = type_ids(values, what, len(schema.node_types), schema.node_type_id)
    return Seeds(_read(columns, "vertex"), _read(columns, "batch_id"), vertex_type=vertex_type)


def _read(columns: Mapping[str, Any], role: str) -> Values | None:
    return read_host(columns[role], f"Column {role!r} of the seeds") if role in columns else None


def _read_mapping(given: Mapping[Any, Any], schema: Schema | None) -> Seeds:
    nested = any(isinstance(value, Mapping) for value in given.values())
    if nested and schema is None:
        raise RenumberError("Seeds that are keyed by vertex type need schema=.")
    if schema is not None and not nested and given and all(isinstance(k, str) for k in given):
        return replace(_read_mapping({0: given}, schema), batch=None, sizes=None)
    batches: list[Hashable] = []
    parts, types = [], []
    for batch_id, value in given.items():
        if nested and not isinstance(value, Mapping):
            raise RenumberError(f"The seeds of batch {batch_id!r} must be keyed by vertex type.")
        by_type = {0: value}
        if nested and schema is not None:  # by type ID, so that the order of keys never matters
            by_type = {schema.node_type_id(name): ids for name, ids in value.items()} or {0: []}
        for kind in sorted(by_type):
            parts.append(read_host(by_type[kind], f"The seeds of batch {batch_id!r}"))
            batches.append(batch_id)
            types.append(kind)
    if not parts:
        return NO_SEEDS
    sizes = np.fromiter(map(len, parts), np.int64, len(parts))
    vertex = concatenate(parts, [f"batch {batch_id!r} of the seeds" for batch_id in batches])
    vertex_type = np.repeat(np.array(types, np.int32), sizes) if nested else None
    return Seeds(vertex, read_host(batches, "The batch IDs of the seeds"), sizes, vertex_type)


def concatenate(parts: Sequence[Values], names: Sequence[str]) -> Values:
    """Join host columns of IDs."""
    columns, labels = unify(parts, names, leading=len(parts))
    joined = np.concatenate(columns)
    return joined if labels is None else Text(joined, pa.array(labels, pa.large_string()))


def _read_links(links: LinkSeeds, schema: Schema | None) -> Seeds:
    columns = _columns_of(links.pairs)
    if columns is not None:
        if "vertex" in columns:
            raise RenumberError("The frame of LinkSeeds needs src and dst columns, not vertex.")
        return _read_pairs(columns, links, schema)
    keyed = isinstance(links.pairs, Mapping)
    by_batch = links.pairs if keyed else {0: links.pairs}
    for pairs in by_batch.values():
        if not hasattr(pairs, "__len__") or len(pairs) != 2:
            raise RenumberError("Seed pairs must be a frame, or 2 x n: sources, then destinations.")
    src, dst = (_read_mapping({b: p[end] for b, p in by_batch.items()}, None) for end in (0, 1))
    if src.sizes is not None and (src.sizes != dst.sizes).any():
        raise RenumberError("The seed pairs' sources and destinations have unequal lengths.")
    seeds = _pairs(src.vertex, dst.vertex, None, links, schema)
    if not keyed or src.sizes is None:
        return seeds
    return replace(seeds, batch=_twice(src.batch), sizes=_twice(src.sizes))


def _read_pairs(columns: Mapping[str, Any], links: LinkSeeds, schema: Schema | None) -> Seeds:
    edge_type = None
    if schema is not None and "edge_type" in columns:
        if links.edge_type is not None:
            raise RenumberError("The seed pairs have both an edge_type column and edge_type=.")
        edge_type = read_edge_types(columns["edge_type"], "Column 'edge_type' of the seeds", schema)
    seeds = _pairs(_read(columns, "src"), _read(columns, "dst"), edge_type, links, schema)
    label = np.asarray(columns["label"]) if "label" in columns else None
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
        only = [0 if links.edge_type is None else links.edge_type]
        edge_type = read_edge_types(only, "edge_type of the seeds", schema).repeat(len(src))
    vertex_type = np.concatenate([ends[edge_type] for ends in endpoint_types(schema)])
    return Seeds(vertex, None, None, vertex_type, links.order, _twice(edge_type))


def read_edge_types(column: Any, what: str, schema: Schema) -> HostArray:
    return type_ids(
        read_host(spell_triples(column), what), what, len(schema.edge_types), schema.edge_type_id
    )


def spell_triples(column: Any) -> Any:
    """Return a host column of (src, relation, dst) tuples as strings, and any other as it is."""
    dtype = getattr(column, "dtype", None)
    if package_of(column) == "pandas" and dtype == "category":
        names = column.cat.categories
        if len(names) and isinstance(names[0], tuple):
            return column.cat.rename_categories(spell_triples(list(names)))
    objects = isinstance(column, list) or (package_of(column) != "cudf" and str(dtype) == "object")
    if objects and isinstance(next(iter(column), None), tuple):
        return [":".join(map(str, t)) if isinstance(t, tuple) else t for t in column]
    return column


def _twice(values: Values | None) -> Values | None:
    if isinstance(values, Text):
        return Text(np.tile(values.codes, 2), values.labels)
    return None if values is None else np.tile(values, 2)


def _implied_types(vertex: Values, schema: Schema) -> HostArray:
    if len(schema.node_types) == 1 or not len(vertex):
        return np.zeros(len(vertex), np.int32)
    if schema.node_ranges is not None and not isinstance(vertex, Text):
        return schema.resolve(vertex)[0]
    raise RenumberError(
        "With a schema, seeds need their types: add a vertex_type column, or pass "
        "{type name: IDs} for one batch and {batch ID: {type name: IDs}} for several."
    )

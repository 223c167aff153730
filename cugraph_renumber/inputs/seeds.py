"""The `seeds` option, in every form that users give it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import HostArray, offsets_of
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.schema import Schema, graph_types
from cugraph_renumber.frames import (
    Coded,
    Values,
    index_names,
    is_dask,
    on_host,
    read_host,
    together_on_host,
)
from cugraph_renumber.frames.labels import MIXED
from cugraph_renumber.inputs.columns import Roles
from cugraph_renumber.inputs.ids import type_ids
from cugraph_renumber.inputs.seed_arrays import NO_SEEDS, Seeds
from cugraph_renumber.inputs.seed_frames import (
    SeedFrame,
    check_index,
    find_seed_frame,
    keyed_by_column,
)
from cugraph_renumber.inputs.seed_lists import (
    checked_sizes,
    read_one_batch,
    read_parts,
    without_masks,
)
from cugraph_renumber.inputs.seed_pairs import LinkSeeds, is_typed_pair, read_links, read_pairs

__all__ = ["NO_SEEDS", "LinkSeeds", "Seeds", "VertexCounts", "read_seeds"]


class VertexCounts(NamedTuple):
    """How many vertices of each type a graph has, by which a mask of integers is known."""

    by_type: Sequence[int] | HostArray
    exact: bool = True  # False if vertices without edges may be missing from the counts


def read_seeds(
    given: Any,
    schema: Schema | None,
    edges: Roles | None = None,
    counts: VertexCounts | None = None,
) -> Seeds:
    """Read the `seeds` option. Seeds are few, so they are handled on the host.

    `edges` are the edge frame's column names by role, which a seeds frame may use too.
    """
    if given is None:
        seeds = NO_SEEDS
    elif type(given) in (np.ndarray, list):
        seeds = _read_list(given, counts)
    elif isinstance(given, Seeds):
        seeds = given
    elif isinstance(given, LinkSeeds):
        seeds = read_links(replace(given, pairs=_computed(given.pairs)), schema, edges or {})
    else:
        seeds = _read_vertices(_computed(given), schema, edges or {}, counts)
    if schema is not None and seeds.vertex_type is None:
        seeds = replace(seeds, vertex_type=_implied_types(seeds.vertex, schema))
    return seeds


def _computed(given: Any) -> Any:
    return given.compute() if is_dask(given) else given


def _read_vertices(
    given: Any, schema: Schema | None, edges: Roles, counts: VertexCounts | None
) -> Seeds:
    if isinstance(given, Mapping) and schema is not None and _keyed_by_type(given, schema):
        return replace(_read_mapping({0: given}, schema, counts), batch=None, sizes=None)
    if (frame := find_seed_frame(given, edges)) is not None:
        return _read_frame(frame, schema)
    if isinstance(given, Mapping):
        return _read_mapping(given, schema, counts)
    if is_typed_pair(given):
        raise RenumberError(
            "Seeds cannot be a (type, IDs) pair. Pass {type name: IDs} for vertices, or "
            "cr.LinkSeeds(pairs, edge_type=...) for links."
        )
    check_index(index_names(given), edges)
    return _read_list(given, counts)


def _read_list(given: Any, counts: VertexCounts | None) -> Seeds:
    if counts is None:
        return Seeds(read_one_batch(given))
    return Seeds(read_one_batch(given, int(sum(counts.by_type)), exact=counts.exact))


def _keyed_by_type(given: Mapping[Any, Any], schema: Schema) -> bool:
    """Tell one batch's `{type name: IDs}` from columns by name, and from string batch IDs."""
    if not given or not all(isinstance(key, str) for key in given):
        return False
    if any(isinstance(value, Mapping) for value in given.values()):
        return False
    if any(key in schema.node_types for key in given):
        return True
    implied = len(schema.node_types) == 1 or schema.node_ranges is not None
    return not implied and not keyed_by_column(given)


def _read_frame(frame: SeedFrame, schema: Schema | None) -> Seeds:
    if "vertex" not in frame.roles:
        return read_pairs(frame, LinkSeeds(None), schema)
    vertex_type = None
    if "vertex_type" in frame.roles:
        subject = "Column 'vertex_type' of the seeds"
        if schema is None:
            raise RenumberError(
                f"{subject} needs ", Option("schema"), ". Drop it if the graph is untyped."
            )
        values = on_host(frame.values("vertex_type"))
        vertex_type = type_ids(values, subject, len(schema.node_types), schema.node_type_id)
    vertex, batch = frame.values("vertex"), frame.batch()
    vertex, batch = (on_host(vertex), None) if batch is None else together_on_host(vertex, batch)
    return Seeds(vertex, batch, vertex_type=vertex_type, columns=frame.spare_columns())


def _read_mapping(
    given: Mapping[Any, Any], schema: Schema | None, counts: VertexCounts | None
) -> Seeds:
    batches, parts = list(given), list(given.values())
    if not parts:
        return NO_SEEDS
    types = None
    if any(issubclass(cls, Mapping) for cls in set(map(type, parts))):
        if schema is None:
            raise RenumberError("Seeds that are keyed by vertex type need ", Option("schema"), ".")
        batches, types, parts = _by_batch_and_type(given, schema)
    parts = without_masks(parts, ambiguous=types is not None and graph_types(schema).has_ranges)
    sizes = checked_sizes(parts, batches)
    vertex = read_parts(parts, batches, mixed=types is not None)
    _refuse_integer_masks(vertex, parts, sizes, types, counts)
    vertex_type = None if types is None else np.array(types, np.int32).repeat(sizes)
    return Seeds(vertex, read_host(batches, "The batch IDs of the seeds"), sizes, vertex_type)


def _refuse_integer_masks(
    vertex: Values,
    parts: list[Any],
    sizes: HostArray,
    types: list[int] | None,
    counts: VertexCounts | None,
) -> None:
    """There may be very many parts, so read again only those that could be masks."""
    long = np.flatnonzero(sizes > 2)
    if not isinstance(vertex, Coded):
        long = long[vertex[offsets_of(sizes)[long]] >> 1 == 0]
    elif vertex.kind != MIXED:
        return
    for at in long.tolist():
        if counts is None or types is None:
            _read_list(parts[at], counts)
        else:
            read_one_batch(parts[at], int(counts.by_type[types[at]]), exact=counts.exact)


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


def _implied_types(vertex: Values, schema: Schema) -> HostArray:
    if len(schema.node_types) == 1 or not len(vertex):
        return np.zeros(len(vertex), np.int32)
    if schema.node_ranges is not None and not isinstance(vertex, Coded):
        return schema.resolve(vertex)[0]
    raise RenumberError(
        "With a schema, seeds need their types: add a vertex_type column, or pass "
        "{type name: IDs} for one batch and {batch ID: {type name: IDs}} for several."
    )

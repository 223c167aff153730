"""Seed pairs for link prediction, in every form that users give them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from cugraph_renumber.core.arrays import HostArray, first_true, to_host
from cugraph_renumber.core.errors import Option, RenumberError, check_choice
from cugraph_renumber.core.options import LinkOrder
from cugraph_renumber.core.schema import Schema, graph_types
from cugraph_renumber.frames import (
    Coded,
    Values,
    on_host,
    read_host,
    spell_triples,
)
from cugraph_renumber.inputs.columns import END_TYPES, BatchKey, Roles
from cugraph_renumber.inputs.ids import concatenate, type_ids
from cugraph_renumber.inputs.rows import match_triples
from cugraph_renumber.inputs.seed_arrays import Seeds
from cugraph_renumber.inputs.seed_frames import (
    SeedFrame,
    find_seed_frame,
)
from cugraph_renumber.inputs.seed_lists import (
    checked_sizes,
    read_parts,
)

_LINK_TYPE = Option("edge_type", spelled="cr.LinkSeeds(pairs, edge_type=...)")


@dataclass(frozen=True)
class LinkSeeds:
    """Seed pairs for link prediction, to pass as `seeds`.

    `pairs` is a frame with `src` and `dst`, and optionally `batch_id`, `edge_type` and `label`;
    or one batch's 2 x n array; or a mapping of batch ID to such arrays. `edge_type` is the type
    of every pair, where there is no such column. Other columns of a frame reach the exports. An
    array is always read as 2 x n, so `[[9, 3], [4, 8]]` is the pairs (9, 4) and (3, 8). A frame of
    pairs may also be passed as `seeds` directly.

    With `order="given"`, a batch's seeds are its sources and then its destinations. With `"sorted"`
    they ascend, as in PyG's `LinkNeighborLoader`.

    The column of `disjoint` counts over all sources and then all destinations. It may instead count
    pairs, as PyG's `batch` does, if the rows are in PyG's order and a `label` of 0 marks negatives.
    """

    __module__ = "cugraph_renumber"

    pairs: Any
    order: LinkOrder = "given"
    edge_type: Any = None

    def __post_init__(self) -> None:
        check_choice("order", self.order, get_args(LinkOrder))


def read_links(links: LinkSeeds, schema: Schema | None, edges: Roles) -> Seeds:
    if (frame := find_seed_frame(links.pairs, edges)) is not None:
        if "vertex" in frame.roles:
            raise RenumberError("The frame of LinkSeeds needs src and dst columns, not vertex.")
        return read_pairs(frame, links, schema)
    keyed = isinstance(links.pairs, Mapping)
    by_batch = links.pairs if keyed else {0: links.pairs}
    for key, pairs in by_batch.items():
        is_triple = isinstance(key, tuple) and not isinstance(edges.get("batch_id"), BatchKey)
        if is_triple or isinstance(pairs, Mapping) or is_typed_pair(pairs):
            raise RenumberError(
                "Seed pairs cannot be keyed by edge type. Pass cr.LinkSeeds(pairs, edge_type=...) "
                "for one type, or a frame with src, dst and edge_type for several."
            )
        is_array = hasattr(pairs, "ndim") and pairs.ndim == 2 and not hasattr(pairs, "columns")
        if not (is_array or isinstance(pairs, list | tuple)) or len(pairs) != 2:
            raise RenumberError("Seed pairs must be a frame, or 2 x n: sources, then destinations.")
    batches, ends = list(by_batch), [[pairs[end] for pairs in by_batch.values()] for end in (0, 1)]
    sizes, dst_sizes = (checked_sizes(parts, batches, ends=2) for parts in ends)
    src, dst = (read_parts(parts, batches, mixed=False) for parts in ends)
    if (sizes != dst_sizes).any():
        raise RenumberError("The seed pairs' sources and destinations have unequal lengths.")
    seeds = _pairs(src, dst, None, links, schema)
    if not keyed or not batches:
        return seeds
    batch = read_host(batches, "The batch IDs of the seeds")
    return replace(seeds, batch=_twice(batch), sizes=_twice(sizes))


def is_typed_pair(given: Any) -> bool:
    """Recognise PyG's `(type, IDs)`: a name and an array, or a triple and a 2 x n array."""
    if not isinstance(given, tuple) or len(given) != 2:
        return False
    kind, ndim = given[0], getattr(given[1], "ndim", 0)
    return (isinstance(kind, str) and ndim == 1) or (isinstance(kind, tuple) and ndim == 2)


def read_pairs(frame: SeedFrame, links: LinkSeeds, schema: Schema | None) -> Seeds:
    library, roles = frame.library, frame.roles
    if schema is None:  # types then only ride along
        types = [roles[role] for role in ("edge_type", *END_TYPES) if role in roles]
        frame = frame._replace(spare=frame.spare + types)
    edge_type = None if schema is None else _types_of_pairs(frame, links, schema)
    src, dst = on_host(frame.values("src")), on_host(frame.values("dst"))
    batch, seeds = frame.batch(), _pairs(src, dst, edge_type, links, schema)
    if schema is not None and len(src):
        _check_end_types(frame, seeds, schema)
    return replace(
        seeds,
        batch=None if batch is None else _twice(on_host(batch)),
        label=_twice(library.host_array(frame.frame, roles["label"])) if "label" in roles else None,
        columns={name: _twice(column) for name, column in frame.spare_columns().items()},
    )


def _check_end_types(frame: SeedFrame, seeds: Seeds, schema: Schema) -> None:
    assert seeds.vertex_type is not None
    for role, implied in zip(END_TYPES, np.split(seeds.vertex_type, 2), strict=True):
        if role in frame.roles:
            subject = f"Column {frame.roles[role]!r} of the seeds"
            values = on_host(frame.values(role))
            wrong = (
                type_ids(values, subject, len(schema.node_types), schema.node_type_id) != implied
            )
            if wrong.any():
                raise RenumberError(
                    f"{subject} contradicts the pair's edge type at row {first_true(wrong)}. "
                    "Correct or drop it."
                )


def _types_of_pairs(frame: SeedFrame, links: LinkSeeds, schema: Schema) -> HostArray | None:
    """Return each pair's edge type, if the frame's columns say it."""
    library, roles = frame.library, frame.roles
    if "edge_type" in roles and links.edge_type is not None:
        raise RenumberError(
            "The seed pairs have both an edge_type column and ", Option("edge_type"), "."
        )
    if (
        links.edge_type is None
        and all(role in roles for role in END_TYPES)
        and library.length(frame.frame)
    ):
        advice = "Add a column edge_type to the seed pairs, or pass ", _LINK_TYPE, "."
        return to_host(match_triples(library, frame.frame, roles, schema, "Seed pair", advice))
    if "edge_type" not in roles:
        return None
    column = library.column(frame.frame, roles["edge_type"])
    return _edge_types(column, "Column 'edge_type' of the seeds", schema)


def _pairs(
    src: Values, dst: Values, edge_type: HostArray | None, links: LinkSeeds, schema: Schema | None
) -> Seeds:
    vertex = concatenate(
        [src, dst], ["src of the seeds", "dst of the seeds"], mixed=schema is not None
    )
    if schema is None:
        if links.edge_type is not None:
            raise RenumberError("Seed pairs with an edge_type need ", Option("schema"), ".")
        return Seeds(vertex, link_order=links.order)
    if edge_type is None:
        if links.edge_type is None and len(schema.edge_types) > 1 and len(src):
            raise RenumberError("Typed seed pairs need an edge_type column, or ", _LINK_TYPE, ".")
        named = tuple(links.edge_type) if isinstance(links.edge_type, list) else links.edge_type
        only = [0 if named is None else named]
        edge_type = _edge_types(only, "edge_type of the seeds", schema).repeat(len(src))
    vertex_type = np.concatenate([ends[edge_type] for ends in graph_types(schema).ends("src")])
    return Seeds(vertex, None, None, vertex_type, links.order, _twice(edge_type))


def _edge_types(column: Any, subject: str, schema: Schema) -> HostArray:
    values = read_host(spell_triples(column), subject)
    return type_ids(values, subject, len(schema.edge_types), schema.edge_type_id)


def _twice(values: Values) -> Values:
    if isinstance(values, Coded):
        return Coded(np.tile(values.codes, 2), values.labels)
    return np.concatenate([values, values])

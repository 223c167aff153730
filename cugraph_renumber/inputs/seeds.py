"""Seeds, in every form that users give them, as flat host arrays."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, get_args

import numpy as np

from cugraph_renumber.core.arrays import HostArray, first_true, offsets_of, to_host
from cugraph_renumber.core.errors import Option, RenumberError, check_choice
from cugraph_renumber.core.options import LinkOrder, Options
from cugraph_renumber.core.schema import Schema, graph_types
from cugraph_renumber.frames import (
    Coded,
    Values,
    index_names,
    is_dask,
    on_host,
    read_host,
    spell_triples,
    together_on_host,
)
from cugraph_renumber.frames.labels import MIXED
from cugraph_renumber.inputs.columns import END_TYPES, BatchKey, Roles
from cugraph_renumber.inputs.ids import concatenate, type_ids, unify
from cugraph_renumber.inputs.rows import read_rows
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
    # The frame's columns that have no role. A pair's value stands at both of its ends.
    columns: Mapping[Hashable, HostArray] = field(default_factory=dict)

    def batches(self) -> tuple[HostArray, HostArray]:
        """Return each seed's position among the named batches, and their ascending IDs."""
        (named,), labels = unify([self.batch], ["batch_id of the seeds"], leading=1, sort=True)
        distinct, places = np.unique(named, return_inverse=True)
        places = places if self.sizes is None else places.repeat(self.sizes)
        return places, distinct if labels is None else labels[distinct]

    def take(self, rows: HostArray) -> Seeds:
        """Return the seeds at these positions, with a batch ID each and no unused labels."""
        entries = rows if self.sizes is None else self.sizes.cumsum().searchsorted(rows, "right")
        return replace(
            self,
            batch=_take(self.batch, entries),
            sizes=None,
            columns={name: column[rows] for name, column in self.columns.items()},
            **{name: _take(getattr(self, name), rows) for name in ("vertex", *_ATTRIBUTES)},
        )

    @staticmethod
    def concat(parts: Sequence[Seeds]) -> Seeds:
        """Join seeds that were read from frames with the same columns."""
        parts = [part for part in parts if len(part.vertex)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        first, ends = parts[0], 1 if parts[0].link_order is None else 2
        rows = [np.arange(len(part.vertex)).reshape(ends, -1) for part in parts]
        parts = [
            part.take(r[end]) for end in range(ends) for part, r in zip(parts, rows, strict=True)
        ]
        names = ["seeds"] * len(parts)
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in _ATTRIBUTES
            if getattr(first, name) is not None
        }
        if first.batch is not None:
            joined["batch"] = concatenate([part.batch for part in parts], names)
        return Seeds(
            concatenate([part.vertex for part in parts], names, mixed=True),
            link_order=first.link_order,
            columns={n: np.concatenate([part.columns[n] for part in parts]) for n in first.columns},
            **joined,
        )


_LINK_TYPE = Option("edge_type", spelled="cr.LinkSeeds(pairs, edge_type=...)")
_ATTRIBUTES = ("vertex_type", "edge_type", "label")
NO_SEEDS = Seeds(np.empty(0, np.int64))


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
        seeds = _read_links(replace(given, pairs=_computed(given.pairs)), schema, edges or {})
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
    if _is_typed_pair(given):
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
        return _read_pairs(frame, LinkSeeds(None), schema)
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


def _read_links(links: LinkSeeds, schema: Schema | None, edges: Roles) -> Seeds:
    if (frame := find_seed_frame(links.pairs, edges)) is not None:
        if "vertex" in frame.roles:
            raise RenumberError("The frame of LinkSeeds needs src and dst columns, not vertex.")
        return _read_pairs(frame, links, schema)
    keyed = isinstance(links.pairs, Mapping)
    by_batch = links.pairs if keyed else {0: links.pairs}
    for key, pairs in by_batch.items():
        is_triple = isinstance(key, tuple) and not isinstance(edges.get("batch_id"), BatchKey)
        if is_triple or isinstance(pairs, Mapping) or _is_typed_pair(pairs):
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


def _is_typed_pair(given: Any) -> bool:
    """Recognise PyG's `(type, IDs)`: a name and an array, or a triple and a 2 x n array."""
    if not isinstance(given, tuple) or len(given) != 2:
        return False
    kind, ndim = given[0], getattr(given[1], "ndim", 0)
    return (isinstance(kind, str) and ndim == 1) or (isinstance(kind, tuple) and ndim == 2)


def _read_pairs(frame: SeedFrame, links: LinkSeeds, schema: Schema | None) -> Seeds:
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
    if links.edge_type is None and all(role in roles for role in END_TYPES):
        typed = {role: name for role, name in roles.items() if role != "batch_id"}
        try:
            rows = read_rows(library, frame.frame, typed, Options(schema=schema), None)
        except RenumberError as error:  # its advice is about `columns`, which is for the edges
            cause = str(error.parts[0]).removesuffix(" Name the column of relations with ")
            raise RenumberError(
                f"In the seed pairs: {cause} Correct their type columns, or drop those and pass ",
                _LINK_TYPE,
                ".",
            ) from None
        return to_host(rows.edge_type)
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


def _take(values: Values | None, rows: HostArray) -> Values | None:
    if isinstance(values, Coded):
        used, codes = np.unique(values.codes[rows], return_inverse=True)
        return Coded(codes, values.labels.take(used))
    return None if values is None else values[rows]


def _twice(values: Values) -> Values:
    if isinstance(values, Coded):
        return Coded(np.tile(values.codes, 2), values.labels)
    return np.concatenate([values, values])


def _implied_types(vertex: Values, schema: Schema) -> HostArray:
    if len(schema.node_types) == 1 or not len(vertex):
        return np.zeros(len(vertex), np.int32)
    if schema.node_ranges is not None and not isinstance(vertex, Coded):
        return schema.resolve(vertex)[0]
    raise RenumberError(
        "With a schema, seeds need their types: add a vertex_type column, or pass "
        "{type name: IDs} for one batch and {batch ID: {type name: IDs}} for several."
    )

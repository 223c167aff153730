"""The vertex and edge types of a typed graph."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from cugraph_renumber.core import schema_sources
from cugraph_renumber.core.arrays import Array, HostArray, device_module, first_true, module_of
from cugraph_renumber.core.errors import RenumberError

EdgeType = tuple[str, str, str]
Ranges = tuple[tuple[int, int], ...]
Name = TypeVar("Name")
Value = TypeVar("Value")


@dataclass(frozen=True, init=False)
class Schema:
    """Type names by ID: `node_types[i]` and `edge_types[i]` are the types with ID i.

    Give each as a mapping of name to ID, whose key order never matters, or as a list in which
    position is the ID. An edge type is `(src type, relation, dst type)` or `"src:relation:dst"`.

    Vertex IDs are per type, and may overlap, unless one of these makes them global:

    - `type_offsets`: type i owns the IDs from `type_offsets[i]` up to `type_offsets[i + 1]`;
    - `node_ranges`: maps each type name to its half-open `(start, stop)` ranges.

    With global IDs, a vertex whose type contradicts its row's edge type is an error, seeds need no
    types, and a mask is over all types at once.

    With per-type IDs, each type may have its own kind of ID, except on the GPU. The map's `vertex`
    then holds objects in pandas, and in pyarrow and Polars a struct with a field for each kind.

    >>> Schema({"item": 1, "user": 0}, {"user:likes:item": 0}).node_types
    ('user', 'item')
    """

    __module__ = "cugraph_renumber"

    node_types: tuple[str, ...]
    edge_types: tuple[EdgeType, ...]
    node_ranges: tuple[Ranges, ...] | None  # by type ID

    def __init__(
        self,
        node_types: Mapping[str, int] | Sequence[str],
        edge_types: Mapping[Any, int] | Sequence[Any],
        *,
        type_offsets: Iterable[int] | None = None,
        node_ranges: Mapping[str, Iterable[Sequence[int]]] | None = None,
    ) -> None:
        nodes = _by_id(node_types, "node_types", _node_name)
        if not nodes:
            raise RenumberError("node_types is empty; a schema needs at least one.")
        edges = _by_id(edge_types, "edge_types", _triple)
        for triple in edges:
            for end in triple[::2]:
                if end not in nodes:
                    raise RenumberError(
                        f"Edge type {triple} has the unknown endpoint type {end!r}; "
                        f"node_types has {list(nodes)}."
                    )
        if type_offsets is not None:
            if node_ranges is not None:
                raise RenumberError("Give type_offsets or node_ranges, not both.")
            node_ranges = _ranges_from_offsets(type_offsets, nodes)
        object.__setattr__(self, "node_types", nodes)
        object.__setattr__(self, "edge_types", edges)
        ranges = None if node_ranges is None else _checked_ranges(node_ranges, nodes)
        object.__setattr__(self, "node_ranges", ranges)

    def node_type_id(self, name: str) -> int:
        """Return the ID of a vertex type."""
        if name not in self.node_types:
            raise RenumberError(f"Unknown vertex type {name!r}; the schema has {self.node_types}.")
        return self.node_types.index(name)

    def edge_type_id(self, name: str | Sequence[str]) -> int:
        """Return the ID of a triple, of `"src:relation:dst"`, or of a relation used only once."""
        if isinstance(name, str):
            found = [t for t in self.edge_types if name == ":".join(t)]
            found = found or [t for t in self.edge_types if name == t[1]]
            found = found or [t for t in self.edge_types if name in spellings(t)]
        else:
            found = [t for t in self.edge_types if isinstance(name, Iterable) and tuple(name) == t]
        if len(found) == 1:
            return self.edge_types.index(found[0])
        listed = [":".join(triple) for triple in found or self.edge_types]
        if found:
            raise RenumberError(f"Edge type {name!r} is ambiguous; write one of {listed}.")
        raise RenumberError(f"Unknown edge type {name!r}; the schema has {listed}.")

    def resolve(self, ids: Array) -> tuple[Array, Array]:
        """Return the type ID and the per-type ID of each global vertex ID."""
        ids = _global_ids(ids)
        types, per_type = locate(self, ids)
        if (types < 0).any():
            outside = int(ids[first_true(types < 0)])
            raise RenumberError(f"Vertex {outside} is outside the ID ranges of every type.")
        return types, per_type

    def to_json(self) -> str:
        """Return JSON that is the same for equal schemas."""
        ranges = self.node_ranges and dict(zip(self.node_types, self.node_ranges, strict=True))
        fields = {"node_types": self.node_types, "edge_types": self.edge_types}
        return json.dumps({**fields, "node_ranges": ranges})

    @classmethod
    def from_json(cls, text: str) -> Schema:
        """Read what `to_json` wrote."""
        try:
            return cls(**schema_sources.parse_json(text))
        except (ValueError, TypeError) as error:
            raise RenumberError(f"This is not the JSON of a schema: {error}") from error

    @classmethod
    def from_distdgl(cls, path: str | os.PathLike[str], *, global_ids: bool = True) -> Schema:
        """Read a DistDGL partition config, by the IDs in it and never by the order of its keys.

        `path` goes through fsspec. Pass `global_ids=False` if the samples hold per-type IDs.
        Configs from before DGL 1.0 name no endpoint types, so they need a single vertex type.
        """
        try:
            nodes, edges, ranges, count = schema_sources.read_distdgl(path, global_ids)
            schema = cls(nodes, edges, node_ranges=ranges)
            if schema.node_ranges is not None:
                schema_sources.check_coverage(schema.node_ranges, count)
        except RenumberError as error:
            raise RenumberError(
                f"Cannot use {str(path)!r} as a DistDGL config. ", *error.parts
            ) from error
        return schema

    @classmethod
    def from_pyg(cls, data: Any) -> Schema:
        """Read a `HeteroData` or its `metadata()`. The IDs are those of `to_homogeneous()`.

        PyG numbers types in the order in which they were added, so two graphs with the same types
        can have different schemas; see `align`.
        """
        return cls(*schema_sources.read_pyg(data))

    @classmethod
    def from_dgl(cls, graph: Any) -> Schema:
        """Read a DGL graph or block. The IDs are those of `get_ntype_id` and `get_etype_id`.

        A sampled block gives its graph's schema.
        """
        return cls(*schema_sources.read_dgl(graph))

    def __reduce__(self) -> tuple[Any, ...]:
        """Equal schemas pickle to the same bytes."""
        return type(self).from_json, (self.to_json(),)


@dataclass(frozen=True, eq=False)
class GraphTypes:
    """The types of any graph. An untyped one has one vertex type and one edge type."""

    schema: Schema | None
    vertex_names: tuple[str, ...]
    edge_names: tuple[EdgeType, ...]
    src_type: HostArray  # int32: the vertex type ID of each edge type's source
    dst_type: HostArray

    @property
    def num_vertex_types(self) -> int:
        return len(self.vertex_names)

    @property
    def num_edge_types(self) -> int:
        return len(self.edge_names)

    @property
    def has_ranges(self) -> bool:
        """Whether vertex IDs are global, with ranges that say which type owns them."""
        return self.schema is not None and self.schema.node_ranges is not None

    def ends(self, major: str) -> tuple[HostArray, HostArray]:
        """Return the vertex type ID of each edge type's major, and of its minor."""
        return (self.src_type, self.dst_type) if major == "src" else (self.dst_type, self.src_type)

    def by_vertex_type(self, values: Sequence[Value]) -> Value | dict[str, Value]:
        """Return one value a vertex type as users get it: by name, or alone if untyped."""
        return dict(zip(self.vertex_names, values, strict=True)) if self.schema else values[0]

    def by_edge_type(self, values: Sequence[Value]) -> Value | dict[EdgeType, Value]:
        """Return one value an edge type as users get it: by triple, or alone if untyped."""
        return dict(zip(self.edge_names, values, strict=True)) if self.schema else values[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return graph_types, (self.schema,)


@lru_cache(maxsize=64)
def graph_types(schema: Schema | None) -> GraphTypes:
    """Return the types of a schema, or those of an untyped graph, which have DGL's names."""
    vertices, edges = (schema.node_types, schema.edge_types) if schema else schema_sources.UNTYPED
    ids = {name: i for i, name in enumerate(vertices)}
    src, dst = (np.array([ids[triple[end]] for triple in edges], np.int32) for end in (0, 2))
    return GraphTypes(schema, vertices, edges, src, dst)


def locate(schema: Schema, ids: Array) -> tuple[Array, Array]:
    """Like `Schema.resolve`, but with type -1 for an ID that no type owns."""
    if schema.node_ranges is None:
        raise RenumberError("This schema's IDs are per type; give it type_offsets or node_ranges.")
    rows = [(-1, -1, -1, 0)]  # start, stop, type, and what to subtract for the per-type ID
    for kind, ranges in enumerate(schema.node_ranges):
        earlier = 0
        for start, stop in ranges:
            rows.append((start, stop, kind, start - earlier))
            earlier += stop - start
    xp = module_of(ids)
    starts, stops, kinds, shifts = (xp.asarray(c) for c in np.array(sorted(rows)).T.copy())
    ids = ids.astype(np.int64, copy=False)
    row = xp.searchsorted(starts[1:], ids, side="right")
    return xp.where(ids < stops[row], kinds[row], -1).astype(np.int32), ids - shifts[row]


def _global_ids(given: Any) -> Array:
    xp = device_module() if hasattr(given, "__cuda_array_interface__") else np
    ids = xp.asarray(given)
    if ids.dtype == object:
        ids = np.array(ids.tolist())
    if ids.dtype.kind == "f":  # whole, and below the size at which two integers are one float
        exact = (xp.floor(ids) == ids) & (xp.abs(ids) < 2.0 ** (np.finfo(ids.dtype).nmant + 1))
        ids = ids.astype(np.int64) if exact.all() else ids
    if ids.ndim != 1 or ids.dtype.kind not in "iu" or np.ma.is_masked(given):
        raise RenumberError(
            "The list of global vertex IDs must be one-dimensional integers without nulls, but "
            f"has dtype {ids.dtype} and shape {ids.shape}."
        )
    return ids


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def spellings(triple: EdgeType) -> tuple[str, ...]:
    """Return an edge type as text: as DGL writes it, as PyG does, and as a CSV file has a tuple."""
    return ":".join(triple), "__".join(triple), str(triple)


def _node_name(name: object) -> str:
    if not isinstance(name, str):
        raise RenumberError(f"A vertex type's name must be a string, not {name!r}.")
    return str(name)


def _triple(name: object) -> EdgeType:
    parts = name.split(":") if isinstance(name, str) else name
    if isinstance(parts, Sequence) and len(parts) == 3 and all(isinstance(p, str) for p in parts):
        return str(parts[0]), str(parts[1]), str(parts[2])
    raise RenumberError(f"Edge type {name!r} is not (src type, relation, dst type) or 'a:b:c'.")


def _by_id(given: Any, subject: str, parse: Callable[[object], Name]) -> tuple[Name, ...]:
    if isinstance(given, Mapping):
        ids = list(given.values())
        if not all(map(is_integer, ids)):
            raise RenumberError(f"The IDs in {subject} must be integers, not {ids}.")
        if sorted(ids) != list(range(len(ids))):
            repeated = sorted({i for i in ids if ids.count(i) > 1})
            missing = sorted(set(range(len(ids))) - set(ids))
            raise RenumberError(
                f"{subject} must use each ID from 0 to {len(ids) - 1} once; "
                f"duplicate IDs: {repeated}, missing IDs: {missing}."
            )
        given = sorted(given, key=given.__getitem__)
    elif isinstance(given, str) or not isinstance(given, Sequence):
        raise RenumberError(f"{subject} must be a list, or a mapping of name to ID, not {given!r}.")
    names = tuple(map(parse, given))
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise RenumberError(f"{subject} has the duplicate type {twice!r}.")
    return names


def _ranges_from_offsets(given: Any, nodes: tuple[str, ...]) -> dict[str, list[tuple[int, int]]]:
    offsets = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(offsets, Mapping | Set) or not isinstance(offsets, Iterable):
        raise RenumberError(f"type_offsets must be a list in the order of type IDs, not {given!r}.")
    offsets = list(offsets)
    if len(offsets) != len(nodes) + 1:
        raise RenumberError(
            f"type_offsets needs {len(nodes) + 1} entries, each type's first ID and then the "
            f"end of the last, but has {len(offsets)}."
        )
    return {name: [pair] for name, pair in zip(nodes, pairwise(offsets), strict=True)}


def _checked_ranges(given: Any, nodes: tuple[str, ...]) -> tuple[Ranges, ...]:
    if not isinstance(given, Mapping) or set(given) != set(nodes):
        raise RenumberError(f"node_ranges must have exactly the vertex types {list(nodes)}.")
    by_type = []
    for name in nodes:
        try:
            ranges = [(start, stop) for start, stop in given[name]]
            valid = not isinstance(given[name], str | Mapping | Set) and all(
                is_integer(a) and is_integer(b) and 0 <= a <= b < 2**63 for a, b in ranges
            )
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise RenumberError(
                f"The ID ranges of {name!r} must be (start, stop) pairs with 0 <= start <= stop, "
                f"not {given[name]!r}."
            )
        by_type.append(tuple((int(start), int(stop)) for start, stop in ranges if start < stop))
    for earlier, later in pairwise(sorted(pair for ranges in by_type for pair in ranges)):
        if later[0] < earlier[1]:
            raise RenumberError(f"The vertex ID ranges {earlier} and {later} overlap.")
    return tuple(by_type)

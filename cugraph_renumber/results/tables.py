"""The arrays behind a result. Results, batches, exports and the store all read these."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, invert, module_of, offsets_of
from cugraph_renumber.core.schema import Schema, endpoint_types
from cugraph_renumber.frames import Frames, take_labels
from cugraph_renumber.inputs.columns import Roles


@dataclass(eq=False)
class SeedTable:
    """The seeds as given, grouped by batch. A batch of pairs has its sources first."""

    offsets: HostArray  # batches + 1
    index: Array  # int32 local IDs
    vertex_type: HostArray | None = None
    links: bool = False
    edge_type: HostArray | None = None  # of each seed's pair
    label: HostArray | None = None  # of each seed's pair

    def select(self, first: int, last: int) -> SeedTable:
        part = slice(self.offsets[first], self.offsets[last])
        return SeedTable(
            self.offsets[first : last + 1] - self.offsets[first],
            self.index[part],
            _cut(self.vertex_type, part),
            self.links,
            _cut(self.edge_type, part),
            _cut(self.label, part),
        )


@dataclass(eq=False)
class Tables:
    """`Array`s are where the input was. `HostArray`s are small, and always NumPy.

    Rows have two orders. Input order is the caller's; grouped order is by batch, then hop, then
    input order. An untyped graph has one vertex type, and no schema.
    """

    library: Frames
    frame: Any  # the input, with local IDs in its endpoint columns
    roles: Roles  # the names of the frame's columns, by role
    dtypes: dict[Hashable, Any]  # what the endpoint columns were, for `library.assign`
    major: str
    order: str
    schema: Schema | None
    engine: str | None  # which engine ran; None if the numbering came from elsewhere
    num_hops: int
    batch_ids: HostArray

    src: Array  # int32 local IDs, in input order
    dst: Array
    edge_type: Array | None  # type IDs in input order, given a schema
    position: Array | None  # each input row's place in grouped order; None if they are the same
    row_offsets: HostArray  # into grouped order; entry b * num_hops + h starts a hop

    vertices: Array  # by batch, type and local ID; codes into `labels` if IDs are strings
    labels: Any
    nodes_per_hop: HostArray  # (batches, vertex types, num_hops + 1)
    vertex_hop: Array | None  # only where hops are not prefixes of the map
    vertex_subgraph: Array | None  # if disjoint: the position of each vertex's seed in its batch
    seeds: SeedTable

    @property
    def xp(self) -> Any:
        return module_of(self.src)

    @cached_property
    def vertex_types(self) -> int:
        return self.nodes_per_hop.shape[1]

    @property
    def batch_rows(self) -> HostArray:
        return self.row_offsets[:: self.num_hops]

    @cached_property
    def vertex_offsets(self) -> HostArray:
        """Entry `b * vertex_types + t` starts the vertices of type t in batch b."""
        return offsets_of(self.nodes_per_hop.sum(axis=2))

    @cached_property
    def vertex_bounds(self) -> list[int]:
        """`vertex_offsets` as a list, which is faster to slice with."""
        return self.vertex_offsets.tolist()

    @cached_property
    def row_bounds(self) -> list[int]:
        """`batch_rows` as a list."""
        return self.batch_rows.tolist()

    @cached_property
    def edges_per_hop(self) -> HostArray:
        """The rows of every edge type, as (batches, num_hops)."""
        return np.diff(self.row_offsets).reshape(-1, self.num_hops)

    @cached_property
    def input_row(self) -> Array | None:
        """The input row of each row in grouped order; None if they are the same."""
        return None if self.position is None else invert(self.position)

    @cached_property
    def grouped_src(self) -> Array:
        return self.grouped(self.src)

    @cached_property
    def grouped_dst(self) -> Array:
        return self.grouped(self.dst)

    @cached_property
    def grouped_edge_type(self) -> Array:
        return self.grouped(self.edge_type)

    def grouped(self, column: Array) -> Array:
        """Return a column of the input in grouped order."""
        return column if self.input_row is None else column[self.input_row]

    def decode(self, vertices: Array) -> Any:
        """Return entries of `vertices` as original IDs: an array, or a cuDF Series of strings."""
        return vertices if self.labels is None else take_labels(self.labels, vertices)

    def map_rows(self, role: str) -> Array:
        """Return where in `vertices` each input row's "src" or "dst" is."""
        return self.xp.asarray(self.vertex_offsets)[self.owners(role)] + getattr(self, role)

    def owners(self, role: str) -> Array:
        """Return `batch * vertex_types + type` for each input row's "src" or "dst"."""
        xp, first_type = self.xp, np.arange(len(self.batch_ids)) * self.vertex_types
        owner = expand(first_type, self.batch_rows, xp)
        if self.position is not None:
            owner = owner[self.position]
        if self.schema is not None:
            owner += xp.asarray(endpoint_types(self.schema)[role == "dst"])[self.edge_type]
        return owner

    def select(self, first: int, last: int) -> Tables:
        """Return batches `first` to `last` alone, with their rows in grouped order."""
        hops, types = self.num_hops, self.vertex_types
        row_offsets = self.row_offsets[first * hops : last * hops + 1]
        rows = slice(int(row_offsets[0]), int(row_offsets[-1]))
        owned = slice(*self.vertex_offsets[[first * types, last * types]].tolist())
        return replace(
            self,
            frame=self.library.take(self.frame, self.input_rows(rows)),
            batch_ids=self.batch_ids[first:last],
            src=self.grouped_src[rows],
            dst=self.grouped_dst[rows],
            edge_type=None if self.edge_type is None else self.grouped_edge_type[rows],
            position=None,
            row_offsets=row_offsets - row_offsets[0],
            vertices=self.vertices[owned],
            nodes_per_hop=self.nodes_per_hop[first:last],
            vertex_hop=_cut(self.vertex_hop, owned),
            vertex_subgraph=_cut(self.vertex_subgraph, owned),
            seeds=self.seeds.select(first, last),
        )

    def input_rows(self, rows: slice | Array) -> slice | Array:
        """Translate rows of grouped order into rows of the input."""
        return rows if self.input_row is None else self.input_row[rows]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def _cut(array: Array | None, part: slice) -> Array | None:
    return None if array is None else array[part]

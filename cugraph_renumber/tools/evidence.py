"""A sample and a claimed numbering, read side by side into comparable integers."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import Array, HostArray, module_of, move, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import Schema, endpoint_types
from cugraph_renumber.frames import Coded, Frames, Values, read_host, read_integers, read_values
from cugraph_renumber.inputs.columns import EDGE_ROLES, Roles, Spellings, match_roles
from cugraph_renumber.inputs.ids import type_ids, unify
from cugraph_renumber.inputs.sample import read_rows
from cugraph_renumber.inputs.seeds import SEED_ROLES, Seeds

MAP_ROLES: Spellings = {
    "vertex": ("vertex", "map", "renumbermap"),
    "vertex_type": SEED_ROLES["vertex_type"],
    "batch_id": EDGE_ROLES["batch_id"],
    "local_id": ("localid",),
    "hop": ("hop",),
    "subgraph": ("subgraph",),
}


@dataclass
class Vertices:
    """Mentions of vertices. Equal entries in all four arrays mean the same vertex."""

    batch: Array  # ranks among `Evidence.batch_ids`
    kind: Array
    id: Array  # ranks among `Evidence.ids`; for the claimed edges, local IDs
    subgraph: Array


@dataclass
class Edges:
    src: Vertices
    dst: Vertices
    hop: Array
    edge_type: Array
    edge_id: Array | None


@dataclass
class Source:
    """A frame, with the names of its columns by role."""

    library: Frames
    frame: Any
    roles: Roles

    def column(self, role: str) -> Any:
        return self.library.column(self.frame, self.roles[role])

    def values(self, role: str) -> Values | None:
        if role not in self.roles:
            return None
        return read_values(self.column(role), f"Column {self.roles[role]!r}")

    def integers(self, role: str, xp: Any) -> Array:
        """Return a column as int64, and zeros if there is none."""
        if role not in self.roles:
            return xp.zeros(self.library.length(self.frame), dtype=np.int64)
        values = read_integers(self.column(role), f"Column {self.roles[role]!r}")
        return move(values, xp).astype(np.int64)


class Evidence:
    """All arrays are int64, on the side where the sample is."""

    def __init__(
        self,
        sample: Source,
        claimed: Source,
        mapping: Source,
        seeds: Seeds,
        batch_ids: HostArray | None,
        options: Options,
    ) -> None:
        self.schema = options.schema
        given = [sample.values("src"), sample.values("dst"), seeds.vertex, mapping.values("vertex")]
        first = given[0].codes if isinstance(given[0], Coded) else given[0]
        self.xp = xp = module_of(first)
        names = ["The sample's src", "The sample's dst", "seeds", "The map"]
        (src, dst, seed_ids, mapped), self.ids = _ranks(given, names, xp)

        listed = None if batch_ids is None else read_host(batch_ids, "The result's batch IDs")
        sources = sample, claimed, mapping
        batches = [source.values("batch_id") for source in sources]
        batches = [
            xp.zeros(source.library.length(source.frame), dtype=np.int8) if batch is None else batch
            for source, batch in zip(sources, batches, strict=True)
        ]
        nothing = np.empty(0, np.int8)
        batches += [nothing if each is None else each for each in (seeds.batch, listed)]
        parts = ("sample", "result's edges", "map", "seeds", "result")
        ranks, self.batch_ids = _ranks(batches, [f"batch_id of the {p}" for p in parts], xp)
        self.named_batches, self.listed_batches = ranks[3], None if listed is None else ranks[4]

        self.sample = self._edges(sample, options, ranks[0], src, dst)
        local = claimed.integers("src", xp), claimed.integers("dst", xp)
        self.claimed = self._edges(claimed, options, ranks[1], *local)
        self.seeds = self._seeds(seeds, seed_ids, "disjoint" in sample.roles)
        self.map = Vertices(
            ranks[2], self._map_types(mapping), mapped, mapping.integers("subgraph", xp)
        )
        self.map_local, self.map_hop = (
            mapping.integers(role, xp) if role in mapping.roles else None
            for role in ("local_id", "hop")
        )

    def batch_name(self, rank: int) -> str:
        return f"Batch {self.batch_ids.spell(rank)}"

    def vertex_name(self, vertices: Vertices, at: int) -> str:
        name = f"vertex {self.ids.spell(int(vertices.id[at]))}"
        if self.schema is not None:
            name += f" of type {self.schema.node_types[int(vertices.kind[at])]!r}"
        subgraph = int(vertices.subgraph[at])
        return f"{name} in subgraph {subgraph}" if subgraph else name

    def _edges(
        self, source: Source, options: Options, batch: Array, src: Array, dst: Array
    ) -> Edges:
        xp, schema = self.xp, self.schema
        hop, subgraph = source.integers("hop", xp), source.integers("disjoint", xp)
        if len(hop) and not 0 <= int(hop.min()) <= int(hop.max()) < limits.MAX_HOPS:
            name = source.roles["hop"]
            raise RenumberError(f"Column {name!r} must run from 0 to {limits.MAX_HOPS - 1:,}.")
        edge_type = src_kind = dst_kind = xp.zeros(len(hop), dtype=np.int64)
        if schema is not None:
            rows = read_rows(source.library, source.frame, source.roles, options, None)
            edge_type = move(rows.edge_type, xp).astype(np.int64)
            src_kind, dst_kind = (
                xp.asarray(kinds.astype(np.int64))[edge_type] for kinds in endpoint_types(schema)
            )
        try:
            edge_id = source.integers("edge_id", xp) if "edge_id" in source.roles else None
        except RenumberError:  # it only rides along, so it may hold anything
            edge_id = None
        ends = Vertices(batch, src_kind, src, subgraph), Vertices(batch, dst_kind, dst, subgraph)
        return Edges(*ends, hop, edge_type, edge_id)

    def _seeds(self, seeds: Seeds, ids: Array, disjoint: bool) -> Vertices:
        """Return the seeds grouped by batch, and otherwise in the order given."""
        xp, count = self.xp, len(ids)
        if seeds.batch is not None:
            batch = to_host(self.named_batches)
            batch = batch if seeds.sizes is None else batch.repeat(seeds.sizes)
        else:
            own = to_host(xp.unique(self.sample.src.batch))
            if count and len(own) > 1:
                raise RenumberError("The edges have several batches, so the seeds need batch IDs.")
            batch = np.full(count, own[0] if len(own) else 0, np.int64)
        order = np.argsort(batch, kind="stable")
        batch = batch[order]
        kind = np.zeros(count) if seeds.vertex_type is None else seeds.vertex_type[order]
        place = (np.arange(count) - batch.searchsorted(batch)) * disjoint
        batch, kind, place = (xp.asarray(a.astype(np.int64)) for a in (batch, kind, place))
        return Vertices(batch, kind, ids[xp.asarray(order)], place)

    def _map_types(self, mapping: Source) -> Array:
        schema: Schema | None = self.schema
        if "vertex_type" not in mapping.roles:
            if schema is not None and len(schema.node_types) > 1:
                raise RenumberError("With a schema, the map needs a vertex_type column.")
            return mapping.integers("vertex_type", self.xp)
        if schema is None:
            raise RenumberError("The map has vertex types, so pass schema=.")
        values, count = mapping.values("vertex_type"), len(schema.node_types)
        kinds = type_ids(values, "The map's vertex_type", count, schema.node_type_id)
        return move(kinds, self.xp).astype(np.int64)


def map_roles(names: Sequence[Hashable]) -> Roles:
    roles = match_roles(names, MAP_ROLES, {}, "Drop one from the map.")
    if "vertex" not in roles:
        raise RenumberError(f"The map needs a vertex column, but has {list(names)}.")
    return roles


@dataclass
class Distinct:
    """The values that ranks stand for."""

    values: Array
    labels: Any

    def __len__(self) -> int:
        return len(self.values)

    def spell(self, rank: int) -> str:
        value = int(self.values[rank]) if len(self.values) else 0
        if self.labels is None:
            return str(value)
        return repr(read_host(self.labels, "").labels[value].as_py())


def _ranks(columns: list[Values], names: list[str], xp: Any) -> tuple[list[Array], Distinct]:
    """Replace the values of all columns by their ranks among the distinct ones."""
    arrays, labels = unify(columns, names, leading=2, sort=True, mixed=names[-1] == "The map")
    joined = xp.concatenate([move(array, xp) for array in arrays])
    distinct, ranks = xp.unique(joined, return_inverse=True)
    stops = np.cumsum([len(array) for array in arrays]).tolist()
    ranks = ranks.astype(np.int64)
    parts = [ranks[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]
    return parts, Distinct(distinct, labels)

"""A sample and a claimed numbering as comparable integers, and what the rule says of them.

All is done by sorting and grouping, with no code of the engines.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import Array, HostArray, module_of, move, to_host
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import Coded, Frames, Values, read_host, read_integers, read_values
from cugraph_renumber.inputs.columns import Roles, codes_of, read_batch
from cugraph_renumber.inputs.ids import type_ids, unify
from cugraph_renumber.inputs.rows import read_rows
from cugraph_renumber.inputs.sample import read_sample
from cugraph_renumber.inputs.seeds import Seeds

NEVER = np.iinfo(np.int64).max


@dataclass
class Vertices:
    """Mentions of vertices. Equal entries in all four arrays mean the same vertex."""

    batch: Array  # ranks among `Comparison.batch_ids`
    kind: Array
    id: Array  # ranks among `Comparison.ids`; for the claimed edges, local IDs
    subgraph: Array


@dataclass
class Edges:
    src: Vertices
    dst: Vertices
    hop: Array
    edge_type: Array
    edge_id: Array | None


class Frame(NamedTuple):
    """A frame, with the names of its columns by role."""

    library: Frames
    frame: Any
    roles: Roles

    def values(self, role: str) -> Values:
        name = self.roles[role]
        return read_values(self.library.column(self.frame, name), f"Column {name!r}")

    def integers(self, role: str, xp: Any) -> Array:
        """Return a column as int64, and zeros if there is none."""
        if role not in self.roles:
            return self.or_zeros(None, xp)
        name = self.roles[role]
        values = read_integers(self.library.column(self.frame, name), f"Column {name!r}")
        return self.or_zeros(values, xp)

    def or_zeros(self, column: Array | None, xp: Any) -> Array:
        if column is None:
            return xp.zeros(self.library.length(self.frame), dtype=np.int64)
        return move(column, xp).astype(np.int64)


class Ranking:
    """The IDs of several columns, replaced by their ranks among the distinct ones."""

    def __init__(self, columns: dict[str, Values], xp: Any, mixed: bool = False) -> None:
        given, names = list(columns.values()), list(columns)
        arrays, self._labels = unify(given, names, leading=2, sort=True, mixed=mixed)
        joined = xp.concatenate([move(array, xp) for array in arrays])
        self._distinct, ranks = xp.unique(joined, return_inverse=True)
        bounds = pairwise(accumulate(map(len, arrays), initial=0))
        self.ranks = [ranks[start:stop].astype(np.int64) for start, stop in bounds]

    def __len__(self) -> int:
        return len(self._distinct)

    def spell(self, rank: int) -> str:
        value = int(self._distinct[rank]) if len(self) else 0
        if self._labels is None or not len(self):
            return str(value)
        label = read_host(self._labels[value : value + 1], "An ID")
        return repr((label.decode() if isinstance(label, Coded) else label).item())


class Comparison:
    """A sample and its claimed numbering. All arrays are int64, on the side where the sample is."""

    def __init__(
        self,
        sample: Frame,
        claimed: Frame,
        mapping: Frame,
        seeds: Seeds,
        batch_ids: HostArray | None,
        options: Options,
    ) -> None:
        self.options, self.types = options, options.types
        ids = {f"The sample's {end}": sample.values(end) for end in ("src", "dst")}
        self.xp = xp = module_of(codes_of(ids["The sample's src"]))
        ids |= {"seeds": seeds.vertex, "The map": mapping.values("vertex")}
        self.ids = Ranking(ids, xp, mixed=self.types.num_vertex_types > 1)
        src, dst, seed_ids, mapped = self.ids.ranks

        batches = {}
        for whose, frame in (("sample", sample), ("result's edges", claimed), ("map", mapping)):
            batch = read_batch(*frame)
            batches[whose] = frame.or_zeros(None, xp) if batch is None else batch
        listed = None if batch_ids is None else read_host(batch_ids, "The result's batch IDs")
        for whose, batch in (("seeds", seeds.batch), ("result", listed)):
            batches[whose] = np.empty(0, np.int8) if batch is None else batch
        self.batch_ids = Ranking({f"batch_id of the {w}": b for w, b in batches.items()}, xp)
        of_sample, of_claimed, of_map, self.named_batches, of_result = self.batch_ids.ranks
        self.listed_batches = None if listed is None else of_result

        self.sample = self._edges(sample, of_sample, src, dst, self._subgraphs(sample, seeds))
        local = claimed.integers("src", xp), claimed.integers("dst", xp)
        self.claimed = self._edges(claimed, of_claimed, *local, claimed.or_zeros(None, xp))
        self.seeds = self._seeds(seeds, seed_ids, "disjoint" in sample.roles)
        subgraph = mapping.integers("subgraph", xp)
        self.map = Vertices(of_map, self._map_types(mapping), mapped, subgraph)
        self.map_local, self.map_hop = (
            mapping.integers(role, xp) if role in mapping.roles else None
            for role in ("local_id", "hop")
        )

    def vertex_name(self, vertices: Vertices, at: int) -> str:
        name = f"vertex {self.ids.spell(int(vertices.id[at]))}"
        if self.types.schema is not None:
            name += f" of type {self.types.vertex_names[int(vertices.kind[at])]!r}"
        subgraph = int(vertices.subgraph[at])
        return f"{name} in subgraph {subgraph}" if subgraph else name

    def _subgraphs(self, sample: Frame, seeds: Seeds) -> Array:
        if "disjoint" not in sample.roles or seeds.link_order is None:
            return sample.integers("disjoint", self.xp)
        read = read_sample(sample.library, sample.frame, seeds, self.options)  # labels by pair
        return sample.or_zeros(read.subgraph, self.xp)

    def _edges(self, frame: Frame, batch: Array, src: Array, dst: Array, subgraph: Array) -> Edges:
        roles = {role: name for role, name in frame.roles.items() if role != "batch_id"}
        xp, rows = self.xp, read_rows(frame.library, frame.frame, roles, self.options, None)
        hop, edge_type = frame.or_zeros(rows.hop, xp), frame.or_zeros(rows.edge_type, xp)
        if len(hop) and not 0 <= int(hop.min()) <= int(hop.max()) < limits.MAX_HOPS:
            raise RenumberError(
                f"Column {roles['hop']!r} must run from 0 to {limits.MAX_HOPS - 1:,}."
            )
        try:
            edge_id = frame.integers("edge_id", xp) if "edge_id" in roles else None
        except RenumberError:  # it only rides along, so it may hold anything
            edge_id = None
        src, dst = (
            Vertices(batch, xp.asarray(kinds.astype(np.int64))[edge_type], ids, subgraph)
            for kinds, ids in zip(self.types.ends("src"), (src, dst), strict=True)
        )
        return Edges(src, dst, hop, edge_type, edge_id)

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

    def _map_types(self, mapping: Frame) -> Array:
        schema, count = self.types.schema, self.types.num_vertex_types
        if "vertex_type" not in mapping.roles:
            if count > 1:
                raise RenumberError("With a schema, the map needs a vertex_type column.")
            return mapping.or_zeros(None, self.xp)
        if schema is None:
            raise RenumberError("The map has vertex types, so pass ", Option("schema"), ".")
        values = mapping.values("vertex_type")
        kinds = type_ids(values, "The map's vertex_type", count, schema.node_type_id)
        return mapping.or_zeros(kinds, self.xp)


def in_order_of(*keys: Array) -> Array:
    """Return the stable order of rows by int64 keys, the first of which counts most."""
    xp = module_of(keys[0])
    if not len(keys[0]):
        return xp.empty(0, dtype=np.int64)
    packed, room = 0, NEVER
    for key in keys:  # one sort, where the keys' ranges fit one integer
        low = int(key.min())
        span = int(key.max()) - low + 1
        room //= span
        if not room:
            return xp.lexsort(xp.stack(keys[::-1]))
        packed = (key - low) + packed * span
    return xp.argsort(packed, kind="stable")


def first_of_runs(*keys: Array) -> Array:
    """Flag each row that differs from the one before it."""
    opens = module_of(keys[0]).ones(len(keys[0]), dtype=bool)
    opens[1:] = False
    for key in keys:
        opens[1:] |= key[1:] != key[:-1]
    return opens


class Rule:
    """What the rule says of each distinct vertex, numbered by batch, type, ID and subgraph."""

    def __init__(self, given: Comparison) -> None:
        self.xp: Any = given.xp
        sample, xp = given.sample, self.xp
        mentions = [sample.src, sample.dst, given.seeds, given.map]
        fields = ("batch", "kind", "id", "subgraph")
        keys = [xp.concatenate([getattr(each, field) for each in mentions]) for field in fields]
        order = in_order_of(*keys)
        opens = first_of_runs(*(key[order] for key in keys))
        number = xp.empty(len(order), dtype=np.int64)
        number[order] = xp.cumsum(opens, dtype=np.int64) - 1
        self.vertices = Vertices(*(key[order[opens]] for key in keys))
        self.count = len(self.vertices.id)

        rows, seeds = len(sample.hop), len(given.seeds.id)
        self.of_src, self.of_dst = number[:rows], number[rows : 2 * rows]
        self.of_seeds, self.of_map = number[2 * rows : 2 * rows + seeds], number[2 * rows + seeds :]
        ends = (
            (self.of_src, self.of_dst)
            if given.options.major == "src"
            else (self.of_dst, self.of_src)
        )
        self._rows = max(rows, 1)
        row = xp.arange(rows, dtype=np.int64)
        # The least (hop, row) in each role, as hop * rows + row.
        self._as_major, self._as_minor = (self._least(v, sample.hop * rows + row) for v in ends)
        self._first_as_minor = self._least(ends[1], row)
        self._as_seed = self._least(self.of_seeds, xp.arange(seeds, dtype=np.int64))
        self.is_seed = self._as_seed != NEVER
        self.exists = self.is_seed | (self._as_major != NEVER) | (self._as_minor != NEVER)
        self._major_hop = xp.where(self._as_major == NEVER, 2**40, self._as_major // self._rows)
        self._minor_hop = xp.where(self._as_minor == NEVER, 2**40, self._as_minor // self._rows)
        self.hop = xp.where(self.is_seed, 0, xp.minimum(self._major_hop, self._minor_hop + 1))

    def keys(self, order: str, seeds_ascend: bool) -> tuple[Array, Array]:
        """Return each vertex's tier, and its rank among the ties in that tier."""
        xp, by_id = self.xp, self.xp.arange(self.count, dtype=np.int64)
        if order == "sorted":
            tier = xp.minimum(2 * self._major_hop, 2 * self._minor_hop + 1)
            return xp.where(self.is_seed, 0, tier), by_id
        if order == "stable":
            tier = self.hop
            first = xp.where(self._minor_hop + 1 == self.hop, self._as_minor, self._as_major)
            tie = first % self._rows
        else:
            tier = self._major_hop
            tie = xp.where(self._as_major == NEVER, self._first_as_minor, self._as_major)
        of_seeds = by_id if seeds_ascend else self._as_seed
        return xp.where(self.is_seed, -1, tier), xp.where(self.is_seed, of_seeds, tie)

    def _least(self, vertex: Array, values: Array) -> Array:
        order = in_order_of(vertex, values)
        first = order[first_of_runs(vertex[order])]
        least = self.xp.full(self.count, NEVER, dtype=np.int64)
        least[vertex[first]] = values[first]
        return least

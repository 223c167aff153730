"""Vertex IDs as the signed keys that engines number, with type and subgraph packed in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, first_true, move
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import Schema, graph_types
from cugraph_renumber.engines.contract import Engine
from cugraph_renumber.engines.plan import Plan
from cugraph_renumber.inputs.sample import CheckedInput


@dataclass(slots=True)
class Keys:
    """Each key is `(ID << seed_bits | subgraph) << type_bits | type`, and orders like its ID."""

    src: Array
    dst: Array
    seeds: Array  # grouped by batch
    id_dtype: np.dtype
    distinct: Array | None = None  # if IDs were too wide to pack, keys hold ranks into this
    seed_bits: int = 0
    type_bits: int = 0

    def unpack(self, keys: Array) -> tuple[Array, Array | None]:
        """Return the IDs and the subgraphs of keys from which the type is already removed."""
        subgraph = None
        if self.seed_bits:
            subgraph = (keys & ((1 << self.seed_bits) - 1)).astype(np.int32)
            keys = keys >> self.seed_bits
        if self.distinct is not None:
            return self.distinct[keys], subgraph
        if keys.dtype.itemsize == self.id_dtype.itemsize:
            return keys.view(self.id_dtype), subgraph
        return keys.astype(self.id_dtype), subgraph


def make_keys(
    engine: Engine, sample: CheckedInput, plan: Plan, schema: Schema | None, ordered: bool
) -> Keys:
    """Return the keys, in input row order. They need only order like the IDs if `ordered`."""
    xp, dtype = engine.xp, sample.src.dtype
    seeds = plan.by_batch(sample.seed_ids)
    ids = [xp.ascontiguousarray(move(a, xp)) for a in (sample.src, sample.dst, seeds)]
    src, dst, seeds = ids if dtype.kind == "i" and dtype.itemsize >= 4 else map(_signed, ids)
    keys = Keys(src, dst, seeds, dtype)
    if ordered and dtype.kind == "u" and _has_negative(engine, keys):
        keys = _ranked(engine, ids)
    if schema is None and sample.subgraph is None:
        return keys
    packed = _packed(engine, keys, sample, plan, schema)
    if packed is None:
        packed = _packed(engine, _ranked(engine, ids), sample, plan, schema)
    if packed is None:
        raise RenumberError("There are too many vertices, seeds and types. Pass fewer batches.")
    return packed


def _signed(ids: Array) -> Array:
    return ids.astype(np.int32) if ids.dtype.itemsize < 4 else ids.view(f"i{ids.dtype.itemsize}")


def _has_negative(engine: Engine, keys: Keys) -> bool:
    return any(len(a) and engine.extent(a)[0] < 0 for a in (keys.src, keys.dst, keys.seeds))


def _ranked(engine: Engine, ids: list[Array]) -> Keys:
    distinct, ranks = engine.xp.unique(engine.xp.concatenate(ids), return_inverse=True)
    ranks, rows = ranks.astype(np.int64, copy=False), len(ids[0])
    return Keys(ranks[:rows], ranks[rows : 2 * rows], ranks[2 * rows :], distinct.dtype, distinct)


def _packed(
    engine: Engine, keys: Keys, sample: CheckedInput, plan: Plan, schema: Schema | None
) -> Keys | None:
    """Pack the subgraph and then the type, or return None if the IDs are too wide."""
    columns: list[Any] = [keys.src, keys.dst, keys.seeds]
    seed_bits = type_bits = 0
    if sample.subgraph is not None:
        of_rows, of_seeds = _subgraphs(engine, sample, plan)
        own = np.arange(max(int(np.diff(plan.spans.seed_offsets).max()), 2))
        seed_bits = (len(own) - 1).bit_length()
        columns = _pack_all(engine, columns, [of_rows, of_rows, of_seeds], [own] * 3, seed_bits)
    if schema is not None and columns:
        assert sample.seeds.vertex_type is not None
        edge_type = move(sample.rows.edge_type, engine.xp)
        kinds = [edge_type, edge_type, move(plan.by_batch(sample.seeds.vertex_type), engine.xp)]
        type_bits = (len(schema.node_types) - 1).bit_length()
        tags = [*graph_types(schema).ends("src"), np.arange(len(schema.node_types))]
        columns = _pack_all(engine, columns, kinds, tags, type_bits)
    if not columns:
        return None
    src, dst, seeds = columns
    return Keys(src, dst, seeds, keys.id_dtype, keys.distinct, seed_bits, type_bits)


def _pack_all(
    engine: Engine, columns: list[Array], kinds: list[Array], tags: list[HostArray], bits: int
) -> list[Array]:
    """Pack every column into the narrowest dtype that holds them all; [] if none does."""
    for dtype in (np.int32, np.int64):
        packed = []
        for ids, kind, tag in zip(columns, kinds, tags, strict=True):
            if (column := engine.pack(ids, kind, tag, bits, dtype)) is None:
                break
            packed.append(column)
        else:
            return packed
    return []


def _subgraphs(engine: Engine, sample: CheckedInput, plan: Plan) -> tuple[Array, Array]:
    """Return the subgraph of each row, checked, and that of each seed: its place in its batch."""
    xp, offsets = engine.xp, plan.spans.seed_offsets
    of_rows = move(sample.subgraph, xp).astype(np.int64, copy=False)
    seeds_of_row = expand(np.diff(offsets), plan.spans.batch_rows, xp)
    if plan.position is not None:
        seeds_of_row = seeds_of_row[plan.position]
    if (bad := (of_rows < 0) | (of_rows >= seeds_of_row)).any():
        row = first_true(bad)
        raise RenumberError(
            f"Column {sample.rows.roles['disjoint']!r} has {int(of_rows[row])} at row {row}, but "
            f"that row's batch has {int(seeds_of_row[row])} seeds. The disjoint column holds the "
            "position of each row's seed among its batch's seeds, which must be given."
        )
    of_seeds = np.arange(offsets[-1]) - expand(offsets[:-1], offsets, np)
    return of_rows, move(of_seeds, xp)

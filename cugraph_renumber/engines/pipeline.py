"""One path from a checked sample to local IDs, for every engine and option."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    count_values,
    expand,
    first_true,
    move,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import Schema, graph_types, locate
from cugraph_renumber.engines.contract import Engine, Numbering, VertexTypes
from cugraph_renumber.engines.keys import Keys, make_keys
from cugraph_renumber.engines.plan import Plan, make_plan
from cugraph_renumber.engines.rerank import per_hop, relabel, rerank
from cugraph_renumber.inputs.sample import CheckedInput


@dataclass(slots=True)
class Outcome:
    """What a run found. Arrays other than the counts are the engine's."""

    plan: Plan
    src: Array  # local IDs, in input row order
    dst: Array
    seed_index: Array  # local IDs of the seeds, grouped by batch
    vertices: Array  # by batch, type and local ID
    counts: HostArray  # those of `Numbering`
    nodes_per_hop: HostArray  # (batches, vertex types, num_hops + 1)
    vertex_hop: Array | None  # only where hops are not prefixes of the map
    vertex_subgraph: Array | None  # only if disjoint


def run(engine: Engine, sample: CheckedInput, options: Options) -> Outcome:
    schema, seeds = options.schema, sample.seeds
    types = options.types.num_vertex_types
    plan = make_plan(
        engine, sample.rows, options.num_hops, len(sample.seed_ids), seeds.sizes, types
    )
    if not sample.rows.count and not len(sample.seed_ids):
        return _nothing(engine, sample, plan, options, types)
    sort_seeds = seeds.link_order == "sorted" and sample.subgraph is None
    if schema is not None:
        as_they_come = plan.position is None and options.order == "stable" and not sort_seeds
        if as_they_come and (outcome := _typed_at_once(engine, sample, plan, options, schema)):
            return outcome
        if options.types.has_ranges:
            _check_types(engine, sample, schema)
    keys = make_keys(engine, sample, plan, schema, ordered=sort_seeds or options.order == "sorted")
    numbering = _number(engine, keys, plan, options.major, sort_seeds)
    numbering, hop = rerank(engine, numbering, plan.spans, plan.position, options.order)
    if schema is None:
        vertices, nodes = numbering.vertices, per_hop(numbering.counts)[:, None]
    else:
        vertices, nodes, hop = _split_types(engine, numbering, plan, keys, types, hop)
    vertices, subgraph = keys.unpack(vertices)
    major, minor = numbering.major, numbering.minor
    if plan.position is not None:
        major = engine.gather(major, plan.position)
        minor = engine.gather(minor, plan.position)
    src, dst = (major, minor) if options.major == "src" else (minor, major)
    return Outcome(
        plan, src, dst, numbering.seeds, vertices, numbering.counts, nodes, hop, subgraph
    )


def _number(engine: Engine, keys: Keys, plan: Plan, major: str, sort_seeds: bool) -> Numbering:
    ends = (keys.src, keys.dst) if major == "src" else (keys.dst, keys.src)
    if plan.position is not None:
        ends = engine.scatter(ends[0], plan.position), engine.scatter(ends[1], plan.position)
    if not sort_seeds or not len(keys.seeds):
        return engine.number(*ends, keys.seeds, plan.spans)
    place = engine.rank_segments(keys.seeds, plan.spans.seed_offsets)
    numbering = engine.number(*ends, engine.scatter(keys.seeds, place), plan.spans)
    return numbering._replace(seeds=engine.gather(numbering.seeds, place))


def _typed_at_once(
    engine: Engine, sample: CheckedInput, plan: Plan, options: Options, schema: Schema
) -> Outcome | None:
    """Take the engine's shortcut for typed rows that need no re-ranking, if it has one."""
    if sample.subgraph is not None or not engine.numbers_by_type:
        return None
    assert sample.seeds.vertex_type is not None
    keys = make_keys(engine, sample, plan, None, ordered=False)
    by_role = slice(None, None, 1 if options.major == "src" else -1)
    major_type, minor_type = options.types.ends(options.major)
    edge_type, seed_type = move(sample.rows.edge_type, engine.xp), sample.seeds.vertex_type
    typed = VertexTypes(edge_type, plan.by_batch(seed_type), major_type, minor_type, schema)
    major, minor = (keys.src, keys.dst)[by_role]
    if (done := engine.number_by_type(major, minor, keys.seeds, plan.spans, typed)) is None:
        return None
    src, dst = (done.major, done.minor)[by_role]
    nodes = per_hop(done.counts).reshape(len(plan.batch_ids), len(schema.node_types), -1)
    vertices = keys.unpack(done.vertices)[0]
    return Outcome(plan, src, dst, done.seeds, vertices, done.counts, nodes, None, None)


def _split_types(
    engine: Engine, numbering: Numbering, plan: Plan, keys: Keys, types: int, hop: Array | None
) -> tuple[Array, HostArray, Array | None]:
    """Number each type from 0, keeping the order. Return vertices, nodes per hop, and hops."""
    xp, counts, bits = engine.xp, per_hop(numbering.counts), keys.type_bits
    wide = keys.id_dtype.itemsize == 8 or numbering.vertices.dtype.itemsize == 8
    dtype = np.int64 if wide else np.int32
    new_ids, vertices, nodes = engine.split_types(numbering.vertices, counts, types, bits, dtype)
    starts = offsets_of(counts.sum(axis=1))
    relabel(engine, numbering, plan.spans, new_ids, starts)
    if hop is not None:  # hops are not prefixes, so they are moved along and counted again
        owner = expand(np.arange(len(counts)) * types, starts, xp)
        owner += (numbering.vertices & ((1 << bits) - 1)).astype(np.int64)
        place = xp.asarray(offsets_of(nodes.sum(axis=2)))[owner] + new_ids
        cells = count_values(owner * nodes.shape[2] + hop, nodes.size)
        nodes, hop = to_host(cells).reshape(nodes.shape), engine.scatter(hop, place)
    return vertices, nodes, hop


def _check_types(engine: Engine, sample: CheckedInput, schema: Schema) -> None:
    """With global IDs, check that each vertex has the type that its row or seed says."""
    xp, roles = engine.xp, sample.rows.roles
    edge_type = move(sample.rows.edge_type, xp)
    for role, ids, types in zip(
        ("src", "dst"), (sample.src, sample.dst), graph_types(schema).ends("src"), strict=True
    ):
        ids = move(ids, xp)
        row = engine.first_mistyped(ids, edge_type, types, schema)
        if row is not None:
            triple = ":".join(schema.edge_types[int(edge_type[row])])
            where = f"Column {roles[role]!r} has vertex {int(ids[row])} at row {row}"
            raise _contradiction(where, ids[row : row + 1], f"its edge type {triple}", schema)
    stated = sample.seeds.vertex_type
    assert stated is not None
    if (wrong := locate(schema, sample.seed_ids)[0] != stated).any():
        row = first_true(wrong)
        where = f"The seeds have vertex {sample.seed_ids[row]}"
        claim = f"its vertex type {schema.node_types[stated[row]]!r}"
        raise _contradiction(where, sample.seed_ids[row : row + 1], claim, schema)


def _contradiction(where: str, vertex: Array, claim: str, schema: Schema) -> RenumberError:
    kind = int(locate(schema, vertex)[0][0])
    owner = f"type {schema.node_types[kind]!r}" if kind >= 0 else "no type"
    return RenumberError(
        f"{where}. By the schema's ID ranges it has {owner}, which contradicts {claim}. Check "
        "that src and dst are not swapped; if IDs are per type, use a schema without ranges."
    )


def _nothing(
    engine: Engine, sample: CheckedInput, plan: Plan, options: Options, types: int
) -> Outcome:
    """Return the outcome of no rows and no seeds, without a launch."""
    src, dst, seeds, hop, subgraph = (engine.xp.empty(0, dtype=np.int32) for _ in range(5))
    return Outcome(
        plan,
        src,
        dst,
        seeds,
        engine.xp.empty(0, dtype=sample.src.dtype),
        np.zeros((len(plan.batch_ids), 2 * plan.spans.num_hops + 1), np.int64),
        np.zeros((len(plan.batch_ids), types, plan.spans.num_hops + 1), np.int64),
        hop if options.order == "sources_first" else None,
        None if sample.subgraph is None else subgraph,
    )

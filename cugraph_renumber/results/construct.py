"""The ways to a result's tables: renumber a frame, index a numbering, or concatenate several."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    expand,
    module_of,
    move,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import EngineName, Options
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.engines import pick_engine, pipeline
from cugraph_renumber.engines.plan import make_plan
from cugraph_renumber.frames import Frames, read_host, read_integers
from cugraph_renumber.inputs.ids import recode
from cugraph_renumber.inputs.rows import read_rows
from cugraph_renumber.inputs.sample import CheckedInput, read_sample
from cugraph_renumber.results.checks import Layers, check_seeded
from cugraph_renumber.results.edge_columns import Form, in_form
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.results.tables import (
    EdgeFrame,
    Renumbered,
    RowIndex,
    SeedTable,
    Tables,
    VertexMap,
)


def renumber_frame(
    library: Frames,
    frame: Any,
    seeds: Any,
    options: Options,
    seed_forms: Mapping[Hashable, Form] | None = None,
    *,
    seeded: bool = False,
    layers: Layers | None = None,
) -> RenumberResult:
    """Renumber a frame that is in memory.

    For a part of a job, `seed_forms` are those of the whole job's seeds, and `seeded` says that it
    has seeds, even if this part has none. `layers` is what fits the sampler, if that is known.
    """
    tables, new_majors = number_frame(library, frame, seeds, options)
    tables.seeds.elsewhere, tables.layers = seeded, layers
    check_seeded(tables, new_majors, hops_stated=options.num_hops is not None)
    own, forms = tables.seeds, seed_forms or {}
    own.label = None if own.label is None else in_form(own.label, forms.get("label"))
    own.columns = {name: in_form(values, forms.get(name)) for name, values in own.columns.items()}
    return RenumberResult(tables)


def number_frame(
    library: Frames, frame: Any, seeds: Any, options: Options
) -> tuple[Tables, HostArray]:
    """Follow the rule on any rows. Also return the counts of new majors for `check_seeded`."""
    engine = pick_engine(options.engine, on_device=library.on_device, threads=options.threads)
    with engine.running():
        sample = read_sample(library, frame, seeds, options)
        outcome = pipeline.run(engine, sample, options)
        new_majors = outcome.counts[:, 1]
        return _tables_of(library, frame, sample, outcome, options, engine.name), new_majors


def _tables_of(
    library: Frames,
    frame: Any,
    sample: CheckedInput,
    outcome: pipeline.Outcome,
    options: Options,
    engine: EngineName,
) -> Tables:
    """Bring an engine's outcome to the side where the input lives."""
    xp, plan, seeds, roles = module_of(sample.src), outcome.plan, sample.seeds, sample.rows.roles

    def grouped(of_seeds: HostArray | None) -> HostArray | None:
        return None if of_seeds is None else np.array(plan.by_batch(of_seeds))

    src, dst = move(outcome.src, xp), move(outcome.dst, xp)
    local = {roles["src"]: src, roles["dst"]: dst}
    dtypes = {name: library.dtype(frame, name) for name in local}
    edge_type, spans = narrow_types(sample.rows.edge_type, options.schema), plan.spans
    return Tables(
        EdgeFrame(library, library.assign(frame, local), roles, dtypes, hops=options.hops),
        VertexMap(
            plan.batch_ids,
            outcome.nodes_per_hop,
            move(outcome.vertices, xp),
            sample.labels,
            _moved(outcome.vertex_hop, xp),
            _moved(outcome.vertex_subgraph, xp),
        ),
        SeedTable(
            spans.seed_offsets,
            move(outcome.seed_index, xp),
            grouped(seeds.vertex_type),
            seeds.link_order is not None,
            grouped(seeds.edge_type),
            grouped(seeds.label),
            {n: np.array(plan.by_batch(v)) for n, v in seeds.columns.items()},
        ),
        options.major,
        options.order,
        options.schema,
        engine,
        RowIndex(src, dst, edge_type, _moved(plan.position, xp), spans.row_offsets, spans.num_hops),
        check=options.check,
    )


def narrow_types(edge_type: Array | None, schema: Schema | None) -> Array | None:
    """Return a small copy of the edge type IDs, which later writes to the input cannot reach."""
    if edge_type is None or schema is None:
        return None
    return edge_type.astype(np.int8 if len(schema.edge_types) < 2**7 else np.int32)


def read_map(
    batch_ids: HostArray, nodes_per_hop: HostArray, ids: Any, hop: Any = None, subgraph: Any = None
) -> VertexMap:
    """Return a map from columns of any library. Only order="sources_first" has a `hop`."""
    (vertices,), labels = recode([ids], "The map")
    hop, subgraph = (
        None if column is None else _local_ids(column, subject)
        for column, subject in ((hop, "hop"), (subgraph, "subgraph"))
    )
    return VertexMap(batch_ids, nodes_per_hop, vertices, labels, hop, subgraph)


def index_rows(given: Renumbered, edges_per_hop: HostArray | None = None) -> Tables:
    """Index the rows, which may have any order, and check that each local ID is in its map.

    Rows that are known to be grouped, with `edges_per_hop` in each batch, need no search.
    The map and the seeds are moved to the side where the frame is.
    """
    library, frame, roles = given.edges.library, given.edges.frame, given.edges.roles
    vertex_map, hops = given.map, given.num_hops
    engine = pick_engine(None, on_device=library.on_device)
    with engine.running():
        options = Options(schema=given.schema, hops=given.edges.hops)
        if edges_per_hop is None:
            named = read_host(given.batch_ids, "The batch IDs")
            rows = read_rows(library, frame, roles, options, named)
            no_seeds = np.zeros(len(named), np.int64)
            plan = make_plan(engine, rows, hops, 0, no_seeds, vertex_map.types)
            batches = len(vertex_map.nodes_per_hop)
            if plan.batch_ids.tolist() != given.batch_ids.tolist() or batches != len(named):
                raise RenumberError(
                    "The edges and the map do not have the same, ascending batches."
                )
            position, offsets = plan.position, plan.spans.row_offsets
        else:
            others = {role: name for role, name in roles.items() if role not in ("hop", "batch_id")}
            rows = read_rows(library, frame, others, replace(options, hops=None), None)
            position, offsets = None, offsets_of(edges_per_hop)
        src, dst = (_local_ids(library.column(frame, roles[end]), end) for end in ("src", "dst"))
        xp, edge_type = module_of(src), narrow_types(rows.edge_type, given.schema)
        moved = {n: _moved(getattr(vertex_map, n), xp) for n in ("vertices", "hop", "subgraph")}
        seed_index = move(_local_ids(given.seeds.index, "The seeds' local IDs"), xp)
        tables = Tables(
            given.edges,
            replace(vertex_map, **moved),
            replace(given.seeds, index=seed_index),
            given.major,
            given.order,
            given.schema,
            given.engine,
            RowIndex(src, dst, edge_type, position, offsets, hops),
            check=given.check,
            layers=given.layers,
        )
        _check_bounds(tables)
    return tables


def _moved(array: Array | None, xp: Any) -> Array:
    return None if array is None else move(array, xp)


def _local_ids(column: Any, subject: str) -> Array:
    values = read_integers(column, subject)
    if len(values) and not 0 <= int(values.min()) <= int(values.max()) < 2**31:
        raise RenumberError(f"{subject} has values that are negative or too large for local IDs.")
    return values.astype(np.int32, copy=False)


def _check_bounds(tables: Tables) -> None:
    vertex_map, seeds = tables.map, tables.seeds
    sizes = np.diff(vertex_map.offsets)
    columns = vertex_map.vertices, vertex_map.hop, vertex_map.subgraph
    lengths = {len(column) for column in columns if column is not None}
    if (vertex_map.nodes_per_hop < 0).any() or lengths != {int(sizes.sum())}:
        raise RenumberError("The map's length does not agree with the counts of its batches.")
    for role in ("src", "dst"):
        local = getattr(tables.rows, role)
        if tables.xp is np and tables.rows.position is None and vertex_map.types == 1:
            filled = np.diff(tables.rows.batch_rows) > 0
            past = np.maximum.reduceat(local, tables.rows.batch_rows[:-1][filled]) >= sizes[filled]
        else:
            past = local >= tables.xp.asarray(sizes)[tables.owners(role)]
        if past.any():
            name = tables.edges.roles[role]
            raise RenumberError(f"Column {name!r} has a local ID past its map's end.")
    owner = seeds.owners(vertex_map.types)
    if len(owner) != len(seeds.index) or (to_host(seeds.index) >= sizes[owner]).any():
        raise RenumberError("The seeds' local IDs do not agree with the map.")


def concat_batches(parts: Sequence[Renumbered], frame: Any) -> Renumbered:
    """Concatenate results whose batch IDs may interleave. `frame` holds the rows of them all."""
    rows = parts[0].edges.library.length(frame)
    hops = common_hops([part.map.nodes_per_hop for part in parts], rows)
    parts = [part for part in parts if len(part.batch_ids)] or parts[:1]
    batch_ids, order = concat_batch_ids([part.batch_ids for part in parts])
    first = parts[0]
    return Renumbered(
        replace(first.edges, frame=frame),
        _concat_maps([part.map for part in parts], batch_ids, order, hops),
        _concat_seeds([part.seeds for part in parts], order),
        first.major,
        first.order,
        first.schema,
        first.engine,
        check=first.check,
        layers=first.layers if all(part.layers == first.layers for part in parts) else None,
    )


def concat_batch_ids(id_sets: Sequence[HostArray]) -> tuple[HostArray, HostArray]:
    """Return all the IDs in turn, and the order in which they ascend. None may be repeated."""
    id_sets = [ids for ids in id_sets if len(ids)] or id_sets[:1]
    columns, labels = recode(id_sets, "The batch IDs", sort=True)
    keys = np.concatenate(columns)
    batch_ids, order = keys if labels is None else labels[keys], np.argsort(keys, kind="stable")
    if (repeated := order[1:][keys[order[1:]] == keys[order[:-1]]]).size:
        raise RenumberError(
            f"Batch {batch_ids.item(repeated[0])!r} is in more than one partition, so it has "
            "several numberings. Renumber with ",
            Option("split_batches", "regroup"),
            ".",
        )
    return batch_ids, order


def common_hops(nodes_per_hop: Sequence[HostArray], rows: int) -> int:
    """Return the hops of the deepest of some parts, to which the others will be padded."""
    batches, types = sum(map(len, nodes_per_hop)), nodes_per_hop[0].shape[1]
    hops = {counts.shape[2] - 1 for counts in nodes_per_hop}
    limits.check_counts(batches, max(hops), types)
    if len(hops) > 1:  # so `num_hops` was not given
        limits.check_largest_hop(batches, max(hops), types, rows)
    return max(hops)


def pad_hops(counts: HostArray, length: int) -> HostArray:
    """Return per-hop counts with their last axis filled up with zeros."""
    return np.pad(counts, [(0, 0)] * (counts.ndim - 1) + [(0, length - counts.shape[-1])])


def _concat_maps(
    maps: Sequence[VertexMap], batch_ids: HostArray, order: HostArray, hops: int
) -> VertexMap:
    nodes = np.concatenate([pad_hops(each.nodes_per_hop, hops + 1) for each in maps])
    limits.check_map(int(nodes.sum()))
    maps = [each for each in maps if len(each.vertices)] or maps[:1]
    keys = [each.vertices if each.labels is None else each.labels for each in maps]
    columns, labels = recode(keys, "The map")
    xp = module_of(columns[0])
    rows = _regrouping(nodes.sum(axis=(1, 2)), order, xp)

    def joined(arrays: list[Array | None]) -> Array:
        if arrays[0] is None:
            return None
        return xp.concatenate([move(array, xp) for array in arrays])[rows]

    vertices = [
        column if each.labels is None else column[move(each.vertices, xp)]
        for column, each in zip(columns, maps, strict=True)
    ]
    hop, subgraph = joined([each.hop for each in maps]), joined([each.subgraph for each in maps])
    return VertexMap(batch_ids[order], nodes[order], joined(vertices), labels, hop, subgraph)


def _concat_seeds(tables: list[SeedTable], order: HostArray) -> SeedTable:
    sizes = np.concatenate([np.diff(table.offsets) for table in tables])
    rows = _regrouping(sizes, order, np)
    seeded = [table for table in tables if len(table.index)] or tables

    def joined(arrays: list[HostArray | None]) -> Any:
        present = [array for array in arrays if array is not None]
        return np.concatenate(present)[rows] if present else None

    xp = module_of(seeded[0].index)
    index = xp.concatenate([move(table.index, xp) for table in seeded])
    return SeedTable(
        offsets_of(sizes[order]),
        index if isinstance(rows, slice) else index[xp.asarray(rows)],
        joined([table.vertex_type for table in seeded]),
        any(table.links for table in tables),
        joined([table.edge_type for table in seeded]),
        joined([table.label for table in seeded]),
        {name: joined([t.columns.get(name) for t in seeded]) for name in seeded[0].columns},
        any(table.elsewhere for table in tables),
    )


def _regrouping(sizes: HostArray, order: HostArray, xp: Any) -> slice | Array:
    """Return the rows to take so that runs of these sizes come in `order`."""
    if (order[1:] > order[:-1]).all():
        return slice(None)
    offsets = offsets_of(sizes[order])
    shift = offsets_of(sizes)[order] - offsets[:-1]
    return expand(shift, offsets, xp) + xp.arange(int(offsets[-1]), dtype=np.int64)

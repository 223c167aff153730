"""A result from a numbering that already exists: one that was stored, computed apart or imported.

`take_apart` and `assemble` are inverses. Parts of different batches can be concatenated, and the
parts of some batches can be picked out, without any change to their values.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, module_of, move, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.engines import pick_engine
from cugraph_renumber.engines.plan import make_plan
from cugraph_renumber.frames import Frames, read_host, read_integers, read_values
from cugraph_renumber.inputs.columns import Roles
from cugraph_renumber.inputs.ids import unify
from cugraph_renumber.inputs.sample import read_rows
from cugraph_renumber.results.building import narrow_types
from cugraph_renumber.results.renumber_map import vertex_hops
from cugraph_renumber.results.tables import SeedTable, Tables


@dataclass
class Parts:
    """Batches ascend by ID in everything but `frame`, whose rows may have any order."""

    library: Frames
    frame: Any  # the edges, with local IDs
    roles: Roles
    dtypes: dict[Hashable, Any]
    major: str
    order: str
    schema: Schema | None
    batch_ids: HostArray
    nodes_per_hop: HostArray  # (batches, vertex types, num_hops + 1)
    vertices: Any  # a column of original IDs, by batch, type and local ID
    vertex_hop: Any  # a column; only read if order is "sources_first"
    vertex_subgraph: Any  # a column, or None
    seeds: SeedTable  # its index may be on either side


def take_apart(tables: Tables) -> Parts:
    return Parts(
        tables.library,
        tables.frame,
        tables.roles,
        tables.dtypes,
        tables.major,
        tables.order,
        tables.schema,
        tables.batch_ids,
        tables.nodes_per_hop,
        tables.decode(tables.vertices),
        vertex_hops(tables),
        tables.vertex_subgraph,
        tables.seeds,
    )


def assemble(parts: Parts, engine_name: str | None = None) -> Tables:
    """Index the parts, and check that every local ID is inside its batch's map."""
    library, frame, roles = parts.library, parts.frame, parts.roles
    batches, types, hops = parts.nodes_per_hop.shape
    engine = pick_engine(None, on_device=library.on_device)
    with engine.running():
        named = read_host(parts.batch_ids, "The batch IDs")
        rows = read_rows(library, frame, roles, Options(schema=parts.schema), named)
        plan = make_plan(engine, rows, hops - 1, 0, np.zeros(len(named), np.int64), types)
        if plan.batch_ids.tolist() != parts.batch_ids.tolist() or batches != len(named):
            raise RenumberError("The edges and the map do not have the same, ascending batches.")
        src, dst = (_local_ids(library.column(frame, roles[end]), end) for end in ("src", "dst"))
        xp = module_of(src)
        (vertices,), labels = unify([read_values(parts.vertices, "The map")], [""], leading=1)

        def small(column: Any, subject: str) -> Array | None:
            return None if column is None else move(_local_ids(column, subject), xp)

        tables = Tables(
            library=library,
            frame=frame,
            roles=roles,
            dtypes=parts.dtypes,
            major=parts.major,
            order=parts.order,
            schema=parts.schema,
            engine=engine_name,
            num_hops=hops - 1,
            batch_ids=parts.batch_ids,
            src=src,
            dst=dst,
            edge_type=narrow_types(rows.edge_type, parts.schema),
            position=plan.position,
            row_offsets=plan.spans.row_offsets,
            vertices=move(vertices, xp),
            labels=labels,
            nodes_per_hop=parts.nodes_per_hop,
            vertex_hop=small(parts.vertex_hop if parts.order == "sources_first" else None, "hop"),
            vertex_subgraph=small(parts.vertex_subgraph, "subgraph"),
            seeds=replace(parts.seeds, index=small(parts.seeds.index, "The seeds' local IDs")),
        )
        _check_bounds(tables)
    return tables


def _local_ids(column: Any, subject: str) -> Array:
    values = read_integers(column, subject)
    if len(values) and not 0 <= int(values.min()) <= int(values.max()) < 2**31:
        raise RenumberError(f"{subject} has values that are negative or too large for local IDs.")
    return values.astype(np.int32, copy=False)


def _check_bounds(tables: Tables) -> None:
    xp, seeds, types = tables.xp, tables.seeds, tables.vertex_types
    sizes = tables.nodes_per_hop.sum(axis=2).ravel()
    lengths = {
        len(a)
        for a in (tables.vertices, tables.vertex_hop, tables.vertex_subgraph)
        if a is not None
    }
    if (tables.nodes_per_hop < 0).any() or lengths != {int(sizes.sum())}:
        raise RenumberError("The map's length does not agree with the counts of its batches.")
    for role in ("src", "dst"):
        if (getattr(tables, role) >= xp.asarray(sizes)[tables.owners(role)]).any():
            raise RenumberError(f"Column {tables.roles[role]!r} has a local ID past its map's end.")
    owner = expand(np.arange(len(tables.batch_ids)) * types, seeds.offsets, np)
    if seeds.vertex_type is not None:
        owner += seeds.vertex_type
    if len(owner) != len(seeds.index) or (to_host(seeds.index) >= sizes[owner]).any():
        raise RenumberError("The seeds' local IDs do not agree with the map.")

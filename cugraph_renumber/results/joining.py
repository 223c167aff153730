"""One numbering from several, each of which has batches of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import Array, HostArray, expand, module_of, move, offsets_of
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import read_integers, read_values, take_labels
from cugraph_renumber.inputs.ids import unify
from cugraph_renumber.results.assembling import Parts
from cugraph_renumber.results.tables import SeedTable


def join_parts(parts: Sequence[Parts], frame: Any, num_hops: int | None = None) -> Parts:
    """Join parts whose batch IDs may interleave. `frame` holds the rows of them all."""
    hops = max(num_hops or 1, *(part.nodes_per_hop.shape[2] - 1 for part in parts))
    parts = [part for part in parts if len(part.batch_ids)] or parts[:1]
    batch_ids, order = join_batch_ids([part.batch_ids for part in parts])
    limits.check_counts(len(batch_ids), hops, parts[0].nodes_per_hop.shape[1])
    nodes = np.concatenate([pad_hops(part.nodes_per_hop, hops + 1) for part in parts])
    limits.check_map(int(nodes.sum()))
    vertices, labels = _join_ids([part.vertices for part in parts], "The map")
    rows = _regrouping(nodes.sum(axis=(1, 2)), order, module_of(vertices))

    def per_vertex(columns: list[Any]) -> Array | None:
        if any(column is None for column in columns):
            return None
        xp = module_of(vertices)
        return xp.concatenate([move(read_integers(c, "The map"), xp) for c in columns])[rows]

    has_hops = parts[0].order == "sources_first"
    return replace(
        parts[0],
        frame=frame,
        batch_ids=batch_ids[order],
        nodes_per_hop=nodes[order],
        vertices=vertices[rows] if labels is None else take_labels(labels, vertices[rows]),
        vertex_hop=per_vertex([part.vertex_hop for part in parts]) if has_hops else None,
        vertex_subgraph=per_vertex([part.vertex_subgraph for part in parts]),
        seeds=_join_seeds([part.seeds for part in parts], order),
    )


def join_batch_ids(id_sets: Sequence[HostArray]) -> tuple[HostArray, HostArray]:
    """Return all the IDs in turn, and the order in which they ascend. None may be repeated."""
    keys, labels = _join_ids(id_sets, "The batch IDs", sort=True)
    batch_ids, order = keys if labels is None else labels[keys], np.argsort(keys, kind="stable")
    if (repeated := order[1:][keys[order[1:]] == keys[order[:-1]]]).size:
        raise RenumberError(
            f"Batch {batch_ids.item(repeated[0])!r} is in more than one partition, so it has "
            "several numberings. Renumber with split_batches='regroup'."
        )
    return batch_ids, order


def pad_hops(counts: HostArray, length: int) -> HostArray:
    """Return per-hop counts with their last axis filled up with zeros."""
    return np.pad(counts, [(0, 0)] * (counts.ndim - 1) + [(0, length - counts.shape[-1])])


def _join_ids(columns: Sequence[Any], subject: str, sort: bool = False) -> tuple[Array, Any]:
    values = [read_values(column, subject) for column in columns]
    values = [each for each in values if len(each)] or values[:1]
    names = [f"{subject} of one partition"] * len(values)
    arrays, labels = unify(values, names, leading=len(values), sort=sort)
    return module_of(arrays[0]).concatenate(arrays), labels


def _regrouping(sizes: HostArray, order: HostArray, xp: Any) -> slice | Array:
    """Return the rows to take so that runs of these sizes come in `order`."""
    if (order[1:] > order[:-1]).all():
        return slice(None)
    offsets = offsets_of(sizes[order])
    shift = offsets_of(sizes)[order] - offsets[:-1]
    return expand(shift, offsets, xp) + xp.arange(int(offsets[-1]), dtype=np.int64)


def _join_seeds(tables: list[SeedTable], order: HostArray) -> SeedTable:
    sizes = np.concatenate([np.diff(table.offsets) for table in tables])
    rows = _regrouping(sizes, order, np)
    seeded = [table for table in tables if len(table.index)] or tables

    def joined(name: str) -> HostArray | None:
        arrays = [array for table in seeded if (array := getattr(table, name)) is not None]
        return np.concatenate(arrays)[rows] if arrays else None

    xp = module_of(seeded[0].index)
    index = xp.concatenate([move(table.index, xp) for table in seeded])
    return SeedTable(
        offsets_of(sizes[order]),
        index if isinstance(rows, slice) else index[xp.asarray(rows)],
        joined("vertex_type"),
        any(table.links for table in tables),
        joined("edge_type"),
        joined("label"),
    )

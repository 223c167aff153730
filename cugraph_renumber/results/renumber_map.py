"""The renumber map as columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, offsets_of
from cugraph_renumber.frames import take_labels
from cugraph_renumber.results.tables import Tables


def map_columns(tables: Tables) -> dict[str, Any]:
    """Return `batch_id`, (`vertex_type`,) `local_id`, `vertex`, `hop` (and `subgraph`).

    Each is a new array: users edit frames in place, and that must not reach the batches.
    """
    xp, types, offsets = tables.xp, tables.vertex_types, tables.vertex_offsets
    columns = {"batch_id": repeat_values(tables.batch_ids, offsets[::types], xp)}
    if tables.schema is not None:
        names = tables.schema.node_types
        columns["vertex_type"] = tables.library.categorical(vertex_type_ids(tables), names)
    columns["local_id"] = xp.arange(len(tables.vertices), dtype=np.int32)
    columns["local_id"] -= expand(offsets[:-1].astype(np.int32), offsets, xp)
    columns["vertex"] = tables.decode(tables.vertices.copy())
    columns["hop"] = vertex_hops(tables) if tables.vertex_hop is None else tables.vertex_hop.copy()
    if tables.vertex_subgraph is not None:
        columns["subgraph"] = tables.vertex_subgraph.copy()
    return columns


def vertex_type_ids(tables: Tables) -> Array:
    ids = np.tile(np.arange(tables.vertex_types, dtype=np.int32), len(tables.batch_ids))
    return expand(ids, tables.vertex_offsets, tables.xp)


def vertex_hops(tables: Tables) -> Array:
    if tables.vertex_hop is not None:
        return tables.vertex_hop
    batches, types, hops = tables.nodes_per_hop.shape
    each = np.tile(np.arange(hops, dtype=np.int32), batches * types)
    return expand(each, offsets_of(tables.nodes_per_hop), tables.xp)


def repeat_values(values: HostArray, offsets: HostArray, xp: Any) -> Any:
    """Like `expand`, but `values` may be strings, which become a cuDF Series on the device."""
    if xp is np or values.dtype != object:
        return expand(values, offsets, xp)
    return take_labels(values, expand(np.arange(len(values)), offsets, xp))

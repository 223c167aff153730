"""The rows of a feature table that a batch's vertices pick."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import module_of, move
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.frames import index_names, is_torch
from cugraph_renumber.interop.tensors import as_array, as_tensor
from cugraph_renumber.results.edge_columns import is_numeric


def gather_by_type(table: Any, name: str, vertices: list[Any], schema: Schema | None) -> list[Any]:
    """Gather for each vertex type, with None for a type that has no table.

    A dict has a table for each type, indexed by per-type ID. One table is indexed by original ID.
    """
    if table is None:
        return [None] * len(vertices)
    if not isinstance(table, Mapping):
        if schema is not None and schema.node_ranges is None and len(vertices) > 1:
            raise RenumberError(
                f"Vertex IDs are per type, so {name} must be a dict keyed by vertex type, with "
                f"some of {list(schema.node_types)}."
            )
        return [_gather(table, name, ids) for ids in vertices]
    if schema is None:
        raise RenumberError(f"{name} is a dict, but the graph has no schema; pass one tensor.")
    gathered = [None] * len(vertices)
    for type_name, own in table.items():
        kind = schema.node_type_id(type_name)
        ids = vertices[kind] if schema.node_ranges is None else schema.resolve(vertices[kind])[1]
        if own is not None:
            gathered[kind] = _gather(own, f"{name}[{type_name!r}]", ids)
    return gathered


def _gather(table: Any, subject: str, ids: Any) -> Any:
    """Gather where the table lives, so that only the IDs ever cross between host and device."""
    if index_names(table) or not getattr(table, "shape", None):
        raise RenumberError(
            f"{subject} must be a tensor or an array in which row i belongs to vertex i, not "
            f"{type(table).__name__}. Order it by vertex ID and convert it."
        )
    if not len(ids):
        ids = np.empty(0, np.int64)
    elif not is_numeric(ids):
        raise RenumberError(
            f"Vertex IDs are strings, which cannot index {subject}. Leave it out, and look the "
            "features up by data.n_id."
        )
    else:
        for extreme in (int(ids.min()), int(ids.max())):
            if not 0 <= extreme < table.shape[0]:
                raise RenumberError(
                    f"{subject} has {table.shape[0]:,} rows, but the batch needs row {extreme:,}. "
                    "Pass the whole graph's table, with a row for each vertex ID."
                )
    if is_torch(table):
        return table.index_select(0, as_tensor(ids, dtype=np.int64).to(table.device))
    table = as_array(table, subject)
    return as_tensor(table[move(ids, module_of(table))], subject, copy=False)

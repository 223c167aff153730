"""IDs and columns as PyG and DGL hold them: tensors where they can be, on the side they are on."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, as_tensor, is_numeric, move
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.frames import Coded, read_values
from cugraph_renumber.results.tables import Tables

Attributes = dict[str, Any]


def framework_ids(tables: Tables, vertices: Any) -> Any:
    """Return original IDs as int64, and per type. Those that are no integers are left alone."""
    if not is_numeric(vertices):
        return vertices
    if tables.schema is not None and tables.types.has_ranges:
        vertices = tables.schema.resolve(vertices)[1]
    return as_tensor(vertices, "A vertex ID", np.int64)


def edge_attributes(
    tables: Tables, kind: int, columns: Mapping[Hashable, Array], id_key: str
) -> Attributes:
    """Return one edge type's columns, with the edge IDs under `id_key`."""
    attributes = {}
    for name, array in columns.items():
        subject, key, dtype = f"Column {name!r}", str(name), None
        if name == tables.columns.id_name:
            if tables.columns.lacks_ids(kind):
                continue
            key, array, dtype = id_key, _edge_ids(array, subject), np.int64
        if key in attributes:
            raise name_taken(key, "edges")
        attributes[key] = as_tensor(array, subject, dtype) if is_numeric(array) else array.copy()
    return attributes


def seed_attribute(tables: Tables, name: Hashable, values: HostArray) -> Any:
    if not is_numeric(values):
        return values.copy()
    return as_tensor(move(values, tables.xp), f"Column {name!r} of the seeds")


def name_taken(key: str, owner: str) -> RenumberError:
    return RenumberError(
        f"Column {key!r} of the {owner} has a name that the export uses. Rename or drop it."
    )


def _edge_ids(array: Array, subject: str) -> Array:
    """Return integers, or else IDs of another kind as they are."""
    if array.dtype.kind in "iu" or not len(array):
        return array
    try:
        values = read_values(array, f"{subject} of this batch")
    except RenumberError as error:
        no_ids = Option("columns", {"edge_id": None})
        raise RenumberError(*error.parts, " If it holds no IDs, pass ", no_ids, ".") from None
    return array if isinstance(values, Coded) else values

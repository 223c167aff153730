"""Arrays, IDs and edge columns as torch tensors, on the side where they already are."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cugraph_renumber.core.arrays import Array, device_tensor, module_of, on_device
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import Coded, read_numbers, read_values
from cugraph_renumber.results.edge_columns import is_numeric
from cugraph_renumber.results.tables import Tables


def as_array(value: Any, subject: str) -> Array:
    """View a tensor, an array or a column of numbers in NumPy or CuPy."""
    array = read_numbers(value)
    if array is None:
        raise RenumberError(f"{subject} must hold numbers; convert it to an array or a tensor.")
    return array


def as_tensor(array: Array, subject: str = "An array", dtype: Any = None, copy: bool = True) -> Any:
    """Return a tensor that a model may write to, so skip the `copy` only for a fresh array."""
    import torch

    if array.dtype.kind == "u" and array.dtype.itemsize > 1:  # torch can do little with these
        if array.dtype.itemsize == 8 and array.size and int(array.max()) >= 2**63:
            raise RenumberError(
                f"{subject} has the value {int(array.max())}, which does not fit torch's int64. "
                "View the column as int64 before renumbering."
            )
        dtype = np.int64
    array = array.astype(dtype or array.dtype.newbyteorder("="), order="C", copy=copy)
    return device_tensor(array) if on_device(array) else torch.from_numpy(array)


def framework_ids(tables: Tables, vertices: Any) -> Any:
    """Return original IDs as PyG and DGL have them: int64, and per type. Strings are left alone."""
    if not len(vertices):
        return as_tensor(tables.xp.empty(0, dtype=np.int64))
    if not is_numeric(vertices):
        return vertices
    if tables.schema is not None and tables.schema.node_ranges is not None:
        vertices = tables.schema.resolve(vertices)[1]
    return as_tensor(vertices, "A vertex ID", np.int64)


def edge_attributes(
    tables: Tables, columns: Mapping[Hashable, Array], id_key: str
) -> dict[str, Any]:
    """Return edge columns as tensors where they can be, with the edge IDs under `id_key`."""
    attributes = {}
    for name, array in columns.items():
        subject, key, dtype = f"Column {name!r}", str(name), None
        if name == tables.edges.roles.get("edge_id"):
            key, array, dtype = id_key, _edge_ids(array, subject), np.int64
            if array is None:
                continue
        if key in attributes:
            raise name_taken(key)
        attributes[key] = as_tensor(array, subject, dtype) if is_numeric(array) else array.copy()
    return attributes


def name_taken(key: str) -> RenumberError:
    return RenumberError(f"The edge column {key!r} has a name that the export uses. Rename it.")


def _edge_ids(array: Array, subject: str) -> Array | None:
    """Return integer or string IDs, or None for the all-null column of a graph without any."""
    if array.dtype.kind in "iu":
        return array
    missing = module_of(array).isnan(array) if on_device(array) else pd.isna(array)
    if len(array) and missing.all():
        return None
    try:
        values = read_values(array, f"{subject} of this batch")
    except RenumberError as error:
        raise RenumberError(
            f"{error} If it holds no IDs, pass columns={{'edge_id': None}}."
        ) from None
    return array if isinstance(values, Coded) else values

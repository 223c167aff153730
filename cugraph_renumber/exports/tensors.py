"""Arrays, IDs and edge columns as torch tensors, on the side where they already are."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from cugraph_renumber.arrays import Array, device_module, module_of, on_device
from cugraph_renumber.errors import RenumberError
from cugraph_renumber.inputs.values import package_of, read_values
from cugraph_renumber.results.tables import Tables


def is_numeric(array: Any) -> bool:
    """Say whether a tensor can hold the array: it cannot hold strings or dates."""
    return package_of(array) != "cudf" and array.dtype.kind in "biufc"


def as_array(value: Any, what: str) -> Array:
    """View a tensor, an array or a column of numbers in NumPy or CuPy."""
    package = package_of(value)
    if package == "torch":
        return (
            device_module().from_dlpack(value.detach()) if value.is_cuda else value.detach().numpy()
        )
    if package == "cudf":
        from cugraph_renumber.inputs.frames import cudf_frames

        array = cudf_frames.read_numbers(value)
    elif hasattr(value, "__cuda_array_interface__"):
        array = device_module().asarray(value)
    else:
        array = np.asarray(value)
    if array is None or not is_numeric(array):
        raise RenumberError(f"{what} must hold numbers; convert it to an array or a tensor.")
    return array


def as_tensor(array: Array, what: str = "An array", dtype: Any = None) -> Any:
    """Return a tensor with memory of its own, so that a model may write to it."""
    if array.dtype.kind == "u" and array.dtype.itemsize > 1:  # torch can do little with these
        if array.dtype.itemsize == 8 and array.size and int(array.max()) >= 2**63:
            raise RenumberError(
                f"{what} has the value {int(array.max())}, which does not fit torch's int64. "
                "View the column as int64 before renumbering."
            )
        dtype = np.int64
    return hand_over(array.astype(dtype or array.dtype.newbyteorder("="), order="C"))


def hand_over(array: Array) -> Any:
    """Return a tensor over an array that nothing else uses. Device arrays cross by DLPack."""
    import torch

    return torch.from_dlpack(array) if on_device(array) else torch.from_numpy(array)


def framework_ids(tables: Tables, vertices: Any) -> Any:
    """Return original IDs as PyG and DGL have them: int64, and per type. Strings are left alone."""
    if not len(vertices):
        return hand_over(tables.xp.empty(0, dtype=np.int64))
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
        what, key = f"Column {name!r}", str(name)
        if name == tables.roles.get("edge_id"):
            key, array = id_key, _edge_ids(array, what)
            if array is None:
                continue
        if key in attributes:
            raise name_taken(key)
        attributes[key] = as_tensor(array, what) if is_numeric(array) else array.copy()
    return attributes


def name_taken(key: str) -> RenumberError:
    return RenumberError(f"The edge column {key!r} has a name that the export uses. Rename it.")


def _edge_ids(array: Array, what: str) -> Array | None:
    """Return integer or string IDs, or None for the all-null column of a graph without any."""
    if array.dtype.kind not in "iu":
        if on_device(array):
            missing = module_of(array).isnan(array)
        else:
            import pandas as pd

            missing = pd.isna(array)
        if len(array) and missing.all():
            return None
        values = read_values(array, f"{what}, in this batch,")
        array = values if hasattr(values, "dtype") else array
    return (
        array.astype(np.int64, copy=False)
        if array.dtype.kind == "i" or array.dtype == np.uint8
        else array
    )

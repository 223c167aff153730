"""A saved graph's features and frames of edges: their entries in the manifest, and back."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from cugraph_renumber.core.arrays import Array, HostArray, is_numeric, module_of, move, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import is_torch, read_numbers, view_tensor
from cugraph_renumber.frames.host_forms import HostForm, form_named, form_of
from cugraph_renumber.interop.gathering import Reordered, is_scipy_sparse
from cugraph_renumber.sampling.edge_frames import EdgeFrame, ObjectColumn
from cugraph_renumber.sampling.graph_files import FileReader, FileWriter
from cugraph_renumber.store import dtypes
from cugraph_renumber.store.layouts import CODECS, Categories, Column, decode_name, encode_name

Entry = dict[str, Any]
_TABLE = "edges"  # what the store's codecs key a frame's categories by
_PARTS = ("offsets", "columns", "values")  # of a sparse matrix, in CSR


def save_table(files: FileWriter, stem: str, table: Any, count: int) -> Entry:
    """Write the first `count` rows of anything that `take_rows` takes."""
    order = table.rows if isinstance(table, Reordered) else None
    table = table.table if isinstance(table, Reordered) else table
    if is_scipy_sparse(table) or (is_torch(table) and "sparse" in str(table.layout)):
        return _save_sparse(files, stem, table, np.arange(count) if order is None else order)
    if not is_torch(table) and not is_numeric(table):
        values = dtypes.encode_numpy(table[:count])
        path = files.table(stem, pa.table({"values": values.values}))
        return {"kind": "objects", "file": path, "dtype": values.spec}
    dense, entry = _in_numpy_dtype(table)

    def read(start: int, stop: int) -> HostArray:
        if is_torch(dense):
            rows = slice(start, stop) if order is None else order[start:stop].tolist()
            return view_tensor(dense.detach()[rows].cpu(), "A table")
        picked = slice(start, stop) if order is None else move(order[start:stop], module_of(dense))
        return to_host(dense[picked])

    return {"kind": "array", "file": files.rows(stem, count, read), **entry}


def open_table(files: FileReader, entry: Entry) -> Any:
    """Undo `save_table`."""
    if entry["kind"] == "objects":
        return MappedObjects(files.table(entry["file"])["values"], entry["dtype"])
    if entry["kind"] == "array":
        array = files.array(entry["file"])
        return _tensor_over(array, entry["torch_dtype"]) if "torch_dtype" in entry else array
    offsets, columns, values = (files.array(entry[part]) for part in _PARTS)
    if entry["library"] == "scipy":
        import scipy.sparse

        return scipy.sparse.csr_array((values, columns, offsets), tuple(entry["shape"]))
    import torch

    tensors = *map(_tensor_over, (offsets, columns)), _tensor_over(values, entry.get("torch_dtype"))
    matrix = torch.sparse_csr_tensor(*tensors, entry["shape"], check_invariants=False)
    return matrix.to_sparse(layout=getattr(torch, entry["layout"]))


def _save_sparse(files: FileWriter, stem: str, table: Any, rows: HostArray) -> Entry:
    entry: Entry = {"kind": "sparse", "shape": [len(rows), *table.shape[1:]]}
    if is_scipy_sparse(table):
        matrix = table.tocsr()[rows]
        parts, entry["library"] = [matrix.indptr, matrix.indices, matrix.data], "scipy"
    else:
        import torch

        layout = str(table.layout).removeprefix("torch.")
        if table.ndim != 2 or table.dense_dim() or layout[-3:] not in ("coo", "csr", "csc"):
            raise RenumberError("Only sparse matrices in COO, CSR or CSC can be saved.")
        taken = table.detach().cpu().to_sparse_coo().index_select(0, torch.tensor(rows))
        matrix = taken.to_sparse_csr()
        values, of_values = _in_numpy_dtype(matrix.values())
        parts = [read_numbers(t) for t in (matrix.crow_indices(), matrix.col_indices(), values)]
        entry |= {"library": "torch", "layout": layout, **of_values}
    return entry | {n: files.array(f"{stem}_{n}", a) for n, a in zip(_PARTS, parts, strict=True)}


def _in_numpy_dtype(table: Any) -> tuple[Any, Entry]:
    """NumPy has no bfloat16 and no 8-bit floats, so those are kept as integers of their size."""
    name = str(table.dtype).removeprefix("torch.")
    if not is_torch(table) or not name.startswith(("bfloat", "float8")):
        return table, {}
    import torch

    raw = torch.int16 if table.element_size() == 2 else torch.uint8
    return table.detach().view(raw), {"torch_dtype": name}


def _tensor_over(array: HostArray, dtype: str | None = None) -> Any:
    import torch

    with warnings.catch_warnings(action="ignore"):  # the map is read-only, and is only read
        tensor = torch.from_numpy(array)
    return tensor if dtype is None else tensor.view(getattr(torch, dtype))


@dataclass(eq=False)
class MappedObjects:
    """A PyG graph's attribute that is no numbers."""

    values: pa.ChunkedArray
    spec: dtypes.Spec

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: HostArray) -> HostArray:
        return dtypes.decode_numpy(self.values.take(rows), self.spec)


@dataclass(eq=False)
class MappedFrame(EdgeFrame):
    """Its columns stay in Arrow, and only rows that are taken return to the user's library.

    `frame` has the names and dtypes, and no rows.
    """

    form: HostForm = field(kw_only=True)
    data: pa.Table = field(kw_only=True)
    layout: list[Column] = field(kw_only=True)
    categories: Categories = field(kw_only=True)

    def take(self, rows: Array, names: Sequence[Hashable] | None = None) -> Any:
        layout = [c for c in self.layout if names is None or decode_name(c["name"]) in names]
        data = dtypes.take_rows(self.data.select([c["field"] for c in layout]), to_host(rows))
        frame = CODECS[self.form.container].decode(data, layout, self.categories, _TABLE)
        return self.form.to_user(frame, False)[1]


def save_frame(files: FileWriter, stem: str, edges: EdgeFrame, count: int, whole: bool) -> Entry:
    """Write a frame's columns and tables. Unless it is needed `whole`, its ends are left out."""
    form, names = form_of(edges.library), edges.names if whole else edges.carried
    roles = {role: encode_name(name) for role, name in edges.roles.items()}
    entry: Entry = {"rows": count, "library": form.name, "roles": roles, "tables": []}
    entry |= {"time": encode_name(edges.time), "columns": None}
    plain = {}
    if names:
        data, layout, categories = _encode(edges, form, names)
        entry["columns"] = {"file": files.table(stem, data), "layout": layout}
        entry["columns"]["categories"] = {
            key: files.table(f"{stem}_categories_{number}", pa.table({"values": values}))
            for number, (key, values) in enumerate(categories.items())
        }
        plain = {decode_name(c["name"]): c["field"] for c in layout if _is_plain(data[c["field"]])}
    for number, (name, table) in enumerate(edges.read_tables().items()):
        if isinstance(table, ObjectColumn):
            described: Entry = {"kind": "cells", "form": table.form}
        elif name in plain and _numbers(data[plain[name]][:0]).dtype == table.dtype:
            described = {"kind": "column", "field": plain[name]}
        else:
            described = save_table(files, f"{stem}_column_{number}", table, count)
        entry["tables"].append({"name": encode_name(name), **described})
    return entry


def open_frame(files: FileReader, entry: Entry) -> EdgeFrame:
    """Undo `save_frame`."""
    form, columns = form_named(entry["library"]), entry["columns"]
    roles = {role: decode_name(name) for role, name in entry["roles"].items()}
    edges = EdgeFrame(library_named(entry["library"]), None, roles, decode_name(entry["time"]))
    if columns is not None:
        data = files.table(columns["file"])
        categories = {
            key: dtypes.whole(files.table(path)["values"])
            for key, path in columns["categories"].items()
        }
        edges = MappedFrame(
            **vars(edges), form=form, data=data, layout=columns["layout"], categories=categories
        )
        edges.frame = edges.take(np.empty(0, np.int64))
    edges.tables = {}
    for described in entry["tables"]:
        name = decode_name(described["name"])
        if described["kind"] == "cells":
            edges.tables[name] = ObjectColumn(edges, name, described["form"], entry["rows"])
        elif described["kind"] == "column":
            edges.tables[name] = _numbers(data[described["field"]])
        else:
            edges.tables[name] = open_table(files, described)
    return edges


def library_named(name: str) -> Any:
    """Return the library that a host form goes back to, as far as it is installed."""
    form = form_named(name)
    return form.to_user(form.frames.build({"src": np.empty(0, np.int64)}), False)[0]


def _encode(
    edges: EdgeFrame, form: HostForm, names: Sequence[Hashable]
) -> tuple[pa.Table, list[Column], Categories]:
    if isinstance(edges, MappedFrame):
        return edges.data, edges.layout, edges.categories
    frame = form.from_user(edges.library, edges.library.select(edges.frame, names))
    arrays, layout, categories = CODECS[form.container].encode(frame, _TABLE)
    return pa.table(arrays), layout, categories


def _is_plain(column: pa.ChunkedArray) -> bool:
    """Say whether the bytes of a column are those of its table."""
    kind = column.type
    nanoseconds = pa.types.is_timestamp(kind) and kind.unit == "ns"
    numbers = pa.types.is_integer(kind) or pa.types.is_floating(kind) or nanoseconds
    return numbers and not column.null_count


def _numbers(column: pa.ChunkedArray) -> HostArray:
    array = dtypes.whole(column).to_numpy()
    return array.view(np.int64) if array.dtype.kind == "M" else array

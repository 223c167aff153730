"""Edges compressed by major."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    as_tensor,
    count_values,
    device_module,
    expand,
    module_of,
    move,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import EdgeType
from cugraph_renumber.frames import Frames, is_torch, keep, library_of_arrays, read_numbers
from cugraph_renumber.results.checks import check_prefixes
from cugraph_renumber.results.messages import Targets, split_messages
from cugraph_renumber.results.rows_by_type import check_layer_sizes, majors_and_minors, split_rows
from cugraph_renumber.results.tables import Tables

if TYPE_CHECKING:
    import cupyx.scipy.sparse
    import scipy.sparse
    import torch


class CSR:
    """Sparse matrices with a row for each major and a column for each minor, stored end to end.

    There is one part for each batch or, with `per_hop`, for each batch and hop; `csr[k]` is part k
    alone, where k is `batch * num_hops + hop` with `per_hop`. Row r has the minors
    `indices[indptr[r]:indptr[r + 1]]`. Repeated edges are kept.
    """

    __module__ = "cugraph_renumber"
    __slots__ = ("_arrays", "_entry_offsets", "_library", "_offsets", "_rows", "_shapes")

    def __init__(
        self,
        library: Frames,
        arrays: dict[str, Array],
        offsets: HostArray,
        entry_offsets: HostArray,
        shapes: HostArray,
        rows: int,
    ) -> None:
        self._library, self._arrays, self._shapes = library, arrays, shapes
        self._offsets, self._entry_offsets = offsets, entry_offsets
        self._rows = rows  # of the frame that `permutation` points into

    @property
    def indptr(self) -> Any:
        """Where each row starts in `indices`, and the end; one running array over all parts."""
        return self._library.public_array(self._arrays["indptr"])

    @property
    def indices(self) -> Any:
        """The local IDs of the minors."""
        return self._library.public_array(self._arrays["indices"])

    @property
    def permutation(self) -> Any:
        """The position of each entry in `batch.edges`, or in `result.edges` after `result.csr`."""
        return self._library.public_array(self._arrays["permutation"])

    @property
    def majors(self) -> Any:
        """If doubly compressed, the local ID that each row stands for; else None."""
        majors = self._arrays.get("majors")
        return None if majors is None else self._library.public_array(majors)

    @property
    def offsets(self) -> HostArray:
        """Part k has the rows from `offsets[k]` up to `offsets[k + 1]`."""
        return self._offsets.copy()

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the matrix that has the parts along its diagonal."""
        rows, columns = self._shapes.sum(axis=0).tolist()
        return rows, columns

    def __len__(self) -> int:
        return len(self._shapes)

    def __getitem__(self, part: int) -> CSR:
        k = range(len(self))[operator.index(part)]
        offsets, entry_offsets = self._offsets[k : k + 2], self._entry_offsets[k : k + 2]
        (top, bottom), (start, stop) = offsets.tolist(), entry_offsets.tolist()
        arrays = {name: self._arrays[name][start:stop] for name in ("indices", "permutation")}
        arrays["indptr"] = self._arrays["indptr"][top : bottom + 1] - start
        if "majors" in self._arrays:
            arrays["majors"] = self._arrays["majors"][top:bottom]
        shapes = self._shapes[k : k + 1]
        return CSR(self._library, arrays, offsets - top, entry_offsets - start, shapes, self._rows)

    def __iter__(self) -> Iterator[CSR]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        doubly = ", doubly=True" if "majors" in self._arrays else ""
        entries = self._entry_offsets[-1]
        return f"CSR(shape={self.shape}, edges={entries}, parts={len(self)}{doubly})"

    def to_scipy(self, values: Any = None) -> scipy.sparse.csr_array:
        """Return a `scipy.sparse.csr_array`, on the host, with the parts along its diagonal.

        `values` is an edge column, in the order of the frame that it is from; by default, ones.
        """
        from scipy.sparse import csr_array

        arrays = (self._entries(values), *self._matrix())
        return csr_array(tuple(map(to_host, arrays)), shape=self.shape)

    def to_cupy(self, values: Any = None) -> cupyx.scipy.sparse.csr_matrix:
        """Like `to_scipy`, for a `cupyx.scipy.sparse.csr_matrix` on the GPU."""
        xp = device_module()
        from cupyx.scipy.sparse import csr_matrix

        data, indices, indptr = (move(a, xp) for a in (self._entries(values), *self._matrix()))
        if data.dtype.kind in "iu":  # which CuPy's sparse matrices cannot hold
            data = data.astype(np.float64)
        return csr_matrix((data, indices, indptr), shape=self.shape)

    def to_torch(self, values: Any = None) -> torch.Tensor:
        """Like `to_scipy`, for a sparse CSR tensor where the arrays are. It is PyG's `adj_t`."""
        import torch

        indices, indptr = self._matrix()
        xp = module_of(indices)
        row = xp.searchsorted(indptr, xp.arange(len(indices)), side="right") - 1
        order = _stable_order(row, indices, *self.shape)  # torch expects ascending columns
        if is_torch(values):
            self._check_values(values)
            rows = as_tensor(self._arrays["permutation"][order])
            data = values[rows.to(values.device)].to(rows.device)
        else:
            data = as_tensor(self._entries(values)[order])
        parts = as_tensor(indptr), as_tensor(indices[order]), data
        return torch.sparse_csr_tensor(*parts, self.shape, check_invariants=False)

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """Leave out the library, which the arrays that users get tell."""
        state = {name: getattr(self, name) for name in self.__slots__ if name != "_library"}
        state["_arrays"] = {n: self._library.public_array(a) for n, a in self._arrays.items()}
        return None, state

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        for name, value in state[1].items():
            setattr(self, name, value)
        library = library_of_arrays({"indptr": self._arrays["indptr"]})[0]
        self._library = state[1].get("_library", library)
        self._arrays = {name: keep(read_numbers(array)) for name, array in self._arrays.items()}

    def _matrix(self) -> tuple[Array, Array]:
        """Return the whole matrix's `indices` and `indptr`, as copies that a library may sort."""
        indptr, indices = self._arrays["indptr"], self._arrays["indices"]
        xp = module_of(indices)
        tops, lefts = (offsets_of(sizes)[:-1] for sizes in self._shapes.T)
        indices = indices + expand(lefts, self._entry_offsets, xp)
        if "majors" not in self._arrays:
            return indices, indptr.copy()
        rows = self._arrays["majors"] + expand(tops, self._offsets, xp)
        return indices, indptr[xp.searchsorted(rows, xp.arange(self.shape[0] + 1))]

    def _entries(self, values: Any) -> Array:
        permutation = self._arrays["permutation"]
        xp = module_of(permutation)
        if values is None:
            return xp.ones(len(permutation), dtype=np.float32)
        if (values := read_numbers(values)) is None:
            raise RenumberError("values must hold numbers; convert it to an array or a tensor.")
        self._check_values(values)
        return move(values, xp)[permutation]

    def _check_values(self, values: Any) -> None:
        if tuple(values.shape) != (self._rows,):
            raise RenumberError(
                f"values has shape {tuple(values.shape)}, but must be a whole column of the "
                f"{self._rows} edges, in their own order: the permutation is applied for you."
            )


def compress(
    tables: Tables, batch: int | None, per_hop: bool, doubly: bool, sort: bool, exclude: Targets
) -> CSR | dict[EdgeType, CSR]:
    """Compress one batch, or with None all of them. A schema makes it a dict by edge type."""
    if per_hop:
        check_prefixes(tables, "csr(per_hop=True)")
    first, last = (0, len(tables.batch_ids)) if batch is None else (batch, batch + 1)
    if per_hop and not doubly:
        check_layer_sizes(tables, first, last, "csr(per_hop=True)")
    reached = tables.map.nodes_per_hop[first:last].cumsum(axis=2)
    heights, widths = (reached[..., :-1], reached[..., 1:]) if per_hop else [reached[..., -1]] * 2
    majors, minors = majors_and_minors(tables)
    rows_by_type, counts = split_messages(tables, first, last, exclude)
    # `batch.edges` still has the targets, so a batch's permutation must point among all its rows.
    with_targets = split_rows(tables, first, last)[0] if tables.seeds.links else rows_by_type
    matrices = []
    major_types, minor_types = (ends.tolist() for ends in tables.types.ends(tables.major))
    for kind, rows in enumerate(rows_by_type):
        entry_offsets = offsets_of(counts[kind] if per_hop else counts[kind].sum(axis=1))
        sizes = heights[:, major_types[kind]].ravel(), widths[:, minor_types[kind]].ravel()
        shapes = np.array(sizes).T
        arrays, offsets = _compress(majors[rows], minors[rows], entry_offsets, shapes, doubly, sort)
        order, size = arrays["permutation"], len(arrays["indices"])
        if batch is None:
            size = len(tables.rows.src)
            origin: Array = tables.rows.input_rows(
                order if isinstance(rows, slice) else rows[order]
            )
            arrays["permutation"] = origin.astype(np.int64, copy=False)
        elif tables.seeds.links and not isinstance(rows, slice):
            if isinstance(whole := with_targets[kind], slice):
                whole = tables.xp.arange(whole.start, whole.stop)
            arrays["permutation"], size = tables.xp.searchsorted(whole, rows[order]), len(whole)
        matrices.append(CSR(tables.edges.library, arrays, offsets, entry_offsets, shapes, size))
    return tables.types.by_edge_type(matrices)


def _compress(
    major: Array,
    minor: Array,
    entry_offsets: HostArray,
    shapes: HostArray,
    doubly: bool,
    sort: bool,
) -> tuple[dict[str, Array], HostArray]:
    """Compress rows that are grouped by part. Return the arrays, and each part's first row."""
    xp, offsets = module_of(major), offsets_of(shapes[:, 0])
    height, width = int(offsets[-1]), int(shapes[:, 1].max(initial=0))
    row = expand(offsets[:-1], entry_offsets, xp)
    row += major
    order = _stable_order(row, minor, height, width) if sort else xp.argsort(row, kind="stable")
    arrays = {"indices": minor[order], "permutation": order}
    if not doubly:
        row += 1
        arrays["indptr"] = count_values(row, height + 1).cumsum()
        return arrays, offsets
    row = row[order]
    boundary = xp.ones(len(row) + 1, dtype=bool)
    boundary[1:-1] = row[1:] != row[:-1]
    arrays["indptr"] = indptr = xp.flatnonzero(boundary)
    arrays["majors"] = major[order[indptr[:-1]]]
    return arrays, to_host(xp.searchsorted(indptr, xp.asarray(entry_offsets)))


def _stable_order(row: Array, column: Array, height: int, width: int) -> Array:
    """Return the order that sorts entries by row and then column."""
    xp = module_of(row)
    if height * width < 2**63:
        return xp.argsort(row * width + column, kind="stable")
    order = xp.argsort(column, kind="stable")
    return order[xp.argsort(row[order], kind="stable")]

"""The one gatherer: some rows of any table of features, as a new tensor.

torch is imported on first use, so that a graph can hold its features without it.
"""

from __future__ import annotations

import math
import sys
import weakref
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, as_tensor, is_numeric, module_of, move
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.runtime import wait_for_cupy
from cugraph_renumber.engines.cpu.row_copies import copy_rows
from cugraph_renumber.frames import is_torch, read_numbers

if TYPE_CHECKING:
    from torch import Tensor

LARGE_GATHER = 2**22  # bytes, from which the page faults of new memory cost more than the copy
LARGE_TABLE = 2**25  # bytes, from which most rows miss the caches, so that prefetching pays
LEAST_ROW = 16  # bytes; torch and NumPy copy narrower rows faster than the kernel does


@dataclass(frozen=True, eq=False)
class Reordered:
    """A table whose row i is row `rows[i]` of another, which is neither copied nor changed."""

    table: Any
    rows: HostArray

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), *self.table.shape[1:]


class Buffers:
    """The memory of batches that are gone, for the next ones. Keep one for an epoch."""

    def __init__(self) -> None:
        self._free: dict[str, deque[HostArray]] = defaultdict(lambda: deque(maxlen=2))

    def empty(self, subject: str, size: int) -> HostArray:
        """Return bytes that are reused for `subject` once nothing refers to this very array."""
        free = self._free[subject]
        try:
            whole = free.pop()
        except IndexError:
            whole = np.empty(0, np.uint8)
        if not size <= len(whole) <= 2 * size:
            whole = np.empty(size + size // 8, np.uint8)
        array = whole[:size]
        # The reference is weak, so that a batch that outlives its epoch holds no other's memory.
        weakref.finalize(array, _give_back, weakref.ref(free), whole)
        return array


def _give_back(home: weakref.ref[deque[HostArray]], whole: HostArray) -> None:
    if (free := home()) is not None:
        free.append(whole)


def take_rows(
    table: Any,
    rows: Any,
    subject: str,
    dim: int = 0,
    *,
    fit: bool = False,
    buffers: Buffers | None = None,
) -> Any:
    """Return `table[rows]` along `dim`, as it is now, in a new tensor on the table's device.

    Args:
        table: A tensor, a NumPy or CuPy array, a `Reordered` or a `TensorFrame`. A sparse tensor
            keeps its layout, and a SciPy sparse matrix gives a COO tensor. Text and dates, in NumPy
            or an Arrow column, give a NumPy array, as no tensor holds them.
        rows: Positions, in an int64 tensor or an integer array, on the host or the GPU.
        subject: What errors call the table.
        fit: The rows are known to exist, so those on a GPU need not be waited for to check them.
        buffers: Memory to reuse for large gathers on the host.
    """
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(table, torch.Tensor):
        index = rows if isinstance(rows, torch.Tensor) else _as_index(rows)
        if table.is_cpu and table.layout is torch.strided:
            index = index if index.is_cpu else index.cpu()
            return _take_host_tensor(table, index, subject, dim, buffers)
        if index.is_cpu or not fit:
            check_rows(index, table.shape[dim], subject)
        index = index.to(table.device, non_blocking=index.is_cpu)
        if table.layout in (torch.strided, torch.sparse_coo):
            return table.index_select(dim, index)
        return _take_compressed(table, index, dim)
    rows = read_numbers(rows)
    if isinstance(table, Reordered):
        rows = move(rows, np)
        check_rows(rows, len(table.rows), subject)
        return take_rows(table.table, table.rows[rows], subject, buffers=buffers)
    if not hasattr(table, "dtype") or not is_numeric(table):
        return _take_other(table, move(rows, np), subject)
    sparse = is_scipy_sparse(table)
    xp = np if sparse else module_of(table)
    if xp is np:
        rows = move(rows, np)
    if isinstance(rows, np.ndarray) or not fit:
        check_rows(rows, table.shape[dim], subject)
    if sparse:
        return _take_scipy(table, rows, dim)
    if xp is not np:
        wait_for_cupy()
    return _take_array(table, move(rows, xp), subject, dim % table.ndim, buffers)


def check_rows(rows: Any, size: int, subject: str) -> None:
    """Raise unless a table of `size` rows has each of `rows`."""
    if not len(rows):
        return
    if is_torch(rows) and rows.is_cpu:
        rows = np.from_dlpack(rows)
    if (row := int(rows.min())) < 0 or (row := int(rows.max())) >= size:
        raise RenumberError(
            f"{subject} has {size:,} rows, but the batch needs row {row:,}. Pass the whole graph's "
            "table, with a row for each ID."
        )


def is_scipy_sparse(table: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(table)


def _as_index(rows: Array) -> Tensor:
    shareable = not isinstance(rows, np.ndarray) or rows.flags.writeable
    return as_tensor(rows, dtype=np.int64, copy=not shareable)


def _take_host_tensor(
    table: Tensor, index: Tensor, subject: str, dim: int, buffers: Buffers | None
) -> Tensor:
    import torch

    size = table.shape[dim]
    large = table.nbytes * index.numel() >= LARGE_GATHER * max(size, 1)
    if large and dim == 0 and _is_plain(table):
        check_rows(index, size, subject)
        shape = index.numel(), *table.shape[1:]
        raw = _new_bytes(table.element_size() * math.prod(shape), subject, buffers)
        out = raw.view(table.dtype).view(shape)
        if not (table.is_contiguous() and _suits_kernel(table)):
            return torch.index_select(table, 0, index, out=out)
        flat = table.as_strided([table.numel()], [1])  # a dimension of size 1 may have any stride
        _copy(np.from_dlpack(flat.view(torch.uint8)).reshape(size, -1), np.from_dlpack(index), raw)
        return out
    if not table.numel():  # for which torch does not always check the rows
        check_rows(index, size, subject)
    try:
        return table.index_select(dim, index)
    except (IndexError, RuntimeError):
        check_rows(index, size, subject)
        if table.is_floating_point() and table.element_size() > 1:
            raise
    # torch selects from vectors of only some dtypes, but copies rows of any.
    return table.unsqueeze(-1).index_select(dim % table.ndim, index).squeeze(-1)


def _is_plain(table: Tensor) -> bool:
    """Say whether selecting from a tensor is no more than copying rows of bytes."""
    import torch

    special = table.requires_grad or table.is_conj() or table.is_neg() or table.is_quantized
    return type(table) in (torch.Tensor, torch.nn.Parameter) and table.ndim > 1 and not special


def _take_array(
    table: Array, rows: Array, subject: str, dim: int, buffers: Buffers | None
) -> Tensor:
    # `take` is twice as fast as indexing, but first copies a table that is not contiguous.
    if not (isinstance(table, np.ndarray) and table.flags.c_contiguous and table.flags.aligned):
        taken = table[(slice(None),) * dim + (rows,)] if dim else table[rows]
        return as_tensor(taken, subject, copy=False)
    table, rows = np.asarray(table), rows.astype(np.int64, copy=False)
    size = table[:1].nbytes * len(rows)
    converted = not table.dtype.isnative or (table.dtype.kind == "u" and table.itemsize > 1)
    if size < LARGE_GATHER or dim or converted:
        return as_tensor(table.take(rows, axis=dim), subject, copy=False)
    raw, source = _new_bytes(size, subject, buffers), table.reshape(len(table), -1).view(np.uint8)
    if _suits_kernel(table):
        _copy(source, rows, raw)
    else:  # The rows are checked, and in its default mode NumPy would gather into a buffer first.
        source.take(rows, axis=0, out=raw.numpy().reshape(len(rows), -1), mode="clip")
    return raw.view(as_tensor(table[:0]).dtype).view(len(rows), *table.shape[1:])


def _suits_kernel(table: Any) -> bool:
    return table.nbytes >= max(LARGE_TABLE, LEAST_ROW * len(table))


def _new_bytes(size: int, subject: str, buffers: Buffers | None) -> Tensor:
    import torch

    if torch.utils.data.get_worker_info() is not None:  # it would copy any other to shared memory
        return torch.empty(0, dtype=torch.uint8).set_(torch.UntypedStorage._new_shared(size))
    # NumPy, unlike torch, asks for huge pages.
    return torch.from_numpy(buffers.empty(subject, size) if buffers else np.empty(size, np.uint8))


def _copy(source: HostArray, rows: HostArray, out: Tensor) -> None:
    import torch

    threads = None if torch.utils.data.get_worker_info() is None else 1
    copy_rows(
        source, rows.astype(np.int64, copy=False), out.numpy().reshape(len(rows), -1), threads
    )


def _take_other(table: Any, rows: HostArray, subject: str) -> Any:
    """Gather from an Arrow column, an array of text or dates, or torch-frame's `TensorFrame`."""
    check_rows(rows, len(table), subject)
    if not hasattr(table, "take"):
        return table[_as_index(rows).to(table.device)]
    taken = table[rows] if isinstance(table, np.ndarray) else np.array(table.take(rows))
    return as_tensor(taken, subject, copy=False) if is_numeric(taken) else taken


def _take_compressed(table: Tensor, index: Tensor, dim: int) -> Tensor:
    """torch selects from no sparse layout but COO."""
    import torch

    if table.layout != torch.sparse_csr or table.ndim != 2 or dim % 2:
        layout = table.layout if table.layout in (torch.sparse_csr, torch.sparse_csc) else None
        return table.to_sparse_coo().index_select(dim, index).to_sparse(layout=layout)
    starts, ends = table.crow_indices()[index], table.crow_indices()[index + 1]
    offsets = torch.cat([starts.new_zeros(1), (ends - starts).cumsum(0, dtype=starts.dtype)])
    places = (starts - offsets[:-1]).repeat_interleave(ends - starts)
    places += torch.arange(len(places), device=places.device, dtype=places.dtype)
    entries = table.col_indices()[places], table.values()[places]
    shape = len(index), table.shape[1]
    return torch.sparse_csr_tensor(offsets, *entries, shape, check_invariants=False)


def _take_scipy(table: Any, rows: HostArray, dim: int) -> Tensor:
    import torch

    taken = (table.tocsc()[:, rows] if dim % 2 else table.tocsr()[rows]).tocoo()
    places = torch.from_numpy(np.stack([taken.row, taken.col], dtype=np.int64))
    values = as_tensor(taken.data, copy=False)
    return torch.sparse_coo_tensor(places, values, taken.shape, check_invariants=False).coalesce()

"""The files of a saved graph: .npy for arrays and Arrow IPC for columns, written and mapped.

Each file holds its own path, which has the write ID, so that one of another graph is noticed
without reading it whole.
"""

from __future__ import annotations

import io
import math
import mmap
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from cugraph_renumber.core.arrays import Array, HostArray, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.store.committed import Kind, check_sizes
from cugraph_renumber.store.drafts import Draft, StagedFile
from cugraph_renumber.store.folder import Folder

GRAPH = Kind(
    noun="graph",
    format="cugraph-renumber-graph",
    version=1,
    manifest="graph_manifest.json",
    directories=("index", "vertices", "edges"),
    stem=r"[a-z0-9_]+",
    suffix="npy|arrow",
)
CHUNK = 2**23  # bytes that are copied at a time
_PATH_KEY = b"cugraph_renumber.path"


class FileWriter:
    """Stages files. Each method returns the file's path, and `listed` has them for the manifest."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.staged: list[StagedFile] = []
        self.listed: dict[str, dict[str, Any]] = {}

    def array(self, stem: str, array: Array) -> str:
        return self.rows(stem, len(array), lambda start, stop: to_host(array[start:stop]))

    def rows(self, stem: str, count: int, read: Callable[[int, int], HostArray]) -> str:
        """Write an array that `read(start, stop)` gives in chunks, so that it is never whole."""
        empty = read(0, 0)
        dtype, shape = empty.dtype.newbyteorder("<"), (count, *empty.shape[1:])
        step = max(CHUNK // max(dtype.itemsize * math.prod(shape[1:]), 1), 1)

        def write(file: Any, path: str) -> None:
            header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
            npy.write_array_header_1_0(file, header)
            for start in range(0, count, step):
                chunk = np.ascontiguousarray(read(start, min(start + step, count)), dtype)
                file.write(chunk.reshape(-1).view(np.uint8))
            file.write(path.encode())

        return self._stage(f"{stem}.npy", write, dtype=dtype.str, shape=list(shape))

    def table(self, stem: str, table: pa.Table) -> str:
        """Write one uncompressed record batch, whose columns can be used where they lie."""

        def write(file: Any, path: str) -> None:
            stamped = table.combine_chunks().replace_schema_metadata({_PATH_KEY: path})
            with pa.ipc.new_file(file, stamped.schema) as writer:
                writer.write_table(stamped)

        return self._stage(f"{stem}.arrow", write)

    def _stage(self, name: str, write: Callable[[Any, str], None], **described: Any) -> str:
        summed, path = _SummedFile(), self._draft.final_path(name)
        self.staged.append(self._draft.stage(name, lambda file: write(summed.around(file), path)))
        self.listed[path] = {"bytes": self.staged[-1].bytes, "crc32": summed.crc32, **described}
        return path


class _SummedFile(io.RawIOBase):
    """A file that keeps the checksum of what is written to it."""

    crc32 = 0

    def around(self, file: BinaryIO) -> _SummedFile:
        self._file = file
        return self

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.crc32 = zlib.crc32(data, self.crc32)
        return self._file.write(data)


class FileReader:
    """Maps the files that a manifest lists, read-only. The maps keep no file descriptor open."""

    def __init__(self, folder: Folder, listed: Mapping[str, Mapping[str, Any]]) -> None:
        check_sizes(folder, GRAPH, {path: entry["bytes"] for path, entry in listed.items()})
        self._folder, self._listed = folder, listed

    def array(self, path: str) -> HostArray:
        entry, stamp = self._listed[path], path.encode()
        with self._mapped(path) as data:
            self._check_stamp(path, data[max(len(data) - len(stamp), 0) :].to_pybytes())
            head = pa.BufferReader(data)
            npy.read_magic(head)
            header = tuple(entry["shape"]), False, np.dtype(entry["dtype"])
            if npy.read_array_header_1_0(head) != header:
                raise ValueError("its header is not the one that was written")
            values = data[head.tell() : len(data) - len(stamp)]
            return np.frombuffer(values, header[2]).reshape(header[0])

    def table(self, path: str) -> pa.Table:
        with self._mapped(path) as data:
            table = pa.ipc.open_file(data).read_all()
            self._check_stamp(path, (table.schema.metadata or {}).get(_PATH_KEY))
            table.validate()
            return table

    def check_contents(self) -> None:
        """Read every file, and compare it with its checksum."""
        for path, entry in self._listed.items():
            with self._mapped(path, in_order=True) as data:
                if zlib.crc32(data) != entry["crc32"]:
                    raise ValueError("it does not match its checksum")

    def _check_stamp(self, path: str, found: bytes | None) -> None:
        if found != path.encode():
            raise ValueError("it is another file, perhaps of another graph, or was written over")

    @contextmanager
    def _mapped(self, path: str, *, in_order: bool = False) -> Iterator[pa.Buffer]:
        try:
            data = _map(self._folder.locate(path)[1], in_order)
        except FileNotFoundError:  # another writer has just replaced the graph
            raise GRAPH.missing(self._folder, path) from None
        try:
            yield data
        except RenumberError:
            raise
        except Exception as error:  # NumPy's and Arrow's parsers raise many kinds
            raise GRAPH.damaged(self._folder, path, error) from error


def _map(path: str, in_order: bool) -> pa.Buffer:
    """Map a file. Reading ahead warms up one that fits in memory, but thrashes a larger one."""
    if in_order or os.path.getsize(path) < _usable_memory() // 2:
        with pa.memory_map(path) as file:
            return file.read_buffer()
    with open(path, "rb") as raw:
        pages = mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ)
    pages.madvise(mmap.MADV_RANDOM)
    return pa.py_buffer(pages)


def _usable_memory() -> int:
    """Return the machine's bytes, or its container's limit if that is lower."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # there is no such limit, or it is "max"
        return min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory

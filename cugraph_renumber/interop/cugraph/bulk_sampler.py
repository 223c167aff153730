"""The Parquet directories that cuGraph's BulkSampler wrote, up to release 25.04."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cugraph_renumber.core.arrays import HostArray, first_true, offsets_of
from cugraph_renumber.core.errors import RenumberError, check_choice, public_call
from cugraph_renumber.core.options import (
    ColumnNames,
    Compression,
    Device,
    EngineName,
    Major,
    Options,
    Order,
)
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.engines import pick_engine
from cugraph_renumber.frames import read_integers, to_gpu
from cugraph_renumber.frames.arrow_frames import ArrowFrames
from cugraph_renumber.frames.pandas_frames import PandasFrames
from cugraph_renumber.inputs.ids import concatenate
from cugraph_renumber.interop.cugraph.compression import decompress
from cugraph_renumber.interop.cugraph.frame_layouts import PaddedFrame
from cugraph_renumber.interop.cugraph.importer import to_result
from cugraph_renumber.interop.cugraph.output import (
    ImportOptions,
    Output,
    add_batches,
    add_hops,
    check_offsets,
    ranges_per_batch,
)
from cugraph_renumber.results.result import RenumberResult

_NAME = re.compile(r"batch=(-?[0-9]{1,18})-(-?[0-9]{1,18})\.parquet")
_OTHER_DATA = re.compile(r"batch=.*|[^._].*\.(parquet|pq)", re.IGNORECASE)
_CSR_COLUMNS = ("major_offsets", "map", "label_hop_offsets", "renumber_map_offsets")


class _File(NamedTuple):
    first: int
    last: int
    path: str

    @property
    def batches(self) -> int:
        return self.last - self.first + 1


@public_call
def read_bulk_sampler(
    path: str | os.PathLike[str],
    *,
    device: Device = "cpu",
    storage_options: Mapping[str, Any] | None = None,
    renumber: bool = False,
    compression: Compression | None = None,
    compress_per_hop: bool | None = None,
    seeds: Any = None,
    num_hops: int | None = None,
    major: Major = "src",
    order: Order | None = None,
    columns: ColumnNames | None = None,
    schema: Schema | None = None,
    disjoint: Hashable | None = None,
    engine: EngineName | None = None,
    threads: int | None = None,
    check: bool = True,
) -> RenumberResult:
    """Read a BulkSampler directory, or one of its files, into memory.

    Files with original IDs are renumbered, and files with maps keep their local IDs. `path` and
    `storage_options` go to fsspec. `device` is "cpu" for pandas frames or "cuda" for cuDF ones.
    The other options are those of `from_cugraph`.
    """
    options = Options(
        num_hops=num_hops,
        major=major,
        order="stable" if order is None else order,
        columns=columns,
        schema=schema,
        disjoint=disjoint,
        engine=engine,
        threads=threads,
        check=check,
    )
    request = ImportOptions(seeds, options, order, renumber, compression, compress_per_hop)
    check_choice("device", device, ("cpu", "cuda"))
    pick_engine(None, on_device=device == "cuda")  # raises if there is no GPU
    system, files = _list(path, storage_options)
    if not files:
        raise RenumberError(f"{path} has no BulkSampler files, named batch=<first>-<last>.parquet.")
    for earlier, later in pairwise(files):
        if later.first <= earlier.last:
            raise RenumberError(
                f"{earlier.path} and {later.path} both have batch {later.first}. If they are from "
                "different runs, move one away."
            )
    outputs = []
    for file in files:
        try:
            outputs.append(_read_file(system, file, request))
        except RenumberError as error:
            raise RenumberError(f"{file.path}: ", *error.parts) from error
    output = _join(outputs, files)
    if device == "cuda":
        output.library, output.frame = to_gpu(output.frame)
    return to_result(output, request)


def bulk_sampler_files(
    path: str | os.PathLike[str], *, storage_options: Mapping[str, Any] | None = None
) -> list[str]:
    """Return the files' URLs, by batch. Each has whole batches, and can be read alone."""
    system, files = _list(path, storage_options)
    return [system.unstrip_protocol(file.path) for file in files]


def _list(
    path: str | os.PathLike[str], storage_options: Mapping[str, Any] | None
) -> tuple[Any, list[_File]]:
    try:
        system, root = fsspec.core.url_to_fs(os.fspath(path), **(storage_options or {}))
        system.invalidate_cache(root)
        paths = [root] if system.isfile(root) else system.ls(root, detail=False)
    except FileNotFoundError:
        return None, []
    except Exception as error:  # remote clients have errors of their own
        raise RenumberError(f"Cannot list {path}: {error}") from error
    files, others = [], []
    for each in paths:
        name = each.rstrip("/").rpartition("/")[2]
        if match := _NAME.fullmatch(name):
            files.append(_File(int(match[1]), int(match[2]), each))
        elif _OTHER_DATA.fullmatch(name):
            others.append(each)
    if files and others:
        raise RenumberError(
            f"{min(others)} lies among BulkSampler's files, but is not named "
            "batch=<first>-<last>.parquet, so its rows would be left out. Move it away."
        )
    return system, sorted(files)


def _read_file(system: Any, file: _File, request: ImportOptions) -> Output:
    try:
        with system.open(file.path, "rb") as stream:
            # Arrow's own threads would call into Python to free the stream's buffers later.
            table = pq.ParquetFile(stream, pre_buffer=False).read(use_threads=False)
        table.validate(full=True)
        names = table.column_names
    except (OSError, ValueError, pa.ArrowException) as error:
        raise RenumberError(f"Cannot read it as Parquet: {error}") from error
    if len(set(names)) < len(names):
        raise RenumberError(f"It has a column twice: {names}.")
    # Release 23.06 wrote the frame's index too.
    table = table.select([name for name in names if not name.startswith("__index_level_")])
    columns = PaddedFrame(ArrowFrames(), table.replace_schema_metadata())
    if "major_offsets" in names:
        return _read_csr(columns, file, request)
    return _read_coo(columns, file, request)


def _require(columns: PaddedFrame, names: Sequence[str]) -> None:
    if missing := [name for name in names if name not in columns.names]:
        raise RenumberError(f"It lacks the columns {missing}; it has {columns.names}.")


def _read_coo(columns: PaddedFrame, file: _File, request: ImportOptions) -> Output:
    ends = ("majors", "minors") if "minors" in columns.names else ("sources", "destinations")
    _require(columns, [*ends, "hop_id", "batch_id"])
    output = Output(columns.library, columns.edges(ends[1], ["map"]))
    if not len(output.frame):
        raise RenumberError("It has no edges, and BulkSampler writes no such file.")
    _require(PaddedFrame(output.library, output.frame), [*ends, "hop_id", "batch_id"])
    batch = read_integers(output.frame["batch_id"], "Column 'batch_id'")
    if not file.first <= int(batch.min()) <= int(batch.max()) <= file.last:
        raise RenumberError(f"It has batches {batch.min()} to {batch.max()}, unlike its name.")
    if "map" in columns.names:
        stored = columns.integers("map")
        header = stored[: max(file.batches + 1, 0)]
        if len(header) != file.batches + 1 or header[0] != len(header):
            raise RenumberError(
                f"Column 'map' must start with {file.batches + 1} positions in itself, the first "
                f"being {file.batches + 1}, as the file's name has {file.batches} batches."
            )
        output.vertices = stored[len(header) :]
        output.map_offsets = _rebased(header, len(output.vertices), "The header of 'map'", "IDs")
        output.batch_ids = np.arange(file.first, file.last + 1)
    return output


def _read_csr(columns: PaddedFrame, file: _File, request: ImportOptions) -> Output:
    _require(columns, ["minors", *_CSR_COLUMNS])
    output = Output(columns.library, columns.edges("minors", _CSR_COLUMNS))
    major_offsets, output.vertices, offsets, starts = map(columns.integers, _CSR_COLUMNS)
    if len(starts) - 1 != file.batches or file.batches < 1:
        raise RenumberError(f"renumber_map_offsets has {len(starts) - 1} batches, unlike its name.")
    output.batch_ids = np.arange(file.first, file.last + 1)
    output.map_offsets = _rebased(starts, len(output.vertices), _CSR_COLUMNS[3], "map entries")
    major_offsets = _rebased(major_offsets, len(output.frame), _CSR_COLUMNS[0], "edges")
    offsets = _rebased(offsets, len(major_offsets) - 1, _CSR_COLUMNS[2], "rows in major_offsets")
    hops = ranges_per_batch(offsets, file.batches, _CSR_COLUMNS[2])
    offsets = decompress(output, major_offsets, None, offsets, hops, request)
    add_batches(output, offsets[::hops], request)
    add_hops(output, offsets, hops, request)
    return output


def _rebased(offsets: HostArray, end: int, subject: str, into: str) -> HostArray:
    """Return offsets from 0. In a file, they go on from those of the files before it."""
    if (falls := offsets[1:] < offsets[:-1]).any():
        raise RenumberError(f"{subject} falls at row {first_true(falls) + 1}.")
    wide = offsets.astype(np.int64)
    return check_offsets(wide - wide[:1], end, subject, into)


def _join(outputs: list[Output], files: list[_File]) -> Output:
    def layout(output: Output) -> tuple[object, ...]:
        return sorted(output.frame.column_names), output.vertices is None, output.num_hops

    for output, file in zip(outputs, files, strict=True):
        if layout(output) != layout(outputs[0]):
            raise RenumberError(
                f"{files[0].path} and {file.path} differ in their columns or hops. If they are "
                "from different runs, move one away."
            )
    try:
        table = pa.concat_tables([each.frame for each in outputs], promote_options="permissive")
    except pa.ArrowException as error:
        raise RenumberError(f"The files' columns have different types: {error}") from error
    joined = Output(
        PandasFrames(), table.to_pandas(use_threads=False), num_hops=outputs[0].num_hops
    )
    if outputs[0].vertices is None:
        return joined

    def every(field: str) -> list[HostArray]:
        return [getattr(output, field) for output in outputs]

    joined.vertices = concatenate(every("vertices"), [f"The map of {file.path}" for file in files])
    joined.batch_ids = np.concatenate(every("batch_ids"))
    joined.map_offsets = offsets_of(np.concatenate([np.diff(o) for o in every("map_offsets")]))
    if all(counts is not None for counts in every("seed_counts")):
        joined.seed_counts = np.concatenate(every("seed_counts"))
    return joined

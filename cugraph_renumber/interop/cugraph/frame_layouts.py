"""The frames that cuGraph's Python samplers return: edges, and maybe offsets and a map."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, first_true, module_of, to_host
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.frames import (
    Frames,
    count_valid,
    is_dask,
    keep,
    open_frame,
    read_integers,
    read_values,
)
from cugraph_renumber.inputs.columns import normalize_name
from cugraph_renumber.interop.cugraph.compression import decompress
from cugraph_renumber.interop.cugraph.output import (
    ONE_PARTITION,
    ImportOptions,
    Output,
    add_batches,
    add_hops,
    check_distinct,
    check_offsets,
    pick,
    ranges_per_batch,
    with_end,
)

MAP = ("renumber_map", "map")
_INTEGER_COLUMNS = ("minors", "majors", "sources", "destinations", "hopid", "batchid", "edgeid")


class PaddedFrame:
    """A frame whose columns have unequal lengths, and end in nulls to hide it.

    Each column is read up to its own end. A null before that end is an error.
    """

    def __init__(self, library: Frames, frame: Any) -> None:
        self.library, self.frame = library, frame
        self.names = list(library.names(frame))

    def find(self, *spellings: str) -> Hashable | None:
        """Return the column that has one of these names, in any letter case."""
        found = [
            name for name in self.names if normalize_name(name) in map(normalize_name, spellings)
        ]
        if len(found) > 1:
            raise RenumberError(f"Columns {found} could each be {spellings[0]}. Drop one.")
        return found[0] if found else None

    def length(self, name: Hashable) -> int:
        return count_valid(self.library.column(self.frame, name))

    def column(self, name: Hashable) -> Any:
        """Return a column of IDs without its padding."""
        column = self._head(name)
        read_values(column, f"Column {name!r}")
        return column

    def integers(self, name: Hashable) -> Array:
        return read_integers(self._head(name), f"Column {name!r}")

    def edges(self, minors: Hashable, others: Sequence[Hashable | None]) -> Any:
        """Return the columns that have an entry an edge: all but `others` and all-null ones."""
        rows, kept, exact = self.length(minors), [], {}
        for name in self.names:
            length = self.length(name)
            if name in others or (not length and name != minors):
                continue
            if length != rows:
                raise RenumberError(
                    f"Column {name!r} has {length:,} values, but {minors!r} has {rows:,}."
                )
            kept.append(name)
            if normalize_name(name) in _INTEGER_COLUMNS:  # pandas may have made floats of them
                exact[name] = keep(self.integers(name))
        frame = self.library.take(self.library.select(self.frame, kept), slice(0, rows))
        if any(count_valid(self.library.column(frame, name)) < rows for name in kept):
            raise RenumberError(f"The columns {kept} have nulls before their last edge.")
        return self.library.assign(frame, exact)

    def _head(self, name: Hashable) -> Any:
        head = self.library.take(
            self.library.select(self.frame, [name]), slice(0, self.length(name))
        )
        return self.library.column(head, name)


def read_frames(edges: Any, offsets: Any, renumber_map: Any, request: ImportOptions) -> Output:
    """Read `edges`, `(edges, offsets)`, `(edges, map)` or `(edges, offsets, map)`."""
    rows, cuts, mapping = _open(edges), _open(offsets, "offsets"), _open(renumber_map, MAP[0])
    assert rows is not None
    if mapping is None and cuts is not None and not cuts.find("offsets") and cuts.find(*MAP):
        cuts, mapping = None, cuts
    if rows.find(*MAP):
        raise RenumberError("The edges hold a map, as BulkSampler's do. Use cr.read_bulk_sampler.")
    output = Output(rows.library, rows.frame)
    if mapping is not None:
        output.vertices = mapping.column(_required(mapping, "The map frame", *MAP))
    map_starts = _map_starts(cuts, mapping)
    if cuts is not None:
        _cut_edges(output, rows, cuts, request)
    elif rows.find("major_offsets"):
        raise RenumberError("Compressed edges need their offsets frame. Use return_offsets=True.")
    if mapping is not None:
        _cut_map(output, mapping, map_starts, request)
    return output


def _open(value: Any, name: str | None = None) -> PaddedFrame | None:
    """Open a frame, or a lone column that stands for a frame with the column `name`."""
    if value is None:
        return None
    if is_dask(value):
        raise RenumberError(
            f"from_cugraph takes frames in memory. {ONE_PARTITION} Edges that have "
            "batch_id and are not renumbered need only ddf.renumber()."
        )
    if name and (isinstance(value, list) or len(getattr(value, "shape", ())) == 1):
        value = {name: value}
    return PaddedFrame(*open_frame(value))


def _required(frame: PaddedFrame, subject: str, *spellings: str) -> Any:
    if (name := frame.find(*spellings)) is None:
        raise RenumberError(f"{subject} needs a column {spellings[0]!r}, but has {frame.names}.")
    return name


def _map_starts(cuts: PaddedFrame | None, mapping: PaddedFrame | None) -> HostArray | None:
    for frame in (cuts, mapping):
        if frame is not None and (name := frame.find("renumber_map_offsets")):
            if mapping is None:
                raise RenumberError(
                    "The offsets have renumber_map_offsets, so the edges hold local IDs. Pass the "
                    "map frame too: from_cugraph(edges, offsets, renumber_map)."
                )
            return to_host(frame.integers(name))
    return None


def _cut_edges(
    output: Output, rows: PaddedFrame, cuts: PaddedFrame, request: ImportOptions
) -> None:
    offsets = to_host(cuts.integers(_required(cuts, "The offsets frame", "offsets")))
    if name := cuts.find("batch_id"):
        output.batch_ids = to_host(cuts.integers(name)).copy()
    elif request.batch_ids is not None:
        output.batch_ids = np.arange(len(request.batch_ids), dtype=np.int32)
    else:
        raise RenumberError(
            "The offsets have no batch_id column, so they could be of batches or of hops. Pass "
            "cuGraph's whole offsets frame, or ",
            Option("batch_ids"),
            ".",
        )
    batches, edges = len(output.batch_ids), rows.library.length(rows.frame)
    compressed = rows.find("major_offsets")
    starts_only = len(offsets) == batches and not compressed
    if starts_only:
        offsets = with_end(offsets, edges)
    if not compressed:
        offsets = check_offsets(offsets, edges, "offsets", "edges")
    hops = ranges_per_batch(offsets, batches, "offsets")
    if compressed:
        offsets = _decompress(output, rows, offsets, hops, request)
    if starts_only:
        _check_starts(output, offsets, request)
    add_batches(output, offsets[::hops] if batches else offsets[:1], request)
    add_hops(output, offsets if batches else offsets[:1], hops, request)


def _decompress(
    output: Output, rows: PaddedFrame, offsets: HostArray, hops: int, request: ImportOptions
) -> HostArray:
    compressed, listed, hop = (rows.find(name) for name in ("major_offsets", "majors", "hop_id"))
    # Here hop_id has an entry for each compressed row, so it only repeats what the offsets say.
    if hop and hops == 1 and rows.integers(hop).any():
        raise RenumberError("Compressed edges need offsets by hop. Use include_hop_column=False.")
    output.frame = rows.edges(
        _required(rows, "The edge frame", "minors"), [compressed, listed, hop]
    )
    majors = rows.integers(listed) if listed and rows.length(listed) else None
    return decompress(output, rows.integers(compressed), majors, offsets, hops, request)


def _check_starts(output: Output, offsets: HostArray, request: ImportOptions) -> None:
    """Tell start positions from offsets by hop that lost rows to a `dropna()`."""
    if len(offsets) == 1:
        return
    fault = "no hop column"
    if name := output.roles(request).get("hop"):
        hop = read_integers(output.library.column(output.frame, name), f"Column {name!r}")
        xp = module_of(hop)
        falls = xp.zeros(len(hop) + 1, dtype=bool)
        falls[1:-1] = hop[1:] < hop[:-1]
        falls[xp.asarray(offsets)] = False
        if not falls.any():
            return
        fault = f"hops that start again at row {first_true(falls)}, inside a batch"
    raise RenumberError(
        f"The offsets have only a start for each batch, but the edges have {fault}. Pass the "
        "offsets frame as cuGraph returned it; dropna() removes offsets along with the padding."
    )


def _cut_map(
    output: Output, mapping: PaddedFrame, starts: HostArray | None, request: ImportOptions
) -> None:
    size = len(output.vertices)
    if starts is not None and output.batch_ids is not None:
        if len(starts) == len(output.batch_ids):
            starts = with_end(starts, size)
        output.map_offsets = check_offsets(starts, size, "renumber_map_offsets", "map entries")
    elif name := mapping.find("batch_id"):
        batch = mapping.integers(name)
        if len(batch) != size:
            raise RenumberError(f"The map has {size:,} vertices but {len(batch):,} batch IDs.")
        changes = to_host(module_of(batch).flatnonzero(batch[1:] != batch[:-1])) + 1
        starts = np.append(0, changes) if size else changes
        output.batch_ids = pick(batch, starts)
        output.map_offsets = with_end(starts, size)
        check_distinct(output.batch_ids, "The map")
    else:
        if output.batch_ids is None and "batch_id" not in output.roles(request):
            output.batch_ids = np.zeros(1, np.int32)
        if output.batch_ids is None or len(output.batch_ids) != 1:
            raise RenumberError(
                "The map does not say where each batch starts. It needs a batch_id column, or an "
                "offsets frame with renumber_map_offsets."
            )
        output.map_offsets = np.array([0, size])

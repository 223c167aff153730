"""What every layout is read into, and how offsets become its batch and hop columns.

No offset is used before it is checked against the real lengths.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    device_module,
    expand,
    first_true,
    module_of,
    move,
    to_host,
)
from cugraph_renumber.core.errors import Option, RenumberError, check_choice
from cugraph_renumber.core.options import Compression, Options, Order
from cugraph_renumber.frames import Coded, Frames, keep, read_host, read_integers
from cugraph_renumber.inputs.columns import EDGE_ROLES, BatchKey, Roles, match_roles

COMPRESSIONS = get_args(Compression)
ONE_PARTITION = "Offsets restart in each dask partition, so pass one partition at a time."


@dataclass(frozen=True)
class ImportOptions:
    """See `from_cugraph` for what each one means."""

    seeds: Any
    options: Options
    order: Order | None  # None unless the caller named one
    renumber: bool
    compression: Compression | None
    compress_per_hop: bool | None
    batch_ids: HostArray | None = None

    def __post_init__(self) -> None:
        check_flag("renumber", self.renumber)
        if self.compress_per_hop is not None:
            check_flag("compress_per_hop", self.compress_per_hop)
        if self.compression is not None:
            check_choice("compression", self.compression, COMPRESSIONS)

    @property
    def majors_were_expanded(self) -> bool:
        """CSC calls the destinations majors, whichever end the sampler expanded."""
        return self.compression not in ("CSC", "DCSC") or self.options.major == "dst"


@dataclass
class Output:
    """A sampler's output with one row an edge, whose batch and hop are columns if known."""

    library: Frames
    frame: Any
    batch_ids: HostArray | None = None  # in the map's order; batches without rows included
    num_hops: int | None = None
    vertices: Any = None  # the map, as a column; if there is one, the frame has local IDs
    map_offsets: HostArray | None = None
    typed: bool = False  # whether the map is cut by batch and vertex type, not by batch alone
    seed_counts: HostArray | None = None  # each batch's vertices at hop 0, if the layout says

    def assign(self, name: Hashable, values: Array) -> None:
        """Add or replace a column of the frame."""
        values = keep(move(values, module_for(self.library)))
        self.frame = self.library.assign(self.frame, {name: values})

    def roles(self, request: ImportOptions) -> Roles:
        """Return the roles that the frame has so far, which may lack the endpoints."""
        names, chosen = self.library.names(self.frame), request.options.columns or {}
        roles = match_roles(names, EDGE_ROLES, chosen)
        if isinstance(roles.get("batch_id"), BatchKey):
            raise RenumberError("cuGraph's output has one batch column. For several, use renumber.")
        return roles


def read_batch_names(given: Any) -> HostArray:
    names = read_host(given, "batch_ids")
    names = names.decode() if isinstance(names, Coded) else names
    check_distinct(names, "batch_ids")
    return names


def check_flag(option: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise RenumberError(Option(option, value), " is not valid; use True or False.")


def check_distinct(batch_ids: HostArray, subject: str) -> None:
    distinct, counts = np.unique(batch_ids, return_counts=True)
    if len(distinct) < len(batch_ids):
        raise RenumberError(
            f"{subject} has batch {distinct.item(counts.argmax())!r} in more than one place. Pass "
            "the output of one call, or of one dask partition, at a time."
        )


def module_for(library: Frames) -> Any:
    return device_module() if library.on_device else np


def check_offsets(offsets: Array, end: int, subject: str, into: str) -> Array:
    """Return offsets as int64, given that they rise from 0 to `end`."""
    if not len(offsets):
        raise RenumberError(f"{subject} is empty, but needs at least the first offset, 0.")
    if (falls := offsets[1:] < offsets[:-1]).any():
        row = first_true(falls) + 1
        raise RenumberError(
            f"{subject} falls from {int(offsets[row - 1])} to {int(offsets[row])} at row {row}. "
            + ONE_PARTITION
        )
    first, last = int(offsets[0]), int(offsets[-1])
    if (first, last) != (0, end):
        raise RenumberError(
            f"{subject} runs from {first} to {last}, but there are {end:,} {into}. Pass all parts "
            "of one output, with no rows dropped."
        )
    return offsets.astype(np.int64, copy=False)


def with_end(starts: HostArray, end: int) -> HostArray:
    """Return start positions followed by `end`."""
    return np.append(starts.astype(np.int64), end)


def ranges_per_batch(offsets: HostArray, batches: int, subject: str, kind: str = "batches") -> int:
    """Return how many ranges `offsets` has for each batch."""
    each, rest = divmod(len(offsets) - 1, batches) if batches else (1, int(offsets.any()))
    if rest or each < 1:
        raise RenumberError(
            f"{subject} has {len(offsets)} entries, which do not fit {batches} {kind}."
        )
    if each > limits.MAX_HOPS:
        raise RenumberError(f"{subject} has {each:,} hops, over the limit of {limits.MAX_HOPS:,}.")
    return each


def add_batches(output: Output, bounds: HostArray, request: ImportOptions) -> None:
    """Give the frame its batch column. If `output.batch_ids` is None, it must have one already."""
    name = output.roles(request).get("batch_id")
    if output.batch_ids is None:
        output.batch_ids = _named_by_rows(_integers(output, name), bounds)
    check_distinct(output.batch_ids, "batch_id")
    batch = expand(output.batch_ids, bounds, module_for(output.library))
    _add_or_compare(output, name, "batch_id", batch)


def add_hops(output: Output, offsets: HostArray, hops: int, request: ImportOptions) -> None:
    """Give the frame its hop column, from offsets in which the hop is the innermost index."""
    name, asked = output.roles(request).get("hop"), request.options.num_hops
    if len(offsets) == 1 or (hops == 1 and name is not None):
        return
    if asked is not None and asked != hops:
        raise RenumberError(
            Option("num_hops", asked),
            f", but the offsets have {hops} for each batch. Without return_hops, "
            "cuGraph does not say which hop found an edge.",
        )
    each = np.tile(np.arange(hops, dtype=np.int32), (len(offsets) - 1) // hops)
    _add_or_compare(output, name, "hop_id", expand(each, offsets, module_for(output.library)))
    output.num_hops = hops


def _integers(output: Output, name: Hashable) -> Array:
    return read_integers(output.library.column(output.frame, name), f"Column {name!r}")


def _named_by_rows(batch: Array, bounds: HostArray) -> HostArray:
    positions = np.arange(len(bounds) - 1, dtype=np.int32)
    filled = bounds[1:] > bounds[:-1]
    named = pick(batch, bounds[:-1][filled])
    if (named == positions[filled]).all():
        return positions
    if not filled.all():
        raise RenumberError(
            "batch_id does not count from 0 as the offsets do, so the batches without edges have "
            "no ID. Drop batch_id and pass ",
            Option("batch_ids"),
            ".",
        )
    return named


def pick(array: Array, places: HostArray) -> HostArray:
    """Return a few entries of an array on either side."""
    return to_host(array[module_of(array).asarray(places)])


def _add_or_compare(output: Output, name: Hashable | None, default: str, values: Array) -> None:
    if name is None:
        output.assign(default, values)
        return
    column = _integers(output, name)
    if (differs := column != values).any():
        row = first_true(differs)
        raise RenumberError(
            f"Column {name!r} has {int(column[row])} at row {row}, where the offsets give "
            f"{int(values[row])}. Keep the rows in the order in which cuGraph returned them."
        )

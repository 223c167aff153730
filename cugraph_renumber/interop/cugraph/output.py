"""What every layout is read into, and the options of reading it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import RenumberError, check_choice
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import Coded, Frames, read_host
from cugraph_renumber.inputs.columns import EDGE_ROLES, Roles, match_roles

COMPRESSIONS = ("COO", "CSR", "CSC", "DCSR", "DCSC")


@dataclass(frozen=True)
class Request:
    """See `from_cugraph` for what each one means."""

    seeds: Any
    options: Options
    order: str | None  # None unless the caller named one
    renumber: bool
    compression: str | None
    compress_per_hop: bool | None
    batch_ids: HostArray | None

    @classmethod
    def parse(
        cls,
        options: Mapping[str, Any],
        renumber: bool,
        compression: str | None,
        compress_per_hop: bool | None,
        batch_ids: Any = None,
    ) -> Request:
        check_flag("renumber", renumber)
        if compress_per_hop is not None:
            check_flag("compress_per_hop", compress_per_hop)
        if compression is not None:
            check_choice("compression", compression, COMPRESSIONS)
        if batch_ids is not None:
            batch_ids = read_host(batch_ids, "batch_ids")
            if isinstance(batch_ids, Coded):
                batch_ids = batch_ids.labels.to_numpy(zero_copy_only=False)[batch_ids.codes]
            check_distinct(batch_ids, "batch_ids")
        parsed = Options.parse(**{k: v for k, v in options.items() if k != "seeds"})
        return cls(
            options.get("seeds"),
            parsed,
            options.get("order"),
            renumber,
            compression,
            compress_per_hop,
            batch_ids,
        )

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

    def roles(self, request: Request) -> Roles:
        """Return the roles that the frame has so far, which may lack the endpoints."""
        names, chosen = self.library.names(self.frame), request.options.columns or {}
        return match_roles(names, EDGE_ROLES, chosen)


def check_flag(option: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise RenumberError(f"{option}={value!r} is not valid; use True or False.")


def check_distinct(batch_ids: HostArray, subject: str) -> None:
    distinct, counts = np.unique(batch_ids, return_counts=True)
    if len(distinct) < len(batch_ids):
        raise RenumberError(
            f"{subject} has batch {distinct.item(counts.argmax())!r} in more than one place. Pass "
            "the output of one call, or of one dask partition, at a time."
        )

"""Seeds once they are read: flat arrays on the host."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.frames import (
    Coded,
    Values,
)
from cugraph_renumber.inputs.ids import concatenate, unify

_ATTRIBUTES = ("vertex_type", "edge_type", "label")


@dataclass(frozen=True)
class Seeds:
    """One entry a seed, in the order given. For links: all sources, then all destinations."""

    vertex: Values
    batch: Values | None = None  # None: they belong to the only batch
    sizes: HostArray | None = None  # if given, `batch` has one entry for each so many seeds
    vertex_type: HostArray | None = None  # type IDs, given a schema
    link_order: str | None = None  # None unless these are pairs
    edge_type: HostArray | None = None  # of each seed's pair
    label: HostArray | None = None  # of each seed's pair
    # The frame's columns that have no role. A pair's value stands at both of its ends.
    columns: Mapping[Hashable, HostArray] = field(default_factory=dict)

    def batches(self) -> tuple[HostArray, HostArray]:
        """Return each seed's position among the named batches, and their ascending IDs."""
        (named,), labels = unify([self.batch], ["batch_id of the seeds"], leading=1, sort=True)
        distinct, places = np.unique(named, return_inverse=True)
        places = places if self.sizes is None else places.repeat(self.sizes)
        return places, distinct if labels is None else labels[distinct]

    def take(self, rows: HostArray) -> Seeds:
        """Return the seeds at these positions, with a batch ID each and no unused labels."""
        entries = rows if self.sizes is None else self.sizes.cumsum().searchsorted(rows, "right")
        return replace(
            self,
            batch=_take(self.batch, entries),
            sizes=None,
            columns={name: column[rows] for name, column in self.columns.items()},
            **{name: _take(getattr(self, name), rows) for name in ("vertex", *_ATTRIBUTES)},
        )

    @staticmethod
    def concat(parts: Sequence[Seeds]) -> Seeds:
        """Join seeds that were read from frames with the same columns."""
        parts = [part for part in parts if len(part.vertex)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        first, ends = parts[0], 1 if parts[0].link_order is None else 2
        rows = [np.arange(len(part.vertex)).reshape(ends, -1) for part in parts]
        parts = [
            part.take(r[end]) for end in range(ends) for part, r in zip(parts, rows, strict=True)
        ]
        names = ["seeds"] * len(parts)
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in _ATTRIBUTES
            if getattr(first, name) is not None
        }
        if first.batch is not None:
            joined["batch"] = concatenate([part.batch for part in parts], names)
        return Seeds(
            concatenate([part.vertex for part in parts], names, mixed=True),
            link_order=first.link_order,
            columns={n: np.concatenate([part.columns[n] for part in parts]) for n in first.columns},
            **joined,
        )


NO_SEEDS = Seeds(np.empty(0, np.int64))


def _take(values: Values | None, rows: HostArray) -> Values | None:
    if isinstance(values, Coded):
        used, codes = np.unique(values.codes[rows], return_inverse=True)
        return Coded(codes, values.labels.take(used))
    return None if values is None else values[rows]

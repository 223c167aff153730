"""A whole job's seeds, indexed so that a partition pays only for those of its own batches."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray, expand, module_of, offsets_of, to_host
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import Coded, Frames, Values, read_host, read_values
from cugraph_renumber.inputs.ids import unify
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.inputs.seeds import Seeds, read_seeds

NO_BATCHES = np.empty(0, np.int64)
_PER_SEED = ("vertex", "vertex_type", "edge_type", "label")


@dataclass(eq=False)
class SeedBook:
    seeds: Seeds  # grouped by batch, and otherwise in the order given
    batch_ids: HostArray | None  # ascending; None if the seeds name no batch
    offsets: HostArray

    @classmethod
    def read(cls, library: Frames, frame: Any, given: Any, options: Options) -> SeedBook:
        """Read the `seeds` option, for edges that have the columns of `frame`."""
        seeds = read_seeds(given, options.schema, find_roles(library, frame, options))
        if seeds.batch is None:
            return cls(seeds, None, offsets_of(NO_BATCHES))
        (named,), labels = unify([seeds.batch], [""], leading=1, sort=True)
        codes, batch = np.unique(named, return_inverse=True)
        if seeds.sizes is not None:
            batch = batch.repeat(seeds.sizes)
        counts = np.bincount(batch, minlength=len(codes))
        batch_ids = codes if labels is None else labels[codes]
        order = np.argsort(batch, kind="stable")
        return cls(_pick(seeds, order, batch_ids, counts), batch_ids, offsets_of(counts))

    @property
    def needs_one_batch(self) -> bool:
        """Whether these are one batch's plain IDs, which fit no job of several batches."""
        return self.batch_ids is None and len(self.seeds.vertex) > 0

    def for_partition(self, library: Frames, frame: Any, options: Options) -> Seeds:
        """Return the seeds of the batches that have rows in `frame`."""
        if not library.length(frame):
            return self._at(NO_BATCHES)
        if self.batch_ids is None or "batch_id" not in find_roles(library, frame, options):
            return self.seeds
        present = batches_in(library, frame, options)
        if (present.dtype == object) != (self.batch_ids.dtype == object):
            return self.seeds  # strings against integers, which the call itself reports
        return self._at(self._find(present))

    def left_over(self, with_rows: HostArray) -> Seeds:
        """Return the seeds of the batches that no partition has."""
        if not len(with_rows):
            return self.seeds
        unused = np.ones(len(self.offsets) - 1, bool)
        unused[self._find(with_rows)] = False
        return self._at(np.flatnonzero(unused))

    def _find(self, batch_ids: HostArray) -> HostArray:
        places = map(self._places.get, batch_ids.tolist())
        return np.array([place for place in places if place is not None], np.int64)

    @cached_property
    def _places(self) -> dict[Any, int]:
        """Python's integers compare exactly, whichever dtypes the two sides have."""
        named = [] if self.batch_ids is None else self.batch_ids.tolist()
        return {batch_id: place for place, batch_id in enumerate(named)}

    def _at(self, places: HostArray) -> Seeds:
        starts = self.offsets[places]
        counts = self.offsets[places + 1] - starts
        offsets = offsets_of(counts)
        rows = expand(starts - offsets[:-1], offsets, np) + np.arange(offsets[-1])
        batch_ids = NO_BATCHES if self.batch_ids is None else self.batch_ids[places]
        return _pick(self.seeds, rows, batch_ids, counts)


def batches_in(library: Frames, frame: Any, options: Options) -> HostArray:
    """Return the distinct batch IDs of a frame's rows."""
    roles = find_roles(library, frame, options)
    if not library.length(frame):
        return NO_BATCHES
    if "batch_id" not in roles:
        return np.zeros(1, np.int64)
    values = read_values(library.column(frame, roles["batch_id"]), f"Column {roles['batch_id']!r}")
    codes = values.codes if isinstance(values, Coded) else values
    xp = module_of(codes)
    last_of_runs = xp.concatenate([codes[:-1][codes[:-1] != codes[1:]], codes[-1:]])
    distinct = to_host(xp.unique(last_of_runs))
    if isinstance(values, Coded):
        return values.host_labels().take(distinct).to_numpy(zero_copy_only=False)
    return distinct


def _pick(seeds: Seeds, rows: HostArray, batch_ids: HostArray, counts: HostArray) -> Seeds:
    picked = {name: _take(getattr(seeds, name), rows) for name in _PER_SEED}
    return replace(seeds, batch=read_host(batch_ids, "The batch IDs"), sizes=counts, **picked)


def _take(values: Values | None, rows: HostArray) -> Values | None:
    if isinstance(values, Coded):
        used, codes = np.unique(values.codes[rows], return_inverse=True)
        return Coded(codes, values.labels.take(used))
    return None if values is None else values[rows]

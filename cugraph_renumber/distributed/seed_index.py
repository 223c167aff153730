"""A whole job's seeds, indexed so that a partition pays only for those of its own batches."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from cugraph_renumber.core.arrays import HostArray, expand, module_of, offsets_of, to_host
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.engines.plan import SEEDS_NEED_BATCHES
from cugraph_renumber.frames import Coded, Frames, read_host
from cugraph_renumber.inputs.columns import Roles, read_batch
from cugraph_renumber.inputs.ids import concatenate, unify
from cugraph_renumber.inputs.seeds import Seeds, read_seeds
from cugraph_renumber.results.edge_columns import Form, form_of, merge_forms

NO_BATCHES = np.empty(0, np.int64)
_SUBJECT = "batch_id of the seeds"


class InputFile(Protocol):
    """A file that any worker can read. It pickles, and `str` gives its name."""

    def read(self) -> Any: ...


@dataclass(frozen=True, eq=False)
class SeedFiles:
    """Seeds that are read where the job runs. `blank` has their columns and no rows."""

    files: Sequence[InputFile]
    blank: Any


@dataclass(frozen=True, eq=False)
class SeedsByBatch:
    """Seeds in the order of their batches, and otherwise as given. A pair counts as one."""

    seeds: Seeds  # without their batches
    batch_ids: HostArray  # ascending
    offsets: HostArray
    named: bool  # if not, these are one batch's plain IDs, and are kept under batch 0

    @classmethod
    def read(cls, given: Any, schema: Schema | None, roles: Roles) -> SeedsByBatch:
        """Read the `seeds` option, or a partition of it, for edges that have these columns."""
        seeds = read_seeds(given, schema, roles)
        count = len(seeds.vertex) // _ends(seeds)
        if seeds.batch is None:
            sizes = np.array([count] if count else [], np.int64)
            return cls(seeds, np.zeros_like(sizes), offsets_of(sizes), named=False)
        places, batch_ids = seeds.batches()
        order = np.argsort(places[:count], kind="stable")
        offsets = offsets_of(np.bincount(places[:count], minlength=len(batch_ids)))
        return cls(_take(replace(seeds, batch=None, sizes=None), order), batch_ids, offsets, True)

    def take(self, places: HostArray) -> SeedsByBatch:
        """Return the batches at these positions."""
        starts = self.offsets[places]
        offsets = offsets_of(self.offsets[places + 1] - starts)
        rows = expand(starts - offsets[:-1], offsets, np) + np.arange(offsets[-1])
        return SeedsByBatch(_take(self.seeds, rows), self.batch_ids[places], offsets, self.named)

    def split(self, size: int) -> Iterator[SeedsByBatch]:
        """Yield runs of whole batches, with about `size` seeds each."""
        cuts = self.offsets[:-1].searchsorted(np.arange(size, self.offsets[-1], size))
        for first, last in pairwise(np.unique([0, *cuts, len(self.batch_ids)])):
            yield self.take(np.arange(first, last))


class SeedChunk(NamedTuple):
    """Seeds that need only be loaded for the batch IDs from `first` to `last`."""

    first: Any
    last: Any
    load: Callable[[], SeedsByBatch]
    forms: list[Form]
    size: int

    @classmethod
    def of(cls, seeds: SeedsByBatch, load: Callable[[], SeedsByBatch]) -> SeedChunk:
        forms = list(map(form_of, _riding(seeds.seeds).values()))
        first, last = seeds.batch_ids.item(0), seeds.batch_ids.item(-1)
        return cls(first, last, load, forms, int(seeds.offsets[-1]))

    def may_have(self, batch_ids: HostArray) -> bool:
        try:
            return len(self._in_range(batch_ids)) > 0
        except TypeError:
            return True

    def find(self, batch_ids: HostArray) -> tuple[SeedsByBatch, HostArray]:
        """Load the seeds, and return them with the positions of these batches among them."""
        seeds = self.load()
        try:
            wanted = self._in_range(batch_ids).astype(seeds.batch_ids.dtype, copy=False)
            places = seeds.batch_ids.searchsorted(wanted)
            return seeds, places[seeds.batch_ids[places] == wanted]
        except TypeError:  # IDs of two kinds: a mistake, or UUIDs and dates that are spelt as text
            names = ["Column 'batch_id'", _SUBJECT]
            columns = list(map(read_host, (batch_ids, seeds.batch_ids), names))
            (wanted, own), labels = unify(columns, names, leading=1)
            return replace(seeds, batch_ids=labels[own]), np.flatnonzero(np.isin(own, wanted))

    def _in_range(self, batch_ids: HostArray) -> HostArray:
        """The IDs must ascend. Python compares them exactly, whichever dtypes they have."""
        places, key = range(len(batch_ids)), batch_ids.item
        start = bisect_left(places, self.first, key=key)
        return batch_ids[start : bisect_right(places, self.last, key=key)]


@dataclass(frozen=True)
class InMemory:
    """Loads a value by having it."""

    value: Any

    def __call__(self) -> Any:
        return self.value


@dataclass(frozen=True, eq=False)
class SeedIndex:
    blank: SeedsByBatch  # no seeds, of the job's kind
    chunks: Sequence[SeedChunk] = ()  # in the order given; their ranges may overlap

    @classmethod
    def of(cls, *parts: SeedsByBatch) -> SeedIndex:
        """Index seeds that are in memory."""
        chunks = [SeedChunk.of(part, InMemory(part)) for part in parts if len(part.batch_ids)]
        return cls(parts[0].take(NO_BATCHES), chunks)

    @cached_property
    def forms(self) -> dict[Hashable, Form]:
        """The form of each column that rides along, which one partition's seeds may not show."""
        merged = merge_forms(chunk.forms for chunk in self.chunks)
        return dict(zip(_riding(self.blank.seeds), merged, strict=False))

    @cached_property
    def seeded(self) -> bool:
        """Whether the job has any seeds. A partition that gets none is then still checked."""
        return any(chunk.size for chunk in self.chunks)

    def for_partition(self, library: Frames, frame: Any, roles: Roles) -> Seeds:
        """Return the seeds of the batches that have rows in `frame`."""
        if not self.chunks or not library.length(frame):
            return self._join([])
        if not self.blank.named or "batch_id" not in roles:
            return self.left_over(NO_BATCHES)
        present = batches_in(library, frame, roles)
        found = (chunk.find(present) for chunk in self.chunks if chunk.may_have(present))
        return self._join([seeds.take(places) for seeds, places in found])

    def left_over(self, with_rows: HostArray) -> Seeds:
        """Return the seeds of the batches that are not among these, which ascend."""
        self.check(with_rows)
        if not self.blank.named and len(with_rows):
            return self._join([])
        if not self.blank.named:
            return Seeds.concat([self.blank.seeds, *(chunk.load().seeds for chunk in self.chunks)])
        parts = []
        for seeds, places in (chunk.find(with_rows) for chunk in self.chunks):
            parts.append(seeds.take(np.delete(np.arange(len(seeds.batch_ids)), places)))
        return self._join(parts)

    def check(self, with_rows: HostArray) -> None:
        """Raise if these are one batch's plain IDs, and the job has several batches."""
        several = len(with_rows) and with_rows.item(0) != with_rows.item(-1)
        if several and self.chunks and not self.blank.named:
            raise RenumberError(SEEDS_NEED_BATCHES)

    def _join(self, found: Sequence[SeedsByBatch]) -> Seeds:
        """Return seeds that name their batches, so that none of them make no batch."""
        parts = [part for part in found if len(part.batch_ids)] or [self.blank]
        seeds = Seeds.concat([part.seeds for part in parts])
        parts *= _ends(seeds)
        batches = [read_host(part.batch_ids, _SUBJECT) for part in parts]
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        return replace(seeds, batch=concatenate(batches, [_SUBJECT] * len(parts)), sizes=sizes)


def batches_in(library: Frames, frame: Any, roles: Roles) -> HostArray:
    """Return the distinct batch IDs of a frame's rows, in ascending order."""
    if not library.length(frame):
        return NO_BATCHES
    if (values := read_batch(library, frame, roles)) is None:
        return np.zeros(1, np.int64)
    codes = values.codes if isinstance(values, Coded) else values
    xp = module_of(codes)
    last_of_runs = xp.concatenate([codes[:-1][codes[:-1] != codes[1:]], codes[-1:]])
    distinct = to_host(xp.unique(last_of_runs))
    if isinstance(values, Coded):
        return np.unique(Coded(distinct, values.labels).decode())
    return distinct


def _riding(seeds: Seeds) -> dict[Hashable, HostArray]:
    return {**seeds.columns} if seeds.label is None else {"label": seeds.label, **seeds.columns}


def _ends(seeds: Seeds) -> int:
    return 1 if seeds.link_order is None else 2


def _take(seeds: Seeds, rows: HostArray) -> Seeds:
    """Return the seeds, or the pairs, at these positions."""
    if seeds.link_order is not None:
        rows = np.concatenate([rows, rows + len(seeds.vertex) // 2])
    return seeds.take(rows)

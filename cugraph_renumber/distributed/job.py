"""A dask frame with its options, and the graphs that renumber it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import dask.dataframe as dd
from dask.dataframe.utils import strip_unknown_categories

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed import census, pieces
from cugraph_renumber.distributed.graphs import Tasks
from cugraph_renumber.distributed.regrouping import regroup
from cugraph_renumber.distributed.seeding import SeedBook
from cugraph_renumber.frames import open_frame
from cugraph_renumber.inputs.sample import read_sample
from cugraph_renumber.results.construct import renumber_frame


@dataclass(frozen=True, eq=False)
class Job:
    ddf: Any
    options: Options
    book: SeedBook
    edges_meta: Any
    map_meta: Any
    held: Tasks | None = None  # the pieces, once they are in memory and checked
    held_divisions: Any = None

    @classmethod
    def of(cls, ddf: Any, seeds: Any, options: Options) -> Job:
        """Check the columns and the seeds, by renumbering a frame without rows."""
        if not isinstance(ddf, dd.DataFrame):
            raise RenumberError(f"Expected a dask DataFrame, not {type(ddf).__name__}.")
        library, frame = open_frame(ddf._meta)
        book = SeedBook.read(library, frame, seeds, options)
        # No engine is named, because a client needs no GPU to use those of its workers.
        own = book.for_partition(library, frame, options)
        blank = renumber_frame(library, frame, own, replace(options, engine=None))
        dtypes = _id_dtypes(library, frame, book.seeds, options)
        return cls(ddf, options, book, blank.edges, blank.renumber_map.astype(dtypes))

    @cached_property
    def seeds(self) -> Tasks | SeedBook:
        """The seeds as a task's argument: one value in the graph, sent once to each worker."""
        empty = self.book.batch_ids is None and not self.book.needs_one_batch
        return self.book if empty else Tasks.of_values("seeds", [self.book])

    @property
    def blank(self) -> Any:
        """The input without rows."""
        return strip_unknown_categories(self.ddf._meta)

    def pin(self) -> tuple[Tasks, Any]:
        """Return the partitions to renumber, and their divisions."""
        regrouped = self.options.split_batches == "regroup"
        optimized = (regroup(self.ddf, self.options) if regrouped else self.ddf).optimize()
        return Tasks.of_frame(optimized), optimized.divisions

    def renumbered(self) -> tuple[Tasks, Any]:
        """Return unchecked pieces, and their divisions. The caller must wait for a `census`."""
        if self.held is not None:
            return self.held, self.held_divisions
        partitions, divisions = self.pin()
        return self._renumber(partitions), divisions

    @cached_property
    def checked(self) -> tuple[Tasks, Any]:
        """Pieces, none of which exists before the whole input has passed, and their divisions.

        The check has a read of its own, so that no partition waits for it in memory.
        """
        if self.held is not None:
            return self.held, self.held_divisions
        partitions, divisions = self.pin()
        if not partitions.repeatable:
            partitions = partitions.shared()
        if self.options.split_batches != "raise" and not self.book.needs_one_batch:
            return self._renumber(partitions).fused(), divisions
        counts = partitions.map("find-batches", pieces.census_of_rows, self.options).fused()
        gate = self.census(counts).map("passed", census.fingerprints, len(partitions))
        if partitions.repeatable:
            partitions = partitions.again_after(gate)
        return self._renumber(partitions).map("renumber", pieces.checked, gate).fused(), divisions

    def census(self, counts: Tasks, *, whole_batches: bool = False) -> Tasks:
        """Join each partition's census. Neighbours meet first, so a split stops a job early."""
        whole_batches |= self.options.split_batches == "raise"
        one_batch = self.book.needs_one_batch
        merge = partial(census.merge, whole_batches=whole_batches, one_batch=one_batch)
        return counts.reduce("check-batches", merge)

    def census_of(self, renumbered: Tasks, *, whole_batches: bool = False) -> Tasks:
        counts = renumbered.map("list-batches", pieces.census_of_piece)
        return self.census(counts, whole_batches=whole_batches)

    def rest(self, whole: Tasks) -> Tasks:
        """Return the piece of the batches that are missing from the `whole` job's census."""
        return whole.map("seeds-only", pieces.renumber_rest, self.blank, self.options, self.seeds)

    def _renumber(self, partitions: Tasks) -> Tasks:
        return partitions.map("renumber", pieces.renumber_piece, self.options, self.seeds)


def _id_dtypes(library: Any, meta: Any, seeds: Any, options: Options) -> dict[str, Any]:
    """Return the dtypes of the map's ID columns, which depend on all the seeds."""
    sample = read_sample(library, meta, seeds, options)
    rows, roles = sample.rows, sample.rows.roles
    dtypes: dict[str, Any] = {}
    for name, role, labels, ids in (
        ("vertex", "src", sample.labels, sample.seed_ids),
        ("batch_id", "batch_id", rows.batch_labels, rows.named_batches),
    ):
        if labels is not None or (role in roles and library.dtype(meta, roles[role]) == "object"):
            dtypes[name] = str
        elif ids is not None and role in roles:
            dtypes[name] = ids.dtype
    return dtypes

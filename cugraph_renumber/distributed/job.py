"""A job: partitions of edges, their seeds and the options, and the calls that renumber them."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.distributed.dask_frames import FramePartitions, blank_of
from cugraph_renumber.distributed.executor import Call, Executor, to_delayed, values_of
from cugraph_renumber.distributed.pieces import (
    Piece,
    renumber_deferring,
    renumber_piece,
    renumber_rest,
)
from cugraph_renumber.distributed.regrouping import renumber_regrouped
from cugraph_renumber.distributed.seed_index import SeedFiles, SeedIndex, SeedsByBatch
from cugraph_renumber.distributed.summary import SplitCheck
from cugraph_renumber.frames import is_dask, open_frame
from cugraph_renumber.inputs.columns import Roles
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.inputs.seeds import LinkSeeds

FAN_IN = 16  # summaries that one task merges


@dataclass(frozen=True, eq=False)
class Job:
    blank: Any  # the edges' columns, without rows
    roles: Roles
    options: Options
    seeds: SeedsByBatch  # those in memory: none, if `seed_reads` give them
    seed_reads: Sequence[Call]  # each gives a `SeedsByBatch`
    files: Sequence[str] = ()  # the partitions' names, if they are files

    @classmethod
    def of(cls, blank: Any, seeds: Any, options: Options) -> Job:
        """Check the columns, and the seeds that are in memory. Nothing is read."""
        roles = find_roles(*open_frame(blank), options)
        links = seeds if isinstance(seeds, LinkSeeds) else None
        in_memory, reads = _seed_source(seeds if links is None else links.pairs)
        links = links and replace(links, pairs=None)
        read = partial(_read_seeds, links=links, schema=options.schema, roles=roles)
        return cls(blank, roles, options, read(in_memory), [call.then(read) for call in reads])

    def place(self, number: int) -> str:
        return self.files[number] if self.files else f"Partition {number}"

    def split_check(self, *, required: bool = False) -> SplitCheck:
        required |= self.options.split_batches == "raise"
        return SplitCheck(required, "batch_id" in self.roles, self.files)

    def pieces(self, reads: Sequence[Call], seeds: Any, *, whole: bool = False) -> list[Call]:
        """Return the calls that give each partition's `Piece`. `seeds` gives a `SeedIndex`.

        With `split_batches="raise"`, no piece may be used before the last one has been made,
        unless the batches are already known to be `whole`.
        """
        by_splits: dict[str, Callable[..., Piece]] = {
            "raise": renumber_piece if whole else renumber_deferring,
            "regroup": renumber_regrouped,
            "trust": renumber_piece,
        }
        renumber = partial(by_splits[self.options.split_batches], options=self.options)
        return [
            read.then(partial(renumber, place=self.place(number)), seeds)
            for number, read in enumerate(reads)
        ]

    def rest(self, whole: Call, seeds: Any) -> Call:
        """Return the call for the last piece, given one for the `Summary` of the others."""
        return whole.then(partial(renumber_rest, options=self.options, blank=self.blank), seeds)

    def delayed_seeds(self) -> Any:
        """Return the `SeedIndex` as one dask value, which goes from worker to worker."""
        if not self.seed_reads:
            return Executor().share("seeds", SeedIndex.of(self.seeds))
        return shared("seeds", Call(SeedIndex.of, tuple(to_delayed("read-seeds", self.seed_reads))))

    def merged(self, summaries: Sequence[Any]) -> Call:
        """Merge `Delayed` summaries up a tree. Neighbours meet first, so a split shows early."""
        merge = self.split_check().merge
        while len(summaries) > FAN_IN:
            groups = [summaries[at : at + FAN_IN] for at in range(0, len(summaries), FAN_IN)]
            summaries = to_delayed("check-batches", [Call(merge, tuple(g)) for g in groups])
        return Call(merge, tuple(summaries))


def shared(name: str, call: Call) -> Any:
    """Return a call's value as a need for many calls."""
    (task,) = to_delayed(name, [call])
    return values_of(task.__dask_graph__().to_dict(), [task.key])[0]


def _seed_source(seeds: Any) -> tuple[Any, list[Call]]:
    """Return seeds that are in memory; or for others, their columns and the calls to read them."""
    if isinstance(seeds, str | os.PathLike):
        seeds = _open_seeds(seeds)
    if is_dask(seeds) and hasattr(seeds, "optimize"):  # not an array, which is one batch's IDs
        return blank_of(seeds), FramePartitions(seeds).reads()
    if isinstance(seeds, SeedFiles):
        return seeds.blank, [Call(file.read) for file in seeds.files]
    return seeds, []


def _open_seeds(path: str | os.PathLike[str]) -> Any:
    import dask.dataframe as dd

    try:  # with Arrow's dtypes, as NumPy's would round integers that have nulls among them
        return dd.read_parquet(path, split_row_groups=True, dtype_backend="pyarrow")
    except (OSError, ValueError) as error:
        cause = "it does not exist" if isinstance(error, FileNotFoundError) else error.__cause__
        raise RenumberError(
            f"Cannot read the seeds at {path} as Parquet: {str(cause or error).rstrip('.')}. For "
            "other files, pass a dask frame such as dd.read_csv(path)."
        ) from error


def _read_seeds(
    given: Any, links: LinkSeeds | None, schema: Schema | None, roles: Roles
) -> SeedsByBatch:
    return SeedsByBatch.read(given if links is None else replace(links, pairs=given), schema, roles)

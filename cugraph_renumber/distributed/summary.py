"""What partitions tell each other: their batch IDs, and whether their rows fit the seeds."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray, first_true
from cugraph_renumber.core.errors import NAME, Option, RenumberError
from cugraph_renumber.frames import read_host
from cugraph_renumber.inputs.ids import unify

REGROUP = Option("split_batches", "regroup")


@dataclass(frozen=True, eq=False)
class Summary:
    """Of one partition or of several. It is small beside their rows."""

    batch_ids: HostArray  # ascending
    partitions: HostArray  # where each one's rows are
    misfit: RenumberError | None = None  # the first of their pieces'

    @classmethod
    def of(cls, batch_ids: HostArray, number: int, misfit: RenumberError | None = None) -> Summary:
        return cls(batch_ids, np.full(len(batch_ids), number, np.int32), misfit)


@dataclass(frozen=True)
class SplitCheck:
    """The check that no single partition can make: that each batch is in only one."""

    required: bool
    has_batch_column: bool
    files: Sequence[str] = ()  # the partitions' names, if they are files

    def name(self, number: int) -> str:
        return self.files[number] if self.files else f"partition {number}"

    def merge(self, *summaries: Summary) -> Summary:
        """Return one summary of several, or raise for a split batch if the check is required."""
        filled = [summary for summary in summaries if len(summary.batch_ids)]
        if not filled:
            return Summary.of(np.empty(0, np.int64), 0)
        names = [f"batch_id of {self.name(summary.partitions[0])}" for summary in filled]
        columns = [read_host(s.batch_ids, name) for s, name in zip(filled, names, strict=True)]
        columns, labels = unify(columns, names, leading=len(columns), sort=True)
        codes = np.concatenate(columns)
        order = np.argsort(codes, kind="stable")
        codes, partitions = codes[order], np.concatenate([s.partitions for s in filled])[order]
        batch_ids = codes if labels is None else labels[codes]
        if self.required and (repeated := codes[1:] == codes[:-1]).any():
            at = first_true(repeated)
            raise self._error(batch_ids.item(at), *sorted(partitions[at : at + 2]))
        misfit = next((summary.misfit for summary in filled if summary.misfit), None)
        return Summary(batch_ids, partitions, misfit)

    def _error(self, batch_id: Any, one: int, other: int) -> RenumberError:
        parts: list[object]
        if self.files:
            parts = [
                f"Batch {batch_id!r} has rows in both {self.files[one]} and {self.files[other]}. "
            ]
        else:
            parts = [
                f"Batch {batch_id!r} is split over partitions {one} and {other}, so it would be "
                "numbered twice. "
            ]
        if not self.has_batch_column:
            parts += ["No column is read as batch_id, so all rows are one batch. If a column "]
            parts += ["says which batch a row is in, pass ", Option("columns", {"batch_id": NAME})]
            parts += [". If they are one batch, pass ", REGROUP, "."]
        elif self.files:
            parts += ["If they are one batch, pass ", REGROUP]
            parts += [". If not, give them different batch IDs."]
        else:
            parts += ["Pass ", REGROUP, " to bring each batch's rows together. If each file "]
            parts += ["holds whole batches, read_parquet(..., split_row_groups=False) keeps them."]
        return RenumberError(*parts)


def fingerprint(batch_ids: HostArray) -> bytes:
    """Return what a second read needs in order to know that it found the same batches."""
    return hashlib.blake2b(ascii(batch_ids.tolist()).encode(), digest_size=16).digest()

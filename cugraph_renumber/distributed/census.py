"""Which partition has which batch, and the checks that no single partition can make."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from cugraph_renumber.core.arrays import HostArray, first_true
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.distributed.seeding import NO_BATCHES
from cugraph_renumber.engines.plan import SEEDS_NEED_BATCHES
from cugraph_renumber.frames import read_host
from cugraph_renumber.inputs.ids import unify


@dataclass(frozen=True, eq=False)
class Census:
    batch_ids: HostArray
    partitions: HostArray  # where each one's rows are

    @classmethod
    def of(cls, batch_ids: HostArray, partition: int) -> Census:
        return cls(batch_ids, np.full(len(batch_ids), partition, np.int32))


@contextmanager
def in_partition(number: int) -> Iterator[None]:
    """Say where an error arose, since its row counts from the start of the partition."""
    try:
        yield
    except RenumberError as error:
        raise RenumberError(f"Partition {number}: {error}") from None


def merge(*censuses: Census, whole_batches: bool, one_batch: bool) -> Census:
    """Join censuses in the order of their partitions, and raise unless the two demands are met."""
    filled = [census for census in censuses if len(census.batch_ids)]
    if not filled:
        return Census.of(NO_BATCHES, 0)
    names = [f"batch_id of partition {census.partitions[0]}" for census in filled]
    columns = [read_host(c.batch_ids, name) for c, name in zip(filled, names, strict=True)]
    columns, labels = unify(columns, names, leading=len(columns), sort=True)
    codes = np.concatenate(columns)
    if one_batch and (codes != codes[0]).any():
        raise RenumberError(SEEDS_NEED_BATCHES)
    merged = Census(
        codes if labels is None else labels[codes],
        np.concatenate([census.partitions for census in filled]),
    )
    if whole_batches:
        order = np.argsort(codes, kind="stable")
        if (repeated := codes[order[1:]] == codes[order[:-1]]).any():
            raise _split_error(merged, order[first_true(repeated) :][:2])
    return merged


def fingerprints(census: Census, _: int, partitions: int) -> list[bytes]:
    """Return what a second read needs in order to know that it found the same batches."""
    ends = census.partitions.searchsorted(np.arange(1, partitions))
    return [_fingerprint(batch_ids) for batch_ids in np.split(census.batch_ids, ends)]


def check_unchanged(batch_ids: HostArray, partition: int, expected: list[bytes]) -> None:
    if _fingerprint(batch_ids) != expected[partition]:
        raise RenumberError(
            f"Partition {partition} had other batches when it was read a second time, so the check "
            "for split batches does not hold. Call persist() on the input or on the result first."
        )


def _fingerprint(batch_ids: HostArray) -> bytes:
    return hashlib.blake2b(ascii(sorted(batch_ids.tolist())).encode(), digest_size=16).digest()


def _split_error(census: Census, places: HostArray) -> RenumberError:
    batch_id, (one, other) = census.batch_ids[places].tolist()[0], census.partitions[places]
    return RenumberError(
        f"Batch {batch_id!r} is split over partitions {one} and {other}, so it would be numbered "
        "twice. Pass split_batches='regroup' to bring each batch's rows together. If each file "
        "holds whole batches, read_parquet(..., split_row_groups=False) keeps them whole."
    )

"""Which of a loader's inputs each batch takes, as torch's samplers say."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import BatchSampler, RandomSampler, SequentialSampler

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.pyg.neighbor_sampler import draw_key


def read_positions(index: Any, count: int) -> HostArray:
    """Return the positions among `count` inputs that a list, mask, slice or number picks."""
    if isinstance(index, slice):
        return np.arange(*index.indices(count))
    picked = np.asarray(index.cpu() if isinstance(index, torch.Tensor) else index).reshape(-1)
    return np.flatnonzero(picked) if picked.dtype == bool else picked.astype(np.int64)


@dataclass(frozen=True)
class BatchOrder:
    """The positions that a batch sampler gives in one epoch, as an array for each batch."""

    batch_sampler: Any
    count: int

    def __len__(self) -> int:
        return len(self.batch_sampler)

    def __iter__(self) -> Iterator[HostArray]:
        if (order := self._usual_order()) is None:
            return (read_positions(index, self.count) for index in self.batch_sampler)
        size = self.batch_sampler.batch_size
        return (order[start : start + size] for start in range(0, len(self) * size, size))

    def _usual_order(self) -> HostArray | None:
        """Return the order of torch's default samplers, which make an object of each position."""
        if type(self.batch_sampler) is not BatchSampler:
            return None
        sampler = self.batch_sampler.sampler
        if type(sampler) is SequentialSampler:
            return np.arange(len(sampler))
        if type(sampler) is not RandomSampler or sampler.replacement:
            return None
        if sampler.num_samples != len(sampler.data_source):
            return None
        generator = sampler.generator or torch.Generator().manual_seed(draw_key())
        return (
            torch.randperm(len(sampler), generator=generator, device=generator.device).cpu().numpy()
        )

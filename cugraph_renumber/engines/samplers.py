"""The one function that picks a sampler."""

from __future__ import annotations

from cugraph_renumber.core.arrays import on_device
from cugraph_renumber.engines.cpu.cpu_sampler import CpuSampler
from cugraph_renumber.engines.minibatches import Index, Sampler


def sampler_for(index: Index) -> Sampler:
    """Return the sampler of the side that the index is on. It reads none of the large arrays."""
    if on_device(index.minors):
        from cugraph_renumber.engines.cuda.cuda_sampler import CudaSampler  # imports numba-cuda

        return CudaSampler(index)
    return CpuSampler(index)

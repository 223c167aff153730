"""The step of building an index on the GPU that CuPy has no function for."""

from __future__ import annotations

from cugraph_renumber.core.arrays import Array, module_of
from cugraph_renumber.engines import weights
from cugraph_renumber.engines.cuda.backend import cuda
from cugraph_renumber.engines.cuda.driver import for_each
from cugraph_renumber.engines.cuda.launching import Kernel
from cugraph_renumber.engines.cuda.primitives import device_function
from cugraph_renumber.engines.draws import compiled

write_running_sums = compiled(weights.write_running_sums, device_function)


@Kernel
def sum_lists(lists: int, offsets: Array, placed: Array, sums: Array) -> None:
    """Each sum is rounded from the one before, so a list takes one thread."""
    own = cuda.grid(1)
    if own < lists:
        write_running_sums(placed, offsets[own], offsets[own + 1], sums)


def running_sums(offsets: Array, placed: Array) -> Array:
    sums = module_of(placed).empty_like(placed)
    for_each(sum_lists, len(offsets) - 1, len(offsets) - 1, offsets, placed, sums)
    return sums

"""Waves: runs of whole batches that are numbered together, in scratch memory of bounded size."""

from __future__ import annotations

import os

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import RenumberError

SCRATCH_VARIABLE = "CUGRAPH_RENUMBER_SCRATCH_MB"
DEFAULT_SCRATCH_MB = 1024


def scratch_budget() -> int:
    """Return how many bytes of scratch a wave of several batches may need."""
    given = os.environ.get(SCRATCH_VARIABLE, str(DEFAULT_SCRATCH_MB))
    try:
        budget = int(float(given) * 2**20)
    except (ValueError, OverflowError):
        budget = 0
    if budget <= 0:
        raise RenumberError(f"{SCRATCH_VARIABLE}={given!r} is not valid; use a number above 0.")
    return budget


def cut_waves(batch_slots: HostArray, slots: int) -> list[tuple[int, int]]:
    """Return each wave's first batch and the one after its last, given the batches' slot offsets.

    A wave has at most `slots` slots, unless it is a single batch that has more.
    """
    waves, start = [], 0
    while start < batch_slots[-1]:
        first = int(batch_slots.searchsorted(start, side="right")) - 1
        last = max(int(batch_slots.searchsorted(start + slots, side="right")) - 1, first + 1)
        waves.append((first, last))
        start = int(batch_slots[last])
    return waves

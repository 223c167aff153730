"""Waves: runs of whole batches that are numbered together, in scratch memory of bounded size."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray
from cugraph_renumber.core.errors import RenumberError

SCRATCH_VARIABLE = "CUGRAPH_RENUMBER_SCRATCH_MB"
DEFAULT_SCRATCH_MB = 1024
MAX_POSITIONS = 2**30 - 1  # the table has two slots for each, and slots are saved as int32


class Scratch(NamedTuple):
    """Arrays with an entry for each position of a wave."""

    keys: Array
    slot_pairs: Array  # the table, as int64: two int32 slots an entry
    slots: Array  # int32: each position's slot, and later its key's least position
    ranks: Array  # int32, with one more entry: the running total of `flags`
    flags: Array  # int8, with one more entry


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


def _dtypes(key: np.dtype) -> dict[str, np.dtype]:
    """The arrays of `Scratch`, widest first, so that each is aligned when they lie end to end."""
    dtypes = {"slot_pairs": "i8", "keys": key.str, "slots": "i4", "ranks": "i4", "flags": "i1"}
    return {name: np.dtype(dtype) for name, dtype in dtypes.items()}


def bytes_per_position(key: np.dtype) -> int:
    return sum(dtype.itemsize for dtype in _dtypes(key).values())


def allocate_scratch(xp: Any, positions: int, key: np.dtype) -> Scratch:
    """Allocate once: without a memory pool, as under cuDF, each allocation is a cudaMalloc."""
    length = (positions // 128 + 1) * 128  # each array starts on a cache line
    memory = xp.empty(length * bytes_per_position(key), dtype=np.uint8)
    arrays, start = {}, 0
    for name, dtype in _dtypes(key).items():
        arrays[name] = memory[start : start + length * dtype.itemsize].view(dtype)
        start += length * dtype.itemsize
    return Scratch(**arrays)


def cut_waves(batch_starts: HostArray, positions: int) -> list[tuple[int, int]]:
    """Return each wave's first batch and the one after its last. No wave is without keys.

    A wave has at most `positions` keys, unless it is a single batch that has more.
    """
    positions, waves, start = min(positions, MAX_POSITIONS), [], 0
    while start < batch_starts[-1]:
        first = int(batch_starts.searchsorted(start, side="right")) - 1
        last = max(int(batch_starts.searchsorted(start + positions, side="right")) - 1, first + 1)
        waves.append((first, last))
        start = int(batch_starts[last])
    return waves

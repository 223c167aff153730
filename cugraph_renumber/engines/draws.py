"""Counter-based random numbers, which every thread, worker and device computes alike.

These are plain functions on wrapping 64-bit integers, like those of lists.py and weights.py. Each
engine compiles them for itself, with `compiled`. Changing one changes the samples that
docs/sampling.md promises.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numpy import uint64 as u64

i64: Any = np.int64  # in a kernel it gives a plain integer


@cache
def compiled(function: Callable[..., Any], compiler: Callable[..., Any]) -> Any:
    """Return an engine's build of a plain function, which calls its builds of other plain ones."""
    scope = dict(function.__globals__)
    for name in function.__code__.co_names:
        if isinstance(scope.get(name), FunctionType):
            scope[name] = compiled(scope[name], compiler)
    return compiler(FunctionType(function.__code__, scope))


def batch_keys(key: int, first: int, last: int) -> np.ndarray:
    """Return the keys of batches `first` to `last` of a sample or an epoch, as uint64."""
    state = np.full(last - first, key, u64)
    for part in (np.zeros(1, u64), np.arange(first, last, dtype=u64)):
        state = stream_of(state, np.zeros(1, u64), part)
    return state


def stream_of(key: Any, hop: Any, edge_type: Any) -> Any:
    """Return the state from which a batch draws its edges of one type at one hop."""
    state = u64(key) + ((u64(hop) << u64(32) | u64(edge_type)) + u64(1)) * u64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> u64(27))) * u64(0x94D049BB133111EB)
    return state ^ (state >> u64(31))


def draw(stream: Any, major: Any, step: Any, below: Any) -> Any:
    """Return a number under `below`, which is at most 2**32, for the major with this local ID.

    It is SplitMix64's output at the counter (major, step), times `below`, over 2**64.
    """
    bits = u64(stream) + (u64(major) << u64(32) | u64(step)) * u64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
    bits ^= bits >> u64(31)
    carry = ((bits & u64(0xFFFFFFFF)) * u64(below)) >> u64(32)
    return ((bits >> u64(32)) * u64(below) + carry) >> u64(32)

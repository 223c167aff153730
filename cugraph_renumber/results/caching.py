"""Work that all batches of a result share, done when the first of them needs it."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from cugraph_renumber.results.tables import Tables

Value = TypeVar("Value")


def once_per_result(compute: Callable[[Tables], Value]) -> Callable[[Tables], Value]:
    """Keep `compute(tables)` for as long as `tables` lives. The value must not refer to it."""
    known: WeakKeyDictionary[Tables, Value] = WeakKeyDictionary()

    @wraps(compute)
    def cached(tables: Tables) -> Value:
        if tables not in known:
            known[tables] = compute(tables)
        return known[tables]

    return cached

"""How the rest of the package reads a result or a batch, whether it is in memory or stored.

Nothing outside this folder uses their private attributes. A result that is read on demand derives
from `RenumberResult`, and overrides the hooks at the end of that class.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.results.batch import Batch
from cugraph_renumber.results.result import RenumberResult, Transform
from cugraph_renumber.results.tables import Tables


def tables_of(result: RenumberResult) -> Tables:
    """Return all of a result's records. A stored result is read whole."""
    return result._tables


def locate_batch(batch: Batch) -> tuple[Tables, int]:
    """Return the records that hold a batch, and its position among their batches."""
    return batch._tables, batch._index


def is_on_device(result: RenumberResult) -> bool:
    return result._on_device


def size_of(result: RenumberResult) -> int:
    """Count a result's edges and vertices together, without reading them."""
    return result._size()


def parts_of(result: RenumberResult) -> Iterator[tuple[RenumberResult, HostArray | None]]:
    """Yield a result in parts that fit in memory, each with the keys that order its rows."""
    return result._parts()


def batch_readers(result: RenumberResult, order: HostArray) -> Iterator[Callable[[], Batch]]:
    """Yield a function for each position in `order` that gives its batch, on any thread.

    The batches are for exporting: their `edges` may lack the index and some columns.
    """
    return result._schedule(order)


def transformed(
    result: RenumberResult, function: Transform, schema: Schema | None, made_by: tuple[Any, ...]
) -> RenumberResult:
    """Return a result whose records have passed through `function`, which keeps the batches.

    `schema` is the new result's. A stored result applies the function to whatever it reads, and
    pickles as `made_by`: the public function that gives the new result, and its arguments.
    """
    return result._transformed(function, schema, made_by)

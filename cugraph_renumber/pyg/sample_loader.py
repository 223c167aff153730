"""A loader over batches that were sampled elsewhere and renumbered."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, TypedDict, Unpack

import numpy as np
import torch
from torch.utils.data import DataLoader
from torch_geometric.data import Data, HeteroData

from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.interop.features import Features
from cugraph_renumber.pyg.read_ahead import Pace, read_ahead, unchanged
from cugraph_renumber.results.batch import Batch
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.results.rows_by_type import Targets
from cugraph_renumber.store.reading import StoredResult

TASK_ROWS = 2**14  # smaller batches are handed between threads several at a time
TASKS_AT_LEAST = 64  # in an epoch, so that a short one is still read while the model trains
LEAST_PLANNED = 2**12  # positions that are taken from the sampler at a time


class LoaderOptions(TypedDict, total=False):
    """The options of torch's `DataLoader` that apply where each item is already a batch."""

    shuffle: bool | None
    sampler: Iterable[int] | None
    generator: torch.Generator | None
    num_workers: int
    multiprocessing_context: Any
    persistent_workers: bool
    prefetch_factor: int | None
    worker_init_fn: Callable[[int], None] | None
    in_order: bool
    timeout: float
    pin_memory: bool
    pin_memory_device: str
    collate_fn: Callable[[Any], Any] | None
    batch_size: None
    batch_sampler: None
    drop_last: bool


@dataclass(frozen=True)
class PygBatches:
    """A result as a dataset of `Data` or `HeteroData`."""

    result: RenumberResult
    x: Features | None
    y: Features | None
    exclude_targets: Targets
    transform: Callable[[Any], Any] | None

    def __len__(self) -> int:
        return len(self.result)

    def __getitem__(self, index: int) -> Any:
        return self.transformed(self.export(self.result[index]))

    def export(self, batch: Batch) -> Data | HeteroData:
        return batch.to_pyg(self.x, self.y, exclude_targets=self.exclude_targets)

    def versions(self) -> list[int] | None:
        """Return torch's counts of the tables' changes, or None if a table is being learnt."""
        return [] if all(t is None or t.is_private for t in (self.x, self.y)) else None

    def transformed(self, data: Data | HeteroData) -> Any:
        return data if self.transform is None else self.transform(data)


class SampleLoader(DataLoader):
    """Yield each batch of a result, in memory or stored, as PyG's `Data` or `HeteroData`.

    Without workers, threads read the next batches and gather their features while the model
    trains. That is usually the fastest, as no batch is copied between processes.

    Args:
        result: From `renumber` or `read_parquet`.
        x: The whole graph's features: a frame or table keyed by vertex ID, a tensor or array in
            which row i belongs to vertex i, or a dict of them by vertex type.
        y: Its labels, in any of those forms.
        exclude_targets: Leave a batch's target pairs out of its edges, as in `Batch.to_pyg`.
        transform: Applied to each batch, as in PyG's loaders.
        **loader_options: Those of torch's `DataLoader`, such as `shuffle=True`, `num_workers=4`
            or `sampler=DistributedSampler(result)`.

    Examples:
        >>> from cugraph_renumber import renumber_arrays
        >>> result = renumber_arrays([7, 8, 3], [5, 5, 4], batch_id=[0, 0, 1], major="dst")
        >>> [data.n_id.tolist() for data in SampleLoader(result)]
        [[5, 7, 8], [4, 3]]
    """

    dataset: PygBatches

    def __init__(
        self,
        result: RenumberResult,
        x: Any = None,
        y: Any = None,
        *,
        exclude_targets: Targets = False,
        transform: Callable[[Any], Any] | None = None,
        **loader_options: Unpack[LoaderOptions],
    ) -> None:
        if not isinstance(result, RenumberResult):
            raise RenumberError(
                f"Expected a result, not {type(result).__name__}. Pass what df.renumber() or "
                "cr.read_parquet(path) gives; store or compute a dask result first. For some of "
                "its batches, pass their positions, as in sampler=range(80)."
            )
        for name in loader_options.keys() - LoaderOptions.__annotations__:
            known = ", ".join(["x, y, exclude_targets, transform", *LoaderOptions.__annotations__])
            raise RenumberError(f"Unknown option {name!r}; options are {known}.")
        for name in ("batch_size", "batch_sampler", "drop_last"):
            if loader_options.get(name):
                raise RenumberError(
                    "The batches were made when sampling, so ", Option(name), " does not apply."
                )
        x, y = (
            None if table is None else Features(table, name, result.schema)
            for table, name in ((x, "x"), (y, "y"))
        )
        options = {**loader_options, "batch_size": None}
        options["collate_fn"] = loader_options.get("collate_fn") or unchanged
        super().__init__(PygBatches(result, x, y, exclude_targets, transform), **options)
        self._pace = Pace()

    def __iter__(self) -> Iterator[Any]:
        # CuPy's current device and stream belong to a thread, so GPU batches stay on this one.
        if self.num_workers or _on_device(self.dataset.result):
            return super().__iter__()
        # torch draws the workers' seed first. So a seed gives one order, with workers or without.
        torch.empty((), dtype=torch.int64).random_(generator=self.generator)
        positions = iter(self.sampler)  # which may never end
        orders = iter(lambda: list(islice(positions, max(len(self.dataset), LEAST_PLANNED))), [])
        return chain.from_iterable(self._read_ahead(np.array(order, np.int64)) for order in orders)

    def _read_ahead(self, order: np.ndarray) -> Iterator[Any]:
        result, pin = self.dataset.result, self.pin_memory and torch.cuda.is_available()
        if (outside := (order < -len(result)) | (order >= len(result))).any():
            raise IndexError(
                f"There is no position {order[outside][0]} among {len(result)} batches."
            )
        if isinstance(result, StoredResult):
            readers, counts = result._schedule(order % len(result)), result._manifest.counts
            rows = counts.edges + counts.vertices
        else:
            readers = (partial(result.__getitem__, index) for index in order.tolist())
            rows = len(result._tables.rows.src) + len(result._tables.map.vertices)

        def export(batch: Batch) -> Any:
            data = self.dataset.export(batch)
            return data.pin_memory() if pin else data

        def prepare(task: list[Callable[[], Batch]]) -> list[tuple[Batch, Any, Any]]:
            seen, batches = self.dataset.versions(), [read() for read in task]
            return [(batch, seen, None if seen is None else export(batch)) for batch in batches]

        at_once = TASK_ROWS * len(result) // max(rows, 1)
        size = max(min(at_once, len(order) // TASKS_AT_LEAST), 1)
        tasks = iter(lambda: list(islice(readers, size)), [])
        # Small batches are mostly Python's work, which more threads would only fight over.
        for batches in read_ahead(prepare, tasks, self._pace, threads=1 if at_once else None):
            for batch, seen, data in batches:
                if seen is None or seen != self.dataset.versions():
                    data = export(batch)
                # A transform may draw random numbers, so it runs here, in the batches' order.
                yield self.collate_fn(self.dataset.transformed(data))


def _on_device(result: RenumberResult) -> bool:
    if isinstance(result, StoredResult):
        return result._on_device
    return result._tables.edges.library.on_device

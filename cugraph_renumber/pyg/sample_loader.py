"""A loader over batches that were sampled elsewhere and renumbered."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, TypedDict, Unpack

import numpy as np
import torch
from torch.utils.data import DataLoader

from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.runtime import torch_stream, wait_for_cupy
from cugraph_renumber.interop.features import Features, check_labels_apart
from cugraph_renumber.interop.gathering import Buffers
from cugraph_renumber.interop.pyg import PygExport, open_features
from cugraph_renumber.pyg.prefetching import ReadAhead
from cugraph_renumber.results.access import batch_readers, is_on_device, locate_batch, size_of
from cugraph_renumber.results.batch import Batch
from cugraph_renumber.results.messages import Targets
from cugraph_renumber.results.result import RenumberResult

Reader = Callable[[], Batch]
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
    features: list[Features]
    exclude_targets: Targets
    transform: Callable[[Any], Any] | None

    def __len__(self) -> int:
        return len(self.result)

    def __getitem__(self, index: int) -> Any:
        with torch_stream(is_on_device(self.result)):
            wait_for_cupy()
            export = self.prepare(self.result[index])
        return self.finish(export)

    def prepare(self, batch: Batch, buffers: Buffers | None = None) -> PygExport:
        """Do what any thread may do ahead of the batch's turn."""
        export = PygExport(*locate_batch(batch), self.exclude_targets, self.features)
        export.gather((each for each in self.features if each.is_frozen), buffers)
        return export

    def finish(self, export: PygExport, buffers: Buffers | None = None, pin: bool = False) -> Any:
        """Do the rest: the training loop may write to features, and a transform may draw."""
        export.gather((each for each in self.features if not each.is_frozen), buffers)
        data = export.build().pin_memory() if pin else export.build()
        return data if self.transform is None else self.transform(data)


class SampleLoader(DataLoader):
    """Yield each batch of a result, in memory or stored, as PyG's `Data` or `HeteroData`.

    Without workers, threads read the next batches while the model trains. That is usually the
    fastest, as no batch is copied between processes, and each batch then holds the features as
    they are when it is yielded. After an error in one batch, the iterator goes on to the next.

    Args:
        result: From `renumber` or `read_parquet`.
        x: The whole graph's features: a frame keyed by vertex ID, a tensor, array or sparse matrix
            in which row i belongs to vertex i, or a dict of them by vertex type. An Arrow table is
            the fastest frame: it cannot change, so it is converted once and gathered ahead. CSR is
            the fastest sparse form.
        y: Its labels, in any of those forms. They need cover only the seeds: other vertices get
            NaN or, for integers, -100. A batch with such a gap has float32 for booleans.
        exclude_targets: With link seeds, leave the edges between a pair's ends out, as in
            `Batch.blocks`.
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
        exclude_targets: Targets = True,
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
        features = open_features(x, y, result.schema, many_batches=True)
        if len(features) == 2:
            check_labels_apart(*(each.tables for each in features))
        options = {**loader_options, "batch_size": None}
        options["collate_fn"] = loader_options.get("collate_fn") or _unchanged
        super().__init__(PygBatches(result, features, exclude_targets, transform), **options)

    def __iter__(self) -> Iterator[Any]:
        # CuPy's current device and stream belong to a thread, so GPU batches stay on this one.
        if self.num_workers or is_on_device(self.dataset.result):
            return super().__iter__()
        # torch draws the workers' seed first. So a seed gives one order, with workers or without.
        torch.empty((), dtype=torch.int64).random_(generator=self.generator)
        dataset, buffers = self.dataset, Buffers()
        pin = self.pin_memory and torch.cuda.is_available()

        def prepare(read: Reader) -> PygExport | Exception:
            try:
                return dataset.prepare(read(), buffers)
            except Exception as error:  # which must not cost the other batches of its task
                return error

        def finish(export: PygExport | Exception) -> Any:
            if isinstance(export, Exception):
                raise export
            try:
                return self.collate_fn(dataset.finish(export, buffers, pin))
            except StopIteration as error:  # which would pass for the end of the epoch
                raise RuntimeError("The transform or collate_fn raised StopIteration.") from error

        at_once = TASK_ROWS * len(dataset) // max(size_of(dataset.result), 1)
        tasks = _tasks(dataset.result, iter(self.sampler), at_once)
        # Small batches are mostly Python's work, which more threads would only fight over.
        ahead = ReadAhead(lambda task: list(map(prepare, task)), tasks, 1 if at_once else None)
        return map(finish, chain.from_iterable(ahead))  # unlike a generator, it outlives an error


def _tasks(result: RenumberResult, positions: Iterator[int], most: int) -> Iterator[list[Reader]]:
    """Yield the readers of up to `most` batches at a time. `positions` may never end."""
    while order := list(islice(positions, max(len(result), LEAST_PLANNED))):
        readers, size = _readers(result, order), max(min(most, len(order) // TASKS_AT_LEAST), 1)
        while task := list(islice(readers, size)):
            yield task


def _readers(result: RenumberResult, order: list[int]) -> Iterator[Reader]:
    """Yield a reader for each position. One that is wrong or unreadable raises in its own turn."""
    positions, done = np.array(order, np.int64), 0
    if ((positions >= -len(result)) & (positions < len(result))).all():
        with suppress(Exception):  # reading many batches at once failed, so read the rest singly
            for reader in batch_readers(result, positions % len(result)):
                yield reader
                done += 1
    yield from (partial(result.__getitem__, index) for index in order[done:])


def _unchanged(batch: Any) -> Any:
    """A `collate_fn`. torch's own would try to rebuild a batch as the mapping that it resembles."""
    return batch

"""Renumbering files and storing the result: in this process, or on a dask cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from cugraph_renumber.cli.sources import Source
from cugraph_renumber.cli.text_tables import TextOptions
from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.seeding import SeedBook
from cugraph_renumber.engines.plan import SEEDS_NEED_BATCHES
from cugraph_renumber.frames import open_frame
from cugraph_renumber.inputs.columns import matching
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.interop.cugraph.bulk_sampler import read_bulk_sampler
from cugraph_renumber.results.construct import renumber_frame
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.store.frames import concatenate
from cugraph_renumber.store.writing import Draft, cleaning_up, commit, write_part, write_pieces


@dataclass(frozen=True)
class FileJob:
    """Parquet or CSV files. Each is one partition."""

    sources: Sequence[Source]
    text: TextOptions
    seeds: Any
    options: Options
    draft: Draft
    progress: bool

    def run_here(self) -> None:
        """Hold one file in memory at a time, or all of them if batches are to be regrouped."""
        with tqdm(self.sources, unit="file", disable=not self.progress) as sources:
            if self.options.split_batches == "regroup":
                frame = read_all(sources, self.text)
                results = iter([renumber_frame(*open_frame(frame), self.seeds, self.options)])
            else:
                results = self._one_by_one(sources)
            write_pieces(self.draft, ((result, None) for result in results))

    def run_on(self, client: Any) -> None:
        import dask
        import dask.dataframe as dd

        blank = self.sources[0].read(self.text, rows=False)[:0]
        with dask.config.set({"dataframe.convert-string": False}):
            ddf = dd.from_map(
                _read_like,
                self.sources,
                args=[self.text, list(blank.columns)],
                meta=blank,
                enforce_metadata=False,
            )
            ddf.renumber(seeds=self.seeds, **vars(self.options)).to_parquet(
                self.draft.folder.url,
                overwrite=self.draft.overwrite,
                storage_options=self.draft.folder.storage_options,
                progress=self.progress,
                scheduler=client,
            )

    def with_engine(self, engine: str | None) -> FileJob:
        return replace(self, options=replace(self.options, engine=engine))

    def _one_by_one(self, sources: Iterable[Source]) -> Iterator[RenumberResult]:
        """Yield each file's result, and then that of the batches that have only seeds."""
        book, options = None, self.options
        owners: dict[Any, Source] = {}
        for source, frame in _read_each(sources, self.text):
            with source.named():
                find_roles(*open_frame(frame), options)
            book = book or SeedBook.read(*open_frame(frame), self.seeds, options)
            if not len(frame):
                continue
            with source.named():
                result = self._renumber(frame, book.for_partition(*open_frame(frame), options))
            _claim(result.batch_ids, source, owners)
            if book.needs_one_batch and len(owners) > 1:
                raise RenumberError(SEEDS_NEED_BATCHES)
            yield result
        assert book is not None
        rest = self._renumber(frame[:0], book.left_over(np.array(list(owners), object)))
        if not owners or book.batch_ids is not None:
            yield rest

    def _renumber(self, frame: pd.DataFrame, seeds: Any) -> RenumberResult:
        return renumber_frame(*open_frame(frame), seeds, self.options)


@dataclass(frozen=True)
class BulkSamplerJob:
    """The files of cuGraph's BulkSampler. Each has whole batches."""

    paths: Sequence[str]  # each is read at once: a file, or with seeds the whole directory
    options: Mapping[str, Any]  # of `read_bulk_sampler`
    draft: Draft
    progress: bool

    def run_here(self) -> None:
        with tqdm(self.paths, unit="file", disable=not self.progress) as paths:
            write_pieces(self.draft, ((self._read(path), None) for path in paths))

    def run_on(self, client: Any) -> None:
        from cugraph_renumber.distributed import running
        from cugraph_renumber.distributed.graphs import Tasks

        tasks = Tasks.of_values("files", self.paths).map("convert", replace(self, paths=())._write)
        with cleaning_up(self.draft):
            shown = tasks if self.progress else None
            commit(self.draft, running.compute(tasks, client, shown=shown))

    def with_engine(self, engine: str | None) -> BulkSamplerJob:
        return replace(self, options={**self.options, "engine": engine})

    def _read(self, path: str) -> RenumberResult:
        return read_bulk_sampler(path, **self.options)

    def _write(self, path: str, number: int) -> Any:
        return write_part(self.draft, number, self._read(path))


def read_all(sources: Iterable[Source], text: TextOptions) -> pd.DataFrame:
    frames = [frame for _, frame in _read_each(sources, text)]
    return concatenate([frame for frame in frames if len(frame)] or frames[:1])


def _read_each(sources: Iterable[Source], text: TextOptions) -> Iterator[tuple[Source, Any]]:
    names = None
    for source in sources:
        frame = _read_like(source, text, names)
        names = list(frame.columns)
        yield source, frame


def _read_like(source: Source, text: TextOptions, names: list[Any] | None) -> pd.DataFrame:
    """Read a file that must have these columns, in any order and letter case."""
    frame = source.read(text)
    if names is None or list(frame.columns) == names:
        return frame
    matches = [matching(list(frame.columns), name) for name in names]
    found = [own[0] for own in matches if len(own) == 1]
    if not len(names) == len(set(found)) == len(frame.columns):
        raise RenumberError(
            f"{source.place.url} has the columns {list(frame.columns)}, but the first file has "
            f"{names}. All files need the same ones."
        )
    return frame[found].set_axis(names, axis=1)


def _claim(batch_ids: HostArray, source: Source, owners: dict[Any, Source]) -> None:
    for batch_id in batch_ids.tolist():
        if (owner := owners.setdefault(batch_id, source)) is not source:
            raise RenumberError(
                f"Batch {batch_id!r} has rows in both {owner.place.url} and {source.place.url}. "
                "If they are one batch, pass split_batches='regroup'. If not, give them different "
                "batch IDs."
            )

"""A first look at every file, from which each column gets one type in all of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from cugraph_renumber.cli.column_types import ColumnContent, common_type, merge
from cugraph_renumber.cli.readers import Reader, Survey, TableFile
from cugraph_renumber.cli.sources import Source
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.distributed.files import map_files
from cugraph_renumber.inputs.columns import matching

KEPT_BYTES = 2**28  # of parsed CSV that a run without a cluster keeps, so as not to parse it twice
# Roles whose values are compared with those of another role.
_ALIKE = {"src": "vertex", "dst": "vertex", "src_type": "vertex_type", "dst_type": "vertex_type"}


class Dataset(NamedTuple):
    """Files whose frames are alike."""

    files: list[TableFile]
    blank: pd.DataFrame


def open_datasets(
    inputs: Sequence[tuple[Sequence[Source], Reader]], string_ids: bool, client: Any, progress: bool
) -> list[Dataset]:
    """Survey the files of the edges and of the seeds, and settle the type of every column."""
    surveyed, readers = [], []
    for sources, reader in inputs:
        survey = partial(reader.survey, room=KEPT_BYTES // len(sources) if client is None else 0)
        slow = sources[0].format == "csv" and len(sources) > 1
        found = map_files(survey, sources, client=client, progress=progress and slow)
        surveys = list(zip(sources, found, strict=True))
        headed = [pair for pair in surveys if pair[1].table.num_columns]
        if not headed:
            raise RenumberError(f"{sources[0]}: It is empty, and no other file has a header.")
        surveyed.append([pair for pair in headed if pair[1].rows] or headed[:1])
        readers.append(replace(reader, columns=_merge_surveys([s for _, s in surveyed[-1]])))
    _settle_roles(readers, string_ids)
    datasets = []
    for reader, surveys in zip(readers, surveyed, strict=True):
        source, first = surveys[0]
        blank = TableFile(source, reader, 0, first.table[:0]).read()
        reader = replace(reader, names=list(blank.columns))
        files = [
            TableFile(at, reader, s.rows, s.table if len(s.table) else None) for at, s in surveys
        ]
        datasets.append(Dataset(files, blank))
    return datasets


def _merge_surveys(surveys: Sequence[Survey]) -> dict[str, ColumnContent]:
    """Return what each column holds in all files, under each file's name for it."""
    first, names, alike = list(surveys[0].columns), {}, defaultdict(list)
    for survey in surveys:
        for name, column in survey.columns.items():
            names[name] = (matching(first, name) or [name])[0]
            alike[names[name]].append(column)
    merged = {name: merge(columns) for name, columns in alike.items()}
    return {name: merged[common] for name, common in names.items()}


def _settle_roles(readers: Sequence[Reader], string_ids: bool) -> None:
    """IDs that are text in one column must stay text in those that it is compared with."""
    groups = defaultdict(list)
    for reader in readers:
        for name in reader.columns:
            if role := reader.roles.role_of(name, reader.columns):
                groups[_ALIKE.get(role, role)].append((reader.columns, name))
    for role, members in groups.items():
        found = [columns[name] for columns, name in members]
        if (kind := common_type(role.partition(":")[0], found, string_ids)) is not None:
            for (columns, name), column in zip(members, found, strict=True):
                if column.spellings is not None:
                    columns[name] = column._replace(types=(kind,))

"""One file of either format as a frame, with the columns and types that all files are to have."""

from __future__ import annotations

import lzma
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from cugraph_renumber.cli.column_types import (
    TEXT,
    ColumnContent,
    convert_cells,
    survey_cells,
    with_decimal_points,
)
from cugraph_renumber.cli.csv_files import CsvOptions, read_csv
from cugraph_renumber.cli.parquet_files import open_parquet, parquet_frame, survey_footer, to_series
from cugraph_renumber.cli.roles import RoleFinder
from cugraph_renumber.cli.sources import FORMATS, Source
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.inputs.columns import matching


class Survey(NamedTuple):
    """A first look at one file."""

    table: pa.Table  # without rows, unless they were kept
    rows: int
    columns: dict[str, ColumnContent]


@dataclass(frozen=True)
class Reader:
    """How the files of the edges, or those of the seeds, are read."""

    csv: CsvOptions
    roles: RoleFinder
    text_columns: Sequence[str] = ()  # those without a role whose cells stay as they are spelt
    # Known once all files are surveyed:
    names: Sequence[Any] | None = None
    columns: dict[str, ColumnContent] = field(default_factory=dict)

    def survey(self, source: Source, room: int) -> Survey:
        """Look at the footer of a Parquet file, or at a CSV file, which is kept if it has room."""
        with _opened(source) as file:
            if source.format == "csv":
                table = self._read_cells(file, source)
                rows, columns = len(table), {}
                text = dict(zip(table.column_names, table.columns, strict=True))
            else:
                parquet = open_parquet(file)
                table, text = parquet.schema_arrow.empty_table(), {}
                rows, columns = parquet.metadata.num_rows, survey_footer(parquet, self.roles)
        names = [*table.column_names, *source.partitions]
        for name, cells in (text | _folder_cells(source, table)).items():
            role = self.roles.role_of(name, names)
            if not role and matching(self.text_columns, name):
                columns[name] = ColumnContent((TEXT,), cells.null_count > 0)
            else:
                columns[name] = survey_cells(cells, role, f"{source}: Column {name!r}")
        too_large = len(table) and table.nbytes > room
        return Survey(table.schema.empty_table() if too_large else table, rows, columns)

    def read(self, source: Source) -> pa.Table:
        with _opened(source) as file:
            is_csv = source.format == "csv"
            return self._read_cells(file, source) if is_csv else open_parquet(file).read()

    def to_frame(self, table: pa.Table, source: Source) -> pd.DataFrame:
        if source.format == "csv":
            named = zip(table.column_names, table.columns, strict=True)
            typed = {name: self._from_cells(name, cells) for name, cells in named}
            frame = pd.DataFrame(typed, copy=False)
        else:
            frame = parquet_frame(table, self.columns, self.roles)
        for name, cell in _folder_cells(source, table).items():
            frame[name] = self._from_cells(name, cell).array.repeat(len(frame))
        return self._in_order(self.roles.rename(frame))

    def _read_cells(self, file: Any, source: Source) -> pa.Table:
        tabs = self.csv.sep is None and ".tsv" in source.name.lower()
        table, sep = read_csv(file, replace(self.csv, sep="\t") if tabs else self.csv, self.roles)
        names = table.column_names
        if not names and not source.name.startswith("part"):  # Spark gives empty parts no header
            raise RenumberError("It is empty; a CSV file needs at least a header.")
        columns = [
            cells
            if self.roles.role_of(name, names) or matching(self.text_columns, name)
            else with_decimal_points(cells, self.csv.decimal, sep, name)
            for name, cells in zip(names, table.columns, strict=True)
        ]
        return pa.table(columns, names)

    def _from_cells(self, name: str, cells: Any) -> pd.Series:
        column, role = self.columns[name], self.roles.role_of(name, self.columns)
        kind = column.types[0] if column.types else pa.int64() if role else TEXT
        exact = column.nulls and not pa.types.is_floating(kind)
        return to_series(convert_cells(cells, kind, role), nulls=exact)

    def _in_order(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A file must have the first one's columns, in any order and letter case."""
        own = list(frame.columns)
        if self.names is None or own == self.names:
            return frame
        found = [match[0] for name in self.names if len(match := matching(own, name)) == 1]
        if not len(self.names) == len(set(found)) == len(own):
            raise RenumberError(
                f"It has the columns {own}, but the first file has {self.names}. All files need "
                "the same ones."
            )
        return frame[found].set_axis(self.names, axis=1)


class TableFile(NamedTuple):
    source: Source
    reader: Reader
    rows: int  # as the survey counted them
    kept: pa.Table | None = None  # by the survey

    def read(self) -> pd.DataFrame:
        table = self.reader.read(self.source) if self.kept is None else self.kept
        with _named(self.source):
            if len(table) != self.rows:
                raise RenumberError(
                    f"It had {self.rows:,} rows when the run began, and now has {len(table):,}. "
                    "Run again when nothing writes to it."
                )
            return self.reader.to_frame(table, self.source)

    def __str__(self) -> str:
        return str(self.source)


@contextmanager
def _named(source: Source) -> Iterator[None]:
    """Put the file's name before the message of an error."""
    try:
        yield
    except RenumberError as error:
        raise RenumberError(f"{source}: ", *error.parts) from None
    except (pa.ArrowException, OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        if isinstance(error, MemoryError):
            raise
        raise RenumberError(
            f"{source}: Cannot read it as {FORMATS[source.format]}: {error}"
        ) from error


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    with (
        source.given.reaching() as (system, _),
        _named(source),
        system.open(source.path, "rb", compression=source.compression) as file,
    ):
        yield file


def _folder_cells(source: Source, table: pa.Table) -> dict[str, pa.Array]:
    return {
        key: pa.array([value], pa.string())
        for key, value in source.partitions.items()
        if not matching(table.column_names, key)
    }

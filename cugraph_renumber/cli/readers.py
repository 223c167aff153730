"""From files to frames that all have the same columns, of the same types."""

from __future__ import annotations

import lzma
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cugraph_renumber.cli.column_types import (
    TEXT,
    ColumnContent,
    common_type,
    convert_cells,
    is_text,
    merge,
    survey_cells,
    survey_typed,
)
from cugraph_renumber.cli.csv_files import CsvOptions, read_csv
from cugraph_renumber.cli.sources import FORMATS, Source
from cugraph_renumber.core.errors import RenumberError, held_warnings, warn
from cugraph_renumber.distributed.files import map_files
from cugraph_renumber.inputs.columns import EDGE_ROLES, Spellings, matching, normalize_name
from cugraph_renumber.inputs.seed_frames import LINK_ROLES

KEPT_BYTES = 2**28  # of parsed CSV that a run without a cluster keeps, so as not to parse it twice
# Roles whose values are compared with those of another role.
_ALIKE = {"src": "vertex", "dst": "vertex", "src_type": "vertex_type", "dst_type": "vertex_type"}
_OF_PAIRS = (*_ALIKE, "edge_type")  # roles that seeds have only if they are pairs


class Survey(NamedTuple):
    """A first look at one file."""

    table: pa.Table  # without rows, unless they were kept
    rows: int
    columns: dict[str, ColumnContent]


@dataclass(frozen=True)
class Reader:
    """How the files of the edges, or those of the seeds, are read."""

    csv: CsvOptions
    chosen: dict[str, str]  # the role of each column that the user named
    usual: Spellings  # the names by which other columns get a role
    advice: str  # on naming the columns
    renamed: Mapping[str, str] = field(default_factory=dict)  # the new name of each column
    # Known once all files are surveyed:
    names: Sequence[Any] | None = None
    columns: dict[str, ColumnContent] = field(default_factory=dict)

    @classmethod
    def of_edges(cls, csv: CsvOptions, columns: Mapping[str, Any]) -> Reader:
        """`columns` has the name or names that the user gave for each role."""
        chosen: dict[str, str] = {}
        for role, named in columns.items():
            if isinstance(named, list):  # each part of a batch key is a role of its own
                chosen |= {name: f"{role}:{place}" for place, name in enumerate(named)}
            elif named is not None:
                chosen[named] = role
        usual = {role: names for role, names in EDGE_ROLES.items() if role not in columns}
        advice = (
            "If that is the header, pick them with --column src=NAME --column dst=NAME. If there "
            "is no header, name the columns in order, as in --names src,dst."
        )
        return cls(csv, chosen, usual, advice)

    def for_seeds(self, names: Sequence[str] | None, columns: Mapping[str, str]) -> Reader:
        """The seeds may use the edges' names, the usual ones, or `columns` of their own."""
        renamed = {name: role for role, name in columns.items()}
        usual = {role: names for role, names in LINK_ROLES.items() if role != "label"}
        chosen = self.chosen | {name: role for name, role in renamed.items() if role in usual}
        advice = (
            "If that is the header, pick them with --seed-column vertex=NAME. If there is no "
            "header, name the columns in order, as in --seed-names batch_id,vertex."
        )
        csv = replace(self.csv, skip_rows=0, names=names)
        return Reader(csv, chosen, usual, advice, renamed)

    def role_of(self, name: str) -> str | None:
        named = (role for wanted, role in self.chosen.items() if matching([name], wanted))
        usual = (role for role, names in self.usual.items() if normalize_name(name) in names)
        return next(named, None) or next(usual, None)

    def role_among(self, name: str, names: Iterable[str]) -> str | None:
        """Return a column's role, unless the file's other columns leave it only riding along."""
        role = self.role_of(name)
        if role in self.renamed.values() and not any(matching([name], n) for n in self.renamed):
            return None
        return None if role in _OF_PAIRS and "vertex" in map(self.role_of, names) else role

    def survey(self, source: Source, room: int) -> Survey:
        """Look at the footer of a Parquet file, or at a CSV file, which is kept if it has room."""
        with _opened(source) as file:
            if source.format == "csv":
                table = self._read_cells(file, source)
                rows, columns = len(table), {}
                text = dict(zip(table.column_names, table.columns, strict=True))
            else:
                parquet = _parquet_file(file)
                table, text = parquet.schema_arrow.empty_table(), {}
                rows, columns = parquet.metadata.num_rows, self._survey_footer(parquet)
        for name, cells in (text | _folder_cells(source, table)).items():
            role = self.role_among(name, table.column_names)
            columns[name] = survey_cells(cells, role, f"{source}: Column {name!r}")
        too_large = len(table) and table.nbytes > room
        return Survey(table.schema.empty_table() if too_large else table, rows, columns)

    def read(self, source: Source) -> pa.Table:
        with _opened(source) as file:
            is_csv = source.format == "csv"
            return self._read_cells(file, source) if is_csv else _parquet_file(file).read()

    def to_frame(self, table: pa.Table, source: Source) -> pd.DataFrame:
        if source.format == "csv":
            named = zip(table.column_names, table.columns, strict=True)
            typed = {name: self._from_cells(name, cells) for name, cells in named}
            frame = pd.DataFrame(typed, copy=False)
        else:
            frame = self._from_parquet(table)
        for name, cell in _folder_cells(source, table).items():
            frame[name] = self._from_cells(name, cell).array.repeat(len(frame))
        return self._in_order(self._renamed(frame))

    def _read_cells(self, file: Any, source: Source) -> pa.Table:
        tabs = self.csv.sep is None and ".tsv" in str(source).rpartition("/")[2].lower()
        csv = replace(self.csv, sep="\t") if tabs else self.csv
        return read_csv(file, csv, self._find_ids, self.advice)

    def _survey_footer(self, parquet: pq.ParquetFile) -> dict[str, ColumnContent]:
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        chunks = (group.column(place) for group in groups for place in range(group.num_columns))
        with_nulls = {
            c.path_in_schema for c in chunks if c.is_stats_set and c.statistics.null_count
        }
        schema = parquet.schema_arrow
        return {
            name: survey_typed(kind, name in with_nulls, self.role_among(name, schema.names))
            for name, kind in zip(schema.names, schema.types, strict=True)
            if schema.get_field_index(name) >= 0  # which it is not for a repeated name
        }

    def _find_ids(self, header: Sequence[str]) -> list[int]:
        places = {self.role_of(name): place for place, name in enumerate(header)}
        if "src" in places and "dst" in places:
            return [places["src"], places["dst"]]
        return [places["vertex"]] if "vertex" in places else []

    def _from_cells(self, name: str, cells: Any) -> pd.Series:
        column, role = self.columns[name], self.role_among(name, self.columns)
        kind = column.types[0] if column.types else pa.int64() if role else TEXT
        exact = column.nulls and not pa.types.is_floating(kind)
        return _to_series(convert_cells(cells, kind, role), nulls=exact)

    def _from_parquet(self, table: pa.Table) -> pd.DataFrame:
        """Follow pandas' metadata, but never at the cost of a value. Roles leave the index."""
        frame = table.to_pandas(split_blocks=True, types_mapper=_exact_dtype)
        described = table.schema.pandas_metadata or {}
        index, dtypes = described.get("index_columns", []), frame.dtypes.tolist()
        named = zip(table.column_names, table.columns, strict=True)
        for place, (name, values) in enumerate(pair for pair in named if pair[0] not in index):
            column = self.columns.get(name, ColumnContent(None, False))
            kind = column.types[0] if column.types else values.type
            nulls = column.nulls or values.null_count > 0
            nulls &= not (described and pa.types.is_floating(kind))  # pandas writes NaN as null
            nulls &= _lacks_nulls(kind)
            if kind != values.type or (nulls and isinstance(dtypes[place], np.dtype)):
                frame.isetitem(place, _to_series(values.cast(kind), nulls=nulls).array)
        roles = [n for n in frame.index.names if isinstance(n, str) and self.role_of(n)]
        roles = [name for name in roles if name not in frame.columns]
        return frame.reset_index(roles) if roles else frame

    def _renamed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Give the named columns their roles' names, and set aside others that have such a name."""
        names, taken = list(frame.columns), set(self.renamed.values())
        new = {name: f"other_{name}" for name in names if taken & {name, self.role_of(str(name))}}
        for wanted, role in self.renamed.items():
            if len(found := matching(names, wanted)) != 1:
                raise RenumberError(f"The {role} column {wanted!r} is not among {names}.")
            new[found[0]] = role
        return frame.rename(columns=new) if new else frame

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
    kept: pa.Table | None = None  # by the survey

    def read(self) -> pd.DataFrame:
        table = self.reader.read(self.source) if self.kept is None else self.kept
        with _named(self.source):
            return self.reader.to_frame(table, self.source)

    def __str__(self) -> str:
        return str(self.source)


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
        surveyed.append([pair for pair in surveys if pair[1].rows] or surveys[:1])
        readers.append(replace(reader, columns=_merge_surveys([s for _, s in surveyed[-1]])))
    _settle_roles(readers, string_ids)
    datasets = []
    for reader, surveys in zip(readers, surveyed, strict=True):
        source, first = surveys[0]
        blank = TableFile(source, reader, first.table[:0]).read()
        reader = replace(reader, names=list(blank.columns))
        files = [TableFile(at, reader, s.table if len(s.table) else None) for at, s in surveys]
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
            if role := reader.role_among(name, reader.columns):
                groups[_ALIKE.get(role, role)].append((reader.columns, name))
    for role, members in groups.items():
        found = [columns[name] for columns, name in members]
        if (kind := common_type(role.partition(":")[0], found, string_ids)) is not None:
            for (columns, name), column in zip(members, found, strict=True):
                if column.spellings is not None:
                    columns[name] = column._replace(types=(kind,))


@contextmanager
def _named(source: Source) -> Iterator[None]:
    """Put the file's name before the message of an error or a warning."""
    try:
        with held_warnings() as held:
            yield
    except RenumberError as error:
        raise RenumberError(f"{source}: ", *error.parts) from None
    except (pa.ArrowException, OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        if isinstance(error, MemoryError):
            raise
        raise RenumberError(
            f"{source}: Cannot read it as {FORMATS[source.format]}: {error}"
        ) from error
    for warning in held:
        warn(f"{source}: ", *warning.parts)


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    with (
        source.place.reaching() as (system, path),
        _named(source),
        system.open(path, "rb", compression=source.compression) as file,
    ):
        yield file


def _folder_cells(source: Source, table: pa.Table) -> dict[str, pa.Array]:
    return {
        key: pa.array([value], pa.string())
        for key, value in source.partitions.items()
        if not matching(table.column_names, key)
    }


def _parquet_file(file: Any) -> pq.ParquetFile:
    parquet = pq.ParquetFile(file)
    if b"org.apache.spark.version" not in (parquet.metadata.metadata or {}):
        return parquet
    # Spark's times are in microseconds. As nanoseconds, its year 9999 would wrap around.
    return pq.ParquetFile(file, metadata=parquet.metadata, coerce_int96_timestamp_unit="us")


def _exact_dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Keep in Arrow what pandas would turn into Python objects, which round and lose their type."""
    types = pa.types
    native = (types.is_integer, types.is_floating, types.is_boolean, types.is_timestamp)
    if any(test(kind) for test in (*native, types.is_duration, types.is_dictionary, is_text)):
        return None
    return (
        None if getattr(kind, "extension_name", "").startswith("pandas.") else pd.ArrowDtype(kind)
    )


def _to_series(values: Any, *, nulls: bool) -> pd.Series:
    """With `nulls`, numbers and booleans get a dtype that has room for them."""
    kind, dtype = values.type, _exact_dtype(values.type)
    if nulls and pa.types.is_integer(kind):
        dtype = pd.api.types.pandas_dtype(str(kind).replace("uint", "UInt").replace("int", "Int"))
    elif nulls and _lacks_nulls(kind):
        dtype = pd.ArrowDtype(kind)
    return values.to_pandas(types_mapper=lambda _: dtype) if dtype else values.to_pandas()


def _lacks_nulls(kind: pa.DataType) -> bool:
    """Whether NumPy's dtype for a type has no null."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)

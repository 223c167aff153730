"""A CSV file as columns of text. Arrow reads the cells, once the header has shown the separator."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cugraph_renumber.cli.column_types import null_where
from cugraph_renumber.cli.roles import RoleFinder
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.inputs.columns import normalize_name

SEPARATORS = ",;\t|"
TITLE_LINES = 100  # how far down the header may be, without --skip-rows
_ENDS = ("from|src|source", "to|dst|target|destination")
_COMMENT = re.compile(r"#(#| |$)")  # as SNAP and NumPy write them, whereas #tag may be an ID


@dataclass(frozen=True)
class CsvOptions:
    sep: str | None = None
    encoding: str = "utf-8"
    skip_rows: int = 0
    names: Sequence[str] | None = None  # of the columns, if there is no header
    decimal: str | None = None


def read_csv(file: Any, options: CsvOptions, roles: RoleFinder) -> tuple[pa.Table, str]:
    """Return the cells, without spaces around them, and the separator.

    Empty cells are null and empty rows are left out. A file with no text gives no columns.
    """
    text = _decode(file, options)
    filled = re.finditer(r'(?m)^(?=.*[^\s,;|"]).*\n', text)
    lines = list(islice(filled, TITLE_LINES))
    if options.names:
        names = list(options.names)
        lines = [line for line in lines if not _COMMENT.match(line[0])]
        if not lines and next(filled, None):
            raise RenumberError("It starts with too many comments. Skip them with --skip-rows.")
        sep = options.sep or _separator_of_row(lines[0][0] if lines else "", len(names))
        start = lines[0].start() if lines else len(text)
    elif lines:
        at, sep, names = _find_header([line[0] for line in lines], options.sep, roles)
        start, lines = lines[at].end(), lines[at + 1 :]
    else:
        return pa.table({}), ","
    # The header or the rows may end in separators that the other lacks.
    first = _cells(lines[0][0], sep) if lines else names
    fits = len(_trimmed(first)) <= len(names) and len(_trimmed(names)) <= len(first)
    width = len(first if fits else names)
    text = "\n" * text.count("\n", 0, start) + text[start:]  # so that lines keep their numbers
    grid = _parse(_with_standard_quotes(text, sep) if '"' in text else text, sep, width, names)
    table = _named(grid, names)
    _refuse_headers(table, roles)
    if options.names and _starts_with_names(table):
        raise RenumberError(
            f"Its first row, {_shown(lines[0][0])}, may be a header or data. If it is a header, "
            f"remove it or pass --skip-rows. If not, add one, and leave out {roles.names_flag}."
        )
    return table, sep


def _decode(file: Any, options: CsvOptions) -> str:
    """Return the text, with blanks for the skipped lines and a line break at the end."""
    try:
        with io.TextIOWrapper(file, options.encoding) as lines:
            text = "\n" * len(list(islice(lines, options.skip_rows))) + lines.read() + "\n"
    except UnicodeError as error:
        raise RenumberError(f"{error}. Name the file's encoding with --encoding.") from error
    if "\0" in text:
        raise RenumberError(
            f"Line {_line_at(text, text.index(chr(0)))} has a zero byte. The file is damaged, is "
            "not CSV, or needs --encoding, such as --encoding utf-16."
        )
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # joined files each have one


def _cells(line: str, sep: str) -> list[str]:
    """Split one of the top lines, to see what it is."""
    rows = csv.reader([line[: csv.field_size_limit()]], delimiter=sep, skipinitialspace=sep != " ")
    return [cell.strip() for cell in next(rows)]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((place for place, cell in enumerate(cells, 1) if cell), default=0)]


def _separator_of_row(line: str, count: int) -> str:
    """Return the one separator that gives a row without a header its number of cells."""
    if re.fullmatch(r"\d+( \d+)+\n", line):  # as in many of SNAP's files
        return " "
    present = [sep for sep in SEPARATORS if sep == "," or sep in line]
    split = {sep: _cells(line, sep) for sep in present} if line else {}
    fitting = [sep for sep, cells in split.items() if len(_trimmed(cells)) <= count <= len(cells)]
    if len(fitting) > 1:
        raise RenumberError(
            f"Its first row, {_shown(line)}, splits at both {fitting[0]!r} and {fitting[1]!r}. "
            "Name the separator with --sep."
        )
    return fitting[0] if fitting else ","


def _find_header(
    lines: list[str], given: str | None, roles: RoleFinder
) -> tuple[int, str, list[str]]:
    """Return the place of the first line that names the ID columns, its separator and its cells."""
    for at, line in enumerate(lines):
        split = {sep: _cells(line.removeprefix("# "), sep) for sep in given or SEPARATORS}
        if naming := [sep for sep, cells in split.items() if roles.id_places(cells)]:
            sep = max(naming, key=lambda sep: len(split[sep]))
            _refuse_lost_rows(lines, at, sep, split[sep], roles)
            return at, sep, split[sep]
    first = next((line for line in lines if not _COMMENT.match(line)), lines[0])
    raise RenumberError(
        f"Its first row, {_shown(first)}, does not name the columns of IDs. {roles.advice} For a "
        "separator other than , ; | or tab, pass --sep."
    )


def _refuse_lost_rows(
    lines: list[str], at: int, sep: str, header: list[str], roles: RoleFinder
) -> None:
    """Raise if the header, or a line above it, may be a row of data."""
    places = roles.id_places(header)

    def ids(line: str) -> list[str]:
        cells = _cells(line, sep)
        return [cells[place] for place in places] if len(cells) >= len(_trimmed(header)) else [""]

    def numbered(line: str) -> bool:
        return all(re.fullmatch(r"-?\d[\d.]*(E\d+)?", cell) for cell in ids(line))

    if numbered(lines[at]):
        raise RenumberError(
            f"The row {header} may be a header or data. Name the columns in order with "
            f"{roles.names_flag}. If it is a header, also remove it or pass --skip-rows."
        )
    over_numbers = any(map(numbered, lines[at + 1 : at + 2]))
    for line in lines[:at]:
        if all(ids(line)) and not _COMMENT.match(line) and (numbered(line) or not over_numbers):
            raise RenumberError(
                f"The row {_shown(line)} is above the header, but may be data. Move the header to "
                "the top, or skip the lines above it with --skip-rows."
            )


def _with_standard_quotes(text: str, sep: str) -> str:
    """Return text in which every quoted cell is closed, with any quote inside it doubled.

    Arrow would let an open quote swallow the rest of the file. Nor does it allow spaces around the
    quotes, or know Spark's way to write a quote, which is \\".
    """
    s, pad = rf"\x{ord(sep):02x}", "" if sep == " " else " *"
    standard, sparks = r'[^"]*(?:""[^"]*)*', r'[^"\\]*(?:\\.[^"\\]*)*'
    rows = rf'^(?:(?:"{standard}"|{pad}(?:[^ "{s}\n][^{s}\n]*)?)[{s}\n])*$'
    if pc.match_substring_regex(pa.scalar(text, pa.large_string()), rows).as_py():
        return text
    unclosed = 0
    for inside, rewrite in ((standard, lambda cell: f'"{cell[1]}"'), (sparks, _from_spark)):
        quoted = re.compile(rf'(?s)(?<![^{s}\n]){pad}"(?:({inside})"{pad}(?=[{s}\n]))?')
        if not (bad := next((cell for cell in quoted.finditer(text) if cell[1] is None), None)):
            return quoted.sub(rewrite, text)
        unclosed = max(unclosed, bad.start())
    line = text[text.rfind("\n", 0, unclosed) + 1 : text.index("\n", unclosed)]
    raise RenumberError(
        f"A quote in line {_line_at(text, unclosed)}, {_shown(line)}, is never closed at the end "
        'of a cell. If the file is not cut short, correct it; inside quotes, a quote is "".'
    )


def _from_spark(cell: re.Match[str]) -> str:
    return '"{}"'.format(re.sub(r'\\(["\\])', r"\1", cell[1]).replace('"', '""'))


def _parse(text: str, sep: str, width: int, names: list[str]) -> pa.Table:
    misfits: list[str] = []

    def misfit(row: Any) -> str:
        if not row.text.strip(f' \t"{sep}'):
            return "skip"
        misfits.append(row.text)
        return "error"

    columns, data = list(map(str, range(width))), text.encode()
    try:
        grid = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=2**24, column_names=columns),
            pyarrow.csv.ParseOptions(
                delimiter=sep, newlines_in_values=True, invalid_row_handler=misfit
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
        )
    except pa.ArrowInvalid:
        if not misfits:
            raise
        line = _line_at(text, f"\n{text}".index(f"\n{misfits[0]}\n"))
        raise RenumberError(
            f"Line {line}, {_shown(misfits[0])}, does not have one cell for each of {names}. If "
            "the file is not cut short, correct or remove the line, or check --sep."
        ) from None
    if '"' in text:
        _refuse_swallowed_rows(grid, sep)
    grid = pa.table(list(map(pc.utf8_trim_whitespace, grid.columns)), columns)
    if pc.any(pc.equal(grid[0], "")).as_py():
        grid = grid.filter(reduce(pc.or_, (pc.not_equal(cells, "") for cells in grid.columns)))
    return grid


def _refuse_swallowed_rows(grid: pa.Table, sep: str) -> None:
    """Raise if each line that a quoted cell spans would be a whole row without the quotes."""
    last = grid.num_columns - 1
    for place, cells in enumerate(grid.columns):
        for cell in cells.filter(pc.match_substring(cells, "\n")).to_pylist():
            rows = f"_{sep * place}{cell}{sep * (last - place)}_".split("\n")
            if all(row.count(sep) == last for row in rows if row):
                raise RenumberError(
                    f"The quoted cell {_shown(cell)} spans lines that look like rows. If they are, "
                    "remove the stray quotes around them. If it is one cell, use Parquet."
                )


def _named(grid: pa.Table, names: list[str]) -> pa.Table:
    columns = {}
    for place, cells in enumerate(grid.columns):
        name = names[place] if place < len(names) else None
        cells = null_where(cells, pc.equal(cells, ""))
        if not name and cells.null_count == len(cells):
            continue
        if name is None:
            raise RenumberError(
                f"A row does not have one cell for each of {names}: it also has "
                f"{cells.drop_null()[0].as_py()!r}. Name every column, or check --sep."
            )
        if name in columns:
            raise RenumberError(f"Its header has {name!r} twice, but must name each column once.")
        columns[name or f"Unnamed: {place}"] = cells
    return pa.table(columns)


def _refuse_headers(table: pa.Table, roles: RoleFinder) -> None:
    """Raise if the first row names the ID columns, or if any row repeats the header's names."""
    names = table.column_names
    first = [cells[0].as_py() or "" for cells in table.columns if len(cells)]
    places = roles.id_places(names)
    if not places:
        return
    ids = pc.ascii_lower(pa.array([names[place] for place in places]))
    repeats = reduce(pc.and_, (pc.is_in(pc.ascii_lower(table[place]), ids) for place in places))
    row = 0 if roles.id_places(first) == places else pc.index(repeats, True).as_py()
    if row >= 0:
        raise RenumberError(
            f"Row {row} of its data (counting from 0), {[c[row].as_py() for c in table.columns]}, "
            f"looks like a header. Remove it, or leave out {roles.names_flag} if it is the first."
        )


def _starts_with_names(table: pa.Table) -> bool:
    """Say whether the first row names an edge's ends, or is all words above a column of digits."""
    if not len(table):
        return False
    first = [normalize_name(cells[0].as_py() or "") for cells in table.columns]
    if all(any(re.fullmatch(f"({end})(node)?(id)?", cell) for cell in first) for end in _ENDS):
        return True
    if len(table) < 3 or not all(cell.isalpha() for cell in first):
        return False
    with_digits = (pc.match_substring_regex(cells[1:], r"\d") for cells in table.columns)
    return any(pc.all(marks).as_py() for marks in with_digits)


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _shown(text: str) -> str:
    return repr(text.strip("\n")[:80])

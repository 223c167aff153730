"""A CSV file as columns of text. DuckDB parses it, and every line is accounted for."""

from __future__ import annotations

import io
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.errors import RenumberError, warn

SEPARATORS = ",;\t|"
TITLE_ROWS = 100  # how far down the header may be, without --skip-rows


@dataclass(frozen=True)
class CsvOptions:
    sep: str | None = None
    encoding: str = "utf-8"
    skip_rows: int = 0
    names: Sequence[str] | None = None  # of the columns, if there is no header


def read_csv(
    file: Any, options: CsvOptions, find_ids: Callable[[Sequence[str]], list[int]], advice: str
) -> pa.Table:
    """Return the cells without the spaces around them. Empty cells are null, and empty rows go.

    `find_ids` gives the places of the ID columns in a header, and none for any other row.
    `advice` says how to name the columns.
    """
    text, names = _decode(file, options), list(options.names or ())
    grid = _parse(text, options.sep or _separator_of_header(text, names, find_ids))
    if not pc.all(pc.not_equal(grid[0], "")).as_py():
        grid = grid.filter(_any_filled(grid.columns))
    if not len(grid):
        if not names:
            raise RenumberError("It is empty; a CSV file needs at least a header.")
        return pa.schema([(name, pa.string()) for name in names]).empty_table()
    if not names:
        above, names = _find_header(_rows(grid[:TITLE_ROWS]), find_ids, advice)
        grid = grid[above + 1 :]
    _check_rows(grid, names)
    columns = {}
    for place, (name, cells) in enumerate(zip(names, grid.columns, strict=False)):
        if name in columns:
            raise RenumberError(f"Its header has {name!r} twice, but must name each column once.")
        cells = null_where(cells, pc.equal(cells, ""))
        if name or cells.null_count < len(cells):
            columns[name or f"Unnamed: {place}"] = cells
    return pa.table(columns)


def null_where(cells: Any, mask: Any) -> Any:
    """Not by `if_else`, which garbles sliced strings in pyarrow 20."""
    if not pc.any(mask).as_py():
        return cells
    true_or_null = pc.or_kleene(pc.invert(mask), pa.scalar(None, pa.bool_()))
    return cells.filter(true_or_null, null_selection_behavior="emit_null")


@cache
def _database() -> Any:
    """DuckDB would otherwise download the extensions that it thinks a query needs."""
    import duckdb

    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )


def _decode(file: Any, options: CsvOptions) -> str:
    try:
        with io.TextIOWrapper(file, options.encoding) as lines:
            blanks = "\n" * len(list(islice(lines, options.skip_rows)))  # to keep line numbers
            return blanks + lines.read().removeprefix("\ufeff")
    except UnicodeError as error:
        raise RenumberError(f"{error}. Name the file's encoding with --encoding.") from error


def _separator_of_header(
    text: str, names: list[str], find_ids: Callable[[Sequence[str]], list[int]]
) -> str | None:
    """The columns' names decide where they can, as IDs like auth0|12 would mislead DuckDB."""
    top = text[:10_000].lstrip().partition("\n")[0]
    present = [sep for sep in SEPARATORS if sep in top]
    if not names:
        return next((sep for sep in present or "," if find_ids(top.split(sep))), None)
    top = re.sub('"[^"]*"', "", top)
    fitting = [sep for sep in dict.fromkeys([",", *present]) if top.count(sep) == len(names) - 1]
    if len(fitting) > 1 and len(names) > 1:
        warn(f"Its cells are split at {fitting[0]!r}, but {fitting[1]!r} fits too. Pass --sep.")
    return fitting[0] if fitting else None


def _parse(text: str, sep: str | None) -> pa.Table:
    """Return every row, titles included. Only the cells past a short row's end are null."""
    lines = [found[0] for found in islice(re.finditer(".+", text), TITLE_ROWS)]
    sep = sep or _separator(lines)
    unquoted = re.sub('"[^"]*"', "", "\n".join(lines)).split("\n")
    width = 1 + max(line.count(sep) for line in unquoted)
    text = _with_last_quote_closed(text, sep)
    # Spark writes a quote as \", where others would end a cell in a backslash, or write \"".
    from_spark = '\\"' in text and re.search(
        rf'(?m)(^|{re.escape(sep)}) *"([^"\\]|\\.)*?\\"[^"\n{re.escape(sep)}]', text
    )
    escapes = ("\\", '"') if from_spark else ('"', "\\")
    try:
        grid = _read_grid(text, sep, escapes[0], width)
    except RenumberError:
        if '\\"' not in text:
            raise
        grid = _read_grid(text, sep, escapes[1], width)
    return pa.table([pc.utf8_trim_whitespace(cells) for cells in grid.columns], grid.column_names)


def _with_last_quote_closed(text: str, sep: str) -> str:
    """A quote that is left open in the very last cell loses no row."""
    last = text[-10_000:].rstrip().rpartition("\n")[2]
    opened = last.count('"') % 2 and re.search(
        rf'(^|{re.escape(sep)})"[^"{re.escape(sep)}]*$', last
    )
    if not opened or text.replace('\\"', "").count('"') % 2 == 0:
        return text
    warn(f"Its last line, {last[:60]!r}, ends inside quotes. The file may be cut short.")
    return text.rstrip() + '"\n'


def _separator(lines: list[str]) -> str:
    """Ask DuckDB. A file of one column shows no separator."""
    with tempfile.TemporaryDirectory() as folder, _database().cursor() as cursor:
        head = Path(folder, "head.csv")
        head.write_text("\n".join(line for line in lines if line.strip(" ,;|\t")), "utf-8")
        query = "SELECT Delimiter FROM sniff_csv(?) WHERE len(Columns) > 1"
        with _naming_the_cause(""):
            return (cursor.execute(query, [str(head)]).fetchone() or (",",))[0]


def _read_grid(text: str, sep: str, escape: str, width: int) -> pa.Table:
    # As an escape, DuckDB would drop a backslash before any character, so lone ones are hidden.
    hidden, given = "", text
    if escape == "\\":
        hidden = next(mark for mark in map(chr, range(0xE000, 0x110000)) if mark not in text)
        given = re.sub(r'(\\[\\"])|\\', lambda found: found[1] or hidden, text)
    # DuckDB is given the text and never a path, which it would read as a pattern or a URL.
    with _database().cursor() as cursor, _naming_the_cause(text):
        grid = cursor.read_csv(
            io.BytesIO(given.encode()),
            sep=sep,
            quotechar='"',
            escapechar=escape,
            columns={f"c{place}": "VARCHAR" for place in range(width)},
            auto_detect=False,  # which takes all above a row that is too long for a title
            header=False,
            null_padding=True,
            na_values="\n",  # so that an empty cell is not null
            allow_quoted_nulls=False,
            parallel='"' not in text,  # it cannot pad in parallel if cells hold line breaks
        ).to_arrow_table()
    if hidden:
        grid = pa.table(
            [pc.replace_substring(c, hidden, "\\") for c in grid.columns], grid.column_names
        )
    if '"' in text:
        grid = grid.filter(grid[0].is_valid()) if grid[0].null_count else grid
        _check_lines(grid, text)
    return grid


@contextmanager
def _naming_the_cause(text: str) -> Iterator[None]:
    import duckdb  # which Parquet input need not wait for

    try:
        yield
    except duckdb.InvalidInputException as error:
        _check_quotes(text)
        cause = " ".join(str(error).partition("Possible")[0].split())
        raise RenumberError(f"Cannot read it as CSV: {cause[:300]}") from error


def _check_lines(grid: pa.Table, text: str) -> None:
    """DuckDB does not always mind that an open quote swallows the rest of the file."""
    if len(grid) == text.count("\n") + (text[-1] != "\n") and not grid[-1][-1:].null_count:
        return
    breaks = [pc.sum(pc.count_substring_regex(cells, "\n+")).as_py() or 0 for cells in grid.columns]
    lost = sum(map(bool, text.split("\n"))) - len(grid) - sum(breaks)
    if lost > 0 or grid[-1][-1:].null_count:
        _check_quotes(text)
    if lost > 0:
        raise RenumberError(f"A quote that is never closed swallows {lost:,} of its lines.")
    like_a_row = rf"\n([^\n,;|\t]*[,;|\t]){{{min(grid.num_columns - 1, 1000)}}}"
    for cells, count in zip(grid.columns, breaks, strict=True):
        if count and len(found := cells.filter(pc.match_substring_regex(cells, like_a_row))):
            warn(
                f"The quoted cell {found[0].as_py()[:60]!r} spans lines that look like rows. If "
                "they are, remove the stray quotes around them."
            )


def _check_quotes(text: str) -> None:
    if text.replace('\\"', "").count('"') % 2:
        lines = enumerate(text.replace('\\"', "").split("\n"), 1)
        number, line = next((number, line) for number, line in lines if line.count('"') % 2)
        raise RenumberError(
            f"A quote is never closed; the first lone one is in line {number}, {line[:60]!r}. "
            'Close or remove it. Inside quotes, a quote is written "".'
        )


def _find_header(
    rows: list[list[str]], find_ids: Callable[[Sequence[str]], list[int]], advice: str
) -> tuple[int, list[str]]:
    """Return the first row that names the ID columns, and the number of titles above it."""
    at, places = next(((at, p) for at, row in enumerate(rows) if (p := find_ids(row))), (0, []))
    header = rows[at]
    numbered = [name for name in header if name] == [str(n) for n in range(sum(map(bool, header)))]
    if not places or (all(header[place].isdecimal() for place in places) and not numbered):
        raise RenumberError(
            f"Its first row, {rows[0]}, does not name the columns of IDs. {advice} If its cells "
            "are split wrongly, name the separator with --sep."
        )
    if numbered:
        warn(f"The row {header} is taken for a header, and not for data. {advice}")
    for row in rows[:at]:
        if len(row) >= len(header) and all(row[place] for place in places):
            raise RenumberError(
                f"The row {row} is above the header, but may be data. Move the header to the top, "
                "or skip the lines above it with --skip-rows."
            )
    return at, header


def _check_rows(grid: pa.Table, names: list[str]) -> None:
    """Refuse a row that does not fit the header, or that repeats it."""
    width = max(place for place, name in enumerate(names, 1) if name)
    row = 0
    if width <= grid.num_columns:
        misfits = grid[width - 1].is_null()
        if spare := grid.columns[len(names) :]:
            misfits = pc.or_(misfits, _any_filled(spare))
        row = pc.index(misfits, True).as_py()
    if row >= 0:
        raise RenumberError(
            f"Row {row} of its data (counting from 0), {_rows(grid[row : row + 1])[0]}, does not "
            f"have one cell for each of {names}. Correct or remove it, or check --sep."
        )
    same = (pc.equal(cells, name) for cells, name in zip(grid.columns, names[:width], strict=False))
    if (row := pc.index(reduce(pc.and_, same), True).as_py()) >= 0:
        raise RenumberError(f"Its header comes again at row {row}. Remove the repeated header.")
    alike = grid
    for place, name in enumerate(names[:width]):
        cells = pc.ascii_lower(pc.utf8_trim(alike[place], '\ufeff"'))
        alike = alike.filter(pc.equal(cells, name.lower()))
    if len(alike):
        warn(f"The row {_rows(alike[:1])[0]} looks like a header, but is read as data. Remove it.")


def _any_filled(columns: Sequence[Any]) -> Any:
    return reduce(pc.or_kleene, (pc.not_equal(cells, "") for cells in columns)).fill_null(False)


def _rows(grid: pa.Table) -> list[list[str]]:
    return [[cell for cell in row.values() if cell is not None] for row in grid.to_pylist()]

"""CSV files. Cells are read as text and typed here, so that no integer passes through a float."""

from __future__ import annotations

import lzma
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.inputs.columns import EDGE_ROLES, matching, plain
from cugraph_renumber.inputs.seeds import SEED_ROLES

MAX_COLUMNS = 4096
MEND = "Name another separator with --sep, or skip the lines above the header with --skip-rows."
_ID_ROLES = ("src", "dst", "vertex")
_NULLS = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none")
_INTEGER = r"^-?(0|[1-9][0-9]*)$"  # not 007, which may be another ID than 7
_NUMBER = r"^[-+]?([0-9][0-9.,' ]*|\.[0-9]+)([eE][-+][0-9]+)?$"


@dataclass(frozen=True)
class TextOptions:
    sep: str | None = None  # by default a comma, or a tab in a .tsv file
    skip_rows: int = 0
    string_ids: bool = False
    columns: Mapping[str, str | None] = field(default_factory=dict)  # by role, where chosen

    def role_of(self, name: str) -> str | None:
        for role, chosen in self.columns.items():
            if chosen is not None and matching([name], chosen):
                return role
        usual = {**EDGE_ROLES, **SEED_ROLES}.items()
        return next((r for r, names in usual if plain(name) in names and self._usual(r)), None)

    def _usual(self, role: str) -> bool:
        """A seeds file may have the usual names even where the edges do not."""
        return self.columns.get(role, "") is not None


def read_csv(file: Any, options: TextOptions, *, tabs: bool = False) -> pa.Table:
    """Read UTF-8 text with a header. Empty rows, and spaces around cells, do not count."""
    cells = _read_cells(file, options.sep or ("\t" if tabs else ","), options.skip_rows)
    columns = [pc.utf8_trim_whitespace(column) for column in cells.columns]
    filled = reduce(pc.or_, (pc.not_equal(column, "") for column in columns))
    if not pc.any(filled).as_py():
        raise RenumberError("It is empty; a CSV file needs at least a header.")
    columns = [column.filter(filled) for column in columns]
    columns = [column for column in columns if pc.any(pc.not_equal(column, "")).as_py()]
    names = [column[0].as_py() or f"Unnamed: {place}" for place, column in enumerate(columns)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise RenumberError(
            f"Its first row has {twice[0]!r} twice, but must name each column once."
        )
    roles = {options.role_of(name) for name in names}
    if "vertex" not in roles and not roles >= {"src", "dst"}:
        raise RenumberError(
            f"Its first row, {names}, does not name the columns of IDs. If that is the header, "
            f"name them with --column src=NAME --column dst=NAME. {MEND}"
        )
    repeats = reduce(pc.and_, (pc.equal(column[1:], column[0]) for column in columns))
    if (row := pc.index(repeats, True).as_py()) >= 0:
        raise RenumberError(f"Its header comes again at row {row}. Remove the repeated header.")
    typed = [typed_column(n, c[1:], options) for n, c in zip(names, columns, strict=True)]
    return pa.table(typed, names)


def typed_column(name: str, cells: Any, options: TextOptions) -> Any:
    """Return a column of text as what all its cells are. An empty cell is null."""
    cells, role = _null_where(cells, pc.equal(cells, "")), options.role_of(name)
    if role in _ID_ROLES and options.string_ids:
        return cells
    if role is None:
        return _other(cells)
    if (integers := _integers(cells)) is not None:
        return integers
    # A float of more than 15 digits may already have been rounded by whatever wrote it.
    # 1.000 may mean a thousand.
    spelled = r"^(-?(?:0|[1-9][0-9]{0,14}))\.(0{0,2}|0{4,})$"
    whole = pc.replace_substring_regex(cells, spelled, r"\1")
    if role not in _ID_ROLES:
        whole = pc.replace_substring_regex(whole, r"^\+?0*([0-9]+)$", r"\1")
    if (integers := _integers(whole)) is not None:
        return integers
    if role != "edge_id" and not (role == "batch_id" and options.string_ids):
        _check_names(name, cells, whole, role)
    return cells


def _read_cells(file: Any, sep: str, skip_rows: int) -> pa.Table:
    try:
        return pa.csv.read_csv(
            file,
            pa.csv.ReadOptions(
                use_threads=False,
                encoding="utf-8-sig",
                skip_rows=skip_rows,
                autogenerate_column_names=True,
            ),
            pa.csv.ParseOptions(
                delimiter=sep,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(f" \t{sep}") else "skip",
            ),
            pa.csv.ConvertOptions(column_types={f"f{i}": pa.string() for i in range(MAX_COLUMNS)}),
        )
    except (ValueError, EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        advice = f" {MEND}" if "parse error" in str(error) else ""
        raise RenumberError(f"Cannot read it as CSV in UTF-8: {error}.{advice}") from error


def _null_where(cells: Any, mask: Any) -> Any:
    """Not by `if_else`, which garbles sliced strings in pyarrow 20."""
    true_or_null = pc.or_kleene(pc.invert(mask), pa.scalar(None, pa.bool_()))
    return cells.filter(true_or_null, null_selection_behavior="emit_null")


def _integers(cells: Any) -> Any:
    """Return the cells as int64 or uint64, or None if that would not give them all back."""
    if pc.all(pc.match_substring_regex(cells, _INTEGER), min_count=0).as_py():
        return _cast(cells, pa.int64(), pa.uint64())
    return None


def _other(cells: Any) -> Any:
    """Return numbers or booleans, unless a cell is an integer that this would change."""
    known = _null_where(cells, pc.is_in(pc.utf8_lower(cells), pa.array(_NULLS)))
    if known.null_count == len(known) > cells.null_count:  # nothing says that these are numbers
        return cells
    if (integers := _integers(known)) is not None:
        return integers
    if pc.any(pc.match_substring_regex(cells, r"^[-+]?([0-9]{16,}|0[0-9]+)$")).as_py():
        return cells
    typed = _cast(known, pa.float64(), pa.bool_())
    return cells if typed is None else typed


def _cast(cells: Any, *kinds: pa.DataType) -> Any:
    for kind in kinds:
        try:
            return cells.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def _check_names(name: str, cells: Any, whole: Any, role: str) -> None:
    """Refuse a column that has numbers but is not all integers: a stray cell is more likely."""
    if not pc.any(pc.match_substring_regex(cells, _NUMBER)).as_py():
        return
    row = pc.index(pc.match_substring_regex(whole, _INTEGER), False).as_py()
    if row < 0:
        fault = f"Column {name!r} has integers that no one 64-bit type holds."
    else:
        fault = (
            f"Column {name!r} has {cells[row].as_py()!r} at row {row} (counting from 0 below the "
            "header), which is not a plain integer. Correct or remove it."
        )
    are_ids = role in (*_ID_ROLES, "batch_id")
    raise RenumberError(fault + " If the IDs are text, pass --string-ids." * are_ids)

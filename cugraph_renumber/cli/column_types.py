"""One type for each column across all files, chosen so that no value changes and no two IDs merge.

CSV cells and folder names are text. They become numbers only if all of them, in every file, are.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.cli.csv_files import null_where
from cugraph_renumber.core.errors import RenumberError, warn
from cugraph_renumber.frames.labels import kind_of, respell

TEXT = pa.large_string()
_INTEGERS = (pa.int64(), pa.uint64())
_SPELT = ("UUIDs", "dates", "timestamps")  # kinds of ID that cells take from Parquet beside them
_MISSING = r"(?i:na|n/a|#n/a|<na>|nan|null|none)"
# Ways to write a value that has a role. The first that matches counts.
_SPELLINGS = {
    "integer": r"0|-?[1-9]\d*",
    # A float of more digits may have been rounded already, and 1.000 may mean a thousand.
    "float": r"-?(0|[1-9]\d{0,14})\.(0{0,2}|0{4,})",
    "padded": r"0\d+",
    "signed": r"[-+]\d+",
    "rounded": r"-?\d([.,]\d+)?[eE]\+\d+|-?\d{16,}\.0+",
    "missing": rf"{_MISSING}|\\N|#(REF|VALUE|NUM)!",  # with those of Postgres and Excel
    "word": r"(?s:.*)",
}


class ColumnContent(NamedTuple):
    """What a column holds, in one file or in several."""

    types: tuple[pa.DataType, ...] | None  # those that fit, the best first; None without values
    nulls: bool
    spellings: dict[str, str] | None = None  # of text cells: where each is first seen
    shortest: int = 0  # of text cells: the length of the shortest,
    padded_to: int = 0  # and of the longest that is an integer with leading zeros

    @property
    def spelt_one_way(self) -> bool:
        """Whether integers are padded to one width, as 09 and 10 are, so that no two are equal."""
        return self.padded_to <= self.shortest


def survey_typed(kind: pa.DataType, nulls: bool, role: str | None) -> ColumnContent:
    """Describe a Parquet column, which may be widened to match that of another file."""
    if pa.types.is_null(kind):
        return ColumnContent(None, True)
    types = [kind]
    if pa.types.is_integer(kind):
        types += _INTEGERS[1:] if kind == pa.uint64() else _INTEGERS
    if pa.types.is_floating(kind):
        types.append(pa.float64())
    if pa.types.is_dictionary(kind):
        types.append(pa.dictionary(pa.int32(), kind.value_type))
    if is_text(kind) or (role and pa.types.is_integer(kind)):
        types.append(TEXT)
    return ColumnContent(tuple(types), nulls)


def survey_cells(cells: Any, role: str | None, subject: str) -> ColumnContent:
    """Describe a column of text. `subject` names it in messages."""
    spellings = {"integer": subject}
    if (integers := _integers(cells, exact=True)) is None:
        if role is None:
            cells = null_where(cells, _matches(cells, _MISSING))
            integers = _integers(cells, exact=True)
        else:
            spellings = _spellings(cells, subject)
            if spellings.keys() <= {"integer", "float", "padded", "signed"}:
                integers = _integers(cells, exact=False)
    if cells.null_count == len(cells):
        return ColumnContent(None, len(cells) > 0, {})
    if integers is not None:
        least, most = pc.min_max(integers).as_py().values()
        fit = (most < 2**63, least >= 0, role is None and max(most, -least) <= 2**53)
        types = [kind for kind, fits in zip((*_INTEGERS, pa.float64()), fit, strict=True) if fits]
    elif role is None and not pc.any(_matches(cells, r"[-+]?(\d{16,}|0\d+)")).as_py():
        types = [kind for kind in (pa.float64(), pa.bool_()) if _cast(cells, kind) is not None]
    else:
        types = []
    lengths = pc.binary_length(cells)
    padded = lengths.filter(_matches(cells, _SPELLINGS["padded"])) if "padded" in spellings else [0]
    widths = pc.min(lengths).as_py(), pc.max(padded).as_py()
    return ColumnContent((*types, TEXT), cells.null_count > 0, spellings, *widths)


def merge(columns: Sequence[ColumnContent]) -> ColumnContent:
    """Describe the same column of several files."""
    known = [column.types for column in columns if column.types is not None]
    types = tuple(t for t in known[0] if all(t in each for each in known)) if known else None
    seen = [column.spellings for column in columns if column.spellings is not None]
    return ColumnContent(
        types,
        any(column.nulls for column in columns),
        _first_seen(seen) if seen else None,
        min((column.shortest for column in columns if column.shortest), default=0),
        max(column.padded_to for column in columns),
    )


def common_type(
    role: str, columns: Sequence[ColumnContent], string_ids: bool
) -> pa.DataType | None:
    """Return the type for all the cells of a role's columns, or None if they are integers."""
    declared = [c.types[0] for c in columns if c.spellings is None and c.types]
    if declared and len(set(map(kind_of, declared))) == 1 and kind_of(declared[0]) in _SPELT:
        return declared[0]
    return TEXT if _stays_text(role, columns, declared, string_ids) else None


def _stays_text(
    role: str, columns: Sequence[ColumnContent], declared: Sequence[pa.DataType], string_ids: bool
) -> bool:
    """Say whether the cells of a role's columns stay text. Refuse or warn if that is in doubt."""
    found = _first_seen(column.spellings or {} for column in columns)
    are_text = any(c.types[0] == TEXT for c in columns if c.spellings is not None and c.types)
    plain = {"integer", "float"}
    if role != "vertex" and not are_text and all(column.spelt_one_way for column in columns):
        plain.add("padded")
    odd = [where for spelling, where in found.items() if spelling not in plain]
    if role in ("hop", "disjoint") and are_text and odd:
        raise RenumberError(f"{odd[-1]}, which is not an integer. Correct or remove it.")
    if declared and all(map(is_text, declared)):
        return True
    if role not in ("vertex", "batch_id"):
        return are_text or (role == "edge_id" and bool(odd))
    if string_ids:
        return role == "vertex" or are_text or bool(found.keys() - {"integer"})
    numbers = "integer" in found or "float" in found
    lost = found.get("rounded") or (numbers and found.get("missing"))
    if lost and "word" not in found:
        raise RenumberError(
            f"{lost}, which is not a plain integer. Correct or remove it. If the IDs are text, "
            "pass --string-ids."
        )
    # Where Parquet has integer batch IDs, a folder named batch_id=007 can only mean 7.
    if not are_text and (not odd or (declared and role == "batch_id")):
        if "integer" in found and "float" in found:
            warn(f"{found['float']}, which is read as an integer. If it is not, pass --string-ids.")
        return False
    if numbers and odd:
        warn(
            f"{odd[-1]}, so these IDs are all read as text, and only those that are spelt alike "
            "are the same. Correct it, or pass --string-ids if they are text."
        )
    return True


def convert_cells(cells: Any, kind: pa.DataType, role: str | None) -> Any:
    """Return a column of text in a type that its survey found to fit."""
    if kind_of(kind) in _SPELT:  # misspelt ones stay text, to be refused
        return cells if cells.null_count else respell(cells, kind)
    if kind != TEXT and (typed := _cast(cells, kind)) is not None:
        return typed
    if kind != TEXT:
        cells = null_where(cells, _matches(cells, _MISSING)) if role is None else _digits(cells)
    return cells.cast(kind)


def _spellings(cells: Any, subject: str) -> dict[str, str]:
    found, left = {}, cells.is_valid()
    for spelling, pattern in _SPELLINGS.items():
        these = pc.and_kleene(left, _matches(cells, pattern))
        if (row := pc.index(these, True).as_py()) >= 0:
            found[spelling] = f"{subject} has {cells[row].as_py()!r} at row {row}"
            left = pc.and_not(left, these)
    return found


def _first_seen(spellings: Iterable[dict[str, str]]) -> dict[str, str]:
    seen = list(spellings)
    firsts = {name: next((each[name] for each in seen if name in each), "") for name in _SPELLINGS}
    return {name: where for name, where in firsts.items() if where}


def _integers(cells: Any, *, exact: bool) -> Any:
    """Return 64-bit integers or None. `exact` ones are written just as the cells are."""
    for kind in _INTEGERS:
        if (integers := _cast(cells if exact else _digits(cells), kind)) is not None:
            return integers if not exact or integers.cast(cells.type).equals(cells) else None
    return None


def _digits(cells: Any) -> Any:
    return pc.replace_substring_regex(cells, r"^\+|\.0*$", "")


def _matches(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _cast(cells: Any, kind: pa.DataType) -> Any:
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(kind)  # Arrow is slow to fail on many cells
        return cells.cast(kind)
    return None


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), TEXT, pa.string_view())

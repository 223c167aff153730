"""One type for each column across all files, chosen so that no value changes and no two IDs merge.

CSV cells and folder names are text. They become numbers only if all of them, in every file, are.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import respell
from cugraph_renumber.frames.labels import kind_of

TEXT = pa.large_string()
_INTEGERS = (pa.int64(), pa.uint64())
_SPELT = ("UUIDs", "dates", "timestamps")  # kinds of ID that cells take from Parquet beside them
_MISSING = r"(?i:na|n/a|#n/a|<na>|nan|null|none)|\\N"
_FAULT = r"#[A-Z/0]+[!?]"  # of a spreadsheet's formula, such as #DIV/0!
_NUMBER = r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?|[-+]?(?i:inf|infinity)"
# Ways to write a value that has a role. The first that matches counts.
_SPELLINGS = {
    "integer": r"0|-?[1-9]\d*",
    "padded": r"0\d+",
    # Whole numbers as doubles are printed in full, by pandas, Java and NumPy's savetxt. They have
    # at most 15 digits, which a double holds. 1.000 is not one, since it may mean a thousand.
    "float": "|".join(
        [r"-?(0|[1-9]\d{0,14})\.(0{0,2}|0{4,})"]
        + [rf"-?\d\.\d{{1,{n}}}0*E{n}" for n in range(7, 15)]
        + [rf"-?\d\.\d{{{n}}}0{{{18 - n}}}e\+{n:02}" for n in range(15)]
    ),
    # What is left of an ID after rounding, or after an error in a spreadsheet or database.
    "lost": rf"-?\d([.,]\d+)?[eE]\+\d+|-?\d\.\d+E\d+|-?\d{{16,}}\.0+|{_FAULT}|#N/A|\\N",
    "word": r"(?s:.*)",
}
_DECIMAL_COMMA = r"[-+]?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?"
_THOUSANDS_POINT = r"[-+]?(\d{1,3}|[1-9]\d{0,2}(\.\d{3})+)"
_THOUSANDS_COMMA = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"


class ColumnContent(NamedTuple):
    """What a column holds, in one file or in several."""

    types: tuple[pa.DataType, ...] | None  # those that fit, the best first; None without values
    nulls: bool
    spellings: dict[str, str] | None = None  # of text cells: where each is first seen
    shortest: int = 0  # of text cells: the length of the shortest,
    padded_to: int = 0  # and of the longest that is an integer with leading zeros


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
            if integers is None:
                _refuse_spoilt_numbers(cells, subject)
        elif (spellings := _spellings(cells, subject)).keys() <= {"integer", "padded", "float"}:
            integers = _integers(_digits(cells), exact=False)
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
    if (declared and all(map(is_text, declared))) or (string_ids and role == "vertex"):
        return TEXT
    found = _first_seen(column.spellings or {} for column in columns)
    numbers = {"integer", "float"}
    # 09 and 10 are numbers padded to one width, and Parquet's integers say what batch_id=007 means.
    # But 007 and 7 may be two vertices.
    padded_alike = declared or all(column.padded_to <= column.shortest for column in columns)
    if role in ("hop", "disjoint") or (role != "vertex" and padded_alike and not string_ids):
        numbers.add("padded")
    words = [where for spelling, where in found.items() if spelling not in numbers]
    are_text = any(c.types[0] == TEXT for c in columns if c.spellings is not None and c.types)
    if role in ("hop", "disjoint") and words:
        raise RenumberError(f"{words[-1]}, which is not an integer. Correct or remove it.")
    if role in ("vertex", "batch_id") and not string_ids:
        if are_text and "float" in found:  # as text, 7.0 and 7 would be two IDs
            words.insert(0, found["float"])
        mixed = words and found.keys() & {"integer", "float"}
        if mixed or "lost" in found:
            raise RenumberError(
                found.get("lost", words[-1]),
                ", which is not a plain integer",
                ", though other IDs are" if mixed else "",
                ". Correct or remove it. If the IDs are text, pass --string-ids.",
            )
    return TEXT if words or are_text else None


def convert_cells(cells: Any, kind: pa.DataType, role: str | None) -> Any:
    """Return a column of text in a type that its survey found to fit."""
    if kind_of(kind) in _SPELT:  # misspelt ones stay text, to be refused
        return cells if cells.null_count else respell(cells, kind)
    if kind != TEXT and (typed := _cast(cells, kind)) is not None:
        return typed
    if kind != TEXT:
        cells = null_where(cells, _matches(cells, _MISSING)) if role is None else _digits(cells)
    return cells.cast(kind)


def with_decimal_points(cells: Any, decimal: str | None, sep: str, name: str) -> Any:
    """Return a column of numbers such as 0,5 or 1,234.5 as 0.5 and 1234.5, and others unchanged."""
    number = f"{_DECIMAL_COMMA}|{_THOUSANDS_COMMA}|{_NUMBER}|{_MISSING}"
    with_commas = cells.filter(pc.match_substring(cells, ","))
    if sep == ";" and decimal is None and not len(with_commas):  # as where 1.250 is a thousand
        dotted = cells.filter(pc.match_substring(cells, "."))
        if len(dotted) and _all_match(cells, f"{_THOUSANDS_POINT}|{_MISSING}"):
            raise _unclear_number(name, dotted)
    if not (len(with_commas) or decimal == ",") or not _all_match(cells, number):
        return cells
    could_be_decimal = _all_match(cells, f"{_DECIMAL_COMMA}|{_MISSING}")
    could_be_thousands = _all_match(with_commas, _THOUSANDS_COMMA)
    if decimal is None and could_be_thousands and not could_be_decimal:
        decimal = "."
    elif decimal is None and could_be_decimal and not could_be_thousands and sep != ",":
        decimal = ","  # but "3,10" among commas may be a list
    if not (could_be_decimal if decimal == "," else decimal and could_be_thousands):
        raise _unclear_number(name, with_commas if len(with_commas) else cells.drop_null())
    if decimal == ",":
        return pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
    return pc.replace_substring(cells, ",", "")


def null_where(cells: Any, mask: Any) -> Any:
    """Not by `if_else`, which garbles sliced strings in pyarrow 20."""
    if not pc.any(mask).as_py():
        return cells
    true_or_null = pc.or_kleene(pc.invert(mask), pa.scalar(None, pa.bool_()))
    return cells.filter(true_or_null, null_selection_behavior="emit_null")


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), TEXT, pa.string_view())


def _unclear_number(name: str, cells: Any) -> RenumberError:
    return RenumberError(
        f"Column {name!r} has {cells[0].as_py()!r}, and it is not clear how to read its numbers. "
        "Pass --decimal comma or --decimal point, or keep it as text with --text-column NAME."
    )


def _refuse_spoilt_numbers(cells: Any, subject: str) -> None:
    """Raise if a few words would turn a column of numbers into text."""
    is_number = _matches(cells, _NUMBER)
    numbers, words = pc.sum(is_number, min_count=0).as_py(), pc.invert(is_number)
    if 2 * numbers <= len(cells) - cells.null_count:
        words = _matches(cells, _FAULT)
    if numbers and (row := pc.index(words, True).as_py()) >= 0:
        raise RenumberError(
            f"{subject} has {cells[row].as_py()!r} at row {row}, which is not a number as other "
            "cells are. Correct it, or keep the column as text with --text-column NAME."
        )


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
        if (integers := _cast(cells, kind)) is not None:
            return integers if not exact or integers.cast(cells.type).equals(cells) else None
    return None


def _digits(cells: Any) -> Any:
    """Write the "float" spelling as digits. The other cells never pass through a float."""
    floats = pc.match_substring(cells, ".")
    whole = null_where(cells, pc.invert(floats)).cast(pa.float64()).cast(pa.int64())
    return pc.coalesce(whole.cast(cells.type), cells)


def _matches(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _all_match(cells: Any, pattern: str) -> bool:
    return pc.all(_matches(cells, pattern), min_count=0).as_py()


def _cast(cells: Any, kind: pa.DataType) -> Any:
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(kind)  # Arrow is slow to fail on many cells
        return cells.cast(kind)
    return None

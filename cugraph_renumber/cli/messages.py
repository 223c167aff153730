"""The library's errors and warnings, in the words of the command line."""

from __future__ import annotations

import shlex
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from cugraph_renumber.core.errors import NAME, Option, RenumberWarning

PROGRAM = "cugraph-renumber"
# The options whose flag has another name, or that have none.
_FLAGS = {
    "renumber": "--renumber-again",
    "global_ids": "--per-type-ids",
    "edge_type": "--link-edge-type",
    "batch_ids": "batch_ids= of cr.from_cugraph, in Python",
}


def as_flag(option: Option) -> str:
    """Write an option of the library as it is typed.

    >>> as_flag(Option("num_hops", 2)), as_flag(Option("columns", {"hop": NAME}))
    ('--num-hops 2', '--column hop=NAME')
    """
    name, value = option.name.replace("_", "-"), option.value
    if option.name in _FLAGS:
        return _FLAGS[option.name]
    if name == "columns":
        pairs = value.items() if isinstance(value, Mapping) else [("ROLE", NAME)]
        return " ".join(f"--column {role}={_column(column)}" for role, column in pairs)
    if value is False:
        return f"--no-{name}"
    if value is True or value is ...:
        return f"--{name}"
    typed = _typed(value)
    return f"--{name}{'=' if typed.startswith('-') else ' '}{typed}"


def printable(text: str) -> str:
    """Escape the characters of a name or a path that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def report(kind: str, message: str) -> None:
    tqdm.write(f"{PROGRAM}: {kind}: {printable(message.strip())}", file=sys.stderr)


@contextmanager
def reporting_warnings() -> Iterator[None]:
    """Print each `RenumberWarning` once, when it is given."""
    show_other, seen = warnings.showwarning, set()

    def show(message: Any, *details: Any, **more: Any) -> None:
        if not isinstance(message, RenumberWarning):
            show_other(message, *details, **more)
        elif (text := message.worded(as_flag)) not in seen:
            seen.add(text)
            report("warning", text)

    with warnings.catch_warnings(action="always", category=RenumberWarning):
        warnings.showwarning = show
        yield


def _column(name: Any) -> str:
    """A key of one column ends in a comma."""
    return _typed(name) + "," * (isinstance(name, list) and len(name) == 1)


def _typed(value: Any) -> str:
    if isinstance(value, list | tuple | range):
        return ",".join(map(_typed, value))
    return "NAME" if value is NAME else shlex.quote("" if value is None else str(value))

"""Frames whose columns have unequal lengths, and end in nulls to hide it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import Frames, count_valid, read_integers, read_values
from cugraph_renumber.inputs.columns import plain


class Padded:
    """Reads each column up to its own end. A null before that end is an error."""

    def __init__(self, library: Frames, frame: Any) -> None:
        self.library, self.frame = library, frame
        self.names = list(library.names(frame))

    def find(self, *spellings: str) -> Hashable | None:
        """Return the column that has one of these names, in any letter case."""
        found = [name for name in self.names if plain(name) in map(plain, spellings)]
        if len(found) > 1:
            raise RenumberError(f"Columns {found} could each be {spellings[0]}. Drop one.")
        return found[0] if found else None

    def length(self, name: Hashable) -> int:
        return count_valid(self.library.column(self.frame, name))

    def column(self, name: Hashable) -> Any:
        """Return a column of IDs without its padding."""
        column = self._head(name)
        read_values(column, f"Column {name!r}")
        return column

    def integers(self, name: Hashable) -> Array:
        return read_integers(self._head(name), f"Column {name!r}")

    def edges(self, minors: Hashable, others: Sequence[Hashable | None]) -> Any:
        """Return the columns that have an entry an edge: all but `others` and all-null ones."""
        rows, kept, exact = self.length(minors), [], {}
        for name in self.names:
            length = self.length(name)
            if name in others or (not length and name != minors):
                continue
            if length != rows:
                raise RenumberError(
                    f"Column {name!r} has {length:,} values, but {minors!r} has {rows:,}."
                )
            kept.append(name)
            if plain(name) in _INTEGER_COLUMNS:  # pandas may have made floats of them
                exact[name] = self.integers(name)
        frame = self.library.take(self.library.select(self.frame, kept), slice(0, rows))
        if any(count_valid(self.library.column(frame, name)) < rows for name in kept):
            raise RenumberError(f"The columns {kept} have nulls before their last edge.")
        return self.library.assign(frame, exact)

    def _head(self, name: Hashable) -> Any:
        head = self.library.take(
            self.library.select(self.frame, [name]), slice(0, self.length(name))
        )
        return self.library.column(head, name)


_INTEGER_COLUMNS = ("minors", "majors", "sources", "destinations", "hopid", "batchid", "edgeid")

"""The frames that a graph's edges came in, from which samples and batches get their columns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, device_module, is_numeric, move
from cugraph_renumber.core.errors import NAME, Option, RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import EdgeType, GraphTypes
from cugraph_renumber.frames import Frames, find_frame, is_dask, open_frame
from cugraph_renumber.frames.cells import read_cells
from cugraph_renumber.frames.tensors import held, is_tensor
from cugraph_renumber.frames.timestamps import timestamps_of
from cugraph_renumber.inputs.columns import EDGE_ROLES, END_TYPES, Roles, matching, normalize_name
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.results.edge_columns import Column, Form, form_of_cells
from cugraph_renumber.sampling.edge_values import nanoseconds, read_times

PLACING_ROLES = ("src", "dst", "edge_type", *END_TYPES)  # they say where an edge is in the graph


@dataclass(eq=False)
class EdgeFrame:
    """The edges of one type, or of all."""

    library: Frames
    frame: Any  # None in a PyG graph
    roles: Roles
    time: Hashable | None = None  # the name of the column that the graph's times are from
    weight: Hashable | None = None  # likewise
    tables: dict[Hashable, Any] | None = None  # `read_tables`, once they are known

    @property
    def names(self) -> list[Hashable]:
        return [] if self.frame is None else list(self.library.names(self.frame))

    @property
    def carried(self) -> list[Hashable]:
        """The names of the columns that only describe an edge."""
        placing = [self.roles[role] for role in PLACING_ROLES if role in self.roles]
        return [name for name in self.names if name not in placing]

    def take(self, rows: Array, names: Sequence[Hashable] | None = None) -> Any:
        """Return these rows, without an index. By default they have all columns."""
        frame = self.frame if names is None else self.library.select(self.frame, names)
        taken = self.library.take(frame, move(rows, module_for(self.library)))
        return taken.reset_index(drop=True) if self.library.index_names(taken) else taken

    def read_tables(self) -> dict[Hashable, Any]:
        """Return the carried columns as arrays. Timestamps become nanoseconds since 1970."""
        if self.tables is None:
            if len(set(self.carried)) < len(self.carried):
                raise RenumberError(f"The edges' columns {self.carried} need a name each.")
            self.tables = {name: self._read_table(name) for name in self.carried}
        return self.tables

    def _read_table(self, name: Hashable) -> Any:
        library, frame = self.library, self.frame
        if is_tensor(column := held(frame)[name] if isinstance(frame, Mapping) else None):
            return column
        column = library.column(frame, name)
        if stamps := timestamps_of(column):
            try:
                return nanoseconds(stamps[0])
            except ValueError as error:
                raise RenumberError(f"Column {name!r} of the edges: {error}. Drop it.") from error
        (cells,) = read_cells(library, library.select(frame, [name]), [name])
        form = form_of_cells(cells, {"": 0} if library.length(frame) else {})
        if cells.values is None and name == self.time:
            return read_times(column, None, f"Column {name!r}").values
        if cells.values is not None:
            table = Column(cells, form, module_for(library)).take(slice(None))
            if is_numeric(table):
                return table
        return ObjectColumn(self, name, form, library.length(frame))


@dataclass(eq=False)
class ObjectColumn:
    """A column that no array of numbers holds. Only the rows that a batch takes are converted."""

    edges: EdgeFrame
    name: Hashable
    form: Form
    length: int

    def __len__(self) -> int:
        return self.length

    def take(self, rows: HostArray) -> HostArray:
        (cells,) = read_cells(self.edges.library, self.edges.take(rows, [self.name]), [self.name])
        return Column(cells, self.form, np).take(slice(None))


@dataclass(eq=False)
class EdgeSource:
    """An edge's *row* counts through all frames in turn, and then through their reverses."""

    library: Frames  # of the samples
    frames: Sequence[EdgeFrame]  # one for all edge types, or one for each that was given
    first_rows: HostArray  # of each frame, and then the number of edges that were given
    has_reverses: bool = False
    keeps_frame: bool = False  # whether samples are rows of the only frame, just as they are

    def frame_number(self, edge_type: Any) -> Any:
        """Return which frame holds each of these edge types, or the types that they reverse."""
        return edge_type % max(len(self.frames), 1)

    def edge_ids(self, rows: Array, first_row: Array | int) -> Array:
        """Return the positions of edges in frames that start at `first_row`."""
        if self.has_reverses and len(rows):
            rows = rows % int(self.first_rows[-1])
        return rows if isinstance(first_row, int) and not first_row else rows - first_row


def module_for(library: Frames) -> Any:
    """Return NumPy or CuPy, whichever makes the arrays that a library takes."""
    return device_module() if library.on_device else np


def is_edge_index(given: Any) -> bool:
    """Recognise a 2 x n array, or a pair of arrays."""
    matrix = getattr(given, "ndim", 0) == 2 and not hasattr(given, "columns")
    return matrix or isinstance(given, tuple | list)


def open_edges(given: Any, options: Options, edge_type: EdgeType | None = None) -> EdgeFrame:
    """Find the roles of a frame's columns. Those of one `edge_type` may be named after its ends."""
    library, frame = _open(given)
    chosen = dict(options.columns or {})
    if edge_type is not None:
        chosen = _ends_by_type(library.names(frame), edge_type, chosen) | chosen
    roles = find_roles(library, frame, replace(options, columns=chosen))
    _check_columns(library, frame, roles)
    # A view of all rows stays as it is when the user's frame is sorted or changed in place.
    return EdgeFrame(library, library.take(frame, slice(None)), roles)


def find_ends(given: Any, edge_type: EdgeType | None, usual: Roles) -> tuple[Any, Any]:
    """Return the two columns of a frame of pairs. It may name them as in `usual`, or as edges."""
    library, frame = _open(given)
    names = library.names(frame)
    if usual and all(matching(names, name) for name in usual.values()):
        chosen = usual
    else:
        chosen = {} if edge_type is None else _ends_by_type(names, edge_type, {})
    roles = find_roles(library, frame, Options(columns=chosen))
    return library.column(frame, roles["src"]), library.column(frame, roles["dst"])


def columns_by_type(columns: Any, types: GraphTypes) -> list[Any]:
    """Return `columns` for each edge type's frame. It is one for all, or keyed by edge type."""
    by_type = isinstance(columns, Mapping) and any(isinstance(v, Mapping) for v in columns.values())
    if not by_type or types.schema is None:
        return [columns] * types.num_edge_types
    own = {types.schema.edge_type_id(name): value for name, value in columns.items()}
    return [own.get(kind) for kind in range(types.num_edge_types)]


def _open(given: Any) -> tuple[Frames, Any]:
    if is_dask(given):
        raise RenumberError("The sampler needs the graph in memory; call compute() first.")
    if found := find_frame(given):
        return found
    if is_edge_index(given):
        if len(given) != 2:
            raise RenumberError(
                f"An edge_index has 2 rows, sources and then destinations, not {len(given):,}. "
                "Transpose a list of pairs."
            )
        given = {"src": given[0], "dst": given[1]}
    return open_frame(given)


def _ends_by_type(
    names: Sequence[Hashable], edge_type: EdgeType, chosen: Mapping[str, Any]
) -> dict[str, Hashable]:
    """Find `user` or `user_id` for an end of the type "user", if the other is of another type."""
    found: dict[str, Hashable] = {}
    for role, end in (("src", edge_type[0]), ("dst", edge_type[2])):
        usual = any(normalize_name(name) in EDGE_ROLES[role] for name in names)
        if role in chosen or usual or edge_type[0] == edge_type[2]:
            continue
        accepted = normalize_name(end), normalize_name(f"{end}_id")
        if len(own := [name for name in names if normalize_name(name) in accepted]) > 1:
            raise RenumberError(
                f"Columns {own} could each be {role}. Pick one with ",
                Option("columns", {role: NAME}),
                ".",
            )
        if own:
            found[role] = own[0]
    return found


def _check_columns(library: Frames, frame: Any, roles: Roles) -> None:
    """Refuse what would be mistaken for the columns that the sampler adds."""
    for role in ("hop", "batch_id"):
        for name in library.names(frame):
            named = normalize_name(name) in EDGE_ROLES[role]
            if name == roles.get(role) or (named and name not in (roles["src"], roles["dst"])):
                raise RenumberError(f"The sampler adds {role}; drop or rename the column {name!r}.")
    if "edge_id" in roles:
        return
    for name in [*library.names(frame), *library.index_names(frame)]:
        if normalize_name(name) in EDGE_ROLES["edge_id"]:
            raise RenumberError(
                f"The sampler adds edge_id, which {name!r} would contradict. Rename it, or use it: "
                "call reset_index() if it is in the index, and leave it out of ",
                Option("columns"),
                ".",
            )

"""The columns that say where each row belongs: its batch, its hop and its edge type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, first_true, module_of, to_host
from cugraph_renumber.core.errors import NAME, Option, RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import Schema, graph_types, spellings
from cugraph_renumber.frames import Coded, Frames, Values, read_integers, read_values, spell_triples
from cugraph_renumber.inputs.columns import END_TYPES, Roles, codes_of, read_batch
from cugraph_renumber.inputs.ids import type_ids, unify

_NAME_THE_RELATIONS = (
    "Name the column of relations with ",
    Option("columns", {"edge_type": NAME}),
    ".",
)


@dataclass(slots=True)
class RowPlacement:
    """The batch, hop and edge type of each row. None stands for a column of zeros."""

    count: int
    roles: Roles
    batch: Array | None
    batch_labels: HostArray | None  # if batch IDs are no integers: they ascend; `batch` is codes
    hop: Array | None  # counted from 0, whatever the frame has
    edge_type: Array | None  # checked type IDs; present whenever there is a schema
    named_batches: HostArray | None  # `Seeds.batch`, in the same terms as `batch`


def read_rows(
    library: Frames, frame: Any, roles: Roles, options: Options, named_batches: Values | None
) -> RowPlacement:
    """Read the batch, hop and edge type columns. `named_batches` are batch IDs from elsewhere."""
    count = library.length(frame)
    hop = edge_type = None
    if "hop" in roles:
        subject = f"Column {roles['hop']!r}"
        hop = read_integers(library.column(frame, roles["hop"]), subject)
        if options.hops is not None and count:
            hop = _from_zero(hop, options.hops, subject)
    elif options.hops is not None and count:
        raise RenumberError(
            Option("hops"),
            " needs a hop column. Name it with ",
            Option("columns", {"hop": NAME}),
            ".",
        )
    batch = read_batch(library, frame, roles)
    if options.schema is not None:
        read = _read_with_end_types if "src_type" in roles and count else _read_edge_types
        edge_type = read(library, frame, roles, options.schema)
    batch, named_batches, labels = _batch_ids(batch, named_batches, roles, count)
    return RowPlacement(count, roles, batch, labels, hop, edge_type, named_batches)


def _from_zero(hop: Array, hops: Sequence[int], subject: str) -> Array:
    """Return the place of each row's hop in `hops`, which count up or down in steps of one."""
    low, high = min(hops), max(hops)
    if int(hop.min()) < low or int(hop.max()) > high:
        row = first_true((hop.astype(float) < low) | (hop.astype(float) > high))
        raise RenumberError(
            f"{subject} has {int(hop[row])} at row {row}, which is not among ",
            Option("hops", list(hops)),
            ".",
        )
    hop = hop.astype(np.int32, copy=False)
    return hop - low if hops[0] == low else high - hop


def _read_edge_types(library: Frames, frame: Any, roles: Roles, schema: Schema) -> Array:
    if "edge_type" in roles:
        subject = f"Column {roles['edge_type']!r}"
        values = read_values(spell_triples(library.column(frame, roles["edge_type"])), subject)
        return type_ids(values, subject, len(schema.edge_types), schema.edge_type_id)
    if len(schema.edge_types) == 1 or not library.length(frame):
        like = read_values(library.column(frame, roles["src"]), f"Column {roles['src']!r}")
        return module_of(codes_of(like)).zeros(library.length(frame), dtype=np.int32)
    raise RenumberError(
        "With a schema the frame needs an edge_type column, or src_type and dst_type, but it has "
        f"{list(library.names(frame))}. Name it with ",
        Option("columns", {"edge_type": NAME}),
        ".",
    )


def _read_with_end_types(library: Frames, frame: Any, roles: Roles, schema: Schema) -> Array:
    try:
        return match_triples(library, frame, roles, schema, "Row", _NAME_THE_RELATIONS)
    except RenumberError as misfit:
        if "edge_type" not in roles and len(schema.edge_types) > 1:
            raise
        off = Option("columns", dict.fromkeys(END_TYPES))
        advice = " Correct the rows, or pass ", off, " to ignore the endpoint types."
        raise RenumberError(*misfit.parts, *advice) from None


def match_triples(
    library: Frames, frame: Any, roles: Roles, schema: Schema, noun: str, advice: Sequence[object]
) -> Array:
    """Return the one edge type that has each row's endpoint types and, if given, its relation.

    Errors call a row `noun`, and give `advice` if several edge types fit it.
    """
    types, count = graph_types(schema), len(schema.node_types)
    ends = []
    for name in (roles[role] for role in END_TYPES):
        values = read_values(library.column(frame, name), f"Column {name!r}")
        ends.append(type_ids(values, f"Column {name!r}", count, schema.node_type_id))
    relation, allowed = _relations(library, frame, roles, schema)
    xp, (labels, kinds) = module_of(ends[0]), np.nonzero(allowed)
    keys = (labels * count + types.src_type[kinds]) * count + types.dst_type[kinds]
    keys, first, repeats = np.unique(keys, return_index=True, return_counts=True)
    keys = xp.asarray(np.append(keys, np.iinfo(np.int64).max))
    table = xp.asarray(np.append(np.where(repeats == 1, kinds[first], -1), -1).astype(np.int32))
    wanted = (relation * count + ends[0].astype(np.int64)) * count + ends[1].astype(np.int64)
    at = xp.searchsorted(keys, wanted)
    if (bad := (keys[at] != wanted) | (table[at] < 0)).any():
        row = first_true(bad)
        src, dst = (schema.node_types[int(end[row])] for end in ends)
        where = f"{noun} {row} goes from {src!r} to {dst!r}"
        if int(keys[at[row : row + 1]][0]) == int(wanted[row]):
            raise RenumberError(f"{where}, as several edge types do. ", *advice)
        own = f" with that row's {roles['edge_type']!r}" if "edge_type" in roles else ""
        listed = [":".join(triple) for triple in schema.edge_types]
        raise RenumberError(f"{where}, but no edge type{own} does; the schema has {listed}.")
    return table[at]


def _relations(
    library: Frames, frame: Any, roles: Roles, schema: Schema
) -> tuple[Array | int, HostArray]:
    """Return a code for each row's relation, and which edge types each code can stand for."""
    triples = schema.edge_types
    if "edge_type" not in roles:
        return 0, np.ones((1, len(triples)), bool)
    subject = f"Column {roles['edge_type']!r}"
    values = read_values(spell_triples(library.column(frame, roles["edge_type"])), subject)
    if not isinstance(values, Coded):
        ids = type_ids(values, subject, len(triples), schema.edge_type_id)
        return ids.astype(np.int64), np.eye(len(triples), dtype=bool)
    names = values.host_labels().to_pylist()
    allowed = [[name in (triple[1], *spellings(triple)) for triple in triples] for name in names]
    return values.codes.astype(np.int64), np.array(allowed)


def _batch_ids(
    batch: Values | None, named: Values | None, roles: Roles, rows: int
) -> tuple[Array | None, HostArray | None, HostArray | None]:
    """Bring the rows' and the seeds' batch IDs to one dtype, or to one set of ascending codes."""
    if batch is None and named is None:
        return None, None, None
    if named is None and not isinstance(batch, Coded):
        return batch, None, None
    if batch is None and named is not None and rows:
        if not len(named):
            return None, None, None
        if isinstance(named, Coded) or named.any():
            raise RenumberError(
                "The seeds name batches other than 0, but the edges have no batch_id column. Add "
                "one, name it with ",
                Option("columns", {"batch_id": NAME}),
                ", or pass one batch's seed IDs.",
            )
        return None, named, None
    codes = None
    if isinstance(batch, Coded):  # its labels are few, so they are compared on the host
        codes, batch = batch.codes, Coded(np.arange(len(batch.labels)), batch.host_labels())
        if not rows:
            batch = Coded(batch.codes[:0], batch.labels)
    both = {f"Column {roles.get('batch_id')!r}": batch, "batch_id of the seeds": named}
    given = {subject: column for subject, column in both.items() if column is not None}
    columns, labels = unify(list(given.values()), list(given), leading=1, sort=True)
    of_rows = None if batch is None else columns[0]
    if codes is not None:
        of_rows = module_of(codes).asarray(of_rows)[codes]
    return of_rows, None if named is None else to_host(columns[-1]), labels

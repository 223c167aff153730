"""Whether a result can be read as layers of messages that flow towards its seeds."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from cugraph_renumber.core.arrays import Array, expand, offsets_of
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.engines.fit import OTHER_END, other_major
from cugraph_renumber.results.tables import Tables

_reversed: WeakKeyDictionary[Tables, bool] = WeakKeyDictionary()


def check_prefixes(tables: Tables, call: str) -> None:
    """Raise unless each hop's vertices follow those of the hop before."""
    if tables.order == "sources_first":
        raise RenumberError(
            f"{call} needs the vertices of hops 0..k to be the first local IDs, and with ",
            *(Option("order", "sources_first"), " they are not. Renumber with "),
            *(Option("order", "stable"), " or 'sorted'."),
        )


def check_exportable(tables: Tables, call: str) -> None:
    """Raise if a model would silently get other messages than the sampler meant."""
    check_prefixes(tables, call)
    if tables not in _reversed:
        _reversed[tables] = is_reversed(tables)
    if _reversed[tables]:
        raise _reversed_error(tables, call)


def is_reversed(tables: Tables) -> bool:
    """Say whether the sampler evidently expanded the minors.

    A sampler expands only vertices that it knows: the seeds at hop 0, and the ends of hop 0's rows
    at hop 1. The sample is reversed if some major is unknown while every minor is known. That is
    tested at hop 0 if there are seeds and else at hop 1, so the large later hops are never read.
    """
    hop = 0 if len(tables.seeds.index) else 1
    if hop == tables.num_hops or not len(tables.rows.src):
        return False
    known = tables.xp.zeros(len(tables.map.vertices), dtype=bool)
    if hop == 0:
        known[tables.seed_places()] = True
    else:
        for end in OTHER_END:
            known[_row_places(tables, end, 0)] = True
    if int(known.sum()) == tables.map.nodes_per_hop[:, :, : hop + 1].sum():
        return False  # the usual case: no vertex came in as an unknown major
    majors, minors = (
        bool(known[_row_places(tables, end, hop)].all())
        for end in (tables.major, OTHER_END[tables.major])
    )
    return minors and not majors


def _row_places(tables: Tables, end: str, hop: int) -> Array:
    """Return where in `tables.map.vertices` the "src" or "dst" of each row of one hop is."""
    xp, offsets = tables.xp, offsets_of(tables.rows.per_hop[:, hop])
    shifts = tables.rows.offsets[hop : -1 : tables.num_hops] - offsets[:-1]
    rows = tables.rows.input_rows(xp.arange(int(offsets[-1])) + expand(shifts, offsets, xp))
    owner = expand(np.arange(len(shifts)) * tables.map.types, offsets, xp)
    if tables.rows.edge_type is not None:
        owner += xp.asarray(tables.types.ends(end)[0])[tables.rows.edge_type[rows]]
    return xp.asarray(tables.map.offsets)[owner] + getattr(tables.rows, end)[rows]


def _reversed_error(tables: Tables, call: str) -> RenumberError:
    other = OTHER_END[tables.major]
    major, minor = tables.edges.roles[tables.major], tables.edges.roles[other]
    first, *more = other_major(tables.edges.roles, tables.major)
    advice = [first, *(part for option in more for part in (" and ", option))]
    if len(tables.seeds.index):
        evidence = f"at hop 0, {minor!r} holds only seeds and {major!r} does not"
        otherwise: str | Option = "all of the seeds"
    else:
        evidence = f"at hop 1, {minor!r} holds only vertices of hop 0's rows and {major!r} does not"
        otherwise = Option("seeds")
    return RenumberError(
        f"{call} refuses this sample, which is the wrong way round: {evidence}, so the sampler "
        f"expanded {minor!r}. Renumber with ",
        *(*advice, ". If the direction is right, pass ", otherwise, "."),
    )

"""A result as the dict that pylibcugraph's samplers return when they renumber."""

from __future__ import annotations

from typing import Any

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    expand,
    invert,
    module_of,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.errors import RenumberError, check_choice
from cugraph_renumber.core.options import Compression
from cugraph_renumber.frames import count_valid, read_integers
from cugraph_renumber.inputs.columns import normalize_name
from cugraph_renumber.interop.cugraph.compression import earlier_ends, id_ends
from cugraph_renumber.interop.cugraph.dict_layouts import PROPERTIES
from cugraph_renumber.interop.cugraph.output import COMPRESSIONS, check_flag, pick
from cugraph_renumber.results.checks import check_prefixes
from cugraph_renumber.results.rows_by_type import majors_and_minors
from cugraph_renumber.results.tables import Tables


def to_cugraph(tables: Tables, compression: Compression, compress_per_hop: bool) -> dict[str, Any]:
    """Return the dict, with edges sorted by batch, edge type, hop, major and minor."""
    _check(tables, compression, compress_per_hop)
    xp, hops, batches = tables.xp, tables.num_hops, len(tables.batch_ids)
    types = tables.types.num_edge_types
    limits.check_counts(batches, hops, types)
    cell = expand(np.arange(batches * hops), tables.rows.offsets, xp)
    if tables.schema is not None:
        cell = (cell // hops * types + tables.rows.grouped_edge_type) * hops + cell % hops
    majors, minors = majors_and_minors(tables)
    order = _sorted_by(cell, (majors.astype(np.int64) << 32) | minors)
    cell, majors, minors = cell[order], majors[order], minors[order]
    offsets = _offsets(cell, batches * types * hops)

    # In cuGraph, local IDs have the graph's vertex type.
    wide = tables.map.labels is None and tables.map.vertices.dtype.itemsize == 8
    arrays = {"majors": majors, "minors": minors}
    if compression != "COO":
        arrays, offsets = _compress(tables, majors, minors, offsets, compression, compress_per_hop)
    for key in arrays.keys() & {"majors", "minors"}:
        arrays[key] = arrays[key].astype(np.int64 if wide else np.int32, copy=False)
    arrays.update(_properties(tables, order))
    arrays["batch_id"] = (cell // (types * hops)).astype(np.int32)
    arrays["label_type_hop_offsets" if tables.schema else "label_hop_offsets"] = xp.asarray(offsets)
    arrays["renumber_map"] = tables.map.decode(tables.map.vertices.copy())
    arrays["renumber_map_offsets"] = xp.asarray(tables.map.offsets.copy())
    if tables.schema is not None:
        arrays["edge_type"] = (cell // hops % types).astype(np.int32)
        if "edge_id" in arrays:
            arrays.update(_edge_maps(arrays["edge_id"], cell, hops, batches * types))
    return {key: tables.edges.library.public_array(array) for key, array in arrays.items()}


def _check(tables: Tables, compression: str, per_hop: bool) -> None:
    check_choice("compression", compression, COMPRESSIONS)
    check_flag("compress_per_hop", per_hop)
    if per_hop and compression not in ("CSR", "CSC"):
        raise RenumberError("compress_per_hop needs compression='CSR' or 'CSC', as in cuGraph.")
    if compression != "COO" and tables.schema is not None:
        raise RenumberError("cuGraph's typed output is COO only. See result.csr() for typed CSR.")
    if compression.endswith("CSC") and tables.major != "dst":
        raise RenumberError(
            f"compression={compression!r} compresses the destinations, but here the sources are "
            f"major. Use {compression[:-1] + 'R'!r}."
        )
    if compression in ("CSR", "CSC"):
        check_prefixes(tables, f"to_cugraph(compression={compression!r})")


def _sorted_by(first: Array, *others: Array) -> Array:
    """Return the stable order of rows by several keys."""
    xp, order = module_of(first), None
    for key in (*reversed(others), first):
        step = xp.argsort(key if order is None else key[order], kind="stable")
        order = step if order is None else order[step]
    return order


def _offsets(ascending: Array, groups: int) -> HostArray:
    xp = module_of(ascending)
    return to_host(xp.searchsorted(ascending, xp.arange(groups + 1, dtype=np.int64))).astype("i8")


def _compress(
    tables: Tables, majors: Array, minors: Array, offsets: HostArray, kind: str, per_hop: bool
) -> tuple[dict[str, Array], HostArray]:
    """Return the compressed arrays, and where each batch and hop starts in `major_offsets`."""
    xp, hops = tables.xp, tables.num_hops
    if kind.startswith("D"):
        opens = xp.ones(len(majors) + 1, dtype=bool)
        opens[1:-1] = majors[1:] != majors[:-1]
        opens[xp.asarray(offsets)] = True
        starts = xp.flatnonzero(opens).astype(np.int64)
        arrays = {"majors": majors[starts[:-1]], "major_offsets": starts, "minors": minors}
        return arrays, to_host(xp.searchsorted(starts, xp.asarray(offsets))).astype(np.int64)
    if per_hop:
        row_offsets = offsets_of(tables.map.nodes_per_hop[:, 0, :-1].cumsum(axis=1))
        first_row = row_offsets[:-1]
    else:
        row_offsets = offsets_of(_rows_of_whole_batches(tables, majors, minors, offsets))
        first_row = row_offsets[:-1:hops].repeat(hops)
    row = majors + expand(first_row, offsets, xp)
    starts = xp.searchsorted(row, xp.arange(int(row_offsets[-1]) + 1, dtype=np.int64))
    return {"major_offsets": starts.astype(np.int64), "minors": minors}, row_offsets


def _rows_of_whole_batches(
    tables: Tables, majors: Array, minors: Array, offsets: HostArray
) -> HostArray:
    """A hop's rows stop at the first major of a later hop, or else after the batch's last."""
    hops = tables.num_hops
    filled = tables.rows.per_hop > 0
    firsts = np.full(filled.shape, np.iinfo(np.int64).max)
    firsts[filled] = pick(majors, offsets[:-1][filled.ravel()])
    lasts = id_ends(majors, offsets, hops)
    before = tables.map.nodes_per_hop[:, 0, : hops - 1].cumsum(axis=1)
    wrong = (firsts[:, 1:] < before) | (lasts[:, 1:] > earlier_ends(minors, offsets, hops))
    if wrong.any():
        batch, hop = np.argwhere(wrong)[0]
        raise RenumberError(
            f"One matrix for a whole batch needs each major to be new in the hop before its own, "
            f"and in batch {tables.batch_ids.item(batch)!r} one at hop {hop + 1} is not. Pass "
            "compress_per_hop=True."
        )
    stops = np.column_stack([firsts[:, 1:], lasts.max(axis=1)])
    return np.diff(np.minimum.accumulate(stops[:, ::-1], axis=1)[:, ::-1], axis=1, prepend=0)


def _properties(tables: Tables, order: Array) -> dict[str, Array]:
    """Return the columns that cuGraph has a key for, unless they are all null."""
    library, frame, found = tables.edges.library, tables.edges.frame, {}
    keys = {normalize_name(key): key for key in PROPERTIES if key != "edge_id"}
    for name, column in tables.take_columns(order).items():
        key = (
            "edge_id"
            if name == tables.edges.roles.get("edge_id")
            else keys.get(normalize_name(name))
        )
        if key is None or (len(order) and not count_valid(library.column(frame, name))):
            continue
        if key == "edge_id":  # read again, so that one with nulls is refused, not made floats
            ids = read_integers(library.column(frame, name), f"Column {name!r}")
            column = ids[tables.rows.input_rows(order)]
        found[key] = column
    return found


def _edge_maps(ids: Array, cell: Array, hops: int, owners: int) -> dict[str, Array]:
    """Number the edge IDs of each batch and edge type from 0, by least hop and then by ID."""
    xp, owner = module_of(ids), cell // hops
    order = _sorted_by(owner, ids)  # stable, so each ID's first row has its least hop
    opens = xp.ones(len(ids), dtype=bool)
    opens[1:] = (ids[order[1:]] != ids[order[:-1]]) | (owner[order[1:]] != owner[order[:-1]])
    firsts = order[opens]
    by_hop = xp.argsort(cell[firsts], kind="stable")
    offsets = xp.asarray(_offsets(owner[firsts], owners))
    place = invert(by_hop)[xp.cumsum(opens, dtype=np.int64) - 1][invert(order)]
    dtype = np.int64 if ids.dtype.itemsize == 8 else np.int32
    return {
        "edge_id": (place - offsets[owner]).astype(dtype),
        "edge_renumber_map": ids[firsts[by_hop]],
        "edge_renumber_map_offsets": offsets,
    }

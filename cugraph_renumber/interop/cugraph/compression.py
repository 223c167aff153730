"""Compressed majors (CSR, CSC, DCSR, DCSC), expanded to one an edge."""

from __future__ import annotations

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, module_of, move, to_host
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.frames import read_integers
from cugraph_renumber.interop.cugraph.output import ImportOptions, Output, check_offsets, pick


def decompress(
    output: Output,
    major_offsets: Array,
    listed: Array | None,
    offsets: HostArray,
    hops: int,
    request: ImportOptions,
) -> HostArray:
    """Give the frame `majors`, and return `offsets` as offsets into the edges.

    `offsets` cuts the rows of `major_offsets` by batch and hop. `listed` has the rows' majors, if
    the output is doubly compressed.
    """
    if output.vertices is None:
        raise RenumberError("Compressed output has local IDs, so its renumber map is needed too.")
    name = output.roles(request)["dst"]
    minors = local_ids(output.library.column(output.frame, name), f"Column {name!r}")
    xp = module_of(minors)
    major_offsets = check_offsets(move(major_offsets, xp), len(minors), "major_offsets", "edges")
    rows = len(major_offsets) - 1
    offsets = check_offsets(offsets, rows, "The hop offsets", "rows in major_offsets")
    row = xp.searchsorted(major_offsets[1:], xp.arange(len(minors), dtype=np.int64), side="right")
    edge_offsets = pick(major_offsets, offsets)
    if listed is not None:
        if len(listed) != rows:
            raise RenumberError(f"There are {len(listed):,} majors for {rows:,} compressed rows.")
        majors = move(listed, xp)[row]
    else:
        per_hop = _is_per_hop(row, minors, offsets, edge_offsets, hops, request)
        first_row = offsets[:-1] if per_hop else offsets[:-1:hops].repeat(hops)
        majors = row - expand(first_row, edge_offsets, xp)
        if per_hop and hops > 1 and request.majors_were_expanded:
            output.seed_counts = np.diff(offsets)[::hops]
    output.assign("majors", majors)
    return edge_offsets


def local_ids(column: object, subject: str) -> Array:
    values = read_integers(column, subject)
    for value in (int(values.min()), int(values.max())) if len(values) else ():
        if not 0 <= value < 2**31 - 1:
            raise RenumberError(
                f"{subject} has {value}, which is no local ID. If the output is not renumbered, "
                "leave the map out."
            )
    return values.astype(np.int32, copy=False)


def id_ends(local: Array, offsets: HostArray, hops: int) -> HostArray:
    """Return the greatest ID plus one for each batch and hop, and 0 where there are no edges."""
    xp, cells = module_of(local), len(offsets) - 1
    least = xp.zeros(cells, dtype=np.int32)
    xp.minimum.at(least, expand(np.arange(cells), offsets, xp), -1 - local.astype(np.int32))
    return -to_host(least).astype(np.int64).reshape(-1, hops)


def earlier_ends(minors: Array, offsets: HostArray, hops: int) -> HostArray:
    """Return how far into each batch's map the hops before hop 1, 2, ... have got."""
    return np.maximum.accumulate(id_ends(minors, offsets, hops), axis=1)[:, :-1]


def _is_per_hop(
    row: Array,
    minors: Array,
    offsets: HostArray,
    edge_offsets: HostArray,
    hops: int,
    request: ImportOptions,
) -> bool:
    """Tell the two kinds of CSR apart by what cuGraph guarantees of each.

    Per hop, a hop has a row for every vertex of the hops before it. Over a whole batch, the rows
    run on from hop to hop, and every major was found at an earlier hop.
    """
    given = request.compress_per_hop
    if hops == 1 or len(offsets) == 1:
        return bool(given)
    sizes, earlier = np.diff(offsets).reshape(-1, hops), earlier_ends(minors, edge_offsets, hops)
    in_batch = row - expand(offsets[:-1:hops], edge_offsets[::hops], module_of(row))
    major_ends = id_ends(in_batch, edge_offsets, hops)[:, 1:]
    fits = {
        True: bool((sizes[:, 1:] >= np.maximum(earlier, sizes[:, :-1])).all()),
        False: bool((major_ends <= earlier).all()),
    }
    if not major_ends.any():  # only hop 0 has edges, and both kinds give them the same majors
        return fits[True] and given is not False and bool(sizes.any())
    if not request.majors_were_expanded:  # the majors are then what each hop found
        fits[False] = True
    if given is None and fits[True] != fits[False]:
        return fits[True]
    if given is None:
        raise RenumberError(
            "The offsets do not show whether each hop was compressed by itself. Pass ",
            Option("compress_per_hop", True),
            " or ",
            Option("compress_per_hop", False, "False"),
            ", and ",
            Option("compression", "CSC"),
            " if the sampler had that.",
        )
    if fits[not given] and not fits[given]:
        raise RenumberError(
            Option("compress_per_hop", given),
            f" contradicts the offsets, which only fit {not given}. Leave it out, and pass ",
            Option("compression", "CSC"),
            " if the sampler had that.",
        )
    return given

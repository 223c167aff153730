"""A frame and its seeds, read into checked integer arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import Array, HostArray, to_host
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import Coded, Frames, read_integers, read_values
from cugraph_renumber.inputs.columns import Roles, edge_roles, read_batch
from cugraph_renumber.inputs.ids import unify_vertices
from cugraph_renumber.inputs.pair_labels import seed_of_each_row
from cugraph_renumber.inputs.rows import RowPlacement, read_rows
from cugraph_renumber.inputs.seeds import Seeds, read_seeds
from cugraph_renumber.inputs.unused_columns import (
    refuse_hops_by_any_name,
    refuse_unused_columns,
    refuse_unused_levels,
    refuse_unused_seed_columns,
)


@dataclass(slots=True)
class CheckedInput:
    """Everything that decides a numbering. Arrays with an entry a row stay where the frame is."""

    rows: RowPlacement
    src: Array
    dst: Array
    seed_ids: HostArray  # in the dtype of `src` and `dst`
    labels: Any  # if vertex IDs are strings, the three arrays above are codes into this
    seeds: Seeds
    subgraph: Array | None  # if disjoint, the position of each row's seed in its batch


def find_roles(library: Frames, frame: Any, options: Options) -> Roles:
    return edge_roles(
        library.names(frame),
        library.index_names(frame),
        columns=options.columns,
        major=options.major,
        typed=options.schema is not None,
        disjoint=options.disjoint,
    )


def read_sample(library: Frames, frame: Any, given_seeds: Any, options: Options) -> CheckedInput:
    """Read and check all that can be checked without ordering the rows."""
    roles = find_roles(library, frame, options)
    count = library.length(frame)
    limits.check_rows(count)
    seeds = read_seeds(given_seeds, options.schema, roles)
    if count + len(seeds.vertex) > limits.MAX_BATCH_ROWS:
        _refuse_one_huge_batch(library, frame, roles, seeds)
    rows = read_rows(library, frame, roles, options, seeds.batch)
    if not rows.count and seeds.batch is None and len(seeds.vertex):
        rows.batch_labels = None  # the seeds alone make batch 0, which no string stands for
    names = [f"Column {roles['src']!r}", f"Column {roles['dst']!r}", "seeds"]
    columns = [
        read_values(library.column(frame, roles["src"]), names[0]),
        read_values(library.column(frame, roles["dst"]), names[1]),
        seeds.vertex,
    ]
    ascending = options.order == "sorted" or seeds.link_order == "sorted"
    (src, dst, seed_ids), labels = unify_vertices(
        columns, names, options.types, rows.edge_type, seeds.vertex_type, sort=ascending
    )
    subgraph, seed_ids = None, to_host(seed_ids)
    if len(library.names(frame)) > len(roles) and not options.made_up:
        refuse_unused_columns(library, frame, rows, options)
        majors = src if options.major == "src" else dst
        refuse_hops_by_any_name(library, frame, roles, options, majors, seed_ids)
    if levels := [n for n in library.index_names(frame) if n and n not in library.names(frame)]:
        refuse_unused_levels(levels, roles, options)
    refuse_unused_seed_columns(seeds, roles, options)
    if "disjoint" in roles:
        name = roles["disjoint"]
        subgraph = read_integers(library.column(frame, name), f"Column {name!r}")
        if seeds.link_order is not None and count and len(seed_ids):
            subgraph = seed_of_each_row(subgraph, rows, (src, dst, seed_ids), seeds, options)
    return CheckedInput(rows, src, dst, seed_ids, labels, seeds, subgraph)


def _refuse_one_huge_batch(library: Frames, frame: Any, roles: Roles, seeds: Seeds) -> None:
    """Check the size of a lone batch before any column is converted. The plan checks the rest."""
    size = library.length(frame) + (len(seeds.vertex) if seeds.batch is None else 0)
    if "batch_id" not in roles or not library.length(frame):
        limits.check_batch(0, size)
        return
    batch = read_batch(library, frame, roles)
    assert batch is not None
    if not isinstance(batch, Coded) and int(batch.min()) == int(batch.max()):
        limits.check_batch(int(batch[0]), size)

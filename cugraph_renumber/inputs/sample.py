"""A frame and its seeds, read into checked integer arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import Array, HostArray, module_of, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import Coded, Frames, Values, read_integers, read_values
from cugraph_renumber.inputs.columns import Roles, edge_roles
from cugraph_renumber.inputs.ids import type_ids, unify
from cugraph_renumber.inputs.seeds import Seeds, read_seeds, spell_triples


@dataclass(slots=True)
class Rows:
    """The columns that say where each row belongs. None stands for all zeros."""

    count: int
    roles: Roles
    batch: Array | None
    batch_labels: HostArray | None  # if batch IDs are strings: they ascend, and `batch` is codes
    hop: Array | None
    edge_type: Array | None  # checked type IDs; present whenever there is a schema
    named_batches: HostArray | None  # `Seeds.batch`, in the same terms as `batch`


@dataclass(slots=True)
class Sample:
    """Everything that decides a numbering. Arrays with an entry a row stay where the frame is."""

    rows: Rows
    src: Array
    dst: Array
    seed_ids: HostArray  # in the dtype of `src` and `dst`
    labels: Any  # if vertex IDs are strings, the three arrays above are codes into this
    seeds: Seeds
    subgraph: Array | None  # the `disjoint` column


def find_roles(library: Frames, frame: Any, options: Options) -> Roles:
    return edge_roles(
        library.names(frame),
        library.index_names(frame),
        columns=options.columns,
        major=options.major,
        typed=options.schema is not None,
        disjoint=options.disjoint,
    )


def read_sample(library: Frames, frame: Any, given_seeds: Any, options: Options) -> Sample:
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
    (src, dst, seed_ids), labels = unify(columns, names, leading=2, sort=ascending)
    if labels is not None and options.schema and options.schema.node_ranges and len(labels):
        raise RenumberError(f"{names[0]} holds strings, but the schema has integer ID ranges.")
    subgraph = None
    if "disjoint" in roles:
        name = roles["disjoint"]
        subgraph = read_integers(library.column(frame, name), f"Column {name!r}")
    return Sample(rows, src, dst, to_host(seed_ids), labels, seeds, subgraph)


def read_batch(library: Frames, frame: Any, roles: Roles) -> Values | None:
    """Return the rows' batch IDs, if the frame has any."""
    if "batch_id" not in roles:
        return None
    return read_values(library.column(frame, roles["batch_id"]), f"Column {roles['batch_id']!r}")


def read_rows(
    library: Frames, frame: Any, roles: Roles, options: Options, named_batches: Values | None
) -> Rows:
    """Read the batch, hop and edge type columns. `named_batches` are batch IDs from elsewhere."""
    count = library.length(frame)
    hop = edge_type = None
    if "hop" in roles:
        hop = read_integers(library.column(frame, roles["hop"]), f"Column {roles['hop']!r}")
    batch = read_batch(library, frame, roles)
    if (schema := options.schema) is not None:
        if "edge_type" in roles:
            subject = f"Column {roles['edge_type']!r}"
            values = read_values(spell_triples(library.column(frame, roles["edge_type"])), subject)
            edge_type = type_ids(values, subject, len(schema.edge_types), schema.edge_type_id)
        elif len(schema.edge_types) == 1 or not count:
            like = read_values(library.column(frame, roles["src"]), f"Column {roles['src']!r}")
            xp = module_of(like.codes if isinstance(like, Coded) else like)
            edge_type = xp.zeros(count, dtype=np.int32)
        else:
            raise RenumberError(
                f"With a schema the frame needs an edge_type column, but it has "
                f"{list(library.names(frame))}. Name it with columns={{'edge_type': name}}."
            )
    batch, named_batches, labels = _batch_ids(batch, named_batches, roles, count)
    return Rows(count, roles, batch, labels, hop, edge_type, named_batches)


def _refuse_one_huge_batch(library: Frames, frame: Any, roles: Roles, seeds: Seeds) -> None:
    """Check the size of a lone batch before any column is converted. The plan checks the rest."""
    size = library.length(frame) + (len(seeds.vertex) if seeds.batch is None else 0)
    if "batch_id" not in roles or not library.length(frame):
        limits.check_batch(0, size)
        return
    batch = read_values(library.column(frame, roles["batch_id"]), f"Column {roles['batch_id']!r}")
    if not isinstance(batch, Coded) and int(batch.min()) == int(batch.max()):
        limits.check_batch(int(batch[0]), size)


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
                "one, name it with columns={'batch_id': name}, or pass one batch's seed IDs."
            )
        return None, named, None
    both = {f"Column {roles.get('batch_id')!r}": batch, "batch_id of the seeds": named}
    given = {subject: column for subject, column in both.items() if column is not None}
    columns, labels = unify(list(given.values()), list(given), leading=1, sort=True)
    if labels is not None and not isinstance(labels, np.ndarray):
        labels = Coded(columns[0], labels).host_labels().to_numpy(zero_copy_only=False)
    return (
        None if batch is None else columns[0],
        None if named is None else to_host(columns[-1]),
        labels,
    )

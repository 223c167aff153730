"""Each vertex's hop, by the frame library's own groupby-min. No engine takes part in that."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, module_of, move
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.engines.plan import SEEDS_NEED_BATCHES, check_hops
from cugraph_renumber.frames import Frames, groupby_min, open_frame, take_labels
from cugraph_renumber.inputs.columns import batch_id_columns
from cugraph_renumber.inputs.rows import RowPlacement
from cugraph_renumber.inputs.sample import CheckedInput, read_sample
from cugraph_renumber.results.checks import check_seeded
from cugraph_renumber.results.construct import number_frame


def least_hops(df: Any, seeds: Any, options: Options) -> Any:
    """Return `vertex_hops` of a frame that is in memory."""
    library, frame = open_frame(df)
    if library.on_device and isinstance(frame, Mapping):
        raise RenumberError("vertex_hops needs a cuDF frame on the GPU; see result.renumber_map.")
    sample = read_sample(library, frame, seeds, replace(options, order="sorted"))  # ascending codes
    if options.check and len(sample.seed_ids):
        _check_seeds(library, frame, sample, options)
    columns = _appearances(sample, options)
    columns = groupby_min(columns, [name for name in columns if name != "hop"])
    if sample.labels is not None:
        columns["vertex"] = take_labels(sample.labels, columns["vertex"])
    if options.schema is not None:
        types = options.schema.node_types
        columns["vertex_type"] = library.categorical(columns["vertex_type"], types)
    batches = _batch_columns(sample.rows, columns.pop("batch_id"))
    return library.public_frame(library.build({**batches, **columns}))


def _check_seeds(library: Frames, frame: Any, sample: CheckedInput, options: Options) -> None:
    """Refuse what `renumber` would. Where batches may be split, only hop 0 can be judged."""
    tables, new_majors = number_frame(library, frame, sample.seeds, options)
    if options.split_batches != "trust":
        check_seeded(tables, new_majors, hops_stated=options.num_hops is not None)
    elif "hop" in sample.rows.roles and new_majors.any():
        check_seeded(tables, new_majors, hops_stated=True)


def _batch_columns(rows: RowPlacement, batch: Array) -> dict[Hashable, Any]:
    """Return `batch_id`, or a column for each part of a key."""
    if rows.batch_labels is None:
        names = batch_id_columns(np.empty(0, object), rows.roles)
        return {"batch_id": batch} if len(batch) else dict.fromkeys(names, batch)
    xp = module_of(batch)
    return {
        name: take_labels(ids, batch) if ids.dtype == object else xp.asarray(ids)[batch]
        for name, ids in batch_id_columns(rows.batch_labels, rows.roles).items()
    }


def _appearances(sample: CheckedInput, options: Options) -> dict[str, Array]:
    """Return the sources, the destinations and the seeds, one after another."""
    rows, seeds, xp = sample.rows, sample.seeds, module_of(sample.src)
    hop = xp.zeros(rows.count, dtype=np.int32) if rows.hop is None else rows.hop
    if rows.count:
        check_hops(int(hop.min()), int(hop.max()), rows, options.num_hops)
    hop = hop.astype(np.int32)
    of_rows, of_seeds = _batches(sample)
    columns = {"batch_id": [of_rows, of_rows, of_seeds]}
    if options.schema is not None:
        ends = [xp.asarray(types)[rows.edge_type] for types in options.types.ends("src")]
        columns["vertex_type"] = [*ends, np.asarray(seeds.vertex_type, np.int32)]
    columns["vertex"] = [sample.src, sample.dst, sample.seed_ids]
    hops = [hop, hop + 1] if options.major == "src" else [hop + 1, hop]
    columns["hop"] = [*hops, np.zeros(len(sample.seed_ids), np.int32)]
    return {name: xp.concatenate([move(a, xp) for a in parts]) for name, parts in columns.items()}


def _batches(sample: CheckedInput) -> tuple[Array, Array]:
    """Return the batch of each row, and of each seed."""
    rows, named, xp = sample.rows, sample.rows.named_batches, module_of(sample.src)
    of_rows = rows.batch
    if of_rows is None:
        of_rows = xp.zeros(rows.count, dtype=np.int64 if named is None else named.dtype)
    if named is not None:
        return of_rows, named if sample.seeds.sizes is None else named.repeat(sample.seeds.sizes)
    only, seeds = int(of_rows[0]) if rows.count else 0, len(sample.seed_ids)
    if seeds and (of_rows != only).any():
        raise RenumberError(SEEDS_NEED_BATCHES)
    return of_rows, np.full(seeds, only, of_rows.dtype)

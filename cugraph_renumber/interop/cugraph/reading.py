"""`from_cugraph`: whatever a cuGraph sampler returned, as a result."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray, first_true, module_of, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import open_frame, read_host, read_integers, take_labels
from cugraph_renumber.inputs.columns import plain
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.inputs.seeds import NO_SEEDS, Seeds, concatenate, read_seeds
from cugraph_renumber.interop.cugraph.dicts import is_sampler_dict, read_dict, read_tuple
from cugraph_renumber.interop.cugraph.frames import read_frames
from cugraph_renumber.interop.cugraph.output import Output, Request
from cugraph_renumber.interop.cugraph.wrapping import AGAIN, MapIndex, index_map, wrap
from cugraph_renumber.results.construct import renumber_frame
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.results.tables import Tables

_DROPPED = (
    "Most cuGraph releases drop a batch that has no edges and shift the later batch IDs down. "
    "Pass batch_ids= with the IDs of the batches that have edges."
)


def from_cugraph(
    output: Any,
    offsets: Any = None,
    renumber_map: Any = None,
    *,
    renumber: bool = False,
    batch_ids: Any = None,
    compression: str | None = None,
    compress_per_hop: bool | None = None,
    **options: Any,
) -> RenumberResult:
    """Return a cuGraph sampler's output as a result.

    Output with original IDs is renumbered. Output with a map keeps its local IDs.

    Args:
        output: What the sampler returned: its edge frame, a tuple of its frames, or
            pylibcugraph's dict or tuple of arrays.
        offsets: The offsets frame, if `output` is the edge frame.
        renumber_map: The map frame, if `output` is the edge frame.
        renumber: Discard cuGraph's local IDs, and number the original IDs again.
        batch_ids: Your IDs for the batches that cuGraph calls 0, 1, ...
        compression: What the sampler was given. Only "CSC" and "DCSC" must be named.
        compress_per_hop: What the sampler was given. Needed only if the offsets do not show it.
        **options: Those of `renumber`. With `major="dst"`, `majors` are the destinations.

    Raises:
        RenumberError: If the parts disagree, or can be read in two ways; it names the option.

    >>> result = from_cugraph({
    ...     "majors": [0, 1], "minors": [1, 2], "label_hop_offsets": [0, 1, 2],
    ...     "renumber_map": [9, 4, 7], "renumber_map_offsets": [0, 3],
    ... })
    >>> result[0].vertices.tolist(), result[0].nodes_per_hop.tolist()
    ([9, 4, 7], [1, 1, 1])
    """
    request = Request.parse(options, renumber, compression, compress_per_hop, batch_ids)
    alone = offsets is None and renumber_map is None
    if isinstance(output, tuple | list):
        if not alone or len(output) not in (1, 2, 3, 8, 10):
            raise RenumberError(
                "Pass the sampler's return value alone, or its frames one by one: edges, then "
                "offsets and map. pylibcugraph's must be sampled with_edge_properties."
            )
        if len(output) > 3:
            return finish(read_tuple(output, request), request)
        output, offsets, renumber_map = (*output, None, None)[:3]
    elif alone and is_sampler_dict(output):
        return finish(read_dict(output, request), request)
    if output is None:
        raise RenumberError("Expected a cuGraph sampler's output, not None.")
    return finish(read_frames(output, offsets, renumber_map, request), request)


def finish(output: Output, request: Request) -> RenumberResult:
    """Renumber or wrap an output that has been read."""
    if request.batch_ids is not None:
        _rename_batches(output, request.batch_ids, request)
    options = _with_direction(output, request)
    options = replace(options, num_hops=options.num_hops or output.num_hops)
    if output.vertices is None:
        return _renumber(output, request.seeds, options)
    if request.renumber:
        tables = index_map(
            output, replace(options, schema=options.schema if output.typed else None)
        )
        if options.disjoint is None:
            MapIndex(tables, NO_SEEDS)
        output.library, output.frame = open_frame(RenumberResult(tables).restore())
        return _renumber(output, request.seeds, options)
    if not request.majors_were_expanded:
        raise RenumberError("CSC output numbers the neighbours before the seeds; ", *AGAIN, ".")
    if options.disjoint is not None:
        raise RenumberError(
            "disjoint does not apply to local IDs that exist already; ", *AGAIN, "."
        )
    if options.schema and len(options.schema.node_types) > 1 and not output.typed:
        raise RenumberError(
            "The map numbers all vertex types together; ", *AGAIN, ", type by type."
        )
    return RenumberResult(wrap(output, request.seeds, options, request.order))


def _with_direction(output: Output, request: Request) -> Options:
    """Say which endpoint `majors` is. Other names, such as `sources`, say so themselves."""
    options, roles = request.options, output.roles(request)
    chosen = dict(options.columns or {})
    if "src" in chosen or "dst" not in roles or plain(roles.get("src")) != "majors":
        return options
    if options.major == "src" and request.majors_were_expanded:
        return options
    return replace(options, columns={**chosen, "src": roles["dst"], "dst": roles["src"]})


def _rename_batches(output: Output, names: HostArray, request: Request) -> None:
    library, name = output.library, output.roles(request).get("batch_id")
    if name is None:
        raise RenumberError("batch_ids= needs output that has batches: batch_id, or offsets.")
    batch = read_integers(library.column(output.frame, name), f"Column {name!r}")
    known = [ids for ids in (batch, output.batch_ids) if ids is not None and len(ids)]
    low = min((int(ids.min()) for ids in known), default=0)
    high = max((int(ids.max()) for ids in known), default=len(names) - 1)
    if low < 0 or high != len(names) - 1:
        raise RenumberError(
            f"batch_ids names {len(names)} batches, but the output's run from {low} to {high}. "
            + _DROPPED
        )
    renamed = take_labels(names, batch) if names.dtype == object else None
    if renamed is None:
        renamed = module_of(batch).asarray(names)[batch]
    output.frame = library.assign(output.frame, {name: renamed})
    output.batch_ids = names if output.batch_ids is None else names[output.batch_ids]


def _renumber(output: Output, given: Any, options: Options) -> RenumberResult:
    roles = find_roles(output.library, output.frame, options)
    seeds = read_seeds(given, options.schema, roles)
    if output.batch_ids is not None:
        seeds = _naming(seeds, output.batch_ids)
    result = renumber_frame(output.library, output.frame, seeds, options)
    if len(seeds.vertex) and options.disjoint is None:
        _check_not_shifted(result._tables)
    return result


def _naming(seeds: Seeds, batch_ids: HostArray) -> Seeds:
    """Add every batch to the seeds, with none of its own, so that those without rows are kept."""
    batch, sizes = read_host(batch_ids, "The batch IDs"), np.zeros(len(batch_ids), np.int64)
    if seeds.batch is not None:
        own = np.ones(len(seeds.batch), np.int64) if seeds.sizes is None else seeds.sizes
        batch = concatenate([batch, seeds.batch], ["batch_id", "batch_id of the seeds"])
        sizes = np.concatenate([sizes, own])
    elif len(batch_ids) == 1:
        sizes[0] = len(seeds.vertex)
    elif len(seeds.vertex):
        return seeds
    return replace(seeds, batch=batch, sizes=sizes)


def _check_not_shifted(tables: Tables) -> None:
    """A shift leaves the last seeds without rows, and earlier rows with the wrong seeds."""
    if tables.rows.per_hop[-1].any() or "hop" not in tables.edges.roles:
        return
    distinct = np.unique(to_host(tables.seed_places()), return_index=True)[1]
    seeds = np.bincount(tables.seeds.batches()[distinct], minlength=len(tables.batch_ids))
    if (strangers := tables.map.nodes_per_hop[:, :, 0].sum(axis=1) > seeds).any():
        raise RenumberError(
            f"Batch {tables.batch_ids.item(first_true(strangers))!r} starts from vertices that "
            f"are not its seeds, and batch {tables.batch_ids.item(-1)!r} has no edges. {_DROPPED}"
        )

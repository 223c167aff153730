"""`from_cugraph`: whatever a cuGraph sampler returned, as a result."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray, module_of
from cugraph_renumber.core.errors import Option, RenumberError, public_call
from cugraph_renumber.core.options import (
    ColumnNames,
    Compression,
    EngineName,
    Major,
    Options,
    Order,
)
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.frames import open_frame, read_host, read_integers, take_labels
from cugraph_renumber.inputs.columns import normalize_name
from cugraph_renumber.inputs.ids import concatenate
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.inputs.seeds import NO_SEEDS, Seeds, read_seeds
from cugraph_renumber.interop.cugraph.dict_layouts import is_sampler_dict, read_dict, read_tuple
from cugraph_renumber.interop.cugraph.frame_layouts import read_frames
from cugraph_renumber.interop.cugraph.given_map import (
    RENUMBER_ADVICE,
    MapIndex,
    index_map,
    keep_local_ids,
)
from cugraph_renumber.interop.cugraph.output import ImportOptions, Output, read_batch_names
from cugraph_renumber.results.construct import renumber_frame
from cugraph_renumber.results.result import RenumberResult

_DROPPED = (
    "Most cuGraph releases drop a batch that has no edges and shift the later batch IDs down. "
    "Pass ",
    Option("batch_ids"),
    " with the IDs of the batches that have edges.",
)


@public_call
def from_cugraph(
    output: Any,
    offsets: Any = None,
    renumber_map: Any = None,
    *,
    renumber: bool = False,
    batch_ids: Any = None,
    compression: Compression | None = None,
    compress_per_hop: bool | None = None,
    seeds: Any = None,
    num_hops: int | None = None,
    major: Major = "src",
    order: Order | None = None,
    columns: ColumnNames | None = None,
    schema: Schema | None = None,
    disjoint: Hashable | None = None,
    engine: EngineName | None = None,
    threads: int | None = None,
    check: bool = True,
) -> RenumberResult:
    """Return a cuGraph sampler's output as a result.

    Output with original IDs is renumbered. Output with a map keeps its local IDs, and the result's
    `engine` is then None. It is on the edges' device. The options that are not listed here are
    those of `renumber`.

    Null padding is removed column by column. pandas turns padded integers into floats, which are
    refused from 2**53 on: convert such a cuDF frame with `to_arrow()`. Of a dict's other keys,
    `weight`, `edge_id`, `edge_type`, `edge_start_time` and `edge_end_time` become columns. A typed
    dict's edge types come from its offsets, and its `edge_id` becomes the graph's edge IDs again.

    Args:
        output: What the sampler returned: its edge frame, a tuple of its frames, or
            pylibcugraph's dict or tuple of arrays.
        offsets: The offsets frame, if `output` is the edge frame.
        renumber_map: The map frame, if `output` is the edge frame.
        renumber: Discard cuGraph's local IDs, and number the original IDs again.
        batch_ids: Your IDs for the batches that cuGraph calls 0, 1, ... `seeds` uses these too.
        compression: What the sampler was given. Only "CSC" and "DCSC" must be named.
        compress_per_hop: What the sampler was given. Needed only if the offsets do not show it.
        seeds: With a map, each must be in it.
        major: With "dst", `majors` are the destinations.
        order: By default "stable" when renumbering. A map is taken to be "sorted".

    Raises:
        RenumberError: If the parts disagree, or can be read in two ways; it names the option.

    >>> result = from_cugraph({
    ...     "majors": [0, 1], "minors": [1, 2], "label_hop_offsets": [0, 1, 2],
    ...     "renumber_map": [9, 4, 7], "renumber_map_offsets": [0, 3],
    ... })
    >>> result[0].vertices.tolist(), result[0].nodes_per_hop.tolist()
    ([9, 4, 7], [1, 1, 1])
    """
    options = Options(
        num_hops=num_hops,
        major=major,
        order="stable" if order is None else order,
        columns=columns,
        schema=schema,
        disjoint=disjoint,
        engine=engine,
        threads=threads,
        check=check,
    )
    names = None if batch_ids is None else read_batch_names(batch_ids)
    request = ImportOptions(seeds, options, order, renumber, compression, compress_per_hop, names)
    alone = offsets is None and renumber_map is None
    if isinstance(output, tuple | list):
        if not alone or len(output) not in (1, 2, 3, 8, 10):
            raise RenumberError(
                "Pass the sampler's return value alone, or its frames one by one: edges, then "
                "offsets and map. pylibcugraph's must be sampled with_edge_properties."
            )
        if len(output) > 3:
            return to_result(read_tuple(output, request), request)
        output, offsets, renumber_map = (*output, None, None)[:3]
    elif alone and is_sampler_dict(output):
        return to_result(read_dict(output, request), request)
    if output is None:
        raise RenumberError("Expected a cuGraph sampler's output, not None.")
    return to_result(read_frames(output, offsets, renumber_map, request), request)


def to_result(output: Output, request: ImportOptions) -> RenumberResult:
    """Renumber an output that has been read, or keep the local IDs that it has."""
    if request.batch_ids is not None:
        _rename_batches(output, request.batch_ids, request)
    try:
        return _numbered(output, request)
    except RenumberError as error:
        if error.options == [Option("seeds"), Option("check", False)]:  # the seeds do not fit
            raise RenumberError(*error.parts, " ", *_DROPPED) from None
        raise


def _numbered(output: Output, request: ImportOptions) -> RenumberResult:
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
    obstacle = None
    if not request.majors_were_expanded:
        obstacle = "CSC output numbers the neighbours before the seeds"
    elif options.disjoint is not None:
        obstacle = "disjoint does not apply to local IDs that exist already"
    elif options.engine is not None:
        obstacle = "No engine runs for local IDs that exist already"
    elif options.types.num_vertex_types > 1 and not output.typed:
        obstacle = "The map numbers all vertex types together, not type by type"
    if obstacle:
        raise RenumberError(f"{obstacle}; ", *RENUMBER_ADVICE, ".")
    return RenumberResult(keep_local_ids(output, request.seeds, options, request.order))


def _with_direction(output: Output, request: ImportOptions) -> Options:
    """Say which endpoint `majors` is. Other names, such as `sources`, say so themselves."""
    options, roles = request.options, output.roles(request)
    chosen = dict(options.columns or {})
    if "src" in chosen or "dst" not in roles or normalize_name(roles.get("src")) != "majors":
        return options
    if options.major == "src" and request.majors_were_expanded:
        return options
    return replace(options, columns={**chosen, "src": roles["dst"], "dst": roles["src"]})


def _rename_batches(output: Output, names: HostArray, request: ImportOptions) -> None:
    library, name = output.library, output.roles(request).get("batch_id")
    if name is None:
        raise RenumberError(
            Option("batch_ids"), " needs output that has batches: batch_id, or offsets."
        )
    batch = read_integers(library.column(output.frame, name), f"Column {name!r}")
    known = [ids for ids in (batch, output.batch_ids) if ids is not None and len(ids)]
    low = min((int(ids.min()) for ids in known), default=0)
    high = max((int(ids.max()) for ids in known), default=len(names) - 1)
    if low < 0 or high != len(names) - 1:
        raise RenumberError(
            f"batch_ids names {len(names)} batches, but the output's run from {low} to {high}. ",
            *_DROPPED,
        )
    if names.dtype == object:
        renamed = take_labels(names, batch)
    else:
        renamed = module_of(batch).asarray(names)[batch]
    output.frame = library.assign(output.frame, {name: renamed})
    output.batch_ids = names if output.batch_ids is None else names[output.batch_ids]


def _renumber(output: Output, given: Any, options: Options) -> RenumberResult:
    roles = find_roles(output.library, output.frame, options)
    seeds = read_seeds(given, options.schema, roles)
    if output.batch_ids is not None:
        seeds = _with_every_batch(seeds, output.batch_ids)
    return renumber_frame(output.library, output.frame, seeds, options)


def _with_every_batch(seeds: Seeds, batch_ids: HostArray) -> Seeds:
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
